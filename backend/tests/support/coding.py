"""A provider that plays the coding assistant's agents, and small git projects."""

import json
import re
import subprocess

from support.crews import text_of
from support.diagrams import FIRST, WITH_CACHE
from support.model_server import Reply

PLAN, DIAGRAM = "docs/todo-list.org", "docs/architecture.mermaid"
THREE = "* Store [0/2]\n- [ ] Load\n- [ ] Save\n* CLI [0%]\n- [ ] Parse\n"


def git(folder, *arguments, given=None):
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "core.quotepath=off"]
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, input=given, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def repository(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    git(write(folder, files), "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start", "--allow-empty")
    return folder


def replacing(path, old, new):
    return f"FILE: {path}\n```\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```\n"


def role_of(body):
    return re.search(r"You are (\w+) Agent", body["messages"][0]["content"])[1].lower()


def drafted(body):
    found = re.search(r"and no other: (.*)", text_of(body))
    return found and found[1]


class Agents:
    """A handler. Each role has a reply, a list of them to give in turn, or a function."""

    def __init__(self):
        self.asked = []
        self.intent = {"command": "request", "reports_failure": False, "confidence": 0.9}
        self.planning = {
            "tasks": [
                {"title": "Store", "subtasks": ["Load", "Save"]},
                {"title": "CLI", "subtasks": ["Parse"]},
            ]
        }
        self.architecture = lambda body: {
            "diagram": WITH_CACHE if "cache" in text_of(body) else FIRST,
            "summary": "Added a cache." if "cache" in text_of(body) else "Two parts.",
            "removed": [],
        }
        self.drafting = lambda body: f"A design for {drafted(body)}."

    def __call__(self, body):
        self.asked.append((role := role_of(body), text_of(body)))
        reply = getattr(self, role)
        reply = reply.pop(0) if isinstance(reply, list) else reply
        reply = reply(body) if callable(reply) else reply
        reply = json.dumps(reply) if isinstance(reply, dict) else reply
        return Reply(reply) if isinstance(reply, str) else reply

    def prompts(self, role):
        return [text for asker, text in self.asked if asker == role]
