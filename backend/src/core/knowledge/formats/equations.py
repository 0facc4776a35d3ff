"""Powers and Office equations, written on one line: 10^-6, x_i, (a+b)/c."""

import re
from typing import Any

from .archive import attribute, tag

_POWER = re.compile(r"[-+−–]?\d+(?:[.,]\d+)?\s*|[-+−–]?[a-z]\s*")
_SIMPLE = re.compile(r"[-+−]?(?:[\d.,]+|[^\W\d_]+|∞)|\([^()]*\)")
_SCRIPTS = {"sub": "_", "sup": "^"}


def raised(text: str) -> str:
    """Text in superscript. A power is marked, while the end of "1st" and "®" are not."""
    return f"^{text}" if _POWER.fullmatch(text) else text


def equation(element: Any) -> str:
    name = tag(element)
    if name == "t":
        return element.text or ""
    parts = [(tag(child), equation(child)) for child in element.iterchildren("{*}*")]
    named = dict(parts)
    items = [text for kind, text in parts if kind in ("e", "mr", "oMath")]
    base = named.get("e", "")
    scripts = "".join(mark + _grouped(named[k]) for k, mark in _SCRIPTS.items() if named.get(k))

    def setting(key: str, default: str) -> str:
        found = element.find(f"{{*}}{name}Pr/{{*}}{key}")
        return default if found is None else attribute(found)

    match name:
        case "f":
            bar = " choose " if setting("type", "") == "noBar" else "/"
            return _grouped(named.get("num", "")) + bar + _grouped(named.get("den", ""))
        case "sSup" | "sSub" | "sSubSup":
            return _grouped(base) + scripts + " " * _is_followed_by_a_term(element)
        case "sPre":
            return f"{scripts} {base}"
        case "nary":
            return f"{setting('chr', '∫')}{scripts} {base}"
        case "rad":
            return f"({base})^(1/{named['deg']})" if named.get("deg") else f"√({base})"
        case "d":
            inner = setting("sepChr", "|").join(items)
            return setting("begChr", "(") + inner + setting("endChr", ")")
        case "func":
            return f"{named.get('fName', '')} {base}"
        case "limLow" | "limUpp":
            return base + ("_" if name == "limLow" else "^") + _grouped(named.get("lim", ""))
        case "acc":
            return base + setting("chr", "\u0302")
        case "m" | "eqArr" | "oMathPara":
            return "; ".join(items)
        case "mr":
            return ", ".join(items)
    return "".join(
        f"({text})" if kind == "f" and _is_beside_a_term(parts, at) else text
        for at, (kind, text) in enumerate(parts)
    )


def _grouped(text: str) -> str:
    return text if not text or _SIMPLE.fullmatch(text) else f"({text})"


def _is_followed_by_a_term(element: Any) -> bool:
    following = element.getnext()
    return following is not None and "".join(following.itertext())[:1].isalnum()


def _is_beside_a_term(parts: list[tuple[str, str]], at: int) -> bool:
    """Without brackets, a half followed by x would read as 1/2x."""
    before = parts[at - 1][1][-1:] if at else ""
    after = parts[at + 1][1][:1] if at + 1 < len(parts) else ""
    return before.isalnum() or after.isalnum() or after == "("
