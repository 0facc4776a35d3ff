"""Every call that a tuning has paid for, in a file beside its cases, and its budget.

The optimiser is seeded, so to resume is to start again from the top, with this answering.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import date
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ..db.records import Entry
from ..engine.budget import Budget, Charge, Spent, Usage
from ..errors import BudgetExceededError, StorageError
from .recording import RecordedCall, entries_of, recorded_call
from .replay import workbench_prompt


class _Line(BaseModel):
    tuning: str
    """A hash of what is being tuned. Another tuning may use the call, but has not paid for it."""
    subject: str
    today: date
    call: RecordedCall


class TuneJournal:
    def __init__(self, path: Path, tuning: str) -> None:
        self.path, self._tuning, self.today = path, tuning, date.today()
        self.spent, self.usage = Spent(), Usage()
        """Over all tries at this tuning."""
        self.limit = Budget()
        self.stand_ins: Counter[str] = Counter()
        self._calls: dict[str, list[Entry]] = defaultdict(list)
        self._in_flight: dict[int, float] = {}
        try:
            path.touch(0o600)
            with path.open("rb") as file:
                for line in file:
                    self._read(line)
        except OSError as error:
            raise StorageError(f"Cannot use {path}: {error.strerror}.") from None

    def entries(self, subject: str) -> list[Entry]:
        return list(self._calls[subject])

    def admit(self, entry: Entry, cost_of: Callable[[Entry], float | None]) -> None:
        """Raise unless the budget has room for this call, beside those in flight."""
        if entry.kind != "model":
            return
        calls, dollars = self.limit.model_calls, self.limit.cost_usd
        cost = 0 if dollars is None else cost_of(entry) or 0
        if calls is not None and self.spent.model_calls + len(self._in_flight) >= calls:
            raise BudgetExceededError("The budget of model calls is used up.")
        if (
            dollars is not None
            and self.spent.cost_usd + sum(self._in_flight.values()) + cost > dollars
        ):
            raise BudgetExceededError("The budget in dollars is used up.")
        self._in_flight[id(entry)] = cost

    def settle(self) -> None:
        """Nothing is in flight. A call that failed before it was sent is never saved."""
        self._in_flight.clear()

    def save(self, subject: str, entry: Entry) -> None:
        self._in_flight.pop(id(entry), None)
        if entry.kind == "tool" and (entry.result or {}).get("output") == workbench_prompt(
            "stand_in"
        ):
            self.stand_ins[entry.name] += 1
        elif entry.status == "done" or entry.kind == "model":
            call = recorded_call(entry, whole=False)
            line = _Line(tuning=self._tuning, subject=subject, today=self.today, call=call)
            try:
                with self.path.open("ab") as file:
                    # It begins a new line, in case the last was cut short by a crash.
                    file.write(b"\n" + line.model_dump_json().encode())
            except OSError as error:
                raise StorageError(f"Cannot write {self.path}: {error.strerror}.") from None
            self._add(line)

    def _read(self, text: bytes) -> None:
        try:
            line = _Line.model_validate_json(text)
        except ValidationError:
            return
        self._add(line)
        self.today = line.today  # prompts have the date, and must not change overnight

    def _add(self, line: _Line) -> None:
        call, known = line.call, self._calls[line.subject]
        same = [
            e
            for e in known
            if (e.request_hash, e.occurrence) == (call.request_hash, call.occurrence)
        ]
        # A reply is stored again, as failed, if it has the wrong shape twice. It has been counted,
        # and it stays, so that a resumed tuning takes the same path.
        if same and call.status != "done":
            return
        if call.status == "done":
            known += entries_of([call])
        if call.kind == "model" and line.tuning == self._tuning:
            for charge in map(Charge.from_json, call.result.get("charges", ())):
                self.spent.add(charge)
                self.usage += charge.usage
