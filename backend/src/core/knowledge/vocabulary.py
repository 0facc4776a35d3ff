"""The word lists of `vocabulary.yaml`, which says what each is for."""

from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from ..config.yaml_reader import read_yaml

_LISTS = read_yaml(Path(__file__).with_suffix(".yaml")).data


class Unit(NamedTuple):
    words: tuple[str, ...]
    sizes: dict[str, Decimal]
    """How many of each base unit it is."""
    is_money: bool


def _pairs(text: str) -> dict[str, str]:
    return {pair.partition(":")[0]: pair.partition(":")[2] for pair in text.split()}


def _words(name: str) -> frozenset[str]:
    return frozenset(_LISTS[name].split())


def _numbers(name: str) -> dict[str, int]:
    return {word: int(value) for word, value in _pairs(_LISTS[name]).items()}


def _unit(text: str) -> Unit:
    words, _, sizes = text.partition("=")
    bases = {base: Decimal(size) for base, size in _pairs(sizes).items()}
    return Unit(tuple(words.split()), bases, bases.pop("money", None) is not None)


STOP_WORDS = _words("stop_words")
ACRONYMS = _words("acronyms")
IRREGULAR = _pairs(_LISTS["irregular"])
WEAK_WORDS = _words("weak_words")
FILLERS = _words("fillers")

CHINESE_STOP_PHRASES: list[str] = _LISTS["chinese_stop_phrases"].split()
CHINESE_STOP_CHARACTERS = frozenset[str](_LISTS["chinese_stop_characters"])
CHINESE_SURNAMES = frozenset("".join(_words("chinese_surnames")))
CHINESE_WEAK_WORDS = _words("chinese_weak_words")
CHINESE_FILLERS = _words("chinese_fillers")
CHINESE_ASKING = tuple[str, ...](_LISTS["chinese_asking"])
CHINESE_MEASURES = _words("chinese_measures")

NUMBER_WORDS = _numbers("number_words")
SCALES = _numbers("scales")
IMPLIED_NUMBERS = _numbers("implied_numbers")
MONTHS: list[str] = _LISTS["months"].split()
UNITS = {name: _unit(text) for name, text in _LISTS["units"].items()}
HEDGES = _words("hedges")
CONTRASTS = _words("contrasts")
