"""Each kind of source."""

import asyncio
import json

import pytest

from core.search.service import asearch
from crewyard import Knowledge, ToolError, UsageError, search
from support.newsroom import Page, Story, editors, rss, searxng, task_of, write_sources

HARBIN = Story("寒冷地区的热泵：哈尔滨实测", "暖通观察")


def wechat_page(story):
    """With the ids and variables that WeChat's pages have."""
    sections = "".join(f"<section><span>{line}</span></section>" for line in story.text.split("\n"))
    return Page(
        f'<html><head><meta name="author" content="某作者"></head><body>'
        f'<h1 id="activity-name">\n  {story.title}\n</h1><a id="js_name"> {story.account} </a>'
        f'<em id="publish_time"></em><div id="js_content" style="visibility: hidden;">{sections}'
        '</div><script>var ct = "1767198600";</script></body></html>'
    )


def only(tmp_path, type, url):
    return write_sources(tmp_path / "configs", {"name": "it", "type": type, "url": url})


@pytest.mark.parametrize("base", ["", "/searxng"])
def test_weixin_through_searxng_and_sogous_links(model, site, tmp_path, base):
    removed, guarded = Story("热泵旧闻一则"), Story("热泵行业周报")
    links = {
        f"{site.url}/link?url={n}&query=热泵": s for n, s in enumerate((HARBIN, removed, guarded))
    }
    site.pages[f"{base}/search"] = searxng(lambda query: links, per_page=10)
    site.pages["/link"] = lambda request: Page(
        f"<script>var url = '';\nurl += '{site.url[:9]}';\nurl += '{site.url[9:]}/s@';\n"
        f"url += '{request.query['url']}?src=11&timestamp=1';window.location.replace(url)</script>"
    )
    site.pages["/s0"] = wechat_page(HARBIN)
    site.pages["/s1"] = Page("<html><body><p>该内容已被发布者删除</p></body></html>")
    site.pages["/s2"] = Page("<html><body><h2>环境异常</h2>完成验证后即可继续访问</body></html>")
    result = search("两篇关于热泵的文章", config_dir=only(tmp_path, "weixin", site.url + base))

    read, unread = result.articles
    assert (read.title, read.account, str(read.published)) == (
        HARBIN.title,
        "暖通观察",
        "2026-01-01",
    )
    assert (read.url, read.words > 300) == (f"{site.url}/s0?src=11&timestamp=1", True)
    assert (unread.title, unread.words) == (guarded.title, None)
    assert result.dropped == {"gone": 1} and "verification" in result.warnings[0]
    assert {r.query["engines"] for r in site.asked(f"{base}/search")} == {"sogou wechat"}
    assert "zh" in {r.query.get("language") for r in site.asked(f"{base}/search")}


def test_weixin_through_a_feed_bridge(model, site, tmp_path):
    site.pages["/s/abc"] = wechat_page(HARBIN)
    site.pages["/feeds/all.atom"] = Page(
        '<?xml version="1.0" encoding="utf-8"?><feed xmlns="http://www.w3.org/2005/Atom">'
        f'<title>WeWe-RSS</title><entry><title type="html"><![CDATA[{HARBIN.title}]]></title>'
        f'<id>abc</id><link href="{site.url}/s/abc"/><updated>2026-01-01T00:30:00.000Z</updated>'
        "</entry></feed>"
    )
    config = only(tmp_path, "weixin", f"{site.url}/feeds/all.atom")
    (article,) = search("热泵", config_dir=config).articles
    assert (article.title, article.account) == (HARBIN.title, "暖通观察")
    assert len(site.asked("/feeds/all.atom")) == 1


def test_searxng_is_given_the_query_as_text(model, site, tmp_path):
    model.handler = editors(queries=lambda _: {"english": ["!!g :fr <3 heat & pump#1"]})
    story = Story("Heat pumps")
    same_for_any_page = {"results": [{"url": site.publish("/a", story)}, {"url": "magnet:?x"}, 7]}
    site.pages["/search"] = Page(json.dumps(same_for_any_page))
    config = only(tmp_path, "searxng", f"{site.url}/search?categories=news")
    (article,) = search("one article on heat pumps", config_dir=config).articles

    assert article.title == story.title
    asked = [request.query for request in site.asked("/search")]
    assert {
        "categories": "news",
        "q": "g fr 3 heat & pump#1",
        "format": "json",
        "pageno": "1",
    } in asked
    assert max(query["pageno"] for query in asked) == "2"


@pytest.mark.parametrize(
    ("type", "page", "said"),
    [
        ("searxng", Page(status=403), 'Add "json" to search.formats'),
        ("searxng", Page(status=429, headers={"Retry-After": "0"}), "pass_ip"),
        ("weixin", Page('{"results": [{"engine": "bing"}]}'), 'no engine "sogou wechat"'),
        ("searxng", Page("<html>Hello</html>"), "not SearXNG's JSON"),
        ("searxng", Page('{"results": [], "unresponsive_engines": [["x", "CAPTCHA"]]}'), "CAPTCHA"),
        ("feed", Page("<html>Hello</html>"), "not an RSS or Atom feed"),
        ("feed", Page(bytes(range(256))), "not text"),
        ("feed", Page(status=500), "HTTP 500"),
    ],
)
def test_a_source_that_fails_says_why(model, site, tmp_path, type, page, said):
    site.pages["/search"] = page
    result = search("heat pumps", config_dir=only(tmp_path, type, f"{site.url}/search"))
    assert said in result.sources[0].error and said in result.warnings[0]
    assert (result.articles, len(result.missing)) == ([], 2)


def test_indexed_documents_need_no_sources_file(model, cli, tmp_path):
    norway, old = Story("Heat pumps in Norway"), Story("Heat pumps of old")
    (tmp_path / "norway.md").write_text(
        f"# {norway.title}\n\nAuthor: Polar Review\nDate: {norway.day}\n\n{norway.text}\n\n"
        "Write to kari@example.com about heat pumps."
    )
    (tmp_path / "old.md").write_text(f"# {old.title}\n\n发布时间：2009年3月5日\n\n{old.text}")
    record = {"_id": "a#1", "title": HARBIN.title, "text": HARBIN.text}
    (tmp_path / "more.jsonl").write_text(json.dumps(record))
    assert "crewyard knowledge add" in cli("search", "heat pumps", expect=2).err
    cli("knowledge", "add", "norway.md", "old.md")
    cli("knowledge", "add", "more.jsonl", "-c", "chinese")

    result = cli("search", "two articles on heat pumps from the past year", "--json").json
    assert [(a["source_ref"], a["account"], a["words"] > 100) for a in result["articles"]] == [
        ("norway.md", "Polar Review", True),
        ("more.jsonl:1#a#1", None, True),
    ]
    assert result["dropped"] == {"period": 1} and "No date is known for 1" in result["warnings"][0]
    expansion = next(body for body in model.requests if task_of(body) == "queries")
    assert norway.title in expansion["messages"][1]["content"]
    assert "kari@" not in f"{model.requests}{result}"
    assert "nothing to search" in cli("search", "heat pumps", "--tenant", "acme", expect=2).err


def test_with_no_model_call_half_of_a_topic_is_not_enough(model, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SEARCH_AGENT_MAX_MODEL_CALLS", "0")
    texts = {
        "norway  2026.md": "# Heat pumps in Norway\n\nA heat pump keeps working in the cold north.",
        "pools.md": "# Heat pumps for pools\n\nA heat pump warms the water cheaply.",
        "roads.md": "# Roads in cold regions\n\nFrost damages roads in cold regions.",
        "bread.md": "# Bread in a cold kitchen\n\nUse the heat of the oven lamp.",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    cli("knowledge", "add", *texts)
    (article,) = cli("search", "heat pumps in cold regions", "--json").json["articles"]
    assert (article["source_ref"], article["words"]) == ("norway  2026.md", 9)


def test_a_named_collection_is_the_tenants_own(model, tmp_path):
    (tmp_path / "a.txt").write_text(Story("Heat pumps").text)
    Knowledge("library").add(tmp_path / "a.txt")
    config = write_sources(
        tmp_path / "c", {"name": "k", "type": "knowledge", "collection": "library"}
    )
    assert search("heat pumps", config_dir=config).sources[0].found == 1
    other = search("heat pumps", config_dir=config, tenant_id="acme")
    assert other.sources[0].error == 'the collection "library" is empty or does not exist'


def test_a_hosts_source_from_the_sources_file(model, cli, tmp_path):
    (tmp_path / "our_archive.py").write_text(
        "def find(query, page, tenant_id):\n"
        "    if page < 3:\n"
        "        yield {'title': f'Heat pump {page} of {tenant_id}', 'source_ref': page}\n"
    )
    write_sources(
        tmp_path / "configs", {"name": "a", "type": "python", "function": "our_archive:find"}
    )
    found = cli("search", "heat pumps", "--tenant", "acme", "--json").json["articles"]
    assert [article["title"] for article in found] == ["Heat pump 1 of acme", "Heat pump 2 of acme"]


async def test_sources_given_in_code(model):
    loops = []

    async def good(query):
        loops.append(asyncio.get_running_loop())
        return [HARBIN.hit("https://me:hush@news.test/a")]

    def leaky(query):
        raise RuntimeError("password=hush")

    def polite(query):
        raise ToolError("closed on Sundays")

    sources = {"good": good, "leaky": leaky, "polite": polite, "odd": lambda query: "text"}
    result = await asearch("一篇关于热泵的文章", sources=sources)
    assert result.articles[0].url == "https://news.test/a"
    assert set(loops) == {asyncio.get_running_loop()}
    assert [source.error for source in result.sources] == [
        None,
        "it raised RuntimeError",
        "closed on Sundays",
        "it returned str, and not a list of hits",
    ]
    with pytest.raises(UsageError, match='takes "query"'):
        await asearch("热泵", sources={"bad": lambda words: []})
    with pytest.raises(UsageError, match="A worker cannot be handed a function"):
        await asearch("热泵", sources=sources, queue=True)


def test_a_feed_is_read_past_the_pages_of_one_round(model, site, tmp_path):
    def page(request):
        number = int(request.query.get("p", 1))
        story = Story("Heat pumps in Maine" if number == 5 else f"Bread, part {number}")
        return rss({site.publish(f"/{number}", story): story}, next_page=f"?p={number + 1}")

    site.pages["/feed"] = page
    found = search("heat pumps", config_dir=only(tmp_path, "feed", f"{site.url}/feed"))
    assert [article.title for article in found.articles] == ["Heat pumps in Maine"]
    assert found.sources[0].found == 9
    assert any("only its first 9 pages were read" in warning for warning in found.warnings)


def test_a_short_pages_menus_are_not_its_text(model, site, tmp_path):
    text = "哈尔滨的实测表明，低温空气源热泵在零下三十度仍能稳定供暖。"
    site.pages["/a"] = Page(
        f"<html><body><nav><a href='/shop'>立即购买</a></nav><article><p>{text}</p></article>"
        "<footer>领取优惠券</footer></body></html>"
    )
    site.pages["/feed"] = rss({"/a": HARBIN})
    found = search("热泵，不要广告", config_dir=only(tmp_path, "feed", f"{site.url}/feed"))
    assert [article.title for article in found.articles] == [HARBIN.title]
