"""What the host's process sees of us."""

import threading
import uuid

import pytest

from crewyard import create_crew
from support.cli import ROOT, python
from support.crews import config_folder, edit, three_agents
from support.waiting import wait_until


def test_the_process_is_left_as_it_was_even_with_no_usable_home(model_server, tmp_path):
    model_server.handler = three_agents(
        "question", [("read", {"file_path": "a"})], "It is 16 weeks."
    )
    folder = config_folder(tmp_path, tools="tools: {read: {builtin: read_file, root: .}}")
    edit(folder / "crewai/agents.yaml", "execution:\n", "execution:\n  tools: [read]\n")
    work = tmp_path / "work"
    work.mkdir()
    (work / ".env").write_text("FROM_DOTENV=1\n")
    # Under a file, so that even root cannot write there.
    unwritable = str(work / ".env" / "home")
    done = python(
        "-m", "support.guest_driver", folder, ROOT / "examples/handbook", cwd=work, HOME=unwritable
    )
    assert done.json == {
        "response": "It is 16 weeks.",
        "changed": {},
        "contacted": ["127.0.0.1"],
        "unwanted": [],
    }
    assert (done.err, [path.name for path in work.iterdir()]) == ("", [".env"])


@pytest.mark.parametrize("command", ["--help", "init", "init-data", "check", "models", "runs list"])
def test_these_never_import_crewai(tmp_path, command):
    done = python("-X", "importtime", "-m", "crewyard", *command.split(), cwd=tmp_path)
    imported = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert "crewyard._loader" in imported
    assert "crewai" not in imported


def test_every_public_name_is_cores_own_and_needs_no_crewai():
    python(
        "-c",
        "import sys, crewyard, core.agent.crewai.factory as f\n"
        "assert crewyard.create_crew is f.create_crew\n"
        "assert all(getattr(crewyard, name) for name in crewyard.__all__)\n"
        "assert 'crewai' not in sys.modules",
    )


def test_crewai_listeners_hear_events_and_a_slow_one_holds_up_nothing(model_server, capsys):
    model_server.handler = three_agents()
    crew = create_crew()
    import crewai
    from crewai import events

    heard, release = [], threading.Event()

    def slow(source, event):
        heard.append((source, event))
        release.wait(60)

    kinds = (
        events.CrewKickoffStartedEvent,
        events.CrewKickoffCompletedEvent,
        events.TaskCompletedEvent,
    )
    for kind in kinds:
        events.crewai_event_bus.on(kind)(slow)
    try:
        assert crew.run("go").status == "completed"
        wait_until(lambda: len(heard) == 5)
    finally:
        release.set()
        for kind in kinds:
            events.crewai_event_bus.off(kind, slow)
    tasks = {event.task_name for source, event in heard if isinstance(source, crewai.Task)}
    [end] = [event for source, event in heard if event.type == "crew_kickoff_completed"]
    assert (tasks, end.total_tokens) == ({"intent", "execution", "organization"}, 330)
    assert sum(isinstance(source, crewai.Crew) for source, _ in heard) == 2
    assert capsys.readouterr() == ("", "")


SPANS = """
import json
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from crewyard import create_crew

def pay(amount: int):
    raise RuntimeError("private words")

crew = create_crew(model="openai/gpt-4o-mini", tools=[pay])
provider, exporter = TracerProvider(), InMemorySpanExporter()
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)
with trace.get_tracer("host").start_as_current_span("request"):
    crew.run("private words", session_id="s1")
print(json.dumps([json.loads(span.to_json()) for span in exporter.get_finished_spans()]))
"""


def test_crewais_store_of_files_is_cleared_for_the_hosts_crews_alone(model_server, monkeypatch):
    model_server.handler, crew, cleared = three_agents(), create_crew(), []
    import crewai.crew

    async def clear(crew_id):
        cleared.append(crew_id)

    monkeypatch.setattr("crewai.utilities.file_store.aclear_files", clear)
    crew.run("Hello")
    crewai.crew.clear_files(hosts := uuid.uuid4())
    assert cleared == [hosts]


@pytest.mark.one_pass
def test_genai_spans_go_to_the_hosts_provider_without_users_text(model_server):
    model_server.handler = three_agents(calls=[("pay", {"amount": 5})])
    done = python("-c", SPANS)
    names = {span["context"]["span_id"]: span["name"] for span in done.json}
    assert [(span["name"], names.get(span["parent_id"])) for span in done.json] == [
        ("chat gpt-4o-mini", "invoke_agent intent"),
        ("invoke_agent intent", "invoke_workflow crew"),
        ("chat gpt-4o-mini", "invoke_agent execution"),
        ("execute_tool pay", "invoke_agent execution"),
        ("chat gpt-4o-mini", "invoke_agent execution"),
        ("invoke_agent execution", "invoke_workflow crew"),
        ("chat gpt-4o-mini", "invoke_agent organization"),
        ("invoke_agent organization", "invoke_workflow crew"),
        ("invoke_workflow crew", "request"),
        ("request", None),
    ]
    assert done.json[0]["attributes"]["gen_ai.usage.input_tokens"] == 100
    assert done.json[3]["status"]["status_code"] == "ERROR"
    assert "private" not in done.out
