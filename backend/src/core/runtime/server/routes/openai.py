"""/v1: OpenAI's Chat Completions, with each scenario as a model. Its clients show only a message's
text, so sources and pending approvals go in a footer."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Request
from pydantic import BaseModel, ConfigDict, Field

from ....agent.crewai.result import RunResult
from ....db.keys import Key
from ....engine.approvals import Decision, decision_of
from ....util.language import Language
from ..access import ChatDep, require_own, require_reach, signed
from ..front_ends import (
    PAUSE_MARK,
    ClientChat,
    ClientFile,
    ClientMessage,
    fingerprint,
    footer,
    scenario_of,
)
from ..jobs import Job
from ..responses import MAY_HAVE_RUN, SSE_RESPONSES, SSEResponse, frame, while_connected
from ..service import Service, ServiceDep, record_of
from ..web.page import words_in
from .bodies import Body, Id

router = APIRouter(prefix="/v1", tags=["OpenAI"])
_DECISIONS = {"approve": True, "refuse": False, "批准": True, "拒绝": False}


class ContentPart(BaseModel):
    type: str
    text: str = ""
    image_url: dict[str, Any] | str | None = None
    file: dict[str, Any] | None = None

    def as_file(self, number: int) -> ClientFile:
        url = self.image_url.get("url") if isinstance(self.image_url, dict) else self.image_url
        file = self.file or {}
        data = url or file.get("file_data")
        name = file.get("filename") or f"picture {number}"
        return ClientFile(str(name), data if isinstance(data, str) else None)


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: list[ContentPart] | str | None = None

    def read(self) -> ClientMessage:
        if not isinstance(self.content, list):
            return ClientMessage(self.role, self.content or "")
        others = (part for part in self.content if part.type != "text")
        files = [part.as_file(number) for number, part in enumerate(others, 1)]
        return ClientMessage(self.role, "\n".join(p.text for p in self.content if p.text), files)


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
    await service.blocking(scenario_of, service, model)
    return next(each for each in (await list_models(service, key)).data if each.id == model)


@router.post("/chat/completions", response_model=dict[str, Any], responses=SSE_RESPONSES)
async def complete_chat(
    body: Chat,
    request: Request,
    service: ServiceDep,
    key: ChatDep,
    x_crewyard_task: Annotated[
        str, Header(description="If not empty, this is the front end's own request: no tool runs.")
    ] = "",
) -> Any:
    """Run the crew on the last message. The whole result is in the reply's `crewyard` field."""
    require_own(body.tenant_id, key.tenant_id)
    job, language = await _job(service, key, body, bool(x_crewyard_task.strip()))
    request.scope[MAY_HAVE_RUN] = True
    if body.stream:
        return SSEResponse(request, _chunks(job, body, language), None)
    result = await while_connected(request, job.result())
    message = {"role": "assistant", "content": result.response + footer(result, language)}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    head = _head("chat.completion", result.run_id, body)
    return head | {"choices": [choice], "usage": _usage(result), "crewyard": result}


async def _job(service: Service, key: Key, body: Chat, is_errand: bool) -> tuple[Job, Language]:
    scenario = await service.blocking(scenario_of, service, body.model)
    chat = await service.blocking(ClientChat, [message.read() for message in body.messages])
    language = chat.language(service)
    if is_errand or chat.is_errand:
        return await chat.errand(service, key, scenario), language
    if chat.turns and (approval := _approval_reply(chat.message, chat.turns[-1][1])):
        await require_reach(service, key, approval.run_id)
        run = await service.blocking(record_of, service.database, approval.run_id, key.tenant_id)
        decision = signed(approval.decision(run.result), key)
        return await Job.for_resume(service, key.tenant_id, run.id, decision), language
    return await chat.job(service, key, scenario), language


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
        waiting = fingerprint(RunResult.model_validate(stored)) if stored else None
        return self.given if waiting in (self.shown, fingerprint(None)) else None


def _restart_notice(language: Language) -> str:
    return f"\n\n*{words_in(language)('footer.again')}*\n\n"


def _approval_reply(message: str, previous_reply: str) -> _ApprovalReply | None:
    """Only the bare word decides, so that "do not approve" is an ordinary message."""
    approve = _DECISIONS.get(message.strip().rstrip(".!。！").lower())
    paused = PAUSE_MARK.search(previous_reply.rstrip())
    if paused and paused[0].startswith("(question"):
        given = decision_of(None, answer="" if approve else message)
    else:
        given = decision_of(approve)
    return _ApprovalReply(paused[1], paused[2], given) if paused and given else None
