"""An ASGI app on a real uvicorn, on loopback."""

import contextlib
import json
import socket
import threading

import uvicorn

from core.config.initial.init_data import open_database
from core.config.settings import load_settings
from core.db.keys import create_key
from support.waiting import wait_until


@contextlib.contextmanager
def served(app):
    """Gives the address. Lifespan is off, as it is for an app that a host has mounted."""
    config = uvicorn.Config(
        app, log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=2
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        wait_until(lambda: server.started)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def new_key(tenant_id, **more):
    with open_database(load_settings()).write() as connection:
        return create_key(connection, tenant_id, **more)[1]


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def events_of(text):
    """(name, data) for each server-sent event."""
    blocks = (block.split("\n") for block in text.split("\n\n") if block.startswith("event: "))
    return [(name[7:], json.loads(data.removeprefix("data: "))) for name, data in blocks]
