"""/v1: OpenAI's Chat Completions, with each scenario as a model."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from ....agent.crewai.request import RunOptions
from ....agent.crewai.result import RunResult
from ....engine.approvals import decision_of
from ....errors import ScenarioNotFound, UsageError
from ....util.language import Language, language_of
from .. import chats
from ..access import TenantDep, require_own
from ..errors import public_text
from ..jobs import Job
from ..limits import Refusal
from ..registry import DEFAULT_CREW
from ..service import Service, ServiceDep, record_of
from ..streams import DOCUMENTED, EventStream, frame, while_connected
from . import Body, Id, within_limit

router = APIRouter(prefix="/v1", tags=["OpenAI"])


class Part(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: list[Part] | str | None = None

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
async def list_models(service: ServiceDep, _: TenantDep) -> Models:
    """The scenarios, and the default crew."""
    offers = await service.blocking(service.offers)
    return Models(data=[Model(id=o.id, name=o.name, description=o.description) for o in offers])


@router.get("/models/{model}")
async def read_model(model: Id, service: ServiceDep, tenant: TenantDep) -> Model:
    await service.blocking(_scenario_of, service, model)
    return next(each for each in (await list_models(service, tenant)).data if each.id == model)


@router.post("/chat/completions", response_model=dict[str, Any], responses=DOCUMENTED)
async def complete_chat(
    body: Chat, request: Request, service: ServiceDep, tenant: TenantDep
) -> Any:
    """Run the crew on the last message. The whole result is in the reply's `crewyard` field."""
    require_own(body.tenant_id, tenant)
    job, language = await _job(service, tenant, body)
    if body.stream:
        return EventStream(request, _chunks(job, body, language), None)
    result = await while_connected(request, job.result())
    message = {"role": "assistant", "content": result.response + chats.footer(result, language)}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    head = _head("chat.completion", result.run_id, body)
    return head | {"choices": [choice], "usage": _usage(result), "crewyard": result}


def _scenario_of(service: Service, model: str) -> str | None:
    try:
        return service.scenario(model).id
    except ScenarioNotFound as error:
        if model == DEFAULT_CREW:
            return None
        raise Refusal(404, "model_not_found", public_text(str(error), service.settings)) from None


async def _job(service: Service, tenant: str, body: Chat) -> tuple[Job, Language]:
    scenario = await service.blocking(_scenario_of, service, body.model)
    said = [(m.role, m.text) for m in body.messages if m.role in ("user", "assistant")]
    if not said or said[-1][0] != "user":
        raise UsageError("messages must end with one from the user.")
    # Only the last: a front end sends a refused picture again with every later turn.
    if not next(m for m in reversed(body.messages) if m.role == "user").is_text:
        raise UsageError("A message's content must be text. Images, audio and files are not taken.")
    *earlier, (message, _) = chats.turns_of(said)
    language = service.settings.language or language_of(within_limit(message))
    if earlier and (verdict := chats.verdict_of(message, earlier[-1][1])):
        run = await service.blocking(record_of, service.database, verdict.run_id, tenant)
        decision = decision_of(verdict.decision(run.result))
        return await Job.resuming(service, tenant, run.id, decision), language
    history = [(asked, chats.without_footer(reply)) for asked, reply in earlier]
    ask = RunOptions(message, tenant_id=tenant, history=history)
    return await Job.asking(service, scenario, ask), language


async def _chunks(job: Job, body: Chat, language: Language) -> AsyncGenerator[bytes, None]:
    head, shown, opening = {}, "", {"role": "assistant"}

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
                yield chunk(chats.restart_notice(language) * event.replace + event.text)
                shown = event.text if event.replace else shown + event.text
            elif event.type == "result":
                result: RunResult = event.result
                whole = result.response + chats.footer(result, language)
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
    """Over all the run's model calls. None if a provider did not report it."""
    sent, received = result.usage.input_tokens, result.usage.output_tokens
    if sent is None or received is None:
        return None
    return {
        "prompt_tokens": sent,
        "completion_tokens": received,
        "total_tokens": sent + received,
        "prompt_tokens_details": {"cached_tokens": result.usage.cached_input_tokens},
    }
