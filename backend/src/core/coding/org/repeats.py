"""Tasks that repeat, as with `SCHEDULED: <2026-01-05 Mon +1w>`. A tick moves their dates on."""

import re
from datetime import datetime, timedelta

from ..source import TextFile
from .outline import Node

_STAMP = re.compile(
    r"<(?P<day>\d{4}-\d\d-\d\d)(?: [^\s\d>+.-][^\s>]*)?(?P<time> \d\d?:\d\d)?"
    r"(?P<rest>[^>\n]{0,40}? "
    r"(?P<kind>\+\+|\.\+|\+)(?P<count>[1-9]\d{0,3})(?P<unit>[hdwmy])[^>\n]{0,40})>"
)
_LAST = re.compile(r"[ \t]*:LAST_REPEAT: *\[(\d{4}-\d\d-\d\d)[^\]]*\]")
_PLANNING = re.compile(r"[ \t]*(?:SCHEDULED|DEADLINE|CLOSED):")
_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def repeats(source: TextFile, node: Node) -> bool:
    return any(map(_STAMP.search, (source.lines[n] for n in _own_lines(node))))


def is_resting(source: TextFile, node: Node, now: datetime) -> bool:
    """Whether it was done less than its interval ago."""
    lines = [source.lines[n] for n in _own_lines(node)]
    stamp, last = (
        next(filter(None, map(find, lines)), None) for find in (_STAMP.search, _LAST.match)
    )
    try:
        return bool(
            stamp and last and now < _later(datetime.fromisoformat(last[1]), stamp, days=True)
        )
    except (ValueError, OverflowError):
        return False


def repeated(source: TextFile, node: Node, done: str, now: datetime) -> TextFile:
    """As Emacs does by default: the keyword stays open, and the time is noted and logged."""
    own, lines = _own_lines(node), source.lines
    source = source.changed({n: _STAMP.sub(lambda s: _moved_on(s, now), lines[n]) for n in own})
    at = node.line + 1 + (len(own) > 1 and _PLANNING.match(lines[node.line + 1]) is not None)
    indent = re.findall(r"[ \t]*", lines[at - 1])[0]
    time = f"[{now:%Y-%m-%d} {_DAYS[now.weekday()]} {now:%H:%M}]"
    end = next((n for n in own if n > at and lines[n].strip().upper() == ":END:"), None)
    has_drawer = end is not None and lines[at].strip().upper() == ":PROPERTIES:"
    drawer = (
        list(lines[at : end + 1])
        if end and has_drawer
        else [f"{indent}:PROPERTIES:", f"{indent}:END:"]
    )
    size, last = len(drawer) * has_drawer, f"{indent}:LAST_REPEAT: {time}"
    drawer = [*(line for line in drawer[:-1] if not _LAST.match(line)), last, drawer[-1]]
    states = (f'"{word}"'.ljust(12) for word in (done, node.keyword))
    log = "{}- State {} from {} {}".format(indent, *states, time)
    return source.spliced(at, at + size, [*drawer, log])


def _own_lines(node: Node) -> range:
    """Only a heading with a keyword repeats."""
    below = next((child.line for child in node.children if child.kind == "heading"), node.last + 1)
    return range(node.line, below) if node.keyword else range(0)


def _moved_on(stamp: re.Match[str], now: datetime) -> str:
    try:
        when = datetime.strptime(stamp["day"] + (stamp["time"] or " 0:00"), "%Y-%m-%d %H:%M")
        if stamp["kind"] == ".+":
            when = now if stamp["unit"] == "h" else datetime.combine(now.date(), when.time())
        when = _later(when, stamp)
        while stamp["kind"] == "++" and when <= now:
            when = _later(when, stamp)
    except (ValueError, OverflowError):
        return stamp[0]
    time = f" {when:%H:%M}" if stamp["time"] else ""
    return f"<{when:%Y-%m-%d} {_DAYS[when.weekday()]}{time}{stamp['rest']}>"


def _later(when: datetime, stamp: re.Match[str], days: bool = False) -> datetime:
    """With `days`, by at least a day. As in Emacs, 31 January and a month is in March."""
    count, unit = int(stamp["count"]), stamp["unit"]
    if hours := {"h": 1, "d": 24, "w": 168}.get(unit):
        return when + timedelta(hours=max(count * hours, 24 * days))
    year, month = divmod(12 * when.year + when.month - 1 + count * (12 if unit == "y" else 1), 12)
    return when.replace(year, month + 1, 1) + timedelta(days=when.day - 1)
