"""Publish versions, list and compare them, and write one back to files."""

import difflib
import os
import shutil
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import Connection

from ..agent.crewai.rollouts import ChangedMeanwhileError, roll_out
from ..agent.crewai.snapshot import SCENARIOS, Snapshot
from ..agent.crewai.template_loader import load_crewai_template
from ..config.folder import STATIC_ROOT, find_yaml
from ..config.settings import Settings
from ..config.yaml_reader import MAX_BYTES
from ..db import versions
from ..db.catalog import user_agent_targets
from ..db.database import Database
from ..db.feedback import read_feedback
from ..db.records import ANSWERED, iso_time
from ..db.run_lists import list_runs
from ..db.runs import read_call_seconds, read_charges
from ..engine.budget import Usage
from ..engine.checks import checked_message
from ..engine.feedback import MAX_COMMENT_CHARS
from ..errors import ConfigError, StorageError, UsageError
from ..scenarios.loader import scenario_folder
from ..util.text import read_text, storable, write_text
from .check import check
from .texts import texts_in

COMPARED_RUNS = 2000
_FAILED = ("failed", "parked", "interrupted")


class Change(BaseModel):
    version: int
    percent: float | None
    """What it was rolled out to. None for a rollback."""
    author: str
    created_at: str


class Version(BaseModel):
    version: int
    note: str
    author: str
    created_at: str
    state: Literal["live", "candidate", "superseded", "rolled_back", "published"]
    """Sessions that began on a superseded one keep it."""
    percent: float
    """Its share of new sessions."""
    changes: list[Change]
    """Its rollouts and rollbacks, newest first."""


class Publication(BaseModel):
    version: int
    is_live: bool
    warnings: list[str] = []


class Figures(BaseModel):
    version: int
    runs: int
    failed: int
    rated: int
    mean_score: float | None
    cost_usd: float | None
    """The mean for a run."""
    median_seconds: float | None
    """Of answered runs. The time in their calls, without any wait for a person or a worker."""
    p95_seconds: float | None


def publish_folder(
    settings: Settings, database: Database, note: str, author: str, force: bool = False
) -> Publication:
    if (report := check(settings.config_dir)).errors:
        raise ConfigError(report.errors)
    snapshot, warnings = Snapshot.of_folder(settings), list(map(str, report.warnings))
    with database.write(durable=True, slow=True) as connection:
        versions.lock_versions(connection)
        warnings += _overwritten_edits(connection, snapshot, force)
        warnings += _differences_to_know(connection, snapshot, report.inputs)
        warnings += _broken_user_agents(connection, snapshot)
        number = store_version(connection, snapshot, note, author, None)
    return Publication(version=number, is_live=number == 1, warnings=warnings)


def store_version(
    connection: Connection, snapshot: Snapshot, note: str, author: str, parent: int | None
) -> int:
    """The caller holds the lock. The first one goes live."""
    note = storable(checked_message(note, "note", MAX_COMMENT_CHARS)).strip()
    number = versions.add_version(connection, dict(snapshot.files), note, author, parent)
    if number == 1:
        roll_out(connection, number, 100, author)
    return number


def _overwritten_edits(connection: Connection, folder: Snapshot, force: bool) -> Iterator[str]:
    """Those made in the studio since a folder was last published, which this folder lacks."""
    listed = {each.version: each for each in _versions(connection)}
    parents = {row.number: row.parent for row in versions.list_versions(connection)}
    latest = origin = next((n for n, v in listed.items() if v.state != "rolled_back"), None)
    while origin and parents[origin]:
        origin = parents[origin]
    if latest is None or origin is None or origin == latest:
        return
    before, theirs = (
        _values(Snapshot(versions.read_files(connection, n))) for n in (origin, latest)
    )
    ours = _values(folder)
    edited = [
        name for name, text in theirs.items() if text not in (before.get(name), ours.get(name))
    ]
    lost = [name for name in edited if ours.get(name) == before.get(name)]
    whose = f"Version {latest}, by {listed[latest].author}, has edits from the studio"
    if lost and not force:
        raise ChangedMeanwhileError(
            f"{whose} that this folder lacks: {', '.join(lost)}. Commit your work, and get theirs "
            f"with: crewyard versions export {latest}. Or give --force to leave them out."
        )
    if edited:
        yield f"{whose} that this one replaces: {', '.join(edited)}."


def _values(snapshot: Snapshot) -> dict[str, str]:
    return {name: text.value for name, text in texts_in(snapshot).items()}


def _differences_to_know(connection: Connection, new: Snapshot, inputs: list[str]) -> Iterator[str]:
    latest, live = versions.latest_number(connection), versions.read_rollout(connection).live
    if latest and versions.read_files(connection, latest) == new.files:
        yield (
            f"It is the same as version {latest}. A version holds the crew, its wording, its "
            "thought templates and the scenarios. The other files are deployed."
        )
    if live:
        old = Snapshot(versions.read_files(connection, live)).template(load_crewai_template(), None)
        if more := [name for name in inputs if name not in old.inputs]:
            yield (
                f"It needs inputs that version {live} does not: {', '.join(more)}. "
                "A run without them fails."
            )


def _broken_user_agents(connection: Connection, new: Snapshot) -> Iterator[str]:
    agents = new.template(load_crewai_template(), None).agents
    for name, agent in user_agent_targets(connection):
        if agent not in agents:
            yield f'It has no agent "{agent}", so runs with the user agent "{name}" fail on it.'


def list_versions(database: Database) -> list[Version]:
    """Newest first."""
    with database.read() as connection:
        return _versions(connection)


def _versions(connection: Connection) -> list[Version]:
    now, changes = versions.read_rollout(connection), defaultdict[int, list[Change]](list)
    for row in versions.list_rollouts(connection):
        changes[row.version].append(
            Change(**row._asdict() | {"created_at": iso_time(row.created_at)})
        )
    shares = {now.live: 100 - now.percent, now.candidate: now.percent}

    def state_of(number: int) -> Any:
        if number in shares:
            return "live" if number == now.live else "candidate"
        return (
            "superseded"
            if number in now.in_use
            else "rolled_back"
            if changes[number]
            else "published"
        )

    return [
        Version(
            version=row.number,
            note=row.note,
            author=row.author,
            created_at=iso_time(row.created_at),
            state=state_of(row.number),
            percent=shares.get(row.number, 0),
            changes=changes[row.number],
        )
        for row in versions.list_versions(connection)
    ]


def compare_versions(
    database: Database, numbers: Sequence[int], days: float, tenant_id: str | None
) -> list[Figures]:
    """From each one's latest runs. With no numbers, for all that have runs in that time."""
    since, found = time.time() - days * 86_400, []
    with database.read() as connection:
        for number in numbers:
            versions.read_files(connection, number)
        for number in numbers or range(1, versions.latest_number(connection) + 1):
            figures = _figures(connection, number, since, tenant_id)
            found += [figures] if figures.runs or numbers else []
    return found


def _figures(connection: Connection, number: int, since: float, tenant_id: str | None) -> Figures:
    runs = list_runs(connection, COMPARED_RUNS, tenant_id=tenant_id, version=number, since=since)
    ids = [run.id for run in runs]
    scores = [each.score for each in read_feedback(connection, ids).values()]
    used = sum((Usage(**charge["usage"]) for _, charge in read_charges(connection, ids)), Usage())
    seconds = sorted(read_call_seconds(connection, [r.id for r in runs if r.status in ANSWERED]))
    return Figures(
        version=number,
        runs=len(runs),
        failed=sum(run.status in _FAILED for run in runs),
        rated=len(scores),
        mean_score=statistics.mean(scores) if scores else None,
        cost_usd=used.cost_usd / len(runs) if runs and used.cost_usd is not None else None,
        median_seconds=statistics.median(seconds) if seconds else None,
        p95_seconds=seconds[int(0.95 * len(seconds))] if seconds else None,
    )


def diff_of(old: Snapshot, new: Snapshot) -> str:
    names = sorted({*old.files, *new.files})
    return "".join(_diff(name, old.files.get(name), new.files.get(name)) for name in names)


def folder_diff(snapshot: Snapshot, settings: Settings) -> str:
    """What `write_to_folder` would do, for `git apply` in the working folder."""
    parts = []
    for path, text in _files_to_write(snapshot, settings).items():
        old = _as_saved(path, read_text(path, MAX_BYTES)) if path.exists() else None
        parts.append(_diff(Path(os.path.relpath(path)).as_posix(), old, text))
    return "".join(parts)


def write_to_folder(snapshot: Snapshot, settings: Settings) -> list[Path]:
    """Write the files that differ, and delete none."""
    changed = _files_to_write(snapshot, settings)
    for path, text in changed.items():
        # A folder's own scenarios take the place of all the packaged ones.
        if path.parent.name == SCENARIOS[:-1] and not path.parent.exists():
            try:
                shutil.copytree(STATIC_ROOT / SCENARIOS, path.parent, copy_function=shutil.copyfile)
            except OSError as error:
                raise StorageError(f"Cannot write {path.parent}: {error.strerror}.") from None
        write_text(path, text)
    return list(changed)


def _files_to_write(snapshot: Snapshot, settings: Settings) -> dict[Path, str]:
    folder, changed = settings.config_dir or Path("configs"), {}
    is_empty = not folder.is_dir() or not any(folder.iterdir())
    now = Snapshot({}) if is_empty else Snapshot.of_folder(settings)
    if now.files and now.is_stock != snapshot.is_stock:
        raise UsageError(f'"{folder}" is not laid out as {snapshot.label} is. Name another folder.')
    scenarios = scenario_folder(settings)
    scenarios = folder / SCENARIOS if scenarios.is_relative_to(STATIC_ROOT) else scenarios
    for name, text in snapshot.files.items():
        if Path(name).anchor or ".." in Path(name).parts or "\\" in name:
            raise UsageError(f'{snapshot.label} has a file outside its folder: "{name}".')
        if text != now.files.get(name):
            path = _place_of(name, now.places, folder, scenarios)
            changed[path] = _as_saved(path, text)
    return changed


def _place_of(name: str, places: Mapping[str, Path], folder: Path, scenarios: Path) -> Path:
    if (own := places.get(name)) and not own.is_relative_to(STATIC_ROOT):
        return own
    if name.startswith(SCENARIOS):
        return scenarios / name.removeprefix(SCENARIOS)
    is_crew_folder = any(find_yaml(folder / f"{n}.yaml") for n in ("agents", "tasks", "tools"))
    return folder / (name.removeprefix("crewai/") if is_crew_folder else name)


def _as_saved(path: Path, text: str) -> str:
    """With the line ends and the byte order mark that the file has."""
    data = path.read_bytes() if path.is_file() else b""
    mark = "\ufeff" if data.startswith("\ufeff".encode()) else ""
    return mark + (text.replace("\n", "\r\n") if b"\r\n" in data else text)


def _diff(name: str, old: str | None, new: str | None) -> str:
    def lines(text: str | None) -> list[str]:
        *whole, last = (text or "").split("\n")
        unended = [f"{last}\n\\ No newline at end of file\n"] if last else []
        return [*(f"{line}\n" for line in whole), *unended]

    before, after = (
        f"{side}/{name}" if text is not None else "/dev/null"
        for side, text in (("a", old), ("b", new))
    )
    return "".join(difflib.unified_diff(lines(old), lines(new), before, after))
