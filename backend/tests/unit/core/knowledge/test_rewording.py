"""Questions as people say them, put to documents as people write them."""

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.knowledge.chunking import chunk
from core.knowledge.formats.plain import paragraphs, split_clauses
from core.knowledge.query import parse

RULES = """\
图书馆管理办法
第一章 借阅
第一条 读者凭借书证借阅，每次限借五册。
第二条 借书证遗失的，应到服务台挂失，
并缴纳工本费十元。
第二章 专题讲座
第三条 讲座于每周六举行，须提前报名。
第三章 环境保护
第四条 馆内严禁吸烟，废纸应分类投放。
"""


def sure_of(docs, question):
    return [s.heading for s in docs.search(question).snippets if not s.low_confidence][:1]


@pytest.mark.parametrize(
    "question", ["押金是多少钱啊", "请问押金咋算", "咱们押金在哪儿弄", "押金有没有", "押金要不要"]
)
def test_how_a_question_is_put_is_not_what_it_is_about(question):
    assert [word.term for word in parse(question).readings[0] if not word.is_weak] == ["押", "金"]


def test_everyday_words_and_abbreviations_find_formal_ones(docs, write):
    docs.add(write("rules.txt", RULES))
    for question, chapter in {
        "借书证丢了咋办": ["第一章 借阅"],
        "一次能借几册呀": ["第一章 借阅"],
        "能抽烟不": ["第三章 环境保护"],
        "环保有啥要求": ["第三章 环境保护"],
        "钱包丢了咋办": [],
        "能带狗不": [],
        "几点下班": [],
    }.items():
        assert sure_of(docs, question) == chapter, question


def test_english_synonyms_and_fillers(docs, write):
    docs.add(write("a.md", "# A\n## Leaving\nTo resign, write to your manager.\n## Pets\nNone."))
    assert sure_of(docs, "oops, I wanna quit") == ["Leaving"]
    assert sure_of(docs, "oops, I wanna swim") == []


def test_chapters_are_headings_in_text_and_in_word_without_styles(docs, write, tmp_path):
    word = docx.Document()
    for line in RULES.splitlines():
        word.add_paragraph(line)
    word.save(tmp_path / "rules.docx")
    docs.add([write("rules.txt", RULES.replace("\n", "\r\n").encode("gbk")), "rules.docx"])
    found = {(s.source_ref, s.heading) for s in docs.search("讲座报名").snippets[:2]}
    assert found == {(ref, "第二章 专题讲座") for ref in ("rules.txt:7", "rules.docx#paragraph=7")}


def test_a_clause_begins_a_paragraph_and_a_sentence_is_no_heading():
    blocks = split_clauses(paragraphs(RULES + "第二章所说的讲座，均不收费。"))
    assert [(b.first, b.last) for b in blocks if not b.level][1:] == [
        (3, 3),
        (4, 5),
        (7, 7),
        (9, 10),
    ]


@given(st.lists(st.sampled_from([*RULES.splitlines(), "", "  第十节 附则", "第1条", "text"])))
def test_no_line_is_lost_or_misplaced(lines):
    blocks = split_clauses(paragraphs("\n".join(lines)))
    for block in blocks:
        assert block.text.strip() == "\n".join(lines[block.first - 1 : block.last]).strip()
    indexed = "".join(piece.text + "".join(piece.headings) for piece in chunk(blocks))
    assert all(line.strip() in indexed for line in lines)
