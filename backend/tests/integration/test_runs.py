"""Isolation, sessions, deadlines, budgets and streaming, against a real HTTP server."""

import asyncio
import contextvars
import json
import logging
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from crewyard import (
    Budget,
    BudgetExceededError,
    ModelError,
    ModelOutputError,
    RunCancelledError,
    RunNotFoundError,
    RunTimeoutError,
    UsageError,
    create_crew,
    run_context,
    tool,
)
from crewyard.testing import ScriptedModel
from support.crews import MODEL, agent_of, config_folder, text_of, three_agents, tool_results
from support.database import is_stored
from support.model_server import Raw, Reply
from support.waiting import until, wait_until

PAY = [("pay", {"amount": 5})]


@pytest.fixture
def pay(paid):
    def pay(amount: int):
        paid.append(amount)
        return "paid"

    return pay


def markers(body):
    return " ".join(sorted(set(re.findall(r"marker-\d+", text_of(body)))))


def echoing(**reply):
    def execution(body):
        calls = () if tool_results(body) else [("echo", {"text": markers(body)})]
        return Reply("ok", calls, **reply)

    return three_agents(execution=execution, answer=markers, **reply)


def echo(text: str):
    return f"{text} for {run_context().tenant_id}"


class TestSharing:
    def test_threads_and_loops_share_one_crew(self, model_server):
        model_server.handler = echoing(delay=0.05)
        crew = create_crew(tools=[echo])

        async def on_a_loop(numbers):
            runs = (crew.arun(f"marker-{n}", tenant_id=f"t{n}") for n in numbers)
            return await asyncio.gather(*runs)

        with ThreadPoolExecutor(24) as pool:
            loops = [pool.submit(asyncio.run, on_a_loop(range(n, n + 40))) for n in (20, 60, 100)]
            results = list(
                pool.map(lambda n: crew.run(f"marker-{n}", tenant_id=f"t{n}"), range(20))
            )
            results += [result for future in loops for result in future.result()]
        for n, result in enumerate(results):
            assert result.response == f"marker-{n}"
            assert [call.output for call in result.tool_calls] == [f"marker-{n} for t{n}"]
            # Three agents on one model, 110 tokens a call, 4 calls.
            assert result.usage.input_tokens + result.usage.output_tokens == 440
        assert model_server.most_in_flight > 40

    async def test_run_works_in_a_worker_thread_and_in_a_notebooks_running_loop(self, model_server):
        async def pay(amount: int):
            await asyncio.sleep(0)
            return "paid"

        model_server.handler = three_agents(calls=PAY)
        crew = create_crew(tools=[pay])
        for result in (await asyncio.to_thread(crew.run, "go"), crew.run("go")):
            assert result.tool_calls[0].output == "paid"

    async def test_tools_run_on_the_callers_loop_with_its_context(self, model_server):
        user, seen = contextvars.ContextVar("user"), []

        async def pay(amount: int):
            seen.append((asyncio.get_running_loop(), user.get()))

        model_server.handler = three_agents(calls=PAY)
        user.set("dana")
        await create_crew(tools=[pay]).arun("go")
        assert seen == [(asyncio.get_running_loop(), "dana")]

    async def test_slow_sync_tools_all_run_at_once_outside_the_hosts_pool(self, model_server):
        together = threading.Barrier(41, timeout=30)

        def pay(amount: int):
            return together.wait()

        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        model_server.handler = three_agents(calls=PAY)
        crew = create_crew(tools=[pay])
        runs = asyncio.gather(*(crew.arun("go") for _ in range(40)))
        await until(lambda: together.n_waiting == 40)
        together.wait()
        assert {result.tool_calls[0].status for result in await runs} == {"completed"}

    def test_a_tool_may_run_a_crew(self, model_server):
        inner = create_crew(model=ScriptedModel({"type": "chat"}, {"response": "inner"}))
        model_server.handler = three_agents(calls=[("ask", {})])
        outer = create_crew(tools=[tool(lambda: inner.run("hi").response, name="ask")])
        assert outer.run("go").tool_calls[0].output == "inner"


class TestSessions:
    def test_history_is_kept_by_tenant_and_session(self, model_server):
        model_server.handler = three_agents("chat", answer=markers)
        create_crew().run("marker-1", session_id="s", tenant_id="acme")
        crew = create_crew()
        assert crew.run("marker-2", session_id="s", tenant_id="globex").response == "marker-2"
        assert crew.run("marker-3", session_id="t", tenant_id="acme").response == "marker-3"
        assert crew.run("marker-4", tenant_id="acme").response == "marker-4"
        assert (
            crew.run("marker-5", session_id="s", tenant_id="acme").response == "marker-1 marker-5"
        )
        roles = [message["role"] for message in model_server.requests[-1]["messages"]]
        assert roles == ["system", "user", "assistant", "user"]

    def test_another_tenants_run_is_not_found(self, model_server, pay, paid):
        model_server.handler = three_agents(calls=PAY)
        crew = create_crew(tools=[tool(pay, approval=True)])
        run_id = crew.run("go", tenant_id="acme").run_id
        with pytest.raises(RunNotFoundError):
            crew.resume(run_id, approve=True, tenant_id="globex")
        with pytest.raises(RunNotFoundError):
            crew.cancel(run_id, tenant_id="globex")
        assert (crew.resume(run_id, tenant_id="acme").status, paid) == ("awaiting_approval", [])


class TestFaults:
    @pytest.mark.parametrize(("status", "requests"), [(400, 3), (500, 5)])
    def test_a_request_is_retried_never_a_task(self, model_server, pay, paid, status, requests):
        def execution(body):
            failure = Raw(status, {"error": {"message": "no"}}, headers={"Retry-After": "0"})
            return failure if tool_results(body) else Reply(tool_calls=PAY)

        model_server.handler = three_agents(execution=execution)
        crew = create_crew(tools=[pay])
        with pytest.raises(ModelError) as raised:
            crew.run("go")
        assert (paid, len(model_server.requests)) == ([5], requests)

        model_server.handler = three_agents(calls=PAY)
        assert crew.resume(raised.value.run_id).status == "completed"
        assert (paid, len(model_server.requests)) == ([5], requests + 2)

    def test_a_deadline_aborts_the_request_and_no_tool_starts(self, model_server, pay, paid):
        crew = create_crew(tools=[pay])
        model_server.handler = three_agents()
        crew.run("warm up")
        model_server.handler = three_agents(execution=lambda _: Reply(tool_calls=PAY, delay=600))
        with pytest.raises(RunTimeoutError, match="1 s") as raised:
            crew.run("go", timeout=1)
        wait_until(lambda: model_server.aborted == 1)
        assert (paid, raised.value.code, bool(raised.value.run_id)) == ([], "timeout", True)

    async def test_pings_for_ever_do_not_hold_off_the_deadline(self, model_server):
        pings = Raw(200, iter(lambda: ": ping\n\n", None), "text/event-stream", chunk_delay=0.02)
        model_server.handler = lambda _: pings
        with pytest.raises(RunTimeoutError):
            async for _ in create_crew().stream("go", timeout=1):
                pass

    def test_a_tool_that_outlives_the_deadline_is_not_run_again(self, model_server, paid, cli):
        release = threading.Event()

        def pay(amount: int):
            paid.append(amount)
            release.wait(30)
            return "paid late"

        model_server.handler = three_agents(calls=PAY)
        crew = create_crew(tools=[pay])
        with pytest.raises(RunTimeoutError) as raised:
            crew.run("go", timeout=3)
        release.set()
        wait_until(lambda: "paid late" in cli("runs", "show", raised.value.run_id, "--json").out)
        assert (crew.resume(raised.value.run_id).tool_calls[0].output, paid) == ("paid late", [5])

    def test_a_tool_that_timed_out_is_not_repeated_at_the_models_wish(self, model_server, paid):
        release = threading.Event()

        def pay(amount: int):
            paid.append(amount)
            release.wait(30)

        def execution(body):
            return Reply("gave up") if len(tool_results(body)) > 1 else Reply(tool_calls=PAY)

        model_server.handler = three_agents(execution=execution)
        result = create_crew(tools=[tool(pay, timeout=0.2)]).run("go")
        release.set()
        assert ["no result in 0.2 seconds" in call.error for call in result.tool_calls] == [
            True
        ] * 2
        assert paid == [5]

    def test_endless_tool_calls_stop_at_the_limit(self, model_server, pay, paid):
        model_server.handler = three_agents(execution=lambda _: Reply(tool_calls=PAY))
        result = create_crew(tools=[pay]).run("go")
        assert len(paid) == len(result.tool_calls) == 10
        assert "limit of 10 rounds" in result.warnings[0]
        assert result.response.endswith(result.warnings[0])

    def test_a_tool_call_written_as_text_is_not_one(self, model_server, pay, paid):
        text = 'Action: pay\nAction Input: {"amount": 5}\nObservation: 99'
        model_server.handler = three_agents(execution=lambda _: Reply(text))
        assert (create_crew(tools=[pay]).run("go").tool_calls, paid) == ([], [])

    @pytest.mark.parametrize("error", [RuntimeError, SystemExit, asyncio.CancelledError])
    def test_a_password_in_an_exception_reaches_nothing(self, model_server, caplog, error):
        def pay(amount: int):
            raise error("postgres://app:hunter2@db")

        caplog.set_level(logging.DEBUG)
        model_server.handler = three_agents(calls=PAY)
        result = create_crew(tools=[pay]).run("go")
        assert result.tool_calls[0].status == "failed"
        assert "The tool pay raised" in caplog.text
        told = result.model_dump_json() + json.dumps(model_server.requests) + caplog.text
        assert "hunter2" not in told and not is_stored("hunter2")

    def test_an_answer_cut_short_is_an_error_and_is_asked_again_on_resume(self, model_server):
        model_server.handler = three_agents(
            execution=lambda _: Reply("Half", finish_reason="length")
        )
        crew = create_crew()
        with pytest.raises(ModelOutputError, match="output limit") as raised:
            crew.run("go")
        model_server.handler = three_agents()
        assert crew.resume(raised.value.run_id).outputs["execution"] == "Worked it out."

    def test_unknown_usage_is_unknown(self, model_server):
        model_server.handler = three_agents(usage=None)
        usage = create_crew().run("go").usage
        assert (usage.model_calls, usage.input_tokens, usage.cost_usd) == (3, None, None)


class TestCancelling:
    @pytest.fixture
    def crew(self, model_server, pay):
        model_server.handler = three_agents(execution=lambda _: Reply(tool_calls=PAY, delay=600))
        return create_crew(tools=[pay])

    async def ended(self, model_server, cli):
        await until(lambda: model_server.aborted == 1)
        await until(lambda: cli("runs", "list", "--json").json[0]["status"] == "cancelled")

    async def test_by_cancelling_the_task(self, model_server, crew, cli):
        task = asyncio.create_task(crew.arun("go"))
        await until(lambda: len(model_server.requests) == 2)
        task.cancel()
        await self.ended(model_server, cli)

    async def test_by_leaving_the_stream(self, model_server, crew, cli):
        async for event in crew.stream("go"):
            if event.name == "execution":
                await until(lambda: len(model_server.requests) == 2)
                break
        await self.ended(model_server, cli)

    @pytest.mark.parametrize("elsewhere", [False, True])
    async def test_by_id(self, model_server, crew, cli, paid, elsewhere):
        with pytest.raises(RunCancelledError):
            async for event in crew.stream("go"):
                if (event.name, event.status) != ("execution", "started"):
                    continue
                await until(lambda: len(model_server.requests) == 2)
                if elsewhere:
                    command = (sys.executable, "-m", "crewyard", "runs", "cancel", event.run_id)
                    assert await (await asyncio.create_subprocess_exec(*command)).wait() == 0
                else:
                    assert await crew.acancel(event.run_id)
        await self.ended(model_server, cli)
        with pytest.raises(RunCancelledError):
            await crew.aresume(event.run_id)
        assert (paid, crew.cancel(event.run_id)) == ([], False)


class TestBudgets:
    @pytest.mark.parametrize(
        "budget", [Budget(model_calls=2), Budget(tokens=200), Budget(cost_usd=0.00003)]
    )
    def test_for_a_run(self, model_server, pay, paid, budget):
        model_server.handler = three_agents(calls=PAY)
        crew = create_crew(model=MODEL, tools=[pay])
        with pytest.raises(BudgetExceededError, match="The run's budget") as raised:
            crew.run("go", budget=budget)
        assert (len(model_server.requests), paid) == (2, [])
        with pytest.raises(BudgetExceededError):
            crew.resume(raised.value.run_id)
        result = crew.resume(
            raised.value.run_id, budget=Budget(model_calls=4, tokens=440, cost_usd=1)
        )
        assert (len(model_server.requests), result.usage.model_calls, paid) == (4, 4, [5])
        assert result.usage.cost_usd == pytest.approx(4 * (100 * 0.15 + 10 * 0.6) / 1e6)

    def test_from_yaml_and_with_no_reported_usage(self, model_server, tmp_path):
        model_server.handler = three_agents(usage=None)
        folder = config_folder(tmp_path, workflow="budget: {tokens: 50}")
        with pytest.raises(BudgetExceededError):
            create_crew(config_dir=folder).run("go")
        assert len(model_server.requests) == 1

    def test_money_cannot_be_limited_without_a_price(self, model_server):
        with pytest.raises(UsageError, match="price of openai/homemade is unknown"):
            create_crew(model="openai/homemade", budget=Budget(cost_usd=1)).run("go")
        assert model_server.requests == []

    async def test_a_tenants_day_holds_under_concurrency_and_a_purge(self, model_server, cli):
        model_server.handler = three_agents("chat", delay=0.05)
        crew = create_crew(daily_budget={"acme": Budget(model_calls=7), "*": Budget(tokens=200)})
        runs = (crew.arun("hi", tenant_id="acme") for _ in range(20))
        outcomes = await asyncio.gather(*runs, return_exceptions=True)
        assert len(model_server.requests) == 7
        assert sum(isinstance(o, BudgetExceededError) for o in outcomes) >= 17
        await crew.arun("hi", tenant_id="globex")
        cli("runs", "purge", "--all")
        for tenant in ("acme", "globex"):
            with pytest.raises(BudgetExceededError, match=f'tenant "{tenant}"'):
                await crew.arun("hi", tenant_id=tenant)
        assert [row["model_calls"] for row in cli("usage", "--json").json["rows"]] == [7, 2]


class TestStreaming:
    ANSWER = 'Line one: "quoted" \\ 中文 😀\nLine two.'

    async def test_steps_tools_and_text_then_the_result(self, model_server, pay):
        inner = three_agents(calls=PAY, answer=self.ANSWER, chunk_delay=0.001)

        def thinking(body):
            reply = inner(body)
            return replace(reply, text=f"<think>hm</think>{reply.text}")

        model_server.handler = thinking
        events = [event async for event in create_crew(tools=[pay]).stream("go")]
        assert [(e.type, e.name, e.status) for e in events if e.type != "text"] == [
            ("step", "intent", "started"),
            ("step", "intent", "completed"),
            ("step", "execution", "started"),
            ("tool", "pay", "started"),
            ("tool", "pay", "completed"),
            ("step", "execution", "completed"),
            ("step", "organization", "started"),
            ("step", "organization", "completed"),
            ("result", None, "completed"),
        ]
        pieces = [event.text for event in events if event.type == "text"]
        assert (len(pieces) > 3, "".join(pieces)) == (True, self.ANSWER)
        assert events[-1].result.response == self.ANSWER

    @pytest.mark.parametrize(("second", "replaced"), [("Good morning", False), ("Hello", True)])
    async def test_a_stream_that_breaks_and_is_retried(self, model_server, second, replaced):
        delta = {"choices": [{"delta": {"content": '{"response": "Good mor'}}]}
        broken = [Raw(200, iter([f"data: {json.dumps(delta)}\n\n"]), "text/event-stream")]
        inner = three_agents("chat", answer=second)
        model_server.handler = lambda body: (
            broken.pop() if broken and agent_of(body) == "organization" else inner(body)
        )
        texts = [event async for event in create_crew().stream("hi") if event.type == "text"]
        shown = ""
        for event in texts:
            shown = event.text if event.replace else shown + event.text
        assert (texts[0].text, shown) == ("Good mor", second)
        assert any(event.replace for event in texts) is replaced
