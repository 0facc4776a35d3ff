"""Files of many records: JSONL and CSV."""

import json
from collections.abc import Iterator

from ...config.text import decode
from ..chunking import Block
from .document import Document, Fault

_MAX_ID = 500
_SHAPE = 'Write {"_id": "...", "title": "...", "text": "..."} on each line.'


def read_jsonl(data: bytes) -> Iterator[Document | Fault]:
    seen: dict[str, int] = {}
    for number, line in enumerate(decode(data).split("\n"), 1):
        if not line.strip():
            continue
        try:
            name, title, text = _record(line)
        except ValueError as error:
            yield Fault(f"{error} {_SHAPE}", number)
            continue
        name = name or f"line-{number}"
        if seen.setdefault(name, number) != number:
            yield Fault(f'repeats the _id "{name}" of line {seen[name]}.', number)
        else:
            yield Document([Block(text or title, number, number)], title, name=name, line=number)


def _record(line: str) -> tuple[str, str, str]:
    try:
        record = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        raise ValueError("is not JSON.") from None
    if not isinstance(record, dict):
        raise ValueError("is not a JSON object.")
    values = (record.get("_id", record.get("id")), record.get("title"), record.get("text"))
    if any(isinstance(value, list | dict) for value in values):
        raise ValueError("has a list or an object where text belongs.")
    name, title, text = ("" if value is None else storable(str(value)).strip() for value in values)
    if not (title or text):
        raise ValueError('has no "text".')
    if len(name) > _MAX_ID:
        raise ValueError(f"has an _id of more than {_MAX_ID} characters.")
    return name, title, text


def storable(text: str) -> str:
    """Without NUL and halves of surrogate pairs, which no database takes."""
    return text.replace("\x00", "").encode(errors="replace").decode()
