"""Responses and Messages for the test server, and the official SDKs' types to hold them to."""

import json
import types
import typing
from collections import abc

import typing_extensions

CHUNK_CHARACTERS = 4


def pieces(text):
    return (text[i : i + CHUNK_CHARACTERS] for i in range(0, len(text), CHUNK_CHARACTERS))


def as_chat(body):
    """A request of any protocol, with `messages` as in Chat Completions."""
    messages = [{"role": "system", "content": _text(body["system"])}] if "system" in body else []
    for item in body.get("input") or body["messages"]:
        content = item.get("content") or ""
        if item.get("type") == "function_call_output":
            messages.append({"role": "tool", "content": _text(item["output"])})
        elif isinstance(content, list) and content[0]["type"] == "tool_result":
            results = (block for block in content if block["type"] == "tool_result")
            messages += ({"role": "tool", "content": _text(block["content"])} for block in results)
        elif "role" in item:
            messages.append({"role": item["role"], "content": _text(content)})
    return body | {"messages": messages}


def any_protocol(handler):
    return lambda body: handler(as_chat(body))


def _text(content):
    return content if isinstance(content, str) else "".join(b.get("text", "") for b in content)


def as_response(reply, body, ids):
    """The whole reply, and the events of its stream."""
    key, done = next(ids), {"status": "completed"}
    output = [{"type": "reasoning", "id": f"rs_{key}", "summary": []}]
    if "reasoning.encrypted_content" in body.get("include", ()):
        output[0]["encrypted_content"] = f"sealed-{key}"
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        phase = "commentary" if reply.tool_calls else "final_answer"
        message = {"type": "message", "id": f"msg_{key}", "role": "assistant", "phase": phase}
        output.append(message | done | {"content": content})
    for name, arguments in reply.tool_calls:
        call = {"id": f"fc_{(key := next(ids))}", "call_id": f"call_{key}", "name": name}
        output.append({"type": "function_call", "arguments": json.dumps(arguments)} | call | done)
    sent, written = reply.usage
    usage = {"input_tokens": sent, "output_tokens": written, "total_tokens": sent + written}
    usage["input_tokens_details"] = {"cached_tokens": reply.cached[0], "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 1}
    head = {"id": "resp_1", "object": "response", "created_at": 0.0, "model": body["model"]}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "output": []}
    whole = head | done | {"output": output, "usage": usage}
    if reply.finish_reason:
        whole |= {"status": "incomplete", "incomplete_details": {"reason": reply.finish_reason}}
    events = [{"type": "response.created", "response": head | {"status": "in_progress"}}]
    for index, item in enumerate(output):
        at = {"output_index": index}
        empty = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(
            item["type"], {}
        )
        events.append({"type": "response.output_item.added", "item": item | empty} | at)
        inside = at | {"item_id": item["id"]}
        for part in item.get("content", ()):
            inside |= {"content_index": 0}
            events.append(
                {"type": "response.content_part.added", "part": part | {"text": ""}} | inside
            )
            delta = {"type": "response.output_text.delta", "logprobs": []} | inside
            events += (delta | {"delta": piece} for piece in pieces(part["text"]))
        delta = {"type": "response.function_call_arguments.delta"} | inside
        events += (delta | {"delta": piece} for piece in pieces(item.get("arguments", "")))
        events.append({"type": "response.output_item.done", "item": item} | at)
    events.append({"type": f"response.{whole['status']}", "response": whole})
    return whole, [event | {"sequence_number": n} for n, event in enumerate(events)]


def as_message(reply, body, ids):
    """The whole reply, and the events of its stream."""
    content = [{"type": "thinking", "thinking": "Hm.", "signature": f"signed-{next(ids)}"}]
    content += [{"type": "text", "text": reply.text}] if reply.text else []
    for name, arguments in reply.tool_calls:
        content.append(
            {"type": "tool_use", "id": f"t_{next(ids)}", "name": name, "input": arguments}
        )
    (sent, written), (read, stored) = reply.usage, reply.cached
    usage = {"input_tokens": sent - read - stored, "output_tokens": written}
    usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": stored}
    stop = {"stop_reason": reply.finish_reason or ("tool_use" if reply.tool_calls else "end_turn")}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": body.get("model", "-")}
    start = head | {"content": [], "usage": usage | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": start}]
    for index, block in enumerate(content):
        empty = {"input": {}} if "input" in block else {k: "" for k in block if k != "type"}
        deltas = [
            {"type": f"{name}_delta", name: piece}
            for name in ("text", "thinking")
            for piece in pieces(block.get(name, ""))
        ]
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        written_input = json.dumps(block["input"]) if "input" in block else ""
        deltas += ({"type": "input_json_delta", "partial_json": p} for p in pieces(written_input))
        events.append(
            {"type": "content_block_start", "index": index, "content_block": block | empty}
        )
        events += ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": written}})
    return head | stop | {"content": content, "usage": usage}, [*events, {"type": "message_stop"}]


class AnthropicCache:
    """As Anthropic documents it: a marker stores the prefix that ends with its block, if that is
    long enough, and reads the longest stored one within 20 blocks. A token is four characters."""

    def __init__(self, least_tokens=1024):
        self._least, self._stored = least_tokens, set()

    def tokens(self, body):
        """Those of the input, and how many of them are read and written."""
        system = body.get("system", [])
        system = [{"type": "text", "text": system}] if isinstance(system, str) else system
        turns = [block for message in body["messages"] for block in message["content"]]
        blocks, prefixes, marks = [*body.get("tools", ()), *system, *turns], [""], set()
        for block in blocks:
            choice = str(body.get("tool_choice", "")) if block is turns[0] else ""
            plain = {key: value for key, value in block.items() if key != "cache_control"}
            prefixes.append(prefixes[-1] + choice + json.dumps(plain))
            marks |= {len(prefixes) - 1} if "cache_control" in block else set()
        marks |= {len(blocks)} if "cache_control" in body else set()
        assert len(marks) <= 4
        near = (prefixes[at] for mark in marks for at in range(max(mark - 20, 0), mark + 1))
        read = max((len(prefix) // 4 for prefix in near if prefix in self._stored), default=0)
        marked = {prefixes[mark] for mark in marks if len(prefixes[mark]) // 4 >= self._least}
        self._stored |= marked
        written = max((len(prefix) // 4 - read for prefix in marked), default=0)
        return len(prefixes[-1]) // 4, (read, max(written, 0))


def fits(value, kind):
    """Whether JSON is of one of the SDKs' request types, with no key that the type lacks."""
    origin, arguments = typing_extensions.get_origin(kind), typing_extensions.get_args(kind)
    if origin in (typing.Required, typing.Annotated):
        return fits(value, arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, option) for option in arguments)
    if origin in (typing.Literal, typing_extensions.Literal):
        return any(value == option and type(value) is type(option) for option in arguments)
    if typing_extensions.is_typeddict(kind):
        fields = typing_extensions.get_type_hints(kind, include_extras=True)
        required = {k for k, v in fields.items() if typing.get_origin(v) is typing.Required}
        has_keys = isinstance(value, dict) and required <= value.keys() <= fields.keys()
        return has_keys and all(fits(item, fields[key]) for key, item in value.items())
    if origin in (dict, abc.Mapping):
        return isinstance(value, dict) and all(fits(item, arguments[1]) for item in value.values())
    if origin is not None:
        return isinstance(value, list) and all(fits(item, arguments[0]) for item in value)
    if isinstance(kind, typing_extensions.TypeAliasType):
        return fits(value, kind.__value__)
    return isinstance(value, (int, float) if kind is float else kind)
