"""Which of Crewyard's two languages a user is writing in."""

import re
from collections.abc import Sequence
from typing import Literal

Language = Literal["en", "zh"]

# MERGED from config.languages: Which of Crewyard's two languages a user is writing in.
_HAN = re.compile("[\u3400-\u9fff]")
# Not file names, paths or code, which a Chinese sentence holds as often as an English one.
_ENGLISH_WORD = re.compile(r"(?<!\S)[A-Za-z]+(?=[,.?!:;]?(?!\S))")
_LINE_CHARS = 500


def language_of(message: str, earlier: Sequence[str] = ()) -> Language:
    """People write before or after what they paste, so the first and last lines decide. A reply
    such as "A-1042" is in no language, and keeps that of the message before it."""
    text = message.strip()
    ends = text[:_LINE_CHARS].partition("\n")[0], text[-_LINE_CHARS:].rpartition("\n")[2]
    if any(map(_is_chinese, ends)):
        return "zh"
    return language_of(earlier[-1]) if earlier and len(text.split(maxsplit=1)) < 2 else "en"


def _is_chinese(line: str) -> bool:
    """Not for one quoted word among English ones."""
    han = len(_HAN.findall(line))
    return han > 0 and han >= len(_ENGLISH_WORD.findall(line))


# MERGED from config.tokens: Token counts without a tokenizer, which would have to be downloaded for each model.
_WIDE = re.compile("[\u2e80-\ud7af\uf900-\ufaff\uff00-\uffef]")


def estimate_tokens(text: str) -> int:
    """About four characters a token, but one for each Chinese, Japanese or Korean character."""
    wide = 0 if text.isascii() else len(_WIDE.findall(text))
    return wide + (len(text) - wide + 3) // 4
