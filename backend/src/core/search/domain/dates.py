"""The day that a source gives for an article."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime

_FIGURES = re.compile(r"(?<!\d)(\d{4}) ?[-/.年] ?(\d{1,2}) ?[-/.月] ?(\d{1,2})(?!\d)")
_IN_WORDS = ("%B %d, %Y", "%b %d, %Y", "%d %B %Y", "%d %b %Y")
# Programs write the first day of 1970, or of the year 1, for a date that they do not have.
_NO_DATE = (date(1970, 1, 1), date.min)


def day_of(value: object) -> date | None:
    """In the writer's own time zone. A form such as 01/02/2026 is not guessed at."""
    with suppress(ValueError, OverflowError, OSError):
        day = _read(value)
        return None if day in _NO_DATE else day
    return None


def _read(value: object) -> date | None:
    if isinstance(value, date):
        return date(value.year, value.month, value.day)
    if isinstance(value, int | float):
        return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC).date()
    if not isinstance(value, str):
        return None
    if found := _FIGURES.search(text := value[:100].strip()):
        return date(*map(int, found.groups()))
    for form in _IN_WORDS:
        with suppress(ValueError):
            return datetime.strptime(text, form).date()
    return parsedate_to_datetime(text).date()
