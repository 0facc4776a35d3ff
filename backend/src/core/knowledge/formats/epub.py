"""EPUB: the book's pages of HTML, in their reading order."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...errors import UsageError
from ...util.text import page_text
from ..chunking import Block
from .archive import Archive, opened, resolve
from .document import ParsedDocument, collect_blocks
from .html import html_blocks, without_empty_tags
from .tables import Tables

_ENCRYPTION = "META-INF/encryption.xml"


def read_epub(data: bytes) -> Iterator[ParsedDocument]:
    with opened(data, ".epub", "the program that made it") as archive:
        name = archive.xml("META-INF/container.xml").findall(".//{*}rootfile")[0].get("full-path")
        package = archive.xml(name or "")
        blocks = collect_blocks(_blocks(archive, name, package))
    yield ParsedDocument(blocks, " ".join((package.findtext(".//{*}title") or "").split()))


def _blocks(archive: Archive, name: str, package: Any) -> Iterator[Block]:
    items = {item.get("id"): item for item in package.iter("{*}item")}
    listed = archive.xml(_ENCRYPTION).iter("{*}CipherReference") if _ENCRYPTION in archive else ()
    locked = {resolve("", entry.get("URI", "")) for entry in listed}
    tables = Tables()
    for id in dict.fromkeys(entry.get("idref") for entry in package.iter("{*}itemref")):
        if id not in items or "html" not in items[id].get("media-type", "html"):
            continue
        file = resolve(name, items[id].get("href", ""))
        if file in locked:
            raise UsageError("is copy-protected (DRM). Add a copy that is not.")
        blocks, _ = html_blocks(without_empty_tags(page_text(archive.markup(file), None)), tables)
        yield from (replace(block, part=f"file={file}") for block in blocks)
