"""`worker`."""

import logging
from typing import Annotated

import typer

from ..crews import crew_for
from ..options import Config, Model


def register(app: typer.Typer) -> None:
    app.command()(worker)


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
    settings, database = runners.setup.settings, runners.setup.database
    require_workers(database)
    from ..worker.process import Limits, work

    _log_to_stderr()
    limits = Limits(concurrency, tenant_limit or settings.max_concurrent_runs, drain)
    work(database, settings.queue_name, runners.find, limits)


def _log_to_stderr() -> None:
    """Unless the host's module has set up logging."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    log = logging.getLogger("crewyard.worker")
    log.setLevel(log.level or logging.INFO)
