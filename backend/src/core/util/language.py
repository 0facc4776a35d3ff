"""Facts about a text that depend on its script: its language and its size in tokens."""

import re
from collections.abc import Sequence
from typing import Literal

Language = Literal["en", "zh"]

_HAN = re.compile("[\u3400-\u9fff]")
# It skips file names, paths and code, which Chinese sentences hold as often as English ones.
_ENGLISH_WORD = re.compile(r"(?<!\S)[A-Za-z]+(?=[,.?!:;]?(?!\S))")
_LINE_CHARS = 500

_WIDE = re.compile("[\u2e80-\ud7af\uf900-\ufaff\uff00-\uffef]")


def language_of(message: str, earlier: Sequence[str] = ()) -> Language:
    """People write before or after what they paste, so the first and last lines decide. A reply
    such as "A-1042" is in no language, and keeps that of the message before it."""
    text = message.strip()
    ends = text[:_LINE_CHARS].partition("\n")[0], text[-_LINE_CHARS:].rpartition("\n")[2]
    if any(map(_is_chinese, ends)):
        return "zh"
    return language_of(earlier[-1]) if earlier and len(text.split(maxsplit=1)) < 2 else "en"


def estimate_tokens(text: str) -> int:
    """About four characters a token, but one for each Chinese, Japanese or Korean character.
    A real tokenizer would have to be downloaded for each model."""
    wide = 0 if text.isascii() else len(_WIDE.findall(text))
    return wide + (len(text) - wide + 3) // 4


def clipped(text: str, max_tokens: int) -> str:
    """The text's start, with an ellipsis, if the whole has more tokens than that."""
    if estimate_tokens(text) <= max_tokens:
        return text
    start = text[: 4 * max_tokens]
    while (tokens := estimate_tokens(start)) > max_tokens:
        start = start[: len(start) * max_tokens // tokens]
    return f"{start}…"


def _is_chinese(line: str) -> bool:
    """One Chinese word that is quoted in an English line does not make it Chinese."""
    han = len(_HAN.findall(line))
    return han > 0 and han >= len(_ENGLISH_WORD.findall(line))
