"""A thought in words: for the user, and for the Intent agent."""

from collections.abc import Iterator, Sequence

from ..config.hashing import canonical_json
from ..config.placeholders import fill
from ..config.settings import Language
from ..knowledge.results import Snippet
from .result import Thought
from .templates import GENERAL, ThoughtTemplates, say

_TOPICS = 3
_MAX_TOPIC = 60
# A passage that scores less shares only a stray word with the question.
_NEAR = 0.1


def ask_for_slots(templates: ThoughtTemplates, names: Sequence[str], language: Language) -> str:
    questions = (
        say(own, language)
        if (own := templates.slots[name].ask)
        else _words(templates, language, "ask_slot", slot=name.replace("_", " "))
        for name in names
    )
    return ("" if language == "zh" else " ").join(questions)


def ask_for_topic(
    templates: ThoughtTemplates, snippets: Sequence[Snippet], language: Language
) -> str:
    near = (s.heading.rpartition(" > ")[2] or s.title for s in snippets if s.score >= _NEAR)
    topics = list(dict.fromkeys(" ".join(topic.split())[:_MAX_TOPIC] for topic in near if topic))
    if not topics:
        return _words(templates, language, "not_found")
    listed = ("、" if language == "zh" else ", ").join(f"“{t}”" for t in topics[:_TOPICS])
    return _words(templates, language, "nearest_topics", topics=listed)


def summarise(templates: ThoughtTemplates, thought: Thought) -> str:
    lines = [
        _words(templates, thought.language, f"brief_{key}", value=value)
        for key, value in _facts(thought)
        if value
    ]
    return "\n".join([_words(templates, thought.language, "brief"), *lines]) if lines else ""


def _facts(thought: Thought) -> Iterator[tuple[str, object]]:
    if thought.task_type != GENERAL:
        yield "task_type", thought.task_type
        yield "hypotheses", " ".join(thought.hypotheses)
    yield "slots", thought.slots and canonical_json(thought.slots)
    yield "gaps", ", ".join(gap.name for gap in thought.gaps if gap.kind == "slot")
    yield "passages", len(thought.confident_snippets)


def _words(templates: ThoughtTemplates, language: Language, key: str, **values: object) -> str:
    return fill(say(templates.wording[key], language), values)
