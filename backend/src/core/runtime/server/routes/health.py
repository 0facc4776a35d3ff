"""For probes and for Prometheus."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from ....db.database import Database
from ....db.keys import has_had_keys
from ..access import TenantDep
from ..registry import on_pool
from ..service import ServiceDep

router = APIRouter(tags=["operations"])


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz")
async def health(service: ServiceDep) -> dict[str, str]:
    """200 while the database answers. It needs no key."""
    await on_pool(service.door, lambda: _read_something(service.database))
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: ServiceDep, tenant: TenantDep) -> Response:
    """The figures of the key's tenant, in Prometheus's text format."""
    rules = (await service.blocking(service.thinker)).templates.alerts
    text = await service.blocking(service.metrics.exposition, tenant, service.database, rules)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _read_something(database: Database) -> None:
    with database.read() as connection:
        has_had_keys(connection)
