"""Crews and Flows as people write them. `PROJECTS` has the function that builds each one."""

import os
import random
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import httpx
from crewai import LLM, Agent, BaseLLM, Crew, Process, Task
from crewai.flow.flow import Flow, and_, listen, router, start
from crewai.flow.human_feedback import human_feedback
from crewai.knowledge.source.string_knowledge_source import StringKnowledgeSource
from crewai.tasks.conditional_task import ConditionalTask
from crewai.tools import BaseTool, tool
from openai import OpenAI
from pydantic import BaseModel

from crewyard import recorded

MODEL = "openai/gpt-4o-mini"
PROJECTS = {}


def project(build):
    PROJECTS[build.__name__] = build
    return build


def effect(name):
    with Path(os.environ["LEDGER"]).open("a") as ledger:
        ledger.write(f"{name}\n")
    return f"done {name}"


@tool("Look Up")
def look_up(what: str) -> str:
    """Look something up."""
    return effect("Look Up")


@tool("pay")
def pay(what: str) -> str:
    """Pay for something."""
    return effect("pay")


class Ship(BaseTool):
    name: str = "ship"
    description: str = "Ship something."

    def _run(self, what: str) -> dict:
        return {"zone": effect("ship"), "after": (1, 2)}


class Weigh(BaseTool):
    name: str = "weigh"
    description: str = "Weigh something."

    async def _run(self, what: str) -> str:
        return effect("weigh")


class Report(BaseModel):
    title: str
    points: list[str]


class WithoutToolCalls(BaseLLM):
    """A project's own client, for which CrewAI falls back to ReAct."""

    def call(self, messages, *_args, **_kwargs):
        body = {
            "model": "own",
            "messages": [{"role": m["role"], "content": m["content"]} for m in messages],
        }
        key = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
        reply = httpx.post(
            f"{os.environ['OPENAI_BASE_URL']}/chat/completions", json=body, headers=key
        )
        return reply.json()["choices"][0]["message"]["content"]


def agent(role="Clerk", **more):
    return Agent(role=role, goal="Help", backstory="Careful.", **{"llm": LLM(model=MODEL)} | more)


def task(text, who, **more):
    return Task(description=text, expected_output="A line.", agent=who, **more)


def crew(*tasks, **more):
    agents = list({id(each.agent): each.agent for each in tasks if each.agent}.values())
    return Crew(tasks=list(tasks), **{"agents": agents} | more)


def ask(text):
    return LLM(model=MODEL).call(text)


@project
def tools_and_types():
    clerk = agent(tools=[look_up, Ship(), pay], verbose=True)
    return crew(
        task("Handle {topic}", clerk, name="handle"),
        task("Report on it", agent("Writer"), name="report", output_pydantic=Report),
        verbose=True,
    )


@project
def parallel_tools():
    return crew(task("Do them all at once for {topic}", agent(tools=[look_up, Weigh(), pay])))


@project
def react():
    limited = Ship(max_usage_count=1)
    return crew(task("Ship {topic}", agent(llm=WithoutToolCalls(model="own"), tools=[limited])))


@project
def hierarchy():
    workers = [agent(tools=[pay]), agent("Writer")]
    managed = {"process": Process.hierarchical, "manager_llm": LLM(model=MODEL)}
    return crew(task("Settle {topic}", None), agents=workers, **managed)


@project
def planning():
    return crew(task("Find {topic}", agent(tools=[look_up])), planning=True, planning_llm=MODEL)


@project
def reasoning():
    return crew(task("Think about {topic}", agent(reasoning=True, inject_date=True)))


@project
def guardrails_and_json():
    tries = []

    def second_try(output):
        tries.append(output)
        return len(tries) > 1, output.raw if len(tries) > 1 else "Try again"

    return crew(
        task("Draft {topic}", agent(), guardrail=second_try),
        task("Polish it", agent("Editor"), guardrail="It must be polite"),
        ConditionalTask(
            description="Skipped", expected_output="-", agent=agent(), condition=lambda _: False
        ),
        task("Sum up", agent("Writer"), output_json=Report),
    )


@project
def memory():
    return crew(task("Learn about {topic}", agent()), task("Use it", agent("Writer")), memory=True)


@project
def knowledge():
    source = StringKnowledgeSource(content="Tea is picked in spring.")
    return crew(task("When is {topic} picked?", agent()), knowledge_sources=[source])


@project
def async_tasks():
    return crew(
        task("Price {topic}", agent(tools=[pay]), async_execution=True),
        task(
            "Rate {topic}",
            agent("Critic", tools=[look_up], max_execution_time=60),
            async_execution=True,
        ),
        task("Compare", agent("Writer")),
    )


@project
def review():
    return crew(task("Draft {topic}", agent(), human_input=True))


@recorded
def send_mail(to):
    effect("send_mail")
    return Report(title=to, points=["sent"])


class Order(BaseModel):
    topic: str = ""
    opened: str = ""
    lucky: float = 0
    notes: list[str] = []


@project
class Untidy(Flow[Order]):
    @start()
    def open(self):
        self.state.opened, self.state.lucky = datetime.now().isoformat(), random.random()

    @router(open)
    def triage(self):
        self.state.notes.append(ask(f"{self.state.id} opened {self.state.opened} by {object()}"))
        return "buy"

    @listen("never")
    def other_branch(self):
        effect("other branch")

    @listen("buy")
    def purchase(self):
        inputs = {"topic": self.state.topic, "ticket": str(uuid.uuid4())}
        buying = crew(
            task(f"At {datetime.now()}, buy {{topic}} for {{ticket}}", agent(tools=[pay]))
        )
        try:
            self.state.notes.append(buying.kickoff(inputs).raw)
        except Exception:
            effect("swallowed")

    @listen(purchase)
    def finish(self):
        shipped = Ship().run(what="it")
        return {"notes": self.state.notes, "zone": shipped["zone"], "mail": send_mail("Ana").title}


@project
class ManyWays(Flow):
    @start()
    def each(self):
        rows = [{"topic": "green"}, {"topic": "black"}]
        return [out.raw for out in crew(task("Name {topic}", agent())).kickoff_for_each(rows)]

    @listen(each)
    async def alone(self, names):
        self.state["alone"] = (await agent(tools=[look_up]).kickoff_async(f"Rank {names}")).raw

    @listen(each)
    async def natively_async(self):
        self.state["async"] = (await crew(task("Count", agent())).akickoff()).raw

    @listen(and_(alone, natively_async))
    def bare(self):
        typed = LLM(model=MODEL, temperature=0.1).call("A report", response_model=Report)
        streamed = LLM(model=MODEL, stream=True).call("A stream")
        return [self.state["alone"], self.state["async"], typed.title, streamed]


@project
class OwnThreads(Flow):
    @start()
    def fan_out(self):
        with ThreadPoolExecutor(2) as pool:
            said = list(pool.map(ask, ["north", "south"]))
        thread = threading.Thread(target=lambda: said.append(ask("east")))
        thread.start()
        thread.join()
        messages = [{"role": "user", "content": "west"}]
        reply = OpenAI().chat.completions.create(model="gpt-4o-mini", messages=messages)
        return [*said, reply.choices[0].message.content]


@project
class ClientRunsTheTool(Flow):
    @start()
    def only(self):
        parameters = {"type": "object", "properties": {"what": {"type": "string"}}}
        function = {"name": "pay", "description": "Pay.", "parameters": parameters}
        tools = [{"type": "function", "function": function}]
        functions = {"pay": lambda what: effect("pay")}
        return LLM(model=MODEL).call("Pay up", tools, available_functions=functions)


@project
class Feedback(Flow):
    @start()
    @human_feedback(message="Publish?", emit=["publish", "drop"], llm=MODEL)
    def draft(self):
        return ask("Draft a notice")

    @listen("publish")
    def announce(self, decided):
        return f"{decided.output} / {decided.feedback} / {self.ask('Where?')}"
