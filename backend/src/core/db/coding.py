"""The coding assistant's state in a project. Only one run may write it at a time."""

from typing import NamedTuple

from sqlalchemy import Connection, select, update

from .statement import CompiledSql, Steps, steps
from .tables import projects

_INSERT = CompiledSql(
    f"INSERT INTO {projects.name} (tenant_id, session_id, run_id, state)"
    " VALUES (:tenant_id, :session_id, :run_id, :state) ON CONFLICT DO NOTHING"
)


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


def swap_project(project: Project, seen: ProjectRow | None, new: ProjectRow) -> Steps[str | None]:
    """Compare and swap. Gives the run that then has the project."""
    if seen is None:
        change = _INSERT(project._asdict() | new._asdict())
    else:
        unchanged = update(projects).filter_by(**project._asdict(), **seen._asdict())
        change = unchanged.values(new._asdict())
    _, holder = yield [change, select(projects.c.run_id).filter_by(**project._asdict())]
    return holder.rows[0].run_id if holder.rows else None


def save_state(project: Project, holding: ProjectRow) -> Steps[int]:
    """Gives 0 if another turn has taken the project."""
    change = update(projects).filter_by(**project._asdict(), run_id=holding.run_id)
    return steps(change.values(state=holding.state))
