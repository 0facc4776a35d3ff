"""Feeds, a SearXNG and article pages on loopback, and a model that plays the search's agents."""

import json
import random
import re
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from .model_server import Reply

_FILLER = """
    installers measured output winter season household meter readings compressor defrost cycle
    radiator insulation tariff survey village apartment engineer efficiency backup boiler grant
    valley sensor logged average demand overnight morning supply return temperature owners reported
"""
_CHINESE_FILLER = "安装人员测量了冬季住户的电表读数压缩机除霜周期暖气保温电价调查村庄公寓效率"


@dataclass(frozen=True)
class Page:
    body: str | bytes = ""
    status: int = 200
    content_type: str = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)
    delay: float = 0.0


@dataclass(frozen=True)
class Request:
    path: str
    query: dict
    headers: dict
    at: float


class Site:
    """`pages` maps a path to a Page, or to a function of the request that gives one."""

    def __init__(self, address="127.0.0.1", port=0):
        self.pages, self.requests = {}, []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with suppress(OSError):
                    site._answer(self)

            def log_message(self, *arguments):
                pass

        class Server(ThreadingHTTPServer):
            address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
            request_queue_size = 128

            def server_bind(self):
                # The usual one looks the address up in the DNS.
                self.socket.bind(self.server_address)

        self._server = Server((address, port), Handler)
        self.port = self._server.socket.getsockname()[1]
        self.url = f"http://{f'[{address}]' if ':' in address else address}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def asked(self, path):
        return [request for request in self.requests if request.path == path]

    def publish(self, path, story, **options):
        self.pages[path] = story.page(**options)
        return self.url + path

    def _answer(self, handler):
        parts = urlsplit(handler.path)
        query = dict(parse_qsl(parts.query))
        request = Request(parts.path, query, dict(handler.headers), time.monotonic())
        self.requests.append(request)
        page = self.pages.get(parts.path, Page("Not here", 404))
        page = page(request) if callable(page) else page
        time.sleep(page.delay)
        body = page.body.encode() if isinstance(page.body, str) else page.body
        handler.send_response(page.status)
        headers = {"Content-Type": page.content_type, "Content-Length": len(body), **page.headers}
        for name, value in headers.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body)


@dataclass(frozen=True)
class Story:
    title: str
    account: str = "Polar Review"
    days_old: int = 30
    opening: str = ""

    @property
    def day(self):
        return date.today() - timedelta(days=self.days_old)

    @property
    def text(self):
        """Its own, and the same every time."""
        chance = random.Random(self.title)
        if self.title.isascii():
            lines = (" ".join(chance.choices(_FILLER.split(), k=14)) + "." for _ in range(8))
        else:
            lines = ("".join(chance.choices(_CHINESE_FILLER, k=40)) + "。" for _ in range(8))
        return "\n".join((self.opening or f"{self.title}.", *lines))

    def page(self, encoding="utf-8", text=None):
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in (text or self.text).split("\n"))
        html = (
            f'<html><head><meta charset="{encoding}"><title>{escape(self.title)}</title>'
            f'<meta name="author" content="{escape(self.account)}">'
            f'<meta property="article:published_time" content="{self.day}T08:00:00Z"></head>'
            f"<body><nav>Home About</nav><article>{paragraphs}</article></body></html>"
        )
        return Page(html.encode(encoding), content_type="text/html")

    def hit(self, url):
        return {
            "title": self.title,
            "url": url,
            "account": self.account,
            "published": self.day.isoformat(),
            "text": self.text,
        }


def rss(entries, title="The feed", next_page=None):
    """`entries` maps links to stories."""
    items = "".join(
        f"<item><title>{escape(story.title)}</title><link>{escape(link)}</link>"
        f"<dc:creator>{escape(story.account)}</dc:creator><description>More inside.</description>"
        f"<pubDate>{story.day:%a, %d %b %Y} 08:00:00 GMT</pubDate></item>"
        for link, story in entries.items()
    )
    more = f'<atom:link rel="next" href="{escape(next_page)}"/>' if next_page else ""
    return Page(
        '<?xml version="1.0"?><rss version="2.0" xmlns:dc="http://purl.org/dc/elements/1.1/" '
        f'xmlns:atom="http://www.w3.org/2005/Atom"><channel><title>{title}</title>{more}{items}'
        "</channel></rss>",
        content_type="application/rss+xml",
    )


def searxng(results_for, per_page=2):
    """`results_for(query)` maps links to stories."""

    def answer(request):
        if request.query.get("format") != "json":
            return Page("<html>The search form</html>")
        start = (int(request.query["pageno"]) - 1) * per_page
        found = list(results_for(request.query["q"]).items())[start : start + per_page]
        rows = [
            {"url": link, "title": story.title, "content": story.text[:60], "publishedDate": None}
            for link, story in found
        ]
        reply = {"query": request.query["q"], "results": rows, "unresponsive_engines": []}
        return Page(json.dumps(reply), content_type="application/json")

    return answer


def write_sources(folder, *sources):
    folder.mkdir(exist_ok=True)
    (folder / "knowledge_sources.json").write_text(json.dumps({"sources": sources}))
    return folder


def task_of(body):
    """None for a request of another crew."""
    role = body["messages"][0]["content"]
    tasks = {"Demand Analyst": "analysis", "Search Specialist": "queries", "Judge": "verdicts"}
    return next((task for word, task in tasks.items() if word in role.partition(".")[0]), None)


def listed_in(body):
    lines = body["messages"][1]["content"].split("\n")
    return [json.loads(line) for line in lines if line.startswith('{"id"')]


def editors(wanted="heat pump|热泵", usage=(100, 10), **own):
    """A model that accepts the articles whose titles match. `analysis`, `queries` and `verdicts`
    take the place of its replies: each is a function of the request's body."""

    def verdicts(body):
        return {
            "verdicts": [
                {
                    "id": article["id"],
                    "relevance": 0.9 if re.search(wanted, article["title"], re.I) else 0.1,
                    "reason": f"It reports on {article['title']}.",
                }
                for article in listed_in(body)
            ]
        }

    def queries(body):
        if "did not find enough: []" in body["messages"][1]["content"]:
            return {"english": ["cold climate heat pump"], "chinese": ["寒冷地区 热泵"]}
        return {"english": ["arctic heat pump trial"], "chinese": []}

    replies = {"analysis": lambda _: {"topic": ""}, "queries": queries, "verdicts": verdicts} | own

    def handler(body):
        reply = replies[task_of(body)](body)
        return Reply(json.dumps(reply), usage=usage) if isinstance(reply, dict | list) else reply

    return handler
