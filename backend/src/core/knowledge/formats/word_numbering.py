"""The numbers that Word puts before headings and the items of lists. They are not in the text."""

import re
from collections import defaultdict
from typing import Any

from .archive import attribute, integer

_LEVELS = 9
_MAX_PATTERN = 100
_PLACEHOLDER = re.compile("%([1-9])")
_ROMAN = (
    *((1000, "M"), (900, "CM"), (500, "D"), (400, "CD"), (100, "C"), (90, "XC"), (50, "L")),
    *((40, "XL"), (10, "X"), (9, "IX"), (5, "V"), (4, "IV"), (1, "I")),
)
_SERIES = {
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "ideographZodiac": "子丑寅卯辰巳午未申酉戌亥",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
}


class Numbering:
    def __init__(self, root: Any) -> None:
        def by_id(name: str) -> dict[str, Any]:
            found = () if root is None else root.iterfind(f"{{*}}{name}")
            return {attribute(element, f"{name}Id"): element for element in found}

        definitions = by_id("abstractNum")
        by_style = {_value(element, "styleLink"): id for id, element in definitions.items()}
        self._lists: dict[str, tuple[str, dict[int, Any]]] = {}
        """For each list, its definition, whose count all its lists share, and its levels."""
        self._restarts: dict[str, dict[int, int]] = defaultdict(dict)
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        for id, element in by_id("num").items():
            shared = _value(element, "abstractNumId")
            if style := _value(definitions.get(shared), "numStyleLink"):
                shared = by_style.get(style, shared)
            levels = [*definitions[shared].iterfind("{*}lvl")] if shared in definitions else []
            levels += element.iterfind("{*}lvlOverride/{*}lvl")
            self._lists[id] = shared, {integer(attribute(e, "ilvl"), 0): e for e in levels}
            for override in element.iterfind("{*}lvlOverride"):
                if start := _value(override, "startOverride"):
                    self._restarts[id][integer(attribute(override, "ilvl"), 0)] = integer(start, 1)

    def next(self, list_id: str, level: str, style: str) -> str:
        """Count a paragraph, and give its number, or "-" for a bullet."""
        if list_id in ("", "0"):
            return ""
        shared, levels = self._lists.get(list_id, ("", {}))
        styled = (at for at, e in levels.items() if style and _value(e, "pStyle") == style)
        depth = integer(level, next(styled, 0))
        if depth not in levels or depth >= _LEVELS:
            return "-"
        counts = self._counts[shared]
        for at in range(depth + 1):
            if at in self._restarts[list_id]:
                counts[at] = self._restarts[list_id].pop(at)
            elif at not in counts:
                counts[at] = integer(_value(levels.get(at), "start"), 0)
            elif at == depth:
                counts[at] += 1
        for at in range(depth + 1, _LEVELS):
            if depth < integer(_value(levels.get(at), "lvlRestart"), at):
                counts.pop(at, None)
        if _value(levels[depth], "numFmt") == "bullet":
            return "-"
        legal = levels[depth].find("{*}isLgl") is not None

        def written(match: re.Match[str]) -> str:
            at = int(match[1]) - 1
            return _written(counts.get(at, 1), "" if legal else _value(levels.get(at), "numFmt"))

        return _PLACEHOLDER.sub(written, _value(levels[depth], "lvlText")[:_MAX_PATTERN]).strip()


def _value(element: Any, name: str) -> str:
    return "" if element is None else attribute(element.find(f"{{*}}{name}"))


def _written(number: int, kind: str) -> str:
    if kind == "none":
        return ""
    if kind == "decimalZero":
        return f"{number:02}"
    if not 0 < number < 4000:
        return str(number)
    if kind.endswith(("Letter", "Roman")):
        letters = chr(ord("A") + (number - 1) % 26) * ((number + 25) // 26)
        text = letters if kind.endswith("Letter") else _roman(number)
        return text.lower() if kind.startswith("lower") else text
    if kind.startswith(("chinese", "japaneseCounting", "taiwaneseCounting", "ideographDigital")):
        return _chinese(number)
    series = _SERIES.get(kind.removesuffix("Chinese"), "")
    return series[number - 1 : number] or str(number)


def _roman(number: int) -> str:
    text = ""
    for value, letters in _ROMAN:
        times, number = divmod(number, value)
        text += letters * times
    return text


def _chinese(number: int) -> str:
    places = zip(f"{number:04}", ("千", "百", "十", ""), strict=True)
    text = "".join("零" if d == "0" else "零一二三四五六七八九"[int(d)] + u for d, u in places)
    return re.sub("^一十", "十", re.sub("零+", "零", text).strip("零"))
