"""Bring a collection up to date with files.

Documents are written in small batches, each in one transaction with its vectors. So a document is
replaced whole, other writers never wait long, and an interrupted `add` loses only one batch.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from ..db.database import Database
from ..db.knowledge_read import CollectionReader, reading
from ..db.knowledge_write import CollectionEditor, NewDocument, NewPassage, editing, pack
from ..errors import UsageError
from .chunking import Block, Chunk, chunk
from .embeddings import Embedder, calibrate_cosines, find_embedder, require_model
from .formats import READERS
from .formats.document import MAX_BYTES, ParsedDocument, SkippedPart
from .graph import head, mentions, subjects
from .results import AddReport, Skipped
from .terms import terms

# Raise it when chunks, terms or entities change: the next `add` then indexes every file again.
_INDEX_VERSION = 3

_MAX_TITLE = 300
_DEFAULT_DOMAIN = "default"
_BATCH_PASSAGES = 500
_BATCH_EMBEDDINGS = 64
_MAX_FAULTS = 20

Progress = Callable[[float, str], None]

_MAX_FILES = 200_000
# Hidden files, Word's lock files, and what package managers and archivers leave behind.
_IGNORED = (".", "~$", "node_modules", "__pycache__", "__MACOSX")


@dataclass(frozen=True, slots=True)
class InputFile:
    label: str
    """The path as it was given, which citations show."""
    path: Path
    """The absolute path, which identifies the file."""
    size: int

    def named_from(self, folder: Path) -> "InputFile":
        return replace(self, label=Path(os.path.relpath(self.label, folder)).as_posix())

    def read(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                data = file.read(MAX_BYTES + 1) if self.size <= MAX_BYTES else None
        except OSError as error:
            raise UsageError(f"cannot be read: {error.strerror}") from None
        if data is None or len(data) > MAX_BYTES:
            raise UsageError(f"is larger than the limit of {MAX_BYTES // 2**20} MB. Split it.")
        return data


@dataclass(frozen=True, slots=True)
class UploadedFile(InputFile):
    data: bytes

    def read(self) -> bytes:
        return self.data


@dataclass
class Ingestion:
    database: Database
    tenant_id: str
    collection: str
    embedder: Embedder | None = None
    progress: Progress | None = None
    report: AddReport = field(default_factory=AddReport)
    _dimensions: int | None = None
    _cosine_scale: tuple[float, float] | None = None

    def add(
        self, roots: Sequence[Path], domain: str | None, relative_to: Path | None = None
    ) -> AddReport:
        sources = _find_files(roots, self.report.skipped)
        if relative_to:
            sources = [source.named_from(relative_to) for source in sources]
        with self._reading() as reader:
            known = {Path(file.path): file for file in reader.files()}
        total, done = sum(source.size for source in sources) or 1, 0
        for source in sources:
            for share in self._add_file(source, known.pop(source.path, None), domain):
                self._report_progress((done + share * source.size) / total, source.label)
            done += source.size
        folders = [_absolute(root) for root in roots]
        for path, file in known.items():
            if any(map(path.is_relative_to, folders)) and _is_gone(path):
                self.report.removed += self._remove_file(file.id)
        self._embed_missing()
        self._report_progress(1, "")
        return self.report

    def put(self, name: str, data: bytes) -> AddReport:
        """Add a file that is not on disk, such as an upload. Its name is only a label."""
        with self._reading() as reader:
            known = next((file for file in reader.files() if file.label == name), None)
            model = reader.collection.embeddings if reader.collection else None
        self.embedder = find_embedder(model, self.database) if model else None
        # The path is relative, so that adding a folder never takes it for a deleted file.
        path = (
            Path(known.path)
            if known
            else Path(content_hash(name.encode()), PurePosixPath(name).name)
        )
        for share in self._add_file(UploadedFile(name, path, len(data), data), known, None):
            self._report_progress(share, name)
        self._report_progress(1, name)
        return self.report

    def remove(self, target: str) -> int:
        """Remove a file, every file under a folder, or else the records with this `_id`."""
        with self._reading() as reader:
            files, records = reader.files(), reader.documents(name=target)
        chosen = [file for file in files if file.label == target]
        if len(chosen) > 1:
            here = [file for file in chosen if Path(file.path) == _absolute(Path(target))]
            if not here:
                places = ", ".join(file.path for file in chosen)
                raise UsageError(f'Several files were added as "{target}". Name one: {places}')
            chosen = here
        if not chosen and not records:
            place = _absolute(Path(target).expanduser())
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

    def _add_file(self, source: InputFile, known: Any, chosen: str | None) -> Iterator[float]:
        """Yields the share of the file that is done."""
        yield 0
        domain: str = chosen or (known.domain if known else _DEFAULT_DOMAIN)
        file = (str(source.path), source.label, domain)
        try:
            data = source.read()
            if known and (known.hash, known.label, known.domain) == (
                content_hash(data),
                *file[1:],
            ):
                self.report.unchanged += known.documents
                return
            documents, faults, emptied = _read(source, data)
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
            before, hash = old.pop(document.name, None), _document_hash(document, domain)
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
            self.report.removed += self._remove_documents(
                known.id, [n for n in old if n not in emptied]
            )
        with self._editing() as editor:
            # A file with faults gets no hash, so that they are reported until they are fixed.
            file_id = editor.put_file(*file, hash=None if faults else content_hash(data))
            editor.move_documents(file_id, moved)

    def _write(
        self, file: tuple[str, str, str], known: Any, batch: list[NewDocument]
    ) -> Iterator[float]:
        vectors: dict[str, bytes] = {}
        if self.embedder:
            with self._reading() as reader:
                vectors = reader.vectors_by_hash(known.id, [d.name for d in batch]) if known else {}
            texts = {
                p.text_hash: (_context(d.title, p.heading), p.text)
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

    def _embed_missing(self) -> None:
        """Embed the passages that were added before the collection had a model."""
        after = done = 0
        while self.embedder:
            with self._reading() as reader:
                found = reader.without_vectors(after, _BATCH_EMBEDDINGS)
            if not found:
                return
            self._report_progress(done / reader.passage_count, found[0].file)
            texts = [(_context(passage.title, passage.heading), passage.text) for passage in found]
            rows = zip(found, texts, self._embed(texts), strict=True)
            with self._editing() as editor:
                self._record_model(editor)
                editor.put_vectors({p.id: (_text_hash(*text), vector) for p, text, vector in rows})
            after, done = found[-1].id, done + len(found)

    def _embed(self, texts: Sequence[tuple[str, str]]) -> list[bytes]:
        assert self.embedder
        rows = self.embedder.embed_passages(texts)
        if self._cosine_scale is None:
            with self._reading() as reader:
                known = reader.collection
            recorded = known and known.embeddings and (known.unrelated, known.related)
            self._cosine_scale = recorded or calibrate_cosines(self.embedder)
        self._dimensions = rows.shape[1]
        return [pack(row) for row in rows]

    def _record_model(self, editor: CollectionEditor) -> None:
        """Checked again under the lock: another process may have given the collection a model."""
        name = self.embedder and self.embedder.name
        require_model(editor.collection, name, self._dimensions)
        if (
            name
            and self._dimensions
            and self._cosine_scale
            and editor.collection.embeddings is None
        ):
            editor.set_model(name, self._dimensions, *self._cosine_scale)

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

    def _report_progress(self, share: float, label: str) -> None:
        if self.progress:
            self.progress(share, label)

    def _reading(self) -> AbstractContextManager[CollectionReader]:
        return reading(self.database, self.tenant_id, self.collection)

    def _editing(self) -> AbstractContextManager[CollectionEditor]:
        return editing(self.database, self.tenant_id, self.collection)


def prepare(document: ParsedDocument, hash: str, file_name: str) -> NewDocument:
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
                place=_location(piece),
                text=piece.text,
                terms=terms(f"{title}\n{heading}\n{piece.text}"),
                starts_section=piece.starts_section,
                entities=[(subject, head(name), name) for subject, name in named],
                text_hash=_text_hash(_context(title, heading), piece.text),
                table=piece.table,
            )
        )
    return NewDocument(document.name, hash, title, document.line, passages)


def content_hash(data: bytes) -> str:
    return f"{_INDEX_VERSION}:{hashlib.sha256(data).hexdigest()[:32]}"


def _document_hash(document: ParsedDocument, domain: str) -> str:
    """A record that has only moved to another line keeps its hash."""
    content = hashlib.sha256(ascii((domain, document.title)).encode())
    table = None
    for block in document.blocks:
        place = () if document.name else (block.first, block.last, block.part)
        content.update(ascii((block.text, block.level, block.cells, place)).encode())
        if block.table is not table:
            content.update(ascii(table := block.table).encode())
    return content_hash(content.digest())


def _context(title: str, heading: str) -> str:
    return " > ".join(filter(None, (title, heading)))


def _text_hash(context: str, text: str) -> str:
    return hashlib.sha256(f"{context}\n{text}".encode()).hexdigest()[:32]


def _location(piece: Chunk) -> str:
    span = f"{piece.first}-{piece.last}" if piece.last > piece.first else str(piece.first)
    if piece.part:
        return f"#{piece.part}&{piece.unit}={span}"
    return f":{span}" if piece.unit == "line" else f"#{piece.unit}={span}"


def _read(source: InputFile, data: bytes) -> tuple[list[ParsedDocument], list[Skipped], set[str]]:
    """The file's documents, what was left out, and the ids of records that have no text."""
    documents: list[ParsedDocument] = []
    faults: list[SkippedPart] = []
    for item in READERS[source.path.suffix.lower()](data):
        if isinstance(item, SkippedPart):
            faults.append(item)
        elif any(map(_has_text, item.blocks)):
            documents.append(item)
    if faults and faults[0].line and not documents:
        raise UsageError(
            f"has no record that can be read: line {faults[0].line} {faults[0].reason}"
        )
    if not documents:
        raise UsageError(faults[0].reason if faults else "has no text")
    emptied = {fault.name for fault in faults if fault.name}
    if len(faults) > _MAX_FAULTS:
        faults[_MAX_FAULTS:] = [SkippedPart(f"has {len(faults) - _MAX_FAULTS:,} more faulty lines")]
    skipped = [Skipped(file=source.label, reason=f.reason, line=f.line) for f in faults]
    return documents, skipped, emptied


def _has_text(block: Block) -> bool:
    return any(character.isprintable() and not character.isspace() for character in block.text)


def _is_gone(path: Path) -> bool:
    """A file in a folder that cannot be entered is not gone."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _absolute(path: Path) -> Path:
    """Resolve a path. A link to a file keeps its own name, whose suffix tells the format."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _find_files(roots: Sequence[Path], skipped: list[Skipped]) -> list[InputFile]:
    found: dict[Path, InputFile] = {}
    for root in roots:
        if not os.path.exists(root):  # noqa: PTH110 (Path.exists raises for a name that is too long)
            raise UsageError(f'There is no file or folder "{root}".')
        for count, path in enumerate(_walk(root, skipped)):
            if count == _MAX_FILES:
                raise UsageError(f'"{root}" holds over {_MAX_FILES:,} files. Add it in parts.')
            try:
                source = _input_file(root, path)
                found.setdefault(source.path, source)
            except (UsageError, OSError) as error:
                skipped.append(_skipped(path, error))
    return list(found.values())


def _walk(root: Path, skipped: list[Skipped]) -> Iterator[Path]:
    if not root.is_dir():
        yield root
        return
    for folder, folders, names in os.walk(
        root, onerror=lambda error: skipped.append(_skipped(Path(error.filename), error))
    ):
        folders[:] = sorted(name for name in folders if not name.startswith(_IGNORED))
        links = [name for name in folders if Path(folder, name).is_symlink()]
        yield from (Path(folder, n) for n in sorted(names + links) if not n.startswith(_IGNORED))


def _input_file(root: Path, path: Path) -> InputFile:
    linked = path != root and path.is_symlink()
    if linked and not (path.is_file() and path.resolve().is_relative_to(root.resolve())):
        raise UsageError("is a link, but not to a file inside the folder. Add it by name.")
    if path.suffix.lower() not in READERS:
        raise UsageError(f"is not of a type that can be read ({' '.join(READERS)})")
    if not path.is_file():
        raise UsageError("is not a regular file")
    if _printable(_absolute(path)) != str(_absolute(path)):
        raise UsageError("has a name that is not UTF-8. Rename it.")
    return InputFile(path.as_posix(), _absolute(path), path.stat().st_size)


def _skipped(path: Path, error: Exception) -> Skipped:
    reason = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
    return Skipped(file=_printable(path), reason=reason)


def _printable(path: Path) -> str:
    return str(path).encode(errors="replace").decode()
