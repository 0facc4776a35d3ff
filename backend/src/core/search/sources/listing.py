"""Reads and validates `knowledge_sources.json`."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from yarl import URL

from ...config.folder import STATIC_ROOT, require_folder
from ...config.schema import Section, Text, load
from ...config.yaml_reader import YamlDocument, read_yaml
from ...errors import ConfigError
from ..text import clean_url, without_breaks

SOURCES_FILE = "knowledge_sources.json"
MAX_SOURCES = 2000

_KEY_OF = {
    "knowledge": "collection",
    "feed": "url",
    "searxng": "url",
    "weixin": "url",
    "python": "function",
}


def _printable(name: str) -> str:
    if without_breaks(name, 200) != name:
        raise ValueError("must be one line of at most 200 characters, with no control character.")
    return name


def _is_address(url: str) -> bool:
    try:
        return bool(clean_url(url) and URL(url).host)
    except ValueError:
        return False


class SourceEntry(Section):
    name: Annotated[Text, AfterValidator(_printable)]
    type: Literal["knowledge", "feed", "searxng", "weixin", "python"]
    collection: Annotated[Text, AfterValidator(_printable)] | None = None
    """For knowledge. Without it, every collection of the tenant is searched."""
    url: Text | None = Field(default=None, repr=False)
    """For feed, searxng and weixin. It is never stored or shown, so it may hold a password."""
    function: Text | None = None
    """For python: module:name."""

    @model_validator(mode="after")
    def _has_its_key(self) -> Self:
        own = _KEY_OF[self.type]
        for key in set(_KEY_OF.values()) - {own}:
            if getattr(self, key):
                raise ValueError(f'a {self.type} source takes "{own}", and no "{key}".')
        if own == "url" and not _is_address(self.url or ""):
            raise ValueError('needs a "url" that starts with http:// or https://.')
        if own == "function" and not re.fullmatch(r"\w[\w.]*:\w+", self.function or ""):
            raise ValueError('needs a "function", written as "package.module:name".')
        return self


class SourcesFile(Section):
    sources: Annotated[tuple[SourceEntry, ...], Field(max_length=MAX_SOURCES)]


def read_sources(config_dir: Path | None) -> tuple[tuple[SourceEntry, ...], YamlDocument]:
    """Raises ConfigError. The YAML reader parses the JSON, as it knows each value's line."""
    path = STATIC_ROOT / SOURCES_FILE
    if config_dir is not None:
        require_folder(config_dir)
        path = own if (own := config_dir / SOURCES_FILE).exists() else path
    document = read_yaml(path)
    entries = load(document, SourcesFile).sources
    names = [entry.name for entry in entries]
    for place, name in enumerate(names):
        if names.index(name) < place:
            document.report(("sources", place, "name"), f'"{name}" is used twice. Rename one.')
    if document.problems:
        raise ConfigError(document.problems)
    return entries, document
