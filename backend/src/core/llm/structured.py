"""JSON as models write it: fenced, among prose, or not yet finished."""

import re
from typing import Any

import jiter

_STRING = r'"(?:[^"\\]++|\\.?)*+"?'
_STRINGS = re.compile(_STRING, re.DOTALL)
_TOKENS = re.compile(_STRING + r"|[{}\[\]]", re.DOTALL)
# A bracket that begins JSON, even faulty JSON, unlike those of {name}, [a link] or [0, 1).
_OPENING = re.compile(
    r"""\{\s*+(?:["'}]|\w++\s*+:|$)"""
    r"""|\[\s*+(?:[-\d][-+\d.,eE\s]*+)?(?:["{\[\]]|true|false|null|$)"""
)
_OBJECT_OPENING = re.compile(r'\{\s*+"')
_FENCE_BEFORE = re.compile(r"```(?:json)?\s*$", re.IGNORECASE)
_FENCED = re.compile(r"\s*+```(?:json)?+(.*)```\s*+", re.DOTALL | re.IGNORECASE)
_VALUE_SO_FAR = re.compile(
    r'\s*+:\s*+("(?:[^"\\]++|\\["\\/bfnrt]'
    r"|\\u(?i:(?!d[89a-f])[0-9a-f]{4}|d[89ab][0-9a-f]{2}(?-i:\\u)d[c-f][0-9a-f]{2}))*+)"
)
_CONTROL = re.compile(r"[\x00-\x1f]")


def extract_json(text: str) -> Any:
    """The JSON value in a reply. Of several, a fenced one wins, and then the longest.

    Raises ValueError if that value is faulty or cut short: no part of it is ever returned.
    """
    fenced = _FENCED.fullmatch(text)
    try:
        return _parse(fenced[1] if fenced else text)
    except ValueError:
        pass
    best, position = (False, 0, 0), 0
    while opening := _OPENING.search(text, position):
        start = opening.start()
        position = _end_of_value(text, start)
        in_fence = _FENCE_BEFORE.search(text, max(0, start - 32), start) is not None
        best = max(best, (in_fence, position - start, start))
    _, length, start = best
    if not length:
        raise ValueError("the reply holds no JSON")
    return _parse(_STRINGS.sub(lambda s: _escape_controls(s[0]), text[start : start + length]))


def partial_field(text: str, name: str) -> str:
    """The string so far of a top-level field, in the beginning of a reply. It only ever grows."""
    opening = _OBJECT_OPENING.search(text)
    if not opening:
        return ""
    depth, key = 0, f'"{name}"'
    for token in _TOKENS.finditer(text, opening.start()):
        depth += _depth_change(token[0])
        if depth == 0:
            break
        if depth == 1 and token[0] == key and (value := _VALUE_SO_FAR.match(text, token.end())):
            return _parse(_escape_controls(value[1]) + '"')
    return ""


def _end_of_value(text: str, start: int) -> int:
    depth = 0
    for token in _TOKENS.finditer(text, start):
        depth += _depth_change(token[0])
        if depth == 0:
            return token.end()
    raise ValueError("the JSON is not complete")


def _depth_change(token: str) -> int:
    return 0 if token[0] == '"' else 1 if token in "{[" else -1


def _escape_controls(string: str) -> str:
    """Models often put real line breaks in a JSON string, and their meaning is not in doubt."""
    return _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", string)


def _parse(text: str) -> Any:
    return jiter.from_json(text.encode(errors="replace"), allow_inf_nan=False)
