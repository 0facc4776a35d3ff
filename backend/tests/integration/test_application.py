"""Agents from YAML, for the steps of an application."""

import asyncio
import shutil
from dataclasses import dataclass

import pytest
from pydantic import BaseModel

from core.agent.crewai.application import Application, run_task
from core.config.folder import STATIC_ROOT
from core.config.initial.init_data import open_database
from core.config.settings import load_settings
from core.db.statement import steps
from core.engine import runner
from core.engine.history import report_run
from core.engine.loop import engine_loop
from core.engine.run import AttemptOptions
from crewyard import ConfigError, ModelError
from crewyard.testing import ScriptedModel

AGENTS = "poet:\n  role: Poet\n  goal: Write on {topic}\n  backstory: Terse.\n"
TASKS = "verse:\n  description: One line on {topic}.\n  agent: poet\n"
INPUTS = {"verse": {"topic"}}


class Verses(BaseModel):
    run_id: str
    status: str = "completed"
    lines: list[str]


@dataclass
class Poetry:
    database: object
    body: object
    kind = "poetry"

    def result_of(self, record, attempt):
        return Verses.model_validate(record.result)

    def daily_budget(self, tenant_id):
        return None

    async def restore(self, record, decision, attempt):
        return self.body


class Poet(Application):
    kind, task_inputs = "poetry", INPUTS

    def restored(self, record, stored):
        raise AssertionError("Poetry restores the runs")


@pytest.fixture
def poet_of(tmp_path, monkeypatch):
    def write(root, agents, tasks):
        (root / "poetry").mkdir(parents=True, exist_ok=True)
        (root / "poetry/agents.yaml").write_text(agents, encoding="utf-8")
        (root / "poetry/tasks.yaml").write_text(tasks, encoding="utf-8")

    write(tmp_path / "packaged", AGENTS, TASKS)
    shutil.copytree(STATIC_ROOT / "runtime", tmp_path / "packaged/runtime")

    def load(model, agents="", tasks=""):
        write(tmp_path / "own", agents, tasks)
        poet = Poet(load_settings(config_dir=tmp_path / "own"), model)
        assert poet.template
        with monkeypatch.context() as patch:
            patch.setattr("core.config.folder.STATIC_ROOT", tmp_path / "packaged")
            poet.agents()
        return poet

    return load


def test_a_resumed_run_repeats_no_reading_write_or_model_call(poet_of):
    model = ScriptedModel("Rain falls.", ModelError("down"), "Snow lies.")
    agents, database, read, written = (
        poet_of(model).agents(),
        open_database(load_settings()),
        [],
        [],
    )

    async def topics():
        read.append(1)
        return ["rain", "{topic} snow"]

    async def body(run):
        def also(found):
            return lambda: written.append(found) or steps()

        lines = []
        with run.step("write"):
            for topic in await run.recorded("topics", "write", "topics", None, topics, also):
                verse = run_task(
                    run, agents, "write", "verse", {"topic": topic}, lambda t: t.reply()
                )
                lines.append(await asyncio.create_task(verse))
        run.gate("long_enough", "passed")
        return Verses(run_id=run.id, lines=lines)

    poetry, order = Poetry(database, body), runner.NewRun("t", None, {"message": "hi"}, "{}", body)
    with pytest.raises(ModelError) as failed:
        engine_loop.wait(runner.start(poetry, order, AttemptOptions()))
    result = engine_loop.wait(
        runner.resume(poetry, failed.value.run_id, "t", None, AttemptOptions())
    )

    assert result.lines == ["Rain falls.", "Snow lies."]
    assert (len(read), len(written), len(model.requests)) == (1, 1, 3)
    assert "One line on {topic} snow." in model.requests[-1].messages[-1]["content"]
    report = report_run(database, result.run_id, "t")
    assert [(s.name, s.status) for s in report.steps] == [
        ("write", "completed"),
        ("long_enough", "passed"),
    ]


def test_a_run_keeps_the_agents_that_it_began_with(poet_of):
    model = ScriptedModel()
    before = poet_of(model).agents().stored()
    after = poet_of(model, agents=AGENTS.replace("Terse", "Wordy"))
    assert after.agents().template.agents["poet"].backstory == "Wordy."
    assert after.stored_agents(before).stored() == before


@pytest.mark.parametrize(
    ("tasks", "said"),
    [
        (TASKS.replace("{topic}", "{topik}"), r'tasks.yaml:2: verse.description: .*"topic"'),
        (TASKS.replace("poet", "poe"), r'tasks.yaml:3: verse.agent: .*"poet"'),
        (TASKS.replace("verse", "vers"), r'tasks.yaml:1: vers: .*"verse"'),
    ],
)
def test_faults_name_their_line_and_fix(poet_of, tasks, said):
    with pytest.raises(ConfigError, match=said):
        poet_of(ScriptedModel(), tasks=tasks)
