"""A service for Django, Flask and Celery. Each request makes a run, and uses asyncio and (but
for Flask) Django's ORM before, in and after it. `hosts.py` starts it."""

import asyncio
import os
import time
from pathlib import Path

import django
from django.conf import settings
from django.db import connection

import crewyard


def query(text):
    if os.environ["HOST_FRAMEWORK"] == "flask":
        return text
    with connection.cursor() as cursor:
        cursor.execute("SELECT %s", [text])
        return cursor.fetchone()[0]


def look_up(order: str) -> str:
    """Find an order."""
    time.sleep(0.01)
    return asyncio.run(asyncio.sleep(0.01, query(f"sync {order}")))


async def track(order: str) -> str:
    await asyncio.sleep(0.01)
    return f"async {order}"


def clerks():
    from crewai import LLM, Agent, Crew, Task
    from crewai.tools import tool

    texts = {"role": "Clerk", "goal": "Help", "backstory": "Helps"}
    agent = Agent(**texts, llm=LLM(model="openai/gpt-4o-mini"), tools=[tool(look_up)])
    task = Task(description="{message}", expected_output="Text", agent=agent)
    return Crew(agents=[agent], tasks=[task])


settings.configure(
    ALLOWED_HOSTS=["127.0.0.1"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    DEBUG_PROPAGATE_EXCEPTIONS=True,
    ROOT_URLCONF=__name__,
    SECRET_KEY="test",
)
django.setup()
urlpatterns = []
crew = crewyard.create_crew(
    config_dir=Path("configs"), model="openai/gpt-4o-mini", tools=[look_up, track]
)
durable = crewyard.durable(clerks)


def handle(way, number):
    message = query(f"Find order-{number}")

    async def stream():
        return [event async for event in crew.stream(message, timeout=40)][-1].result

    if way in ("run", "durable"):
        result = (crew if way == "run" else durable).run(message, timeout=40)
    else:
        result = asyncio.run(stream() if way == "stream" else crew.arun(message, timeout=40))
    return asyncio.run(asyncio.sleep(0, query(result.response)))


def on_django():
    from django.core.wsgi import get_wsgi_application
    from django.http import HttpResponse
    from django.urls import path

    urlpatterns.append(path("<way>/<number>", lambda _, **given: HttpResponse(handle(**given))))
    return get_wsgi_application()


def on_flask():
    from flask import Flask

    flask = Flask(__name__)
    flask.add_url_rule("/<way>/<number>", view_func=handle)
    return flask


if broker := os.environ.get("HOST_BROKER"):
    from celery import Celery

    celery = Celery(broker=f"sqla+{broker}", backend=f"db+{broker}")
    celery.task(name="handle")(handle)

for way in os.environ.get("HOST_WARM_UP", "").split():
    handle(way, 0)
