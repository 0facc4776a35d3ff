"""`CodingAssistant`, the public interface of the coding assistant."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..agent.crewai.documents import chosen_knowledge
from ..agent.crewai.models import ModelArgument
from ..config.folder import PathLike
from ..config.settings import load_settings
from ..engine import runner
from ..engine.budget import Budget
from ..engine.checks import check_budget, check_id, checked_message
from ..engine.loop import engine_loop, in_pool
from ..engine.nesting import whose
from ..engine.run import AttemptOptions
from ..engine.runner import EventStream
from ..errors import UsageError
from .context import AUTO, CodingRequest, notice_language, resolve_language
from .diffs import changed_since
from .project.tree import Tree, errors_naming, read_bytes, replace_file
from .rules import plain_command
from .runner import CodingRunner, require_project
from .state import CodingResult, Draft, ProjectState, project_key, read_state

_PATCH_START = b"diff --git "


class CodingAssistant:
    """Plans and drafts for one project. It writes docs/todo-list.org and docs/architecture.mermaid,
    and never source.

    Args:
        project: The project's folder.
        model: `provider/model` for every agent, in place of their own `llm`.
        language: The programming language. It is remembered; "auto" goes back to detecting it.
        response_language: Such as "zh" or "English". It is remembered too.
        config_dir: A folder from `crewyard init`.
        database_url: Where the state and the journal are. Default: SQLite in CREWYARD_HOME.
        tenant_id: Each tenant has its own state for a project.
        budget: For each turn, in place of workflow.yaml's.
        daily_budget: For the tenant's UTC day.
        collection: One of the tenant's, such as the team's conventions, to search at each turn.
    """

    def __init__(
        self,
        project: PathLike = ".",
        *,
        model: ModelArgument = None,
        language: str | None = None,
        response_language: str | None = None,
        config_dir: PathLike | None = None,
        database_url: str | None = None,
        tenant_id: str | None = None,
        budget: Budget | None = None,
        daily_budget: Budget | None = None,
        collection: str | None = None,
    ) -> None:
        check_id("collection", collection)
        check_id("tenant_id", tenant_id)
        check_id("language", language)
        check_id("response_language", response_language)
        check_budget(budget)
        check_budget(daily_budget)
        self.project = require_project(Path(project))
        settings = load_settings(config_dir=config_dir, database_url=database_url)
        self._runner = CodingRunner(settings, model, daily_budget)
        self._key = project_key(whose(tenant_id)[0], self.project)
        if collection is not None:
            chosen_knowledge(None, collection, settings, [tenant_id])  # it must have documents
        draft = self._state().draft
        self._request = CodingRequest(
            message="",
            project=str(self.project),
            language=language,
            response_language=response_language,
            seen=draft and draft.run_id,
            budget=budget,
            collection=collection,
        )

    def run(self, message: str, *, timeout: float | None = None) -> CodingResult:
        """One turn: a request, "next", feedback, a word on the architecture, or a question."""
        return engine_loop.wait(self._start(message, AttemptOptions(timeout)))

    async def arun(self, message: str, *, timeout: float | None = None) -> CodingResult:
        """Like `run`. Cancelling the task that awaits this cancels the turn."""
        return await engine_loop.call(self._start(message, AttemptOptions(timeout)))

    def stream(self, message: str, *, timeout: float | None = None) -> EventStream:
        """Like `arun`, as events that end with the result. Leaving early cancels the turn."""
        return EventStream(partial(self._start, message), AttemptOptions(timeout))

    def resume(
        self, run_id: str, *, timeout: float | None = None, budget: Budget | None = None
    ) -> CodingResult:
        """Go on with a failed or crashed turn, unless a later one has worked on the project."""
        attempt = AttemptOptions(timeout, budget)
        resuming = runner.resume(self._runner, run_id, self._key.tenant_id, None, attempt)
        return self._mark_seen(engine_loop.wait(resuming))

    def save_diff(self, path: PathLike) -> Draft:
        """Write the latest draft's diff for `git apply`. No file but another diff is replaced."""
        draft, target = self._state().draft, Path(path).expanduser()
        if draft is None or not draft.diff:
            raise UsageError(notice(self, "nothing_to_save"))
        check_diff_path(target)
        with errors_naming(target):
            replace_file(target, draft.patch())
        return draft

    async def _start(self, message: str, attempt: AttemptOptions) -> CodingResult:
        if not (text := checked_message(message).strip()):
            raise UsageError("The message is empty.")
        require_project(self.project)
        request = self._request.model_copy(update={"message": text})
        new_run = await in_pool("team", partial(self._runner.prepare, self._key, request))
        # The one-off import of CrewAI must not count against the turn's timeout.
        attempt = replace(attempt, began=time.monotonic())
        return self._mark_seen(await runner.start(self._runner, new_run, attempt))

    def _mark_seen(self, result: CodingResult) -> CodingResult:
        if result.draft:
            self._request.seen = result.draft.run_id
        return result

    def _state(self) -> ProjectState:
        with self._runner.database.read() as connection:
            return read_state(connection, self._key)


def check_diff_path(path: Path) -> None:
    with errors_naming(path):
        if read_bytes(path, len(_PATCH_START), head=True) not in (None, b"", _PATCH_START):
            raise UsageError("exists and is not a diff, so it is not replaced.")


def notice(assistant: CodingAssistant, name: str, message: str = "", /, **values: object) -> str:
    """A message for the terminal, in the language that the project's turns use."""
    state, coding_runner = assistant._state(), assistant._runner
    chosen = assistant._request.response_language or state.response_language
    language = resolve_language(
        (None if chosen == AUTO else chosen) or coding_runner.settings.language, state, message
    )
    return coding_runner.rules.wording.notice(notice_language(language), name, **values)


def is_command(assistant: CodingAssistant, line: str) -> bool:
    return plain_command(line, assistant._runner.rules.commands) not in (None, "revise")


def stale_files(assistant: CodingAssistant) -> list[str]:
    """The files that have changed since the latest draft's diff was made."""
    tree = Tree(assistant.project, assistant._runner.rules.files)
    return changed_since(tree, assistant._state().bases)
