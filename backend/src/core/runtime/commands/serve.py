"""The long-running commands `serve`, `mcp` and `worker`, and the server's `keys`."""

import contextlib
import logging
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ...errors import UsageError
from ..console import err, out, plain, print_json, print_rows, warn
from ..options import (
    App,
    Collection,
    Config,
    Docs,
    Embeddings,
    Json,
    Model,
    Tenant,
    Version,
    crew_for,
    database_for,
    find_project_modules,
    settings_for,
    tenant_named,
)


def register(app: typer.Typer) -> None:
    app.command()(serve)
    app.command()(mcp)
    keys = typer.Typer(help="Make and revoke the server's keys.", no_args_is_help=True)
    keys.command()(create)
    keys.command("list")(list_keys)
    keys.command()(revoke)
    app.add_typer(keys, name="keys")
    app.command()(worker)


def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs keys.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 8000,
    config: Config = None,
    model: Model = None,
    docs: Docs = None,
    collection: Collection = None,
    embeddings: Embeddings = None,
    version: Version = None,
    app: App = None,
    queue: Annotated[bool, typer.Option("--queue", help="Leave every run to the workers.")] = False,
) -> None:
    """Serve the web app and the HTTP API."""
    from ..server.app import require_extra

    require_extra()
    from ...engine.loop import engine_loop
    from ...engine.store import Store
    from ..server import serving
    from ..server.service import Service
    from ..server.serving import assemble

    def announce(address: str, models: list[str]) -> None:
        using = ", ".join(models) or "the app's own models"
        err.print(plain(f"Serving on {address} with {using}. Ctrl-C stops it."))

    with contextlib.suppress(KeyboardInterrupt):
        arguments = _registry_arguments(config, model, app, version, docs, collection, embeddings)
        service = Service(**arguments, on_workers=queue)
        engine_loop.loop.call_soon_threadsafe(lambda: Store.of(service.database).apply_retention())
        serving.serve(assemble(service), host, port, announce)


def mcp(
    config: Config = None,
    model: Model = None,
    version: Version = None,
    app: App = None,
    tenant: Tenant = None,
) -> None:
    """Offer the scenarios and knowledge search as MCP tools. It speaks on stdin and stdout."""
    from ..server.mcp import serve_stdio
    from ..server.registry import Registry

    # The protocol uses stdout, so whatever a tool prints must go to stderr.
    wire = sys.stdout.buffer
    with contextlib.redirect_stdout(sys.stderr), contextlib.suppress(KeyboardInterrupt):
        serve_stdio(
            Registry(**_registry_arguments(config, model, app, version)), tenant_named(tenant), wire
        )


def create(
    tenant: Tenant = None,
    name: Annotated[str, typer.Option(help="Who has it. Records of what it did say so.")] = "",
    role: Annotated[
        Literal["chat", "operator", "admin"],
        typer.Option(help="An operator has all of the tenant. An admin has the studio too."),
    ] = "operator",
    user: Annotated[
        str | None, typer.Option(help="With --role chat: only this user's conversations.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a key for a tenant. From then on, the server needs a key on loopback too."""
    from ...db.keys import create_key
    from ...engine.checks import check_id

    check_id("--name", name or None)
    check_id("--user", user)
    with database_for().write(durable=True) as connection:
        key, secret = create_key(connection, tenant_named(tenant), name, role, user)
    if as_json:
        return print_json({"key": secret, **asdict(key)})
    out.print(secret)
    if role == "admin":
        warn("An admin publishes versions, which every tenant's runs follow.")
    return err.print(f'Key {key.id}, for the tenant "{key.tenant_id}". It is not shown again.')


def list_keys(tenant: Tenant = None, as_json: Json = False) -> None:
    """List the keys, without their secrets."""
    from ...db import keys

    with database_for().read() as connection:
        found = keys.list_keys(connection, None if tenant is None else tenant_named(tenant))
    if as_json:
        return print_json(found)
    if not found:
        return out.print("No keys.")
    return print_rows(
        ("Id", "Tenant", "Name", "Role", "User", "Created", "Revoked"),
        (
            (k.id, k.tenant_id, k.name, k.role, k.user_id or "", k.created_at, k.revoked_at or "")
            for k in found
        ),
    )


def revoke(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="The key's id, or the key itself.")],
    as_json: Json = False,
) -> None:
    """End a key, and every browser's sign-in with it. The server stays closed after the last."""
    from ...db.keys import revoke_key

    if not key_id.strip().isprintable():
        raise UsageError("That is not a key's id. See: crewyard keys list")
    with database_for().write(durable=True) as connection:
        key = revoke_key(connection, key_id)
    return print_json(key) if as_json else out.print(f"Revoked {key.id}.")


def worker(
    apps: Annotated[
        list[str] | None,
        typer.Option("--app", metavar="MODULE:CREW", help="Your crew, with its tools. Repeatable."),
    ] = None,
    config: Config = None,
    model: Model = None,
    concurrency: Annotated[
        int, typer.Option(min=1, max=10_000, help="Runs at once on each worker of the queue.")
    ] = 50,
    tenant_limit: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=1_000_000,
            help="A tenant's runs at once on all of them. Default: CREWYARD_MAX_CONCURRENT_RUNS.",
        ),
    ] = None,
    drain: Annotated[
        float, typer.Option(min=0, max=86_400, help="Seconds that runs get to finish on SIGTERM.")
    ] = 20,
) -> None:
    """Take queued runs from PostgreSQL. SIGTERM or Ctrl-C stops it."""
    from ...db.queue_schema import require_workers
    from ..runners import Runners

    runners = Runners([crew_for(config, app, model=model) for app in apps or [None]])
    settings, database = runners.crew_runner.settings, runners.crew_runner.database
    require_workers(database)
    from ..worker.process import WorkerLimits, work

    _log_to_stderr()
    limits = WorkerLimits(concurrency, tenant_limit or settings.max_concurrent_runs, drain)
    work(database, settings.queue_name, runners.find, limits)


def _registry_arguments(
    config: Path | None,
    model: str | None,
    app: str | None,
    version: str | None,
    docs: list[Path] | None = None,
    collection: str | None = None,
    embeddings: str | None = None,
) -> dict[str, Any]:
    find_project_modules()
    if app is None:
        folder = settings_for(config).config_dir
        documents: dict[str, Any] = {
            "docs": docs,
            "collection": collection,
            "embeddings": embeddings,
        }
        documents |= {} if folder else {"usual_folder": Path("configs").absolute()}
        return {"config_dir": folder, "model": model, "version": version, **documents}
    crew = crew_for(
        None, app, knowledge=docs, collection=collection, embeddings=embeddings, version=version
    )
    return {"config_dir": config, "model": model, "crew": crew}


def _log_to_stderr() -> None:
    """Log to stderr, unless the host's module has already set up logging."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    log = logging.getLogger("crewyard.worker")
    log.setLevel(log.level or logging.INFO)
