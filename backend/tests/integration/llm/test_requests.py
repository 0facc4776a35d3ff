"""Retries, keys, limits, fallbacks and connections."""

import asyncio
import itertools
import json
import logging
import time
import traceback
from email.utils import formatdate

import pytest

from core.config.catalog import CatalogModel, LLMCatalog
from core.engine.loop import engine_loop
from core.errors import ModelAuthError, ModelError, UsageError
from core.llm.providers import hosted, pool
from core.llm.providers.embeddings import embed
from core.llm.registry import resolve_model
from core.llm.types import ModelRequest
from core.util.retry import retry_after
from support.hosted import CATALOG, KEY, call, delta, error, eventually
from support.model_server import ModelServer, Raw, Reply, in_turn


def endless(chunk, first=(), content_type="text/event-stream", delay=0.01):
    return lambda body: Raw(
        200, itertools.chain(first, itertools.repeat(chunk)), content_type, chunk_delay=delay
    )


def event(value):
    return f"data: {json.dumps(value)}\n\n"


def with_fallbacks(**chains):
    models = [
        CatalogModel(provider=name, name="m", context_tokens=1000, fallbacks=fallbacks)
        for name, fallbacks in chains.items()
    ]
    return LLMCatalog(providers=CATALOG.providers, models=tuple(models))


def call_many(count, catalog=CATALOG):
    async def work():
        asked = (ModelRequest([{"role": "user", "content": str(n)}]) for n in range(count))
        return await asyncio.gather(*(resolve_model("openai", catalog).complete(r) for r in asked))

    return [reply.text for reply in engine_loop.wait(work())]


@pytest.mark.parametrize("headers", [{"Retry-After": "0.2"}, {"retry-after-ms": "200"}])
def test_it_waits_as_told_for_three_requests_at_most(server, headers):
    times = []
    server.handler = lambda body: times.append(time.monotonic()) or error(429, headers=headers)
    with pytest.raises(ModelError, match="after 3 requests: HTTP 429"):
        call()
    assert [later - earlier >= 0.2 for earlier, later in itertools.pairwise(times)] == [True, True]


def test_geminis_wait_is_in_the_body(server):
    wait = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "89.5s"}
    server.handler = in_turn(Raw(429, [{"error": {"code": 429, "details": [{}, wait]}}]))
    with pytest.raises(ModelError, match="a wait of 90 s"):
        call("gemini")
    assert len(server.requests) == 1


def test_a_prompt_that_is_too_long_names_the_setting(server):
    server.handler = in_turn(error(400, "This model's maximum context length is 4096 tokens."))
    with pytest.raises(ModelError, match="context_tokens"):
        call("vllm/m")


def test_retry_after_may_be_a_date_or_nonsense():
    assert 20 < retry_after({"retry-after": formatdate(time.time() + 30, usegmt=True)}) <= 30
    assert retry_after({"retry-after": formatdate(0)}) == 0
    assert [retry_after({"retry-after": text}) for text in ("soon", "-1", "nan", "")] == [None] * 4


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        *((error(status), 3) for status in (408, 409, 429, 500, 529)),
        *((error(status), 1) for status in (400, 402, 403, 404, 422)),
        (Raw(502, "<html>nginx</html>", "text/html"), 3),
        (error(429, code="insufficient_quota"), 1),
        (error(429, "See model-studio/error-code#token-limit", code="insufficient_quota"), 3),
        (error(429, code="1302"), 3),
        (error(429, code="1308"), 1),
        (error(429, details=[{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]), 1),
        (error(500, headers={"X-Should-Retry": "false"}), 1),
        (error(400, headers={"X-Should-Retry": "true"}), 3),
        (error(429, headers={"Retry-After": "86400"}), 1),
        (Raw(307, headers={"Location": "/elsewhere"}), 1),
    ],
)
def test_only_what_may_pass_is_retried(server, reply, requests):
    server.handler = in_turn(reply)
    with pytest.raises(ModelError, match=f"HTTP {reply.status}"):
        call()
    assert len(server.requests) == requests


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("openai", error(401, f"Incorrect API key provided: {KEY[:9]}***{KEY[-4:]}")),
        ("gemini", Raw(400, [{"error": {"code": 400, "message": "API key not valid."}}])),
    ],
)
def test_a_refused_key_is_one_request_and_names_the_variable(server, name, reply):
    server.handler = in_turn(reply)
    with pytest.raises(ModelAuthError, match=f"{name.upper()}_API_KEY.*_BASE_URL") as raised:
        call(name)
    assert KEY[:9] not in str(raised.value)
    assert [headers["Authorization"] for headers in server.headers] == [f"Bearer {KEY}"]


@pytest.mark.parametrize("status", [200, 401, 403, 500])
def test_an_echoed_key_is_in_no_error_or_log(server, caplog, status):
    caplog.set_level(logging.DEBUG)
    server.handler = in_turn(error(status, f"Bad header: Bearer {KEY}"))
    with pytest.raises(ModelError) as raised:
        call()
    assert raised.value.__context__ is None
    assert KEY not in "".join(traceback.format_exception(raised.value)) + caplog.text


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("OPENAI_API_KEY", " "),
        ("OPENAI_API_KEY", "“sk-secret”"),
        ("OPENAI_API_KEY", "sk-secret\nX-Other: 1"),
        ("OPENAI_BASE_URL", "127.0.0.1/v1"),
        ("OPENAI_BASE_URL", "http://127.0.0.1:secret/v1"),
    ],
)
def test_a_faulty_variable_is_named_before_any_request(server, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(UsageError, match=variable) as raised:
        call()
    assert "secret" not in str(raised.value)
    assert server.requests == []


def test_a_self_hosted_server_needs_no_key(server, monkeypatch):
    monkeypatch.setenv("VLLM_BASE_URL", f" {server.url}/\n")
    assert call("vllm/Qwen/Qwen3-8B").model == "vllm/Qwen/Qwen3-8B"
    assert server.paths == ["/v1/chat/completions"]
    assert "Authorization" not in server.headers[0]


def test_a_server_that_has_stopped(server, monkeypatch):
    with ModelServer() as stopped:
        monkeypatch.setenv("OPENAI_BASE_URL", stopped.url)
    with pytest.raises(ModelError, match=r"at 127\.0\.0\.1:\d+ failed after 3 .* cannot connect"):
        call()


@pytest.mark.parametrize("handler", [endless(": ping\n\n"), in_turn(Reply("late", delay=60))])
def test_a_deadline_holds_and_aborts_the_request(server, handler):
    call()
    server.handler = handler
    with pytest.raises(TimeoutError):
        call(on_text=lambda text: None, timeout=0.5)
    assert eventually(lambda: server.aborted == 1)
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("limit", "handler"),
    [
        ("REPLY_SECONDS", in_turn(Reply("late", delay=60))),
        ("REPLY_SECONDS", endless(": ping\n\n")),
        ("STALL_SECONDS", endless(event({"type": "ping"}), [event(delta(content="Par"))])),
    ],
)
def test_a_stalled_reply_times_out_with_no_deadline(server, monkeypatch, limit, handler):
    monkeypatch.setattr(pool, limit, 0.1)
    server.handler = handler
    with pytest.raises(ModelError, match="after 3 requests: timed out"):
        call(on_text=lambda text: None)
    assert eventually(lambda: server.aborted == len(server.requests))


def test_a_stream_left_open_after_its_end_is_an_answer(server, monkeypatch):
    monkeypatch.setattr(pool, "_DRAIN_SECONDS", 0.05)
    server.handler = endless(": ping\n\n", [event(delta("stop", content="Hi")), "data: [DONE]\n\n"])
    assert call(on_text=lambda text: None).text == "Hi"


@pytest.mark.parametrize(
    "handler",
    [
        endless(" " * 2**16, content_type="application/json", delay=0),
        endless("x" * 2**16, delay=0),
        endless(event(delta(content="x" * 100)), delay=0),
    ],
)
def test_an_endless_reply_is_cut_off(server, monkeypatch, handler):
    monkeypatch.setattr(pool, "MAX_REPLY_BYTES", 2**20)
    monkeypatch.setattr(hosted, "MAX_TEXT_CHARACTERS", 1000)
    server.handler = handler
    with pytest.raises(ModelError, match="the reply is over 1"):
        call()
    assert eventually(lambda: server.aborted == 1)


def test_the_providers_limit_holds_across_models(server):
    server.handler = in_turn(Reply("ok", delay=0.1))
    limited = CATALOG.providers[0].model_copy(update={"max_concurrency": 3})
    assert call_many(10, LLMCatalog(providers=(limited,))) == ["ok"] * 10
    assert server.most_in_flight == 3


def test_a_thousand_requests_are_in_flight_at_once(server):
    def handler(body):
        def chunks():
            while len(server.requests) < 1000:
                yield " "
            yield json.dumps({"choices": [{"message": body["messages"][0]}]})

        return Raw(body=chunks(), chunk_delay=0.5)

    server.handler = handler
    assert call_many(1000) == [str(n) for n in range(1000)]
    assert server.most_in_flight == 1000


def test_fallbacks_are_tried_in_turn_past_cycles_and_missing_keys(server, monkeypatch):
    monkeypatch.delenv("ZHIPU_API_KEY")
    catalog = with_fallbacks(
        openai=("deepseek/m", "moonshot/m"), deepseek=("openai/m", "zhipu/m", "deepseek/m")
    )
    too_long = error(429, headers={"Retry-After": "3600"})
    server.handler = in_turn(too_long, error(500), error(500), error(500), Reply("ok"))
    assert call("openai/m", catalog=catalog).model == "moonshot/m"
    assert len(server.requests) == 5


def test_when_every_fallback_fails_each_reason_is_given(server):
    server.handler = in_turn(error(401), error(404, "No such model"))
    with pytest.raises(ModelAuthError, match=r"(?s)OPENAI_API_KEY.*deepseek/m.*No such model"):
        call("openai/m", catalog=with_fallbacks(openai=("deepseek/m",)))


@pytest.mark.parametrize(
    ("name", "batches"), [("text-embedding-3-small", [64, 64, 6]), ("dashscope/e", [10] * 8)]
)
def test_embeddings_are_batched_retried_and_put_in_order(server, name, batches):
    def handler(body):
        data = [{"index": i, "embedding": [int(text), 0.5]} for i, text in enumerate(body["input"])]
        return Raw(body={"data": data[::-1]}) if len(server.requests) > 1 else error(503)

    server.handler = handler
    vectors = engine_loop.wait(embed(name, CATALOG, [str(n) for n in range(70)]))
    assert vectors == [[n, 0.5] for n in range(70)]
    assert [len(body["input"]) for body in server.requests] == batches
    assert set(server.paths) == {"/v1/embeddings"}


@pytest.mark.parametrize("vectors", [[[1.0]], [[1.0], [1.0, 2.0]], [[], []], ["a", "b"]])
def test_faulty_embeddings_are_an_error(server, vectors):
    server.handler = in_turn(Raw(body={"data": [{"embedding": v} for v in vectors]}))
    with pytest.raises(ModelError, match="2 vectors"):
        engine_loop.wait(embed("text-embedding-3-small", CATALOG, ["a", "b"]))


@pytest.mark.parametrize("name", ["openai", "anthropic/any"])
def test_a_chat_model_gives_no_embeddings(server, name):
    with pytest.raises(UsageError, match="gives no embeddings"):
        engine_loop.wait(embed(name, CATALOG, ["a"]))
