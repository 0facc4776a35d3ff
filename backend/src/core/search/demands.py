"""Reads the topic, count, period and exclusions from a demand by rules, in English or Chinese."""

import re
import unicodedata
from datetime import date, timedelta

from ..knowledge.chunking import split_sentences
from ..util.language import Language
from .dates import NUMBER, number_in, take_period
from .models import Demand
from .policy import SearchPolicy
from .text import normalized, one_line, words

_MAX_FILLER_PASSES = 8
_NOUN = (
    r"(?:articles?|posts?|papers?|pieces?|stories|story|reports?|essays?|studies|reads|results?"
    r"|links?|items?|documents?|analyses|reviews?|guides?|news|coverage|content|research)"
)
_ON = "(?:on|about|regarding|covering|concerning|discussing)"
_ZH_NOUN = (
    r"(?:公众号|微信|参考)*(?:文章|报道|论文|资料|内容|长文|推文|文献|新闻|资讯|好文|稿件|文档)"
)
_START, _END = r"(?:^|(?<=[,;.。、(]))\s*", r"(?=\s*(?:$|[,;.。)]))"
_ADVERT = (
    r"(?:ads?|adverts?|advertis(?:ing|ements?)|advertorials?|sponsored|promotional|promotions?"
    r"|marketing|sales pitch(?:es)?)(?: (?:content|posts?|articles?|pieces|material))?"
)
# After any other word a number is part of a name, as in "Windows 11 reviews".
_ASKING = "me us need want like for find get give show list recommend collect pick please"
_BEFORE_COUNT = (
    rf"(?:(?:^|(?<=[,;:(])|(?<=\. ))\s*|{'|'.join(f'(?<={w} )' for w in _ASKING.split())})"
)
_ZH_NOT = "(?:不要|排除|不含|不包含|不包括|不看|去掉|去除|过滤掉?|剔除|拒绝)"
_ZH_ADVERT = "(?:广告|软文|推广|营销)(?:软文|文章|内容|号|类|稿|文)?"


def _pattern(*forms: str) -> re.Pattern[str]:
    return re.compile("|".join(forms), re.IGNORECASE)


_COUNT = _pattern(
    rf"{_BEFORE_COUNT}(?:(?:up to|at least|at most|no more than|about|around|only|just|the|top"
    rf"|best) )*(?:{NUMBER} ?(?:to|or|–|-(?=\d)) ?)?({NUMBER})"
    rf"(?= (?:(?!(?:on|about|of|in|for|years?|months?|days?|words?) )[\w-]+,? ){{0,3}}{_NOUN}\b)",
    rf"^(?:the )?top ({NUMBER})\b",
    # In 我在写一篇 the piece is the user's own.
    rf"(?:需要|(?<![^,;。 ])来)?(?:至少|最多|不超过|大约|前)?(?<![第写\d.])"
    rf"(?:{NUMBER}[到至~-])?({NUMBER}) ?"
    rf"(?:篇|[条个份则](?=关于|有关|{_ZH_NOUN}))(?:左右)?",
)
_LENGTH = _pattern(
    rf"\b(?:of |with )?(?:at least|over|more than|longer than) ({NUMBER}) (?:words|characters)\b",
    rf"(?:不少于|至少|超过) ?({NUMBER}) ?字(?:以上)?的?",
    rf"({NUMBER}) ?字以上的?",
)
_DEPTH = _pattern(
    r"\b(?:in[- ]depth|long[- ]form|deep[- ]dive)\b",
    rf"\b(?:detailed|thorough|long)(?= {_NOUN}\b)",
    rf"有深度的?|(?:深度|深入)(?:分析|解读|解析)?的?(?={_ZH_NOUN}|分析|解读|解析|$|,)|干货",
)
_NO_ADVERTS = _pattern(
    rf"\b(?:(?:and|but|with) )?(?:no|not|without|exclud(?:e|ing)|skip|avoid|nothing) (?:any )?"
    rf"{_ADVERT}(?: (?:or|and) {_ADVERT})*(?: please)?(?=\s*(?:$|[,;.)]|(?:and|on|about)\b))",
    rf"\b(?:ad-free|non-promotional|unsponsored|{_ADVERT} excluded)\b",
    rf"(?:{_ZH_NOT}|没有|无|非)(?>{_ZH_ADVERT}(?:[和或及、]{_ZH_ADVERT})*)(?![和或及、])的?",
)
_SEEN = "(?:seen|read|had|(?:been )?(?:shown|sent|given))"
_ONLY_NEW = _pattern(
    # A bare "new" may only mean recent, or be part of the topic.
    rf"\b(?:but )?(?:only|just) (?:the )?new (?:ones\b|{_NOUN}{_END}|(?={_NOUN} {_ON}\b))",
    rf"\b(?:new (?:ones|{_NOUN}) only|unseen ones|no (?:repeats|old ones)){_END}",
    rf"\b(?:(?:only )?(?:ones|those) )?(?:that |which )?(?:i|we|you)(?: have ?n[o'’]t|['’]ve not)"
    rf" (?:yet |already )?{_SEEN}(?: me| us)?(?: yet| before| already)?{_END}",
    rf"\b(?:nothing|none|not|skip(?:ping)?|leave out)(?: what| those| ones)? (?:that )?"
    r"(?:(?:i|we|you)(?: have|['’]ve)? )?"
    rf"(?:already {_SEEN}(?: me| us)?|{_SEEN}(?: me| us)? before)\b",
    rf"只[要看]新的?(?:{_ZH_NOUN})?{_END}",
    r"(?:只[要看])?(?:我们?|你)?(?:之前|以前|上次|还)*(?:没有?|未)(?:看|读|见|推荐|发|展示)过的",
    rf"{_ZH_NOT}(?:之前|以前|上次|已经?)*(?:(?:看|读|推荐|发|展示)过的|重复的?){_END}",
)
_KIND_OF_ADVERT = _pattern(rf"\b{_ADVERT}$", rf"{_ZH_ADVERT}$")
_EXCLUDED = _pattern(
    # Not at the very start, where "no fly zones" and "avoid burnout" are topics.
    r"(?:(?<=[,;.(])\s*(?:but |and |please )?(?:no|not|nothing|without|exclude|avoid|skip"
    r"|leave out)|\b(?:excluding|except(?: for)?|but not"
    rf"|(?:with )?(?:no|without)(?= {_ADVERT} or ))) "
    rf"(?:about |on )?([^,;.()]{{2,60}}){_END}",
    rf"(?:{_START}|(?<= ))但?(?:{_ZH_NOT}|[无非](?={_ZH_ADVERT}))(?:关于|有关)?"
    rf"([^,;.。()]{{1,30}}?)(?:相关)?的?(?:{_ZH_NOUN})?(?:{_END}|(?= {_ZH_NOT}))",
)
# Finds the subject in a long brief, which also says what it is for and who will read it.
_SUBJECT = _pattern(
    r"^(?:(?:i|we)\b.{0,80}?\s|(?:(?:please|(?:can|could) you"
    r"|(?:find|get|give|show) (?:me|us)|(?:looking|search|look) for) )*"
    r"(?:(?!(?:effect|impact|influence)s? of )[\w-]+,?\s+){0,4}?)"
    rf"(?:{_NOUN}|feature|newsletter|talk)\s+{_ON}\s+"
    r"(?!(?:this|that|it|them|the (?:topic|subject|same))\b)"
    r"(.+?)(?:,? (?:and|so) (?:i |we )?(?:need|want|would like)\b.*)?$",
    r"^我们?(?:正?在|要|想|打算|准备)+[写做](?:一[篇期个份])?(?:关于|有关)?"
    rf"([^,;]{{2,}}?)的?\s*(?:{_ZH_NOUN}|专题|选题|报告)(?:$|[,;。])",
)
_FILLER = _pattern(
    r"^(?:(?:please|(?:can|could) you|i(?:'d| would) like|i need|i want|we need|(?:i'm |i am )?"
    r"looking for|(?:find|get|give|show|list|recommend|collect|search for|look for)(?: me| us)?"
    r"(?= ))\s+)+",
    r"^(?:the )?(?:most )?(?:recent|latest)\s",
    rf"\b(?:under|less than|at most) {NUMBER} words\b|\bin (?:english|chinese) only\b",
    r"^\s*(?:articles|posts|papers)\s|\s(?:articles|posts|papers)\s*(?=$|,)|\bplease\s*$",
    r"^(?:请你?|麻烦|帮我|给我|帮忙|我想要?|我需要|我要|查找|搜索(?!引擎)|搜集|寻找|找(?:一下|出|到)?(?!工作)"
    r"|推荐(?!系统|算法)|一些|几篇|想看看?|有没有[讲谈]?|(?:最新|最近|近期)的|\s)+",
    r"(?:^|(?<=\s))的?(?:最新|最近|近期)?的?(?:关于|有关)",
    rf"(?:方面|相关|有关|领域)?的?\s*(?:最新|优质|高质量|中文|英文)*{_ZH_NOUN}\s*(?=$|[,;.。])",
)


def read_demand(text: str, today: date, language: Language) -> Demand:
    """`count` is 0 where the text names none."""
    period = take_period(" ".join(unicodedata.normalize("NFKC", text).split()), today)
    rest, lengths = _take(_LENGTH, period.rest)
    rest, unseen = _take(_ONLY_NEW, rest)
    rest, counts = _take(_COUNT, rest, most=1)
    rest, adverts = _take(_NO_ADVERTS, rest)
    rest, depth = _take(_DEPTH, rest)
    rest, excluded = _take(_EXCLUDED, rest)
    exclude = [p.strip() for match in excluded for p in re.split(r" or | and |[、或和及]", match)]
    adverts += filter(_KIND_OF_ADVERT.search, exclude)
    return Demand(
        text=text,
        language=language,
        topic=_topic(_subject(rest)) or one_line(text, 300),
        count=number_in(counts[0]) if counts else 0,
        since=period.since,
        until=period.until,
        min_words=max(map(number_in, lengths), default=0),
        in_depth=bool(depth),
        only_new=bool(unseen),
        no_adverts=bool(adverts),
        exclude=tuple(
            phrase for phrase in exclude if normalized(phrase) and not _KIND_OF_ADVERT.match(phrase)
        ),
    )


def with_defaults(demand: Demand, today: date, policy: SearchPolicy) -> Demand:
    since = demand.since
    if policy.max_age_days and not (demand.since or demand.until):
        since = today - timedelta(days=policy.max_age_days)
    return demand.model_copy(update={"count": demand.count or policy.target_count, "since": since})


def _take(pattern: re.Pattern[str], text: str, most: int = 0) -> tuple[str, list[str]]:
    """The text without the matches, and what each captured."""
    taken: list[str] = []

    def take(found: re.Match[str]) -> str:
        taken.append(next(filter(None, found.groups()), found[0]))
        return " "

    return pattern.sub(take, text, count=most), taken


def _subject(text: str) -> str:
    """What the last sentence that names a subject asks for, or else the whole text."""
    sentences = (" ".join(sentence.split()).lstrip(", ") for sentence in split_sentences(text))
    named = [found[1] or found[2] for found in map(_SUBJECT.search, sentences) if found]
    return named[-1] if named else text


def _topic(text: str) -> str:
    for _ in range(_MAX_FILLER_PASSES):
        clauses = (" ".join(clause.split()) for clause in re.split(r"[;。]|,(?!\d{3})", text))
        text = ", ".join(clause for clause in clauses if words(clause)).strip(" .:!?、的")
        if not words(shorter := _FILLER.sub(" ", text)) or shorter == text:
            break
        text = shorter
    return one_line(text.replace("( )", ""), 300)
