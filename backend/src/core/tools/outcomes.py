"""From what a tool returned or raised to the outcome that the journal stores."""

import inspect
import logging
import re
import traceback
from typing import Any

from pydantic_core import to_json

from ..config.wording import Wording
from ..engine.files import MAX_FILE_BYTES, MAX_FILES, File, picture_file, picture_type
from ..errors import OutcomeUnknownError, ToolError
from .context import Unanswered
from .tool import DEFAULT_MAX_OUTPUT_CHARS, Tool

Outcome = dict[str, Any]
"""`output` or `error`; with `unknown` where the call may have taken effect all the same. Or the
`question` that it waits on. Pictures are in `files`, and until it is stored their bytes in `blobs`.
"""
_PICTURE_DEPTH = 3


class ReadyOutcome(dict[str, Any]):
    """A function may return the `Outcome` to store. An empty one means that it was interrupted."""


class WithPictures(str):
    """Text that a tool returns together with the bytes of pictures."""

    pictures: tuple[bytes, ...] = ()


def outcome_of_value(tool: Tool, wording: Wording, value: Any) -> Outcome:
    if isinstance(value, ReadyOutcome):
        return value
    if inspect.isasyncgen(value):
        raise TypeError("an async generator cannot be a tool's result")
    if inspect.isgenerator(value):
        value = list(value)
    pictures = _Pictures(tool.name, wording)
    value = pictures.taken_from(value)
    try:
        text = value if isinstance(value, str) else to_json(value, fallback=str).decode()
    except ValueError:
        # The tool did its work, so it must not be reported as failed.
        text = str(value)
    outcome = {"output": _capped(tool, wording, text)}
    return (
        outcome | {"files": pictures.files, "blobs": pictures.blobs} if pictures.files else outcome
    )


def outcome_of_error(tool: Tool, wording: Wording, error: BaseException) -> Outcome:
    if isinstance(error, Unanswered):
        return {"question": error.question}
    if isinstance(error, ToolError):
        outcome: Outcome = {"error": _capped(tool, wording, str(error))}
    else:
        log_failure(f"The tool {tool.name}", error)
        text = wording.prompt("tool_failed", error=type(error).__name__)
        outcome = {"error": text if tool.idempotent else f"{text} {wording.prompt('tool_unsure')}"}
    return outcome | {"unknown": True} if may_have_taken_effect(error) else outcome


def may_have_taken_effect(error: BaseException) -> bool:
    """Only the tool knows how far it got, and it says so by raising `ToolError`."""
    return isinstance(error, OutcomeUnknownError) or not isinstance(error, ToolError)


def log_failure(what: str, error: BaseException) -> None:
    """The message and the source lines may hold secrets, so only the type and places are logged."""
    places = [f"{f.filename}:{f.lineno}" for f in traceback.extract_tb(error.__traceback__)]
    message = f"{what} raised {type(error).__name__} at {' < '.join(places[:-4:-1])}"
    if isinstance(error, RuntimeError) and re.search("different (event )?loop", str(error)):
        message += ". It uses something of your event loop, so start the run from there, with arun."
    logging.getLogger("crewyard").warning("%s", message)


class _Pictures:
    def __init__(self, tool_name: str, wording: Wording) -> None:
        self._tool_name, self._wording = tool_name, wording
        self.files: list[File] = []
        self.blobs: dict[str, bytes] = {}

    def taken_from(self, value: Any, depth: int = _PICTURE_DEPTH) -> Any:
        """The value, with the name of each picture in place of its bytes."""
        if isinstance(value, WithPictures):
            return "\n".join(filter(None, (value, *map(self.taken_from, value.pictures))))
        if depth and type(value) is dict:
            return {key: self.taken_from(item, depth - 1) for key, item in value.items()}
        if depth and type(value) in (list, tuple):
            return [self.taken_from(item, depth - 1) for item in value]
        # Pillow's pictures give their bytes by this convention of Jupyter's.
        data = value._repr_png_() if hasattr(type(value), "_repr_png_") else value
        if not (isinstance(data, bytes) and (media_type := picture_type(data))):
            return value
        if len(data) > MAX_FILE_BYTES or len(self.files) == MAX_FILES:
            limits = {"count": MAX_FILES, "megabytes": MAX_FILE_BYTES // 2**20}
            return self._wording.prompt("picture_over_limit", **limits)
        name = f"{self._tool_name}-{len(self.files) + 1}.{media_type.partition('/')[2]}"
        self.files.append(file := picture_file(name, media_type, data))
        self.blobs[file.get("hash", "")] = data
        return self._wording.prompt("picture", name=name)


def _capped(tool: Tool, wording: Wording, text: str) -> str:
    limit = tool.max_output_chars or DEFAULT_MAX_OUTPUT_CHARS
    shown = text[:limit].encode(errors="replace").decode()
    if len(text) <= limit:
        return shown
    return f"{shown}\n{wording.prompt('tool_cut', shown=limit, total=len(text))}"
