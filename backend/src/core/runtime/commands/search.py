"""`search`, and the commands for its accounts, policy, feeds and editors' choices."""

import json
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...errors import UsageError
from ..console import count, err, one_line, out, plain, print_json, print_rows, warn
from ..options import Config, Json, Model, Tenant, find_project_modules, settings_for, tenant_named

if TYPE_CHECKING:
    from ...search.runner import SearchRunner


class Format(StrEnum):
    table = "table"
    markdown = "markdown"
    json = "json"
    csv = "csv"


StrategyFile = Annotated[
    Path | None, typer.Option("--strategy-file", help="JSON or YAML, with policy keys to override.")
]

_CHOICES: dict[str, tuple[Any, str]] = {
    "mute": ("muted", "Leave out an account or a site."),
    "favour": ("favoured", "Rank an account or a site higher."),
    "reject": ("rejected", "Never shortlist the article that has this link again."),
    "clear": (None, "Take a choice back."),
}
_BY_SUFFIX = {".json": Format.json, ".csv": Format.csv}


def register(app: typer.Typer) -> None:
    app.command()(search)
    app.command("search-accounts")(accounts)
    group = typer.Typer(help="The search's policy, and its versions.", no_args_is_help=True)
    for name, command in {"show": show, "save": save, "list": list_}.items():
        group.command(name)(command)
    app.add_typer(group, name="search-policy")
    group = typer.Typer(help="The search's feeds.", no_args_is_help=True)
    group.command("import")(import_feeds)
    group.command()(collect)
    app.add_typer(group, name="search-feeds")
    group = typer.Typer(
        help="An editor's choices, which later searches follow.", no_args_is_help=True
    )
    for name, (choice, about) in _CHOICES.items():
        group.command(name, help=about)(_choosing(choice))
    group.command("list")(list_choices)
    app.add_typer(group, name="search-choices")


def search(
    demand: Annotated[str, typer.Argument(help="What you need, in English or Chinese.")],
    config: Config = None,
    model: Model = None,
    tenant: Tenant = None,
    timeout: Annotated[
        float | None, typer.Option(help="Seconds, after which it ends with what it has.")
    ] = None,
    strategy_file: StrategyFile = None,
    new: Annotated[
        bool, typer.Option("--new", help="Only what has not been shown before.")
    ] = False,
    queue: Annotated[bool, typer.Option("--queue", help="Have a worker do it.")] = False,
    format: Annotated[
        Format | None, typer.Option(help="Default: table, or by the output file's ending.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A file to write.")] = None,
    as_json: Json = False,
) -> None:
    """Find, judge and rank articles for a content need."""
    if output and output.is_dir():
        raise UsageError(f'--output takes a file, and "{output}" is a folder.')
    if output and format == Format.table:
        raise UsageError("A table is for the terminal. Write markdown, json or csv to a file.")
    if as_json and not output and format not in (None, Format.json):
        raise UsageError(f"--json and --format {format} both choose what is printed. Give one.")
    from ...engine.loop import engine_loop
    from ...engine.queue import submit
    from ...engine.run import AttemptOptions
    from ...engine.runner import EventStream, start
    from ...util.text import write_text
    from ..views.results import follow_quietly, print_model_names, queued_run_events
    from ..views.search import as_text, show_shortlist

    find_project_modules()
    runner = _runner(config, model)
    new_run = runner.prepare(demand, tenant, strategy_file, timeout, only_new=new)
    print_model_names(model.name for model in runner.agents().models.values())
    if queue:
        run_id = engine_loop.wait(submit(runner, new_run, runner.settings.queue_name))
        events = queued_run_events(runner, run_id)
    else:
        events = EventStream(partial(start, runner, new_run), AttemptOptions())
    shortlist = follow_quietly(events)
    show_shortlist(shortlist, "json" if as_json else (None if output else format) or "table")
    if output:
        usual = _BY_SUFFIX.get(output.suffix.lower(), Format.markdown)
        write_text(output, as_text(shortlist, format or usual))
        err.print(plain(f"Wrote {output}"), style="dim")


def accounts(
    tenant: Tenant = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000)] = 50,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """List the accounts that searches have shortlisted most."""
    from ...search.service import list_accounts

    found = list_accounts(_runner(config).database, tenant, limit)
    if as_json:
        print_json([account.model_dump(exclude={"shortlisted"}) for account in found])
    elif not found:
        out.print("No accounts yet. They come from the articles that searches shortlist.")
    else:
        header = ("Articles", "Searches", "Relevance", "Last seen", "Account", "Site")
        rows = (
            (a.articles, a.searches, f"{a.relevance:.2f}", a.last_seen, a.name, a.site)
            for a in found
        )
        print_rows(header, ([str(cell) for cell in row] for row in rows))


def show(
    tenant: Tenant = None,
    strategy_file: StrategyFile = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Print the policy that a search would have now, and what set each key."""
    loaded = _runner(config).policy(tenant, strategy_file)
    if as_json:
        print_json(loaded)
        return
    values = loaded.policy.model_dump()
    rows = ((key, _shown(value), loaded.origins.get(key, "")) for key, value in values.items())
    print_rows(("Key", "Value", "Set by"), rows)


def save(
    file: Annotated[Path | None, typer.Argument(help="JSON or YAML, with the keys to set.")] = None,
    version: Annotated[int | None, typer.Option(help="Go back to this version.")] = None,
    tenant: Annotated[str | None, typer.Option(help="Only for this tenant. Default: all.")] = None,
    note: Annotated[str, typer.Option(help="Why, for the list.")] = "",
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Save a new version, which takes the place of the one before."""
    if (file is None) == (version is None):
        raise UsageError("Name a file, or an earlier version with --version.")
    saved = _runner(config).save_policy(file or version or 0, tenant, note)
    if as_json:
        print_json(saved)
    else:
        out.print(plain(f"Saved version {saved.version}, for {saved.tenant_id or 'every tenant'}."))


def list_(tenant: Tenant = None, config: Config = None, as_json: Json = False) -> None:
    """List the saved versions, the latest first."""
    versions = _runner(config).policy_versions(tenant)
    if as_json:
        print_json(versions)
    elif not versions:
        out.print("No version has been saved. Save one with: crewyard search-policy save FILE")
    else:
        rows = (
            (str(v.version), v.tenant_id or "(all)", v.created_at, _shown(v.settings), v.note)
            for v in versions
        )
        print_rows(("Version", "Tenant", "Saved", "Sets", "Note"), rows)


def import_feeds(
    file: Annotated[Path, typer.Argument(metavar="FILE.opml")],
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Add a feed reader's export to knowledge_sources.json. Nothing is fetched."""
    from ...search.sources.opml import import_opml

    report = import_opml(file, settings_for(config).config_dir or Path("configs"))
    if as_json:
        return print_json(report)
    for name in report.unusable:
        warn(f'"{name}" has no http or https address, so it was left out.')
    known = f" {len(report.known)} were there already." * bool(report.known)
    return out.print(plain(f"Added {count(len(report.added), 'feed')} to {report.file}.{known}"))


def collect(config: Config = None, as_json: Json = False) -> None:
    """Fetch the feeds and keep their entries, with no model. The exit status is 1 if all fail."""
    from ...engine.loop import engine_loop

    found = engine_loop.wait(_runner(config).collect())
    failed = [each for each in found if each.error]
    for each in failed:
        warn(f"{each.name}: {each.error}")
    if as_json:
        print_json(found)
    else:
        new, same = sum(each.new for each in found), sum(each.is_unchanged for each in found)
        feeds = f"{count(len(found), 'feed')}: {same} unchanged, {len(failed)} failed."
        out.print(f"{feeds} New entries: {new}.")
    if failed and len(failed) == len(found):
        raise typer.Exit(1)


def _choosing(choice: Any) -> Any:
    def command(
        subject: Annotated[str, typer.Argument(metavar="LINK" if choice == "rejected" else "NAME")],
        tenant: Tenant = None,
        config: Config = None,
        as_json: Json = False,
    ) -> None:
        from ...search.choices import choose

        choose(_runner(config).database, tenant_named(tenant), subject, choice)
        list_choices(tenant, config, as_json)

    return command


def list_choices(tenant: Tenant = None, config: Config = None, as_json: Json = False) -> None:
    """List the muted and favoured accounts, and the rejected articles."""
    from ...search.choices import list_choices as read

    found = read(_runner(config).database, tenant_named(tenant))
    if as_json:
        print_json(found)
    elif found:
        print_rows(("Choice", "Of"), ((each.choice, each.subject) for each in found))
    else:
        out.print("Nothing is muted, favoured or rejected.")


def _shown(value: object) -> str:
    return one_line(json.dumps(value, ensure_ascii=False))


def _runner(config: Path | None, model: str | None = None) -> "SearchRunner":
    from ...search.runner import SearchRunner

    return SearchRunner(settings_for(config), model)
