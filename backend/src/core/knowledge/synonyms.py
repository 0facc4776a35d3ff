"""`knowledge/synonyms.yaml`: the words that a document might use for those of a question."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from ..config.folder import STATIC_ROOT, config_file
from ..config.schema import Section, Text, load
from ..config.yaml_reader import read_yaml
from ..util.hashing import digest
from .terms import UNSPACED, fold, terms

SYNONYMS_FILE = "knowledge/synonyms.yaml"

Synonyms = tuple[tuple[str, ...], ...]
"""Each synonym is a group of terms, all of which a text must hold."""

_RUN = re.compile(f"[{UNSPACED}]+")


def _sides(group: str) -> tuple[list[str], list[str]]:
    """The words of a question, and those of a document that they find."""
    sides = (re.split("[,、]", side) for side in re.split("=?>", fold(group)))
    listed = [[word.strip() for word in side if word.strip()] for side in sides]
    is_lone = sum(map(len, listed)) < 2 and not _RUN.fullmatch(group)
    if len(listed) > 2 or not all(listed) or is_lone:
        raise ValueError('must be words with commas between them, such as "taxi, cab"')
    if useless := next((word for side in listed for word in side if not terms(word)), None):
        raise ValueError(f'has "{useless}", which is too common to be searched for')
    return listed[0], listed[-1]


def _checked(group: str) -> str:
    _sides(group)
    return group


class SynonymsFile(Section):
    extend: bool = True
    """Whether these groups are added to the packaged ones, or replace them."""
    groups: tuple[Annotated[Text, AfterValidator(_checked)], ...] = Field(default=())
    """Such as "taxi, cab", or one way only, "dog, cat > pet"."""


class Thesaurus:
    def __init__(self, groups: Sequence[str]) -> None:
        self.revision = digest("\n".join(sorted(set(groups))))[:12]
        self._known = defaultdict[str, Synonyms](tuple)
        for asked, written in map(_sides, groups):
            for word in asked:
                key = word if _RUN.fullmatch(word) else " ".join(terms(word))
                self._known[key] += tuple(_wording(other) for other in written if other != word)
        chinese = sorted(filter(_RUN.fullmatch, self._known), key=len, reverse=True)
        self._chinese = re.compile(f"({'|'.join(chinese) or '(?!)'})")
        self._longest = max((key.count(" ") + 1 for key in self._known), default=0)

    def pieces(self, run: str) -> Iterator[tuple[str, Synonyms | None]]:
        """Cut a run of Chinese around known words, so that no pair straddles their edges."""
        return ((piece, self._known.get(piece)) for piece in self._chinese.split(run) if piece)

    def by_term(self, text: str) -> dict[str, Synonyms]:
        """The synonyms of the text's spaced words and phrases."""
        stems, sizes = terms(text), range(1, self._longest + 1)
        phrases = (stems[at : at + size] for size in sizes for at in range(len(stems) - size + 1))
        return {
            term: self._known[key]
            for phrase in phrases
            if (key := " ".join(phrase)) in self._known
            for term in phrase
        }


def load_synonyms(config_dir: Path | None) -> Thesaurus:
    """Raises ConfigError."""
    if (path := config_file(config_dir, SYNONYMS_FILE)) == STATIC_ROOT / SYNONYMS_FILE:
        return packaged_synonyms()
    own = load(read_yaml(path), SynonymsFile)
    return Thesaurus((*(_packaged_groups() if own.extend else ()), *own.groups))


@cache
def packaged_synonyms() -> Thesaurus:
    return Thesaurus(_packaged_groups())


@cache
def _packaged_groups() -> tuple[str, ...]:
    return load(read_yaml(STATIC_ROOT / SYNONYMS_FILE), SynonymsFile).groups


def _wording(word: str) -> tuple[str, ...]:
    if len(word) > 1 and _RUN.fullmatch(word):
        return tuple(map("".join, pairwise(word)))
    return tuple(terms(word))
