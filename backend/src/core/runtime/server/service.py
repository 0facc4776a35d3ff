"""What the routes share: the registry, rate limits, and a tenant's past runs and documents."""

import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import PurePosixPath
from typing import Annotated, Any, BinaryIO

from fastapi import Depends, Request

from ...agent.crewai.crew import runner_of
from ...agent.crewai.documents import scenario_knowledge
from ...agent.crewai.runner import KIND
from ...db.database import Database
from ...db.queue_schema import queues_of
from ...db.records import RunRecord
from ...engine.history import RunReport, report_run
from ...engine.lifecycle import require_run
from ...engine.runner import Runner
from ...errors import ScenarioNotFound, UsageError
from ...knowledge.formats import READERS
from ...knowledge.ingest import Ingestion, Progress
from ...knowledge.results import AddReport, IndexedFile, Snippet
from ...knowledge.store import Knowledge, audit_reading, opened
from ..runners import FollowOnlyRunner
from .detached import DetachedRuns
from .errors import ApiError, SetupError, public_report, too_large, too_many
from .metrics import Metrics
from .registry import Registry

MAX_NAME_CHARS = 255

_NAME = re.compile(f"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{{1,{MAX_NAME_CHARS}}}")
MB = 2**20


class Service(Registry):
    """The registry, with each tenant's rate limit and metrics."""

    def __init__(self, *arguments: Any, on_workers: bool = False, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.on_workers = on_workers
        if on_workers:
            queues_of(self.database)  # fails at start-up if the database has no queues
        self.rate = RateLimit(self.settings.requests_per_minute)
        self.metrics, self.detached = Metrics(), DetachedRuns()
        self.auth_pool = ThreadPoolExecutor(4, "crewyard-auth")
        """For key checks and health probes, which must not queue behind searches."""

    def follower(self, record: RunRecord) -> Runner[Any]:
        """A runner that can follow this run. Coding turns are refused: they use local files."""
        if record.kind not in (KIND, "search"):
            raise UsageError(f"Run {record.id} is a {record.kind} run, which is not served here.")
        return FollowOnlyRunner(record.kind, self.database)

    async def runner(self, record: RunRecord) -> Runner[Any]:
        """A runner to resume this run. Its scenario may be gone or broken: it has its own copy."""
        if self.follower(record).kind != KIND:
            return await self.blocking(self.application, record.kind)
        try:
            return runner_of(await self.crew(record.scenario))
        except (ScenarioNotFound, SetupError):
            return runner_of(await self.crew(None))


async def _service(request: Request) -> Service:
    return request.app.state.service


ServiceDep = Annotated[Service, Depends(_service)]


def record_of(database: Database, run_id: str, tenant_id: str) -> RunRecord:
    with database.read() as connection:
        return require_run(connection, run_id, tenant_id)


def public_run(registry: Registry, run_id: str, tenant_id: str) -> RunReport:
    return public_report(report_run(registry.database, run_id, tenant_id), registry.settings)


def list_uploads(registry: Registry, scenario_id: str, tenant_id: str) -> list[IndexedFile]:
    enabled = registry.scenario(scenario_id).rag.enabled
    return _collection(registry, scenario_id, tenant_id).files() if enabled else []


def add_upload(
    registry: Registry,
    scenario_id: str,
    tenant_id: str,
    name: str,
    file: BinaryIO,
    progress: Progress | None = None,
) -> AddReport:
    """Index an upload from memory. Its name is only a label, and never reaches the file system."""
    limit = registry.settings.max_upload_mb
    if len(data := file.read(limit * MB + 1)) > limit * MB:
        raise too_large("The upload", f"{limit} MB")
    collection = _collection(registry, scenario_id, tenant_id).collection
    if not _NAME.fullmatch(name):
        message = f"A file's name must be 1 to {MAX_NAME_CHARS} characters, on one line."
        raise ApiError(400, "usage", message)
    if PurePosixPath(name).suffix.lower() not in READERS:
        message = f'"{name}" is not of a type that can be read: {" ".join(READERS)}'
        raise ApiError(415, "unsupported_type", message)
    if not data.strip():
        raise ApiError(422, "unreadable_document", f"{name}: has no text")
    report = Ingestion(registry.database, tenant_id, collection, progress=progress).put(name, data)
    if not (report.added or report.updated or report.unchanged or report.removed):
        raise ApiError(422, "unreadable_document", "\n".join(map(str, report.skipped)))
    return report


def remove_samples(registry: Registry, scenario_id: str, tenant_id: str) -> int:
    knowledge = _collection(registry, scenario_id, tenant_id)
    return sum(knowledge.remove(file.file) for file in knowledge.files() if file.is_sample)


def read_upload(
    registry: Registry, scenario_id: str, tenant_id: str, name: str, start: int, count: int
) -> list[Snippet]:
    """Its passages as they were indexed, within the tenant's policy."""
    with opened(knowledge := _collection(registry, scenario_id, tenant_id)) as reader:
        if (found := next((d for d in reader.documents if d.label == name), None)) is None:
            raise _no_such_document(name)
        passages = [*map(reader.snippet, islice(reader.passages(found), start, start + count))]
    audit_reading(knowledge, passages)
    return passages


def _no_such_document(name: str) -> ApiError:
    return ApiError(404, "document_not_found", f'There is no document "{name[:MAX_NAME_CHARS]}".')


def remove_upload(registry: Registry, scenario_id: str, tenant_id: str, name: str) -> int:
    knowledge = _collection(registry, scenario_id, tenant_id)
    # `Knowledge.remove` would take an unknown name for a folder on this machine.
    if name not in {indexed.file for indexed in knowledge.files()}:
        raise _no_such_document(name)
    return knowledge.remove(name)


class RateLimit:
    """A token bucket for each tenant. A whole minute's requests may come at once."""

    def __init__(self, per_minute: int) -> None:
        self._size = per_minute
        self._buckets: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def take(self, tenant_id: str, weight: float = 1) -> None:
        with self._lock:
            now, per_second = time.monotonic(), self._size / 60
            tokens, then = self._buckets.get(tenant_id, (self._size, now))
            tokens = min(self._size, tokens + (now - then) * per_second)
            if tokens < weight:
                raise too_many(f"{self._size:,} requests a minute", (weight - tokens) / per_second)
            self._buckets[tenant_id] = (tokens - weight, now)


def _collection(registry: Registry, scenario_id: str, tenant_id: str) -> Knowledge:
    scenario = registry.scenario(scenario_id)
    if not scenario.rag.enabled:
        message = f'The scenario "{scenario.id}" reads no documents: its rag.enabled is false.'
        raise ApiError(409, "documents_disabled", message)
    return scenario_knowledge(scenario, tenant_id, registry.settings)
