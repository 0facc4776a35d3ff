"""What operators and staff do each day, in Chromium and in both languages."""

import csv
import json
import re
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect

from core.runtime.server.web.page import words_in
from support.crews import agent_of, text_of, three_agents, write_files
from support.database import sql
from support.journals import add_runs
from support.model_server import Raw, Reply
from support.newsroom import Site, Story, editors, rss, write_sources
from support.serving import new_key
from support.shop import PNG
from support.waiting import wait_until
from support.web import (
    TICKET,
    answering,
    button,
    chunks,
    filing,
    last_turn,
    link,
    say,
    sign_in,
    tickets,
    upload,
)

TRIAGE = {"message": "Checkout is down", "scenario": "ticket_triage"}
TABLE = "| Item | Note |\n|---|--:|\n| 椅子 | =1+1 |\n| Desk | A rather long remark on this desk |"


@pytest.fixture(params=["en", "zh"])
def t(request, page, site):
    """The page's words."""
    page.context.add_cookies(
        [{"name": "crewyard_language", "value": request.param, "url": site.url}]
    )
    return words_in(request.param)


def post(site, path="", **body):
    return httpx.post(f"{site.url}api/runs{path}", json=body, timeout=60).json()


@pytest.fixture
def slow(model_server):
    """The answer is half written until this is set."""
    finish, crew = threading.Event(), three_agents("chat")
    texts = ('{"response": "The first half', ' and the rest."}')
    model_server.handler = lambda body: (
        chunks(*texts, before_last=finish) if agent_of(body) == "organization" else crew(body)
    )
    yield finish
    finish.set()


def begin(page):
    page.goto("chat/")
    say(page, "Tell me")
    expect(page.locator(".prose")).to_have_text("The first half")


def test_yesterdays_run_is_found_among_many(page, t, site, model_server):
    model_server.handler = three_agents("chat")
    add_runs(post(site, message="Routine")["run_id"], 220, calls=False)
    sql("UPDATE crewyard_runs SET tenant_id = 'default', session_id = id")
    old = post(site, message="发票 from Acme", session_id="invoice")["run_id"]
    then = datetime.now(UTC) - timedelta(30)
    sql("UPDATE crewyard_runs SET created_at = :at WHERE id = :id", at=then.timestamp(), id=old)
    for name in ("runs", "conversations"):
        page.goto(f"{name}/")
        expect(
            page.get_by_role("heading", name=t(f"lists.{name}", n=222, count=222))
        ).to_be_visible()
        for _ in range(4):
            link(page, t("lists.older")).click()
        expect(page.locator(".asked").last).to_have_text("发票 from Acme")
        for fields in ({"q": "acme 发票"}, {"until": str((then + timedelta(1)).date())}):
            page.goto(f"{name}/")
            for field, value in fields.items():
                page.locator(f"[name={field}]").fill(value)
            button(page, t("runs.filter")).click()
            expect(page.locator(".asked")).to_have_text(["发票 from Acme"])
    page.goto("runs/?status=bogus")
    expect(page.locator("main .page")).to_have_text(f"{t.error('address')} status {t('app.home')}")


def test_the_inbox_edits_approves_refuses_answers_and_dismisses(page, t, site, model_server, home):
    model_server.handler = filing()
    edited, refused, dismissed = (post(site, **TRIAGE)["run_id"] for _ in range(3))
    agents = "a: {role: r, goal: g, backstory: b, tools: [ask_user]}"
    tasks = "a: {description: '{message}', expected_output: e}"
    write_files(site.config / "crewai", agents=agents, tasks=tasks, workflow="steps: [a]")
    asking = Reply(tool_calls=[("ask_user", {"question": "Which colour?"})])
    crew = filing()
    model_server.handler = lambda b: (
        crew(b) if "Paint" not in text_of(b) else Reply("Ok") if "Teal" in text_of(b) else asking
    )
    asked = post(site, message="Paint it")["run_id"]
    page.goto("inbox/")
    cards = {
        each: page.locator(f'[data-run="{each}"]') for each in (edited, refused, dismissed, asked)
    }
    button(cards[edited], t("chat.edit")).click()
    cards[edited].locator("[data-argument=title]").fill("结账 is down")
    page.route("**/resume", lambda route: route.abort(), times=1)
    button(cards[edited], t("chat.approve")).click()
    expect(cards[edited]).to_contain_text(t.error("network"))
    button(cards[edited], t("chat.approve")).click()
    cards[refused].locator("[name=reason]").fill("A duplicate")
    button(cards[refused], t("chat.refuse")).click()
    button(cards[dismissed], t("runs.dismiss")).click()
    cards[asked].locator("[name=answer]").fill("Teal")
    page.keyboard.press("Enter")
    expect(page.locator("[data-run]")).to_have_count(0)
    (ticket,) = map(json.loads, tickets(home))
    assert (ticket["title"], ticket["team"]) == ("结账 is down", TICKET["team"])
    statuses = [httpx.get(f"{site.url}api/runs/{each}").json()["status"] for each in cards]
    assert statuses == ["completed", "completed", "cancelled", "completed"]


def test_a_runs_page_retries_it_and_explains_its_answer(page, t, site, model_server):
    model_server.handler = lambda body: Raw(401, {})
    asked = {"message": "How do I get access to a production system?", "scenario": "knowledge_qa"}
    run_id = post(site, **asked)["error"]["run_id"]
    post(site, f"/{run_id}/feedback", score=0, comment="Not our rule")
    model_server.handler = answering("It takes 987 days.")
    page.goto(f"runs/{run_id}/")
    button(page, t("chat.retry")).click()
    for text in (
        t("runs.doubts"),
        "987",
        "procedures.md",
        t("documents.sample"),
        "Not our rule",
        t("runs.on_files"),
    ):
        expect(page.locator("main .page")).to_contain_text(text)


def test_an_answer_outlives_a_reload_and_a_lost_connection(page, t, slow, model_server):
    begin(page)
    page.reload()
    expect(page.locator(".live .prose")).to_have_text("The first half")
    page.context.set_offline(True)
    page.evaluate("window.stop()")
    expect(page.get_by_text(t("chat.reconnecting"))).to_be_visible()
    slow.set()
    page.context.set_offline(False)
    expect(last_turn(page).locator(".prose")).to_have_text("The first half and the rest.")
    assert len(model_server.requests) == 2


def test_stop_keeps_the_text_and_offers_another_try(page, t, slow):
    begin(page)
    button(page, t("chat.stop")).click()
    for _ in range(2):
        expect(last_turn(page, "cancelled").locator(".prose")).to_have_text("The first half")
        page.reload()
    slow.set()
    button(page, t("chat.retry")).click()
    expect(last_turn(page)).to_contain_text("and the rest.")


@contextmanager
def own_server(port=0):
    command = [sys.executable, "-m", "crewyard", "serve", "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield int(re.search(r":(\d+)", server.stderr.readline())[1])
        finally:
            server.kill()


def test_after_a_crash_the_turn_can_be_tried_again(open_page, slow, model_server, cli, tmp_path):
    with own_server() as port:
        begin(page := open_page(f"http://127.0.0.1:{port}/"))
    with own_server(port):
        expect(last_turn(page, "interrupted").locator(".prose")).to_have_text("The first half")
        slow.set()
        button(page, "Try again").click()
        expect(last_turn(page).locator(".prose")).to_have_text("The first half and the rest.")
        (tmp_path / "configs").mkdir()
        page.goto("")
        expect(page.locator(".notice")).to_contain_text("Restart the server")
    assert [agent_of(body) for body in model_server.requests].count("intent") == 1


def test_a_lost_request_keeps_the_buttons_and_runs_nothing_twice(page, t, model_server, home):
    model_server.handler = filing()
    page.goto("scenarios/ticket_triage/chat/")
    page.route("**/api/runs", lambda route: route.fetch() and route.abort(), times=1)
    say(page, "Checkout is down")
    button(page, t("chat.retry")).click()
    turn = last_turn(page, "awaiting_approval")
    page.route("**/resume", lambda route: route.abort(), times=1)
    button(turn, t("chat.approve")).click()
    expect(turn).to_contain_text(t.error("network"))
    turn.locator("[name=reason]").fill("Already known")
    button(turn, t("chat.refuse")).click()
    for _ in range(2):
        expect(last_turn(page)).to_contain_text(
            t("chat.refused_because", tool="create_ticket", reason="Already known")
        )
        page.reload()
    assert (len(sql("SELECT id FROM crewyard_runs")), tickets(home)) == (1, [])


def test_files_long_texts_and_taking_an_answer_away(page, t, model_server):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    model_server.handler = answering(f"Top line.\n\n{TABLE}\n\n" + "More.\n\n" * 60)
    page.goto("chat/")
    files = {"订单.txt": b"Order 7 is late", "dot.png": PNG, "wrong.txt": b"No"}
    page.locator("[name=files]").set_input_files(
        [{"name": n, "mimeType": "", "buffer": b} for n, b in files.items()]
    )
    page.locator("#attached button").last.click()
    say(page, "A line\n" * 80)
    turn = last_turn(page)
    expect(turn.locator(".files li")).to_have_text(["订单.txt", "dot.png"])
    assert "Order 7 is late" in json.dumps(model_server.requests[1])
    expect(turn.get_by_text("Top line.")).to_be_in_viewport()
    assert turn.locator(".said").bounding_box()["height"] < 200
    button(turn, t("chat.show_all")).click()
    assert turn.locator(".said").bounding_box()["height"] > 1000
    for name, part in ((t("chat.copy_answer"), TABLE), (t("chat.copy"), "椅子\t'=1+1")):
        button(turn, name).click()
        expect(page.locator("[data-done]").first).to_be_visible()
        wait_until(lambda part=part: part in page.evaluate("navigator.clipboard.readText()"))
    saved = []
    for name in (t("chat.download_answer"), "CSV"):
        with page.expect_download() as download:
            link(turn, name).click()
        saved.append(download.value.path().read_text("utf-8-sig"))
    assert TABLE in saved[0]
    assert list(csv.reader(saved[1].splitlines()))[:2] == [["Item", "Note"], ["椅子", "'=1+1"]]


def test_a_conversation_is_renamed_and_deleted(page, t, model_server):
    model_server.handler = three_agents("chat")
    page.goto("chat/")
    say(page, "Hello")
    page.locator("[data-rename]").click()
    page.locator("[name=title]").fill("问候 <b>")
    page.keyboard.press("Enter")
    expect(page.locator("#recent li .clip")).to_have_text("问候 <b>")
    page.locator("[data-delete]").click()
    button(page.locator("#delete"), t("chat.delete")).click()
    expect(page.locator("#recent")).to_contain_text(t("chat.no_conversations"))
    assert sql("SELECT id FROM crewyard_runs") == []


def test_a_tab_of_one_tenant_changes_nothing_of_anothers(page, t):
    keys, path = [new_key(name) for name in ("acme", "globex")], "scenarios/knowledge_qa/documents/"
    sign_in(page, keys[0], path)
    sign_in(other := page.context.new_page(), keys[1], path)
    before = other.locator("#files").inner_text()
    expect(upload(page, "acme.md", "Acme's secret")).to_contain_text(t.error("forbidden_tenant"))
    page.locator("[data-remove]").first.click()
    button(page.locator("dialog"), t("documents.remove")).click()
    expect(page.locator(".upload.failed")).to_have_count(2)
    other.reload()
    assert other.locator("#files").inner_text() == before


def test_documents_are_dated_read_and_told_from_samples(page, t, model_server):
    model_server.handler = answering("Ask your manager.")
    sign_in(page, new_key("acme"), "scenarios/knowledge_qa/chat/")
    say(page, "How do I get access to a production system?")
    expect(last_turn(page).locator("[data-opens]")).to_contain_text(t("documents.sample"))
    page.goto("scenarios/knowledge_qa/documents/")
    expect(page.locator("#files .sample")).to_have_count(2)
    for name in ('Monitor 27" policy.md', "procedures.md"):
        expect(upload(page, name, "# Screens\n\nEach desk has two.")).to_contain_text(
            t("script.indexed")
        )
    button(page, t("documents.remove_samples")).click()
    button(page.locator("dialog"), t("documents.remove")).click()
    expect(page.locator("#files bdi")).to_have_text(['Monitor 27" policy.md', "procedures.md"])
    expect(page.locator("#files time")).to_have_count(2)
    asked = []
    page.on("dialog", lambda dialog: asked.append(dialog.type))
    page.route("**/documents?stream=true", lambda route: None, times=1)
    upload(page, "waiting.md", "Never sent")
    link(page, 'Monitor 27" policy.md').click()
    expect(page.locator("article")).to_contain_text("Each desk has two.")
    assert asked == ["beforeunload"]


def test_a_syntax_error_in_the_tools_is_one_error(page, t, site):
    write_files(site.config / "crewai", tools="tools:\n  a: [\n")
    page.goto("")
    expect(page.locator(".problems li")).to_contain_text([t("problems.syntax")])
    expect(page.locator(".problems strong")).to_have_text(["tools.yaml"])


def test_at_320_pixels_nothing_overflows_or_vanishes(page, t, model_server):
    page.set_viewport_size({"width": 320, "height": 640})
    sign_in(page, new_key("a-tenant-with-a-long-name", role="admin"), "chat/")
    model_server.handler = answering(TABLE)
    say(page, "Hello")
    assert last_turn(page).locator("td").last.bounding_box()["height"] < 70
    dated = (page.url, "runs/", "conversations/", "scenarios/knowledge_qa/documents/")
    for path in (*dated, "", "inbox/", "search/", "studio/", "studio/versions/"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 320, path
        expect(page.locator(".tenant")).to_be_visible()
        if path in dated[1:]:
            expect(page.locator("tbody time").last).to_be_visible()


def test_an_editor_rejects_and_mutes_on_a_shortlist(page, t, site, model_server):
    with closing(Site()) as press:
        stories = [Story(f"Heat pump {name}", name) for name in ("Polar", "Tundra", "Fjord")]
        press.pages["/feed"] = rss({press.publish(f"/{s.account}", s): s for s in stories})
        write_sources(site.config, {"name": "press", "type": "feed", "url": f"{press.url}/feed"})
        model_server.handler = editors()

        def search():
            return httpx.post(
                f"{site.url}api/search", json={"demand": "heat pumps"}, timeout=60
            ).json()

        first = search()
        page.goto(f"search/{first['run_id']}/")
        expect(page.locator(".article").first).to_contain_text(
            f"{first['articles'][0]['score']:.2f}"
        )
        button(page.locator(".article", has_text="Polar"), t("choices.rejected")).click()
        button(page.locator("tr", has_text="Tundra"), t("choices.muted")).click()
        expect(page.locator("[aria-pressed=true]")).to_have_count(2)
        assert [article["account"] for article in search()["articles"]] == ["Fjord"]
