"""A host's crew, for `crewyard worker --app support.worker_app:crew`, and a model to drive it."""

import json
import os
import re
import signal
import time
from pathlib import Path

from crewyard import Model, ask_user, create_crew, run_context, tool
from support.crews import MODEL, agent_of, text_of, three_agents, tool_results
from support.model_server import Reply


def _note(what):
    with open(os.environ["LEDGER"], "a", encoding="utf-8") as ledger:  # noqa: PTH123
        line = {"what": what, "run": run_context().run_id, "pid": os.getpid(), "at": time.time()}
        ledger.write(json.dumps(line) + "\n")


def pay(order: str) -> str:
    """Pay for an order."""
    _note(order)
    time.sleep(float(os.environ.get("PAY_SECONDS", "0")))
    return f"paid {order}"


def refund(order: str) -> str:
    """Refund an order."""
    _note(order)
    return f"refunded {order}"


def hold(order: str) -> str:
    """Wait for a file of this name beside the ledger."""
    _note(order)
    while not Path(os.environ["LEDGER"]).with_name(order).exists():
        time.sleep(0.02)
    return f"held {order}"


def crash(order: str) -> str:
    """Kill the worker, until a file of this name is beside the ledger."""
    if not Path(os.environ["LEDGER"]).with_name(order).exists():
        os.kill(os.getpid(), signal.SIGKILL)
    return f"survived {order}"


def crew(**arguments):
    tools = [pay, hold, tool(refund, approval=True), tool(crash, idempotent=True)]
    return create_crew(model=MODEL, tools=tools, **arguments)


@tool(approval=True)
def credit(cents: int) -> str:
    """Credit one of the user's accounts."""
    account, asker = ask_user("Which account?"), run_context()
    return f"{cents} to {account} of {asker.user_id}, {asker.metadata['plan']}, by {asker.deps}"


def support_crew():
    hidden = [lambda text: text.replace("4111", "****")]
    return create_crew(
        model=lambda context: Model(MODEL, api_key=f"key-of-{context.tenant_id}"),
        tools=[credit],
        deps=lambda _: os.getpid(),
        input_guardrails=hidden,
    )


def obedient(delay=0.0):
    """A handler. "Please pay A1" calls that tool for that order, and the answer is its result."""

    def execution(body):
        if results := tool_results(body):
            return Reply(" | ".join(results), delay=delay)
        name, order = re.search(r"Please (\w+) (\w+)", text_of(body)).groups()
        return Reply(tool_calls=[(name, {"order": order})], delay=delay)

    def answer(body):
        assert agent_of(body) == "organization"
        found = re.search(r"(paid|refunded|held|survived) \w+", text_of(body))
        return found[0] if found else "nothing was done"

    return three_agents(answer=answer, execution=execution, delay=delay)
