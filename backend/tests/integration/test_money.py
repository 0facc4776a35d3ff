"""What is charged when requests wait, fail or are held back."""

import asyncio
from collections import Counter

import pytest

from core.llm.providers import breaker
from crewyard import Budget, BudgetExceededError, ModelError, RunTimeoutError, create_crew
from support.crews import MODEL, three_agents
from support.database import sql
from support.model_server import Raw, Reply
from support.waiting import until

DOWN = Raw(503, {"error": {"message": "upstream unavailable"}})


def spent():
    totals = "sum(model_calls), sum(input_tokens + output_tokens), sum(unknown_cost_calls)"
    return tuple(int(n or 0) for n in sql(f"SELECT {totals} FROM crewyard_spend")[0])


async def outcomes(crew, count, **options):
    runs = (crew.arun(f"Question {n}", **options) for n in range(count))
    found = await asyncio.gather(*runs, return_exceptions=True)
    return Counter(getattr(each, "status", type(each)) for each in found)


def crew_with(statement, **options):
    create_crew()
    sql(statement)
    return create_crew(model=MODEL, **options)


async def test_runs_that_time_out_waiting_for_a_slot_are_not_charged(model_server):
    model_server.handler = three_agents(delay=60)
    limit = "UPDATE crewyard_providers SET max_concurrency = 3"
    crew = crew_with(limit, daily_budget=Budget(model_calls=50))
    assert await outcomes(crew, 50, timeout=3) == {RunTimeoutError: 50}
    await until(lambda: spent()[0] == len(model_server.requests))
    # As the first runs end, their slots may go to others that have a moment left.
    assert 3 <= len(model_server.requests) < 45
    model_server.handler = three_agents()
    assert (await crew.arun("And now?")).status == "completed"


async def test_nor_are_those_that_time_out_waiting_to_retry(model_server):
    model_server.handler = lambda _: Raw(429, {}, headers={"Retry-After": "30"})
    crew = create_crew(daily_budget=Budget(model_calls=20))
    assert await outcomes(crew, 20, timeout=3) == {RunTimeoutError: 20}
    await until(lambda: spent() == (0, 0, 0))


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        (Reply("", usage=(3000, 300)), 3),
        (Reply("No", usage=(3000, 300), finish_reason="content_filter"), 1),
    ],
)
def test_replies_that_are_no_answer_are_charged(model_server, reply, requests):
    model_server.handler = lambda _: reply
    crew = create_crew(daily_budget=Budget(tokens=3000))
    with pytest.raises(ModelError):
        crew.run("Question")
    assert spent() == (requests, 3300 * requests, 0) and len(model_server.requests) == requests
    with pytest.raises(BudgetExceededError):
        crew.run("Question")


def test_a_stream_that_breaks_off_is_charged_by_an_estimate(model_server):
    begun = 'data: {"choices": [{"delta": {"content": "The first half"}}]}\n\n'
    model_server.handler = lambda _: Raw(200, iter([begun]), "text/event-stream")
    with pytest.raises(ModelError, match="stream ended"):
        create_crew().run("Question")
    assert spent() == (3, 0, 3) and sql("SELECT estimated_tokens FROM crewyard_spend")[0][0] > 300


def with_a_fallback():
    return crew_with("""UPDATE crewyard_models SET fallbacks = '["openai/gpt-4o"]'
                        WHERE name = 'gpt-4o-mini'""")


def first_model_gives(reply):
    return lambda body: reply if body["model"] == "gpt-4o-mini" else three_agents("chat")(body)


def test_each_model_of_a_chain_is_charged_for_its_own(model_server):
    model_server.handler = first_model_gives(Reply("No", finish_reason="content_filter"))
    result = with_a_fallback().run("Question")
    asked = Counter(f"openai/{body['model']}" for body in model_server.requests)
    assert dict(sql("SELECT model, model_calls FROM crewyard_spend")) == asked and len(asked) == 2
    assert result.usage.input_tokens == 100 * asked.total()


async def test_a_model_that_is_down_is_left_alone_until_it_is_back(model_server, monkeypatch):
    monkeypatch.setattr(breaker, "WAIT_SECONDS", 0)
    model_server.handler = lambda _: DOWN
    crew = crew_with("UPDATE crewyard_providers SET max_concurrency = 4")
    assert await outcomes(crew, 100) == {ModelError: 100}
    assert len(model_server.requests) < 25 and spent() == (0, 0, 0)
    monkeypatch.setattr(breaker, "WAIT_SECONDS", 30)
    model_server.handler = three_agents()
    assert await outcomes(crew, 20) == {"completed": 20}


async def test_runs_go_straight_to_the_fallback_of_a_model_that_is_down(model_server):
    model_server.handler = first_model_gives(DOWN)
    crew = with_a_fallback()
    assert await outcomes(crew, 10) == {"completed": 10}
    model_server.requests.clear()
    assert await outcomes(crew, 50) == {"completed": 50}
    assert sum(body["model"] == "gpt-4o-mini" for body in model_server.requests) < 25
