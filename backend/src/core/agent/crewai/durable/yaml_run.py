"""One run of a crew whose workflow.yaml says `executor: crewai`.

The session, the documents and the check on the answer are as on our own executor.
"""

import contextlib
from collections.abc import Mapping
from functools import partial
from typing import Any

from ....db.catalog import read_catalog
from ....engine.checks import as_text
from ....engine.loop import in_pool
from ....engine.run import Run
from ....llm.call import parse_reply
from ....scenarios.outputs import SHAPES
from ....util.language import language_of
from ....util.text import write_text
from ...replies import Intent, Organized, organized_with
from ..answer import ResultBuilder
from ..crew_run import output_paths
from ..prompter import Prompter
from ..request import CrewRequest
from ..resolved import ResolvedCrew
from ..result import RunResult
from ..state import RunState, prepare
from ..template import WorkflowStep
from .project_run import Project, ProjectRun


class YamlRun:
    def __init__(self, run: Run, crew: ResolvedCrew, is_trial: bool = False) -> None:
        self._run, self._crew, self._is_trial = run, crew, is_trial
        self._state = RunState(CrewRequest.model_validate(run.record.request))
        self._results = ResultBuilder(run, crew, self._state)
        shape = SHAPES.get(crew.template.workflow.output)
        self._organized = organized_with(shape) if shape else Organized
        self._outputs: dict[str, str] = {}

    async def execute(self) -> RunResult:
        run, crew, state = self._run, self._crew, self._state
        self._paths = output_paths(crew.template, crew.output_dir, state.request.values)
        await prepare(run, crew, state)
        if state.thought and state.thought.blocked:
            result = self._results.asking_back(state.thought.clarification or "")
            self._results.show(result.response)
            return result
        project = Project(
            self._kick_off,
            await in_pool("restore", partial(read_catalog, crew.thinker.database)),
            crew.thinker.settings.home,
            wording=crew.template.wording,
            language=crew.language or language_of(state.question),
            crewai_version=crew.prompt_format.crewai,
        )
        return await ProjectRun(run, project, self._is_trial).execute({}, self._finish)

    def _kick_off(self, _inputs: object) -> Any:
        """This and the methods that it passes on are for CrewAI's threads."""
        from ..adapter.plain import kick_off_plain_crew

        steps, typed = self._crew.steps.values(), self._organized is not Organized
        output = kick_off_plain_crew(
            self._crew,
            self._state.request.values,
            self._use_inputs,
            Prompter(self._crew, self._state).for_crewai,
            self._should_run,
            self._task_done,
            {step.task: self._organized for step in steps if typed and step.kind == "organization"},
        )
        # An output hook may have changed the last task's text.
        last = next((task for task in reversed(output.tasks_output) if task.raw), None)
        if last and last.name in self._outputs and self._outputs[last.name] != output.raw:
            self._task_done(self._crew.steps[last.name], output.raw)
        return output

    def _use_inputs(self, inputs: Mapping[str, Any]) -> Mapping[str, str]:
        request = self._state.request
        values = dict.fromkeys(request.values, "") | {n: as_text(v) for n, v in inputs.items()}
        changes = {"message": values["message"], "inputs": values}
        self._state.request = request.model_copy(update=changes)
        return values

    def _should_run(self, step: WorkflowStep) -> bool:
        intent = self._state.intent
        return intent is None or step.intents is None or intent.type in step.intents

    def _task_done(self, step: WorkflowStep, text: str) -> None:
        state, self._outputs[step.task] = self._state, text
        # CrewAI does not insist on JSON. Without it every step runs, and the text is the reply.
        with contextlib.suppress(ValueError):
            if step.kind == "intent":
                state.intent = parse_reply(Intent, text)
            elif step.kind == "organization":
                state.organized = parse_reply(self._organized, text)
                has_data = state.data_shape(self._crew.template.workflow)
                state.data = getattr(state.organized, "data", None) if has_data else None
                text = state.organized.response
        state.outputs[step.task] = text
        if path := self._paths.get(step.task):
            write_text(path, text)
            state.files.append(str(path))

    def _finish(self, ran: RunResult) -> RunResult:
        state = self._state
        state.crewais_calls = ran.tool_calls
        if state.intent and state.intent.type == "chat":
            state.passages = None
        result = self._results.finished()
        return result.model_copy(update={"warnings": [*result.warnings, *ran.warnings]})
