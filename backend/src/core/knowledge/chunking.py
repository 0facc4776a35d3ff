"""Split text into sentences, and a document into passages of about a paragraph."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from ..util.language import estimate_tokens

MAX_TOKENS = 320
# Paragraphs shorter than this share a passage, as a list does with the line that introduces it.
_SHORT_TOKENS = 40
_SECTION_TOKENS = 1000
_MAX_HEADING = 200

# Colour codes and other control characters, and spaces at the end of a line.
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f]|(?<![ \t])[ \t]+$", re.MULTILINE)

Unit = Literal["line", "page", "paragraph"]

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
class Block:
    """A paragraph, list, table row or heading, from line, page or paragraph `first` to `last`.

    Its repr is part of each document's stored hash, so renaming a field indexes every file again.
    """

    text: str
    first: int
    last: int
    level: int = 0
    """A heading's level, where 1 is the top. It is 0 for other blocks."""
    alone: bool = False
    """True for a record that must not be merged with its neighbours."""


@dataclass(frozen=True, slots=True)
class Chunk:
    text: str
    first: int
    last: int
    headings: tuple[str, ...]
    starts_section: bool


def chunk(blocks: Iterable[Block], unit: Unit = "line") -> list[Chunk]:
    chunks: list[Chunk] = []
    for headings, body in _under_headings(map(_tidy, blocks)):
        for alone, run in groupby(body, key=lambda block: block.alone):
            for group in ([block] for block in run) if alone else [list(run)]:
                size = math.inf
                pieces = (piece for whole in group for piece in _pieces(whole))
                for block in _merged(pieces, unit):
                    tokens = estimate_tokens(block.text)
                    starts = size + tokens > _SECTION_TOKENS
                    size = tokens if starts else size + tokens
                    chunks.append(Chunk(block.text, block.first, block.last, headings, starts))
    return chunks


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
    return block if text == block.text else replace(block, text=text)


def _under_headings(blocks: Iterable[Block]) -> Iterator[tuple[tuple[str, ...], list[Block]]]:
    """A heading with nothing under it is kept as text, so that its words can still be found."""
    open_headings: list[Block] = []
    body: list[Block] = []
    for block in (*blocks, Block("", 0, 0, level=1)):
        if not block.level:
            body += [block] if block.text.strip() else []
            continue
        headings = tuple(h.text[:_MAX_HEADING] for h in open_headings if h.text)
        if open_headings and len(open_headings[-1].text) > _MAX_HEADING:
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


def _merged(blocks: Iterable[Block], unit: Unit) -> Iterator[Block]:
    pending: Block | None = None
    for block in blocks:
        if pending is not None:
            text = f"{pending.text}\n\n{block.text}"
            short = estimate_tokens(pending.text) < _SHORT_TOKENS or pending.text.endswith(
                (":", "：")
            )
            same_page = unit != "page" or pending.last == block.first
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
