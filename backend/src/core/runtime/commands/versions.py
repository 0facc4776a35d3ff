"""`versions`."""

from typing import Annotated

import typer

from ..console import count, err, out, plain, print_json, warn
from ..options import Config, Json, Tenant, database_for, settings_for, snapshot_named, user_name
from ..views import versions as views

Number = Annotated[int, typer.Argument(metavar="N", min=1, max=10**9)]


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Publish the crew's YAML, and roll it out.", no_args_is_help=True)
    group.command()(publish)
    group.command("list")(list_versions)
    for command in (diff, rollout, rollback, compare, export):
        group.command()(command)
    app.add_typer(group, name="versions")


def publish(
    config: Config = None,
    note: Annotated[str, typer.Option(help="What it changes, and why.")] = "",
    force: Annotated[
        bool, typer.Option("--force", help="Even if it lacks edits that were made in the studio.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check the config folder, and store it as the next version. Only the first goes live."""
    from ...workbench.versions import publish_folder

    done = publish_folder(settings_for(config), database_for(config), note, user_name(), force)
    if as_json:
        return print_json(done)
    for warning in done.warnings:
        warn(warning)
    if done.is_live:
        return out.print('Published version 1. It is live for crews that have version="live".')
    out.print(f"Published version {done.version}.")
    return err.print(
        f"To try it on some sessions: crewyard versions rollout {done.version} --percent 10"
    )


def list_versions(as_json: Json = False) -> None:
    """List the versions, and who published, rolled out and rolled back each."""
    from ...workbench.versions import list_versions as read

    (print_json if as_json else views.show_versions)(read(database_for()))


def diff(
    old: Annotated[str, typer.Argument(help="A number, live, or a config folder.")] = "live",
    new: Annotated[str | None, typer.Argument(help="The same. Default: the config folder.")] = None,
    config: Config = None,
) -> None:
    """Show what differs between two versions, or a version and the files."""
    from ...workbench.versions import diff_of

    settings = settings_for(config)
    if not views.show_diff(diff_of(snapshot_named(old, settings), snapshot_named(new, settings))):
        err.print("They are the same.")


def rollout(
    number: Number,
    percent: Annotated[float, typer.Option(help="Its share of new sessions.")] = 100,
    as_json: Json = False,
) -> None:
    """Give a version to new sessions. A session keeps its own until that is rolled back."""
    from ...agent.crewai.rollouts import roll_out

    with database_for().write(durable=True) as connection:
        now = roll_out(connection, number, percent, user_name())
    views.show_rollout(now, as_json)


def rollback(
    number: Annotated[
        int | None,
        typer.Argument(metavar="[N]", min=1, help="Default: the one that was rolled out last."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Take a version from every session. Its paused runs still end on it."""
    from ...agent.crewai.rollouts import roll_back

    with database_for().write(durable=True) as connection:
        number, now = roll_back(connection, number, user_name())
    if not as_json:
        out.print(f"Rolled back version {number}.")
    views.show_rollout(now, as_json)


def compare(
    numbers: Annotated[
        list[int] | None, typer.Argument(metavar="[N]...", help="Default: all that have runs.")
    ] = None,
    days: Annotated[int, typer.Option(min=1, max=36_500, help="How many days back.")] = 30,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Rating, failures, cost and latency, side by side."""
    from ...workbench.versions import compare_versions

    found = compare_versions(database_for(), numbers or (), days, tenant)
    (print_json if as_json else views.show_figures)(found)


def export(
    version: Annotated[str, typer.Argument(metavar="[N]", help="A number, or live.")] = "live",
    config: Config = None,
) -> None:
    """Write a version back to the config folder, over the files that differ."""
    from ...agent.crewai.rollouts import checked_version
    from ...workbench.versions import write_to_folder

    settings = settings_for(config)
    written = write_to_folder(snapshot_named(str(checked_version(version)), settings), settings)
    for path in written:
        out.print(plain(f"wrote {path}"))
    err.print(f"{count(len(written), 'file')} differed.")
