"""WeChat's article pages, and the pages that stand before them."""

import html
import re
from datetime import datetime, timedelta, timezone
from typing import Any
from urllib.parse import urlencode, urlsplit

from ..domain.models import Hit
from ..domain.urls import WECHAT, site_of, wechat_key
from .base import Reading, SourceError
from .markup import text_in

_BEIJING = timezone(timedelta(hours=8))
_PIECE = re.compile(r"""\burl \+= (['"])([^'"]*)\1""")
_REMOVED = re.compile("已被发布者删除|此内容因违规无法查看|此内容被多人投诉|此账号已被屏蔽")
_CHALLENGED = re.compile("环境异常|请输入验证码|链接已过期")


def sogou_target(url: str, page: str) -> str | None:
    """Sogou answers its /link with a script that puts the article's address together."""
    if urlsplit(url).path != "/link":
        return None
    return "".join(piece for _, piece in _PIECE.findall(page)).replace("@", "") or None


def read_wechat(url: str, page: str, root: Any) -> Reading | None:
    """None for a page of any other kind."""
    if (content := root.get_element_by_id("js_content", None)) is None:
        _refuse_stand_in(url, root)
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
    return Reading(
        hit=hit, key=wechat_key(names["biz"], names["mid"], names["idx"]) if known else None
    )


def _refuse_stand_in(url: str, root: Any) -> None:
    """These come with the status 200."""
    said = text_in(root)
    is_notice = len(said) < 400
    if is_notice and _REMOVED.search(said):
        raise SourceError("it was removed", 410)
    if re.search("antispider|appmsgcaptcha", urlsplit(url).path) or (
        is_notice and _CHALLENGED.search(said)
    ):
        raise SourceError("the site asks for a person's verification")


def _variable(page: str, name: str) -> str:
    """WeChat writes `var mid = "" || "2247";` and `var nickname = htmlDecode("...");`."""
    form = (
        rf"""\bvar {name} ?= ?(?:(?:""|'') ?\|\| ?)*(?:htmlDecode\()?["']([^"'\n]{{1,200}})["']"""
    )
    return html.unescape(found[1]) if (found := re.search(form, page)) else ""
