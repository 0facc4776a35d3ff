"""Routes for other services: thoughts, knowledge search, health probes and metrics."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, ConfigDict, Field, JsonValue, computed_field

from ....db.database import Database
from ....db.keys import has_had_keys
from ....knowledge.results import SearchResult
from ....knowledge.routing import Mode
from ....knowledge.store import MAX_TOP_K
from ....thought.result import Thought
from ..access import TenantDep, require_own
from ..registry import on_pool
from ..service import ServiceDep
from .bodies import Body, Id, Text

router = APIRouter(prefix="/internal", tags=["thought and search"])
probes = APIRouter(tags=["operations"])


class ThoughtBody(Body):
    question: Text
    context: dict[str, JsonValue] | Text | None = None
    risk_profile: Id | None = None
    collection: Id | None = Field(default=None, description="Default: default, if it has files.")
    trace_id: Id | None = None


class ThoughtReply(Thought):
    @computed_field
    @property
    def thought_id(self) -> str:
        return self.id


class Filters(BaseModel):
    """They can only narrow what the tenant's policy allows."""

    model_config = ConfigDict(extra="forbid", strict=True)

    domains: Annotated[list[Id], Field(max_length=1000)] | None = None
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None


class KnowledgeSearchBody(Body):
    query: Text
    collection: Id = "default"
    mode: Literal["auto"] | Mode = "auto"
    filters: Filters | None = None
    max_context_tokens: Annotated[int, Field(ge=1)] | None = None
    top_k: Annotated[int, Field(ge=1, le=MAX_TOP_K)] = 5


@router.post("/react/thought", response_model=ThoughtReply)
async def think(body: ThoughtBody, service: ServiceDep, tenant: TenantDep) -> Thought:
    """Work out a question's task type, gaps and evidence, with no chat model."""
    require_own(body.tenant_id, tenant)
    arguments = body.model_dump(exclude={"tenant_id"})
    return await service.blocking(service.think, tenant, **arguments)


@router.post("/knowledge/search")
async def search_knowledge(
    body: KnowledgeSearchBody, service: ServiceDep, tenant: TenantDep
) -> SearchResult:
    """Search one of the tenant's collections."""
    require_own(body.tenant_id, tenant)
    arguments = body.model_dump(exclude={"tenant_id", "filters"}) | dict(body.filters or ())
    return await service.blocking(service.search, tenant, **arguments)


@probes.head("/healthz", include_in_schema=False)
@probes.get("/healthz")
async def health(service: ServiceDep) -> dict[str, str]:
    """200 while the database answers. It needs no key."""
    await on_pool(service.auth_pool, lambda: _read_something(service.database))
    return {"status": "ok"}


@probes.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: ServiceDep, tenant: TenantDep) -> Response:
    """The figures of the key's tenant, in Prometheus's text format."""
    rules = (await service.blocking(service.thinker)).templates.alerts
    text = await service.blocking(service.metrics.exposition, tenant, service.database, rules)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _read_something(database: Database) -> None:
    with database.read() as connection:
        has_had_keys(connection)
