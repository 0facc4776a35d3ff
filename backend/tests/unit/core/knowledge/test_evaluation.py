from pathlib import Path

import pytest

from core.errors import UsageError
from core.knowledge.evaluation import JudgedQuestion, evaluate, judge, read_questions


def test_a_document_counts_once_and_by_its_grade():
    ndcg, hit, every = judge(["x", "x", "a", "a", *"yyyy", "b"], {"a": 1, "b": 2})
    assert ndcg == pytest.approx((1 / 1.58496 + 2 / 2.32193) / (2 + 1 / 1.58496), abs=1e-4)
    assert (hit, every) == (True, False)


def test_files_may_be_named_by_the_end_of_their_path(docs, write):
    docs.add([write("in/leave.md", "walrus"), write("in/sick-leave.md", "seal")])
    asked = [JudgedQuestion(text, {"leave.md": 1}) for text in ("walrus", "seal")]
    scores = evaluate(docs, [*asked, JudgedQuestion("otter", {})], "keyword")
    assert (scores.hit_at_5, scores.flagged, scores.flagged_unanswerable) == (0.5, 0, 1)


def test_beir_layout_leaves_out_unjudged_questions(write):
    write("set/queries.jsonl", '{"_id": 1, "text": "one"}\n{"_id": 2, "text": "two"}')
    write("set/qrels/test.tsv", "query-id\tcorpus-id\tscore\r\n1\ta\t2\r\n1\tb\t0\r\n")
    assert read_questions(Path("set")) == [JudgedQuestion("one", {"a": 2})]


@pytest.mark.parametrize("line", ["{oops", "[]", '{"text": "x"}', '{"text": 1, "relevant": []}'])
def test_a_bad_question_is_named_by_its_line(write, line):
    file = write("q.jsonl", f'{{"text": "x", "relevant": "a"}}\n{line}')
    with pytest.raises(UsageError, match=r"q\.jsonl:2: is not a question"):
        read_questions(Path(file))


@pytest.mark.parametrize("relevant", ["null", '""', "[null]"])
def test_an_empty_cell_names_no_document(tmp_path, relevant):
    (path := tmp_path / "q.jsonl").write_text(f'{{"text": "Why?", "relevant": {relevant}}}')
    assert read_questions(path) == [JudgedQuestion("Why?", {})]


def test_judgements_from_a_spreadsheet(tmp_path):
    (tmp_path / "queries.jsonl").write_text('{"_id": "q1", "text": "Why?"}')
    (tmp_path / "qrels.tsv").write_text('q1\ta\t1.0\n"q1"\t"b"\t"2"\t\n')
    assert read_questions(tmp_path) == [JudgedQuestion("Why?", {"a": 1, "b": 2})]
