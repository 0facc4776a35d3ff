"""Bring a collection up to date with files on disk."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..db.database import Database
from ..db.knowledge_read import reading
from ..db.knowledge_write import NewDocument, NewPassage, editing
from ..errors import UsageError
from .chunking import chunk
from .formats import READERS
from .formats.document import Document, Fault
from .results import AddReport, Skipped
from .terms import terms


def ingest(database: Database, tenant: str, name: str, paths: Sequence[Path]) -> AddReport:
    for path in paths:
        if not path.exists():
            raise UsageError(f'There is no file or folder "{path}".')
    report = AddReport()
    with reading(database, tenant, name) as reader:
        known = {file.path: file for file in reader.files()}
    for root in paths:
        for path in _walk(root):
            try:
                _add(database, tenant, name, path, known.get(str(path.resolve())), report)
            except (UsageError, OSError) as error:
                report.skipped.append(Skipped(file=str(path), reason=str(error)))
        for file in known.values():
            if Path(file.path).is_relative_to(root.resolve()) and not Path(file.path).exists():
                with reading(database, tenant, name) as reader:
                    names = [document.name for document in reader.documents(file_id=file.id)]
                with editing(database, tenant, name) as editor:
                    report.removed += editor.remove_documents(file.id, names)
                    editor.remove_file(file.id)
    return report


def _walk(root: Path) -> Iterator[Path]:
    if not root.is_dir():
        yield root
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def _add(
    database: Database, tenant: str, name: str, path: Path, known: Any, report: AddReport
) -> None:
    if (read := READERS.get(path.suffix.lower())) is None:
        raise UsageError(f"is not of a known type ({', '.join(READERS)}).")
    data = path.read_bytes()
    digest = hashlib.sha256(data).hexdigest()
    if known and (known.hash, known.label) == (digest, str(path)):
        report.unchanged += known.documents
        return
    with reading(database, tenant, name) as reader:
        old = {d.name: d.hash for d in reader.documents(file_id=known.id)} if known else {}
    new: list[NewDocument] = []
    for document in read(data):
        if isinstance(document, Fault):
            report.skipped.append(
                Skipped(file=str(path), reason=document.reason, line=document.line)
            )
            continue
        new.append(_prepare(document))
        before = old.pop(document.name, None)
        report.added += before is None
        report.unchanged += before == new[-1].hash
        report.updated += before not in (None, new[-1].hash)
    with editing(database, tenant, name) as editor:
        file_id = editor.put_file(str(path.resolve()), str(path), "default", digest)
        editor.put_documents(file_id, "default", new)
        report.removed += editor.remove_documents(file_id, list(old))


def _prepare(document: Document) -> NewDocument:
    passages = []
    for piece in chunk(document.blocks):
        heading = " > ".join(h for h in piece.headings if h != document.title)
        place = f":{piece.first}" + (f"-{piece.last}" if piece.last > piece.first else "")
        found = terms(f"{document.title}\n{heading}\n{piece.text}")
        passages.append(NewPassage(heading, place, piece.text, found, piece.starts_section))
    digest = hashlib.sha256(repr([p.text for p in passages]).encode()).hexdigest()
    return NewDocument(document.name, digest, document.title, document.line, passages)
