"""The values that a request states."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..knowledge.formats.document import storable
from .task_types import ends
from .templates import Slot

MAX_CHARACTERS = 10_000
GLANCE_CHARACTERS = 300
"""For slots that are only hints, which are not worth the time of reading a pasted document."""
_MAX_VALUE = 200
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def find_slots(
    slots: Mapping[str, Slot],
    names: Iterable[str],
    sources: Iterable[str | Mapping[str, Any]],
    limit: int = GLANCE_CHARACTERS,
) -> dict[str, str]:
    """Each value from the first source that has it. A mapping gives values by the slot's name."""
    lacking, found = list(names), dict[str, str]()
    for source in sources:
        if not lacking:
            break
        if isinstance(source, str):
            text = ends(source, limit)
            text = text if text.isascii() else text.translate(_HALF_WIDTH)
            values = {name: _stated(slots[name], text) for name in lacking}
        else:
            values = {name: source.get(name) for name in lacking}
        for name, value in values.items():
            if value not in (None, [], {}) and (tidy := " ".join(str(value)[:_MAX_VALUE].split())):
                found[name] = storable(tidy)
                lacking.remove(name)
    return found


def _stated(slot: Slot, text: str) -> str | None:
    for pattern in slot.patterns:
        if match := pattern.search(text):
            return next(filter(None, match.groups()), match[0])
    return None
