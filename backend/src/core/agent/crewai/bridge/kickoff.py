"""Build one run's Agents, Tasks and Crew, and have CrewAI kick them off."""

from functools import partial
from typing import TYPE_CHECKING, Any

from crewai import Task
from crewai.types.usage_metrics import UsageMetrics

from ....config.placeholders import fill
from ....engine.meter import Meter
from ..template import AGENT_TEXTS, TASK_TEXTS, Step
from .lean import Executor, LeanAgent, LeanConditionalTask, LeanCrew, LeanTask
from .listeners import note_listeners
from .llm import llm_for

if TYPE_CHECKING:
    from ..turn import Turn


async def kick_off(turn: "Turn") -> None:
    """CrewAI's objects hold a run's state, so no two runs share one."""
    note_listeners()
    steps = turn.template.workflow.steps
    tasks = [_task(turn, step, first=step is steps[0]) for step in steps]
    agents: list[Any] = [task.agent for task in tasks]
    crew = LeanCrew(name="crewyard", agents=agents, tasks=tasks, tracing=False, cache=False)
    crew._inputs = turn.request.values
    crew._usage = partial(_metrics, turn.run.meter)
    await crew.akickoff()


def _task(turn: "Turn", step: Step, first: bool) -> Task:
    """Each task has its own Agent, since an Agent can work on only one at a time."""
    values, config = turn.request.values, turn.template.tasks[step.task]
    who = turn.template.agents[step.agent]
    fields: dict[str, Any] = {
        name: fill(getattr(config, name) or "", values) for name in TASK_TEXTS
    }
    about: dict[str, Any] = {name: fill(getattr(who, name), values) for name in AGENT_TEXTS}
    agent = LeanAgent(
        **about,
        llm=llm_for(turn.blueprint.models[step.agent]),
        agent_executor=Executor(perform=partial(turn.perform, step)),
        max_iter=who.max_iter,
        # A request is retried, never a task, whose tools have already run.
        max_retry_limit=0,
    )
    fields |= {"name": step.task, "agent": agent, "async_execution": config.async_execution}
    if first or config.async_execution or (step.kind == "plain" and step.intents is None):
        return LeanTask(**fields)
    return LeanConditionalTask(**fields, condition=lambda _output: turn.wants(step))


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
