"""A coding turn on the terminal: its text as it comes, highlighted, and the plan's progress."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TYPE_CHECKING

from rich.text import Text

from ..console import err, one_line, out, plain, print_json
from .results import summary

if TYPE_CHECKING:
    from ...coding.state import CodingResult
    from ...engine.events import Event

_BAR_CELLS = 20
_TASKS_SHOWN = 8
_MAX_HIGHLIGHTED_CHARS = 100_000
_FENCED = re.compile(r"^(`{3,})([^`\n]*)\n(.*?)(?:^\1`*[ \t]*$|\Z)", re.DOTALL | re.MULTILINE)
_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def follow_turn(events: "AsyncIterator[Event]", as_json: bool) -> "CodingResult":
    """Show a turn as it runs. If it fails, its text is still shown, since a tick is not undone."""
    text, doing = "", ""

    def tail() -> Text:
        lines = _highlighted(text).split("\n", allow_blank=True)[-max(out.height - 3, 1) :]
        shown = Text("\n", no_wrap=True, overflow="ellipsis").join(lines)
        return shown.append(f"\n{doing}", style="cyan")

    async def watch(live: bool) -> "CodingResult":
        nonlocal text, doing
        async for event in events:
            if event.type == "result":
                return event.result
            if event.type == "text":
                text = event.text if event.replace else text + event.text
            elif event.status not in ("completed", "passed") and event.name != "recall":
                doing = plain(f"> {event.name}" + f": {event.status}" * (event.status != "started"))
                if not live:
                    err.print(doing, style="cyan")
        raise AssertionError

    try:
        with _live(tail) if out.is_terminal and not as_json else contextlib.nullcontext() as live:
            return asyncio.run(watch(live is not None))
    except BaseException:
        if text:
            err.print(_highlighted(text))
        raise


def show_turn(result: "CodingResult", as_json: bool, progress: str | None = None) -> None:
    if as_json:
        print_json(result)
        return
    out.print(_highlighted(result.response))
    if result.plan:
        show_progress(result, progress)
    for warning in result.warnings:
        err.print(plain(warning), style="yellow")
    err.print(f"\nrun {result.run_id}: {summary(result.usage)}", style="dim")


def show_progress(result: "CodingResult", title: str | None = None) -> None:
    tasks, done = result.plan, sum(task.done for task in result.plan)
    filled = _BAR_CELLS * done // len(tasks)
    bar = Text.assemble(("#" * filled, "green"), ("." * (_BAR_CELLS - filled), "dim"))
    out.print(Text.assemble("\n", (title or f"{done}/{len(tasks)}", "bold"), "  ", bar))
    waiting = (n for n, task in enumerate(tasks) if task.id == result.task or not task.done)
    start = max(0, min(next(waiting, len(tasks)) - 2, len(tasks) - _TASKS_SHOWN))
    for task in tasks[start : start + _TASKS_SHOWN]:
        current = task.id == result.task
        line = f"{'>' if current else ' '} [{'X' if task.done else ' '}] {one_line(task.id, 120)}"
        out.print(line, style="bold cyan" if current else "dim" if task.done else None)


def _highlighted(markdown: str) -> Text:
    """The text itself, with its fenced code coloured. Rendering it as Markdown would drop tags
    such as <template>, and pad lines that people copy."""
    from rich.syntax import Syntax

    source = _visible(markdown)
    text = Text(source)
    for block in _FENCED.finditer(source):
        text.stylize("dim", block.start(), block.start(3))
        text.stylize("dim", block.end(3), block.end())
        if len(block[3]) <= _MAX_HIGHLIGHTED_CHARS:
            syntax = Syntax("", block[2].strip() or "text", theme="ansi_dark", tab_size=0)
            for start, end, style in syntax.highlight(block[3]).spans:
                text.stylize(style, block.start(3) + start, min(block.start(3) + end, block.end(3)))
    return text


def _visible(text: str) -> str:
    """Spell out control and text-direction characters, so that a reviewer sees them in a diff."""
    unmarked = text.replace("\r\n", "\n").replace("\ufeff", "")
    return _HIDDEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", unmarked)


@contextlib.contextmanager
def _live(render: Callable[[], Text]) -> Iterator[object]:
    from rich.live import Live

    with Live(console=out, get_renderable=render, transient=True, refresh_per_second=8) as live:
        yield live
