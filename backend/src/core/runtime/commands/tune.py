"""`tune`."""

from pathlib import Path
from typing import Annotated

import typer

from ...errors import UsageError
from ..console import confirm_spending, err, plain, print_json
from ..options import (
    App,
    Collection,
    Config,
    Docs,
    Embeddings,
    Json,
    Model,
    Scenario,
    Timeout,
    Yes,
    crew_for,
    find_project_modules,
    settings_for,
)
from ..views import workbench as views


def register(app: typer.Typer) -> None:
    app.command()(tune)


def tune(
    cases: Annotated[Path, typer.Argument(metavar="CASES.yaml")],
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="An agent, a task, or one text: intent.backstory."),
    ] = None,
    proposer: Annotated[
        str | None, typer.Option(metavar="MODEL", help="It writes the texts. Default: the crew's.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, max=1000, help="How many proposals to try.")] = 10,
    max_calls: Annotated[
        int | None, typer.Option(min=1, help="Model calls, over all tries. Default: enough.")
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(min=0, max=1e9, metavar="USD", help="Over all tries.")
    ] = None,
    allow_tool: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="It only reads, so it may really run.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write better texts to the YAML.")] = False,
    plan: Annotated[bool, typer.Option("--plan", help="Only say what it may spend.")] = False,
    yes: Yes = False,
    config: Config = None,
    model: Model = None,
    docs: Docs = None,
    collection: Collection = None,
    embeddings: Embeddings = None,
    scenario: Scenario = None,
    app: App = None,
    concurrency: Annotated[int, typer.Option(min=1, help="Cases at once.")] = 8,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Propose better backstories and tasks, as a diff. Run again, it goes on where it stopped."""
    from ...agent.crewai.crew import yaml_runner_of
    from ...engine.budget import Budget
    from ...workbench.evaluate import Suite
    from ...workbench.tune import TuneOptions, Tuning, require_extra

    require_extra()
    if max_cost != max_cost:
        raise UsageError("--max-cost must be an amount in US dollars.")
    find_project_modules(first=app is not None)
    suite = Suite(cases, settings_for(config))
    crew = crew_for(
        config, app, model=model, scenario=scenario or (None if app else suite.scenario)
    )
    runner = suite.with_documents(yaml_runner_of(crew, "tune"), docs, collection, embeddings)
    budget = Budget(model_calls=max_calls, cost_usd=max_cost)
    options = TuneOptions(
        only or (), proposer, rounds, budget, allow_tool or (), concurrency, timeout
    )
    tuning = Tuning(suite, cases, runner, options)
    planned = tuning.plan()
    views.show_tune_plan(planned)
    if plan:
        return print_json(planned) if as_json else None
    confirm_spending(yes)
    try:
        report = tuning.run(planned, lambda line: err.print(plain(line)))
    except KeyboardInterrupt:
        err.print("\nRun the same command to go on. No call is paid for twice.")
        raise
    (print_json if as_json else views.show_tuning)(report)
    for path in tuning.apply(report) if apply else ():
        err.print(plain(f"Wrote {path}"))
    return None
