"""Spare a run the costliest overhead of CrewAI's agent loop, which is a Flow. With many runs in
one process, CPU is what limits them."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from crewai.flow.runtime import Flow

from ..durable.scope import Scope, intercept

_state_classes: dict[type, type] = {}
_blocking = ContextVar[object]("crewyard_blocking_flow", default=None)


def intercept_overhead() -> None:
    intercept(Flow, "_create_initial_state", _initial_state)
    intercept(Flow, "kickoff", _blocking_kickoff)


def avoid_thread_hops(flow: Any) -> None:
    """On the flow's event loop. CrewAI hands each of an agent's small steps to another thread, and
    back. That gains nothing if the loop is the agent's own, unless a plan has parallel steps."""
    if _blocking.get() is flow and not getattr(flow.agent, "planning_enabled", True):
        asyncio.get_running_loop().set_default_executor(_SameThread())


def _is_agent_loop(flow: Any) -> bool:
    return type(flow).__name__ == "AgentExecutor"


def _initial_state(_scope: Scope, create: Any, flow: Any) -> Any:
    """CrewAI defines a new pydantic class for the state of each agent."""
    if not _is_agent_loop(flow) or flow.initial_state is not None:
        return create()
    if type(flow) not in _state_classes:
        _state_classes[type(flow)] = type(create())
    return _state_classes[type(flow)]()


def _blocking_kickoff(scope: Scope, kickoff: Any, flow: Any, *args: Any, **kwargs: Any) -> Any:
    token = _blocking.set(flow if scope.project.in_service and _is_agent_loop(flow) else None)
    try:
        return kickoff(*args, **kwargs)
    finally:
        _blocking.reset(token)


class _SameThread(ThreadPoolExecutor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future, loop = Future[Any](), asyncio.get_running_loop()
        asyncio._set_running_loop(None)  # as on another thread, a tool may run a loop of its own
        try:
            future.set_result(fn(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)
        finally:
            asyncio._set_running_loop(loop)
        return future
