"""Access control: the Host and Origin checks, a request's key, and what that key may reach."""

import contextlib
from dataclasses import replace
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Annotated, Any
from urllib.parse import quote, unquote, urlsplit

from fastapi import Depends, Request, Response
from fastapi.security import HTTPBearer
from sqlalchemy import Connection

from ...agent.crewai.request import RunOptions
from ...agent.crewai.runner import KIND
from ...config.settings import DEFAULT_TENANT
from ...db import keys
from ...db.keys import Key, Role
from ...db.run_lists import list_runs
from ...engine import lifecycle
from ...engine.approvals import Decision
from ...engine.loop import engine_loop
from .errors import ApiError, SignInRequired
from .registry import on_pool
from .responses import route_path
from .routes.bodies import Id
from .service import Service

_SET_BY_PROXIES = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
COOKIE = "crewyard_sign_in"
CALLER = "crewyard.caller"
"""Where a request's scope holds its key, once that is known."""
_WITHOUT_A_KEY = Key("", DEFAULT_TENANT, "localhost", "", None, "admin", None)

# This only declares the scheme in the OpenAPI document. `identify` checks the key.
_bearer = HTTPBearer(auto_error=False, scheme_name="key", description="From: crewyard keys create")
# Pages ask for these again and again, while a run goes on or an editor types.
_RATE_WEIGHTS = {"/web/markdown": 0.05, "/web/turns/": 0.05, "/web/studio/check": 0.2}


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost" or host.endswith(".localhost")


def _is_local(request: Request) -> bool:
    """Whether the request is from and for this machine. A local proxy's requests also come from
    loopback, so they are recognised by their headers."""
    ends = (request.scope.get("client"), request.scope.get("server"))
    direct = not any(name in request.headers for name in _SET_BY_PROXIES)
    return (
        direct
        and all(end and is_loopback(end[0]) for end in ends)
        and is_loopback(_host_of(request))
    )


def check_host(request: Request, allowed: set[str]) -> None:
    """Guard against DNS rebinding: on loopback, only known host names are served."""
    host, server = _host_of(request), request.scope.get("server")
    open_to_all = not allowed and not (server and is_loopback(server[0]))
    if not (host and (open_to_all or host in allowed or is_loopback(host) or _address(host))):
        raise ApiError(
            403,
            "forbidden_host",
            "This server does not answer to that Host. Name it in CREWYARD_ALLOWED_HOSTS.",
        )


def check_origin(request: Request, allowed: set[str]) -> None:
    """Refuse cross-site requests, apart from following a link. Another port is another site."""
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    if site == "same-origin":
        return
    if origin is not None:
        place = origin.lower().partition("://")[2]
        permitted = place == request.headers["host"].lower() or _host_name(place) in allowed
    else:
        is_link = request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
        permitted = site in (None, "none") or is_link
    if not permitted:
        raise ApiError(403, "forbidden_origin", "Requests from another site's pages are refused.")


def host_names(text: str) -> set[str]:
    """The host names in CREWYARD_ALLOWED_HOSTS, without schemes or ports."""
    return {_host_name(part.rpartition("://")[2]) for part in text.replace(",", " ").split()} - {""}


async def identify(request: Request) -> Key:
    """Find the request's key, and count the request against its tenant's rate limit. Keys are not
    cached, so a revoked key stops working at once."""
    if CALLER not in request.scope:
        service = _service(request)
        request.scope[CALLER] = key = await on_pool(service.auth_pool, lambda: _look_up(request))
        path = route_path(request)
        weight = next((w for start, w in _RATE_WEIGHTS.items() if path.startswith(start)), 1)
        service.rate.take(key.tenant_id, weight)
    # A page names its tenant, since the browser may have signed in as another after it was opened.
    if (named := request.headers.get("x-crewyard-tenant")) is not None:
        require_own(unquote(named), request.scope[CALLER].tenant_id)
    return request.scope[CALLER]


def _key_with(role: Role) -> Any:
    async def key(request: Request, _: Annotated[object, Depends(_bearer)]) -> Key:
        return require_role(await identify(request), role, "This")

    return Depends(key)


ChatDep = Annotated[Key, _key_with("chat")]
OperatorDep = Annotated[Key, _key_with("operator")]
AdminDep = Annotated[Key, _key_with("admin")]


async def _tenant(key: OperatorDep) -> str:
    return key.tenant_id


async def _reachable(run_id: Id, request: Request, key: ChatDep) -> str:
    await require_reach(_service(request), key, run_id)
    return run_id


TenantDep = Annotated[str, Depends(_tenant)]
"""That of an operator's or an admin's key."""
ReachableRunId = Annotated[str, Depends(_reachable)]


def require_role(key: Key, role: Role, what: str) -> Key:
    if not key.has_role(role):
        message = f"{what} needs a key with the role {role}, and this key's role is {key.role}."
        raise ApiError(403, "forbidden_role", message)
    return key


async def require_reach(service: Service, key: Key, run_id: str) -> None:
    """A chat key finds only a crew's runs, and only its user's if it has one."""
    if not key.has_role("operator"):
        run = await engine_loop.call(lifecycle.find(service.database, run_id, key.tenant_id))
        if run.kind != KIND or key.user_id not in (None, run.user_id):
            raise lifecycle.no_such_run(run_id, key.tenant_id)


def signed(decision: Decision | None, key: Key) -> Decision | None:
    """A chat key may refuse and answer. Approval is a check on the very person who is chatting."""
    if decision and decision.approve:
        require_role(key, "operator", "Approving")
    return decision and replace(decision, by=key.holder)


def user_for(key: Key, named: str | None) -> str | None:
    if key.user_id is not None and named not in (None, key.user_id):
        require_role(key, "operator", "Acting for another user")
    return key.user_id or named


async def as_asked_with(service: Service, key: Key, options: RunOptions) -> RunOptions:
    """A key for one user is in that user's hands, so it cannot say what tools take on trust."""
    if key.user_id is None:
        return options
    if options.metadata or options.risk_profile:
        require_role(key, "operator", "Giving metadata or a risk profile")

    def has_turns_of_nobody() -> bool:
        """Such turns are in the history of every user who names the session."""
        with service.database.read() as connection:
            session: Any = {"tenant_id": key.tenant_id, "session_id": options.session_id}
            return bool(list_runs(connection, 1, **session, keep=lambda run: run.user_id is None))

    if options.session_id is not None and await service.blocking(has_turns_of_nobody):
        require_role(key, "operator", "Joining a conversation that is not this user's")
    return replace(options, user_id=user_for(key, options.user_id))


def require_own(named: str | None, tenant_id: str) -> None:
    if named not in (None, tenant_id):
        message = f'This request is for the tenant "{tenant_id}". Another needs its own key.'
        raise ApiError(403, "forbidden_tenant", message)


def needs_key(request: Request) -> bool:
    """Whether this request needs a key. It blocks, as do `sign_in` and `sign_out`."""
    with _service(request).database.read() as connection:
        return _needs_key(connection, request)


def sign_in(request: Request, response: Response, key: str) -> bool:
    """Give the browser its cookie. False if the key is wrong or revoked."""
    database, key = _service(request).database, key.strip()
    # Read first, so that wrong keys never queue for the write lock.
    with database.read() as connection:
        if keys.key_of_secret(connection, key) is None:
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


def _host_of(request: Request) -> str:
    host = request.headers.get("host", "")
    return "" if set(host) & set("@/\\?# ") else _host_name(host)


def _host_name(authority: str) -> str:
    with contextlib.suppress(ValueError):
        return (urlsplit(f"//{authority}").hostname or "").removesuffix(".")
    return ""


def _address(host: str) -> IPv4Address | IPv6Address | None:
    with contextlib.suppress(ValueError):
        address = ip_address(host)
        return getattr(address, "ipv4_mapped", None) or address
    return None


def _look_up(request: Request) -> Key:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    key, token = key.strip() if scheme.lower() == "bearer" else "", request.cookies.get(COOKIE)
    with _service(request).database.read() as connection:
        if key:
            found = keys.key_of_secret(connection, key)
        else:
            found = token and keys.key_of_sign_in(connection, token)
        if found:
            return found
        # OpenAI's clients always send a key, so ignore one unless it has the form of ours.
        if not (key.startswith(keys.PREFIX) or _needs_key(connection, request)):
            return _WITHOUT_A_KEY
    raise SignInRequired(
        "The key is wrong, or has been revoked."
        if key
        else "Send a key, as Authorization: Bearer KEY. One is made by: crewyard keys create"
    )


def _needs_key(connection: Connection, request: Request) -> bool:
    return not _is_local(request) or keys.has_had_keys(connection)


def _root(request: Request) -> str:
    return quote(request.scope.get("root_path", "").rstrip("/")) or "/"


def _service(request: Request) -> Service:
    return request.app.state.service
