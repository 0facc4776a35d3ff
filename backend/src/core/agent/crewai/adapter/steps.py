"""Follow CrewAI's own executor through kickoffs, tasks, Flow methods and memory."""

import asyncio
import inspect
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any

from crewai import Agent, Crew, Task
from crewai.flow.runtime import Flow
from crewai.knowledge.knowledge import Knowledge
from crewai.memory.unified_memory import Memory

from ..durable.calls import RecordedRead, first_inputs
from ..durable.flow_state import FlowState
from ..durable.scope import MAIN_STEP, Scope, current_scope, entered, intercept, strand
from .calls import names_of
from .isolation import claim
from .overhead import avoid_thread_hops

# The step of a task that has no name and is in no crew, such as that of CrewAI's planner.
_UNLISTED = "task"
_INTERNAL_FLOWS = ("AgentExecutor", "EncodingFlow", "RecallFlow")


def intercept_steps() -> None:
    intercept(Crew, "kickoff", _kickoff)
    intercept(Crew, "akickoff", _akickoff)
    intercept(Flow, "kickoff_async", _flow_kickoff)
    intercept(Flow, "_execute_method", _flow_method)
    intercept(Task, "_execute_core", _task)
    intercept(Task, "_aexecute_core", _atask)
    intercept(Task, "_execute_task_async", _task_on_a_thread)
    intercept(Task, "_save_file", _save_file)
    intercept(Agent, "execute_task", _agent_work)
    intercept(Agent, "aexecute_task", _agent_awork)
    intercept(Memory, "recall", _recall)
    intercept(Memory, "_encode_batch", _remember)
    intercept(Knowledge, "query", _query)
    intercept(Knowledge, "aquery", _query)


def tool_names_in(crew: Crew) -> list[list[str]]:
    """The names that each of the crew's tools goes by."""
    owners = (*crew.agents, *crew.tasks, *(task.agent for task in crew.tasks if task.agent))
    return [names_of(tool) for owner in owners for tool in owner.tools or ()]


def _begin(scope: Scope, crew: Crew) -> None:
    scope.project.stop_if_ended()
    claim(scope.project, [*crew.agents, *crew.tasks])
    for names in tool_names_in(crew):
        scope.project.rules_for(names)


def _ended(scope: Scope, output: Any) -> Any:
    """CrewAI may have swallowed the stop, and made something of the steps that were left."""
    scope.project.stop_if_ended()
    if output is not None and not scope.within:
        scope.project.last_output = output
    return output


def _kickoff(
    scope: Scope, kickoff: Any, crew: Crew, inputs: Any = None, *args: Any, **kwargs: Any
) -> Any:
    _begin(scope, crew)
    if (finding := first_inputs(scope, inputs)) is not None:
        inputs = scope.project.result_of(scope.project.on_engine(finding))
    return _ended(scope, kickoff(inputs, *args, **kwargs))


async def _akickoff(
    scope: Scope, kickoff: Any, crew: Any, inputs: Any = None, *args: Any, **kwargs: Any
) -> Any:
    if isinstance(crew, Crew):
        _begin(scope, crew)
    if (finding := first_inputs(scope, inputs)) is not None:
        inputs = await scope.project.aon_engine(finding)
    return _ended(scope, await kickoff(inputs, *args, **kwargs))


async def _flow_kickoff(scope: Scope, kickoff: Any, flow: Any, *args: Any, **kwargs: Any) -> Any:
    if _is_internal(flow):
        avoid_thread_hops(flow)
        with strand(scope, in_agent=True):
            return await kickoff(*args, **kwargs)
    scope.project.has_branches = True
    return await _akickoff(scope, kickoff, flow, *args, **kwargs)


def _is_internal(flow: Any) -> bool:
    """An agent's loop and memory are Flows too."""
    return any(kind.__name__ in _INTERNAL_FLOWS for kind in type(flow).__mro__)


async def _flow_method(
    scope: Scope, execute: Any, flow: Any, name: str, method: Any, /, *args: Any, **kwargs: Any
) -> Any:
    if _is_internal(flow):
        return await execute(name, method, *args, **kwargs)
    # The flow is kept beside its state, so that no other object gets its id.
    _, state = scope.project.own.setdefault((FlowState, id(flow)), (flow, FlowState()))

    async def with_state(*args: Any, **kwargs: Any) -> Any:
        work = partial(_call_method, partial(method, *args, **kwargs))
        return await state.run(current_scope() or scope, lambda: flow._state, work)

    with scope.project.step(scope, str(name)):
        return await execute(name, with_state, *args, **kwargs)


async def _call_method(method: partial[Any]) -> Any:
    """As CrewAI calls a Flow's method."""
    result = (
        method() if asyncio.iscoroutinefunction(method.func) else await asyncio.to_thread(method)
    )
    return await result if asyncio.iscoroutine(result) else result


def _task(scope: Scope, execute: Any, task: Task, agent: Any, *args: Any, **kwargs: Any) -> Any:
    with scope.project.step(scope, _name_of(scope, task, agent)) as name:
        return _noted(scope, name, task, execute(agent, *args, **kwargs))


async def _atask(
    scope: Scope, execute: Any, task: Task, agent: Any, *args: Any, **kwargs: Any
) -> Any:
    with scope.project.step(scope, _name_of(scope, task, agent)) as name:
        return _noted(scope, name, task, await execute(agent, *args, **kwargs))


def _noted(scope: Scope, name: str, task: Task, output: Any) -> Any:
    if name != _UNLISTED:
        scope.project.note_output(scope, name, task, output.raw)
    return output


def _name_of(scope: Scope, task: Task, agent: Any) -> str:
    """Not its description, as CrewAI has it: that may hold users' text, and steps are logged."""
    tasks = getattr(getattr(agent or task.agent, "crew", None), "tasks", ())
    outer = "" if scope.step == MAIN_STEP else f"{scope.step}."
    numbers = (f"{outer}task_{number}" for number, other in enumerate(tasks, 1) if other is task)
    return task.name or next(numbers, _UNLISTED)


def _task_on_a_thread(_scope: Scope, execute: Any, _task: Task, *args: Any) -> None:
    """CrewAI would wait for ever on a task whose thread ends in anything but an `Exception`."""
    try:
        execute(*args)
    except BaseException as stop:
        next(each for each in args if isinstance(each, Future)).set_exception(stop)


def _save_file(scope: Scope, save: Any, task: Task, content: Any) -> None:
    if not scope.project.is_trial:
        save(content)
        scope.project.files.append(str(task.output_file))


def _agent_work(scope: Scope, work: Any, _agent: Agent, *args: Any, **kwargs: Any) -> Any:
    with entered(replace(scope, in_agent=True)):
        return work(*args, **kwargs)


async def _agent_awork(scope: Scope, work: Any, _agent: Agent, *args: Any, **kwargs: Any) -> Any:
    with entered(replace(scope, in_agent=True)):
        return await work(*args, **kwargs)


def _recall(scope: Scope, recall: Any, memory: Memory, *args: Any, **kwargs: Any) -> Any:
    """Otherwise a resumed run would recall what its own first attempt saved."""
    memory.drain_writes()
    read = RecordedRead(scope, "memory", "recall", [args, kwargs])
    return read.make(partial(recall, *args, **kwargs))


def _remember(scope: Scope, save: Any, _memory: Memory, *args: Any, **kwargs: Any) -> Any:
    if scope.project.is_trial:
        return []
    write = RecordedRead(scope, "memory", "remember", [args, kwargs])
    return write.make(partial(save, *args, **kwargs))


def _query(scope: Scope, query: Any, _knowledge: Knowledge, *args: Any, **kwargs: Any) -> Any:
    read = RecordedRead(scope, "memory", "knowledge", [args, kwargs])
    make = read.amake if inspect.iscoroutinefunction(query) else read.make
    return make(partial(query, *args, **kwargs))
