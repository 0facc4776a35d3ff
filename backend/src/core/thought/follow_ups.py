"""Whether a message leans on the one before it."""

import re
from collections.abc import Mapping

from ..knowledge.terms import fold, terms
from .slots import find_slots
from .task_types import ends
from .templates import Slot

_MAX_REPLY = 100
_MAX_CHARACTERS = 400
_LEANS = re.compile(
    r"^\W*(?:and|but|also|so|then|or|for|in|with|without|even|(?:what|how) about|what if)\b"
    r"|\b(?:it|its|that|this|they|them|their|these|those|he|she|his|her|same|instead)\b"
    r"|^\W*(?:那|还|另外|如果|要是)|呢\W*$|[它他她这]|那[个些种样]",
    re.IGNORECASE,
)


def with_previous(previous: str, message: str) -> str | None:
    """Both as one question, or None for a message that stands alone: a new subject that the
    documents lack must not be answered with the old one's passages."""
    if len(message) > _MAX_CHARACTERS:
        return None
    if not _LEANS.search(fold(message)) and sum(min(len(w), 2) for w in words_of(message)) > 3:
        return None
    # Left as a question of its own, the previous message would always find its answer.
    return f"{re.sub('[?？]', ' ', ends(previous, _MAX_CHARACTERS))} {message}"


def leftover(slots: Mapping[str, Slot], reply: str) -> set[str] | None:
    """What a reply such as "it's order A1" says besides its values and the slots' own questions.
    None if it is long, asks something, or states no value."""
    if len(reply) > _MAX_REPLY or "?" in reply or "？" in reply:
        return None
    if not (stated := find_slots(slots, slots, [reply])):
        return None
    asked = (text for name in stated for text in (slots[name].ask or {}).values())
    return words_of(reply) - words_of(" ".join((*stated.values(), *asked)))


def words_of(text: str) -> set[str]:
    """Stems and Chinese characters. Pairs of characters would differ with the word order."""
    return {t for t in terms(ends(text, _MAX_CHARACTERS)) if t.isascii() or len(t) == 1}
