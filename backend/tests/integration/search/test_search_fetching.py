"""The guard, and the limits on a fetch. Every address here is a loopback one; where a test needs
a public host, 127.0.0.2 is declared to be one."""

import base64
import gzip
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from core.engine.loop import engine_loop
from core.search.policy import with_defaults
from core.search.sources.base import SourceError
from core.search.sources.fetching import Fetcher, HostRateLimiter, private_allowlist
from crewyard import search
from support.newsroom import Page, Story, rss, write_sources

PUBLIC = "127.0.0.2"


@pytest.fixture
def public(new_site, monkeypatch):
    monkeypatch.setattr("core.search.sources.fetching.is_public", PUBLIC.__eq__)
    return new_site(PUBLIC)


@pytest.fixture
def private(site):
    site.pages["/"] = Page("private")
    return site


def fetcher(home=None, **policy):
    return Fetcher(home, with_defaults({"requests_per_second": 1000} | policy), private_allowlist())


def follow(url, home=None, inside=False, **policy):
    return engine_loop.wait(fetcher(home, **policy).follow(url, inside))


def moved(to):
    return Page(status=302, headers={"Location": to})


@pytest.mark.parametrize(
    "host",
    [
        "127.0.0.1",
        "localhost",
        "intranet.test",
        "127.1",
        "2130706433",
        "0x7f000001",
        "0x7f.0.0.1",
        "0177.0.0.1",
        "１２７.０.０.１",
        "[::ffff:127.0.0.1]",
        "[::ffff:7f00:1]",
        "news.test@127.0.0.1",
    ],
)
def test_no_spelling_of_a_private_address_is_followed(private, names, host):
    names["intranet.test"] = ["127.0.0.1"]
    with pytest.raises(SourceError, match=r"private address|not valid"):
        follow(f"http://{host}:{private.port}/")
    assert private.requests == []


def test_nor_is_one_in_ipv6(new_site):
    private = new_site("::1")
    with pytest.raises(SourceError, match="private address"):
        follow(private.url)
    assert private.requests == []


def test_redirects_are_guarded_at_every_hop(public, private):
    public.pages |= {
        "/a": moved("b"),
        "/b": moved(private.url),
        "/c": moved("/d"),
        "/d": Page("ok"),
    }
    public.pages |= {"/loop": moved("/loop"), "/file": moved("file:///nothing")}
    assert follow(f"{public.url}/c").url == f"{public.url}/d"
    for path, why in (("/a", "private address"), ("/loop", "more than 5"), ("/file", "http or")):
        with pytest.raises(SourceError, match=why):
            follow(public.url + path)
    with pytest.raises(SourceError, match="private address"):
        engine_loop.wait(fetcher(f"{public.url}/a").ask(f"{public.url}/a"))
    assert private.requests == []


def test_a_name_that_turns_private_is_not_followed(model, public, new_site, names, tmp_path):
    """Not even on the origin of the operator's own feed, if that answered from a public address."""
    private, origin = new_site("127.0.0.1", public.port), f"http://turncoat.test:{public.port}"
    story = Story("Heat pumps")
    private.publish("/secret", story)
    public.pages |= {"/feed": rss({f"{origin}/secret": story}), "/moved": moved("/secret")}
    config = write_sources(
        tmp_path / "c", {"name": "feed", "type": "feed", "url": f"{origin}/feed"}
    )

    names["turncoat.test"] = [PUBLIC, "127.0.0.1"]
    result = search("one article on heat pumps", config_dir=config)
    assert "SEARCH_AGENT_ALLOW_PRIVATE" in result.warnings[0]
    assert result.articles[0].reason.endswith("Only its summary could be read.")

    names["turncoat.test"] = [PUBLIC, "127.0.0.1"]
    with pytest.raises(SourceError, match="private address"):
        engine_loop.wait(fetcher(origin).ask(f"{origin}/moved"))
    assert private.requests == []


def test_a_private_source_opens_its_own_origin_and_no_other(private, new_site):
    other, home = new_site(), private.url.replace("//", "//me:p%40ss@") + "/feed"
    private.pages["/away"] = moved(other.url)
    assert follow(private.url, home, inside=True).text == "private"
    assert (
        private.requests[0].headers["Authorization"].split()[1]
        == base64.b64encode(b"me:p@ss").decode()
    )
    for link in (other.url, f"{private.url}/away"):
        with pytest.raises(SourceError, match="private address"):
            follow(link, home, inside=True)
    assert other.requests == []


@pytest.mark.parametrize(
    ("allowed", "opens"),
    [
        ("true", True),
        ("a.test, Wiki.test", True),
        ("127.0.0.0/8", True),
        ("127.0.0.9,b.test", False),
    ],
)
def test_the_operator_can_allow_it(private, names, monkeypatch, allowed, opens):
    names["wiki.test"] = ["127.0.0.1"]
    monkeypatch.setenv("SEARCH_AGENT_ALLOW_PRIVATE", allowed)
    try:
        follow(f"http://wiki.test:{private.port}/")
    except SourceError as error:
        assert "private address" in str(error)
    assert bool(private.requests) == opens


def test_size_and_time_are_limited(public):
    bomb = gzip.compress(bytes(2**20)) * 300
    public.pages["/bomb"] = Page(bomb, headers={"Content-Encoding": "gzip"})
    public.pages["/slow"] = Page(delay=5)
    public.pages["/film"] = Page("...", content_type="video/mp4")
    tracemalloc.start()
    try:
        with pytest.raises(SourceError, match="larger than max_fetch_mb, 1 MB"):
            follow(f"{public.url}/bomb", max_fetch_mb=1)
        assert tracemalloc.get_traced_memory()[1] < 30 * 2**20
    finally:
        tracemalloc.stop()
    with pytest.raises(SourceError, match=r"no answer in 0\.1 s"):
        follow(f"{public.url}/slow", fetch_timeout_seconds=0.1)
    with pytest.raises(SourceError, match="not a web page"):
        follow(f"{public.url}/film")


def test_a_host_has_one_rate_for_all_who_ask(public):
    public.pages["/"] = Page("ok")
    began = time.monotonic()
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda _: follow(public.url, requests_per_second=20), range(5)))
    assert public.requests[-1].at - began >= 4 / 20


def test_a_host_that_asks_for_a_long_wait_is_left_alone(public):
    public.pages["/"] = Page(status=429, headers={"Retry-After": "600"})
    try:
        for path in ("/", "/other"):
            with pytest.raises(SourceError, match="HTTP 429"):
                follow(public.url + path)
        assert len(public.requests) == 1
    finally:
        engine_loop.shared(HostRateLimiter, dict).clear()
