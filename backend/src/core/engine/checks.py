"""What callers give to any kind of run, checked before anything is stored or spent."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json, to_json

from ..errors import UsageError
from .budget import Budget

MAX_ID_CHARS = 200
MAX_MESSAGE_CHARS = 200_000


def check_id(name: str, value: str | None) -> None:
    """An empty tenant must not fall through to the default one, where others' runs are."""
    if value is None:
        return
    if not (isinstance(value, str) and 0 < len(value) <= MAX_ID_CHARS and value.isprintable()):
        raise UsageError(f"{name} must be 1 to {MAX_ID_CHARS} printable characters.")


def checked_message(message: object, what: str = "message", limit: int = MAX_MESSAGE_CHARS) -> str:
    if not isinstance(message, str):
        raise UsageError(f"The {what} must be text, not {type(message).__name__}.")
    if len(message) > limit:
        raise UsageError(f"The {what} is longer than {limit:,} characters.")
    return as_text(message)


def checked_object(name: str, value: object, limit: int) -> dict[str, Any]:
    """A copy of a mapping, as it will be after it has been stored as JSON."""
    if not isinstance(value, Mapping):
        raise UsageError(f"{name} must map names to values, not be {type(value).__name__}.")
    try:
        text = to_json(dict(value))
        copy = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise _not_json(name, error) from None
    if len(text) > limit:
        raise UsageError(f"{name} is longer than {limit:,} bytes as JSON.")
    return copy


def check_budget(budget: object) -> None:
    if not isinstance(budget, Budget | None):
        raise UsageError("A budget must be a crewyard.Budget, such as Budget(cost_usd=5).")


def check_timeout(timeout: float | None) -> None:
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < 1e9):
        raise UsageError(f"timeout must be a positive number of seconds, not {timeout!r}.")


def as_text(value: Any, name: str = "A value") -> str:
    try:
        text = to_json(value, fallback=str) if isinstance(value, dict | list) else str(value)
    except ValueError as error:
        raise _not_json(name, error) from None
    if isinstance(text, bytes):
        return text.decode()
    # Half a surrogate pair, as from a mis-decoded argument, cannot be stored or sent.
    return text if text.isascii() else text.encode(errors="replace").decode()


def _not_json(name: str, error: ValueError) -> UsageError:
    cause = str(error).partition("\n")[0].removeprefix("Error serializing to JSON: ")[:200]
    return UsageError(f"{name} must hold only values that JSON can: {cause}")
