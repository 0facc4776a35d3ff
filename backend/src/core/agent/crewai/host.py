"""The host's own code around a run: its `deps`, its guardrails and its model. None is stored."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...engine.run import Run
from ...errors import CrewyardError, UsageError
from ...tools.context import RunContext, context_of
from ...tools.invoke import Invocation
from ...tools.outcomes import log_failure
from ..guardrails import Guardrail

DepsFactory = Callable[[RunContext], Any]
_closing: set[asyncio.Task[None]] = set()


@dataclass(frozen=True)
class HostCode:
    deps: DepsFactory | None = None
    input_guardrails: tuple[Guardrail, ...] = ()
    output_guardrails: tuple[Guardrail, ...] = ()
    model: Callable[[RunContext], Any] | None = None
    """Gives the model for a run, or None for the crew's own."""

    @property
    def guarded(self) -> tuple[str, ...]:
        """The sides that have guardrails."""
        sides = {"input": self.input_guardrails, "output": self.output_guardrails}
        return tuple(side for side, guardrails in sides.items() if guardrails)


def host_code(
    deps: DepsFactory | None,
    input_guardrails: Iterable[Guardrail] = (),
    output_guardrails: Iterable[Guardrail] = (),
    model: Callable[[RunContext], Any] | None = None,
) -> HostCode:
    if not (deps is None or callable(deps)):
        raise UsageError(
            "Here deps is a function of the run's context, such as deps=lambda context: pool. "
            "An object for one run goes to run(deps=...)."
        )
    return HostCode(
        deps,
        _functions("input_guardrails", input_guardrails),
        _functions("output_guardrails", output_guardrails),
        model,
    )


async def hosts_model(
    host: HostCode, context: RunContext, caller_loop: asyncio.AbstractEventLoop | None
) -> Any:
    try:
        return host.model and await Invocation(partial(host.model, context), caller_loop).run({})
    except CrewyardError:
        raise
    except Exception as error:
        log_failure("The model function", error)
        raise CrewyardError(f"The model function failed with {type(error).__name__}.") from error


@asynccontextmanager
async def providing_deps(run: Run, factory: DepsFactory | None) -> AsyncIterator[None]:
    """Give one attempt its `deps`, unless its caller has. A factory that yields them goes on after
    the attempt, in the same way whether or not that failed: what its tools did is in the journal,
    and must not be rolled back."""
    if factory is None or run.deps is not None:
        yield
        return
    try:
        made = await _call(run, partial(factory, context_of(run, run.id)))
        yields = inspect.isgenerator(made) or inspect.isasyncgen(made)
        run.deps = await _advance(run, made) if yields else made
    except Exception as error:
        log_failure("The deps function", error)
        raise CrewyardError(
            f"The deps function failed with {type(error).__name__}. Mend that, and resume the run."
        ) from error
    try:
        yield
    except BaseException:
        if yields:  # the caller is not kept waiting for a tool that is still running
            _closing.add(task := asyncio.create_task(_close(run, made, after_tools=True)))
            task.add_done_callback(_closing.discard)
        raise
    if yields:
        await _close(run, made, after_tools=False)


async def _close(run: Run, generator: Any, after_tools: bool) -> None:
    try:
        if after_tools:
            await run.store.settle(run.id)
        await _advance(run, generator)
    except Exception as error:
        log_failure("Closing a run's deps", error)


async def _advance(run: Run, generator: Any) -> Any:
    async def advance() -> Any:
        return await anext(generator, None)

    is_async = inspect.isasyncgen(generator)
    return await _call(run, advance if is_async else partial(next, generator, None))


async def _call(run: Run, function: Callable[[], Any]) -> Any:
    return await Invocation(function, run.attempt.caller_loop).run({})


def _functions(argument: str, given: Iterable[Guardrail]) -> tuple[Guardrail, ...]:
    listed = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else None
    if listed is None or not all(map(callable, listed)):
        raise UsageError(f"{argument} must be a list of functions, such as [check_text].")
    return listed
