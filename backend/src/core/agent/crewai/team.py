"""Agents and tasks from YAML, for an application that decides in code which task runs when."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

from ...config.catalog import LLMCatalog
from ...config.placeholders import fill
from ...config.settings import Settings
from ...config.wording import Wording, load_wording
from ...engine.run import Run
from ...errors import ConfigError, UsageError
from ...llm.registry import default_model_name, resolve_model
from ...llm.types import ChatModel
from ...tools.tool import Tool
from ..agent_loop import AgentLoop, agent_span
from . import adapter
from .cast import Assignment, Cast
from .prompts import PromptMessage, PromptPart, framed, recent
from .resolved import restored_models, stored_models
from .schema import AgentConfig, TaskConfig
from .team_files import Inputs, TeamAgent, TeamTask, read_team
from .template import AGENT_TEXTS

T = TypeVar("T")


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
        work: Callable[[AgentLoop], Awaitable[T]],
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
        talk = AgentLoop(run, step, model, prompt, self.wording, tools, max_rounds=rounds)

        async def perform(_place: int) -> str:
            with agent_span(name, model, step):
                done.append(await work(talk))
            return talk.messages[-1]["content"]

        kick_off = adapter.load("kickoff").kick_off
        await kick_off(self._casts[task], texts, run.meter, perform, lambda _: True)
        return done[0]

    def to_json(self) -> dict[str, Any]:
        return {
            "agents": {name: agent.model_dump() for name, agent in self.agents.items()},
            "tasks": {name: task.model_dump() for name, task in self.tasks.items()},
            "models": stored_models(self.models),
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
            models=restored_models(
                stored["models"], lambda name: ours.get(name) or resolve_model(name, self.catalog)
            ),
            wording=self.wording.updated(Wording(stored["prompts"], {})),
        )

    def _prompt(
        self, name: str, values: Mapping[str, str], has_tools: bool
    ) -> tuple[PromptMessage, PromptMessage]:
        def part(text: str) -> list[PromptPart]:
            return [PromptPart(fill(text, values), None)]

        task = self.tasks[name]
        about = {field: part(getattr(self.agents[task.agent], field)) for field in AGENT_TEXTS}
        asked = part(task.description)
        if task.expected_output:
            expected = framed("expected_output", expected_output=part(task.expected_output))
            asked += [PromptPart("\n", None), *expected]
        # A small model copies CrewAI's frame instead of doing the task.
        if "small" not in self.model_of(name).capabilities:
            asked = list(framed("native_task" if has_tools else "task_no_tools", input=asked))
        return PromptMessage("system", list(framed("role_playing", **about))), PromptMessage(
            "user", asked
        )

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
    agents, tasks, agents_file = read_team(settings.config_dir, folder, inputs)
    models = {}
    for name in dict.fromkeys(task.agent for task in tasks.values()):
        chosen = model or agents[name].llm or settings.model or default_model_name(catalog)
        try:
            models[name] = resolve_model(chosen, catalog) if isinstance(chosen, str) else chosen
        except UsageError as error:
            if model or not agents[name].llm:
                raise
            raise ConfigError([agents_file.problem((name, "llm"), str(error))]) from None
    adapter.load("kickoff")
    adapter.load("slices")
    return Team(agents, tasks, models, load_wording(settings.config_dir), catalog)
