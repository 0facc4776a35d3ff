"""What was approved is what runs. A deploy between a pause and its approval may change what a tool
makes of the same arguments: their defaults, their names or their checks."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from ..config.schema import describe_faults
from ..db.records import Entry
from ..errors import UsageError
from .outcomes import log_failure
from .tool import Arguments, Tool


def checked_arguments(tool: Tool, given: Arguments | str) -> Arguments | str:
    """The function's arguments, or what is wrong with those given."""
    try:
        return "they must be one JSON object" if isinstance(given, str) else tool.check(given)
    except UsageError:
        raise
    except ValueError as error:
        return describe_faults(error) if isinstance(error, ValidationError) else str(error)
    except Exception as error:
        log_failure(f"Checking the arguments of {tool.name}", error)
        return type(error).__name__


def as_approved(tool: Tool, entry: Entry, given: Arguments) -> Arguments | None:
    """The function's arguments with the values that they had at the pause, or None if today's
    tool cannot be given those."""
    if isinstance(arguments := checked_arguments(tool, given), str):
        return None
    kept, now = entry.from_people, pinned(arguments)
    declared = {} if "asked_again" in kept else tool.parameters.get("properties", {})
    defaults = pinned({k: v["default"] for k, v in declared.items() if _has_default(v)})
    if (then := kept.get("pinned")) is None:
        # It was not paused for approval, or not by this release. The run has stored its schema.
        if not declared.keys() & given.keys() <= now.keys():
            return None
        then = now | {k: v for k, v in defaults.items() if k in now and k not in given}
    elif "edited" in kept:
        before = json.loads(entry.request)
        then = then | {k: now[k] for k in given.keys() & now if before.get(k, ...) != given[k]}
    # A tool on an MCP server would fill in its own defaults there.
    then = {name: value for name, value in defaults.items() if value is not None} | then
    if not now.keys() <= then.keys():
        return None
    if not (changed := _differing(then, now)):
        return arguments
    restored = checked_arguments(tool, given | {name: then[name] for name in changed})
    if isinstance(restored, str):
        return None
    # A check that makes up a new value every time could otherwise never be approved.
    again = checked_arguments(tool, given)
    unstable = set() if isinstance(again, str) else _differing(now, pinned(again))
    return None if _differing(then, pinned(restored)) - unstable else restored


def pinned(arguments: Mapping[str, Any]) -> Arguments:
    """As JSON that is the same in every process."""
    return comparable(_steady(arguments), lambda value: type(value).__name__)


def comparable(arguments: Mapping[str, Any], fallback: Any = str) -> Arguments:
    plain = json.dumps(to_jsonable_python(arguments, fallback=fallback, bytes_mode="base64"))
    return json.loads(
        plain, parse_float=lambda text: int(n) if (n := float(text)).is_integer() else n
    )


def _has_default(schema: Any) -> bool:
    return isinstance(schema, dict) and "default" in schema


def _differing(one: Arguments, other: Arguments) -> set[str]:
    return {name for name in one.keys() | other.keys() if one.get(name) != other.get(name)}


def _steady(value: Any) -> Any:
    """The order of a set differs between processes."""
    if isinstance(value, BaseModel):
        value = value.model_dump(by_alias=True)
    if isinstance(value, Mapping):
        return {key: _steady(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    return [_steady(item) for item in value] if isinstance(value, list | tuple) else value
