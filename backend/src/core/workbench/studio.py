"""What the studio does with a draft: some edited texts, on top of a version or the files."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from ..agent.crewai.models import shared_chats
from ..agent.crewai.request import RunOptions
from ..agent.crewai.resolved import ResolvedCrew
from ..agent.crewai.result import RunResult
from ..agent.crewai.rollouts import ChangedMeanwhileError
from ..agent.crewai.runner import CrewRunner
from ..agent.crewai.snapshot import Snapshot
from ..agent.crewai.template import WorkflowStep
from ..db import versions
from ..engine.loop import engine_loop
from ..errors import UsageError
from .explain import Explanation, explain_message
from .replay import ReplayInput, replay_run, without_side_effects
from .selection import RunFilter
from .stored_config import StoredConfigs
from .texts import PromptText, texts_in, texts_used_by, with_texts
from .versions import store_version
from .whatif import WhatIf

TIMEOUT_SECONDS = 300


@dataclass(frozen=True, slots=True)
class Finding:
    text: str | None
    """The name of the text that it is about, if that is known."""
    kind: Literal["empty", "new_placeholder", "lost_placeholder", "invalid"]
    detail: str = ""

    @property
    def is_error(self) -> bool:
        return self.kind != "lost_placeholder"


@dataclass(frozen=True)
class Draft:
    runner: CrewRunner
    """The server's own, which decides the scenario, the tools and the models."""
    base: int | None
    """The version that the edits are of. None stands for the files."""
    changes: Mapping[str, str]

    @cached_property
    def original(self) -> Snapshot:
        if self.base is None:
            return Snapshot.of_folder(self.runner.settings)
        return Snapshot.of_version(self.runner.database, self.base)

    @cached_property
    def edited(self) -> Snapshot:
        return with_texts(self.original, self.changes)

    @cached_property
    def original_crew(self) -> ResolvedCrew:
        return self.runner.on(self.original).base

    @cached_property
    def _edited_runner(self) -> CrewRunner:
        return self.runner.on(self.edited)

    def texts(self) -> dict[str, PromptText]:
        """Those that reach this crew's prompts, before the edits."""
        return texts_used_by(self.original_crew, self.original)

    def findings(self) -> list[Finding]:
        found = list(self._of_texts())
        if not any(finding.is_error for finding in found):
            try:
                self._edited_runner.resolved(None)
            except UsageError as error:
                found.append(Finding(None, "invalid", str(error)))
        return found

    def _of_texts(self) -> Iterator[Finding]:
        """The host's code gives the inputs, so a run would lack any that an edit brings in."""
        template, texts = self.original_crew.template, texts_in(self.original)
        given = {*template.inputs, *template.workflow.inputs}
        given |= {"message"} if template.needs_message else set()
        for name, value in self.changes.items():
            if (text := texts.get(name)) is None:
                continue  # `with_texts` says so
            old, new = text.placeholders_in(text.value), text.placeholders_in(value)
            if not value.strip():
                yield Finding(name, "empty")
                continue
            yield from (Finding(name, "new_placeholder", n) for n in sorted(new - old - given))
            yield from (Finding(name, "lost_placeholder", n) for n in sorted(old - new))

    def explain(self, options: RunOptions) -> Explanation:
        self._require_valid()
        return explain_message(self._edited_runner, options)

    def try_out(self, options: RunOptions) -> RunResult:
        """Models are really called. No run is stored, and no tool with side effects runs."""
        self._require_valid()
        crew, request, _ = self._edited_runner.plan(options)
        given, database = ReplayInput(options, (), request), self.runner.database
        replay = engine_loop.wait(
            replay_run(
                database,
                without_side_effects(crew),
                given,
                lambda _: None,
                timeout=TIMEOUT_SECONDS,
            )
        )
        if replay.error:
            raise replay.error
        assert replay.result
        return replay.result

    def whatif(self, chosen: RunFilter) -> WhatIf:
        self._require_valid()
        settings, base = self.runner.settings, self.runner.base
        configs = StoredConfigs(settings, self.edited, shared_chats(base.models))
        return WhatIf(
            settings, replace(chosen, scenario=base.scenario or ""), None, {}, None, configs
        )

    def publish(self, note: str, author: str, latest_seen: int) -> int:
        """The files become version 1 first, so that there is something to roll back to."""
        self._require_valid()
        edited, parent = self.edited, self.base
        if parent and edited.files == self.original.files:
            raise UsageError("Nothing is edited, so there is nothing to publish.")
        with self.runner.database.write(durable=True, slow=True) as connection:
            versions.lock_versions(connection)
            if (latest := versions.latest_number(connection)) != latest_seen:
                by = next((f" by {row.author}" for row in versions.list_versions(connection)), "")
                raise ChangedMeanwhileError(f"Version {latest} has been published meanwhile{by}.")
            if parent is None and edited.files != self.original.files:
                parent = store_version(connection, self.original, "", author, None)
            return store_version(connection, edited, note, author, parent)

    def _require_valid(self) -> None:
        for finding in (finding for finding in self.findings() if finding.is_error):
            said = {
                "empty": f"{finding.text} is empty.",
                "new_placeholder": f"{finding.text} has {{{finding.detail}}}, which no run fills.",
            }
            raise UsageError(said.get(finding.kind, finding.detail))


def stages_of(crew: ResolvedCrew) -> list[list[WorkflowStep]]:
    """For the diagram. Steps of one stage run at once, or for different intents."""
    stages: list[list[WorkflowStep]] = []

    def is_beside(step: WorkflowStep, other: WorkflowStep) -> bool:
        at_once = all(crew.template.tasks[each.task].async_execution for each in (step, other))
        return at_once or bool(
            step.intents and other.intents and not {*step.intents} & {*other.intents}
        )

    for step in crew.template.workflow.steps:
        if stages and all(is_beside(step, other) for other in stages[-1]):
            stages[-1].append(step)
        else:
            stages.append([step])
    return stages
