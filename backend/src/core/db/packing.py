"""Store each message once. A model's request repeats all the messages before it, and a session's
runs repeat its turns.

A packed value has `"packed": true`. In place of a long part it has `{"stored": key}`, and the part
is a blob, which the tenant's runs share. Its `messages` may begin with `{"first": n, "of": entry}`,
for the first messages of an earlier request of the same run.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from ..util.hashing import canonical_json, digest
from .records import Entry

KEY_PREFIX = "m"
"""A file's key is hexadecimal, so none begins with this."""
_LONG = 256
"""A blob and its link take about this many bytes themselves."""
_WHOLE = ("tools", "schema")
_RESULT_LISTS = {"model": "sent", "history": "turns"}
_MARK = '"packed":true'

EntryKey = tuple[str, int]


@dataclass(slots=True)
class Packed:
    request: str
    result: str | None = None
    blobs: dict[str, bytes] = field(default_factory=dict)
    messages: list[str] | None = None


class Packer:
    """For one attempt at a run. It refers only to what is known to have been committed."""

    def __init__(self) -> None:
        self._stored: set[str] = set()
        self._last: dict[str, tuple[EntryKey, list[str]]] = {}

    def pack(self, entry: Entry) -> Packed:
        packed, result = Packed(entry.request), entry.result
        if entry.kind == "model" and len(entry.request) > _LONG:
            self._pack_request(entry, packed)
        if isinstance(result, dict) and result.get(name := _RESULT_LISTS.get(entry.kind)):
            parts = [self._part(item, canonical_json(item), packed) for item in result[name]]
            result = {**result, name: parts, "packed": True}
        packed.result = None if result is None else canonical_json(result)
        return packed

    def committed(self, entry: Entry, packed: Packed) -> None:
        self._stored.update(packed.blobs)
        if packed.messages:
            self._last[entry.step] = (entry.request_hash, entry.occurrence), packed.messages

    def _pack_request(self, entry: Entry, packed: Packed) -> None:
        request = json.loads(entry.request)
        if not (isinstance(request, dict) and isinstance(request.get("messages"), list)):
            return
        packed.messages = texts = [canonical_json(message) for message in request["messages"]]
        earlier, theirs = self._last.get(entry.step, (None, []))
        same = sum(1 for _ in takewhile(bool, map(str.__eq__, texts, theirs)))
        new = zip(request["messages"][same:], texts[same:], strict=True)
        request["messages"] = [{"first": same, "of": earlier}] if same else []
        request["messages"] += [self._part(message, text, packed) for message, text in new]
        for name in request.keys() & _WHOLE:
            request[name] = self._part(request[name], canonical_json(request[name]), packed)
        packed.request = canonical_json(request | {"packed": True})

    def _part(self, value: Any, text: str, packed: Packed) -> Any:
        if len(text) < _LONG and not (_is_stored(value) or _is_prefix(value)):
            return value
        if (key := KEY_PREFIX + digest(text)) not in self._stored:
            packed.blobs[key] = text.encode()
        return {"stored": key}


def unpack(entries: Iterable[Entry], blobs: Mapping[str, bytes]) -> None:
    """Make one run's entries whole, in place. Those that were never packed stay as they are."""

    def whole(part: Any) -> Any:
        return json.loads(blobs[part["stored"]]) if _is_stored(part) else part

    models = dict[EntryKey, Entry]()
    for entry in entries:
        name = _RESULT_LISTS.get(entry.kind)
        if name and isinstance(entry.result, dict) and entry.result.pop("packed", False):
            entry.result[name] = [whole(part) for part in entry.result[name]]
        if entry.kind == "model":
            models[entry.request_hash, entry.occurrence] = entry
    messages = dict[EntryKey, list[Any]]()
    # An entry can come before the one that it refers to, as a call that is made again starts anew.
    due = [key for key, entry in reversed(models.items()) if _MARK in entry.request]
    while due:
        if (key := due.pop()) in messages:
            continue
        request = json.loads(models[key].request)
        parts, first = request.get("messages"), list[Any]()
        if request.pop("packed", False):
            if parts and _is_prefix(parts[0]):
                if (earlier := tuple(parts[0]["of"])) not in messages:
                    due += [key, earlier]
                    continue
                first, parts = messages[earlier][: parts[0]["first"]], parts[1:]
            request["messages"] = parts = [*first, *map(whole, parts)]
            request |= {name: whole(request[name]) for name in request.keys() & _WHOLE}
            models[key].request = canonical_json(request)
        messages[key] = parts


def _is_stored(part: Any) -> bool:
    return isinstance(part, dict) and part.keys() == {"stored"}


def _is_prefix(part: Any) -> bool:
    return isinstance(part, dict) and part.keys() == {"first", "of"}
