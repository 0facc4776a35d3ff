"""The project's values and exceptions as JSON, and back.

Unlike a pickle, this imports and calls nothing that a row names: a class is only looked up among
those that the process has loaded.
"""

import base64
import contextlib
import dataclasses
import json
import math
import os
import re
import sys
from collections.abc import Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any
from uuid import UUID

from pydantic import BaseModel, TypeAdapter

from ....engine.checks import as_text

_SCALARS = (Enum, date, time, timedelta, Decimal, UUID, PurePath)
_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_MIN_SECRET_CHARS = 8


class StoredText(str):
    """Stands for an object that could not be stored. It prints as that object did."""

    shown = ""

    def __repr__(self) -> str:
        return self.shown


def encode(value: Any, lost: list[Any] | None = None) -> Any:
    """`lost` collects the objects of which only the text is kept."""
    lost = [] if lost is None else lost
    try:
        return _encode(value, lost)
    except (RecursionError, ValueError):
        return _as_text(value, lost)


def encode_exactly(values: Mapping[Any, Any]) -> dict[str, Any]:
    """Those values that will come back as they are, and that hold no key or CrewAI object."""
    encoded, secrets = {}, _secrets()
    for name, value in list(values.items()):
        text = json.dumps(data := encode(value, lost := []))
        if isinstance(name, str) and not (lost or '"class": ["crewai.' in text):
            encoded |= {} if any(secret in text for secret in secrets) else {name: data}
    return encoded


def decode(data: Any, expected: type | None = None) -> Any:
    """`expected` is the class that the caller asked for, where there is one."""
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    match data:
        case {"dict": pairs}:
            return {decode(key): decode(value) for key, value in pairs}
        case {"collection": kind, "items": items}:
            return _COLLECTIONS[kind](decode(items))
        case {"bytes": text}:
            return base64.b64decode(text)
        case {"float": text}:
            return float(text)
        case {"class": [module, name], "fields": fields}:
            named = expected and expected.__qualname__ == name
            return _with_fields(expected if named else _find(module, name), decode(fields))
        case {"class": [module, name], "json": value}:
            kind = _find(module, name)
            known = kind and issubclass(kind, _SCALARS)
            return TypeAdapter(kind).validate_json(json.dumps(value)) if known else value
    text = StoredText(data["text"])
    text.shown = data["repr"]
    return text


def plain(value: Any) -> Any:
    """JSON for people to read and for requests' keys. An object of no known kind is its class."""
    if isinstance(value, str):
        return as_text(value)
    if value is None or isinstance(value, int) or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = [plain(item) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=str)
    if isinstance(value, _SCALARS):
        return TypeAdapter(type(value)).dump_python(value, mode="json")
    if isinstance(value, bytes | float):
        return repr(value)
    if (fields := _fields(value)) is not None and not _is_live_object(value):
        return plain(fields)
    return f"<{type(value).__qualname__}>"


def encode_error(error: BaseException) -> dict[str, Any]:
    return {"class": _name(type(error)), "text": without_secrets(as_text(error))}


def decode_error(data: Mapping[str, Any]) -> Exception:
    """An exception that the project's `except` clauses, and prompts, take for the first one."""
    (module, name), text = data["class"], data["text"]
    found = _find(module, name)
    base = found if found and issubclass(found, Exception) else Exception
    members = {"__module__": module, "__init__": Exception.__init__, "__str__": lambda _: text}
    try:
        return type(name.rpartition(".")[2], (base,), members)(text)
    except TypeError:  # a final class, such as pydantic's ValidationError
        return ValueError(text)


def without_secrets(text: str) -> str:
    for secret in _secrets():
        text = text.replace(secret, "***")
    return text


def _encode(value: Any, lost: list[Any]) -> Any:
    if isinstance(value, _SCALARS):
        return {"class": _name(type(value)), "json": plain(value)}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, str):
        return as_text(value)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if type(value) is list:
        return [_encode(item, lost) for item in value]
    if type(value) is dict:
        # As pairs, since the journal sorts keys, and their order shows in prompts.
        return {"dict": [[_encode(k, lost), _encode(v, lost)] for k, v in value.items()]}
    if type(value) in _COLLECTIONS.values():
        return {"collection": type(value).__name__, "items": _encode(list(value), lost)}
    if (fields := _fields(value)) is not None and not _is_live_object(value):
        return {"class": _name(type(value)), "fields": _encode(fields, lost)}
    if isinstance(value, dict | list):
        return _encode(dict(value) if isinstance(value, dict) else list(value), lost)
    return _as_text(value, lost)


def _as_text(value: Any, lost: list[Any]) -> dict[str, str]:
    lost.append(value)
    if _is_live_object(value):
        return dict.fromkeys(("text", "repr"), f"<{type(value).__qualname__}>")
    return {"text": _shown(str(value)), "repr": _shown(repr(value))}


def _shown(text: str) -> str:
    return without_secrets(as_text(text))


def _fields(value: Any) -> dict[str, Any] | None:
    if isinstance(value, BaseModel):
        return {**vars(value), **(value.__pydantic_extra__ or {})}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return value._asdict()  # pyright: ignore[reportAttributeAccessIssue]
    return dict(vars(value)) if type(value) is SimpleNamespace else None


def _is_live_object(value: Any) -> bool:
    """A model, agent, task, crew or flow: these lead to keys, and to one another."""
    fields = getattr(type(value), "model_fields", ()) if isinstance(value, BaseModel) else ()
    return any(name in fields for name in ("api_key", "security_config", "entity_type"))


def _with_fields(kind: Any, fields: dict[str, Any]) -> Any:
    """No validator runs, as the values have been through them."""
    if kind and issubclass(kind, BaseModel):
        return vars(BaseModel)["model_construct"].__func__(kind, **fields)
    if kind and issubclass(kind, tuple):
        return tuple.__new__(kind, fields.values())
    if not dataclasses.is_dataclass(kind):
        return SimpleNamespace(**fields)
    made = object.__new__(kind)  # pyright: ignore[reportArgumentType]
    for name, value in fields.items():
        object.__setattr__(made, name, value)
    return made


def _name(kind: type) -> list[str]:
    return [kind.__module__, kind.__qualname__]


def _find(module: str, name: str) -> type | None:
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = vars(found).get(part) if found is not None else None
    if isinstance(found, type):
        return found
    # It was defined in a function, or in a script that is now imported under another name.
    same = [kind for kind in _subclasses(object, set()) if kind.__qualname__ == name]
    own = [kind for kind in same if "__main__" in (module, kind.__module__)]
    own += [kind for kind in same if kind.__module__ == module]
    return own[-1] if own else None


def _subclasses(base: type, seen: set[int]) -> Iterator[type]:
    with contextlib.suppress(TypeError):
        for kind in type.__subclasses__(base):
            if id(kind) not in seen:
                seen.add(id(kind))
                yield kind
                yield from _subclasses(kind, seen)


def _secrets() -> list[str]:
    return [
        value
        for name, value in os.environ.items()
        if len(value) >= _MIN_SECRET_CHARS and _SECRET_NAME.search(name)
    ]
