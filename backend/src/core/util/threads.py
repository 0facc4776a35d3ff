"""Threads and locks that also work in a forked child, and where gevent makes greenlets of threads.

Under gevent our threads are greenlets too. Real ones would not do: they run the host's tools, whose
sockets, queues and child processes belong to the main thread's hub.
"""

import asyncio
import os
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_greenlets: set[Any] = set()


def start_thread(work: Callable[[], object], name: str, *, daemon: bool = True) -> threading.Thread:
    """Start a thread that does not go on in a forked child, even if it is a greenlet."""
    pid = os.getpid()

    def as_greenlet() -> None:
        gevent = sys.modules["gevent"]
        _greenlets.add(gevent.getcurrent())
        try:
            work()
        finally:
            # In a child, `threading` has forgotten this thread, and would fail if it ended.
            while os.getpid() != pid:
                gevent.get_hub().switch()
            _greenlets.remove(gevent.getcurrent())

    if under_gevent := _threads_are_greenlets():
        _adapt_to(sys.modules["gevent"].get_hub())
    thread = threading.Thread(
        target=as_greenlet if under_gevent else work, name=name, daemon=daemon
    )
    thread.start()
    return thread


def lock_per_process() -> Callable[[], threading.Lock]:
    """For a lock that is held while waiting for the network. Use it as `with lock():`.

    Each process makes its own on first use. A preloaded gunicorn worker applies gevent's patch only
    after the fork, and a greenlet that waited for an older lock would stop all the others.
    """
    locks: dict[int, threading.Lock] = {}
    return lambda: locks.setdefault(os.getpid(), threading.Lock())


def call_native(function: Callable[..., T], *arguments: Any) -> T:
    """Call compiled code that takes long. On a greenlet, it would stop all the others."""
    if _threads_are_greenlets():
        return sys.modules["gevent"].get_hub().threadpool.apply(function, arguments)
    return function(*arguments)


def _threads_are_greenlets() -> bool:
    monkey = sys.modules.get("gevent.monkey")
    return monkey is not None and monkey.is_module_patched("threading")


@cache
def _adapt_to(hub: Any) -> None:
    """Let a running event loop be seen only by the greenlet that runs it.

    asyncio keeps one running loop for each real thread. Every greenlet would take ours for its own,
    so that `asyncio.run` would refuse to start, and Django to query.
    """
    greenlet = sys.modules["greenlet"]
    waiting: dict[int, tuple[asyncio.AbstractEventLoop, Any]] = {}

    def put_aside(loop: asyncio.AbstractEventLoop, owner: int) -> None:
        waiting[owner] = loop, sys.get_asyncgen_hooks()
        asyncio._set_running_loop(None)
        sys.set_asyncgen_hooks(None, None)

    def on_switch(event: str, greenlets: tuple[Any, Any]) -> None:
        # Other switches, such as SQLAlchemy's, stay within one task and must keep its loop.
        origin, target = greenlets
        if target is hub and (loop := asyncio._get_running_loop()):
            put_aside(loop, id(origin))
        elif origin is hub and (state := waiting.pop(id(target), None)):
            asyncio._set_running_loop(state[0])
            sys.set_asyncgen_hooks(*state[1])
        if earlier:
            earlier(event, greenlets)

    # Another greenlet's loop may be running already. gevent's id of a thread is its greenlet's.
    running, here = asyncio._get_running_loop(), id(greenlet.getcurrent())
    if running and (owner := getattr(running, "_thread_id", here)) != here:
        put_aside(running, owner)
    earlier = greenlet.settrace(on_switch)


def _stop_inherited_greenlets() -> None:
    """They would read the parent's sockets and pipes, and do its work a second time."""
    for each in _greenlets:
        if each is not (gevent := sys.modules["gevent"]).getcurrent():
            # Any other exception would end only one task of an event loop.
            gevent.kill(each, SystemExit)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stop_inherited_greenlets)
