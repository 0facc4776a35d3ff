from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import support
from core.knowledge.embeddings import local_embedder
from core.knowledge.evaluation import JudgedQuestion, evaluate, read_questions
from core.knowledge.retrieval import descending
from core.knowledge.store import Knowledge
from support.documents import jsonl

BOOKS = yaml.safe_load((Path(support.__file__).parent / "handbook.yaml").read_text("utf-8"))
SPOKEN = yaml.safe_load((Path(support.__file__).parent / "colloquial.yaml").read_text("utf-8"))


def index(knowledge, language, folder, books=BOOKS):
    records = {str(n): entry[:2] for n, entry in enumerate(books[language]["passages"])}
    knowledge.add(jsonl(folder / "book.jsonl", records))


def held_out(language, books=BOOKS):
    entries = enumerate(books[language]["passages"])
    own = [JudgedQuestion(text, {str(n): 1}) for n, entry in entries for text in entry[2]]
    return own[1::2] + [JudgedQuestion(text, {}) for text in books[language]["unanswered"][1::2]]


@pytest.mark.parametrize(
    ("text", "question", "sure"),
    [
        ("limit is 500", "what is the limit?", True),
        ("Staff have 15 days of annual leave.", "How many days of annual leave do I get?", True),
        ("Staff have 15 days of annual leave.", "How many days does shipping take?", False),
        ("Refunds are paid within 14 days.", "How long do refunds take?", True),
        ("员工每年享有10天带薪年假。", "年假有几天?", True),
        ("员工每年享有10天带薪年假。", "今天天气怎么样？", False),
        ("差旅报销需要发票", "报销", True),
    ],
)
def test_a_collection_of_one_sentence(docs, write, text, question, sure):
    docs.add(write("a.txt", text))
    assert any(not snippet.low_confidence for snippet in docs.search(question).snippets) is sure


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_small_handbook_knows_what_it_answers(docs, tmp_path, language):
    index(docs, language, tmp_path)
    scores = evaluate(docs, held_out(language), "auto")
    assert scores.flagged <= 0.15
    assert scores.flagged_unanswerable >= 0.85


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_formal_handbook_knows_what_it_answers_of_spoken_questions(docs, tmp_path, language):
    index(docs, language, tmp_path, SPOKEN)
    scores = evaluate(docs, held_out(language, SPOKEN), "auto")
    assert scores.flagged <= 0.16
    assert scores.flagged_unanswerable >= 0.85


def test_a_score_does_not_depend_on_top_k_and_never_rises_down_the_list(docs, tmp_path):
    index(docs, "en", tmp_path)
    many = docs.search("paid leave days", top_k=10).snippets
    assert docs.search("paid leave days", top_k=2).snippets == many[:2]
    assert [s.score for s in many] == sorted((s.score for s in many), reverse=True)


@given(st.lists(st.floats(0, 1)))
def test_descending_keeps_the_total(scores):
    result = descending(scores)
    assert result == sorted(result, reverse=True)
    assert sum(result) == pytest.approx(sum(scores))


def test_xquad_questions_find_their_paragraph_and_pass(docs, test_data):
    docs.add(test_data / "retrieval/xquad-en/corpus.jsonl")
    scores = evaluate(docs, read_questions(test_data / "retrieval/xquad-en")[1::12], "auto")
    assert scores.ndcg_at_10 > 0.93
    assert scores.flagged < 0.1


@pytest.mark.local_model
def test_the_local_model_answers_chinese_questions_from_english_passages(models_dir, tmp_path):
    docs = Knowledge("docs", embeddings="local")
    index(docs, "en", tmp_path)
    scores = evaluate(docs, held_out("zh"), "auto")
    assert scores.hit_at_5 >= 0.9
    assert scores.flagged < 0.4 < 0.7 < scores.flagged_unanswerable


@pytest.mark.local_model
def test_a_texts_vector_does_not_depend_on_its_batch(models_dir):
    cat, feline, tax = local_embedder().embed(
        ["The cat sleeps.", "猫在睡觉。", "Tax is due. " * 500]
    )
    assert (local_embedder().embed(["The cat sleeps."])[0] == cat).all()
    assert cat @ feline > 0.9 > 0.3 > cat @ tax
