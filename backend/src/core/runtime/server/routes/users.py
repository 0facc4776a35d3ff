"""/api/user-agents and /api/users. A key reaches only its own tenant's."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from ....agent.crewai.users import Preference, UserMemory, forget
from ....config.catalog import UserAgent
from ....engine.loop import engine_loop
from ..access import TenantDep, require_own
from ..errors import ApiError
from ..service import ServiceDep
from .bodies import Body, Id, Text

router = APIRouter(prefix="/api", tags=["users"])
ForUser = Annotated[Id | None, Query(description="For this user, and not the whole tenant.")]


class UserAgentBody(Body):
    agent: Id = "execution"
    role: Text | None = None
    goal: Text | None = None
    backstory: Text | None = None
    model: Id | None = None
    tools: list[Id] | None = None


class Deletion(BaseModel):
    deleted: int


class Erasure(BaseModel):
    runs: int


@router.get("/user-agents")
async def list_user_agents(
    service: ServiceDep, tenant: TenantDep, user_id: ForUser = None
) -> list[UserAgent]:
    """Those that a run may choose: the user's own, the tenant's, and those for every tenant."""
    catalog = (await service.crew(None)).user_agents
    return await service.blocking(catalog.list, tenant_id=tenant, user_id=user_id)


@router.get("/user-agents/{name:path}")
async def read_user_agent(
    name: Id, service: ServiceDep, tenant: TenantDep, user_id: ForUser = None
) -> UserAgent:
    """The entry of this name that applies."""
    catalog = (await service.crew(None)).user_agents
    if found := await service.blocking(catalog.get, name, tenant_id=tenant, user_id=user_id):
        return found
    raise ApiError(404, "not_found", f'There is no user agent "{name}".')


@router.put("/user-agents/{name:path}")
async def put_user_agent(
    name: Id, body: UserAgentBody, service: ServiceDep, tenant: TenantDep, user_id: ForUser = None
) -> UserAgent:
    """Create or replace the tenant's or the user's entry. It holds from the next run."""
    require_own(body.tenant_id, tenant)
    catalog, fields = (await service.crew(None)).user_agents, body.model_dump(exclude={"tenant_id"})
    return await service.blocking(catalog.put, name, tenant_id=tenant, user_id=user_id, **fields)


@router.delete("/user-agents/{name:path}")
async def delete_user_agent(
    name: Id, service: ServiceDep, tenant: TenantDep, user_id: ForUser = None
) -> Deletion:
    catalog = (await service.crew(None)).user_agents
    deleted = await service.blocking(catalog.delete, name, tenant_id=tenant, user_id=user_id)
    return Deletion(deleted=int(deleted))


@router.get("/users/{user_id:path}/memory")
async def list_preferences(user_id: Id, service: ServiceDep, tenant: TenantDep) -> list[Preference]:
    """What the user has asked to have remembered."""
    memory = UserMemory(service.database)
    return await service.blocking(memory.list, user_id=user_id, tenant_id=tenant)


@router.delete("/users/{user_id:path}/memory")
async def delete_preferences(
    user_id: Id, service: ServiceDep, tenant: TenantDep, preference_id: Id | None = None
) -> Deletion:
    """Delete one preference, or with no id all of them."""
    memory = UserMemory(service.database)
    deleted = await service.blocking(
        memory.delete, preference_id, user_id=user_id, tenant_id=tenant
    )
    return Deletion(deleted=deleted)


@router.post("/users/{user_id:path}/forget")
async def forget_user(user_id: Id, service: ServiceDep, tenant: TenantDep) -> Erasure:
    """Erase the user's runs, files, memory and user agents, paused and running runs included."""
    erasing = forget(service.database, service.settings.home, tenant, user_id)
    return Erasure(runs=await engine_loop.call(erasing))
