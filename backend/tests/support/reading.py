"""What the readers make of a file, without a database."""

from core.knowledge.formats import READERS
from core.knowledge.formats.document import ParsedDocument
from core.knowledge.ingest import prepare


def passages(suffix, content):
    data = content.encode() if isinstance(content, str) else content
    [document] = (item for item in READERS[suffix](data) if isinstance(item, ParsedDocument))
    return prepare(document, "", "file").passages


def text(suffix, content):
    return "\n\n".join(passage.text for passage in passages(suffix, content))


def tables(suffix, content):
    """Each table as a list: its columns, and then its rows."""
    found = {}
    for part in (passage.table for passage in passages(suffix, content) if passage.table):
        found.setdefault(part.number, [part.columns]).extend(part.rows)
    assert list(found) == list(range(1, len(found) + 1))
    return list(found.values())
