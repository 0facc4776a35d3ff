"""The `crewyard` command. Command modules import the library inside their functions, so that
`--help` stays quick."""

import os
import sys
import threading
from contextvars import copy_context
from typing import Annotated

import typer

from ..engine.loop import resumable, threads_left_behind
from ..errors import CrewyardError
from . import exit_messages
from .commands import (
    batch,
    catalog,
    code,
    knowledge,
    run,
    runs,
    search,
    serve,
    thought,
    tune,
    users,
    versions,
    workbench,
)
from .console import logged_warnings_shown, out, tolerate_any_encoding

_RESUMABLE_COMMANDS = ("run", "exec", "search", "code", "runs")
_EXIT_SECONDS = 3.0

app = typer.Typer(
    help="Run CrewAI crews from YAML: isolated, resumable, budgeted and cited.",
    no_args_is_help=True,
    add_completion=False,
    # The boxed help shows each switch as if it took a value.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for module in (
    run,
    batch,
    search,
    code,
    workbench,
    tune,
    versions,
    catalog,
    users,
    runs,
    knowledge,
    thought,
    serve,
):
    module.register(app)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        out.print(f"crewyard {version('crewyard')}")
        raise typer.Exit


@app.callback()
def _begin(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    if context.invoked_subcommand in _RESUMABLE_COMMANDS:
        resumable.set(context.obj)
    if context.invoked_subcommand != "worker":  # the worker prints its own log
        context.with_resource(logged_warnings_shown())


def main() -> None:
    """Exit with 0 when done, 1 when a run failed, 2 for bad usage or configuration, and 130 after
    Ctrl-C."""
    tolerate_any_encoding()
    try:
        _run_command()
    except SystemExit as stop:
        if threads_left_behind.is_set():
            late = threading.Timer(_EXIT_SECONDS, os._exit, (stop.code or 0,))
            late.daemon = True
            late.start()
        raise


def _run_command() -> None:
    run_ids: list[str] = []
    try:
        try:
            copy_context().run(app, prog_name="crewyard", obj=run_ids)
        finally:
            sys.stdout.flush()
    except CrewyardError as error:
        sys.exit(exit_messages.report_error(error))
    except OSError as error:
        sys.exit(exit_messages.report_write_error(error))
    except SystemExit as stop:
        if stop.code == exit_messages.INTERRUPTED:
            exit_messages.report_interrupt(run_ids)
        raise


if __name__ == "__main__":
    main()
