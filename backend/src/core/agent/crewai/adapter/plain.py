"""A template's agents and tasks as a plain `crewai.Crew`, on CrewAI's own executor."""

from collections.abc import Callable, Mapping
from typing import Any

from crewai import Agent, Crew, Task
from crewai.tasks.conditional_task import ConditionalTask
from pydantic import BaseModel, PrivateAttr

from ....config.placeholders import names_in
from ..request import RunOptions, make_request
from ..resolved import ResolvedCrew
from ..schema import crewai_keys
from ..template import MANAGER, PLANNER, WorkflowStep
from .objects import OwnTool, build_crew, fill_texts, llm_for


class _FilledByUs(Crew):
    """CrewAI's own interpolation would take braces in a user's text for placeholders."""

    _fill: Callable[[dict[str, Any]], None] = PrivateAttr()

    def _interpolate_inputs(self, inputs: dict[str, Any]) -> None:
        """The inputs are as the host's hooks left them."""
        self._fill(inputs)


def plain_crew(resolved: ResolvedCrew) -> Crew:
    """For `to_crewai`: every task runs, outside the engine."""
    template = resolved.template

    def fill_in(inputs: dict[str, Any] | None) -> None:
        """Returning no inputs keeps CrewAI from filling the texts a second time."""
        request = make_request(template, RunOptions(inputs=inputs))
        fill_texts(crew, template, names, request.values)
        for step, task in zip(template.workflow.steps, crew.tasks, strict=True):
            if request.message and "message" not in names_in(template.tasks[step.task].description):
                task.description += f"\n\n{template.wording.prompt('message')}\n{request.message}"

    crew, names = _build(resolved, Crew, lambda _step, fields: Task(**fields))
    crew.before_kickoff_callbacks.append(fill_in)
    return crew


def kick_off_plain_crew(
    resolved: ResolvedCrew,
    values: Mapping[str, str],
    begin: Callable[[dict[str, Any]], Mapping[str, str]],
    describe: Callable[[WorkflowStep, str], str],
    should_run: Callable[[WorkflowStep], bool],
    task_done: Callable[[WorkflowStep, str], None],
    shapes: Mapping[str, type[BaseModel]],
) -> Any:
    """For `executor: crewai`, inside a run. `begin` takes the inputs as the host's hooks left
    them, and `describe` completes a task's description once it is filled."""
    template = resolved.template

    def make_task(step: WorkflowStep, fields: dict[str, Any]) -> Task:
        kind = ConditionalTask if step.intents else Task
        task = kind(output_pydantic=shapes.get(step.task), **fields)
        # Set afterwards, or CrewAI would warn that its checkpoints cannot store them.
        task.callback = lambda output: task_done(step, output.raw)
        if isinstance(task, ConditionalTask):
            task.condition = lambda _: should_run(step)
        return task

    def fill_in(inputs: dict[str, Any]) -> None:
        fill_texts(crew, template, names, begin(inputs))
        for step, task in zip(template.workflow.steps, crew.tasks, strict=True):
            task.description = describe(step, task.description)

    crew, names = _build(resolved, _FilledByUs, make_task)
    crew._fill = fill_in
    # With no inputs at all, CrewAI would not come to fill the texts.
    return crew.kickoff(inputs={"message": "", **values})


def _build(
    resolved: ResolvedCrew, kind: Any, new_task: Callable[[WorkflowStep, dict[str, Any]], Task]
) -> tuple[Any, list[str]]:
    """The crew, and the names of its agents, with that of its manager last."""
    template, keys = resolved.template, crewai_keys(resolved.template.workflow)
    manager, managed = keys.get("manager_agent"), keys.get("process") == "hierarchical"
    names = [name for name in template.working_agents if name not in (MANAGER, PLANNER, manager)]
    for name, key in ((MANAGER, "manager_llm"), (PLANNER, "planning_llm")):
        keys |= {key: llm_for(resolved.models[name])} if name in template.agents else {}

    def make_task(step: WorkflowStep, **fields: Any) -> Task:
        config = template.tasks[step.task]
        tools = () if managed and not config.tools else resolved.tools_of(step)
        fields |= {
            "tools": [OwnTool.of(tool) for tool in tools],
            "guardrails": list(config.guardrail) if config.guardrail else None,
            "guardrail_max_retries": config.guardrail_max_retries,
        }
        return new_task(step, fields | ({"agent": None} if step.agent == manager else {}))

    def make_crew(agents: list[Agent], **fields: Any) -> Crew:
        if manager:
            keys["manager_agent"] = agents.pop()
        # Work that a manager hands on comes with no task's tools.
        for name, agent in zip(names, agents, strict=True) if managed else ():
            own = (*(template.agents[name].tools or ()), *resolved.unassigned_tools)
            agent.tools = [OwnTool.of(resolved.tools[n]) for n in own if n in resolved.tools]
        return kind(agents=agents, **fields, **keys)

    every = [*names, manager] if manager else names
    return build_crew(resolved, template.workflow.steps, every, Agent, make_task, make_crew), every
