"""A question that names a file, as in "review contract.pdf", is about that file's whole text."""

import re
from collections.abc import Sequence

from ..config.tokens import estimate_tokens
from ..db.knowledge_read import Reader
from .formats import READERS
from .retrieval import Hit

_SUFFIX = re.compile(rf"\S(?:{'|'.join(map(re.escape, READERS))})(?![a-z])")
_MAX_FILES = 5
_MAX_PASSAGES = 200
# The rest is left for the other documents, such as the rules to review the file by.
_SHARE_OF_TOKENS = 0.7


def with_named_files(
    reader: Reader, question: str, hits: Sequence[Hit], max_tokens: int
) -> list[Hit]:
    """First the named files, as far as they fit, with what matched the question in front."""
    question = question.lower()
    if not _SUFFIX.search(question):
        return list(hits)
    named = [file for file in reader.files() if _names(question, file.label)][:_MAX_FILES]
    labels = {file.label for file in named}
    passages = [hit.passage for hit in hits if hit.passage.file in labels]
    passages += (p for file in named for p in reader.opening_of(file.id, _MAX_PASSAGES))
    taken, room = dict[int, Hit](), max_tokens * _SHARE_OF_TOKENS
    for passage in {passage.id: passage for passage in passages}.values():
        room -= estimate_tokens(passage.text)
        if taken and room < 0:
            break
        taken[passage.id] = Hit(passage, 1.0)
    return [*taken.values(), *(hit for hit in hits if hit.passage.id not in taken)]


def _names(question: str, label: str) -> bool:
    name = label.rpartition("/")[2].lower()
    return name in question and bool(
        re.search(rf"(?<![a-z0-9_-]){re.escape(name)}(?![a-z])", question)
    )
