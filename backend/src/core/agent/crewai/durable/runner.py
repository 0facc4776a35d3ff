"""`durable`, and a CrewAI project's own code as a kind of run."""

import inspect
from collections.abc import Callable, Coroutine, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ....config.initial.init_data import open_database
from ....config.settings import DEFAULT_TENANT, load_settings
from ....db.catalog import read_catalog
from ....db.records import RunRecord
from ....db.runs import read_config
from ....engine.approvals import Decision
from ....engine.budget import Budget, overlaid
from ....engine.checks import as_text, check_budget, check_id, checked_message
from ....engine.loop import engine_loop
from ....engine.run import AttemptOptions, Run
from ....engine.runner import Body, NewRun
from ....engine.store import Store
from ....errors import UsageError
from ....util.hashing import canonical_json
from ....util.language import language_of
from .. import adapter
from ..crew import Crew
from ..host import DepsFactory, host_code, providing_deps
from ..request import MAX_INPUT_CHARS, RunOptions
from ..resolved import CONFIG_FORMAT, require_known_format
from ..result import RunResult, with_asker
from ..runner import BaseRunner, Loop, check_budgets, not_this_crews
from .project_run import Project, ProjectRun
from .tool_calls import tool_key
from .values import decode, encode, plain


def durable(
    build: Callable[[], Any],
    *,
    approval: Iterable[str] = (),
    idempotent: Iterable[str] = (),
    name: str | None = None,
    database_url: str | None = None,
    budget: Budget | None = None,
    daily_budget: Budget | Mapping[str, Budget] | None = None,
    deps: DepsFactory | None = None,
) -> Crew:
    """Run a CrewAI project's own crew or Flow, with every model and tool call made only once.

    Args:
        build: Returns a new `crewai.Crew` or `Flow`. It is called for each run, and each resume.
        approval: The names of the tools and `@recorded` functions that wait for a person.
        idempotent: The names of those that may be run again after a crash in the middle of them.
        name: Stored with each run, which only an app of the same name resumes. Default: the names
            of `build` and its file.
        database_url: Where the journal is. Default: SQLite in CREWYARD_HOME.
        budget: For each run.
        daily_budget: For each tenant per UTC day, or by tenant id with "*" for all the others.
        deps: Makes `run_context().deps` for each run and each resume, from its `RunContext`.
    """
    if not callable(build):
        raise UsageError(
            f"durable() takes a function that returns a new Crew or Flow, not a "
            f"{type(build).__name__}. Runs that shared one would mix their inputs."
        )
    check_id("name", name)
    check_budgets(budget, daily_budget)
    host = host_code(deps)
    approval, idempotent = tool_names("approval", approval), tool_names("idempotent", idempotent)
    settings = load_settings(database_url=database_url)
    database = open_database(settings)
    adapter.intercept()
    from ..adapter.project import build_and_kick_off

    main = partial(build_and_kick_off, build, approval)
    project = Project(main, read_catalog(database), settings.home, approval, idempotent)
    named = name or _name_of(build)
    return Crew(ProjectRunner(settings, database, budget, daily_budget, named, project, host=host))


@dataclass(frozen=True)
class ProjectRunner(BaseRunner):
    name: str
    project: Project
    wait: Callable[[Coroutine[Any, Any, Any]], Any] = engine_loop.wait
    """Blocks until work that runs this project is done."""

    @cached_property
    def config(self) -> dict[str, Any]:
        return {
            "format": CONFIG_FORMAT,
            "project": self.name,
            "crewai": version("crewai"),
            "approval": self.project.approval,
            "idempotent": self.project.idempotent,
        }

    def owns(self, stored: Mapping[str, Any]) -> bool:
        return stored.get("project") == self.name

    async def prepare(self, options: RunOptions, caller_loop: Loop = None) -> NewRun[RunResult]:
        check_id("tenant_id", options.tenant_id)
        request, tenant = self.request_of(options), options.tenant_id or DEFAULT_TENANT
        return NewRun(tenant, options.session_id, request, canonical_json(self.config), self.run)

    def request_of(self, options: RunOptions) -> dict[str, Any]:
        """`inputs` are for people to read. The project gets `values`, which keep their types."""
        if not isinstance(options.inputs, Mapping | None):
            kind = type(options.inputs).__name__
            raise UsageError(f"inputs must map names to values, not be {kind}.")
        if options.risk_profile is not None:
            raise UsageError("A CrewAI project has no thought, so it takes no risk_profile.")
        for name in ("files", "output_type", "user_agent", "model"):
            if getattr(options, name):
                raise UsageError(
                    f"A CrewAI project's own code decides what its agents are given and return, so "
                    f"it takes no {name}."
                )
        check_budget(options.budget)
        message = checked_message("" if options.message is None else options.message)
        inputs = {str(name): value for name, value in (options.inputs or {}).items()}
        values = encode(inputs | ({"message": message} if message else {}), lost := [])
        if lost:
            raise UsageError(
                f"The inputs hold a {type(lost[0]).__name__}, which cannot be stored for a resume. "
                "Pass JSON values, dates, dataclasses or pydantic models."
            )
        if len(as_text(shown := plain(inputs))) > MAX_INPUT_CHARS:
            raise UsageError(f"The inputs are longer than {MAX_INPUT_CHARS:,} characters together.")
        budget = overlaid(self.budget, options.budget)
        return {
            "message": message,
            "inputs": shown,
            "values": values,
            "budget": budget and budget.model_dump(),
            "has_history": bool(options.history),
            **options.asker(),
        }

    async def restore(
        self, record: RunRecord, decision: Decision | None, attempt: AttemptOptions
    ) -> Body[RunResult]:
        stored = await Store.of(self.database).read(lambda c: read_config(c, record.config_hash))
        require_known_format(stored)
        if not self.owns(stored):
            raise not_this_crews(record, stored)
        return self.under_rules_of(stored).run

    def under_rules_of(self, stored: Mapping[str, Any]) -> "ProjectRunner":
        """Of a stored run's rules and today's, the stricter hold."""
        was_idempotent = set(map(tool_key, stored["idempotent"]))
        project = replace(
            self.project,
            approval=tuple(dict.fromkeys((*self.project.approval, *stored["approval"]))),
            idempotent=tuple(n for n in self.project.idempotent if tool_key(n) in was_idempotent),
            crewai_version=stored["crewai"],
        )
        return replace(self, project=project)

    async def run(self, run: Run, is_trial: bool = False) -> RunResult:
        request = run.record.request
        asked = request["message"] or " ".join(map(as_text, request["inputs"].values()))
        project = replace(self.project, language=self.settings.language or language_of(asked))
        attempt = ProjectRun(run, project, is_trial)
        if request["has_history"]:
            attempt.warn("no_history")
        async with providing_deps(run, self.host.deps):
            return with_asker(await attempt.execute(decode(request["values"])), run.record)


def tool_names(argument: str, given: Iterable[str]) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not all(isinstance(name, str) and tool_key(name) for name in names):
        raise UsageError(f'{argument} must be a list of names, such as ["send_mail"].')
    return tuple(map(str, names))


def _name_of(build: Any) -> str:
    """Not its module's name, which is `__main__` in a script and another in a worker."""
    while isinstance(build, partial):
        build = build.func
    build = build if hasattr(build, "__qualname__") else type(build)
    file = getattr(inspect.getmodule(build), "__file__", None)
    return f"{Path(file).stem if file else 'main'}:{build.__qualname__}"
