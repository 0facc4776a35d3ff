"""Cleans text and links from the web, so that they can be stored, shown and compared."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from ..knowledge.terms import LETTER, UNSPACED, fold

# Control characters, lone surrogates, and the marks that hide text or reverse its direction.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff"
    "\U000e0000-\U000e007f]"
)
_WORD = re.compile(rf"[{UNSPACED}]|{LETTER}+")
_LINE_BREAK = re.compile(r" ?\n[\n ]*")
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


def clean_text(text: str, limit: int) -> str:
    """Collapse whitespace and drop hidden characters, keeping each paragraph on its own line."""
    spaced = re.sub(r"[^\S\n]+", " ", _INVISIBLE.sub("", text[: limit * 4]))
    return _LINE_BREAK.sub("\n", spaced).strip()[:limit]


def one_line(text: str, limit: int) -> str:
    line = " ".join(_INVISIBLE.sub("", text[: limit * 8]).split())
    return line if len(line) <= limit else f"{line[: limit - 1].rstrip()}…"


def without_breaks(text: str, limit: int) -> str:
    """Put the text on one line but keep its spaces, which matter in a file's name."""
    return " ".join(_INVISIBLE.sub("", text[:limit]).replace("\t", " ").splitlines()).strip()


def words(text: str) -> list[str]:
    """The text's words, folded so that case, accents and Traditional forms make no difference. Each
    Chinese character is a word."""
    return _WORD.findall(fold(text).lower())


@lru_cache(maxsize=8192)
def normalized(text: str) -> str:
    """The text's folded words, joined by spaces, for comparing titles and names."""
    return " ".join(words(text))


def first_contained(phrases: Iterable[str], text: str) -> str | None:
    """The first phrase that the text holds as whole words, in the singular or with an s."""
    if not (phrases := [phrase for phrase in phrases if normalized(phrase)]):
        return None
    within = f" {' '.join(words(text))} "
    return next(
        (p for p in phrases if any(f" {normalized(p)}{s} " in within for s in ("", "s"))), None
    )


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
    """A key that is the same for the usual spellings of one cleaned link."""
    parts = urlsplit(url)
    query = dict(pairs := parse_qsl(parts.query, keep_blank_values=True, errors="backslashreplace"))
    if parts.hostname == WECHAT and "__biz" in query:
        message = query.get("mid") or query.get("appmsgid")
        if message:
            return wechat_key(query["__biz"], message, query.get("idx") or query.get("itemidx"))
    if _is_sogou_link(url):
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
    if _is_sogou_link(url):
        return WECHAT
    return re.sub(r"^(?:www|m|amp)\.(?=.+\.)", "", (urlsplit(url).hostname or "").rstrip("."))


def _is_sogou_link(url: str) -> bool:
    parts = urlsplit(url)
    return (parts.hostname, parts.path) == ("weixin.sogou.com", "/link")


def _is_needed(pair: str, host: str, path: str) -> bool:
    name = pair.partition("=")[0]
    if host == WECHAT and path.startswith("/s/"):
        return False
    if host == WECHAT and path == "/s":
        return name in _WECHAT_KEPT
    return bool(name) and not _TRACKING.fullmatch(name)
