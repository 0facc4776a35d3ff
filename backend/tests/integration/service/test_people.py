"""An approver's edits, and questions to the user."""

import pytest

from crewyard import RunConflictError, UsageError, ask_user, run_context, tool
from crewyard.testing import call, tool_context
from support.crews import config_folder, edit
from support.shop import ACTION, REFUND, prompt, refund_tool, says, scripted


def test_the_edited_call_is_what_runs_and_all_are_told(paid, cli):
    crew, model = scripted(ACTION, REFUND, "Ok", says(), tools=[refund_tool(paid)])
    run_id = crew.run("Refund A1").run_id
    done = crew.resume(run_id, approve=True, arguments={"cents": 400})
    [made] = done.tool_calls
    assert (paid, made.arguments["cents"], made.original_arguments["cents"]) == (
        [("A1", 400)],
        400,
        900,
    )
    assert 'It ran with {"cents":400' in prompt(model.requests[2])
    assert "as edited by the person" in prompt(model.requests[3])
    assert '"edited"' in cli("runs", "show", run_id, "--json").out
    assert crew.resume(run_id, approve=True, arguments={"cents": 400}) == done
    with pytest.raises(RunConflictError):
        crew.resume(run_id, approve=True, arguments={"cents": 1})


@pytest.mark.parametrize(
    ("decision", "words"),
    [
        (
            {"approve": True, "arguments": {"cents": "lots"}},
            "cents: Input should be a valid integer",
        ),
        ({"approve": True, "arguments": {"cent": 4}}, "cent: Extra inputs"),
        ({"approve": True, "arguments": [4]}, "must map names"),
        ({"approve": False, "arguments": {"cents": 4}}, "approve=True"),
        ({"arguments": {"cents": 4}}, "approve=True"),
    ],
)
def test_a_bad_edit_leaves_the_run_waiting(paid, decision, words):
    crew, _ = scripted(ACTION, REFUND, tools=[refund_tool(paid)])
    paused = crew.run("Refund A1")
    with pytest.raises(UsageError, match=words):
        crew.resume(paused.run_id, **decision)
    assert (crew.paused(), paid) == ([paused], [])


def test_of_several_calls_an_edit_names_one(paid):
    both = [REFUND, call("refund", order_id="B2", cents=1)]
    crew, _ = scripted(ACTION, both, "Ok", says(), tools=[refund_tool(paid)])
    paused = crew.run("Refund both")
    with pytest.raises(UsageError, match="several calls"):
        crew.resume(paused.run_id, approve=True, arguments={"cents": 2})
    crew.resume(
        paused.run_id, approve=True, arguments={"cents": 2}, call_id=paused.tool_calls[1].id
    )
    crew.resume(paused.run_id, approve=True)
    assert paid == [("B2", 2), ("A1", 900)]


def test_an_edit_outlives_a_failure_before_the_call(paid):
    made = iter([1, 0, 1])
    script = (ACTION, REFUND, "Ok", says())
    crew, _ = scripted(*script, tools=[refund_tool(paid)], deps=lambda _: 1 / next(made))
    run_id = crew.run("Refund A1").run_id
    with pytest.raises(Exception, match="deps"):
        crew.resume(run_id, approve=True, arguments={"cents": 400})
    crew.resume(run_id)
    assert paid == [("A1", 400)]


@pytest.mark.parametrize("executor", ["crewyard", "crewai"])
def test_the_built_in_tool_pauses_for_an_answer(tmp_path, executor):
    folder = config_folder(tmp_path, workflow=f"executor: {executor}\nsteps: [execution]")
    edit(folder / "crewai/agents.yaml", "execution:\n", "execution:\n  tools: [ask_user]\n")
    crew, model = scripted(
        call("ask_user", question="Which colour?"), "Blue it is.", config_dir=folder
    )
    paused = crew.run("Order a kettle")
    assert (paused.status, paused.tool_calls[0].question) == ("awaiting_input", "Which colour?")
    assert "Which colour?" in paused.response and crew.resume(paused.run_id) == paused
    with pytest.raises(RunConflictError, match="waits for an answer"):
        crew.resume(paused.run_id, approve=True)
    assert crew.resume(paused.run_id, answer="The blue one").response == "Blue it is."
    assert "The blue one" in prompt(model.requests[1])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_tool_asks_twice_after_its_approval_and_acts_once(paid, is_async):
    keys = set()

    def order() -> str:
        keys.add(run_context().idempotency_key)
        try:
            paid.append((ask_user("Which colour?"), ask_user("How many?")))
        except Exception:
            return "swallowed"
        return "Ordered"

    async def order_async() -> str:
        return order()

    tools = [tool(order_async if is_async else order, name="order", approval=True)]
    crew, _ = scripted(ACTION, call("order"), "Ok", says(), tools=tools)
    run_id = crew.run("Order one").run_id
    first = crew.resume(run_id, approve=True).tool_calls[0]
    assert crew.resume(run_id, answer="Blue", call_id=first.id).response == "How many?"
    with pytest.raises(RunConflictError, match="not waiting on that answer"):
        crew.resume(run_id, answer="Blue", call_id=first.id)
    assert crew.resume(run_id, answer="2").tool_calls[0].output == "Ordered"
    assert (paid, len(keys)) == ([("Blue", "2")], 1)


def test_an_answer_does_not_hold_for_a_question_that_has_changed(paid):
    prices = iter([10, 99, 99])

    def buy() -> str:
        paid.append(ask_user(f"Pay {next(prices)}?"))
        return "Bought"

    crew, _ = scripted(ACTION, call("buy"), tools=[buy])
    assert (crew.resume(crew.run("Buy").run_id, answer="yes").response, paid) == ("Pay 99?", [])


def test_an_approval_answers_no_question_and_an_answer_approves_nothing(paid):
    both = [REFUND, call("ask_user", question="Why?")]
    crew, _ = scripted(
        ACTION, both, "Ok", says(), ACTION, both, tools=[refund_tool(paid), ask_user]
    )
    run_id = crew.run("Refund A1").run_id
    assert crew.resume(run_id, approve=True).status == "awaiting_input"
    assert crew.resume(run_id, answer="Broken").status == "completed"
    assert crew.resume(crew.run("Again").run_id, answer="So").status == "awaiting_approval"
    assert len(paid) == 1


def test_a_tool_can_be_tested_alone():
    with tool_context(user_id="ada", deps=7, answer=str.upper):
        assert (run_context().user_id, run_context().deps, ask_user("why")) == ("ada", 7, "WHY")
    with pytest.raises(UsageError, match="only inside a tool"):
        ask_user("why")
