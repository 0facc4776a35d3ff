"""Plain text and Markdown."""

import re
from collections.abc import Iterator, Sequence

from ..chunking import Block
from .document import ParsedDocument, check_characters, first_heading, text_of
from .tables import Cell, Tables

_NUMBER = "[0-9０-９零〇一二三四五六七八九十百千]+"
_CLAUSE_HEADING = re.compile(rf"第{_NUMBER}(部分|[编編篇章节節])[^。；;，,]{{0,30}}")
_CLAUSE = re.compile(rf"第{_NUMBER}[条條]")
# Below any heading that the format itself marks.
_LEVELS = {"部分": 7, "编": 7, "編": 7, "篇": 7, "章": 8, "节": 9, "節": 9}

_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+|(?=[\u3400-\u9fff]))(.*)")
_UNDERLINE = re.compile(r" {0,3}(?:(=+)|-{3,})\s*")
_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,})")
_TABLE_RULE = re.compile(r"(?=.*\|)\s*+\|?+(?:\s*+:?-++:?\s*+(?:\||$))++\s*")
_PIPE = re.compile(r"(?<!\\)\|")
_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_FRONT_MATTER = re.compile(
    r"(?:---[ \t]*\n(?=[\w-]+:)|\+\+\+[ \t]*\n)(.{0,10000}?\n)(?:---|\.\.\.|\+\+\+)[ \t]*(?:\n|$)",
    re.DOTALL,
)
_TITLE = re.compile(r"^title(?::| *=)(?: *[>|][-+]? *$)?(.*(?:\n +\S.*)*)", re.MULTILINE)


def read_plain(data: bytes) -> Iterator[ParsedDocument]:
    yield ParsedDocument(split_clauses(paragraphs(text_of(data))))


def read_markdown(data: bytes) -> Iterator[ParsedDocument]:
    text, title = text_of(data), ""
    if front := _FRONT_MATTER.match(text):
        named = _TITLE.search(front[1])
        title = " ".join(named[1].split()).strip("\"'") if named else ""
        text = "\n" * front[0].count("\n") + text[front.end() :]
    blocks = paragraphs(text, markdown=True)
    yield ParsedDocument(split_clauses(blocks), title or first_heading(blocks))


def paragraphs(text: str, *, markdown: bool = False) -> list[Block]:
    check_characters(len(text))
    blocks: list[Block] = []
    pending: list[str] = []
    fence = ""

    def close(last: int, level: int = 0) -> None:
        if pending:
            blocks.append(Block("\n".join(pending), last - len(pending) + 1, last, level))
            pending.clear()

    lines = text.split("\n")
    tables, table_end = Tables(), 0
    for number, line in enumerate(lines, 1):
        if number <= table_end:
            continue
        if fence:
            pending.append(line)
            if line.strip().startswith(fence):
                fence = ""
                close(number)
        elif not line.strip():
            close(number - 1)
        elif markdown and (opening := _FENCE.match(line)):
            pending.append(line)
            fence = opening[1]
        elif markdown and (heading := _HEADING.match(line)):
            close(number - 1)
            words = heading[2].strip()
            words = words.rstrip("#").strip() if words.rstrip("#").endswith(" ") else words
            blocks.append(Block(words, number, number, len(heading[1])))
        elif markdown and pending and _TABLE_RULE.fullmatch(line) and _is_table_row(pending[-1]):
            pending.pop()
            close(number - 2)
            table_end = number
            while table_end < len(lines) and _is_table_row(lines[table_end]):
                table_end += 1
            blocks += tables.blocks(_table_cells(lines, number - 1, table_end))
        elif markdown and (underline := _UNDERLINE.fullmatch(line)):
            close(number - 1, level=0 if len(pending) > 1 else 1 if underline[1] else 2)
        else:
            pending.append(line)
    close(len(lines))
    return blocks


def _is_table_row(line: str) -> bool:
    return bool(_PIPE.search(line)) and not (_HEADING.match(line) or _FENCE.match(line))


def _table_cells(lines: list[str], first: int, last: int) -> Iterator[Cell]:
    for number in (first, *range(first + 2, last + 1)):
        texts = _PIPE.split(lines[number - 1].strip().removeprefix("|"))
        for column, text in enumerate(texts):
            text = _LINE_BREAK.sub(" ", text).replace(r"\|", "|")
            yield Cell(text, number, column, header=number == first)


def split_clauses(blocks: Sequence[Block]) -> list[Block]:
    """Chinese regulations show their structure only by numbering: a line such as 第二章 加班
    becomes a heading, and 第三条 begins a paragraph."""
    return [part for block in blocks for part in _clauses(block)]


def _clauses(block: Block) -> Iterator[Block]:
    if block.level or block.table or block.text.isascii() or block.text.startswith(("```", "~~~")):
        yield block
        return
    lines = block.text.split("\n")
    levels = [_clause_level(line.strip()) for line in lines]
    starts = [
        at
        for at, line in enumerate(lines)
        if not at or levels[at] or levels[at - 1] or _CLAUSE.match(line.lstrip())
    ]
    by_line = block.last - block.first == len(lines) - 1
    for start, end in zip(starts, (*starts[1:], len(lines)), strict=True):
        place = (
            (block.first + start, block.first + end - 1) if by_line else (block.first, block.last)
        )
        text = "\n".join(lines[start:end])
        yield Block(text.strip() if levels[start] else text, *place, levels[start])


def _clause_level(line: str) -> int:
    heading = _CLAUSE_HEADING.fullmatch(line)
    return _LEVELS[heading[1]] if heading else 0
