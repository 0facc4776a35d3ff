"""The `crewyard` command. Command modules import the library inside their functions, so that
`--help` stays quick."""

import sys

import typer

from ..errors import CrewyardError, UsageError
from .commands import (
    catalog,
    code,
    knowledge,
    run,
    runs,
    scenarios,
    search,
    serve,
    thought,
    workbench,
    worker,
)
from .console import err, plain, print_json

app = typer.Typer(
    help="Run CrewAI crews from YAML: isolated, resumable, budgeted and cited.",
    no_args_is_help=True,
    add_completion=False,
    # The boxed help shows each switch as if it took a value.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for module in (run, search, code, workbench, scenarios, catalog, runs, knowledge, thought):
    module.register(app)
for module in (serve, worker):
    module.register(app)


def main() -> None:
    """Exit with 0 when done, 1 when a run failed, 2 for bad usage or configuration."""
    try:
        app(prog_name="crewyard")
    except CrewyardError as error:
        if "--json" in sys.argv:
            print_json(
                {"error": {"code": error.code, "message": str(error), "run_id": error.run_id}}
            )
        err.print(plain(str(error)), style="red")
        if error.run_id and not isinstance(error, UsageError):
            err.print(f"See: crewyard runs show {error.run_id}", style="dim")
        sys.exit(2 if isinstance(error, UsageError) else 1)


if __name__ == "__main__":
    main()
