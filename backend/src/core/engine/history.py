"""Reports on past runs and their cost."""

import json
from collections import defaultdict
from typing import Any

from pydantic import BaseModel

from ..db import runs
from ..db.database import Database
from ..db.feedback import Feedback, read_feedback
from ..db.records import Entry, RunRecord, iso_time
from ..db.run_lists import list_runs
from ..db.spending import list_spending
from .budget import Usage
from .lifecycle import require_run


class CallReport(BaseModel):
    kind: str
    name: str
    status: str
    seconds: float | None
    usage: Usage | None
    request: Any
    result: Any


class StepReport(BaseModel):
    name: str
    status: str
    seconds: float | None = None
    usage: Usage = Usage()
    calls: list[CallReport] = []


class RunReport(BaseModel):
    run_id: str
    kind: str
    status: str
    tenant_id: str
    user_id: str | None = None
    session_id: str | None
    created_at: str
    request: dict[str, Any]
    result: dict[str, Any] | None
    error_code: str | None
    error: str | None
    version: int | None = None
    feedback: Feedback | None = None
    usage: Usage
    steps: list[StepReport]


class DayUsage(Usage):
    day: str
    tenant_id: str
    model: str
    unknown_cost_calls: int
    """Calls that were aborted, reported no usage or have no price. The sums lack them."""


class UsageReport(BaseModel):
    rows: list[DayUsage]
    total: Usage


def report_usage(database: Database, days: int, tenant_id: str | None) -> UsageReport:
    with database.read() as connection:
        found = list_spending(connection, days, tenant_id)
    for row in (row for row in found if row["unknown_cost_calls"] >= row["model_calls"]):
        row["cost_usd"] = None
    rows = [DayUsage.model_validate(row) for row in found]
    return UsageReport(rows=rows, total=sum(rows, Usage()))


def report_run(database: Database, run_id: str, tenant_id: str | None) -> RunReport:
    with database.read() as connection:
        (record,) = runs.as_shown(connection, [require_run(connection, run_id, tenant_id)])
        report = _report(record, runs.read_entries(connection, record.id))
        report.feedback = read_feedback(connection, [record.id]).get(record.id)
    return report


def report_runs(database: Database, limit: int, **filters: Any) -> list[RunReport]:
    """Reports for a list of runs: each has its usage, but no steps."""
    with database.read() as connection:
        records = list_runs(connection, limit, **filters)
        used = defaultdict[str, Usage](Usage)
        rated = read_feedback(connection, ids := [record.id for record in records])
        for run_id, charge in runs.read_charges(connection, ids):
            used[run_id] += Usage(**charge["usage"])
    more = ({"steps": [], "usage": used[key], "feedback": rated.get(key)} for key in ids)
    return [_report(r, []).model_copy(update=own) for r, own in zip(records, more, strict=True)]


def usage_of(entry: Entry) -> Usage | None:
    charges = entry.result.get("charges") if entry.kind == "model" and entry.result else None
    return sum((Usage(**charge["usage"]) for charge in charges), Usage()) if charges else None


def _report(record: RunRecord, entries: list[Entry]) -> RunReport:
    # A step's own record is written when the attempt ends, so a crashed run has only its calls.
    steps = {step["name"]: StepReport(**step) for step in record.steps or ()}
    if early := [entry for entry in entries if not entry.step]:
        seconds = sum(entry.seconds or 0 for entry in early)
        steps = {
            "": StepReport(name="before the crew", status="completed", seconds=seconds),
            **steps,
        }
    for entry in entries:
        name, _, within = entry.step.partition("/")
        step = steps.get(entry.step) or steps.setdefault(
            name, StepReport(name=name, status="begun")
        )
        usage = usage_of(entry)
        step.usage += usage or Usage()
        failed = entry.kind == "tool" and entry.status == "done" and "error" in entry.result
        step.calls.append(
            CallReport(
                kind=entry.kind,
                name=f"{entry.name} ({within})" if within else entry.name,
                status="failed" if failed else entry.status,
                seconds=entry.seconds,
                usage=usage,
                request=json.loads(entry.request),
                result=entry.result,
            )
        )
    return RunReport(
        run_id=record.id,
        kind=record.kind,
        status=record.status,
        tenant_id=record.tenant_id,
        user_id=record.user_id,
        session_id=record.session_id,
        created_at=iso_time(record.created_at),
        request=record.request,
        result=record.result,
        error_code=record.error_code,
        error=record.error,
        version=record.version,
        usage=sum((step.usage for step in steps.values()), Usage()),
        steps=list(steps.values()),
    )
