"""The search's public functions: `search`, `asearch` and `list_accounts`."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..agent.crewai.models import ModelArgument
from ..config.folder import PathLike
from ..config.settings import DEFAULT_TENANT, load_settings
from ..db.database import Database
from ..db.search import read_accounts
from ..engine.checks import check_id
from ..engine.loop import engine_loop, in_pool
from ..engine.queue import start_on_workers
from ..engine.run import AttemptOptions
from ..engine.runner import NewRun, start
from ..errors import UsageError
from .context import HostGate, HostStage
from .models import Account, Shortlist
from .runner import SearchRunner
from .sources.host import SourceFunction

_QUEUE_WAIT_SECONDS = 30


def search(
    demand: str,
    *,
    model: ModelArgument = None,
    tenant_id: str | None = None,
    timeout: float | None = None,
    strategy_file: PathLike | None = None,
    sources: Mapping[str, SourceFunction] | None = None,
    queue: bool = False,
    config_dir: PathLike | None = None,
    database_url: str | None = None,
    new: bool = False,
    stages: Sequence[HostStage] = (),
    gates: Sequence[HostGate] = (),
) -> Shortlist:
    """A ranked shortlist of articles for a content need.

    Args:
        timeout: In seconds, in place of the policy's. The search then ends with what it has.
        strategy_file: JSON or YAML, with policy keys for this search.
        sources: Your own, by name, beside those of `knowledge_sources.json`. Each is a function
            of `query`, and if it wishes `page` and `tenant_id`, that returns a dict for each hit.
        queue: Have a worker do the search, and wait for it.
        new: Leave out what this tenant's earlier shortlists have had.
        stages: Functions that take the accepted articles in each round, and return those to keep.
        gates: Functions that take them too, and return False to ask for another round.
    """
    runner, new_run = _prepare(**locals())
    return engine_loop.wait(_run(runner, new_run, AttemptOptions(), queue, timeout))


async def asearch(
    demand: str,
    *,
    model: ModelArgument = None,
    tenant_id: str | None = None,
    timeout: float | None = None,
    strategy_file: PathLike | None = None,
    sources: Mapping[str, SourceFunction] | None = None,
    queue: bool = False,
    config_dir: PathLike | None = None,
    database_url: str | None = None,
    new: bool = False,
    stages: Sequence[HostStage] = (),
    gates: Sequence[HostGate] = (),
) -> Shortlist:
    """`search`, from any loop. Async sources run on that loop."""
    runner, new_run = await engine_loop.call(in_pool("search", partial(_prepare, **locals())))
    attempt = AttemptOptions(caller_loop=asyncio.get_running_loop())
    return await engine_loop.call(_run(runner, new_run, attempt, queue, timeout))


def list_accounts(database: Database, tenant_id: str | None, limit: int) -> list[Account]:
    """The tenant's accounts, those with the most shortlisted articles first."""
    check_id("tenant_id", tenant_id)
    with database.read() as connection:
        return [
            Account(**row) for row in read_accounts(connection, tenant_id or DEFAULT_TENANT, limit)
        ]


async def _run(
    runner: SearchRunner,
    new_run: NewRun[Shortlist],
    attempt: AttemptOptions,
    queue: bool,
    timeout: float | None,
) -> Shortlist:
    """The run's policy has the timeout already. Here it only limits the wait for a worker."""
    if not queue:
        return await start(runner, new_run, attempt)
    waiting = replace(attempt, timeout=timeout and timeout + _QUEUE_WAIT_SECONDS)
    return await start_on_workers(runner, new_run, runner.settings.queue_name, waiting)


def _prepare(
    demand: str,
    model: ModelArgument,
    tenant_id: str | None,
    timeout: float | None,
    strategy_file: PathLike | None,
    sources: Mapping[str, SourceFunction] | None,
    queue: bool,
    config_dir: PathLike | None,
    database_url: str | None,
    new: bool,
    stages: Sequence[HostStage],
    gates: Sequence[HostGate],
) -> tuple[SearchRunner, NewRun[Shortlist]]:
    if queue and (stages or gates):
        raise UsageError("A worker cannot be handed a stage or a gate. Leave queue out.")
    if queue and sources:
        raise UsageError(
            "A worker cannot be handed a function. List it in knowledge_sources.json, with "
            '"type": "python" and "function": "package.module:name".'
        )
    runner = SearchRunner(load_settings(config_dir=config_dir, database_url=database_url), model)
    return runner, runner.prepare(
        demand, tenant_id, strategy_file, timeout, sources, only_new=new, stages=stages, gates=gates
    )
