"""What a tool's return value or exception becomes, for the journal and the model."""

import inspect
import logging
import re
import traceback
from typing import Any

from pydantic_core import to_json

from ..config.wording import Wording
from ..errors import OutcomeUnknownError, ToolError
from .tool import DEFAULT_MAX_OUTPUT_CHARS, Tool

Outcome = dict[str, Any]
"""`output` or `error`; with `unknown` where the call may have taken effect all the same."""


def of_value(tool: Tool, wording: Wording, value: Any) -> Outcome:
    if inspect.isasyncgen(value):
        raise TypeError("an async generator cannot be a tool's result")
    if inspect.isgenerator(value):
        value = list(value)
    try:
        text = value if isinstance(value, str) else to_json(value, fallback=str).decode()
    except ValueError:
        # The tool did its work, so it must not be reported as failed.
        text = str(value)
    return {"output": _capped(tool, wording, text)}


def of_error(tool: Tool, wording: Wording, error: BaseException) -> Outcome:
    if isinstance(error, ToolError):
        outcome: Outcome = {"error": _capped(tool, wording, str(error))}
    else:
        log_failure(f"The tool {tool.name}", error)
        outcome = {"error": wording.prompt("tool_failed", error=type(error).__name__)}
    # HTTP clients each have timeout classes of their own.
    timed_out = any("Timeout" in kind.__name__ for kind in type(error).__mro__)
    return (
        outcome | {"unknown": True}
        if timed_out or isinstance(error, OutcomeUnknownError)
        else outcome
    )


def log_failure(what: str, error: BaseException) -> None:
    """The message and the source lines may hold secrets, so only the type and places are logged."""
    places = [f"{f.filename}:{f.lineno}" for f in traceback.extract_tb(error.__traceback__)]
    said = f"{what} raised {type(error).__name__} at {' < '.join(places[:-4:-1])}"
    if isinstance(error, RuntimeError) and re.search("different (event )?loop", str(error)):
        said += ". It uses something of your event loop, so start the run from there, with arun."
    logging.getLogger("crewyard").warning("%s", said)


def _capped(tool: Tool, wording: Wording, text: str) -> str:
    limit = tool.max_output_chars or DEFAULT_MAX_OUTPUT_CHARS
    shown = text[:limit].encode(errors="replace").decode()
    if len(text) <= limit:
        return shown
    return f"{shown}\n{wording.prompt('tool_cut', shown=limit, total=len(text))}"
