"""`crewyard thought` and `crewyard metrics`."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import UsageError
from ..console import err, out, plain, print_json
from ..options import Config, Json, Tenant, settings_for

if TYPE_CHECKING:
    from ...thought.result import Thought


def register(app: typer.Typer) -> None:
    app.command()(thought)
    app.command()(metrics)


def thought(
    question: str,
    collection: Annotated[
        str | None,
        typer.Option("--collection", "-c", help="Search it. Default: default, if it has files."),
    ] = None,
    risk_profile: Annotated[str | None, typer.Option(help="low, medium or high.")] = None,
    tenant: Tenant = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Show how a question is read, before any chat model."""
    from ...knowledge.store import Knowledge
    from ...thought.thinker import think

    folder = settings_for(config).config_dir
    name = "default" if collection is None else collection
    knowledge = Knowledge(name, tenant_id=tenant, config_dir=folder)
    if not knowledge.files():
        if collection is not None:
            fix = "Fill it with: crewyard knowledge add"
            raise UsageError(f'The collection "{collection}" is empty. {fix}')
        knowledge = None
    result = think(
        question,
        tenant_id=tenant,
        risk_profile=risk_profile,
        knowledge=knowledge,
        config_dir=folder,
    )
    if as_json:
        return print_json(result)
    _print(_describe(result))
    stamp = f"{result.latency_ms:.1f} ms, trace {result.trace_id}"
    return err.print(plain(f"{stamp}, templates {result.template_version}"), style="dim")


def metrics(
    hours: Annotated[float, typer.Option(help="How far back to count.")] = 24,
    tenant: Tenant = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Report on thoughts, searches and due alerts. It sends none."""
    from ...config.initial.init_data import open_database
    from ...config.thought_templates import load_thought_templates
    from ...knowledge.audit.records import read_metrics

    if not 0 < hours < math.inf:
        raise UsageError(f"--hours must be a number above 0, not {hours:g}.")
    settings = settings_for(config)
    rules = load_thought_templates(settings.config_dir).alerts
    report = read_metrics(open_database(settings), rules, hours, tenant)
    if not settings.trace_persist:
        err.print("CREWYARD_TRACE_PERSIST is off, so nothing new is counted.", style="yellow")
    if as_json:
        return print_json(report)
    counted = ("thoughts", "failures", "searches", "timeouts")
    return _print(
        [
            (f"Last {hours:g} hours", ", ".join(f"{n} {report.counts[n]:,}" for n in counted)),
            *((name, _figure(value)) for name, value in report.metrics.items()),
            *((f"ALERT {alert.name}", alert.summary) for alert in report.alerts),
        ]
    )


def _describe(result: "Thought") -> Iterator[tuple[str, str]]:
    if result.task_type is None:
        yield "Task type", "none: CREWYARD_THOUGHT_ENGINE is off"
    else:
        yield "Task type", f"{result.task_type} ({result.confidence:.2f})"
    yield from (("Slot", f"{name} = {value}") for name, value in result.slots.items())
    yield from (("Hypothesis", text) for text in result.hypotheses)
    yield from (("Gap", gap.name + " (required)" * gap.blocking) for gap in result.gaps)
    strategy = result.strategy
    yield "Search", f"{strategy.mode}. {strategy.reason}" if strategy else "none: no documents"
    for snippet in result.snippets:
        flag = " (low confidence)" * snippet.low_confidence
        yield "Snippet", f"{snippet.score:.2f}{flag}  {snippet.source_ref}"
    yield "Next step", ": ".join(filter(None, (result.next_step, result.clarification)))


def _figure(value: dict[str, float | None] | float | None) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_figure(each)}" for name, each in value.items())
    return "-" if value is None else f"{round(value, 3):,}"


def _print(rows: Iterable[tuple[str, str]]) -> None:
    rows = list(rows)
    width = max(len(label) for label, _ in rows)
    for label, text in rows:
        out.print(plain(f"{label:<{width}}  {text}"))
