"""The crews, scenarios and collections that a server offers, kept until their YAML changes."""

import asyncio
import contextlib
import contextvars
import os
import re
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, ParamSpec, TypeVar

from ...agent.crewai.assembly import passed_tools
from ...agent.crewai.crew import Crew, runner_of
from ...agent.crewai.documents import chosen_knowledge, scenario_knowledge
from ...agent.crewai.factory import create_crew
from ...config.folder import require_folder
from ...config.initial.init_data import open_database
from ...config.settings import load_settings
from ...errors import UsageError
from ...knowledge import store
from ...knowledge.formats import READERS
from ...knowledge.ingest import Ingestion, Progress
from ...knowledge.results import AddReport, IndexedFile, SearchResult
from ...knowledge.store import Knowledge
from ...llm.types import ChatModel
from ...scenarios.config import ScenarioConfig
from ...scenarios.loader import ScenarioList, get_scenario, list_scenarios, scenario_folder
from ...thought.result import Thought
from ...thought.thinker import Thinker
from ..runners import application_runner
from .limits import MB, Refusal, too_large

# MERGED from runtime.server.library: The crews, scenarios and collections that a server offers, kept until their YAML changes.
P = ParamSpec("P")
T = TypeVar("T")

DEFAULT_CREW = "crewyard"

_THREADS = 16
_INDEXING_THREADS = 2
_MAX_KEPT = 2000


class SetupError(UsageError):
    """A crew cannot be built, which is the operator's fault and not the request's."""

    code = "config"


@dataclass(frozen=True, slots=True)
class Offer:
    """A crew, as another program lists it."""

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
        model: str | ChatModel | None = None,
        tools: Iterable[Any] = (),
        crew: Crew | None = None,
        docs: Sequence[Path] | None = None,
        collection: str | None = None,
    ) -> None:
        """`docs` or `collection` is what the default crew answers from."""
        self._crew, self._documents = crew, (docs, collection)
        self._arguments: dict[str, Any] = {"model": model, "tools": passed_tools(tools)}
        if crew is not None:
            config_dir, database_url = self._borrow(crew, config_dir, database_url)
        self.settings = load_settings(config_dir=config_dir, database_url=database_url)
        if self.settings.config_dir:
            require_folder(self.settings.config_dir)
        self.database = open_database(self.settings)
        # Not the host's pool, and long work has its own.
        self._pool = ThreadPoolExecutor(_THREADS, "crewyard-server")
        self._builder = ThreadPoolExecutor(1, "crewyard-build")
        self._indexer = ThreadPoolExecutor(_INDEXING_THREADS, "crewyard-index")
        self._lock = threading.RLock()
        self._stamp: object = None
        self._kept: dict[Hashable, Any] = {}

    async def blocking(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Do blocking work off the loop."""
        return await on_pool(self._pool, partial(work, *args, **kwargs))

    async def indexing(self, work: Callable[[], T]) -> T:
        """`blocking`, for work that may take minutes."""
        return await on_pool(self._indexer, work)

    async def crew(self, scenario_id: str | None) -> Crew:
        """The scenario's crew, or the default one."""
        if scenario_id is None and self._crew is not None:
            return self._crew
        # Shielded, since every request for this crew waits on the one build.
        building = await self.blocking(self._building, scenario_id)
        return await asyncio.shield(asyncio.wrap_future(building))

    def scenarios(self) -> ScenarioList:
        """This and the methods below block."""
        return self._keep("scenarios", lambda: list_scenarios(self.settings.config_dir))

    def scenario(self, scenario_id: str) -> ScenarioConfig:
        found = (scenario for scenario in self.scenarios() if scenario.id == scenario_id)
        return next(found, None) or get_scenario(scenario_id, self.settings.config_dir)

    def offers(self) -> list[Offer]:
        """The scenarios, then the default crew, unless a scenario has taken its id."""
        shown = (s.localized(self.settings.language or "en") for s in self.scenarios())
        offers = {s.id: Offer(s.id, s.name, s.description, s.id) for s in shown}
        default = Offer(DEFAULT_CREW, "Crewyard", "The default crew, for any other request.", None)
        return list((offers | {DEFAULT_CREW: offers.get(DEFAULT_CREW, default)}).values())

    def application(self, kind: str) -> Any:
        """The runner of a kind of run other than the crew's."""
        make = partial(application_runner, kind, self.settings, self._arguments["model"])
        with _operators_fault():
            return self._keep(("application", kind), make)

    def thinker(self) -> Thinker:
        with _operators_fault():
            return self._keep("thinker", lambda: Thinker(self.settings, self.database))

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
        return self._keep(("knowledge", collection), opened).for_tenant(tenant_id)

    def _borrow(self, crew: Crew, config_dir: Any, database_url: str | None) -> tuple[Any, str]:
        if not isinstance(crew, Crew):
            raise UsageError(f"crew must come from create_crew(), not be {type(crew).__name__}.")
        setup, arguments = runner_of(crew), self._arguments
        own_url, blueprint = setup.settings.resolved_database_url, setup.resolved(None)
        if database_url not in (None, own_url):
            raise UsageError("The server uses its crew's database. Leave database_url out.")
        models = list(blueprint.models.values())
        if arguments["model"] is None and len({model.name for model in models}) == 1:
            arguments["model"] = models[0]
        lent = {name: blueprint.tools[name] for name in blueprint.passed}
        arguments["tools"] = lent | arguments["tools"]
        arguments |= {"budget": setup.budget, "daily_budget": setup.daily_budget}
        return config_dir or setup.settings.config_dir, own_url

    def _building(self, scenario_id: str | None) -> Future[Crew]:
        if scenario_id is not None:
            self.scenario(scenario_id)
        key = ("crew", scenario_id)
        with self._lock:
            # What made a build fail, such as a tool server that was down, may have passed.
            if (last := self._kept.get(key)) and last.done() and last.exception():
                del self._kept[key]
            return self._keep(key, lambda: self._builder.submit(self._build, scenario_id))

    def _build(self, scenario_id: str | None) -> Crew:
        with _operators_fault():
            return create_crew(
                scenario=scenario_id,
                knowledge=None
                if scenario_id
                else chosen_knowledge(*self._documents, self.settings),
                config_dir=self.settings.config_dir,
                database_url=self.settings.resolved_database_url,
                **self._arguments | {"tools": self._arguments["tools"].values()},
            )

    def _keep(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            stamp = list(self._yaml_files())
            if stamp != self._stamp or len(self._kept) > _MAX_KEPT:
                self._stamp, self._kept = stamp, {}
            if key not in self._kept:
                self._kept[key] = make()
            return self._kept[key]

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


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


async def on_pool(pool: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(pool.submit(contextvars.copy_context().run, work))


@contextlib.contextmanager
def _operators_fault() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        if error.code not in ("usage", "config"):
            raise
        raise SetupError(str(error)) from error


# MERGED from runtime.server.documents: A tenant's documents for a scenario. Everything here blocks. An upload is indexed from memory. Its name is a label, and never reaches the file system.
MAX_NAME_CHARS = 255

_NAME = re.compile(f"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{{1,{MAX_NAME_CHARS}}}")


def listed(library: Registry, scenario_id: str, tenant_id: str) -> list[IndexedFile]:
    enabled = library.scenario(scenario_id).rag.enabled
    return _collection(library, scenario_id, tenant_id).files() if enabled else []


def add(
    library: Registry,
    scenario_id: str,
    tenant_id: str,
    name: str,
    file: BinaryIO,
    progress: Progress | None = None,
) -> AddReport:
    limit = library.settings.max_upload_mb
    if len(data := file.read(limit * MB + 1)) > limit * MB:
        raise too_large("The upload", f"{limit} MB")
    collection = _collection(library, scenario_id, tenant_id).collection
    if not _NAME.fullmatch(name):
        message = f"A file's name must be 1 to {MAX_NAME_CHARS} characters, on one line."
        raise Refusal(400, "usage", message)
    if PurePosixPath(name).suffix.lower() not in READERS:
        message = f'"{name}" is not of a type that can be read: {" ".join(READERS)}'
        raise Refusal(415, "unsupported_type", message)
    if not data.strip():
        raise Refusal(422, "unreadable_document", f"{name}: has no text")
    report = Ingestion(library.database, tenant_id, collection, progress=progress).put(name, data)
    if not (report.added or report.updated or report.unchanged or report.removed):
        raise Refusal(422, "unreadable_document", "\n".join(map(str, report.skipped)))
    return report


def remove(library: Registry, scenario_id: str, tenant_id: str, name: str) -> int:
    knowledge = _collection(library, scenario_id, tenant_id)
    # `Knowledge.remove` would take an unknown name for a folder on this machine.
    if name not in {indexed.file for indexed in knowledge.files()}:
        message = f'There is no document "{name[:MAX_NAME_CHARS]}".'
        raise Refusal(404, "document_not_found", message)
    return knowledge.remove(name)


def _collection(library: Registry, scenario_id: str, tenant_id: str) -> Knowledge:
    scenario = library.scenario(scenario_id)
    if not scenario.rag.enabled:
        message = f'The scenario "{scenario.id}" reads no documents: its rag.enabled is false.'
        raise Refusal(409, "documents_disabled", message)
    return scenario_knowledge(scenario, tenant_id, library.settings)
