"""Read the figures of an English or Chinese text: numbers with their units, and dates."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from .terms import fold
from .vocabulary import CHINESE_MEASURES, IMPLIED_NUMBERS, MONTHS, NUMBER_WORDS, SCALES, UNITS

NO_YEAR = 4
"""The year of a date that names none. It is a leap year."""
LABEL = "label"
"""The unit of a number that measures nothing, such as an item's or a date's. It bears out a bare
number, and none with a unit."""

_ENGLISH = "|".join(word for word in (*NUMBER_WORDS, *SCALES) if word.isascii())
_CHINESE = "".join(word for word in (*NUMBER_WORDS, *SCALES) if not word.isascii())
_ORDINALS = "|".join(word for word in IMPLIED_NUMBERS if word.endswith(("th", "rd")))
_PERIODS = "minute|hour|day|night|week|month|year"
_NUMBER = re.compile(
    r"(?P<digits>\d{1,3}(?:,\d{3}){1,8}(?!\d)(?:\.\d{1,12})?|\d{1,24}(?:\.\d{1,12})?)(?::00\b)?"
    r"(?:\s?(?P<scale>thousand|million|billion|trillion|[千万亿]|(?<=\d)(?:k|m|bn)\b)"
    r"|\s?(?P<pm>p\.?m\b))?"
    rf"|(?P<english>\b(?:{_ENGLISH})(?:(?:[ -]|(?<=hundred) and )(?:{_ENGLISH})){{0,11}}\b)"
    rf"|(?P<implied>\b(?:dozen|(?:{_ORDINALS})(?= (?:{_PERIODS}))))"
    rf"|(?P<chinese>[{_CHINESE}]{{1,16}})"
)
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "bn": 10**9}
_UNIT_OF = {word: name for name, unit in UNITS.items() for word in unit.words}
_UNIT_WORDS = "|".join(map(re.escape, sorted(_UNIT_OF, key=len, reverse=True)))
# One word may come between, as in "16 paid weeks" and "3 个自然月".
_UNIT_AFTER = re.compile(
    r"\)?(?:[ -](?:\w+(?:ed|ing|al|ive)|paid|full|more|business|calendar)(?= ))?"
    rf"[ -]?(?:个(?:自然)?(?=[月小星工]))?({_UNIT_WORDS})(?:(?<![a-z])|s?(?![a-z]))"
)
_MONEY = "|".join(re.escape(word) for word, name in _UNIT_OF.items() if UNITS[name].is_money)
_MONEY_BEFORE = re.compile(rf"(?:(?<![a-z])|(?=\W))({_MONEY}) ?$")
_CODE_BEFORE = re.compile(r"(?<![a-z])[a-z]+-?$")
_PERCENT_BEFORE = "百分之"
_RANGE = re.compile(r" ?(?:[-–~至到]|to|or) ?")
_PERIOD = re.compile(rf"[ -](?:{_PERIODS})\b|个?(?:[天年月周]|小时|分钟|工作日|星期)")
_MEASURE = re.compile("|".join(CHINESE_MEASURES))
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]}|t|\\.)?" for name in MONTHS)
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>[12]\d{3})"
_DATES = tuple(
    map(
        re.compile,
        (
            rf"(?<!\d){_YEAR}[-/.](?P<month>[01]?\d)[-/.]{_DAY}(?!\d)",
            rf"(?:{_YEAR} ?年 ?)?(?<!\d)(?P<month>[01]?\d) ?月 ?{_DAY} ?[日号]",
            rf"\b(?P<month>{_MONTH}) {_DAY}\b(?![.,:]\d)(?: ?,? {_YEAR}\b)?",
            rf"(?<![\w.,:]){_DAY} (?:of )?(?P<month>{_MONTH})(?![a-z])(?:,? {_YEAR}\b)?",
            rf"(?<![\d/])(?P<month>[0-3]?\d)/{_DAY}/{_YEAR}\b",
        ),
    )
)
_ONE_PERIOD = re.compile(rf"\b(?:an?|per|each|every) ({_PERIODS})\b|每个?([天年月周])")
# These count the parts of the reply, point into a source, or are sayings. They state nothing.
_LAYOUT = re.compile(
    r"(?:^|(?<=[.:;] ))(?:[^\S\n]|[#>*+•-])*+\(?\d{1,2}(?:[.)]\**\s|、)|\[\d{1,6}(?:, ?\d{1,6})*\]"
    r"|\b(?:passage|step|option|source|line)s? \d+(?: ?(?:[-–,]|and) ?\d+)*\b(?! ?[a-z%])"
    r"|\bpassages? \d+\b|\.[a-z]{2,5}[:#]\S+|\b24/7\b|\b24x7\b|7 ?[x×*] ?24"
    r"|\b(?:two|three|four|five|[2-5]) (?:\w+ )?(?:things|steps|ways|options|points to|reasons)\b"
    r"|(?:以下|如下|下面|注意)[两二三四五][点步个种条]|第[一二三四五\d]步",
    re.MULTILINE,
)
_LABELS = re.compile(
    rf"^[ #>*]*\(?\d{{1,2}}[.)、]\s|\d\d?:\d\d|第[\d{_CHINESE}]+|\([{_CHINESE}]+\)"
    r"|\b(?:section|article|clause|chapter|version) \d+",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Figure:
    text: str
    start: int
    values: frozenset[Decimal] = frozenset()
    """What it may be taken for: `3 pm` is 3 or 15. A date has none."""
    unit: str | None = None
    dates: frozenset[date] = frozenset()
    """What a date may be taken for: `3/4/2026` is in March or in April."""
    in_words: bool = False


def stated_figures(text: str) -> list[Figure]:
    """The figures that an answer asserts, in order."""
    shown = fold(text)
    plain = _LAYOUT.sub(_blank, shown.lower())
    dates = []
    for pattern in _DATES:
        for figure in _dates(pattern, plain, shown):
            dates.append(figure)
            end = figure.start + len(figure.text)
            plain = f"{plain[: figure.start]}{' ' * len(figure.text)}{plain[end:]}"
    found = (n for n in _NUMBER.finditer(plain) if not _is_figure_of_speech(plain, n))
    return sorted((*dates, *_numbers(list(found), plain, shown)), key=lambda figure: figure.start)


def known_figures(text: str) -> list[Figure]:
    """Every figure that an answer could rightly take from this text."""
    shown = fold(text)
    plain = shown.lower()
    figures = _numbers(list(_NUMBER.finditer(plain)), plain, shown)
    for pattern in _DATES:
        figures += _dates(pattern, plain, shown)
    figures += (_figure(found, int(found[1])) for found in re.finditer(r"(\d{1,24})k\b", plain))
    labels = {at for found in _LABELS.finditer(plain) for at in range(*found.span())}
    labels.update(at for f in figures if f.dates for at in range(f.start, f.start + len(f.text)))
    figures = [replace(f, unit=LABEL) if f.start in labels and not f.unit else f for f in figures]
    figures += (_figure(found, 50, "percent") for found in re.finditer(r"\bhalf\b|一半", plain))
    for found in _ONE_PERIOD.finditer(plain):
        figures.append(_figure(found, 1, _UNIT_OF.get(found[1] or found[2])))
    for found in re.finditer(r"[a-z]+|(?<![\d.,])\d{1,8}(?:\.\d{1,8}){2,5}", plain):
        if found[0] in IMPLIED_NUMBERS:
            figures.append(_figure(found, IMPLIED_NUMBERS[found[0]], LABEL))
        elif found[0] in MONTHS:
            figures.append(_figure(found, MONTHS.index(found[0]) + 1, LABEL))
        elif found[0][0].isdigit():  # the parts of a version
            figures += (_figure(found, int(part), LABEL) for part in found[0].split("."))
    return figures


def known_numbers(text: str) -> set[Decimal]:
    return {value for figure in known_figures(text) for value in figure.values}


def _figure(found: re.Match[str], value: int, unit: str | None = None) -> Figure:
    return Figure(found[0], found.start(), frozenset([Decimal(value)]), unit, in_words=True)


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _numbers(matches: list[re.Match[str]], plain: str, shown: str) -> list[Figure]:
    figures: list[Figure] = []
    for found in reversed(matches):
        (start, end), unit = found.span(), None
        values = _values(found)
        if before := _MONEY_BEFORE.search(plain, max(start - 4, 0), start):
            start, unit = before.start(), _UNIT_OF[before[1]]
        elif plain.endswith(_PERCENT_BEFORE, 0, start):
            start, unit = start - len(_PERCENT_BEFORE), "percent"
        elif after := _UNIT_AFTER.match(plain, end):
            end, unit = after.end(), _UNIT_OF[after[1]]
        elif code := _CODE_BEFORE.search(plain, max(start - 12, 0), start):
            start = code.start()
        figure = Figure(shown[start:end], start, values, unit, in_words=not found["digits"])
        # In "10 to 16 weeks", the unit is that of both.
        if figures and not unit and _RANGE.fullmatch(plain, end, figures[-1].start):
            figure = replace(figure, unit=figures[-1].unit)
        # 2026年 and 12月 are a year and a month of the calendar, and no lengths of time.
        if re.fullmatch(r"[12]\d{3} ?年|.{1,2} ?(?<!个)月", figure.text):
            figure = replace(figure, unit=None)
        figures.append(figure)
    return figures[::-1]


def _dates(pattern: re.Pattern[str], plain: str, shown: str) -> Iterator[Figure]:
    for found in pattern.finditer(plain):
        named = (n for n, name in enumerate(MONTHS, 1) if name.startswith(found["month"][:3]))
        month, day = next(named, None) or int(found["month"]), int(found["day"])
        either_way = pattern is _DATES[-1]
        dates = set()
        for pair in [(month, day), (day, month)] if either_way else [(month, day)]:
            with contextlib.suppress(ValueError):
                dates.add(date(int(found["year"] or NO_YEAR), *pair))
        # "may" is more often a verb.
        if dates and not (found["month"] == "may" and shown[found.start("month")] == "m"):
            yield Figure(shown[found.start() : found.end()], found.start(), dates=frozenset(dates))


def _is_figure_of_speech(text: str, found: re.Match[str]) -> bool:
    """ "One" and 一 are mostly not counts, and Chinese numerals are parts of many words."""
    if found[0] in ("one", "一"):
        return not _PERIOD.match(text, found.end())
    is_share = text.endswith(_PERCENT_BEFORE, 0, found.start())
    if not found["chinese"] or is_share or _MEASURE.match(text, found.end()):
        return False
    return len(found[0]) == 1 or found[0] in ("千万", "万一", "一一", "万万")


def _values(found: re.Match[str]) -> frozenset[Decimal]:
    if found["digits"]:
        value, scale = Decimal(found["digits"].replace(",", "")), found["scale"]
        if scale:
            scaled = value * (SCALES.get(scale) or _SHORT_SCALES[scale])
            return frozenset([scaled] if scale == "k" else [value, scaled])
        return frozenset([value, value + 12] if found["pm"] else [value])
    if found["implied"]:
        return frozenset([Decimal(IMPLIED_NUMBERS[found[0]])])
    words = list(found[0]) if found["chinese"] else re.findall(rf"\b(?:{_ENGLISH})\b", found[0])
    if found["chinese"] and len(words) > 2 and not SCALES.keys() & words:  # a year: 二〇二六
        return frozenset([Decimal("".join(str(NUMBER_WORDS[digit]) for digit in words))])
    total = group = units = 0
    for word in words:
        if word in NUMBER_WORDS:
            units += NUMBER_WORDS[word]
        elif SCALES[word] < 10**3 or word == "千":
            group, units = group + (units or 1) * SCALES[word], 0
        else:
            total, group, units = total + (group + units or 1) * SCALES[word], 0, 0
    return frozenset([Decimal(total + group + units)])
