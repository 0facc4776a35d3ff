"""A run whose caller leaves is cancelled for good, unless it is by Ctrl-C in a command."""

from contextvars import ContextVar

resumable: ContextVar[list[str] | None] = ContextVar("crewyard_resumable", default=None)
"""Where it is set, such a run is stored as failed. The list holds the ids of runs under way."""
