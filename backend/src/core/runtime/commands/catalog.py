"""The commands `scenarios`, `init-data` and `models`."""

from collections import Counter
from typing import Annotated, Any

import typer

from ..console import err, one_line, out, plain, print_json, print_rows
from ..options import Config, Json, settings_for

_DONE = {"add": "added", "update": "updated", "remove": "removed", "reorder": "reordered"}
_LISTED_ADDITIONS = 10


def register(app: typer.Typer) -> None:
    app.command()(scenarios)
    app.command("init-data")(init_data)
    app.command()(models)


def init_data(
    config: Config = None,
    plan: Annotated[bool, typer.Option("--plan", help="Only show what would change.")] = False,
    as_json: Json = False,
) -> None:
    """Migrate the database and seed the catalogs. Edits made with SQL are kept."""
    from ...config.initial.init_data import init_data as seed

    report = seed(config_dir=settings_for(config).config_dir, plan=plan)
    if as_json:
        print_json(report)
        return
    verb = "migrate" if plan else "migrated"
    lines = [f"{verb} to schema {report.migrations[-1]}"] if report.migrations else []
    added = Counter(change.table for change in report.changes if change.action == "add")
    for change in report.changes:
        verb = change.action if plan else _DONE[change.action]
        if change.action == "add" and added[change.table] > _LISTED_ADDITIONS:
            lines.append(f"{verb} {change.table}: {added[change.table]} rows")
        else:
            fields = f" ({', '.join(change.fields)})" if change.fields else ""
            lines.append(f"{verb} {change.table}{f': {change.row}' if change.row else ''}{fields}")
    out.print(plain(f"{'Plan for' if plan else 'Database'} {report.database}"))
    lines = lines or [f"nothing {'else ' if report.notes else ''}to change"]
    for line in dict.fromkeys([*report.notes, *lines]):
        out.print(plain(f"  {line}"))
    for conflict in report.conflicts:
        place = ": ".join(filter(None, (conflict.table, conflict.row, conflict.field)))
        out.print(plain(f"  conflict {place}: {conflict.message}"), style="yellow")
    if report.conflicts:
        out.print("The database wins a conflict. To settle one, make the row and the YAML agree.")
    for warning in report.warnings:
        err.print(plain(warning), style="yellow")


def models(config: Config = None, as_json: Json = False) -> None:
    """List the models, which keys are set, and the default."""
    from ...config.initial.init_data import open_database
    from ...db.catalog import read_catalog
    from ...llm.providers.endpoint import api_key
    from ...llm.registry import default_model_name, find_model, resolve_model

    settings = settings_for(config)
    catalog = read_catalog(open_database(settings))
    provider, model_id, _ = find_model(settings.model or default_model_name(catalog), catalog)
    assumed = {p.name: p.capabilities for p in catalog.providers}
    listing = {
        "default": f"{provider.name}/{model_id}",
        "providers": [p.model_dump() | {"key_set": bool(api_key(p))} for p in catalog.providers],
        "models": [
            m.model_dump(mode="json")
            | {"context_tokens": resolve_model(f"{m.provider}/{m.name}", catalog).context_tokens}
            | ({"capabilities": assumed[m.provider]} if m.capabilities is None else {})
            for m in catalog.models
        ],
    }
    if as_json:
        print_json(listing)
        return
    _print_models(listing)
    if settings.model:
        reason = "from CREWYARD_MODEL"
    else:
        reason = (
            "no key is set" if provider.protocol == "local" else f"{provider.api_key_env} is set"
        )
    out.print(plain(f"\nDefault: {listing['default']} ({reason})"))


def scenarios(config: Config = None, as_json: Json = False) -> None:
    """List the scenarios, and the faults in their files."""
    from ...scenarios.loader import list_scenarios

    settings = settings_for(config)
    found = list_scenarios(settings.config_dir)
    if as_json:
        print_json({"scenarios": list(found), "errors": found.errors, "warnings": found.warnings})
        return
    shown = (scenario.localized(settings.language or "en") for scenario in found)
    print_rows(
        ("Id", "Name", "Documents", "Tools", "Output"),
        (
            (
                s.id,
                one_line(s.name),
                "yes" if s.rag.enabled else "no",
                str(len(s.tools)),
                s.output.type,
            )
            for s in shown
        ),
    )
    for label, problems in (("error", found.errors), ("warning", found.warnings)):
        for problem in problems:
            err.print(plain(f"{label}: {problem}"), style="yellow")


def _print_models(listing: dict[str, Any]) -> None:
    width = max((len(m["provider"] + m["name"]) + 1 for m in listing["models"]), default=0)
    for provider in listing["providers"]:
        if provider["key_set"]:
            key = f"{provider['api_key_env']} is set"
        elif provider["cloud"]:
            key = f"{provider['api_key_env']} is not set, so the cloud's identity is used"
        elif provider["api_key_required"]:
            key = f"{provider['api_key_env'] or 'its key'} is not set"
        else:
            key = "needs no key"
        out.print(plain(f"{provider['name']}: {key}"), style="bold")
        for model in listing["models"]:
            if model["provider"] == provider["name"]:
                name = f"{model['provider']}/{model['name']}"
                mark = "*" if name == listing["default"] else " "
                can = ", ".join(model["capabilities"])
                out.print(
                    plain(f"{mark} {name:{width}} {model['context_tokens']:>10,} tokens  {can}")
                )
