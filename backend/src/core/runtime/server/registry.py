"""The crews, scenarios and collections that a server offers, cached until their YAML changes."""

import asyncio
import contextlib
import contextvars
import logging
import os
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from ...agent.crewai.assembly import passed_tools
from ...agent.crewai.crew import Crew, runner_of
from ...agent.crewai.documents import chosen_knowledge, scenario_knowledge
from ...agent.crewai.factory import create_crew
from ...agent.crewai.models import ModelArgument
from ...agent.crewai.rollouts import checked_version
from ...agent.crewai.runner import CrewRunner
from ...agent.crewai.template_loader import load_crewai_template
from ...config.folder import require_folder
from ...config.initial.init_data import open_database
from ...config.settings import load_settings
from ...errors import ConfigError, Problem, UsageError
from ...knowledge import store
from ...knowledge.results import SearchResult
from ...knowledge.store import Knowledge
from ...scenarios.loader import (
    ScenarioConfig,
    ScenarioList,
    get_scenario,
    list_scenarios,
    scenario_folder,
)
from ...thought.result import Thought
from ...thought.thinker import Thinker
from ..runners import application_runner
from .errors import SetupError

P = ParamSpec("P")
T = TypeVar("T")

DEFAULT_CREW = "crewyard"

_THREADS = 16
_LENGTHY_THREADS = 4
_MAX_CACHED = 2000


@dataclass(frozen=True, slots=True)
class CrewListing:
    """A crew as it is listed to OpenAI and MCP clients."""

    id: str
    name: str
    description: str
    scenario: str | None


class Registry:
    """Any number of threads and event loops may share one."""

    def __init__(
        self,
        config_dir: str | os.PathLike[str] | None = None,
        database_url: str | None = None,
        model: ModelArgument = None,
        tools: Iterable[Any] = (),
        crew: Crew | None = None,
        docs: Sequence[Path] | None = None,
        collection: str | None = None,
        embeddings: str | None = None,
        version: int | str | None = None,
        usual_folder: Path | None = None,
    ) -> None:
        """`docs` or `collection` is what the default crew answers from. `embeddings` is for those,
        and for the scenarios' collections. `usual_folder` is where a config folder would have been
        found, had there been one."""
        self.usual_folder, self._has_warned = usual_folder, False
        self._embeddings = embeddings
        self._crew, self._documents = crew, (docs, collection)
        self._arguments: dict[str, Any] = {"model": model, "tools": passed_tools(tools)}
        self._arguments["version"] = checked_version(version)
        if crew is not None:
            config_dir, database_url = self._inherit_from(crew, config_dir, database_url)
        self.settings = load_settings(config_dir=config_dir, database_url=database_url)
        if self.settings.config_dir:
            require_folder(self.settings.config_dir)
        self.database = open_database(self.settings)
        # Separate pools, so that slow work holds up neither the host nor quick requests.
        self._pool = ThreadPoolExecutor(_THREADS, "crewyard-server")
        self._builder = ThreadPoolExecutor(1, "crewyard-build")
        self._slow_pool = ThreadPoolExecutor(_LENGTHY_THREADS, "crewyard-slow")
        self._lock = threading.RLock()
        self._stamp: object = None
        self._cache: dict[Hashable, Any] = {}

    async def blocking(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Do blocking work off the loop."""
        return await on_pool(self._pool, partial(work, *args, **kwargs))

    async def lengthy(self, work: Callable[[], T]) -> T:
        """`blocking`, for work that may take minutes."""
        return await on_pool(self._slow_pool, work)

    async def crew(self, scenario_id: str | None) -> Crew:
        """The scenario's crew, or the default one."""
        if scenario_id is None and self._crew is not None:
            return self._crew
        # Shielded, since every request for this crew waits on the one build.
        building = await self.blocking(self._building, scenario_id)
        return await asyncio.shield(asyncio.wrap_future(building))

    def scenarios(self) -> ScenarioList:
        """The scenarios. This method and those below it block."""
        return self._cached("scenarios", lambda: list_scenarios(self.settings.config_dir))

    def crew_errors(self) -> Sequence[Problem]:
        """What is wrong with the crew's files, on which every scenario stands."""

        def find() -> Sequence[Problem]:
            try:
                load_crewai_template(self.settings.config_dir)
            except ConfigError as error:
                return error.problems
            return ()

        return self._cached("crew errors", find)

    def has_unread_folder(self) -> bool:
        """It is not taken up unasked, since its tools.yaml can start commands."""
        if is_there := bool(self.usual_folder and self.usual_folder.is_dir()):
            if not self._has_warned:
                logging.getLogger("crewyard").warning(
                    "./configs was made after the server started. Restart the server to use it."
                )
            self._has_warned = True
        return is_there

    def scenario(self, scenario_id: str) -> ScenarioConfig:
        found = (scenario for scenario in self.scenarios() if scenario.id == scenario_id)
        return next(found, None) or get_scenario(scenario_id, self.settings.config_dir)

    def listings(self) -> list[CrewListing]:
        """The scenarios, then the default crew, unless a scenario has taken its id."""
        shown = (s.localized(self.settings.language or "en") for s in self.scenarios())
        listings = {s.id: CrewListing(s.id, s.name, s.description, s.id) for s in shown}
        default = CrewListing(
            DEFAULT_CREW, "Crewyard", "The default crew, for any other request.", None
        )
        return list((listings | {DEFAULT_CREW: listings.get(DEFAULT_CREW, default)}).values())

    def application(self, kind: str) -> Any:
        """The runner of a kind of run other than the crew's."""
        model = self._arguments["model"]
        make = partial(application_runner, kind, self.settings, None if callable(model) else model)
        with _as_setup_error():
            return self._cached(("application", kind), make)

    def thinker(self) -> Thinker:
        with _as_setup_error():
            return self._cached("thinker", lambda: Thinker(self.settings, self.database))

    def think(self, tenant_id: str, question: str, collection: str | None, **more: Any) -> Thought:
        if not question.strip():
            raise UsageError("The question is empty.")
        knowledge = self._knowledge(collection or "default", tenant_id)
        searched = knowledge if collection or knowledge.files() else None
        return self.thinker().think_and_record(
            question, tenant_id=tenant_id, knowledge=searched, **more
        )

    def search(self, tenant_id: str, query: str, collection: str, **more: Any) -> SearchResult:
        return self._knowledge(collection, tenant_id).search(query, **more)

    def _knowledge(self, collection: str, tenant_id: str) -> store.Knowledge:
        """The tenant's own collection. One that a scenario uses starts with its samples."""
        for scenario in self.scenarios():
            if scenario.rag.enabled and scenario.collection == collection:
                return scenario_knowledge(scenario, tenant_id, self.settings)
        opened = partial(
            Knowledge,
            collection,
            database_url=self.settings.resolved_database_url,
            config_dir=self.settings.config_dir,
        )
        return self._cached(("knowledge", collection), opened).for_tenant(tenant_id)

    def _inherit_from(
        self, crew: Crew, config_dir: Any, database_url: str | None
    ) -> tuple[Any, str]:
        if not isinstance(crew, Crew):
            raise UsageError(f"crew must come from create_crew(), not be {type(crew).__name__}.")
        crew_runner, arguments = runner_of(crew), self._arguments
        own_url = crew_runner.settings.resolved_database_url
        if database_url not in (None, own_url):
            raise UsageError("The server uses its crew's database. Leave database_url out.")
        if isinstance(crew_runner, CrewRunner):
            resolved, host = crew_runner.base, crew_runner.host
            models = list(resolved.models.values())
            shared = models[0].name if len({model.name for model in models}) == 1 else None
            model = arguments["model"] or host.model or crew_runner.model or shared
            memory = resolved.template.workflow.user_memory
            arguments |= dict(vars(host), user_memory=memory, model=model)
            arguments["answer_check"] = resolved.chosen_check
            own_version = "live" if crew_runner.live else crew_runner.version
            arguments["version"] = arguments["version"] or own_version
            inherited = {name: resolved.tools[name] for name in resolved.passed}
            arguments["tools"] = inherited | arguments["tools"]
        arguments |= {"budget": crew_runner.budget, "daily_budget": crew_runner.daily_budgets}
        return config_dir or crew_runner.settings.config_dir, own_url

    def _building(self, scenario_id: str | None) -> Future[Crew]:
        self.has_unread_folder()
        if scenario_id is not None:
            self.scenario(scenario_id)
        key = ("crew", scenario_id)
        with self._lock:
            # A failed build is tried again: its cause, such as a tool server, may have recovered.
            if (last := self._cache.get(key)) and last.done() and last.exception():
                del self._cache[key]
            return self._cached(key, lambda: self._builder.submit(self._build, scenario_id))

    def _build(self, scenario_id: str | None) -> Crew:
        with _as_setup_error():
            docs, collection = (None, None) if scenario_id else self._documents
            in_scenario = scenario_id and self.scenario(scenario_id).rag.enabled
            return create_crew(
                scenario=scenario_id,
                knowledge=(docs or None)
                if collection is None
                else chosen_knowledge(docs, collection, self.settings),
                embeddings=self._embeddings if docs or collection or in_scenario else None,
                config_dir=self.settings.config_dir,
                database_url=self.settings.resolved_database_url,
                **self._arguments | {"tools": self._arguments["tools"].values()},
            )

    def _cached(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            stamp = list(self._yaml_files())
            if stamp != self._stamp or len(self._cache) > _MAX_CACHED:
                self._stamp, self._cache = stamp, {}
            if key not in self._cache:
                self._cache[key] = make()
            return self._cache[key]

    def _yaml_files(self) -> Iterator[object]:
        own, scenarios = self.settings.config_dir, scenario_folder(self.settings)
        yield scenarios.is_dir()
        folders = [own, *(e.path for e in _entries(own) if e.is_dir())] if own else []
        for folder in dict.fromkeys(map(os.fspath, (scenarios, *folders))):
            for entry in _entries(folder):
                if entry.name.lower().endswith((".yaml", ".yml", ".json")):
                    with contextlib.suppress(OSError):
                        stat = entry.stat()
                        yield entry.path, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size


async def on_pool(pool: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(pool.submit(contextvars.copy_context().run, work))


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


@contextlib.contextmanager
def _as_setup_error() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        if error.code not in ("usage", "config"):
            raise
        raise SetupError(str(error)) from error
