"""Finding runs and conversations, and runs that outlive their request."""

import threading
import time

import pytest

from crewyard import create_crew
from support.crews import agent_of, three_agents
from support.database import sql
from support.serving import bearer, events_of, new_key
from support.waiting import wait_until


def ids(response):
    return [run["run_id"] for run in response.raise_for_status().json()]


def test_pages_cover_every_run_once_even_at_one_instant(api):
    made = [create_crew().run(f"Note {n}").run_id for n in range(7)]
    sql("UPDATE crewyard_runs SET created_at = 1000")
    for query in ("", "&status=completed&status=failed", "&q=note"):
        seen, address = [], f"?limit=3{query}"
        while address:
            page = api.get(f"/api/runs{address}")
            seen += ids(page)
            assert page.headers["X-Total-Count"] == "7"
            address = page.links.get("next", {}).get("url")
        assert seen == sorted(made, reverse=True)
    assert "first page" in api.get("/api/runs?cursor=gone").json()["error"]["message"]


def test_search_and_dates(api, model_server):
    crew = create_crew(input_guardrails=[lambda text: text.replace("4111", "[card]")])
    texts = ("Café ÉCLAIR at 50% off", "发票ＡＢＣ丢了", 'a_b "quoted" \\ 4111')
    first, second, third = (
        crew.run(text, user_id=f"user-{n}").run_id for n, text in enumerate(texts)
    )
    for q, wanted in (
        ("éclair CAFÉ", [first]),
        ("%", [first]),
        ("发票abc", [second]),
        ('_ "quoted" \\', [third]),
        ("done", [third, second, first]),
        (second, [second]),
        ("user-0", [first]),
        ("4111", []),
        ("message", []),
    ):
        assert ids(api.get("/api/runs", params={"q": q})) == wanted, q
    noon = 1_774_958_400  # 2026-03-31T12:00Z
    for run_id, hours in ((first, -24), (second, 11)):
        sql(
            "UPDATE crewyard_runs SET created_at = :t WHERE id = :id",
            t=noon + 3600 * hours,
            id=run_id,
        )
    for query, wanted in (
        ({"since": "2026-03-31", "until": "2026-03-31"}, [second]),
        ({"until": "2026-03-31T00:00:00Z"}, [first]),
        ({"until": "2026-03-31", "utc_offset": 480}, [first]),
        ({"since": "2026-04-01T08:00:00+08:00"}, [third]),
    ):
        assert ids(api.get("/api/runs", params=query)) == wanted, query
    assert "like 2026-03-31" in api.get("/api/runs?since=yesterday").json()["error"]["message"]


def test_conversations_are_listed_renamed_and_deleted(api):
    crew = create_crew()
    for session, user, message in (
        ("a/1", "ada", "Tyres"),
        ("b", "bob", "Taxes"),
        ("a/1", "ada", "Wipers"),
        ("b", "ada", "Toast"),
    ):
        crew.run(message, session_id=session, user_id=user)
    crew.run("No session")
    everyone, ada = (
        bearer(new_key("default")),
        bearer(new_key("default", role="chat", user_id="ada")),
    )

    def titles(key=everyone, **query):
        found = api.get("/api/conversations", params=query, headers=key)
        return [each["title"] for each in found.json()], found.headers

    assert (titles()[0], titles(ada)[0]) == (["Taxes", "Tyres"], ["Toast", "Tyres"])
    page, headers = titles(limit=1)
    assert (page, headers["X-Total-Count"]) == (["Taxes"], "2")
    assert titles(cursor=headers["X-Next-Cursor"])[0] == ["Tyres"]
    api.patch(
        "/api/conversations/a/1", json={"title": "汽车\n Things"}, headers=ada
    ).raise_for_status()
    assert titles(q="汽车")[0] == titles(q="wipers")[0] == ["汽车 Things"]
    assert titles(ada, q="taxes")[0] == []
    for session in ("b", "a/1"):
        api.delete(f"/api/conversations/{session}", headers=ada).raise_for_status()
    assert (titles()[0], sql("SELECT * FROM crewyard_titles")) == (["Taxes"], [])


@pytest.fixture
def held(model_server):
    """The last agent answers once this is set."""
    go, crew = threading.Event(), three_agents("chat", answer="Whole.")
    model_server.handler = lambda b: (agent_of(b) != "organization" or go.wait(60)) and crew(b)
    yield go
    go.set()


def test_a_detached_run_outlives_its_request_and_keeps_its_slot(start, held, monkeypatch):
    monkeypatch.setenv("CREWYARD_MAX_CONCURRENT_RUNS", "2")
    api, body = start(), {"message": "Hi", "stream": True, "detach": True}
    for _ in range(2):
        with api.stream("POST", "/api/runs", json=body) as response:
            next(response.iter_lines())
    time.sleep(0.3)
    assert api.post("/api/runs", json=body).status_code == 429
    dropped, kept = ids(api.get("/api/runs?status=running"))
    api.post(f"/api/runs/{dropped}/cancel")
    wait_until(lambda: api.get(f"/api/runs/{kept}/result?timeout=0.01").status_code == 504)
    with api.stream("GET", f"/api/runs/{kept}/result?stream=true") as response:
        held.set()
        events = events_of(response.read().decode())
    assert (events[0][1]["name"], events[-1][1]["result"]["response"]) == ("intent", "Whole.")
    assert "".join(event["text"] for _, event in events) == "Whole."
