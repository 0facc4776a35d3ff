"""One search: choose the mode, keep to the deadline, and prepare what is returned."""

import contextvars
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from ..db.database import Database
from ..db.knowledge_read import CollectionReader, Passage, reading
from ..errors import ModelError, UsageError
from ..util.language import estimate_tokens
from ..util.recent import Recent
from .chunking import leading
from .embeddings import Embedder, VectorMatches, find_nearest
from .formats import READERS
from .graph import name_of, named_subjects
from .keyword import KeywordSearch
from .query import ParsedQuery, is_chinese
from .redaction import redact
from .results import SearchResult, Snippet, Step
from .retrieval import RankedPassage, rank
from .routing import Mode, Policy, Signal

# At least this many are ranked, so that a passage's place and score do not depend on `top_k`.
_CANDIDATES = 40
_CACHED_SEARCHES = 256

_cache = Recent[list[RankedPassage]](_CACHED_SEARCHES)
_caching = threading.Lock()

# A question that names a file, as in "review contract.pdf", is about that file's whole text.
_SUFFIX = re.compile(rf"\S(?:{'|'.join(map(re.escape, READERS))})(?![a-z])")
_MAX_FILES = 5
_MAX_PASSAGES = 200
# The rest is left for the other documents, such as the rules to review the file by.
_NAMED_FILE_SHARE = 0.7
# Such common words are little evidence, so what they find is flagged.
_PHRASE_SCORE = 0.3
_MAX_PHRASE = 100


@dataclass(frozen=True, slots=True)
class CollectionSearch:
    """A request, with the tenant's policy and the caller's arguments already combined."""

    database: Database
    tenant_id: str
    collection: str
    query: ParsedQuery
    mode: Mode | None
    """None for `auto`."""
    top_k: int
    policy: Policy
    embedder: Embedder | None
    """None where the collection has no vectors."""
    mix: bool

    def run(self) -> SearchResult:
        failure = self._load_model()
        started = time.monotonic()
        deadline = started + self.policy.timeout_seconds
        limit = max(self.top_k, _CANDIDATES)
        with self._reading() as reader:
            keywords = KeywordSearch(reader, self.query)
            may_walk = self.mode in (None, "graph", "hybrid") and "graph" in self.policy.modes
            named = named_subjects(keywords) if may_walk else {}
            mode, reason = self._route(keywords, bool(named))
            key = self._cache_key(reader, mode)
            with_vectors = self.embedder is not None and mode in ("vector", "hybrid")
            ready = with_vectors and not failure
            nearest = self._start_vectors(reader, limit, deadline) if ready else None
            matches = keywords.search(limit)
            result = SearchResult(snippets=[], mode=mode, reason=reason)
            try:
                if with_vectors and failure:
                    raise failure
                vectors = nearest() if nearest else None
                hits = rank(mode, keywords, matches, vectors, named, limit, deadline)
                _cache_hits(key, hits[: self.top_k])
            except (TimeoutError, ModelError) as error:
                hits = self._degrade(result, error, _cache.get(key))
                hits = hits or rank("keyword", keywords, matches, None, {}, limit, deadline)
            if not (hits or self.query.emphasis):
                hits = _holding_phrase(reader, self.query.text)
            tokens = self.policy.max_context_tokens
            hits = _with_named_files(reader, self.query.text, hits[: self.top_k], tokens)
            if reader.passage_count == 0:
                result.reason = f'The collection "{self.collection}" is empty or does not exist.'
        result.snippets = list(_to_snippets(hits, self.policy))
        result.threshold = self.policy.threshold
        result.seconds = round(time.monotonic() - started, 4)
        return result

    def _reading(self) -> AbstractContextManager[CollectionReader]:
        return reading(self.database, self.tenant_id, self.collection, self.policy.domains)

    def _cache_key(self, reader: CollectionReader, mode: Mode) -> tuple[Any, ...]:
        """A revision is random, and so tells apart databases, tenants and collections too."""
        revision = reader.collection and reader.collection.revision
        return revision, self.policy.domains, self.policy.modes, mode, self.top_k, self.query.text

    def _load_model(self) -> ModelError | None:
        """Load it before the clock starts, or the first search of a process would time out."""
        try:
            if self.embedder and self.mode in (None, "vector", "hybrid"):
                self.embedder.load()
        except ModelError as error:
            return error
        return None

    def _route(self, keywords: KeywordSearch, named: bool) -> tuple[Mode, str]:
        if self.mode == "hybrid" and not self.mix:
            return "keyword", "Hybrid search is switched off."
        if self.mode == "hybrid" and not self.embedder:
            return "hybrid", "The caller chose it. There are no vectors to mix in."
        if self.mode:
            return self.mode, "The caller chose it."
        usable = self.policy.usable(self.embedder is not None, self.mix)
        if not usable:
            raise UsageError(
                f"No mode that this tenant may use ({', '.join(self.policy.modes)}) can search "
                f'"{self.collection}". Add it with embeddings, or allow keyword in routing.yaml.'
            )
        signals: dict[Signal, bool] = {
            "identifier": self.query.is_identifier,
            "named_subject": named,
            "unknown_words": _has_only_unknown_words(keywords),
        }
        present: list[Signal] = [signal for signal, holds in signals.items() if holds]
        for rule in self.policy.rules:
            if rule.mode in usable and rule.matches(self.query.text, present):
                return rule.mode, rule.reason
        return usable[0], "No rule matched, and it is the first mode that the tenant may use."

    def _start_vectors(
        self, reader: CollectionReader, limit: int, deadline: float
    ) -> Callable[[], VectorMatches]:
        """Embed the question on a thread of its own, which gives up by itself at the deadline.

        The scan is left to the caller: searches that each took a second connection could use up
        the pool and wait for one another.
        """
        embedder = self.embedder
        assert embedder

        def left() -> float:
            return max(deadline - time.monotonic(), 0)

        pool = ThreadPoolExecutor(1, thread_name_prefix="crewyard-vectors")
        rows = pool.submit(
            contextvars.copy_context().run, embedder.embed, [self.query.text], left()
        )
        pool.shutdown(wait=False)
        return lambda: find_nearest(reader, embedder.name, rows.result(left())[0], limit, deadline)

    def _degrade(
        self,
        result: SearchResult,
        error: TimeoutError | ModelError,
        cached: list[RankedPassage] | None,
    ) -> list[RankedPassage] | None:
        if isinstance(error, TimeoutError):
            result.degraded, cause = "timeout", f"took over {self.policy.timeout_seconds:g} s"
        else:
            result.degraded, cause = "embeddings_failed", f"got no embedding ({error.code})"
        given = "cached" if cached else "keyword"
        result.reason = f"The {result.mode} search {cause}, so these are {given} results."
        result.mode, result.cached = result.mode if cached else "keyword", bool(cached)
        return cached


def _has_only_unknown_words(keywords: KeywordSearch) -> bool:
    """Whether the collection has no word of the question, apart from numbers and foreign names."""
    chinese = is_chinese(keywords.query.text)
    own = [term for term in keywords.weights if is_chinese(term) == chinese and not term.isdigit()]
    return bool(own) and not any(term in keywords.frequencies for term in own)


def _holding_phrase(reader: CollectionReader, question: str) -> list[RankedPassage]:
    """For a question such as "what's", whose words are too common to be in the index."""
    words = re.findall(r"[^\W_]+", question[:_MAX_PHRASE])
    if not words:
        return []
    phrase = re.compile(rf"(?<![a-z]){'.'.join(words)}(?![a-z])", re.IGNORECASE | re.DOTALL)
    found = reader.containing(f"%{'_'.join(words)}%", _MAX_PASSAGES)
    return [RankedPassage(each, _PHRASE_SCORE) for each in found if phrase.search(each.text)]


def _cache_hits(key: tuple[Any, ...], hits: list[RankedPassage]) -> None:
    with _caching:
        _cache.put(key, hits)


def _to_snippets(hits: Sequence[RankedPassage], policy: Policy) -> Iterator[Snippet]:
    """Redact whole passages while they fit. Only the first is cut, so there is always one."""
    room = policy.max_context_tokens
    for place, hit in enumerate(hits):
        snippet = snippet_of(hit, policy)
        if estimate_tokens(snippet.text) > room:
            if place:
                return
            snippet.text = leading(snippet.text, room)
        room -= estimate_tokens(snippet.text)
        yield snippet


def snippet_of(hit: RankedPassage, policy: Policy) -> Snippet:
    passage = hit.passage
    return Snippet(
        document_id=passage.document_id,
        text=masked(passage.text, policy),
        score=hit.score,
        source_ref=passage.source_ref,
        low_confidence=hit.score < policy.threshold,
        title=masked(passage.title, policy),
        heading=masked(passage.heading, policy),
        domain=passage.domain,
        path=[_redacted_step(step, reached, policy) for reached, step in hit.path],
    )


def masked(text: str, policy: Policy) -> str:
    return redact(text, policy.redact, policy.redact_patterns)


def _redacted_step(step: Step, passage: Passage, policy: Policy) -> Step:
    """No pattern would match a folded entity, so show it only if the redacted text holds it."""
    if step.entity is None:
        return step.model_copy()
    parts = (masked(part, policy) for part in (passage.title, passage.heading, passage.text))
    visible = name_of(step.entity) in name_of("\n".join((passage.file, *parts)))
    return step.model_copy(update={"entity": step.entity if visible else None})


def _with_named_files(
    reader: CollectionReader, question: str, hits: Sequence[RankedPassage], max_tokens: int
) -> list[RankedPassage]:
    """Put the passages of named files first, as far as they fit, the matching ones leading."""
    question = question.lower()
    if not _SUFFIX.search(question):
        return list(hits)
    named = [file for file in reader.files() if _names_file(question, file.label)][:_MAX_FILES]
    labels = {file.label for file in named}
    passages = [hit.passage for hit in hits if hit.passage.file in labels]
    passages += (
        p for file in named for p in reader.passages_after(file.id, None, 0, _MAX_PASSAGES)
    )
    taken, room = dict[int, RankedPassage](), max_tokens * _NAMED_FILE_SHARE
    for passage in {passage.id: passage for passage in passages}.values():
        room -= estimate_tokens(passage.text)
        if taken and room < 0:
            break
        taken[passage.id] = RankedPassage(passage, 1.0)
    return [*taken.values(), *(hit for hit in hits if hit.passage.id not in taken)]


def _names_file(question: str, label: str) -> bool:
    name = label.rpartition("/")[2].lower()
    return name in question and bool(
        re.search(rf"(?<![a-z0-9_-]){re.escape(name)}(?![a-z])", question)
    )
