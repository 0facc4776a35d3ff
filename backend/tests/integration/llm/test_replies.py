"""Odd replies in Chat Completions."""

import pytest

from core.errors import ModelError, ModelOutputError
from core.llm.ledger import Ledger, current_ledger
from core.llm.structured import extract_json
from support.hosted import SCHEMA, TOOL, after_tools, call, completion, delta, error, stream
from support.model_server import Raw, Reply, in_turn

either_way = pytest.mark.parametrize("on_text", [None, lambda text: None], ids=["whole", "stream"])


def tool_call(call_id="c1", arguments="{}", **more):
    return {"id": call_id, "function": {"name": "stock", "arguments": arguments}, **more}


def test_only_a_listener_makes_it_stream(server):
    server.handler = in_turn(Reply("你好, world"))
    shown = []
    assert call().text == call(on_text=shown.append).text == "你好, world"
    assert shown == ["你好, ", "你好, worl", "你好, world"]
    whole, streamed = server.requests
    assert set(whole) == {"model", "messages"}
    assert streamed == whole | {"stream": True, "stream_options": {"include_usage": True}}


def test_a_server_that_does_not_stream_is_still_heard(server):
    server.handler = in_turn(completion({"content": "Hello"}))
    shown = []
    assert call(on_text=shown.append).text == "Hello"
    assert shown == ["Hello"]


@pytest.mark.parametrize("text", ['```json\n{"n": 4}\n```', '<think>try {"n":3}</think>{"n": 4}'])
def test_json_is_unwrapped_and_reasoning_never_shown(server, text):
    server.handler = in_turn(Reply(text))
    shown = []
    for reply in (call(), call(on_text=shown.append)):
        assert extract_json(reply.text) == {"n": 4}
        assert shown == [] or shown[-1] == reply.text
    assert not any("3" in text or "<" in text for text in shown)


def test_the_format_degrades_and_that_is_remembered_for_the_model(server):
    def handler(body):
        refused = "response_format" in body and body["model"] == "gpt-4o-mini"
        return error(400, "This response_format type is unavailable") if refused else Reply("{}")

    server.handler = handler
    for name in ("gpt-4o-mini", "gpt-4o-mini", "gpt-5.4-mini"):
        assert call(name, schema=SCHEMA).text == "{}"
    formats = [body.get("response_format", {}).get("type") for body in server.requests]
    assert formats == ["json_schema", "json_object", None, None, "json_schema"]


def test_one_faulty_schema_does_not_count_against_the_model(server):
    server.handler = in_turn(error(400, "Invalid schema for response_format 'Count'"), Reply("{}"))
    call(schema=SCHEMA)
    call(schema=SCHEMA)
    formats = [body["response_format"]["type"] for body in server.requests]
    assert formats == ["json_schema", "json_object", "json_schema"]


def test_a_400_about_something_else_degrades_nothing(server):
    server.handler = in_turn(error(400, "The context is too long"))
    with pytest.raises(ModelError, match="too long"):
        call(schema=SCHEMA)
    assert len(server.requests) == 1


def test_the_format_suits_the_schema_the_model_and_the_request(server):
    call(schema=SCHEMA)
    call(schema=SCHEMA | {"required": []})
    call("deepseek", schema=SCHEMA)
    call("deepseek", schema=SCHEMA, messages=[{"role": "user", "content": "Count."}])
    call(schema=SCHEMA, tools=[TOOL])
    strict, loose, *others = (body.get("response_format") for body in server.requests)
    closed = SCHEMA | {"properties": {"n": {"type": "integer"}}, "additionalProperties": False}
    assert strict["json_schema"] == {"name": "Count", "strict": True, "schema": closed}
    assert loose["json_schema"]["strict"] is False
    assert others == [{"type": "json_object"}, None, None]


def test_each_provider_gets_its_own_dialect(server):
    for name in ("openai", "zhipu"):
        call(name, lambda text: None, tools=[TOOL], may_call_tools=False, max_tokens=50)
    openai, zhipu = server.requests
    assert (openai["max_completion_tokens"], openai["tool_choice"]) == (50, "none")
    assert openai["tools"] == [{"type": "function", "function": TOOL}]
    assert "max_tokens" not in openai
    assert set(zhipu) == {"model", "messages", "max_tokens", "stream", "stream_options"}


def test_a_model_that_cannot_reason_with_tools_is_told_not_to(server):
    refusal = error(400, "Function tools with reasoning_effort are not supported")
    server.handler = in_turn(refusal, Reply("ok"))
    for tools in ([TOOL], [TOOL], []):
        call("gpt-5.6-luna", tools=tools)
    efforts = [body.get("reasoning_effort") for body in server.requests]
    assert efforts == [None, "none", "none", None]


def test_stream_options_are_dropped_where_refused(server):
    server.handler = in_turn(error(422, "Extra inputs: stream_options"), Reply("ok"))
    assert call(on_text=lambda text: None).text == "ok"
    assert ["stream_options" in body for body in server.requests] == [True, False]


def test_reasoning_content_goes_back_only_to_its_model(server):
    first = completion({"reasoning_content": "Hm.", "tool_calls": [tool_call()]}, "tool_calls")
    server.handler = in_turn(first, Reply("7"))
    messages = after_tools(call("deepseek"))
    for name in ("deepseek", "openai", "moonshot"):
        call(name, messages=messages)
    own, openai, moonshot = (body["messages"][1] for body in server.requests[1:])
    assert openai == {
        "role": "assistant",
        "content": None,
        "tool_calls": [tool_call(type="function")],
    }
    assert own == openai | {"reasoning_content": "Hm."}
    assert moonshot == openai | {"reasoning_content": " "}


def test_geminis_calls_are_told_apart_and_its_signature_goes_back(server):
    signature = {"google": {"thought_signature": "c2ln"}}
    first = stream(
        delta(tool_calls=[tool_call("", '{"sku":"A"}', index=0, extra_content=signature)]),
        delta("stop", tool_calls=[tool_call("", '{"sku":"B"}', index=0)]),
    )
    server.handler = in_turn(first, Reply("7"))
    reply = call("gemini", lambda text: None)
    assert [c.arguments for c in reply.tool_calls] == [{"sku": "A"}, {"sku": "B"}]
    call("gemini", messages=after_tools(reply))
    sent = server.requests[1]["messages"][1]["tool_calls"]
    assert [c.get("extra_content") for c in sent] == [signature, None]


def test_gemini_is_given_a_stand_in_signature_for_anothers_call(server):
    server.handler = in_turn(Reply(tool_calls=[("stock", {})]), Reply("7"))
    call("gemini", messages=after_tools(call("openai")))
    extra = server.requests[1]["messages"][1]["tool_calls"][0]["extra_content"]
    assert extra == {"google": {"thought_signature": "skip_thought_signature_validator"}}


def test_streamed_reasoning_details_go_back_whole(server):
    block = {"type": "reasoning.text", "index": 0}
    first = stream(
        delta(reasoning="Let ", reasoning_details=[block | {"text": "Let ", "signature": ""}]),
        delta(reasoning="me", reasoning_details=[block | {"text": "me"}]),
        delta(reasoning_details=[block | {"signature": "sig"}]),
        delta("tool_calls", tool_calls=[tool_call(index=0)]),
    )
    server.handler = in_turn(first, Reply("7"))
    call("openrouter", messages=after_tools(call("openrouter", lambda text: None)))
    sent = server.requests[1]["messages"][1]
    assert sent["reasoning_details"] == [block | {"text": "Let me", "signature": "sig"}]


@pytest.mark.parametrize(
    ("sent", "read"),
    [("", {}), (None, {}), ({"a": 1}, {"a": 1}), ('{"a": ', '{"a": '), ("[1]", "[1]")],
)
def test_odd_arguments(server, sent, read):
    server.handler = in_turn(completion({"tool_calls": [tool_call(arguments=sent)]}))
    assert call().tool_calls[0].arguments == read


def test_missing_and_repeated_ids_are_made(server):
    calls = [tool_call(call_id) for call_id in ("", None, "a", "a")]
    server.handler = in_turn(completion({"tool_calls": calls}))
    ids = [c.id for c in call().tool_calls]
    assert len(set(ids)) == 4 and all(ids) and ids[2] == "a"


@pytest.mark.parametrize(
    "reply",
    [
        completion({"content": "Hi"}, usage=None),
        completion({"content": "Hi"}, usage={"prompt_tokens": None, "completion_tokens": None}),
        completion({"content": "Hi"}, usage={"prompt_tokens": 0, "completion_tokens": 0}),
        stream({"choices": []}, delta("stop", content="Hi"), {"choices": [], "usage": None}),
    ],
)
def test_unknown_usage_is_none_and_the_answer_is_kept(server, reply):
    server.handler = in_turn(reply)
    answer = call(on_text=lambda text: None)
    assert answer.text == "Hi"
    assert answer.usage.model_dump(exclude_none=True) == {"model_calls": 1}


@pytest.mark.parametrize(
    "broken",
    [
        error(200, "Overloaded"),
        stream(delta(content="Par"), {"error": {"message": "Overloaded", "code": 502}}),
        stream(delta(content="Par")),
        stream(delta(content="Par"), "[DONE]"),
        stream(delta(content="Par"), '{"choices": [{"del'),
        completion({"content": "Par"}, "insufficient_system_resource"),
        completion({"content": "Par"}, "tool_calls"),
        completion({"content": "Par"}, "schema_enforcement_failed"),
        completion({"content": 5}),
        Raw(body="<html>Sign in</html>", content_type="text/html"),
        Raw(body={"choices": []}),
        Raw(body="null"),
    ],
)
def test_a_broken_reply_is_retried_and_never_passed_off(server, broken):
    server.handler = in_turn(broken, Reply("Paris"), broken)
    shown = []
    assert call(on_text=shown.append).text == shown[-1] == "Paris"
    with pytest.raises(ModelError, match="after 3 requests"):
        call(on_text=shown.append)
    assert len(server.requests) == 5


@either_way
def test_a_reply_cut_short_is_marked_and_its_calls_are_dropped(server, on_text):
    server.handler = in_turn(Reply("Par", [("stock", {})], finish_reason="length"))
    reply = call(on_text=on_text)
    assert (reply.truncated, reply.tool_calls, reply.usage.output_tokens) == (True, (), 10)


@either_way
def test_an_empty_reply_is_retried_and_paid_for(server, on_text):
    empty = Reply("<think>Hm.</think> ")
    server.handler = in_turn(empty, Reply("Hi"), empty)
    token = current_ledger.set(ledger := Ledger())
    assert call(on_text=on_text).usage.input_tokens == 100
    with pytest.raises(ModelOutputError, match="no answer"):
        call(on_text=on_text)
    current_ledger.reset(token)
    assert [reply.usage.input_tokens for _, reply in ledger.wasted] == [100] * 4


@pytest.mark.parametrize(
    "reply",
    [
        completion({"content": None, "refusal": "I cannot."}),
        stream(delta(refusal="I cannot."), delta("stop")),
        Reply("Par", finish_reason="content_filter"),
        Reply("Par", finish_reason="sensitive"),
        Reply("Par", finish_reason="PROHIBITED_CONTENT"),
    ],
)
def test_a_refusal_is_an_error_at_once(server, reply):
    server.handler = in_turn(reply)
    with pytest.raises(ModelError, match="declined"):
        call()
    assert len(server.requests) == 1


def test_a_listeners_own_error_is_not_blamed_on_the_provider(server):
    def on_text(text):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        call(on_text=on_text)
    assert len(server.requests) == 1
