"""What runs cost on a server that models Anthropic's cache."""

from dataclasses import replace

import pytest

from crewyard import create_crew
from support.crews import config_folder, edit, three_agents, tool_results
from support.hosted import error
from support.model_server import Reply
from support.protocols import AnthropicCache, as_chat

MODEL = "anthropic/claude-sonnet-5"


def read_page(number: int) -> str:
    """Read one page of the report."""
    return f"Page {number}. " + "Some words of the report. " * 150


def reading(body):
    done = len(tool_results(body))
    return Reply(tool_calls=[("read_page", {"number": done})]) if done < 10 else Reply("Read.")


@pytest.fixture
def serve(server):
    def serve(handler, cache):
        def answer(body):
            reply, (sent, cached) = handler(as_chat(body)), cache.tokens(body)
            return replace(reply, usage=(sent, 40), cached=cached)

        server.handler = answer

    return serve


@pytest.fixture
def single(tmp_path):
    return config_folder(tmp_path, workflow="steps: [execution]")


@pytest.mark.parametrize(("alone", "share"), [(True, 0.35), (False, 0.5)])
def test_a_loop_of_ten_rounds_costs_a_fraction(serve, single, alone, share):
    def usage(cache):
        serve(three_agents(execution=reading), cache)
        crew = create_crew(model=MODEL, config_dir=single if alone else None, tools=[read_page])
        return crew.run("Read it").usage

    cached, plain = usage(AnthropicCache()), usage(AnthropicCache(least_tokens=10**9))
    print(f"Cached, the loop costs {cached.cost_usd / plain.cost_usd:.3f} of what it did")
    assert cached.cost_usd <= share * plain.cost_usd
    assert cached.cached_input_tokens > 4 * cached.cache_write_tokens > 0


def test_a_model_that_calls_past_the_limit_is_then_forbidden_to(server, serve, single):
    def stubborn(body):
        return reading(body | {"messages": []}) if "tool_choice" not in body else Reply("Read.")

    serve(stubborn, AnthropicCache())
    result = create_crew(model=MODEL, config_dir=single, tools=[read_page]).run("Read it")
    assert (result.response[:5], len(result.tool_calls)) == ("Read.", 10)
    assert result.usage.model_calls == len(server.requests) == 12


def test_only_what_is_sent_again_is_written(serve, single):
    serve(three_agents(), AnthropicCache())
    edit(single / "crewai/agents.yaml", "skilled", "skilled and wordy " * 400)
    crew = create_crew(model=MODEL, config_dir=single)
    first, second, third = (crew.run(f"Question {number}").usage for number in range(3))
    assert (first.cache_write_tokens, second.cached_input_tokens) == (0, 0)
    assert third.cached_input_tokens == second.cache_write_tokens > 1024


def test_a_sessions_earlier_turns_are_read_from_the_cache(serve):
    serve(three_agents(), AnthropicCache())
    crew = create_crew(model=MODEL)
    *_, last = (crew.run(f"{n} words " * 800, session_id="s").usage for n in range(6))
    assert last.cached_input_tokens > 0.6 * last.input_tokens


def test_a_server_that_takes_no_marker_at_the_top_gets_one_on_the_last_block(server, serve, single):
    serve(reading, AnthropicCache())
    usual, refusal = server.handler, error(400, "cache_control: Extra inputs are not permitted")
    server.handler = lambda body: refusal if "cache_control" in body else usual(body)
    result = create_crew(model=MODEL, config_dir=single, tools=[read_page]).run("Read it")
    assert result.usage.cached_input_tokens > 0.7 * result.usage.input_tokens
