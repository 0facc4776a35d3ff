"""A draft for one task, and an answer to a question."""

import re
from collections.abc import Callable

from ..agent.agent_loop import AgentLoop
from ..errors import ModelOutputError
from .agents import CodingAgents
from .context import TurnContext, fenced
from .diffs import Proposal, changed_since, propose
from .org.plan import Bookmark, Task
from .state import Draft

_STEP = "draft"


async def draft_task(
    desk: TurnContext, briefing: CodingAgents, task: Task, *, revising: bool
) -> Draft:
    """The task counts as drafted only once this has returned."""
    small, notes = briefing.is_small(_STEP), desk.plan.notes_of(task)
    touched = desk.state.draft.files if desk.state.draft else []
    values = {
        "task": task.path[-1] if small else task.id,
        "task_notes": notes,
        "attached": await briefing.attached(
            _STEP, f"{task.path[-1]} {notes} {desk.message}", touched
        ),
        "last_draft": await _last_draft(desk, _STEP, revising) if revising or not small else "",
    }
    if small and revising:
        values["notes"] = desk.message
    kind = "revised" if revising and not task.done else "draft"
    heading = desk.notice(kind, task=task.id)

    async def write(talk: AgentLoop) -> Proposal:
        text = await _reply(desk, talk, lambda so_far: desk.show(f"{heading}\n\n{so_far}"))
        found = await desk.look(
            _STEP, "diff", lambda: propose(desk.tree, text, desk.wording).model_dump(), text
        )
        return Proposal(**found)

    async def work(talk: AgentLoop) -> Proposal:
        proposal = await write(talk)
        if proposal.faults and not small:
            desk.run.gate("diff_check", "retry")
            files = await briefing.attached(_STEP, "", proposal.misfits)
            faults = "\n".join(proposal.faults)
            talk.tell(desk.wording.prompt("edit_repair", faults=faults, attached=files))
            proposal = await write(talk)
        return proposal

    proposal = await briefing.ask(_STEP, _STEP, work, values, tools=True)
    if proposal.faults or proposal.diff:
        desk.run.gate("diff_check", "degraded" if proposal.faults else "passed")
    draft = Draft(
        task=task.id, run_id=desk.run.id, files=list(proposal.bases), **proposal.model_dump()
    )
    current = Bookmark.of(desk.plan, task)
    await desk.memory.commit(_STEP, "draft", current=current, draft=draft, bases=proposal.bases)
    say_draft(desk, draft, kind)
    return draft


def say_draft(desk: TurnContext, draft: Draft, heading: str = "draft") -> None:
    diff = fenced(draft.diff, "diff") if draft.diff else ""
    faults = "\n".join([desk.notice("no_diff"), *(f"- {fault}" for fault in draft.faults)])
    desk.say(
        desk.notice(heading, task=draft.task), draft.text, diff, faults if draft.faults else ""
    )


async def answer(desk: TurnContext, briefing: CodingAgents) -> None:
    values = {
        "task_notes": "",
        "attached": await briefing.attached("answer", desk.message),
        "last_draft": await _last_draft(desk, "answer", False),
    }

    async def work(talk: AgentLoop) -> str:
        return await _reply(desk, talk, desk.show)

    desk.say(await briefing.ask("answer", "answer", work, values, tools=True, history=True))


async def seems_applied(desk: TurnContext, step: str) -> bool:
    bases = desk.state.bases
    return bool(await desk.look(step, "applied", lambda: changed_since(desk.tree, bases)))


async def _last_draft(desk: TurnContext, step: str, revising: bool) -> str:
    if (draft := desk.state.draft) is None:
        return ""
    prompt, text = desk.wording.prompt, f"{draft.text}\n{draft.diff or ''}"
    said = prompt("to_revise" if revising else "last_draft", task=draft.task, draft=text)
    if not draft.diff:
        return said
    return f"{said}\n{prompt('applied' if await seems_applied(desk, step) else 'not_applied')}"


async def _reply(desk: TurnContext, talk: AgentLoop, show: Callable[[str], None]) -> str:
    if "small" in talk.model.capabilities:
        text = (await talk.reply_even_if_cut(show)).text.strip()
        if talk.was_cut:
            desk.warn("cut")
    else:
        text = await talk.reply(show, eager=True)
    if not text:
        raise ModelOutputError(f"{talk.model.name} gave an empty reply in the {talk.step} step.")
    # An open fence would swallow whatever is said next.
    unclosed = talk.was_cut and len(re.findall(r"^ *```", text, re.MULTILINE)) % 2
    return f"{text}\n```" if unclosed and "FILE:" not in text else text
