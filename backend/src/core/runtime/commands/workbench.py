"""`init`, `check`, `explain`, `whatif` and `eval`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ...errors import UsageError
from ..console import err, out, plain, print_json
from ..options import (
    App,
    Collection,
    Config,
    Docs,
    Embeddings,
    Exec,
    Files,
    Inputs,
    Json,
    Message,
    Model,
    OutputSchema,
    Scenario,
    Session,
    Tenant,
    Timeout,
    User,
    UserAgent,
    crew_for,
    parse_inputs,
    read_schema,
    settings_for,
)
from ..views import workbench as views
from ..views.results import warn_if_documents_unused


def register(app: typer.Typer) -> None:
    for command in (init, check, explain, whatif):
        app.command()(command)
    app.command("eval")(evaluate)


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("configs"),
    preset: Annotated[
        Literal["single", "routing"] | None,
        typer.Option(
            help="One streaming agent, or intents with specialists. Default: three agents."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Copy the YAML into a folder to edit, with JSON Schemas. Existing files are kept."""
    from ...workbench.scaffold import scaffold

    report = scaffold(folder, preset)
    if as_json:
        return print_json(report)
    for verb, paths in (("created", report.created), ("kept", report.kept)):
        for path in paths:
            out.print(plain(f"{verb} {path}"))
    flag = "" if folder == Path("configs") else f" --config {folder}"
    return err.print(plain(f"Edit {folder / 'crewai' / 'agents.yaml'}, then: crewyard check{flag}"))


def check(config: Config = None, as_json: Json = False) -> None:
    """Check the config folder. It needs no model, and lists the inputs that a run needs."""
    from ...workbench.check import check as check_folder

    folder = settings_for(config).config_dir
    report = check_folder(folder)
    if as_json:
        print_json(report)
    else:
        views.show_check(report, str(folder or "The packaged configuration"))
    if report.errors:
        raise typer.Exit(2)


def explain(
    message: Message = None,
    run: Annotated[str | None, typer.Option(metavar="ID", help="A past run instead.")] = None,
    config: Config = None,
    model: Model = None,
    docs: Docs = None,
    collection: Collection = None,
    embeddings: Embeddings = None,
    inputs: Inputs = None,
    session: Session = None,
    tenant: Tenant = None,
    scenario: Scenario = None,
    user_agent: UserAgent = None,
    user: User = None,
    files: Files = None,
    output_schema: OutputSchema = None,
    app: App = None,
    as_json: Json = False,
) -> None:
    """Show each agent's prompt, and where its parts come from."""
    from ...agent.crewai.crew import yaml_runner_of
    from ...agent.crewai.request import RunOptions
    from ...workbench.explain import explain_message, explain_run

    asked = (message, inputs, session, user, files, output_schema)
    if run and any((*asked, model, docs, collection, embeddings, scenario, user_agent, app)):
        raise UsageError("--run shows a run as it was, so it takes no message and no set-up.")
    if run:
        explanation = explain_run(settings_for(config), run, tenant)
    else:
        options = RunOptions(
            message,
            session,
            tenant,
            parse_inputs(inputs),
            user_id=user,
            files=files,
            output_type=read_schema(output_schema),
            user_agent=user_agent,
        )
        crew = crew_for(
            config,
            app,
            tenant,
            model=model,
            knowledge=docs,
            collection=collection,
            embeddings=embeddings,
            scenario=scenario,
            user_agent=user_agent,
        )
        crew_runner = yaml_runner_of(crew, "explain")
        if not app:
            warn_if_documents_unused(crew_runner, tenant)
        explanation = explain_message(crew_runner, options)
    (print_json if as_json else views.show_explanation)(explanation)


def whatif(
    config: Config = None,
    last: Annotated[int, typer.Option(min=1, max=1000, help="How many recent runs.")] = 10,
    model: Model = None,
    tenant: Tenant = None,
    inputs: Inputs = None,
    app: Annotated[
        str | None, typer.Option(metavar="MODULE:APP", help="A durable app, whose runs to replay.")
    ] = None,
    entry: Exec = None,
    html: Annotated[Path, typer.Option(help="Where the page goes.")] = Path("whatif.html"),
    plan: Annotated[bool, typer.Option("--plan", help="Only say what it would cost.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before spending.")] = False,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Replay recent runs under edited YAML or code, old beside new. No tool is run."""
    from ...util.text import write_text
    from ...workbench.whatif import WhatIf
    from ..runners import ProjectRunner, entry_point_last_run_here
    from ..views.whatif import whatif_page

    settings = settings_for(config)
    entry = entry or (None if config or app else entry_point_last_run_here(settings))
    project = _own_runner(config, app, entry, model=model) if app or entry else None
    if not isinstance(project, ProjectRunner | None):
        raise UsageError("whatif replays a crew from YAML with no --app. Give its --config.")
    replayer = WhatIf(settings, last, tenant, model, parse_inputs(inputs), project)
    planned = replayer.plan()
    views.show_plan(planned)
    if plan:
        return print_json(planned) if as_json else None
    if planned.expected.model_calls and not yes and sys.stdin.isatty() and err.is_terminal:
        typer.confirm("Go on?", default=True, abort=True, err=True)
    report = replayer.replay(planned, timeout)
    (print_json if as_json else views.show_whatif)(report)
    write_text(html, whatif_page(report))
    err.print(plain(f"Wrote {html}"))
    if any(run.error for run in report.runs):
        raise typer.Exit(1)
    return None


def evaluate(
    cases: Annotated[Path, typer.Argument(metavar="CASES.yaml")],
    config: Config = None,
    model: Model = None,
    docs: Docs = None,
    collection: Collection = None,
    embeddings: Embeddings = None,
    scenario: Scenario = None,
    user_agent: UserAgent = None,
    app: App = None,
    entry: Exec = None,
    approval: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="With --exec: it pauses the case.")
    ] = None,
    repeats: Annotated[int | None, typer.Option(min=1, max=100, help="Goes at each case.")] = None,
    concurrency: Annotated[int, typer.Option(min=1, help="Cases at once.")] = 8,
    timeout: Timeout = None,
    record: Annotated[bool, typer.Option("--record", help="Keep the replies beside it.")] = False,
    replay: Annotated[bool, typer.Option("--replay", help="Use the recording: no key.")] = False,
    junit: Annotated[Path | None, typer.Option(help="Also write JUnit XML here.")] = None,
    save_run: Annotated[
        str | None, typer.Option(metavar="ID", help="Add a past run as a case, and run nothing.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run cases with expectations. The exit status is 1 if any fails."""
    from ...util.text import write_text
    from ...workbench.evaluate import Suite, junit_xml

    if record + replay + bool(save_run) > 1:
        raise UsageError("Give only one of --record, --replay and --save-run.")
    if replay and repeats:
        raise UsageError("--replay plays each recorded go once, so it takes no --repeats.")
    if approval and not entry:
        raise UsageError("--approval goes with --exec.")
    if save_run:
        return _save(save_run, cases, config, as_json)
    suite = Suite(cases, settings_for(config))
    if replay:
        report = suite.replay(_own_runner(config, app, entry) if app or entry else None, model)
    else:
        scenario = scenario or suite.scenario
        set_up = {"model": model, "scenario": scenario, "user_agent": user_agent}
        runner = _own_runner(config, app, entry, approval or (), **set_up)
        crew_runner = suite.with_documents(runner, docs, collection, embeddings)
        report = suite.run_live(crew_runner, repeats, record, concurrency, timeout)
    (print_json if as_json else views.show_eval)(report)
    if record and any(trial.error for trial in report.trials):
        err.print("Nothing was recorded, as a case ended in an error.", style="yellow")
    if junit:
        write_text(junit, junit_xml(report))
    if report.failed:
        raise typer.Exit(1)
    return None


def _own_runner(
    config: Path | None,
    app: str | None,
    entry: str | None,
    approval: Sequence[str] = (),
    **set_up: Any,
) -> Any:
    """That of the crew, the durable app or the entry point that the options name."""
    from ...agent.crewai.crew import runner_of
    from ...agent.crewai.durable.entry_point import EntryPoint, exec_runner

    if entry is None:
        return runner_of(crew_for(config, app, **set_up))
    if config or app or any(set_up.values()):
        raise UsageError("A project's entry point sets itself up, so it takes no other set-up.")
    return exec_runner(
        EntryPoint(entry, Path.cwd()), settings_for(), approval, output_to_stderr=True
    )


def _save(run_id: str, cases: Path, config: Path | None, as_json: bool) -> None:
    from ...config.initial.init_data import open_database
    from ...workbench.cases import save_case

    case = save_case(open_database(settings_for(config)), run_id, cases)
    if as_json:
        print_json(case)
    else:
        out.print(plain(f'Added "{case.name}" to {cases}. Add what its response must contain.'))
