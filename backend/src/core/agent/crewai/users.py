"""What is kept about one user: the preferences that they want remembered, and erasing it all."""

import builtins
import shutil
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from ...config.settings import DEFAULT_TENANT
from ...db.catalog import delete_user_agents
from ...db.database import Database
from ...db.preferences import add_preference, delete_preferences, read_preferences
from ...db.purge import delete_runs
from ...db.statement import perform
from ...db.tables import runs
from ...engine.checks import check_id
from ...engine.loop import engine_loop, in_pool
from ...engine.run import Run, current_run
from ...engine.store import Store
from ...errors import RunCancelledError, StorageError, ToolError, UsageError
from ...tools.tool import Tool, as_tool
from ...util.hashing import digest

MAX_PREFERENCES = 100
MAX_PREFERENCE_CHARS = 500


class Preference(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    text: str


class UserMemory:
    """What users have asked a crew with `user_memory` to remember."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def list(self, *, user_id: str, tenant_id: str | None = None) -> builtins.list[Preference]:
        """Oldest first."""
        with self._database.read() as connection:
            found = read_preferences(connection, *_user(tenant_id, user_id))
        return [Preference(id=key, text=text) for key, text in found]

    def delete(
        self, preference_id: str | None = None, *, user_id: str, tenant_id: str | None = None
    ) -> int:
        """Delete one preference, or with no id all of the user's. Returns how many there were."""
        check_id("preference_id", preference_id)
        with self._database.write_steps(durable=True) as pipeline:
            return pipeline.perform(delete_preferences(*_user(tenant_id, user_id), preference_id))


async def forget(database: Database, home: Path, tenant_id: str | None, user_id: str) -> int:
    """Erase all that is stored of the user, and return the number of runs. Await it on the
    engine's loop. The tenant's totals of spending stay, as they name nobody."""
    user, store = _user(tenant_id, user_id), Store.of(database)
    for lease in list(store.leases.values()):
        if (lease.record.tenant_id, lease.record.user_id) == user:
            lease.stop(RunCancelledError(f"Run {lease.record.id} was erased with its user."))
    await store.flush()  # a run that has just begun may still be queued for writing

    def erase() -> int:
        count = sum(delete_runs(database, runs.c.tenant_id == user[0], runs.c.user_id == user[1]))
        with database.write(durable=True) as connection:
            perform(connection, delete_preferences(*user))
            delete_user_agents(connection, *user)
        database.truncate_wal()
        try:
            if (folder := crewai_memory_folder(home, *user)).exists():
                shutil.rmtree(folder)
        except OSError as error:
            raise StorageError(f"Cannot delete {error.filename}: {error.strerror}.") from None
        return count

    return await in_pool("files", erase)


def crewai_memory_folder(home: Path, tenant_id: str, user_id: str | None) -> Path:
    """Where CrewAI's own memory is kept, for runs on its executor."""
    name = "-".join(digest(owner) for owner in (tenant_id, user_id) if owner)
    return home.absolute() / "crewai-memory" / name


async def recall_preferences(run: Run) -> list[list[str]]:
    """Each one's id and text, as they were when the run first read them."""
    if (user_id := run.record.user_id) is None:
        return []

    async def read() -> list[tuple[str, str]]:
        return await run.store.read(lambda c: read_preferences(c, run.record.tenant_id, user_id))

    return await run.recorded("preferences", "", "preferences", None, read)


@cache
def memory_tools() -> dict[str, Tool]:
    tools = map(as_tool, (remember_preference, forget_preference))
    return {tool.name: replace(tool, idempotent=True) for tool in tools}


async def remember_preference(
    preference: Annotated[str, Field(min_length=1, max_length=MAX_PREFERENCE_CHARS)],
) -> str:
    """Remember for later conversations a lasting preference that the user has stated, such as how
    to address them or what language or format they want. Write it as one sentence that stands
    alone. Never keep a secret, or what holds only for this request."""
    run, user = _run_and_user()
    text = " ".join(preference.replace("\0", " ").split())

    add = partial(add_preference, run.record, digest(text.casefold())[:8], text, MAX_PREFERENCES)

    async def write() -> bool:
        return await run.store.write(add, key=user)

    if not await engine_loop.call(write()):
        raise ToolError(f"{MAX_PREFERENCES} preferences are kept already. Forget one first.")
    return "Remembered."


async def forget_preference(preference_id: str) -> str:
    """Forget one of the user's remembered preferences by its id, if they withdraw or change it."""
    run, user = _run_and_user()

    async def write() -> int:
        return await run.store.write(partial(delete_preferences, *user, preference_id), key=user)

    if not (preference_id.isprintable() and await engine_loop.call(write())):
        raise ToolError("No preference has that id.")
    return "Forgotten."


def _run_and_user() -> tuple[Run, tuple[str, str]]:
    run = current_run.get()
    if run is None or run.record.user_id is None:
        raise ToolError("Nothing can be remembered, as this user is not signed in.")
    return run, (run.record.tenant_id, run.record.user_id)


def _user(tenant_id: str | None, user_id: str) -> tuple[str, str]:
    check_id("tenant_id", tenant_id)
    check_id("user_id", user_id)
    if not user_id:
        raise UsageError("Name the user with user_id.")
    return tenant_id or DEFAULT_TENANT, user_id
