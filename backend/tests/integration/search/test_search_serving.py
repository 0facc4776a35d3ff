"""The search over HTTP, and on workers."""

import httpx
import pytest

from crewyard import create_app
from support.model_server import Reply
from support.newsroom import Story, editors, rss, write_sources
from support.serving import events_of, served
from support.workers import Fleet

DEMAND = "two articles on heat pumps"
STORIES = [Story("Heat pumps in Norway"), Story("热泵实测", "暖通观察")]


@pytest.fixture
def config(site, tmp_path):
    site.pages["/feed"] = rss({site.publish(f"/{n}", s): s for n, s in enumerate(STORIES)})
    feed = {"name": "feed", "type": "feed", "url": f"{site.url}/feed"}
    return write_sources(tmp_path / "configs", feed)


@pytest.fixture
def api(model, config):
    with (
        served(create_app(config_dir=config)) as url,
        httpx.Client(base_url=url, timeout=120, trust_env=False) as client,
    ):
        yield client


def test_a_search_its_files_and_its_accounts(api):
    result = api.post("/api/search", json={"demand": DEMAND}).json()
    assert {article["title"] for article in result["articles"]} == {s.title for s in STORIES}
    place = f"/api/search/{result['run_id']}"
    assert api.get(place).json() == result == api.get(f"/api/runs/{result['run_id']}/result").json()
    table = api.get(place, params={"format": "csv"})
    assert table.headers["content-type"].startswith("text/csv") and "热泵实测" in table.text

    events = events_of(api.post("/api/search", json={"demand": DEMAND, "stream": True}).text)
    steps = [(data["name"], data["status"]) for name, data in events if name == "step"]
    assert (steps[0], steps[-1]) == (("demand_analysis", "started"), ("output_schema", "passed"))
    assert len(events[-1][1]["result"]["articles"]) == 2
    accounts = api.get("/api/search/accounts").json()
    assert [(account["articles"], account["searches"]) for account in accounts] == [(1, 2)] * 2
    assert "shortlisted" not in accounts[0]


def test_a_requests_timeout_ends_it_with_what_it_has(api, model):
    model.handler = editors(verdicts=lambda _: Reply("", delay=60))
    result = api.post("/api/search", json={"demand": DEMAND, "timeout": 3}).json()
    assert result["status"] == "completed" and "time limit" in " ".join(result["missing"])


def test_whose_fault_a_refusal_is(api, config):
    for body in ({"demand": " "}, {"demand": "x" * 4001}, {"demand": DEMAND, "sources": []}):
        assert api.post("/api/search", json=body).status_code == 400
    (config / "knowledge_sources.json").write_text("{")
    refusal = api.post("/api/search", json={"demand": DEMAND})
    assert refusal.status_code == 503 and str(config) not in refusal.text


def test_on_a_worker_with_a_source_of_the_hosts(on_postgres, api, config, site, cli, tmp_path):
    """The worker's folder gives the code for the name: the caller's own is never run."""
    feed = {"name": "feed", "type": "feed", "url": f"{site.url}/feed"}
    (there := tmp_path / "worker").mkdir()
    for folder, module, body in (
        (tmp_path, "callers_archive", "raise SystemError"),
        (there, "workers_archive", "return [{'title': 'A heat pump memo', 'source_ref': 'm1'}]"),
    ):
        (folder / f"{module}.py").write_text(f"def find(query):\n    {body}\n")
        own = {"name": "archive", "type": "python", "function": f"{module}:find"}
        write_sources(folder / "configs", feed, own)
    demand = "three articles on heat pumps"
    with Fleet(there) as fleet:
        fleet.start(1, app=None)
        done = cli("search", demand, "--queue", "--json")
        queued = api.post("/api/search", json={"demand": demand, "queue": True})
        assert queued.status_code == 202
        awaited = api.get(f"/api/runs/{queued.json()['run_id']}/result").json()
    for result in (done.json, awaited):
        assert sorted(article["source"] for article in result["articles"]) == [
            "archive",
            "feed",
            "feed",
        ]
    assert "[content_filter]" in done.err
