"""Making, checking and revoking API keys, and the sign-ins that browsers get for them."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from typing import Literal, get_args

from sqlalchemy import Connection, Row, delete, insert, select, update

from ..errors import UsageError
from .records import iso_time
from .tables import keys, sign_ins

Role = Literal["chat", "operator", "admin"]
"""Each may do all that those before it may."""

PREFIX = "cyk_"
SIGN_IN_SECONDS = 14 * 86_400

_ROLES = get_args(Role)
_LIVE = keys.c.revoked_at.is_(None)


@dataclass(frozen=True, slots=True)
class Key:
    id: str
    tenant_id: str
    name: str
    created_at: str
    revoked_at: str | None
    role: Role
    user_id: str | None
    """A chat key that has one reaches only this user's conversations."""

    def has_role(self, least: Role) -> bool:
        return _ROLES.index(self.role) >= _ROLES.index(least)

    @property
    def holder(self) -> str:
        """What the records call whoever used it."""
        return f"{self.name[:200] or 'key'} ({self.id})" if self.id else self.name


def create_key(
    connection: Connection,
    tenant_id: str,
    name: str = "",
    role: Role = "operator",
    user_id: str | None = None,
) -> tuple[Key, str]:
    """The key's record, and the key itself, which is not stored."""
    if user_id is not None and role != "chat":
        raise UsageError("Only a chat key can be for one user. Give --role chat too.")
    id = secrets.token_hex(6)
    secret = f"{PREFIX}{id}_{secrets.token_hex(24)}"
    row = {"id": id, "tenant_id": tenant_id, "name": name, "role": role, "user_id": user_id}
    connection.execute(insert(keys).values(hash=_hash(secret), created_at=time.time(), **row))
    return _find(connection, id), secret


def list_keys(connection: Connection, tenant_id: str | None = None) -> list[Key]:
    query = select(keys).order_by(keys.c.created_at)
    if tenant_id is not None:
        query = query.filter_by(tenant_id=tenant_id)
    return [_key(row) for row in connection.execute(query)]


def revoke_key(connection: Connection, id_or_key: str) -> Key:
    """Revoke by id or by the key itself, which is what one has after a leak."""
    id = id_or_key.strip().removeprefix(PREFIX).partition("_")[0]
    connection.execute(update(keys).where(keys.c.id == id, _LIVE).values(revoked_at=time.time()))
    connection.execute(delete(sign_ins).filter_by(key_id=id))
    return _find(connection, id)


def has_had_keys(connection: Connection) -> bool:
    return connection.scalar(select(keys.c.id).limit(1)) is not None


def key_of_secret(connection: Connection, secret: str) -> Key | None:
    row = connection.execute(select(keys).where(keys.c.hash == _hash(secret), _LIVE)).first()
    return None if row is None else _key(row)


def start_sign_in(connection: Connection, secret: str) -> str | None:
    """A token for a cookie, so that the browser does not keep the key. None for a wrong key."""
    if (key := key_of_secret(connection, secret)) is None:
        return None
    token, now = secrets.token_hex(24), time.time()
    connection.execute(delete(sign_ins).where(sign_ins.c.expires_at < now))
    row = {"hash": _hash(token), "key_id": key.id, "expires_at": now + SIGN_IN_SECONDS}
    connection.execute(insert(sign_ins).values(row))
    return token


def key_of_sign_in(connection: Connection, token: str) -> Key | None:
    query = select(keys).join(sign_ins, sign_ins.c.key_id == keys.c.id)
    current = sign_ins.c.expires_at > time.time()
    row = connection.execute(query.where(sign_ins.c.hash == _hash(token), current, _LIVE)).first()
    return None if row is None else _key(row)


def end_sign_in(connection: Connection, token: str) -> None:
    connection.execute(delete(sign_ins).filter_by(hash=_hash(token)))


def _hash(secret: str) -> str:
    """A secret is 192 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _find(connection: Connection, id: str) -> Key:
    if (row := connection.execute(select(keys).filter_by(id=id)).first()) is None:
        raise UsageError(f'There is no key "{id[:12]}". See: crewyard keys list')
    return _key(row)


def _key(row: Row) -> Key:
    revoked_at = row.revoked_at and iso_time(row.revoked_at)
    created_at = iso_time(row.created_at)
    return Key(row.id, row.tenant_id, row.name, created_at, revoked_at, row.role, row.user_id)
