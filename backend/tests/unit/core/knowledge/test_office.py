"""Word, Excel, PowerPoint, e-mail and EPUB, in files that are made here."""

import datetime
from email.message import EmailMessage

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.styles import Font

from core.errors import UsageError
from core.knowledge import ingest
from core.knowledge.formats import READERS
from support.documents import pdf
from support.office import book, saved, shape, slides, word, workbook
from support.reading import passages, tables, text


def run(words, format=""):
    return f"<r><rPr>{format}</rPr><t>{words}</t></r>"


def mail(body, subject="Offer", **options):
    message = EmailMessage()
    message["From"], message["Subject"] = "安娜 <ann@example.com>", subject
    message.set_content(body, **options)
    return message


def test_word_numbers_go_on_restart_and_come_from_styles():
    def level(at, kind, pattern):
        return (
            f'<lvl w:ilvl="{at}"><start w:val="1"/><numFmt w:val="{kind}"/>'
            f'<lvlText w:val="{pattern}"/></lvl>'
        )

    def item(list_id, at):
        number = f'<numPr><ilvl w:val="{at}"/><numId w:val="{list_id}"/></numPr>'
        return f"<p><pPr>{number}</pPr><t>x</t></p>"

    numbering = (
        f'<abstractNum w:abstractNumId="1">{level(0, "decimal", "%1.")}'
        f"{level(1, 'lowerLetter', '%1(%2)')}{level(2, 'lowerRoman', '%3)')}</abstractNum>"
        f'<abstractNum w:abstractNumId="2">{level(0, "chineseCounting", "第%1条")}</abstractNum>'
        '<num w:numId="1"><abstractNumId w:val="1"/></num>'
        '<num w:numId="2"><abstractNumId w:val="2"/></num>'
        '<num w:numId="3"><abstractNumId w:val="1"/>'
        '<lvlOverride w:ilvl="0"><startOverride w:val="7"/></lvlOverride></num>'
    )
    styles = (
        '<style w:styleId="a"><pPr><numPr><numId w:val="2"/></numPr></pPr></style>'
        '<style w:styleId="b"><basedOn w:val="a"/></style>'
    )
    items = [(1, 0), (1, 1), (1, 1), (1, 2), (1, 0), (1, 1), (3, 0), (3, 0), (0, 0)]
    body = (
        "".join(item(*pair) for pair in items)
        + '<p><pPr><pStyle w:val="b"/></pPr><t>x</t></p>' * 11
    )
    found = text(".docx", word(body, numbering=numbering, styles=styles)).split("\n\n")
    labels = [line.removesuffix("x").strip() for line in found]
    assert labels[:10] == ["1.", "1(a)", "1(b)", "i)", "2.", "2(a)", "7.", "8.", "", "第一条"]
    assert labels[-2:] == ["第十条", "第十一条"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (run("500 ", "<strike/>") + run("800", '<strike w:val="0"/>'), "800"),
        (run("draft ", "<vanish/>") + run("final"), "final"),
        (run("10") + "".join(run(c, '<vertAlign w:val="superscript"/>') for c in "-6"), "10^-6"),
        (run("1") + run("st", '<vertAlign w:val="superscript"/>'), "1st"),
        (f"<oMath><sSup><e>{run(10)}</e><sup>{run('n+1')}</sup></sSup></oMath>", "10^(n+1)"),
        (
            f"<oMath><f><num>{run('a+b')}</num><den>{run(2)}</den></f>{run('x')}</oMath>",
            "((a+b)/2)x",
        ),
        (f"<oMath><rad><deg/><e>{run(2)}</e></rad></oMath>", "√(2)"),
        (run("Paid.") + '<r><footnoteReference w:id="5"/></r>', "Paid.[1]\n\n[1] In arrears."),
    ],
    ids=range(8),
)
def test_word_text_keeps_its_meaning(content, expected):
    notes = f'<footnote w:id="5"><p>{run("In arrears.")}</p></footnote>'
    assert text(".docx", word(f"<p>{content}</p>", footnotes=notes)) == expected


def test_html_leaves_out_struck_text_and_marks_powers():
    assert text(".html", "<p><del>5</del><s>6</s> 7×10<sup>-6</sup>") == "7×10^-6"


def test_excel_values_keep_their_units():
    values = [
        (0.155, "0.0%", "15.5%"),
        (-1200.5, '"$"#,##0.00', "-$1200.5"),
        (0.1 + 0.2, "General", "0.3"),
        (42, "00000", "00042"),
        (7, "[$-409]0", "7"),
        (datetime.date(2024, 3, 1), "d/m/yy", "2024-03-01"),
        (datetime.timedelta(hours=30), "[h]:mm", "30:00:00"),
        (True, "General", "TRUE"),
        ("two_x000D_\nlines", "@", "two lines"),
    ]
    made = workbook([("Name", "Value"), *(("a", value) for value, _, _ in values)])
    for cell, (_, pattern, _) in zip(made.active["B"][1:], values, strict=True):
        cell.number_format = pattern
    made.active["A2"].font = Font(strike=True)
    [[_, *rows]] = tables(".xlsx", saved(made))
    assert [row[1] for row in rows] == [shown for _, _, shown in values]
    assert rows[0][0] == "a (struck out)"


def test_a_sheet_holds_several_tables_and_notes(docs, write):
    rows = [
        ["Price list"],
        [],
        ["Item", "Price", None, "Item", "Stock"],
        ["Desk", 120, None, "Lamp", 3],
        [],
        ["Chair", 80],
        [],
        ["City", "Fee"],
        ["Oslo", 9],
        ["Rome", "=B9*2"],
        [],
        ["Prices include tax."],
    ]
    made = workbook(rows, "Spring 2024")
    made.create_sheet("Old").append(["walrus"])
    made["Old"].sheet_state = "hidden"
    assert tables(".xlsx", saved(made)) == [
        [("Item", "Price"), ("Desk", "120"), ("Chair", "80")],
        [("City", "Fee"), ("Oslo", "9"), ("Rome", "")],
        [("Item", "Stock"), ("Lamp", "3")],
    ]
    [fault] = docs.add(write("a.xlsx", saved(made))).skipped
    assert "formulas with no saved result (1)" in fault.reason
    found = docs.search("desk").snippets[0]
    assert found.source_ref == "a.xlsx#sheet=Spring 2024&row=4-6"
    assert found.heading == "Spring 2024 > Price list"
    whole = text(".xlsx", saved(made))
    assert "Prices include tax." in whole and "walrus" not in whole


@pytest.mark.parametrize(
    ("top", "columns"),
    [
        ([["Details", "Values"], ["Year", "Ducks"]], ("Details Year", "Values Ducks")),
        ([["Year", "Ducks"], [None, "(pairs)"]], ("Year", "Ducks (pairs)")),
        ([[None, "Ducks that were counted each year"], ["Year", "Ducks"]], ("Year", "Ducks")),
        ([["Year", "Ducks"], [2018, "unknown"]], ("Year", "Ducks")),
    ],
)
def test_a_sheets_header_may_have_a_title_groups_or_units(top, columns):
    [table] = tables(".xlsx", saved(workbook([*top, [2019, 120], [2020, 135], [2021, 150]])))
    assert (table[0], table[-3]) == (columns, ("2019", "120"))


def test_slides_are_read_in_order_with_charts_and_notes():
    def points(*values):
        return "".join(f'<pt idx="{n}"><v>{value}</v></pt>' for n, value in enumerate(values))

    series = f"<tx>{points('Sales')}</tx><cat>{points('Q1', 'Q2')}</cat><val>{points(5, 7)}</val>"
    struck = '<r><rPr strike="sngStrike"/><t>May </t></r><r><t>June</t></r>'
    file = slides(
        shape(struck) + shape("Launch", "title") + shape("1", "sldNum"),
        '<graphicFrame><chart r:id="chart"/></graphicFrame>',
        chart=f"<chart><ser>{series}</ser></chart>",
        notesSlide=shape("Smile."),
    )
    assert [(p.place, p.heading, p.text) for p in passages(".pptx", file)] == [
        ("#slide=1", "Launch", "June"),
        ("#slide=2", "", "Q1; Sales: 5\n\nQ2; Sales: 7"),
        ("#slide=2", "", "Notes: Smile."),
    ]


def test_a_book_is_read_in_the_order_of_its_spine():
    found = passages(
        ".epub", book("<h1>One</h1><p>Start.</p>", "<script/><h1>Two</h1>\n<p>End.</p>")
    )
    assert [(p.place, p.heading, p.text) for p in found] == [
        ("#file=text/part 1.xhtml&line=2", "One", "Start."),
        ("#file=text/part 2.xhtml&line=3", "Two", "End."),
    ]
    lock = {"META-INF/encryption.xml": '<e><CipherReference URI="text/part%201.xhtml"/></e>'}
    with pytest.raises(UsageError, match="copy-protected"):
        passages(".epub", book("x", extra=lock))


def test_an_email_is_read_with_its_tables_and_attachments(docs, write):
    message = mail("Desk 120")
    message.add_alternative("<table><tr><th>Item<th>Price<tr><td>Desk<td>120", subtype="html")
    for name, data in (("terms.pdf", pdf(["Hi."], ["No refunds."])), ("old.docx", b"x")):
        message.add_attachment(data, "application", "octet-stream", filename=name)
    message.add_attachment(mail("The walrus agreed.", "Earlier"))
    [fault] = docs.add(write("a.eml", bytes(message))).skipped
    assert fault.reason.startswith('has an attachment "old.docx" that is damaged')
    found = [docs.search(word).snippets[0] for word in ("安娜", "desk", "refunds", "walrus")]
    assert [(s.title, s.source_ref) for s in found[1:]] == [
        ("Offer", "a.eml#paragraph=2"),
        ("Offer", "a.eml#attachment=terms.pdf&page=2"),
        ("Offer", "a.eml#attachment=message.eml&paragraph=1-2"),
    ]
    assert "From: 安娜 <" in found[0].text
    assert found[1].text == "Item: Desk; Price: 120"


@pytest.mark.parametrize(
    "data",
    [
        bytes(mail("差旅报销需要发票", "报销制度", charset="gbk", cte="base64")),
        "Subject: 报销制度\r\n\r\n差旅报销需要发票".encode("gbk"),
        "Subject: 报销制度\nContent-Type: text/plain; charset=odd\n\n差旅报销需要发票".encode(
            "utf-8-sig"
        ),
    ],
    ids=range(3),
)
def test_an_email_in_any_encoding_reads_alike(data):
    assert text(".eml", data).endswith("Subject: 报销制度\n\n差旅报销需要发票")


def test_an_emails_headers_may_hold_what_a_database_refuses(docs, write):
    data = b'Subject: =?utf-8?q?wal=00rus?=\nContent-Type: text/plain; name="\xff.txt"\n\nHello.'
    assert docs.add(write("a.eml", data)).skipped == []
    assert docs.search("hello").snippets[0].title == "walrus"


GOOD_AND_EMPTY = {
    ".docx": (word(f"<p>{run('walrus')}</p>"), saved(docx.Document())),
    ".xlsx": (saved(workbook([["walrus"]])), saved(workbook([]))),
    ".pptx": (slides(shape("walrus")), slides("")),
    ".epub": (book("walrus"), book("<img/>")),
    ".eml": (bytes(mail("walrus")), b""),
    ".pdf": (pdf(["walrus"]), pdf([])),
    ".html": (b"walrus", b"<title>Loading</title><script>go()</script>"),
    ".md": (b"walrus", " \u200b\n".encode()),
    ".csv": (b"walrus", b",,\n"),
    ".jsonl": (b'{"text": "walrus"}', b"\n"),
}


@pytest.mark.parametrize("suffix", GOOD_AND_EMPTY)
def test_a_file_with_no_text_is_refused_and_the_old_version_kept(docs, write, suffix):
    good, empty = GOOD_AND_EMPTY[suffix]
    docs.add(write(f"a{suffix}", good))
    report = docs.add(write(f"a{suffix}", empty))
    [fault] = report.skipped
    assert "has no text" in fault.reason and "indexed before is kept" in fault.reason
    assert report.removed == 0 and "walrus" in docs.search("walrus").snippets[0].text


def test_a_record_with_no_text_keeps_its_old_version(docs, write):
    other = '\n{"_id": "b", "text": "narwhal"}'
    docs.add(write("a.jsonl", '{"_id": "a", "text": "walrus"}' + other))
    [fault] = docs.add(write("a.jsonl", '{"_id": "a", "text": ""}' + other)).skipped
    assert fault.line == 1 and docs.search("walrus").snippets[0].document_id == "a"


def test_files_of_an_older_index_are_read_afresh_and_keep_their_vectors(
    embedded, write, model_server, monkeypatch
):
    with monkeypatch.context() as older:
        older.setattr(ingest, "_INDEX_VERSION", 2)
        embedded.add(write("a.csv", "city,note\nOslo,cold\n"))
    requests = len(model_server.requests)
    assert (embedded.add("a.csv").updated, embedded.add("a.csv").unchanged) == (1, 1)
    assert len(model_server.requests) == requests


@pytest.mark.parametrize("suffix", [".docx", ".xlsx", ".pptx", ".epub", ".eml"])
@settings(max_examples=40, derandomize=True, deadline=None)
@given(at=st.integers(0, 6000), byte=st.integers(0, 255))
def test_a_damaged_file_gives_text_or_a_clear_error(suffix, at, byte):
    data = bytearray(GOOD_AND_EMPTY[suffix][0])
    data[at % len(data)] = byte
    try:
        assert list(READERS[suffix](bytes(data)))
    except UsageError as error:
        assert any(cause in str(error) for cause in ("damaged", "expands", "not a text file"))


@pytest.mark.parametrize("suffix", [".docx", ".xlsx", ".pptx", ".epub"])
def test_a_file_of_another_format_is_named_as_such(suffix):
    other = GOOD_AND_EMPTY[".pptx" if suffix == ".xlsx" else ".xlsx"][0]
    with pytest.raises(UsageError, match=f"is not a {suffix} file"):
        passages(suffix, other)
