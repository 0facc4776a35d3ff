"""Many rows through one crew, each as a run of its own.

A row's run id is a hash of the batch and the row, so the journal alone says what is left to do.
The rows wait in a temporary file, so memory does not grow with their number.
"""

import contextlib
import json
import sqlite3
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Generic, Literal, overload

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict
from pydantic_core import to_json

from ...config.placeholders import fill, names_in
from ...config.schema import suggest
from ...config.settings import DEFAULT_TENANT
from ...db.records import ANSWERED, PAUSED
from ...db.runs import find_run, read_charges
from ...engine import runner as engine
from ...engine.budget import Budget, Charge, SharedBudget, Spent, require_room
from ...engine.checks import as_text, check_budget, check_id, check_timeout
from ...engine.loop import engine_loop, resumable
from ...engine.run import AttemptOptions
from ...engine.store import Store
from ...errors import (
    CrewyardError,
    MissingKeyError,
    ModelAuthError,
    RunConflictError,
    StorageError,
    UsageError,
)
from ...util.hashing import canonical_json, digest
from ..data_shape import described
from .request import RunOptions
from .result import RunResult, T, stored_result
from .runner import BaseRunner, CrewRunner

MAX_ROWS = 1_000_000
MAX_CONCURRENCY = 1000
_PAGE = 100
# Every later row would fail in the same way.
_END_THE_BATCH = (MissingKeyError, ModelAuthError, StorageError)

Row = str | Mapping[str, Any]


class BatchRow(BaseModel, Generic[T]):
    model_config = ConfigDict(frozen=True)

    index: int
    """Its place among the rows, from 0."""
    row: Any
    status: Literal[
        "completed",
        "needs_clarification",
        "awaiting_approval",
        "awaiting_input",
        "failed",
        "not_run",
    ]
    run_id: str | None = None
    result: RunResult[T] | None = None
    error: str | None = None
    error_code: str | None = None

    @property
    def response(self) -> str | None:
        return self.result and self.result.response

    @property
    def output(self) -> T | None:
        return self.result and self.result.output


@dataclass(frozen=True, slots=True)
class BatchProgress:
    total: int
    ended: int = 0
    """Rows that are finished, paused or failed."""
    failed: int = 0
    reused: int = 0
    """Rows that had a result already."""
    cost_usd: float = 0.0
    """Of the whole batch, earlier tries included. Some may be estimated."""


class Batch(Sequence[BatchRow[T]]):
    """The rows' results, in the rows' order. Each is read from the database as it is needed."""

    def __init__(self, runner: BaseRunner, spool: "_Spool", output_type: Any) -> None:
        self._runner, self._spool, self._output_type = runner, spool, output_type

    def __len__(self) -> int:
        return self._spool.count

    @overload
    def __getitem__(self, index: int) -> BatchRow[T]: ...
    @overload
    def __getitem__(self, index: slice) -> list[BatchRow[T]]: ...
    def __getitem__(self, index: int | slice) -> BatchRow[T] | list[BatchRow[T]]:
        if isinstance(place := range(len(self))[index], range):
            return [self[each] for each in place]
        run_id, row, code, error = self._spool.at(place)
        with self._runner.database.read() as connection:
            record = find_run(connection, run_id, None)
        known = {"index": place, "row": row, "run_id": record and run_id}
        try:
            if record and record.status in (*ANSWERED, *PAUSED):
                result = stored_result(record, self._output_type)
                return BatchRow(**known, status=result.status, result=result)
        except CrewyardError as fault:
            code, error = fault.code, str(fault)
        status = "not_run" if record is None and code in (None, "budget_exceeded") else "failed"
        return BatchRow(**known, status=status, error=error, error_code=code)


@dataclass(frozen=True)
class BatchRun:
    runner: BaseRunner
    batch_id: str | None
    options: RunOptions
    """For every row. Its message, if it has one, is a template over the columns."""
    attempt: AttemptOptions
    budget: Budget | None
    concurrency: int

    def execute(
        self,
        rows: Iterable[Row | UsageError],
        on_progress: Callable[[BatchProgress], object] | None,
    ) -> Batch[Any]:
        """It blocks. A `UsageError` among the rows stands for one that could not be read."""
        self._check(rows)
        options = self.options
        schema = None if options.output_type is None else described(options.output_type)[0]
        asked = (options.message, options.inputs, schema, options.user_agent, options.user_id)
        key = digest(canonical_json([self._tenant_id, self.batch_id or uuid.uuid4().hex]))
        with self._alone(key) if self.batch_id else contextlib.nullcontext():
            spool = _Spool(rows, key + as_text(list(asked)))
            shared = SharedBudget(self.budget or Budget(), self._spent_before(spool))
            self._run_all(spool, shared, on_progress or (lambda _: None))
        return Batch(self.runner, spool, options.output_type)

    @property
    def _tenant_id(self) -> str:
        return self.options.tenant_id or DEFAULT_TENANT

    def _check(self, rows: object) -> None:
        if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
            raise UsageError("rows must be a list or an iterator, of messages or of mappings.")
        if not (type(self.concurrency) is int and 0 < self.concurrency <= MAX_CONCURRENCY):
            raise UsageError(f"concurrency must be a whole number from 1 to {MAX_CONCURRENCY:,}.")
        check_id("batch_id", self.batch_id)
        check_id("tenant_id", self.options.tenant_id)
        check_budget(self.budget)
        check_timeout(self.attempt.timeout)

    @contextlib.contextmanager
    def _alone(self, key: str) -> Iterator[None]:
        lock = FileLock(self.runner.settings.home / "batches" / f"{key}.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise RunConflictError(f'The batch "{self.batch_id}" is running already.') from None
        except OSError as error:
            raise StorageError(f"Cannot write {lock.lock_file}: {error.strerror}.") from None
        try:
            yield
        finally:
            lock.release()

    def _spent_before(self, spool: "_Spool") -> Spent:
        spent, ids = Spent(), (run_id for _, run_id, _, _ in spool)
        while page := list(islice(ids, _PAGE)):
            with self.runner.database.read() as connection:
                charges = list(read_charges(connection, page))
            for _, charge in charges:
                spent.add(Charge.from_json(charge))
        return spent

    def _run_all(
        self, spool: "_Spool", shared: SharedBudget, report: Callable[[BatchProgress], object]
    ) -> None:
        progress, waiting = BatchProgress(spool.count), iter(spool)
        running: dict[Future[bool | Exception], int] = {}
        report(replace(progress, cost_usd=shared.spent.cost_usd))
        try:
            while True:
                for index, run_id, row, fault in islice(waiting, self.concurrency - len(running)):
                    running[engine_loop.submit(self._outcome(run_id, row, fault, shared))] = index
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    index, outcome = running.pop(future), future.result()
                    if isinstance(outcome, _END_THE_BATCH):
                        raise outcome
                    if isinstance(outcome, Exception):
                        spool.note_failure(index, outcome)
                    progress = BatchProgress(
                        progress.total,
                        progress.ended + 1,
                        progress.failed + isinstance(outcome, Exception),
                        progress.reused + (outcome is True),
                        shared.spent.cost_usd,
                    )
                    report(progress)
        finally:
            for future in running:
                future.cancel()

    async def _outcome(
        self, run_id: str, row: Any, fault: str | None, shared: SharedBudget
    ) -> bool | Exception:
        """An error is returned: asyncio would log one that is raised after the batch has ended."""
        try:
            return UsageError(fault) if fault else await self._run_row(run_id, row, shared)
        except Exception as error:
            return error

    async def _run_row(self, run_id: str, row: Any, shared: SharedBudget) -> bool:
        """Return True if it had a result already."""
        resumable.set([])  # Ctrl-C must leave the run to be resumed, and not cancel it for good
        runner, store = self.runner, Store.of(self.runner.database)
        await store.settle(run_id)
        record = await store.read(lambda c: find_run(c, run_id, None))
        if record and record.status in (*ANSWERED, *PAUSED):
            return True
        require_room(shared.budget, shared.spent, "The batch's")
        given = self.attempt
        attempt = replace(given, shared_budget=shared, began=time.monotonic())
        if record:
            await engine.resume(runner, run_id, self._tenant_id, None, attempt)
        else:
            new = await runner.prepare(self._options_for(row))
            request = new.request | {"batch_id": self.batch_id}
            await engine.start(runner, replace(new, run_id=run_id, request=request), attempt)
        return False

    def _options_for(self, row: Any) -> RunOptions:
        options = self.options
        if not isinstance(row, str | dict):
            raise UsageError(f"A row is a message or a mapping, and not {type(row).__name__}.")
        cells = {"message": row} if isinstance(row, str) else row
        cells = {name: "" if value is None else value for name, value in cells.items()}
        user_id = as_text(cells.get("user_id", "")) or options.user_id
        inputs = {**(options.inputs or {}), **{n: v for n, v in cells.items() if n != "message"}}
        return replace(options, message=self._message_of(cells), inputs=inputs, user_id=user_id)

    def _message_of(self, cells: dict[str, Any]) -> str | None:
        texts = {name: as_text(value) for name, value in cells.items()}
        if template := self.options.message:
            if missing := next((name for name in names_in(template) if name not in texts), None):
                raise UsageError(f'The row has no column "{missing}".{suggest(missing, texts)}')
            return fill(template, texts)
        if named := next((name for name in texts if name.lower() == "message"), None):
            return texts[named]
        if not (isinstance(self.runner, CrewRunner) and self.runner.base.template.needs_message):
            return None
        lines = [f"{name}: {text}" for name, text in texts.items() if text and name != "user_id"]
        return next(iter(texts.values())) if len(texts) == 1 else "\n".join(lines)


class _Spool:
    """The rows, each with the id of its run, in a temporary database that SQLite deletes."""

    def __init__(self, rows: Iterable[Row | UsageError], salt: str) -> None:
        self._database, self._lock = sqlite3.connect("", check_same_thread=False), threading.Lock()
        weakref.finalize(self, self._database.close)
        self.count = 0
        self._run("PRAGMA cache_size = -512")
        self._run("CREATE TABLE rows (place INTEGER PRIMARY KEY, run_id, body, code, error)")
        self._run("CREATE TABLE seen (hash PRIMARY KEY, times) WITHOUT ROWID")
        for row in rows:
            if self.count == MAX_ROWS:
                raise UsageError(f"A batch takes at most {MAX_ROWS:,} rows. Split it.")
            self._add(row, salt)

    def __iter__(self) -> Iterator[tuple[int, str, Any, str | None]]:
        for place in range(self.count):
            run_id, row, _, error = self.at(place)
            yield place, run_id, row, error

    def at(self, place: int) -> tuple[str, Any, str | None, str | None]:
        """The run's id, the row, and the code and message of its failure."""
        query = "SELECT run_id, body, code, error FROM rows WHERE place = ?"
        run_id, body, code, error = self._run(query, place)
        return run_id, json.loads(body), code, error

    def note_failure(self, place: int, error: BaseException) -> None:
        failure = ("internal", type(error).__name__)
        failure = (error.code, str(error)) if isinstance(error, CrewyardError) else failure
        self._run("UPDATE rows SET code = ?, error = ? WHERE place = ?", *failure, place)

    def _add(self, row: Row | UsageError, salt: str) -> None:
        body, fault = "null", str(row) if isinstance(row, UsageError) else None
        try:
            value = dict(row) if isinstance(row, Mapping) else row
            body = body if fault else to_json(value, inf_nan_mode="null").decode()
        except ValueError as error:
            fault = f"The row cannot be stored as JSON: {as_text(error)[:200]}"
        # By its content and not its place, so that rows can be added, removed and sorted.
        key = digest(salt + canonical_json(json.loads(body)))
        self._run(
            "INSERT INTO seen VALUES (?, 1) ON CONFLICT (hash) DO UPDATE SET times = times + 1", key
        )
        [times] = self._run("SELECT times FROM seen WHERE hash = ?", key)
        values = (self.count, digest(f"{key}/{times}")[:23], body, fault and UsageError.code, fault)
        self._run("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", *values)
        self.count += 1

    def _run(self, statement: str, *values: object) -> Any:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            raise StorageError(f"The batch's temporary file cannot be used: {error}.") from None
