"""/v1: OpenAI's Chat Completions, with each scenario as a model. Its clients show only a message's
text, so sources and pending approvals go in a footer."""

import json
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from ....agent.crewai.request import RunOptions
from ....agent.crewai.result import RunResult
from ....db.keys import Key
from ....engine.approvals import Decision, decision_of
from ....errors import ScenarioNotFound, UsageError
from ....scenarios.outputs import outline
from ....util.hashing import digest
from ....util.language import Language, language_of
from ..access import ChatDep, require_own, require_reach, signed
from ..errors import ApiError, public_text
from ..jobs import Job
from ..registry import DEFAULT_CREW
from ..responses import SSE_RESPONSES, SSEResponse, frame, while_connected
from ..service import Service, ServiceDep, record_of
from .bodies import Body, Id, within_limit

router = APIRouter(prefix="/v1", tags=["OpenAI"])
_WORDS: dict[Language, dict[str, str]] = {
    "en": {
        "sources": "Sources:",
        "doubts": "In doubt:",
        "decide": "Reply **approve** or **refuse**.",
        "answer": "Your next message is the answer. To leave it empty, reply **approve**.",
        "again": "The answer was interrupted, and starts again:",
    },
    "zh": {
        "sources": "来源：",
        "doubts": "存疑：",
        "decide": "请回复 **批准** 或 **拒绝**。",
        "answer": "你的下一条消息即为回答。如需留空，请回复 **批准**。",
        "again": "回答被中断，重新开始：",
    },
}
_DECISIONS = {"approve": True, "refuse": False, "批准": True, "拒绝": False}
_RULE = "\n\n---\n"
_PAUSE = re.compile(r"\((?:run|question) ([0-9a-f]{1,64})/([0-9a-f]{8})\)\Z")


class ContentPart(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: list[ContentPart] | str | None = None

    @property
    def text(self) -> str:
        parts = self.content or ""
        return parts if isinstance(parts, str) else "\n".join(p.text for p in parts if p.text)

    @property
    def is_text(self) -> bool:
        return not isinstance(self.content, list) or all(p.type == "text" for p in self.content)


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class Chat(Body):
    """Other fields, such as temperature and tools, are ignored: the crew's YAML decides those."""

    model_config = ConfigDict(extra="ignore")

    model: Id
    messages: Annotated[list[Message], Field(min_length=1, max_length=10_000)]
    n: Literal[1] | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None


class Model(BaseModel):
    id: str
    name: str
    description: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "crewyard"


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


@router.get("/models")
async def list_models(service: ServiceDep, _: ChatDep) -> Models:
    """The scenarios, and the default crew."""
    listings = await service.blocking(service.listings)
    return Models(data=[Model(id=o.id, name=o.name, description=o.description) for o in listings])


@router.get("/models/{model}")
async def read_model(model: Id, service: ServiceDep, key: ChatDep) -> Model:
    await service.blocking(_scenario_of, service, model)
    return next(each for each in (await list_models(service, key)).data if each.id == model)


@router.post("/chat/completions", response_model=dict[str, Any], responses=SSE_RESPONSES)
async def complete_chat(body: Chat, request: Request, service: ServiceDep, key: ChatDep) -> Any:
    """Run the crew on the last message. The whole result is in the reply's `crewyard` field."""
    require_own(body.tenant_id, key.tenant_id)
    job, language = await _job(service, key, body)
    if body.stream:
        return SSEResponse(request, _chunks(job, body, language), None)
    result = await while_connected(request, job.result())
    message = {"role": "assistant", "content": result.response + footer(result, language)}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    head = _head("chat.completion", result.run_id, body)
    return head | {"choices": [choice], "usage": _usage(result), "crewyard": result}


def footer(result: RunResult, language: Language) -> str:
    """What follows the response: the calls that wait for a decision, or else data, sources and
    what is doubted."""
    words = _WORDS[language]
    if result.status == "awaiting_approval":
        calls = (
            f"- {_code(f'{call.name} {json.dumps(call.arguments, ensure_ascii=False)}')}\n"
            for call in result.tool_calls
            if call.is_pending
        )
        mark = f"(run {result.run_id}/{_fingerprint(result)})"
        return f"{_RULE}{''.join(calls)}\n{words['decide']} {mark}"
    if result.status == "awaiting_input":
        return f"{_RULE}{words['answer']} (question {result.run_id}/{_fingerprint(result)})"
    lists = {
        "sources": dict.fromkeys(citation.source_ref for citation in result.citations),
        "doubts": [doubt.text for doubt in result.doubts if result.grounding != "quoted"],
    }
    blocks = [result.data and outline(result.data)]
    for name, items in lists.items():
        blocks.append(items and words[name] + "".join(f"\n- {_code(item)}" for item in items))
    shown = "\n\n".join(block for block in blocks if isinstance(block, str))
    return f"{_RULE}{shown}" if shown else ""


def turns_of(messages: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """(role, text) pairs as (user, assistant) pairs. Messages in a row of one role are joined,
    and a greeting before the user's first is dropped."""
    turns: list[tuple[list[str], list[str]]] = []
    for role, text in messages:
        if role == "user" and (not turns or turns[-1][1]):
            turns.append(([], []))
        if turns:
            turns[-1][role != "user"].append(text)
    return [("\n\n".join(asked), "\n\n".join(replied)) for asked, replied in turns]


def without_footer(reply: str) -> str:
    """Strip our footer. A model that saw it in the history would write its own, unchecked."""
    response, rule, rest = reply.rpartition(_RULE)
    headings = tuple(f"{w[name]}\n- `" for w in _WORDS.values() for name in ("sources", "doubts"))
    ours = rest.startswith(headings) or _PAUSE.search(rest.rstrip())
    return response if rule and ours else reply


def _scenario_of(service: Service, model: str) -> str | None:
    try:
        return service.scenario(model).id
    except ScenarioNotFound as error:
        if model == DEFAULT_CREW:
            return None
        raise ApiError(404, "model_not_found", public_text(str(error), service.settings)) from None


async def _job(service: Service, key: Key, body: Chat) -> tuple[Job, Language]:
    scenario = await service.blocking(_scenario_of, service, body.model)
    messages = [(m.role, m.text) for m in body.messages if m.role in ("user", "assistant")]
    if not messages or messages[-1][0] != "user":
        raise UsageError("messages must end with one from the user.")
    # Check only the last: a front end sends a refused picture again with every later turn.
    if not next(m for m in reversed(body.messages) if m.role == "user").is_text:
        raise UsageError("A message's content must be text. Images, audio and files are not taken.")
    *earlier, (message, _) = turns_of(messages)
    language = service.settings.language or language_of(within_limit(message))
    if earlier and (approval := _approval_reply(message, earlier[-1][1])):
        await require_reach(service, key, approval.run_id)
        run = await service.blocking(record_of, service.database, approval.run_id, key.tenant_id)
        decision = signed(approval.decision(run.result), key)
        return await Job.for_resume(service, key.tenant_id, run.id, decision), language
    history = [(asked, without_footer(reply)) for asked, reply in earlier]
    options = RunOptions(message, tenant_id=key.tenant_id, history=history, user_id=key.user_id)
    return await Job.for_message(service, scenario, options), language


async def _chunks(job: Job, body: Chat, language: Language) -> AsyncGenerator[bytes, None]:
    head, shown, opening, led_to_a_tool = {}, "", {"role": "assistant"}, False

    def chunk(text: str, finish_reason: str | None = None, **more: Any) -> bytes:
        delta = opening | ({"content": text} if text or opening else {})
        opening.clear()
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return frame(head | {"choices": [choice]} | more)

    async with aclosing(job.events()) as events:
        async for event in events:
            head = head or _head("chat.completion.chunk", event.run_id, body)
            if event.type == "text":
                # This protocol cannot take text back.
                gap = "\n\n" if led_to_a_tool else _restart_notice(language)
                yield chunk(gap * event.replace + event.text)
                shown, led_to_a_tool = event.text if event.replace else shown + event.text, False
            elif event.type == "tool":
                led_to_a_tool = True
            elif event.type == "result":
                result: RunResult = event.result
                whole = result.response + footer(result, language)
                rest = whole.removeprefix(shown) if whole.startswith(shown) else f"\n\n{whole}"
                if rest:
                    yield chunk(rest)
                yield chunk("", "stop", crewyard=result)
                if body.stream_options and body.stream_options.include_usage:
                    yield frame(head | {"choices": [], "usage": _usage(result)})
    yield b"data: [DONE]\n\n"


def _head(kind: str, run_id: str, body: Chat) -> dict[str, Any]:
    return {
        "id": f"chatcmpl-{run_id}",
        "object": kind,
        "created": int(time.time()),
        "model": body.model,
    }


def _usage(result: RunResult) -> dict[str, Any] | None:
    """The tokens of all the run's model calls. None if a provider did not report them."""
    sent, received = result.usage.input_tokens, result.usage.output_tokens
    if sent is None or received is None:
        return None
    return {
        "prompt_tokens": sent,
        "completion_tokens": received,
        "total_tokens": sent + received,
        "prompt_tokens_details": {"cached_tokens": result.usage.cached_input_tokens},
    }


@dataclass(frozen=True, slots=True)
class _ApprovalReply:
    """A user's reply to a paused run."""

    run_id: str
    shown: str
    """A hash of the pending calls that the user was shown."""
    given: Decision

    def decision(self, stored: dict[str, Any] | None) -> Decision | None:
        """None if the run now waits on other calls, as when a front end sends a turn again."""
        waiting = _fingerprint(RunResult.model_validate(stored)) if stored else None
        return self.given if waiting in (self.shown, _digest([])) else None


def _restart_notice(language: Language) -> str:
    return f"\n\n*{_WORDS[language]['again']}*\n\n"


def _approval_reply(message: str, previous_reply: str) -> _ApprovalReply | None:
    """Only the bare word decides, so that "do not approve" is an ordinary message."""
    approve = _DECISIONS.get(message.strip().rstrip(".!。！").lower())
    paused = _PAUSE.search(previous_reply.rstrip())
    if paused and paused[0].startswith("(question"):
        given = decision_of(None, answer="" if approve else message)
    else:
        given = decision_of(approve)
    return _ApprovalReply(paused[1], paused[2], given) if paused and given else None


def _fingerprint(result: RunResult) -> str:
    return _digest([call.id for call in result.tool_calls if call.is_pending])


def _digest(call_ids: list[str]) -> str:
    return digest(" ".join(call_ids))[:8]


def _code(text: str) -> str:
    """A Markdown code span, which no name or argument can break out of."""
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if "`" in text else ""
    return f"{ticks}{pad}{' '.join(text.splitlines())}{pad}{ticks}"
