"""A small shop's tools and types, and short scripts for the three agents."""

import asyncio
import base64
from typing import Literal

from pydantic import BaseModel

from crewyard import create_crew, tool
from crewyard.testing import ScriptedModel, call

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
ACTION, CHAT = {"type": "action"}, {"type": "chat"}
REFUND = call("refund", order_id="A1", cents=900)


class Line(BaseModel):
    item: str
    cents: int


class Ticket(BaseModel):
    summary: str
    priority: Literal["P1", "P2"]
    lines: list[Line] = []


TICKET = {"summary": "Broken lid", "priority": "P2", "lines": [{"item": "kettle", "cents": 900}]}


def says(response="Done.", **more):
    return {"response": response, **more}


def scripted(*script, **arguments):
    model = ScriptedModel(*script)
    return create_crew(model=model, **arguments), model


def prompt(request):
    return "\n".join(message["content"] for message in request.messages)


def refund_tool(paid, **rules):
    def refund(order_id: str, cents: int) -> str:
        """Refund part of an order."""
        paid.append((order_id, cents))
        return f"Refunded {cents} cents of {order_id}"

    return tool(refund, **{"approval": True, **rules})


def events_of(stream):
    async def collect():
        return [event async for event in stream]

    return asyncio.run(collect())


def shown(events):
    """The text that a client has on its screen after each text event."""
    texts = [""]
    for event in (event for event in events if event.type == "text"):
        texts.append(event.text if event.replace else texts[-1] + event.text)
    return texts[1:]
