"""How the intent and organization steps use a model with the `small` capability.

Such a model finds an answer in one passage well enough, but it invents when it is asked to
restate one, and it cannot tell a question from a greeting.
"""

from typing import Any

from ...llm.chat import OnText
from .briefing import Briefing
from .conversation import Conversation
from .replies import Intent


async def classify(talk: Conversation, briefing: Briefing) -> Intent:
    """Only a question is held to the documents, so the other types are a choice only where
    nothing could be invented by taking them."""
    thought, types = briefing.thought, ["question", "action"]
    if thought and thought.next_step == "reply" and not briefing.passages:
        types = ["chat"]
    elif briefing.passages == []:
        types = ["question"]
    schema: dict[str, Any] = {
        "title": "Intent",
        "type": "object",
        "properties": {"type": {"enum": types}},
        "required": ["type"],
        "additionalProperties": False,
    }
    return await talk.reply_as(Intent, schema=schema)


async def organize(talk: Conversation, briefing: Briefing, on_text: OnText | None) -> str:
    """Pass the work of the step before on as it is. With none, as for small talk, reply."""
    done = list(briefing.outputs.values())[1 if briefing.intent else 0 :]
    return done[-1] if done else await talk.reply(on_text)
