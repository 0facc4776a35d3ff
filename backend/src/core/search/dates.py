"""Parses an article's date, and the period of publication that a demand names."""

import calendar
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from email.utils import parsedate_to_datetime

from ..knowledge.figures import known_numbers

_NUMERIC = re.compile(r"(?<!\d)(\d{4}) ?[-/.年] ?(\d{1,2}) ?[-/.月] ?(\d{1,2})(?!\d)")
_IN_WORDS = ("%B %d, %Y", "%b %d, %Y", "%d %B %Y", "%d %b %Y")
# Programs write the first day of 1970, or of the year 1, for a date that they do not have.
_NO_DATE = (date(1970, 1, 1), date.min)


def day_of(value: object) -> date | None:
    """The date, in the writer's own time zone. None for an ambiguous form such as 01/02/2026."""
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
    if found := _NUMERIC.search(text := value[:100].strip()):
        return date(*map(int, found.groups()))
    for form in _IN_WORDS:
        with suppress(ValueError):
            return datetime.strptime(text, form).date()
    return parsedate_to_datetime(text).date()


Span = tuple[date | None, date | None]

NUMBER = (
    r"(?:\d{1,3}(?:,\d{3})+|\d{1,6}|(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)"
    r"(?:[- ](?:one|two|three|four|five|six|seven|eight|nine))?|(?:thir|four|fif|six|seven|eigh"
    r"|nine)teen|(?:a |one )?hundred|(?:a )?dozen|one|two|three|four|five|six|seven|eight|nine|ten"
    r"|eleven|twelve|[一二两三四五六七八九十百千万]{1,6})"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_YEAR = r"(?:19|20)\d\d"
_DAY = (
    rf"(?:(?:\d\d? )?{_MONTH}\.? (?:\d\d?,? )?{_YEAR}|{_YEAR}年(?:\d\d?月(?:\d\d?[日号])?)?"
    rf"|{_YEAR}(?:[-/]\d\d?(?!\d)){{0,2}})(?!\d)"
)
_UNITS = {"hour": 1 / 24, "小时": 1 / 24, "day": 1, "天": 1, "日": 1, "week": 7, "周": 7, "星期": 7}
_IN_MONTHS = {"month": 1, "月": 1, "quarter": 3, "季度": 3, "year": 12, "年": 12, "decade": 120}
_VAGUE = {"few": 3, "several": 3, "couple of": 2, "几": 3, "半": 0.5}
_PUBLISHED = r"(?:(?:that were |that was )?(?:published|written|posted|dated|released) )"
_LEAD = rf"\b{_PUBLISHED}?(?:(?:from|in|within|over|during|of|since) )?"
_TAIL = r"(?:以来|以内|之内|内|里|中(?=的))?(?:发表|发布|刊登|出版)?的?"
_CLAUSE_START = r"(?:^|(?<=[,;，；。])) ?"
_CLAUSE_END = r"(?= ?(?:$|[,;.，；。]| only\b| on | about ))"
_AFTER_NOUN = r"(?:(?<=articles )|(?<=posts )|(?<=papers )|(?<=reports ))"


@dataclass(frozen=True, slots=True)
class Period:
    since: date | None
    until: date | None
    rest: str
    """The demand without the words that named it."""


def number_in(text: str) -> int:
    """The number in the text. For a range such as 两三, the higher end."""
    if re.fullmatch("[一二两三四五六七八九]{2}", text):
        text = text[1]
    return int(max(known_numbers(text), default=0))


def take_period(text: str, today: date) -> Period:
    """A year that may be part of the topic, as in "the floods in 2021", is left in the text."""
    since = until = None
    for pattern, read in _FORMS:
        if found := pattern.search(text):
            with suppress(ValueError, OverflowError):
                first, last = read(found, today)
                if (first and since) or (last and until):
                    continue
                since, until = since or first, until or last
                text = f"{text[: found.start()]} {text[found.end() :]}"
    return Period(since, until, text)


def _ago(found: re.Match[str], today: date) -> Span:
    count, unit = (found["n"] or "1").lower(), found["unit"].lower()
    amount = _VAGUE.get(count) or number_in(count)
    if unit in _UNITS:
        return today - timedelta(days=max(1, round(amount * _UNITS[unit]))), None
    if (months := amount * _IN_MONTHS[unit]) % 1:
        return today - timedelta(days=round(30 * months)), None
    year, month = divmod(today.year * 12 + today.month - 1 - int(months), 12)
    return date(year, month + 1, min(today.day, calendar.monthrange(year, month + 1)[1])), None


def _named(found: re.Match[str], today: date) -> Span:
    monday, first = today - timedelta(days=today.weekday()), today.replace(day=1)
    month_end, day = first - timedelta(days=1), timedelta(days=1)
    spans: dict[str, Span] = {
        "this year|今年": (date(today.year, 1, 1), None),
        "this month|本月|这个月": (first, None),
        "this week|本周|这周": (monday, None),
        "today|今天": (today, None),
        "yesterday|昨天": (today - day, None),
        # "Last year" may mean the calendar year or the past twelve months, so cover both.
        "last year": (date(today.year - 1, 1, 1), None),
        "last month": (month_end.replace(day=1), None),
        "last week": (monday - 7 * day, None),
        "去年": (date(today.year - 1, 1, 1), date(today.year - 1, 12, 31)),
        "上个月|上月": (month_end.replace(day=1), month_end),
        "上周": (monday - 7 * day, monday - day),
    }
    since, until = next(v for k, v in spans.items() if found["name"].lower() in k.split("|"))
    return since, None if re.search("以来|至今", found[0]) else until


def _span(text: str) -> tuple[date, date]:
    """The first and the last day of a year, a month or a day."""
    figures = re.findall(r"\d+", text)
    year = int(next(f for f in figures if len(f) == 4))
    rest = [int(f) for f in figures if len(f) < 4]
    if name := re.search("[a-z]{3}", text.lower()):
        rest.insert(0, _MONTHS.index(name[0]) + 1)
    if not rest:
        return date(year, 1, 1), date(year, 12, 31)
    days = (rest[1],) * 2 if rest[1:] else (1, calendar.monthrange(year, rest[0])[1])
    return date(year, rest[0], days[0]), date(year, rest[0], days[1])


def _between(found: re.Match[str], _today: date) -> Span:
    (a, b), (c, d) = _span(found["a"]), _span(found["b"])
    return min(a, c), max(b, d)


def _within(found: re.Match[str], _today: date) -> Span:
    return _span(found["a"])


def _since(found: re.Match[str], _today: date) -> Span:
    return _span(found["a"])[0], None


def _after(found: re.Match[str], _today: date) -> Span:
    return _span(found["a"])[1] + timedelta(days=1), None


def _before(found: re.Match[str], _today: date) -> Span:
    return None, _span(found["a"])[0] - timedelta(days=1)


_EN_UNIT = r"(?P<unit>hour|day|week|month|quarter|year|decade)s?\b"
_ZH_UNIT = r" ?个? ?(?P<unit>小时|天|日|周|星期|月|季度|年)"
_OF_ARTICLES = rf"(?:\b{_PUBLISHED}|{_CLAUSE_START}|{_AFTER_NOUN})"
_A, _B = rf"(?P<a>{_DAY})", rf"(?P<b>{_DAY})"
_ZH_OF_ARTICLES = r"(?:(?:发表|发布|刊登|出版)的?|的(?=文章|报道|论文)|(?=$|[,;，；。]))"
_FORMS: list[tuple[re.Pattern[str], Callable[[re.Match[str], date], Span]]] = [
    (re.compile(pattern, re.IGNORECASE), read)
    for pattern, read in (
        (
            rf"{_LEAD}(?:the (?:last|past|previous)|past|last(?= \w+(?: of)? \w+s\b)) "
            rf"(?:(?P<n>{NUMBER}|few|several|couple of) )?{_EN_UNIT}(?! of\b)",
            _ago,
        ),
        (rf"\b(?:no|not) older than (?:an?|(?P<n>{NUMBER})) {_EN_UNIT}", _ago),
        (rf"(?:最近|过去|(?<![将接附靠])近)的? ?(?P<n>{NUMBER}|几|半){_ZH_UNIT}来?{_TAIL}", _ago),
        (rf"(?P<n>{NUMBER}|半){_ZH_UNIT}(?:以内|之内|内){_ZH_OF_ARTICLES}", _ago),
        (rf"{_CLAUSE_START}(?P<n>{NUMBER}|半){_ZH_UNIT}(?:以内|之内|内)(?:的|(?=关于|有关))", _ago),
        (rf"{_LEAD}(?P<name>(?:this|last) (?:year|month|week))\b(?:'s)?(?! of\b)", _named),
        (rf"\b(?:{_PUBLISHED}|from |since )(?P<name>today|yesterday)\b", _named),
        (
            rf"(?P<name>今年|去年|本月|这个月|上个月|上月|本周|这周|上周|今天|昨天)(?:至今)?{_TAIL}",
            _named,
        ),
        (rf"{_OF_ARTICLES}(?:between |from |in )?{_A} ?(?:and|to|until|[-–]) ?{_B}", _between),
        (rf"从?{_A} ?[至到~—-] ?{_B}(?:之间|期间|间)?{_ZH_OF_ARTICLES}", _between),
        (rf"\b{_PUBLISHED}?since {_A}", _since),
        (rf"\b{_PUBLISHED}?from {_A} (?:on|onwards?|or later)(?= ?(?:$|[,;.]))", _since),
        (rf"[自从]?{_A} ?(?:以来|至今|起(?=[的,，发]|$)){_TAIL}", _since),
        (rf"{_A} ?[以之]?后{_ZH_OF_ARTICLES}", _since),
        (rf"{_OF_ARTICLES}after {_A}", _after),
        (rf"(?:{_OF_ARTICLES}|\band )before {_A}", _before),
        (rf"{_A} ?[以之]?前{_ZH_OF_ARTICLES}", _before),
        (rf"\b{_PUBLISHED}(?:in|on|during) {_A}", _within),
        (rf"(?:{_OF_ARTICLES}in|\bfrom) {_A}{_CLAUSE_END}", _within),
        (rf"{_A}(?:(?:发表|发布|刊登|出版)的?|的(?=文章|报道|论文)|(?=关于|有关))", _within),
        (rf"(?<=[,;，；。]) ?{_A}的(?=$|[,;，；。])", _within),
        (rf"(?:发表|发布)于 ?{_A}的?", _within),
    )
]
