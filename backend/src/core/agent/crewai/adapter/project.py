"""CrewAI's own executor inside a run: set the interception up, and kick a project off."""

import threading
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakValueDictionary

# OpenAI's client fails if it is used while another thread is half-way through these imports.
import crewai.llms.providers.openai.completion  # noqa: F401
import genai_prices  # noqa: F401
from crewai import Crew
from crewai.flow.runtime import Flow

from ....config.schema import suggest
from ....errors import UsageError
from ..durable.http_calls import watch_http
from ..durable.scope import follow_threads
from ..durable.tool_calls import recorded_names, tool_key
from .calls import intercept_calls
from .isolation import intercept_shared_state
from .overhead import intercept_overhead
from .steps import intercept_steps, tool_names_in

_lock = threading.Lock()
_is_installed = False
_kicked_off = WeakValueDictionary[int, Any]()


def install() -> None:
    """Wrap the methods through which a run's calls go. Outside a run, the wrappers do nothing."""
    global _is_installed
    with _lock:
        if not _is_installed:
            intercept_calls()
            intercept_steps()
            intercept_shared_state()
            intercept_overhead()
            follow_threads()
            watch_http()
            _is_installed = True


def build_and_kick_off(
    build: Callable[[], Any], approval: Sequence[str], inputs: dict[str, Any]
) -> Any:
    built = build()
    if getattr(built, "is_crew_class", False):
        built = built.crew()
    if not isinstance(built, Crew | Flow):
        raise UsageError(
            f"The function given to durable() must return a crewai.Crew or a Flow, not "
            f"{type(built).__name__}. It should build one, and leave the kickoff to the run."
        )
    with _lock:
        if id(built) in _kicked_off:
            raise UsageError(
                f"The function given to durable() returned the same {type(built).__name__} as for "
                "an earlier run, and their inputs would mix. It must build a new one each time."
            )
        _kicked_off[id(built)] = built
    if isinstance(built, Crew):
        _check_spelling(approval, [name for names in tool_names_in(built) for name in names])
    built.stream = False  # which would return chunks, and not the output
    return built.kickoff(inputs=inputs or None)


def _check_spelling(approval: Sequence[str], tools: Sequence[str]) -> None:
    """A misspelt name would let its tool run unapproved. An unlike name may be that of a tool which
    the crew gets later, so it is only warned of, when the run has ended."""
    known, named = set(map(tool_key, (*tools, *recorded_names))), set(map(tool_key, approval))
    unguarded = [tool for tool in tools if tool_key(tool) not in named]
    for name in approval:
        if tool_key(name) not in known and "?" in (guess := suggest(name, unguarded)):
            raise UsageError(f'approval names "{name}", but the crew has no such tool.{guess}')
