"""`Crew`: the ways to start, follow, resume and cancel a run."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...engine import lifecycle
from ...engine.approvals import decision_of
from ...engine.budget import Budget
from ...engine.feedback import give_feedback
from ...engine.loop import engine_loop
from ...engine.queue import follow
from ...engine.run import AttemptOptions
from ...engine.runner import EventStream, resume
from ...errors import Problem, UsageError
from .attachments import Attachment
from .batch import Batch, BatchProgress, BatchRun, Row
from .models import ModelArgument
from .request import RunOptions
from .result import RunResult, T
from .runner import BaseRunner, CrewRunner
from .user_agents import UserAgents
from .users import UserMemory, forget


class Crew:
    """Made by `create_crew` or `durable`. It holds nothing of any one run, so all may share it."""

    def __init__(self, runner: BaseRunner) -> None:
        self._runner = runner

    @property
    def models(self) -> dict[str, str]:
        """Each agent's `provider/model`. A durable app's are in its own code, so it lists none."""
        if not isinstance(self._runner, CrewRunner):
            return {}
        crew = self._runner.base
        with contextlib.suppress(UsageError):  # a bad user agent fails only its own runs
            crew = self._runner.resolved(None)
        return {agent: model.name for agent, model in crew.models.items()}

    @property
    def warnings(self) -> tuple[Problem, ...]:
        """What in the YAML is not used, or had to be guessed."""
        return self._runner.base.warnings if isinstance(self._runner, CrewRunner) else ()

    @property
    def user_agents(self) -> UserAgents:
        """The personas that a run may choose with `user_agent=`. Its methods block."""
        return UserAgents(self._runner.database, yaml_runner_of(self, "user_agents").variant)

    @property
    def user_memory(self) -> UserMemory:
        """The preferences that users have asked to have remembered. Its methods block."""
        return UserMemory(self._runner.database)

    def run(
        self,
        message: str | None = None,
        *,
        session_id: str | None = None,
        tenant_id: str | None = None,
        timeout: float | None = None,
        inputs: Mapping[str, Any] | None = None,
        budget: Budget | None = None,
        risk_profile: str | None = None,
        history: Sequence[tuple[str, str]] | None = None,
        user_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        files: Iterable[Attachment] | None = None,
        output_type: type[T] | Mapping[str, Any] | None = None,
        user_agent: str | None = None,
        model: ModelArgument = None,
        deps: Any = None,
    ) -> RunResult[T]:
        """Run to an answer or a pause. `inputs` fill the YAML's `{placeholders}`.

        `history`, as (message, response) pairs, is for a host that keeps the conversation itself.
        Tools read `user_id`, `metadata` and `deps` with `run_context()`; `deps` is never stored.
        `files` are paths, or (name, bytes) pairs. `output_type` is a type that pydantic knows, or a
        JSON Schema, and the result's `output` is of it. `model` is for this run alone.
        """
        options = RunOptions.among(locals())
        return engine_loop.wait(self._runner.start(options, AttemptOptions(timeout, deps=deps)))

    async def arun(
        self,
        message: str | None = None,
        *,
        session_id: str | None = None,
        tenant_id: str | None = None,
        timeout: float | None = None,
        inputs: Mapping[str, Any] | None = None,
        budget: Budget | None = None,
        risk_profile: str | None = None,
        history: Sequence[tuple[str, str]] | None = None,
        user_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        files: Iterable[Attachment] | None = None,
        output_type: type[T] | Mapping[str, Any] | None = None,
        user_agent: str | None = None,
        model: ModelArgument = None,
        deps: Any = None,
    ) -> RunResult[T]:
        """Like `run`. Cancelling the task that awaits this cancels the run."""
        options = RunOptions.among(locals())
        attempt = _from_this_loop(AttemptOptions(timeout, deps=deps))
        return await engine_loop.call(self._runner.start(options, attempt))

    def stream(
        self,
        message: str | None = None,
        *,
        session_id: str | None = None,
        tenant_id: str | None = None,
        timeout: float | None = None,
        inputs: Mapping[str, Any] | None = None,
        budget: Budget | None = None,
        risk_profile: str | None = None,
        history: Sequence[tuple[str, str]] | None = None,
        user_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        files: Iterable[Attachment] | None = None,
        output_type: type | Mapping[str, Any] | None = None,
        user_agent: str | None = None,
        model: ModelArgument = None,
        deps: Any = None,
    ) -> EventStream:
        """Like `arun`, as events that end with the result. Leaving early cancels the run."""
        options = RunOptions.among(locals())
        return EventStream(partial(self._runner.start, options), AttemptOptions(timeout, deps=deps))

    def submit(
        self,
        message: str | None = None,
        *,
        session_id: str | None = None,
        tenant_id: str | None = None,
        timeout: float | None = None,
        inputs: Mapping[str, Any] | None = None,
        budget: Budget | None = None,
        risk_profile: str | None = None,
        history: Sequence[tuple[str, str]] | None = None,
        user_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        files: Iterable[Attachment] | None = None,
        output_type: type | Mapping[str, Any] | None = None,
        user_agent: str | None = None,
        model: ModelArgument = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Queue a run for the workers, and return its id. `timeout` counts from when one takes it.

        A tenant's second submit with the same `idempotency_key` returns the first one's id.
        """
        options = RunOptions.among(locals())
        return engine_loop.wait(self._runner.submit(options, timeout, idempotency_key))

    async def asubmit(
        self,
        message: str | None = None,
        *,
        session_id: str | None = None,
        tenant_id: str | None = None,
        timeout: float | None = None,
        inputs: Mapping[str, Any] | None = None,
        budget: Budget | None = None,
        risk_profile: str | None = None,
        history: Sequence[tuple[str, str]] | None = None,
        user_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        files: Iterable[Attachment] | None = None,
        output_type: type | Mapping[str, Any] | None = None,
        user_agent: str | None = None,
        model: ModelArgument = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Like `submit`."""
        options = RunOptions.among(locals())
        loop = asyncio.get_running_loop()
        queueing = self._runner.submit(options, timeout, idempotency_key, caller_loop=loop)
        return await engine_loop.call(queueing)

    def map(
        self,
        rows: Iterable[Row],
        *,
        batch_id: str | None = None,
        budget: Budget | None = None,
        concurrency: int = 8,
        message: str | None = None,
        inputs: Mapping[str, Any] | None = None,
        output_type: type[T] | Mapping[str, Any] | None = None,
        tenant_id: str | None = None,
        user_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        user_agent: str | None = None,
        model: ModelArgument = None,
        deps: Any = None,
        timeout: float | None = None,
        on_progress: Callable[[BatchProgress], object] | None = None,
    ) -> Batch[T]:
        """Run each row, a message or a mapping of columns, and block until all have ended.

        With the same `batch_id` again, only what is left is done. `budget` is for the whole batch,
        over all its tries, and `timeout` for each row. `message` is a template over the columns.
        A row that fails has its `error`, and stops no other.
        """
        who = {"user_id": user_id, "metadata": metadata, "user_agent": user_agent}
        options = RunOptions(
            message, None, tenant_id, inputs, output_type=output_type, model=model, **who
        )
        attempt = AttemptOptions(timeout, deps=deps, model=model, output_type=output_type)
        batch = BatchRun(self._runner, batch_id, options, attempt, budget, concurrency)
        return batch.execute(rows, on_progress)

    def wait(
        self,
        run_id: str,
        *,
        tenant_id: str | None = None,
        timeout: float | None = None,
        output_type: type[T] | None = None,
    ) -> RunResult[T]:
        """The run's answer or pause, or its error. `timeout` ends only the wait."""
        attempt = AttemptOptions(timeout, output_type=output_type)
        return engine_loop.wait(follow(self._runner, run_id, tenant_id, attempt))

    async def await_result(
        self,
        run_id: str,
        *,
        tenant_id: str | None = None,
        timeout: float | None = None,
        output_type: type[T] | None = None,
    ) -> RunResult[T]:
        """Like `wait`."""
        attempt = AttemptOptions(timeout, output_type=output_type)
        return await engine_loop.call(follow(self._runner, run_id, tenant_id, attempt))

    def follow(
        self,
        run_id: str,
        *,
        tenant_id: str | None = None,
        timeout: float | None = None,
        output_type: type | None = None,
    ) -> EventStream:
        """Like `await_result`, as events from the run's first. Leaving early does not cancel it."""
        attempt = AttemptOptions(timeout, output_type=output_type)
        return EventStream(partial(follow, self._runner, run_id, tenant_id), attempt)

    def resume(
        self,
        run_id: str,
        *,
        approve: bool | None = None,
        reason: str | None = None,
        call_id: str | None = None,
        answer: str | None = None,
        arguments: Mapping[str, Any] | None = None,
        decided_by: str | None = None,
        tenant_id: str | None = None,
        timeout: float | None = None,
        budget: Budget | None = None,
        deps: Any = None,
        model: ModelArgument = None,
        output_type: type[T] | None = None,
    ) -> RunResult[T]:
        """Go on with a paused, failed or crashed run, from any process, repeating no finished call.

        `approve` decides the pending tool calls, or only `call_id`; a refusal's `reason` reaches
        the model, and `arguments` are the approver's edits. `decided_by` names them, for the
        record. `answer` is for a run that is `awaiting_input`.

        With `tenant_id`, another tenant's run is not found. A run that has
        nothing to do returns its stored result. One that was submitted goes back to the workers,
        and this waits for it. `model` brings back a key that the run could not store.
        """
        decision = decision_of(approve, reason, call_id, answer, arguments, decided_by)
        attempt = AttemptOptions(timeout, budget, deps=deps, model=model, output_type=output_type)
        return engine_loop.wait(resume(self._runner, run_id, tenant_id, decision, attempt))

    async def aresume(
        self,
        run_id: str,
        *,
        approve: bool | None = None,
        reason: str | None = None,
        call_id: str | None = None,
        answer: str | None = None,
        arguments: Mapping[str, Any] | None = None,
        decided_by: str | None = None,
        tenant_id: str | None = None,
        timeout: float | None = None,
        budget: Budget | None = None,
        deps: Any = None,
        model: ModelArgument = None,
        output_type: type[T] | None = None,
    ) -> RunResult[T]:
        """Like `resume`."""
        decision = decision_of(approve, reason, call_id, answer, arguments, decided_by)
        attempt = _from_this_loop(
            AttemptOptions(timeout, budget, deps=deps, model=model, output_type=output_type)
        )
        return await engine_loop.call(resume(self._runner, run_id, tenant_id, decision, attempt))

    def stream_resume(
        self,
        run_id: str,
        *,
        approve: bool | None = None,
        reason: str | None = None,
        call_id: str | None = None,
        answer: str | None = None,
        arguments: Mapping[str, Any] | None = None,
        decided_by: str | None = None,
        tenant_id: str | None = None,
        timeout: float | None = None,
        budget: Budget | None = None,
        deps: Any = None,
        model: ModelArgument = None,
        output_type: type | None = None,
    ) -> EventStream:
        """Like `aresume`, as events. They begin again at the first step."""
        decision = decision_of(approve, reason, call_id, answer, arguments, decided_by)
        begin = partial(resume, self._runner, run_id, tenant_id, decision)
        attempt = AttemptOptions(timeout, budget, deps=deps, model=model, output_type=output_type)
        return EventStream(begin, attempt)

    def paused(
        self, *, tenant_id: str | None = None, user_id: str | None = None, limit: int = 100
    ) -> list[RunResult]:
        """The runs that wait for a person, newest first. Without `tenant_id`, every tenant's."""
        return engine_loop.wait(self._runner.paused(tenant_id, user_id, limit))

    async def apaused(
        self, *, tenant_id: str | None = None, user_id: str | None = None, limit: int = 100
    ) -> list[RunResult]:
        """Like `paused`."""
        return await engine_loop.call(self._runner.paused(tenant_id, user_id, limit))

    def cancel(self, run_id: str, *, tenant_id: str | None = None) -> bool:
        """Stop a run for good, in whichever process it is. False if it had already ended."""
        return engine_loop.wait(lifecycle.cancel(self._runner.database, run_id, tenant_id))

    async def acancel(self, run_id: str, *, tenant_id: str | None = None) -> bool:
        """Like `cancel`."""
        return await engine_loop.call(lifecycle.cancel(self._runner.database, run_id, tenant_id))

    def feedback(
        self, run_id: str, *, score: float, comment: str | None = None, tenant_id: str | None = None
    ) -> None:
        """Keep what a user thought of a run, from 0 (bad) to 1 (good), in place of any before."""
        engine_loop.wait(give_feedback(self._runner.database, run_id, tenant_id, score, comment))

    async def afeedback(
        self, run_id: str, *, score: float, comment: str | None = None, tenant_id: str | None = None
    ) -> None:
        """Like `feedback`."""
        giving = give_feedback(self._runner.database, run_id, tenant_id, score, comment)
        await engine_loop.call(giving)

    def forget(self, *, user_id: str, tenant_id: str | None = None) -> int:
        """Erase one user's runs, files, memory and user agents, and return how many runs that was.

        Paused and running ones go too, whichever crew began them.
        """
        runner = self._runner
        return engine_loop.wait(forget(runner.database, runner.settings.home, tenant_id, user_id))

    async def aforget(self, *, user_id: str, tenant_id: str | None = None) -> int:
        """Like `forget`."""
        runner = self._runner
        erasing = forget(runner.database, runner.settings.home, tenant_id, user_id)
        return await engine_loop.call(erasing)

    def to_crewai(self) -> Any:
        """A new plain `crewai.Crew`, for `kickoff(inputs={"message": ...})`.

        It runs outside the engine: every task runs, with no journal, budget, documents or
        `output_file`, and a tool that needs approval refuses.
        """
        from .adapter.plain import plain_crew

        return plain_crew(yaml_runner_of(self, "to_crewai").resolved(None))


def runner_of(crew: Crew) -> BaseRunner:
    """For the command line, the server and workers."""
    return crew._runner


def yaml_runner_of(crew: Crew, needed_by: str) -> CrewRunner:
    if not isinstance(crew._runner, CrewRunner):
        raise UsageError(f"{needed_by} is for a crew from create_crew(), and not a durable app.")
    return crew._runner


def _from_this_loop(attempt: AttemptOptions) -> AttemptOptions:
    return replace(attempt, caller_loop=asyncio.get_running_loop())
