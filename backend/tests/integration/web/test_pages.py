"""What the pages say, over plain HTTP."""

import shutil

import httpx
import pytest

from core.runtime.server.app import create_app
from core.runtime.server.web.page import words_in
from support.crews import MODEL, edit
from support.database import sql
from support.serving import bearer, new_key, served
from support.web import answering

ZH = {"Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8"}


@pytest.fixture
def client(site):
    with httpx.Client(base_url=site.url, trust_env=False, timeout=60) as client:
        yield client


def test_each_kind_of_fault_in_a_scenario_is_named_in_chinese(client, site):
    good = (site.scenarios / "1_knowledge_qa.yaml").read_text("utf-8")
    renamed = good.replace("id: knowledge_qa", "id: other")
    faults = {
        "syntax": "id: [oops",
        "unreadable": "#" * 2**23,
        "duplicate": good,
        "missing": renamed.replace("  role: Knowledge base expert\n", ""),
        "unknown": renamed + "colour: red\n",
        "tool": renamed.replace("[generate_action_items]", "[no_such_tool]"),
        "value": renamed.replace("general_answer", "<b>poem</b>"),
    }
    words = words_in("zh").sections["problems"]
    for kind, text in faults.items():
        (site.scenarios / "faulty.yaml").write_text(text, "utf-8")
        home = client.get("", headers=ZH)
        assert home.status_code == 200
        assert [name for name, said in words.items() if said in home.text] == [kind]
        assert home.text.count("进入对话") == (6 if kind == "tool" else 5)
        assert "faulty.yaml" in home.text
        assert str(site.scenarios) not in home.text and "<b>" not in home.text
    shutil.rmtree(site.scenarios)
    home = client.get("", headers=ZH)
    assert home.status_code == 200 and words["folder"] in home.text


def test_an_edit_shows_at_once_and_an_id_may_be_chinese(client, site):
    edit(site.scenarios / "1_knowledge_qa.yaml", "id: knowledge_qa", "id: 问答")
    assert "/scenarios/%E9%97%AE%E7%AD%94/chat/" in client.get("").text
    assert "Knowledge assistant" in client.get("scenarios/问答/chat/", follow_redirects=True).text


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("scenarios/nope/", 404, "场景不存在"),
        ("runs/nope/", 404, "找不到该运行记录"),
        ("runs/?status=nope", 400, "此地址中有无法使用的值"),
        ("nope", 404, "页面不存在"),
    ],
)
def test_errors_are_pages_for_people_and_json_for_programs(client, path, status, said):
    page = client.get(path, headers=ZH | {"Accept": "text/html"})
    assert page.status_code == status and f"<h1>{said}" in page.text
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert client.get(path, headers={"Accept": "application/json"}).json()["error"]["code"]


@pytest.mark.parametrize("site", [{"CREWYARD_LANGUAGE": "zh"}], indirect=True)
def test_the_switch_beats_the_setting_which_beats_the_browser(client):
    assert "进入对话" in client.get("", headers={"Accept-Language": "en"}).text
    client.get("?lang=en")
    assert "Start a chat" in client.get("", headers=ZH).text


def test_every_page_needs_the_key_and_shows_only_its_tenant(client, model_server):
    acme, globex = bearer(new_key("acme")), bearer(new_key("globex"))
    model_server.handler = answering("Hello.", intent="chat")
    body = {"message": "zebra", "scenario": "knowledge_qa", "session_id": "s"}
    run = client.post("api/runs", json=body, headers=acme).json()["run_id"]
    client.post(
        "api/scenarios/knowledge_qa/documents", files={"file": ("zebra.md", b"Hi")}, headers=acme
    )
    private = (
        "scenarios/knowledge_qa/chat/?session=s",
        "scenarios/knowledge_qa/documents/",
        "runs/",
        "runs/?scenario=knowledge_qa&status=",
        f"runs/{run}/",
        f"web/turns/{run}",
        "web/conversations/knowledge_qa",
    )
    for path in private:
        assert "zebra" in client.get(path, headers=acme).text, path
        assert "zebra" not in client.get(path, headers=globex).text, path
    assert "gpt-4o-mini" in client.get("runs/", headers=acme).text
    assert "gpt-4o-mini" not in client.get("runs/", headers=globex).text
    for path in (*private, "", "scenarios/knowledge_qa/", "scenarios/nope/"):
        assert client.get(path).next_request.url.path.endswith("/sign-in"), path
    script = {"Accept": "application/json"}
    assert client.post("web/markdown", json={"text": "x"}, headers=script).status_code == 401


def test_at_the_root_signing_in_never_leads_to_another_site(model_server):
    elsewhere = model_server.url.removeprefix("http://")
    with served(create_app(model=MODEL)) as url, httpx.Client(base_url=url, trust_env=False) as web:
        assert 'href="/static/base.css"' in web.get("/").text
        for start in ("//", "/\\", "\\\\", "\t/", "http://"):
            place = web.get("/sign-in", params={"next": start + elsewhere}).headers["location"]
            assert place[0] == "/" and place[1] not in "/\\\t"


@pytest.mark.parametrize(
    ("kind", "status", "said"),
    [
        ("crew", "queued", "等待工作进程"),
        ("crew", "parked", "已被搁置"),
        ("search", "queued", "等待工作进程"),
        ("search", "parked", "已被搁置"),
        ("coding", "completed", "编程"),
        ("of a later release", "completed", "of a later release"),
    ],
)
def test_runs_of_every_kind_and_status_have_their_pages(client, model_server, kind, status, said):
    model_server.handler = answering("Hello.", intent="chat")
    run = client.post("api/runs", json={"message": "Hi"}).json()["run_id"]
    code = "parked" if status == "parked" else None
    change = "UPDATE crewyard_runs SET kind = :kind, status = :status, error_code = :code"
    sql(change, kind=kind, status=status, code=code)
    own = {"crew": [f"web/turns/{run}"], "search": [f"search/{run}/"]}.get(kind, [])
    for path in (f"runs/{run}/", *own):
        assert said in client.get(path, headers=ZH).text, path
    listed = client.get("runs/", params={"status": status}, headers=ZH).text
    assert run in listed and f">{status}<" not in listed


def test_a_run_whose_process_has_died_is_shown_as_interrupted(client, model_server):
    model_server.handler = answering("Hello.")
    asked = {"message": "Hi", "scenario": "knowledge_qa", "session_id": "s"}
    run_id = client.post("api/runs", json=asked).json()["run_id"]
    sql("UPDATE crewyard_runs SET status = 'running', owner = 'x:1:far', updated_at = 1")
    assert client.get(f"api/runs/{run_id}").json()["status"] == "interrupted"
    assert run_id in client.get("runs/?status=interrupted").text
    for page in (f"runs/{run_id}/", "scenarios/knowledge_qa/chat/?session=s"):
        assert "执行此任务的进程已停止" in client.get(page, headers=ZH).text
