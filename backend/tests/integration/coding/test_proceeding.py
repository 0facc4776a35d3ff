"""Only a task that was drafted is ever ticked, whatever happens in between."""

import asyncio
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from crewyard import CodingAssistant, ModelError, RunConflictError, RunTimeoutError
from support.coding import PLAN, THREE, drafted, write
from support.crews import edit
from support.model_server import Raw, Reply
from support.waiting import wait_until

REFUSED = Raw(400, {"error": {"message": "no"}})


@pytest.fixture
def assistant(agents, project):
    """With Store/Load drafted."""
    assistant = CodingAssistant(write(project, {PLAN: THREE}))
    first = assistant.run("next")
    assert (first.ticked, first.draft.task) == (None, "Store/Load")
    return assistant


def step(assistant, message="next"):
    result = assistant.run(message)
    return result.ticked, result.draft and result.draft.task


def test_to_the_end_of_the_plan_over_several_days(assistant, agents, project):
    assert step(CodingAssistant(project), "继续") == ("Store/Load", "Store/Save")
    assert step(CodingAssistant(project), "no errors, next") == ("Store/Save", "CLI/Parse")
    assert step(CodingAssistant(project)) == ("CLI/Parse", None)
    last = CodingAssistant(project).run("next")
    assert (last.response, last.task) == ("Every task in the plan is done.", None)
    done = "* Store [2/2]\n- [X] Load\n- [X] Save\n* CLI [100%]\n- [X] Parse\n"
    assert (project / PLAN).read_text() == done
    assert [role for role, _ in agents.asked] == ["drafting"] * 3


@pytest.mark.parametrize(
    ("old", "new", "expected", "said"),
    [
        ("[ ] Load", "[X] Load", (None, "Store/Save"), "had ticked it already"),
        ("[ ] Save", "[X] Save", ("Store/Load", "CLI/Parse"), "Ticked"),
        ("Load", "Load from disk", ("Store/Load from disk", "Store/Save"), "Ticked"),
        ("* Store", "* Storage", ("Storage/Load", "Storage/Save"), "Ticked"),
        ("Load\n- [ ] Save", "Save\n- [ ] Load", ("Store/Load", "Store/Save"), "Ticked"),
        ("- [ ] Load", "- [ ] Design\n- [ ] Load", ("Store/Load", "Store/Design"), "Ticked"),
        ("- [ ] Load\n", "", (None, "Store/Save"), "no longer in the plan"),
        ("Load", "Encrypt", (None, "Store/Encrypt"), "no longer in the plan"),
        ("Load\n", "Load\n  - [ ] Open\n", (None, "Store/Load/Open"), "no longer in the plan"),
        (THREE, "", (None, None), "no plan"),
    ],
)
def test_after_an_edit_by_hand(assistant, project, old, new, expected, said):
    edit(project / PLAN, old, new)
    result = assistant.run("next")
    assert (result.ticked, result.draft and result.draft.task) == expected
    assert said in result.response
    assert sum(task.done for task in result.plan) == bool(result.ticked) + ("[X]" in new)


def test_a_task_that_is_unticked_is_drafted_again(assistant, project):
    step(assistant)
    edit(project / PLAN, "[X] Load", "[ ] Load")
    assert step(assistant) == ("Store/Save", "Store/Load")


@pytest.mark.parametrize("message", ["next: the tests fail", "继续，但是报错了"])
def test_a_plain_failure_is_revised_and_not_ticked(assistant, agents, project, message):
    assert step(assistant, message) == (None, "Store/Load")
    assert (project / PLAN).read_text() == THREE and not agents.prompts("intent")
    assert (
        message in (prompt := agents.prompts("drafting")[-1])
        and "A design for Store/Load" in prompt
    )
    assert step(assistant) == ("Store/Load", "Store/Save")


def test_feedback_that_the_intent_agent_reads(assistant, agents, project):
    agents.intent = {"command": "proceed", "reports_failure": True, "confidence": 0.9}
    assert step(assistant, "go on, though I get KeyError: {name}") == (None, "Store/Load")
    agents.intent = {"command": "proceed", "confidence": 0.3}
    assert assistant.run("hmm").status == "needs_clarification"
    assert (project / PLAN).read_text() == THREE
    agents.intent = {"command": "proceed", "confidence": 0.9}
    assert step(assistant, "next, but use pathlib") == ("Store/Load", "Store/Save")
    step(CodingAssistant(project))
    assert "- next, but use pathlib" in agents.prompts("drafting")[-1]
    assert "- go on, though" not in agents.prompts("drafting")[-1]


@pytest.mark.parametrize(
    ("reply", "error"),
    [(REFUSED, ModelError), (Reply(" "), ModelError), (Reply("late", delay=30), RunTimeoutError)],
)
def test_a_draft_that_fails_after_the_tick(assistant, agents, reply, error):
    agents.drafting, usual = reply, agents.drafting
    with pytest.raises(error):
        assistant.run("next", timeout=1.5 if error is RunTimeoutError else None)
    agents.drafting = usual
    assert step(assistant) == (None, "Store/Save")


def test_leaving_a_stream_cancels_the_draft_and_keeps_the_tick(assistant, agents):
    async def leave():
        async for event in assistant.stream("next"):
            if "slow" in event.text:
                break

    agents.drafting = [Reply("slow " * 200, chunk_delay=0.05), agents.drafting]
    asyncio.run(leave())
    assert step(assistant) == (None, "Store/Save")


def test_a_turn_is_not_resumed_over_a_later_one(assistant, agents, project):
    agents.drafting = [REFUSED, agents.drafting]
    with pytest.raises(ModelError) as failure:
        assistant.run("next")
    step(assistant)
    edit(project / PLAN, "[X] Load", "[ ] Load")
    with pytest.raises(RunConflictError, match="later turn"):
        assistant.resume(failure.value.run_id)
    assert "[X]" not in (project / PLAN).read_text()


def test_a_killed_turn_is_resumed_with_one_tick(assistant, agents, project, cli):
    agents.drafting = [Reply("never", delay=60), agents.drafting]
    command = [sys.executable, "-m", "crewyard", "code", "next", "--project", project]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(agents.asked) == 2)
        with pytest.raises(RunConflictError, match="is at work on this project"):
            assistant.run("next")
        assert assistant.run("plan").plan[0].done
        process.send_signal(signal.SIGKILL)
    (run,) = cli("runs", "list", "--status", "running", "--json").json
    result = cli("runs", "resume", run["run_id"], "--json").json
    assert (result["ticked"], result["draft"]["task"]) == ("Store/Load", "Store/Save")
    assert (project / PLAN).read_text().count("[X]") == 1
    assert "Draft for Store/Save" in cli("runs", "resume", run["run_id"]).out
    assert len(agents.asked) == 3


def test_several_terminals_that_say_next_at_once_tick_one_task(assistant, agents, project):
    def attempt(each):
        try:
            return each.run("next").ticked
        except RunConflictError:
            return None

    agents.drafting = lambda body: Reply(drafted(body), delay=0.2)
    with ThreadPoolExecutor(4) as pool:
        ticked = list(pool.map(attempt, [CodingAssistant(project) for _ in range(4)]))
    assert list(filter(None, ticked)) == ["Store/Load"]
    assert (project / PLAN).read_text().count("[X]") == 1


def test_a_draft_from_another_terminal_is_shown_before_it_is_ticked(assistant, project):
    step(CodingAssistant(project))
    assert step(assistant) == (None, "Store/Save")
    assert step(assistant) == ("Store/Save", "CLI/Parse")


def test_tenants_and_a_purge_leave_no_draft_to_tick(assistant, project, cli):
    assert step(CodingAssistant(project, tenant_id="acme")) == (None, "Store/Load")
    cli("runs", "purge", "--tenant", "acme")
    assert step(CodingAssistant(project, tenant_id="acme")) == (None, "Store/Load")
    assert step(assistant) == ("Store/Load", "Store/Save")
