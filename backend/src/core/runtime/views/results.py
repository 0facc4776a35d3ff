"""A run on the terminal: its progress, its result, and hints when no document was used."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ...config.settings import DEFAULT_TENANT
from ...util.language import language_of
from ..console import count, err, money, one_line, out, plain, print_json

if TYPE_CHECKING:
    from ...agent.crewai.result import RunResult
    from ...agent.crewai.runner import BaseRunner
    from ...db.database import Database
    from ...engine.budget import Usage
    from ...engine.events import Event
    from ...engine.runner import Runner
    from ...knowledge.results import Snippet, Strategy
    from ...tools.executor import ToolCall

_CHINESE = {
    "Waiting": "待批准",
    "Data": "数据",
    "Sources": "来源",
    "Next": "下一步",
    "Wrote": "已写入",
}
DEFAULT_COLLECTION = "default"

_NEAR_MISS_SCORE = 0.05


def follow_quietly(events: "AsyncIterator[Event]") -> Any:
    """The result, with only the progress shown."""
    return follow(events, as_json=True, show=lambda *_: None)


def follow(
    events: "AsyncIterator[Event]",
    as_json: bool,
    show: "Callable[[Any, bool, bool], None] | None" = None,
) -> "RunResult":
    """A terminal gets the answer as it arrives. A pipe gets it once it is final."""
    live = out.is_terminal and not as_json

    async def consume() -> "tuple[RunResult, bool]":
        streamed, result = False, None
        async for event in events:
            if event.type == "text" and live:
                out.print(
                    ("\n" if event.replace or not streamed else "") + plain(event.text), end=""
                )
                streamed = True
            elif event.type == "result":
                result = event.result
            elif event.type != "text" and not streamed:
                _progress(event)
        assert result is not None
        return result, streamed

    result, streamed = asyncio.run(consume())
    (show or show_result)(result, as_json, streamed)
    return result


def queued_run_events(runner: "Runner[Any]", run_id: str) -> "AsyncIterator[Event]":
    """The events of a run that has just been queued."""
    from ...engine import queue
    from ...engine.run import AttemptOptions
    from ...engine.runner import EventStream

    warn_if_no_worker(runner.database, run_id)
    err.print(f"Queued. It goes on if you leave: crewyard runs wait {run_id}", style="dim")
    return EventStream(partial(queue.follow, runner, run_id, None), AttemptOptions())


def print_model_names(names: Iterable[str]) -> None:
    if shown := ", ".join(dict.fromkeys(names)):
        err.print(plain(f"Model: {shown}"), style="dim")


def print_models_for(
    runner: "BaseRunner", tenant_id: str | None, user_id: str | None, user_agent: str | None
) -> None:
    from ...agent.crewai.runner import CrewRunner

    if isinstance(runner, CrewRunner):
        crew = runner.resolved(tenant_id or DEFAULT_TENANT, user_id, user_agent)
        print_model_names(model.name for model in crew.models.values())


def warn_if_no_worker(database: "Database", run_id: str) -> None:
    from ...db.queue import find_ticket, live_workers

    with database.read() as connection:
        ticket = find_ticket(connection, run_id)
        if ticket and not live_workers(connection, ticket.queue):
            message = f'No worker serves the queue "{ticket.queue}" now. Start one: crewyard worker'
            err.print(message, style="yellow")


def show_result(result: "RunResult", as_json: bool, streamed: bool = False) -> None:
    if as_json:
        print_json(result)
        return
    out.print("" if streamed else plain(result.response))
    chinese = language_of(result.response) == "zh"
    for title, lines in _sections(result).items():
        if lines:
            out.print(f"\n{_CHINESE[title]}：" if chinese else f"\n{title}:", style="bold")
            out.print(plain("\n".join(f"  {line}" for line in lines)))
    for warning in (each for each in result.warnings if each not in result.response):
        err.print(plain(f"\n{warning}"), style="yellow")
    err.print(f"\nrun {result.run_id}: {summary(result.usage)}", style="dim")


def show_exec_result(result: "RunResult", as_json: bool) -> None:
    """A project that has run to its end has printed its own answer."""
    printed = result.status == "completed" and not as_json
    bare = result.model_copy(update={"response": "", "data": None, "files": []})
    show_result(bare if printed else result, as_json)
    say_how_to_go_on(result)


def say_how_to_go_on(result: "RunResult", flags: str = "") -> None:
    ways = {"awaiting_approval": "--approve (or --refuse)", "awaiting_input": '--answer "TEXT"'}
    if way := ways.get(result.status):
        err.print(f"Go on with: crewyard runs resume {result.run_id}{flags} {way}")


def describe_call(call: "ToolCall") -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"


def summary(usage: "Usage") -> str:
    return f"{count(usage.model_calls, 'model call')}, {tokens(usage)}, {money(usage.cost_usd)}"


def tokens(usage: "Usage") -> str:
    if usage.input_tokens is None or usage.output_tokens is None:
        return "tokens unknown"
    return f"{usage.input_tokens:,} + {usage.output_tokens:,} tokens"


def warn_if_documents_unused(crew_runner: "BaseRunner", tenant_id: str | None) -> None:
    from ...agent.crewai.runner import CrewRunner
    from ...db.knowledge_read import reading

    resolved = crew_runner.base if isinstance(crew_runner, CrewRunner) else None
    if resolved is None or resolved.knowledge or resolved.scenario:
        return
    with reading(crew_runner.database, tenant_id or DEFAULT_TENANT, DEFAULT_COLLECTION) as reader:
        if reader.passage_count:
            err.print(
                "No documents are searched. To answer from those that you added, give "
                f"--collection {DEFAULT_COLLECTION}",
                style="yellow",
            )


def warn_if_nothing_found(crew_runner: "BaseRunner", result: "RunResult") -> None:
    from ...db.runs import read_entries
    from ...thought.result import Thought

    if result.citations or (result.intent and result.intent.type == "chat"):
        return
    # An answer that came from a tool needed no passage.
    if result.tool_calls and not result.grounding:
        return
    with crew_runner.database.read() as connection:
        entries = read_entries(connection, result.run_id, "thought")
    for thought in (Thought.model_validate(entry.result) for entry in entries if entry.result):
        if thought.strategy and not thought.confident_snippets:
            for line in explain_miss(thought.strategy, thought.snippets[:1]):
                err.print(plain(line), style="yellow")


def explain_miss(strategy: "Strategy", nearest: "Sequence[Snippet]") -> Iterator[str]:
    """Why a search found no confident passage, and what would change that."""
    yield f"No passage reached the threshold of {strategy.threshold:g}." + (
        " Nearest:" if nearest else " None shares a word with the question."
    )
    for snippet in nearest:
        about = snippet.heading or snippet.title or snippet.text
        yield f"  {snippet.score:.2f}  {snippet.source_ref}  {one_line(about, 40)}"
    if strategy.mode in ("keyword", "graph") and not strategy.degraded:
        yield "Only words were matched. To match meaning too, add: --embeddings local"
    if nearest and nearest[0].score >= _NEAR_MISS_SCORE:
        yield (
            "A small model, or answer_check: enforce, is shown no weaker match. For those, lower "
            "the threshold in the config folder's routing.yaml."
        )


def _sections(result: "RunResult") -> dict[str, list[str]]:
    return {
        "Waiting": [
            describe_call(call)
            for call in result.tool_calls
            if call.is_pending and call.status != "awaiting_input"
        ],
        "Data": _data_lines(result.data),
        "Sources": [citation.source_ref for citation in result.citations],
        "Next": result.next_steps,
        "Wrote": result.files,
    }


def _data_lines(data: Any) -> list[str]:
    if isinstance(data, dict):
        return [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in data.items()]
    items = data if isinstance(data, list) else [] if data is None else [data]
    return [json.dumps(item, ensure_ascii=False) for item in items]


def _progress(event: "Event") -> None:
    name = plain(event.name or "")
    if event.type == "tool":
        err.print(f"    {name}: {event.status}", style="dim")
    elif event.status == "started":
        err.print(f"[{name}]", style="cyan")
    elif event.status != "completed":
        err.print(f"  {name}: {event.status}", style="dim")
