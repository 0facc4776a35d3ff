"""One run of the crew. CrewAI walks the tasks, and hands each to `CrewRun.run_task`."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ...config.placeholders import fill
from ...db.runs import update_request
from ...engine.events import Paused
from ...engine.hooks import CallHooks
from ...engine.loop import in_pool
from ...engine.run import Run
from ...errors import ConfigError
from ...llm.call import parse_reply
from ...llm.structured import partial_field
from ...llm.types import OnText
from ...tools.tool import Tool
from ...util.hashing import canonical_json
from ...util.text import write_text
from ..agent_loop import AgentLoop, Handoff, agent_span
from ..delegation import delegation_handoffs
from ..guardrails import guarded
from ..prompts import PromptMessage
from ..replies import Intent, Organized, organized_with
from . import small_models
from .answer import ResultBuilder
from .prompter import Prompter
from .request import CrewRequest
from .resolved import ResolvedCrew
from .result import RunResult
from .schema import leaves_folder
from .state import HOOKED_MESSAGE, RunState, prepare
from .template import CrewAITemplate, WorkflowStep

OnPrompt = Callable[[str, str, Sequence[PromptMessage]], None]
"""Receives each step's name, its agent, and the prompt that opens it."""


class CrewRun:
    """`execute` starts the kickoff. The other public methods are the adapter's `Work`."""

    _result: RunResult
    """The checked result, before the host's output hooks have seen it."""

    def __init__(self, run: Run, crew: ResolvedCrew, on_prompt: OnPrompt | None = None) -> None:
        self._run, self._crew, self._template = run, crew, crew.template
        self._on_prompt = on_prompt
        self._state = RunState(CrewRequest.model_validate(run.record.request))
        self._prompter = Prompter(crew, self._state)
        self._results = ResultBuilder(run, crew, self._state)
        self._paths: dict[str, Path] = {}

    async def execute(self) -> RunResult:
        from .adapter.kickoff import kick_off

        try:
            output = await kick_off(self._run, self._crew, self._state.request.values, self)
        except Paused:
            await self._run.settle()
            return self._results.paused()
        self._results.show(output.raw)
        outputs = {task.name: task.raw for task in output.tasks_output if task.name}
        fields = {"response": output.raw, "data": output.json_dict, "outputs": outputs}
        return self._result.model_copy(update=fields)

    async def begin(self, inputs: Mapping[str, str]) -> bool:
        state = self._state
        if inputs != state.request.values:
            await self._use_hooked_inputs(inputs)
        self._paths = output_paths(self._template, self._crew.output_dir, state.request.values)
        await prepare(self._run, self._crew, state)
        return not (state.thought and state.thought.blocked)

    def should_run(self, task: str) -> bool:
        intent, intents = self._state.intent, self._crew.steps[task].intents
        intended = intents is None or intent is None or intent.type in intents
        if intended and not self._results.no_answer_possible():
            return True
        self._run.skip(task)
        return False

    @contextlib.contextmanager
    def task_scope(self, task: str) -> Iterator[None]:
        agent = self._crew.steps[task].agent
        with self._run.step(task), agent_span(agent, self._crew.models[agent], task):
            yield

    async def run_task(self, task: str, texts: Mapping[str, str], hooks: CallHooks) -> str:
        step, config = self._crew.steps[task], self._template.tasks[task]
        tools, handoffs = self._crew.tools_of(step), self._handoffs(step, hooks)
        prompt = self._prompter.for_step(step, texts, bool(tools or handoffs))
        loop = self._new_loop(step, step.agent, prompt, tools, handoffs, hooks)
        rules = [fill(rule, self._state.request.values) for rule in config.guardrail or ()]
        on_text = None if rules else self._results.streamer(step)
        attempt = partial(self._attempt, step, loop, on_text)
        return await guarded(loop, attempt, rules, config.guardrail_max_retries)

    async def task_done(self, task: str, output: str, changed: bool) -> None:
        state = self._state
        state.outputs[task] = output
        if changed and self._crew.steps[task].kind == "intent":
            # A hook may route the message elsewhere, or only add a note for later steps.
            with contextlib.suppress(ValueError):
                state.intent = parse_reply(Intent, output)
        if state.intent and state.intent.type == "chat":
            state.passages = None
        if path := self._paths.get(task):
            await in_pool("files", partial(write_text, path, output))
            state.files.append(str(path))

    def answer(self) -> tuple[str, dict[str, Any] | None]:
        if (thought := self._state.thought) and thought.blocked:
            self._result = self._results.asking_back(thought.clarification or "")
        else:
            self._result = self._results.finished()
        return self._result.response, self._result.data

    async def _use_hooked_inputs(self, values: Mapping[str, str]) -> None:
        run, request = self._run, self._state.request
        changed = {name: text for name, text in values.items() if request.values.get(name) != text}
        message = changed.get("message", request.message)
        inputs = {k: v for k, v in values.items() if k != "message" or k in request.inputs}
        self._state.request = request.model_copy(update={"message": message, "inputs": inputs})
        if message != run.record.request.get(HOOKED_MESSAGE, request.message):
            # Later turns of the session must not show the model what a hook took out.
            run.record.request[HOOKED_MESSAGE] = message
            stored = canonical_json(run.record.request)
            await run.store.write(lambda c: update_request(c, run.id, stored))

    async def _attempt(self, step: WorkflowStep, loop: AgentLoop, on_text: OnText | None) -> str:
        state, small = self._state, "small" in loop.model.capabilities
        shape = state.data_shape(self._template.workflow)
        if step.kind == "intent":
            asked = (
                small_models.classify(loop, state, bool(shape)) if small else loop.reply_as(Intent)
            )
            state.intent = await asked
            return state.intent.model_dump_json()
        if small and step.kind == "execution" and not loop.tools:
            tools = [self._crew.tools[name] for name in self._crew.unusable_tools]
            applied = shape and await small_models.apply_tool(loop, state, tools, shape)
            return applied or await small_models.work(loop, state.question, on_text)
        if step.kind != "organization":
            return await loop.reply(on_text)
        if small:
            return await small_models.organize(loop, state, on_text)
        streamed = on_text and (lambda text: on_text(partial_field(text, "response")))
        state.organized = await loop.reply_as(
            organized_with(shape) if shape else Organized, streamed
        )
        state.data = getattr(state.organized, "data", None)
        return state.organized.response

    def _handoffs(self, step: WorkflowStep, hooks: CallHooks) -> dict[str, Handoff]:
        agents, values = self._template.agents, self._state.request.values
        if not (agents[step.agent].allow_delegation and step.uses_tools):
            return {}

        async def delegate(name: str, work: str) -> str:
            """A coworker has its own tools, and cannot pass the work on again."""
            known = self._crew.tools
            tools = [known[tool] for tool in agents[name].tools or () if tool in known]
            prompt = self._prompter.for_coworker(name, work, step.agent)
            return await self._new_loop(step, name, prompt, tools, {}, hooks.of_agent(name)).reply()

        roles = {name: fill(a.role, values) for name, a in agents.items() if name != step.agent}
        wording, prompt_format = self._template.wording, self._crew.prompt_format
        return delegation_handoffs(roles, wording, prompt_format, delegate)

    def _new_loop(
        self,
        step: WorkflowStep,
        agent: str,
        prompt: Sequence[PromptMessage],
        tools: Sequence[Tool],
        handoffs: Mapping[str, Handoff],
        hooks: CallHooks,
    ) -> AgentLoop:
        name = step.task if agent == step.agent else f"{step.task}/{agent}"
        if self._on_prompt:
            self._on_prompt(name, agent, prompt)
        loop = AgentLoop(
            self._run,
            name,
            self._crew.models[agent],
            [message.message() for message in prompt],
            self._template.wording,
            tools,
            handoffs,
            self._template.agents[agent].max_iter,
            hooks,
        )
        self._state.loops.setdefault(step.task, []).append(loop)
        return loop


def output_paths(
    template: CrewAITemplate, folder: Path | None, values: Mapping[str, str]
) -> dict[str, Path]:
    """Where each task's `output_file` goes. An input or a symbolic link could lead out of the
    folder, so both are resolved first."""
    paths = {}
    for step in template.workflow.steps:
        if folder is None or not (name := template.tasks[step.task].output_file):
            continue
        name = fill(name, values)
        name = name.removeprefix(f"{folder.name}/")  # CrewAI projects write "output/report.md"
        usable = name.isprintable() and not leaves_folder(name)
        path = (folder / name).resolve() if usable else folder
        if folder.resolve() not in path.parents:
            origin = template.origins[f"tasks.{step.task}.output_file"]
            raise ConfigError([origin.problem(f'"{name}" is not a file inside {folder}.')])
        paths[step.task] = path
    return paths
