"""What a run's answer may draw on, and a model's verdict on whether it did."""

import contextlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...llm.call import ModelCaller
from ...llm.types import ModelRequest
from ...tools.executor import ToolCall
from ..replies import Verdict
from .conversation import call_line
from .resolved import ResolvedCrew
from .state import RunState

if TYPE_CHECKING:
    from ...knowledge.grounding import Evidence
    from ...knowledge.results import Snippet

NO_ANSWER = "[NO_ANSWER]"
"""With this, a model says that the documents do not answer. The user never sees it."""

_MARK = re.compile(r"[*`]*\[NO[_ ]ANSWER\][*`]*[:：]?\s*", re.IGNORECASE)
_NUMBERS = re.compile(r"\[(\d{1,6}(?:, ?\d{1,6})*)\]")


def without_mark(text: str) -> str:
    """Also of a text that has so far only begun the mark."""
    return "" if NO_ANSWER.startswith(text.strip().lstrip("*`")) else _MARK.sub("", text)


def has_mark(text: str) -> bool:
    return bool(_MARK.search(text))


def numbered_passages(crew: ResolvedCrew, state: RunState) -> "dict[int, Snippet]":
    """Those of the first search, then those that the documents' tools returned."""
    numbered = dict(enumerate(state.passages or (), 1))
    for call in (call for call in state.calls if crew.reads_documents(call.name)):
        from ...knowledge.results import Snippet

        # A host's hook may have rewritten the output.
        with contextlib.suppress(ValueError, TypeError, KeyError):
            for each in json.loads(call.output or "")["passages"]:
                numbered[each["number"]] = Snippet(
                    document_id=each["source"],
                    source_ref=each["source"],
                    heading=each.get("heading", ""),
                    text=each["text"],
                    score=each.get("score", 0),
                    low_confidence=each.get("weak", False),
                )
    return numbered


def other_calls(crew: ResolvedCrew, state: RunState) -> list[ToolCall]:
    return [call for call in state.calls if not crew.reads_documents(call.name)]


def named_passages(
    text: str, cited: Iterable[Any], numbered: "Mapping[int, Snippet]"
) -> "list[Snippet]":
    """Those that a model meant, by number or by name, or as [2] in its text."""
    known: dict[str, Snippet] = {}
    for passage in reversed([*numbered.values()]):
        known |= dict.fromkeys(
            (passage.document_id, passage.source_ref, passage.short_ref), passage
        )
    known |= {str(number): passage for number, passage in numbered.items()}
    names = [name for c in cited for name in (c.values() if isinstance(c, dict) else [c])]
    names += (number for found in _NUMBERS.findall(text) for number in found.split(","))
    labels = (re.sub(r"^\[(\d+)\].*", r"\1", str(name).strip()) for name in names)
    return [known[label] for label in labels if label in known]


def evidence_of(crew: ResolvedCrew, state: RunState) -> "Evidence | None":
    """None where documents play no part."""
    if state.passages is None:
        return None
    from ...knowledge.grounding import Evidence

    template, request, conversation = crew.template, state.request, state.conversation
    also = [
        *(text for text in request.inputs.values() if text != request.message),
        *conversation.evidence,
        request.context or "",
        *state.file_texts,
        *(text for _, text in state.preferences),
        str(request.today or ""),
        *(text for _, text in template.texts()),
        *(call.output or call.error or "" for call in other_calls(crew, state)),
    ]
    if shape := state.data_shape(template):
        also.append(shape.text)  # a reply may well say "P2"
    return Evidence(
        state.question,
        [*numbered_passages(crew, state).values()],
        also,
        earlier=conversation.messages,
        word_for_word=crew.has_small_model and bool(state.passages) and template.needs_message,
    )


def places_of(crew: ResolvedCrew, state: RunState) -> list[str]:
    """Where the check looks, for the result to name."""
    places: Sequence[str] = (
        *(passage.source_ref for passage in numbered_passages(crew, state).values()),
        *(f"tool:{call.name}" for call in other_calls(crew, state)),
        *(f"file:{file['name']}" for file in state.request.files if "text_hash" in file),
        "conversation",
        "configuration",
    )
    return list(dict.fromkeys(places))


async def objection_to(
    text: str, crew: ResolvedCrew, state: RunState, caller: ModelCaller
) -> str | None:
    """What a model finds in the answer that the evidence does not bear out."""
    wording, turns = caller.wording, state.conversation.turns
    evidence = (
        *(text for _, text in crew.template.texts()),
        *(f"{p.short_ref} {p.about}\n{p.text}" for p in numbered_passages(crew, state).values()),
        *(call_line(call, wording) for call in other_calls(crew, state)),
        *state.file_texts,
        *filter(None, [state.request.context]),
        *(text for _, text in state.preferences),
        *(f"user: {turn.user_text}\nassistant: {turn.answered}" for turn in turns),
        *([wording.prompt("today", date=state.request.today)] if state.request.today else ()),
    )
    asked = wording.prompt(
        "verify", evidence="\n\n".join(evidence), message=state.question, answer=without_mark(text)
    )
    verdict = await caller.call_for(Verdict, ModelRequest([{"role": "user", "content": asked}]))
    return None if verdict.valid else verdict.feedback or without_mark(text)
