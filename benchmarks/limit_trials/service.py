"""Limits on what a service gives a run: users, files, schemas, guardrails and batches."""

import asyncio
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path

from core.agent import guardrails
from core.agent.crewai import (
    attachments,
    batch,
    conversation,
    request,
    schema,
    snapshot,
    user_agents,
    users,
)
from core.config.settings import load_settings
from core.engine import approvals, feedback, files
from core.runtime import tables
from core.util import json_schema
from support.crews import text_of, three_agents
from support.shop import PNG

from .inputs import loading, sparse
from .registry import MB, limit
from .runs import call_errors, crew_on, running


@contextmanager
def on_crew(action):
    with crew_on() as (crew, _):
        yield lambda: action(crew)


@limit("A run's metadata", request.MAX_METADATA_BYTES, "metadata", far=1000)
def metadata(size):
    return running(metadata={"a": "x" * size})


@limit("A result's JSON Schema", json_schema.MAX_SCHEMA_CHARS, "is longer", far=500)
def output_schema(size):
    return running(output_type={"type": "string", "description": "x" * size})


@limit("A team's own intents", schema.MAX_INTENTS, "200", far=100)
def intents(size):
    listed = "".join(f"  i{n}: {{description: D}}\n" for n in range(size))
    return loading(workflow=f"steps: [intent, execution]\nintents:\n{listed}")


@limit("An intent's examples", schema.MAX_EXAMPLES, "200", far=500)
def examples(size):
    listed = f"{{description: D, examples: [{'a, ' * size}]}}"
    return loading(workflow=f"steps: [intent, execution]\nintents: {{i: {listed}}}")


@limit("A text of a user agent", user_agents.MAX_TEXT_CHARS, "is longer", far=1000)
def user_agent(size):
    return on_crew(lambda crew: crew.user_agents.put("a", backstory="x" * size))


@limit("An approver's edits", approvals.MAX_EDIT_BYTES, "arguments", far=100)
def edits(size):
    return on_crew(lambda crew: crew.resume("a", approve=True, arguments={"a": "x" * size}))


@limit("A Python guardrail's time: lowered to 0.2 s", 1, "TimeoutError", far=3600)
def guardrail_time(size):
    guardrails.GUARDRAIL_SECONDS = 0.2

    async def wait(text):
        await asyncio.sleep(size)

    return running(options={"input_guardrails": [wait]})


@limit("Files with a message, or from a tool call", files.MAX_FILES, "at most", far=10_000)
def file_count(size):
    return running(files=[("a.png", PNG)] * size)


@limit("Each such file", files.MAX_FILE_BYTES, "over the limit", far=500)
def file_size(size):
    return running(files=[sparse("a.png", size)])


@limit("A message's files, together", attachments.MAX_TOTAL_BYTES, "together", far=12)
def file_total(size):
    count = size // (20 * MB) + 1
    return running(files=[("a.png", PNG.ljust(size // count + 1))] * count)


@limit("An attached file's name", attachments.MAX_NAME_CHARS, "name must be", far=10**5)
def file_name(size):
    return running(files=[("x" * size, PNG)])


@limit("A tool's result in later turns", conversation.MAX_RESULT_TOKENS)
@contextmanager
def earlier_result(size):
    def dump() -> str:
        return "字" * size

    handler = three_agents(calls=[("dump", {})])
    with crew_on(handler, tools=[dump]) as (crew, server):
        crew.run("Do it.", session_id=str(size))
        server.handler = three_agents("chat")

        def run():
            crew.run("Thanks.", session_id=str(size))
            return text_of(server.requests[-1]).count("字")

        yield run


def _remembering(texts):
    calls = [("remember_preference", {"preference": text}) for text in texts]
    return three_agents(calls=calls)


@limit("A user's remembered preferences", users.MAX_PREFERENCES)
@contextmanager
def preferences(size):
    with crew_on(user_memory=True) as (crew, server):

        def run():
            for start in range(0, size, 50):
                server.handler = _remembering(map(str, range(size)[start : start + 50]))
                crew.run("Note these.", user_id="u")
            return len(crew.user_memory.list(user_id="u"))

        yield run


@limit("One preference", users.MAX_PREFERENCE_CHARS, "at most 500", far=100)
def preference(size):
    handler = _remembering(["x" * size])
    return running(handler, options={"user_memory": True}, then=call_errors, user_id="u")


@limit("Rows in a batch: lowered to 10,000", 10_000, "at most", far=10**6)
def batch_rows(size):
    batch.MAX_ROWS = 10_000
    return on_crew(lambda crew: crew.map(repeat("Hello.", size)))


@limit("Rows that run at once", batch.MAX_CONCURRENCY, "concurrency must", far=1000)
def batch_concurrency(size):
    return on_crew(lambda crew: crew.map(["Hello."], concurrency=size))


@limit("A table for `batch`, unpacked", tables.MAX_BYTES, "larger than", far=40)
def table(size):
    sparse("a.csv", size)
    return lambda: next(tables.read_rows(Path("a.csv")))


@limit("A rating's comment, or a version's note", feedback.MAX_COMMENT_CHARS, "longer", far=10_000)
def comment(size):
    return on_crew(lambda crew: crew.feedback("a", score=0, comment="x" * size))


@limit("A version's files, together", snapshot.MAX_TOTAL_BYTES, "together", far=20)
def version_size(size):
    (folder := Path("configs", "scenarios")).mkdir(parents=True)
    for number in range(size // MB + 1):
        (folder / f"{number}.yaml").write_text("#" * MB)
    return lambda: snapshot.Snapshot.of_folder(load_settings(config_dir=folder.parent))
