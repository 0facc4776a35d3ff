"""The search's own words to its user."""

from ...config.settings import Language
from ...config.wording import packaged_wording


def notice(language: Language, name: str, /, **values: object) -> str:
    return packaged_wording("search/wording.yaml").notice(language, name, **values).strip()
