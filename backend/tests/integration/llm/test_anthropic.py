import pytest

from core.errors import ModelError
from support.hosted import KEY, QUESTION, SCHEMA, TOOL, after_tools, call, error, stream
from support.model_server import Raw, in_turn


def message(stop_reason="end_turn", **usage):
    return Raw(
        body={
            "type": "message",
            "content": [{"type": "text", "text": "Hi"}],
            "stop_reason": stop_reason,
            "usage": {"input_tokens": 10, "output_tokens": 5, **usage},
        }
    )


def block(index, start, *deltas):
    yield {"type": "content_block_start", "index": index, "content_block": start}
    yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
    yield {"type": "content_block_stop", "index": index}


START = {"type": "message_start", "message": {"usage": {"input_tokens": 10, "output_tokens": 1}}}


def test_the_shape_of_a_request(server):
    server.handler = in_turn(message())
    calls = [
        {"id": "functions.stock:0", "name": "stock", "arguments": {"sku": "A"}},
        {"id": "b", "name": "stock", "arguments": "{oops"},
    ]
    foreign = {"model": "deepseek/deepseek-v4-flash", "blocks": [{"type": "thinking"}]}
    messages = [
        {"role": "system", "content": "Be brief."},
        QUESTION,
        {"role": "assistant", "content": "", "tool_calls": calls, "provider_state": foreign},
        {"role": "tool", "tool_call_id": "functions.stock:0", "content": "7"},
        {"role": "tool", "tool_call_id": "b", "content": "Faulty arguments"},
        {"role": "user", "content": "Now answer."},
    ]
    call("anthropic", messages=messages, tools=[TOOL], may_call_tools=False, schema=SCHEMA)
    use, result = {"type": "tool_use", "name": "stock"}, {"type": "tool_result"}
    closed = SCHEMA | {"properties": {"n": {"type": "integer"}}, "additionalProperties": False}
    assert server.requests[0] == {
        "model": "claude-haiku-4-5",
        "max_tokens": 16384,
        "system": "Be brief.",
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": QUESTION["content"]}]},
            {
                "role": "assistant",
                "content": [
                    use | {"id": "functions_stock_0", "input": {"sku": "A"}},
                    use | {"id": "b", "input": {}},
                ],
            },
            {
                "role": "user",
                "content": [
                    result | {"tool_use_id": "functions_stock_0", "content": "7"},
                    result | {"tool_use_id": "b", "content": "Faulty arguments"},
                    {"type": "text", "text": "Now answer."},
                ],
            },
        ],
        "tools": [
            {"name": "stock", "description": "Count stock.", "input_schema": {"type": "object"}}
        ],
        "tool_choice": {"type": "none"},
        "output_config": {"format": {"type": "json_schema", "schema": closed}},
    }
    assert server.paths == ["/v1/messages"]
    assert server.headers[0]["x-api-key"] == KEY
    assert server.headers[0]["anthropic-version"] == "2023-06-01"


def test_streamed_thinking_is_hidden_and_goes_back_unchanged(server):
    use = {"type": "tool_use", "id": "t1", "name": "stock"}
    thinking = [{"thinking": "Let "}, {"thinking": "me"}, {"signature": "sig"}]
    first = stream(
        START,
        *block(0, {"type": "thinking", "thinking": ""}, *thinking),
        *block(1, {"type": "text", "text": ""}, {"text": "Look"}, {"text": "ing"}),
        *block(2, use | {"input": {}}, {"partial_json": '{"sku"'}, {"partial_json": ': "A"}'}),
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use"},
            "usage": {"input_tokens": None, "output_tokens": 30},
        },
        {"type": "message_stop"},
    )
    server.handler = in_turn(first, message())
    shown = []
    reply = call("anthropic", shown.append)
    assert shown == ["Look", "Looking"]
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (10, 30)
    assert reply.tool_calls[0].arguments == {"sku": "A"}
    call("anthropic", messages=after_tools(reply))
    assert server.requests[1]["messages"][1]["content"] == [
        {"type": "thinking", "thinking": "Let me", "signature": "sig"},
        {"type": "text", "text": "Looking"},
        use | {"input": {"sku": "A"}},
    ]


@pytest.mark.parametrize(
    "ending", [[], [{"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}]]
)
def test_a_broken_stream_is_retried(server, ending):
    broken = stream(START, *block(0, {"type": "text", "text": "Par"}), *ending)
    server.handler = in_turn(broken, message())
    assert call("anthropic", lambda text: None).text == "Hi"


def test_stop_reasons(server):
    reasons = ("max_tokens", "model_context_window_exceeded", "end_turn", "refusal")
    server.handler = in_turn(*map(message, reasons))
    assert [call("anthropic").truncated for _ in range(3)] == [True, True, False]
    with pytest.raises(ModelError, match="declined"):
        call("anthropic")


def test_a_model_without_structured_output_falls_to_the_prompt(server):
    server.handler = in_turn(error(400, "This model does not support output format."), message())
    call("anthropic", schema=SCHEMA)
    call("anthropic", schema=SCHEMA)
    assert ["output_config" in body for body in server.requests] == [True, False, False]


@pytest.mark.parametrize(
    "complaint",
    [
        "Schema is too complex for compilation.",
        "Schemas contains too many parameters with union types (19 parameters with type arrays)",
        "The compiled grammar is too large, which would cause performance issues.",
    ],
)
def test_one_schema_that_is_too_complex_falls_to_the_prompt_alone(server, complaint):
    server.handler = in_turn(error(400, complaint), message())
    call("anthropic", schema=SCHEMA)
    call("anthropic", schema=SCHEMA)
    assert ["output_config" in body for body in server.requests] == [True, False, True]


def test_cache_reads_and_writes_are_counted_and_priced(server):
    server.handler = in_turn(
        message(
            cache_read_input_tokens=1000,
            cache_creation_input_tokens=300,
            cache_creation={"ephemeral_1h_input_tokens": 100},
        )
    )
    usage = call("anthropic/claude-haiku-4-5").usage
    assert (usage.input_tokens, usage.cached_input_tokens) == (1310, 1000)
    assert usage.cost_usd == pytest.approx((10 + 1000 * 0.1 + 200 * 1.25 + 100 * 2 + 5 * 5) / 1e6)
