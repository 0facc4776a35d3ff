import re
import subprocess
import sys
import time

import pytest

from core.errors import UsageError
from core.knowledge.audit import alerts, auditor
from core.knowledge.audit.records import read_metrics
from core.knowledge.results import SearchResult
from core.knowledge.store import Knowledge
from core.util import retry
from support.model_server import ModelServer, Raw, Reply, in_turn

RULES = "alerts: {min_sample: 4}"
TIMED_OUT = SearchResult(snippets=[], degraded="timeout")


@pytest.fixture
def hook(home, monkeypatch):
    """A Teams webhook on loopback. PagerDuty's address is the same, but it has no key yet."""
    monkeypatch.setattr(auditor, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0)
    with ModelServer(lambda body: Raw(202)) as server:
        monkeypatch.setenv("CREWYARD_TEAMS_WEBHOOK_URL", f"{server.url}/teams?sig=s3cret")
        monkeypatch.setenv("CREWYARD_PAGERDUTY_URL", f"{server.url}/enqueue")
        yield server


def titles(hook):
    return [body["attachments"][0]["content"]["body"][0]["text"] for body in hook.requests]


def degrade(thinker):
    thinker.auditor.searched(TIMED_OUT, None, "handbook")
    thinker.auditor.wait()


def test_both_formats(hook, make_thinker):
    degrade(make_thinker(pagerduty_routing_key="key123"))
    teams, event = hook.requests
    assert hook.paths == ["/v1/teams", "/v1/enqueue"]
    [card] = teams["attachments"]
    assert (teams["type"], card["content"]["type"]) == ("message", "AdaptiveCard")
    assert card["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert (event["routing_key"], event["event_action"]) == ("key123", "trigger")
    assert re.fullmatch("crewyard/[0-9a-f]{12}/search_degraded", event["dedup_key"])
    assert all(event["payload"][key] for key in ("summary", "source"))
    assert event["payload"]["severity"] == "warning"
    assert event["payload"]["custom_details"]["cause"] == "timeout"


@pytest.fixture
def paged(hook, monkeypatch):
    """What PagerDuty, the only webhook, has been told."""
    monkeypatch.delenv("CREWYARD_TEAMS_WEBHOOK_URL")
    monkeypatch.setenv("CREWYARD_PAGERDUTY_ROUTING_KEY", "key123")
    return lambda: [(body["event_action"], body["dedup_key"]) for body in hook.requests]


def think_after(minutes, thinker, monkeypatch):
    later = time.time() + minutes * 60
    monkeypatch.setattr(time, "time", lambda: later)
    thinker.think_and_record("hello")
    thinker.auditor.wait()


def test_installations_do_not_share_an_incident(paged, tmp_path):
    for name in "ab":
        docs = Knowledge("docs", database_url=f"sqlite:///{tmp_path}/{name}.db")
        docs._finished(TIMED_OUT)
        docs._auditor().wait()
    assert len(set(paged())) == 2


def test_an_incident_is_resolved_after_a_quiet_window_and_can_open_again(
    paged, make_thinker, monkeypatch
):
    thinker = make_thinker()
    degrade(thinker)
    think_after(10, thinker, monkeypatch)
    degrade(thinker)
    think_after(10, thinker, monkeypatch)
    [(_, key)] = paged()
    for _ in range(2):
        think_after(6, make_thinker(), monkeypatch)
    assert paged() == [("trigger", key), ("resolve", key)]
    degrade(thinker)
    assert paged()[2:] == [("trigger", key)]


def test_a_refused_resolution_is_tried_again(paged, hook, make_thinker, monkeypatch):
    hook.handler = in_turn(Raw(202), Raw(400), Raw(202))
    degrade(thinker := make_thinker())
    for minutes in (16, 0, 2, 2):
        think_after(minutes, thinker, monkeypatch)
    assert [action for action, _ in paged()] == ["trigger", "resolve", "resolve"]


def test_the_incident_of_a_broken_database_is_resolved(paged, make_thinker, database, monkeypatch):
    def rename(old, new):
        with database.write() as connection:
            for table in ("audit", "alerts"):
                connection.exec_driver_sql(f"ALTER TABLE {old}_{table} RENAME TO {new}_{table}")

    thinker = make_thinker()
    rename("crewyard", "away")
    degrade(thinker)
    rename("away", "crewyard")
    think_after(16, thinker, monkeypatch)
    actions = [action for action, key in paged() if key.endswith("/audit_unavailable")]
    assert actions == ["trigger", "resolve"]


def test_a_rate_needs_its_sample_and_then_alerts_once(hook, make_thinker):
    thinker = make_thinker(RULES)
    for _ in range(3):
        thinker.auditor.failed(ValueError("secret words"), None, None)
    thinker.auditor.wait()
    assert hook.requests == []
    for _ in range(2):
        thinker.think_and_record("hello")
        thinker.auditor.wait()
    assert titles(hook) == ["Crewyard: thought failure rate"]
    assert "3 of 4 thoughts failed" in str(hook.requests)


def test_low_confidence_alerts_only_over_its_limit(hook, make_thinker, handbook):
    thinker = make_thinker(RULES)
    for question in ["hotel limit"] * 3 + ["hello", "Who feeds the office cat?"]:
        thinker.think_and_record(question, knowledge=handbook)
    thinker.auditor.wait()
    assert hook.requests == []
    thinker.think_and_record("Who feeds the office cat?", knowledge=handbook)
    thinker.auditor.wait()
    assert titles(hook) == ["Crewyard: low confidence rate"]


@pytest.mark.usefixtures("vector_search")
def test_a_search_that_really_times_out_alerts(hook, configure, model_server, handbook_file):
    def embed(body):
        return Raw(
            200, {"data": [{"index": i, "embedding": [1, 0]} for i in range(len(body["input"]))]}
        )

    folder = configure(RULES)
    (folder / "knowledge").mkdir()
    (folder / "knowledge" / "routing.yaml").write_text("defaults: {timeout_seconds: 0.05}")
    model_server.handler = embed
    Knowledge("slow", embeddings="openai/text-embedding-3-small").add(handbook_file)
    model_server.handler = lambda body: Reply(delay=5)
    docs = Knowledge("slow", config_dir=folder)
    for _ in range(4):
        assert docs.search("What is the limit for a hotel?").degraded == "timeout"
    docs._auditor().wait()
    assert titles(hook) == ["Crewyard: search degraded", "Crewyard: search timeout rate"]


def test_what_has_left_the_window_does_not_count(make_thinker, database, monkeypatch):
    thinker = make_thinker(RULES)
    for _ in range(4):
        degrade(thinker)
    rules, later = thinker.templates.alerts, time.time() + 16 * 60
    assert "search_timeout_rate" in [alert.name for alert in read_metrics(database, rules).alerts]
    monkeypatch.setattr(time, "time", lambda: later)
    assert read_metrics(database, rules).alerts == []


def test_processes_share_the_cool_down_and_send_before_they_exit(hook, database):
    script = """
from core.knowledge.results import SearchResult
from core.knowledge.store import Knowledge
Knowledge("docs")._finished(SearchResult(snippets=[], degraded="timeout"))
"""
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert titles(hook) == ["Crewyard: search degraded"]


def test_after_the_cool_down_it_is_sent_again(hook, make_thinker):
    thinker = make_thinker("alerts: {cooldown_minutes: 0.0001}")
    degrade(thinker)
    time.sleep(0.02)
    degrade(thinker)
    assert len(hook.requests) == 2


@pytest.mark.parametrize(("status", "requests"), [(429, 3), (503, 3), (400, 1), (302, 1)])
def test_a_refused_alert_is_logged_without_the_address_and_tried_later(
    hook, make_thinker, monkeypatch, caplog, status, requests
):
    monkeypatch.setattr(alerts, "RETRY_SECONDS", 0)
    refusal = Raw(status, headers={"Location": f"{hook.url}/elsewhere"})
    hook.handler = in_turn(*[refusal] * requests, Raw(202))
    thinker = make_thinker()
    degrade(thinker)
    assert len(hook.requests) == requests
    assert f"answered {status}" in caplog.text
    assert "s3cret" not in caplog.text
    degrade(thinker)
    degrade(thinker)
    assert hook.paths == ["/v1/teams"] * (requests + 1)


@pytest.mark.parametrize(("seconds", "requests"), [("0", 2), ("600", 1)])
def test_only_a_short_retry_after_is_waited_for(hook, make_thinker, seconds, requests):
    hook.handler = in_turn(Raw(429, headers={"Retry-After": seconds}), Raw(202))
    degrade(make_thinker())
    assert len(hook.requests) == requests


def test_a_failure_that_teams_reports_inside_a_200_is_one(hook, make_thinker):
    hook.handler = in_turn(
        Raw(200, "Microsoft Teams endpoint returned HTTP error 429"), Raw(200, "1")
    )
    degrade(make_thinker())
    assert len(hook.requests) == 2


def test_a_slow_webhook_holds_up_no_thought(hook, make_thinker, monkeypatch):
    monkeypatch.setattr(alerts, "TIMEOUT_SECONDS", 0.5)
    hook.handler = in_turn(Reply(delay=30), Raw(202))
    thinker = make_thinker()
    thinker.auditor.searched(TIMED_OUT, None, "handbook")
    thinker.auditor.announce(thinker.think("hello"))
    assert len(hook.requests) < 2
    thinker.auditor.wait()
    assert len(hook.requests) == 2


def test_a_broken_database_is_itself_an_alert_sent_once(hook, make_thinker, database):
    with database.write() as connection:
        connection.exec_driver_sql("DROP TABLE crewyard_audit")
        connection.exec_driver_sql("DROP TABLE crewyard_alerts")
    thinker = make_thinker()
    for _ in range(2):
        thinker.auditor.failed(ValueError(), None, None)
        thinker.auditor.wait()
    assert titles(hook) == ["Crewyard: audit unavailable"]


def test_nothing_is_sent_without_a_webhook_or_a_key(hook, make_thinker, monkeypatch):
    monkeypatch.delenv("CREWYARD_TEAMS_WEBHOOK_URL")
    degrade(make_thinker())
    assert hook.requests == []


def test_a_bad_address_is_refused_and_not_shown(make_thinker, monkeypatch):
    monkeypatch.setenv("CREWYARD_TEAMS_WEBHOOK_URL", "teams?sig=s3cret")
    with pytest.raises(UsageError, match="CREWYARD_TEAMS_WEBHOOK_URL") as caught:
        make_thinker()
    assert "s3cret" not in str(caught.value)
