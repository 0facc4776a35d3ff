"""What a caller is shown of the hits: redacted, and trimmed to the budget."""

from collections.abc import Iterator, Sequence

from ..config.tokens import estimate_tokens
from ..db.knowledge_read import Passage
from .chunking import leading
from .entities import name_of
from .redaction import redact
from .results import Snippet, Step
from .retrieval import Hit
from .routing import Policy


def to_snippets(hits: Sequence[Hit], policy: Policy) -> Iterator[Snippet]:
    """Whole passages while they fit. Only the first is ever cut, so that something is given."""
    room = policy.max_context_tokens
    for place, hit in enumerate(hits):
        passage, text = hit.passage, _masked(hit.passage.text, policy)
        if estimate_tokens(text) > room:
            if place:
                return
            text = leading(text, room)
        room -= estimate_tokens(text)
        yield Snippet(
            document_id=passage.document_id,
            text=text,
            score=hit.score,
            source_ref=passage.source_ref,
            low_confidence=hit.score < policy.threshold,
            title=_masked(passage.title, policy),
            heading=_masked(passage.heading, policy),
            domain=passage.domain,
            path=[_shown(step, reached, policy) for reached, step in hit.path],
        )


def _masked(text: str, policy: Policy) -> str:
    return redact(text, policy.redact, policy.redact_patterns)


def _shown(step: Step, passage: Passage, policy: Policy) -> Step:
    """No pattern would match a folded entity, so it is named only if it outlasts masking."""
    if step.entity is None:
        return step.model_copy()
    parts = (_masked(part, policy) for part in (passage.title, passage.heading, passage.text))
    visible = name_of(step.entity) in name_of("\n".join((passage.file, *parts)))
    return step.model_copy(update={"entity": step.entity if visible else None})
