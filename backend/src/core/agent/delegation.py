"""`allow_delegation`: CrewAI's two tools for handing work to another agent."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from ..config.wording import Wording
from .agent_loop import Handoff
from .prompts import PromptFormat

# Each tool's name, the key of its description in CrewAI's wording, and its main argument.
_TOOLS = (
    ("delegate_work_to_coworker", "delegate_work", "task"),
    ("ask_question_to_coworker", "ask_question", "question"),
)


def delegation_handoffs(
    roles: Mapping[str, str],
    wording: Wording,
    prompt_format: PromptFormat,
    work: Callable[[str, str], Awaitable[str]],
) -> dict[str, Handoff]:
    """`roles` has each coworker's role by name. `work` takes a name and what is asked of it."""
    agents = {_normalised(text): name for name, role in roles.items() for text in (name, role)}
    names = ", ".join(roles.values())

    async def perform(subject: str, arguments: dict[str, Any]) -> str:
        coworker = str(arguments.get("coworker", ""))
        if (agent := agents.get(_normalised(coworker))) is None:
            return wording.prompt("coworker_unknown", name=coworker, names=names)
        asked = (str(arguments.get(name) or "") for name in (subject, "context"))
        return await work(agent, "\n\n".join(filter(None, asked)))

    handoffs = {}
    for name, key, subject in _TOOLS if roles else ():
        fields = (subject, "context", "coworker")
        declaration = {
            "name": name,
            "description": prompt_format.frames[key].replace("{coworkers}", names),
            "parameters": {
                "type": "object",
                "properties": {field: {"type": "string"} for field in fields},
                "required": list(fields),
            },
        }
        handoffs[name] = Handoff(declaration, partial(perform, subject))
    return handoffs


def _normalised(role: str) -> str:
    return " ".join(role.replace('"', "").casefold().split())
