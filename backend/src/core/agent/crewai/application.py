"""What the search and the coding assistant share: agents from YAML, whose tasks run one at a time,
when the application's code asks for them."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from ...config.initial.init_data import open_database
from ...config.schema import describe_faults
from ...config.settings import Settings
from ...db.catalog import read_catalog
from ...db.records import Entry, RunRecord
from ...db.runs import read_config
from ...engine.approvals import Decision
from ...engine.budget import Budget, overlaid
from ...engine.hooks import CallHooks
from ...engine.loop import in_pool
from ...engine.run import AttemptOptions, Run
from ...engine.runner import Body, R
from ...errors import GuardrailError
from ...llm.model import Model
from ...tools.tool import Tool
from ...util.hashing import canonical_json
from ...util.threads import lock_per_process
from ..agent_loop import AgentLoop, agent_span
from . import adapter
from .conversation import Conversation
from .edited_calls import check_edited_call
from .models import (
    ModelArgument,
    as_choice,
    choose_models,
    lacks_host,
    model_finder,
    needs_its_model,
    with_access,
)
from .prompter import Prompter
from .request import CrewRequest
from .resolved import CONFIG_FORMAT, ResolvedAgents, require_known_format, restore_agents
from .state import RunState
from .template import CrewAITemplate
from .template_loader import TaskInputs, load_application_template, load_crewai_template

T = TypeVar("T")


class Application(ABC, Generic[R]):
    """A kind of run whose agents and tasks are in the config folder of the same name. Any number
    of runs may share one."""

    kind: ClassVar[str]
    task_inputs: ClassVar[TaskInputs]
    result_type: type[R]

    def __init__(
        self,
        settings: Settings,
        model: ModelArgument = None,
        daily_budget: Budget | None = None,
    ) -> None:
        self.settings, self.database = settings, open_database(settings)
        self._model, self._daily_budget = model, daily_budget
        self._loading, self._agents = lock_per_process(), None

    @cached_property
    def template(self) -> CrewAITemplate:
        """The crew's YAML, for tools.yaml and the budgets."""
        return load_crewai_template(self.settings.config_dir)

    def agents(self) -> ResolvedAgents:
        """The agents for a new run. The first call imports CrewAI, and blocks."""
        with self._loading():
            if self._agents is None:
                _ = self.template  # read here, and not on the engine's loop
                settings, catalog = self.settings, read_catalog(self.database)
                own = load_application_template(settings.config_dir, self.kind, self.task_inputs)
                models = choose_models(
                    own, catalog, as_choice(self._model, catalog), settings.model
                )
                self._agents = ResolvedAgents(own, models, adapter.load())
            return self._agents

    def stored_agents(self, stored: Mapping[str, Any]) -> ResolvedAgents:
        """The agents that a stored run began with. It blocks."""
        _ = self.template
        adapter.load()
        catalog = read_catalog(self.database)
        choice = as_choice(self._model, catalog)
        own = [] if isinstance(choice, Model | None) else [choice]
        agents = restore_agents(stored, model_finder(catalog, own))
        if not lacks_host(agents.models):
            return agents
        if (models := with_access(agents.models, choice, catalog)) is None:
            raise needs_its_model(agents.models)
        return replace(agents, models=models)

    def daily_budget(self, tenant_id: str) -> Budget | None:
        """All kinds of run draw on the same daily budget of a tenant."""
        return overlaid(self.template.workflow.daily_budget, self._daily_budget)

    def result_of(self, record: RunRecord, attempt: AttemptOptions) -> R:
        return self.result_type.model_validate(record.result)

    async def check_edits(self, record: RunRecord, call: Entry, arguments: dict[str, Any]) -> None:
        await check_edited_call(self.database, record, call, arguments)

    async def restore(
        self, record: RunRecord, decision: Decision | None, attempt: AttemptOptions
    ) -> Body[R]:
        def read() -> Body[R]:
            with self.database.read() as connection:
                stored = read_config(connection, record.config_hash)
            require_known_format(stored)
            return self.restored(record, stored)

        return await in_pool("restore", read)

    @abstractmethod
    def restored(self, record: RunRecord, stored: Mapping[str, Any]) -> Body[R]:
        """The body of a run, from the configuration that was stored with it. It may block."""


def config_json(parts: Mapping[str, Any]) -> str:
    """An application's configuration, as it is stored with a run."""
    return canonical_json({"format": CONFIG_FORMAT, **parts})


async def run_task(
    run: Run,
    agents: ResolvedAgents,
    step: str,
    task: str,
    values: Mapping[str, object],
    converse: Callable[[AgentLoop], Awaitable[T]],
    tools: Sequence[Tool] = (),
    history: Sequence[Sequence[str]] = (),
) -> T:
    """Have CrewAI kick off one task, and return what `converse` gets from its agent.

    `history` is (asked, answered) pairs, of which the latest that fit open the prompt.
    """
    from .adapter.kickoff import kick_off

    work = _OneTask(run, agents, step, converse, tools, history)
    inputs = {name: str(value) for name, value in values.items()}
    output = await kick_off(run, agents, inputs, work, only=task, step=step)
    return work.value_of(output.raw)


@dataclass
class _OneTask(Generic[T]):
    """The adapter's `Work`. CrewAI and its hooks see a value that is not text as JSON."""

    run: Run
    agents: ResolvedAgents
    step: str
    converse: Callable[[AgentLoop], Awaitable[T]]
    tools: Sequence[Tool]
    history: Sequence[Sequence[str]]

    async def begin(self, inputs: Mapping[str, str]) -> bool:
        conversation = Conversation(self.history, self.agents.template.wording)
        self._state = RunState(CrewRequest(message="", inputs=dict(inputs)), conversation)
        return True

    def should_run(self, task: str) -> bool:
        return True

    def task_scope(self, task: str) -> AbstractContextManager[object]:
        return agent_span(self.agents.steps[task].agent, self.agents.model_of(task), self.step)

    async def run_task(self, task: str, texts: Mapping[str, str], hooks: CallHooks) -> str:
        template, step, model = (
            self.agents.template,
            self.agents.steps[task],
            self.agents.model_of(task),
        )
        # A small model copies CrewAI's frame instead of doing the task.
        bare = "small" in model.capabilities
        prompter = Prompter(self.agents, self._state)
        prompt = [m.message() for m in prompter.for_step(step, texts, bool(self.tools), bare=bare)]
        rounds = template.agents[step.agent].max_iter
        self._value = value = await self.converse(
            AgentLoop(
                self.run, self.step, model, prompt, template.wording, self.tools, {}, rounds, hooks
            )
        )
        self._text = value if isinstance(value, str) else to_json(value).decode()
        return self._text

    async def task_done(self, task: str, output: str, changed: bool) -> None:
        self._output = output

    async def answer(self) -> tuple[str, None]:
        return self._output, None

    def value_of(self, output: str) -> T:
        if output == self._text:
            return self._value
        reader = TypeAdapter(kind := type(self._value))
        try:
            return reader.validate_python(output) if kind is str else reader.validate_json(output)
        except ValidationError as error:
            raise GuardrailError(
                f"A CrewAI hook changed the output of the {self.step} step so that it no longer "
                f"has its shape: {describe_faults(error)}"
            ) from None
