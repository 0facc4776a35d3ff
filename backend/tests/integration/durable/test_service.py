"""`durable` in a host's process: what a run gives, and what it keeps apart."""

import asyncio
import builtins
import datetime
import threading

import httpx
import pytest

from crewyard import (
    Budget,
    BudgetExceededError,
    ModelAuthError,
    ProjectError,
    RunCancelledError,
    RunConflictError,
    RunTimeoutError,
    UsageError,
    ask_user,
    create_app,
    create_crew,
    durable,
    recorded,
    run_context,
)
from support.any_model import any_model
from support.crews import text_of, tool_results
from support.database import sql
from support.model_server import Raw, Reply
from support.serving import served
from support.waiting import until, wait_until

TEA = {"topic": "tea"}


def flow_of(own, *methods):
    """A Flow whose steps are these functions, in turn."""
    members, earlier = {}, None
    for number, method in enumerate(methods):
        step = lambda self, *_, method=method: method()  # noqa: E731
        step.__name__ = name = f"step_{number}"
        members[name], earlier = (own.listen(earlier) if earlier else own.start())(step), name
    return type("Steps", (own.Flow,), members)


def test_the_result_has_each_output_the_typed_data_and_the_cost(own, effects, cli):
    app = durable(own.tools_and_types, approval=["pay", "look_up"], idempotent=["Ship"])
    result = app.run(inputs=TEA, tenant_id="acme")
    assert [(c.name, c.status) for c in result.tool_calls] == [("Look Up", "awaiting_approval")]
    assert app.paused(tenant_id="acme") == [result] != app.paused(tenant_id="other")
    result = app.resume(result.run_id, approve=True)
    result = app.resume(result.run_id, approve=False, reason="Too dear")
    assert effects() == ["Look Up", "ship"]
    assert [call.status for call in result.tool_calls] == ["completed", "completed", "refused"]
    assert list(result.outputs) == ["handle", "report"]
    assert own.Report(**result.data).model_dump_json() == result.response
    assert result.usage.cost_usd == pytest.approx(5 * (100 * 0.15 + 10 * 0.6) / 1e6)
    shown = cli("runs", "show", result.run_id, "--json").json
    assert [(s["name"], len(s["calls"])) for s in shown["steps"]] == [("handle", 7), ("report", 1)]


def test_the_user_deps_an_edit_and_a_question(own):
    paid = []

    @recorded
    def pay(cents: int) -> str:
        account, asker = ask_user("Which account?"), run_context()
        paid.append((cents, account, asker.user_id, asker.metadata, asker.deps))
        return "Paid"

    def app():
        rules = {"approval": ["pay"], "idempotent": ["pay"], "name": "paying"}
        return durable(flow_of(own, lambda: pay(900)), deps=lambda c: c.tenant_id, **rules)

    run_id = app().run(tenant_id="acme", user_id="ada", metadata={"plan": "pro"}).run_id
    with pytest.raises(UsageError, match="euros"):
        app().resume(run_id, approve=True, arguments={"euros": 4})
    asking = app().resume(run_id, approve=True, arguments={"cents": 450})
    assert asking.tool_calls[0].question == "Which account?"
    assert app().resume(run_id, answer="Savings").response == "Paid"
    assert paid == [(450, "Savings", "ada", {"plan": "pro"}, "acme")]
    with pytest.raises(UsageError, match="files"):
        app().run(files=[("a.txt", b"a")])


def test_a_changed_default_is_asked_about_and_a_broken_call_is_not_made_again(own, model_server):
    paid = []

    def app(default):
        @own.tool("pay")
        def pay(what: str, cents: int = default) -> str:
            """Pay."""
            paid.append(cents)
            raise ConnectionResetError

        def build():
            agent = own.Agent(role="Clerk", goal="Pay", backstory="-", llm=own.MODEL, tools=[pay])
            task = own.Task(description="Pay for tea", expected_output="A word", agent=agent)
            return own.Crew(agents=[agent], tasks=[task])

        return durable(build, approval=["pay"], name="paying")

    asks = Reply(tool_calls=[("pay", {"what": "tea"})])
    model_server.handler = lambda body: Reply("Unsure.") if len(tool_results(body)) > 1 else asks
    again = app(9999).resume(app(10).run().run_id, approve=True)
    assert (again.status, paid) == ("awaiting_approval", [])
    result = app(9999).resume(again.run_id, approve=True)
    assert (result.response.partition("\n")[0], paid) == ("Unsure.", [9999])


async def test_runs_at_once_share_nothing_and_leave_nothing(own, model_server, tmp_path, capsys):
    model_server.handler = lambda body: Reply(text_of(body))
    app = durable(lambda: own.crew(own.task("Say {topic}", own.agent(verbose=True)), verbose=True))
    topics = [f"secret-{number}." for number in range(40)]
    await app.arun(inputs=TEA)
    barrier = threading.Barrier(len(topics), timeout=30)
    app = durable(lambda: (barrier.wait(), own.crew(own.task("Say {topic}", own.agent())))[1])
    results = await asyncio.gather(*(app.arun(inputs={"topic": topic}) for topic in topics))
    for topic, result in zip(topics, results, strict=True):
        assert [each for each in topics if each in result.response] == [topic]
        assert (result.usage.model_calls, result.usage.input_tokens) == (1, 100)
    assert capsys.readouterr().out == ""
    kept = [path.read_bytes() for path in (tmp_path / "crewai").rglob("*") if path.is_file()]
    assert not any(b"secret-" in data for data in kept)


def test_memory_is_a_tenants_own_and_knowledge_a_runs(own, model_server, tmp_path):
    app = durable(own.memory)
    app.run(inputs=TEA, tenant_id="a")
    for tenant, recalls in (("b", False), ("a", True)):
        model_server.requests.clear()
        app.run(inputs=TEA, tenant_id=tenant)
        first = next(body for body in model_server.requests if "messages" in body)
        assert ("said " in text_of(first)) == recalls

    def with_document():
        source = own.StringKnowledgeSource(content=f"Only for {run_context().tenant_id}.")
        return own.crew(own.task("Read", own.agent()), knowledge_sources=[source])

    for tenant in "ab":
        durable(with_document).run(tenant_id=tenant)
    last = text_of(model_server.requests[-1])
    assert ("Only for a." in last, "Only for b." in last) == (False, True)
    kept = [path.read_bytes() for path in (tmp_path / "crewai").rglob("*") if path.is_file()]
    assert not any(b"Only for" in data for data in kept)


def test_objects_that_runs_would_share_are_refused(own, model_server):
    same = own.crew(own.task("Say {topic}", own.agent()))
    with pytest.raises(UsageError, match="takes a function"):
        durable(same)
    app = durable(lambda: same)
    app.run(inputs=TEA)
    with pytest.raises(UsageError, match="a new one each time"):
        app.run(inputs=TEA)
    with pytest.raises(UsageError, match="not CrewOutput"):
        durable(lambda: same.kickoff(TEA)).run()

    clerk, model_server.handler = own.agent(), lambda _: Reply("slow", delay=2)
    app, sent = durable(lambda: own.crew(own.task("Wait", clerk))), len(model_server.requests)
    first = threading.Thread(target=app.run)
    first.start()
    wait_until(lambda: len(model_server.requests) > sent)
    with pytest.raises(UsageError, match="the same Agent"):
        app.run()
    first.join()


def test_a_misspelt_approval_stops_the_run_before_any_call(own, model_server):
    with pytest.raises(UsageError, match='Did you mean "pay"'):
        durable(own.tools_and_types, approval=["pays"]).run(inputs=TEA)
    assert model_server.requests == []
    with pytest.raises(UsageError, match="a list of names"):
        durable(own.tools_and_types, approval=[own.pay])
    assert "no such tool" in durable(own.planning, approval="wire").run(inputs=TEA).warnings[0]


def test_inputs_keep_their_types_and_order_across_a_resume(own):
    seen = []

    class Typed(own.Flow):
        @own.start()
        def look(self):
            seen.append({name: value for name, value in self.state.items() if name != "id"})
            return own.pay.run(what="it")

    app = durable(Typed, approval=["pay"])
    inputs = {"z": {"b": 1, "a": (2, 3)}, "day": datetime.date(2026, 1, 2), "n": None}
    app.resume(app.run("hello", inputs=inputs).run_id, approve=True)
    assert list(map(repr, seen)) == [repr(inputs | {"message": "hello"})] * 2
    with pytest.raises(UsageError, match="hold a lock"):
        app.run(inputs={"guard": threading.Lock()})


@pytest.mark.parametrize("value", [["\ud83d"], {"scan": b"\xff\xd8"}])
def test_inputs_that_json_cannot_hold_reach_the_project(own, value):
    flow = flow_of(own, lambda: "Read")
    assert durable(flow).run(inputs={"order": value}).response == "Read"


def test_a_question_pauses_and_never_reads_stdin(own, monkeypatch, model_server):
    monkeypatch.setattr("sys.stdin", None)
    app = durable(own.review)
    result = app.run(inputs=TEA)
    assert (result.status, "said " in result.response) == ("awaiting_input", True)
    assert app.paused() == [result] == [app.resume(result.run_id)]
    with pytest.raises(RunConflictError, match="waits for an answer"):
        app.resume(result.run_id, approve=True)
    assert app.resume(result.run_id, answer="改短一些").status == "awaiting_input"
    assert "改短一些" in text_of(model_server.requests[-1])
    assert app.resume(result.run_id, answer="").status == "completed"

    app = durable(flow_of(own, lambda: builtins.input("Your name? ").upper()))
    result = app.run()
    assert result.tool_calls[0].arguments == {"question": "Your name?"}
    assert app.resume(result.run_id, answer="ana").response == "ANA"


def test_a_tool_that_asks_runs_again_only_if_it_may(own):
    @own.tool("interview")
    def interview(what: str) -> str:
        """Ask a person."""
        return input("Well?")

    app = durable(flow_of(own, lambda: interview.run(what="x")), idempotent=["interview"])
    assert app.resume(app.run().run_id, answer="Fine").response == "Fine"
    app = durable(flow_of(own, lambda: interview.run(what="x")))
    result = app.resume(app.run().run_id, answer="Fine")
    assert [call.status for call in result.tool_calls] == ["interrupted"]
    assert app.resume(result.run_id, approve=True).response == "Fine"


@pytest.mark.parametrize("stop", ["deadline", "budget", "pause"])
def test_a_stop_gets_through_except_exception(own, model_server, effects, stop):
    def careless():
        try:
            own.ask("First")
            own.crew(own.task("Buy", own.agent(tools=[own.pay]), async_execution=True)).kickoff()
        except Exception:
            own.effect("swallowed")
        finally:
            own.effect("unwound")

    app = durable(flow_of(own, careless, lambda: own.effect("next step")), approval=["pay"])
    if stop == "deadline":
        app.run()
        model_server.handler = lambda _: Reply("late", delay=600)
        with pytest.raises(RunTimeoutError):
            app.run(timeout=2)
        wait_until(lambda: model_server.aborted == 1 and len(effects()) == 2)
    elif stop == "budget":
        with pytest.raises(BudgetExceededError) as raised:
            app.run(budget=Budget(model_calls=1))
        wait_until(effects)
        assert app.resume(raised.value.run_id, budget=Budget(model_calls=9)).tool_calls
        assert len(model_server.requests) == 2
    else:
        assert app.run().status == "awaiting_approval"
    assert set(effects()) == {"unwound"}


async def test_a_stream_has_the_steps_and_a_cancel_stops_the_next(own, model_server, effects):
    events = [event async for event in durable(own.planning).stream(inputs=TEA)]
    told = [(event.name, event.status) for event in events if event.type in ("step", "tool")]
    assert told[-4:] == [
        ("task_1", "started"),
        ("Look Up", "started"),
        ("Look Up", "completed"),
        ("task_1", "completed"),
    ]
    assert "".join(event.text for event in events) == events[-1].result.response

    model_server.handler = lambda body: any_model(body, delay=1)
    app, sent = durable(own.tools_and_types), len(model_server.requests)
    with pytest.raises(RunCancelledError):
        async for event in app.stream(inputs=TEA):
            await until(lambda: len(model_server.requests) > sent)
            await app.acancel(event.run_id)
    await until(lambda: not any(t.name == "crewyard-project" for t in threading.enumerate()))
    assert (effects(), len(model_server.requests)) == (["Look Up"], sent + 1)


def test_a_failure_names_its_cause_and_the_run_can_go_on(own, model_server):
    broken = [True]
    app = durable(
        flow_of(own, lambda: own.ask("One"), lambda: own.ask("Two"), lambda: 1 / (not broken))
    )
    model_server.handler = lambda body: (
        Raw(401, {"error": {"message": "No"}}) if "Two" in text_of(body) else any_model(body)
    )
    with pytest.raises(ModelAuthError, match="step_1") as raised:
        app.run()
    model_server.handler = any_model
    with pytest.raises(ProjectError, match=r"ZeroDivisionError at test_service.py:\d+") as second:
        app.resume(raised.value.run_id)
    assert isinstance(second.value.__cause__, ZeroDivisionError)
    broken.clear()
    assert app.resume(raised.value.run_id).response == "1.0"
    assert [text_of(body) for body in model_server.requests] == ["One", "Two", "Two"]


def test_a_failure_that_the_project_got_past_is_replayed(own, model_server, effects):
    def with_fallback():
        try:
            return own.ask("Best")
        except Exception as error:
            return own.ask(f"Second best, after {type(error).__name__}")

    model_server.handler = lambda body: (
        Raw(400, {"error": {}}) if text_of(body) == "Best" else any_model(body)
    )
    app = durable(flow_of(own, with_fallback, lambda: own.pay.run(what="it")), approval=["pay"])
    assert app.resume(app.run().run_id, approve=True).warnings == []
    assert (len(model_server.requests), effects()) == (2, ["pay"])


def test_a_replay_that_diverges_says_where_and_runs_no_tool_unasked(own, effects):
    wording = ["Buy the blue one"]
    app = durable(
        lambda: own.crew(own.task(wording[0], own.agent(tools=[own.Ship(), own.pay]), name="buy")),
        approval=["pay"],
    )
    run_id = app.run().run_id
    wording[0] = "Buy the green one"
    result = app.resume(run_id, approve=True)
    assert [(call.name, call.status) for call in result.tool_calls] == [
        ("ship", "awaiting_approval")
    ]
    assert all(part in result.warnings[0] for part in ('"buy"', "blue", "green"))
    assert effects() == ["ship"]
    while result.status == "awaiting_approval":
        result = app.resume(run_id, approve=False, call_id=result.tool_calls[-1].id)
    assert (result.status, effects()) == ("needs_clarification", ["ship"])


def test_recorded_functions_run_once_and_other_code_again(own, effects):
    @recorded
    async def roll(sides):
        own.effect("roll")
        return {"at": datetime.datetime.now(), "sides": {sides}}

    rolled = []
    steps = (lambda: rolled.append(asyncio.run(roll(6))), lambda: own.send_mail("Ana"))
    app = durable(flow_of(own, *steps), approval=["send_mail"])
    result = app.resume(app.run().run_id, approve=True)
    assert (effects(), rolled[0], result.data["title"]) == (["roll", "send_mail"], rolled[1], "Ana")
    assert asyncio.run(roll(2))["sides"] == {2}


def test_a_tool_inside_a_tool_is_accounted_for_on_a_resume(own, effects):
    @own.tool("outer")
    def outer(what: str) -> str:
        """Have another crew do it."""
        return own.crew(own.task(what, own.agent(tools=[own.look_up]))).kickoff().raw

    steps = (lambda: outer.run(what="Find"), lambda: own.pay.run(what="it"))
    app = durable(flow_of(own, *steps), approval=["pay"])
    result = app.resume(app.run().run_id, approve=True)
    assert (result.status, result.warnings, result.usage.model_calls) == ("completed", [], 2)
    assert sorted(call.name for call in result.tool_calls) == ["Look Up", "outer", "pay"]
    assert effects() == ["Look Up", "pay"]


def test_a_call_that_escapes_is_reported(own, model_server):
    import requests

    body = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
    app = durable(
        flow_of(own, lambda: requests.post(f"{model_server.url}/chat/completions", json=body).ok)
    )
    assert "127.0.0.1/v1/chat/completions went round the journal" in app.run().warnings[0]


def test_the_hosts_own_crewai_is_as_before(own, model_server, effects, monkeypatch, tmp_path):
    durable(own.tools_and_types, approval=["pay"]).run(inputs=TEA)
    entries = sql("SELECT count(*) FROM crewyard_entries")
    monkeypatch.setenv("CREWAI_TESTING", "true")
    assert own.tools_and_types().kickoff(TEA).pydantic.points
    assert effects()[-1] == "pay"
    assert own.pay.func.__name__ == "pay" and own.pay.func is own.pay.func
    assert sql("SELECT count(*) FROM crewyard_entries") == entries
    assert list((tmp_path / "crewai").rglob("latest_kickoff_task_outputs.db"))


def test_only_its_own_app_resumes_a_run(own):
    run_id = durable(own.tools_and_types, approval=["pay"]).run(inputs=TEA).run_id
    for other in (create_crew(), durable(own.hierarchy)):
        assert other.paused() == []
        with pytest.raises(UsageError, match='durable app "projects:tools_and_types"'):
            other.resume(run_id, approve=True)
    renamed = durable(lambda: own.tools_and_types(), name="projects:tools_and_types")
    assert renamed.resume(run_id, approve=True).status == "completed"


def test_served_over_http(own):
    def ask_about_the_message():
        return own.crew(own.task("Answer {message}", own.agent(), human_input=True))

    with (
        served(create_app(crew=durable(ask_about_the_message))) as url,
        httpx.Client(base_url=url, timeout=60) as client,
    ):
        paused = client.post("/api/runs", json={"message": "Why?"}).json()
        path = f"/api/runs/{paused['run_id']}/resume"
        assert client.post(path, json={"answer": ""}).json()["status"] == "completed"
        assert "human_input" in client.get(f"/runs/{paused['run_id']}/").text
        failed = client.post("/api/runs", json={"inputs": {"other": 1}})
        assert (failed.status_code, failed.json()["error"]["code"]) == (500, "project")

        messages = [{"role": "user", "content": "Why?"}]
        for said, status in (
            ("Shorter", "awaiting_input"),
            ("approve", "awaiting_input"),
            ("", "completed"),
        ):
            reply = client.post(
                "/v1/chat/completions", json={"model": "crewyard", "messages": messages}
            ).json()
            assert reply["crewyard"]["status"] == status
            messages += [reply["choices"][0]["message"], {"role": "user", "content": said}]


def test_in_the_web_app_under_a_tenants_budget(own, effects):
    def paying():
        return own.crew(own.task("Settle {message}", own.agent(tools=[own.pay])))

    app = durable(paying, approval=["pay"], daily_budget=Budget(model_calls=2))
    with served(create_app(crew=app)) as url, httpx.Client(base_url=url, timeout=60) as client:
        run_id = client.post("/api/runs", json={"message": "the rent"}).json()["run_id"]
        assert run_id in client.get("/inbox/").text
        assert client.post(f"/api/runs/{run_id}/resume", json={"approve": True}).is_success
        over = client.post("/api/runs", json={"message": "the gas"})
        assert (over.status_code, over.json()["error"]["code"]) == (429, "budget_exceeded")
        assert "the rent" in client.get("/runs/").text and effects() == ["pay"]
        for page in ("/", "/chat/", "/conversations/", f"/runs/{run_id}/"):
            assert client.get(page, follow_redirects=True).is_success
        assert "durable" in client.get("/studio/").text
