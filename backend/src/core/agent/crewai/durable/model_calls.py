"""A request that the project's own client makes to a model: journalled, metered and priced."""

import asyncio
import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ....config.catalog import Capability, LLMCatalog
from ....engine.budget import Usage
from ....errors import ModelError
from ....llm.call import ModelCaller, request_json
from ....llm.model import with_settings
from ....llm.registry import prices_for
from ....llm.types import ChatModel, ModelReply, ModelRequest, OnText, Tokens, ToolRequest
from .calls import Call
from .scope import Scope
from .values import decode, decode_error, encode, encode_error


@dataclass(frozen=True)
class Reported:
    """What a client says that it has used, and for which `provider/model`."""

    model: str
    tokens: Tokens


@dataclass
class Readable:
    """A reply as people read it, beside the value that the client gave."""

    text: str = ""
    tool_calls: list[ToolRequest] = field(default_factory=list)


class _RequestFailed(ModelError):
    """The project's client raised, and the project decides what follows."""


class ModelCall(Call):
    """It is also the `ChatModel` through which the engine has the request made."""

    context_tokens = 0
    capabilities = frozenset[Capability]()

    def __init__(
        self,
        scope: Scope,
        model: str,
        request: ModelRequest,
        settings: dict[str, Any],
        readable: Callable[[Any], Readable],
        expected: type | None = None,
    ) -> None:
        super().__init__(scope, model)
        self._request, self._settings = request, settings
        self._readable, self._expected = readable, expected
        self._shown, self._state = Readable(), dict[str, Any]()
        self.reported: list[Reported] = []
        self.was_replayed = False

    async def journal(self) -> None:
        project = self.project
        key = request_json(self._request) | ({"settings": self._settings} if self._settings else {})
        self.entry = entry = await project.model_entry(self.scope, self.name, key)
        if entry.status == "done":
            return
        # The project went on after this failure, so the replay must take the same way.
        if "raised" in (entry.result or ()):
            ended = entry.started_at + (entry.seconds or 0)
            if await project.matcher.remain(self.scope, since=ended):
                return
        project.require_going()
        prices_for(self.name, project.catalog).prepare()
        with contextlib.suppress(_RequestFailed):
            await ModelCaller(project.run, entry.step, self, project.wording).send(
                entry, self._request, as_is=True
            )
        if isinstance(self.error, Exception):
            entry.result["raised"] = encode_error(self.error)
            await project.run.journal.save(entry)

    def inner_scope(self) -> Scope:
        return replace(super().inner_scope(), model_call=self)

    def prepare_outcome(self) -> None:
        if self.error is None:
            self._shown = self._readable(self.value)
            if not isinstance(self.value, str):
                self._state = {"value": encode(self.value)}

    def replayed(self) -> Any:
        result, self.was_replayed = self.entry.result, True
        if self.entry.status != "done":
            raise decode_error(result["raised"])
        reply = result["reply"]
        return decode(reply.get("provider_state", {}).get("value", reply["text"]), self._expected)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return prices_for(self.name, self.project.catalog).cost(Tokens(input_tokens, output_tokens))

    async def complete(self, request: ModelRequest, on_text: OnText | None = None) -> ModelReply:
        await asyncio.wrap_future(self.ask_project())
        if self.error is not None and not self.reported:
            raise _RequestFailed(encode_error(self.error)["text"] or type(self.error).__name__)
        usage = Usage()
        for each in self.reported or [Reported(self.name, Tokens())]:
            usage += await prices_for(each.model, self.project.catalog).usage(each.tokens)
        return ModelReply(
            model=self.reported[-1].model if self.reported else self.name,
            text=self._shown.text,
            tool_calls=tuple(self._shown.tool_calls),
            # A request that was billed and then raised is paid for, but is no answer.
            truncated=self.error is not None,
            usage=usage,
            provider_state=self._state,
        )


async def ask_own_model(scope: Scope, model: ChatModel, request: ModelRequest) -> ModelReply:
    """For one of Crewyard's models in CrewAI's executor. Await it on the engine's loop."""
    project, request = scope.project, with_settings(request, model)
    entry = await project.model_entry(scope, model.name, request_json(request))
    if entry.status == "done":
        return ModelReply.model_validate(entry.result["reply"])
    project.require_going()
    reply = await ModelCaller(project.run, entry.step, model, project.wording).send(entry, request)
    reply.require_whole(f"in the {scope.step} step")
    return reply


def price_of(catalog: LLMCatalog, model: str, sent: int, written: int) -> float | None:
    return prices_for(model, catalog).cost(Tokens(sent, written))


def tool_request(call_id: Any, name: Any, arguments: Any) -> ToolRequest:
    if isinstance(arguments, str):
        try:
            parsed = json.loads(arguments)
            arguments = parsed if isinstance(parsed, dict) else arguments
        except ValueError:
            pass
    return ToolRequest(id=str(call_id), name=str(name), arguments=arguments)
