"""One intercepted call. The engine's loop decides whether it is to be made. If so, it is made on
the project's own thread, since its code may depend on that thread."""

import asyncio
import contextlib
import json
import select
import sys
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future, InvalidStateError
from dataclasses import replace
from typing import Any

from ....db.records import Entry
from ....engine.loop import in_pool
from ....util.hashing import canonical_json, digest
from .scope import RunStopped, Scope, entered
from .values import decode, encode, encode_exactly, plain

_PIPE_WAIT_SECONDS = 1.0


class Call(ABC):
    """`work` is the real call. It is given no arguments, and is not made on a replay."""

    entry: Entry

    def __init__(self, scope: Scope, name: str) -> None:
        self.scope, self.project, self.name = scope, scope.project, name
        self.value: Any = None
        self.error: BaseException | None = None
        self._to_be_made: Future[bool] = _uncancellable()
        self.made: Future[None] = _uncancellable()

    def make(self, work: Callable[[], Any]) -> Any:
        if self.project.has_completed(self.name):
            return work()
        done = self._begin()
        with self._noting_interruption():
            if self._to_be_made.result():
                with self._making():
                    self.value = work()
        return self._outcome(done)

    async def amake(self, work: Callable[[], Awaitable[Any]]) -> Any:
        if self.project.has_completed(self.name):
            return await work()
        done = self._begin()
        with self._noting_interruption():
            if await asyncio.wrap_future(self._to_be_made):
                with self._making():
                    self.value = await work()
        await asyncio.wait([asyncio.wrap_future(done)])
        return self._outcome(done)

    @abstractmethod
    async def journal(self) -> None:
        """On the engine's loop: set `entry`, and if need be `ask_project` and store the outcome."""

    @abstractmethod
    def replayed(self) -> Any:
        """Return or raise what the entry holds."""

    def prepare_outcome(self) -> None:
        """Called on the project's thread once `value` or `error` is set."""
        return

    def inner_scope(self) -> Scope:
        return replace(self.scope, within=self.name, model_call=None, in_agent=False)

    def ask_project(self) -> Future[None]:
        """Have the call made. The future ends when `value` or `error` is set."""
        try:
            self._to_be_made.set_result(True)
        except InvalidStateError:
            self._end(RunStopped())
        return self.made

    def _begin(self) -> Future[bool]:
        done = self.project.on_engine(self.journal())
        done.add_done_callback(lambda _: _set(self._to_be_made, False))
        return done

    @contextlib.contextmanager
    def _making(self) -> Iterator[None]:
        with entered(self.inner_scope()):
            try:
                yield
            except Exception as error:
                self.error = error
            self.prepare_outcome()
        _set(self.made, None)

    @contextlib.contextmanager
    def _noting_interruption(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._end(error)
            raise

    def _end(self, error: BaseException) -> None:
        self.error = error
        _set(self.made, None)

    def _outcome(self, done: Future[bool]) -> Any:
        self.project.result_of(done)
        if not self._to_be_made.result():
            try:
                return self.replayed()
            except Exception as error:
                self.error = error
        if self.error is None:
            return self.value
        self.project.raised.append((self.error, self.entry))
        raise self.error


class RecordedRead(Call):
    """A call whose value is kept, and which is harmless to make again after a crash."""

    def __init__(self, scope: Scope, kind: str, name: str, request: Any) -> None:
        super().__init__(scope, name)
        self._kind, self._request, self._encoded = kind, plain(request), None

    async def journal(self) -> None:
        project = self.project
        self.entry = await project.matcher.entry(self.scope, self._kind, self.name, self._request)
        if self.entry.status != "done":
            project.require_going()
            await asyncio.wrap_future(self.ask_project())
            if self.error is None:
                self.entry.complete({"value": self._encoded})
                await project.run.journal.save(self.entry)

    def prepare_outcome(self) -> None:
        self._encoded = encode(self.value)

    def replayed(self) -> Any:
        return decode(self.entry.result["value"])


class Question(Call):
    """A question to a person. The run pauses, unless it may read the answer from its stdin."""

    def __init__(
        self,
        scope: Scope,
        name: str,
        question: str,
        output: Any = None,
        choices: Any = None,
        *,
        waits_for_pipe: bool = False,
    ) -> None:
        """`output` is what the person is asked about. With `waits_for_pipe`, a stdin that is no
        terminal is read even if nothing has come down it yet."""
        super().__init__(scope, name)
        asked = plain({"output": output, "question": question, "choices": choices})
        self._asked = {key: value for key, value in asked.items() if value}
        self._waits_for_pipe = waits_for_pipe

    async def journal(self) -> None:
        project = self.project
        self.entry = entry = await project.matcher.entry(
            self.scope, "input", self.name, self._asked
        )
        project.calls.append(entry)
        if entry.status == "done":
            return
        if project.owns_terminal and await in_pool("stdin", self._stdin_may_answer):
            project.require_going()
            await asyncio.wrap_future(self.ask_project())
            if self.error is None:
                entry.complete({"output": plain(self.value)})
                await project.run.journal.save(entry)
            if not isinstance(self.error, EOFError):
                return
        entry.status = "awaiting_input"
        await project.check_path(self.scope)
        await project.run.journal.save(entry)
        project.pause()

    def inner_scope(self) -> Scope:
        return replace(super().inner_scope(), is_asking=True)

    def replayed(self) -> Any:
        return self.entry.result["output"]

    def _stdin_may_answer(self) -> bool:
        try:
            waits = self._waits_for_pipe or sys.stdin.isatty()
            return waits or bool(select.select([sys.stdin], [], [], _PIPE_WAIT_SECONDS)[0])
        except (AttributeError, OSError, ValueError):  # it is closed, or no file
            return False


def first_inputs(scope: Scope, inputs: Any) -> Coroutine[Any, Any, dict[str, Any]] | None:
    """The work of finding a kickoff's inputs as they first were, if they hold a time or an id.

    Other inputs are never put back: the project may have moved on to another row of its data.
    """
    matcher = scope.project.matcher
    now = plain(inputs) if isinstance(inputs, dict) else {}
    volatile = {name: value for name, value in now.items() if matcher.is_volatile(value)}

    async def find() -> dict[str, Any]:
        others = {name: value for name, value in now.items() if name not in volatile}
        entry = await matcher.entry(scope, "inputs", digest(canonical_json(others))[:8], volatile)
        if entry.status != "done":
            entry.complete(encode_exactly({n: v for n, v in inputs.items() if n in volatile}))
            await scope.project.run.journal.save(entry)
        changed = first_values(entry, volatile).keys() & entry.result.keys()
        return inputs | {name: decode(entry.result[name]) for name in changed}

    return find() if volatile else None


def first_values(entry: Entry, encoded: dict[str, Any]) -> dict[str, Any]:
    """After a near match: the recorded request's values that differ from today's."""
    recorded = json.loads(entry.request)
    return {name: value for name, value in recorded.items() if encoded.get(name) != value}


def _uncancellable() -> Future[Any]:
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future


def _set(future: Future[Any], value: Any) -> None:
    with contextlib.suppress(InvalidStateError):
        future.set_result(value)
