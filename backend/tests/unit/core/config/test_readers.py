import json
import random
import subprocess
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from core.config.placeholders import fill, literal, names_in
from core.config.schema import Section, Text, validate
from core.config.yaml_reader import MAX_BYTES, parse_yaml, read_yaml
from core.errors import UsageError
from core.scenarios.outputs import outline
from core.util.text import decode, page_text

words = st.text(st.characters(categories=("L", "N", "P", "Zs")), max_size=12)
trees = st.recursive(
    st.none() | st.booleans() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(words, inner, max_size=4),
)


@given(trees)
def test_whatever_pyyaml_writes_is_read_back(data):
    document = parse_yaml(yaml.safe_dump(data, allow_unicode=True), "f")
    assert (document.data, document.problems) == (data, [])


@given(st.text(alphabet="ab:-?[]{}&*!|>'\"#%@<,1 \n\t\x01", max_size=40))
def test_any_text_gives_data_or_a_problem_with_a_line(text):
    document = parse_yaml(text, "f")
    assert document.readable or 1 <= document.problems[0].line <= text.count("\n") + 2


def test_merged_keys_keep_their_lines_and_own_keys_win():
    document = parse_yaml("a: &a\n  x: 1\n  y: 1\nb:\n  <<: *a\n  y: 2\n", "f")
    assert document.data["b"] == {"x": 1, "y": 2}
    assert (document.line(("b", "x")), document.line(("b", "y")), document.problems) == (2, 6, [])


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (LAUGHS, "expands to more than"),
        ("[" * 50 + "]" * 50, "nested deeper"),
        ("[" * 50_000, "nest"),
        ("a: &a [*a]", "no finished anchor"),
        ("a: !!python/object/apply:os.getcwd []", "tags are not supported"),
        ("a: {topic} news", "must be in quotes"),
        ("a: 1\n---\nb: 2", "second document"),
        ("a:\n  goal: x\n  role：审核员\n  b: c", "full-width"),
        ("a:\n  role:审核员\n  goal: x", "needs a space"),
        ("a:\n  goal: x\n  role:Reviewer\n  b: c", "needs a space"),
    ],
    ids=range(10),
)
def test_refused_with_a_reason(text, words):
    assert words in parse_yaml(text, "f").problems[0].message


def test_a_file_over_the_size_limit(tmp_path):
    (tmp_path / "big.yaml").write_text("#" * (MAX_BYTES + 1))
    assert "larger than the limit of 2 MB" in read_yaml(tmp_path / "big.yaml").problems[0].message


def test_text_that_yaml_takes_for_something_else_stays_as_typed():
    class Shape(Section):
        a: Text
        b: Text
        c: Text

    value = validate(parse_yaml("{a: no, b: 1.10, c: 2026-01-02}", "f"), Shape)
    assert (value.a, value.b, value.c) == ("no", "1.10", "2026-01-02")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("role: 审核员", "gbk"),
        ("role: 财务", "gb18030"),
        ("goal: Réviser le café", "cp1252"),
        ("goal: it’s “fine” – ok", "cp1252"),
        ("員工每年有十五天特別休假，請於兩週前向主管提出申請，並且說明職務代理人。", "big5"),
        ("role: 审核员", "utf-32"),
        ("role: 审核员", "utf-16-be"),
        ("# A long comment in English.\n" * 50 + "role: 客服", "gbk"),
        ("role: 费用—含税·共计 500 元", "gbk"),
        ("role: 项目由王堃负责，请在周五前提交报告。", "gbk"),
        ("這裏是公司的請假規定，員工應於兩週前提出申請。", "cp950"),
        ("goal: Keep it at 20°C, within ±5 µm", "cp1252"),
        ("goal: 发布计划 🚀 已经完成", "gb18030"),
        ("goal: Spend £50 at most", "cp1252"),
        ("goal: Don’t be naïve", "cp1252"),
        ("手順①：従業員は申請書を提出してください。", "cp932"),
        ("Сотрудники получают двадцать восемь дней отпуска в год.", "cp1251"),
    ],
)
def test_encodings(text, encoding):
    assert decode(f"{text}\r\n".encode(encoding)) == f"{text}\n"


def test_binary_and_damaged_files_are_refused():
    with pytest.raises(UsageError, match="not a text file"):
        decode(bytes(range(256)) * 4)
    with pytest.raises(UsageError, match="damaged near byte 120"):
        decode("年假".encode() * 20 + b"\xff")


@pytest.mark.parametrize(
    "data", [random.Random(0).randbytes(5000).replace(b"\0", b""), b"\0asm\1\0\0\0", bytes(99)]
)
def test_binary_data_is_not_taken_for_any_encoding(data):
    with pytest.raises(UsageError, match="not a text file"):
        decode(data, drop_nul=True)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("L’été dernier, nous sommes allés à la mer.", "utf-8"),
        ("寒冷地区的空气源热泵在冬季的实际测量结果。", "gbk"),
        ("Pracownicy mają dwadzieścia sześć dni urlopu.", "iso-8859-2"),
    ],
)
def test_a_page_that_is_cut_inside_a_character_keeps_its_declared_encoding(text, label):
    page = f'<meta charset="{label}"><p>{text * 5}'
    assert page_text(page.encode(label) + b"\xe2...", None).startswith(page)


def test_unicode_files_are_read_without_importing_a_detector():
    script = """
import sys
from core.util.text import decode, page_text
assert page_text("<p>年假".encode(), "gbk") == "<p>年假"
assert all(decode("年假".encode(name)) == "年假" for name in ("utf-8", "utf-8-sig", "utf-16"))
assert not {"bs4", "cchardet"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@given(st.text(alphabet="{}ab "))
def test_any_text_can_be_made_literal(text):
    assert fill(literal(text), {}) == text


def test_an_outline_keeps_markup_as_text():
    data = {"level": "[a](b)", "risks": [{"risk": "<i>\nx", "owner": None}], "none": []}
    expected = "- **level**: \\[a\\](b)\n- **risks**:\n  - risk: \\<i\\> x\n- **none**: -"
    assert outline(data) == expected


def test_placeholders():
    template = 'Use {{id}} on {主题}, {"score": 1}, {"a": {"b": {n}}}, { x }, {{"c": []}}'
    assert names_in(template) == ["主题", "n"]
    assert fill(template, {"主题": "{n}", "n": 2}) == (
        'Use {id} on {n}, {"score": 1}, {"a": {"b": 2}}, { x }, {{"c": []}}'
    )


@given(st.text(alphabet="{}ab\\1"), st.text(alphabet="{}ab\\1"))
def test_a_value_is_never_filled_in_its_turn(a, b):
    assert fill("<{a}|{b}>", {"a": a, "b": b}) == f"<{a}|{b}>"


@given(st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from("👩\\")))
def test_json_reads_as_json_does(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "sources.json"
    path.write_text(json.dumps({"name": text}, indent="\t"))
    assert read_yaml(path).data == {"name": text}


@pytest.mark.parametrize(
    ("typed", "read"),
    [("010", 10), ("1:30", None), ("0x" + "f" * 5000, None), ("0x10", 16)],
    ids=["zero first", "time", "huge", "hex"],
)
def test_a_number_is_never_octal_or_sexagesimal(typed, read):
    class Counted(Section):
        count: int

    document = parse_yaml(f"count: {typed}", "a.yaml")
    counted = validate(document, Counted)
    assert (counted and counted.count, bool(document.problems)) == (read, read is None)


def test_a_stray_nul_is_named_and_never_taken_for_utf16():
    data = b"sku,name\nA1,Desk\0\nB2,Chair\n"
    with pytest.raises(UsageError, match="line 2 has a NUL"):
        decode(data)
    assert decode(data, drop_nul=True) == "sku,name\nA1,Desk\nB2,Chair\n"
