"""The names and addresses that a text states. It is a heuristic: capitals, and common surnames."""

import re
from collections.abc import Iterator
from functools import cache

from .everyday_words import EVERYDAY_ABBREVIATIONS, EVERYDAY_WORDS
from .terms import fold, terms
from .vocabulary import WEAK_WORDS

_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|https?://[!#-'*-;=?-Z_a-z~]+", re.ASCII)
_CAPITALISED = re.compile(r"(?<![\w'-])[A-Z][A-Za-z]+", re.ASCII)
_OPENS = re.compile(r"(?:^|[:\n|(\"“*—.!?。#>]|(?:^|\s)[-–+•]|\d\))[\s*_\"“']*$")
# A sentence's first word has a capital anyway. It is a name if it is followed as names are.
_AS_A_SUBJECT = re.compile(
    r"\s+[A-Z][a-z]|'s\b|[,:]|[.*\s]*$"
    r"|\s+(?:is|was|has|had|will|can|won|led|from|and|[a-z]{2,}(?:ed|[^su\W]s))\b"
)
_INFLECTED = re.compile(r"\w{3,}(?:ly|ing|ed|[st]ion|ment|ity|ness|ble|ful|less|wise)s?")
_SURNAMES = "王李张刘陈杨黄赵吴徐孙胡朱郭罗郑梁谢宋唐韩冯邓曹彭肖田董袁潘蒋蔡杜叶苏魏吕丁沈姚卢"
_CHINESE_NAME = re.compile(
    rf"(?:由|联系|找|给|向|是|叫|为|咨询|告知|通知)([{_SURNAMES}][\u4e00-\u9fff]"
    r"|周(?![一二三四五六日天末期年报会内前后边围到])[\u4e00-\u9fff])"
    rf"|([周{_SURNAMES}][\u4e00-\u9fff]{{0,2}}?)(?=先生|女士|经理|主任|总监|老师|教授|医生|博士)"
)


def stated_names(sentence: str) -> Iterator[str]:
    plain = _ADDRESS.sub(" ", fold(sentence))
    for found in _CAPITALISED.finditer(plain):
        word, before = found[0], plain[max(0, found.start() - 8) : found.start()]
        if is_everyday(word):
            continue
        opens = _OPENS.search(before) and word[1:].islower()
        if not opens or (
            _AS_A_SUBJECT.match(plain, found.end()) and not _INFLECTED.fullmatch(word)
        ):
            yield word
    for found in _CHINESE_NAME.finditer(plain):
        yield found[1] or found[2]


def stated_addresses(sentence: str) -> list[str]:
    """E-mail and web addresses."""
    return [address.rstrip(".,;:?!/*").lower() for address in _ADDRESS.findall(sentence)]


def is_everyday(word: str) -> bool:
    return word.removesuffix("s") in _everyday() or _everyday().issuperset(terms(word))


@cache
def _everyday() -> frozenset[str]:
    stems = terms(" ".join((EVERYDAY_WORDS, *WEAK_WORDS)))
    return frozenset((*stems, *EVERYDAY_ABBREVIATIONS.split()))
