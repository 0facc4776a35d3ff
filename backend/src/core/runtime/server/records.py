"""A tenant's past runs, as a client sees them. Everything here blocks."""

import json
from itertools import islice

from sqlalchemy import select

from ...config.hashing import canonical_json
from ...db.database import Database
from ...db.records import RunRecord
from ...db.tables.journal import runs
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
    if scenario is None:
        filters = {"session_id": session_id, "statuses": status and [status]}
        found = report_runs(library.database, limit, tenant_id=tenant_id, **filters)
        return [public_report(report, library.settings) for report in found]
    columns = {"tenant_id": tenant_id, "session_id": session_id, "status": status}
    named = runs.c.request.contains(f'"scenario":{canonical_json(scenario)}', autoescape=True)
    query = select(runs.c.id, runs.c.request).where(named).order_by(runs.c.created_at.desc())
    with library.database.read() as connection:
        chosen = query.filter_by(**{name: v for name, v in columns.items() if v is not None})
        with connection.execute(chosen) as rows:
            # An input may be named "scenario" too.
            ours = (row.id for row in rows if json.loads(row.request).get("scenario") == scenario)
            ids = list(islice(ours, limit))
    return [read_run(library, run_id, tenant_id) for run_id in ids]
