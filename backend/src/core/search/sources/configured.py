"""Which sources a search has. A run stores only their names and types: addresses and code come
from the config folder of the process that does the work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...agent.crewai.assembly import import_object
from ...db.database import Database
from ...db.search import filled_collections
from ...engine.checks import check_id
from ...errors import ConfigError, UsageError
from .host import SourceFunction, arguments_of
from .listing import SOURCES_FILE, SourceEntry, read_sources

_PASSED = "passed"
"""The type of a source that was given in code."""


@dataclass(frozen=True, slots=True)
class ConfiguredSource:
    name: str
    type: str
    collection: str | None = None
    url: str | None = None
    function: SourceFunction | None = None

    def stored(self) -> dict[str, Any]:
        return {"name": self.name, "type": self.type, "collection": self.collection}


def configured_sources(
    config_dir: Path | None,
    database: Database,
    tenant_id: str,
    passed: Mapping[str, SourceFunction],
) -> list[ConfiguredSource]:
    sources: dict[str, ConfiguredSource] = {}
    listed = _listed(config_dir)
    for source in listed:
        if source.type != "knowledge" or source.collection:
            sources[source.name] = source
    named = {source.collection for source in listed}
    for every in (o for o in listed if o.type == "knowledge" and not o.collection):
        with database.read() as connection:
            names = [n for n in filled_collections(connection, tenant_id) if n not in named]
        for name in names:
            label = every.name if len(names) == 1 else f"{every.name}/{name}"
            sources.setdefault(label, ConfiguredSource(label, "knowledge", name))
        named.update(names)
    for name, function in passed.items():
        check_id("A source's name", name)
        try:
            arguments_of(function)
        except UsageError as error:
            raise UsageError(f'sources["{name}"]: {error}') from None
        sources[name] = ConfiguredSource(name, _PASSED, function=function)
    if not sources:
        raise UsageError(
            "There is nothing to search. Index documents with: crewyard knowledge add PATH, or "
            f"list sources in {SOURCES_FILE} in the config folder."
        )
    return list(sources.values())


def restored_sources(
    config_dir: Path | None, stored: Sequence[Mapping[str, Any]]
) -> list[ConfiguredSource]:
    """A source that was given in code has no function here, and fails if it is asked again."""
    ours = {(source.name, source.type): source for source in _listed(config_dir)}
    sources = []
    for each in stored:
        name, type = each["name"], each["type"]
        if type in ("knowledge", _PASSED):
            sources.append(ConfiguredSource(name, type, each["collection"]))
        elif (name, type) in ours:
            sources.append(ours[name, type])
        else:
            raise UsageError(
                f'This search has the {type} source "{name}", which is not in {SOURCES_FILE} '
                "here. Name the config folder that it began with."
            )
    return sources


def _listed(config_dir: Path | None) -> list[ConfiguredSource]:
    entries, document = read_sources(config_dir)

    def function_of(place: int, entry: SourceEntry) -> SourceFunction | None:
        if not entry.function:
            return None
        try:
            arguments_of(function := import_object(entry.function))
            return function
        except UsageError as error:
            raise ConfigError(
                [document.problem(("sources", place, "function"), str(error))]
            ) from None

    return [
        ConfiguredSource(
            entry.name, entry.type, entry.collection, entry.url, function_of(place, entry)
        )
        for place, entry in enumerate(entries)
    ]
