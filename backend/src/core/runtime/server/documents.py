"""A tenant's documents for a scenario. Everything here blocks.

An upload is indexed from memory. Its name is a label, and never reaches the file system.
"""

import re
from pathlib import PurePosixPath
from typing import BinaryIO

from ...agent.crewai.sources import scenario_knowledge
from ...knowledge.formats import READERS
from ...knowledge.ingest import Ingestion, Progress
from ...knowledge.results import AddReport, IndexedFile
from ...knowledge.store import Knowledge
from .library import Library
from .limits import MB
from .refusals import Refusal, too_large

MAX_NAME_CHARS = 255

_NAME = re.compile(f"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{{1,{MAX_NAME_CHARS}}}")


def listed(library: Library, scenario_id: str, tenant_id: str) -> list[IndexedFile]:
    enabled = library.scenario(scenario_id).rag.enabled
    return _collection(library, scenario_id, tenant_id).files() if enabled else []


def add(
    library: Library,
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


def remove(library: Library, scenario_id: str, tenant_id: str, name: str) -> int:
    knowledge = _collection(library, scenario_id, tenant_id)
    # `Knowledge.remove` would take an unknown name for a folder on this machine.
    if name not in {indexed.file for indexed in knowledge.files()}:
        message = f'There is no document "{name[:MAX_NAME_CHARS]}".'
        raise Refusal(404, "document_not_found", message)
    return knowledge.remove(name)


def _collection(library: Library, scenario_id: str, tenant_id: str) -> Knowledge:
    scenario = library.scenario(scenario_id)
    if not scenario.rag.enabled:
        message = f'The scenario "{scenario.id}" reads no documents: its rag.enabled is false.'
        raise Refusal(409, "documents_disabled", message)
    return scenario_knowledge(scenario, tenant_id, library.settings)
