"""Limits on what the search reads."""

import asyncio
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from core.search import models, policy, runner, text
from core.search.sources import feed, fetching, host, pages
from core.search.sources.fetching import PrivateAllowlist
from crewyard import search

from .inputs import entities, gzipped, repeated, rss, write
from .registry import MB, limit
from .runs import MODEL, crew_on

POLICY = policy.with_defaults({})


@limit("A demand", runner.MAX_DEMAND, "demand is longer", far=10_000)
@contextmanager
def demand(size):
    with crew_on():
        yield lambda: search("x" * size, model=MODEL)


@limit("Articles in a shortlist", policy.MAX_ARTICLES, "target_count: must be less")
def shortlist(size):
    path = write("policy.yaml", f"target_count: {size}")
    return lambda: policy.read_settings(path)


@limit("Entries from a feed", feed.MAX_ENTRIES, far=80)
def feed_entries(size):
    response = rss(["Text"] * size)
    return lambda: len(feed.read_feed(response)[0])


@limit("An article's text: entities in a feed", models.MAX_TEXT, far=10**9)
def feed_entities(size):
    response = rss(["Text &big;"], entities("rss", len(str(size))))
    return lambda: len(feed.read_feed(response)[0][0].body)


@limit("Tags in those entries: nested", feed.MAX_TAGS, "tags")
def feed_depth(size):
    response = rss(["<b>" * size])
    return lambda: feed.read_feed(response)


@limit("An article's text", models.MAX_TEXT, far=300)
def article(size):
    return lambda: len(models.Hit(text="x" * size).text)


@limit("Hits from a function, for a query", host.MAX_HITS, far=10**6)
def function_hits(size):
    return lambda: len(host._hits({"source_ref": str(n)} for n in range(size)))


@limit("A link", text.MAX_URL, "^left out$", far=2000)
def link(size):
    return lambda: models.Hit(url="https://news.example/".ljust(size, "x")).url or "left out"


@contextmanager
def _fetching(answer, rules=POLICY):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self.path)
            self.send_response(status)
            for header in {"Content-Type": "text/html", **headers}.items():
                self.send_header(*header)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home = f"http://127.0.0.1:{server.server_port}/0"
        source = pages.LinkedSource(fetching.Fetcher(home, rules, PrivateAllowlist()))
        yield lambda: asyncio.run(source.read(models.Hit(url=home), True))
        server.shutdown()


@limit("A page or feed, unpacked: gzip", int(POLICY.max_fetch_mb * MB), "max_fetch_mb", far=100)
def page_bomb(size):
    body = gzipped(repeated(b" ", size))
    return _fetching(lambda _: (200, {"Content-Encoding": "gzip"}, body))


@limit("Elements in a page", pages._MAX_ELEMENTS, "elements", far=60)
def page_elements(size):
    return _fetching(lambda _: (200, {}, b"<p>" * size))


@limit("Redirects", fetching.MAX_REDIRECTS, "redirects more", far=1000)
def redirects(size):
    def answer(path):
        hops = int(path[1:])
        return (302, {"Location": f"/{hops + 1}"}, b"") if hops < size else (200, {}, b"")

    return _fetching(answer, policy.with_defaults({"requests_per_second": 100}))


@limit("A fetch: set to 1 s", 1, "no answer in", far=3600)
def fetch_time(size):
    rules = policy.with_defaults({"fetch_timeout_seconds": 1})
    return _fetching(lambda _: time.sleep(size) or (200, {}, b""), rules)
