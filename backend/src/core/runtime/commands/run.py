"""`run`, `chat` and `exec`."""

import re
import sys
import uuid
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import CrewyardError, UsageError
from ..console import err, out, plain, print_json, read_line
from ..options import (
    App,
    Collection,
    Config,
    Docs,
    Embeddings,
    Files,
    Inputs,
    Json,
    Message,
    Metadata,
    Model,
    OutputSchema,
    RiskProfile,
    Scenario,
    Session,
    Tenant,
    Timeout,
    User,
    UserAgent,
    Version,
    crew_for,
    parse_inputs,
    read_schema,
    settings_for,
)
from ..views.results import (
    describe_call,
    follow,
    print_models_for,
    queued_run_events,
    say_how_to_go_on,
    show_exec_result,
    show_result,
    warn_if_documents_unused,
    warn_if_no_worker,
    warn_if_nothing_found,
)

if TYPE_CHECKING:
    from ...agent.crewai.crew import Crew
    from ...agent.crewai.result import RunResult

OutputDir = Annotated[
    Path | None, typer.Option("--output-dir", help="Where output_file writes. Default: ./output.")
]

_QUIT = re.compile(r"/?(?:quit|exit|退出)[.。!！]?", re.IGNORECASE)


def register(app: typer.Typer) -> None:
    app.command()(run)
    app.command()(chat)
    # What follows the entry point is the project's own.
    app.command("exec", context_settings={"allow_interspersed_args": False})(execute)


def run(
    message: Message = None,
    config: Config = None,
    model: Model = None,
    docs: Docs = None,
    collection: Collection = None,
    embeddings: Embeddings = None,
    inputs: Inputs = None,
    session: Session = None,
    tenant: Tenant = None,
    timeout: Timeout = None,
    scenario: Scenario = None,
    user_agent: UserAgent = None,
    user: User = None,
    metadata: Metadata = None,
    files: Files = None,
    output_schema: OutputSchema = None,
    risk_profile: RiskProfile = None,
    output_dir: OutputDir = None,
    version: Version = None,
    app: App = None,
    queue: Annotated[bool, typer.Option("--queue", help="Have a worker do it.")] = False,
    wait: Annotated[bool, typer.Option(help="With --queue: follow it, or print its id.")] = True,
    idempotency_key: Annotated[
        str | None, typer.Option(help="With --queue: a repeat gives the same run.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run the crew on one message."""
    from ...agent.crewai.crew import runner_of
    from ...agent.crewai.request import RunOptions
    from ...engine.loop import engine_loop
    from ...engine.run import AttemptOptions
    from ...engine.runner import EventStream

    if not queue and (idempotency_key or not wait):
        raise UsageError("--no-wait and --idempotency-key go with --queue.")
    options = RunOptions(
        message,
        session,
        tenant,
        parse_inputs(inputs),
        risk_profile=risk_profile,
        user_id=user,
        metadata=parse_inputs(metadata, "--metadata"),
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
        output_dir=output_dir,
        version=version,
    )
    runner, flags = runner_of(crew), ""
    print_models_for(runner, tenant, user, user_agent)
    if not app:
        warn_if_documents_unused(runner, tenant)
    if queue:
        live = wait and out.is_terminal and not as_json
        run_id = engine_loop.wait(runner.submit(options, timeout, idempotency_key, live))
        if not wait:
            warn_if_no_worker(runner.database, run_id)
            return print_json({"run_id": run_id}) if as_json else out.print(run_id)
        events = queued_run_events(runner, run_id)
    else:
        events = EventStream(partial(runner.start, options), AttemptOptions(timeout))
        flags = f" --app {app}" if app else f" --config {config}" if config else ""
    result = follow(events, as_json)
    warn_if_nothing_found(runner, result)
    return say_how_to_go_on(result, flags)


def execute(
    entry: Annotated[str, typer.Argument(metavar="SCRIPT|MODULE:FUNCTION")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[ARGS]")] = None,
    approval: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="It waits for a person. Repeatable.")
    ] = None,
    idempotent: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="It may be run twice. Repeatable.")
    ] = None,
    tenant: Tenant = None,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Run a CrewAI project's own entry point as one run, which `runs resume` can go on with."""
    from ...agent.crewai.durable.entry_point import EntryPoint, exec_runner
    from ...engine.run import AttemptOptions

    settings, point = settings_for(), EntryPoint(entry, Path.cwd())
    runner = exec_runner(
        point, settings, approval or (), idempotent or (), output_to_stderr=as_json
    )
    point.remember(settings)
    options = point.options(arguments or (), tenant)
    show_exec_result(runner.wait(runner.start(options, AttemptOptions(timeout))), as_json)


def chat(
    config: Config = None,
    model: Model = None,
    docs: Docs = None,
    collection: Collection = None,
    embeddings: Embeddings = None,
    inputs: Inputs = None,
    session: Session = None,
    tenant: Tenant = None,
    timeout: Timeout = None,
    scenario: Scenario = None,
    user_agent: UserAgent = None,
    user: User = None,
    output_dir: OutputDir = None,
    version: Version = None,
    app: App = None,
    as_json: Json = False,
) -> None:
    """Talk to the crew, which remembers the conversation. End with /quit or Ctrl-D."""
    from ...agent.crewai.crew import runner_of

    values, session = parse_inputs(inputs), session or uuid.uuid4().hex[:8]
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
        output_dir=output_dir,
        version=version,
    )
    crew_runner = runner_of(crew)
    print_models_for(crew_runner, tenant, user, user_agent)
    if not app:
        warn_if_documents_unused(crew_runner, tenant)
    err.print(plain(f"Come back to this conversation with --session {session}"), style="dim")
    failed = False
    while (message := read_line("\nyou> ")) is not None and not _QUIT.fullmatch(message):
        if not message or re.fullmatch(r"/\w+", message):
            err.print("Type a message, or /quit to end.", style="dim")
            continue
        try:
            events = crew.stream(
                message,
                session_id=session,
                tenant_id=tenant,
                timeout=timeout,
                inputs=values,
                user_id=user,
                user_agent=user_agent,
            )
            result = follow(events, as_json)
            warn_if_nothing_found(crew_runner, result)
            _ask_for_approvals(crew, result, timeout, as_json)
        except KeyboardInterrupt:
            err.print("\nCancelled.", style="yellow")
        except CrewyardError as error:
            if isinstance(error, UsageError):
                raise
            err.print(plain(str(error)), style="red")
            failed = True
    if failed and not sys.stdin.isatty():
        raise typer.Exit(1)


def _ask_for_approvals(
    crew: "Crew", result: "RunResult", timeout: float | None, as_json: bool
) -> None:
    """Ask the user to approve each paused call. Any reply but a yes refuses, and is the reason."""
    while call := next((call for call in result.tool_calls if call.is_pending), None):
        if call.status == "awaiting_input":
            if (answer := read_line("answer> ")) is None:
                return say_how_to_go_on(result)
            result = crew.resume(result.run_id, answer=answer, call_id=call.id, timeout=timeout)
            show_result(result, as_json)
            continue
        if not (reply := read_line(plain(f"Run {describe_call(call)}? [y, or why not] "))):
            err.print(f"It stays paused. See: crewyard runs resume {result.run_id} --help")
            return None
        approve = reply.lower() in ("y", "yes", "是", "好", "同意")
        result = crew.resume(
            result.run_id,
            approve=approve,
            reason=None if approve else reply,
            call_id=call.id,
            timeout=timeout,
        )
        show_result(result, as_json)
    return None
