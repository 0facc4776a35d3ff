"""Text from the web, made fit to store, show and compare."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from ..knowledge.terms import LETTER, UNSPACED, fold

# MERGED from search.domain.text: Text from the web, made fit to store, show and compare.
# Controls, halves of surrogate pairs, and the marks that hide text or turn it round.
_UNSEEN = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff"
    "\U000e0000-\U000e007f]"
)
_WORD = re.compile(rf"[{UNSPACED}]|{LETTER}+")
_LINE_BREAK = re.compile(r" ?\n[\n ]*")


def tidy(text: str, limit: int) -> str:
    """With its paragraphs, each on one line."""
    spaced = re.sub(r"[^\S\n]+", " ", _UNSEEN.sub("", text[: limit * 4]))
    return _LINE_BREAK.sub("\n", spaced).strip()[:limit]


def flat(text: str, limit: int) -> str:
    line = " ".join(_UNSEEN.sub("", text[: limit * 8]).split())
    return line if len(line) <= limit else f"{line[: limit - 1].rstrip()}…"


def unbroken(text: str, limit: int) -> str:
    """On one line, with its spaces as they are, as a file's name needs them."""
    return " ".join(_UNSEEN.sub("", text[:limit]).replace("\t", " ").splitlines()).strip()


def words(text: str) -> list[str]:
    """Folded, so that case, accents and Traditional forms make no difference. Each Chinese
    character is one."""
    return _WORD.findall(fold(text).lower())


@lru_cache(maxsize=8192)
def spelled(text: str) -> str:
    """A short text without what differs from one copy of it to the next."""
    return " ".join(words(text))


def first_held(phrases: Iterable[str], text: str) -> str | None:
    """The first phrase that the text holds as whole words, in the singular or with an s."""
    if not (phrases := [phrase for phrase in phrases if spelled(phrase)]):
        return None
    within = f" {' '.join(words(text))} "
    return next(
        (p for p in phrases if any(f" {spelled(p)}{s} " in within for s in ("", "s"))), None
    )


# MERGED from search.domain.urls: Links: which can be shown, and when two lead to one article.
MAX_URL = 4000
WECHAT = "mp.weixin.qq.com"

_TRACKING = re.compile(
    r"utm_.*|mc_[ce]id|[fg]b?clid|[dy]clid|msclkid|[gw]braid|igshid|_hs(?:enc|mi)|mkt_tok|spm|scm"
    r"|ref_src|_ga|_gl|cmpid|ncid|share_(?:source|medium|token|from)|isappinstalled|wfr",
    re.IGNORECASE,
)
# Often tracking, but some sites need them, so they stay in the link that is followed.
_REFERRAL = frozenset(("ref", "from", "source", "src", "via"))
# What WeChat needs of a permanent link, and of the temporary one that Sogou hands out.
_WECHAT_KEPT = frozenset(
    ("__biz", "mid", "appmsgid", "idx", "itemidx", "sn", "sign", "chksm")
) | frozenset(("src", "timestamp", "ver", "signature"))


def clean_url(url: str) -> str:
    """Without a password, tracking or a fragment. Empty unless it is an http or https link."""
    try:
        parts = urlsplit(url.strip().replace("&amp;", "&"))
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            return ""
        host = parts.netloc.rpartition("@")[2].lower()
        if len(url) > MAX_URL or not host.isprintable() or re.search(r'[\s\\<>"`|]', host):
            return ""
        # Brackets in a password can hide a host that is not whole.
        if not urlsplit(f"//{host}").hostname:
            return ""
        pairs = [pair for pair in parts.query.split("&") if _is_needed(pair, host, parts.path)]
        # Some sites choose the page by the fragment.
        route = f"#{parts.fragment}" if parts.fragment.startswith(("/", "!")) else ""
        rest = (parts.path or "/") + (f"?{'&'.join(pairs)}" if pairs else "") + route
        return f"{parts.scheme}://{host}{quote(rest, safe='%/?#[]@!$&()*+,;=:~')}"
    except ValueError:
        return ""


def url_key(url: str) -> str:
    """The same for the usual spellings of one clean link."""
    parts = urlsplit(url)
    query = dict(pairs := parse_qsl(parts.query, keep_blank_values=True, errors="backslashreplace"))
    if parts.hostname == WECHAT and "__biz" in query:
        message = query.get("mid") or query.get("appmsgid")
        if message:
            return wechat_key(query["__biz"], message, query.get("idx") or query.get("itemidx"))
    if is_sogou_link(url):
        pairs = [("url", query.get("url", ""))]
    port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    path = unquote(parts.path, errors="backslashreplace")
    path = re.sub(r"/(?:index\.html?|amp/?)?$", "", path)
    kept = sorted(pair for pair in pairs if pair[0] not in _REFERRAL or pair[1].isdigit())
    return f"{site_of(url)}{port}{quote(path)}?{urlencode(kept)}#{parts.fragment}"


def wechat_key(account: str, message: str, place: str | None) -> str:
    """A message has several articles, told apart by their place in it."""
    return f"{WECHAT}/{quote(account.replace(' ', '+').rstrip('='))}/{quote(message)}/{place or 1}"


def site_of(url: str) -> str:
    if is_sogou_link(url):
        return WECHAT
    return re.sub(r"^(?:www|m|amp)\.(?=.+\.)", "", (urlsplit(url).hostname or "").rstrip("."))


def is_sogou_link(url: str) -> bool:
    parts = urlsplit(url)
    return (parts.hostname, parts.path) == ("weixin.sogou.com", "/link")


def _is_needed(pair: str, host: str, path: str) -> bool:
    name = pair.partition("=")[0]
    if host == WECHAT and path.startswith("/s/"):
        return False
    if host == WECHAT and path == "/s":
        return name in _WECHAT_KEPT
    return bool(name) and not _TRACKING.fullmatch(name)
