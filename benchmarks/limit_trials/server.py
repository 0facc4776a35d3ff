"""Limits on requests to the server."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import httpx

from core.config.settings import DEFAULT_TENANT, Settings
from core.runtime.server import front_ends, lists, middleware, service
from core.runtime.server.web import chat
from crewyard import create_app
from support.crews import text_of, three_agents
from support.serving import bearer, new_key, served

from .inputs import gzipped, repeated, sparse
from .registry import MB, limit
from .runs import MODEL, crew_on

_UPLOAD_BYTES = Settings.model_fields["max_upload_mb"].default * MB
_UPLOADS = "/api/scenarios/knowledge_qa/documents"
_JSON = {"Content-Type": "application/json"}


@contextmanager
def _asking(method, path, *, times=1, key=True, headers=(), **arguments):
    """Gives the status and text of the last answer."""
    with crew_on(), served(create_app(model=MODEL)) as address:
        own = bearer(new_key("acme"))
        sent = {**(own if key else {}), **dict(headers)}
        with httpx.Client(base_url=address, headers=sent, timeout=60, trust_env=False) as client:

            def ask():
                for _ in range(times):
                    response = client.request(method, path, **arguments)
                return f"{response.status_code} {response.text}"

            yield ask


@limit("A request's body: chunked", middleware.MAX_BODY_BYTES, "^413", far=64)
def chunked_body(size):
    return _asking("POST", "/api/search", content=repeated(b" ", size), headers=_JSON)


@limit("One that may hold a message's files", middleware.MAX_BODY_WITH_FILES_BYTES, "^413")
def body_with_files(size):
    return _asking("POST", "/api/runs", content=repeated(b" ", size), headers=_JSON)


@limit("A front end's system message", front_ends.MAX_CONTEXT_CHARS, far=1000)
@contextmanager
def system_message(size):
    messages = [{"role": "system", "content": "§" * size}, {"role": "user", "content": "Hi"}]
    with crew_on(three_agents("chat")) as (_, model), served(create_app(model=MODEL)) as address:

        def kept():
            body, url = (
                {"model": "crewyard", "messages": messages},
                f"{address}/v1/chat/completions",
            )
            httpx.post(url, json=body, timeout=60, trust_env=False).raise_for_status()
            return text_of(model.requests[0]).count("§")

        yield kept


@limit("A list's search words, or a conversation's title", lists.MAX_TITLE_CHARS, "^400", far=100)
def search_words(size):
    return _asking("GET", f"/api/runs?q={'x' * size}")


@limit("A request's body: gzip", middleware.MAX_BODY_BYTES, "^4(00|22)", far=64)
def packed_body(size):
    body = gzipped(chain([b'{"message": "Hi"}'], repeated(b" ", size)))
    return _asking("POST", "/api/runs", content=body, headers=_JSON | {"Content-Encoding": "gzip"})


@limit("A request's body: nesting", 1000, "^4(00|22)", far=3000)
def deep_body(size):
    body = f'{{"message": "Hi", "inputs": {{"a": {"[" * size}{"]" * size}}}}}'
    return _asking("POST", "/api/runs", content=body, headers=_JSON)


@limit("A body that lacks a needed key", middleware.MAX_ANONYMOUS_BYTES, "^401", far=2000)
def anonymous_body(size):
    return _asking("POST", "/api/runs", key=False, content=repeated(b" ", size), headers=_JSON)


@limit("An upload", _UPLOAD_BYTES, "^413")
@contextmanager
def upload(size):
    with (
        sparse("a.txt", size).open("rb") as file,
        _asking("POST", _UPLOADS, files={"file": file}) as ask,
    ):
        yield ask


@limit("An upload's name", service.MAX_NAME_CHARS, "^400")
def upload_name(size):
    return _asking("POST", _UPLOADS, files={"file": (".txt".rjust(size, "x"), b"Text")})


@limit("A tenant's requests: set to 20", 20, "^429")
def rate(size):
    os.environ["CREWYARD_REQUESTS_PER_MINUTE"] = "20"
    os.environ["CREWYARD_HOME"] = str(Path("home").absolute())
    return _asking("GET", "/api/runs", times=size)


@limit("A request's `timeout`", 86_400, "^4(00|22).*timeout")
def request_timeout(size):
    return _asking("POST", "/api/runs", json={"message": "Hi", "timeout": size})


@limit("Messages in a chat completion", 10_000, "^4(00|22).*messages")
def chat_messages(size):
    body = {"model": "crew", "messages": [{"role": "user", "content": "Hi"}] * size}
    return _asking("POST", "/v1/chat/completions", json=body)


@limit("Runs in one listing", lists.MAX_LISTED, "^4(00|22).*limit")
def listed_runs(size):
    return _asking("GET", f"/api/runs?limit={size}")


@limit("A tenant's runs at once: set to 5", 5)
@contextmanager
def runs_at_once(size):
    os.environ["CREWYARD_MAX_CONCURRENT_RUNS"] = "5"
    with (
        crew_on(three_agents("chat", delay=1)),
        served(create_app(model=MODEL)) as address,
        httpx.Client(base_url=address, timeout=60, trust_env=False) as client,
        ThreadPoolExecutor(size) as threads,
    ):

        def ask(_):
            return client.post("/api/runs", json={"message": "Hi"}).status_code

        yield lambda: size - list(threads.map(ask, range(size))).count(429)


@contextmanager
def queueing(size):
    """Gives how many of that many runs were queued."""
    with (
        crew_on(),
        served(create_app(model=MODEL)) as address,
        httpx.Client(base_url=address, timeout=60, trust_env=False) as client,
    ):
        order = {"message": "Hi", "queue": True}
        yield lambda: sum(client.post("/api/runs", json=order).is_success for _ in range(size))


@limit("Turns shown in the web app's chat", chat._MAX_TURNS, far=2)
@contextmanager
def turns_shown(size):
    with crew_on(three_agents("chat")) as (crew, _), served(create_app(model=MODEL)) as address:
        for number in range(size):
            crew.run(f"Walrus {number}.", session_id=f"s{size}", tenant_id=DEFAULT_TENANT)

        def shown():
            page = httpx.get(f"{address}/chat/?session=s{size}", trust_env=False).text
            # The list of conversations names this one by its first message.
            return len(set(re.findall(r"Walrus [1-9]\d*", page)))

        yield shown
