"""The web app's own words, from `words/LANGUAGE.yaml`, and which language a reader gets."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import get_args

from ....config.placeholders import fill
from ....config.schema import load
from ....config.settings import Language
from ....config.yaml_reader import read_yaml

LANGUAGES: tuple[Language, ...] = get_args(Language)

_RANGE = re.compile(r"\s*([a-z]+)[\w-]*\s*(?:;\s*q=([01](?:\.\d*)?))?\s*")


@dataclass(frozen=True)
class Words:
    language: Language
    sections: dict[str, dict[str, str]]

    def __call__(self, key: str, /, **values: object) -> str:
        """The text at `section.name`. One written as `one|many` goes by the value `n`."""
        section, _, name = key.partition(".")
        forms = self.sections[section][name].split("|")
        return fill(forms[0] if values.get("n") == 1 else forms[-1], values)

    def name(self, section: str, name: str) -> str:
        """For names that users may add to, such as steps: one without words stands as it is."""
        return self.sections[section].get(name, name)

    def label(self, field: str) -> str:
        """A heading for a field of structured data."""
        spaced = field.replace("_", " ")
        return self.sections["fields"].get(field, spaced[:1].upper() + spaced[1:])

    def ordered(self, fields: Iterable[str]) -> list[str]:
        """The journal keeps keys by alphabet, which would put a task after its due date."""
        places = {field: place for place, field in enumerate(self.sections["fields"])}
        return sorted(dict.fromkeys(fields), key=lambda field: places.get(field, len(places)))

    def error(self, code: str | None) -> str:
        errors = self.sections["errors"]
        return errors.get(code or "", errors["error"])


@cache
def words_in(language: Language) -> Words:
    document = read_yaml(Path(__file__).parent / "words" / f"{language}.yaml")
    return Words(language, load(document, dict[str, dict[str, str]]))


def choose_language(*choices: str | None, accept: str = "") -> Language:
    """The first choice that we speak, or else the best in an Accept-Language header."""
    ranges = filter(None, map(_RANGE.fullmatch, accept.lower().split(",")))
    weighed = sorted(((r[1], float(r[2] or 1)) for r in ranges), key=lambda each: -each[1])
    for name in (*choices, *(name for name, weight in weighed if weight)):
        if name in LANGUAGES:
            return name
    return "en"
