"""What every route shares."""

from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import Depends, Request

from .library import Library
from .limits import RateLimit
from .metrics import Metrics


class Service(Library):
    """The library, with each tenant's limits and figures."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.rate = RateLimit(self.settings.requests_per_minute)
        self.metrics = Metrics()
        self.door = ThreadPoolExecutor(4, "crewyard-door")
        """For key checks and health probes, which must not queue behind searches."""


async def _service(request: Request) -> Service:
    return request.app.state.service


ServiceDep = Annotated[Service, Depends(_service)]
