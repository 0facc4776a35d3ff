"""A run on the terminal: its progress as it goes, and its result."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from ..config.languages import language_of
from .console import count, err, money, out, plain, print_json

if TYPE_CHECKING:
    from ..agent.crewai.result import RunResult
    from ..db.database import Database
    from ..engine.events import Event
    from ..engine.runner import Runner
    from ..engine.usage import Usage
    from ..tools.calls import ToolCall

_CHINESE = {
    "Waiting": "待批准",
    "Data": "数据",
    "Sources": "来源",
    "Next": "下一步",
    "Wrote": "已写入",
}


def watch(events: "AsyncIterator[Event]") -> Any:
    """The result, with only the progress shown."""
    return follow(events, as_json=True, show=lambda *_: None)


def follow(
    events: "AsyncIterator[Event]",
    as_json: bool,
    show: "Callable[[Any, bool, bool], None] | None" = None,
) -> "RunResult":
    """A terminal gets the answer as it arrives. A pipe gets it once it is final."""
    live = out.is_terminal and not as_json

    async def watch() -> "tuple[RunResult, bool]":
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

    result, streamed = asyncio.run(watch())
    (show or show_result)(result, as_json, streamed)
    return result


def from_the_workers(runner: "Runner[Any]", run_id: str) -> "AsyncIterator[Event]":
    """The events of a run that has just been queued."""
    from ..engine import queue
    from ..engine.event_stream import EventStream
    from ..engine.run import Attempt

    say_if_no_worker(runner.database, run_id)
    err.print(f"Queued. It goes on if you leave: crewyard runs wait {run_id}", style="dim")
    return EventStream(partial(queue.follow, runner, run_id, None), Attempt())


def name_models(names: Iterable[str]) -> None:
    err.print(plain(f"Model: {', '.join(dict.fromkeys(names))}"), style="dim")


def say_if_no_worker(database: "Database", run_id: str) -> None:
    from ..db.queue import find_ticket
    from ..db.workers import live_workers

    with database.read() as connection:
        ticket = find_ticket(connection, run_id)
        if ticket and not live_workers(connection, ticket.queue):
            said = f'No worker serves the queue "{ticket.queue}" now. Start one: crewyard worker'
            err.print(said, style="yellow")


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


def _sections(result: "RunResult") -> dict[str, list[str]]:
    return {
        "Waiting": [describe(call) for call in result.tool_calls if call.is_pending],
        "Data": [
            f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in (result.data or {}).items()
        ],
        "Sources": [citation.source_ref for citation in result.citations],
        "Next": result.next_steps,
        "Wrote": result.files,
    }


def describe(call: "ToolCall") -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"


def summary(usage: "Usage") -> str:
    return f"{count(usage.model_calls, 'model call')}, {tokens(usage)}, {money(usage.cost_usd)}"


def tokens(usage: "Usage") -> str:
    if usage.input_tokens is None or usage.output_tokens is None:
        return "tokens unknown"
    return f"{usage.input_tokens:,} + {usage.output_tokens:,} tokens"


def _progress(event: "Event") -> None:
    name = plain(event.name or "")
    if event.type == "tool":
        err.print(f"    {name}: {event.status}", style="dim")
    elif event.status == "started":
        err.print(f"[{name}]", style="cyan")
    elif event.status != "completed":
        err.print(f"  {name}: {event.status}", style="dim")
