"""Drafts the change for one task, or answers a question about the project."""

import re
from collections.abc import Callable
from functools import partial

from ..agent.agent_loop import AgentLoop
from ..errors import ModelOutputError
from .agents import CodingAgents
from .context import TurnContext, fenced
from .diffs import Proposal, is_applied, propose
from .org.plan import Bookmark, Task
from .state import Draft

_STEP = "draft"


async def draft_task(
    context: TurnContext, agents: CodingAgents, task: Task, *, revising: bool
) -> Draft:
    """The task counts as drafted only once this has returned."""
    small, notes = agents.is_small(_STEP), context.plan.notes_of(task, above=agents.is_current)
    touched = context.state.draft.files if context.state.draft else []
    # A subtask such as "Update the docs" leaves it to its main task to say what about.
    about = " ".join(task.path) if agents.is_current else task.path[-1]
    values = {
        "task": task.path[-1] if small else task.id,
        "task_notes": notes,
        "attached": await agents.attached(_STEP, f"{about} {notes} {context.message}", touched),
        "last_draft": await _last_draft(context, _STEP, revising) if revising or not small else "",
    }
    if small and revising:
        values["notes"] = context.message
    kind = "revised" if revising and not task.done else "draft"
    heading = context.notice(kind, task=task.id)

    async def write(loop: AgentLoop) -> Proposal:
        text = await _reply(context, loop, lambda so_far: context.show(f"{heading}\n\n{so_far}"))
        found = await context.file_io(
            _STEP, "diff", lambda: propose(context.tree, text, context.wording).model_dump(), text
        )
        return Proposal(**found)

    async def work(loop: AgentLoop) -> Proposal:
        proposal = await write(loop)
        if proposal.faults and not small:
            context.run.gate("diff_check", "retry")
            faults = "\n".join(proposal.faults)
            files = await agents.attached(
                _STEP, f"{faults}\n{proposal.text}" * agents.is_current, proposal.misfits
            )
            loop.tell(context.wording.prompt("edit_repair", faults=faults, attached=files))
            proposal = await write(loop)
        return proposal

    proposal = await agents.ask(_STEP, _STEP, work, values, tools=True, history=agents.is_current)
    if proposal.faults or proposal.diff:
        context.run.gate("diff_check", "degraded" if proposal.faults else "passed")
    draft = Draft(
        task=task.id, run_id=context.run.id, files=list(proposal.bases), **proposal.model_dump()
    )
    current = Bookmark.of(context.plan, task)
    await context.store.commit(_STEP, "draft", current=current, draft=draft, bases=proposal.bases)
    respond_with_draft(context, draft, kind)
    return draft


def respond_with_draft(context: TurnContext, draft: Draft, heading: str = "draft") -> None:
    diff = fenced(draft.diff, "diff") if draft.diff else ""
    faults = "\n".join([context.notice("no_diff"), *(f"- {fault}" for fault in draft.faults)])
    context.respond(
        context.notice(heading, task=draft.task), draft.text, diff, faults if draft.faults else ""
    )


async def answer(context: TurnContext, agents: CodingAgents) -> None:
    values = {
        "task_notes": "",
        "attached": await agents.attached("answer", context.message),
        "last_draft": await _last_draft(context, "answer", False),
    }

    async def work(loop: AgentLoop) -> str:
        return await _reply(context, loop, context.show)

    context.respond(await agents.ask("answer", "answer", work, values, tools=True, history=True))


async def seems_applied(context: TurnContext, step: str) -> bool:
    state = context.state
    check = partial(is_applied, context.tree, (state.draft and state.draft.diff) or "", state.bases)
    return bool(await context.file_io(step, "applied", check))


async def _last_draft(context: TurnContext, step: str, revising: bool) -> str:
    if (draft := context.state.draft) is None:
        return ""
    prompt, text = context.wording.prompt, f"{draft.text}\n{draft.diff or ''}"
    described = prompt("to_revise" if revising else "last_draft", task=draft.task, draft=text)
    if not draft.diff:
        return described
    status = "applied" if await seems_applied(context, step) else "not_applied"
    return f"{described}\n{prompt(status)}"


async def _reply(context: TurnContext, loop: AgentLoop, show: Callable[[str], None]) -> str:
    if "small" in loop.model.capabilities:
        text = (await loop.reply_even_if_cut(show)).text.strip()
        if loop.was_cut:
            context.warn("cut")
    else:
        text = await loop.reply(show, eager=True)
    if not text:
        raise ModelOutputError(f"{loop.model.name} gave an empty reply in the {loop.step} step.")
    # An open fence would swallow the rest of the response.
    unclosed = loop.was_cut and len(re.findall(r"^ *```", text, re.MULTILINE)) % 2
    return f"{text}\n```" if unclosed and "FILE:" not in text else text
