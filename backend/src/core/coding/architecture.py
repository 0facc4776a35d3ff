"""Updates the architecture diagram. A change is saved only if it passes the syntax check."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import BaseModel, Field

from ..agent.agent_loop import AgentLoop
from ..engine.loop import in_pool
from ..errors import ModelOutputError
from .agents import CodingAgents
from .context import TurnContext, fenced
from .mermaid.diagram import Diagram, fault_in_change, merged
from .mermaid.grammar import FLOWCHART, with_links
from .source import TextFile, single_line, split_lines

_STEP = "architecture"
_MAX_SUMMARY_CHARS = 500

Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_. -]{1,29}$")]


class Redrawn(BaseModel):
    diagram: str
    summary: str = ""
    removed: list[str] = []


class Link(BaseModel):
    component: Name
    uses: Name


class Links(BaseModel):
    """For a small model."""

    links: Annotated[list[Link], Field(min_length=2, max_length=3)]


@dataclass(frozen=True)
class _Change:
    lines: list[str]
    summary: str = ""
    refusal: str | None = None


async def update_architecture(context: TurnContext, agents: CodingAgents) -> str | None:
    """Returns a summary of the change, or None if nothing was saved."""
    change = _Change([])
    # If the user saves the file while the model works, the model starts again from theirs.
    for _ in range(2):
        await context.read_documents(_STEP)
        old, change = context.diagram, await _propose_change(context, agents)
        if change.refusal:
            break
        if change.lines == old:
            context.respond(context.notice("architecture_same"))
            return None
        save = partial(_save, context, old, change.lines)
        if await context.file_io(_STEP, "diagram", save, change.lines):
            context.run.gate("diagram_check", "passed")
            context.diagram, before, after = change.lines, Counter(old), Counter(change.lines)
            counts = {"added": (after - before).total(), "removed": (before - after).total()}
            text = context.notice("architecture_changed", summary=change.summary, **counts)
            context.respond(text.strip(), fenced("\n".join(change.lines), "mermaid"))
            return change.summary or text.strip()
    context.run.gate("diagram_check", "degraded")
    offered = fenced("\n".join(change.lines), "mermaid") if change.lines else ""
    context.respond(change.refusal or context.notice("architecture_edited"), offered)
    return None


async def _propose_change(context: TurnContext, agents: CodingAgents) -> _Change:
    old = context.diagram
    current = Diagram(old)
    unknown = context.notice("architecture_unknown")

    async def checked(
        lines: list[str], summary: str, removed: list[str]
    ) -> tuple[_Change, str | None]:
        fault = await in_pool("files", partial(fault_in_change, old, lines, removed))
        refusal = fault and context.notice("architecture_refused", reason=fault)
        return _Change(lines, single_line(summary, _MAX_SUMMARY_CHARS), refusal), fault

    async def from_diagram(loop: AgentLoop, may_retry: bool = True) -> _Change:
        reply = await loop.reply_as(Redrawn, with_tools=True)
        lines = merged(old, reply.diagram)
        if current.header and current.grammar is None:
            return _Change(lines, refusal=None if lines == old else unknown)
        change, fault = await checked(lines, reply.summary, reply.removed)
        if not (fault and may_retry):
            return change
        context.run.gate("diagram_check", "retry")
        loop.tell(context.wording.prompt("diagram_repair", reason=fault))
        return await from_diagram(loop, False)

    async def from_links(loop: AgentLoop) -> _Change:
        links = [(link.component, link.uses) for link in (await loop.reply_as(Links)).links]
        if current.header and current.grammar is not FLOWCHART:
            return _Change(with_links([], links), refusal=unknown)
        summary = "; ".join(dict.fromkeys(f"{a} -> {b}" for a, b in links if a != b))
        start = old if current.header else [*old, "flowchart TD"]
        return (await checked(with_links(start, links), summary, []))[0]

    try:
        if agents.is_small(_STEP):
            return await agents.ask(_STEP, _STEP, from_links)
        return await agents.ask(_STEP, _STEP, from_diagram, tools=agents.is_current)
    except ModelOutputError as error:
        return _Change([], refusal=context.notice("architecture_refused", reason=error))


def _save(context: TurnContext, old: list[str], new: list[str]) -> bool:
    def replaced(source: TextFile) -> TextFile:
        untouched = (split_lines(source.text) if source.text.strip() else []) == old
        return source.spliced(0, len(source.lines), new) if untouched else source

    return list(context.diagram_file.change(replaced).lines) == new
