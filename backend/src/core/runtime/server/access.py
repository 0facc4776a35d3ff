"""Who is asking. The key decides the tenant."""

from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Request, Response
from fastapi.security import HTTPBearer
from sqlalchemy import Connection

from ...config.settings import DEFAULT_TENANT
from ...db import keys
from .addresses import is_local
from .library import on_pool
from .limits import LIGHT_ROUTES
from .problems import route_path
from .refusals import Refusal, SignInRequired
from .service import Service

COOKIE = "crewyard_sign_in"
TENANT = "crewyard.tenant"
"""Where a request's scope holds its tenant, once that is known."""

# Only for OpenAPI.
_bearer = HTTPBearer(auto_error=False, scheme_name="key", description="From: crewyard keys create")


async def identify(request: Request) -> str:
    """The tenant, whose rate this request counts against. Nothing is remembered between
    requests, so a key stops working the moment it is revoked."""
    if TENANT not in request.scope:
        service = _service(request)
        request.scope[TENANT] = await on_pool(service.door, lambda: _look_up(request))
        service.rate.take(request.scope[TENANT], LIGHT_ROUTES.get(route_path(request), 1))
    return request.scope[TENANT]


async def _tenant(request: Request, _: Annotated[object, Depends(_bearer)]) -> str:
    return await identify(request)


TenantDep = Annotated[str, Depends(_tenant)]


def require_own(named: str | None, tenant_id: str) -> None:
    if named not in (None, tenant_id):
        message = f'This request is for the tenant "{tenant_id}". Another needs its own key.'
        raise Refusal(403, "forbidden_tenant", message)


def needs_key(request: Request) -> bool:
    """This and the two below block."""
    with _service(request).database.read() as connection:
        return _needs_key(connection, request)


def sign_in(request: Request, response: Response, key: str) -> bool:
    """Give the browser its cookie. False if the key is wrong or revoked."""
    database, key = _service(request).database, key.strip()
    # Read first, so that wrong keys never queue for the write lock.
    with database.read() as connection:
        if keys.tenant_of_key(connection, key) is None:
            return False
    with database.write() as connection:
        keys.end_sign_in(connection, request.cookies.get(COOKIE, ""))
        token = keys.start_sign_in(connection, key)
    if token:
        secure, age = request.scope["scheme"] == "https", keys.SIGN_IN_SECONDS
        response.set_cookie(COOKIE, token, age, path=_root(request), secure=secure, httponly=True)
    return token is not None


def sign_out(request: Request, response: Response) -> None:
    """The cookie stops working, and so does any copy of it."""
    if token := request.cookies.get(COOKIE):
        with _service(request).database.write() as connection:
            keys.end_sign_in(connection, token)
    response.delete_cookie(COOKIE, _root(request))


def _look_up(request: Request) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    key, token = key.strip() if scheme.lower() == "bearer" else "", request.cookies.get(COOKIE)
    with _service(request).database.read() as connection:
        if key:
            tenant_id = keys.tenant_of_key(connection, key)
        else:
            tenant_id = token and keys.tenant_of_sign_in(connection, token)
        if tenant_id:
            return tenant_id
        # OpenAI's clients must send some key. One of ours that is unknown here is a mistake.
        if not (key.startswith(keys.PREFIX) or _needs_key(connection, request)):
            return DEFAULT_TENANT
    raise SignInRequired(
        "The key is wrong, or has been revoked."
        if key
        else "Send a key, as Authorization: Bearer KEY. One is made by: crewyard keys create"
    )


def _needs_key(connection: Connection, request: Request) -> bool:
    return not is_local(request) or keys.has_had_keys(connection)


def _root(request: Request) -> str:
    return quote(request.scope.get("root_path", "").rstrip("/")) or "/"


def _service(request: Request) -> Service:
    return request.app.state.service
