"""`crewyard exec`: a project's own entry point, run as Python would run it, in this process."""

import asyncio
import contextlib
import importlib
import importlib.util
import inspect
import io
import json
import os
import runpy
import shlex
import signal
import sys
import threading
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

import dotenv

from ....config.initial.init_data import open_database
from ....config.settings import Settings
from ....db.catalog import read_catalog
from ....engine.loop import engine_loop
from ....errors import UsageError
from ....util.hashing import digest
from ....util.text import read_text, write_text
from .. import adapter
from ..request import RunOptions
from .project_run import Project
from .runner import ProjectRunner, tool_names

T = TypeVar("T")

EXEC = "exec"
MAX_ENV_BYTES = 2**20

# How long a project gets to notice that its run has ended, before it is interrupted.
_GRACE_SECONDS = 1.0


@dataclass(frozen=True)
class EntryPoint:
    target: str
    """A script, a module, or `module:function`."""
    folder: Path
    """The working folder."""

    @property
    def name(self) -> str:
        return shlex.join([str(self.folder), self.target])

    @property
    def script(self) -> Path | None:
        path = self.folder / self.target
        return path if path.is_file() or self.target.endswith(".py") else None

    def options(self, arguments: Sequence[str], tenant_id: str | None) -> RunOptions:
        command = shlex.join([self.target, *arguments])
        return RunOptions(command, tenant_id=tenant_id, inputs={"args": shlex.join(arguments)})

    def remember(self, settings: Settings) -> None:
        """Note that the user has run this here. A database row alone never names code to run."""
        write_text(_note_of(self.name, settings), json.dumps([self.target, str(self.folder)]))

    @classmethod
    def remembered(cls, stored: Mapping[str, Any], settings: Settings) -> "EntryPoint | None":
        with contextlib.suppress(UsageError, ValueError):
            target, folder = json.loads(read_text(_note_of(stored["project"], settings), 2**16))
            return cls(target, Path(folder))
        return None


def exec_runner(
    entry: EntryPoint,
    settings: Settings,
    approval: Sequence[str] = (),
    idempotent: Sequence[str] = (),
    *,
    output_to_stderr: bool,
    name: str | None = None,
) -> ProjectRunner:
    """Hand this process to the project: its working folder, its `.env` and its modules."""
    rules = tool_names("--approval", approval), tool_names("--idempotent", idempotent)
    database = open_database(settings)
    _enter(entry)
    adapter.intercept()
    main_thread = _MainThread(output_to_stderr)
    project = Project(_Main(entry), read_catalog(database), None, *rules, launch=main_thread.launch)
    named = name or entry.name
    return ProjectRunner(
        settings, database, None, None, named, project, main_thread.wait, kind=EXEC
    )


def _note_of(name: str, settings: Settings) -> Path:
    return settings.home.absolute() / "exec" / f"{digest(name)[:32]}.json"


def _enter(entry: EntryPoint) -> None:
    try:
        os.chdir(entry.folder)
    except OSError as error:
        raise UsageError(f"Cannot enter the folder {entry.folder}: {error.strerror}.") from None
    script = entry.script
    if script and not script.is_file():
        raise UsageError(f'There is no script "{entry.target}" in {entry.folder}.')
    own = [script.parent] if script else []
    # `crewai run` installs the project, so its own package can be imported from anywhere.
    sys.path[:0] = map(str, (*own, entry.folder, entry.folder / "src"))
    package = entry.target.partition(":")[0].partition(".")[0]
    if not (script or (package.isidentifier() and importlib.util.find_spec(package))):
        raise UsageError(
            f'"{entry.target}" is neither a script nor a module that can be imported here. '
            "Name one as main.py, or as my_crew.main:run."
        )
    for path in (folder / ".env" for folder in dict.fromkeys((entry.folder, *own))):
        if path.is_file():
            try:
                dotenv.load_dotenv(stream=io.StringIO(read_text(path, MAX_ENV_BYTES)))
            except UsageError as error:
                raise UsageError(f"{path} {error}.") from None
            except ValueError as error:
                raise UsageError(f"{path} has a value that cannot be set here: {error}.") from None


class _Main:
    """Calls the entry point. The workbench calls it many times in one process."""

    def __init__(self, entry: EntryPoint) -> None:
        self._entry, self._modules = entry, set(sys.modules)

    def __call__(self, inputs: Mapping[str, Any]) -> Any:
        self._forget_the_projects_modules()
        os.chdir(self._entry.folder)
        before, sys.argv = sys.argv, [self._entry.target, *shlex.split(inputs.get("args", ""))]
        try:
            return self._call()
        except SystemExit as stop:
            if stop.code:
                raise
            return None
        finally:
            sys.argv = before

    def _call(self) -> Any:
        module, _, name = self._entry.target.partition(":")
        if script := self._entry.script:
            runpy.run_path(str(script), run_name="__main__")
        elif not name:
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        elif callable(function := getattr(importlib.import_module(module), name, None)):
            value = function()
            return asyncio.run(value) if inspect.iscoroutine(value) else value
        else:
            raise UsageError(f'The module {module} has no function "{name}".')
        return None

    def _forget_the_projects_modules(self) -> None:
        for name in sys.modules.keys() - self._modules:
            file = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or sys.prefix)
            installed = file.is_relative_to(sys.prefix) or "site-packages" in file.parts
            if file.is_relative_to(self._entry.folder) and not installed:
                del sys.modules[name]


class _MainThread:
    """The project's code runs on the main thread, where it may set signal handlers."""

    def __init__(self, output_to_stderr: bool) -> None:
        self._output_to_stderr = output_to_stderr
        self._jobs = SimpleQueue[Callable[[], None] | None]()

    def launch(self, work: Callable[[], T]) -> Future[T]:
        future, context = Future[T](), copy_context()
        future.set_running_or_notify_cancel()
        self._jobs.put(lambda: future.set_result(context.run(work)))
        return future

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """Like `engine_loop.wait`, while doing what is launched."""
        running = engine_loop.submit(work)
        # A project that makes no further call would never notice a deadline or a cancel.
        late = threading.Timer(_GRACE_SECONDS, os.kill, (os.getpid(), signal.SIGINT))
        late.daemon = True

        def interrupt(*_signal: object) -> None:
            running.cancel()
            raise KeyboardInterrupt

        running.add_done_callback(lambda _: (self._jobs.put(None), late.start()))
        usual = signal.signal(signal.SIGINT, interrupt)
        try:
            with _stdout_as_stderr() if self._output_to_stderr else contextlib.nullcontext():
                while job := self._jobs.get():
                    job()
        finally:
            late.cancel()
            signal.signal(signal.SIGINT, usual)
        if running.cancelled():
            raise KeyboardInterrupt
        return running.result()


@contextlib.contextmanager
def _stdout_as_stderr() -> Iterator[None]:
    """For the project's subprocesses too."""
    sys.stdout.flush()
    stdout, kept = sys.stdout, os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        sys.stdout = stdout
        stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)
