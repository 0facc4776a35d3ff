"""The coding assistant's state in a project. Only one run may write it at a time."""

from typing import NamedTuple

from sqlalchemy import Connection, select, update
from sqlalchemy.dialects import postgresql, sqlite

from .tables import projects


class Project(NamedTuple):
    tenant_id: str
    session_id: str


class ProjectRow(NamedTuple):
    run_id: str
    state: str
    """The state as JSON."""


def read_project(connection: Connection, project: Project) -> ProjectRow | None:
    query = select(projects.c.run_id, projects.c.state).filter_by(**project._asdict())
    row = connection.execute(query).first()
    return None if row is None else ProjectRow(*row)


def swap_project(
    connection: Connection, project: Project, seen: ProjectRow | None, new: ProjectRow
) -> bool:
    """Compare and swap: False if the row is no longer `seen`."""
    if seen is None:
        dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
        row = project._asdict() | new._asdict()
        change = dialect.insert(projects).values(row).on_conflict_do_nothing()
    else:
        change = update(projects).filter_by(**project._asdict(), **seen._asdict())
        change = change.values(new._asdict())
    return connection.execute(change.returning(projects.c.run_id)).first() is not None


def save_state(connection: Connection, project: Project, holding: ProjectRow) -> bool:
    """False if another turn has taken the project."""
    change = update(projects).filter_by(**project._asdict(), run_id=holding.run_id)
    return connection.execute(change.values(state=holding.state)).rowcount == 1
