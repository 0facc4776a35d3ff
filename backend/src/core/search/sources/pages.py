"""Extracts the article from a web page, with special handling for WeChat's pages."""

import html
import re
import threading
import warnings
from datetime import datetime, timedelta, timezone
from functools import cache, partial
from typing import Any
from urllib.parse import urlencode, urlsplit

from ...engine.loop import in_pool
from ..models import Hit
from ..text import WECHAT, site_of, wechat_key
from .base import ReadResult, SourceError, parse_html, text_in
from .fetching import Fetcher, Response

_BEIJING = timezone(timedelta(hours=8))
_PIECE = re.compile(r"""\burl \+= (['"])([^'"]*)\1""")
_REMOVED = re.compile("已被发布者删除|此内容因违规无法查看|此内容被多人投诉|此账号已被屏蔽")
_CHALLENGED = re.compile("环境异常|请输入验证码|链接已过期")
# A date is taken from where pages state it, and never guessed from the text or the footer.
_DATES = {"extensive_search": False, "original_date": True}
_MAX_ELEMENTS = 50_000
_TOO_MANY = f"the page has more than {_MAX_ELEMENTS:,} elements"
# For a short article trafilatura falls back on all of the page's text, menus included.
_BOILERPLATE = "(//nav|//footer|//aside)[not(.//h1|.//article|.//main)]"
_HOME_OR_LOGIN = re.compile(r"//[^/]+/$|/(?:log-?in|sign-?in|consent|subscribe)/?(?:\?|$)", re.I)

# trafilatura keeps lxml parsers and XPath objects in globals, which threads would share.
_extracting = threading.Lock()


class LinkedSource:
    """A source whose hits are links."""

    def __init__(self, fetcher: Fetcher) -> None:
        self.fetcher = fetcher

    def needs_reading(self, hit: Hit) -> bool:
        return bool(hit.url) and not hit.text

    async def read(self, hit: Hit, inside: bool) -> ReadResult:
        link = hit.url
        for _ in range(2):
            response = await self.fetcher.follow(link, inside)
            found = await in_pool("pages", partial(_read, hit, response))
            if isinstance(found, ReadResult):
                return found
            link = found
        raise SourceError("it leads from one redirecting page to another")


def read_wechat(url: str, page: str, root: Any) -> ReadResult | None:
    """The article on a WeChat page. None for any other page."""
    if (content := root.get_element_by_id("js_content", None)) is None:
        _raise_if_blocked(url, root)
        return None

    def first(*paths: str) -> str:
        return next(filter(None, (root.xpath(f"string({path})").strip() for path in paths)), "")

    created = _variable(page, "ct") or _variable(page, "create_time")
    names = {name: _variable(page, name) for name in ("biz", "mid", "idx", "sn")}
    if site_of(url) == WECHAT and "signature=" in url and all(names.values()):
        # The link that Sogou gave will expire.
        url = f"https://{WECHAT}/s?__{urlencode(names)}"
    hit = Hit.model_validate(
        {
            "url": url,
            "title": first('//*[@id="activity-name"]', '//meta[@property="og:title"]/@content'),
            # The "author" is the person who wrote it, and not the account.
            "account": first('//*[@id="js_name"]', '//*[contains(@class, "wx_follow_nickname")]')
            or _variable(page, "nickname"),
            "published": datetime.fromtimestamp(int(created), _BEIJING)
            if re.fullmatch("[0-9]{9,10}", created)
            else first('//*[@id="publish_time"]') or created,
            "text": text_in(content),
        }
    )
    known = site_of(url) == WECHAT and names["biz"] and names["mid"]
    return ReadResult(
        hit=hit, key=wechat_key(names["biz"], names["mid"], names["idx"]) if known else None
    )


def _sogou_target(url: str, page: str) -> str | None:
    """Sogou answers its /link with a script that puts the article's address together."""
    if urlsplit(url).path != "/link":
        return None
    return "".join(piece for _, piece in _PIECE.findall(page)).replace("@", "") or None


def _raise_if_blocked(url: str, root: Any) -> None:
    """Raise for a removal notice or a captcha, which WeChat and Sogou send with the status 200."""
    text = text_in(root)
    is_notice = len(text) < 400
    if is_notice and _REMOVED.search(text):
        raise SourceError("it was removed", 410)
    if re.search("antispider|appmsgcaptcha", urlsplit(url).path) or (
        is_notice and _CHALLENGED.search(text)
    ):
        raise SourceError("the site asks for a person's verification")


def _variable(page: str, name: str) -> str:
    """WeChat writes `var mid = "" || "2247";` and `var nickname = htmlDecode("...");`."""
    form = (
        rf"""\bvar {name} ?= ?(?:(?:""|'') ?\|\| ?)*(?:htmlDecode\()?["']([^"'\n]{{1,200}})["']"""
    )
    return html.unescape(found[1]) if (found := re.search(form, page)) else ""


def _read(hit: Hit, response: Response) -> ReadResult | str:
    """The article, or the link that the page sends a browser on to."""
    page = response.text
    if target := _sogou_target(response.url, page):
        return target
    if response.content_type == "text/plain" and not page.lstrip().startswith("<"):
        return ReadResult(hit=_merged(hit, Hit(url=response.url, text=page)))
    # Far past the limit, the tree alone would take seconds to build.
    if page.count("<") > 10 * _MAX_ELEMENTS:
        raise SourceError(_TOO_MANY)
    if (root := parse_html(page)) is None:
        raise SourceError("the page is empty")
    if wechat := read_wechat(response.url, page, root):
        assert wechat.hit
        # A bridge's name for the account may be its own, and Sogou cuts titles short.
        return ReadResult(hit=_merged(wechat.hit, hit, url=wechat.hit.url), key=wechat.key)
    article = _article(response.url, root)
    was_redirected = article.key != hit.key and _HOME_OR_LOGIN.search(article.url)
    if was_redirected or len(article.text) * 2 < len(hit.summary):
        raise SourceError("the site shows another page in its place")
    return ReadResult(hit=_merged(hit, article))


def _article(url: str, root: Any) -> Hit:
    if root.xpath("count(//*)") > _MAX_ELEMENTS:
        raise SourceError(_TOO_MANY)
    # trafilatura rewrites or discards a name that is not a person's, as an account's seldom is.
    named = root.xpath('string(//meta[@name="author"][not(contains(@content, "/"))]/@content)')
    with _extracting:
        options = {"include_comments": False, "with_metadata": True, "prune_xpath": _BOILERPLATE}
        found = _extractor()(root, url, date_extraction_params=dict(_DATES), **options)
    if not (found and found.text) or Hit(url=url).site == WECHAT:
        raise SourceError("the page has no article text")
    account = named or found.author or found.sitename
    fields = {"title": found.title, "account": account, "published": found.date}
    return Hit.model_validate(fields | {"url": url, "text": found.text})


@cache
def _extractor() -> Any:
    # It is slow to import, and warns of a SOCKS library that only its own downloader would use.
    with warnings.catch_warnings(action="ignore"):
        from trafilatura import bare_extraction
    return bare_extraction


def _merged(first: Hit, second: Hit, url: str = "") -> Hit:
    """Merge two hits. The first one's fields win, apart from the URL."""
    filled = {name: value for name, value in first if value}
    return second.model_copy(update=filled | {"url": url or second.url or first.url})
