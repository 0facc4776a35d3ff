"""The numbers and names that a text states, each in one spelling."""

import re
from collections.abc import Iterator
from decimal import Decimal

from .terms import fold, terms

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
_NUMBER = re.compile(
    r"(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?)"
    r"(?:\s?(?P<scale>thousand|million|billion|[千万亿]))?"
    rf"|(?P<english>\b(?:{_ENGLISH})(?:(?:[ -]|(?<=hundred) and )(?:{_ENGLISH}))*\b)"
    rf"|(?P<chinese>[{_CHINESE}]+)"
)
_MEASURE = re.compile("[个天日号年月周元块次人名位岁倍件份张台小分点公米层%]")
# List numbers, citation marks, headings and bold labels are layout, not statements.
_LAYOUT = re.compile(
    r"^\s*(?:[-*+•>]\s+)?(?:(?:\d{1,2}[.)]\s|\d{1,2}、)\s*)?(?:\*\*[^*\n\d]{1,40}(?::\*\*|\*\*:))?"
    r"|\[\d{1,2}(?:, ?\d{1,2})*\]|\b[Pp]assages? \d\b|^\s*#{1,6}\s[^\d\n]*$",
    re.MULTILINE,
)
_CAPITALISED = re.compile(r"(?<![\w'’-])[A-Z][A-Za-z]+", re.ASCII)
_OPENS = re.compile(r"(?:^|[:\n|(\"“*—.!?。：]|\s[-–])[\s*_\"“']*$")
# A sentence's first word has a capital anyway. It is a name if it is followed as names are.
_AS_A_SUBJECT = re.compile(
    r"\s+[A-Z][a-z]|['’]s\b|[.*\s]*$|\s+(?:is|was|has|had|will|won|led|[a-z]{2,}(?:ed|[^su\W]s))\b"
)
_COMMON = re.compile(
    r"\w{3,}(?:ly|ing|ed|ion|ment|ance|ence|ity|ness|al|ble|[^aeiou]s|es)"
    r"|yes|ok(?:ay)?|sure|sorry|note|source|none|nothing|nobody|everyone|everything|however"
    r"|contact|submit|send|check|email|visit|fill|attach|review|upload|read|book|refer|follow"
)
_SURNAMES = "王李张刘陈杨黄赵吴徐孙胡朱郭罗郑梁谢宋唐韩冯邓曹彭肖田董袁潘蒋蔡杜叶苏魏吕丁沈姚卢"
_CHINESE_NAME = re.compile(
    rf"(?:由|联系|找|给|向|是|叫|为|咨询)([{_SURNAMES}][\u4e00-\u9fff])"
    rf"|([{_SURNAMES}][\u4e00-\u9fff]{{0,2}}?)(?=先生|女士|经理|主任|总监|老师|教授|医生|博士)"
    r"|《([^》]{1,30})》"
)


def stated_numbers(text: str) -> Iterator[set[Decimal]]:
    """For each number, the values that it may be taken for: `2 million` is 2 or 2,000,000."""
    plain = _LAYOUT.sub(" ", fold(text)).lower()
    for found in _NUMBER.finditer(plain):
        # "One" and 一 are mostly not counts, and 十分 and 千万 are mostly adverbs.
        if found[0] in ("one", "一") or (found["chinese"] and _is_idiom(plain, found)):
            continue
        yield _values(found)


def known_numbers(text: str) -> set[Decimal]:
    """Every value that an answer could rightly take from this text."""
    plain = fold(text).lower()
    values = {value for found in _NUMBER.finditer(plain) for value in _values(found)}
    values |= {Decimal(part) for part in re.findall(r"\d+", plain)}
    return values | {Decimal(_IMPLIED[w]) for w in re.findall("[a-z]+", plain) if w in _IMPLIED}


def stated_names(sentence: str) -> Iterator[str]:
    """Capitalised words, and Chinese personal names and titles of works. It is a heuristic."""
    plain = _LAYOUT.sub(" ", fold(sentence))
    for found in _CAPITALISED.finditer(plain):
        word, before = found[0], plain[max(0, found.start() - 8) : found.start()]
        opens = _OPENS.search(before) and word[1:].islower()
        if opens and (
            _COMMON.fullmatch(word.lower()) or not _AS_A_SUBJECT.match(plain, found.end())
        ):
            continue
        if terms(word):
            yield word
    for found in _CHINESE_NAME.finditer(plain):
        yield next(filter(None, found.groups()))


def _is_idiom(text: str, found: re.Match[str]) -> bool:
    following = text[found.end() : found.end() + 2]
    return not _MEASURE.match(following) or (following[:1] == "分" and following != "分钟")


def _values(found: re.Match[str]) -> set[Decimal]:
    if found["digits"]:
        value = Decimal(found["digits"].replace(",", ""))
        return {value, value * _SCALES.get(found["scale"], 1)}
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
