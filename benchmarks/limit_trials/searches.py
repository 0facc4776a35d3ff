"""Limits on what a whole search may spend."""

import asyncio
import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from core.config.settings import load_settings
from core.db import feeds
from core.engine.loop import engine_loop
from core.search.runner import SearchRunner
from core.search.sources import archive, fetching, searxng
from core.search.sources.fetching import PrivateAllowlist
from crewyard import search
from support.newsroom import Page, Site, Story, editors, rss, task_of, write_sources

from .inputs import write
from .registry import limit
from .runs import MODEL, crew_on
from .web import POLICY


@contextmanager
def _searching(source, then, handler=None, **policy):
    path = write("policy.json", json.dumps(policy))
    options = {"model": MODEL, "strategy_file": path, "tenant_id": Path.cwd().name}
    with crew_on(handler or editors()) as (_, server):
        yield lambda: then(search("heat pumps", sources={"s": source}, **options), server.requests)


def _stories(count, title):
    numbers = itertools.count()

    def source(query):
        fresh = itertools.islice(numbers, count)
        return [Story(f"{title} {n}").hit(f"https://news.example/{n}") for n in fresh]

    return source


@limit("A search's time in all: set to 1 s", 1, "time for searching was up", far=3600)
@contextmanager
def search_time(size):
    async def slow(query):
        return await asyncio.sleep(size, [])

    sources = {"slow": slow, "quick": _stories(1, "Heat pump")}
    with crew_on(editors()):
        yield lambda: str(search("heat pumps", model=MODEL, sources=sources, timeout=1).warnings)


@limit("A search's model calls", POLICY.max_model_calls, far=5)
def model_calls(size):
    """A call for each article, none of which will do."""
    source = _stories(size, "Heat pump")
    policy = {"batch_size": 1, "candidates_per_round": size}
    return _searching(source, lambda _, asked: len(asked), editors("nothing"), **policy)


@limit("A search's rounds", POLICY.max_rounds, far=100)
def rounds(size):
    """The model has new queries for `size` rounds, and no article will do."""
    numbers = iter(range(size))

    def queries(_):
        return {"english": [f"heat pump {n}" for n in itertools.islice(numbers, 1)], "chinese": []}

    def asked(_, requests):
        return sum(task_of(body) == "queries" for body in requests)

    return _searching(_stories(2, "Heat pump"), asked, editors("nothing", queries=queries))


def _earlier_entries(size, count):
    """Gives `count(shortlist)`, after a feed has had that many entries and lost them."""
    with closing(Site()) as site, crew_on(editors()):
        write_sources(Path("configs"), {"name": "f", "type": "feed", "url": f"{site.url}/feed"})
        runner = SearchRunner(load_settings(config_dir="configs"))
        for start in range(0, size, 1000):
            numbers = range(start, min(start + 1000, size))
            site.pages["/feed"] = rss({f"http://a.invalid/{n}": Story("Bread") for n in numbers})
            engine_loop.wait(runner.collect())
        site.pages["/feed"] = rss({})
        yield lambda: count(
            search("articles on bread published in 1999", model=MODEL, config_dir="configs")
        )


@limit("Entries that are kept of a feed", feeds.MAX_KEPT, far=3)
@contextmanager
def kept_entries(size):
    yield from _earlier_entries(size, lambda found: sum(found.dropped.values()))


@limit("Of those that have left it, in one search", archive.MAX_RECALLED, far=100)
@contextmanager
def recalled_entries(size):
    yield from _earlier_entries(size, lambda found: found.sources[0].found)


@limit("Pages of a feed", POLICY.pages_per_round * POLICY.max_rounds, "first 9 pages", far=1000)
@contextmanager
def feed_pages(size):
    def page(request):
        number = int(request.query.get("p", 1))
        return rss({f"/{number}": Story("Bread")}, next_page=number < size and f"?p={number + 1}")

    with closing(Site()) as site, crew_on(editors()):
        site.pages["/feed"] = page
        folder = write_sources(Path("c"), {"name": "it", "type": "feed", "url": f"{site.url}/feed"})
        quick = write("policy.yaml", "requests_per_second: 100")
        options = {"model": MODEL, "config_dir": folder, "strategy_file": quick}
        yield lambda: str(search("heat pumps", **options).warnings)


@limit("Hits from SearXNG, for a page", searxng.MAX_RESULTS, far=500)
@contextmanager
def searxng_hits(size):
    rows = [{"url": f"https://news.example/{n}", "title": "News"} for n in range(size)]
    with closing(Site()) as site:
        site.pages["/search"] = Page(json.dumps({"results": rows}), content_type="application/json")
        source = searxng.SearxngSource(
            site.url, fetching.Fetcher(site.url, POLICY, PrivateAllowlist())
        )
        yield lambda: len(engine_loop.wait(source.search("news", 1)).hits)


@limit("A process's requests to one host", int(POLICY.requests_per_second), far=3)
@contextmanager
def requests_to_a_host(size):
    """The most that arrive within a second, less a margin for their way there."""

    def ask(_):
        engine_loop.wait(
            fetching.Fetcher(site.url, POLICY, PrivateAllowlist()).ask(f"{site.url}/a")
        )

    def busiest():
        ask(0)
        site.requests.clear()
        list(ThreadPoolExecutor(size).map(ask, range(size)))
        times = [request.at for request in site.requests]
        return max(sum(0 <= later - start < 0.85 for later in times) for start in times)

    with closing(Site()) as site:
        site.pages["/a"] = Page("Text")
        yield busiest
