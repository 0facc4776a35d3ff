"""The web app in Chromium. Every test here is sync: see `support.web.chromium`."""

import re
import threading
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from crewyard import create_app, durable
from support.crews import agent_of, text_of, tool_results
from support.model_server import Raw, Reply
from support.newsroom import Site as Publisher
from support.newsroom import Story, editors, rss, write_sources
from support.serving import new_key, served
from support.waiting import wait_until
from support.web import (
    TICKET,
    answering,
    box,
    button,
    chunks,
    filing,
    last_turn,
    link,
    say,
    tickets,
    upload,
)

MARKUP = "<img src=x onerror=alert(1)><b id=injected>bold</b>"
NO_ITEMS = {"items": []}


def tab_to(page, target, key="Tab"):
    for _ in range(40):
        page.keyboard.press(key)
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"{key} never reaches {target}")


def test_a_crewai_project_asks_and_is_answered(browser, model_server):
    def build():
        from support.projects import agent, crew, task

        return crew(task("Answer {message}", agent(), human_input=True))

    model_server.handler = lambda body: Reply("Short." if MARKUP in text_of(body) else "Long.")
    with served(create_app(crew=durable(build))) as url, browser.new_page() as page:
        page.goto(f"{url}/chat/")
        say(page, "Why?")
        for shown, answer in (("Long.", MARKUP), ("Short.", "")):
            form = page.get_by_role("form", name="The crew has a question").filter(has_text=shown)
            form.get_by_role("textbox").fill(answer)
            button(form, "Send").click()
        expect(last_turn(page).locator(".prose")).to_have_text("Short.")


def test_upload_ask_cite_approve_and_reload(page, model_server, home):
    page.goto("")
    link(page.get_by_role("article", name="Ticket triage"), "Start a chat").click()
    link(page, "Documents").click()
    row = upload(page, "kiosks.md", "# Kiosks\n\nA broken kiosk is repaired within 36 hours.")
    expect(row).to_contain_text("Indexed")
    expect(page.locator("#files")).to_contain_text("kiosks.md")

    link(page, "Chat").click()
    model_server.handler = answering(
        "It is repaired within **36 hours**.",
        steps=["File a ticket for the broken kiosk"],
        data={"category": "fault", "priority": "P3", "team": "Support", "summary": "A kiosk"},
    )
    say(page, "How soon is a broken kiosk repaired?")
    turn = last_turn(page)
    expect(turn.locator(".prose strong")).to_have_text("36 hours")
    expect(turn.locator("dt")).to_have_text(["Summary", "Category", "Priority", "Team"])
    turn.get_by_role("button", name="kiosks.md").click()
    expect(page.get_by_role("dialog")).to_contain_text("A broken kiosk is repaired within 36")
    button(page, "Close").click()

    model_server.handler = filing()
    button(page, "File a ticket for the broken kiosk").click()
    last_turn(page, "awaiting_approval")
    page.reload()
    expect(page.locator("#recent")).to_contain_text("Paused")
    expect(page.locator(".approval")).to_contain_text(TICKET["title"])
    assert tickets(home) == []
    button(page, "Approve").dblclick()
    expect(last_turn(page).locator(".tools")).to_have_text(re.compile("create_ticket.*Completed"))
    assert len(tickets(home)) == 1

    page.reload()
    expect(page.locator(".prose")).to_have_text(
        ["It is repaired within 36 hours.", "The ticket is filed."]
    )
    link(page, "New conversation").click()
    expect(page.locator(".turn")).to_have_count(0)
    page.get_by_role("link", name="How soon is a broken kiosk").click()
    link(page, "View the run").last.click()
    steps = page.locator(".timeline h3")
    expect(steps).to_have_text(
        ["Preparation", "Intent", "Execution", "Organization", "Source check"]
    )
    page.locator("summary", has_text="create_ticket").click()
    expect(page.locator(".call[open]")).to_contain_text('"id":"T-')
    link(page, "Runs").click()
    expect(page.locator(".runs tbody tr")).to_have_count(2)
    expect(page.locator(".chart rect.input")).to_be_visible()


def test_steps_tools_and_text_show_as_they_come_and_a_retry_replaces(page, model_server):
    finish = threading.Event()
    replies = iter(
        (
            chunks('{"response": "A false ', "start"),
            chunks(
                '{"response": "The **second** try',
                ' is whole.", "data": {"items": []}}',
                before_last=finish,
            ),
        )
    )
    earlier = answering("", intent="action", calls=[("generate_action_items", {"text": "Go."})])
    model_server.handler = lambda b: next(replies) if agent_of(b) == "organization" else earlier(b)
    page.goto("scenarios/meeting_actions/chat/")
    page.locator(".examples button").first.click()
    live = page.locator(".turn.live")
    expect(live.locator(".prose")).to_have_text("The second try")
    expect(live.locator(".prose strong")).to_have_text("second")
    expect(live.locator('.steps [data-status="completed"]')).to_have_text(["Intent", "Execution"])
    expect(live.locator(".tools li")).to_have_text(["generate_action_itemsCompleted"])
    expect(page.get_by_role("status")).to_have_text("Organization: Running")
    finish.set()
    last_turn(page)
    expect(page.get_by_role("status")).to_have_text("The second try is whole.")


def test_stop_ends_the_model_call(page, model_server):
    model_server.handler = lambda body: Reply("{}", delay=60)
    page.goto("scenarios/meeting_actions/chat/")
    for stopped, before in enumerate((lambda: None, page.reload), 1):
        say(page, "Take your time.")
        expect(page.locator(".live .steps li")).to_have_text("Intent")
        wait_until(lambda: model_server.in_flight)
        before()
        button(page, "Stop").click()
        expect(last_turn(page, "cancelled")).to_contain_text("Stopped.")
        wait_until(lambda stopped=stopped: model_server.aborted == stopped)
    expect(button(page, "Send")).to_be_visible()


def test_markup_stays_text(page, model_server):
    name = "<img src=x onerror=alert(1)> & 'x'.txt"
    page.goto("scenarios/ticket_triage/documents/")
    expect(upload(page, name, f"The kiosk banner says {MARKUP}")).to_contain_text("Indexed")
    expect(page.locator("#files")).to_contain_text(name)
    expect(page.locator("main img")).to_have_count(0)

    link(page, "Chat").click()
    data = {"category": MARKUP, "priority": "P1", "team": MARKUP, "summary": MARKUP}
    model_server.handler = answering(f"It says {MARKUP}", steps=[MARKUP], data=data)
    say(page, f"What does the kiosk banner say? {MARKUP}")
    turn = last_turn(page)
    for part in (".said", ".prose", ".facts", ".next", ".passage"):
        expect(turn.locator(part)).to_contain_text(MARKUP)
    expect(turn.locator("[data-opens]")).to_contain_text(name)
    model_server.handler = filing(ticket=TICKET | {"title": MARKUP})
    say(page, "File a ticket")
    expect(last_turn(page, "awaiting_approval")).to_contain_text(MARKUP)
    expect(page.locator("#recent")).to_contain_text(MARKUP)
    expect(page.locator("main img, #injected")).to_have_count(0)
    link(page, "View the run").first.click()
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator("main img, #injected")).to_have_count(0)

    page.goto("scenarios/meeting_actions/chat/")
    answer = f"{MARKUP} ![chart]({model_server.url}/a.png) [run](javascript:alert(1)) and more"
    model_server.handler = answering(answer, data=NO_ITEMS, chunk_delay=0.02)
    say(page, "hello")
    expect(last_turn(page).locator(".prose")).to_contain_text(f"{MARKUP} chart (http")
    expect(page.locator("main img, #injected, .prose a")).to_have_count(0)

    page.goto("scenarios/ticket_triage/documents/")
    button(page, f"Remove {name}").click()
    button(page.get_by_role("dialog"), "Remove").click()
    expect(page.locator("#files")).not_to_contain_text(name)


def test_a_broken_file_is_reported_in_either_language(page, site):
    (site.scenarios / "broken.yaml").write_text("id: [oops\nname: x\n")
    page.goto("")
    expect(page.get_by_role("article")).to_have_count(5)
    expect(page.locator(".notice")).to_contain_text("1 scenario file could not be loaded")
    link(page, "中文").click()
    expect(page.locator(".problems")).to_contain_text(
        re.compile("broken.yaml.*YAML 语法错误", re.S)
    )
    link(page, "知识库问答助手").click()
    expect(page.get_by_role("heading", name="智能体")).to_be_visible()


def test_sign_in_and_out(page, site, model_server):
    key = new_key("acme")
    page.goto("scenarios/meeting_actions/chat/?session=kept")
    page.get_by_label("Access key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("That key is not valid")
    page.get_by_label("Access key").fill(f" {key} ")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{site.url}scenarios/meeting_actions/chat/?session=kept")
    expect(page.get_by_role("banner")).to_contain_text("acme")
    model_server.handler = answering("Hello.", intent="chat", data=NO_ITEMS)
    say(page, "hello")
    last_turn(page)
    button(page, "Sign out").click()
    expect(page.get_by_label("Access key")).to_be_visible()

    page.goto("scenarios/meeting_actions/chat/?session=kept")
    page.get_by_label("Access key").fill(other := new_key("globex"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("banner")).to_contain_text("globex")
    expect(page.locator(".turn, #recent li")).to_have_count(0)
    site.revoke(other)
    say(page, "Words worth keeping")
    expect(page.locator(".turn")).to_contain_text("You are no longer signed in")
    expect(box(page)).to_have_value("Words worth keeping")
    page.reload()
    page.get_by_label("Access key").fill(key)
    page.keyboard.press("Enter")
    expect(box(page)).to_have_value("Words worth keeping")


def test_by_keyboard_alone(page, model_server, home):
    model_server.handler = filing("I did not file it.")
    page.goto("")
    page.keyboard.press("Tab")
    expect(link(page, "Skip to the content")).to_be_focused()
    page.keyboard.press("Enter")
    start = link(page.get_by_role("article", name="Ticket triage"), "Start a chat")
    tab_to(page, start)
    expect(start).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")

    expect(box(page)).to_be_focused()
    page.keyboard.type("File a P1 ticket.")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("It is an outage for everyone.")
    page.keyboard.press("Enter")
    turn = last_turn(page, "awaiting_approval")
    expect(page.get_by_role("status")).to_contain_text("create_ticket needs your approval")
    tab_to(page, page.get_by_label("Reason, if you refuse"), "Shift+Tab")
    page.keyboard.type("It is known already.")
    page.keyboard.press("Enter")
    expect(last_turn(page)).to_contain_text("Refused")
    expect(turn).to_be_focused()
    assert "P1 ticket.\nIt is" in text_of(model_server.requests[0])
    assert "It is known already." in tool_results(model_server.requests[-2])[0]
    assert tickets(home) == []

    source = turn.locator("[data-opens]").first
    tab_to(page, source)
    page.keyboard.press("Enter")
    expect(button(page, "Close")).to_be_focused()
    page.keyboard.press("Escape")
    expect(source).to_be_focused()

    model_server.handler = lambda body: Reply("{}", delay=60)
    tab_to(page, box(page))
    page.keyboard.type("One more thing")
    page.keyboard.press("Enter")
    expect(page.locator(".live .steps li")).to_have_text("Intent")
    page.keyboard.press("Escape")
    last_turn(page, "cancelled")

    tab_to(page, link(page, "Documents"), "Shift+Tab")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    tab_to(page, page.locator("#chooser"))
    tab_to(page, button(page, "Remove service-levels.md"))
    page.keyboard.press("Enter")
    expect(button(page, "Cancel")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="1 file")).to_be_focused()


def test_enter_that_ends_a_composition_sends_nothing(page, model_server):
    model_server.handler = answering("你好。", intent="chat", data=NO_ITEMS)
    page.goto("scenarios/meeting_actions/chat/?lang=zh")
    expect(box(page)).to_be_focused()
    ime = page.context.new_cdp_session(page)
    ime.send("Input.imeSetComposition", {"text": "ni hao", "selectionStart": 6, "selectionEnd": 6})
    ime.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    ime.send("Input.insertText", {"text": "你好"})
    box(page).dispatch_event("keydown", {"key": "Enter", "keyCode": 229})  # as Safari does
    expect(box(page)).to_have_value("你好")
    expect(page.locator(".turn")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(last_turn(page).locator(".said")).to_have_text("你好")


@pytest.mark.parametrize("site", [{"CREWYARD_MAX_UPLOAD_MB": "1"}], indirect=True)
def test_errors_are_in_chinese_and_a_failed_run_goes_on(page, model_server):
    page.goto("scenarios/knowledge_qa/documents/?lang=zh")
    expect(upload(page, "程序.exe", "x")).to_contain_text("不支持此文件类型")
    expect(upload(page, "空.txt", " ")).to_contain_text("无法从该文件中读取文本")
    expect(upload(page, "大.txt", "x" * (2**20 + 1))).to_contain_text("超出大小限制")

    model_server.handler = lambda body: Raw(401, {"error": {"message": "Bad key"}})
    link(page, "对话").click()
    say(page, "你好")
    expect(last_turn(page, "failed")).to_contain_text("模型服务商拒绝了服务器的密钥")
    model_server.handler = answering("你好。", intent="chat")
    button(page, "重试").click()
    expect(last_turn(page).locator(".prose")).to_have_text("你好。")

    page.context.set_offline(True)
    say(page, "还在吗")
    expect(page.locator(".turn").last).to_contain_text("无法连接服务器")
    expect(box(page)).to_have_value("还在吗")


def test_a_decision_made_in_another_window_is_not_overturned(page, model_server, home):
    model_server.handler = filing()
    page.goto("scenarios/ticket_triage/chat/")
    say(page, "File a ticket")
    last_turn(page, "awaiting_approval")
    # A tab that is in view would catch up by itself.
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    other = page.context.new_page()
    other.goto(page.url)
    button(other, "Approve").click()
    last_turn(other)
    button(page, "Refuse").click()
    expect(last_turn(page)).to_contain_text("This run has moved on")
    assert len(tickets(home)) == 1


def test_nothing_overflows_a_phone(page, model_server):
    long = "W" * 150
    model_server.handler = filing(f"{long}\n\n|a|b|\n|-|-:|\n|{long}|{long}|".lower())
    page.set_viewport_size({"width": 340, "height": 700})
    overflow = "[document.documentElement, ...document.querySelectorAll('#scroller')]"
    overflow += ".some(e => e.scrollWidth > e.clientWidth)"
    page.goto("scenarios/ticket_triage/chat/")
    say(page, f"File a ticket {long}")
    button(page, "Approve").click()
    run = last_turn(page).get_attribute("data-run")
    assert not page.evaluate(overflow)
    button(page, "Conversations").click()
    expect(link(page, "New conversation")).to_be_visible()
    scenario = "scenarios/ticket_triage/"
    for path in ("", scenario, f"{scenario}documents/", "runs/", f"runs/{run}/"):
        page.goto(path)
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert not page.evaluate(overflow), path


@pytest.fixture
def news(site):
    """A feed as the search's only source."""
    publisher = Publisher()
    stories = [Story(f"Heat pumps {MARKUP}", "Field Notes"), Story("热泵实测", "暖通观察")]
    feed = rss({publisher.publish(f"/{n}", story): story for n, story in enumerate(stories)})
    publisher.pages["/feed"] = replace(feed, body=feed.body.replace("&lt;", "&amp;lt;"))
    source = {"name": "news", "type": "feed", "url": f"{publisher.url}/feed"}
    write_sources(site.config, source)
    yield publisher
    publisher.close()


def test_a_search_from_the_form_to_its_shortlist(page, model_server, news):
    model_server.handler = editors()
    page.goto("")
    link(page, "Search").click()
    page.get_by_label("What do you need?").fill("three articles on heat pumps, from the past year")
    page.keyboard.press("Enter")

    articles = page.get_by_role("list", name="Shortlist").get_by_role("listitem")
    expect(articles).to_have_count(2)
    expect(link(articles, f"Heat pumps {MARKUP}")).to_have_attribute("href", f"{news.url}/0")
    expect(articles.filter(has_text="暖通观察")).to_contain_text("It reports on 热泵实测.")
    expect(page.get_by_text("1 of the 3 articles asked for were not found.")).to_be_visible()
    with page.expect_download() as download:
        link(page, "CSV").click()
    assert "热泵实测" in download.value.path().read_text("utf-8-sig")

    link(page, "View the run").click()
    expect(page.get_by_role("listitem").filter(has_text="Enough articles")).to_contain_text(
        "Fell short"
    )
    expect(page.locator("#injected")).to_have_count(0)
    page.goto("search/?lang=zh")
    expect(page.get_by_role("table", name="账号")).to_contain_text("Field Notes")
    page.get_by_label("你需要什么文章？").fill("一篇关于热泵的文章")
    button(page, "开始搜索").click()
    expect(page.get_by_text("需要 1 篇，找到 1 篇")).to_be_visible()


def test_a_search_that_is_refused_stopped_or_fails(page, model_server, news):
    page.goto("search/")
    demand = page.get_by_label("What do you need?")
    demand.fill("?")
    button(page, "Search").click()
    expect(page.get_by_text("Say what you need, as in")).to_be_visible()

    model_server.handler = editors(verdicts=lambda _: Reply("", delay=60))
    demand.fill("heat pumps")
    button(page, "Search").click()
    expect(page.get_by_role("list", name="Steps")).to_contain_text("Filter: Running")
    button(page, "Stop").click()
    expect(page.get_by_role("heading", name="heat pumps")).to_be_visible()
    expect(page.get_by_text("Stopped.", exact=True)).to_be_visible()

    model_server.handler = editors(verdicts=lambda _: Raw(401, {"error": {"message": "No"}}))
    page.goto("search/")
    demand.fill("two articles on heat pumps")
    button(page, "Search").click()
    expect(page.get_by_text("The model provider refused the server's key.")).to_be_visible()
    model_server.handler = editors()
    button(page, "Try again").click()
    expect(page.get_by_text("2 of 2 articles")).to_be_visible()


def test_the_default_crew_has_a_chat_of_its_own(page, model_server):
    model_server.handler = answering("Hello there.", intent="chat")
    page.goto("")
    link(page, "Chat with it").click()
    say(page, "Good morning")
    expect(last_turn(page)).to_contain_text("Hello there.")
    expect(page.locator("#recent")).to_contain_text("Good morning")
    link(last_turn(page), "View the run").click()
    link(page, "Open the conversation").click()
    expect(last_turn(page)).to_contain_text("Hello there.")
    page.goto("scenarios/knowledge_qa/chat/")
    expect(page.locator("#recent")).not_to_contain_text("Good morning")
