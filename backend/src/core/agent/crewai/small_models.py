"""How the intent and organization steps use a model with the `small` capability.

Such a model finds an answer in one passage well enough, but it invents when it is asked to
restate one, and it cannot tell a question from a greeting.
"""

from typing import Any

from ...llm.chat import OnText
from .briefing import Briefing
from .conversation import Conversation
from .replies import Intent

_MOST_WORDS_IN_SMALL_TALK = 2


async def classify(talk: Conversation, briefing: Briefing) -> Intent:
    """Small talk skips the documents and their checks, so it is a choice only for a message
    that finds no passage and has next to no subject."""
    from ...knowledge.terms import terms

    slight = len(terms(briefing.request.message)) <= _MOST_WORDS_IN_SMALL_TALK
    types = ["chat", "question"] if slight and not briefing.passages else ["question", "action"]
    if briefing.passages == [] and not slight:
        types = ["question"]  # as an action, it would be answered from thin air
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
