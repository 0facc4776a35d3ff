"""Build one run's Agents, Tasks and Crew, and have CrewAI kick them off."""

import copy
import uuid
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from crewai.types.usage_metrics import UsageMetrics
from pydantic import BaseModel

from ....config.placeholders import fill
from ....engine.meter import Meter
from ..cast import Assignment, Cast
from ..template import AGENT_TEXTS, TASK_TEXTS
from .lean import Executor, LeanAgent, LeanConditionalTask, LeanCrew, LeanTask
from .listeners import note_listeners
from .llm import llm_for

M = TypeVar("M", bound=BaseModel)

_patterns: WeakKeyDictionary[Cast, LeanCrew] = WeakKeyDictionary()


async def kick_off(
    cast: Cast,
    values: Mapping[str, str],
    meter: Meter,
    perform: Callable[[int], Awaitable[str]],
    wants: Callable[[int], bool],
) -> None:
    """`perform` and `wants` are given an assignment's place in the cast.

    CrewAI's objects hold a run's state, so no two runs share one. Validating them costs more
    than the rest of a run, so they are built once for a cast and copied for each run.
    """

    def filled(source: Any, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: fill(getattr(source, name), values) for name in names}

    note_listeners()
    if (pattern := _patterns.get(cast)) is None:
        pattern = _patterns[cast] = _pattern(cast)
    crew = _copy(pattern, agents=[], tasks=[])
    tasks: list[Any] = pattern.tasks
    for place, task in enumerate(tasks):
        executor = Executor(partial(perform, place))
        about = filled(task.agent, AGENT_TEXTS)
        agent = _copy(task.agent, crew=crew, agent_executor=executor, **about)
        fields = filled(task, TASK_TEXTS)
        if isinstance(task, LeanConditionalTask):
            fields["condition"] = lambda _output, place=place: wants(place)
        crew.agents.append(agent)
        crew.tasks.append(_copy(task, agent=agent, **fields))
    crew._inputs = dict(values)
    crew._usage = partial(_metrics, meter)
    await crew.akickoff()


def _pattern(cast: Cast) -> LeanCrew:
    tasks = [_task(assignment) for assignment in cast.assignments]
    agents = [task.agent for task in tasks]
    return LeanCrew(name="crewyard", agents=agents, tasks=tasks, tracing=False, cache=False)


def _task(assignment: Assignment) -> Any:
    # Each task has its own Agent, since an Agent can work on only one at a time.
    agent = LeanAgent(
        **assignment.agent.model_dump(include={*AGENT_TEXTS, "max_iter"}),
        llm=llm_for(assignment.model),
        # A request is retried, never a task, whose tools have already run.
        max_retry_limit=0,
    )
    return (LeanConditionalTask if assignment.conditional else LeanTask)(
        name=assignment.name,
        description=assignment.task.description,
        expected_output=assignment.task.expected_output or "",
        agent=agent,
        async_execution=assignment.task.async_execution,
    )


def _copy(pattern: M, **fields: Any) -> M:
    """With its own id, and its own lists, sets and dicts."""
    made = copy.copy(pattern)
    for values in (vars(made), made.__pydantic_private__ or {}):
        values.update({k: v.copy() for k, v in values.items() if type(v) in (list, set, dict)})
    vars(made).update(fields, id=uuid.uuid4())
    return made


def _metrics(meter: Meter) -> UsageMetrics:
    usage = meter.usage
    sent, written = usage.input_tokens or 0, usage.output_tokens or 0
    return UsageMetrics(
        total_tokens=sent + written,
        prompt_tokens=sent,
        cached_prompt_tokens=usage.cached_input_tokens or 0,
        completion_tokens=written,
        successful_requests=usage.model_calls,
    )
