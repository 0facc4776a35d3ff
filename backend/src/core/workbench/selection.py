"""Which past runs a command works on."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from ..db.feedback import Rating
from ..db.records import ANSWERED, RunRecord, RunStatus
from ..db.run_lists import list_runs
from ..db.runs import as_shown
from ..engine.lifecycle import require_run
from ..errors import UsageError


@dataclass(frozen=True)
class RunFilter:
    """All that is given must hold."""

    last: int = 10
    tenant_id: str | None = None
    ids: Sequence[str] = ()
    session_id: str | None = None
    intent: str | None = None
    version: int | None = None
    rating: Rating | None = None
    scenario: str | None = None
    """An empty one stands for the runs that had none."""
    statuses: Sequence[RunStatus] = ANSWERED

    @property
    def count(self) -> int:
        return len(self.ids) or self.last

    @property
    def is_narrow(self) -> bool:
        return any((self.session_id, self.intent, self.version, self.rating, self.scenario))

    def find(self, connection: Connection, kind: str, spare: int = 0) -> list[RunRecord]:
        """Newest first, with so many more than were asked for."""
        if not self.ids:
            return list_runs(
                connection,
                self.last + spare,
                tenant_id=self.tenant_id,
                session_id=self.session_id,
                statuses=self.statuses,
                kind=kind,
                scenario=self.scenario,
                version=self.version,
                rating=self.rating,
                keep=self._fits,
            )
        if self.is_narrow:
            raise UsageError("Choose runs either by their ids or by what they were, not both.")
        named = [require_run(connection, key, self.tenant_id) for key in dict.fromkeys(self.ids)]
        for run in (run for run in as_shown(connection, named) if run.status not in self.statuses):
            raise UsageError(f"Run {run.id} is {run.status}, so it has no answer to compare.")
        return [run for run in named if run.kind == kind]

    def _fits(self, run: RunRecord) -> bool:
        intent = ((run.result or {}).get("intent") or {}).get("type")
        return self.intent in (None, intent)
