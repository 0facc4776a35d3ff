"""How intercepted code finds its run: a context variable, which follows the project's threads."""

import contextlib
import inspect
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Any

from ....engine.run import current_run

if TYPE_CHECKING:
    from .model_calls import ModelCall
    from .project_run import ProjectRun

MAIN_STEP = "main"


class RunStopped(BaseException):
    """Unwinds the project's code after a pause, a deadline, a cancel or a spent budget. It is not
    an `Exception`, which CrewAI would retry and the project might catch."""


@dataclass(frozen=True, slots=True)
class Scope:
    """Where in its run some code is."""

    project: "ProjectRun"
    step: str = MAIN_STEP
    within: str = ""
    """The journalled call whose own code this is. A replay skips it, with all that it calls."""
    model_call: "ModelCall | None" = None
    """The request that is being made."""
    in_agent: bool = False
    is_asking: bool = False
    """A question is being read from the terminal."""
    strands: frozenset[object] = frozenset()
    """The steps and pool jobs that this code is part of."""

    @property
    def journal_step(self) -> str:
        return f"{self.step}/{self.within}" if self.within else self.step


_scope: ContextVar[Scope | None] = ContextVar("crewyard_scope", default=None)
# CrewAI and asyncio run a pool's job in a context of their own, which lacks the job's strand.
_thread = threading.local()


def current_scope() -> Scope | None:
    """None outside a run, in a run of another kind that it started, and in a forked child."""
    scope = _scope.get()
    if scope is None or scope.project.run is not current_run.get():
        return None
    if scope.project.pid != os.getpid():
        return None
    own = getattr(_thread, "strands", frozenset())
    return scope if own <= scope.strands else replace(scope, strands=scope.strands | own)


@contextlib.contextmanager
def entered(scope: Scope | None) -> Iterator[None]:
    token = _scope.set(scope)
    try:
        yield
    finally:
        _scope.reset(token)


@contextlib.contextmanager
def strand(scope: Scope, **changes: Any) -> Iterator[Scope]:
    """Work that may go on beside other work of the run."""
    mark, working = object(), scope.project.matcher.working
    working.add(mark)
    try:
        with entered(inner := replace(scope, strands=scope.strands | {mark}, **changes)):
            yield inner
    finally:
        working.discard(mark)


def intercept(owner: Any, name: str, in_run: Callable[..., Any]) -> None:
    """Inside a run, call `in_run(scope, method, instance, ...)` in place of the class's method.
    Outside one, the method is called as before."""
    method = inspect.getattr_static(owner, name, None)
    if method is None or getattr(method, "_crewyard", None) is in_run:
        return
    if getattr(method, "__isabstractmethod__", False):
        return

    def call(instance: Any, /, *args: Any, **kwargs: Any) -> Any:
        bound = method.__get__(instance, type(instance))
        if (scope := current_scope()) is None:
            return bound(*args, **kwargs)
        return in_run(scope, bound, instance, *args, **kwargs)

    async def acall(instance: Any, /, *args: Any, **kwargs: Any) -> Any:
        return await call(instance, *args, **kwargs)

    function = getattr(method, "__func__", method)
    wrapper: Any = wraps(function)(acall if inspect.iscoroutinefunction(function) else call)
    wrapper._crewyard = in_run
    setattr(owner, name, wrapper)


def follow_threads() -> None:
    """Threads and pool jobs that a run starts belong to it."""
    intercept(threading.Thread, "start", _start)
    intercept(ThreadPoolExecutor, "submit", _submit)


def _start(scope: Scope, start: Callable[[], None], thread: threading.Thread) -> None:
    context, run = copy_context(), thread.run

    def run_in_context() -> None:
        _thread.strands = scope.strands
        with contextlib.suppress(RunStopped):
            context.run(run)

    thread.run = run_in_context
    start()
    if not thread.daemon:
        scope.project.add_unfinished(thread.join)


def _submit(
    scope: Scope, submit: Any, _pool: object, work: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Future[Any]:
    def job() -> Any:
        with strand(scope) as inner:
            _thread.strands = inner.strands
            try:
                return work(*args, **kwargs)
            finally:
                _thread.strands = frozenset()

    context = copy_context()
    with entered(None):  # a pool's threads may serve the host, or other runs, later
        future = submit(context.run, job)
    scope.project.add_unfinished(lambda: future.cancelled() or future.exception())
    return future
