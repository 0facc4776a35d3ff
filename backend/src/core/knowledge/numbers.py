"""The numbers that a text states, in figures or in English or Chinese words."""

import re
from collections.abc import Iterator
from decimal import Decimal

from .terms import fold

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **dict(zip("零一二三四五六七八九", range(10), strict=True)),
    "〇": 0,
    "两": 2,
}
_SCALES = {
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "十": 10,
    "百": 100,
    "千": 10**3,
    "万": 10**4,
    "亿": 10**8,
}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_MONTHS = "january february march april may june july august september october november december"
_IMPLIED = {
    **{
        word: value for words in (_ORDINALS, _MONTHS) for value, word in enumerate(words.split(), 1)
    },
    "once": 1,
    "twice": 2,
    "both": 2,
    "dozen": 12,
}

_ENGLISH = "|".join(word for word in (*_WORDS, *_SCALES) if word.isascii())
_CHINESE = "".join(word for word in (*_WORDS, *_SCALES) if not word.isascii())
_UNITS = "minute|hour|day|night|week|month|year"
_NUMBER = re.compile(
    r"(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?)"
    r"(?::00\b)?(?:\s?(?P<scale>thousand|million|billion|[千万亿]|(?<=\d)k\b)|\s?(?P<pm>p\.?m\b))?"
    rf"|(?P<english>\b(?:{_ENGLISH})(?:(?:[ -]|(?<=hundred) and )(?:{_ENGLISH}))*\b)"
    rf"|(?P<implied>\b(?:dozen|(?:{'|'.join(_ORDINALS.split()[2:])})(?= (?:{_UNITS}))))"
    rf"|(?P<chinese>[{_CHINESE}]+)"
)
_TIME = re.compile(rf"[ -](?:{_UNITS})\b|个?(?:[天年月周]|小时|分钟|工作日|星期)")
_MEASURE = re.compile(
    "[个天日号年月周元块次人名位岁倍件份张台点米层%]|小时|分钟|[欧美]元|英镑|公[里斤]"
)
# These count the parts of the reply, or point into a source. They state nothing.
_LAYOUT = re.compile(
    r"^(?:[^\S\n]|[#>*+•-])*+\(?\d{1,2}(?:[.)]\**\s|、)|\[\d{1,2}(?:, ?\d{1,2})*\]"
    r"|\b(?:passage|step|option|source|line)s? \d+(?: ?(?:[-–,]|and) ?\d+)*\b(?! ?[a-z%])"
    r"|\bpassages? \d\b|\.(?:md|txt|pdf|docx|html|csv|jsonl)[:#]\S+"
    r"|\b(?:two|three|four|five|[2-5]) (?:\w+ )?(?:things|steps|ways|options|points to|reasons)\b"
    r"|(?:以下|如下|下面|注意)[两二三四五][点步个种条]|第[一二三四五\d]步",
    re.MULTILINE,
)


def stated_numbers(text: str) -> Iterator[set[Decimal]]:
    """For each number, the values that it may be taken for: `3 pm` is 3 or 15."""
    plain = _LAYOUT.sub(" ", fold(text).lower())
    for found in _NUMBER.finditer(plain):
        if not _is_figure_of_speech(plain, found):
            yield _values(found)


def known_numbers(text: str) -> set[Decimal]:
    """Every value that an answer could rightly take from this text."""
    plain = fold(text).lower()
    values = {value for found in _NUMBER.finditer(plain) for value in _values(found)}
    # The parts of a date or a version, but not of a number with thousands.
    values |= {Decimal(part) for part in re.findall(r"\d+", re.sub(r",(?=\d{3})", "", plain))}
    values |= {Decimal(1) for _ in re.findall(rf"\b(?:an?|per) (?:{_UNITS})\b|每[天年月周]", plain)}
    return values | {Decimal(_IMPLIED[w]) for w in re.findall("[a-z]+", plain) if w in _IMPLIED}


def _is_figure_of_speech(text: str, found: re.Match[str]) -> bool:
    """ "One" and 一 are mostly not counts, and Chinese numerals are parts of many words."""
    if found[0] in ("one", "一"):
        return not _TIME.match(text, found.end())
    if not found["chinese"] or _MEASURE.match(text, found.end()):
        return False
    return len(found[0]) == 1 or found[0] in ("千万", "万一", "一一", "万万")


def _values(found: re.Match[str]) -> set[Decimal]:
    if found["digits"]:
        value = Decimal(found["digits"].replace(",", ""))
        if found["scale"]:
            scaled = value * _SCALES.get(found["scale"], 1000)
            return {scaled} if found["scale"] == "k" else {value, scaled}
        return {value, value + 12} if found["pm"] else {value}
    if found["implied"]:
        return {Decimal(_IMPLIED[found[0]])}
    words = list(found[0]) if found["chinese"] else re.findall(rf"\b(?:{_ENGLISH})\b", found[0])
    if found["chinese"] and len(words) > 2 and not _SCALES.keys() & words:
        return {Decimal("".join(str(_WORDS[digit]) for digit in words))}  # a year: 二〇二六
    total = group = units = 0
    for word in words[:12]:
        if word in _WORDS:
            units += _WORDS[word]
        elif _SCALES[word] < 10**3 or word == "千":
            group, units = group + (units or 1) * _SCALES[word], 0
        else:
            total, group, units = total + (group + units or 1) * _SCALES[word], 0, 0
    return {Decimal(total + group + units)}
