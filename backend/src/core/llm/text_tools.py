"""Tool calls in a model's text: written there by mistake, or because it has no other way."""

import contextlib
import json
import re
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..config.wording import Wording
from .structured import extract_json, plain_schema, strict_schema
from .types import Message, ModelReply, ModelRequest, ToolRequest

ANSWER = "final_answer"
"""In structured output, the model answers by calling this."""
_NO_TOOL = "none"

# What the chat templates of Qwen, Llama and Mistral put round a call.
_MARKS = re.compile(r"</?tool_call>|<\|python_tag\|>|\[TOOL_CALLS]|```(?:json|tool_call)?")
_MAY_BE_A_CALL = re.compile(r"\s*+(?:\{|\[\s*+(?:[{T]|$)|<(?:[tf|]|$)|`(?:``(?!\w{5})|`?$))")
_ARGUMENT_KEYS = ("arguments", "parameters", "input", "args")


def may_be_a_call(text: str) -> bool:
    """Whether a text that is still arriving begins as a tool call would."""
    return _MAY_BE_A_CALL.match(text) is not None


def with_calls_from_text(reply: ModelReply, tools: Sequence[dict[str, Any]]) -> ModelReply:
    """Only if the text is nothing but calls of these tools."""
    if reply.tool_calls or reply.truncated or not may_be_a_call(reply.text):
        return reply
    text, decoder, calls = reply.text, json.JSONDecoder(), list[ToolRequest | None]()
    with contextlib.suppress(ValueError, RecursionError):
        while text := _without_marks(text):
            value, end = decoder.raw_decode(text)
            calls += map(_call_in, value if isinstance(value, list) else [value])
            text = text[end:]
    names = {tool["name"] for tool in tools}
    if text or not calls or not all(call and call.name in names for call in calls):
        return reply
    return reply.model_copy(update={"text": "", "tool_calls": tuple(calls), "provider_state": {}})


def holds_a_call(text: str, tools: Sequence[dict[str, Any]]) -> bool:
    """Whether a call of one of these tools is written somewhere in the text, however badly."""
    if not any(tool["name"] in text for tool in tools):
        return False
    names = "|".join(re.escape(tool["name"]) for tool in tools)
    keys = "|".join(_ARGUMENT_KEYS)
    named = re.search(rf"""["'](?:name|tool)["']\s*:\s*["'](?:{names})["']""", text)
    marked = re.search(rf"(?:<function=|<tool_call>\s*|\[TOOL_CALLS]\s*)(?:{names})\b", text)
    return bool(marked or (named and re.search(rf"""["'](?:{keys})["']\s*:""", text)))


def without_tools(request: ModelRequest, wording: Wording) -> ModelRequest:
    """With the earlier calls and their results as plain messages."""
    return replace(request, messages=list(_as_plain(request.messages, wording)), tools=())


def as_structured_output(request: ModelRequest, wording: Wording, small: bool) -> ModelRequest:
    """Ask for one call as JSON. A small model only picks a tool or none, and answers afterwards."""
    messages = list(_as_plain(request.messages, wording))
    options = {tool["name"]: _closed(tool["parameters"]) for tool in request.tools}
    if small:
        options[_NO_TOOL] = _closed({})
        lines = (
            f"{tool['name']}({', '.join(tool['parameters'].get('properties', ()))}): "
            + " ".join(tool["description"].partition("\n\n")[0].split())
            for tool in request.tools
        )
        asked = {"tools": "\n".join(lines), "message": messages[-1]["content"]}
        messages = [{"role": "user", "content": wording.prompt("small_tools", **asked)}]
    else:
        text = {"properties": {"text": {"type": "string"}}, "required": ["text"]}
        options[ANSWER] = _closed(request.schema or text)
        tools = [*request.tools, {"name": ANSWER, "parameters": options[ANSWER]}]
        listed = "\n".join(json.dumps(tool, ensure_ascii=False) for tool in tools)
        told = wording.prompt("tools_as_json", tools=listed)
        messages[0] = messages[0] | {"content": f"{messages[0]['content']}\n\n{told}"}
    calls = [
        _object(name={"type": "string", "enum": [name]}, arguments=arguments)
        for name, arguments in options.items()
    ]
    schema = {"title": "ToolCall", **_object(call={"anyOf": calls})}
    return replace(request, messages=messages, tools=(), schema=schema)


def from_structured_output(
    reply: ModelReply, request: ModelRequest, small: bool
) -> ModelReply | None:
    """The reply as a model with tools would give it. None if a small model picked no tool."""
    call = None
    with contextlib.suppress(ValueError):
        value = extract_json(reply.text)
        call = _call_in(value.get("call", value) if isinstance(value, dict) else value)
    call = call and _as_asked(call, request) if small else call
    if call is None or reply.truncated:
        return None if small else reply
    changes: dict[str, Any] = {"text": "", "tool_calls": (call,)}
    if call.name == ANSWER and all(tool["name"] != ANSWER for tool in request.tools):
        answer: Any = call.arguments
        whole = json.dumps(answer, ensure_ascii=False)
        changes = {"text": whole if request.schema else str(answer.get("text", whole))}
    return reply.model_copy(update=changes | {"provider_state": {}})


def _as_asked(call: ToolRequest, request: ModelRequest) -> ToolRequest | None:
    """A small model makes up what it cannot find, so its arguments must be in the message."""
    schema = next((t["parameters"] for t in request.tools if t["name"] == call.name), None)
    if schema is None or isinstance(call.arguments, str):
        return None
    fields, asked = plain_schema(schema)["properties"], request.messages[-1]["content"].casefold()

    def is_given(value: Any) -> bool:
        if isinstance(value, list | dict):
            return all(map(is_given, value.values() if isinstance(value, dict) else value))
        text = str(value).casefold().removesuffix(".0")
        return isinstance(value, bool) or (bool(text) and text in asked)

    kept = {k: v for k, v in call.arguments.items() if "enum" in fields.get(k, ()) or is_given(v)}
    is_whole = kept.keys() >= set(schema.get("required", ()))
    return call.model_copy(update={"arguments": kept}) if is_whole else None


def _without_marks(text: str) -> str:
    text = text.lstrip(" \t\r\n;,")
    return _without_marks(text[mark.end() :]) if (mark := _MARKS.match(text)) else text


def _call_in(value: Any) -> ToolRequest | None:
    value = value.get("function", value) if isinstance(value, dict) else None
    if not (isinstance(value, dict) and isinstance(value.get("name"), str)):
        return None
    arguments = next((value[key] for key in _ARGUMENT_KEYS if key in value), None)
    with contextlib.suppress(TypeError, ValueError):
        arguments = json.loads(arguments)  # pyright: ignore[reportArgumentType]
    # With a description, it is the tool's definition that the model has quoted.
    if not isinstance(arguments, dict) or "description" in value:
        return None
    return ToolRequest(id=uuid.uuid4().hex[:9], name=value["name"], arguments=arguments)


def _as_plain(messages: Sequence[Message], wording: Wording) -> Iterator[Message]:
    names: dict[str, str] = {}
    for message in messages:
        if calls := message.get("tool_calls"):
            names |= {call["id"]: call["name"] for call in calls}
            made = ({"call": {"name": c["name"], "arguments": c["arguments"]}} for c in calls)
            lines = (json.dumps(call, ensure_ascii=False) for call in made)
            yield {"role": "assistant", "content": "\n".join(lines)}
        elif message["role"] == "tool":
            name = names.get(message["tool_call_id"], "")
            text = wording.prompt("tool_returned", name=name, text=message["content"])
            files = {"files": message["files"]} if "files" in message else {}
            yield {"role": "user", "content": text, **files}
        else:
            yield message


def _closed(schema: dict[str, Any]) -> dict[str, Any]:
    plain = plain_schema(schema)
    if not plain["properties"]:
        return plain | {"additionalProperties": False}
    return strict_schema(plain, allow_optional=True) or plain


def _object(**fields: Any) -> dict[str, Any]:
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}
