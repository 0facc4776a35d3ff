"""The bytes of runs' files, and their long messages. Each is stored once for a tenant, and goes
with its last run."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, select

from .statement import CompiledSql, Statement
from .tables import blobs

# Both store nothing for a run that has been erased meanwhile.
_ADD = CompiledSql(
    "INSERT INTO crewyard_blobs (tenant_id, hash, data)"
    " SELECT tenant_id, :hash, :data FROM crewyard_runs WHERE id = :run_id ON CONFLICT DO NOTHING"
)
_LINK = CompiledSql(
    "INSERT INTO crewyard_run_blobs (run_id, hash, tenant_id)"
    " SELECT id, :hash, tenant_id FROM crewyard_runs WHERE id = :run_id ON CONFLICT DO NOTHING"
)


def add_blobs(run_id: str, contents: Mapping[str, bytes]) -> list[Statement]:
    added = [_ADD(run_id=run_id, hash=key, data=contents[key]) for key in sorted(contents)]
    return added + link_blobs(run_id, contents)


def link_blobs(run_id: str, hashes: Iterable[str]) -> list[Statement]:
    """Keep them for as long as this run is kept."""
    return [_LINK(run_id=run_id, hash=key) for key in hashes]


def read_blob(connection: Connection, tenant_id: str, key: str) -> bytes | None:
    query = select(blobs.c.data).where(blobs.c.tenant_id == tenant_id, blobs.c.hash == key)
    return connection.scalar(query)
