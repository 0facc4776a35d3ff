"""Chinese rules show their structure by numbering, with no blank lines and no heading styles."""

import re
from collections.abc import Iterator, Sequence

from ..chunking import Block

_NUMBER = "[0-9０-９零〇一二三四五六七八九十百千]+"
_HEADING = re.compile(rf"第{_NUMBER}(部分|[编編篇章节節])[^。；;，,]{{0,30}}")
_CLAUSE = re.compile(rf"第{_NUMBER}[条條]")
# Below any heading that the format itself marks.
_LEVELS = {"部分": 7, "编": 7, "編": 7, "篇": 7, "章": 8, "节": 9, "節": 9}


def split_clauses(blocks: Sequence[Block]) -> list[Block]:
    """A line such as 第二章 加班 becomes a heading, and 第三条 begins a paragraph."""
    return [part for block in blocks for part in _parts(block)]


def _parts(block: Block) -> Iterator[Block]:
    if block.level or block.alone or block.text.isascii() or block.text.startswith(("```", "~~~")):
        yield block
        return
    lines = block.text.split("\n")
    levels = [_level(line.strip()) for line in lines]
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


def _level(line: str) -> int:
    heading = _HEADING.fullmatch(line)
    return _LEVELS[heading[1]] if heading else 0
