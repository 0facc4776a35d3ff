"""Turns a request into new or changed tasks, and warns about problems in the plan's file."""

import difflib
import re
from collections import defaultdict
from functools import partial
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from ..agent.agent_loop import AgentLoop
from ..engine.loop import in_pool
from ..errors import ModelOutputError, UsageError
from ..llm.call import parse_reply
from ..util.language import language_of
from .agents import CodingAgents
from .context import TurnContext, fenced
from .org.changes import Change, changed
from .org.outline import Node, undeclared_keyword
from .org.plan import Plan, chain_of, task_text

_REQUESTS_KEPT = 5
_MAX_WARNINGS = 3
_MAX_MAIN_TASKS = 30
_MAX_SUBTASKS = 50
_MAX_CHANGES = 200
_ALMOST_A_BOX = re.compile(r"\s*(?:[-+*]|[0-9]+[.)])\s*(?:\[\s*\]|【\s*】|［\s*］)(?![(\[])")

# Forcing this sentence form makes a small model write a step, and not a shell command.
_VERBS = "Create|Add|Write|Implement|Define|Change|Fix|Remove|Test"
Step = Annotated[str, Field(pattern=rf"^({_VERBS}) (a|the) [A-Za-z0-9 ,._()'/-]{{3,120}}$")]


def _flattened(subtasks: Any, depth: int = 0) -> Any:
    """A model that nests in spite of the prompt has its deeper tasks moved up."""
    if not isinstance(subtasks, list) or depth > 5:
        return subtasks
    flat = []
    for each in subtasks:
        below = _flattened(each.get("subtasks"), depth + 1) if isinstance(each, dict) else None
        title = each.get("title") if isinstance(each, dict) else each
        flat += (
            [f"{title}: {step}" for step in below] if isinstance(below, list) and below else [title]
        )
    return flat


class MainTask(BaseModel):
    title: str
    subtasks: Annotated[list[str], Field(max_length=_MAX_SUBTASKS), BeforeValidator(_flattened)]


class Tasks(BaseModel):
    # What runs of prompt version 1 were asked for.
    tasks: Annotated[list[MainTask], Field(max_length=_MAX_MAIN_TASKS)]


class Steps(BaseModel):
    """For a small model. The bounds are what stops it."""

    title: Annotated[str, Field(min_length=3, max_length=60)]
    steps: Annotated[list[Step], Field(min_length=2, max_length=3)]


class PlanReply(BaseModel):
    question: str | None = None
    tasks: Annotated[list[MainTask], Field(max_length=_MAX_MAIN_TASKS)] = []
    changes: Annotated[list[Change], Field(max_length=_MAX_CHANGES)] = []
    first: bool | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError('it has none of "tasks", "changes" and "question"')
        return self


async def plan_request(context: TurnContext, agents: CodingAgents) -> PlanReply:
    """After a question, the message is its answer, and so belongs to the request before it."""
    state = context.state
    earlier = state.requests[:-1] if state.is_asking else state.requests
    if state.is_asking:
        context.message = f"{state.requests[-1]}\n\n{context.message}"
    try:
        reply = await _ask(agents)
    except ModelOutputError as error:
        # The request itself is a task that can be drafted, or split by hand.
        context.warn("unsplit", reason=error)
        reply = PlanReply(tasks=[MainTask(title="", subtasks=[context.message])])
    asked = {
        "requests": [*(r for r in earlier if r != context.message), context.message][
            -_REQUESTS_KEPT:
        ],
        "in_chinese": language_of(context.message) == "zh",
    }
    mains = [
        (title, [sub for sub in main.subtasks if task_text(sub)] or [title])
        for main in reply.tasks
        if (title := task_text(main.title) or task_text(context.message[:80]))
    ]
    if reply.question and not (mains or reply.changes):
        await context.store.commit("plan", "question", None, **asked, is_asking=True)
        context.respond(reply.question)
        return reply
    if not mains and not context.plan.tasks:
        raise ModelOutputError("The model planned no task. Say more about what you want.")

    def with_reply(plan: Plan) -> tuple[Plan, list[Change]]:
        for title, subtasks in mains:
            plan = plan.extended(title, subtasks)
        return changed(plan, reply.changes)

    def write() -> str:
        try:
            return context.plan_file.change(lambda source: with_reply(Plan(source))[0].source).text
        except UsageError as error:
            raise UsageError(
                f"{error} {context.notice('then_resume', run_id=context.run.id)}"
            ) from None

    before = context.plan
    write_plan = partial(in_pool, "files", write)
    await context.set_plan(
        await context.store.commit("plan", "plan", write_plan, **asked, is_asking=False)
    )
    known = {task.id for task in before.tasks}
    added = [task for task in context.plan.tasks if task.id not in known]
    if agents.is_current and (first := _first_mains(context, before, reply)) != context.state.first:
        await context.store.commit("plan", "order", first=first)
    if reply.changes:
        for change in with_reply(before)[1]:
            context.warn("change_unmade", action=change.action, task=change.task)
        lines = [
            *difflib.unified_diff(before.source.lines, context.plan.source.lines, lineterm="", n=1)
        ]
        if lines:
            context.respond(context.notice("plan_changed"), fenced("\n".join(lines[2:]), "diff"))
        else:
            context.respond(context.notice("plan_same"))
        return reply
    numbers = sorted({node.line for task in added for node in chain_of(task.node)})
    lines = "\n".join(context.plan.source.lines[number] for number in numbers)
    if added:
        context.respond(context.notice("planned"), fenced(lines, "org"))
    else:
        context.respond(context.notice("nothing_planned"))
    return reply


def _first_mains(context: TurnContext, before: Plan, reply: PlanReply) -> list[str]:
    """Once the user has put the main tasks in order, the file's order holds."""
    old, new = ([*dict.fromkeys(task.path[0] for task in p.tasks)] for p in (before, context.plan))
    if [main for main in old if main in new] != [main for main in new if main in old]:
        return []
    known, waiting = {t.id for t in before.tasks}, [t for t in context.plan.tasks if not t.done]
    goes_first = reply.tasks and (
        context.state.current is None if reply.first is None else reply.first
    )
    own = [t.path[0] for t in waiting if t.id not in known and goes_first and before.first_open]
    renamed = {
        c.task: task_text(c.titles[0]) for c in reply.changes if c.action == "reword" and c.titles
    }
    mains = dict.fromkeys((*own, *(renamed.get(main, main) for main in context.state.first)))
    return [main for main in mains if any(task.path[0] == main for task in waiting)]


async def _ask(agents: CodingAgents) -> PlanReply:
    async def request_tasks(loop: AgentLoop) -> Tasks | None:
        if not loop.tools:
            return await loop.reply_as(Tasks)
        try:
            return parse_reply(Tasks, await loop.reply())
        except ValueError:
            return None

    if agents.is_small("plan"):
        small = await agents.ask("plan", "plan", lambda loop: loop.reply_as(Steps))
        return PlanReply(tasks=[MainTask(title=small.title, subtasks=small.steps)])
    if agents.is_current:
        return await agents.ask(
            "plan",
            "plan",
            lambda loop: loop.reply_as(PlanReply, with_tools=True),
            tools=True,
            history=True,
        )
    found = await agents.ask("plan", "plan", request_tasks, tools=True, history=True)
    # A reply can be held to a schema only where no tool is on offer.
    found = found or await agents.ask("plan", "plan", request_tasks, history=True)
    return PlanReply(tasks=found.tasks if found else [])


def warn_about_plan(context: TurnContext) -> None:
    deep, lowercase_ticks, ticked_parents = (
        defaultdict[Node, list[str]](list),
        list[Node](),
        list[Node](),
    )
    for task in context.plan.tasks:
        if task.node.box == "x":
            lowercase_ticks.append(task.node)
        if not task.done:
            ticked_parents += [node for node in task.node.ancestors() if node.box in ("X", "x")]
            if len(task.path) > 2 and task.node.parent:
                deep[task.node.parent].append(f'"{task.path[-1][:40]}"')
    for parent, titles in list(deep.items())[:_MAX_WARNINGS]:
        split = ": ".join(node.title[:60] for node in chain_of(parent)[-2:])
        tasks = ", ".join(titles[:3] + ["..."] * (len(titles) > 3))
        context.warn("too_deep", line=parent.line + 1, split=split, tasks=tasks)
    for node in lowercase_ticks[:1]:
        context.warn("small_x", line=node.line + 1)
    for node in ticked_parents[:1]:
        context.warn("open_below", line=node.line + 1, title=node.title)
    # Org does not read a malformed checkbox as a task, so it would be skipped silently.
    nodes = [context.plan.outline.root, *context.plan.outline.root.descendants()]
    for node in [node for node in nodes if undeclared_keyword(node)][:1]:
        context.warn("unknown_keyword", line=node.line + 1, word=undeclared_keyword(node))
    unboxed = (n for node in nodes for n in node.prose if not (n == node.line and node.box))
    if near := [n for n in unboxed if _ALMOST_A_BOX.match(context.plan.source.lines[n])]:
        context.warn("almost_a_box", line=min(near) + 1)
