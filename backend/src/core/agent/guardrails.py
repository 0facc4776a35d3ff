"""A task's `guardrail`: a model judges the output, which passes, is corrected, or fails."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from ..errors import GuardrailError
from ..llm.call import ModelCaller
from ..llm.types import ModelRequest
from .agent_loop import AgentLoop
from .replies import Verdict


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
