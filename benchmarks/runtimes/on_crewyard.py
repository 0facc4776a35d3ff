"""One shared crew from the packaged YAML, journalled to the default SQLite database."""

import subprocess
import sys

from worker import MODEL, lookup_order, serve

from crewyard import create_crew

crew = create_crew(model=f"openai/{MODEL}", tools=[lookup_order])
subprocess.run(
    [sys.executable, "-m", "crewyard", "init", "--preset", "single"],
    capture_output=True,
    check=True,
)
single = create_crew(model=f"openai/{MODEL}", tools=[lookup_order], config_dir="configs")


async def answer(message):
    return (await crew.arun(message)).response


async def stream(message):
    async for event in single.stream(message):
        if event.type == "text":
            yield event.text


serve(answer, stream)
