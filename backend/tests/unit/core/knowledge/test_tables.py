"""Tables are read in one way, whatever the format."""

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.db.knowledge_read import reading as reading_collection
from core.db.knowledge_tables import TablePart
from core.errors import UsageError
from core.knowledge.chunking import MAX_TOKENS
from core.knowledge.formats import whole_text
from core.util.language import estimate_tokens
from support.office import saved, slides, word, workbook
from support.reading import passages, tables, text


def as_html(rows, merges):
    def cell(y, x, value, down, across):
        return f"<t{'d' if y else 'h'} rowspan={down} colspan={across}>{value}"

    lines = ("".join(cell(*c) for c in row if c[3]) for row in spans(rows, merges))
    return "<table><tr>" + "\n<tr>".join(lines)


def as_word(rows, merges):
    document = docx.Document()
    table = document.add_table(len(rows), len(rows[0]))
    for y, x, value, down, across in (c for row in spans(rows, merges) for c in row if c[3]):
        table.cell(y, x).merge(table.cell(y + down - 1, x + across - 1)).text = value
    return saved(document)


def as_excel(rows, merges):
    made = workbook(rows)
    for (y, x), (down, across) in merges.items():
        made.active.merge_cells(None, y + 1, x + 1, y + down, x + across)
    return saved(made)


def as_slide(rows, merges):
    def cell(y, x, value, down, across):
        how = f'rowSpan="{down}" gridSpan="{across}"' if down else 'hMerge="1"'
        return f"<tc {how}><p><r><t>{value}</t></r></p></tc>"

    lines = "".join(f"<tr>{''.join(cell(*c) for c in row)}</tr>" for row in spans(rows, merges))
    return slides(f'<graphicFrame><tbl><tblPr firstRow="1"/>{lines}</tbl></graphicFrame>')


def as_markdown(rows, merges):
    header, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]), *body])


def as_csv(rows, merges):
    return "\n".join(map(",".join, rows))


WRITERS = {
    ".html": as_html,
    ".docx": as_word,
    ".xlsx": as_excel,
    ".pptx": as_slide,
    ".md": as_markdown,
    ".csv": as_csv,
}


def spans(rows, merges):
    """Each cell with its place and size. One that a merged cell covers has no size."""
    sizes = {
        (y + dy, x + dx): (0, 0)
        for (y, x), (down, across) in merges.items()
        for dy in range(down)
        for dx in range(across)
    } | merges
    return [
        [(y, x, value, *sizes.get((y, x), (1, 1))) for x, value in enumerate(row)]
        for y, row in enumerate(rows)
    ]


@st.composite
def grids(draw):
    """Rows as they should be read, and the merged cells among them."""
    width, height = draw(st.integers(3, 6)), draw(st.integers(1, 40))
    values = st.sampled_from(["", "12", "-3.5", "Oslo", "年假", "a few more words"])
    rows = [[f"Name {chr(65 + x)}" for x in range(width)]]
    rows += [[f"row {y}", *(draw(values) for _ in range(width - 1))] for y in range(height)]
    merges = {}
    for y in range(1, height, 3):
        x = draw(st.integers(1, width - 1))
        down, across = draw(st.integers(1, 2)), draw(st.integers(1, width - x))
        merges[y, x] = (down, across)
        for row in rows[y : y + down]:
            row[x : x + across] = [rows[y][x]] * across
    return rows, merges


@pytest.mark.parametrize("suffix", WRITERS)
@settings(max_examples=15, derandomize=True, deadline=None)
@given(grid=grids())
def test_any_table_comes_back_cell_for_cell(suffix, grid):
    content = WRITERS[suffix](*grid)
    assert tables(suffix, content) == [[tuple(row) for row in grid[0]]]
    for passage in passages(suffix, content):
        assert estimate_tokens(passage.text) <= MAX_TOKENS
        assert passage.text.count("Name A: row") == len(passage.table.rows)


def test_a_long_markdown_table_is_cut_between_rows_each_part_with_its_header(docs, write):
    rows = [(f"town{n}", str(n), "") for n in range(200)]
    page = "Rates:\n" + as_markdown([("City", "Rate", "Note"), *rows], {}) + "\n\nAsk first."
    docs.add(write("a.md", page))
    with reading_collection(docs._database, docs._tenant, "docs") as reader:
        before, *parts, after = reader.without_vectors(0, 100)
    assert (before.text, before.table, after.text, after.table) == (
        "Rates:",
        None,
        "Ask first.",
        None,
    )
    assert len(parts) > 2 and [row for part in parts for row in part.table.rows] == rows
    for part in parts:
        assert part.table == TablePart(1, ("City", "Rate", "Note"), part.table.rows)
        assert part.text == "\n\n".join(f"City: {a}; Rate: {b}" for a, b, _ in part.table.rows)
        assert part.place == f":{int(part.table.rows[0][1]) + 4}-{int(part.table.rows[-1][1]) + 4}"


def test_markdown_tables_as_people_write_them():
    page = "a | b\n:-|-:\nx \\| y | 1<br>2\nshort |\n1 | 2 | 3\n\n```\n|c|d|\n|-|-|\n|1|2|\n```"
    assert tables(".md", page) == [
        [("a", "b", ""), ("x | y", "1 2", ""), ("short", "", ""), ("1", "2", "3")]
    ]
    assert "|c|d|" in text(".md", page)


def test_accounts_keep_their_signs_title_and_header_of_two_rows():
    page = """<table><tr><td colspan=8>Results
    <tr><td><td colspan=7>Year ended June 30,
    <tr><td><td colspan=2>2021<td><td><td colspan=2>2020<td>
    <tr><td>Sales<td>$<td>1,200<td><td><td>$<td>(900<td>)
    <tr><td>Margin<td colspan=2>4.5<td>%<td><td><td>—<td></table>"""
    [found] = passages(".html", page)
    assert found.heading == "Results"
    assert found.table == TablePart(
        1,
        ("", "Year ended June 30, 2021", "Year ended June 30, 2020"),
        (("Sales", "$1,200", "$(900)"), ("Margin", "4.5%", "—")),
    )


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        ("<tr><td>Name<td>Ann<tr><td>City<td>Oslo", ("", "")),
        ("<tr><th>Name<td>Ann<td>Bo<tr><th>City<td>Oslo<td>Rome", ("", "", "")),
        ("<tr><td>Ann<td>Oslo<td>12<tr><td>Bo<td>Rome<td>14", ("", "", "")),
        ("<tr><td>City<td>Rate<tr><td>Oslo<td>12", ("City", "Rate")),
        ("<tr><td><b>Term</b><td><b>Sense</b><tr><td>PTO<td>leave", ("Term", "Sense")),
        ("<tr><th>Item<th>Unit<th>Sum<tr><td>Fee<td>$<td>5", ("Item", "Unit", "Sum")),
        (
            "<tr><th rowspan=2>A<th colspan=2>B<tr><th>x<th>y<tr><td>a<td>b<td>c",
            ("A", "B x", "B y"),
        ),
    ],
)
def test_a_header_is_told_from_a_first_row(rows, columns):
    assert tables(".html", f"<table>{rows}</table>")[0][0] == columns


def test_tables_stacked_in_one_frame_are_parted():
    page = """<table><tr><td colspan=2>Holders<td>3<tr><td colspan=2>Shares<td>30
    <tr><td colspan=3>Largest<tr><td>Name<td>Kind<td>Held<tr><td>Ann<td>A<td>20</table>"""
    assert tables(".html", page) == [
        [("", ""), ("Holders", "3"), ("Shares", "30")],
        [("Name", "Kind", "Held"), ("Ann", "A", "20")],
    ]


def test_a_table_that_lays_out_a_page_is_prose_and_one_inside_it_is_a_table():
    inner = "<table><tr><th>City<th>Rate<tr><td>Oslo<td>12</table>"
    page = f"<table><tr><td>Menu<td><h2>Rates</h2>{inner}<tr><td>•<td>Ask first.</table>"
    assert text(".html", page) == "Menu\n\nCity: Oslo; Rate: 12\n\n• Ask first."
    assert "stray" in text(".html", inner.replace("<tr><td>", "</tr>stray<tr><td>"))
    boxed = word("<tbl><tr><tc><p><t>One.</t></p><p><t>Two.</t></p></tc></tr></tbl>")
    assert (text(".docx", boxed), tables(".docx", boxed)) == ("One.\n\nTwo.", [])


def test_a_row_that_holds_an_article_is_cut_and_counted_once():
    found = passages(".csv", f"id,body\nA7,{'A long story goes on. ' * 400}\n")
    assert len(found) > 2 and all(p.text.startswith("id: A7") for p in found)
    assert [row[0] for p in found for row in p.table.rows] == ["A7"]


def test_rows_of_a_csv_file_are_as_long_as_its_columns():
    assert tables(".csv", "a,b\n1,2\n3\n4,5\n6,7,8\n") == [
        [("a", "b", ""), ("1", "2", ""), ("3", "", ""), ("4", "5", ""), ("6", "7", "8")]
    ]


def test_an_attached_table_has_its_header_once():
    page = b"<table><caption>Rates</caption><tr><th>A<th>B<tr><td>x|y<td><tr><td>z<td>2</table>"
    assert whole_text(page, ".html") == "Rates\n| A | B |\n| --- | --- |\n| x\\|y |  |\n| z | 2 |\n"


def test_a_huge_span_costs_nothing_and_too_many_cells_are_refused():
    page = "<table><tr><th colspan=999999>A<th>B<tr><td rowspan=999999 colspan=1000>1<td>2"
    assert tables(".html", page) == [[("A", "B"), ("1", "2")]]
    with pytest.raises(UsageError, match="10,000,000 cells"):
        passages(".md", "|a" * 4000 + "\n|-|\n" + "|1\n" * 4000)
