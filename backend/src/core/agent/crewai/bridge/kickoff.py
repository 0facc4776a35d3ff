"""Build one run's Agents, Tasks and Crew, and have CrewAI kick them off."""

import copy
import uuid
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

from crewai.types.usage_metrics import UsageMetrics
from pydantic import BaseModel

from ....config.placeholders import fill
from ....engine.meter import Meter
from ..blueprint import Blueprint
from ..template import AGENT_TEXTS, TASK_TEXTS, Step
from .lean import Executor, LeanAgent, LeanConditionalTask, LeanCrew, LeanTask
from .listeners import note_listeners
from .llm import llm_for

if TYPE_CHECKING:
    from ..turn.turn import Turn


M = TypeVar("M", bound=BaseModel)

_patterns: WeakKeyDictionary[Blueprint, LeanCrew] = WeakKeyDictionary()


async def kick_off(turn: "Turn") -> None:
    """CrewAI's objects hold a run's state, so no two runs share one. Validating them costs more
    than the rest of a run, so they are built once for a blueprint and copied for each run."""
    note_listeners()
    if (pattern := _patterns.get(turn.blueprint)) is None:
        pattern = _patterns[turn.blueprint] = _pattern(turn.blueprint)
    crew = _copy(pattern, agents=[], tasks=[])
    for task, step in zip(pattern.tasks, turn.template.workflow.steps, strict=True):
        _add_task(crew, task, turn, step)
    crew._inputs = turn.request.values
    crew._usage = partial(_metrics, turn.run.meter)
    await crew.akickoff()


def _pattern(blueprint: Blueprint) -> LeanCrew:
    template, tasks = blueprint.template, list[Any]()
    for step in template.workflow.steps:
        who, config = template.agents[step.agent], template.tasks[step.task]
        # Each task has its own Agent, since an Agent can work on only one at a time.
        agent = LeanAgent(
            **who.model_dump(include={*AGENT_TEXTS, "max_iter"}),
            llm=llm_for(blueprint.models[step.agent]),
            # A request is retried, never a task, whose tools have already run.
            max_retry_limit=0,
        )
        always = not tasks or config.async_execution or (step.kind == "plain" and not step.intents)
        task = (LeanTask if always else LeanConditionalTask)(
            name=step.task,
            description=config.description,
            expected_output=config.expected_output or "",
            agent=agent,
            async_execution=config.async_execution,
        )
        tasks.append(task)
    agents = [task.agent for task in tasks]
    return LeanCrew(name="crewyard", agents=agents, tasks=tasks, tracing=False, cache=False)


def _add_task(crew: LeanCrew, pattern: Any, turn: "Turn", step: Step) -> None:
    def filled(source: Any, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: fill(getattr(source, name), turn.request.values) for name in names}

    executor = Executor(partial(turn.perform, step))
    about = filled(pattern.agent, AGENT_TEXTS)
    agent = _copy(pattern.agent, crew=crew, agent_executor=executor, **about)
    fields = filled(pattern, TASK_TEXTS)
    if isinstance(pattern, LeanConditionalTask):
        fields["condition"] = lambda _output: turn.wants(step)
    crew.agents.append(agent)
    crew.tasks.append(_copy(pattern, agent=agent, **fields))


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
