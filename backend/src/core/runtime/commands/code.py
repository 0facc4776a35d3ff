"""The `code` command: one turn of the coding assistant, or an interactive session."""

import io
import os
import re
import select
import shlex
import stat
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from ...errors import CrewyardError
from ..console import err, plain, print_json, read_line
from ..options import Json, Model, Tenant, Timeout, settings_beside
from ..views.coding import follow_turn, show_progress, show_turn

if TYPE_CHECKING:
    from ...coding.assistant import CodingAssistant
    from ...coding.state import CodingResult

_QUIT = ("/quit", "/exit", "quit", "exit", "退出")
_TRIPLE_QUOTE = '"""'
_PASTE_SECONDS, _QUIET_SECONDS = 0.02, 3
_COLOURS = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


def register(app: typer.Typer) -> None:
    app.command()(code)


def code(
    message: Annotated[
        str | None, typer.Argument(help='A request, feedback or "next". Without it, talk on.')
    ] = None,
    project: Annotated[Path, typer.Option(metavar="DIR", help="The project's folder.")] = Path(),
    language: Annotated[
        str | None, typer.Option(help="The programming language, or auto. It is remembered.")
    ] = None,
    response_language: Annotated[
        str | None, typer.Option(help="en, zh, a language's name, or auto. It is remembered.")
    ] = None,
    save_diff: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save the draft's diff; with no message, the last one."),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(
            help="The config folder. Default: CREWYARD_CONFIG_DIR, or ./configs unless that is "
            "in the project or its repository."
        ),
    ] = None,
    collection: Annotated[
        str | None, typer.Option(help="A knowledge collection, such as your conventions.")
    ] = None,
    model: Model = None,
    tenant: Tenant = None,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Plan and draft a change to a project. You apply it, task by task."""
    from ...coding.assistant import CodingAssistant, check_diff_path
    from ...coding.runner import require_project

    config_dir = settings_beside(require_project(project), config).config_dir
    assistant = CodingAssistant(
        project,
        model=model,
        language=language,
        response_language=response_language,
        config_dir=config_dir,
        tenant_id=tenant,
        collection=collection,
    )
    terminal = _Terminal(assistant, timeout, as_json, message or "")
    if config_dir is None and Path("configs/coding").is_dir():
        terminal.notify("configs_unread", "yellow")
    if save_diff:
        check_diff_path(save_diff.expanduser())
    if message is not None or not save_diff:
        message = terminal.with_piped_text(message)
    if message is not None:
        draft = terminal.turn(message).draft
        if draft and draft.diff and save_diff:
            terminal.save(save_diff)
        elif draft and draft.diff:
            terminal.notify(
                "how_to_save", how=f"crewyard code {_own_options(project, tenant)}--save-diff FILE"
            )
        elif save_diff:
            terminal.notify("nothing_to_save", "yellow")
    elif save_diff:
        saved = terminal.save(save_diff)
        if as_json:
            print_json(saved)
    else:
        terminal.interact()


@dataclass
class _Terminal:
    assistant: "CodingAssistant"
    timeout: float | None
    as_json: bool
    message: str = ""

    def with_piped_text(self, message: str | None) -> str | None:
        """What is piped in is part of one message, unless it is a script with commands in it."""
        from ...coding.assistant import is_command
        from ...engine.checks import MAX_MESSAGE_CHARS
        from ...thought.task_types import clip_middle

        def is_scripted(line: str) -> bool:
            is_own = (
                re.match(rf"{_TRIPLE_QUOTE}|/(?:\w+$|save |保存 )", line) or line.lower() in _QUIT
            )
            return bool(is_own or (line[:1].strip() and is_command(self.assistant, line)))

        if not _is_piped():
            return message
        waiting = threading.Timer(_QUIET_SECONDS, self.notify, ["reading_input"])
        waiting.start()
        try:
            if hasattr(sys.stdin, "reconfigure"):
                cast(Any, sys.stdin).reconfigure(errors="replace")
            text = _COLOURS.sub("", sys.stdin.read())
        finally:
            waiting.cancel()
        if message is None and (
            not text.strip() or any(is_scripted(n.rstrip()) for n in text.split("\n"))
        ):
            sys.stdin = io.StringIO(text)
            return None
        piped = clip_middle(text.strip(), MAX_MESSAGE_CHARS // 2)
        return "\n\n".join(filter(None, (message, piped)))

    def interact(self) -> None:
        if not self.as_json and (current := self.assistant.run("plan")).plan:
            show_progress(current, self._progress(current))
        self.notify("help")
        failed = False
        while (message := _read_message()) is not None and message.lower() not in _QUIT:
            try:
                self._handle(message)
            except KeyboardInterrupt:
                self.notify("cancelled", "yellow")
            except CrewyardError as error:
                err.print(plain(str(error)), style="red")
                failed = True
        if failed and not sys.stdin.isatty():
            raise typer.Exit(1)

    def turn(self, message: str) -> "CodingResult":
        self.message = message
        result = follow_turn(self.assistant.stream(message, timeout=self.timeout), self.as_json)
        show_turn(result, self.as_json, self._progress(result))
        return result

    def save(self, path: Path) -> dict[str, object]:
        from ...coding.assistant import stale_files

        draft, where = self.assistant.save_diff(path), path.expanduser().resolve()
        away = [] if self.assistant.project == Path.cwd() else ["-C", str(self.assistant.project)]
        self.notify("saved", task=draft.task, how=shlex.join(["git", *away, "apply", str(where)]))
        if stale := stale_files(self.assistant):
            self.notify("stale", "yellow", files=", ".join(stale))
        return {"task": draft.task, "path": str(where), "files": draft.files, "stale": stale}

    def notify(self, name: str, style: str = "dim", **values: object) -> None:
        err.print(plain(self._notice(name, **values)), style=style)

    def _handle(self, message: str) -> None:
        if saving := re.fullmatch(r"/(?:save|保存)\s+(.+)", message):
            self.save(Path(saving[1].strip("\"'")))
        elif not message or re.fullmatch(
            r"/(?!(?:next|continue|plan|wishes|pins|unpin|下一步|继续|计划)$)\w*|help|帮助", message
        ):
            self.notify("help")
        elif (draft := self.turn(message).draft) and draft.diff:
            self.notify("how_to_save", how="/save FILE")

    def _progress(self, result: "CodingResult") -> str:
        done = sum(task.done for task in result.plan)
        return self._notice("progress", done=done, total=len(result.plan))

    def _notice(self, name: str, **values: object) -> str:
        from ...coding.assistant import notice

        return notice(self.assistant, name, self.message, **values)


def _read_message() -> str | None:
    """Read one message. Lines that are pasted together, or in triple quotes, make one message."""
    typed_ahead = _has_input(0)
    if (first := read_line("\ncode> ")) is None:
        return None
    lines, quoted = [first.removeprefix(_TRIPLE_QUOTE)], first.startswith(_TRIPLE_QUOTE)

    def has_more() -> bool:
        if quoted:
            return not lines[-1].rstrip().endswith(_TRIPLE_QUOTE)
        return not typed_ahead and _has_input(_PASTE_SECONDS)

    try:
        while has_more():
            # `read_line` would drop the indentation.
            lines.append(input("... " if sys.stdout.isatty() else ""))
    except EOFError:
        pass
    except KeyboardInterrupt:
        return ""
    text = "\n".join(lines).strip()
    return text.removesuffix(_TRIPLE_QUOTE).strip() if quoted else text


def _is_piped() -> bool:
    """From a pipe or a file. A socket, which some programs give their children, may never end."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (OSError, ValueError, AttributeError):
        return isinstance(sys.stdin, io.StringIO)
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)


def _has_input(seconds: float) -> bool:
    at_a_terminal = sys.platform != "win32" and sys.stdin.isatty()
    return at_a_terminal and bool(select.select([sys.stdin], [], [], seconds)[0])


def _own_options(project: Path, tenant: str | None) -> str:
    given = {"--project": None if project == Path() else project, "--tenant": tenant}
    return "".join(f"{name} {shlex.quote(str(value))} " for name, value in given.items() if value)
