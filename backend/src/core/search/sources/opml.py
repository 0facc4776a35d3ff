"""Add the feeds of a reader's OPML export to `knowledge_sources.json`."""

import itertools
import json
import re
from pathlib import Path

from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]
from pydantic import BaseModel, ValidationError

from ...config.yaml_reader import MAX_BYTES
from ...errors import UsageError
from ...util.text import read_text, write_text
from ..text import one_line, site_of
from .listing import MAX_SOURCES, SOURCES_FILE, SourceEntry, read_sources


class Imported(BaseModel):
    file: Path
    added: list[str] = []
    known: list[str] = []
    unusable: list[str] = []


def import_opml(path: Path, config_dir: Path) -> Imported:
    try:
        text = read_text(path, MAX_BYTES)
    except UsageError as error:
        raise UsageError(f"{path} {error}") from None
    # An HTML parser, since readers leave "&" in addresses unescaped. It expands no entity.
    escaped = re.sub(r"&(?!#?\w+;)", "&amp;", text)
    root = (
        etree.fromstring(escaped.encode(), etree.HTMLParser(encoding="utf-8"))
        if text.strip()
        else None
    )
    if root is None or not (outlines := root.xpath("//outline[@xmlurl]")):
        raise UsageError(f"{path} lists no feed. It must be OPML, as feed readers export it.")
    report = Imported(file=config_dir / SOURCES_FILE)
    entries, document = read_sources(config_dir if config_dir.exists() else None)
    names, addresses = {entry.name for entry in entries}, {entry.url for entry in entries}
    for outline in outlines:
        url = re.sub("^feed://", "http://", outline.get("xmlurl").strip()).removeprefix("feed:")
        title = one_line(outline.get("title") or outline.get("text") or "", 150)
        try:
            SourceEntry(name="any", type="feed", url=url)
        except ValidationError:
            report.unusable.append(title)
            continue
        title = title or site_of(url)
        if url in addresses:
            report.known.append(title)
            continue
        numbered = (f"{title} ({number})" for number in itertools.count(2))
        name = next(each for each in itertools.chain([title], numbered) if each not in names)
        names, addresses = names | {name}, addresses | {url}
        report.added.append(name)
        document.data["sources"].append({"name": name, "type": "feed", "url": url})
        if len(names) > MAX_SOURCES:
            raise UsageError(f"That would make over {MAX_SOURCES:,} sources, so none was added.")
    if report.added:
        lines = (json.dumps(each, ensure_ascii=False) for each in document.data["sources"])
        write_text(report.file, '{\n  "sources": [\n    ' + ",\n    ".join(lines) + "\n  ]\n}\n")
    return report
