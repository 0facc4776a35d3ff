"""`Crew`: the ways to start, follow, resume and cancel a run."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...engine import lifecycle
from ...engine.approvals import decision_of
from ...engine.budget import Budget
from ...engine.loop import engine_loop
from ...engine.queue import follow
from ...engine.run import AttemptOptions
from ...engine.runner import EventStream, resume
from ...errors import Problem, UsageError
from .request import RunOptions
from .result import RunResult
from .runner import BaseRunner, CrewRunner


class Crew:
    """Made by `create_crew` or `durable`. It holds nothing of any one run, so all may share it."""

    def __init__(self, runner: BaseRunner) -> None:
        self._runner = runner

    @property
    def models(self) -> dict[str, str]:
        """Each agent's `provider/model`. A durable app's are in its own code, so it lists none."""
        if not isinstance(self._runner, CrewRunner):
            return {}
        return {agent: model.name for agent, model in self._runner.resolved(None).models.items()}

    @property
    def warnings(self) -> tuple[Problem, ...]:
        """What in the YAML is not used, or had to be guessed."""
        return self._runner.resolved(None).warnings if isinstance(self._runner, CrewRunner) else ()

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
    ) -> RunResult:
        """Run to an answer or a pause. `inputs` fill the YAML's `{placeholders}`.

        `history`, as (message, response) pairs, is for a host that keeps the conversation itself.
        """
        options = RunOptions(message, session_id, tenant_id, inputs, budget, risk_profile, history)
        return engine_loop.wait(self._runner.start(options, AttemptOptions(timeout)))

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
    ) -> RunResult:
        """Like `run`. Cancelling the task that awaits this cancels the run."""
        options = RunOptions(message, session_id, tenant_id, inputs, budget, risk_profile, history)
        return await engine_loop.call(self._runner.start(options, _from_this_loop(timeout)))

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
    ) -> EventStream:
        """Like `arun`, as events that end with the result. Leaving early cancels the run."""
        options = RunOptions(message, session_id, tenant_id, inputs, budget, risk_profile, history)
        return EventStream(partial(self._runner.start, options), AttemptOptions(timeout))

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
        idempotency_key: str | None = None,
    ) -> str:
        """Queue a run for the workers, and return its id. `timeout` counts from when one takes it.

        A tenant's second submit with the same `idempotency_key` returns the first one's id.
        """
        options = RunOptions(message, session_id, tenant_id, inputs, budget, risk_profile, history)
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
        idempotency_key: str | None = None,
    ) -> str:
        """Like `submit`."""
        options = RunOptions(message, session_id, tenant_id, inputs, budget, risk_profile, history)
        return await engine_loop.call(self._runner.submit(options, timeout, idempotency_key))

    def wait(
        self, run_id: str, *, tenant_id: str | None = None, timeout: float | None = None
    ) -> RunResult:
        """The run's answer or pause, or its error. `timeout` ends only the wait."""
        return engine_loop.wait(follow(self._runner, run_id, tenant_id, AttemptOptions(timeout)))

    async def await_result(
        self, run_id: str, *, tenant_id: str | None = None, timeout: float | None = None
    ) -> RunResult:
        """Like `wait`."""
        return await engine_loop.call(
            follow(self._runner, run_id, tenant_id, AttemptOptions(timeout))
        )

    def follow(
        self, run_id: str, *, tenant_id: str | None = None, timeout: float | None = None
    ) -> EventStream:
        """Like `await_result`, as events from the run's first. Leaving early does not cancel it."""
        return EventStream(
            partial(follow, self._runner, run_id, tenant_id), AttemptOptions(timeout)
        )

    def resume(
        self,
        run_id: str,
        *,
        approve: bool | None = None,
        reason: str | None = None,
        call_id: str | None = None,
        answer: str | None = None,
        tenant_id: str | None = None,
        timeout: float | None = None,
        budget: Budget | None = None,
    ) -> RunResult:
        """Go on with a paused, failed or crashed run, from any process, repeating no finished call.

        `approve` decides the pending tool calls, or only `call_id`; a refusal's `reason` reaches
        the model. `answer` is for a run that is `awaiting_input`. With `tenant_id`, another
        tenant's run is not found. A run that has nothing to do returns its stored result. One that
        was submitted goes back to the workers, and this waits for it.
        """
        decision, attempt = (
            decision_of(approve, reason, call_id, answer),
            AttemptOptions(timeout, budget),
        )
        return engine_loop.wait(resume(self._runner, run_id, tenant_id, decision, attempt))

    async def aresume(
        self,
        run_id: str,
        *,
        approve: bool | None = None,
        reason: str | None = None,
        call_id: str | None = None,
        answer: str | None = None,
        tenant_id: str | None = None,
        timeout: float | None = None,
        budget: Budget | None = None,
    ) -> RunResult:
        """Like `resume`."""
        decision = decision_of(approve, reason, call_id, answer)
        attempt = replace(_from_this_loop(timeout), budget=budget)
        return await engine_loop.call(resume(self._runner, run_id, tenant_id, decision, attempt))

    def stream_resume(
        self,
        run_id: str,
        *,
        approve: bool | None = None,
        reason: str | None = None,
        call_id: str | None = None,
        answer: str | None = None,
        tenant_id: str | None = None,
        timeout: float | None = None,
        budget: Budget | None = None,
    ) -> EventStream:
        """Like `aresume`, as events. They begin again at the first step."""
        decision = decision_of(approve, reason, call_id, answer)
        begin = partial(resume, self._runner, run_id, tenant_id, decision)
        return EventStream(begin, AttemptOptions(timeout, budget))

    def paused(self, *, tenant_id: str | None = None, limit: int = 100) -> list[RunResult]:
        """The runs that wait for a person, newest first. Without `tenant_id`, every tenant's."""
        return engine_loop.wait(self._runner.paused(tenant_id, limit))

    async def apaused(self, *, tenant_id: str | None = None, limit: int = 100) -> list[RunResult]:
        """Like `paused`."""
        return await engine_loop.call(self._runner.paused(tenant_id, limit))

    def cancel(self, run_id: str, *, tenant_id: str | None = None) -> bool:
        """Stop a run for good, in whichever process it is. False if it had already ended."""
        return engine_loop.wait(lifecycle.cancel(self._runner.database, run_id, tenant_id))

    async def acancel(self, run_id: str, *, tenant_id: str | None = None) -> bool:
        """Like `cancel`."""
        return await engine_loop.call(lifecycle.cancel(self._runner.database, run_id, tenant_id))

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


def _from_this_loop(timeout: float | None) -> AttemptOptions:
    return AttemptOptions(timeout, caller_loop=asyncio.get_running_loop())
