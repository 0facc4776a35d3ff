"""A host's own `crewai.LLM` as one of our models."""

import asyncio
import contextlib
import json
from collections import Counter
from contextvars import ContextVar
from functools import partial
from typing import Any

from crewai import BaseLLM
from crewai.hooks.llm_hooks import model_call_hooks_dispatched
from crewai.utilities.agent_utils import extract_tool_call_info, is_tool_call_list
from crewai.utilities.string_utils import sanitize_tool_name
from pydantic import BaseModel

from ....config.catalog import Capability, LLMCatalog
from ....engine.loop import in_own_thread
from ....errors import ModelError
from ....llm.providers.wire import tool_requests
from ....llm.registry import prices_for
from ....llm.types import Message, ModelReply, ModelRequest, OnText, Tokens

_MAX_REASON_CHARACTERS = 600
_counted: ContextVar[Counter[str] | None] = ContextVar("crewyard_counted", default=None)


class _Totals(dict[str, int]):
    """In place of an `LLM`'s totals of tokens, which all its calls share. It also tells each of
    our calls what that call has added, which CrewAI does with `+=`."""

    def __getitem__(self, name: str) -> int:
        value = super().__getitem__(name)
        if (counted := _counted.get()) is not None:
            counted[f"read {name}"] = value
        return value

    def __setitem__(self, name: str, value: int) -> None:
        if (counted := _counted.get()) is not None:
            counted[name] += value - counted[f"read {name}"]
        super().__setitem__(name, value)


def model_name(llm: BaseLLM) -> str:
    provider, model = str(getattr(llm, "provider", "")), str(getattr(llm, "model", ""))
    names_provider = getattr(llm, "is_litellm", False) and "/" in model
    return model if names_provider else f"{provider}/{model.removeprefix(f'{provider}/')}"


class CrewAIModel:
    """Its own client makes each request, on a thread, with its own settings and retries."""

    holds_a_key = True

    def __init__(self, llm: BaseLLM, catalog: LLMCatalog) -> None:
        self._llm, self.name = llm, model_name(llm)
        self.context_tokens = llm.get_context_window_size()
        has_tools = getattr(llm, "supports_function_calling", lambda: False)()
        self.capabilities = frozenset[Capability]({"tools"} if has_tools else ())
        self._prices = prices_for(self.name, catalog)
        with contextlib.suppress(AttributeError):  # a subclass may never have called CrewAI's init
            if not isinstance(llm._token_usage, _Totals):
                llm._token_usage = _Totals(llm._token_usage)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return self._prices.cost(Tokens(input_tokens, output_tokens))

    async def complete(self, request: ModelRequest, on_text: OnText | None = None) -> ModelReply:
        self._prices.prepare()
        counted = Counter[str]()
        calling = in_own_thread(partial(self._call, request, counted), "crewyard-llm")
        try:
            value = await asyncio.wrap_future(calling)
        except Exception as error:
            key = str(getattr(self._llm, "api_key", None) or "\0")
            is_about_key = getattr(error, "status_code", None) == 401  # its text quotes the key
            reason = "" if is_about_key else " ".join(str(error).replace(key, "[key]").split())
            raise ModelError(
                f"{self.name} failed with {type(error).__name__}. {reason[:_MAX_REASON_CHARACTERS]}"
            ) from None
        sent = counted["prompt_tokens"] or None
        cache = counted["cached_prompt_tokens"], counted["cache_creation_tokens"]
        usage = await self._prices.usage(
            Tokens(sent, sent and counted["completion_tokens"], *cache)
        )
        unused = [*request.settings, *(["max_tokens"] if request.max_tokens else ())]
        warnings = (f"{self.name} is a crewai.LLM, so set its {name} on that." for name in unused)
        answer = _answer(value, request)
        if on_text and answer["text"]:
            on_text(answer["text"])
        return ModelReply(model=self.name, usage=usage, warnings=tuple(warnings), **answer)

    def _call(self, request: ModelRequest, counted: Counter[str]) -> Any:
        _counted.set(counted)
        tools: Any = [{"type": "function", "function": tool} for tool in request.tools]
        messages: Any = [_message(message) for message in request.messages]
        with model_call_hooks_dispatched():  # the host's hooks have seen this request already
            return self._llm.call(messages, tools=tools or None)


def _message(message: Message) -> dict[str, Any]:
    sent = {key: message[key] for key in ("role", "content", "tool_call_id") if key in message}
    for call in message.get("tool_calls", ()):
        arguments = call["arguments"] if isinstance(call["arguments"], dict) else {}
        function = {"name": call["name"], "arguments": json.dumps(arguments, ensure_ascii=False)}
        made = {"id": call["id"], "type": "function", "function": function}
        sent.setdefault("tool_calls", []).append(made)
    return sent


def _answer(value: Any, request: ModelRequest) -> dict[str, Any]:
    if not (isinstance(value, list) and is_tool_call_list(value)):
        return {
            "text": value.model_dump_json() if isinstance(value, BaseModel) else str(value or "")
        }
    names = {sanitize_tool_name(tool["name"]): tool["name"] for tool in request.tools}
    found = filter(None, map(extract_tool_call_info, value))
    calls = tool_requests(
        (key, names.get(name, name), given if isinstance(given, str) else json.dumps(given))
        for key, name, given in found
    )
    return {"text": "", "tool_calls": calls}
