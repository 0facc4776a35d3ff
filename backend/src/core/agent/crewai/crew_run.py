"""One run of the crew. CrewAI walks the tasks, and hands each to `CrewRun.run_task`."""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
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
from ...llm.call import ModelCaller
from ...llm.structured import partial_field
from ...llm.types import OnText
from ...scenarios.outputs import SHAPES
from ...tools.tool import Tool
from ...util.text import write_text
from ..agent_loop import AgentLoop, Handoff, agent_span
from ..data_shape import DataShape, data_in, output_of
from ..delegation import delegation_handoffs
from ..guardrails import checked_output, guarded
from ..prompts import PromptMessage
from ..replies import Intent, Organized, intent_among
from . import small_models
from .answer import ResultBuilder
from .conversation import HOOKED_MESSAGE
from .evidence import objection_to, without_mark
from .prompter import Prompter
from .resolved import ResolvedCrew
from .result import RunResult
from .schema import leaves_folder
from .state import RunState, guard_input, prepare
from .template import CrewAITemplate, WorkflowStep

OnPrompt = Callable[[str, str, Sequence[PromptMessage]], None]
"""Receives each step's name, its agent, and the prompt that opens it."""
# Of the context. The rest is for the reply, and for what the estimate of tokens misses.
_REQUEST_SHARE = 0.75


class CrewRun:
    """`execute` starts the kickoff. The other public methods are the adapter's `Work`."""

    _result: RunResult
    """The checked result, before the host's output hooks have seen it."""

    def __init__(self, run: Run, crew: ResolvedCrew, on_prompt: OnPrompt | None = None) -> None:
        self._run, self._crew, self._template = run, crew.for_run(run.record), crew.template
        self._on_prompt = on_prompt
        self._summarising = asyncio.Lock()
        self._guarded_text: str | None = None
        self._paths: dict[str, Path] = {}

    async def execute(self) -> RunResult:
        from .adapter.kickoff import kick_off

        await guard_input(self._run, self._crew)
        self._state = RunState.of(self._run, self._template)
        self._prompter = Prompter(self._crew, self._state)
        self._results = ResultBuilder(self._run, self._crew, self._state)
        try:
            output = await kick_off(self._run, self._crew, self._state.request.values, self)
        except Paused:
            await self._run.settle()
            return self._results.paused()
        outputs = {task.name: task.raw for task in output.tasks_output if task.name}
        result = self._result.model_copy(update={"response": output.raw, "outputs": outputs})
        if output.json_dict != _as_dict(result.data):
            typed = output_of(output.json_dict, self._state.python_type)
            result = result.model_copy(update={"data": output.json_dict, "output": typed})
        # Quotes from the documents, and a reply that no model wrote, have passed no guardrail yet.
        if self._guarded_text is None or result.grounding == "quoted":
            result = await self._results.guarded(result)
        self._results.show(result.response)
        return result

    async def begin(self, inputs: Mapping[str, str]) -> bool:
        state = self._state
        if inputs != state.request.values:
            await self._use_hooked_inputs(inputs)
        self._paths = output_paths(self._template, self._crew.output_dir, state.request.values)
        await prepare(self._run, self._crew, state)
        return not (state.thought and state.thought.blocked)

    def should_run(self, task: str) -> bool:
        if self._state.will_run(self._crew.steps[task]) and not self._results.no_answer_possible():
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
        state = self._state
        if step.kind == "intent" and state.sure_intent:
            state.intent = state.sure_intent
            return state.intent.model_dump_json()
        await self._summarise(step, hooks)
        tools, handoffs = self._crew.tools_of(step), self._handoffs(step, hooks)
        prompt = self._prompter.for_step(step, texts, bool(tools or handoffs))
        loop = self._new_loop(step, step.agent, prompt, tools, handoffs, hooks)
        rules = [fill(rule, self._state.request.values) for rule in config.guardrail or ()]
        on_text = None if rules else await self._results.streamer(step)
        attempt = partial(self._attempt, step, loop, on_text)
        write = partial(guarded, loop, attempt, rules, config.guardrail_max_retries)
        answers = step is state.answering_step(self._template.workflow)
        if answers and self._crew.answer_check == "verify" and state.passages is not None:
            write = partial(self._verified, loop, write)
        if answers and "output" in self._crew.guarded:
            return await self._guard_output(loop, write, config.guardrail_max_retries)
        async with self._results.checking() if on_text else contextlib.nullcontext():
            return await write()

    async def task_done(self, task: str, output: str, changed: bool) -> None:
        state = self._state
        state.outputs[task] = output
        if changed and self._crew.steps[task].kind == "intent":
            # A hook may route the message elsewhere, or only add a note for later steps.
            with contextlib.suppress(ValueError):
                state.intent = state.read_intent(self._template.workflow, output)
        if state.intent and state.intent.type == "chat":
            state.passages = None
        if path := self._paths.get(task):
            await in_pool("files", partial(write_text, path, without_mark(output)))
            state.files.append(str(path))

    async def answer(self) -> tuple[str, dict[str, Any] | None]:
        if (thought := self._state.thought) and thought.blocked:
            self._result = self._results.asking_back(thought.clarification or "")
        else:
            self._result = await self._results.finished()
        return self._result.response, _as_dict(self._result.data)

    async def _summarise(self, step: WorkflowStep, hooks: CallHooks) -> None:
        """It is done inside the first task, so that the host's hooks see this model call too."""
        models, model = self._crew.models.values(), self._crew.models[step.agent]
        sizes = [each.context_tokens for each in models if "small" not in each.capabilities]
        if "small" not in model.capabilities:
            caller = ModelCaller(
                self._run, f"{step.task}/summary", model, self._template.wording, hooks
            )
            async with self._summarising:
                await self._state.conversation.summarise_if_full(caller, min(sizes))

    async def _verified(self, loop: AgentLoop, write: Callable[[], Awaitable[str]]) -> str:
        """An answer that the judge objects to is written once more."""
        state, judge = self._state, replace(loop.caller, step=f"{loop.step}/verify")
        state.objection = await objection_to(text := await write(), self._crew, state, judge)
        if state.objection is not None:
            self._run.gate(judge.step, "retry")
            loop.tell(loop.wording.prompt("verify_retry", objection=state.objection))
            state.objection = await objection_to(text := await write(), self._crew, state, judge)
        return text

    async def _guard_output(
        self, loop: AgentLoop, write: Callable[[], Awaitable[str]], retries: int
    ) -> str:
        state, written = self._state, await write()

        async def again(objection: str) -> str:
            nonlocal written
            loop.tell(loop.wording.prompt("guardrail_objection", objection=objection))
            return (written := await write())

        guardrails = self._crew.host.output_guardrails
        text = await checked_output(
            self._run, guardrails, written, lambda: state.data, again, retries
        )
        if text != written and state.organized:
            state.organized.next_steps = []  # they may repeat what was taken out
        self._guarded_text = text
        return text

    async def _use_hooked_inputs(self, values: Mapping[str, str]) -> None:
        run, request = self._run, self._state.request
        changed = {name: text for name, text in values.items() if request.values.get(name) != text}
        message = changed.get("message", request.message)
        inputs = {k: v for k, v in values.items() if k != "message" or k in request.inputs}
        self._state.request = request.model_copy(update={"message": message, "inputs": inputs})
        if message != run.record.request.get(HOOKED_MESSAGE, request.message):
            # Later turns of the session must not show the model what a hook took out.
            run.record.request[HOOKED_MESSAGE] = message
            await run.store.write(partial(update_request, run.record, dict(run.record.request)))

    async def _attempt(self, step: WorkflowStep, loop: AgentLoop, on_text: OnText | None) -> str:
        state, workflow = self._state, self._template.workflow
        shape = state.data_shape(self._template, step)
        can = loop.model.capabilities
        if "small" in can and step.kind != "plain" and not (loop.tools and "tools" in can):
            return await self._attempt_small(step, loop, shape, on_text)
        if step.kind == "intent":
            state.intent = Intent(**dict(await loop.reply_as(intent_among(workflow.own_intents))))
            return state.intent.model_dump_json()
        replies = state.replies_to_user(workflow, step)
        if shape and shape.bare and not replies:
            data = (
                await loop.reply_as(shape.bare, None, json.loads(shape.text), with_tools=True)
            ).root
            state.data = data if step is state.answering_step(workflow) else state.data
            return json.dumps(data.json, ensure_ascii=False)
        if not (shape or step.kind == "organization"):
            return await loop.reply(on_text, eager=replies)
        streamed = on_text and (lambda text: on_text(partial_field(text, "response")))
        reply, schema = (shape.reply, shape.reply_schema) if shape else (Organized, None)
        state.organized = await loop.reply_as(reply, streamed, schema, with_tools=True)
        state.data = data_in(state.organized) if shape else None
        return state.organized.response

    async def _attempt_small(
        self, step: WorkflowStep, loop: AgentLoop, shape: DataShape | None, on_text: OnText | None
    ) -> str:
        state, workflow = self._state, self._template.workflow
        job = SHAPES.get(workflow.output) if state.data_shape(self._template) else None
        if step.kind == "intent":
            found = await small_models.classify(loop, state, bool(job), workflow.own_intents)
            state.intent = Intent(**dict(found))
            return state.intent.model_dump_json()
        if shape and shape.bare:
            text, state.data = await small_models.fill(loop, state, shape)
            return text
        if step.kind == "organization":
            return await small_models.organize(loop, state, on_text)
        tools = [self._crew.tools[name] for name in self._crew.unusable_tools]
        applied = job and await small_models.apply_tool(loop, state, tools, job)
        return applied or await small_models.work(loop, state.question, on_text)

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
        model, is_current = self._crew.models[agent], self._crew.prompt_format.version > 1
        loop = AgentLoop(
            self._run,
            name,
            model,
            [message.message() for message in prompt],
            self._template.wording,
            tools,
            handoffs,
            self._template.agents[agent].max_iter,
            hooks,
            room=int(model.context_tokens * _REQUEST_SHARE) if is_current else None,
            earlier_turns=len(prompt) // 2 - 1,
        )
        self._state.loops.setdefault(step.task, []).append(loop)
        return loop


def _as_dict(data: Any) -> dict[str, Any] | None:
    """CrewAI's output holds no other JSON."""
    return data if isinstance(data, dict) else None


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
