"""Numbers as people read them, and the geometry of the usage chart."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

from ....engine.budget import Usage
from ....engine.history import DayUsage

UNKNOWN = "–"

_TICKS = 4


def amount(value: int | None) -> str:
    return UNKNOWN if value is None else f"{value:,}"


def money(usd: float | None) -> str:
    if usd is None:
        return UNKNOWN
    # Two significant digits at least, since a run may cost a hundredth of a cent.
    places = 1 - math.floor(math.log10(usd)) if 0 < usd < 0.1 else 2
    return f"${usd:,.{places}f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def tokens(usage: Usage) -> int | None:
    if usage.input_tokens is None or usage.output_tokens is None:
        return None
    return usage.input_tokens + usage.output_tokens


@dataclass(frozen=True, slots=True)
class Bar:
    day: date
    usage: Usage
    input: float
    """Its height, in percent of the chart's. Tokens that a provider did not report have none."""
    output: float


@dataclass(frozen=True, slots=True)
class Chart:
    bars: list[Bar]
    ticks: list[str]
    """Evenly spaced, from zero to the top."""


def usage_chart(rows: Iterable[DayUsage], today: date, days: int) -> Chart:
    """Tokens by day, over every model, with the idle days left in."""
    by_day: dict[date, list[DayUsage]] = {today - timedelta(n): [] for n in reversed(range(days))}
    for row in rows:
        by_day.get(date.fromisoformat(row.day), []).append(row)
    heights = {
        day: (sum(r.input_tokens or 0 for r in found), sum(r.output_tokens or 0 for r in found))
        for day, found in by_day.items()
    }
    step = _round_up(max(map(sum, heights.values())) / _TICKS)
    top = step * _TICKS
    bars = [
        Bar(day, sum(by_day[day], Usage()), 100 * read / top, 100 * written / top)
        for day, (read, written) in heights.items()
    ]
    return Chart(bars, [_short(step * tick) for tick in range(_TICKS + 1)])


def _round_up(value: float) -> int:
    value = max(value, 1)
    power = 10 ** math.floor(math.log10(value))
    return next(power * times for times in (1, 2, 3, 5, 10, 20) if power * times >= value)


def _short(value: int) -> str:
    units = ((10**9, "B"), (10**6, "M"), (10**3, "k"))
    return next((f"{value / size:g}{unit}" for size, unit in units if value >= size), str(value))
