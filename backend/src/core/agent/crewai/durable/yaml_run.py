"""One run of a crew whose workflow.yaml says `executor: crewai`.

The session, the documents and the check on the answer are as on our own executor.
"""

import contextlib
import json
from collections.abc import Mapping
from functools import partial
from typing import Any

from pydantic import BaseModel

from ....db.catalog import read_catalog
from ....engine.budget import Usage
from ....engine.checks import as_text
from ....engine.loop import in_pool
from ....engine.run import Run
from ....llm.call import ModelCaller, parse_reply
from ....llm.types import ModelReply, ModelRequest
from ....util.language import language_of
from ....util.text import write_text
from ...data_shape import DataShape, data_in
from ...replies import Organized
from ..answer import ResultBuilder
from ..crew_run import output_paths
from ..evidence import objection_to, without_mark
from ..prompter import Prompter
from ..resolved import ResolvedCrew
from ..result import RunResult
from ..state import RunState, guard_input, prepare
from ..template import WorkflowStep
from .project_run import Project, ProjectRun


class YamlRun:
    def __init__(self, run: Run, crew: ResolvedCrew, is_trial: bool = False) -> None:
        self._run, self._crew, self._is_trial = run, crew.for_run(run.record), is_trial
        self._outputs: dict[str, str] = {}

    async def execute(self) -> RunResult:
        run, crew = self._run, self._crew
        await guard_input(run, crew)
        self._state = state = RunState.of(run, crew.template)
        self._results = ResultBuilder(run, crew, state)
        self._paths = output_paths(crew.template, crew.output_dir, state.request.values)
        await prepare(run, crew, state)
        if state.thought and state.thought.blocked:
            asked = self._results.asking_back(state.thought.clarification or "")
            result = await self._results.guarded(asked)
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

        shapes = {task: self._shape(step) for task, step in self._crew.steps.items()}
        output = kick_off_plain_crew(
            self._crew,
            self._state.request.values,
            self._use_inputs,
            Prompter(self._crew, self._state).for_crewai,
            self._state.will_run,
            self._task_done,
            {task: shape.reply for task, shape in shapes.items() if shape and not shape.bare},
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

    def _shape(self, step: WorkflowStep) -> DataShape | None:
        return self._state.data_shape(self._crew.template, step)

    def _reader(self, step: WorkflowStep) -> type[BaseModel] | None:
        """What reads the step's output, if that is JSON."""
        shape = self._shape(step)
        if not self._state.replies_to_user(self._crew.template.workflow, step):
            return shape and shape.bare
        return shape.reply if shape else Organized if step.kind == "organization" else None

    def _take(self, step: WorkflowStep, value: Any) -> str:
        """Keep what the reader has read, and return the step's text."""
        state = self._state
        if isinstance(value, Organized):
            state.organized, state.data = value, data_in(value) if self._shape(step) else None
            return value.response
        if step is state.answering_step(self._crew.template.workflow):
            state.data = value.root
        return json.dumps(value.root.json, ensure_ascii=False)

    async def _repair_data(self) -> None:
        """CrewAI holds a task only to a pydantic model, so a schema's one repair is asked here."""
        state, wording = self._state, self._crew.template.wording
        step = state.answering_step(self._crew.template.workflow)
        shape, reader = self._shape(step), self._reader(step)
        if state.data or not (shape and shape.bare and reader):
            return
        if shape.is_optional and state.organized:
            return
        model, text = self._crew.models[step.agent], self._outputs.get(step.task, "")
        request = ModelRequest(
            [{"role": "user", "content": state.question or "-"}],
            schema=shape.reply_schema if reader is shape.reply else json.loads(shape.text),
        )
        reply = ModelReply(model=model.name, text=text, usage=Usage())
        caller = ModelCaller(self._run, f"{step.task}/repair", model, wording)
        state.outputs[step.task] = self._take(
            step, await caller.read_as(reader, request, reply, None)
        )

    def _task_done(self, step: WorkflowStep, text: str) -> None:
        state, self._outputs[step.task] = self._state, text
        # CrewAI does not insist on JSON. Without it every step runs, and the text is the reply.
        with contextlib.suppress(ValueError):
            if step.kind == "intent":
                state.intent = state.read_intent(self._crew.template.workflow, text)
            elif reader := self._reader(step):
                text = self._take(step, parse_reply(reader, text))
        state.outputs[step.task] = text
        if path := self._paths.get(step.task):
            write_text(path, without_mark(text))
            state.files.append(str(path))

    async def _finish(self, ran: RunResult) -> RunResult:
        state = self._state
        state.crewais_calls = ran.tool_calls
        if state.intent and state.intent.type == "chat":
            state.passages = None
        await self._repair_data()
        if self._crew.answer_check == "verify" and state.passages is not None:
            # CrewAI's crew has ended, so the answer is judged but not written again.
            step = state.answering_step(self._crew.template.workflow)
            model, wording = self._crew.models[step.agent], self._crew.template.wording
            judge = ModelCaller(self._run, f"{step.task}/verify", model, wording)
            state.objection = await objection_to(state.outputs[step.task], self._crew, state, judge)
        result = await self._results.guarded(await self._results.finished())
        return result.model_copy(update={"warnings": [*result.warnings, *ran.warnings]})
