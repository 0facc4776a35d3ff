"""What users have asked to have remembered."""

import time

from sqlalchemy import Connection, delete, select

from .statement import CompiledSql
from .tables import preferences

# The user comes from the run's row, so a run that has been erased, or is a replay, keeps nothing.
_ADD = CompiledSql(
    "INSERT INTO crewyard_preferences (tenant_id, user_id, id, text, created_at)"
    " SELECT tenant_id, user_id, :id, :text, :now FROM crewyard_runs"
    " WHERE id = :run_id AND status = 'running' ON CONFLICT DO NOTHING"
)


def read_preferences(connection: Connection, tenant_id: str, user_id: str) -> list[tuple[str, str]]:
    """Each one's id and text, oldest first."""
    own = (preferences.c.tenant_id == tenant_id, preferences.c.user_id == user_id)
    query = select(preferences.c.id, preferences.c.text).where(*own)
    return [(row.id, row.text) for row in connection.execute(query.order_by("created_at"))]


def add_preference(connection: Connection, run_id: str, key: str, text: str) -> None:
    _ADD.run(connection, {"run_id": run_id, "id": key, "text": text, "now": time.time()})


def delete_preferences(
    connection: Connection, tenant_id: str, user_id: str, key: str | None = None
) -> int:
    """One, or with no key all of the user's."""
    own = (preferences.c.tenant_id == tenant_id, preferences.c.user_id == user_id)
    one = () if key is None else (preferences.c.id == key,)
    return connection.execute(delete(preferences).where(*own, *one)).rowcount
