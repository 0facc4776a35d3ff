"""A source as one run uses it: every answer is journalled, and a failure is an answer too."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel

from ...engine.run import Run
from ...errors import StorageError
from ..domain.models import Hit
from ..domain.text import flat
from ..sources.base import Reading, Results, Source, SourceError

A = TypeVar("A", bound=BaseModel)

# A source that has never answered is given up after this many queries.
_PATIENCE = 2

_log = logging.getLogger("crewyard")


@dataclass(eq=False)
class Outlet:
    run: Run
    name: str
    kind: str
    source: Source
    answers: dict[tuple[str, int], Results] = field(default_factory=dict)
    """By query and page."""

    @property
    def has_answered(self) -> bool:
        return any(results.hits or not results.error for results in self.answers.values())

    @property
    def is_open(self) -> bool:
        """Whether another query could bring anything."""
        if any(results.whole for results in self.answers.values()):
            return False
        return self.has_answered or len(self.answers) < _PATIENCE

    @property
    def error(self) -> str | None:
        if not self.answers:
            return "it had not answered when the time for searching was up"
        answers = [results for _, results in sorted(self.answers.items())]
        return next((r.error for r in [r for r in answers if r.whole] or answers if r.error), None)

    def next_page(self, query: str) -> int | None:
        """None after the last. Some servers give their last page again for any later one."""
        seen, page = set[str](), 1
        while results := self.answers.get((query, page)):
            keys = {hit.key for hit in results.hits}
            if not results.more or keys <= seen:
                return None
            seen, page = seen | keys, page + 1
        return page

    async def search(self, step: str, query: str, page: int) -> Results:
        request = {"query": query, "page": page}
        self.answers[query, page] = results = await self._recorded(
            Results, "search", step, request, lambda: self.source.search(query, page)
        )
        return results

    async def read(self, step: str, hit: Hit) -> Reading:
        inside = all(results.inside for results in self.answers.values() if results.hits)
        request = {"article": hit.url or hit.source_ref}
        return await self._recorded(
            Reading, "fetch", step, request, lambda: self.source.read(hit, inside)
        )

    async def _recorded(
        self, shape: type[A], kind: str, step: str, request: Any, ask: Callable[[], Awaitable[A]]
    ) -> A:
        async def fetch() -> Any:
            try:
                return (await ask()).model_dump(mode="json", exclude_defaults=True)
            except SourceError as error:
                return {"error": flat(str(error), 300), "gone": error.status in (404, 410)}
            except StorageError:
                raise
            except Exception as error:
                # Parsers meet whatever the web holds, and one page must not end the search.
                _log.warning("A source of run %s raised %s", self.run.id, type(error).__name__)
                return {"error": f"its answer could not be read ({type(error).__name__})"}

        return shape.model_validate(await self.run.recorded(kind, step, self.name, request, fetch))
