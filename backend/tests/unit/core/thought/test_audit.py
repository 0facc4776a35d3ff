import json
import logging
import time

import jsonschema
import pytest
from opentelemetry import metrics as otel
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from typer.testing import CliRunner

from core.config.folder import STATIC_ROOT
from core.config.thought_templates import AlertRules
from core.db import audit
from core.errors import StorageError, UsageError
from core.knowledge.audit.records import (
    HIT_RATE,
    LATENCY,
    LOW_CONFIDENCE,
    PROMPT_RATE,
    AuditRecord,
    read_metrics,
)
from core.knowledge.evaluation import JudgedQuestion, evaluate
from core.knowledge.store import Knowledge
from core.runtime.cli import app

SCHEMA = json.loads((STATIC_ROOT / "react" / "react_thought.schema.json").read_text())
ANSWERED, UNANSWERED = (
    "What is the limit for a hotel?",
    "What is the speed limit on German motorways?",
)


def rows(database):
    with database.read() as connection:
        return connection.exec_driver_sql("SELECT * FROM crewyard_audit ORDER BY id").all()


def records(database):
    found = [json.loads(row.record) for row in rows(database)]
    for record in found:
        jsonschema.validate(record, SCHEMA)
    return found


def test_the_shipped_schema_is_that_of_the_records():
    schema = AuditRecord.model_json_schema(mode="serialization")
    assert {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema} == SCHEMA


def test_a_thought_and_its_snippets_are_audited_once(make_thinker, handbook, database):
    thinker = make_thinker("version: spring")
    thought = thinker.think(ANSWERED, knowledge=handbook, trace_id="run-1")
    assert rows(database) == []
    thinker.auditor.record(thought)
    thinker.auditor.record(thought)
    [record] = records(database)
    assert record["template_version"].startswith("spring+")
    assert [(s["trace_id"], s["source_ref"], s["score"]) for s in record["snippets"]] == [
        ("run-1", snippet.source_ref, snippet.score) for snippet in thought.snippets
    ]
    assert not jsonschema.Draft202012Validator(SCHEMA).is_valid(record | {"question": "hi"})


def test_no_word_of_the_user_is_stored_or_logged(make_thinker, handbook, database, caplog):
    caplog.set_level(logging.DEBUG, "crewyard")
    thought = make_thinker().think_and_record(
        "Transfer $8,642 to Zebulon for the hotel",
        knowledge=handbook,
        earlier=["quokka"],
        context={"note": "wombat"},
    )
    assert thought.slots == {"amount": "$8,642", "recipient": "Zebulon"}
    [event] = caplog.records
    assert (event.event, event.audit) == ("react.thought.logged", records(database)[0])
    kept = f"{rows(database)} {caplog.text}"
    assert not [word for word in ("8,642", "Zebulon", "quokka", "wombat", "hotel") if word in kept]


def test_a_failure_is_recorded_by_its_code_and_a_mistake_is_not(make_thinker, handbook, database):
    thinker = make_thinker()
    with pytest.raises(UsageError):
        thinker.think_and_record("hi", risk_profile="none")
    with database.write() as connection:
        connection.exec_driver_sql("DROP TABLE crewyard_postings")
    with pytest.raises(StorageError):
        thinker.think_and_record(ANSWERED, knowledge=handbook, trace_id="t1")
    thinker.auditor.wait()
    [record] = records(database)
    assert (record["kind"], record["error"], record["trace_id"]) == ("failure", "storage", "t1")


def test_a_direct_search_is_audited_and_a_thoughts_search_only_once(
    make_thinker, handbook, database
):
    docs = Knowledge("handbook")
    docs.search(ANSWERED)
    docs.for_tenant("acme").search(ANSWERED)
    make_thinker().think_and_record(ANSWERED, knowledge=docs)
    docs._auditor().wait()
    assert sorted((row.kind, row.tenant_id, row.hit) for row in rows(database)) == [
        ("search", "acme", 0),
        ("search", "default", 1),
        ("thought", "default", 1),
    ]


def test_an_evaluation_is_not_audited(handbook, database):
    evaluate(handbook, [JudgedQuestion(ANSWERED, {"handbook.md": 1})], "keyword")
    handbook._auditor().wait()
    assert rows(database) == []


def test_with_persistence_off_there_is_an_event_but_no_row(make_thinker, database, caplog):
    caplog.set_level(logging.INFO, "crewyard.audit")
    thinker = make_thinker(trace_persist=False)
    thinker.think_and_record("hello")
    thinker.auditor.failed(ValueError(), None, None)
    thinker.auditor.wait()
    assert (rows(database), len(caplog.records)) == ([], 1)


@pytest.mark.parametrize(("days", "left"), [(90, 2), (0, 3)])
def test_old_rows_go_as_new_ones_come(make_thinker, database, monkeypatch, days, left):
    keeper, now = make_thinker(audit_days=0), time.time()
    for age in (91, 89):
        with monkeypatch.context() as then:
            then.setattr(audit.time, "time", lambda age=age: now - age * 86_400)
            keeper.think_and_record("hello")
    make_thinker(audit_days=days).think_and_record("hello")
    assert len(rows(database)) == left
    assert read_metrics(database, AlertRules()).counts["thoughts"] == 1


def test_the_rows_and_opentelemetry_give_the_same_metrics(
    make_thinker, handbook, database, monkeypatch
):
    reader = InMemoryMetricReader()
    provider = MeterProvider([reader], shutdown_on_exit=False)
    monkeypatch.setattr(otel, "get_meter_provider", lambda: provider)
    ask = make_thinker().think_and_record
    thoughts = [ask(q, knowledge=handbook) for q in (ANSWERED, ANSWERED, UNANSWERED, "hello")]
    flagged = sum(s.low_confidence for thought in thoughts for s in thought.snippets)
    times = sorted(thought.latency_ms for thought in thoughts)
    assert flagged
    assert read_metrics(database, AlertRules()).metrics == {
        LATENCY: {"p50": times[1], "p95": times[3], "max": times[3]},
        HIT_RATE: 0.6667,
        LOW_CONFIDENCE: flagged,
        PROMPT_RATE: 0.25,
    }
    assert read_metrics(database, AlertRules(), tenant_id="acme").metrics[HIT_RATE] is None
    [scope] = reader.get_metrics_data().resource_metrics[0].scope_metrics
    points = {metric.name: metric.data.data_points for metric in scope.metrics}
    assert sum(point.value for point in points.pop(LOW_CONFIDENCE)) == flagged
    assert {k: (sum(p.sum for p in v), sum(p.count for p in v)) for k, v in points.items()} == {
        LATENCY: (pytest.approx(sum(times)), 4),
        HIT_RATE: (2, 3),
        PROMPT_RATE: (1, 4),
    }


def test_the_hosts_span_gives_the_trace_id_and_gets_the_event(make_thinker):
    with TracerProvider().get_tracer("host").start_as_current_span("request") as span:
        thought = make_thinker().think_and_record("hello")
    assert int(thought.trace_id, 16) == span.get_span_context().trace_id
    [event] = span.events
    assert (event.name, event.attributes["thought_id"]) == ("react.thought.logged", thought.id)


def test_a_listener_that_raises_fails_nothing(make_thinker, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "crewyard.audit")
    monkeypatch.setattr(logging.getLogger("crewyard.audit"), "filters", [lambda record: 1 / 0])
    assert make_thinker().think_and_record("hello").task_type == "chat"


def test_the_commands(handbook, tmp_path, monkeypatch):
    def crewyard(*arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    monkeypatch.chdir(tmp_path)
    assert "record_id (required)" in crewyard("thought", "I want a refund", "--risk-profile=high")
    assert "handbook.md" in crewyard("thought", ANSWERED, "-c", "handbook")
    assert json.loads(crewyard("thought", "你好", "--json"))["task_type"] == "chat"
    assert json.loads(crewyard("metrics", "--json"))["metrics"][PROMPT_RATE] == 0.3333
    assert "thoughts 3" in crewyard("metrics")
    for mistake in (("thought", " "), ("thought", "hi", "-c", "none"), ("metrics", "--hours=nan")):
        with pytest.raises(UsageError):
            crewyard(*mistake)
