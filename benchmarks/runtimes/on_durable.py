"""The crew of on_crewai.py, on CrewAI's own executor, under the journal."""

from on_crewai import build
from worker import serve

from crewyard import durable

app = durable(build)


async def answer(message):
    return (await app.arun(message)).data["response"]


serve(answer)
