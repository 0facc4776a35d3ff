"""The bytes of runs' files. Each is stored once for a tenant, and goes with its last run."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, delete, exists, select

from .statement import CompiledSql
from .tables import blobs, run_blobs

# Both store nothing for a run that has been erased meanwhile.
_ADD = CompiledSql(
    "INSERT INTO crewyard_blobs (tenant_id, hash, data)"
    " SELECT tenant_id, :hash, :data FROM crewyard_runs WHERE id = :run_id ON CONFLICT DO NOTHING"
)
_LINK = CompiledSql(
    "INSERT INTO crewyard_run_blobs (run_id, hash, tenant_id)"
    " SELECT id, :hash, tenant_id FROM crewyard_runs WHERE id = :run_id ON CONFLICT DO NOTHING"
)


def add_blobs(connection: Connection, run_id: str, contents: Mapping[str, bytes]) -> None:
    for key in sorted(contents):
        _ADD.run(connection, {"run_id": run_id, "hash": key, "data": contents[key]})
    link_blobs(connection, run_id, contents)


def link_blobs(connection: Connection, run_id: str, hashes: Iterable[str]) -> None:
    """Keep them for as long as this run is kept."""
    for key in hashes:
        _LINK.run(connection, {"run_id": run_id, "hash": key})


def read_blob(connection: Connection, tenant_id: str, key: str) -> bytes | None:
    query = select(blobs.c.data).where(blobs.c.tenant_id == tenant_id, blobs.c.hash == key)
    return connection.scalar(query)


def delete_unused_blobs(connection: Connection) -> None:
    same = (run_blobs.c.tenant_id == blobs.c.tenant_id, run_blobs.c.hash == blobs.c.hash)
    connection.execute(delete(blobs).where(~exists().where(*same)))
