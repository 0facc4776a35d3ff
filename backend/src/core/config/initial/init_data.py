"""Migrate the database and seed the catalogs.

Seeding is a three-way merge of what was last seeded, the YAML and the rows, so edits by SQL stay.
"""

import functools
import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict
from sqlalchemy import (
    Connection,
    NullPool,
    Table,
    create_engine,
    delete,
    insert,
    inspect,
    select,
    update,
)

from ...db import pgvector, postgres
from ...db.catalog import Row, in_order, label, read_rows, stored, to_entry, to_row
from ...db.database import Database, connect, is_missing_file
from ...db.migrate import migrate, pending_revisions
from ...db.queue_schema import migrate_queue
from ...db.tables import models, providers, seeds, user_agents
from ...errors import UsageError
from ..catalog import (
    LLM_CATALOG,
    USER_AGENT_CATALOG,
    CatalogFiles,
    CatalogModel,
    Provider,
    UserAgent,
    read_catalog_files,
    value_fault,
)
from ..folder import STATIC_ROOT, config_file
from ..schema import Section
from ..settings import Settings, load_settings
from ..yaml_reader import YamlDocument, read_yaml

_SHAPES: dict[Table, type[Section]] = {
    providers: Provider,
    models: CatalogModel,
    user_agents: UserAgent,
}

_Seeds = dict[str, Any]

_RowKey = tuple[Any, ...]


class Change(BaseModel):
    model_config = ConfigDict(frozen=True)

    table: str
    action: Literal["add", "update", "remove", "reorder"]
    row: str | None = None
    fields: tuple[str, ...] = ()


class Conflict(BaseModel):
    """The YAML and the database both changed. The database's side was kept."""

    model_config = ConfigDict(frozen=True)

    table: str
    row: str
    field: str | None = None
    message: str


class SeedReport(BaseModel):
    """What `init_data` did or, as a plan, would do."""

    database: str
    plan: bool
    migrations: list[str] = []
    changes: list[Change] = []
    conflicts: list[Conflict] = []
    warnings: list[str] = []
    notes: list[str] = []
    """On PostgreSQL: that vector search has been switched on, or why it is off."""


def init_data(
    *,
    config_dir: str | PathLike[str] | None = None,
    database_url: str | None = None,
    plan: bool = False,
) -> SeedReport:
    """Migrate, and merge the YAML catalogs into their tables, in one transaction.

    Rows that were edited, added or deleted with SQL stay so. With `plan`, nothing is changed.
    """
    settings = load_settings(config_dir=config_dir, database_url=database_url)
    files = read_catalog_files(settings.config_dir)
    _check_against_crew(files, settings.config_dir)
    files.checked()
    url = settings.resolved_database_url
    if plan and is_missing_file(url):
        with create_engine("sqlite://", poolclass=NullPool).connect() as empty:
            report = SeedReport(database=url, plan=True, migrations=pending_revisions(empty))
            return _seed(empty, files, settings.config_dir, report)
    database = connect(url)
    report = SeedReport(database=database.name, plan=plan)
    with database.read() if plan else database.write(durable=True, slow=True) as connection:
        postgres.advisory_lock(connection, "init-data")
        if not database.is_sqlite:
            postgres.require_unicode(connection)
        elif plan:
            connection.exec_driver_sql("BEGIN")  # one snapshot for all the reads
        report.migrations = pending_revisions(connection) if plan else migrate(connection)
        if not database.is_sqlite and not pgvector.schema_in_use(connection):
            report.notes.append(_enable_vectors(connection, plan))
        _seed(connection, files, settings.config_dir, report)
    if not plan:
        migrate_queue(database)
    return report


def open_database(settings: Settings) -> Database:
    """The database, ready for use. Only SQLite is set up here, and it is seeded only once."""
    database = connect(settings.resolved_database_url)
    with database.read() as connection:
        seeded = {} if pending_revisions(connection) else _read_seeds(connection)
    if not seeded:
        if not database.is_sqlite:
            raise UsageError(
                f"The database {database.name} is not set up for this version of Crewyard. "
                "With CREWYARD_DATABASE_URL set to it, run: crewyard init-data"
            )
        with database.write() as connection:
            migrate(connection)
            if not (seeded := _read_seeds(connection)):
                report = SeedReport(database=database.name, plan=False)
                files = read_catalog_files(settings.config_dir)
                _seed(connection, files, settings.config_dir, report)
                return database
    for message in _stale_warnings(seeded, settings.config_dir):
        _warn_once(database.name, message)
    return database


@dataclass
class Merge:
    table: Table
    rows: dict[_RowKey, Row]
    """What the table should hold."""
    base: list[Row] = field(default_factory=list)
    """What to record as seeded. A conflict keeps its old base, and so is reported again."""
    changes: list[Change] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)

    def change(self, action: Any, row: Row, fields: tuple[str, ...] = ()) -> None:
        name = label(self.table, row)
        self.changes.append(Change(table=self.table.name, action=action, row=name, fields=fields))

    def conflict(self, row: Row, message: str, column: str | None = None) -> None:
        name = label(self.table, row)
        self.conflicts.append(
            Conflict(table=self.table.name, row=name, field=column, message=message)
        )


def merge(table: Table, seeded: list[Row], wanted: list[Row], rows: list[Row]) -> Merge:
    ordered = in_order(table, rows)
    bases, entries, before = (_by_key(table, side) for side in (seeded, wanted, ordered))
    result = Merge(table, dict(before))
    for key, entry in entries.items():
        base, row = bases.get(key), before.get(key)
        if row is not None:
            result.rows[key] = _merge_fields(result, base or {}, entry, row)
        elif base is None:
            result.rows[key] = entry
            result.base.append(entry)
            result.change("add", entry)
        else:
            result.base.append(base)
            if _differs(base, entry):
                result.conflict(entry, "changed in the YAML, but its row was deleted.")
    for key, base in bases.items():
        if key in entries or key not in before:
            continue
        if _differs(base, before[key]):
            result.conflict(base, "removed from the YAML, but its row was edited. It stays.")
        else:
            del result.rows[key]
            result.change("remove", base)
    after = _by_key(table, in_order(table, list(result.rows.values())))
    if [key for key in before if key in after] != [key for key in after if key in before]:
        result.changes.append(Change(table=table.name, action="reorder"))
    return result


def _default_catalog_path() -> Path:
    return STATIC_ROOT / LLM_CATALOG


def _check_against_crew(files: CatalogFiles, config_dir: Path | None) -> None:
    """A user agent may name only the crew's agents, and the tools of its tools.yaml."""
    if files.user_agents and files.user_agents.agents:
        from ...agent.crewai.template_loader import load_crewai_template
        from ...agent.crewai.user_agents import catalog_faults

        faults = catalog_faults(load_crewai_template(config_dir), files)
        files.user_agent_document.problems.extend(faults)


def _enable_vectors(connection: Connection, plan: bool) -> str:
    if plan:
        return "Vector search will be switched on, if pgvector can be used."
    if fault := pgvector.enable(connection):
        return f"Vector search is off: {fault}. {pgvector.HOW_TO_INSTALL}"
    return "Vector search is now on, with pgvector."


def _stale_warnings(seeded: _Seeds, config_dir: Path | None) -> list[str]:
    messages = []
    for table, relative in ((providers, LLM_CATALOG), (user_agents, USER_AGENT_CATALOG)):
        if (seed := seeded.get(table.name)) is None or _needs_its_folder(seed, config_dir):
            continue
        path = config_file(config_dir, relative)
        if _hash(read_yaml(path)) != seed.file_hash:
            option = f" --config {config_dir}" if config_dir else ""
            messages.append(
                f"{path} differs from what the database was seeded with, and the database is "
                f"what counts. To apply it, run: crewyard init-data{option}"
            )
    return messages


@functools.lru_cache(maxsize=64)
def _warn_once(_database: str, message: str) -> None:
    logging.getLogger("crewyard").warning("%s", message)


def _needs_its_folder(seed: Any, config_dir: Path | None) -> bool:
    """A call with no config folder must not swap a user's catalog for the packaged one."""
    return config_dir is None and seed.file is not None


def _seed(
    connection: Connection, files: CatalogFiles, config_dir: Path | None, report: SeedReport
) -> SeedReport:
    llm, users = files.checked()
    sources: list[tuple[Table, Sequence[Section], YamlDocument]] = [
        (providers, llm.providers, files.llm_document),
        (models, llm.models, files.llm_document),
        (user_agents, users.agents, files.user_agent_document),
    ]
    has_tables = inspect(connection).has_table(seeds.name)
    seeded = _read_seeds(connection) if has_tables else {}
    after: dict[Table, list[Row]] = {}
    for table, entries, document in sources:
        seed = seeded.get(table.name)
        rows = after[table] = read_rows(connection, table) if has_tables else []
        if seed and _needs_its_folder(seed, config_dir):
            report.warnings.append(
                f"{table.name} was seeded from {seed.file} and was left as it is. "
                "To seed it again, name a config folder."
            )
            continue
        wanted = [to_row(table, entry, position) for position, entry in enumerate(entries, 1)]
        merged = merge(table, json.loads(seed.entries) if seed else [], wanted, rows)
        after[table] = list(merged.rows.values())
        report.changes += merged.changes
        report.conflicts += merged.conflicts
        if not report.plan:
            _write_rows(connection, merged, rows)
            _write_seed(connection, merged, document, seed)
    report.warnings += _broken_rows(after)
    return report


def _write_rows(connection: Connection, merged: Merge, rows: list[Row]) -> None:
    table, before = merged.table, _by_key(merged.table, rows)
    for key, old in before.items():
        where = [column == value for column, value in zip(table.primary_key, key, strict=True)]
        if (new := merged.rows.get(key)) is None:
            connection.execute(delete(table).where(*where))
        elif changed := {column: value for column, value in new.items() if value != old[column]}:
            connection.execute(update(table).where(*where).values(stored(changed)))
    if added := [stored(row) for key, row in merged.rows.items() if key not in before]:
        connection.execute(insert(table), added)


def _write_seed(connection: Connection, merged: Merge, document: YamlDocument, seed: Any) -> None:
    path = Path(document.file).absolute()
    values = {
        "table_name": merged.table.name,
        "file": None if path.is_relative_to(STATIC_ROOT) else str(path),
        "file_hash": _hash(document),
        "entries": json.dumps(merged.base),
    }
    if seed is None or seed._asdict() != values:
        connection.execute(delete(seeds).where(seeds.c.table_name == merged.table.name))
        connection.execute(insert(seeds).values(values))


def _broken_rows(tables: dict[Table, list[Row]]) -> list[str]:
    known = {row["name"] for row in tables[providers]}
    messages = [
        f'Table {models.name}, row "{label(models, row)}" is not used: it has no provider.'
        for row in tables[models]
        if row["provider"] not in known
    ]
    for table, rows in tables.items():
        for row in rows:
            try:
                to_entry(table, _SHAPES[table], row)
            except UsageError as error:
                messages.append(str(error))
    return messages


def _read_seeds(connection: Connection) -> _Seeds:
    return {seed.table_name: seed for seed in connection.execute(select(seeds))}


def _hash(document: YamlDocument) -> str:
    """Hash the parsed data, so that comments, layout and encoding make no difference."""
    return hashlib.sha256(json.dumps(document.data, sort_keys=True).encode()).hexdigest()


def _by_key(table: Table, rows: list[Row]) -> dict[_RowKey, Row]:
    """Rows and seeds of schema 0001 have no user."""
    return {tuple(row.get(column.name, "") for column in table.primary_key): row for row in rows}


def _merge_fields(result: Merge, base: Row, entry: Row, row: Row) -> Row:
    updates, remembered = {}, dict(entry)
    for column, new in entry.items():
        old, current = base.get(column), row.get(column)
        if new in (old, current) or result.table.c[column].primary_key:
            continue
        if current == old:
            updates[column] = new
        # One entry added to the YAML moves all those below it, which is not a conflict.
        elif column != "position":
            remembered[column] = old
            shown = "an invalid value" if value_fault(column, current) else _shortened(current)
            message = f"the YAML now has {_shortened(new)}, but the row was edited to {shown}."
            result.conflict(row, message, column)
    if fields := tuple(column for column in updates if column != "position"):
        result.change("update", row, fields)
    result.base.append(remembered)
    return row | updates


def _differs(base: Row, other: Row) -> bool:
    return any(other.get(k) != value for k, value in base.items() if k != "position")


def _shortened(value: Any) -> str:
    text = "no value" if value is None else repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
