"""Changing the diagram, which is saved only if it passes its check."""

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
from .mermaid.flowchart import FLOWCHART, with_links
from .source import Source, single_line, split_lines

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


async def update_architecture(desk: TurnContext, briefing: CodingAgents) -> str | None:
    """The summary of the change, if one was saved."""
    change = _Change([])
    # If the user saves the file while the model works, the model starts again from theirs.
    for _ in range(2):
        await desk.read_documents(_STEP)
        old, change = desk.diagram, await _redraw(desk, briefing)
        if change.refusal:
            break
        if change.lines == old:
            desk.say(desk.notice("architecture_same"))
            return None
        save = partial(_save, desk, old, change.lines)
        if await desk.look(_STEP, "diagram", save, change.lines):
            desk.run.gate("diagram_check", "passed")
            desk.diagram, before, after = change.lines, Counter(old), Counter(change.lines)
            counts = {"added": (after - before).total(), "removed": (before - after).total()}
            said = desk.notice("architecture_changed", summary=change.summary, **counts)
            desk.say(said.strip(), fenced("\n".join(change.lines), "mermaid"))
            return change.summary or said.strip()
    desk.run.gate("diagram_check", "degraded")
    offered = fenced("\n".join(change.lines), "mermaid") if change.lines else ""
    desk.say(change.refusal or desk.notice("architecture_edited"), offered)
    return None


async def _redraw(desk: TurnContext, briefing: CodingAgents) -> _Change:
    old = desk.diagram
    theirs = Diagram(old)
    unknown = desk.notice("architecture_unknown")

    async def checked(
        lines: list[str], summary: str, removed: list[str]
    ) -> tuple[_Change, str | None]:
        fault = await in_pool("files", partial(fault_in_change, old, lines, removed))
        refusal = fault and desk.notice("architecture_refused", reason=fault)
        return _Change(lines, single_line(summary, _MAX_SUMMARY_CHARS), refusal), fault

    async def whole(talk: AgentLoop, may_retry: bool = True) -> _Change:
        reply = await talk.reply_as(Redrawn)
        lines = merged(old, reply.diagram)
        if theirs.header and theirs.grammar is None:
            return _Change(lines, refusal=None if lines == old else unknown)
        change, fault = await checked(lines, reply.summary, reply.removed)
        if not (fault and may_retry):
            return change
        desk.run.gate("diagram_check", "retry")
        talk.tell(desk.wording.prompt("diagram_repair", reason=fault))
        return await whole(talk, False)

    async def by_links(talk: AgentLoop) -> _Change:
        links = [(link.component, link.uses) for link in (await talk.reply_as(Links)).links]
        if theirs.header and theirs.grammar is not FLOWCHART:
            return _Change(with_links([], links), refusal=unknown)
        summary = "; ".join(dict.fromkeys(f"{a} -> {b}" for a, b in links if a != b))
        start = old if theirs.header else [*old, "flowchart TD"]
        return (await checked(with_links(start, links), summary, []))[0]

    try:
        return await briefing.ask(_STEP, _STEP, by_links if briefing.is_small(_STEP) else whole)
    except ModelOutputError as error:
        return _Change([], refusal=desk.notice("architecture_refused", reason=error))


def _save(desk: TurnContext, old: list[str], new: list[str]) -> bool:
    def replaced(source: Source) -> Source:
        untouched = (split_lines(source.text) if source.text.strip() else []) == old
        return source.spliced(0, len(source.lines), new) if untouched else source

    return list(desk.diagram_file.change(replaced).lines) == new
