"""One turn: read the message, and move the plan, the diagram and the draft on.

Only a task that has been drafted is ever ticked. The tick is made and remembered before the next
draft begins, so however that draft ends, the next "next" knows where it stands.
"""

from functools import partial

from ..engine.loop import in_pool
from ..engine.run import Run
from ..errors import ModelOutputError
from .agents import CodingAgents
from .architecture import update_architecture
from .context import Setup, TurnContext, fenced
from .drafting import answer, draft_task, say_draft, seems_applied
from .org.plan import Bookmark, Plan, Task
from .planning import plan_request, warn_about_plan
from .rules import VIEWS, Command, Intent, guessed_command, plain_command
from .source import Source
from .state import CodingResult, Draft, PlanTask

_NOTES_KEPT = 20
_NOTE_CHARS = 1000


async def play(setup: Setup, run: Run) -> CodingResult:
    return await Turn(TurnContext(run, setup)).play()


class Turn:
    def __init__(self, desk: TurnContext) -> None:
        self._desk, self._briefed = desk, None
        self._ticked: str | None = None
        self._draft: Draft | None = None
        self._summary: str | None = None

    async def play(self) -> CodingResult:
        desk = self._desk
        command = plain_command(desk.message, desk.setup.rules.commands)
        with desk.run.step("recall"):
            await desk.memory.recall(hold=command not in VIEWS)
            await desk.read_documents("recall", strict=command not in VIEWS)
            if command not in VIEWS and any(
                getattr(desk.state, k) != v for k, v in desk.languages.items()
            ):
                await desk.memory.commit("recall", "languages", **desk.languages)
        if command is None:
            with desk.run.step("intent"):
                command = await self._interpret()
        command = await self._obey(command)
        warn_about_plan(desk)
        return CodingResult(
            run_id=desk.run.id,
            status="needs_clarification" if command == "unclear" else "completed",
            command=command,
            response="\n\n".join(desk.said),
            ticked=self._ticked,
            task=current.id if (current := self._current()) and not current.done else None,
            draft=self._draft,
            plan=[PlanTask(id=task.id, done=task.done) for task in desk.plan.tasks],
            architecture="".join(f"{line}\n" for line in desk.diagram) or None,
            architecture_summary=self._summary,
            warnings=desk.warnings,
            tool_calls=desk.calls,
            usage=desk.run.meter.usage,
        )

    async def _interpret(self) -> Command:
        desk = self._desk
        if (intent := await self._intent()) is None:
            words = desk.setup.rules.commands
            command = guessed_command(desk.message, words, desk.state.current is not None)
            is_a_wish = command == "proceed"
        else:
            command = intent.decided
            is_a_wish = command in ("proceed", "revise") and not intent.reports_failure
        if is_a_wish and desk.plan.tasks and desk.message[:_NOTE_CHARS] not in desk.state.notes:
            notes = [*desk.state.notes, desk.message[:_NOTE_CHARS]][-_NOTES_KEPT:]
            await desk.memory.commit("intent", "note", notes=notes)
        return "request" if command == "revise" and not desk.plan.tasks else command

    async def _intent(self) -> Intent | None:
        if (briefing := await self._briefing()).is_small("intent"):
            return None
        try:
            return await briefing.ask(
                "intent", "intent", lambda t: t.reply_as(Intent), history=True
            )
        except ModelOutputError as error:
            self._desk.warn("guessed", reason=error)
            return None

    async def _obey(self, command: Command) -> Command:
        desk, state = self._desk, self._desk.state
        unseen = state.current and state.draft and state.draft.run_id != desk.request.seen
        if command in ("proceed", "revise") and not desk.plan.tasks:
            desk.say(self._nothing_to_do())
        elif command in ("proceed", "revise") and unseen and self._current():
            desk.say(desk.notice("unseen"))
            self._show_draft()
        elif command == "proceed":
            await self._tick()
            await self._draft_next()
        elif command == "revise" and (task := self._current()):
            await self._write(task, revising=True)
        elif command == "revise" and desk.plan.first_open:
            await self._draft_next()
        elif command in ("request", "revise"):
            # With every task done, something to mend is new work.
            await self._take_request()
            return "request"
        elif command == "update_architecture":
            await self._redraw()
        elif command == "question":
            with desk.run.step("answer"):
                await answer(desk, await self._briefing())
        else:
            self._view(command)
        return command

    async def _take_request(self) -> None:
        desk = self._desk
        with desk.run.step("plan"):
            await plan_request(desk, await self._briefing())
        await self._redraw()
        if (task := self._current()) and not task.done:
            desk.say(desk.notice("waiting", task=task.id))
        else:
            await self._draft_next()

    async def _redraw(self) -> None:
        with self._desk.run.step("architecture"):
            self._summary = await update_architecture(self._desk, await self._briefing())

    async def _tick(self) -> None:
        desk, draft = self._desk, self._desk.state.draft
        if (mark := desk.state.current) is None:
            return
        with desk.run.step("tick"):
            tick = partial(in_pool, "files", partial(self._tick_in_file, mark))
            task, was_done = await desk.memory.commit("tick", "tick", tick, current=None)
            if task is None:
                desk.say(desk.notice("task_gone", task=mark.id))
                return
            self._ticked = None if was_done else task
            desk.say(desk.notice("already_ticked" if was_done else "ticked", task=task))
            if draft and draft.diff and not await seems_applied(desk, "tick"):
                desk.warn("not_applied", task=task, run_id=draft.run_id)

    def _tick_in_file(self, mark: Bookmark) -> tuple[str | None, bool]:
        found: list[Task | None] = []

        def ticked(source: Source) -> Source:
            found.append(task := mark.find(plan := Plan(source)))
            return plan.ticked(task).source if task else source

        self._desk.plan_file.change(ticked)
        return (task.id, task.done) if (task := found[-1]) else (None, False)

    async def _draft_next(self) -> None:
        desk = self._desk
        await desk.read_documents("recall")
        if task := desk.plan.first_open:
            await self._write(task, revising=False)
        else:
            desk.say(self._nothing_to_do())

    async def _write(self, task: Task, *, revising: bool) -> None:
        with self._desk.run.step("draft"):
            self._draft = await draft_task(
                self._desk, await self._briefing(), task, revising=revising
            )

    def _view(self, command: Command) -> None:
        desk = self._desk
        if command == "view_architecture" and desk.diagram:
            desk.say(desk.notice("architecture"), fenced("\n".join(desk.diagram), "mermaid"))
        elif command == "view_architecture":
            desk.say(desk.notice("no_architecture"))
        elif command == "unclear":
            desk.say(desk.notice("unclear"))
        elif desk.plan.tasks:
            desk.say(fenced(desk.plan.source.text, "org"))
            self._show_draft()
        else:
            desk.say(self._nothing_to_do())

    def _show_draft(self) -> None:
        if (draft := self._desk.state.draft) and self._current():
            self._draft = draft
            say_draft(self._desk, draft)

    def _nothing_to_do(self) -> str:
        plan = self._desk.plan
        empty = "no_tasks" if plan.outline.root.children else "no_plan"
        return self._desk.notice("all_done" if plan.tasks else empty)

    def _current(self) -> Task | None:
        mark = self._desk.state.current
        return mark and mark.find(self._desk.plan)

    async def _briefing(self) -> CodingAgents:
        """Only a turn that needs a model waits for CrewAI to load."""
        self._briefed = self._briefed or CodingAgents(self._desk, await self._desk.setup.team())
        return self._briefed
