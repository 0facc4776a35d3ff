"""A tenant's past runs, as a client sees them. Everything here blocks."""

from ...db.database import Database
from ...db.records import RunRecord
from ...engine.history import RunReport, report_run, report_runs
from ...engine.lifecycle import require_run
from .library import Library
from .public import public_report


def record_of(database: Database, run_id: str, tenant_id: str) -> RunRecord:
    with database.read() as connection:
        return require_run(connection, run_id, tenant_id)


def read_run(library: Library, run_id: str, tenant_id: str) -> RunReport:
    return public_report(report_run(library.database, run_id, tenant_id), library.settings)


def read_runs(
    library: Library,
    tenant_id: str,
    limit: int,
    *,
    session_id: str | None = None,
    scenario: str | None = None,
    status: str | None = None,
) -> list[RunReport]:
    """Newest first."""
    filters = {"session_id": session_id, "scenario": scenario, "statuses": status and [status]}
    found = report_runs(library.database, limit, tenant_id=tenant_id, **filters)
    return [public_report(report, library.settings) for report in found]
