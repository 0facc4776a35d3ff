"""A crew's checked configuration."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal, get_args

from pydantic import Field

from ...config.placeholders import names_in
from ...config.schema import Section
from ...config.wording import Wording, packaged_wording
from ...config.yaml_reader import Origin
from ...engine.budget import Budget
from ...errors import Problem
from ...scenarios.outputs import OutputType
from ...tools.allowlist import McpServer, ToolEntry
from ...util.hashing import canonical_json, digest
from .schema import (
    AgentConfig,
    AnswerCheck,
    CrewAIAgentConfig,
    CrewAICrewKeys,
    CrewAITaskConfig,
    IntentConfig,
    IntentType,
    StepKind,
    TaskConfig,
)

AGENT_TEXTS = ("role", "goal", "backstory")
TASK_TEXTS = ("description", "expected_output")

MANAGER, PLANNER = "(manager)", "(planner)"
"""CrewAI's own agents. A template lists them, so that they get their models as the others do."""


class WorkflowStep(Section):
    task: str
    agent: str
    kind: StepKind
    intents: tuple[str, ...] | None = None
    """The intents that it runs for; None for all."""

    @property
    def uses_tools(self) -> bool:
        return self.kind in ("execution", "plain")


class Workflow(Section):
    steps: tuple[WorkflowStep, ...]
    answer: str | None = None
    intents: tuple[tuple[str, IntentConfig], ...] = ()
    """As pairs, since a stored mapping loses its order."""
    skip_intent_above: float | None = None
    user_memory: bool = False
    answer_check: AnswerCheck = "flag"
    budget: Budget | None = None
    daily_budget: Budget | None = None
    output: OutputType = "general_answer"
    output_schema: str | None = None
    """A scenario's own shape of data, in place of that of `output`."""
    rules: str | None = None
    """A scenario's instructions, for the step that writes the reply."""
    inputs: dict[str, str] = Field(default_factory=dict)
    """Defaults for the placeholders that a run does not fill."""

    @property
    def general_step(self) -> WorkflowStep | None:
        """The first execution step that is no specialist's."""
        built_in, workers = get_args(IntentType), (s for s in self.steps if s.kind == "execution")
        return next((s for s in workers if not s.intents or {*s.intents} & {*built_in}), None)

    @property
    def own_intents(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.intents if name not in get_args(IntentType))


class CrewAIWorkflow(CrewAICrewKeys, Workflow):
    executor: Literal["crewai"] = "crewai"


@dataclass(frozen=True)
class CrewAITemplate:
    agents: Mapping[str, AgentConfig]
    tasks: Mapping[str, TaskConfig]
    workflow: Workflow
    tools: Mapping[str, ToolEntry]
    mcp_servers: Mapping[str, McpServer]
    wording: Wording
    origins: Mapping[str, Origin]
    """By dotted path, such as `agents.intent.backstory`."""
    stock: bool = False
    """It is a plain CrewAI project's folder, where what Crewyard lacks is only a warning."""
    warnings: tuple[Problem, ...] = ()

    def __post_init__(self) -> None:
        for name in ("agents", "tasks", "tools", "mcp_servers", "origins"):
            object.__setattr__(self, name, MappingProxyType(dict(getattr(self, name))))

    @cached_property
    def hash(self) -> str:
        """A hash of the values alone: comments, encoding and paths do not change it."""
        return digest(canonical_json(_values(self)))

    @cached_property
    def inputs(self) -> Mapping[str, Origin]:
        """The placeholders that a run must fill, each with its first use."""
        found: dict[str, Origin] = {}
        for path, text in self.texts():
            for name in names_in(text):
                found.setdefault(name, self.origins[path])
        return MappingProxyType(found)

    @cached_property
    def named_tools(self) -> Mapping[str, Origin]:
        """The tools that agents and tasks name, each with where it is first named."""
        found: dict[str, Origin] = {}
        for file, owners in (("agents", self.agents), ("tasks", self.tasks)):
            for name, owner in owners.items():
                for tool in owner.tools or ():
                    found.setdefault(tool, self.origins[f"{file}.{name}.tools"])
        return MappingProxyType(found)

    @cached_property
    def working_agents(self) -> tuple[str, ...]:
        """The agents that have a step, and all the others too if one of those may delegate."""
        own = tuple(dict.fromkeys(step.agent for step in self.workflow.steps))
        managed = getattr(self.workflow, "process", None) == "hierarchical"
        if managed or any(self.agents[name].allow_delegation for name in own):
            return tuple(self.agents)
        return (*own, *self.agents.keys() & {PLANNER})

    @property
    def uses_crewai_executor(self) -> bool:
        return isinstance(self.workflow, CrewAIWorkflow)

    @property
    def needs_message(self) -> bool:
        return any(step.kind != "plain" for step in self.workflow.steps)

    def context_of(self, step: WorkflowStep) -> tuple[str, ...]:
        """The tasks whose outputs a step is given: those that it names, else all that are sure
        to have ended before it begins."""
        task, steps = self.tasks[step.task], self.workflow.steps
        if task.context is not None:
            return task.context
        earlier = [other.task for other in steps[: steps.index(step)]]
        while task.async_execution and earlier and self.tasks[earlier[-1]].async_execution:
            earlier.pop()
        return tuple(earlier)

    def texts(self) -> Iterator[tuple[str, str]]:
        """Every template that a run may fill, with its path."""
        for name in self.working_agents:
            for field in (*AGENT_TEXTS, "system_prompt"):
                if text := getattr(self.agents[name], field):
                    yield f"agents.{name}.{field}", text
        for step in self.workflow.steps:
            task = self.tasks[step.task]
            for field in (*TASK_TEXTS, "output_file"):
                if text := getattr(task, field):
                    yield f"tasks.{step.task}.{field}", text
            for rule in task.guardrail or ():
                yield f"tasks.{step.task}.guardrail", rule


def application_template(
    agents: Mapping[str, Any],
    tasks: Mapping[str, Any],
    wording: Wording,
    origins: Mapping[str, Origin],
) -> CrewAITemplate:
    """For an application whose code decides when each task runs, and what it is given."""
    own = {name: TaskConfig(**dict(task), context=()) for name, task in tasks.items()}
    steps = (WorkflowStep(task=n, agent=t.agent or n, kind="plain") for n, t in own.items())
    return CrewAITemplate(
        agents={name: AgentConfig(**dict(agent)) for name, agent in agents.items()},
        tasks=own,
        workflow=Workflow(steps=tuple(steps)),
        tools={},
        mcp_servers={},
        wording=wording,
        origins=origins,
    )


def template_to_json(template: CrewAITemplate) -> dict[str, Any]:
    origins = {**template.origins, **template.wording.origins}
    places = {path: [o.file, o.line, o.field] for path, o in origins.items()}
    return {**_values(template), "origins": places}


def template_from_json(data: Mapping[str, Any]) -> CrewAITemplate:
    origins = {path: Origin(*place) for path, place in data["origins"].items()}
    wording = Wording(data["wording"], {key: origins[key] for key in data["wording"]})
    agent, task, workflow = (
        (CrewAIAgentConfig, CrewAITaskConfig, CrewAIWorkflow)
        if "executor" in data["workflow"]
        else (AgentConfig, TaskConfig, Workflow)
    )
    return CrewAITemplate(
        agents={name: agent(**value) for name, value in data["agents"]},
        tasks={name: task(**value) for name, value in data["tasks"]},
        workflow=workflow(**data["workflow"]),
        tools={name: ToolEntry(**value) for name, value in data["tools"]},
        mcp_servers={name: McpServer(**value) for name, value in data["mcp_servers"]},
        # A later release may have words that the stored run never needed.
        wording=packaged_wording().updated(wording),
        origins=origins,
        stock=data["stock"],
    )


def _values(template: CrewAITemplate) -> dict[str, Any]:
    def pairs(sections: Mapping[str, Section]) -> list[Any]:
        return [[name, value.model_dump(mode="json")] for name, value in sections.items()]

    return {
        "agents": pairs(template.agents),
        "tasks": pairs(template.tasks),
        "workflow": template.workflow.model_dump(mode="json"),
        "tools": pairs(template.tools),
        "mcp_servers": pairs(template.mcp_servers),
        "wording": dict(template.wording.texts),
        "stock": template.stock,
    }
