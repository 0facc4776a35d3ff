"""A browser to drive the web app, and a model that plays the scenarios."""

import json
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from support.crews import agent_of, three_agents
from support.model_server import Raw, Reply

PATIENCE_MS = 60_000
TICKET = {"title": "Checkout is down", "team": "Engineering", "priority": "P1"}
TRIAGE = {"category": "outage", "priority": "P1", "team": "Engineering", "summary": "No checkout"}

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    """While this is open, Playwright's loop counts as running in this thread, and no async test
    can run. So hold it for one module of sync tests, never for the session."""
    path = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if path is None:
        pytest.skip("There is no chromium on PATH. On Debian: apt-get install chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=_OFFLINE) as browser,
    ):
        yield browser


def answering(response, *, intent="question", calls=(), steps=(), data=None, **reply):
    """A handler whose last agent gives this. `reply` goes to that agent's `Reply`."""
    earlier = three_agents(intent, calls)
    last = {"response": response, "citations": [1], "next_steps": list(steps), "data": data}

    def handler(body):
        if agent_of(body) != "organization":
            return earlier(body)
        return Reply(json.dumps(last, ensure_ascii=False), **reply)

    return handler


def filing(response="The ticket is filed.", ticket=TICKET, data=TRIAGE):
    return answering(response, intent="action", calls=[("create_ticket", ticket)], data=data)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def box(page):
    return page.locator("textarea[name=message], textarea[name=demand]")


def say(page, message):
    box(page).fill(message)
    box(page).press("Enter")


def last_turn(page, status="completed"):
    turn = page.locator(".turn").last
    expect(turn).to_have_attribute("data-status", status)
    return turn


def sign_in(page, key, path=""):
    page.goto(f"sign-in?next={path}")
    page.locator("[name=key]").fill(key)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "sign-in" not in url)


def upload(page, name, text):
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.locator("#chooser").set_input_files(file)
    return page.locator(".upload").last


def tickets(home):
    path = home / "tickets.jsonl"
    return path.read_text().splitlines() if path.exists() else []


def chunks(*texts, before_last=None):
    """A streamed reply that is left unfinished, or that pings until `before_last` is set."""

    def chunk(text, finish=None):
        choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish}
        return f"data: {json.dumps({'choices': [choice]})}\n\n"

    def body():
        yield from map(chunk, texts[:-1])
        while before_last and not before_last.is_set():
            yield ": ping\n\n"
        yield chunk(texts[-1], before_last and "stop")

    return Raw(200, body(), "text/event-stream", chunk_delay=0.02)
