import re

import pytest

from crewyard import GuardrailError, UsageError, run_context
from support.crews import config_folder
from support.shop import (
    ACTION,
    CHAT,
    REFUND,
    TICKET,
    Ticket,
    events_of,
    prompt,
    refund_tool,
    says,
    scripted,
    shown,
)


def mask(text):
    return re.sub(r"\d{8}", "[card]", text)


def test_a_rewritten_message_is_all_that_models_and_later_turns_see(paid, cli):
    seen = []

    async def note(text):
        seen.append((text, run_context().user_id))

    script = (ACTION, REFUND, "Ok", says(), CHAT, says())
    crew, model = scripted(*script, tools=[refund_tool(paid)], input_guardrails=[mask, note])
    paused = crew.run("Refund to 12345678", user_id="ada", session_id="s")
    crew.resume(paused.run_id, approve=True)
    crew.run("Thanks", user_id="ada", session_id="s")
    assert seen == [("Refund to [card]", "ada"), ("Thanks", "ada")] and paused.message == seen[0][0]
    assert all("[card]" in prompt(r) and "12345678" not in prompt(r) for r in model.requests)
    assert "12345678" not in cli("runs", "show", paused.run_id, "--json").out


def test_a_history_that_the_host_sends_is_guarded_too():
    guardrails = [mask, lambda text: "forbidden" not in text]
    crew, model = scripted(CHAT, says(), input_guardrails=guardrails)
    crew.run("Hi", history=[("Card 12345678", "Ok"), ("A forbidden thing", "No")])
    assert [message["content"] for message in model.requests[0].messages[1:-1]] == [
        "Card [card]",
        "Ok",
    ]


def refuse(text):
    raise GuardrailError("Not our subject.")


@pytest.mark.parametrize("side", ["input", "output"])
@pytest.mark.parametrize(
    ("guardrail", "words"),
    [
        (lambda text: False, "blocked the run"),
        (refuse, "^Not our subject.$"),
        (lambda text: {}["hunter2"], "failed with KeyError, so the run was stopped.$"),
        (lambda text: 0, "returned a int"),
        (lambda text: (False, "Too rude"), "Too rude"),
    ],
)
@pytest.mark.one_pass
def test_a_guardrail_that_objects_or_breaks_stops_the_run(side, guardrail, words):
    crew, model = scripted(CHAT, *[says()] * 4, **{f"{side}_guardrails": [guardrail]})
    with pytest.raises(GuardrailError, match=words) as error:
        crew.run("Hi")
    assert error.value.run_id and (side == "output" or model.requests == [])


def test_a_retry_repeats_no_tool_and_nothing_unchecked_is_streamed(paid):
    def no_promise(text):
        return (False, "Promise nothing.") if "promise" in text else (True, text)

    drafts = (says("I promise it"), says("Sent to 12345678", next_steps=["Check 12345678"]))
    tools, guardrails = [refund_tool(paid, approval=False)], [no_promise, mask]
    crew, model = scripted(ACTION, REFUND, "Ok", *drafts, tools=tools, output_guardrails=guardrails)
    events = events_of(crew.stream("Refund A1"))
    result = events[-1].result
    assert (shown(events), result.response, result.next_steps) == (
        ["Sent to [card]"],
        "Sent to [card]",
        [],
    )
    assert "Promise nothing." in model.requests[-1].messages[-1]["content"] and len(paid) == 1


def test_a_guardrail_of_two_arguments_sees_the_typed_output():
    def urgent(text, ticket):
        return ticket.priority == "P1" or (False, "It is urgent.")

    drafts = (says(data=TICKET), says(data=TICKET | {"priority": "P1"}))
    crew, _ = scripted(CHAT, *drafts, output_guardrails=[urgent])
    assert crew.run("Fire!", output_type=Ticket).output.priority == "P1"


def test_quotes_from_the_documents_are_guarded(tmp_path):
    (tmp_path / "bank.md").write_text("The refund account number is 12345678.")
    script = ({"type": "question"}, "Ok", says("It is 999."))
    crew, _ = scripted(
        *script, knowledge=tmp_path / "bank.md", output_guardrails=[mask], answer_check="enforce"
    )
    assert "number is [card]" in crew.run("What is the refund account number?").response


def test_a_crew_without_the_guardrails_does_not_go_on(paid):
    tools = [refund_tool(paid)]
    run_id = scripted(ACTION, REFUND, tools=tools, output_guardrails=[mask])[0].run("Refund").run_id
    with pytest.raises(UsageError, match="began with output guardrails"):
        scripted(tools=tools)[0].resume(run_id, approve=True)
    crew, _ = scripted("Ok", says("To 12345678"), tools=tools, output_guardrails=[mask])
    assert crew.resume(run_id, approve=True).response == "To [card]"


def test_on_crewais_executor(tmp_path):
    folder = config_folder(tmp_path, workflow="executor: crewai\nsteps: [execution]")
    both = {"input_guardrails": [mask], "output_guardrails": [mask]}
    crew, model = scripted("To 87654321", config_dir=folder, **both)
    assert shown(events_of(crew.stream("From 12345678"))) == ["To [card]"]
    assert "From [card]" in prompt(model.requests[0])


def test_whatif_replays_what_the_guardrails_did(cli, model_server):
    both = {"input_guardrails": [mask], "output_guardrails": [mask]}
    scripted(CHAT, says("To 87654321"), **both)[0].run("From 12345678")
    [run] = cli("whatif", "--json").json["runs"]
    assert (run["changed"], run["new"]["response"]) == (False, "To [card]")
