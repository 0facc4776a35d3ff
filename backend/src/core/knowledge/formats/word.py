"""Word (.docx), with tracked changes as if accepted. Paragraphs and table rows are numbered."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from ...errors import UsageError
from ..chunking import Block
from .document import ParsedDocument, check_parts, collect_blocks, first_heading, table_row
from .plain import split_clauses

# A part's tree takes about ten times its size in memory. A 1,000-page report has 20 MB.
_MAX_PART_BYTES = 64 * 2**20
_HEADING_STYLE = re.compile(r"heading ([1-9])|title", re.IGNORECASE)
_CHARACTERS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_SHOWN = ("{*}del", "{*}moveFrom", "{*}Fallback", "{*}tabs")

# The parser's error is a SyntaxError; zipfile's for an encrypted member, a RuntimeError.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, SyntaxError, ValueError)


def read_word(data: bytes) -> Iterator[ParsedDocument]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = sorted(archive.namelist())
            main = next(n for n in names if re.fullmatch(r"word/document\d*\.xml", n))
            body = _part(archive, main)
            styled = "word/styles.xml" in names
            levels = _heading_styles(_part(archive, "word/styles.xml")) if styled else {}
    except (*_DAMAGE, StopIteration, OverflowError):
        raise UsageError(
            "is damaged, has a password, or is not a .docx file. Save it again from Word."
        ) from None
    found = enumerate((pair for pair in _content(body, levels) if pair[0]), 1)
    blocks = collect_blocks(Block(text, number, number, level) for number, (text, level) in found)
    yield ParsedDocument(split_clauses(blocks), first_heading(blocks), unit="paragraph")


def _part(archive: zipfile.ZipFile, name: str) -> Any:
    from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

    # Word uses no other method, and zipfile unpacks the others whole, however little is read.
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile
    with archive.open(name) as part:
        data = part.read(_MAX_PART_BYTES + 1)
    if len(data) > _MAX_PART_BYTES:
        raise UsageError(f"expands to more than the limit of {_MAX_PART_BYTES // 2**20} MB")
    check_parts(data.count(b"<"), "tags")
    root = etree.fromstring(data, etree.XMLParser(resolve_entities=False))
    etree.strip_elements(root, *_NOT_SHOWN)
    return root


def _heading_styles(styles: Any) -> dict[str, int]:
    """Each style's heading level, by id. Ids differ by language, but built-in names do not."""
    levels: dict[str, int] = {}
    for style in styles.iterfind("{*}style"):
        named = _HEADING_STYLE.fullmatch(_attribute(style.find("{*}name"), "val"))
        level = (int(named[1] or 0) + 1) if named else _outline_level(style)
        levels[_attribute(style, "styleId")] = level
    return levels


def _outline_level(element: Any) -> int:
    value = _attribute(element.find("{*}pPr/{*}outlineLvl"), "val")
    return int(value) + 2 if re.fullmatch("[0-8]", value) else 0


def _content(parent: Any, levels: dict[str, int]) -> Iterator[tuple[str, int]]:
    for element in parent.iterchildren("{*}*"):
        if _name(element) == "p":
            style = _attribute(element.find("{*}pPr/{*}pStyle"), "val")
            level = levels.get(style) or _outline_level(element)
            listed = element.find("{*}pPr/{*}numPr") is not None and not level
            text = _text(element)
            yield (f"- {text}" if listed and text else text), level
        elif _name(element) == "tbl":
            yield from ((row, 0) for row in _table(element))
        else:
            yield from _content(element, levels)


def _table(table: Any) -> Iterator[str]:
    rows = [
        [" ".join(_text(cell).split()) for cell in _own(row, "tc")] for row in _own(table, "tr")
    ]
    # With two columns, the first row is as likely a name and its value as a header.
    marked = table.find("{*}tr/{*}trPr/{*}tblHeader") is not None
    columns = rows.pop(0) if len(rows) > 1 and (marked or len(rows[0]) > 2) else []
    return (table_row(columns if len(columns) == len(row) else [], row) for row in rows)


def _own(parent: Any, name: str) -> list[Any]:
    """Rows or cells, through any content control around them, but not those of inner tables."""
    found = parent.iter(f"{{*}}{name}")
    return [element for element in found if next(element.iterancestors(parent.tag)) is parent]


def _text(element: Any) -> str:
    parts = (
        inner.text or "" if name == "t" else _CHARACTERS.get(name, "\n" if name == "p" else "")
        for inner in element.iter("{*}*")
        if (name := _name(inner))
    )
    return "".join(parts).strip()


def _name(element: Any) -> str:
    return element.tag.rpartition("}")[2]


def _attribute(element: Any, name: str) -> str:
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if key.endswith(f"}}{name}")), "")
