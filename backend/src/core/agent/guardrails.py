"""The gate after a task with a `guardrail`: pass, ask for a correction, or fail."""

from collections.abc import Awaitable, Callable, Sequence

from ..errors import GuardrailError
from ..llm.call import call_model_for
from ..llm.types import ModelRequest
from .agent_loop import AgentLoop
from .replies import Verdict


async def guarded(
    talk: AgentLoop, attempt: Callable[[], Awaitable[str]], rules: Sequence[str], retries: int
) -> str:
    """A correction goes on in the same conversation, so the task's tools are not run afresh."""
    while True:
        text = await attempt()
        if not rules:
            return text
        broken = await _first_broken(talk, rules, text)
        talk.run.gate(_gate(talk), "passed" if not broken else "retry" if retries else "failed")
        if not broken:
            return text
        rule, feedback = broken
        if retries == 0:
            raise GuardrailError(
                f'The {talk.step} task still breaks its guardrail "{rule}": {feedback}'
            )
        retries -= 1
        talk.tell(talk.wording.prompt("guardrail_retry", rule=rule, feedback=feedback))


def _gate(talk: AgentLoop) -> str:
    return f"{talk.step}/guardrail"


async def _first_broken(
    talk: AgentLoop, rules: Sequence[str], output: str
) -> tuple[str, str] | None:
    for rule in rules:
        question = talk.wording.prompt("guardrail_check", rule=rule, output=output)
        request = ModelRequest([{"role": "user", "content": question}])
        verdict = await call_model_for(
            Verdict, talk.run, _gate(talk), talk.model, request, talk.wording
        )
        if not verdict.valid:
            return rule, verdict.feedback or ""
    return None
