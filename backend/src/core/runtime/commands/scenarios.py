"""`scenarios`."""

import typer

from ..console import err, one_line, plain, print_json, print_rows
from ..options import Config, Json, settings_for


def register(app: typer.Typer) -> None:
    app.command()(scenarios)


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
