"""Text and Markdown."""

import re
from collections.abc import Iterator

from ..chunking import Block
from .clauses import split_clauses
from .document import Document, check_characters, first_heading, text_of

_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+|(?=[\u3400-\u9fff]))(.*)")
_UNDERLINE = re.compile(r" {0,3}(?:(=+)|-{3,})\s*")
_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,})")
_FRONT_MATTER = re.compile(
    r"(?:---[ \t]*\n(?=[\w-]+:)|\+\+\+[ \t]*\n)(.{0,10000}?\n)(?:---|\.\.\.|\+\+\+)[ \t]*(?:\n|$)",
    re.DOTALL,
)
_TITLE = re.compile(r"^title(?::| *=)(?: *[>|][-+]? *$)?(.*(?:\n +\S.*)*)", re.MULTILINE)


def read_text(data: bytes) -> Iterator[Document]:
    yield Document(split_clauses(paragraphs(text_of(data))))


def read_markdown(data: bytes) -> Iterator[Document]:
    text, title = text_of(data), ""
    if front := _FRONT_MATTER.match(text):
        named = _TITLE.search(front[1])
        title = " ".join(named[1].split()).strip("\"'") if named else ""
        text = "\n" * front[0].count("\n") + text[front.end() :]
    blocks = paragraphs(text, markdown=True)
    yield Document(split_clauses(blocks), title or first_heading(blocks))


def paragraphs(text: str, *, markdown: bool = False) -> list[Block]:
    check_characters(len(text))
    blocks: list[Block] = []
    held: list[str] = []
    fence = ""

    def close(last: int, level: int = 0) -> None:
        if held:
            blocks.append(Block("\n".join(held), last - len(held) + 1, last, level))
            held.clear()

    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if fence:
            held.append(line)
            if line.strip().startswith(fence):
                fence = ""
                close(number)
        elif not line.strip():
            close(number - 1)
        elif markdown and (opening := _FENCE.match(line)):
            held.append(line)
            fence = opening[1]
        elif markdown and (heading := _HEADING.match(line)):
            close(number - 1)
            words = heading[2].strip()
            words = words.rstrip("#").strip() if words.rstrip("#").endswith(" ") else words
            blocks.append(Block(words, number, number, len(heading[1])))
        elif markdown and (underline := _UNDERLINE.fullmatch(line)):
            close(number - 1, level=0 if len(held) > 1 else 1 if underline[1] else 2)
        else:
            held.append(line)
    close(len(lines))
    return blocks
