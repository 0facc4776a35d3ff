"""A resumed run keeps the prompts that it began with, and accounts for every call."""

import json

import pytest

from core.agent.crewai import adapter
from crewyard import UsageError, create_crew, tool
from support.cli import python
from support.crews import text_of, three_agents, tool_results
from support.database import sql
from support.model_server import Reply


@pytest.fixture
def crew_of(model_server, paid):
    """The model sends a mail, and then asks for a refund, which needs approval."""

    def send_mail(to: str) -> str:
        paid.append("mail")
        return "sent"

    @tool(approval=True)
    def refund(amount: int) -> str:
        paid.append("refund")
        return "refunded"

    def execution(body):
        rounds = [("send_mail", {"to": "ada"}), ("refund", {"amount": 5})]
        done = len(tool_results(body))
        return Reply(tool_calls=[rounds[done]]) if done < 2 else Reply("Both are done.")

    model_server.handler = three_agents(execution=execution)
    return lambda: create_crew(tools=[send_mail, refund])


def change_stored_config(change):
    [(body,)] = sql("SELECT body FROM crewyard_configs")
    change(config := json.loads(body))
    sql("UPDATE crewyard_configs SET hash = 'other', body = :body", body=json.dumps(config))
    sql("UPDATE crewyard_runs SET config_hash = 'other'")


def reword_crewai(monkeypatch):
    from crewai.utilities.i18n import I18N

    original = I18N.slice
    monkeypatch.setattr(I18N, "slice", lambda self, name: original(self, name).replace(":", " :"))


def as_in_the_first_release(config):
    del config["format"], config["prompt_format"]


@pytest.mark.parametrize("stored_as", [lambda config: None, as_in_the_first_release])
def test_a_space_in_crewais_wording_changes_nothing(
    crew_of, model_server, paid, monkeypatch, stored_as
):
    with monkeypatch.context() as then:
        if stored_as is as_in_the_first_release:
            adapter.load()
            then.setattr("core.agent.crewai.adapter.objects.PROMPT_VERSION", 1)
        paused = crew_of().run("Refund Ada")
    change_stored_config(stored_as)
    reword_crewai(monkeypatch)
    done = (crew := crew_of()).resume(paused.run_id, approve=True)
    assert (done.status, done.warnings, paid) == ("completed", [], ["mail", "refund"])
    assert [call.name for call in done.tool_calls] == ["send_mail", "refund"]
    assert len(model_server.requests) == 5
    assert "Current Task :" not in json.dumps(model_server.requests)
    crew.run("A new run")
    assert "Current Task :" in text_of(model_server.requests[-1])


def test_a_recording_keeps_its_prompts_too(model_server, cli, tmp_path, monkeypatch):
    import crewai

    model_server.handler = three_agents("chat", answer="Hello.")
    (tmp_path / "cases.yaml").write_text(
        "cases: [{name: a, message: Hi, expect: {contains: Hello}}]"
    )
    cli("eval", "cases.yaml", "--record")
    [stored] = json.loads((tmp_path / "cases.recording.json").read_text())["blueprints"].values()
    assert (stored["format"], stored["prompt_format"]["crewai"]) == (3, crewai.__version__)
    reword_crewai(monkeypatch)
    assert "1 passed" in cli("eval", "cases.yaml", "--replay").out


def diverge(model_server):
    """The journal no longer answers, and the model now calls no tool."""
    sql("DELETE FROM crewyard_entries WHERE kind = 'model'")
    model_server.handler = three_agents(answer="All done.")


@pytest.mark.parametrize(
    ("message", "says"), [("Refund Ada", "did not run"), ("给艾达退款", "没有执行")]
)
async def test_an_approved_call_that_is_not_reached_is_reported(
    crew_of, model_server, paid, message, says
):
    crew = crew_of()
    paused = await crew.arun(message)
    diverge(model_server)
    events = [event async for event in crew.stream_resume(paused.run_id, approve=True)]
    done = events[-1].result
    assert (done.status, paid) == ("needs_clarification", ["mail"])
    calls = [(call.name, call.status, call.output) for call in done.tool_calls]
    assert calls == [("send_mail", "completed", "sent"), ("refund", "failed", None)]
    assert ("send_mail" in done.warnings[0], says in done.warnings[1]) == (True, True)
    assert "".join(event.text for event in events) == done.response
    assert all(warning in done.response for warning in done.warnings)


def test_a_call_that_ran_and_is_not_reached_is_in_the_result(crew_of, model_server):
    crew = crew_of()
    paused = crew.run("Refund Ada")
    diverge(model_server)
    done = crew.resume(paused.run_id, approve=False)
    assert (done.status, [call.name for call in done.tool_calls]) == ("completed", ["send_mail"])
    assert "send_mail" in done.warnings[0]


def test_a_call_that_may_have_run_keeps_the_run_from_completing(crew_of, model_server):
    crew = crew_of()
    paused = crew.run("Refund Ada")
    diverge(model_server)
    sql("UPDATE crewyard_entries SET status = 'started', result = NULL WHERE name = 'send_mail'")
    done = crew.resume(paused.run_id, approve=False)
    assert (done.status, done.tool_calls[0].is_pending) == ("needs_clarification", False)
    assert "may have taken effect" in done.response


@pytest.mark.parametrize(
    "change",
    [lambda config: config.update(format=99), lambda c: c["prompt_format"].update(version=99)],
)
def test_a_run_of_a_later_release_is_refused_and_stays_paused(crew_of, paid, change):
    crew = crew_of()
    paused = crew.run("Refund Ada")
    change_stored_config(change)
    with pytest.raises(UsageError, match="later version of Crewyard"):
        crew.resume(paused.run_id, approve=True)
    assert ([run.run_id for run in crew.paused()], paid) == ([paused.run_id], ["mail"])


BUSY_HOST = """
import logging, os, sys, threading, warnings
import crewyard, dotenv

def configure():
    logging.basicConfig(level=logging.INFO)
    logging.root.addHandler(logging.NullHandler())
    warnings.filterwarnings("ignore", "the host's own")
    dotenv.load_dotenv(sys.argv[1])

class DuringTheImport:
    def find_spec(self, name, path=None, target=None):
        if name == "crewai.task":
            thread = threading.Thread(target=configure)
            thread.start()
            thread.join()

sys.meta_path.insert(0, DuringTheImport())
crewyard.create_crew(model="openai/gpt-4o-mini")
assert (len(logging.root.handlers), logging.root.level) == (2, logging.INFO)
assert any("the host's own" in str(each[1]) for each in warnings.filters)
assert os.environ["FROM_THE_HOST"] == "1"
"""


@pytest.mark.one_pass
def test_what_another_thread_sets_up_during_the_first_create_crew_holds(model_server, tmp_path):
    (tmp_path / "host.env").write_text("FROM_THE_HOST=1\n")
    assert python("-c", BUSY_HOST, tmp_path / "host.env").code == 0


FLAKY_START = """
import ssl, crewyard
from crewyard import CrewyardError

crew, real = crewyard.create_crew(), ssl.create_default_context

def out_of_files(*args, **kwargs):
    raise OSError(24, "Too many open files")

ssl.create_default_context = out_of_files
try:
    crew.run("hi")
except (CrewyardError, OSError) as error:
    print(error)
ssl.create_default_context = real
print(crew.run("hi").status)
"""


@pytest.mark.one_pass
def test_a_pool_that_could_not_be_made_is_tried_again(model_server):
    model_server.handler = three_agents()
    failure, status = python("-c", FLAKY_START).out.splitlines()
    assert ("Too many open files" in failure, status) == (True, "completed")
