"""From a document that has been read to the rows that are stored for it."""

import hashlib

from ..db.knowledge_write import NewDocument, NewPassage
from .chunking import Chunk, Unit, chunk
from .entities import head, mentions, subjects
from .formats.document import Document
from .terms import terms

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
