import contextlib

import httpx
import pytest

from crewyard import create_app, tool
from support.crews import three_agents
from support.serving import served


@pytest.fixture
def refunds():
    return []


@pytest.fixture
def make_app(model_server, refunds):
    def refund(order_id: str) -> str:
        """Refund an order."""
        refunds.append(order_id)
        return f"Refunded {order_id}"

    model_server.handler = three_agents("chat")
    return lambda **options: create_app(tools=[tool(refund, approval=True)], **options)


@pytest.fixture
def start(make_app):
    """Serves an app, by default a new one, and gives a client for it."""
    with contextlib.ExitStack() as stack:

        def client_for(app=None, prefix="", **options):
            address = stack.enter_context(served(app or make_app(**options)))
            # Plain HTTP, so no certificates need be loaded.
            client = httpx.Client(
                base_url=address + prefix, timeout=60, trust_env=False, verify=False
            )
            return stack.enter_context(client)

        yield client_for


@pytest.fixture
def api(start):
    return start()
