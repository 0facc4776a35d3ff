"""`runs` and `usage`."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ...db.records import RunStatus
from ...errors import UsageError
from ..console import count, err, out, print_json
from ..options import (
    App,
    Config,
    Exec,
    Json,
    Session,
    Tenant,
    Timeout,
    User,
    crew_for,
    database_for,
    settings_beside,
    settings_for,
    user_name,
)
from ..views.results import follow, show_exec_result, warn_if_no_worker
from ..views.runs import print_run, print_runs, print_usage, show_any_result

RunId = Annotated[str, typer.Argument(metavar="RUN_ID")]


def register(app: typer.Typer) -> None:
    runs = typer.Typer(help="Look into runs, resume, cancel and purge them.", no_args_is_help=True)
    runs.command("list")(list_runs)
    for command in (show, wait, resume, cancel, feedback, purge):
        runs.command()(command)
    app.add_typer(runs, name="runs")
    app.command()(usage)


def list_runs(
    tenant: Tenant = None,
    session: Session = None,
    user: User = None,
    status: Annotated[RunStatus | None, typer.Option(help="Only runs in this state.")] = None,
    last: Annotated[int, typer.Option(min=1, max=10_000, help="How many.")] = 20,
    as_json: Json = False,
) -> None:
    """List the latest runs."""
    from ...engine.history import report_runs

    found = report_runs(
        database_for(),
        last,
        tenant_id=tenant,
        user_id=user,
        session_id=session,
        statuses=status and [status],
    )
    if as_json:
        return print_json([run.model_dump(exclude={"steps"}) for run in found])
    return print_runs(found)


def show(run_id: RunId, tenant: Tenant = None, as_json: Json = False) -> None:
    """Show a run's steps and calls, with their time, tokens and cost."""
    from ...engine.history import report_run

    run = report_run(database_for(), run_id, tenant)
    if as_json:
        return print_json(run)
    return print_run(run)


def wait(
    run_id: RunId, tenant: Tenant = None, timeout: Timeout = None, as_json: Json = False
) -> None:
    """Follow a queued run to its answer or pause. Leaving does not cancel it."""
    from ...engine import lifecycle, queue
    from ...engine.loop import engine_loop
    from ...engine.run import AttemptOptions
    from ...engine.runner import EventStream
    from ..runners import FollowOnlyRunner

    database = database_for()
    record = engine_loop.wait(lifecycle.find(database, run_id, tenant))
    if record.status == "queued":
        warn_if_no_worker(database, run_id)
    watch = partial(queue.follow, FollowOnlyRunner(record.kind, database), run_id, tenant)
    follow(
        EventStream(watch, AttemptOptions(timeout)), as_json, partial(show_any_result, record.kind)
    )


def resume(
    run_id: RunId,
    approve: Annotated[
        bool | None, typer.Option("--approve/--refuse", help="Decide the pending tool calls.")
    ] = None,
    reason: Annotated[str | None, typer.Option(help="Why you refuse; the model is told.")] = None,
    call: Annotated[str | None, typer.Option(help="Decide only the call with this id.")] = None,
    answer: Annotated[str | None, typer.Option(help="Your reply to the run's question.")] = None,
    arguments: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="With --approve: your edits to the arguments."),
    ] = None,
    config: Config = None,
    app: App = None,
    entry: Exec = None,
    tenant: Tenant = None,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Go on with a paused, failed, parked or crashed run. Workers do it, if it was queued."""
    from ...agent.crewai.crew import runner_of
    from ...engine import lifecycle, runner
    from ...engine.approvals import decision_of
    from ...engine.loop import engine_loop
    from ...engine.run import AttemptOptions
    from ..runners import CREW, EXEC, FollowOnlyRunner, application_runner, runner_for_exec_run

    decision = decision_of(approve, reason, call, answer, _edits(arguments), user_name())
    own = runner_of(crew_for(config, app)) if app else None
    database = own.database if own else database_for(config)
    record = engine_loop.wait(lifecycle.find(database, run_id, tenant))
    kind = record.kind
    if kind == EXEC:
        project = runner_for_exec_run(record, settings_for(config), entry, as_json)
        resuming = runner.resume(project, run_id, tenant, decision, AttemptOptions(timeout))
        return show_exec_result(project.wait(resuming), as_json)
    if engine_loop.wait(lifecycle.is_queued(database, run_id)):
        chosen = FollowOnlyRunner(kind, database)
        warn_if_no_worker(database, run_id)
    elif kind == CREW:
        chosen = own or runner_of(crew_for(config))
    elif kind == "coding":
        chosen = application_runner(kind, settings_beside(Path(record.request["project"]), config))
    else:
        chosen = application_runner(kind, own.settings if own else settings_for(config))
    resuming = runner.resume(chosen, run_id, tenant, decision, AttemptOptions(timeout))
    return show_any_result(kind, engine_loop.wait(resuming), as_json)


def _edits(text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text) or {}
    except (ValueError, RecursionError):
        raise UsageError("""--arguments takes a JSON object, such as '{"cents": 500}'.""") from None


def cancel(run_id: RunId, tenant: Tenant = None, as_json: Json = False) -> None:
    """Stop a run for good, in whichever process it is."""
    from ...engine import lifecycle
    from ...engine.loop import engine_loop

    cancelled = engine_loop.wait(lifecycle.cancel(database_for(), run_id, tenant))
    if as_json:
        print_json({"run_id": run_id, "cancelled": cancelled})
    else:
        out.print("Cancelled." if cancelled else "It had already ended.")


def feedback(
    run_id: RunId,
    score: Annotated[float, typer.Option(help="From 0, for a bad answer, to 1.")],
    comment: Annotated[str | None, typer.Option(help="What was wrong, or right.")] = None,
    tenant: Tenant = None,
) -> None:
    """Rate a run, in place of any rating that it has."""
    from ...engine.feedback import give_feedback
    from ...engine.loop import engine_loop

    given = engine_loop.wait(give_feedback(database_for(), run_id, tenant, score, comment))
    out.print(f"Rated {given.rating}.")


def purge(
    older_than: Annotated[
        float | None, typer.Option(min=0, metavar="DAYS", help="Only runs that ended before then.")
    ] = None,
    tenant: Tenant = None,
    session: Session = None,
    everything: Annotated[bool, typer.Option("--all", help="Every run that has ended.")] = False,
    as_json: Json = False,
) -> None:
    """Delete runs that have ended or were interrupted, with their prompts. Others stay."""
    from ...engine import retention

    if not everything and older_than is None and tenant is None and session is None:
        raise UsageError("Say which runs: --older-than DAYS, --tenant, --session, or --all.")
    database, purged = database_for(), 0
    with err.status("Purging") as status:
        for batch in retention.purge(database, older_than or 0, tenant, session):
            purged += batch
            status.update(f"Purged {count(purged, 'run')} so far")
    unfinished = retention.count_unfinished(database, tenant, session)
    if as_json:
        print_json({"purged": purged})
    else:
        out.print(f"Purged {count(purged, 'run')}.")
    if unfinished:
        err.print(f"Kept {count(unfinished, 'unfinished run')}. To purge one, cancel it first.")


def usage(
    tenant: Tenant = None,
    days: Annotated[int, typer.Option(min=1, help="How many days back, today included.")] = 30,
    as_json: Json = False,
) -> None:
    """Calls, tokens and cost, by UTC day, tenant and model."""
    from ...engine.history import report_usage

    report = report_usage(database_for(), days, tenant)
    if as_json:
        return print_json(report)
    return print_usage(report)
