"""Agents and tasks from YAML, for an application that decides in code which task runs when."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self, TypeVar

from pydantic import Field, PositiveInt

from ...config.catalog import LLMCatalog
from ...config.folder import config_file
from ...config.placeholders import fill, names_in
from ...config.schema import Section, Text, load, suggest
from ...config.settings import Settings
from ...config.wording import Wording, load_wording
from ...config.yaml_reader import Document, read_yaml
from ...engine.run import Run
from ...errors import ConfigError, Problem, UsageError
from ...llm.chat import ChatModel
from ...llm.models import default_model_name, resolve_model
from ...tools.tool import Tool
from . import bridge
from .cast import Assignment, Cast
from .loading.shapes import AgentConfig, TaskConfig
from .template import AGENT_TEXTS, TASK_TEXTS
from .turn.conversation import Conversation, agent_span
from .turn.prompts import Part, Said, framed, recent

T = TypeVar("T")

Inputs = Mapping[str, Collection[str]]
"""The tasks that an application needs, each with the placeholders that it fills."""


class TeamAgent(Section):
    role: Text
    goal: Text
    backstory: Text
    llm: Text | None = None
    """This agent's model, as provider/model."""
    max_iter: Annotated[PositiveInt, Field(le=1000)] = 10
    """The most rounds of tool calls in one task."""


class TeamTask(Section):
    description: Text
    expected_output: Text | None = None
    agent: Text


@dataclass(frozen=True, eq=False)
class Team:
    agents: Mapping[str, TeamAgent]
    tasks: Mapping[str, TeamTask]
    models: Mapping[str, ChatModel]
    """By agent."""
    wording: Wording
    catalog: LLMCatalog

    def model_of(self, task: str) -> ChatModel:
        return self.models[self.tasks[task].agent]

    async def perform(
        self,
        run: Run,
        step: str,
        task: str,
        values: Mapping[str, object],
        work: Callable[[Conversation], Awaitable[T]],
        tools: Sequence[Tool] = (),
        history: Sequence[Sequence[str]] = (),
    ) -> T:
        """Have CrewAI kick off the task, and do `work` in the conversation that it opens.

        `history` is (asked, answered) pairs, of which the latest that fit come first.
        """
        name, model, done = self.tasks[task].agent, self.model_of(task), list[T]()
        texts = {key: str(value) for key, value in values.items()}
        system, user = self._prompt(task, texts, bool(tools))
        prompt = [
            said.message() for said in (system, *recent(history, model, (system, user)), user)
        ]
        rounds = self.agents[name].max_iter
        talk = Conversation(run, step, model, prompt, self.wording, tools, max_rounds=rounds)

        async def perform(_place: int) -> str:
            with agent_span(name, model, step):
                done.append(await work(talk))
            return talk.messages[-1]["content"]

        kick_off = bridge.load("kickoff").kick_off
        await kick_off(self._casts[task], texts, run.meter, perform, lambda _: True)
        return done[0]

    def to_json(self) -> dict[str, Any]:
        return {
            "agents": {name: agent.model_dump() for name, agent in self.agents.items()},
            "tasks": {name: task.model_dump() for name, task in self.tasks.items()},
            "models": {agent: model.name for agent, model in self.models.items()},
            "prompts": {k: v for k, v in self.wording.texts.items() if k.startswith("prompts.")},
        }

    def restored(self, stored: Mapping[str, Any]) -> Self:
        """The team that a past run began with."""
        if stored == self.to_json():
            return self
        ours = {model.name: model for model in self.models.values()}
        return replace(
            self,
            agents={name: TeamAgent(**agent) for name, agent in stored["agents"].items()},
            tasks={name: TeamTask(**task) for name, task in stored["tasks"].items()},
            models={
                agent: ours.get(name) or resolve_model(name, self.catalog)
                for agent, name in stored["models"].items()
            },
            wording=self.wording.updated(Wording(stored["prompts"], {})),
        )

    def _prompt(self, name: str, values: Mapping[str, str], has_tools: bool) -> tuple[Said, Said]:
        def part(text: str) -> list[Part]:
            return [Part(fill(text, values), None)]

        task = self.tasks[name]
        about = {field: part(getattr(self.agents[task.agent], field)) for field in AGENT_TEXTS}
        asked = part(task.description)
        if task.expected_output:
            expected = framed("expected_output", expected_output=part(task.expected_output))
            asked += [Part("\n", None), *expected]
        # A small model copies CrewAI's frame instead of doing the task.
        if "small" not in self.model_of(name).capabilities:
            asked = list(framed("native_task" if has_tools else "task_no_tools", input=asked))
        return Said("system", list(framed("role_playing", **about))), Said("user", asked)

    @cached_property
    def _casts(self) -> dict[str, Cast]:
        def assignment(name: str, task: TeamTask) -> Assignment:
            agent = AgentConfig(**self.agents[task.agent].model_dump())
            return Assignment(name, TaskConfig(**task.model_dump()), agent, self.model_of(name))

        return {name: Cast((assignment(name, task),)) for name, task in self.tasks.items()}


def load_team(
    settings: Settings,
    catalog: LLMCatalog,
    folder: str,
    inputs: Inputs,
    model: str | ChatModel | None = None,
) -> Team:
    """`model` is for every agent, in place of their own `llm`. This imports CrewAI, and blocks."""
    agents, tasks, agents_file = read_team(settings, folder, inputs)
    models = {}
    for name in dict.fromkeys(task.agent for task in tasks.values()):
        chosen = model or agents[name].llm or settings.model or default_model_name(catalog)
        try:
            models[name] = resolve_model(chosen, catalog) if isinstance(chosen, str) else chosen
        except UsageError as error:
            if model or not agents[name].llm:
                raise
            raise ConfigError([_problem(agents_file, (name, "llm"), str(error))]) from None
    bridge.load("kickoff")
    bridge.load("slices")
    return Team(agents, tasks, models, load_wording(settings.config_dir), catalog)


def read_team(
    settings: Settings, folder: str, inputs: Inputs
) -> tuple[dict[str, TeamAgent], dict[str, TeamTask], Document]:
    """The checked YAML, with no model. What the user's files leave out comes from the package, so
    that they stay valid when a later release adds a task."""
    agents, tasks = dict[str, TeamAgent](), dict[str, TeamTask]()
    files: dict[tuple[str, str], Document] = {}
    for root in dict.fromkeys((None, settings.config_dir)):
        for kind, shape, found in (("agents", TeamAgent, agents), ("tasks", TeamTask, tasks)):
            document = read_yaml(config_file(root, f"{folder}/{kind}.yaml"))
            own: dict[str, Any] = load(document, dict[str, shape])
            found.update(own)
            files |= {(kind, name): document for name in (*own, "")}
    if problems := list(dict.fromkeys(_faults(agents, tasks, files, inputs))):
        raise ConfigError(problems)
    return agents, tasks, files["agents", ""]


def _faults(
    agents: Mapping[str, TeamAgent],
    tasks: Mapping[str, TeamTask],
    files: Mapping[tuple[str, str], Document],
    inputs: Inputs,
) -> Iterator[Problem]:
    for name in inputs.keys() - tasks.keys():
        yield _problem(files["tasks", ""], (name,), "this task is missing.")
    for name, task in tasks.items():
        file = files["tasks", name]
        if name not in inputs:
            yield _problem(file, (name,), f"no such task is used.{suggest(name, inputs)}")
        elif task.agent not in agents:
            message = f'no agent "{task.agent}".{suggest(task.agent, agents)}'
            yield _problem(file, (name, "agent"), message)
        else:
            yield from _unfilled(file, name, task, TASK_TEXTS, inputs[name])
            file = files["agents", task.agent]
            yield from _unfilled(file, task.agent, agents[task.agent], AGENT_TEXTS, inputs[name])


def _unfilled(
    file: Document, name: str, section: Section, fields: Sequence[str], known: Collection[str]
) -> Iterator[Problem]:
    for field in fields:
        for gap in names_in(getattr(section, field) or ""):
            if gap not in known:
                fix = f"{suggest(gap, known)} Write {{{{{gap}}}}} for literal braces."
                yield _problem(file, (name, field), f"nothing fills {{{gap}}} here.{fix}")


def _problem(file: Document, key: tuple[str, ...], message: str) -> Problem:
    return Problem(file.file, file.line(key), ".".join(key), message)
