"""How the intent and organization steps use a model with the `small` capability.

Such a model finds an answer in one passage well enough, but it invents when it is asked to
restate one, and it cannot tell a question from a greeting.
"""

from typing import Any

from ....knowledge.sentences import split_sentences
from ....llm.ask import schema_of
from ....llm.chat import OnText
from ....scenarios.outputs import Shape
from ..replies import Intent
from .briefing import Briefing
from .conversation import Conversation

_BOUNDS = {"array": {"maxItems": 3}, "string": {"maxLength": 120}}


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


async def work(talk: Conversation, on_text: OnText | None) -> str:
    """It often runs on or repeats itself. Its whole sentences are kept, with a warning."""
    reply = await talk.reply_even_if_cut(on_text)
    sentences = split_sentences(reply.text.strip())
    return "".join(sentences[:-1] or sentences).strip() if reply.truncated else reply.text.strip()


async def organize(
    talk: Conversation, briefing: Briefing, shape: type[Shape] | None, on_text: OnText | None
) -> str:
    """Pass the work of the step before on as it is. With none, as for small talk, reply."""
    done = list(briefing.outputs.values())[1 if briefing.intent else 0 :]
    if not done:
        return await work(talk, on_text)
    if shape:
        briefing.data = await talk.reply_as(shape, schema=_bounded(schema_of(shape)))
    return done[-1]


def _bounded(schema: Any) -> Any:
    """Left alone, it goes on with a list or a text until its output limit."""
    if isinstance(schema, list):
        return [_bounded(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    bound = _BOUNDS.get(str(schema.get("type")), {}) if "enum" not in schema else {}
    return {name: _bounded(part) for name, part in schema.items()} | bound
