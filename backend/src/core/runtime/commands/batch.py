"""`batch`."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import UsageError
from ...util.hashing import digest
from ..console import count, err, money, out, plain, print_json, progress_bar
from ..options import (
    App,
    Collection,
    Config,
    Docs,
    Embeddings,
    Inputs,
    Json,
    Model,
    OutputSchema,
    Scenario,
    Tenant,
    UserAgent,
    Version,
    crew_for,
    parse_inputs,
    read_schema,
    settings_for,
)
from ..views.results import print_models_for

if TYPE_CHECKING:
    from ...agent.crewai.batch import BatchProgress

_LOG_SECONDS = 10


def register(app: typer.Typer) -> None:
    app.command()(batch)


def batch(
    file: Annotated[Path, typer.Argument(help="CSV, TSV, Excel or JSONL: one run for each row.")],
    target: Annotated[
        Path | None, typer.Option("--out", help="Default: FILE.results, in the same format.")
    ] = None,
    message: Annotated[
        str | None, typer.Option(help="With {column} for a cell. Default: the message column.")
    ] = None,
    output_schema: OutputSchema = None,
    batch_id: Annotated[
        str | None, typer.Option(help="A new one does every row afresh. Default: from the file.")
    ] = None,
    concurrency: Annotated[int, typer.Option(help="How many rows run at once.")] = 8,
    max_cost: Annotated[
        float | None,
        typer.Option(min=0, metavar="USD", help="For the whole batch, over all tries."),
    ] = None,
    timeout: Annotated[float | None, typer.Option(help="Each row's deadline, in seconds.")] = None,
    config: Config = None,
    model: Model = None,
    docs: Docs = None,
    collection: Collection = None,
    embeddings: Embeddings = None,
    inputs: Inputs = None,
    tenant: Tenant = None,
    scenario: Scenario = None,
    user_agent: UserAgent = None,
    version: Version = None,
    app: App = None,
    as_json: Json = False,
) -> None:
    """Run the crew on each row of a table. Run again, it does only what is left."""
    from ...agent.crewai.crew import runner_of
    from ...engine.budget import Budget
    from .. import tables

    target = target or file.with_name(f"{file.stem}.results{file.suffix}")
    for path in (file, target):
        tables.require_table(path)
    if target.resolve() == file.resolve():
        raise UsageError("--out names the file that is being read. Name another.")
    if max_cost is not None and not max_cost < float("inf"):
        raise UsageError("--max-cost must be an amount in US dollars.")
    if next(tables.read_rows(file), None) is None:
        raise UsageError(f"{file} has no rows, apart from one that names its columns.")
    tables.require_writable(target)
    schema = read_schema(output_schema)
    folder = None if app else settings_for(config).config_dir
    whose = digest(ascii([file.resolve(), folder and folder.resolve(), app, scenario]))[:12]
    set_up = {"model": model, "collection": collection, "scenario": scenario}
    set_up |= {"embeddings": embeddings, "version": version}
    crew = crew_for(config, app, tenant, knowledge=docs, user_agent=user_agent, **set_up)
    print_models_for(runner_of(crew), tenant, None, user_agent)
    seen: list[BatchProgress] = []
    with _shown(seen) as show:
        results = crew.map(
            tables.read_rows(file),  # pyright: ignore[reportArgumentType]
            batch_id=whose if batch_id is None else batch_id,
            budget=None if max_cost is None else Budget(cost_usd=max_cost),
            concurrency=concurrency,
            message=message,
            inputs=parse_inputs(inputs),
            output_type=schema,
            tenant_id=tenant,
            user_agent=user_agent,
            timeout=timeout,
            on_progress=show,
        )
    tables.write_results(target, results, list((schema or {}).get("properties", ())))
    statuses, last = Counter(row.status for row in results), seen[0]
    if as_json:
        totals = {"rows": last.total, "reused": last.reused, "cost_usd": round(last.cost_usd, 12)}
        print_json({"out": str(target), "statuses": statuses, **totals})
    else:
        parts = ", ".join(
            f"{number:,} {name.replace('_', ' ')}" for name, number in statuses.items()
        )
        out.print(plain(f"{count(last.total, 'row')}: {parts}. Wrote {target}"))
        err.print(f"Known cost, over all tries: {money(last.cost_usd)}", style="dim")
    if last.reused:
        err.print(f"{count(last.reused, 'row')} had a result already. To redo: a new --batch-id")
    if unfinished := next((row for row in results if row.result is None), None):
        err.print(plain(f"Row {unfinished.index + 1}: {unfinished.error}"), style="red")
        err.print("Run this again to try only the rows that have no result.")
        raise typer.Exit(1)


@contextlib.contextmanager
def _shown(latest: "list[BatchProgress]") -> "Iterator[Callable[[BatchProgress], None]]":
    """A bar at a terminal, and otherwise a line now and then."""
    logged = time.monotonic()
    with progress_bar() as bar:
        task = bar.add_task("")

        def show(progress: "BatchProgress") -> None:
            nonlocal logged
            latest[:] = [progress]
            line = (
                f"{progress.ended:,} of {count(progress.total, 'row')}, "
                f"{progress.failed:,} failed, {money(progress.cost_usd)}"
            )
            bar.update(task, total=progress.total, completed=progress.ended, description=line)
            if not err.is_terminal and time.monotonic() - logged > _LOG_SECONDS:
                logged = time.monotonic()
                err.print(line)

        yield show
