"""The order of the shortlist."""

from collections.abc import Mapping, Sequence
from datetime import date

from .models import Candidate, Demand
from .policy import Policy
from .text import words

# An account with this many good articles has half of the greatest standing.
_HALF_STANDING = 3
_HALF_FRESH_DAYS = 180
_DEEP_WORDS = 1500
_FRESHNESS, _DEPTH, _PLACE = 0.03, 0.1, 0.05
_UNCONFIRMED = 0.85


def ranked(
    accepted: Sequence[Candidate],
    demand: Demand,
    policy: Policy,
    standing: Mapping[str, int],
    today: date,
) -> list[tuple[Candidate, float]]:
    """The best first, with their scores. `standing` is each account's earlier good articles."""

    def score(candidate: Candidate) -> float:
        hit, verdict = candidate.hit, candidate.verdict
        earlier = standing.get(hit.account_key, 0)
        age = max(0, (today - hit.published).days) if hit.published else None
        places = (place for query, place in candidate.places.items() if query.faithful)
        parts = [
            (_FRESHNESS, 0 if age is None else _HALF_FRESH_DAYS / (_HALF_FRESH_DAYS + age)),
            (_DEPTH * demand.in_depth, min(1, len(words(hit.text)) / _DEEP_WORDS)),
            (_PLACE, max((1 / (1 + place) for place in places), default=0)),
        ]
        parts.append((1 - sum(weight for weight, _ in parts), verdict.relevance if verdict else 0))
        own = sum(weight * value for weight, value in parts)
        if not hit.text or (age is None and (demand.since or demand.until)):
            own *= _UNCONFIRMED
        known = earlier / (earlier + _HALF_STANDING)
        return round((1 - policy.account_weight) * own + policy.account_weight * known, 4)

    scored = [(candidate, score(candidate)) for candidate in accepted]
    return sorted(scored, key=lambda pair: -pair[1])[: demand.count]
