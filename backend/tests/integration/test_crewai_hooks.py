"""The hooks that a host has registered with CrewAI bind our runs."""

import asyncio
import itertools
import json
import threading
import warnings

import pytest

import crewyard
from crewyard import CrewyardError, create_crew, tool
from support import coding, newsroom
from support.crews import agent_of, text_of, three_agents, tool_results
from support.model_server import Reply

ORDER = [("refund", {"amount": 900})]


def clear_hooks():
    from crewai.hooks.dispatch import clear_all

    clear_all()


@pytest.fixture
def hooks(model_server):
    """`crewai.hooks`, with nothing registered afterwards."""
    create_crew()
    from crewai import hooks

    model_server.handler = three_agents(calls=ORDER, answer="The code is 4711.")
    yield hooks
    clear_hooks()


@pytest.fixture
def on(hooks):
    return lambda point, **filters: hooks.on(hooks.InterceptionPoint[point], **filters)


@pytest.fixture
def refund(paid):
    def refund(amount: int) -> str:
        paid.append(amount)
        return "Sent to card 4242."

    return refund


def prompts(server, agent):
    return [text_of(body) for body in server.requests if agent_of(body) == agent]


@pytest.mark.parametrize("point", ["EXECUTION_START", "INPUT"])
def test_what_an_input_hook_takes_out_reaches_no_prompt_even_later(on, model_server, point):
    @on(point)
    def redact(context):
        return {**context.payload, "message": context.payload["message"].replace("110101", "[id]")}

    crew = create_crew()
    crew.run("My id is 110101", session_id="s")
    crew.run("And now?", session_id="s")
    assert all("My id is [id]" in text_of(body) for body in model_server.requests)
    assert "110101" not in json.dumps(model_server.requests)


def test_documents_are_searched_for_the_hooked_message(on, model_server, tmp_path):
    (tmp_path / "parking.md").write_text("Parking is free for staff.")
    on("INPUT")(lambda context: {"message": "Is parking free for staff?"})
    model_server.handler = three_agents("question", answer="Parking is free.", citations=[1])
    assert create_crew(knowledge=tmp_path / "parking.md").run("zzz").grounding == "supported"


def mask_output(context):
    context.payload.raw = context.payload.raw.replace("4711", "****")


@pytest.mark.parametrize(
    ("point", "hook"),
    [
        ("OUTPUT", mask_output),
        ("OUTPUT", lambda context: context.payload.raw.replace("4711", "****")),
        ("EXECUTION_END", mask_output),
        ("POST_STEP", mask_output),
        ("POST_MODEL_CALL", lambda context: context.response.replace("4711", "****")),
    ],
)
async def test_a_changed_answer_is_the_only_one_streamed_or_stored(on, refund, point, hook):
    on(point)(hook)
    crew = create_crew(tools=[refund])
    events = [event async for event in crew.stream("go")]
    result = events[-1].result
    assert "".join(event.text for event in events) == result.response == "The code is ****."
    assert "4711" not in result.model_dump_json()
    assert (await crew.await_result(result.run_id)).response == result.response


def test_step_hooks_change_what_later_agents_are_told(on, model_server, refund):
    @on("POST_STEP", agents=["Execution Agent"])
    def shorten(context):
        context.payload.raw = "Refund sent."

    @on("PRE_STEP")
    def add(context):
        if context.step_name == "execution":
            context.task.description += " Be brief, {friend}."
            context.payload = "The customer is a VIP."

    result = create_crew(tools=[refund]).run("go")
    work, [reply] = prompts(model_server, "execution")[0], prompts(model_server, "organization")
    assert "Be brief, {friend}." in work
    assert ("VIP" in work, "Output of the intent" in work) == (True, False)
    assert "Output of the execution task:\nRefund sent." in reply
    assert result.outputs["execution"] == "Refund sent."


def test_a_step_hook_can_route_the_message(on, model_server, refund, paid):
    on("POST_STEP", agents=["Intent Agent"])(lambda context: '{"type": "chat"}')
    result = create_crew(tools=[refund]).run("go")
    assert (result.intent.type, paid, list(result.outputs)) == (
        "chat",
        [],
        ["intent", "organization"],
    )


def test_a_model_hook_edits_what_is_sent(hooks, model_server, refund):
    seen = []

    @hooks.before_llm_call
    def stamp(context):
        seen.append((context.agent.role, context.task.name, context.iterations))
        context.messages[0]["content"] += " Never guess."

    create_crew(tools=[refund]).run("go")
    assert [
        body["messages"][0]["content"].count("Never guess") for body in model_server.requests
    ] == [1] * 4
    assert seen[1:3] == [("Execution Agent", "execution", 0), ("Execution Agent", "execution", 1)]


POINTS = (
    "EXECUTION_START INPUT PRE_STEP PRE_MODEL_CALL POST_MODEL_CALL POST_TOOL_CALL POST_STEP OUTPUT"
)


@pytest.mark.parametrize("point", POINTS.split())
async def test_a_refusal_is_our_error_with_the_runs_id(on, hooks, refund, cli, capsys, point):
    @on(point)
    def policy(context):
        raise hooks.HookAborted("not on Sundays")

    crew, shown = create_crew(tools=[refund]), []
    with pytest.raises(CrewyardError, match="policy stopped the run: not on Sundays") as raised:
        async for event in crew.stream("go"):
            shown.append(event.text)
    assert (isinstance(raised.value, hooks.HookAborted), "".join(shown)) == (True, "")
    assert capsys.readouterr().out == ""
    stored = cli("runs", "show", raised.value.run_id, "--json").json
    assert (stored["status"], stored["error_code"]) == ("failed", "guardrail")


def test_a_model_hook_that_returns_false_sends_nothing(hooks, model_server):
    hooks.register_before_llm_call_hook(lambda context: False)
    with pytest.raises(CrewyardError) as raised:
        create_crew().run("go")
    assert (bool(raised.value.run_id), model_server.requests) == (True, [])


@pytest.mark.parametrize("by_raising", [False, True])
def test_a_tool_hook_blocks_the_tool_and_nobody_is_asked(
    on, hooks, model_server, refund, paid, by_raising
):
    def block(context):
        if by_raising:
            raise hooks.HookAborted("too much")
        return False

    on("PRE_TOOL_CALL", tools=["refund"])(block)
    result = create_crew(tools=[tool(refund, approval=True)]).run("go")
    assert (result.status, result.tool_calls[0].status, paid) == ("completed", "failed", [])
    assert "blocked" in tool_results(model_server.requests[2])[0]


def test_the_approver_sees_the_arguments_and_the_model_the_result_that_hooks_made(
    on, model_server, refund, paid
):
    on("PRE_TOOL_CALL")(
        lambda context: context.tool_input.update(amount=context.tool_input["amount"] // 2)
    )
    on("POST_TOOL_CALL")(lambda context: context.tool_result.replace("4242", "****"))
    crew = create_crew(tools=[tool(refund, approval=True)])
    paused = crew.run("go")
    assert paused.tool_calls[0].arguments == {"amount": 450}
    done = crew.resume(paused.run_id, approve=True)
    assert (paid, done.tool_calls[0].output) == ([450], "Sent to card ****.")
    assert "4242" not in json.dumps(model_server.requests)


def test_a_tool_hook_can_still_block_an_approved_call(on, refund, paid):
    frozen = []
    on("PRE_TOOL_CALL")(lambda context: False if frozen else None)
    crew = create_crew(tools=[tool(refund, approval=True)])
    paused = crew.run("go")
    frozen.append(True)
    done = crew.resume(paused.run_id, approve=True)
    assert ([call.status for call in done.tool_calls], paid) == (["failed"], [])


def add_counting_hooks(on):
    """None of them gives the same text twice."""
    count = itertools.count()
    on("INPUT")(lambda c: {"message": f"{c.payload['message']} #{next(count)}"})
    on("PRE_STEP")(lambda c: f"{c.payload} #{next(count)}")
    on("POST_STEP")(lambda c: f"{c.payload.raw} #{next(count)}")
    on("PRE_MODEL_CALL")(
        lambda c: c.messages.append({"role": "user", "content": f"#{next(count)}"})
    )
    on("POST_MODEL_CALL")(lambda c: f"{c.response} #{next(count)}")
    on("POST_TOOL_CALL")(lambda c: f"{c.tool_result} #{next(count)}")


@pytest.mark.parametrize(("before", "after"), [(True, True), (True, False), (False, True)])
def test_hooks_cost_a_resumed_run_no_repeated_call(
    on, hooks, model_server, refund, paid, before, after
):
    crew = create_crew(tools=[tool(refund, approval=True)])
    if before:
        add_counting_hooks(on)
    paused = crew.run("go")
    clear_hooks()
    if after:
        add_counting_hooks(on)
    done = crew.resume(paused.run_id, approve=True)
    assert (done.status, done.warnings, paid, len(model_server.requests)) == (
        "completed",
        [],
        [900],
        4,
    )
    assert ("#" in done.response) == after


async def test_a_slow_hook_holds_up_no_other_run(on, model_server):
    model_server.handler, release = three_agents(), threading.Event()
    on("PRE_MODEL_CALL")(lambda c: release.wait(60) if "slow" in str(c.messages) else None)
    crew = create_crew()
    slow = asyncio.ensure_future(crew.arun("slow"))
    try:
        assert ((await crew.arun("quick")).status, slow.done()) == ("completed", False)
    finally:
        release.set()
    assert (await slow).status == "completed"


def test_hooks_bind_the_search_and_the_coding_assistant(on, model_server, tmp_path):
    on("OUTPUT")(
        lambda context: context.payload.raw.replace("reports on", "covers").replace(
            "A design", "A sketch"
        )
    )
    model_server.handler, story = newsroom.editors(), newsroom.Story("Heat pumps in winter")
    sources = {"archive": lambda query: [story.hit("https://news.example/1")]}
    found = crewyard.search("one article on heat pumps", sources=sources)
    assert found.articles[0].reason.startswith("It covers")
    model_server.handler = coding.Agents()
    turn = crewyard.CodingAssistant(coding.write(tmp_path / "p", {"a.py": ""})).run("Add a store")
    assert turn.draft.text.startswith("A sketch")


def test_crewai_kicks_off_its_own_objects_and_warns_of_nothing(on, model_server):
    import crewai

    seen = []
    on("INPUT")(lambda context: seen.append(context.crew))
    model_server.handler = lambda body: Reply('{"type": "chat", "response": "Hi."}')
    with warnings.catch_warnings(action="error"):
        assert create_crew().run("hello").response == "Hi."
    [crew] = seen
    assert type(crew).akickoff is crewai.Crew.akickoff
    assert all(isinstance(agent, crewai.Agent) for agent in crew.agents)
    assert [task.output and task.output.raw for task in crew.tasks][1:] == [None, "Hi."]
