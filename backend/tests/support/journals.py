"""Large journals, for tests and for `benchmarks/journal.py`."""

import time

from sqlalchemy import inspect

from crewyard import create_crew, tool
from support.crews import config_folder, edit, three_agents, tool_results
from support.database import current, dump, sql
from support.model_server import Reply

TENANTS = 50


def rounds_crew(model_server, folder, rounds):
    """Its run makes that many rounds of a tool call, each with 5 kB of output."""

    def execution(body):
        done = len(tool_results(body))
        return (
            Reply("All read.") if done == rounds else Reply(tool_calls=[("read", {"page": done})])
        )

    def read(page: int) -> str:
        return f"Page {page:03} of {rounds:03}. " * 295

    model_server.handler = three_agents(execution=execution)
    config = config_folder(folder / str(rounds))
    edit(config / "crewai/agents.yaml", "\nexecution:\n", "\nexecution:\n  max_iter: 100\n")
    return create_crew(config_dir=config, tools=[tool(read, idempotent=True)])


def stored_bytes():
    """In every column of every table."""
    values = (value for rows in dump().values() for row in rows for value in row)
    return sum(len(v if isinstance(v, bytes) else str(v).encode()) for v in values)


def add_runs(like, count, *, calls=True, **values):
    """Copies of the run `like`, a week old and more, spread over the tenants `t0` and up.
    `values` are SQL for columns, in which `n` is the copy's number."""
    numbers = (
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers"
        f" WHERE n < {count})"
    )
    name, tenant = f"'old{time.time_ns():x}-' || n", f"'t' || (n % {TENANTS})"
    at = f"{time.time() - 7 * 86_400} - {count} + n"
    own = {"id": name, "run_id": name, "tenant_id": tenant, "created_at": at, "updated_at": at}
    own |= values
    with current().read() as connection:
        schema = inspect(connection)
        columns = {t: [c["name"] for c in schema.get_columns(t)] for t in schema.get_table_names()}

    def copy(table, where):
        selected = ", ".join(own.get(column, column) for column in columns[table])
        chosen = f"{numbers} SELECT {selected} FROM numbers, {table} WHERE {where}"
        names = ", ".join(columns[table])
        sql(f"INSERT INTO {table} ({names}) {chosen} ON CONFLICT DO NOTHING", like=like)

    copy("crewyard_runs", "id = :like")
    if calls:
        copy("crewyard_entries", "run_id = :like")
    if calls and "crewyard_blobs" in columns:
        copy("crewyard_run_blobs", "run_id = :like")
        theirs = "SELECT tenant_id, hash FROM crewyard_run_blobs WHERE run_id = :like"
        copy("crewyard_blobs", f"n <= {TENANTS} AND (tenant_id, hash) IN ({theirs})")
