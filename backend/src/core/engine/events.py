"""What a run tells its observers."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Event:
    type: Literal["step", "tool", "text", "result"]
    run_id: str
    name: str | None = None
    """The step's or the tool's."""
    status: str | None = None
    """A step's: started, completed, skipped, paused, failed. A gate's: passed, retry, degraded,
    failed. A tool's: started, or how it ended."""
    text: str = ""
    """The next piece of the answer."""
    replace: bool = False
    """Drop the text so far: it came from a request that failed and was made again."""
    result: Any = None
    """The `RunResult`, on the last event."""


Hook = Callable[[Event], None]
"""Is called on the engine's loop, so it must not block. Its failure never fails the run."""


def tell(hooks: Iterable[Hook], event: Event) -> None:
    for hook in hooks:
        try:
            hook(event)
        except Exception as error:
            log = logging.getLogger("crewyard")
            log.warning("A hook of run %s failed with %s", event.run_id, type(error).__name__)


class Paused(Exception):
    """A call waits for a person. The run's body catches this, and reports what is pending."""
