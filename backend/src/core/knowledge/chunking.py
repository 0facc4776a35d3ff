"""Split text into sentences, and a document into passages of about a paragraph."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from ..db.knowledge_tables import TablePart
from ..util.language import clipped, estimate_tokens

MAX_TOKENS = 320
# Paragraphs shorter than this share a passage, as a list does with the line that introduces it.
_SHORT_TOKENS = 40
_SECTION_TOKENS = 1000
MAX_HEADING = 200

# Colour codes and other control characters, and spaces at the end of a line.
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f]|(?<![ \t])[ \t]+$", re.MULTILINE)

Unit = Literal["line", "page", "paragraph", "slide", "row"]
# A passage never runs from one of these to the next.
_PAGES = ("page", "slide")

_END = re.compile(
    r"""(?P<chinese>[。！？]+[”’」』）》"')\]]*\s*)
      | (?<![.!?…])(?P<marks>[.!?…]++)(?:[”’"')\]*_]|\[\d{1,3}\])*+(?P<space>\s*)
      | \n\s*""",
    re.VERBOSE,
)
_MARKER = r"(?:[-*+•·]\s|\d{1,3}[.)]\s|\d{1,3}、|[（(]\w{1,3}[）)]|[一二三四五六七八九十]{1,3}、)"
_ITEM = re.compile(rf"[ \t]*{_MARKER}")
_WHOLE_LINE = re.compile(r"[ \t]*(?:#{1,6}\s|\||```|~~~|[-=]{3,}\s*$)", re.MULTILINE)
_LAST_WORD = re.compile(r"[A-Za-z.]*$")
_ONLY_NUMBER = re.compile(r"[\s#]*[\d.]{1,8}")
_HAN = re.compile("[\u3400-\u9fff]")
_ABBREVIATION = re.compile(
    r"mrs?|ms|dr|prof|st|mt|jr|sr|vs|cf|al|figs?|eq|approx|dept|rev|gen|col|lt|sgt|capt|e\.g|i\.e"
)
_BEFORE_A_NUMBER = re.compile(
    r"nos?|vol|pp?|art|sec|ch|ca?|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
)
_OPENERS = re.compile(r"(?:The|This|These|It|He|She|They|We|You|In|If|But|However|There)\b")


@dataclass(frozen=True, slots=True)
class Table:
    number: int
    columns: tuple[str, ...]
    caption: str = ""


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, list, table row or heading, from line, page or paragraph `first` to `last`."""

    text: str
    first: int
    last: int
    level: int = 0
    """A heading's level, where 1 is the top. It is 0 for other blocks."""
    alone: bool = False
    """True for a row that must not be merged with its neighbours."""
    table: Table | None = None
    cells: tuple[str, ...] = ()
    """For a row of `table`, one for each column."""
    part: str = ""
    """Where `first` and `last` are counted, in a file of several parts: `sheet=Prices`."""
    unit: Unit | None = None
    """What they count, if that differs from the rest of the document, as in an attachment."""


@dataclass(frozen=True, slots=True)
class Chunk:
    text: str
    first: int
    last: int
    headings: tuple[str, ...]
    starts_section: bool
    part: str = ""
    unit: Unit = "line"
    table: TablePart | None = None


def chunk(blocks: Iterable[Block], unit: Unit = "line") -> list[Chunk]:
    chunks: list[Chunk] = []
    numbers: dict[tuple[str, int], int] = {}
    for headings, body in _under_headings(map(_tidy, blocks)):
        size = math.inf
        for (table, part, own, alone), run in groupby(body, key=_kind):
            counted = own or unit
            caption = (table.caption[:MAX_HEADING],) if table and table.caption else ()
            for block, rows in (_rows if table else _prose)(run, counted):
                tokens = estimate_tokens(block.text)
                starts = size + tokens > _SECTION_TOKENS or (alone and bool(rows))
                size = tokens if starts else size + tokens
                held = None
                if table:
                    number = numbers.setdefault((part, table.number), len(numbers) + 1)
                    held = TablePart(number, table.columns, tuple(row.cells for row in rows))
                place = (block.first, block.last)
                chunks.append(
                    Chunk(block.text, *place, headings + caption, starts, part, counted, held)
                )
    return chunks


def _kind(block: Block) -> tuple[Table | None, str, Unit | None, bool]:
    return block.table, block.part, block.unit, block.alone


def split_evenly(text: str, max_tokens: int) -> list[str]:
    """Pieces of similar size that join back to the text, cut between sentences where possible."""
    if estimate_tokens(text) <= max_tokens:
        return [text]
    parts = [part for sentence in split_sentences(text) for part in _cut(sentence, max_tokens)]
    sizes = [estimate_tokens(part) for part in parts]
    left = sum(sizes)
    pieces: list[str] = []
    size = target = 0
    for part, tokens in zip(parts, sizes, strict=True):
        if not pieces or size + tokens > max_tokens or size + tokens / 2 > target:
            pieces.append("")
            size, target = 0, left / math.ceil(left / max_tokens)
        pieces[-1] += part
        size, left = size + tokens, left - tokens
    return pieces


def leading(text: str, max_tokens: int) -> str:
    """As much of the text's beginning as fits, in whole sentences if one does."""
    kept = ""
    for sentence in split_sentences(text):
        if estimate_tokens(kept + sentence.rstrip()) > max_tokens:
            return (kept or next(_cut(sentence, max_tokens))).rstrip()
        kept += sentence
    return kept.rstrip()


def _cut(sentence: str, max_tokens: int) -> Iterator[str]:
    """A sentence that is too long is cut at a line end, a clause or a space, in that order."""
    start = 0
    while start < len(sentence):
        piece = sentence[start : start + 4 * max_tokens]
        while (tokens := estimate_tokens(piece)) > max_tokens:
            piece = piece[: max(1, len(piece) * max_tokens // tokens)]
        if start + len(piece) < len(sentence):
            for mark in ("\n", "；", "; ", "，", ", ", " "):
                if (at := piece.rfind(mark, len(piece) // 2)) > 0:
                    piece = piece[: at + len(mark)]
                    break
        yield piece
        start += len(piece)


def _tidy(block: Block) -> Block:
    text = _INVISIBLE.sub("", block.text.replace("\xa0", " ").replace("\f", " "))
    if text == block.text:
        return block
    cells = tuple(_INVISIBLE.sub("", cell.replace("\xa0", " ")) for cell in block.cells)
    return replace(block, text=text, cells=cells)


def _under_headings(blocks: Iterable[Block]) -> Iterator[tuple[tuple[str, ...], list[Block]]]:
    """A heading with nothing under it is kept as text, so that its words can still be found."""
    open_headings: list[Block] = []
    body: list[Block] = []
    for block in (*blocks, Block("", 0, 0, level=1)):
        if not block.level:
            body += [block] if block.text.strip() else []
            continue
        headings = tuple(h.text[:MAX_HEADING] for h in open_headings if h.text)
        if open_headings and len(open_headings[-1].text) > MAX_HEADING:
            body.insert(0, open_headings[-1])
        if body:
            yield headings, body
        elif open_headings and open_headings[-1].text and open_headings[-1].level >= block.level:
            yield headings[:-1], [open_headings[-1]]
        open_headings, body = [*(h for h in open_headings if h.level < block.level), block], []


def _pieces(block: Block) -> Iterator[Block]:
    by_line = block.last - block.first == block.text.count("\n")
    line = block.first
    for piece in split_evenly(block.text, MAX_TOKENS):
        if text := piece.strip():
            first = line + piece[: piece.index(text[0])].count("\n")
            place = (first, first + text.count("\n")) if by_line else (block.first, block.last)
            yield Block(text, *place)
        line += piece.count("\n")


def _prose(blocks: Iterable[Block], unit: Unit) -> Iterator[tuple[Block, Sequence[Block]]]:
    pieces = (piece for block in blocks for piece in _pieces(block))
    return ((block, ()) for block in _merged(pieces, unit))


def _rows(rows: Iterable[Block], unit: Unit) -> Iterator[tuple[Block, Sequence[Block]]]:
    """Each passage of a table, with the rows that it holds."""
    groups: list[list[Block]] = []
    size = 0
    for row in rows:
        tokens = estimate_tokens(row.text) + 1
        turned = bool(groups) and unit in _PAGES and groups[-1][-1].last != row.first
        if not groups or row.alone or turned or size + tokens > MAX_TOKENS:
            groups.append([])
            size = 0
        groups[-1].append(row)
        size += tokens
    for group in groups:
        whole = Block("\n\n".join(row.text for row in group), group[0].first, group[-1].last)
        if estimate_tokens(whole.text) <= _SECTION_TOKENS:
            yield whole, group
            continue
        # A cell holds a whole article. Each piece says whose it is, and only the first counts.
        first, *others = _pieces(whole)
        yield first, group
        start = clipped(whole.text, _SHORT_TOKENS)
        yield from ((replace(piece, text=f"{start}\n{piece.text}"), ()) for piece in others)


def _merged(blocks: Iterable[Block], unit: Unit) -> Iterator[Block]:
    pending: Block | None = None
    for block in blocks:
        if pending is not None:
            text = f"{pending.text}\n\n{block.text}"
            short = estimate_tokens(pending.text) < _SHORT_TOKENS or pending.text.endswith(
                (":", "：")
            )
            same_page = unit not in _PAGES or pending.last == block.first
            if short and same_page and estimate_tokens(text) <= MAX_TOKENS:
                block = Block(text, pending.first, block.last)
            else:
                yield pending
        pending = block
    if pending is not None:
        yield pending


def split_sentences(text: str) -> list[str]:
    """The pieces join back to the text: each keeps the white space that follows it."""
    pieces: list[str] = []
    start = line = 0
    for match in _END.finditer(text):
        end = match.end()
        broken = "\n" in match[0]
        ends = bool(match["chinese"]) or (bool(match["marks"]) and _stops(text, start, match))
        if broken:
            ends = ends or match[0].count("\n") > 1 or _line_ends(text, line, end)
            line = text.rfind("\n", match.start(), end) + 1
        if ends and end < len(text) and not text[start:end].isspace():
            pieces.append(text[start:end])
            start = end
    return [*pieces, text[start:]] if text else []


def _stops(text: str, start: int, match: re.Match[str]) -> bool:
    at, following = match.start(), text[match.end() : match.end() + 1]
    if not match["space"]:
        return match["marks"][-1] in "!?" and _HAN.match(following) is not None
    if match["marks"] != ".":
        return not following.islower() or match[0].strip() in ("?", "!")
    if at - start < 16 and _ONLY_NUMBER.fullmatch(text, start, at):
        return False
    last = _LAST_WORD.search(text[max(start, at - 12) : at])
    word = last[0] if last else ""
    if _ABBREVIATION.fullmatch(word.lower()):
        return False
    if following.isdigit() and _BEFORE_A_NUMBER.fullmatch(word.lower()):
        return False
    if (len(word) == 1 and word.isupper()) or ("." in word and len(word.split(".")[-1]) == 1):
        return _OPENERS.match(text, match.end()) is not None
    return not (following.islower() and (len(word) < 5 or word.istitle()))


def _line_ends(text: str, line: int, following: int) -> bool:
    """Whether the line that starts at `line` ends a sentence, or is only wrapped."""
    if _WHOLE_LINE.match(text, line) or _WHOLE_LINE.match(text, following):
        return True
    if _ITEM.match(text, following):
        return True
    wrapped = text[following - 1] != "\n" or text[following : following + 1].islower()
    return _ITEM.match(text, line) is not None and not wrapped
