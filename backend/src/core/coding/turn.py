"""One turn: interpret the message, then update the plan, the diagram and the draft.

Only a task that has been drafted is ever ticked. The tick is saved before the next draft begins,
so the plan and the stored state agree even if that draft fails.
"""

from functools import partial

from ..config.wording import packaged_wording
from ..engine.loop import in_pool
from ..engine.run import Run
from ..errors import ModelOutputError, UsageError
from ..tools.executor import with_unreached_calls
from .agents import CodingAgents
from .architecture import update_architecture
from .context import TurnConfig, TurnContext, fenced, notice_language
from .drafting import answer, draft_task, respond_with_draft, seems_applied
from .org.plan import Bookmark, Plan, Task
from .planning import plan_request, warn_about_plan
from .project.tree import Tree, errors_naming
from .rules import (
    VIEWS,
    CodingIntent,
    Command,
    IntentWithScope,
    guessed_command,
    plain_command,
    with_argument,
)
from .source import TextFile
from .state import CodingResult, Draft, PlanTask

MAX_PINNED = 10
_NOTES_KEPT = 20
_NOTE_CHARS = 1000


async def run_turn(config: TurnConfig, run: Run) -> CodingResult:
    context = TurnContext(run, config)
    result, language = await _CodingTurn(context).run(), notice_language(context.response_language)
    return with_unreached_calls(result, run, packaged_wording(), language)


class _CodingTurn:
    def __init__(self, context: TurnContext) -> None:
        self._context, self._loaded_agents = context, None
        self._ticked: str | None = None
        self._draft: Draft | None = None
        self._summary: str | None = None

    async def run(self) -> CodingResult:
        context = self._context
        command = plain_command(context.message, context.config.rules.commands)
        with context.run.step("recall"):
            await context.store.load(lock=command not in VIEWS)
            await context.read_documents("recall", strict=command not in VIEWS)
            if command not in VIEWS and any(
                getattr(context.state, k) != v for k, v in context.languages.items()
            ):
                await context.store.commit("recall", "languages", **context.languages)
        if command is None:
            with context.run.step("intent"):
                command = await self._interpret()
        if context.state.is_asking and command in ("proceed", "revise"):
            command = "request"  # "go ahead" is an answer too
        command = await self._dispatch(command)
        warn_about_plan(context)
        is_asking = command == "request" and context.state.is_asking
        return CodingResult(
            run_id=context.run.id,
            status="needs_clarification" if command == "unclear" or is_asking else "completed",
            command=command,
            response="\n\n".join(context.parts),
            ticked=self._ticked,
            task=current.id if (current := self._current()) and not current.done else None,
            draft=self._draft,
            plan=[PlanTask(id=task.id, done=task.done) for task in context.plan.tasks],
            architecture="".join(f"{line}\n" for line in context.diagram) or None,
            architecture_summary=self._summary,
            warnings=context.warnings,
            tool_calls=context.calls,
            usage=context.run.meter.usage,
        )

    async def _interpret(self) -> Command:
        context = self._context
        if (intent := await self._intent()) is None:
            words = context.config.rules.commands
            command = guessed_command(context.message, words, context.state.current is not None)
            is_preference = command == "proceed"
        else:
            command, stands = intent.decided, getattr(intent, "standing_wish", True)
            # What is said of one draft is about that draft, unless it says otherwise.
            stands = command == "proceed" if stands is None else stands
            is_preference = (
                stands and command in ("proceed", "revise") and not intent.reports_failure
            )
        if context.state.is_asking and command != "question" and command not in VIEWS:
            return "request"
        note = context.message[:_NOTE_CHARS]
        if is_preference and context.plan.tasks and note not in context.state.notes:
            notes = [*context.state.notes, note][-_NOTES_KEPT:]
            await context.store.commit("intent", "note", notes=notes)
        return "request" if command == "revise" and not context.plan.tasks else command

    async def _intent(self) -> CodingIntent | None:
        if (agents := await self._agents()).is_small("intent"):
            return None
        shape = IntentWithScope if agents.is_current else CodingIntent
        try:
            return await agents.ask(
                "intent", "intent", lambda loop: loop.reply_as(shape), history=True
            )
        except ModelOutputError as error:
            self._context.warn("guessed", reason=error)
            return None

    async def _dispatch(self, command: Command) -> Command:
        context, state = self._context, self._context.state
        unseen = state.current and state.draft and state.draft.run_id != context.request.seen
        if command in ("proceed", "revise") and not context.plan.tasks:
            context.respond(self._nothing_to_do())
        elif command in ("proceed", "revise") and unseen and self._current():
            context.respond(context.notice("unseen"))
            self._show_draft()
        elif command == "proceed":
            await self._tick()
            await self._draft_next()
        elif command == "revise" and (task := self._current()):
            await self._draft_task(task, revising=True)
        elif command == "revise" and context.plan.first_open:
            await self._draft_next()
        elif command in ("request", "revise"):
            # When every task is done, a request for a fix is new work.
            await self._handle_request()
            return "request"
        elif command == "update_architecture":
            await self._update_diagram()
        elif command == "question":
            with context.run.step("answer"):
                await answer(context, await self._agents())
        elif command in ("view_wishes", "clear_wishes", "pin", "unpin"):
            await self._keep(command)
        else:
            self._view(command)
        return command

    async def _handle_request(self) -> None:
        context = self._context
        with context.run.step("plan"):
            reply = await plan_request(context, await self._agents())
        if context.state.is_asking:
            return
        if reply.tasks or not reply.changes:
            await self._update_diagram()
        task = self._current()
        if task and reply.changes and task.id != getattr(context.state.current, "id", None):
            task = None  # its draft was for what it said before
        may_be_passed = reply.first or any(change.action == "move" for change in reply.changes)
        if task and may_be_passed and task != context.plan.next_task(context.state.first):
            task = task if await seems_applied(context, "plan") else None
        if task and not task.done:
            context.respond(context.notice("waiting", task=task.id))
        else:
            await self._draft_next()

    async def _keep(self, command: Command) -> None:
        """Change the standing wishes or the pinned files, and list both."""
        context, state = self._context, self._context.state
        _, given = with_argument(context.message, context.config.rules.commands) or (command, "")
        notes, pinned = state.notes, state.pinned
        if command == "clear_wishes":
            notes = [note for n, note in enumerate(notes, 1) if given and str(n) != given]
        elif command == "unpin":
            pinned = [path for path in pinned if given and path != given.removeprefix("./")]
        elif command == "pin":
            path = await context.file_io("recall", "pin", partial(_readable, context.tree, given))
            pinned = [*dict.fromkeys((*pinned, path))]
            if len(pinned) > MAX_PINNED:
                raise UsageError(f"At most {MAX_PINNED} files can be pinned. Unpin one first.")
        if command not in VIEWS:
            await context.store.commit("recall", command, notes=notes, pinned=pinned)
        listed = "".join(f"\n{n}. {' '.join(note.split())}" for n, note in enumerate(notes, 1))
        context.respond(context.notice("wishes") + listed if notes else context.notice("no_wishes"))
        context.respond(context.notice("pinned", files=", ".join(pinned)) if pinned else "")

    async def _update_diagram(self) -> None:
        with self._context.run.step("architecture"):
            self._summary = await update_architecture(self._context, await self._agents())

    async def _tick(self) -> None:
        context, draft = self._context, self._context.state.draft
        if (bookmark := context.state.current) is None:
            return
        with context.run.step("tick"):
            tick = partial(in_pool, "files", partial(self._tick_in_file, bookmark))
            task, was_done = await context.store.commit("tick", "tick", tick, current=None)
            if task is None:
                context.respond(context.notice("task_gone", task=bookmark.id))
                return
            self._ticked = None if was_done else task
            context.respond(context.notice("already_ticked" if was_done else "ticked", task=task))
            has_edits = draft and (draft.diff or draft.faults)
            if draft and has_edits and not await seems_applied(context, "tick"):
                context.warn("not_applied", task=task, run_id=draft.run_id)

    def _tick_in_file(self, bookmark: Bookmark) -> tuple[str | None, bool]:
        found: list[Task | None] = []

        def ticked(source: TextFile) -> TextFile:
            found.append(task := bookmark.find(plan := Plan(source)))
            return plan.ticked(task).source if task else source

        self._context.plan_file.change(ticked)
        return (task.id, task.done) if (task := found[-1]) else (None, False)

    async def _draft_next(self) -> None:
        context = self._context
        await context.read_documents("recall")
        if task := context.plan.next_task(context.state.first):
            await self._draft_task(task, revising=False)
        else:
            context.respond(self._nothing_to_do())

    async def _draft_task(self, task: Task, *, revising: bool) -> None:
        with self._context.run.step("draft"):
            self._draft = await draft_task(
                self._context, await self._agents(), task, revising=revising
            )

    def _view(self, command: Command) -> None:
        context = self._context
        if command == "view_architecture" and context.diagram:
            context.respond(
                context.notice("architecture"), fenced("\n".join(context.diagram), "mermaid")
            )
        elif command == "view_architecture":
            context.respond(context.notice("no_architecture"))
        elif command == "unclear":
            context.respond(context.notice("unclear"))
        elif context.plan.tasks:
            context.respond(fenced(context.plan.source.text, "org"))
            self._show_draft()
        else:
            context.respond(self._nothing_to_do())

    def _show_draft(self) -> None:
        if (draft := self._context.state.draft) and self._current():
            self._draft = draft
            respond_with_draft(self._context, draft)

    def _nothing_to_do(self) -> str:
        plan = self._context.plan
        empty = "no_tasks" if plan.outline.root.children else "no_plan"
        return self._context.notice("all_done" if plan.tasks else empty)

    def _current(self) -> Task | None:
        bookmark = self._context.state.current
        return bookmark and bookmark.find(self._context.plan)

    async def _agents(self) -> CodingAgents:
        """The agents are built on first use, so that a turn with no model never imports CrewAI."""
        if self._loaded_agents is None:
            self._loaded_agents = CodingAgents(self._context, await self._context.config.resolved())
        return self._loaded_agents


def _readable(tree: Tree, given: str) -> str:
    with errors_naming(given):
        if tree.read(path := tree.permitted(given)) is None:
            raise UsageError("does not exist.")
    return path
