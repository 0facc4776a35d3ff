"""How the crew uses a model with the `small` capability.

Such a model finds an answer in one passage well enough, but it invents when it is asked to
restate one or to fill in a form, and it cannot tell a question from a greeting.
"""

import contextlib
import json
import re
from collections.abc import Sequence
from typing import Any

from ...knowledge.sentences import split_sentences
from ...llm.types import OnText
from ...scenarios.outputs import Shape, outline
from ...tools.executor import Toolbox
from ...tools.tool import Tool
from ..agent_loop import AgentLoop
from ..replies import Intent
from .state import RunState

_LABEL = "(?:Answer|答案?|回答)[:：]"


async def classify(talk: AgentLoop, briefing: RunState, has_a_job: bool) -> Intent:
    """Only a question is held to the documents, so the other types are a choice only where
    nothing could be invented by taking them. For a scenario with a job, such as a review,
    whatever is not asked is the thing to work on."""
    thought, types = briefing.thought, ["question", "action"]
    if thought and thought.next_step == "reply" and not briefing.passages:
        types = ["chat"]
    elif has_a_job:
        types = ["question" if briefing.question.rstrip().endswith(("?", "？")) else "action"]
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


async def apply_tool(
    talk: AgentLoop, briefing: RunState, tools: Sequence[Tool], shape: type[Shape]
) -> str | None:
    """A harmless tool that takes nothing but a text needs no model to call it, and does a
    scenario's job better than this model would. None if there is no such tool."""
    harmless = (tool for tool in tools if tool.idempotent and not tool.approval)
    tool = next((t for t in harmless if list(t.parameters.get("properties", ())) == ["text"]), None)
    if tool is None or (briefing.intent and briefing.intent.type != "action"):
        return None
    toolbox = Toolbox(talk.run, talk.step, [tool], talk.wording)
    talk.calls.append(call := await toolbox.call(tool.name, {"text": briefing.question}))
    try:
        result = json.loads(call.output or "")
    except ValueError:
        return call.output
    with contextlib.suppress(ValueError):
        briefing.data = shape.model_validate({next(iter(shape.model_fields)): result})
    # Nothing here is the model's, so there is nothing to hold against the documents.
    briefing.passages = None
    return outline(result) or None


async def work(talk: AgentLoop, question: str, on_text: OnText | None) -> str:
    """It often runs on or repeats itself. Its whole sentences are kept, with a warning."""
    shown = on_text and (lambda text: on_text(without_echo(text, question)))
    reply = await talk.reply_even_if_cut(shown)
    text = without_echo(reply.text, question).strip() or reply.text.strip()
    sentences = split_sentences(text)
    return "".join(sentences[:-1] or sentences).strip() if reply.truncated else text


def without_echo(text: str, question: str) -> str:
    """It tends to go on with the prompt's form: the question again, then "Answer:"."""
    asked = re.escape(question.strip().rstrip("?？ "))
    echo = rf"(?:(?:Question|问题)[:：]\s*)?{asked}\s*(?:[?？]|(?={_LABEL}))"
    return re.sub(rf"^\s*(?:{echo})?\s*(?:{_LABEL})?\s*", "", text, flags=re.IGNORECASE)


async def organize(talk: AgentLoop, briefing: RunState, on_text: OnText | None) -> str:
    """Pass the work of the step before on as it is. With none, as for small talk, reply."""
    done = list(briefing.outputs.values())[1 if briefing.intent else 0 :]
    return done[-1] if done else await work(talk, briefing.question, on_text)
