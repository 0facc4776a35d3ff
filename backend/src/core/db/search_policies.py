"""Versions of the search policy. A version is never changed."""

import json
import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, Select, insert, select

from ..util.hashing import canonical_json
from .tables import policies

_EVERYONE = ""


@dataclass(frozen=True, slots=True)
class Version:
    version: int
    tenant_id: str | None
    settings: dict[str, Any]
    note: str
    created_at: str


def add_version(
    connection: Connection, tenant_id: str | None, settings: dict[str, Any], note: str
) -> Version:
    row = {"tenant_id": tenant_id or _EVERYONE, "settings": canonical_json(settings), "note": note}
    added = insert(policies).values(**row, created_at=time.time()).returning(policies)
    return _version(connection.execute(added).one())


def list_versions(connection: Connection, tenant_id: str | None = None) -> list[Version]:
    """The versions that apply to this tenant, or all with None. The latest is first."""
    query = _latest_first()
    if tenant_id is not None:
        query = query.where(policies.c.tenant_id.in_((_EVERYONE, tenant_id)))
    return [_version(row) for row in connection.execute(query)]


def versions_in_force(connection: Connection, tenant_id: str) -> list[Version]:
    """The latest for everyone, and then the tenant's own latest."""
    latest = (_latest_first().filter_by(tenant_id=t).limit(1) for t in (_EVERYONE, tenant_id))
    return [_version(row) for query in latest for row in connection.execute(query)]


def _latest_first() -> Select:
    return select(policies).order_by(policies.c.version.desc())


def _version(row: Row) -> Version:
    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(row.created_at))
    return Version(row.version, row.tenant_id or None, json.loads(row.settings), row.note, when)
