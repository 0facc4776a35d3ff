"""Find the figures of an answer that its evidence neither states nor leads to.

Among the hundred numbers of a few pages, some pair adds up to almost anything. So arithmetic
counts only where one operand is a figure that the answer or the user has stated.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from functools import cache, cached_property
from itertools import accumulate, permutations, product
from typing import NamedTuple

from .chunking import split_sentences
from .figures import LABEL, NO_YEAR, Figure, known_figures, stated_figures
from .terms import fold, terms
from .vocabulary import CONTRASTS, HEDGES, UNITS

_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|https?://[!#-'*-;=?-Z_a-z~]+", re.ASCII)
_YES_OR_NO = re.compile(
    r"^\W*(?:(?:so|and|but|then)\W+)?(?:is|are|was|were|am|do|does|did|has|have|can|could|may"
    r"|must|should|will|would)(?:n't)? (?!you\b).*\?\W*$|\b(?:right|correct|isn't it)\?\W*$"
    r"|(?:[吗吧么]|对不对)\W*$|是不是|是否",
    re.IGNORECASE | re.DOTALL,
)
# A Chinese message often states the facts and then asks, with only a comma between.
_STATES_FIRST = re.compile("，(?=[^，。？]{4})")
_JOINER = re.compile(r"\)? ?[-–:/]? ?")
_CENTS = re.compile(r"cents\W{1,4}(\d{1,18})\b", re.IGNORECASE)
_NEAREST_PASSAGES = 2
_MAX_OPERANDS = 24
_MAX_WORKED_OUT = 200
_MAX_SPANS = 40
_MAX_NEARBY = 200
_MAX_COUNT = 100
_HEDGE_CHARS = 20
_DATE_CHARS = 14
_HEDGED_ERROR = Decimal("0.1")


def _any_of(words: Iterable[str]) -> re.Pattern[str]:
    parts = (rf"\b{word}\b" if word.isascii() else word for word in sorted(words))
    return re.compile("|".join(parts), re.IGNORECASE)


_CONTRAST, _HEDGE = _any_of(CONTRASTS), _any_of(HEDGES)


class _Amount(NamedTuple):
    value: Decimal
    unit: str | None


def _amounts(figures: Iterable[Figure]) -> list[_Amount]:
    return list(dict.fromkeys(_Amount(v, f.unit) for f in figures for v in sorted(f.values)))


class FigureCheck:
    def __init__(
        self, passages: Sequence[str], others: Iterable[str], messages: Sequence[str]
    ) -> None:
        """`messages` are the user's, oldest first. What they state is evidence, but what they
        only ask to have confirmed is not."""
        clauses = (_STATES_FIRST.sub("。", message) for message in messages)
        sentences = [sentence for message in clauses for sentence in split_sentences(message)]
        leading = "\n".join(s for s in sentences if _YES_OR_NO.search(fold(s)))
        stated = "\n".join(s for s in sentences if not _YES_OR_NO.search(fold(s)))
        self._sources, self._passage_count = [*passages, *others, stated], len(passages)
        self._suggested = known_figures(leading)
        self._text = "\n".join((*self._sources, leading)).lower()
        self._question = set(terms("".join(messages[-1:])))
        self._asked = stated_figures("\n".join(messages[-2:]))[-_MAX_OPERANDS:]

    def doubts(self, answer: str) -> list[tuple[int, str]]:
        """Each doubted figure or address, after the number of its sentence."""
        sentences = split_sentences(answer)
        folded = [_ADDRESS.sub(lambda found: " " * len(found[0]), fold(s)) for s in sentences]
        ends, text = list(accumulate(map(len, folded))), "".join(folded)
        figures = stated_figures(text)
        nearby = cache(lambda at: self._nearby(folded[at]))
        sure = [f for f in figures if self._is_stated(f, text, nearby(bisect_right(ends, f.start)))]
        left = sorted(set(figures) - set(sure), key=lambda figure: figure.start)
        by_sentence = defaultdict[int, list[Figure]](list)
        for figure in figures:
            by_sentence[bisect_right(ends, figure.start)].append(figure)
        # A result may be the operand of a later one, or of an earlier: "$66, as 3 seats are $60".
        for _ in range(2):
            count = len(left)
            for figure in (each for each in left[:_MAX_WORKED_OUT] if each in left):
                at = bisect_right(ends, figure.start)
                beside = [each for each in by_sentence[at] if each is not figure]
                used = self._follows(figure, text, folded[at], beside, sure, nearby(at))
                sure += used
                left = [each for each in left if each not in used] if used else left
            if len(left) == count:
                break
        found = [(bisect_right(ends, start), text[start:end]) for start, end in _spans(left, text)]
        for at, sentence in enumerate(sentences):
            addresses = (address.rstrip(".,;:?!/*") for address in _ADDRESS.findall(sentence))
            found += ((at, each) for each in addresses if each.lower() not in self._text)
        return sorted(found, key=lambda doubt: doubt[0])

    def _is_stated(self, figure: Figure, answer: str, nearby: list[_Amount]) -> bool:
        if figure.dates:
            return any(_same_day(own, day) for own in figure.dates for day in self._dates) or any(
                map(self._has_parts_of, figure.dates)
            )
        hedged = bool(_HEDGE.search(answer, max(figure.start - _HEDGE_CHARS, 0), figure.start))
        for value in figure.values:
            if any(_agree(figure.unit, unit) for unit in self._units.get(value, ())):
                return True
            wanted = _Amount(value, figure.unit)
            if any(_converts(known, wanted) or _rounds(known, wanted, hedged) for known in nearby):
                return True
        return False

    def _has_parts_of(self, day: date) -> bool:
        """As "10 to 12 December" and 十二月十日 have 10 December."""
        for figures in self._figures:
            days = [f for f in figures if day.day in f.values][:_MAX_SPANS]
            months = [f for f in figures if day.month in f.values and not f.text.isdigit()]
            if any(0 < abs(d.start - m.start) <= _DATE_CHARS for d, m in product(days, months)):
                return day.year == NO_YEAR or Decimal(day.year) in self._units
        return False

    def _follows(
        self,
        figure: Figure,
        answer: str,
        sentence: str,
        beside: list[Figure],
        sure: list[Figure],
        nearby: list[_Amount],
    ) -> list[Figure]:
        """The figure and any count that explains it, if it follows from the evidence."""
        nearest = sorted(sure, key=lambda each: abs(each.start - figure.start))[:_MAX_OPERANDS]
        if self._is_weighed(figure, sentence, nearest):
            return [figure]
        if figure.dates:
            return [figure] if self._is_reached(figure, nearest, nearby) else []
        if self._is_count(figure, answer) or _is_total(figure, answer, sure):
            return [figure]
        if self._is_span(figure, [*nearest, *self._asked]):
            return [figure]
        wanted = _amounts([figure])
        given = _amounts(f for f in (*nearest, *self._asked) if f.values.isdisjoint(figure.values))
        # Any figure that is asked about would be some product of those in the documents.
        known = [] if self._was_suggested(figure) else nearby[:_MAX_OPERANDS]
        pairs = (
            *permutations(given, 2),
            *product(given, known),
            *product(known, given),
            *product((*given, *known), _periods_in(sentence)),
        )
        if any(_gives(a, b, each) for a, b in pairs for each in wanted):
            return [figure]
        for count in (f for f in beside if f.unit is None and f not in sure):
            for times, price in product(count.values, (*given, *known)):
                fits = price.unit and price.unit == figure.unit and 1 < times <= _MAX_COUNT
                if fits and times * price.value in figure.values:
                    return [figure, count]
        return []

    def _is_weighed(self, figure: Figure, sentence: str, sure: list[Figure]) -> bool:
        """A figure from a leading question may be denied, or set beside the true one."""
        rivals = (f for f in sure if bool(f.dates) == bool(figure.dates))
        return self._was_suggested(figure) and bool(_CONTRAST.search(sentence) or any(rivals))

    def _was_suggested(self, figure: Figure) -> bool:
        return any(f.values & figure.values or f.dates & figure.dates for f in self._suggested)

    def _is_count(self, figure: Figure, answer: str) -> bool:
        """ "Three kinds: a, b and c" counts what the answer goes on to list."""
        if figure.unit or not figure.in_words:
            return False
        rest = answer[figure.start :]
        items = len(re.findall(r"^\s*(?:[-*•]\s|\d{1,2}[.)、])", rest, re.MULTILINE))
        listed = re.search(r":([^\n。]*?)(?:\.\s|[\n。]|\.?$)", rest)
        parts = len(re.split(r",? (?:and|or) |[,;、和]", listed[1])) if listed else 0
        return not figure.values.isdisjoint((items, parts))

    def _is_reached(self, figure: Figure, sure: list[Figure], nearby: list[_Amount]) -> bool:
        """Whether the date is a known one, moved by a known length of time."""
        lengths = (a for a in (*_amounts((*sure, *self._asked)), *nearby) if a.unit in UNITS)
        spans = [a for a in lengths if _days_in(a) is not None][:_MAX_SPANS]
        starts = [*(day for f in (*sure, *self._asked) for day in f.dates), *self._dates]
        return any(
            _is_apart(start, end, span)
            for start, end, span in product(starts[:_MAX_OPERANDS], figure.dates, spans)
        )

    def _is_span(self, figure: Figure, given: list[Figure]) -> bool:
        stated = [day for each in given for day in each.dates][:_MAX_OPERANDS]
        pairs = product(stated, [*stated, *self._dates[:_MAX_OPERANDS]])
        spans = [amount for amount in _amounts([figure]) if _days_in(amount)]
        return any(_is_apart(*pair, span) for pair in pairs for span in spans)

    def _nearby(self, sentence: str) -> list[_Amount]:
        """What may be converted, rounded or calculated with: the figures of the passages that have
        most of the sentence's words, and of the other sources, the likeliest first."""
        words = self._question.union(terms(sentence))
        shared = [len(words & theirs) for theirs in self._terms]
        order = sorted(range(len(shared)), key=lambda at: -shared[at])
        far = [at for at in order if at < self._passage_count][_NEAREST_PASSAGES:]
        found = _amounts(
            f for at in order if at not in far for f in self._figures[at][:_MAX_NEARBY]
        )
        return [amount for amount in found if amount.unit != LABEL][:_MAX_NEARBY] + self._cents

    @cached_property
    def _figures(self) -> list[list[Figure]]:
        return [known_figures(source) for source in self._sources]

    @cached_property
    def _terms(self) -> list[set[str]]:
        return [set(terms(source)) for source in self._sources]

    @cached_property
    def _all(self) -> list[_Amount]:
        return _amounts(figure for figures in self._figures for figure in figures)

    @cached_property
    def _cents(self) -> list[_Amount]:
        return [_Amount(Decimal(number), "cent") for number in _CENTS.findall(self._text)]

    @cached_property
    def _units(self) -> dict[Decimal, set[str | None]]:
        units = defaultdict[Decimal, set[str | None]](set)
        for value, unit in self._all:
            units[value].add(unit)
        return units

    @cached_property
    def _dates(self) -> list[date]:
        days = (day for figures in self._figures for f in figures for day in sorted(f.dates))
        return list(dict.fromkeys(days))


def _spans(figures: list[Figure], text: str) -> list[tuple[int, int]]:
    """Where they stand. The parts of a phone number, a time or a range are named as one."""
    spans: list[tuple[int, int]] = []
    for figure in figures:
        joins = _JOINER.fullmatch(text, spans[-1][1], figure.start) if spans else None
        start = spans.pop()[0] if joins else figure.start
        opens = joins and joins[0].startswith(")") and text[start - 1 : start] == "("
        spans.append((start - bool(opens), figure.start + len(figure.text)))
    return spans


def _agree(one: str | None, other: str | None) -> bool:
    """A bare number, as in a table's cell, may have any unit."""
    return one is None or other is None or one == other


def _converts(known: _Amount, wanted: _Amount) -> bool:
    if wanted.unit is None:
        return False
    to = UNITS[wanted.unit]
    if known.unit is None:
        # Programs hold money in cents, and shares as fractions.
        in_cents = to.is_money and wanted.value % 1 and known.value == wanted.value * 100
        return bool(in_cents) or (wanted.unit == "percent" and known.value * 100 == wanted.value)
    if known.unit == "cent" and to.is_money:
        return known.value == wanted.value * 100
    return any(
        _is_rounded(known.value * size / to.sizes[base], wanted.value, Decimal("0.01"))
        for base, size in UNITS[known.unit].sizes.items()
        if base in to.sizes and known.unit != wanted.unit
    )


def _rounds(known: _Amount, wanted: _Amount, hedged: bool) -> bool:
    error = _HEDGED_ERROR if hedged else Decimal("0.005")
    is_short = hedged or wanted.value % 1 or known.value % 1 or wanted.value >= 10_000
    return (
        bool(is_short)
        and _agree(known.unit, wanted.unit)
        and _is_rounded(known.value, wanted.value, error)
    )


def _is_rounded(exact: Decimal, shown: Decimal, error: Decimal) -> bool:
    """Whether `shown` is `exact` to its own last digit, and no further off than that share."""
    if (gap := abs(exact - shown)) > abs(exact) * error:
        return False
    return 2 * gap <= Decimal(10) ** int(shown.normalize().as_tuple().exponent)


def _gives(a: _Amount, b: _Amount, wanted: _Amount) -> bool:
    """Whether one step of arithmetic on `a` and `b`, in that order, gives the amount."""
    results, unit = list[Decimal](), wanted.unit
    if _agree(a.unit, b.unit) and _agree(a.unit or b.unit, unit):
        results += (a.value + b.value, a.value - b.value)
    if b.unit == "percent" and _agree(a.unit, unit):
        share = a.value * b.value / 100
        results += (share, a.value + share, a.value - share)
    elif b.value and _agree(a.unit, unit) and (b.unit is None or b.unit != a.unit):
        results += (a.value * b.value, a.value / b.value)
    if b.value and unit == "percent" and _agree(a.unit, b.unit):
        results += (100 * a.value / b.value, 100 * abs(a.value - b.value) / b.value)
    exact = wanted.value % 1 == 0 and unit != "percent"
    return any(_is_rounded(r, wanted.value, Decimal(0 if exact else "0.02")) for r in results)


def _periods_in(sentence: str) -> list[_Amount]:
    """How many of one of its periods make another, as 12 for "40 a month is 480 a year"."""
    units = [UNITS[f.unit].sizes for f in known_figures(sentence) if f.in_words and f.unit in UNITS]
    ratios = (a[base] / b[base] for a, b in permutations(units[:4], 2) for base in a if base in b)
    return [_Amount(ratio, None) for ratio in ratios if ratio > 1]


def _is_total(figure: Figure, answer: str, sure: list[Figure]) -> bool:
    """Whether it is the sum of a run of the answer's other figures, or of its table column."""

    def column(each: Figure) -> int:
        return answer.count("|", answer.rfind("\n", 0, each.start) + 1, each.start)

    others = sorted((f for f in sure if f.values), key=lambda each: each.start)
    alike = [f for f in others if f.unit == figure.unit]
    groups = (alike, [f for f in others if column(f) == column(figure) > 0])
    return any(not figure.values.isdisjoint(_run_sums(group)) for group in groups)


def _run_sums(figures: list[Figure]) -> Iterator[Decimal]:
    values = [max(figure.values) for figure in figures[-_MAX_WORKED_OUT:]]
    for start in range(len(values)):
        yield from list(accumulate(values[start:]))[1:]


def _same_day(one: date, other: date) -> bool:
    same_year = one.year == other.year or NO_YEAR in (one.year, other.year)
    return same_year and (one.month, one.day) == (other.month, other.day)


def _days_in(span: _Amount) -> Decimal | None:
    seconds = UNITS[span.unit].sizes.get("second", 0) if span.unit in UNITS else 0
    return span.value * seconds / 86_400 if seconds >= 86_400 and span.value < 1000 else None


def _is_apart(one: date, other: date, span: _Amount) -> bool:
    """Either end may be counted in, and days may be working days."""
    if NO_YEAR in (one.year, other.year):
        year = max(one.year, other.year)
        one, other = (date(year, day.month, 1) + timedelta(day.day - 1) for day in (one, other))
        if abs((one - other).days) > 183:  # it is across the new year
            one, other = max(one, other), min(one, other) + timedelta(365)
    first, last = sorted((one, other))
    days = (last - first).days
    if months := UNITS[span.unit or ""].sizes.get("month"):
        whole = 12 * (last.year - first.year) + last.month - first.month
        return whole == span.value * months and abs(last.day - first.day) <= 1
    weeks, rest = divmod(days, 7)
    working = 5 * weeks + sum((first.weekday() + n) % 7 < 5 for n in range(1, rest + 1))
    return _days_in(span) in (days, days + 1, *([working] if span.unit == "day" else ()))
