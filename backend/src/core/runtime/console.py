"""Terminal input and output. Results go to stdout, and progress and errors to stderr."""

import codecs
import io
import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import typer
from pydantic_core import to_jsonable_python
from rich.cells import cell_len
from rich.console import Console

if TYPE_CHECKING:
    from rich.progress import Progress

# Markup is off, so that users' and models' text is printed as it is.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def tolerate_any_encoding() -> None:
    """A character that the console lacks is printed as an escape, and a byte that it cannot read
    as U+FFFD. Python's default is to raise."""
    for stream, errors in ((sys.stdout, "backslashreplace"), (sys.stdin, "replace")):
        if isinstance(stream, io.TextIOWrapper):
            with suppress(io.UnsupportedOperation):  # some of the input has been read
                stream.reconfigure(errors=errors)


def plain(text: str) -> str:
    """Remove control characters, with which a model or a document could control the terminal."""
    return _CONTROL.sub("", text)


def warn(text: str) -> None:
    err.print(plain(f"warning: {text}"), style="yellow")


@contextmanager
def logged_warnings_shown() -> Iterator[None]:
    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.name == "crewyard.progress":
                err.print(plain(self.format(record)))
            else:
                warn(self.format(record))

    logger, handler = logging.getLogger("crewyard"), Handler(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def print_json(value: Any) -> None:
    """JSON must be UTF-8. In any other encoding, only ASCII reads the same."""
    is_utf8 = codecs.lookup(sys.stdout.encoding or "utf-8").name == "utf-8"
    print(json.dumps(to_jsonable_python(value), ensure_ascii=not is_utf8, indent=2))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def money(usd: float | None) -> str:
    if usd is None:
        return "cost unknown"
    return f"${usd:.2f}" if usd == 0 or usd >= 1 else f"${usd:.6f}".rstrip("0").ljust(5, "0")


def one_line(text: str, width: int = 60) -> str:
    flat = " ".join(plain(text[: width * 20]).split())
    return flat if len(flat) <= width else f"{flat[: width - 1]}…"


def print_rows(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Aligned columns that are never wrapped or cut, so that an id can be copied."""
    table = [list(header), *([plain(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for index, row in enumerate(table):
        cells = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        )
        out.print("  ".join(cells).rstrip(), style="bold" if index == 0 else None)


def progress_bar() -> "Progress":
    from rich import progress

    return progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=err,
        transient=True,
        disable=not err.is_terminal,
    )


def confirm_spending(yes: bool) -> None:
    """Only a person at a terminal is asked."""
    if not yes and sys.stdin.isatty() and err.is_terminal:
        typer.confirm("Go on?", default=True, abort=True, err=True)


def read_line(prompt: str) -> str | None:
    """None at the end of input. At a terminal, Ctrl-C only clears the line."""
    try:
        if sys.stdin.isatty() and sys.stdout.isatty():
            _enable_line_editing()
            return input(prompt).strip()
        err.print(prompt, end="")
        return input().strip()
    except EOFError:
        return None
    except KeyboardInterrupt:
        if not sys.stdin.isatty():
            raise
        err.print()
        return ""


def _enable_line_editing() -> None:
    if sys.platform != "win32":
        import readline  # noqa: F401
