"""Check an answer against its passages: the numbers and names that each of them states."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache, cached_property

from ..util.text import has_chinese
from .chunking import split_sentences
from .results import Snippet
from .terms import fold, terms
from .vocabulary import EVERYDAY_ABBREVIATIONS, EVERYDAY_WORDS, WEAK_WORDS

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

_MAX_QUOTE_CHARS = 600

# The share of a sentence's words that a passage must have, to be the sentence's source.
_SOURCE_SHARE = 0.5
_WORD_FOR_WORD_SHARE = 0.75
_RUNNER_UP_SHARE = 0.25
_PREVIOUS_SENTENCE_WEIGHT = 0.3
_WEAK_WEIGHT = 0.5

_LEADS_IN = re.compile(r"[:：]\W*$|^\s*#")
_WEAK_TERMS = frozenset(terms(" ".join(WEAK_WORDS)))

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


class Evidence:
    def __init__(
        self,
        question: str,
        passages: Sequence[Snippet],
        also: Iterable[str] = (),
        *,
        word_for_word: bool = False,
    ) -> None:
        """`also` is whatever else an answer may draw on, such as tools' outputs.

        `word_for_word` is for a model that cannot be trusted to paraphrase: most of its words
        must then be in the one sentence that best fits the question.
        """
        self.passages, self._question, self._word_for_word = passages, question, word_for_word
        whole = [(passage.text, passage) for passage in passages]
        texts = best_sentences(question, passages, 1) if word_for_word and passages else whole
        described = (f"{p.title}\n{p.heading}\n{text}" for text, p in texts)
        places = (p.source_ref.rpartition("/")[2].partition(":")[0] for p in passages)
        self._text = fold("\n".join((question, *described, *places, *also)))
        self._verdicts: dict[str, bool] = {}

    def supports(self, sentence: str) -> bool:
        if sentence not in self._verdicts:
            self._verdicts[sentence] = self._judge(sentence)
        return self._verdicts[sentence]

    def supported_part(self, text: str, *, finished: bool = True) -> str:
        """The text without its unsupported sentences. Of an unfinished text, only sentences that
        later words cannot change are judged, so the result only ever grows."""
        sentences = split_sentences(text)
        if not finished:
            settled = len(sentences[-1].split()) > 1 or has_chinese(sentences[-1]) if text else True
            sentences = sentences[: -1 if settled else -2]
        kept = [sentence for sentence in sentences if self.supports(sentence)]
        # A lead-in such as "You should:" goes with what follows it.
        while kept and not (finished and kept == sentences) and _LEADS_IN.search(kept[-1]):
            kept.pop()
        if self._word_for_word and not set(terms("".join(kept))) - set(terms(self._question)):
            return ""  # The answer only repeats the question.
        return "".join(kept)

    def sources_of(self, text: str, cited: Sequence[Snippet] = ()) -> list[Snippet]:
        """The cited passages, and the source of each sentence that none of them accounts for."""
        sources, term_sets = (
            list(cited),
            [set(terms(f"{p.heading} {p.text}")) for p in self.passages],
        )
        for sentence in split_sentences(text):
            words = set(terms(sentence))
            shares = [len(words & theirs) / (len(words) or 1) for theirs in term_sets]
            covered = (s for s, p in zip(shares, self.passages, strict=True) if p in sources)
            if max(shares, default=0) >= _SOURCE_SHARE > max(covered, default=0):
                sources.append(self.passages[shares.index(max(shares))])
        return sources

    def quotes(self, answer: str) -> list[tuple[str, Snippet]]:
        """The passages' sentences that best match the answer's unsupported ones."""
        wrong = (
            s for s in split_sentences(answer) if not (self._word_for_word or self.supports(s))
        )
        return best_sentences(" ".join((self._question, *wrong)), self.passages, 2)

    def _judge(self, sentence: str) -> bool:
        if any(values.isdisjoint(self._numbers) for values in stated_numbers(sentence)):
            return False
        if any(address not in self._text.lower() for address in _stated_addresses(sentence)):
            return False
        # A name that has been translated cannot be found, so across languages only numbers count.
        if self._in_passage_language(sentence) and not all(
            map(self._has_name, _stated_names(sentence))
        ):
            return False
        words = set(terms(sentence)) - _WEAK_TERMS if self._word_for_word else set()
        return len(words & self._terms) >= _WORD_FOR_WORD_SHARE * len(words)

    def _in_passage_language(self, sentence: str) -> bool:
        if has_chinese(sentence) not in self._languages:
            return False
        words = re.findall(r"\b[a-z]{2,}\b", fold(sentence))
        known = sum(_is_everyday(word) or self._has_name(word) for word in words)
        return len(words) < 2 or has_chinese(sentence) or known >= len(words) / 3

    def _has_name(self, name: str) -> bool:
        return name.lower() in self._words or (
            self._terms.issuperset(terms(name)) if name.isascii() else name in self._text
        )

    @cached_property
    def _numbers(self) -> frozenset[object]:
        return frozenset(known_numbers(self._text))

    @cached_property
    def _terms(self) -> frozenset[str]:
        return frozenset(terms(self._text))

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(self._text.lower().split())

    @cached_property
    def _languages(self) -> set[bool]:
        return {has_chinese(text) for text in [p.text for p in self.passages] or [self._text]}


def best_sentences(
    question: str, passages: Sequence[Snippet], most: int
) -> list[tuple[str, Snippet]]:
    """The sentences that have most of the question's rarer words, in reading order.

    One that stands next to a good sentence gains from it: "It is paid monthly" has no keyword.
    """
    candidates = [
        (" ".join(sentence.split()), passage)
        for passage in passages
        for sentence in split_sentences(passage.text)
        if sentence.strip() and not sentence.lstrip().startswith("#")
    ] or [(passages[0].text, passages[0])]
    wanted = set(terms(question))
    term_sets = [wanted.intersection(terms(sentence)) for sentence, _ in candidates]
    sentence_counts = Counter(term for words in term_sets for term in words)
    weights = {
        term: math.log(1 + len(term_sets) / count) * (_WEAK_WEIGHT if term in _WEAK_TERMS else 1)
        for term, count in sentence_counts.items()
    }
    # Sorted, so that the sums are the same in every process and a resumed run gets one prompt.
    own = [sum(weights[term] for term in sorted(words)) for words in term_sets]
    scores = []
    for index, (_, passage) in enumerate(candidates):
        follows = index > 0 and candidates[index - 1][1] is passage
        scores.append(
            passage.score
            * (own[index] + _PREVIOUS_SENTENCE_WEIGHT * (own[index - 1] if follows else 0))
        )
    ranked = sorted(range(len(scores)), key=lambda index: -scores[index])[:most]
    chosen = sorted(i for i in ranked if scores[i] >= _RUNNER_UP_SHARE * scores[ranked[0]])
    return [(_clipped(candidates[i][0]), candidates[i][1]) for i in chosen]


def _stated_names(sentence: str) -> Iterator[str]:
    plain = _ADDRESS.sub(" ", fold(sentence))
    for found in _CAPITALISED.finditer(plain):
        word, before = found[0], plain[max(0, found.start() - 8) : found.start()]
        if _is_everyday(word):
            continue
        opens = _OPENS.search(before) and word[1:].islower()
        if not opens or (
            _AS_A_SUBJECT.match(plain, found.end()) and not _INFLECTED.fullmatch(word)
        ):
            yield word
    for found in _CHINESE_NAME.finditer(plain):
        yield found[1] or found[2]


def _stated_addresses(sentence: str) -> list[str]:
    """The e-mail and web addresses in a sentence."""
    return [address.rstrip(".,;:?!/*").lower() for address in _ADDRESS.findall(sentence)]


def _is_everyday(word: str) -> bool:
    return word.removesuffix("s") in _everyday() or _everyday().issuperset(terms(word))


@cache
def _everyday() -> frozenset[str]:
    stems = terms(" ".join((EVERYDAY_WORDS, *WEAK_WORDS)))
    return frozenset((*stems, *EVERYDAY_ABBREVIATIONS.split()))


def _clipped(sentence: str) -> str:
    return sentence if len(sentence) <= _MAX_QUOTE_CHARS else f"{sentence[:_MAX_QUOTE_CHARS]}…"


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
