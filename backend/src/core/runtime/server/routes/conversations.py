"""/api/conversations: the sessions of a crew's runs."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from ....db.purge import delete_runs
from ....db.run_lists import set_title
from ....util.text import storable
from ..access import ChatDep, require_own
from ..errors import ApiError
from ..lists import MAX_TITLE_CHARS, Conversation, ListFilters, RunFilters, page_of_conversations
from ..service import ServiceDep
from .bodies import Body, Id
from .users import Erasure

router = APIRouter(prefix="/api/conversations", tags=["conversations"])


class Renaming(Body):
    title: str = Field(max_length=MAX_TITLE_CHARS, description="Empty for its first message.")


@router.get("", response_model=list[Conversation])
async def list_conversations(
    filters: Annotated[ListFilters, Query()],
    request: Request,
    response: Response,
    service: ServiceDep,
    key: ChatDep,
) -> Any:
    """The last active comes first. X-Total-Count and X-Next-Cursor are as for runs."""
    page = await service.blocking(page_of_conversations, service, filters.query(key), filters.limit)
    return page.sent(request, response)


@router.patch("/{session_id:path}", status_code=204)
async def rename_conversation(
    session_id: Id, body: Renaming, service: ServiceDep, key: ChatDep
) -> None:
    require_own(body.tenant_id, key.tenant_id)
    query = RunFilters(session_id=session_id, kind="crew").query(key)

    def rename() -> bool:
        with service.database.write() as connection:
            return set_title(connection, query, " ".join(storable(body.title).split()))

    if not await service.blocking(rename):
        raise ApiError(404, "not_found", f'There is no conversation "{session_id}".')


@router.delete("/{session_id:path}")
async def erase_conversation(session_id: Id, service: ServiceDep, key: ChatDep) -> Erasure:
    """Erase its runs and their files, paused and running ones included."""
    query = RunFilters(session_id=session_id, kind="crew").query(key)
    batches = delete_runs(service.database, *query.conditions())
    return Erasure(runs=await service.blocking(sum, batches))
