"""JSON data as a Markdown list, for a reader who is shown only text."""

import re
from typing import Any


def outline(data: Any) -> str:
    if isinstance(data, list):
        return "\n".join(f"- {_inline(item)}" for item in data)
    if not isinstance(data, dict):
        return _inline(data)
    lines = []
    for name, value in data.items():
        nested = isinstance(value, list) and value
        below = "\n  " + outline(value).replace("\n", "\n  ") if nested else f" {_inline(value)}"
        lines.append(f"- **{_inline(name)}**:{below}")
    return "\n".join(lines)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{_inline(k)}: {_inline(v)}" for k, v in value.items() if v is not None)
    text = "-" if value is None or value == [] else " ".join(str(value).split())
    return re.sub(r"([\\`*_\[\]<>])", r"\\\1", text)
