"""/ag-ui: the AG-UI protocol, which CopilotKit speaks. A paused run is one of its interrupts."""

import json
import mimetypes
import uuid
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any

from ag_ui import core as ui
from ag_ui.encoder import EventEncoder
from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError

from ....agent.crewai.result import RunResult
from ....db.keys import Key
from ....db.records import PAUSED, PENDING
from ....engine.approvals import decision_of
from ....engine.checks import check_id
from ....engine.events import Event
from ....errors import UsageError
from ....tools.executor import ToolCall, tool_event
from ....util.language import Language, language_of
from ..access import ChatDep, require_own, require_reach, signed
from ..front_ends import ClientChat, ClientFile, ClientMessage, footer, scenario_of
from ..jobs import Job
from ..registry import DEFAULT_CREW
from ..responses import SSE_RESPONSES, SSEResponse, status_and_failure
from ..service import Service, ServiceDep
from .bodies import Body, Id

router = APIRouter(prefix="/ag-ui", tags=["AG-UI"])

_encoder = EventEncoder()


class RunAgentInput(Body):
    """As AG-UI defines it. Its `tools` and `state` are ignored: the crew's YAML decides those."""

    model_config = ConfigDict(extra="allow")


class Approval(BaseModel):
    model_config = ConfigDict(strict=True)

    approved: bool
    reason: str | None = None
    editedArgs: dict[str, JsonValue] | None = None


class Answer(BaseModel):
    answer: str


@router.post("", responses=SSE_RESPONSES, response_class=Response)
async def run_default_agent(
    body: RunAgentInput, request: Request, service: ServiceDep, key: ChatDep
) -> Response:
    """The default crew."""
    return await run_agent(DEFAULT_CREW, body, request, service, key)


@router.post("/{model}", responses=SSE_RESPONSES, response_class=Response)
async def run_agent(
    model: Id, body: RunAgentInput, request: Request, service: ServiceDep, key: ChatDep
) -> Response:
    """A scenario, by its id."""
    require_own(body.tenant_id, key.tenant_id)
    given = _parsed(ui.RunAgentInput, body.model_extra)
    scenario = await service.blocking(scenario_of, service, model)
    if given.resume:
        jobs = [await _resumption(service, key, entry) for entry in given.resume]
    else:
        check_id("threadId", given.thread_id)
        context = (
            ClientMessage("system", f"{c.description}: {c.value}") for c in given.context or ()
        )
        chat = ClientChat([*context, *map(_read, given.messages)])
        jobs = [await chat.job(service, key, scenario, given.thread_id)]
    return SSEResponse(request, _frames(request, given, jobs), None)


def _parsed(shape: Any, value: Any) -> Any:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        raise RequestValidationError(
            [fault | {"loc": ("body", *fault["loc"])} for fault in error.errors()]
        ) from None


def _read(message: Any) -> ClientMessage:
    if not isinstance(content := getattr(message, "content", None), list):
        return ClientMessage(message.role, content if isinstance(content, str) else "")
    files = []
    for number, part in enumerate((part for part in content if part.type != "text"), 1):
        is_taken = part.type in ("image", "document") and part.source.type != "file"
        name = part.metadata.get("filename") if isinstance(part.metadata, dict) else None
        suffix = mimetypes.guess_extension(part.source.mime_type or "") or ""
        name = str(name or f"{part.type} {number}{suffix}")
        files.append(ClientFile(name, part.source.value if is_taken else None))
    return ClientMessage(
        message.role, "\n".join(p.text for p in content if p.type == "text"), files
    )


async def _resumption(service: Service, key: Key, entry: ui.ResumeEntry) -> Job:
    try:
        kind, run_id, call_id = entry.interrupt_id.split("/")
    except ValueError:
        raise UsageError("An interruptId is not one that this server gave.") from None
    await require_reach(service, key, run_id)
    if kind == "question":
        is_given = entry.status == "resolved"
        answer = _parsed(Answer, entry.payload).answer if is_given else "(No answer was given.)"
        decision = decision_of(None, call_id=call_id, answer=answer)
    elif entry.status == "resolved":
        said = _parsed(Approval, entry.payload)
        edits = said.editedArgs if said.approved else None
        decision = decision_of(said.approved, said.reason, call_id, arguments=edits)
    else:
        decision = decision_of(False, None, call_id)
    return await Job.for_resume(service, key.tenant_id, run_id, signed(decision, key))


async def _frames(
    request: Request, given: ui.RunAgentInput, jobs: list[Job]
) -> AsyncGenerator[bytes, None]:
    """Several decisions are several resumes, which the client sees as one run."""
    ids: dict[str, Any] = {"thread_id": given.thread_id, "run_id": given.run_id}
    turn = _Translator(given.messages)
    language = request.app.state.service.settings.language

    def sent(events: Any) -> bytes:
        return "".join(map(_encoder.encode, events)).encode(errors="replace")

    yield sent([ui.RunStartedEvent(**ids)])
    try:
        for job in jobs:
            async with aclosing(job.events()) as events:
                async for event in events:
                    if event.type != "result":
                        yield sent(turn.of(event))
                    elif job is jobs[-1]:
                        result: RunResult = event.result
                        yield sent(
                            turn.ending(result, language or language_of(result.message or ""))
                        )
                        outcome, whole = _outcome(result), result.model_dump(mode="json")
                        yield sent([ui.RunFinishedEvent(**ids, outcome=outcome, result=whole)])
    except Exception as error:
        _, failure = status_and_failure(request, error)
        yield sent([ui.RunErrorEvent(message=failure.message, code=failure.code)])


class _Translator:
    """Turns a run's events into AG-UI's, without the tool calls that the client already has."""

    def __init__(self, messages: list[Any]) -> None:
        self._messages = list(messages)
        self._calls = {call.id for m in messages for call in getattr(m, "tool_calls", None) or ()}
        self._results = {m.tool_call_id for m in messages if m.role == "tool"}
        self._steps: list[str] = []
        self._open: ui.AssistantMessage | None = None
        self._has_withdrawn = False

    def of(self, event: Event) -> Iterator[Any]:
        name = event.name or ""
        if event.type == "text":
            yield from self._text(event.text, event.replace)
        elif event.type == "tool" and event.call:
            yield from self._tool(event.run_id, name, event.status or "", event.call)
        elif event.type == "step" and event.status == "started" and name not in self._steps:
            self._steps.append(name)
            yield ui.StepStartedEvent(step_name=name)
        elif event.type == "step" and event.status != "started" and name in self._steps:
            self._steps.remove(name)
            yield ui.StepFinishedEvent(step_name=name)

    def ending(self, result: RunResult, language: Language) -> Iterator[Any]:
        for call in result.tool_calls:
            yield from self.of(tool_event(call, result.run_id))
        if result.status not in PAUSED:
            whole, shown = result.response + footer(result, language), self._shown
            is_start = whole.startswith(shown)
            yield from self._text(whole.removeprefix(shown) if is_start else whole, not is_start)
        yield from self._close()
        yield from (ui.StepFinishedEvent(step_name=name) for name in self._steps)
        if self._has_withdrawn:
            yield ui.MessagesSnapshotEvent(messages=self._messages)

    @property
    def _shown(self) -> str:
        return (self._open and self._open.content) or ""

    def _text(self, text: str, replaces: bool) -> Iterator[Any]:
        if replaces and self._open:
            self._messages.remove(self._open)
            self._has_withdrawn = True
            yield from self._close()
        if not text:
            return
        if self._open is None:
            self._open = ui.AssistantMessage(id=uuid.uuid4().hex, content="")
            self._messages.append(self._open)
            yield ui.TextMessageStartEvent(message_id=self._open.id, role="assistant")
        self._open.content = self._shown + text
        yield ui.TextMessageContentEvent(message_id=self._open.id, delta=text)

    def _close(self) -> Iterator[Any]:
        if self._open:
            yield ui.TextMessageEndEvent(message_id=self._open.id)
        self._open = None

    def _tool(self, run_id: str, name: str, status: str, call: dict[str, Any]) -> Iterator[Any]:
        id = _tool_call_id(run_id, call["id"])
        if id not in self._calls:
            self._calls.add(id)
            yield from self._close()
            arguments, parent = json.dumps(call["arguments"], ensure_ascii=False), uuid.uuid4().hex
            made = ui.ToolCall(id=id, function=ui.FunctionCall(name=name, arguments=arguments))
            self._messages.append(ui.AssistantMessage(id=parent, tool_calls=[made]))
            yield ui.ToolCallStartEvent(
                tool_call_id=id, tool_call_name=name, parent_message_id=parent
            )
            yield ui.ToolCallArgsEvent(tool_call_id=id, delta=arguments)
            yield ui.ToolCallEndEvent(tool_call_id=id)
        if status not in ("started", *PENDING) and id not in self._results:
            self._results.add(id)
            said, own = call.get("output", call.get("error", status)), uuid.uuid4().hex
            self._messages.append(ui.ToolMessage(id=own, tool_call_id=id, content=said))
            yield ui.ToolCallResultEvent(message_id=own, tool_call_id=id, content=said, role="tool")


def _outcome(result: RunResult) -> Any:
    if result.status not in PAUSED:
        return ui.RunFinishedSuccessOutcome()
    pending = [call for call in result.tool_calls if call.is_pending]
    return ui.RunFinishedInterruptOutcome(interrupts=[_interrupt(result, c) for c in pending])


def _interrupt(result: RunResult, call: ToolCall) -> ui.Interrupt:
    is_question = call.status == "awaiting_input"
    return ui.Interrupt(
        id=f"{'question' if is_question else 'approval'}/{result.run_id}/{call.id}",
        reason="input_required" if is_question else "tool_call",
        message=call.question if is_question else result.response,
        tool_call_id=_tool_call_id(result.run_id, call.id),
        response_schema=(Answer if is_question else Approval).model_json_schema(),
    )


def _tool_call_id(run_id: str, call_id: str) -> str:
    """A call's own id gets another ending each time that it needs a person again."""
    return "-".join((run_id, *call_id.split("-")[:2]))
