"""Whole runs in each of the three protocols, held to the official SDKs' types."""

import json

import anthropic
import openai
import pytest
from pydantic import TypeAdapter

from core.llm.providers.endpoint import Endpoint
from crewyard import Model, ModelError, ModelOutputError, create_crew
from support.crews import three_agents
from support.database import sql
from support.documents import pdf
from support.hosted import CATALOG, KEY, TOOL, call, error, speaking
from support.model_server import Raw, Reply, in_turn
from support.protocols import any_protocol, fits
from support.shop import PNG, events_of, refund_tool, shown

NAMES = {"chat": "openai/gpt-6-luna", "responses": "openai/gpt-6-luna", "messages": "anthropic"}
REQUESTS = {
    "chat": openai.types.chat.CompletionCreateParams,
    "responses": openai.types.responses.ResponseCreateParams,
    "messages": anthropic.types.MessageCreateParams,
}
REFUND = [("refund", {"order_id": "A1", "cents": 900}), ("chart", {})]
BOTH = Reply("Let me look.", [("stock", {"item": "茶"})])


def chart() -> bytes:
    return PNG


def use_responses():
    create_crew(model="openai")
    sql("UPDATE crewyard_providers SET protocol = 'responses' WHERE name = 'openai'")


@pytest.fixture(params=NAMES)
def protocol(request, server):
    if request.param == "responses":
        use_responses()
    return request.param


@pytest.mark.parametrize("streamed", [False, True])
def test_every_request_of_a_conversation_is_of_the_sdks_type(protocol, server, paid, streamed):
    server.handler = any_protocol(three_agents(calls=REFUND, answer="It is refunded."))
    model = Model(NAMES[protocol], reasoning_effort="high", max_tokens=900)

    def crew():
        return create_crew(model=model, tools=[refund_tool(paid), chart])

    files = [("a.pdf", pdf(["Total 9"])), ("b.png", PNG)]
    for _ in range(2):
        run_id = crew().run("Refund it", files=files, session_id="s").run_id
        if streamed:
            events = events_of(crew().stream_resume(run_id, approve=True))
            assert len(shown(events)) > 1
        result = crew().resume(run_id, approve=True)
        assert (result.response, result.warnings, result.usage.output_tokens) == (
            "It is refunded.",
            [],
            40,
        )
    assert len(paid) == 2 and len(server.requests) == 8
    for body in server.requests:
        assert fits(body, REQUESTS[protocol]) and not fits(body | {"x": 1}, REQUESTS[protocol])
    after_the_resume = json.dumps(server.requests[2])
    assert after_the_resume.count("iVBORw0KGgo") == 2 and "JVBER" in after_the_resume
    assert {"chat": "", "responses": "sealed-", "messages": "signed-"}[protocol] in after_the_resume


def test_the_sdks_read_the_servers_chat_completions(server):
    server.handler, asked = in_turn(BOTH), {"model": "m", "messages": []}
    chat = openai.OpenAI(base_url=server.url, _strict_response_validation=True).chat.completions
    with chat.stream(**asked) as stream:
        for message in (chat.create(**asked), stream.get_final_completion()):
            [made] = (message := message.choices[0].message).tool_calls
            assert (message.content, json.loads(made.function.arguments)) == (
                BOTH.text,
                {"item": "茶"},
            )


def test_the_sdks_read_the_servers_responses(server):
    server.handler, asked = in_turn(BOTH), {"model": "m", "input": "Hi"}
    responses = openai.OpenAI(base_url=server.url, _strict_response_validation=True).responses
    with responses.stream(**asked) as stream:
        for response in (responses.create(**asked), stream.get_final_response()):
            assert (response.output_text, response.output[-1].name) == (BOTH.text, "stock")


def test_the_sdks_read_the_servers_messages(server):
    server.handler, asked = in_turn(BOTH), {"model": "m", "max_tokens": 9, "messages": []}
    address = server.url.removesuffix("/v1")
    messages = anthropic.Anthropic(base_url=address, _strict_response_validation=True).messages
    with messages.stream(**asked) as stream:
        for message in (messages.create(**asked), stream.get_final_message()):
            _, text, use = message.content
            assert (text.text, use.input) == (BOTH.text, {"item": "茶"})


@pytest.mark.parametrize(
    ("address", "protocol"),
    [
        (None, "responses"),
        ("https://eu.api.openai.com/v1", "responses"),
        ("https://acme.openai.azure.com/openai/v1", "responses"),
        ("https://api.openai.com.gateway.example/v1", "chat_completions"),
    ],
)
def test_responses_is_the_default_at_openais_own_address(address, protocol):
    endpoint = Endpoint(CATALOG.providers[0], "m", Model("m", api_key=KEY, base_url=address))
    assert endpoint.protocol_for("gpt-6-luna") == protocol


def message(text, phase):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    fields = {"id": "m", "role": "assistant", "status": "completed", "phase": phase}
    return {"type": "message", "content": content, **fields}


def test_only_the_final_answer_is_the_text_and_every_phase_goes_back(server):
    items = [message("Checking. ", "commentary"), message('{"n": 7}', "final_answer")]
    TypeAdapter(list[openai.types.responses.ResponseOutputItem]).validate_python(items)
    server.handler = in_turn(Raw(body={"status": "completed", "output": items}))
    reply = call(catalog=speaking("responses"))
    history = [{"role": "assistant", "content": "Earlier."}, reply.as_message()]
    call(catalog=speaking("responses"), messages=history)
    sent = server.requests[1]
    assert (reply.text, sent["input"][1:], sent["store"]) == ('{"n": 7}', items, False)
    assert sent["input"][0]["phase"] == "final_answer"


@pytest.mark.parametrize("on_text", [None, lambda text: None])
def test_how_a_response_can_end(server, on_text):
    def ask(reply):
        server.handler = in_turn(reply)
        return call(catalog=speaking("responses"), on_text=on_text, tools=[TOOL])

    assert ask(Reply("Cu", finish_reason="max_output_tokens")).truncated
    assert ask(Reply("Ok", cached=(64, 0))).usage.cached_input_tokens == 64
    with pytest.raises(ModelError, match="content filter"):
        ask(Reply("", finish_reason="content_filter"))
    with pytest.raises(ModelOutputError, match="no answer"):
        ask(Reply(""))
    failed = {"status": "failed", "error": {"code": "server_error", "message": "Oops"}}
    with pytest.raises(ModelError, match="after 3 requests: Oops"):
        ask(Raw(body=failed))


def test_a_run_that_paused_on_chat_completions_goes_on_with_responses(server, paid):
    server.handler = any_protocol(three_agents(calls=REFUND[:1]))
    run_id = create_crew(tools=[refund_tool(paid)]).run("Refund it").run_id
    use_responses()
    done = create_crew(tools=[refund_tool(paid)]).resume(run_id, approve=True)
    assert (done.status, len(paid), len(server.requests)) == ("completed", 1, 4)
    made, returned = server.requests[2]["input"][-2:]
    assert made["call_id"] == returned["call_id"] and fits(
        server.requests[2], REQUESTS["responses"]
    )


ONLY_THERE = error(404, "This model is only supported in v1/responses and not in chat/completions.")
NO_TOOLS = error(400, "Function tools with reasoning_effort are not supported. Use /v1/responses.")


@pytest.mark.parametrize("refusal", [ONLY_THERE, NO_TOOLS])
def test_a_gateway_that_asks_for_responses_gets_them(server, refusal):
    server.handler = lambda body: Reply("ok") if "input" in body else refusal
    assert [call(tools=[TOOL]).warnings for _ in range(2)] == [(), ()]
    assert server.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]


@pytest.mark.parametrize("status", [400, 403, 404, 500])
def test_a_gateway_with_no_responses_runs_without_reasoning_and_says_so(server, status):
    def gateway(body):
        if "input" in body:
            return error(status)
        return Reply("ok") if body.get("reasoning_effort") == "none" else NO_TOOLS

    server.handler = gateway
    for _ in range(2):
        assert "reasoning switched off" in call(tools=[TOOL]).warnings[0]
    assert server.paths.count("/v1/responses") == 1 and len(server.paths) == 5


def test_reasoning_that_another_account_sealed_is_left_out(server):
    stale = error(400, "The encrypted content for item rs_1 could not be verified.")
    server.handler = in_turn(BOTH, stale, Reply("ok"))
    first = call(catalog=speaking("responses"), tools=[TOOL])
    second = call(catalog=speaking("responses"), tools=[TOOL], messages=[first.as_message()])
    assert ["sealed" in str(body) for body in server.requests] == [False, True, False]
    assert "earlier reasoning" in second.warnings[0]
