"""Many runs on workers, through random kills, deploys, lost connections, slow commits and approvals
that are sent twice. The seed fixes the faults and their pauses; the machine decides what they hit.

A test runs it small, and `benchmarks/simulation.py` for long.
"""

import asyncio
import itertools
import json
import os
import random
import re
import signal
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from crewyard import RunConflictError, RunParkedError, create_crew, init_data, run_context, tool
from support.crews import MODEL, text_of, three_agents, tool_results
from support.database import sql
from support.distance import Distance
from support.model_server import Reply
from support.workers import Fleet

FAULTS = ("kill", "deploy", "cut", "lose_commit", "stall")
TOOLS = ("pay", "refund", "wire", "reserve")
WORKERS, TENANTS, PATIENCE = 2, 3, 300


def crew():
    """Each deploy has another default for a refund."""

    def note(what, **more):
        context = run_context()
        line = {"what": what, "run": context.run_id, "key": context.idempotency_key, **more}
        with Path(os.environ["LEDGER"]).open("a") as ledger:
            ledger.write(json.dumps(line) + "\n")

    def effect(**more):
        time.sleep(0.1)
        note("effect", **more)
        time.sleep(0.1)
        return "done"

    def refund(cents: int = int(os.environ.get("RELEASE", "0"))):
        return effect(cents=cents)

    def wire():
        effect()
        raise ConnectionResetError

    return create_crew(
        model=MODEL,
        tools=[
            tool(lambda: effect(), name="pay"),
            tool(refund, approval=lambda call: note("asked", cents=call["cents"])),
            wire,
            tool(lambda: effect(), name="reserve", idempotent=True),
        ],
    )


@dataclass
class Report:
    faults: Counter = field(default_factory=Counter)
    seen: Counter = field(default_factory=Counter)
    broken: defaultdict = field(default_factory=lambda: defaultdict(list))
    """By invariant, what broke it."""

    def check(self, invariant, holds, culprit):
        if not holds:
            self.broken[invariant].append(culprit)


def simulate(url, model, folder, set_variable, *, seed, runs, at_once, pause, milliseconds=5):
    """`pause` is the mean of the seconds between two faults."""
    init_data(database_url=url)
    with Distance(url, milliseconds) as distance, Fleet(folder) as fleet:
        set_variable("CREWYARD_DATABASE_URL", distance.url)
        world = _World(random.Random(seed), distance, fleet, model)
        results = asyncio.run(world.run(runs, at_once, pause))
        set_variable("CREWYARD_DATABASE_URL", url)
        world.judge(results)
    return world.report


class _World:
    def __init__(self, chance, distance, fleet, model):
        self.chance, self.distance, self.fleet, self.report = chance, distance, fleet, Report()
        self.crew, self.releases, self.killed = crew(), itertools.count(1), set()
        self.served = {}
        """The worker that each request came from. A reply's input tokens are its number."""
        model.handler = lambda body: self.answer(body, model.headers[-1]["Authorization"])
        self.live = [self.spawn().ready() for _ in range(WORKERS)]

    def spawn(self):
        release = str(next(self.releases))
        worker = self.fleet.spawn(
            *("--concurrency", 16, "--drain", 0.3),
            app="support.simulation:crew",
            forked=True,
            RELEASE=release,
            OPENAI_API_KEY=f"sk-{release}",
        )
        worker.key = f"Bearer sk-{release}"
        return worker

    def answer(self, body, key):
        self.served[number := len(self.served) + 1] = key
        reply = {"usage": (number, 1), "delay": 0.15}

        def execution(body):
            name, results = re.search(r"Please (\w+)", text_of(body))[1], tool_results(body)
            # Like a real model, it tries once more after any failure.
            if not results or (results != ["done"] and len(results) == 1):
                return Reply(tool_calls=[(name, {})], **reply)
            return Reply(results[-1], **reply)

        return three_agents(execution=execution, **reply)(body)

    async def run(self, runs, at_once, pause):
        turns = asyncio.Semaphore(at_once)
        names = [self.chance.choice(TOOLS) for _ in range(runs)]
        faults = asyncio.create_task(self.strike(pause))
        try:
            return await asyncio.gather(*(self.user(turns, *each) for each in enumerate(names)))
        finally:
            faults.cancel()

    async def strike(self, pause):
        while True:
            for fault in self.chance.sample(FAULTS, len(FAULTS)):
                await asyncio.sleep(self.chance.uniform(0, 2 * pause))
                self.report.faults[fault] += 1
                if fault == "stall":
                    self.distance.stall(self.chance.uniform(0.2, 2))
                elif fault in ("cut", "lose_commit"):
                    getattr(self.distance, fault)()
                else:
                    await self.replace(self.chance.randrange(WORKERS), fault)

    async def replace(self, place, fault):
        old = self.live[place]
        if fault == "kill":
            self.killed.add(old.key)
            old.kill()
        self.live[place] = await asyncio.to_thread(self.spawn().ready)
        old.signal(signal.SIGTERM)

    async def user(self, turns, number, name):
        async with turns, asyncio.timeout(PATIENCE):
            ask = {"tenant_id": f"t{number % TENANTS}", "idempotency_key": str(number)}
            twice = (self.crew.asubmit(f"Please {name} it", **ask) for _ in range(2))
            run_id, again = await asyncio.gather(*twice)
            self.report.check("one run for a key", run_id == again, run_id)
            while True:
                try:
                    result = await self.crew.await_result(run_id)
                    if result.status != "awaiting_approval":
                        return name, result
                    await self.decide(run_id, next(c for c in result.tool_calls if c.is_pending))
                except RunParkedError:
                    self.report.seen["parked"] += 1
                    await asyncio.gather(self.crew.aresume(run_id), return_exceptions=True)

    async def decide(self, run_id, call):
        """A careful person, who looks in the ledger first, but clicks twice."""
        self.report.seen[call.status] += 1
        await asyncio.sleep(1)
        approve = not any(
            e["run"] == run_id and e["what"] == "effect" for e in self.fleet.effects()
        )
        twice = (self.crew.aresume(run_id, approve=approve, call_id=call.id) for _ in range(2))
        for outcome in await asyncio.gather(*twice, return_exceptions=True):
            if isinstance(outcome, Exception) and not isinstance(outcome, RunConflictError):
                raise outcome

    def judge(self, results):
        check, notes = self.report.check, defaultdict(list)
        for line in self.fleet.effects():
            notes[line["run"], line["what"]].append(line)
        for name, result in results:
            effects, asked = notes[result.run_id, "effect"], notes[result.run_id, "asked"]
            times = len({e["key"] for e in effects}) if name == "reserve" else len(effects)
            check("no effect twice", times <= 1, result.run_id)
            check("no call lost", times >= 1 and result.status == "completed", result.run_id)
            if name == "refund" and effects:
                check("as approved", effects[0]["cents"] == asked[-1]["cents"], result.run_id)
        unfinished = sql("SELECT id FROM crewyard_runs WHERE status != 'completed'")
        check("no run without an owner", not unfinished, unfinished)
        self.report.seen["moved"] = sql("SELECT count(*) FROM crewyard_tickets WHERE deaths > 0")[
            0
        ][0]
        self.judge_usage()

    def judge_usage(self):
        """A killed worker cannot have charged for the replies that were on their way to it."""
        check, seen = self.report.check, self.report.seen
        calls = sql("SELECT result FROM crewyard_entries WHERE kind = 'model'")
        charges = [c["usage"] for (result,) in calls for c in json.loads(result)["charges"]]
        numbers = [usage["input_tokens"] for usage in charges if usage["model_calls"]]
        missing = [key for number, key in self.served.items() if number not in set(numbers)]
        seen["requests"], seen["aborted"] = len(self.served), len(charges) - len(numbers)
        seen["lost with a killed worker"] = sum(key in self.killed for key in missing)
        totals = sql("SELECT sum(model_calls), sum(input_tokens) FROM crewyard_spend")[0]
        check("charged once", len(numbers) == len(set(numbers)), numbers)
        check("totals equal the journal", totals == (len(charges), sum(numbers)), totals)
        unread = len(missing) - seen["lost with a killed worker"]
        check("charged what was served", unread == seen["aborted"], (unread, seen["aborted"]))
