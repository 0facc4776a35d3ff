"""Reasoning that a model writes into its text, ahead of the answer."""

import re

_TAGS = ("think", "thinking", "thought")
_OPENING = re.compile(rf"\s*+<({'|'.join(_TAGS)})>")
_BEGUN_TAG = re.compile(r"\s*+(<[a-z]{0,8})?")
_LONE_CLOSING = "</think>\n"


def answer_so_far(text: str) -> str:
    """What may be shown of a text that is still arriving."""
    answer = _after_blocks(text)
    begun = _BEGUN_TAG.fullmatch(answer)
    if begun and any(f"<{tag}".startswith(begun[1] or "") for tag in _TAGS):
        return ""
    return answer


def final_answer(text: str) -> str:
    # Some chat templates put the opening tag in the prompt, so only the closing one is written.
    before, closing, after = text.partition(_LONE_CLOSING)
    if closing and "<think>" not in before:
        return after.lstrip()
    return _after_blocks(text)


def _after_blocks(text: str) -> str:
    """A tag later in the text is left alone: an answer may be about these tags."""
    position = 0
    while opening := _OPENING.match(text, position):
        closing = f"</{opening[1]}>"
        end = text.find(closing, opening.end())
        if end < 0:
            return ""
        position = end + len(closing)
    return text[position:].lstrip() if position else text
