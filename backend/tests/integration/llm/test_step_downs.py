"""Requests that a provider refuses, and takes in another form."""

import json

import pytest

from core.errors import ModelError
from support.hosted import QUESTION, SCHEMA, TOOL, after_tools, call, error
from support.model_server import Raw, Reply, in_turn

NESTED = TOOL | {
    "parameters": {
        "type": "object",
        "additionalProperties": False,
        "properties": {"item": {"$ref": "#/$defs/Item"}},
        "anyOf": [{"required": ["item"]}],
        "$defs": {"Item": {"type": "string"}},
    }
}
PLAIN = {"type": "object", "properties": {"item": {"type": "string"}}}


def anthropic(*blocks):
    return Raw(body={"type": "message", "content": list(blocks), "stop_reason": "end_turn"})


SAYS_OK = anthropic({"type": "text", "text": "ok"})


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("openai", "Invalid schema for function 'stock': schema must have type 'object'"),
        ("gemini", "Unknown name \"$ref\" at 'tools[0].function_declarations[0].parameters'"),
        ("moonshot", "tools.function.parameters is not a valid moonshot flavored json schema"),
        ("anthropic", "input_schema does not support oneOf, allOf, or anyOf at the top level"),
    ],
)
def test_a_refused_tool_schema_is_made_plain_and_the_format_is_kept(server, name, complaint):
    server.handler = in_turn(error(400, complaint), SAYS_OK if name == "anthropic" else Reply("ok"))
    for _ in range(2):
        assert call(name, tools=[NESTED], may_call_tools=False, schema=SCHEMA).text == "ok"
    tools = [body["tools"][0] for body in server.requests]
    sent = [tool.get("input_schema") or tool["function"]["parameters"] for tool in tools]
    assert sent == [NESTED["parameters"], PLAIN, PLAIN]
    assert all("json_schema" in json.dumps(body) for body in server.requests)


def test_a_plain_schema_that_is_refused_too_is_an_error(server):
    server.handler = in_turn(error(400, "Invalid schema for function 'stock'"))
    with pytest.raises(ModelError, match="function 'stock'"):
        call(tools=[NESTED])
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("complaint", "on_text", "streams"),
    [
        ("parameter.enable_thinking must be set to false for non-streaming calls", None, True),
        ("Your organization must be verified to stream this model.", lambda text: None, False),
    ],
)
def test_a_model_that_only_or_never_streams(server, complaint, on_text, streams):
    server.handler = in_turn(error(400, complaint), Reply("ok"))
    assert [call(on_text=on_text).usage.input_tokens for _ in range(2)] == [100, 100]
    assert ["stream" in body for body in server.requests] == [not streams, streams, streams]


def test_another_providers_long_call_ids_are_shortened(server):
    refusal = error(400, "Invalid 'messages[1].tool_calls[0].id': string too long.")
    server.handler = in_turn(refusal, Reply("ok"))
    ids = [f"chatcmpl-tool-{n:032}" for n in range(2)]
    calls = [{"id": id, "name": "stock", "arguments": {}} for id in ids]
    results = [{"role": "tool", "tool_call_id": id, "content": "7"} for id in ids]
    call(messages=[QUESTION, {"role": "assistant", "content": "", "tool_calls": calls}, *results])
    _, asked, *answered = server.requests[1]["messages"]
    short = [each["id"] for each in asked["tool_calls"]]
    assert short == [each["tool_call_id"] for each in answered]
    assert len(set(short)) == 2 and max(map(len, short)) <= 40


def test_thinking_that_no_longer_fits_is_left_out_of_that_request_only(server):
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "sig"}
    use = {"type": "tool_use", "id": "t1", "name": "stock", "input": {}}
    stale = error(400, "Invalid `signature`. The block is bound to a different conversation.")
    server.handler = in_turn(anthropic(thinking, use), stale, SAYS_OK)
    messages = after_tools(call("anthropic", tools=[TOOL]))
    call("anthropic", messages=messages)
    call("anthropic", messages=messages, tools=[TOOL])
    sent = [body["messages"][1]["content"] for body in server.requests[1:]]
    assert sent == [[thinking, use], [use], [thinking, use]]


def test_an_empty_earlier_turn_is_not_sent_empty(server):
    call("moonshot", messages=[QUESTION, {"role": "assistant", "content": ""}, QUESTION])
    assert [bool(message["content"]) for message in server.requests[0]["messages"]] == [True] * 3
