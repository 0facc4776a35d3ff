"""What users have asked to have remembered."""

import time

from sqlalchemy import ColumnElement, Connection, delete, select

from .records import RunRecord
from .statement import CompiledSql, Steps, steps
from .tables import preferences

# The user comes from the run's row, so a run that has been erased, or is a replay, keeps nothing.
_ADD = CompiledSql(
    "INSERT INTO crewyard_preferences (tenant_id, user_id, id, text, created_at)"
    " SELECT tenant_id, user_id, :id, :text, :now FROM crewyard_runs"
    " WHERE id = :run_id AND status = 'running' ON CONFLICT DO NOTHING"
)


def read_preferences(connection: Connection, tenant_id: str, user_id: str) -> list[tuple[str, str]]:
    """Each one's id and text, oldest first."""
    query = select(preferences.c.id, preferences.c.text).where(*_own(tenant_id, user_id))
    return [(row.id, row.text) for row in connection.execute(query.order_by("created_at"))]


def add_preference(run: RunRecord, key: str, text: str, limit: int) -> Steps[bool]:
    """False if the run's user has that many already."""
    (kept,) = yield [select(preferences.c.id).where(*_own(run.tenant_id, run.user_id))]
    if has_room := len(kept.rows) < limit:
        yield [_ADD(run_id=run.id, id=key, text=text, now=time.time())]
    return has_room


def delete_preferences(tenant_id: str, user_id: str, key: str | None = None) -> Steps[int]:
    """One, or with no key all of the user's."""
    one = () if key is None else (preferences.c.id == key,)
    return steps(delete(preferences).where(*_own(tenant_id, user_id), *one))


def _own(tenant_id: str, user_id: str | None) -> list[ColumnElement[bool]]:
    return [preferences.c.tenant_id == tenant_id, preferences.c.user_id == user_id]
