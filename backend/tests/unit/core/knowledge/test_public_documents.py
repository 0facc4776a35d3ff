"""Real files, from the folder of outside data."""

import re

import pytest

from core.knowledge.formats import whole_text
from support import reading


@pytest.fixture
def file(test_data):
    def find(pattern):
        [path] = (test_data / "documents").glob(pattern)
        return path.suffix, path.read_bytes()

    return find


def test_empty_rows_of_a_ruled_pdf_table_stay_apart(file):
    found = [p for p in reading.passages(*file("pl-issue-67*")) if p.table and p.place == "#page=9"]
    assert {p.table.columns for p in found} == {("项目", "期末余额", "期初余额")}
    rows = [row for p in found for row in p.table.rows]
    at = rows.index(("持有待售的资产", "", ""))
    assert rows[at + 1 : at + 3] == [
        ("一年内到期的非流动资产", "", ""),
        ("其他流动资产", "3,326,475.74", "3,696,251.15"),
    ]


def test_a_pdf_table_runs_over_fifteen_pages(file):
    (columns, *rows), summary = reading.tables(*file("pl-WARN*"))
    assert (len(rows), len(columns), summary[0][0]) == (633, 7, "Summary by Month")
    cities = [row[columns.index("City")] for row in rows]
    assert (cities.count("San Diego"), cities.count("Irvine")) == (57, 13)
    assert all(re.fullmatch(r"\d\d/\d\d/\d{4}", date) for row in rows for date in row[:3])
    assert reading.text(*file("pl-WARN*")).count("Notice Date: ") == 633


def test_each_figure_of_an_annual_report_has_its_row_and_column(file):
    text = reading.text(*file("un-example-10k.html"))
    assert "Cash and cash equivalents; 2021: $16,058,714; 2020: $5,993,388" in text
    assert "Net income (loss); 2021: $2,111,812; 2020: $(2,208,887)" in text
    named = [
        column
        for columns, *rows in reading.tables(*file("un-example-10k.html"))
        for row in rows
        for column, cell in zip(columns, row, strict=True)
        if re.fullmatch(r"[$(]*\d+(,\d{3})+\)?", cell)
    ]
    assert len(named) > 400 and all(named)


def test_merged_cells_in_html_keep_their_header(file):
    [[columns, *rows]] = reading.tables(*file("dl-example_04.html"))
    assert columns == ("Header 1", *["Header 2 & 3 (colspan)"] * 2)
    assert rows[1] == ("Row 1 & 2, Col 1 (rowspan)", *["Row 2, Col 2 & 3 (colspan)"] * 2)


@pytest.mark.parametrize(
    ("name", "place", "words"),
    [
        ("mk-SPARSE*", "#page=1", "Location: B-07; Actual: 289; Variance: -23"),
        ("py-libreoffice-form.pdf", "#page=1", "First Name: Alice"),
        ("py-libreoffice-form.pdf", "#page=1", "Bob"),
        ("dl-docx_list*", "#paragraph=2-6", "1. First ordered item"),
        ("dl-docx_list*", "#paragraph=2-6", "- bullet two\n\n3. Third ordered item"),
        ("dl-unit_test_headers*", "#paragraph=9-10", "1. Section 1 > 1.2. Section 1.2"),
        ("mk-equations.docx", "#paragraph=1-5", "550×10^-6"),
        ("mm-footnotes.docx", "#paragraph=1", "[1] A tachyon walks into a bar."),
        ("dl-xlsx*", "#sheet=Duck Observations&row=5-10", "Year: 2021; Freshwater Ducks: 150"),
        ("dl-powerpoint*", "#slide=2", "Some notes on the second slide."),
        ("dl-powerpoint*", "#slide=1", "R1; Class1 A merged with B: True"),
        ("un-fake-email.eml", "#paragraph=3-4", "Roses are red"),
        ("mk-test.epub", "#file=EPUB/chap_2.xhtml&line=8-10", "a second chapter"),
    ],
)
def test_the_words_are_read_at_their_place(file, name, place, words):
    assert place in [p.place for p in reading.passages(*file(name)) if words in p.heading + p.text]


def test_struck_text_is_left_out(file):
    assert reading.text(*file("mm-strikethrough.docx")) == "Sold out"


def test_an_attached_pdf_shows_its_table_whole(file):
    suffix, data = file("mk-SPARSE*")
    assert "\n|  | B-07 |  | 289 | -23 |  |\n" in whole_text(data, suffix)
