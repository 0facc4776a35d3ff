"""Choose the passages that a capable model is shown: as many of the best as the budget holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from math import ceil
from typing import TYPE_CHECKING, NamedTuple

from ..errors import UsageError
from ..knowledge.chunking import split_sentences
from ..knowledge.results import SearchResult, Snippet
from ..util.language import estimate_tokens
from .messages import join_follow_up
from .task_types import clip_middle

if TYPE_CHECKING:
    from ..knowledge.reading import Document, DocumentReader
    from ..knowledge.store import Knowledge

MAX_PARTS = 12
MAX_CITED = 5

_DEPTH = 100
_ALL_TOKENS = 10**9
_PART_TOKENS = 80
_MAX_READ_CHARS = 100_000
_EARLIER_CHARS = 600
# How soon a search's results count for less, down its list.
_RANK_DAMPING = 3
# What each search counts for, beside that for the message itself.
_WITH_LAST_MESSAGE, _WITH_LAST_ANSWER, _PARTS = 0.8, 0.4, 2.0
_CITED_SHARE = 0.3
_BEST_DOCUMENT_SHARE = 0.3

_Key = tuple[str, str]


@dataclass(frozen=True)
class WideSearch:
    """What a search goes by, beside the question, when its model can judge passages itself."""

    max_tokens: int
    """The most that the model has room for. The tenant's policy may allow less."""
    last_answer: str = ""
    cited: Sequence[tuple[str, str]] = ()
    """The `source_ref` and the text of each passage that the latest answers cited."""
    files: Sequence[str] = ()
    """The texts of the files that came with the message."""


class Chosen(NamedTuple):
    result: SearchResult
    is_whole: bool
    is_follow_up: bool


def choose_passages(
    knowledge: "Knowledge", asked: Sequence[str], recent: Sequence[str], wide: WideSearch
) -> Chosen:
    """`asked` starts with the question. `recent` holds the earlier messages, newest first."""
    from ..knowledge.store import opened

    results: list[SearchResult] = []

    def search(text: str, depth: int = _DEPTH) -> list[Snippet]:
        results.append(knowledge.search(text, top_k=depth, max_context_tokens=_ALL_TOKENS))
        return results[-1].snippets

    question = asked[0]
    parts = [*asked[1:], *_parts(question, *wide.files)]
    rankings = [(1.0, search(question))]
    # Taken in turn, so that a point that is raised once is not outvoted by the rest of the text.
    in_turn = chain.from_iterable(zip_longest(*map(search, parts)))
    rankings.append((_PARTS, [snippet for snippet in in_turn if snippet]))
    is_follow_up = bool(recent and join_follow_up(recent[0], question))
    for weight, text in _with_conversation(question, recent, wide.last_answer):
        # On a new subject, a match with the last one says nothing of this question.
        found = search(text)
        rankings.append((weight, found if is_follow_up else [*map(_unscored, found)]))
    best = _fused(rankings)
    # They are looked up again, as a document may have changed or left the tenant's domains.
    cited = [
        best.get(key) or _unscored(snippet)
        for key in wide.cited[:MAX_CITED]
        for snippet in ([best[key]] if key in best else search(key[1], depth=MAX_CITED))
        if _key(snippet) == key
    ]
    with opened(knowledge) as documents:
        room = min(wide.max_tokens, documents.policy.max_context_tokens)
        if (whole := documents.everything(room)) is not None:
            leading = [s for at, s in enumerate(best.values()) if not (at and s.low_confidence)]
            chosen = _fitting([*leading, *whole], _ALL_TOKENS)
        else:
            chosen = _best_within(
                documents, [*(cited[:1] if is_follow_up else ()), *best.values()], cited, room
            )
    lead = next((result for result in results if result.degraded), results[0])
    changes = {
        "snippets": [best.get(_key(snippet), snippet) for snippet in chosen],
        "seconds": sum(result.seconds for result in results),
    }
    return Chosen(lead.model_copy(update=changes), whole is not None, is_follow_up)


def _best_within(
    documents: "DocumentReader", ranked: list[Snippet], cited: list[Snippet], room: int
) -> list[Snippet]:
    """The best passage's document goes in whole if it is short, or else fills what room is left."""
    if not ranked and len(documents.documents) != 1:
        return _fitting(cited, room)
    best = _document_of(documents, ranked[0].source_ref) if ranked else documents.documents[0]
    whole = best and documents.whole(best, int(room * _BEST_DOCUMENT_SHARE))
    start = islice(map(documents.snippet, documents.passages(best)), _DEPTH) if best else ()
    kept = _fitting(cited, int(room * _CITED_SHARE))
    return _fitting([*ranked[:1], *kept, *(whole or ()), *ranked, *start], room)


def _document_of(documents: "DocumentReader", source_ref: str) -> "Document | None":
    try:
        return documents.find(source_ref)
    except UsageError:  # it has been removed since the search
        return None


def _fitting(candidates: Iterable[Snippet], room: int) -> list[Snippet]:
    """Each once. The first is always taken, and one that is too long gives way to shorter ones."""
    from ..knowledge.reading import tokens_of

    taken: dict[_Key, Snippet] = {}
    for snippet in candidates:
        if _key(snippet) not in taken and ((size := tokens_of(snippet)) <= room or not taken):
            taken[_key(snippet)], room = snippet, room - size
    return list(taken.values())


def _fused(rankings: Iterable[tuple[float, list[Snippet]]]) -> dict[_Key, Snippet]:
    """By reciprocal rank, best first. Each passage keeps its highest score."""
    worth, best = defaultdict[_Key, float](float), dict[_Key, Snippet]()
    for weight, snippets in rankings:
        for rank, key in enumerate(dict.fromkeys(map(_key, snippets))):
            worth[key] += weight / (_RANK_DAMPING + rank)
        for snippet in snippets:
            known = best.get(_key(snippet), snippet)
            best[_key(snippet)] = max(known, snippet, key=lambda each: each.score)
    return {key: best[key] for key in sorted(best, key=lambda key: -worth[key])}


def _with_conversation(
    question: str, recent: Sequence[str], last_answer: str
) -> Iterator[tuple[float, str]]:
    earlier = ((_WITH_LAST_MESSAGE, " ".join(recent[:2])), (_WITH_LAST_ANSWER, last_answer))
    for weight, text in earlier:
        if text.strip():
            # With its question mark, the earlier message would be read as a question of its own.
            before = clip_middle(text, _EARLIER_CHARS).replace("?", " ").replace("？", " ")
            yield weight, f"{before}\n{clip_middle(question, _EARLIER_CHARS)}"


def _parts(question: str, *files: str) -> list[str]:
    """A long text raises many points, and searched for as one it finds only the commonest."""
    texts = [question, *files] if estimate_tokens(question) > _PART_TOKENS else files
    sentences = [s for text in texts for s in split_sentences(clip_middle(text, _MAX_READ_CHARS))]
    size = max(_PART_TOKENS // 2, ceil(sum(map(estimate_tokens, sentences)) / MAX_PARTS))
    parts = [""]
    for sentence in sentences:
        if estimate_tokens(parts[-1]) >= size:
            parts.append("")
        parts[-1] += sentence
    return [part for part in parts if part.strip()]


def _unscored(snippet: Snippet) -> Snippet:
    return snippet.model_copy(update={"score": 0, "low_confidence": True})


def _key(snippet: Snippet) -> _Key:
    return snippet.source_ref, snippet.text
