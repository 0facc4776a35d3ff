import io
import zipfile

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import UsageError
from core.knowledge.formats import READERS
from core.knowledge.formats.document import ParsedDocument
from core.knowledge.ingest import prepare
from support.documents import pdf

PAGE = """<?xml version="1.0" encoding="gb2312"?>
<html><head><title>Site</title><script>var secret = "hotel"</script></head><body>
<nav><a href="/">hotel menu</a></nav><h1>Travel</h1>
<h2>Hotels</h2>
<p>The <b>hotel</b> limit
is 150 &amp; no more.<span hidden>hotel 999</span></p>
<h2>Meals</h2><table><tr><th>City</th><th>Allowance</th></tr>
<tr><td>Oslo</td><td><p>60</p><p>euros</p></td></tr></table>
<h2>Kit</h2><ul><li>tent</li><li>stove</li></ul></body></html>"""


def best(docs, query):
    return docs.search(query).snippets[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("a.txt", "\r\n差旅报销需要发票\r\n", ":2"),
        ("a.md", "# 制度\r\n\r\n差旅报销需要发票\r\n", ":3"),
        ("a.html", '<meta charset="gbk">\r\n<p>差旅报销需要发票</p>', ":2"),
        ("a.csv", "差旅报销需要发票\r\n", ":1"),
        ("a.jsonl", '\r\n{"_id": 7, "text": "差旅报销需要发票"}\r\n', ":2#7"),
    ],
)
def test_any_encoding_reads_alike(docs, write, encoding, name, text, place):
    docs.add(write(name, text.encode(encoding)))
    found = best(docs, "报销")
    assert (found.text, found.source_ref) == ("差旅报销需要发票", name + place)


def test_markdown_front_matter_gives_the_title_and_keeps_the_lines(docs, write):
    docs.add(write("a.md", "---\ntitle: 'Travel'\ntags: x\n---\n## Hotels ##\nUp to 150.\n"))
    found = best(docs, "hotel")
    assert (found.title, found.heading, found.source_ref) == ("Travel", "Hotels", "a.md:6")


def test_html_gives_what_a_reader_sees(docs, write):
    docs.add(write("a.html", PAGE))
    [found] = docs.search("hotel").snippets
    assert (found.text, found.source_ref) == ("The hotel limit is 150 & no more.", "a.html:5-6")
    assert (found.title, found.heading) == ("Travel", "Hotels")
    assert best(docs, "Oslo").text == "City: Oslo; Allowance: 60 euros"
    assert best(docs, "stove").text == "- tent\n- stove"


def test_html_lines_are_counted_past_the_parsers_limit(docs, write):
    docs.add(write("a.html", "<h2>One</h2>" + "<br>\n" * 70_000 + "<p>walrus</p>"))
    assert best(docs, "walrus").source_ref == "a.html:70001"


def test_html_that_is_too_deep_is_reported_and_not_cut_short(docs, write):
    report = docs.add(write("a.html", "<p>start</p>" + "<div>" * 5000 + "walrus"))
    assert "nested too deeply" in report.skipped[0].reason


def test_a_pdf_cites_its_page_and_reports_scanned_ones(docs, write):
    pages = (["Welcome."], None, ["Hotels", "The limit is 150 euros."])
    report = docs.add(write("a.pdf", pdf(*pages, bookmark="Hotels")))
    found = best(docs, "hotel limit")
    assert (found.text, found.heading) == ("The limit is 150 euros.", "Hotels")
    assert found.source_ref == "a.pdf#page=3"
    assert "scanned pages, which were left out (2)" in report.skipped[0].reason


def test_word_headings_tables_and_tracked_changes(docs, write):
    document = docx.Document()
    document.add_heading("Travel", 0)
    document.add_heading("Hotels", 1)
    paragraph = document.add_paragraph("The limit is ")
    for change, text in (("del", "500"), ("ins", "800")):
        run = paragraph.add_run(text)._r
        paragraph._p.append(wrapper := docx.oxml.OxmlElement(f"w:{change}"))
        wrapper.append(run)
    document.add_heading("Meals", 1)
    table = document.add_table(2, 3)
    for cell, text in zip(
        table._cells, ["City", "Lunch", "Dinner", "Oslo", "20", "40"], strict=True
    ):
        cell.text = text
    document.save("a.docx")
    docs.add("a.docx")
    found = best(docs, "hotel limit")
    assert (found.title, found.heading, found.text) == ("Travel", "Hotels", "The limit is 800")
    assert found.source_ref == "a.docx#paragraph=3"
    assert best(docs, "Oslo").text == "City: Oslo; Lunch: 20; Dinner: 40"


def test_a_word_file_that_expands_too_far_is_refused(docs, write):
    with zipfile.ZipFile(
        packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as file:
        file.writestr("word/document.xml", b" " * 65 * 2**20)
    assert "expands to more than" in docs.add(write("a.docx", packed.getvalue())).skipped[0].reason


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('city,note\nRome,warm\nOslo,"cold, dark"\n', ":3"),
        ("city;note\nRome;warm\nOslo;cold, dark\n", ":3"),
        ("city\tnote\n\nRome\twarm\n\t\nOslo\tcold, dark", ":5"),
        ('Place,Climate,\ncity,note,more\nOslo,"cold,\xa0\x1b[1mdark",\n', ":3"),
        ("sep=;\ncity;note\nOslo;cold, dark\n", ":3"),
        (
            'Cities, 2024\nExported today\n\ncity ; note\nRome ; warm\n"Oslo" ; "cold, dark" \n',
            ":6",
        ),
    ],
)
def test_a_csv_row_carries_its_columns_names(docs, write, text, place):
    docs.add(write("a.csv", text))
    found = best(docs, "Oslo")
    assert (found.text, found.source_ref) == ("city: Oslo; note: cold, dark", f"a.csv{place}")


def test_bad_jsonl_lines_are_reported_each_time_and_the_rest_go_in(docs, write):
    lines = [
        '{"_id": "a", "text": "walrus \\ud800\\u0000"}',
        "{oops",
        "[]",
        '{"_id": "a", "text": "x"}',
    ]
    for _ in range(2):
        report = docs.add(write("a.jsonl", "\n".join(lines)))
        assert [fault.line for fault in report.skipped] == [2, 3, 4]
    assert best(docs, "walrus").document_id == "a"


def test_a_records_text_may_have_another_name_and_is_never_dropped_in_silence(docs, write):
    lines = [
        '{"_id": "a", "title": "Zoo", "content": "walrus"}',
        '{"_id": "b", "title": "Zoo", "text": "", "body": "narwhal"}',
        '{"_id": "c", "title": "Zoo", "answer": "The beluga is white."}',
        '{"_id": "d", "title": "Only a manatee", "lang": "en"}',
    ]
    [fault] = docs.add(write("a.jsonl", "\n".join(lines))).skipped
    assert fault.line == 3 and 'Is it in "answer"?' in fault.reason
    assert [best(docs, word).document_id for word in ("walrus", "narwhal", "manatee")] == [*"abd"]


def test_unreadable_files_are_reported_and_the_rest_go_in(docs, write):
    bad = {
        "scan.pdf": (pdf(None), "looks scanned"),
        "broken.pdf": (b"%PDF-1.4 nothing", "damaged"),
        "old.docx": (b"\xd0\xcf\x11\xe0", "not a .docx"),
        "binary.txt": (bytes(range(256)), "not a text file"),
        "empty.md": (b"", "has no text"),
        "quote.csv": (b'a,b\n1,"open\n2,3\n', "from line 2"),
        "picture.png": (b"x", "not of a type"),
    }
    for name, (content, _) in bad.items():
        write(f"in/{name}", content)
    write("in/good.md", "walrus")
    report = docs.add("in")
    reasons = {skipped.file: skipped.reason for skipped in report.skipped}
    assert all(expected in reasons.pop(f"in/{name}") for name, (_, expected) in bad.items())
    assert (report.added, reasons) == (1, {})


FRAGMENTS = [
    *'\n,;"#-= a好',
    "<p>",
    "</p>",
    "<pre>",
    "<tr>",
    "<td>",
    "<table>",
    "<th rowspan=2>",
    "|",
    "\n-|-\n",
    "Subject: ",
    "<h1>",
    "<?x?>",
    "```",
    '{"text":',
    "}",
]


@pytest.mark.parametrize("suffix", sorted(READERS.keys() - {".markdown", ".htm", ".rst", ".xlsm"}))
@given(data=st.binary() | st.lists(st.sampled_from(FRAGMENTS)).map(lambda s: "".join(s).encode()))
def test_any_bytes_give_passages_with_places_or_a_clear_error(suffix, data):
    try:
        documents = [item for item in READERS[suffix](data) if isinstance(item, ParsedDocument)]
    except UsageError as error:
        assert str(error)
        return
    for document in documents:
        assert all(1 <= block.first <= block.last for block in document.blocks)
        assert all(p.text.strip() for p in prepare(document, "", "file").passages)


def read(suffix, content):
    (document,) = READERS[suffix](content if isinstance(content, bytes) else content.encode())
    return document.title, [block.text for block in document.blocks]


@pytest.mark.parametrize(
    ("suffix", "content", "title", "texts"),
    [
        (".md", '+++\ntitle = "Leave"\ndraft = false\n+++\nHi', "Leave", ["Hi"]),
        (".md", "---\ntitle: >-\n  Annual\n  leave\ntags: [a]\n---\nHi", "Annual leave", ["Hi"]),
        (".md", "---\ntitle: Leave\n---", "Leave", []),
        (".tsv", 'q\ta\n"Leave" means?\tdays\n', "", ['q: "Leave" means?; a: days']),
        (".csv", "sku,name\nA1,Desk\0\n", "", ["sku: A1; name: Desk"]),
        (".html", "<body><p>a</p></body></html><p>b</p>", "", ["a", "b"]),
        (".html", "<title>T</title><my-page>a</my-page><p>b", "T", ["a", "b"]),
        (".html", '<meta charset="big5"><p>請假'.encode("big5"), "", ["請假"]),
        (".html", "<table><tr><td><p>a&#1;<td>b<i hidden>c</i>", "", ["a\x01; b"]),
        (".pdf", pdf(["Hi"], bookmark=r"\376\377\330\000"), "", ["Hi"]),
    ],
    ids=range(10),
)
def test_files_as_other_programs_write_them(suffix, content, title, texts):
    assert read(suffix, content) == (title, texts)


@pytest.mark.parametrize(
    ("suffix", "content", "said"),
    [
        (".csv", f"{'h' * 100_000},b\n" + "1,2\n" * 100_000, "20,000,000 characters"),
        (".csv", f"a,b\n1,{'x' * 200_000}", "a cell of over 131,072 characters from line 2"),
        (".jsonl", "\n" * 3_000_001, "3,000,000 lines"),
        (".html", "<" * 3_000_001, "3,000,000 tags"),
    ],
    ids=["header", "cell", "lines", "tags"],
)
def test_a_file_that_would_fill_the_memory_is_refused(suffix, content, said):
    with pytest.raises(UsageError, match=said):
        read(suffix, content)


@given(st.integers(1, 150), st.integers(0, 255))
def test_a_damaged_word_file_gives_its_text_or_a_clear_error(back, byte):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("word/document.xml"), "<d><p><t>Hi</t></p></d>")
    data = bytearray(packed.getvalue())
    data[-back] = byte
    try:
        assert read(".docx", bytes(data)) == ("", ["Hi"])
    except UsageError as error:
        assert "damaged" in str(error)
