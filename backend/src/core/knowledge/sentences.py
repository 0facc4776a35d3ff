"""Sentences, in English and Chinese."""

import re

_END = re.compile(
    r"""(?P<chinese>[。！？]+[”’」』）》"')\]]*\s*)
      | (?<![.!?…])(?P<marks>[.!?…]++)(?:[”’"')\]*_]|\[\d{1,3}\])*+(?P<space>\s*)
      | \n\s*""",
    re.VERBOSE,
)
_MARKER = r"(?:[-*+•·]\s|\d{1,3}[.)]\s|\d{1,3}、|[（(]\w{1,3}[）)]|[一二三四五六七八九十]{1,3}、)"
_ITEM = re.compile(rf"[ \t]*{_MARKER}")
_WHOLE_LINE = re.compile(r"[ \t]*(?:#{1,6}\s|\||```|~~~|[-=]{3,}\s*$)", re.MULTILINE)
_LAST_WORD = re.compile(r"[A-Za-z.]*$")
_ONLY_NUMBER = re.compile(r"[\s#]*[\d.]{1,8}")
_HAN = re.compile("[\u3400-\u9fff]")
_ABBREVIATION = re.compile(
    r"mrs?|ms|dr|prof|st|mt|jr|sr|vs|cf|al|figs?|eq|approx|dept|rev|gen|col|lt|sgt|capt|e\.g|i\.e"
)
_BEFORE_A_NUMBER = re.compile(
    r"nos?|vol|pp?|art|sec|ch|ca?|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
)
_OPENERS = re.compile(r"(?:The|This|These|It|He|She|They|We|You|In|If|But|However|There)\b")


def split_sentences(text: str) -> list[str]:
    """The pieces join back to the text: each keeps the white space that follows it."""
    pieces: list[str] = []
    start = line = 0
    for match in _END.finditer(text):
        end = match.end()
        broken = "\n" in match[0]
        ends = bool(match["chinese"]) or (bool(match["marks"]) and _stops(text, start, match))
        if broken:
            ends = ends or match[0].count("\n") > 1 or _line_ends(text, line, end)
            line = text.rfind("\n", match.start(), end) + 1
        if ends and end < len(text) and not text[start:end].isspace():
            pieces.append(text[start:end])
            start = end
    return [*pieces, text[start:]] if text else []


def _stops(text: str, start: int, match: re.Match[str]) -> bool:
    at, following = match.start(), text[match.end() : match.end() + 1]
    if not match["space"]:
        return match["marks"][-1] in "!?" and _HAN.match(following) is not None
    if match["marks"] != ".":
        return not following.islower() or match[0].strip() in ("?", "!")
    if at - start < 16 and _ONLY_NUMBER.fullmatch(text, start, at):
        return False
    last = _LAST_WORD.search(text[max(start, at - 12) : at])
    word = last[0] if last else ""
    if _ABBREVIATION.fullmatch(word.lower()):
        return False
    if following.isdigit() and _BEFORE_A_NUMBER.fullmatch(word.lower()):
        return False
    if (len(word) == 1 and word.isupper()) or ("." in word and len(word.split(".")[-1]) == 1):
        return _OPENERS.match(text, match.end()) is not None
    return not (following.islower() and (len(word) < 5 or word.istitle()))


def _line_ends(text: str, line: int, following: int) -> bool:
    """Whether the line that starts at `line` ends a sentence, or is only wrapped."""
    if _WHOLE_LINE.match(text, line) or _WHOLE_LINE.match(text, following):
        return True
    if _ITEM.match(text, following):
        return True
    wrapped = text[following - 1] != "\n" or text[following : following + 1].islower()
    return _ITEM.match(text, line) is not None and not wrapped
