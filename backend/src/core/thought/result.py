"""A thought, and its wording for the user and for the Intent agent."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from ..config.placeholders import fill
from ..config.thought_templates import GENERAL, ThoughtTemplates, in_language
from ..knowledge.audit.records import Gap, NextStep
from ..knowledge.results import Snippet, Strategy
from ..util.hashing import canonical_json
from ..util.language import Language

_TOPICS = 3
_MAX_TOPIC = 60
# A passage that scores less shares only a stray word with the question.
_MIN_TOPIC_SCORE = 0.1


class Thought(BaseModel):
    id: str
    trace_id: str
    tenant_id: str
    template_version: str
    risk_profile: str
    language: Language
    task_type: str | None = None
    """None where the thought engine is switched off, and only the search was made."""
    confidence: float = 0
    slots: dict[str, str] = {}
    hypotheses: list[str] = []
    gaps: list[Gap] = []
    strategy: Strategy | None = None
    """None where nothing was searched."""
    snippets: list[Snippet] = []
    """Best first, those flagged `low_confidence` among them."""
    is_whole: bool = False
    """Whether the snippets are all that the collection holds."""
    next_step: NextStep = "answer"
    clarification: str | None = None
    """What to ask the user. Set when `next_step` is `clarify`."""
    not_found: str | None = None
    """What to tell a user whose question the documents do not answer. Set, whatever the task
    type, when a search found nothing confident."""
    summary: str = ""
    """Lines for a prompt, the same for the same request. Empty if there is nothing to say."""
    latency_ms: float = 0

    @property
    def blocked(self) -> bool:
        """Whether a risk profile or the tenant's policy forbids going on without an answer."""
        return any(gap.blocking for gap in self.gaps)

    @property
    def confident_snippets(self) -> list[Snippet]:
        return [snippet for snippet in self.snippets if not snippet.low_confidence]


def ask_for_slots(templates: ThoughtTemplates, names: Sequence[str], language: Language) -> str:
    questions = (
        in_language(own, language)
        if (own := templates.slots[name].ask)
        else _wording(templates, language, "ask_slot", slot=name.replace("_", " "))
        for name in names
    )
    return ("" if language == "zh" else " ").join(questions)


def ask_for_topic(
    templates: ThoughtTemplates, snippets: Sequence[Snippet], language: Language
) -> str:
    near = (
        s.heading.rpartition(" > ")[2] or s.title for s in snippets if s.score >= _MIN_TOPIC_SCORE
    )
    topics = list(dict.fromkeys(" ".join(topic.split())[:_MAX_TOPIC] for topic in near if topic))
    if not topics:
        return _wording(templates, language, "not_found")
    listed = ("、" if language == "zh" else ", ").join(f"“{t}”" for t in topics[:_TOPICS])
    return _wording(templates, language, "nearest_topics", topics=listed)


def summarise(templates: ThoughtTemplates, thought: Thought) -> str:
    lines = [
        _wording(templates, thought.language, f"brief_{key}", value=value)
        for key, value in _facts(thought)
        if value
    ]
    return "\n".join([_wording(templates, thought.language, "brief"), *lines]) if lines else ""


def _facts(thought: Thought) -> Iterator[tuple[str, object]]:
    if thought.task_type != GENERAL:
        yield "task_type", thought.task_type
        yield "hypotheses", " ".join(thought.hypotheses)
    yield "slots", thought.slots and canonical_json(thought.slots)
    yield "gaps", ", ".join(gap.name for gap in thought.gaps if gap.kind == "slot")
    yield "passages", len(thought.confident_snippets)


def _wording(templates: ThoughtTemplates, language: Language, key: str, **values: object) -> str:
    return fill(in_language(templates.wording[key], language), values)
