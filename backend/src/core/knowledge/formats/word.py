"""Word (.docx), with tracked changes as if accepted. Paragraphs and table rows are numbered."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from ..chunking import Block
from .archive import Archive, attribute, integer, opened, tag
from .document import ParsedDocument, collect_blocks, first_heading
from .equations import equation, raised
from .plain import split_clauses
from .tables import Cell, Tables
from .word_numbering import Numbering

_HEADING_STYLE = re.compile(r"heading ([1-9])|title", re.IGNORECASE)
_CHARACTERS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_SHOWN = ("{*}del", "{*}moveFrom", "{*}Fallback", "{*}tabs", "{*}rt")
_OFF = ("0", "false", "off")
_MAX_STYLE_DEPTH = 20

_Format = dict[str, str]
"""The properties of a paragraph or of a run of text, such as `numId` and `strike`."""


def read_word(data: bytes) -> Iterator[ParsedDocument]:
    with opened(data, ".docx", "Word") as archive:
        blocks = collect_blocks(_WordFile(archive).blocks())
    yield ParsedDocument(split_clauses(blocks), first_heading(blocks), unit="paragraph")


class _WordFile:
    def __init__(self, archive: Archive) -> None:
        names = sorted(n for n in archive if re.fullmatch(r"word/document\d*\.xml", n))
        self._body = _part(archive, names[0])
        self._styles = _styles(_part(archive, "word/styles.xml"))
        self._numbering = Numbering(_part(archive, "word/numbering.xml"))
        self._tables = Tables()
        self._notes = {
            (f"{kind}Reference", attribute(note, "id")): note
            for kind in ("footnote", "endnote")
            if (root := _part(archive, f"word/{kind}s.xml")) is not None
            for note in root.iterfind(f"{{*}}{kind}")
        }
        self._marks: dict[tuple[str, str], int] = {}
        self._cited: list[tuple[int, Any]] = []

    def blocks(self) -> Iterator[Block]:
        """A note follows the paragraph or table that cites it, and shares its place."""
        number = 0
        for blocks in self._content(self._body):
            for block in blocks:
                number += 1
                yield replace(block, first=number, last=number)
            cited, self._cited = self._cited, []
            for mark, note in cited:
                if text := self._paragraphs(note):
                    yield Block(f"[{mark}] {text}", max(number, 1), max(number, 1))

    def _content(self, parent: Any) -> Iterator[Iterator[Block] | list[Block]]:
        for element in parent.iterchildren("{*}*"):
            if tag(element) == "p":
                text, level = self._paragraph(element)
                yield [Block(text, 0, 0, level)] if text else []
            elif tag(element) != "tbl" or _is_layout(element):
                yield from self._content(element)
            else:
                yield self._tables.blocks(self._cells(element))

    def _cells(self, table: Any) -> list[Cell]:
        cells: list[Cell] = []
        above: dict[int, Cell] = {}
        for number, row in enumerate(_own(table, "tr")):
            settings = _settings(row.find("{*}trPr"))
            column, header = integer(settings.get("gridBefore"), 0), _is_on(settings, "tblHeader")
            for element in _own(row, "tc"):
                own = _settings(element.find("{*}tcPr"))
                across = max(integer(own.get("gridSpan"), 1), 1)
                text = self._paragraphs(element)
                if own.get("vMerge") in ("", "continue") and column in above:
                    above[column].down = number - above[column].row + 1
                    above[column].text += f" {text}"
                elif own.get("hMerge") in ("", "continue") and cells:
                    cells[-1].across += across
                else:
                    bold = self._is_bold(element)
                    above[column] = Cell(text, number, column, 1, across, header, bold)
                    cells.append(above[column])
                column += across
        return cells

    def _is_bold(self, cell: Any) -> bool:
        runs = (run for run in cell.iter("{*}r") if (run.findtext("{*}t") or "").strip())
        return all(_is_on(self._format(run, "r", {}), "b") for run in runs)

    def _paragraphs(self, parent: Any) -> str:
        """All that is in a cell, a note or a text box."""
        texts = (
            self._paragraph(element)[0] if tag(element) == "p" else self._paragraphs(element)
            for element in parent.iterchildren("{*}*")
        )
        return ("; " if tag(parent) == "tr" else "\n").join(filter(None, texts))

    def _paragraph(self, element: Any) -> tuple[str, int]:
        """Its text, and its level if it is a heading."""
        own = self._format(element, "p", {})
        outline = integer(own.get("outlineLvl"), 9)
        level = integer(own.get("level"), outline + 2 if outline < 9 else 0)
        label = self._numbering.next(
            own.get("numId", ""), own.get("ilvl", ""), own.get("pStyle", "")
        )
        pieces = groupby(self._runs(element, own), key=lambda piece: piece[1])
        joined = (("".join(text for text, _ in run), up) for up, run in pieces)
        text = "".join(raised(text) if up else text for text, up in joined).strip()
        shown = label and text and not (level and label == "-")
        return (f"{label} {text}" if shown else text), level

    def _runs(self, parent: Any, inherited: _Format) -> Iterator[tuple[str, bool]]:
        """Pieces of text, and whether each is raised. Struck and hidden text is left out."""
        for element in parent.iterchildren("{*}*"):
            name = tag(element)
            if name == "r":
                own = self._format(element, "r", inherited)
                if not _is_on(own, "strike", "dstrike", "vanish"):
                    yield from self._runs(element, own)
            elif name == "t":
                yield element.text or "", inherited.get("vertAlign") == "superscript"
            elif name in _CHARACTERS:
                yield _CHARACTERS[name], False
            elif name in ("oMath", "oMathPara"):
                yield equation(element), False
            elif name == "txbxContent":
                yield f"\n{self._paragraphs(element)}\n", False
            elif name in ("footnoteReference", "endnoteReference"):
                yield self._cite((name, attribute(element, "id"))), False
            elif name not in ("pPr", "rPr"):
                yield from self._runs(element, inherited)

    def _cite(self, key: tuple[str, str]) -> str:
        if key in self._notes and key not in self._marks:
            self._marks[key] = len(self._marks) + 1
            self._cited.append((self._marks[key], self._notes[key]))
        return f"[{self._marks[key]}]" if key in self._marks else ""

    def _format(self, element: Any, kind: str, inherited: _Format) -> _Format:
        own = _settings(element.find(f"{{*}}{kind}Pr"))
        return inherited | self._styles.get(own.get(f"{kind}Style", ""), {}) | own


def _part(archive: Archive, name: str) -> Any:
    from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

    if name not in archive:
        return None
    root = archive.xml(name)
    # A paragraph that was deleted with its mark takes no number.
    for mark in root.findall(".//{*}pPr/{*}rPr/{*}del"):
        properties = mark.getparent().getparent()
        etree.SubElement(properties, "{w}numId").set("{w}val", "0")
    etree.strip_elements(root, *_NOT_SHOWN)
    return root


def _styles(root: Any) -> dict[str, _Format]:
    """Each style's format by id, with what it inherits."""
    own: dict[str, _Format] = {}
    for style in () if root is None else root.iterfind("{*}style"):
        found = _settings(style.find("{*}pPr")) | _settings(style.find("{*}rPr"))
        found["basedOn"] = attribute(style.find("{*}basedOn"))
        # Ids differ by language, but built-in names do not.
        if named := _HEADING_STYLE.fullmatch(attribute(style.find("{*}name"))):
            found["level"] = str(int(named[1] or 0) + 1)
        own[attribute(style, "styleId")] = found
    styles: dict[str, _Format] = {}
    for id, found in own.items():
        parent, inherited = found, {}
        for _ in range(_MAX_STYLE_DEPTH):
            parent = own.get(parent.get("basedOn") or "\0", {})
            inherited = parent | inherited
        inherited.pop("level", None)
        styles[id] = inherited | found
    return styles


def _settings(properties: Any) -> _Format:
    if properties is None:
        return {}
    found = (*properties.iterchildren("{*}*"), *properties.iterfind("{*}numPr/{*}*"))
    return {tag(element): attribute(element) for element in reversed(found)}


def _is_on(settings: _Format, *names: str) -> bool:
    return any(settings.get(name, "0") not in _OFF for name in names)


def _is_layout(table: Any) -> bool:
    """A frame around paragraphs or other tables."""
    rows = [_own(row, "tc") for row in _own(table, "tr")]
    nested = len(rows) == 1 and table.find(".//{*}tbl") is not None
    return nested or all(len(cells) < 2 for cells in rows)


def _own(parent: Any, name: str) -> list[Any]:
    """Rows or cells, through any content control around them, but not those of inner tables."""
    found = parent.iter(f"{{*}}{name}")
    return [element for element in found if next(element.iterancestors(parent.tag)) is parent]
