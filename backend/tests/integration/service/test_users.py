"""Who is asking, what is remembered of them, and erasing it."""

import asyncio
import contextvars
from concurrent.futures import ThreadPoolExecutor

import pytest

from core.agent.crewai.users import crewai_memory_folder
from crewyard import (
    CrewyardError,
    RunCancelledError,
    RunNotFoundError,
    UsageError,
    create_crew,
    run_context,
    tool,
)
from crewyard.testing import call
from support.crews import MODEL, text_of, three_agents
from support.database import is_stored, sql, stored_files
from support.shop import ACTION, CHAT, REFUND, prompt, refund_tool, says, scripted
from support.waiting import wait_until

NOTE = (ACTION, call("note"), "Noted.", says())


@pytest.fixture
def seen():
    return []


@pytest.fixture
def note(seen):
    def note() -> str:
        context = run_context()
        seen.append((context.user_id, dict(context.metadata), context.deps))
        context.metadata.clear()
        return "ok"

    return note


def test_after_another_approves_the_tool_still_sees_who_asked(note, seen):
    signed_in = contextvars.ContextVar("signed_in")
    tools = [tool(note, approval=True)]
    crew, _ = scripted(*NOTE, tools=tools, deps=lambda context: f"session of {context.user_id}")
    signed_in.set("ada")
    who = {"tenant_id": "acme", "user_id": "ada", "session_id": "s", "metadata": {"plan": "pro"}}
    run_id = crew.run("Note it", deps="a secret handle", **who).run_id
    [waiting] = crew.paused(tenant_id="acme", user_id="ada")
    assert waiting.model_dump(include={*who, "message"}) == who | {"message": "Note it"}
    assert crew.paused(user_id="bob") == []
    signed_in.set("the approver")
    assert crew.resume(run_id, approve=True).metadata == {"plan": "pro"}
    assert seen == [("ada", {"plan": "pro"}, "session of ada")]
    assert not is_stored("a secret handle")


def test_deps_that_are_given_win_over_the_factory(note, seen):
    crew, _ = scripted(*NOTE, tools=[note], deps=lambda context: 1 / 0)
    crew.run("Note it", deps=[])
    assert seen == [(None, {}, [])]


async def test_a_factory_that_yields_cleans_up_on_the_callers_loop(note, seen):
    loop, closed = asyncio.get_running_loop(), asyncio.Queue()

    async def session(context):
        yield "open"
        closed.put_nowait(asyncio.get_running_loop())

    crew, _ = scripted(*NOTE, RuntimeError(), tools=[note], deps=session)
    await crew.arun("Note it")
    assert (seen[0][2], closed.get_nowait()) == ("open", loop)
    with pytest.raises(RuntimeError):
        await crew.arun("Fail")
    assert await asyncio.wait_for(closed.get(), 20) is loop


def test_a_factory_that_fails_does_not_use_up_the_approval(paid):
    made = iter(["first", ConnectionError("password=hunter2"), "third"])

    def deps(context):
        if isinstance(value := next(made), Exception):
            raise value
        yield value

    crew, _ = scripted(ACTION, REFUND, "Ok", says(), tools=[refund_tool(paid)], deps=deps)
    run_id = crew.run("Refund A1").run_id
    with pytest.raises(CrewyardError, match="deps function failed with ConnectionError"):
        crew.resume(run_id, approve=True)
    assert (crew.resume(run_id).status, paid) == ("completed", [("A1", 900)])
    assert not is_stored("hunter2")


@pytest.mark.parametrize(
    "given",
    [
        {"user_id": ""},
        {"user_id": 7},
        {"metadata": ["a"]},
        {"metadata": {"a": object()}},
        {"metadata": {"a": float("nan")}},
        {"metadata": {"a": "\ud800"}},
        {"metadata": {"a": "x" * 70_000}},
    ],
)
def test_bad_arguments_are_named(given):
    with pytest.raises(UsageError, match=next(iter(given))):
        scripted()[0].run("Hi", **given)


def test_two_users_with_one_session_id_share_no_history():
    crew, model = scripted(*[CHAT, says()] * 3)
    for user, message in (("ada", "My PIN is 4711"), ("bob", "Hello"), ("ada", "Again")):
        crew.run(message, user_id=user, session_id="default")
    assert ["4711" in prompt(model.requests[n]) for n in (2, 4)] == [False, True]


def test_preferences_outlive_the_session_and_can_be_listed_and_erased(cli):
    remember = call("remember_preference", preference="Wants to be called Dr Ng.")
    crew, model = scripted(ACTION, remember, "Ok", says(), *[CHAT, says()] * 4, user_memory=True)
    ada = {"tenant_id": "acme", "user_id": "ada"}
    crew.run("Call me Dr Ng", session_id="one", **ada)
    [kept] = crew.user_memory.list(**ada)
    for who in (ada, ada | {"user_id": "bob"}, ada | {"tenant_id": "other"}):
        crew.run("Hello", **who)
    assert cli("users", "memory", "ada", "--tenant", "acme", "--json").json == [dict(kept)]
    assert crew.user_memory.delete(kept.id, **ada) == 1
    crew.run("Hello", **ada)
    assert ["Dr Ng" in prompt(r) for r in model.requests[5::2]] == [True, False, False, False]


def test_the_model_can_forget_a_preference_and_keeps_none_of_a_stranger():
    def withdraw(request):
        return call("forget_preference", preference_id=crew.user_memory.list(user_id="u")[0].id)

    remember = (ACTION, call("remember_preference", preference="Tea"), "Ok", says())
    crew, _ = scripted(*remember, ACTION, withdraw, "Ok", says(), *remember, user_memory=True)
    crew.run("I like tea", user_id="u")
    crew.run("No more tea", user_id="u")
    assert "not signed in" in crew.run("I like tea").tool_calls[0].error
    assert sql("SELECT * FROM crewyard_preferences") == []


def test_forget_erases_all_of_one_user_and_nothing_of_another(paid, home, cli):
    remember = (ACTION, call("remember_preference", preference="Likes zebras"), "Ok", says())
    script = (*remember, ACTION, REFUND, CHAT, says(), CHAT, says())
    crew, _ = scripted(*script, tools=[refund_tool(paid)], user_memory=True)
    ada, shared = {"tenant_id": "acme", "user_id": "ada"}, ("terms.txt", b"Common terms")
    crew.user_agents.put("mine", backstory="Talks of okapis", **ada)
    crew.run("I like zebras", files=[("own.txt", b"My tapir"), shared], user_agent="mine", **ada)
    paused = crew.run("Refund my quagga", **ada)
    others = [
        crew.run("Hi", files=[shared], **ada | each)
        for each in ({"user_id": "b"}, {"tenant_id": "z"})
    ]
    (memory := crewai_memory_folder(home, "acme", "ada")).mkdir(parents=True)
    assert cli("users", "forget", "ada", "--tenant", "acme", "--json").json == {"runs": 2}
    assert [word for word in ("zebra", "okapi", "tapir", "quagga") if is_stored(word)] == []
    assert not memory.exists() and len(stored_files()) == 2
    assert [crew.wait(other.run_id) for other in others] == others
    with pytest.raises(RunNotFoundError):
        crew.resume(paused.run_id, approve=True)


def test_forget_stops_a_run_that_is_under_way(model_server):
    model_server.handler = three_agents(delay=60)
    crew = create_crew(model=MODEL)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(crew.run, "My quagga", user_id="ada")
        wait_until(lambda: model_server.in_flight)
        assert crew.forget(user_id="ada") == 1
        assert isinstance(running.exception(), RunCancelledError)
    assert "quagga" in text_of(model_server.requests[0]) and not is_stored("quagga")
    with pytest.raises(UsageError, match="user_id"):
        crew.forget(user_id=None)
