"""Read a message in its context: the slot values that it states, and whether it is a follow-up."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..config.thought_templates import Slot
from ..knowledge.query import parse
from ..knowledge.results import Snippet
from ..knowledge.terms import fold, terms
from ..util.text import storable
from .task_types import clip_middle

_MAX_REPLY = 100
_MAX_FOLLOW_UP = 400
_CONTINUES = re.compile(
    r"^\W*(?:and|but|also|so|then|or|for|in|with|without|even|(?:what|how) about|what if)\b"
    r"|^\W*(?:那|还|另外|如果|要是)|呢\W*$",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(
    r"\b(?:its|they|them|their|these|those|he|she|his|her|same|instead)\b"
    r"|\bit\b(?! (?:ok|okay|possible|allowed|true|fine)\b)"
    r"|\b(?:this|that)\b(?! (?:year|month|week|morning|company|office|place|building|job)\b)"
    r"|(?<!其)[它他她]|这(?![里儿边周]|个?(?:月|星期))|那[个些种样]",
    re.IGNORECASE,
)
_ASKS = re.compile(
    r"\b(?:what|how)\b(?! about| if)|\b(?:when|where|who|why|which)\b"
    r"|\b(?:can|may|do|does|is|are) (?:i|we|you|there)\b"
    r"|什么|怎|咋|如何|多[少久长]|[几哪谁啥吗]|有没有|能不能",
    re.IGNORECASE,
)

MAX_CHARACTERS = 10_000
HINT_CHARACTERS = 300
"""How much is read for optional slots, which are not worth scanning a pasted document for."""
_MAX_VALUE = 200
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def find_slots(
    slots: Mapping[str, Slot],
    names: Iterable[str],
    sources: Iterable[str | Mapping[str, Any]],
    limit: int = HINT_CHARACTERS,
) -> dict[str, str]:
    """Each value from the first source that has it. A mapping gives values by the slot's name."""
    lacking, found = list(names), dict[str, str]()
    for source in sources:
        if not lacking:
            break
        if isinstance(source, str):
            text = clip_middle(source, limit)
            text = text if text.isascii() else text.translate(_HALF_WIDTH)
            values = {name: _first_match(slots[name], text) for name in lacking}
        else:
            values = {name: source.get(name) for name in lacking}
        for name, value in values.items():
            if value not in (None, [], {}) and (tidy := " ".join(str(value)[:_MAX_VALUE].split())):
                found[name] = storable(tidy)
                lacking.remove(name)
    return found


def join_follow_up(previous: str, message: str) -> str | None:
    """Join both into one question, or None for a message that stands alone: a new subject that the
    documents lack must not be answered with the old one's passages."""
    if len(message) > _MAX_FOLLOW_UP:
        return None
    depends = _CONTINUES.search(fold(message)) or _REFERS_BACK.search(fold(message))
    if not depends and sum(min(len(w), 2) for w in words_of(message)) > 3:
        return None
    # Left as a question of its own, the previous message would always find its answer.
    return f"{re.sub('[?？]', ' ', clip_middle(previous, _MAX_FOLLOW_UP))} {message}"


def answers_follow_up(message: str, passage: Snippet) -> bool:
    """Whether a passage that was found with the previous message's help may answer this one.

    It may if the message points back, or only varies the question, as "and abroad?" does. A whole
    question of its own, however short, must find its own words there.
    """
    text = fold(message)
    if _REFERS_BACK.search(text) or (_CONTINUES.search(text) and not _ASKS.search(text)):
        return True
    passage_terms = set(terms(f"{passage.title}\n{passage.heading}\n{passage.text}"))
    own = [word for word in parse(message).readings[0] if not word.is_weak]
    return sum(word.found_in(passage_terms) for word in own) >= len(own) / 2


def words_beside_slots(slots: Mapping[str, Slot], reply: str) -> set[str] | None:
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
    return {t for t in terms(clip_middle(text, _MAX_FOLLOW_UP)) if t.isascii() or len(t) == 1}


def _first_match(slot: Slot, text: str) -> str | None:
    for pattern in slot.patterns:
        if match := pattern.search(text):
            return next(filter(None, match.groups()), match[0])
    return None
