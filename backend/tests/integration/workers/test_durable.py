"""A CrewAI project's own crew on workers."""

import pytest

from support.any_model import any_model
from support.crews import text_of
from support.waiting import wait_until

pytestmark = pytest.mark.one_pass

APP = """
from crewyard import durable

def build():
    from support.projects import tools_and_types

    return tools_and_types()

app = durable(build, approval=["pay"])
"""


def test_it_outlives_a_worker_and_waits_for_an_approval(fleet, model_server, monkeypatch):
    (fleet.folder / "shop_on_workers.py").write_text(APP)
    monkeypatch.syspath_prepend(fleet.folder)
    from shop_on_workers import app

    model_server.handler = lambda body: any_model(body, delay=600 * ("done Look" in text_of(body)))
    [doomed] = fleet.start(1, app="shop_on_workers:app")
    run_id = app.submit(inputs={"topic": "tea"}, tenant_id="acme")
    wait_until(lambda: len(model_server.requests) == 2)
    doomed.kill()
    model_server.handler = any_model
    fleet.start(1, app="shop_on_workers:app")
    assert app.wait(run_id).status == "awaiting_approval"
    result = app.resume(run_id, approve=True)
    assert (result.status, result.warnings, bool(result.data["points"])) == ("completed", [], True)
    assert (fleet.folder / "ledger.jsonl").read_text().splitlines() == ["Look Up", "ship", "pay"]
    assert (result.usage.model_calls, len(model_server.requests)) == (5, 6)
