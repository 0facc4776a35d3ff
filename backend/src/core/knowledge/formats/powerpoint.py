"""PowerPoint (.pptx): each slide's text, tables, charts and speaker's notes."""

from collections.abc import Iterator
from typing import Any

from ..chunking import Block
from .archive import Archive, attribute, integer, opened, tag
from .document import ParsedDocument, collect_blocks
from .equations import equation, raised
from .tables import Cell, Tables

_TITLES = ("title", "ctrTitle")
_MARGINS = ("sldNum", "dt", "ftr", "hdr", "sldImg")
_TRUE = ("1", "true")


def read_powerpoint(data: bytes) -> Iterator[ParsedDocument]:
    with opened(data, ".pptx", "PowerPoint") as archive:
        blocks = collect_blocks(_slides(archive))
    yield ParsedDocument(blocks, unit="slide")


def _slides(archive: Archive) -> Iterator[Block]:
    main = archive.links("")["officeDocument"]
    links, root, tables = archive.links(main), archive.xml(main), Tables()
    if tag(root) != "presentation":
        raise ValueError
    for number, entry in enumerate(root.iterfind("{*}sldIdLst/{*}sldId"), 1):
        name = links[attribute(entry, "id")]
        yield from _slide(archive, name, number, tables)


def _slide(archive: Archive, name: str, number: int, tables: Tables) -> Iterator[Block]:
    links, shapes = archive.links(name), _shapes(archive.xml(name))
    titles = [shape for shape in shapes if _role(shape) in _TITLES]
    # Even with no words, the heading ends that of the slide before.
    yield Block(" ".join(" ".join(map(_text, titles)).split()), number, number, level=1)
    for shape in (shape for shape in shapes if _role(shape) not in _TITLES):
        chart = links.get(attribute(shape.find(".//{*}chart"), "id") or "\0", "")
        diagram = links.get(attribute(shape.find(".//{*}relIds"), "dm") or "\0", "")
        if (table := shape.find(".//{*}tbl")) is not None:
            yield from tables.blocks(_cells(table), lambda _: (number, number))
        elif chart in archive:
            root = archive.xml(chart)
            title = root.find("{*}chart/{*}title")
            caption = "" if title is None else _text(title)
            yield from tables.blocks(_series(root), lambda _: (number, number), caption=caption)
        elif text := _text(archive.xml(diagram) if diagram in archive else shape):
            yield Block(text, number, number)
    if (notes := links.get("notesSlide", "")) in archive:
        text = "\n".join(filter(None, map(_text, _shapes(archive.xml(notes)))))
        yield from [Block(f"Notes: {text}", number, number)] if text else []


def _shapes(slide: Any) -> list[Any]:
    """In the slide's own reading order, which is the one that a screen reader follows."""
    return [
        shape
        for shape in slide.iter("{*}sp", "{*}graphicFrame")
        if _role(shape) not in _MARGINS and next(shape.iterancestors("{*}Fallback"), None) is None
    ]


def _role(shape: Any) -> str:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return "" if placeholder is None else placeholder.get("type", "")


def _text(shape: Any) -> str:
    lines = [text for p in shape.iter("{*}p") if (text := "".join(_runs(p)).strip())]
    return "\n".join(f"- {line}" for line in lines) if len(lines) > 1 else "".join(lines)


def _runs(paragraph: Any) -> Iterator[str]:
    for run in paragraph.iterchildren("{*}*"):
        style = {} if (found := run.find("{*}rPr")) is None else found.attrib
        if tag(run) == "br":
            yield " "
        elif tag(run) == "m":
            yield "".join(map(equation, run.iterchildren("{*}*")))
        elif style.get("strike", "noStrike") == "noStrike":
            text = run.findtext("{*}t") or ""
            yield raised(text) if integer(style.get("baseline"), 0) else text


def _cells(table: Any) -> Iterator[Cell]:
    settings = table.find("{*}tblPr")
    headed = settings is not None and settings.get("firstRow") in _TRUE
    for number, row in enumerate(table.iterfind("{*}tr")):
        for column, cell in enumerate(row.iterfind("{*}tc")):
            if cell.get("hMerge") not in _TRUE and cell.get("vMerge") not in _TRUE:
                text = " ".join("".join(_runs(p)) for p in cell.iter("{*}p"))
                down, across = (max(integer(cell.get(k), 1), 1) for k in ("rowSpan", "gridSpan"))
                yield Cell(text, number, column, down, across, header=headed and not number)


def _series(chart: Any) -> Iterator[Cell]:
    """The figures that a chart was drawn from: a column for each series."""
    for column, series in enumerate(chart.iter("{*}ser"), 1):
        yield Cell(series.findtext("{*}tx//{*}v") or "Value", 0, column, header=True)
        for kind, at in (("cat", 0), ("xVal", 0), ("val", column), ("yVal", column)):
            points = series.iterfind(f"{{*}}{kind}//{{*}}pt") if at or column == 1 else ()
            texts: dict[int, str] = {}
            for point in points:
                row = integer(point.get("idx"), 0) + 1
                texts[row] = f"{point.findtext('{*}v') or ''} {texts.get(row, '')}"
            yield from (Cell(text, row, at) for row, text in texts.items())
