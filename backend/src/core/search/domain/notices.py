"""The search's own words to its user."""

from functools import cache

from ...config.folder import STATIC_ROOT
from ...config.placeholders import fill
from ...config.schema import load
from ...config.settings import Language
from ...config.wording import WordingFile
from ...config.yaml_reader import read_yaml


def notice(language: Language, name: str, /, **values: object) -> str:
    text = _notices()[language][name]
    return fill(text, values).strip()


@cache
def _notices() -> dict[Language, dict[str, str]]:
    return load(read_yaml(STATIC_ROOT / "search" / "wording.yaml"), WordingFile).notices
