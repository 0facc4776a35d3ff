"""The gate after a task with a `guardrail`: pass, ask for a correction, or fail."""

from collections.abc import Awaitable, Callable, Sequence

from ....errors import GuardrailError
from ....llm.ask import ask_for
from ....llm.chat import ModelRequest
from ..replies import Verdict
from .conversation import Conversation


async def guarded(
    talk: Conversation, attempt: Callable[[], Awaitable[str]], rules: Sequence[str], retries: int
) -> str:
    """A correction goes on in the same conversation, so the task's tools are not run afresh."""
    while True:
        text = await attempt()
        if (broken := await _first_broken(talk, rules, text)) is None:
            return text
        rule, feedback = broken
        if retries == 0:
            raise GuardrailError(
                f'The {talk.step} task still breaks its guardrail "{rule}": {feedback}'
            )
        retries -= 1
        talk.tell(talk.wording.prompt("guardrail_retry", rule=rule, feedback=feedback))


async def _first_broken(
    talk: Conversation, rules: Sequence[str], output: str
) -> tuple[str, str] | None:
    for rule in rules:
        question = talk.wording.prompt("guardrail_check", rule=rule, output=output)
        request = ModelRequest([{"role": "user", "content": question}])
        step = f"{talk.step}/guardrail"
        verdict = await ask_for(Verdict, talk.run, step, talk.model, request, talk.wording)
        if not verdict.valid:
            return rule, verdict.feedback or ""
    return None
