"""One search: choose the mode, keep to the deadline, and prepare what is returned."""

import contextvars
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from ..db.database import Database
from ..db.knowledge_read import Reader, reading
from ..errors import ModelError, UsageError
from .embedder import Embedder
from .graph import named_subjects
from .keyword import Keywords
from .named_files import with_named_files
from .query import Query, is_chinese
from .results import SearchResult
from .retrieval import Hit, rank
from .routing import Mode, Policy, Signal
from .snippets import to_snippets
from .vectors import Meaning, find_nearest

# At least this many are ranked, so that a passage's place and score do not depend on `top_k`.
_CANDIDATES = 40
_CACHED_SEARCHES = 256

_cache: OrderedDict[tuple[Any, ...], list[Hit]] = OrderedDict()
_caching = threading.Lock()


@dataclass(frozen=True, slots=True)
class Search:
    """A request, with the tenant's policy and the caller's arguments already combined."""

    database: Database
    tenant_id: str
    collection: str
    query: Query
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
            keywords = Keywords(reader, self.query)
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
                meaning = nearest() if nearest else None
                hits = rank(mode, keywords, matches, meaning, named, limit, deadline)
                _remember(key, hits[: self.top_k])
            except (TimeoutError, ModelError) as error:
                hits = self._degrade(result, error, _cache.get(key))
                hits = hits or rank("keyword", keywords, matches, None, {}, limit, deadline)
            tokens = self.policy.max_context_tokens
            hits = with_named_files(reader, self.query.text, hits[: self.top_k], tokens)
            if reader.passage_count == 0:
                result.reason = f'The collection "{self.collection}" is empty or does not exist.'
        result.snippets = list(to_snippets(hits, self.policy))
        result.threshold = self.policy.threshold
        result.seconds = round(time.monotonic() - started, 4)
        return result

    def _reading(self) -> AbstractContextManager[Reader]:
        return reading(self.database, self.tenant_id, self.collection, self.policy.domains)

    def _cache_key(self, reader: Reader, mode: Mode) -> tuple[Any, ...]:
        """A revision is random, and so tells apart databases, tenants and collections too."""
        revision = reader.collection and reader.collection.revision
        return revision, self.policy.domains, self.policy.modes, mode, self.top_k, self.query.text

    def _load_model(self) -> ModelError | None:
        """Before the clock starts, or the first search of every process would degrade."""
        try:
            if self.embedder and self.mode in (None, "vector", "hybrid"):
                self.embedder.load()
        except ModelError as error:
            return error
        return None

    def _route(self, keywords: Keywords, named: bool) -> tuple[Mode, str]:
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

    def _start_vectors(self, reader: Reader, limit: int, deadline: float) -> Callable[[], Meaning]:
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
        self, result: SearchResult, error: TimeoutError | ModelError, cached: list[Hit] | None
    ) -> list[Hit] | None:
        if isinstance(error, TimeoutError):
            result.degraded, cause = "timeout", f"took over {self.policy.timeout_seconds:g} s"
        else:
            result.degraded, cause = "embeddings_failed", f"got no embedding ({error.code})"
        given = "cached" if cached else "keyword"
        result.reason = f"The {result.mode} search {cause}, so these are {given} results."
        result.mode, result.cached = result.mode if cached else "keyword", bool(cached)
        return cached


def _has_only_unknown_words(keywords: Keywords) -> bool:
    """No word of the question is in the collection, bar numbers and borrowed names."""
    chinese = is_chinese(keywords.query.text)
    own = [term for term in keywords.weights if is_chinese(term) == chinese and not term.isdigit()]
    return bool(own) and not any(term in keywords.frequencies for term in own)


def _remember(key: tuple[Any, ...], hits: list[Hit]) -> None:
    with _caching:
        _cache[key] = hits
        _cache.move_to_end(key)
        if len(_cache) > _CACHED_SEARCHES:
            _cache.popitem(last=False)
