"""The studio in Chromium, and the whole way from a bad rating to a rollback."""

import re
import signal
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect

from support.crews import MODEL, config_folder, text_of
from support.serving import bearer, new_key
from support.tuning import BAD, GOOD, RULE, shop
from support.waiting import wait_until
from support.web import TICKET, button, last_turn, link, say, sign_in

BACKSTORY = "agents.organization.backstory"
APP = '''
from crewyard import create_crew, tool

def refund(order: str) -> str:
    """Refund an order."""
    with open("refunds", "a") as file:
        file.write(order)
    return "Refunded"

crew = create_crew(config_dir="configs", version="live", tools=[tool(refund, approval=True)])
'''


def editor(page, name=BACKSTORY):
    return page.locator(f'[data-text="{name}"] textarea')


def append(page, text, name=BACKSTORY):
    editor(page, name).fill(f"{editor(page, name).input_value()} {text}")


def version(page, number):
    return page.locator(f'[data-version="{number}"]')


def publish(page, note=""):
    page.locator("[name=note]").fill(note)
    page.locator("#publish button.primary").click()


@contextmanager
def second_process(folder):
    command = [sys.executable, "-m", "crewyard", "serve", "--port", "0", "--app", "shop:crew"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://[\d.:]+", server.stderr.readline())[0] + "/"
        finally:
            server.send_signal(signal.SIGINT)


@contextmanager
def steady_traffic(url, key):
    """Gives the statuses of one long conversation's requests, and the versions that it had."""
    seen, done = [], threading.Event()

    def ask():
        while not done.wait(0.2):
            body = {"message": "Open?", "session_id": "regular"}
            reply = httpx.post(f"{url}api/runs", json=body, headers=bearer(key), timeout=60)
            seen.append((reply.status_code, reply.json().get("version")))

    (thread := threading.Thread(target=ask)).start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()


def test_from_a_bad_rating_to_production_and_back(
    cli, open_page, model_server, tmp_path, monkeypatch
):
    monkeypatch.setenv("CREWYARD_REQUESTS_PER_MINUTE", "100000")
    folder = config_folder(tmp_path)
    (tmp_path / "shop.py").write_text(APP)
    answering, refunding = shop(), shop([("refund", {"order": "A7"})])
    model_server.handler = lambda b: (refunding if "order A7" in text_of(b) else answering)(b)
    cli("versions", "publish", "--config", folder, "--note", "As deployed")
    admin = new_key("acme", name="Prompt desk", role="admin")

    with second_process(tmp_path) as url, steady_traffic(url, new_key("other")) as traffic:

        def post(path="", **body):
            reply = httpx.post(f"{url}api/runs{path}", json=body, headers=bearer(admin), timeout=60)
            return reply.raise_for_status().json()

        paused = post(message="Refund order A7")
        for n in range(9):
            post(
                f"/{post(message=f'Is shop {n} open?')['run_id']}/feedback",
                score=0,
                comment="When?",
            )
        sign_in(page := open_page(url), admin, "chat/")
        say(page, "Are you open today?")
        expect(last_turn(page)).to_contain_text(BAD)
        button(page, "Bad answer").click()
        page.locator("[name=comment]").fill("It names no hours")
        button(page, "Save the comment").click()
        expect(page.locator("[name=comment]")).to_be_hidden()

        assert "Added 10 cases" in cli("eval", "cases.yaml", "--save-rated").out
        assert "It names no hours" in " ".join((tmp_path / "cases.yaml").read_text().split())
        tuned = cli(
            "tune", "cases.yaml", "--only", "organization", "--yes", "--apply", "--json"
        ).json
        assert (tuned["passed_before"], tuned["passed_after"]) == (0, 3)
        judged = cli("whatif", "--rating", "bad", "--judge", MODEL, "--yes", "--json").json
        assert (judged["tally"]["wins"], judged["tally"]["verdict"]) == (10, "better")
        cli("versions", "publish", "--note", "Tuned")

        link(page, "Studio").click()
        expect(editor(page)).to_have_value(re.compile(RULE))
        append(page, "Be brief.")
        page.locator("[name=rating]").select_option("bad")
        page.get_by_label("Have the model judge").check()
        button(page, "Estimate the cost").click()
        button(page, "Replay").click()
        expect(page.locator("#replay")).to_contain_text("The draft is better. Wins: 10.")
        expect(page.locator("#replay ins").first).to_contain_text("9 to")
        publish(page, "Tuned, and brief")
        button(version(page, 3), "Roll out").click()
        expect(version(page, 3)).to_contain_text("On trial, for 10%")

        sessions = {}

        def new_session_has_it():
            name = f"s{len(sessions)}"
            sessions[name] = post(message="Open?", session_id=name)
            return sessions[name]["version"] == 3

        wait_until(new_session_has_it)
        lucky, result = sessions.popitem()
        assert result["response"] == GOOD
        assert sum(new_session_has_it() for _ in range(30)) <= 9
        post(f"/{post(message='Sure?', session_id=lucky)['run_id']}/feedback", score=1)
        figures = cli("versions", "compare", "--tenant", "acme", "--json").json
        assert [(each["version"], each["mean_score"]) for each in figures] == [(1, 0), (3, 1)]
        page.reload()
        expect(page.locator("tbody tr").first).to_contain_text("1.00")

        button(version(page, 3), "Roll back").click()
        expect(version(page, 3)).to_contain_text("Rolled back by Prompt desk")
        wait_until(lambda: post(message="And now?", session_id=lucky)["version"] == 1)
        cli("versions", "rollout", 2)
        wait_until(lambda: post(message="Open?")["version"] == 2)
        ended = post(f"/{paused['run_id']}/resume", approve=True)
        assert (ended["version"], ended["response"]) == (1, BAD)
        assert (tmp_path / "refunds").read_text() == "A7"
    assert len(traffic) > 5 and set(traffic) == {(200, 1)}


@pytest.mark.parametrize(
    ("language", "said"), [("en", "No run fills {hours}"), ("zh", "填入 {hours}")]
)
def test_checks_prompts_and_tries(page, model_server, language, said):
    model_server.handler = shop()
    page.goto(f"studio/?lang={language}")
    expect(page.locator(".diagram .node")).to_have_count(3)
    append(page, "Name the {hours}.")
    expect(page.locator(f'[data-text="{BACKSTORY}"] .error')).to_contain_text(said)
    expect(page.locator("#publish button.primary")).to_be_disabled()
    page.locator(f'[data-text="{BACKSTORY}"] [data-undo]').click()
    append(page, f"{RULE} <b id=injected>{{{{hours}}}}</b>")
    expect(page.locator("#publish button.primary")).to_be_enabled()
    page.reload()
    page.locator("[name=message]").fill("Open?")
    page.locator("[value=prompts]").click()
    expect(page.locator("#trial")).to_contain_text("<b id=injected>{hours}</b>")
    assert model_server.requests == []
    page.locator("[value=try]").click()
    expect(page.locator("#trial .prose")).to_have_text(GOOD)
    publish(page)
    version(page, 2).locator("summary").click()
    expect(version(page, 2).locator("ins").last).to_contain_text("injected")
    with page.expect_download() as download:
        version(page, 2).locator("a[href$=files]").click()
    assert b"injected" in zipfile.ZipFile(download.value.path()).read("crewai/agents.yaml")
    assert page.locator("#injected").count() == 0


def test_a_scenarios_instructions_are_edited_and_a_try_files_no_ticket(
    page, model_server, home, site
):
    path = site.config / "crewai" / "tools.yaml"
    path.parent.mkdir()
    path.write_text(
        "tools:\n  create_ticket: {builtin: create_ticket}\n  calculator: {builtin: calculator}\n"
    )
    model_server.handler = shop([("create_ticket", TICKET)])
    page.goto("studio/?scenario=ticket_triage")
    append(page, "Mind the zebras.", "scenarios.ticket_triage.instructions[0]")
    page.locator("[name=message]").fill("Checkout is down")
    button(page, "Try it").click()
    expect(page.locator("#trial [data-output]")).not_to_be_empty()
    assert any("Mind the zebras." in text_of(body) for body in model_server.requests)
    assert any("was not run" in text_of(body) for body in model_server.requests)
    assert not (home / "tickets.jsonl").exists()


def test_two_editors_do_not_overwrite_each_other(open_page, site, cli):
    cli("versions", "publish", "--config", site.config)
    first, second = pages = [open_page(site.url) for _ in range(2)]
    for page, text in zip(pages, ("First.", "Second."), strict=True):
        page.goto("studio/")
        append(page, text)
    append(first, "Only the first.", "agents.intent.goal")
    append(second, "Only the second.", "agents.intent.backstory")
    publish(first)
    expect(version(first, 2)).to_be_visible()
    publish(second)
    expect(second.locator("#publish")).to_contain_text("Version 2 has been published meanwhile")
    second.reload()
    expect(second.locator("#conflicts section")).to_contain_text(
        [re.compile("First.*Second", re.S)]
    )
    expect(second.locator("#publish button.primary")).to_be_disabled()
    button(second, "Use my edit").click()
    publish(second)
    button(version(second, 3), "Roll out").click()
    expect(version(second, 3)).to_contain_text("On trial")
    button(version(first, 2), "Roll out").click()
    expect(version(first, 2)).to_contain_text("changed the rollout meanwhile")

    refusal = cli("versions", "publish", "--config", site.config, expect=2).err
    assert "versions export 3" in refusal and BACKSTORY in refusal
    cli("versions", "export", 3, "--config", site.config)
    text = " ".join((site.config / "crewai" / "agents.yaml").read_text().split())
    assert all(part in text for part in ("Only the first.", "Only the second.", "Second."))
    assert "First." not in text
    cli("versions", "publish", "--config", site.config)


def test_a_chat_key_is_offered_only_what_it_may_do(page, model_server):
    model_server.handler = shop([("create_ticket", TICKET)])
    sign_in(page, new_key("acme", role="chat", user_id="ada"), "scenarios/ticket_triage/chat/")
    say(page, "Checkout is down")
    expect(last_turn(page, "awaiting_approval")).to_contain_text("an operator's approval")
    for name in ("Approve", "Runs", "Studio", "Documents", "View the run"):
        expect(button(page, name).or_(link(page, name))).to_have_count(0)
    page.goto("studio/")
    expect(page.locator("h1")).to_have_text("Your key's role does not allow that.")
