"""Checks that take their routes from the app, so that a new route is covered as it is added."""

import contextlib
import re

import pytest
import schemathesis
from fastapi.routing import APIRoute, iter_route_contexts
from hypothesis import HealthCheck, Phase, given, settings
from pydantic import BaseModel
from schemathesis import GenerationMode

from support.crews import text_of, three_agents
from support.newsroom import editors, task_of
from support.serving import bearer, new_key

SCENARIO = "knowledge_qa"
DOCUMENTS = f"/api/scenarios/{SCENARIO}/documents"
OPEN = {"/healthz", "/openapi.json", "/sign-in", "/sign-out", "/static"}
CHAT = {
    *("/", "/chat/", "/scenarios/{scenario_id}/chat/", "/web/markdown", "/web/turns/{run_id}"),
    *("/web/conversations/", "/web/conversations/{scenario_id}", "/api/runs", "/api/runs/{run_id}"),
    *(f"/api/runs/{{run_id}}/{what}" for what in ("result", "resume", "cancel", "feedback")),
    *("/conversations/", "/api/conversations", "/api/conversations/{session_id:path}"),
    *("/web/turns/{run_id}/answer", "/ag-ui", "/ag-ui/{model}"),
    *("/v1/models", "/v1/models/{model}", "/v1/chat/completions"),
}
# In the first tenant's messages, answers, documents and figures, and in no request of the walk.
SECRET = re.compile("okapi|987,?654")


def is_forbidden(response):
    return response.status_code == 403 and "role" in response.text


def routes_of(app):
    for route in iter_route_contexts(app.routes):
        # A mount has no methods.
        yield from ((method, route) for method in sorted(route.methods or ["GET"]))


def fields_of(route):
    """The names that a route takes in its body."""
    if not isinstance(route.original_route, APIRoute) or route.body_field is None:
        return ()
    shape = route.body_field.field_info.annotation
    models = [each for each in (shape, *getattr(shape, "__args__", ())) if isinstance(each, type)]
    return [name for model in models if issubclass(model, BaseModel) for name in model.model_fields]


def walk(api, app, known, headers):
    """Every route, with each of the first tenant's ids wherever it can go."""
    # What deletes comes last, so that the others have something to find.
    for method, route in sorted(routes_of(app), key=lambda each: each[0] == "DELETE"):
        wanted = re.findall(r"{(\w+)", route.path)
        assert set(wanted) <= known.keys(), f"Give the walk a value for {route.path}"
        form = route.path.replace("search/{run_id}", "search/{search_id}")
        path = re.sub(r"{(\w+)[^}]*}", lambda found: known[found[1]], form)
        body = {name: known[name] for name in fields_of(route) if name in known}
        if path.startswith("/ag-ui"):
            said = {"id": "1", "role": "user", "content": known["message"]}
            body = {"threadId": known["session_id"], "runId": "r", "messages": [said]}
        query = {name: value for name, value in known.items() if isinstance(value, str)}
        kinds = [{"json": body}, {"data": query, "files": {"file": (known["name"], b"Theirs.")}}]
        if "stream" in fields_of(route):
            kinds.append({"json": body | {"stream": True}})
        if "tenant_id" in fields_of(route):
            kinds.append({"json": body | {"tenant_id": "first"}})
        for kind in kinds if method != "GET" else [{}]:
            for params in (query | {"tenant_id": "first", "tenant": "first"}, {}):
                response = api.request(method, path, params=params, headers=headers, **kind)
                yield route.path, kind.get("json", {}), response


@pytest.fixture
def first(start, make_app, model_server, cli):
    """A server, and a tenant with documents, an answered run, a paused one and a search."""
    app, key = make_app(), bearer(new_key("first"))
    for _ in range(2):
        cli("versions", "publish")
    api = start(app)
    for name in ("okapi.md", "plans.md"):
        api.post(DOCUMENTS, files={"file": (name, b"The zebra plan is okapi.")}, headers=key)
    ask = {"message": "The zebra plan okapi", "scenario": SCENARIO, "session_id": "talk"}
    ask["user_id"] = "ada"
    api.put("/api/user-agents/plans.md", json={"backstory": "An okapi"}, headers=key)
    model_server.handler = three_agents("chat", answer="It is okapi.", usage=(493_827, 1))
    answered = api.post("/api/runs", json=ask, headers=key).json()
    model_server.handler = three_agents(calls=[("refund", {"order_id": "okapi"})], usage=(0, 1))
    paused = api.post("/api/runs", json=ask, headers=key).json()
    chat = {"model": SCENARIO, "messages": [{"role": "user", "content": "okapi"}]}
    reply = api.post("/v1/chat/completions", json=chat, headers=key).json()["choices"][0]["message"]
    assert (answered["status"], paused["status"]) == ("completed", "awaiting_approval")
    model_server.handler = editors("news", usage=(0, 1))
    signed = b"Author: okapi\n\nThe zebra plan."
    api.post(DOCUMENTS, files={"file": ("okapi-news.md", signed)}, headers=key)
    searched = api.post(
        "/api/search", json={"demand": "one article on the zebra plan"}, headers=key
    )
    crew, search = three_agents("question", usage=(0, 1)), editors(usage=(0, 1))
    model_server.handler = lambda body: (search if task_of(body) else crew)(body)
    model_server.requests.clear()
    mark = {"role": "assistant", "content": reply["content"].rpartition("\n")[2]}
    known = {
        **dict.fromkeys(("scenario_id", "scenario", "model", "collection"), SCENARIO),
        **dict.fromkeys(("message", "question", "query", "text"), "What is the zebra plan?"),
        "demand": "one article on the zebra plan",
        "search_id": searched.json()["run_id"],
        **dict.fromkeys(("session_id", "session"), "talk"),
        "run_id": paused["run_id"],
        "name": "plans.md",
        "user_id": "ada",
        "approve": True,
        "score": 0.0,
        "title": "Renamed",
        "q": "zebra",
        "subject": "Somebody",
        "choice": "favoured",
        "number": "2",
        "base": 2,
        "latest": 2,
        "serial": 1,
        "version": 2,
        "percent": 0.0,
        "confirmed": True,
        "messages": [
            {"role": "user", "content": "Go"},
            mark,
            {"role": "user", "content": "approve"},
        ],
    }
    return api, app, known, key


@pytest.mark.parametrize("role", ["chat", "operator", "admin"])
def test_a_second_tenant_reaches_nothing_of_the_firsts(first, model_server, refunds, role):
    api, app, known, own = first

    def state():
        search = {"query": "zebra", "collection": SCENARIO}
        found = api.post("/internal/knowledge/search", json=search, headers=own).json()["snippets"]
        return [
            found,
            *(
                api.get(path, headers=own).json()
                for path in ("/api/runs", "/api/user-agents", DOCUMENTS)
            ),
        ]

    before, second = state(), bearer(new_key("second", role=role))
    for path, body, response in walk(api, app, known, second):
        assert not SECRET.search(response.text), path
        assert response.status_code < 500, path
        if is_forbidden(response):
            assert role != "admin", path
        elif "tenant_id" in body and not (role == "chat" and "{run_id}" in path):
            assert response.json()["error"]["code"] == "forbidden_tenant", path
        elif "{run_id}" in path:
            assert response.status_code in (400, 404), path
    assert model_server.requests and not SECRET.search("".join(map(text_of, model_server.requests)))
    assert (state(), refunds) == (before, [])

    # The same walk with the owner's key does find these things.
    if role != "operator":
        return
    told = {path for path, _, r in walk(api, app, known, own) if SECRET.search(r.text)}
    assert told >= {"/api/runs/{run_id}", "/metrics", "/v1/chat/completions", "/runs/"}
    assert told >= {"/api/search/{run_id}", "/api/search/accounts", "/search/", "/search/{run_id}/"}
    assert refunds == ["okapi", "okapi"] and state() != before


@pytest.mark.parametrize("role", ["chat", "operator", "admin"])
def test_each_role_reaches_its_routes_and_no_others(first, refunds, role):
    api, app, known, _ = first
    if role == "chat":
        known["messages"][-1]["content"], known["approve"] = "refuse", False
    known["changes"] = {"agents.intent.goal": "Sort messages"}
    paths, reached = {route.path for _, route in routes_of(app)}, set()
    for path, _, response in walk(api, app, known, bearer(new_key("first", role=role))):
        assert response.status_code < 500, path
        # A body that cannot be parsed is refused before any key is looked at.
        if not is_forbidden(response) and response.status_code != 400:
            reached.add(path)
    studio = {path for path in paths if "studio" in path}
    assert len(studio) >= 10
    assert reached == {"chat": CHAT | OPEN, "operator": paths - studio, "admin": paths}[role]
    assert bool(refunds) == (role != "chat")


def test_a_key_for_one_user_reaches_nothing_of_the_others(first, model_server, refunds):
    api, app, known, own = first
    before = api.get("/api/runs", params={"user_id": "ada"}, headers=own).json()
    bob = bearer(new_key("first", role="chat", user_id="bob"))
    # The tenant's documents are for all its users.
    known = known | {"scenario": None, "model": "crewyard"}
    for user in ("ada", "bob"):
        for path, _, response in walk(api, app, known | {"user_id": user}, bob):
            assert not SECRET.search(response.text), path
            if "{run_id}" in path:
                assert response.status_code in (400, 403, 404), path
    assert model_server.requests and not SECRET.search("".join(map(text_of, model_server.requests)))
    assert api.get("/api/runs", params={"user_id": "ada"}, headers=own).json() == before
    assert refunds == []


def test_with_no_key_only_the_open_routes_answer(first, model_server):
    api, app, known, _ = first
    for path, _, response in walk(api, app, known, {}):
        turned_away = response.status_code == 401 or "sign-in" in response.headers.get(
            "location", ""
        )
        assert (turned_away or path in OPEN) and not SECRET.search(response.text), path
    assert model_server.requests == []


def test_schemathesis_finds_no_server_error(first):
    api, _, known, key = first
    schema = schemathesis.openapi.from_dict(api.get("/openapi.json").json())
    statuses = set()
    for operation in (result.ok() for result in schema.get_all_operations()):
        strategies = (operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

        @settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(case=next(strategies) | next(strategies))
        def fuzz(case):
            # Made-up ids are all turned away at the door, so each case is also sent with real ones.
            for _ in range(2):
                response = case.call(base_url=str(api.base_url), headers=key)
                # 504 is the right answer to a made-up timeout of a microsecond.
                assert response.status_code < 500 or response.status_code == 504, response.text
                statuses.add(response.status_code)
                for part in (case.path_parameters, case.body):
                    with contextlib.suppress(TypeError, AttributeError):
                        ids = {"scenario_id", "scenario", "run_id", "model"} & part.keys()
                        part.update({name: known[name] for name in ids})

        fuzz()
    assert statuses >= {200, 400, 404}
