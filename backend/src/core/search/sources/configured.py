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

PASSED = "passed"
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


def origins_for(
    config_dir: Path | None,
    database: Database,
    tenant_id: str,
    passed: Mapping[str, SourceFunction],
) -> list[ConfiguredSource]:
    origins: dict[str, ConfiguredSource] = {}
    listed = _listed(config_dir)
    for origin in listed:
        if origin.type != "knowledge" or origin.collection:
            origins[origin.name] = origin
    named = {origin.collection for origin in listed}
    for every in (o for o in listed if o.type == "knowledge" and not o.collection):
        with database.read() as connection:
            names = [n for n in filled_collections(connection, tenant_id) if n not in named]
        for name in names:
            label = every.name if len(names) == 1 else f"{every.name}/{name}"
            origins.setdefault(label, ConfiguredSource(label, "knowledge", name))
        named.update(names)
    for name, function in passed.items():
        check_id("A source's name", name)
        try:
            arguments_of(function)
        except UsageError as error:
            raise UsageError(f'sources["{name}"]: {error}') from None
        origins[name] = ConfiguredSource(name, PASSED, function=function)
    if not origins:
        raise UsageError(
            "There is nothing to search. Index documents with: crewyard knowledge add PATH, or "
            f"list sources in {SOURCES_FILE} in the config folder."
        )
    return list(origins.values())


def restored_origins(
    config_dir: Path | None, stored: Sequence[Mapping[str, Any]]
) -> list[ConfiguredSource]:
    """A source that was given in code has no function here, and fails if it is asked again."""
    ours = {(origin.name, origin.type): origin for origin in _listed(config_dir)}
    origins = []
    for each in stored:
        name, type = each["name"], each["type"]
        if type in ("knowledge", PASSED):
            origins.append(ConfiguredSource(name, type, each["collection"]))
        elif (name, type) in ours:
            origins.append(ours[name, type])
        else:
            raise UsageError(
                f'This search has the {type} source "{name}", which is not in {SOURCES_FILE} '
                "here. Name the config folder that it began with."
            )
    return origins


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
