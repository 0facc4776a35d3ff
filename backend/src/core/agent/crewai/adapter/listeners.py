"""CrewAI's event bus as our crews see it: with the host's listeners, and without CrewAI's own,
which print, send telemetry and upload traces."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from crewai.events.event_bus import CrewAIEventsBus, crewai_event_bus

_OWN = ("crewai.events.", "crewai.telemetry.", "crewai.state.")

_heard: ContextVar[bool] = ContextVar("crewyard_heard", default=False)


class _HostHandlers:
    def __init__(self, handlers: dict[type, frozenset[Any]]) -> None:
        self._handlers = handlers

    def get(self, event_type: type, default: frozenset[Any]) -> frozenset[Any]:
        return frozenset(filter(_is_hosts, self._handlers.get(event_type, default)))


class _HostBus:
    """Stands for `self` in CrewAI's own `emit`, and passes everything else on to the real bus."""

    def __getattr__(self, name: str) -> Any:
        value = getattr(crewai_event_bus, name)
        return _HostHandlers(value) if name in ("_sync_handlers", "_async_handlers") else value

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(crewai_event_bus, name, value)

    def emit(self, source: Any, event: Any) -> None:
        if event is not None:
            CrewAIEventsBus.emit(self, source, event)  # pyright: ignore[reportArgumentType]

    def flush(self) -> None:
        """A run does not wait for listeners: a slow one would hold up every run."""


host_bus = _HostBus()

_last_seen: tuple[list[frozenset[Any]], bool] = ([], False)


def if_heard(event_class: Callable[..., Any]) -> Callable[..., Any]:
    """An event validates the agent or task that it holds, so none is built for nobody."""
    return lambda **fields: event_class(**fields) if _heard.get() else None


def note_listeners() -> None:
    """Decide once for a whole run whether anyone listens, since the bus pairs starts with ends."""
    global _last_seen
    bus = crewai_event_bus
    groups = [*list(bus._sync_handlers.values()), *list(bus._async_handlers.values())]
    if groups != _last_seen[0]:
        _last_seen = groups, any(_is_hosts(handler) for group in groups for handler in group)
    _heard.set(_last_seen[1])


def _is_hosts(handler: Any) -> bool:
    return not str(getattr(handler, "__module__", "")).startswith(_OWN)
