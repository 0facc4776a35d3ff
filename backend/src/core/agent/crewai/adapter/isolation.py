"""Keep the runs of CrewAI's own executor apart from each other, and from the host's process."""

import contextlib
import copy
import threading
import uuid
from collections.abc import Iterable
from contextvars import Context
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from crewai.agents.cache.cache_handler import CacheHandler
from crewai.events.event_bus import CrewAIEventsBus
from crewai.events.listeners.tracing import utils as tracing
from crewai.events.listeners.tracing.first_time_trace_handler import FirstTimeTraceHandler
from crewai.events.listeners.tracing.trace_batch_manager import TraceBatchManager
from crewai.events.utils import console_formatter
from crewai.knowledge.knowledge import Knowledge
from crewai.memory.storage.factory import resolve_memory_storage
from crewai.memory.unified_memory import Memory
from crewai.project import utils as decorators
from crewai.utilities.task_output_storage_handler import TaskOutputStorageHandler

from ....errors import UsageError
from ..durable.scope import Scope, intercept

if TYPE_CHECKING:
    from ..durable.project_run import ProjectRun

_users = WeakValueDictionary[int, "ProjectRun"]()
_claiming, _opening_chroma = threading.Lock(), threading.Lock()


def intercept_shared_state() -> None:
    for name in ("__init__", "update", "reset", "load"):
        intercept(TaskOutputStorageHandler, name, _task_store)
    for name in ("read", "add"):
        intercept(CacheHandler, name, _decorators_cache)
    intercept(CrewAIEventsBus, "_ensure_executor_initialized", _for_the_process)
    intercept(TraceBatchManager, "add_event", _only_if_tracing)
    intercept(FirstTimeTraceHandler, "handle_execution_completion", _only_if_tracing)
    intercept(Memory, "model_post_init", _tenants_memory)
    intercept(Knowledge, "__init__", _runs_knowledge)


def quieten(in_service: bool) -> None:
    """For the current context: no offer of traces on stdin, no version check, and in a service,
    no printing."""
    tracing._first_time_trace_hook.set(lambda: False)
    tracing.set_suppress_tracing_messages(True)
    console_formatter._disable_version_check.set(True)
    console_formatter.set_suppress_console_output(in_service)


def claim(project: "ProjectRun", objects: Iterable[object]) -> None:
    """Agents and tasks hold a kickoff's inputs, so two runs must not use one at the same time."""
    if not project.in_service:
        return
    with _claiming:
        for each in objects:
            if (user := _users.get(id(each))) is None:
                _users[id(each)] = project
                project.cleanup.callback(_release, each)
            elif user is not project:
                raise UsageError(
                    f"Another run is using the same {type(each).__name__} object, and their inputs "
                    "would mix. Make agents and tasks inside the function that builds the crew."
                )


def _release(claimed: object) -> None:
    with _claiming:
        _users.pop(id(claimed), None)


def _task_store(scope: Scope, method: Any, _store: object, *args: Any, **kwargs: Any) -> Any:
    """It keeps every input and output, as plain text, in one SQLite file for the process."""
    if not (scope.project.in_service or scope.project.is_trial):
        return method(*args, **kwargs)
    return None


def _for_the_process(_scope: Scope, start_threads: Any, _bus: object) -> None:
    """They outlive the run that happens to start them, and must not belong to it."""
    Context().run(start_threads)


def _only_if_tracing(_scope: Scope, method: Any, _listener: object, *args: Any) -> None:
    """Until a machine's owner has said no, CrewAI collects every prompt and offers to upload it."""
    if tracing.is_tracing_enabled_in_context():
        method(*args)


def _decorators_cache(scope: Scope, method: Any, cache: object, *args: Any, **kwargs: Any) -> Any:
    """`@CrewBase` keeps what its methods made for ever, under the address of the instance. A later
    run's instance may get that address, and with it another run's crew."""
    if cache is decorators.cache:
        own = scope.project.own
        if CacheHandler not in own:
            own[CacheHandler] = CacheHandler()
        return getattr(own[CacheHandler], method.__name__)(*args, **kwargs)
    return method(*args, **kwargs)


def _tenants_memory(scope: Scope, init: Any, memory: Memory, context: Any) -> None:
    """By default every crew of a process has one store, whoever is asking."""
    folder = scope.project.memory_folder
    if folder and memory.storage == "lancedb" and resolve_memory_storage("lancedb") is None:
        memory.storage = str(folder)
    init(context)


def _runs_knowledge(scope: Scope, init: Any, knowledge: Any, *args: Any, **kwargs: Any) -> None:
    """By default every crew's sources go into one collection on disk, and stay there."""
    init(*args, **kwargs)
    given_storage = kwargs.get("storage") or args[3:]
    storage = knowledge.storage
    if not (scope.project.in_service and knowledge.sources) or given_storage:
        return
    if type(storage).__name__ == "KnowledgeStorage":
        client = storage._client = copy.copy(storage._get_client())
        storage.collection_name = uuid.uuid4().hex
        _move_to_memory(client)
        scope.project.cleanup.callback(_drop, client, f"knowledge_{storage.collection_name}")


def _move_to_memory(client: Any) -> None:
    """The default store is Chroma, and in later versions a local Qdrant."""
    if type(client).__name__ == "ChromaDBClient":
        import chromadb
        from chromadb.config import Settings

        with _opening_chroma:
            client.client = chromadb.EphemeralClient(Settings(anonymized_telemetry=False))
    elif type(client).__name__ == "QdrantClient" and client.client.init_options.get("path"):
        client.client = type(client.client)(location=":memory:")


def _drop(client: Any, name: str) -> None:
    with contextlib.suppress(Exception):  # each store has its own error for one never made
        client.delete_collection(collection_name=name)
