"""One bad or very large request must not harm the process that serves the others."""

import asyncio
import gc
import weakref

import pytest

from core.engine.loop import engine_loop
from core.knowledge.doubts import FigureCheck
from core.llm.providers.hosted import HostedModel
from crewyard import Budget, UsageError, create_crew
from support.cli import ROOT
from support.crews import MODEL, three_agents
from support.waiting import wait_until

pytestmark = pytest.mark.one_pass


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize("way", ["run", "in a task of its own", "arun"])
def test_an_async_tool_that_exits_fails_alone(model_server, way, error):
    async def stop():
        raise error

    async def look(fails: bool) -> str:
        if fails:
            await (asyncio.create_task(stop()) if "task" in way else stop())
        return "found"

    def call(fails):
        model_server.handler = three_agents(calls=[("look", {"fails": fails})])
        if way == "arun":
            return asyncio.run(crew.arun("go", timeout=20)).tool_calls[0]
        return crew.run("go", timeout=20).tool_calls[0]

    crew = create_crew(tools=[look])
    assert call(True).output is None
    assert call(False).output == "found"


@pytest.mark.parametrize("value", [["\ud83d"], {"scan": b"\xff\xd8"}, {"\ud83d": 1}])
def test_an_input_that_json_cannot_hold_is_refused(model_server, value):
    with pytest.raises(UsageError, match='The input "order" must hold only values that JSON can'):
        create_crew().run("go", inputs={"order": value})
    assert model_server.requests == []


def test_a_crew_for_each_request_is_freed(model_server):
    def models():
        gc.collect()
        return weakref.WeakSet(each for each in gc.get_objects() if type(each) is HostedModel)

    model_server.handler = three_agents()
    before = set(models())
    for _ in range(12):
        create_crew(model=MODEL, budget=Budget(cost_usd=1)).run("go")
    # Timers that the last runs have cancelled still refer to them for a while.
    wait_until(lambda: len(set(models()) - before) <= 2)


@pytest.mark.parametrize("check", ["flag", "enforce"])
async def test_answers_are_not_checked_on_the_engines_loop(model_server, monkeypatch, check):
    on_loop = []
    for method in (FigureCheck.__init__, FigureCheck.doubts):

        def noted(*arguments, method=method):
            on_loop.append(engine_loop.is_current)
            return method(*arguments)

        monkeypatch.setattr(FigureCheck, method.__name__, noted)
    model_server.handler = three_agents("question", answer="It is 16 weeks. Or 977 days. Enjoy it.")
    crew = create_crew(knowledge=ROOT / "examples/handbook", answer_check=check)
    events = [event async for event in crew.stream("How long is parental leave?")]
    assert [doubt.text for doubt in events[-1].result.doubts] == ["977 days"]
    assert set(on_loop) == {False}
