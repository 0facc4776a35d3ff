"""Read documents in their own order, within what a tenant's policy allows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..config.schema import suggest
from ..db.knowledge_read import CollectionReader, Passage
from ..errors import UsageError
from ..util.language import estimate_tokens
from ..util.text import storable
from .results import Snippet, short_ref
from .retrieval import RankedPassage
from .routing import Policy
from .search import masked, snippet_of

_PAGE = 500
_LISTED = 20
_MAX_NAME = 4096
# The number, the marks and the line ends around a passage in a prompt.
_FRAME_TOKENS = 4
# Chinese has two terms for each token, and English less than one. Headings are terms too.
_MOST_TERMS_PER_TOKEN = 3


@dataclass(frozen=True, slots=True)
class Document:
    file_id: int
    label: str
    record: str | None = None
    """The `_id` of one record of the file."""

    @property
    def name(self) -> str:
        return self.record or self.label


def tokens_of(passage: Snippet) -> int:
    """In a prompt, with what is said about it."""
    return estimate_tokens(f"{passage.about} {passage.short_ref} {passage.text}") + _FRAME_TOKENS


@dataclass(frozen=True)
class DocumentReader:
    reader: CollectionReader
    policy: Policy

    @cached_property
    def documents(self) -> Sequence[Document]:
        """The files, in the data domains that may be read."""
        domains = self.policy.domains
        files = (f for f in self.reader.files() if domains is None or f.domain in domains)
        return [Document(file.id, file.label) for file in files if file.passages]

    def find(self, name: str) -> Document:
        """By its path, the end of that, a record's id, or a passage's `source_ref`."""
        name = storable(name.strip()[:_MAX_NAME])
        if name and (records := self.reader.documents(name=name)):
            label = next(d.label for d in self.documents if d.file_id == records[0].file_id)
            return Document(records[0].file_id, label, name)
        # A file's own name may hold ":" or "#", so the longest reading comes first.
        for end in (len(name), *(mark.start() for mark in reversed([*re.finditer("[:#]", name)]))):
            path, place = name[:end], name[end:]
            found = [d for d in self.documents if d.label == path] or [
                d for d in self.documents if f"/{d.label}".lower().endswith(f"/{path}".lower())
            ]
            if len(found) > 1:
                raise UsageError(
                    f"Name one of these: {', '.join(d.label for d in found[:_LISTED])}"
                )
            if found:
                record = place.partition("#")[2] if place.startswith(":") else None
                return replace(found[0], record=record or None)
        known = [short_ref(document.label) for document in self.documents]
        raise UsageError(f'No document is named "{name}".{suggest(name, known)}')

    def passages(self, document: Document) -> Iterator[Passage]:
        """They are not redacted yet."""
        after = 0
        while True:
            page = self.reader.passages_after(document.file_id, document.record, after, _PAGE)
            yield from page
            if len(page) < _PAGE:
                return
            after = page[-1].id

    def snippet(self, passage: Passage) -> Snippet:
        """Nothing ranked it, so its score is 0."""
        return snippet_of(RankedPassage(passage, 0), self.policy)

    def masked(self, text: str) -> str:
        return masked(text, self.policy)

    def whole(self, document: Document, room: int) -> list[Snippet] | None:
        """All its passages, or None if they take more tokens than that."""
        taken = []
        for snippet in map(self.snippet, self.passages(document)):
            if (room := room - tokens_of(snippet)) < 0:
                return None
            taken.append(snippet)
        return taken

    def everything(self, room: int) -> list[Snippet] | None:
        if max(self.reader.length / _MOST_TERMS_PER_TOKEN, self.reader.passage_count) > room:
            return None
        taken: list[Snippet] = []
        for document in self.documents:
            if (more := self.whole(document, room)) is None:
                return None
            taken += more
            room -= sum(map(tokens_of, more))
        return taken
