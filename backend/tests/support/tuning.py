"""A model whose answers depend on its backstories, and that proposes and judges edits of them."""

import json
import re

import yaml

from support.crews import agent_of, text_of, three_agents
from support.model_server import Reply

RULE = "Always name the opening hours."
GOOD, BAD = "We are open from 9 to 5.", "We are open."


def role_of(body):
    starts = {"You are improving": "proposer", "An assistant answered": "judge"}
    text = text_of(body)
    found = next((role for start, role in starts.items() if start in text), None)
    return found or ("rubric" if "gives no cause for this complaint" in text else agent_of(body))


def shop(calls=(), rule=RULE):
    """Only an Organization agent that has been given `RULE` answers well."""
    crew = three_agents(
        "action" if calls else "question",
        calls,
        answer=lambda body: GOOD if RULE in text_of(body) else BAD,
    )

    def handler(body):
        text, role = text_of(body), role_of(body)
        if role == "proposer":
            name = "agents.organization.backstory"
            old = json.loads(re.search(rf'"{name}": (".*")', text)[1])
            edit = {"name": name, "text": f"{old} {rule}"}
            return Reply(json.dumps({"reason": "No hours are named.", "edits": [edit]}))
        if role == "judge":
            a, b = (GOOD in part for part in text.split("Answer A:")[1].split("Answer B:"))
            return Reply(json.dumps({"better": "neither" if a == b else "A" if a else "B"}))
        if role == "rubric":
            return Reply(json.dumps({"valid": GOOD in text, "feedback": "It has no hours."}))
        return crew(body)

    return handler


def add_rule(folder, rule=RULE):
    path = folder / "crewai" / "agents.yaml"
    agents = yaml.safe_load(path.read_text())
    agents["organization"]["backstory"] += f" {rule}"
    path.write_text(yaml.safe_dump(agents, sort_keys=False))


def write_cases(path, count, **expect):
    cases = [
        {"name": f"case {n}", "message": f"Is shop {n} open?", "expect": expect}
        for n in range(count)
    ]
    path.write_text(yaml.safe_dump({"cases": cases}))
    return path
