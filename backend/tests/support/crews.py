"""A provider that plays the three default agents, and config folders to try."""

import json
import shutil
import textwrap

from core.config.folder import STATIC_ROOT
from support.model_server import Reply

MODEL = "openai/gpt-4o-mini"


def agent_of(body):
    """intent, execution or organization; for any other agent, its system prompt."""
    system = body["messages"][0]["content"]
    known = ("intent", "execution", "organization")
    return next((name for name in known if f"You are {name.title()} Agent" in system), system)


def text_of(body):
    contents = (message["content"] or "" for message in body["messages"])
    return "\n".join(
        text if isinstance(text, str) else text[-1].get("text", "") for text in contents
    )


def tool_results(body):
    return [message["content"] for message in body["messages"] if message["role"] == "tool"]


def three_agents(intent="action", calls=(), answer="Done.", citations=(), execution=None, **reply):
    """A handler. Execution asks for `calls`, then repeats their results, unless `execution`
    answers for it. `answer` may be a function of the Organization agent's request."""

    def handler(body):
        agent = agent_of(body)
        if agent == "intent":
            return Reply(json.dumps({"type": intent, "confidence": 0.9, "plan": ["go"]}), **reply)
        if agent == "organization":
            text = answer(body) if callable(answer) else answer
            result = {"response": text, "citations": list(citations), "next_steps": ["Ask more"]}
            return Reply(json.dumps(result, ensure_ascii=False), **reply)
        if execution:
            return execution(body)
        if calls and not tool_results(body):
            return Reply(tool_calls=calls, **reply)
        return Reply(" | ".join(tool_results(body)) or "Worked it out.", **reply)

    return handler


def config_folder(parent, **files):
    """A copy of the packaged config, with the named files of `crewai/` written anew."""
    folder = parent / "configs"
    if not folder.exists():
        shutil.copytree(STATIC_ROOT, folder)
    write_files(folder / "crewai", **files)
    return folder


def write_files(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.yaml").write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return folder


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")
