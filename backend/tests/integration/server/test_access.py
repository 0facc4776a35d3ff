"""Keys, sign-ins, Host, Origin and limits. Other addresses appear only in ASGI scopes."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi import Request, Response

from core.runtime.server import access
from support.crews import three_agents
from support.database import is_stored
from support.serving import bearer, new_key
from support.waiting import wait_until

ELSEWHERE = "192.0.2.7"
DOCUMENTS = "/api/scenarios/knowledge_qa/documents"


def code_of(response):
    return response.json()["error"]["code"] if response.is_error else "ok"


def as_if(app, client="127.0.0.1", server="127.0.0.1", **headers):
    """Calls the app itself, with these ends in the scope. No connection is made."""

    async def placed(scope, receive, send):
        await app(scope | {"client": (client, 1), "server": (server, 80)}, receive, send)

    async def ask():
        transport = httpx.ASGITransport(placed)
        async with httpx.AsyncClient(transport=transport, headers=headers) as http:
            return code_of(await http.get("http://localhost/api/runs"))

    return asyncio.run(ask())


def test_loopback_is_open_until_a_key_is_made_and_never_again(api, cli, home):
    assert api.get("/api/runs").is_success
    assert api.get("/api/runs", headers=bearer("unused")).is_success
    assert code_of(api.get("/api/runs", headers=bearer("cyk_from_elsewhere"))) == "unauthorized"
    made = cli("keys", "create", "--tenant", "acme", "--name", "ci", "--json").json
    key = bearer(made["key"])
    assert api.get("/api/runs").headers["www-authenticate"] == "Bearer"
    assert api.get("/api/runs", headers=bearer(made["key"][:-1])).status_code == 401
    run_id = api.post("/api/runs", json={"message": "hi"}, headers=key).json()["run_id"]
    assert cli("runs", "show", run_id, "--json").json["tenant_id"] == "acme"
    secret = made["key"].rpartition("_")[2]
    assert made["id"] in (listing := cli("keys", "list").out) and secret not in listing
    assert not is_stored(secret)
    cli("keys", "revoke", made["id"])
    assert cli("keys", "list", "--json").json[0]["revoked_at"]
    assert [api.get("/api/runs", headers=h).status_code for h in (key, {})] == [401, 401]
    assert api.get("/healthz").json() == {"status": "ok"} and api.head("/healthz").is_success


def test_the_keys_commands(cli):
    key = cli("keys", "create").out.strip()
    assert cli("keys", "revoke", key, "--json").json["tenant_id"] == "default"
    assert cli("keys", "list", "--tenant", "acme").out == "No keys.\n"
    assert "There is no key" in cli("keys", "revoke", "abc", expect=2).err
    for tenant in ("", " ", "a\nb"):
        assert "--tenant" in cli("keys", "create", "--tenant", tenant, expect=2).err


def test_anything_but_loopback_needs_a_key(make_app):
    app = make_app()
    assert as_if(app) == as_if(app, "::1", "::1") == as_if(app, "::ffff:127.0.0.1") == "ok"
    remote = [{"client": ELSEWHERE}, {"server": ELSEWHERE}, {"Host": ELSEWHERE}]
    remote += [{"X-Forwarded-For": ELSEWHERE}, {"Forwarded": f"for={ELSEWHERE}"}]
    remote += [{"client": ELSEWHERE, "server": ELSEWHERE, "Host": "crew.test"}]
    assert {as_if(app, **how) for how in remote} == {"unauthorized"}
    assert {as_if(app, **how, **bearer(new_key("acme"))) for how in remote} == {"ok"}


def test_serve_refuses_another_address_without_a_live_key(cli, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It listened."))
    assert "crewyard keys create" in cli("serve", "--host", "0.0.0.0", expect=2).err
    cli("keys", "revoke", new_key("acme"))
    assert "crewyard keys create" in cli("serve", "--host", "0.0.0.0", expect=2).err


def test_host_and_origin(api, model_server):
    def post(**headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return code_of(api.post("/api/runs", json={"message": "hi"}, headers=named))

    for host in ("evil.test", "localhost.evil.test", "evil.test@localhost", "[::1", ""):
        assert post(Host=host, Origin=f"http://{host}") == "forbidden_host"
    for origin in ("http://evil.test", "null", "http://127.0.0.1:1", "http://["):
        assert post(Origin=origin) == "forbidden_origin"
    assert post(Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document") == "forbidden_origin"
    assert code_of(api.post("/api/runs", content='{"message": "hi"}')) == "usage"
    assert model_server.requests == []
    assert post(Origin=str(api.base_url).rstrip("/")) == post(Host="localhost:80") == "ok"
    for kind, status in (("document", 200), ("image", 403), ("iframe", 403)):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": kind}
        assert api.get("/healthz", headers=headers).status_code == status


def test_allowed_hosts(make_app, monkeypatch):
    monkeypatch.setenv("CREWYARD_ALLOWED_HOSTS", "https://Crew.test:8443, other.test")
    app = make_app()
    assert as_if(app, Host="crew.test") == "unauthorized"
    key = bearer(new_key("acme"))
    assert as_if(app, Host="crew.test", **key) == "ok"
    assert as_if(app, Origin="https://other.test", **key) == "ok"
    assert as_if(app, ELSEWHERE, ELSEWHERE, Host="third.test", **key) == "forbidden_host"


@pytest.mark.parametrize("ending", ["revoked", "signed out", "expired"])
def test_a_browsers_sign_in_ends(start, make_app, cli, ending):
    app, key = make_app(), new_key("acme")

    @app.post("/enter")
    def enter(key: str, request: Request, response: Response):
        return access.sign_in(request, response, key)

    @app.post("/leave")
    def leave(request: Request, response: Response):
        access.sign_out(request, response)

    api = start(app)
    assert api.post("/enter", params={"key": key[:-1]}).json() is False
    cookie = api.post("/enter", params={"key": key}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and key not in cookie
    assert api.get("/api/runs").is_success
    if ending == "revoked":
        cli("keys", "revoke", key)
    elif ending == "signed out":
        api.post("/leave")
    else:
        with app.state.service.database.write() as connection:
            connection.exec_driver_sql("UPDATE crewyard_sign_ins SET expires_at = 1")
    assert api.get("/api/runs", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401


def test_limits_of_size(start, monkeypatch):
    monkeypatch.setenv("CREWYARD_MAX_UPLOAD_MB", "1")
    api, as_json = start(), {"Content-Type": "application/json"}
    assert code_of(api.post("/api/runs", json={"message": "长" * 200_001})) == "too_large"
    assert code_of(api.post("/api/runs", json={"message": "长" * 20_000})) == "ok"
    padded = b'{"message": "hi"}' + b" " * 48 * 2**20
    for body in (padded, iter([padded])):
        assert code_of(api.post("/api/runs", content=body, headers=as_json)) == "too_large"
    for size, code in ((2**20, "ok"), (2**20 + 1, "too_large"), (2**21, "too_large")):
        form = api.build_request("POST", DOCUMENTS, files={"file": ("a.md", b"x".ljust(size))})
        kind = {"Content-Type": form.headers["content-type"]}
        for body in (form.read(), iter([form.read()])):
            assert code_of(api.post(DOCUMENTS, content=body, headers=kind)) == code


@pytest.mark.parametrize(("has_key", "status"), [(True, b"413"), (False, b"401")])
def test_a_huge_body_is_refused_before_it_is_sent(api, has_key, status):
    key = new_key("acme")
    head = (
        "POST /api/runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n"
        f"Authorization: Bearer {key * has_key}\r\n\r\n"
    )
    with socket.create_connection((api.base_url.host, api.base_url.port), 30) as connection:
        connection.sendall(head.encode())
        assert connection.recv(4096).split()[1] == status


def test_one_tenants_rate_is_not_anothers(start, monkeypatch):
    monkeypatch.setenv("CREWYARD_REQUESTS_PER_MINUTE", "3")
    api = start()
    responses = [api.get("/api/runs", headers=bearer(new_key("acme"))) for _ in range(4)]
    assert list(map(code_of, responses)) == ["ok", "ok", "ok", "rate_limited"]
    assert 0 < int(responses[-1].headers["retry-after"]) <= 20
    assert api.get("/api/runs", headers=bearer(new_key("other"))).is_success


def test_the_limit_of_runs_at_once(start, model_server, monkeypatch):
    monkeypatch.setenv("CREWYARD_MAX_CONCURRENT_RUNS", "1")
    api, acme, other = start(), bearer(new_key("acme")), bearer(new_key("other"))

    def run(headers):
        return code_of(api.post("/api/runs", json={"message": "hi"}, headers=headers))

    model_server.handler = three_agents(delay=30)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(run, acme)
        wait_until(lambda: model_server.requests and api.get("/api/runs", headers=acme).json())
        model_server.handler = three_agents("chat")
        assert (run(acme), run(other)) == ("rate_limited", "ok")
        (held,) = api.get("/api/runs", headers=acme).json()
        api.post(f"/api/runs/{held['run_id']}/cancel", headers=acme)
        assert (slow.result(), run(acme)) == ("cancelled", "ok")


def test_a_chat_key_refuses_but_does_not_approve_and_the_approver_is_recorded(
    api, cli, model_server, refunds
):
    def key(*options):
        return cli("keys", "create", "--json", *options).json

    chat, operator = key("--role", "chat", "--user", "ada"), key("--name", "Night desk")
    assert [(k["role"], k["user_id"]) for k in cli("keys", "list", "--json").json] == [
        ("chat", "ada"),
        ("operator", None),
    ]
    assert "--role chat" in cli("keys", "create", "--user", "ada", expect=2).err
    model_server.handler = three_agents(calls=[("refund", {"order_id": "7"})])

    def post(path, key, **body):
        return api.post(f"/api/runs{path}", json=body, headers=bearer(key["key"]))

    first, second = (post("", chat, message="Refund 7").json()["run_id"] for _ in range(2))
    assert post(f"/{first}/resume", chat, approve=True).json()["error"]["code"] == "forbidden_role"
    (call,) = post(f"/{first}/resume", operator, approve=True).json()["tool_calls"]
    assert (call["decided_by"], refunds) == (f"Night desk ({operator['id']})", ["7"])
    (call,) = post(f"/{second}/resume", chat, approve=False).json()["tool_calls"]
    assert (call["status"], call["decided_by"]) == ("refused", f"key ({chat['id']})")
    seen = [api.get(f"/api/runs/{first}", headers=bearer(k["key"])).text for k in (chat, operator)]
    assert ["You are Intent Agent" in text for text in seen] == [False, True]


def test_a_key_for_one_user_cannot_pose_as_more(api, model_server):
    ada, operator = bearer(new_key("t", role="chat", user_id="ada")), bearer(new_key("t"))
    api.post("/api/runs", json={"message": "Private", "session_id": "s"}, headers=operator)
    for more in ({"user_id": "bob"}, {"metadata": {"plan": "pro"}}, {"session_id": "s"}):
        refused = api.post("/api/runs", json={"message": "Hi", **more}, headers=ada)
        assert refused.json()["error"]["code"] == "forbidden_role"
    assert api.post("/api/runs", json={"message": "Hi"}, headers=ada).json()["user_id"] == "ada"
