import json

import pytest

from crewyard import GuardrailError, ModelError, create_crew, init_data
from crewyard.testing import call
from support.crews import MODEL, config_folder, edit, text_of, three_agents
from support.database import sql
from support.model_server import Raw, Reply, in_turn
from support.shop import ACTION, CHAT, REFUND, TICKET, Ticket, refund_tool, says, scripted

S = {"session_id": "s"}


def history(request):
    return "\n".join(message["content"] for message in request.messages[1:-1])


def test_a_turn_that_waits_for_approval_is_in_the_history_until_it_has_run(paid):
    script = (ACTION, REFUND, CHAT, says(), "Ok", says("Refunded."), CHAT, says())
    crew, model = scripted(*script, tools=[refund_tool(paid)])
    paused = crew.run("Refund A1", **S)
    crew.run("Any news?", **S)
    waiting = history(model.requests[2])
    assert 'refund {"cents":900,"order_id":"A1"} -> not run yet' in waiting
    assert "Do not make its call a second time" in waiting
    crew.resume(paused.run_id, approve=True, arguments={"cents": 400})
    crew.run("And now?", **S)
    after = history(model.requests[-1])
    assert "Refunded 400 cents" in after and "as edited" in after and "waiting" not in after


def test_a_failed_or_stopped_turn_says_what_its_tools_did(paid):
    filed = call("file_it")
    script = (ACTION, filed, ModelError("down"), ACTION, REFUND, CHAT, says())

    def file_it() -> str:
        return "Filed as T-9"

    crew, model = scripted(*script, tools=[file_it, refund_tool(paid)])
    with pytest.raises(ModelError):
        crew.run("File it", **S)
    crew.cancel(crew.run("Refund A1", **S).run_id)
    crew.run("Was it filed?", **S)
    text = history(model.requests[-1])
    assert "file_it {} -> Filed as T-9" in text and '"A1"} -> never run' in text
    assert text.count("stopped before there was a reply") == 2


def test_a_call_that_a_crash_cut_short_may_have_taken_effect(paid):
    crew, model = scripted(ACTION, REFUND, CHAT, says(), tools=[refund_tool(paid)])
    crew.run("Refund A1", **S)
    sql("UPDATE crewyard_runs SET status = 'running'")
    sql("UPDATE crewyard_entries SET status = 'started' WHERE kind = 'tool'")
    crew.run("Well?", **S)
    assert "may have taken effect" in history(model.requests[-1])


def test_a_tools_result_and_the_data_are_in_later_prompts():
    def products() -> list[str]:
        return ["kettle K1", "toaster T2"]

    first = says("Two were found.", data=TICKET, next_steps=["Order one"])
    crew, model = scripted(
        ACTION, call("products"), "Two", first, ACTION, "Ok", says(), tools=[products]
    )
    crew.run("What is there?", output_type=Ticket, **S)
    crew.run("Order the second one", **S)
    for request in model.requests[4:]:
        assert all(text in history(request) for text in ("toaster T2", "Broken lid", "Order one"))


def test_a_blocked_message_is_in_no_later_prompt():
    crew, model = scripted(CHAT, says(), input_guardrails=[lambda text: "secret" not in text])
    with pytest.raises(GuardrailError):
        crew.run("A secret", **S)
    crew.run("Hello", **S)
    assert history(model.requests[0]) == ""


@pytest.fixture
def small(model_server):
    """A model of 8,000 tokens, whose provider counts a token for so many characters."""
    init_data()
    sql("UPDATE crewyard_models SET context_tokens = 8000 WHERE name = 'gpt-4o-mini'")

    def serve(crew, characters=4.0):
        def handler(body):
            if len(text_of(body)) / characters > 8000:
                return Raw(
                    400, {"error": {"message": "This model's maximum context length is 8000"}}
                )
            if "replaced by\nyour summary" in text_of(body):
                return Reply(f"SUMMARY of {text_of(body).count('user: ')} turns")
            return crew(body)

        model_server.handler = handler

    return serve


@pytest.mark.parametrize(("word", "characters"), [("row ", 4.0), ("row ", 2.2), ("订单", 1.0)])
def test_a_large_tool_result_after_many_turns_fits_a_small_context(small, word, characters):
    def export() -> str:
        return word * 10_000

    crew = create_crew(model=MODEL, tools=[export])
    small(three_agents("chat", answer="Fine. " * 60))
    for number in range(14):
        crew.run(f"Message {number}. " + "Some words. " * 30, **S)
    work = in_turn(Reply(tool_calls=[("export", {})]), Reply("Exported."))
    small(three_agents(execution=work), characters)
    result = crew.run("Export it all", **S)
    assert (result.status, len(result.tool_calls)) == ("completed", 1)
    assert any("left out, to fit" in warning for warning in result.warnings)


def test_old_turns_are_summarised_now_and_then_and_the_prefix_stays_between(small, model_server):
    small(three_agents("chat", answer="Fine. " * 100))
    crew, openings, summarised = create_crew(model=MODEL), [], []
    for number in range(24):
        result = crew.run(f"Message {number}. " + "Some words. " * 50, **S)
        openings.append(model_server.requests[-1]["messages"][:-1])
        summarised += [number] if result.warnings else []
        assert result.usage.model_calls == 2 + bool(result.warnings)
    changed = [n for n in range(1, 24) if openings[n][: len(openings[n - 1])] != openings[n - 1]]
    assert changed == summarised and len(summarised) == 2
    last = json.dumps(openings[-1])
    assert "SUMMARY of" in last and "Message 22." in last and "Message 0." not in last
    second = [text_of(body) for body in model_server.requests if "your summary" in text_of(body)][1]
    assert "SUMMARY of" in second and "Message 0." not in second


def test_a_paused_turn_is_never_summarised_away(small, model_server, paid):
    crew, refund = (
        create_crew(model=MODEL, tools=[refund_tool(paid)]),
        {"order_id": "A1", "cents": 5},
    )
    small(three_agents(calls=[("refund", refund)]))
    paused = crew.run("Refund A1", **S)
    small(three_agents("chat", answer="Fine. " * 400))
    assert any(crew.run("Some words. " * 200, **S).warnings for _ in range(5))
    assert "not run yet" in text_of(model_server.requests[-1])
    small(three_agents(calls=[("refund", refund)]))
    crew.resume(paused.run_id, approve=True)
    crew.run("And?", **S)
    assert "Refunded 5 cents" in text_of(model_server.requests[-1])


def test_a_run_that_summarised_resumes_without_asking_again(small, model_server, paid):
    crew = create_crew(model=MODEL, tools=[refund_tool(paid)])
    small(three_agents("chat"))
    crew.run("Long " * 5000, **S)
    small(three_agents(calls=[("refund", {"order_id": "A1", "cents": 5})]))
    paused, before = crew.run("Refund A1", **S), len(model_server.requests)
    done = crew.resume(paused.run_id, approve=True)
    assert (len(model_server.requests) - before, done.usage.model_calls) == (2, 5)
    assert "summarised" in done.warnings[0]


def test_a_history_that_the_host_keeps_is_cut_with_a_warning(small):
    small(three_agents("chat"))
    result = create_crew(model=MODEL).run("Hi", history=[("Words. " * 500, "Ok")] * 20)
    assert result.usage.model_calls == 2 and "left out" in result.warnings[0]


def test_whatif_keeps_the_summary_that_a_run_had(small, model_server, cli, tmp_path):
    small(three_agents("chat", answer=lambda body: str("in verse" in text_of(body))))
    crew = create_crew(model=MODEL, config_dir=(folder := config_folder(tmp_path)))
    crew.run("Long " * 5000, **S)
    assert "summarised" in crew.run("It is summarised now", **S).warnings[0]
    crew.run("And the summary is used again", **S)
    edit(folder / "crewai/agents.yaml", "well-structured and actionable", "in verse")
    model_server.requests.clear()
    runs = cli("whatif", "--last", 2, "--json").json["runs"]
    assert [(run["new"]["response"], run["asked_again"]) for run in runs] == [
        ("True", ["organization"])
    ] * 2
    assert ["SUMMARY of" in text_of(body) for body in model_server.requests] == [True, True]
