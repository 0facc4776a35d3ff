"""A host's own function as a source."""

import asyncio
import inspect
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

from pydantic import ValidationError

from ...config.schema import describe_faults
from ...errors import ToolError, UsageError
from ...tools.invoke import Invocation
from ..models import Hit
from .base import ResultPage, SourceError
from .fetching import Fetcher
from .pages import LinkedSource

SourceFunction = Callable[..., Any]
"""Plain or async. It takes `query`, and if it wishes `page` and `tenant_id`, and returns hits."""

MAX_HITS = 1000


def arguments_of(function: SourceFunction) -> set[str]:
    """Which of `query`, `page` and `tenant_id` the function takes."""
    try:
        signature = inspect.signature(function)
        taken = {"query", *({"page", "tenant_id"} & signature.parameters.keys())}
        signature.bind(**dict.fromkeys(taken))
    except (TypeError, ValueError):
        raise UsageError(
            'a source is a function that takes "query", and may take "page" and "tenant_id".'
        ) from None
    return taken


class HostSource(LinkedSource):
    def __init__(
        self,
        function: SourceFunction,
        fetcher: Fetcher,
        tenant_id: str,
        seconds: float,
        loop: asyncio.AbstractEventLoop | None,
    ) -> None:
        super().__init__(fetcher)
        self._function, self._takes = function, arguments_of(function)
        self._tenant_id, self._seconds, self._loop = tenant_id, seconds, loop

    async def search(self, query: str, page: int) -> ResultPage:
        offered = {"query": query, "page": page, "tenant_id": self._tenant_id}
        call = Invocation(self._function, self._loop)
        try:
            async with asyncio.timeout(self._seconds):
                hits = await call.run({name: offered[name] for name in self._takes}, _hits)
        except TimeoutError:
            raise SourceError(f"no answer in {self._seconds:g} s") from None
        except (SourceError, ToolError) as error:
            raise SourceError(str(error)) from None
        except Exception as error:
            # As with a tool, the message may hold a secret.
            raise SourceError(f"it raised {type(error).__name__}") from None
        return ResultPage(hits=hits, more=bool(hits) and "page" in self._takes)


def _hits(returned: Any) -> list[Hit]:
    if isinstance(returned, str | Mapping) or not isinstance(returned, Iterable | None):
        raise SourceError(f"it returned {type(returned).__name__}, and not a list of hits")
    try:
        hits = [Hit.model_validate(each) for each in islice(returned or (), MAX_HITS)]
    except ValidationError as error:
        raise SourceError(f"it returned a faulty hit ({describe_faults(error)})") from None
    if hits and not any(hit.key for hit in hits):
        raise SourceError("its hits have neither an http or https url nor a source_ref")
    return [hit for hit in hits if hit.key]
