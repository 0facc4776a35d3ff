"""Tables and forms in PDFs that are drawn here."""

import io

import pypdfium2
import pytest

from support.reading import passages, tables, text

EDGES = (50, 200, 300, 400)
HEADER = ("Item", "Actual", "Variance")
ROWS = [("Desks", "289", "-23"), ("Lamps", "", "4"), ("Office chairs", "1,200", "")]


def written(words, x, y):
    return f"BT /F 10 Tf {x} {y} Td ({words}) Tj ET "


def drawn(rows, top=700, *, ruled=True):
    cells = [
        written(cell, x + 4, top - 14 - 20 * n)
        for n, row in enumerate(rows)
        for x, cell in zip(EDGES, row, strict=False)
    ]
    bottom = top - 20 * len(rows)
    lines = [f"50 {y} m 400 {y} l S " for y in range(bottom, top + 1, 20)]
    lines += [f"{x} {bottom} 0.5 {top - bottom} re f " for x in EDGES]
    return "".join(cells + lines * ruled)


def pdf(*drawings, fields=()):
    widgets = " ".join(f"{4 + n} 0 R" for n in range(len(fields)))
    kids = " ".join(f"{4 + len(fields) + 2 * n} 0 R" for n in range(len(drawings)))
    objects = [
        f"<</Type /Catalog /Pages 2 0 R /AcroForm <</Fields [{widgets}]>>>>",
        f"<</Type /Pages /Kids [{kids}] /Count {len(drawings)}>>",
        "<</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>",
        *(f"<</Type /Annot /Subtype /Widget {field}>>" for field in fields),
    ]
    for drawing in drawings:
        objects += [
            f"<</Type /Page /Parent 2 0 R /MediaBox [0 0 792 792] /Annots [{widgets}] "
            f"/Resources <</Font <</F 3 0 R>>>> /Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{entry}\nendobj\n" for n, entry in enumerate(objects, 1))
    with pypdfium2.PdfDocument(f"%PDF-1.4\n{body}trailer <</Root 1 0 R>>".encode()) as document:
        document.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize("ruled", [True, False])
@pytest.mark.parametrize("turn", ["", "0 1 -1 0 792 0 cm ", "0 -1 1 0 0 792 cm "])
def test_empty_cells_keep_their_places_between_the_prose(ruled, turn):
    page = (
        written("Stock.", 50, 720) + drawn([HEADER, *ROWS], ruled=ruled) + written("End.", 50, 500)
    )
    before, table, after = passages(".pdf", pdf(turn + page))
    assert (before.text, after.text) == ("Stock.", "End.")
    assert (table.table.columns, list(table.table.rows)) == (HEADER, ROWS)


@pytest.mark.parametrize("ruled", [True, False])
@pytest.mark.parametrize("again", [[], [HEADER]])
def test_a_table_goes_on_over_a_page(ruled, again):
    file = pdf(
        drawn([HEADER, *ROWS], ruled=ruled) + written("Report, page 1", 50, 30),
        drawn(again + ROWS, ruled=ruled) + written("Report, page 2", 50, 30),
        written("Last year", 50, 720) + drawn([HEADER, *ROWS], ruled=ruled),
    )
    assert tables(".pdf", file) == [[HEADER, *ROWS, *ROWS], [HEADER, *ROWS]]
    assert [p.place for p in passages(".pdf", file) if p.table] == [f"#page={n}" for n in (1, 2, 3)]


def test_a_missing_line_merges_cells():
    page = drawn([HEADER, ("Desks", "1", "2"), ("", "3", "4")])
    page = page.replace("50 660 m", "200 660 m")
    assert tables(".pdf", pdf(page)) == [[HEADER, ("Desks", "1", "2"), ("Desks", "3", "4")]]


def test_where_only_columns_are_ruled_each_line_is_a_row():
    rows = [*ROWS, ("Mats", "7", "8")]
    page = drawn([HEADER, *rows])
    for y in (660, 640, 620):
        page = page.replace(f"50 {y} m 400 {y} l S ", "")
    assert tables(".pdf", pdf(page)) == [[HEADER, *rows]]


@pytest.mark.parametrize(
    "columns",
    [
        {50: "1.", 80: "Ask your manager before you book."},
        {50: "the claim must be sent in thirty", 300: "days of the end of each journey"},
    ],
)
def test_lists_and_columns_of_prose_are_not_tables(columns):
    page = "".join(written(w, x, 700 - 12 * n) for n in range(9) for x, w in columns.items())
    assert tables(".pdf", pdf(page)) == []


def test_filled_fields_are_read_with_their_labels():
    fields = [
        "/FT /Tx /T (f1_01) /V (Alice) /Rect [110 695 200 712]",
        "/FT /Tx /T (f1_02) /TU (Manager) /V (Bob) /Rect [110 595 200 612]",
        "/FT /Tx /T (pin) /Ff 8192 /V (1234) /Rect [110 495 200 512]",
        "/FT /Btn /T (Agreed) /V /Yes /AS /Yes /AP <</N <</Yes 3 0 R>>>> /Rect [50 400 60 410]",
        "/FT /Btn /T (Refused) /V /Off /AS /Off /AP <</N <</Yes 3 0 R>>>> /Rect [50 300 60 310]",
    ]
    found = text(".pdf", pdf(written("First name:", 50, 700), fields=fields))
    assert found == "First name:\nFirst name: Alice\nManager: Bob\nAgreed: Yes"


def test_with_no_lines_wrapped_cells_and_headers_stay_whole():
    lines = {
        712: ("", "Amount", "Next"),
        700: ("Item", "paid", "step"),
        680: ("Desks for the", "$ 289", "Order"),
        668: ("Oslo office", "", "more"),
        648: ("Lamps", "$ 4", "Wait"),
        628: ("Mats", "$ 7", "Wait"),
        608: ("Pens", "$ 1", "Wait"),
    }
    page = "".join(
        written(cell, x, y) for y, row in lines.items() for x, cell in zip(EDGES, row, strict=False)
    )
    assert tables(".pdf", pdf(page))[0][:3] == [
        ("Item", "Amount paid", "Next step"),
        ("Desks for the Oslo office", "$ 289", "Order more"),
        ("Lamps", "$ 4", "Wait"),
    ]
