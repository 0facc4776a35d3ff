"""Some models write their reasoning into the text, between tags, ahead of the answer."""

import re

_TAGS = ("think", "thinking", "thought")
_OPENING = re.compile(rf"\s*+<({'|'.join(_TAGS)})>")
_PARTIAL_TAG = re.compile(r"\s*+(<[a-z]{0,8})?")
# Not one in quotes or in the middle of a sentence, where it is what the answer is about.
_LONE_CLOSING = re.compile(r"""(?<![`'"“「])(?<![\w,] )</think>|</think>(?=\n\n)""")


def answer_so_far(text: str) -> str:
    """The part of a text that is still arriving which is sure not to be reasoning."""
    answer = _strip_reasoning(text)
    partial_tag = _PARTIAL_TAG.fullmatch(answer)
    if partial_tag and any(f"<{tag}".startswith(partial_tag[1] or "") for tag in _TAGS):
        return ""
    return answer


def final_answer(text: str, raw_template: bool = True) -> str:
    """Some chat templates put the opening tag in the prompt, so only the closing one is written.
    A maker's own service has no `raw_template`: it takes the reasoning out itself."""
    closing = _LONE_CLOSING.search(text) if raw_template else None
    if closing and "<think>" not in text[: closing.start()]:
        return text[closing.end() :].lstrip()
    return _strip_reasoning(text)


def _strip_reasoning(text: str) -> str:
    """Remove leading blocks only, since an answer may itself be about these tags."""
    position = 0
    while opening := _OPENING.match(text, position):
        closing = f"</{opening[1]}>"
        end = text.find(closing, opening.end())
        if end < 0:
            return ""
        position = end + len(closing)
    return text[position:].lstrip() if position else text
