"""CrewAI's Agent, Task and Crew, less the work that a run inside a service must not do.

Nothing here changes CrewAI for the host. Where one of its methods calls a module's function
directly, our subclass takes that method's own code with the function swapped. CrewAI's version
is pinned, and a swap that no longer matches its code fails at import.
"""

from collections.abc import Awaitable, Callable
from types import FunctionType
from typing import Any, Self

from crewai import Agent, Crew, Task
from crewai.events.types.crew_events import CrewKickoffStartedEvent
from crewai.hooks.contexts import ExecutionStartContext
from crewai.hooks.dispatch import InterceptionPoint, dispatch
from crewai.tasks.conditional_task import ConditionalTask
from crewai.types.usage_metrics import UsageMetrics
from crewai.utilities.logger import Logger
from pydantic import Field, PrivateAttr, model_validator

from .listeners import host_bus, if_heard


def _swapped(method: Any, **names: Any) -> Any:
    """The method's own code, with these names and its events and their bus replaced."""
    names["crewai_event_bus"], used = host_bus, method.__code__.co_names
    if unused := names.keys() - set(used):
        raise ImportError(f"CrewAI's {method.__qualname__} no longer uses {', '.join(unused)}")
    events = {name: if_heard(method.__globals__[name]) for name in used if name.endswith("Event")}
    scope = {**method.__globals__, **events, **names}
    return FunctionType(method.__code__, scope, None, method.__defaults__, method.__closure__)


def _nothing(*_args: Any) -> None:
    """For the file store, each use of which starts a thread and an event loop."""


class Executor:
    """Hands the task to the engine, in place of CrewAI's flow, which runs on a thread pool."""

    tools_names = tools_description = ""
    _resuming = False

    def __init__(self, perform: Callable[[], Awaitable[str]]) -> None:
        self._perform = perform

    async def ainvoke(self, _inputs: dict[str, Any]) -> dict[str, str]:
        # CrewAI refuses a crew whose outputs are all empty.
        return {"output": await self._perform() or " "}


class LeanAgent(Agent):
    agent_executor: Any = Field(default=None, exclude=True)

    aexecute_task = _swapped(Agent.aexecute_task)
    _check_execution_error = _swapped(Agent._check_execution_error)
    _finalize_task_execution = _swapped(Agent._finalize_task_execution)

    def post_init_setup(self) -> Self:  # pyright: ignore[reportIncompatibleVariableOverride]
        """CrewAI's reads its own deprecated fields, which warns three times for each agent."""
        return self

    def _prepare_task_execution(self, task: Task, context: str | None) -> str:
        return task.description

    def _finalize_task_prompt(self, task_prompt: str, tools: Any, task: Task) -> str:
        """CrewAI's would build another executor, and unpickle a file in the working folder."""
        return task_prompt


class LeanTask(Task):
    _aexecute_core = _swapped(Task._aexecute_core, clear_task_files=_nothing)


class LeanConditionalTask(LeanTask, ConditionalTask):
    pass


def _prepare_kickoff(crew: "LeanCrew", _inputs: Any, _files: Any) -> None:
    """CrewAI's blocks until listeners have heard of the start, and wipes its task-output store."""
    dispatch(InterceptionPoint.EXECUTION_START, ExecutionStartContext(crew=crew, inputs={}))
    crew._execution_start_dispatched = True
    if started := if_heard(CrewKickoffStartedEvent)(crew_name=crew.name, inputs=crew._inputs):
        crew._kickoff_event_id = started.event_id
        host_bus.emit(crew, started)


class LeanCrew(Crew):
    # CrewAI's keeps every task's output and input, as plain text, in a SQLite file of its own.
    _task_output_handler: Any = PrivateAttr(default=None)
    _usage: Callable[[], UsageMetrics] = PrivateAttr()

    akickoff = _swapped(
        Crew.akickoff,
        prepare_kickoff=_prepare_kickoff,
        clear_files=_nothing,
    )
    _create_crew_output = _swapped(Crew._create_crew_output)

    @model_validator(mode="after")
    def set_private_attrs(self) -> Self:
        """CrewAI's also sets the verbosity and the tracing of every crew in the process."""
        self._logger = Logger(verbose=False)
        return self

    @model_validator(mode="after")
    def validate_end_with_at_most_one_async_task(self) -> Self:
        """The async kickoff waits for all of them."""
        return self

    def calculate_usage_metrics(self) -> UsageMetrics:
        return self._usage()

    def _prepare_tools(self, agent: Any, task: Task, tools: list[Any]) -> list[Any]:
        return tools

    def _store_execution_log(self, *_args: Any, **_kwargs: Any) -> None:
        """The journal has it."""
