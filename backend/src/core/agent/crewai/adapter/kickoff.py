"""Have CrewAI kick off a run's own `Crew`, with our executor in its agents.

CrewAI starts the kickoff, runs the start and input hooks, orders the tasks, skips conditional ones,
runs async ones side by side, and passes outputs on as context. The subclasses here override what a
service cannot afford: waiting for listeners, a thread and an event loop for each task, a second
SQLite file, and reading the files that a task's text names.
"""

import asyncio
import copy
import uuid
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from typing import Any, Protocol, Self, TypeVar
from weakref import WeakKeyDictionary, WeakSet

import crewai.crew
from crewai import Agent, Crew, CrewOutput, Task, TaskOutput
from crewai.agents.agent_builder.base_agent_executor import BaseAgentExecutor
from crewai.context import reset_current_task_id, set_current_task_id
from crewai.events.listeners.tracing.utils import set_suppress_tracing_messages, set_tui_mode
from crewai.events.types import agent_events, crew_events, task_events
from crewai.events.utils.console_formatter import set_suppress_console_output
from crewai.hooks.contexts import ExecutionEndContext, OutputContext, StepContext
from crewai.hooks.dispatch import HookAborted, dispatch
from crewai.tasks.conditional_task import ConditionalTask
from crewai.types.usage_metrics import UsageMetrics
from crewai.utilities.file_store import clear_files
from crewai.utilities.logger import Logger
from pydantic import BaseModel, Field, PrivateAttr, model_validator

from ....engine.checks import as_text
from ....engine.hooks import CallHooks
from ....engine.run import Run
from ....errors import GuardrailError
from ..resolved import ResolvedAgents
from ..template import AGENT_TEXTS, TASK_TEXTS, WorkflowStep
from .hooks import (
    ExecutorHooks,
    HookRefusedError,
    Point,
    host_listeners,
    journalled,
    run_hooks,
)
from .objects import build_crew, fill_texts

M = TypeVar("M", bound=BaseModel)

_EVENTS = (
    crew_events.CrewKickoffStartedEvent,
    crew_events.CrewKickoffCompletedEvent,
    crew_events.CrewKickoffFailedEvent,
    task_events.TaskStartedEvent,
    task_events.TaskCompletedEvent,
    task_events.TaskFailedEvent,
    agent_events.AgentExecutionStartedEvent,
    agent_events.AgentExecutionCompletedEvent,
    agent_events.AgentExecutionErrorEvent,
)

_prototypes = WeakKeyDictionary[ResolvedAgents, dict[str | None, "EngineCrew"]]()
_own_ids = WeakSet[uuid.UUID]()


class Work(Protocol):
    """Crewyard's side of a kickoff, in the order in which it is called."""

    async def begin(self, inputs: Mapping[str, str]) -> bool:
        """Take the inputs as the hooks left them. Return False to run no task."""
        ...

    def should_run(self, task: str) -> bool: ...

    def task_scope(self, task: str) -> AbstractContextManager[object]:
        """A context around the task and its step hooks."""
        ...

    async def run_task(self, task: str, texts: Mapping[str, str], hooks: CallHooks) -> str: ...

    async def task_done(self, task: str, output: str, changed: bool) -> None:
        """Take the output of CrewAI's task, which a step hook may have `changed`."""
        ...

    async def answer(self) -> tuple[str, dict[str, Any] | None]:
        """The text and the JSON of the crew's output."""
        ...


async def kick_off(
    run: Run,
    resolved: ResolvedAgents,
    inputs: Mapping[str, str],
    work: Work,
    *,
    only: str | None = None,
    step: str = "",
) -> CrewOutput:
    """Run every task, or `only` one. What hooks do is journalled under `step`, or else the task."""
    steps = [resolved.steps[only]] if only else resolved.template.workflow.steps
    names = [steps[0].agent] if only else resolved.template.working_agents
    # CrewAI's objects hold a run's state, so no two runs share one. Validating them costs more
    # than the rest of a run, so they are built once and copied.
    prototypes = _prototypes.setdefault(resolved, {})
    if only not in prototypes:
        make_crew = partial(EngineCrew, name="crewyard", cache=False)
        make_task = partial(_make_task, steps[0])
        prototypes[only] = build_crew(resolved, steps, names, EngineAgent, make_task, make_crew)
    listening = host_listeners.has_any(_EVENTS)
    crew = prototypes[only].for_run(_Kickoff(run, resolved, names, inputs, work, step, listening))
    with suppress(HookAborted):  # the outcome has it as a CrewyardError
        # In a task of its own, as CrewAI keeps the state of a kickoff in context variables.
        await asyncio.create_task(crew.akickoff(dict(inputs)))
    if isinstance(crew._outcome, CrewOutput):
        return crew._outcome
    raise crew._outcome or AssertionError


@dataclass(frozen=True)
class _Kickoff:
    run: Run
    resolved: ResolvedAgents
    agent_names: Sequence[str]
    inputs: Mapping[str, str]
    work: Work
    step: str
    listening: bool
    """Decided once for a kickoff, since the event bus pairs each start with an end."""

    def emit(self, source: Any, kind: type, **fields: Any) -> None:
        """An event validates the agent or task that it holds, so none is built for nobody."""
        if self.listening:
            host_listeners.emit(source, kind(**fields))


class EngineExecutor(BaseAgentExecutor):
    """Runs a task on Crewyard's agent loop, in place of CrewAI's flow on a thread."""

    llm: Any = None

    async def ainvoke(self, inputs: dict[str, Any]) -> dict[str, str]:
        crew, task = _untyped(self.crew), _untyped(self.task)
        kickoff: _Kickoff = crew._kickoff
        agents = dict(zip(kickoff.agent_names, crew.agents, strict=True))
        hooks = ExecutorHooks(kickoff.run, self, agents)
        return {"output": await kickoff.work.run_task(task.name, inputs, hooks)}


class EngineAgent(Agent):
    agent_executor: Any = Field(default=None, exclude=True)
    executor_class: Any = Field(default=EngineExecutor, exclude=True)

    def post_init_setup(self) -> Self:  # pyright: ignore[reportIncompatibleVariableOverride]
        """CrewAI's reads its own deprecated fields, which warns three times for each agent."""
        return self

    def create_agent_executor(self, tools: Any = None, task: Task | None = None) -> Any:
        """One for each task, since an agent may work on several async tasks at once."""
        if task is not None:
            fields = {"agent": self, "crew": self.crew, "llm": self.llm, "max_iter": self.max_iter}
            self.agent_executor = _copy(_blank(self.executor_class), task=task, **fields)
        return self.agent_executor

    async def aexecute_task(self, task: Task, context: str | None = None, tools: Any = None) -> str:
        """`context` is None unless a step hook changed it. Our prompt names each earlier task."""
        emit = partial(_untyped(self.crew)._kickoff.emit, self, agent=self, task=task)
        texts = _texts(self, task) | ({} if context is None else {"context": context})
        emit(agent_events.AgentExecutionStartedEvent, tools=[], task_prompt=task.description)
        try:
            output = (await self.create_agent_executor(task=task).ainvoke(texts))["output"]
        except Exception as error:
            emit(agent_events.AgentExecutionErrorEvent, error=str(error))
            raise
        emit(agent_events.AgentExecutionCompletedEvent, output=output)
        return output


class EngineTask(Task):
    async def aexecute_sync(
        self, agent: Any = None, context: str | None = None, tools: Any = None
    ) -> TaskOutput:
        """CrewAI's starts a thread pool for each task, and cannot journal what step hooks do."""
        kickoff: _Kickoff = agent.crew._kickoff
        name, emit = self.name or "", partial(kickoff.emit, self, task=self)
        self.start_time, token = datetime.now(), set_current_task_id(str(self.id))
        emit(task_events.TaskStartedEvent, context=context)
        try:
            with kickoff.work.task_scope(name):
                hooked = await self._run_pre_step_hooks(kickoff, agent, context or "")
                raw = await agent.aexecute_task(self, hooked)
                self.output = output = await self._run_post_step_hooks(kickoff, agent, raw)
                await kickoff.work.task_done(name, output.raw, output.raw != raw)
        except Exception as error:
            emit(task_events.TaskFailedEvent, error=str(error), error_type=type(error))
            raise
        finally:
            self.end_time = datetime.now()
            reset_current_task_id(token)
        emit(task_events.TaskCompletedEvent, output=output)
        return output

    async def _run_pre_step_hooks(self, kickoff: _Kickoff, agent: Any, context: str) -> str | None:
        """Hooks may edit the agent and the task. Return the context, if they changed it."""

        def hooked() -> dict[str, str]:
            payload = dispatch(Point.PRE_STEP, self._step_context(agent, context)).payload
            return _texts(agent, self) | {"context": as_text(payload or "")}

        before, step = _texts(agent, self) | {"context": context}, kickoff.step or self.name or ""
        after = await journalled(
            kickoff.run, step, Point.PRE_STEP, before, partial(run_hooks, hooked)
        )
        if after != before:
            for owner, fields in ((agent, AGENT_TEXTS), (self, TASK_TEXTS)):
                vars(owner).update({field: after[field] for field in fields})
        return None if after["context"] == context else after["context"]

    async def _run_post_step_hooks(self, kickoff: _Kickoff, agent: Any, raw: str) -> TaskOutput:
        output = TaskOutput(
            name=self.name,
            description=self.description,
            expected_output=self.expected_output,
            raw=raw,
            agent=agent.role,
        )

        def hooked() -> str:
            return _raw(
                dispatch(Point.POST_STEP, self._step_context(agent, output, output)).payload
            )

        run, step = kickoff.run, kickoff.step or self.name or ""
        output.raw = await journalled(run, step, Point.POST_STEP, raw, partial(run_hooks, hooked))
        return output

    def _step_context(self, agent: Any, payload: Any, output: Any = None) -> StepContext:
        where = {"agent": agent, "agent_role": agent.role, "task": self, "crew": agent.crew}
        return StepContext(payload, kind="task", step_name=self.name, output=output, **where)


class EngineConditionalTask(EngineTask, ConditionalTask):
    def should_execute(self, context: TaskOutput) -> bool:
        return _untyped(self.agent).crew._kickoff.work.should_run(self.name)


class _NoTaskStore:
    """CrewAI's keeps every input and output, as plain text, in a SQLite file of its own."""

    def reset(self) -> None: ...

    def update(self, *_args: Any) -> None: ...


class EngineCrew(Crew):
    _task_output_handler: Any = PrivateAttr(default_factory=_NoTaskStore)
    _kickoff: _Kickoff = PrivateAttr()
    _announced: bool = PrivateAttr(default=False)
    _outcome: CrewOutput | BaseException | None = PrivateAttr(default=None)

    @model_validator(mode="after")
    def set_private_attrs(self) -> Self:
        """CrewAI's also sets the verbosity and the tracing of every crew in the process."""
        self._logger = Logger(verbose=False)
        return self

    @model_validator(mode="after")
    def validate_end_with_at_most_one_async_task(self) -> Self:
        """Only the sync kickoff needs this rule. The async one waits for every task."""
        return self

    def for_run(self, kickoff: _Kickoff) -> Self:
        # CrewAI blocks until listeners have heard of the start, unless it continues a kickoff that
        # has an id already. So it is given one, and `_announce` tells the listeners.
        event_id = str(uuid.uuid4())
        crew = _copy(self, checkpoint_kickoff_event_id=event_id)
        crew._kickoff, crew._kickoff_event_id = kickoff, event_id
        _own_ids.add(crew.id)
        copies: dict[int, Any] = {id(agent): _copy(agent, crew=crew) for agent in self.agents}
        for task in map(_untyped, self.tasks):
            context = [copies[id(earlier)] for earlier in task.context]
            copies[id(task)] = _copy(task, agent=copies[id(task.agent)], context=context)
        for name in ("agents", "tasks"):
            vars(crew)[name] = [copies[id(each)] for each in getattr(self, name)]
        return crew

    def calculate_usage_metrics(self) -> UsageMetrics:
        usage = self._kickoff.run.meter.usage
        sent, written = usage.input_tokens or 0, usage.output_tokens or 0
        return UsageMetrics(
            total_tokens=sent + written,
            prompt_tokens=sent,
            cached_prompt_tokens=usage.cached_input_tokens or 0,
            completion_tokens=written,
            successful_requests=usage.model_calls,
        )

    def _interpolate_inputs(self, inputs: dict[str, Any]) -> None:
        """This waits until the inputs have been through the journal."""

    def _prepare_tools(self, agent: Any, task: Task, tools: list[Any]) -> list[Any]:
        """The executor has the tools, and the delegation."""
        return tools

    async def _arun_sequential_process(self) -> CrewOutput:
        """A failure or a pause is kept in `_outcome`, and not raised. CrewAI would report it to its
        own listeners, which starts threads that make a forked child hang as it exits."""
        emit = partial(self._kickoff.emit, self, crew_name=self.name)
        try:
            self._outcome = output = await self._run_tasks()
        except Exception as error:
            self._outcome = error
            super()._dispatch_execution_end_failure(error)
            self._announce(None)
            emit(crew_events.CrewKickoffFailedEvent, error=str(error))
            return CrewOutput()
        last = next((task for task in reversed(output.tasks_output) if task.name), output)
        tokens = output.token_usage.total_tokens
        emit(crew_events.CrewKickoffCompletedEvent, output=last, total_tokens=tokens)
        return output

    def _create_crew_output(self, task_outputs: list[TaskOutput]) -> CrewOutput:
        """CrewAI's blocks until every listener in the process is idle. This has no text yet."""
        self.token_usage = usage = self.calculate_usage_metrics()
        return CrewOutput(tasks_output=task_outputs, token_usage=usage)

    def _dispatch_execution_end_failure(self, error: BaseException) -> None:
        """A start or input hook has refused the run, and CrewAI is about to tell all listeners."""
        self._outcome = HookRefusedError(error) if isinstance(error, HookAborted) else error
        super()._dispatch_execution_end_failure(error)
        set_suppress_console_output(True)
        set_suppress_tracing_messages(True)
        set_tui_mode(True)  # or on a machine's first kickoff, CrewAI offers its traces on stdin
        self._announce(None, even_unheard=True)

    async def _run_tasks(self) -> CrewOutput:
        kickoff = self._kickoff
        self._inputs = inputs = await self._hooked_inputs()
        fill_texts(self, kickoff.resolved.template, kickoff.agent_names, inputs)
        self._announce(inputs)
        if await kickoff.work.begin(inputs):
            output = await super()._arun_sequential_process()
        else:
            output = self._create_crew_output([])
        output.raw, output.json_dict = await kickoff.work.answer()
        await self._run_output_hooks(output)
        return output

    async def _hooked_inputs(self) -> dict[str, str]:
        """CrewAI has run the start and input hooks. An input that they removed is empty."""
        kickoff, given = self._kickoff, dict(self._kickoff.inputs)

        async def hooked() -> dict[str, str]:
            if not isinstance(self._inputs, Mapping):
                raise GuardrailError("A CrewAI hook replaced the inputs with what is not a dict.")
            return dict.fromkeys(given, "") | {str(k): as_text(v) for k, v in self._inputs.items()}

        return await journalled(kickoff.run, kickoff.step, Point.INPUT, given, hooked)

    def _announce(self, inputs: dict[str, str] | None, even_unheard: bool = False) -> None:
        if not self._announced and (even_unheard or self._kickoff.listening):
            self._announced, fields = True, {"event_id": self._kickoff_event_id, "inputs": inputs}
            event = crew_events.CrewKickoffStartedEvent(crew_name=self.name, **fields)
            host_listeners.emit(self, event)

    async def _run_output_hooks(self, output: CrewOutput) -> None:
        def hooked() -> list[Any]:
            payload = dispatch(
                Point.OUTPUT, OutputContext(output, crew=self, output=output)
            ).payload
            self._execution_end_dispatched = True
            ending = ExecutionEndContext(payload, crew=self, output=payload)
            payload = dispatch(Point.EXECUTION_END, ending).payload
            return [_raw(payload), getattr(payload, "json_dict", output.json_dict)]

        run, step, before = self._kickoff.run, self._kickoff.step, [output.raw, output.json_dict]
        after = await journalled(run, step, Point.OUTPUT, before, partial(run_hooks, hooked))
        output.raw, output.json_dict = after
        if after[0] != before[0] and (done := [task for task in output.tasks_output if task.name]):
            done[-1].raw = output.raw  # as CrewAI does


# CrewAI reads this deprecated field in every kickoff, which would warn the host each time.
EngineAgent.function_calling_llm = EngineCrew.function_calling_llm = None


def _clear_others_files(crew_id: uuid.UUID) -> None:
    """Every kickoff ends by emptying CrewAI's store of files, for which it starts a thread and an
    event loop and blocks. That is an eighth of a run's CPU, and our crews store no files there."""
    if crew_id not in _own_ids:
        clear_files(crew_id)


def _make_task(first: WorkflowStep, step: WorkflowStep, **fields: Any) -> Task:
    """CrewAI allows no condition on the first task, or on an async one."""
    always = (
        step is first or fields["async_execution"] or (step.kind == "plain" and not step.intents)
    )
    return (EngineTask if always else EngineConditionalTask)(**fields)


def _texts(agent: Agent, task: Task) -> dict[str, str]:
    owners = ((agent, AGENT_TEXTS), (task, TASK_TEXTS))
    return {field: getattr(owner, field) for owner, fields in owners for field in fields}


def _raw(output: Any) -> str:
    """A hook may return a changed output, or just its text."""
    return as_text(getattr(output, "raw", output))


@cache
def _blank(kind: type[M]) -> M:
    """Pydantic inspects each default's factory for every new instance, so this one is copied."""
    return kind.model_construct()


def _copy(prototype: M, **fields: Any) -> M:
    """A shallow copy with its own id, and its own lists, sets and dicts."""
    made = copy.copy(prototype)
    for values in (vars(made), made.__pydantic_private__ or {}):
        values.update({k: v.copy() for k, v in values.items() if type(v) in (list, set, dict)})
    vars(made).update(fields, id=uuid.uuid4())
    return made


def _untyped(value: object) -> Any:
    """CrewAI types these links as optional, and as its own classes."""
    return value


_untyped(crewai.crew).clear_files = _clear_others_files
