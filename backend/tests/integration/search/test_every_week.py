"""An editor who comes back: new articles, kept entries, choices, and feeds as they really are."""

import json
from dataclasses import replace
from datetime import date

import pytest

from core.search.demands import read_demand
from core.search.sources.feed import read_feed
from core.search.sources.fetching import Response
from core.util.hashing import digest
from crewyard import search
from support.newsroom import Page, Story, editors, rss, write_sources

FIVE = "five articles on heat pumps"


def titles(shortlist):
    return {article.title for article in shortlist.articles}


@pytest.fixture
def feed(site, tmp_path, model):
    """Publishes these stories in place of the earlier ones. It answers 304 as servers do."""
    write_sources(
        tmp_path / "configs", {"name": "press", "type": "feed", "url": f"{site.url}/feed"}
    )

    def publish(*stories):
        page = rss({site.publish(f"/{digest(story.title)}", story): story for story in stories})
        tag = f'"{digest(page.body)}"'

        def answer(request):
            publish.statuses.append(304 if request.headers.get("If-None-Match") == tag else 200)
            return (
                Page(status=304)
                if publish.statuses[-1] == 304
                else replace(page, headers={"ETag": tag})
            )

        site.pages["/feed"] = answer

    publish.statuses = []
    return publish


@pytest.fixture
def find(tmp_path):
    return lambda demand=FIVE, **more: search(demand, config_dir=tmp_path / "configs", **more)


def stories(account, *names):
    return [Story(f"Heat pump {name}", account) for name in names]


def test_the_second_week(cli, feed, find):
    feed(*(old := stories("Polar", "trials", "tariffs")))
    first = find()
    assert [a.score for a in find().articles] == [a.score for a in first.articles]
    feed(*old, *stories("Tundra", "noise"))
    assert "New entries: 1" in cli("search-feeds", "collect").out
    feed(old[0], *stories("Fjord", "grants"), *stories("Spam", "deals"))
    cli("search-choices", "mute", "spam")
    second = cli("search", FIVE, "--new", "--json").json
    assert {a["title"] for a in second["articles"]} == {"Heat pump noise", "Heat pump grants"}
    assert (second["dropped"]["shown"], second["dropped"]["muted"]) == (2, 1)
    assert find(f"{FIVE}, only new ones").articles == []
    assert len(find(new=True, tenant_id="other").articles) == 5
    assert feed.statuses == [200, 304, 200, 200, 304, 304]


@pytest.mark.parametrize(
    ("text", "only_new", "topic"),
    [
        ("only new articles on tides", True, "tides"),
        ("posts about tides that I haven't seen yet", True, "tides"),
        ("tides, nothing you've already sent me", True, "tides"),
        ("关于潮汐的文章，只要新的", True, "潮汐"),
        ("之前没推荐过的潮汐文章", True, "潮汐"),
        ("articles on new tidal turbines", False, "new tidal turbines"),
        ("只要新能源的文章", False, None),
    ],
)
def test_the_wish_for_new_articles(text, only_new, topic):
    demand = read_demand(text, date.today(), "en")
    assert (demand.only_new, demand.topic) == (only_new, topic or demand.topic)


def test_the_model_may_read_that_wish_but_not_invent_it(feed, find, model):
    feed(*stories("Polar", "trials"))
    model.handler = editors(analysis=lambda _: {"topic": "", "unseen": "spare me the reruns"})
    assert find().articles and find().articles
    assert find(f"{FIVE}; spare me the reruns").articles == []


def test_choices_and_a_spread_of_accounts(cli, feed, find):
    feed(
        *stories("Polar", *"abcdef"),
        *(replace(s, days_old=900) for n in "xyz" for s in stories(n, n)),
    )
    accounts = [article.account for article in find().articles]
    assert accounts == ["Polar", "Polar", "x", "y", "z"]
    cli("search-choices", "favour", "z")
    top = find().articles[0]
    cli("search-choices", "reject", top.url + "?utm_source=mail")
    assert top.account == "z" and top.title not in titles(found := find())
    assert len(found.articles) == 5
    cli("search-choices", "clear", top.url + "?utm_source=mail")
    assert [each["choice"] for each in cli("search-choices", "list", "--json").json] == ["favoured"]
    assert top.title in titles(find())


def test_an_old_story_is_recalled_among_many_and_the_rest_are_counted(cli, feed, find):
    feed(*(Story(f"Bread number {n}") for n in range(150)), *stories("Polar", "trials"))
    cli("search-feeds", "collect")
    feed(Story("Cheese"))
    found = find("one article on heat pumps")
    assert titles(found) == {"Heat pump trials"}
    assert any("101 of the 152 entries were never examined" in line for line in found.warnings)


def test_a_feed_that_fails_is_named_and_its_kept_entries_serve(cli, feed, find, site, monkeypatch):
    monkeypatch.setenv("SEARCH_AGENT_ALLOW_PRIVATE", "true")
    feed(*stories("Polar", "trials"))
    find()
    site.pages["/feed"] = Page(status=500)
    found = find()
    assert (
        found.articles and "press" in found.missing[1] and "nothing more" not in str(found.missing)
    )
    assert "HTTP 500" in cli("search-feeds", "collect", expect=1).err


def test_a_home_page_a_long_header_and_entries_that_share_a_link(feed, find, site):
    items = [
        {"id": n, "url": "/log", "title": story.title, "content_text": story.text}
        for n, story in enumerate(stories("Polar", "one", "two", "three"))
    ]
    body = json.dumps(
        {"version": "https://jsonfeed.org/version/1.1", "title": "Log", "items": items}
    )
    site.pages["/f.json"] = Page(body, headers={"Content-Security-Policy": "x" * 9000})
    site.pages["/feed"] = Page(
        '<html><link rel=alternate type="application/feed+json" href=f.json>'
    )
    assert len(find().articles) == 3
    assert find(new=True).articles == []


def test_an_entrys_own_fields_and_its_feeds_site():
    feed = """<rss><channel><link>https://blog.example/</link><item><title>Own</title>
    <link>https://elsewhere.example/a</link><description>Body<br></description>
    <og><title>Card</title><description></description></og>
    <author><name>Ada</name><title>Manager</title></author></item></channel></rss>"""
    (hit,) = read_feed(Response("https://blog.example/f", "", None, feed.encode(), False)).hits
    assert (hit.title, hit.summary, hit.site) == ("Own", "Body", "blog.example")


def test_real_feeds(cli, test_data):
    def hits(name):
        return read_feed(
            Response(
                "https://a.example/", "", None, (test_data / "feeds" / name).read_bytes(), False
            )
        ).hits

    cloud = hits("cloudblog.rss")
    assert len({hit.title for hit in cloud}) == 20 and all(len(hit.body) > 500 for hit in cloud)
    assert not any("Product Manager" in hit.title for hit in cloud)
    for name in ("DaringFireball.atom", "DaringFireball.json"):
        assert len({hit.account_key for hit in hits(name)}) <= 2 < 40 < len(hits(name))
    report = cli("search-feeds", "import", test_data / "feeds" / "Subs.opml", "--json").json
    assert len(report["added"] + report["known"]) == 207
    cli("check")


def test_opml_as_readers_write_it(cli, tmp_path):
    (tmp_path / "a.opml").write_text(
        '<?xml version="1.0"?><opml><body><outline text="Folder">'
        '<outline text="新闻 &amp; co" xmlUrl="feed://a.example/f?a=1&copy=2"/>'
        '<outline text="新闻 &amp; co" xmlUrl="https://b.example/"/>'
        '<outline text="Local" xmlUrl="file:///x"/></outline></body></opml>',
        encoding="utf-16",
    )
    assert "Local" in cli("search-feeds", "import", "a.opml").err
    assert "Added 0 feeds" in cli("search-feeds", "import", "a.opml").out
    _, *added = json.loads((tmp_path / "configs/knowledge_sources.json").read_text())["sources"]
    assert [(each["name"], each["url"]) for each in added] == [
        ("新闻 & co", "http://a.example/f?a=1&copy=2"),
        ("新闻 & co (2)", "https://b.example/"),
    ]


def test_a_hosts_stage_and_gate(feed, find):
    feed(*stories("Polar", "trials", "tariffs"))

    def no_prices(articles):
        return [article for article in articles if "tariffs" not in article.title]

    def two_accounts(articles):
        return len({article.account for article in articles}) > 1

    found = find("one article on heat pumps", stages=[no_prices], gates=[two_accounts])
    assert (titles(found), found.dropped) == ({"Heat pump trials"}, {"stage": 1})
    assert found.missing == ['The gate "two_accounts" was not passed.']
