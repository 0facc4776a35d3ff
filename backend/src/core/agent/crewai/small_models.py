"""How the crew uses a model with the `small` capability.

Such a model finds an answer in one passage well enough, but it invents when it is asked to
restate one or to fill in a form, and it cannot tell a question from a greeting.
"""

import contextlib
import json
import re
from collections.abc import Sequence
from typing import Any

from ...knowledge.chunking import split_sentences
from ...knowledge.terms import terms
from ...llm.types import OnText
from ...scenarios.outputs import Shape, outline
from ...tools.executor import Toolbox, ToolCall
from ...tools.tool import Tool
from ..agent_loop import AgentLoop
from ..data_shape import Data, DataShape, data_in
from ..replies import Intent, intent_among
from .state import RunState

_SAME_SHARE = 0.75
_LABEL = "(?:Answer|答案?|回答)[:：]"


async def classify(
    loop: AgentLoop, state: RunState, has_a_job: bool, own: tuple[str, ...]
) -> Intent:
    """Ask for the intent, with a narrowed choice.

    Only the answer to a question is checked against the documents, so other types are offered only
    where the model could invent nothing. In a scenario with a job, such as a review, a message
    that is no question is the text to work on.
    """
    thought, types = state.thought, ["question", "action"]
    if thought and thought.next_step == "reply" and not state.passages:
        types = ["chat"]
    elif has_a_job:
        types = ["question" if state.question.rstrip().endswith(("?", "？")) else "action"]
    elif state.passages == []:
        types = ["question"]
    types += own if types != ["chat"] else ()
    schema: dict[str, Any] = {
        "title": "Intent",
        "type": "object",
        "properties": {"type": {"enum": types}},
        "required": ["type"],
        "additionalProperties": False,
    }
    return await loop.reply_as(intent_among(own), schema=schema)


async def apply_tool(
    loop: AgentLoop, state: RunState, tools: Sequence[Tool], shape: type[Shape]
) -> str | None:
    """A harmless tool that takes nothing but a text needs no model to call it, and does a
    scenario's job better than this model would. None if there is no such tool."""
    harmless = (tool for tool in tools if tool.idempotent and not tool.approval)
    tool = next((t for t in harmless if list(t.parameters.get("properties", ())) == ["text"]), None)
    if tool is None or (state.intent and state.intent.type != "action"):
        return None
    toolbox = Toolbox(loop.run, loop.step, [tool], loop.wording, loop.hooks)
    loop.calls.append(call := await toolbox.call(tool.name, {"text": state.question}))
    try:
        result = json.loads(call.output or "")
    except ValueError:
        return call.output
    with contextlib.suppress(ValueError):
        state.data = data_in(shape.model_validate({next(iter(shape.model_fields)): result}))
    # Nothing here is the model's, so there is nothing to hold against the documents.
    state.passages = None
    return outline(result) or None


async def work(loop: AgentLoop, question: str, on_text: OnText | None) -> str:
    """The model's reply. It often hits its output limit; its whole sentences are then kept."""
    shown = on_text and (lambda text: on_text(without_repeats(without_echo(text, question))))
    reply = await loop.reply_even_if_cut(shown, _likeliest(loop.tools, question))
    if reply.tool_calls:
        return _said_by_tool(loop.calls[-1])
    text = without_echo(reply.text, question).strip() or reply.text.strip()
    sentences = split_sentences(text)
    whole = "".join(sentences[:-1] or sentences) if reply.truncated else text
    return without_repeats(whole).strip()


def without_repeats(text: str, elsewhere: Sequence[str] = ()) -> str:
    """Drop each sentence that has nearly the words of an earlier one, or of one of `elsewhere`."""
    kept, said = [], [set(terms(sentence)) for sentence in elsewhere]
    for sentence in split_sentences(text):
        words = set(terms(sentence))
        if not any(len(words & old) > _SAME_SHARE * len(words | old) for old in said):
            kept.append(sentence)
            said.append(words)
    return "".join(kept)


def _likeliest(tools: Sequence[Tool], question: str) -> list[Tool]:
    """Those that share the most words with the message. The model picks badly among many."""
    asked = set(terms(question)) if tools else set()
    texts = (" ".join([t.name, t.description, *t.parameters.get("properties", ())]) for t in tools)
    shared = [len(asked.intersection(terms(text.replace("_", " ")))) for text in texts]
    return [tool for tool, count in zip(tools, shared, strict=True) if count == max(shared)]


def was_asked_for(tool: Tool, state: RunState) -> bool:
    """Whether the message has a word of the tool's name. One with effects may also be asked for in
    other words, or in another language than its name's, and the user must know that it did not run.
    """
    thought, has_effects = state.thought, bool(tool.approval) or not tool.idempotent
    may_be_meant = thought is None or thought.next_step == "act" or thought.language != "en"
    is_named = not set(terms(tool.name)).isdisjoint(terms(state.question))
    return is_named or (has_effects and may_be_meant)


def _said_by_tool(call: ToolCall) -> str:
    """The tool's own words are the answer, as the model would change its figures."""
    try:
        return outline(json.loads(call.output or "")) or call.output or ""
    except ValueError:
        return call.error or call.output or ""


def without_echo(text: str, question: str) -> str:
    """Drop the repeated question and the "Answer:" with which a small model often begins."""
    asked = re.escape(question.strip().rstrip("?？ "))
    echo = rf"(?:(?:Question|问题)[:：]\s*)?{asked}\s*(?:[?？]|(?={_LABEL}))"
    return re.sub(rf"^\s*(?:{echo})?\s*(?:{_LABEL})?\s*", "", text, flags=re.IGNORECASE)


async def organize(loop: AgentLoop, state: RunState, on_text: OnText | None) -> str:
    """Pass on the previous step's output unchanged. If there is none, as for small talk, reply."""
    done = list(state.outputs.values())[1 if state.intent else 0 :]
    return done[-1] if done else await work(loop, state.question, on_text)


async def fill(loop: AgentLoop, state: RunState, shape: DataShape) -> tuple[str, Data]:
    """Ask for the data alone. The text is the previous step's output, or the data's outline."""
    assert shape.bare
    data: Data = (await loop.reply_as(shape.bare, schema=json.loads(shape.text))).root
    done = list(state.outputs.values())[1 if state.intent else 0 :]
    return done[-1] if done else outline(data.json), data
