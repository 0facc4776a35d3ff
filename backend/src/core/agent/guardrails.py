"""Guardrails: a task's rules, which a model judges, and the host's functions."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ..engine.checks import as_text
from ..engine.run import Run
from ..errors import GuardrailError
from ..llm.call import ModelCaller
from ..llm.types import ModelRequest
from ..tools import context
from ..tools.invoke import Invocation
from ..tools.outcomes import log_failure
from ..util.hashing import canonical_json, digest
from .agent_loop import AgentLoop
from .data_shape import Data
from .replies import Verdict

Guardrail = Callable[..., Any]
"""Takes a text. It returns None or True to pass it, another text to rewrite it, False to block it,
or as in CrewAI (True, text) or (False, "what is wrong")."""
GUARDRAIL_SECONDS = 60


class Checked(NamedTuple):
    text: str
    objection: str | None = None
    """Why a guardrail wants another try."""


async def guarded(
    loop: AgentLoop, attempt: Callable[[], Awaitable[str]], rules: Sequence[str], retries: int
) -> str:
    """A correction continues the same conversation, so the task's tools are not run again."""
    text = await attempt()
    while rules:
        judge = replace(loop.caller, step=f"{loop.step}/guardrail")
        broken = await _first_broken(judge, rules, text)
        loop.run.gate(judge.step, "passed" if not broken else "retry" if retries else "failed")
        if not broken:
            break
        rule, feedback = broken
        if retries == 0:
            raise GuardrailError(
                f'The {loop.step} task still breaks its guardrail "{rule}": {feedback}'
            )
        retries -= 1
        loop.tell(loop.wording.prompt("guardrail_retry", rule=rule, feedback=feedback))
        text = await attempt()
    return text


async def _first_broken(
    judge: ModelCaller, rules: Sequence[str], output: str
) -> tuple[str, str] | None:
    """The first rule that the output breaks, with the judge's feedback."""
    for rule in rules:
        question = judge.wording.prompt("guardrail_check", rule=rule, output=output)
        verdict = await judge.call_for(
            Verdict, ModelRequest([{"role": "user", "content": question}])
        )
        if not verdict.valid:
            return rule, verdict.feedback or ""
    return None


async def checked_input(run: Run, guardrails: Sequence[Guardrail], text: str) -> str:
    checked = await _apply(run, "input", guardrails, text, None)
    if checked.objection is not None:
        raise GuardrailError(checked.objection)
    return checked.text


async def checked_output(
    run: Run,
    guardrails: Sequence[Guardrail],
    text: str,
    data: Callable[[], Data | None],
    retry: Callable[[str], Awaitable[str]] | None = None,
    retries: int = 0,
) -> str:
    """`retry` takes an objection, and gives the next text. What passes is journalled, so that a
    resumed run goes the same way whatever the guardrails would say by then."""

    async def check() -> Checked:
        checked = await _apply(run, "output", guardrails, text, data())
        if checked.objection is not None and not (retry and retries):
            raise GuardrailError(checked.objection)
        return checked

    while True:
        seen = digest(canonical_json([text, (typed := data()) and typed.json]))
        checked = Checked(*await run.recorded("guardrail", "", "output", seen, check))
        run.gate("output_guardrails", "passed" if checked.objection is None else "retry")
        if checked.objection is None or retry is None:
            return checked.text
        text, retries = await retry(checked.objection), max(retries - 1, 0)


async def _apply(
    run: Run, side: str, guardrails: Sequence[Guardrail], text: str, data: Data | None
) -> Checked:
    """Each guardrail gets the text as the one before it left it."""
    for guardrail in guardrails:
        name = f"The {side} guardrail {getattr(guardrail, '__name__', type(guardrail).__name__)}"
        given = (text, data and data.output) if _takes_two(guardrail) else (text,)
        match await _verdict(run, name, partial(guardrail, *given)):
            case None | True | (True, None):
                pass
            case (str() as rewritten) | (True, str() as rewritten):
                text = as_text(rewritten)
            case False:
                raise GuardrailError(f"{name} blocked the run.")
            case (False, reason):
                return Checked(text, f"{name} objects: {as_text(reason)}")
            case other:
                raise GuardrailError(
                    f"{name} returned a {type(other).__name__}, so the run was stopped. It may "
                    'return None, True, False, a text, (True, text) or (False, "what is wrong").'
                )
    return Checked(text)


async def _verdict(run: Run, name: str, call: Callable[[], Any]) -> Any:
    token = context.current.set(context.context_of(run, run.id))
    try:
        async with asyncio.timeout(GUARDRAIL_SECONDS):
            return await Invocation(call, run.attempt.caller_loop).run({})
    except GuardrailError:
        raise
    except Exception as error:
        log_failure(name, error)
        raise GuardrailError(
            f"{name} failed with {type(error).__name__}, so the run was stopped."
        ) from error
    finally:
        context.current.reset(token)


def _takes_two(guardrail: Guardrail) -> bool:
    """Whether it asks for the typed output as well, which an optional argument does not."""
    try:
        inspect.signature(guardrail).bind("")
    except TypeError:
        return True
    except ValueError:  # a built-in one may have no signature
        pass
    return False
