"""Links, copies, rules, and what is read from feeds and pages."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.search.matching import broken_rule, find_copies
from core.search.models import Candidate, Demand, Hit
from core.search.policy import with_defaults
from core.search.sources.base import SourceError, parse_html
from core.search.sources.feed import read_feed
from core.search.sources.fetching import Response, is_public
from core.search.sources.pages import read_wechat
from core.search.text import clean_url, url_key
from core.util.text import page_text
from support.newsroom import Story

WECHAT = "https://mp.weixin.qq.com/s"


def key(url):
    return url_key(clean_url(url))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("http://www.News.test:80/a/?b=2&a=1&utm_source=x#top", "https://news.test/a?a=1&b=2"),
        (
            "https://m.news.test/热泵/index.html?from=timeline",
            "https://news.test/%E7%83%AD%E6%B3%B5",
        ),
        (f"{WECHAT}/AbC?scene=21&poc_token=x", f"{WECHAT}/AbC"),
        (
            f"{WECHAT}?__biz=MzA%3D%3D&amp;mid=7&amp;idx=1&amp;sn=f&amp;chksm=1&scene=0#rd",
            f"{WECHAT}?__biz=MzA==&appmsgid=7&itemidx=1&sign=f",
        ),
        (
            "https://weixin.sogou.com/link?url=dn9a&type=2&query=a b&token=1",
            "https://weixin.sogou.com/link?url=dn9a&type=2&query=c&token=2",
        ),
    ],
)
def test_links_to_one_article(one, other):
    assert key(one) == key(other)


def test_links_to_different_articles():
    links = ["/?p=1", "/?p=2", "/A", "/a", ":81/a", "/#/a", "/#/b", "/?q=%B1%B1", "/?q=%B1%B2"]
    links = [f"https://news.test{link}" for link in links]
    links += [f"{WECHAT}?__biz=MzA==&mid=7&idx={place}&sn=f" for place in (1, 2)]
    assert len(set(map(key, links))) == len(links)


@given(st.sampled_from(["", "http://", "https://u:hush@a.test", "javascript:"]), st.text())
def test_a_clean_link_is_safe_to_show(start, rest):
    if url := clean_url(start + rest):
        assert url.startswith(("http://", "https://")) and url.isprintable() and " " not in url
        assert "hush" not in url and url_key(url) == key(url)


@pytest.mark.parametrize(
    "address",
    """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.16.0.1 192.0.0.9 192.168.1.1 224.0.0.1
    255.255.255.255 :: ::1 ::10.1.2.3 ::ffff:10.1.2.3 64:ff9b::a01:203 64:ff9b:1::1 2002:a01:203::
    2001::1 fc00::1 fe80::1%eth0 fec0::1 ff02::1""".split(),  # noqa: SIM905
)
def test_private_addresses(address):
    assert not is_public(address)


def test_public_addresses():
    assert all(map(is_public, ("11.1.2.3", "::ffff:11.1.2.3", "64:ff9b::b01:203", "2a00::1")))


def copies(*hits):
    found = [Candidate(Hit(**hit), "s", str(place)) for place, hit in enumerate(hits)]
    return [(copy.key, original.key) for copy, original in find_copies([], found, 0.8)]


def test_the_earlier_of_two_copies_is_the_original():
    text = Story("寒冷地区的热泵").text
    repost = {
        "title": "震惊",
        "text": f"转载自别处。{text[:90]}某{text[91:]}",
        "published": "2026-02-01",
    }
    assert copies(repost, {"title": "热泵", "text": text, "published": "2026-01-01"}) == [
        ("0", "1")
    ]


def test_a_sites_boilerplate_makes_no_copies():
    about = Story("About us").text * 2 + Story("Subscribe").text
    news = {
        "Norway loves the heat pump": "Most homes there now own a heat pump, despite the winters.",
        "Solar tariffs rise": "Tariffs on panels rose again, and developers warn of long delays.",
    }
    one, other = (
        {"title": title, "text": f"{text} So {title.lower()}, we hear.\n{about}"}
        for title, text in news.items()
    )
    assert copies(one, other, one | {"title": "You will not believe it"}) == [("2", "0")]


def test_reposts_with_their_own_titles_and_notes_are_copies():
    text = Story("Norway loves the heat pump").text + Story("More").text
    notes = {
        "Heat pumps in Norway": "We reprint this piece from a partner, who kindly gave us leave.",
        "Norway's heat pump boom": "This story first ran elsewhere, and has been cut for our page.",
    }
    reposts = ({"title": title, "text": f"{note}\n{text}"} for title, note in notes.items())
    assert copies(*reposts) == [("1", "0")]


def test_the_topics_own_words_are_no_advertising():
    demand = Demand(text="", language="en", topic="buy now, pay later", count=1, no_adverts=True)
    hit = Hit(title="The debts of buy now, pay later", text=Story("Any").text)
    assert broken_rule(hit, demand, with_defaults({}), final=True) is None


def test_a_title_makes_a_copy_only_where_the_text_cannot_tell():
    title = "This week in heat pumps"
    one, other = ({"title": title, "text": Story(name).text} for name in "ab")
    assert copies(one, other) == []
    assert copies({"title": title.upper(), "summary": "Read on"}, one) == [("0", "1")]


@pytest.mark.parametrize(
    ("title", "more", "why"),
    [
        ("Heat pumps", "", None),
        ("Heat pumps", "A government-sponsored study of advertising, Teslas and a beta.", None),
        ("Heat pumps", "\nAdvertisement\n", None),
        ("[Sponsored] Heat pumps", "", "advert"),
        ("【广告】热泵", "", "advert"),
        ("Heat pumps", "Use our PROMO CODE today.", "advert"),
        ("热泵推广政策", "", None),
        ("热泵", "热泵的商业推广仍有困难。", None),
        ("【商业推广】热泵", "", "advert"),
        ("Heat pumps", "This site has affiliate links.", None),
        ("Teslas in the cold", "", "blocked"),
        ("Heat pumps", "Place a bet.", "blocked"),
        ("Heat pumps", "線上賭博", "blocked"),
    ],
)
def test_words_block_only_where_they_are_meant(title, more, why):
    demand = Demand(text="", language="en", topic="", count=1, no_adverts=True, exclude=("tesla",))
    policy = with_defaults({"blocked_words": ["bet", "赌博"]})
    hit = Hit(title=title, text=f"{Story('Any').text} {more}")
    assert broken_rule(hit, demand, policy, final=True) == why


@pytest.mark.parametrize(
    ("encoding", "header", "meta"),
    [
        ("gb18030", "gb2312", ""),
        ("gb18030", None, '<meta http-equiv="Content-Type" content="text/html; charset=gb2312">'),
        ("gb18030", "iso-8859-1", "<meta charset=GBK>"),
        ("gb18030", "utf-8", ""),
        ("gb18030", "no-such-charset", '<meta charset="zlib">'),
        ("utf-8", "gbk", ""),
        ("utf-8-sig", None, ""),
        ("utf-16", "utf-8", ""),
    ],
)
def test_a_page_reads_the_same_in_any_encoding(encoding, header, meta):
    page = f"<html>{meta}<p>寒冷地区的空气源热泵在冬季的实际测量结果，由王堃整理。</p>"
    assert page_text(page.encode(encoding), header) == page


def test_pages_in_other_languages_and_with_a_broken_byte():
    assert page_text("Wärmepumpe – größer".encode("cp1252"), "iso-8859-1") == "Wärmepumpe – größer"
    assert page_text("熱泵實測".encode("big5"), "big5") == "熱泵實測"
    assert page_text(("热泵" * 30).encode()[:-1], "utf-8").startswith("热泵" * 29)


def feed(text, encoding="utf-8"):
    url = "https://news.test/feed?token=hush"
    return read_feed(Response(url, "text/xml", None, text.encode(encoding), False))[0]


def test_a_feed_as_sites_really_write_it():
    first, second = feed(
        '\n<?xml version="1.0" encoding="gb2312"?><rss version="2.0">'
        "<channel><title>暖通观察</title>"
        "<item><title>热泵 & 锅炉&nbsp;对比</title><link>/a?x=1&y=2</link>"
        "<pubDate>Thu, 01 Jan 2026 00:30:00 +0800</pubDate>"
        "<description>&lt;p&gt;摘要&lt;/p&gt;&lt;script&gt;x()&lt;/script&gt;</description></item>"
        "<item><title>2 &lt; 3</title><link>#b</link><author>a@news.test (Kari)</author></item>"
        "<item><title>No link</title><link>javascript:x()</link></item></channel></rss>",
        "gbk",
    )
    assert (first.title, first.url) == ("热泵 & 锅炉 对比", "https://news.test/a?x=1&y=2")
    assert (first.account, str(first.published), first.summary) == (
        "暖通观察",
        "2026-01-01",
        "摘要",
    )
    assert (second.title, second.account, second.url) == ("2 < 3", "Kari", "https://news.test/feed")


def test_a_feeds_entities_are_not_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("hush")
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    (hit,) = feed(
        f'<!DOCTYPE rss [\n<!ENTITY e0 "lol">{nested}<!ENTITY f SYSTEM "{secret.as_uri()}">]><rss>'
        "<channel><item><title>&e0; &e9; &f;</title><link>/a</link></item></channel></rss>"
    )
    assert "lol" not in hit.title and "hush" not in hit.title


@given(
    st.lists(
        st.sampled_from(["<item>", "</item>", "<title>", "<link>/a</link>", "&#0;", "<![CDATA["])
        | st.text(max_size=4)
    )
)
def test_any_feed_gives_storable_hits_or_a_clear_error(pieces):
    try:
        hits = feed("<rss><channel>" + "".join(pieces))
    except SourceError:
        return
    assert all(hit.url and "\0" not in hit.title + hit.summary for hit in hits)


def test_wechats_temporary_link_gives_way_to_the_lasting_one():
    page = (
        '<meta property="og:title" content="热泵">'
        '<div id="js_content"><p>一</p><p>二</p></div><script>'
        'var biz = "" || "MzA==";var sn = "" || "f";var mid = "" || "" || "7";var idx = "2" || "";'
        'var nickname = htmlDecode("暖通&amp;观察");</script>'
    )
    read = read_wechat(f"{WECHAT}?src=11&timestamp=1&ver=2&signature=x", page, parse_html(page))
    assert (read.hit.title, read.hit.account, read.hit.text) == ("热泵", "暖通&观察", "一\n二")
    assert read.key == read.hit.key == key(f"{WECHAT}?__biz=MzA==&mid=7&idx=2&sn=f")
    assert read_wechat(f"{WECHAT}/AbC", page, parse_html(page)).key == read.key


def entries_of(*titles):
    item = "<item><title>{}</title><link>https://a.example/1</link></item>"
    feed = f"<rss><channel>{''.join(map(item.format, titles))}</channel></rss>"
    return read_feed(Response("https://a.example/f", "text/xml", None, feed.encode(), False))[0]


def test_an_emoji_written_as_two_halves_is_read():
    (hit,) = entries_of("Hot &#55357;&#56613; &#xD800; &#99999999999; caf&#233;")
    assert hit.title == "Hot 🔥 \ufffd \ufffd café"


def test_a_long_feed_gives_its_first_entries():
    hits = entries_of("<![CDATA[</item>]]>", *range(1, 1100))
    assert (len(hits), hits[-1].title) == (1000, "999")


def test_brackets_in_a_password_hide_no_broken_host():
    assert clean_url("http://]a@[::") == ""
