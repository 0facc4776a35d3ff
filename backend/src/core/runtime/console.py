"""The terminal: results go to stdout, progress and errors to stderr."""

import json
import re
from typing import Any

from pydantic_core import to_jsonable_python
from rich.console import Console

# Markup is off, so that users' and models' text is printed as it is.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Text from a model, a document or a user, without what would steer the terminal."""
    return _CONTROL.sub("", text)


def print_json(value: Any) -> None:
    print(json.dumps(to_jsonable_python(value), ensure_ascii=False, indent=2))


def money(usd: float | None) -> str:
    if usd is None:
        return "cost unknown"
    return f"${usd:.2f}" if usd == 0 or usd >= 1 else f"${usd:.6f}".rstrip("0").ljust(5, "0")
