"""Our models as a CrewAI `BaseLLM`. It holds no key, so no dump of it can leak one."""

import json
from typing import Any

from crewai import BaseLLM
from pydantic import BaseModel, PrivateAttr

from ....engine.loop import engine_loop
from ....llm.call import schema_of
from ....llm.types import ChatModel, Message, ModelRequest


class CatalogLLM(BaseLLM):
    """CrewAI's own executor calls this in a crew from `to_crewai`."""

    _chat: ChatModel = PrivateAttr()
    _states: dict[str, dict[str, Any]] = PrivateAttr(default_factory=dict)

    @classmethod
    def _wrap_call_method(cls, method_name: str) -> None:
        """CrewAI would lay its own retries over ours."""

    def call(self, messages: Any, tools: Any = None, *_args: Any, **kwargs: Any) -> Any:
        return engine_loop.wait(self._complete(messages, tools, kwargs.get("response_model")))

    async def acall(self, messages: Any, tools: Any = None, *_args: Any, **kwargs: Any) -> Any:
        return await engine_loop.call(self._complete(messages, tools, kwargs.get("response_model")))

    def supports_function_calling(self) -> bool:
        return "tools" in self._chat.capabilities

    def supports_stop_words(self) -> bool:
        return False

    def get_context_window_size(self) -> int:
        return self._chat.context_tokens

    async def _complete(self, messages: Any, tools: Any, shape: type[BaseModel] | None) -> Any:
        given = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        declared = [
            {key: tool["function"][key] for key in ("name", "description", "parameters")}
            for tool in tools or ()
        ]
        schema = schema_of(shape) if shape and not declared else None
        request = ModelRequest([self._ours(m) for m in given], declared, schema=schema)
        reply = await self._chat.complete(request)
        reply.require_whole("outside the engine")
        self._track_token_usage_internal(
            {
                "prompt_tokens": reply.usage.input_tokens or 0,
                "completion_tokens": reply.usage.output_tokens or 0,
            }
        )
        if not reply.tool_calls:
            return reply.text
        self._states[reply.tool_calls[0].id] = reply.provider_state
        return [
            {"id": c.id, "function": {"name": c.name, "arguments": json.dumps(c.arguments)}}
            for c in reply.tool_calls
        ]

    def _ours(self, message: dict[str, Any]) -> Message:
        ours: Message = {"role": message["role"], "content": str(message.get("content") or "")}
        if "tool_call_id" in message:
            ours["tool_call_id"] = message["tool_call_id"]
        if calls := message.get("tool_calls"):
            ours["tool_calls"] = [_call(call["id"], **call["function"]) for call in calls]
            if state := self._states.get(calls[0]["id"]):
                ours["provider_state"] = state
        return ours


def llm_for(model: ChatModel) -> CatalogLLM:
    llm = CatalogLLM(model=model.name, provider=model.name.partition("/")[0])
    llm._chat = model
    return llm


def _call(call_id: str, name: str, arguments: Any) -> dict[str, Any]:
    parsed = json.loads(arguments) if isinstance(arguments, str) else arguments
    return {"id": call_id, "name": name, "arguments": parsed}
