"""OpenAI's Chat Completions, and the dialects of the providers that copy it."""

import json
import re
from collections.abc import Set
from typing import Any

from ..config.hashing import digest
from .chat import Message, ModelRequest
from .completion_reader import CompletionReader
from .strict_schema import strict_schema
from .wire import ABOUT_FORMAT, ABOUT_TOOLS, Target, answer_schema, ascii_name, declared_tools

PATH = "/chat/completions"

# Google's documented stand-in, for a tool call that Gemini did not make.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
# DashScope's thinking models, and OpenAI's to an organisation that is not verified.
_ONLY_STREAMS = re.compile(r"only support stream|non-streaming|非流式")
_NEVER_STREAMS = "verified to stream"
_LONG_ID = re.compile(r"(tool_calls\[\d+]\.id|tool_call_id)': string too long")


def request_body(
    request: ModelRequest, target: Target, unsupported: Set[str], stream: bool
) -> dict[str, Any]:
    quirks = target.quirks
    messages = [_assistant(m, target) if m["role"] == "assistant" else m for m in request.messages]
    if "long_call_ids" in unsupported:
        messages = [_with_short_ids(message) for message in messages]
    body: dict[str, Any] = {"model": target.model_id, "messages": messages}
    if request.tools and (request.may_call_tools or "no_tool_choice" not in quirks):
        tools = declared_tools(request, unsupported)
        body["tools"] = [{"type": "function", "function": tool} for tool in tools]
        if not request.may_call_tools:
            body["tool_choice"] = "none"
        if "reasoning_with_tools" in unsupported:
            body["reasoning_effort"] = "none"
    if response_format := _response_format(request, unsupported):
        body["response_format"] = response_format
    if limit := target.output_limit(request):
        body["max_completion_tokens" if "max_completion_tokens" in quirks else "max_tokens"] = limit
    if (stream or "whole_replies" in unsupported) and "streams" not in unsupported:
        body["stream"] = True
        if "stream_options" not in unsupported:
            body["stream_options"] = {"include_usage": True}
    return body


def refused_feature(body: dict[str, Any], complaint: str) -> str | None:
    if "tools" in body and ABOUT_TOOLS.search(complaint):
        return "tool_schemas"
    if _LONG_ID.search(complaint):
        return "long_call_ids"
    if "stream" not in body and _ONLY_STREAMS.search(complaint):
        return "whole_replies"
    if "stream" in body and _NEVER_STREAMS in complaint:
        return "streams"
    if "response_format" in body and ABOUT_FORMAT.search(complaint):
        return body["response_format"]["type"]
    if "stream_options" in body and "stream_options" in complaint:
        return "stream_options"
    # GPT-5.6 takes tools on this API only with its reasoning switched off.
    if "tools" in body and "reasoning_effort" not in body and "reasoning_effort" in complaint:
        return "reasoning_with_tools"
    return None


def _response_format(request: ModelRequest, unsupported: Set[str]) -> dict[str, Any] | None:
    schema = answer_schema(request)
    if schema and "json_schema" not in unsupported:
        strict = strict_schema(schema, allow_optional=False)
        name = ascii_name(schema.get("title") or "answer")
        declared = {"name": name, "schema": strict or schema, "strict": strict is not None}
        return {"type": "json_schema", "json_schema": declared}
    # Providers refuse json_object unless a message has the word in it.
    asked = ("json" in (message.get("content") or "").lower() for message in request.messages)
    if schema and "json_object" not in unsupported and any(asked):
        return {"type": "json_object"}
    return None


def _assistant(message: Message, target: Target) -> Message:
    state = target.own_state(message)
    # Moonshot refuses an empty turn, and some chat templates a missing one.
    result: Message = {"role": "assistant", "content": message["content"] or "..."}
    if "reasoning_content" in target.quirks:
        # The field is required even of a turn that had no reasoning, or was another model's.
        result["reasoning_content"] = " "
    result.update(state.get("message", ()))
    if calls := message.get("tool_calls"):
        extras = state.get("calls", {})
        if not extras and "thought_signature" in target.quirks:
            extras = {calls[0]["id"]: _NO_SIGNATURE}
        result["content"] = message["content"] or None
        result["tool_calls"] = [_tool_call(call, extras.get(call["id"])) for call in calls]
    return result


def _tool_call(call: dict[str, Any], extra_content: Any) -> dict[str, Any]:
    # Some servers parse earlier arguments, and would refuse the request over faulty ones.
    arguments = call["arguments"] if isinstance(call["arguments"], dict) else {}
    function = {"name": call["name"], "arguments": json.dumps(arguments, ensure_ascii=False)}
    result = {"id": call["id"], "type": "function", "function": function}
    return result | {"extra_content": extra_content} if extra_content else result


def _with_short_ids(message: Message) -> Message:
    """For OpenAI as a fallback: it takes shorter ids than vLLM makes."""
    if "tool_call_id" in message:
        return message | {"tool_call_id": digest(message["tool_call_id"])[:24]}
    calls = [call | {"id": digest(call["id"])[:24]} for call in message.get("tool_calls", ())]
    return message | {"tool_calls": calls} if calls else message


def new_reader() -> CompletionReader:
    return CompletionReader()
