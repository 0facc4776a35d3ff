"""From a document that has been read to the rows that are stored for it."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from ..db.database import Database
from ..db.knowledge_dialect import pack
from ..db.knowledge_read import CollectionReader, reading
from ..db.knowledge_write import CollectionEditor, NewDocument, NewPassage, editing
from ..errors import UsageError
from .chunking import Chunk, Unit, chunk
from .embeddings import Embedder, find_embedder, measure, require_model
from .formats import READERS
from .formats.document import Document, Fault
from .graph import head, mentions, subjects
from .results import AddReport, Skipped
from .sources import InMemory, Source, find_sources, locate
from .terms import terms

# MERGED from knowledge.indexing: From a document that has been read to the rows that are stored for it.
# Raise it when chunks, terms or entities change: the next `add` then indexes every file again.
INDEX_VERSION = 2

_MAX_TITLE = 300


def digest(data: bytes) -> str:
    return f"{INDEX_VERSION}:{hashlib.sha256(data).hexdigest()[:32]}"


def document_hash(document: Document, domain: str) -> str:
    """A record that has only moved to another line keeps its hash."""
    content = [block.text for block in document.blocks] if document.name else document.blocks
    return digest(ascii((domain, document.title, content)).encode())


def context(title: str, heading: str) -> str:
    return " > ".join(filter(None, (title, heading)))


def text_hash(context: str, text: str) -> str:
    return hashlib.sha256(f"{context}\n{text}".encode()).hexdigest()[:32]


def prepare(document: Document, hash: str, file_name: str) -> NewDocument:
    title = document.title[:_MAX_TITLE]
    passages: list[NewPassage] = []
    about: set[str] = set()
    previous: tuple[str, ...] | None = None
    for piece in chunk(document.blocks, document.unit):
        # A title or a heading is the subject of the first section under it.
        if piece.starts_section:
            names = [h for h in piece.headings if h not in (previous or ())]
            if previous is None:
                names.append(title or ("" if document.name else file_name))
            about, previous = {n for name in names for n in subjects(name)}, piece.headings
        heading = " > ".join(h for h in piece.headings if h != title)
        named = [(True, name) for name in about] + [
            (False, n) for n in mentions(piece.text) - about
        ]
        passages.append(
            NewPassage(
                heading=heading,
                place=_place(piece, document.unit),
                text=piece.text,
                terms=terms(f"{title}\n{heading}\n{piece.text}"),
                starts_section=piece.starts_section,
                entities=[(subject, head(name), name) for subject, name in named],
                text_hash=text_hash(context(title, heading), piece.text),
            )
        )
    return NewDocument(document.name, hash, title, document.line, passages)


def _place(piece: Chunk, unit: Unit) -> str:
    span = f"{piece.first}-{piece.last}" if piece.last > piece.first else str(piece.first)
    return f":{span}" if unit == "line" else f"#{unit}={span}"


# MERGED from knowledge.ingest: Bring a collection up to date with files on disk. Documents are written in small batches, each in one transaction with its vectors. So a document is replaced whole, other writers never wait long, and an `add` that is interrupted loses one batch.
DEFAULT_DOMAIN = "default"

_BATCH_PASSAGES = 500
_BATCH_EMBEDDINGS = 64
_MAX_FAULTS = 20

Progress = Callable[[float, str], None]


@dataclass
class Ingestion:
    database: Database
    tenant_id: str
    collection: str
    embedder: Embedder | None = None
    progress: Progress | None = None
    report: AddReport = field(default_factory=AddReport)
    _dimensions: int | None = None
    _scale: tuple[float, float] | None = None

    def add(
        self, roots: Sequence[Path], domain: str | None, relative_to: Path | None = None
    ) -> AddReport:
        sources = find_sources(roots, self.report.skipped)
        if relative_to:
            sources = [source.named_from(relative_to) for source in sources]
        with self._reading() as reader:
            known = {Path(file.path): file for file in reader.files()}
        total, done = sum(source.size for source in sources) or 1, 0
        for source in sources:
            for share in self._add_file(source, known.pop(source.path, None), domain):
                self._tell((done + share * source.size) / total, source.label)
            done += source.size
        folders = [locate(root) for root in roots]
        for path, file in known.items():
            if any(map(path.is_relative_to, folders)) and _is_gone(path):
                self.report.removed += self._remove_file(file.id)
        self._embed_the_rest()
        self._tell(1, "")
        return self.report

    def put(self, name: str, data: bytes) -> AddReport:
        """A file that is not on this machine, such as an upload. Its name is only a label."""
        with self._reading() as reader:
            known = next((file for file in reader.files() if file.label == name), None)
            model = reader.collection.embeddings if reader.collection else None
        self.embedder = find_embedder(model, self.database) if model else None
        # Relative, so that adding a folder never takes it for a file that has gone from there.
        path = Path(known.path) if known else Path(digest(name.encode()), PurePosixPath(name).name)
        for share in self._add_file(InMemory(name, path, len(data), data), known, None):
            self._tell(share, name)
        self._tell(1, name)
        return self.report

    def remove(self, target: str) -> int:
        """A file, every file under a folder, or else the records with this `_id`."""
        with self._reading() as reader:
            files, records = reader.files(), reader.documents(name=target)
        chosen = [file for file in files if file.label == target]
        if len(chosen) > 1:
            here = [file for file in chosen if Path(file.path) == locate(Path(target))]
            if not here:
                places = ", ".join(file.path for file in chosen)
                raise UsageError(f'Several files were added as "{target}". Name one: {places}')
            chosen = here
        if not chosen and not records:
            place = locate(Path(target).expanduser())
            chosen = [file for file in files if Path(file.path).is_relative_to(place)]
        if chosen:
            return sum(self._remove_file(file.id) for file in chosen)
        if not records:
            raise UsageError(
                f'The collection "{self.collection}" has no file or record "{target}".'
            )
        by_id = {file.id: file for file in files}
        with self._editing() as editor:
            for file in (by_id[record.file_id] for record in records):
                # With no hash, the file is read again by the next `add`.
                editor.remove_documents(
                    editor.put_file(file.path, file.label, file.domain), [target]
                )
        return len(records)

    def _add_file(self, source: Source, known: Any, chosen: str | None) -> Iterator[float]:
        """Yields the share of the file that is done."""
        yield 0
        domain: str = chosen or (known.domain if known else DEFAULT_DOMAIN)
        file = (str(source.path), source.label, domain)
        try:
            data = source.read()
            if known and (known.hash, known.label, known.domain) == (digest(data), *file[1:]):
                self.report.unchanged += known.documents
                return
            documents, faults = _read(source, data)
        except UsageError as error:
            kept = " (what was indexed before is kept)" if known else ""
            self.report.skipped.append(Skipped(file=source.label, reason=f"{error}{kept}"))
            return
        self.report.skipped += faults
        with self._reading() as reader:
            old = {d.name: d for d in reader.documents(file_id=known.id)} if known else {}
        batch: list[NewDocument] = []
        moved: dict[str, int | None] = {}
        size = 0
        for number, document in enumerate(documents, 1):
            before, hash = old.pop(document.name, None), document_hash(document, domain)
            if before and before.hash == hash:
                self.report.unchanged += 1
                if before.line != document.line:
                    moved[document.name] = document.line
            else:
                self.report.updated += bool(before)
                self.report.added += not before
                batch.append(prepare(document, hash, source.path.stem))
                size += len(batch[-1].passages)
            full = size >= (_BATCH_EMBEDDINGS if self.embedder else _BATCH_PASSAGES)
            if batch and (full or number == len(documents)):
                for share in self._write(file, known, batch):
                    yield (number - (1 - share) * len(batch)) / len(documents)
                batch, size = [], 0
        if known:
            self.report.removed += self._remove_documents(known.id, list(old))
        if known or documents:
            with self._editing() as editor:
                # A file with faults gets no hash, so that they are reported until they are mended.
                file_id = editor.put_file(*file, hash=None if faults else digest(data))
                editor.move_documents(file_id, moved)

    def _write(
        self, file: tuple[str, str, str], known: Any, batch: list[NewDocument]
    ) -> Iterator[float]:
        vectors: dict[str, bytes] = {}
        if self.embedder:
            with self._reading() as reader:
                vectors = reader.vectors_by_hash(known.id, [d.name for d in batch]) if known else {}
            texts = {
                p.text_hash: (context(d.title, p.heading), p.text)
                for d in batch
                for p in d.passages
                if p.text_hash not in vectors
            }
            hashes = list(texts)
            for start in range(0, len(hashes), _BATCH_EMBEDDINGS):
                yield start / len(hashes)
                part = hashes[start : start + _BATCH_EMBEDDINGS]
                vectors.update(zip(part, self._embed([texts[h] for h in part]), strict=True))
        with self._editing() as editor:
            self._record_model(editor)
            editor.put_documents(editor.put_file(*file), file[2], batch, vectors)
        yield 1

    def _embed_the_rest(self) -> None:
        """Passages that went in before the collection had a model."""
        after = done = 0
        while self.embedder:
            with self._reading() as reader:
                found = reader.without_vectors(after, _BATCH_EMBEDDINGS)
            if not found:
                return
            self._tell(done / reader.passage_count, found[0].file)
            texts = [(context(passage.title, passage.heading), passage.text) for passage in found]
            rows = zip(found, texts, self._embed(texts), strict=True)
            with self._editing() as editor:
                self._record_model(editor)
                editor.put_vectors({p.id: (text_hash(*text), vector) for p, text, vector in rows})
            after, done = found[-1].id, done + len(found)

    def _embed(self, texts: Sequence[tuple[str, str]]) -> list[bytes]:
        assert self.embedder
        rows = self.embedder.embed_passages(texts)
        if self._scale is None:
            with self._reading() as reader:
                known = reader.collection
            recorded = known and known.embeddings and (known.unrelated, known.related)
            self._scale = recorded or measure(self.embedder)
        self._dimensions = rows.shape[1]
        return [pack(row) for row in rows]

    def _record_model(self, editor: CollectionEditor) -> None:
        """Checked again under the lock: another process may have given the collection a model."""
        name = self.embedder and self.embedder.name
        require_model(editor.collection, name, self._dimensions)
        if name and self._dimensions and self._scale and editor.collection.embeddings is None:
            editor.set_model(name, self._dimensions, *self._scale)

    def _remove_file(self, file_id: int) -> int:
        with self._reading() as reader:
            names = [document.name for document in reader.documents(file_id=file_id)]
        count = self._remove_documents(file_id, names)
        with self._editing() as editor:
            editor.remove_file(file_id)
        return count

    def _remove_documents(self, file_id: int, names: Sequence[str]) -> int:
        count = 0
        for start in range(0, len(names), _BATCH_PASSAGES):
            with self._editing() as editor:
                count += editor.remove_documents(file_id, names[start : start + _BATCH_PASSAGES])
        return count

    def _tell(self, share: float, label: str) -> None:
        if self.progress:
            self.progress(share, label)

    def _reading(self) -> AbstractContextManager[CollectionReader]:
        return reading(self.database, self.tenant_id, self.collection)

    def _editing(self) -> AbstractContextManager[CollectionEditor]:
        return editing(self.database, self.tenant_id, self.collection)


def _read(source: Source, data: bytes) -> tuple[list[Document], list[Skipped]]:
    documents: list[Document] = []
    faults: list[Fault] = []
    for item in READERS[source.path.suffix.lower()](data):
        if isinstance(item, Fault):
            faults.append(item)
        elif any(block.text.strip() for block in item.blocks):
            documents.append(item)
    if faults and not documents:
        raise UsageError(
            f"has no record that can be read: line {faults[0].line} {faults[0].reason}"
        )
    if not documents:
        faults.append(Fault("has no text"))
    if len(faults) > _MAX_FAULTS:
        faults[_MAX_FAULTS:] = [Fault(f"has {len(faults) - _MAX_FAULTS:,} more faulty lines")]
    return documents, [Skipped(file=source.label, reason=f.reason, line=f.line) for f in faults]


def _is_gone(path: Path) -> bool:
    """A file in a folder that cannot be entered is not gone."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
