"""`init`, `check`, `explain`, `whatif` and `eval`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ...errors import UsageError
from ..console import confirm_spending, count, err, out, plain, print_json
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
    Version,
    Yes,
    crew_for,
    database_for,
    find_project_modules,
    parse_inputs,
    read_schema,
    settings_for,
    snapshot_named,
)
from ..views import workbench as views
from ..views.results import warn_if_documents_unused

_MAX_SAVED = 200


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
    version: Version = None,
    app: App = None,
    as_json: Json = False,
) -> None:
    """Show each agent's prompt, and where its parts come from."""
    from ...agent.crewai.crew import yaml_runner_of
    from ...agent.crewai.request import RunOptions
    from ...workbench.explain import explain_message, explain_run

    asked = (message, inputs, session, user, files, output_schema, version)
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
            version=version,
        )
        crew_runner = yaml_runner_of(crew, "explain")
        if not app:
            warn_if_documents_unused(crew_runner, tenant)
        explanation = explain_message(crew_runner, options)
    (print_json if as_json else views.show_explanation)(explanation)


def whatif(
    config: Config = None,
    last: Annotated[int, typer.Option(min=1, max=1000, help="How many recent runs.")] = 10,
    run: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="This run. Repeatable.")
    ] = None,
    session: Annotated[str | None, typer.Option(help="Only this conversation's runs.")] = None,
    intent: Annotated[str | None, typer.Option(help="Only runs that had this intent.")] = None,
    version: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="Only runs that were on this version.")
    ] = None,
    rating: Annotated[
        Literal["bad", "good"] | None, typer.Option(help="Only runs rated so.")
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="N|live", help="Replay on this version, not the files.")
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="It says which answer is better.")
    ] = None,
    criteria: Annotated[str | None, typer.Option(help="What the judge goes by.")] = None,
    model: Model = None,
    tenant: Tenant = None,
    inputs: Inputs = None,
    app: Annotated[
        str | None, typer.Option(metavar="MODULE:APP", help="A durable app, whose runs to replay.")
    ] = None,
    entry: Exec = None,
    html: Annotated[Path, typer.Option(help="Where the page goes.")] = Path("whatif.html"),
    plan: Annotated[bool, typer.Option("--plan", help="Only say what it would cost.")] = False,
    yes: Yes = False,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Replay recent runs under edited YAML or code, old beside new. No tool is run."""
    from ...util.text import write_text
    from ...workbench.selection import RunFilter
    from ...workbench.stored_config import StoredConfigs
    from ...workbench.whatif import WhatIf
    from ..runners import ProjectRunner, entry_point_last_run_here
    from ..views.whatif import whatif_page

    settings = settings_for(config)
    entry = entry or (None if config or app or to else entry_point_last_run_here(settings))
    project = _own_runner(config, app, entry, model=model) if app or entry else None
    if not isinstance(project, ProjectRunner | None):
        raise UsageError("whatif replays a crew from YAML with no --app. Give its --config.")
    if criteria and not judge:
        raise UsageError("--criteria goes with --judge MODEL.")
    if to and project:
        raise UsageError("A CrewAI project's code has no versions, so it takes no --to.")
    chosen = RunFilter(last, tenant, run or (), session, intent, version, rating)
    configs = StoredConfigs(settings, snapshot_named(to, settings)) if to else None
    replayer = WhatIf(settings, chosen, model, parse_inputs(inputs), project, configs)
    judging = replayer.judge_named(judge, criteria) if judge else None
    planned = replayer.plan(judging)
    views.show_plan(planned)
    if plan:
        return print_json(planned) if as_json else None
    confirm_spending(yes or not planned.expected.model_calls)
    report = replayer.replay(planned, timeout, judging)
    (print_json if as_json else views.show_whatif)(report)
    write_text(html, whatif_page(report))
    err.print(plain(f"Wrote {html}"))
    if any(each.error for each in report.runs):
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
    save_rated: Annotated[
        bool, typer.Option("--save-rated", help="Add the badly rated runs as cases, likewise.")
    ] = False,
    tenant: Annotated[str | None, typer.Option(help="With --save-rated: only this one's.")] = None,
    version: Version = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="N|live|DIR", help="Run the cases on this too, and compare."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Run cases with expectations. The exit status is 1 if any fails."""
    from ...util.text import write_text
    from ...workbench.evaluate import Suite
    from ...workbench.junit import junit_xml

    if record + replay + bool(save_run) + save_rated + bool(against) > 1:
        raise UsageError(
            "Give only one of --record, --replay and --save-run, --save-rated or --against."
        )
    if tenant is not None and not save_rated:
        raise UsageError("--tenant goes with --save-rated. A case names its own tenant.")
    if replay and repeats:
        raise UsageError("--replay plays each recorded go once, so it takes no --repeats.")
    if approval and not entry:
        raise UsageError("--approval goes with --exec.")
    if save_run:
        return _save(save_run, cases, config, as_json)
    if save_rated:
        return _save_rated(cases, config, tenant, scenario, as_json)
    find_project_modules(first=app is not None)
    settings = settings_for(config)
    suite = Suite(cases, settings, snapshot_named(version, settings) if version else None)
    if replay:
        report = suite.replay(_own_runner(config, app, entry) if app or entry else None, model)
    else:
        scenario = scenario or suite.scenario
        set_up = {"model": model, "scenario": scenario, "user_agent": user_agent}
        runner = _own_runner(config, app, entry, approval or (), **set_up)
        runner = suite.with_documents(runner, docs, collection, embeddings)
        ours, theirs = (_on(runner, name) if name else None for name in (version, against))
        report = suite.run_live(ours or runner, repeats, record, concurrency, timeout)
        if theirs:
            other = suite.run_live(theirs, repeats, False, concurrency, timeout)
            report = suite.compare(report, other)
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


def _on(runner: Any, name: str) -> Any:
    from ...agent.crewai.runner import CrewRunner

    if not isinstance(runner, CrewRunner):
        raise UsageError("--version and --against are for a crew from YAML, not a project's code.")
    return runner.on(snapshot_named(name, runner.settings))


def _save_rated(
    cases: Path, config: Path | None, tenant: str | None, scenario: str | None, as_json: bool
) -> None:
    from ...workbench.saved_cases import save_rated
    from ...workbench.selection import RunFilter

    chosen = RunFilter(_MAX_SAVED, tenant, scenario=scenario)
    added, others = save_rated(database_for(config), chosen, cases)
    if as_json:
        print_json(added)
    else:
        out.print(plain(f"Added {count(len(added), 'case')} to {cases}."))
    if others:
        err.print(
            f"Passed over {count(others, 'run')} of another scenario or collection, "
            "which needs its own file."
        )


def _save(run_id: str, cases: Path, config: Path | None, as_json: bool) -> None:
    from ...workbench.saved_cases import save_case

    case = save_case(database_for(config), run_id, cases)
    if as_json:
        print_json(case)
    else:
        out.print(plain(f'Added "{case.name}" to {cases}. Add what its response must contain.'))
