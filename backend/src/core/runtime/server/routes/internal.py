"""A thought and a search, for services that run agents of their own."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field, JsonValue, computed_field

from ....knowledge.results import SearchResult
from ....knowledge.routing import Mode
from ....knowledge.store import MAX_TOP_K
from ....thought.result import Thought
from ..access import TenantDep, require_own
from ..service import ServiceDep
from . import Body, Id, Text

router = APIRouter(prefix="/internal", tags=["thought and search"])


class Question(Body):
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


class Query(Body):
    query: Text
    collection: Id = "default"
    mode: Literal["auto"] | Mode = "auto"
    filters: Filters | None = None
    max_context_tokens: Annotated[int, Field(ge=1)] | None = None
    top_k: Annotated[int, Field(ge=1, le=MAX_TOP_K)] = 5


@router.post("/react/thought", response_model=ThoughtReply)
async def think(body: Question, service: ServiceDep, tenant: TenantDep) -> Thought:
    """Work out a question's task type, gaps and evidence, with no chat model."""
    require_own(body.tenant_id, tenant)
    arguments = body.model_dump(exclude={"tenant_id"})
    return await service.blocking(service.think, tenant, **arguments)


@router.post("/knowledge/search")
async def search_knowledge(body: Query, service: ServiceDep, tenant: TenantDep) -> SearchResult:
    """Search one of the tenant's collections."""
    require_own(body.tenant_id, tenant)
    arguments = body.model_dump(exclude={"tenant_id", "filters"}) | dict(body.filters or ())
    return await service.blocking(service.search, tenant, **arguments)
