"""What to try next, for a person at a terminal whose documents played no part in an answer."""

import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ..config.settings import DEFAULT_TENANT
from .console import err, one_line, plain

if TYPE_CHECKING:
    from ..agent.crewai.result import RunResult
    from ..agent.crewai.setup import Setup
    from ..knowledge.results import Snippet
    from ..thought.result import Strategy

DEFAULT_COLLECTION = "default"

_WORTH_ACCEPTING = 0.05


def say_if_documents_are_unused(setup: "Setup", tenant_id: str | None) -> None:
    from ..db.knowledge_read import reading

    blueprint = setup.blueprint(tenant_id)
    if blueprint.knowledge or blueprint.scenario:
        return
    with reading(setup.database, tenant_id or DEFAULT_TENANT, DEFAULT_COLLECTION) as reader:
        if reader.passage_count:
            err.print(
                "No documents are searched. To answer from those that you added, give "
                f"--collection {DEFAULT_COLLECTION}",
                style="yellow",
            )


def say_if_nothing_was_found(setup: "Setup", result: "RunResult") -> None:
    from ..db.run_reads import read_entries
    from ..thought.result import Thought

    if result.grounding == "supported" or (result.intent and result.intent.type == "chat"):
        return
    # An answer that came from a tool needed no passage.
    if result.tool_calls and not result.grounding:
        return
    with setup.database.read() as connection:
        entries = read_entries(connection, result.run_id, "thought")
    for thought in (Thought.model_validate(entry.result) for entry in entries if entry.result):
        if thought.strategy and not thought.confident_snippets:
            for line in miss(thought.strategy, thought.snippets[:1]):
                err.print(plain(line), style="yellow")


def miss(strategy: "Strategy", nearest: "Sequence[Snippet]") -> Iterator[str]:
    """Why a search gave the crew no passage, and what would change that."""
    yield f"No passage reached the threshold of {strategy.threshold:g}." + (
        " Nearest:" if nearest else " None shares a word with the question."
    )
    for snippet in nearest:
        about = snippet.heading or snippet.title or snippet.text
        yield f"  {snippet.score:.2f}  {snippet.source_ref}  {one_line(about, 40)}"
    if strategy.mode in ("keyword", "graph") and not strategy.degraded:
        name = (
            DEFAULT_COLLECTION if strategy.collection.startswith("docs-") else strategy.collection
        )
        flag = f"--collection {shlex.quote(name)}"
        yield (
            "Only words were matched. To match meaning too: "
            f"crewyard knowledge add PATH --embeddings local {flag}, and ask with {flag}."
        )
    if nearest and nearest[0].score >= _WORTH_ACCEPTING:
        yield "To accept weaker matches, lower the threshold in the config folder's routing.yaml."
