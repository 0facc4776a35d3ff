"""One run of the crew. CrewAI walks the tasks, and hands each to `CrewRun.perform`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from ...config.placeholders import fill
from ...engine.events import Paused
from ...engine.loop import in_pool
from ...engine.run import Run
from ...errors import ConfigError
from ...llm.structured import partial_field
from ...llm.types import OnText
from ...tools.tool import Tool
from ...util.text import write_text
from ..agent_loop import AgentLoop, Handoff, agent_span
from ..delegation import delegation_handoffs
from ..guardrails import guarded
from ..replies import Intent, Organized, organized_with
from . import adapter, small_models
from .answer import ResultBuilder
from .prompts import Prompter, PromptMessage
from .references import leaves_folder
from .request import CrewRequest
from .resolved import ResolvedCrew
from .result import RunResult
from .state import RunState, prepare
from .template import CrewAITemplate, WorkflowStep

# MERGED from agent.crewai.turn.turn: One run of the crew. CrewAI walks the tasks, and hands each to `CrewRun.perform`.
OnPrompt = Callable[[str, str, Sequence[PromptMessage]], None]
"""Is shown each step's name, its agent, and the prompt that opens it."""


class CrewRun:
    def __init__(
        self, run: Run, blueprint: ResolvedCrew, on_prompt: OnPrompt | None = None
    ) -> None:
        self.run, self.blueprint, self.template = run, blueprint, blueprint.template
        self.request = CrewRequest.model_validate(run.record.request)
        self._on_prompt = on_prompt
        self._briefing = RunState(self.request)
        self._prompter = Prompter(self.template, self._briefing)
        self._answerer = ResultBuilder(run, blueprint, self._briefing)
        self._paths = output_paths(self.template, blueprint.output_dir, self.request.values)

    async def play(self) -> RunResult:
        await prepare(self.run, self.blueprint, self._briefing)
        if (thought := self._briefing.thought) and thought.blocked:
            return self._answerer.asking_back(thought.clarification or "")
        steps = self.template.workflow.steps
        try:
            await adapter.load("kickoff").kick_off(
                self.blueprint.cast,
                self.request.values,
                self.run.meter,
                lambda place: self.perform(steps[place]),
                lambda place: self.wants(steps[place]),
            )
        except Paused:
            await self.run.settle()
            return self._answerer.paused()
        return self._answerer.finished()

    def wants(self, step: WorkflowStep) -> bool:
        """Whether the step runs. If not, it is noted as skipped."""
        intent = self._briefing.intent
        intended = step.intents is None or intent is None or intent.type in step.intents
        if intended and not self._answerer.is_foregone():
            return True
        self.run.skip(step.task)
        return False

    async def perform(self, step: WorkflowStep) -> str:
        task, briefing = self.template.tasks[step.task], self._briefing
        model = self.blueprint.models[step.agent]
        with self.run.step(step.task), agent_span(step.agent, model, step.task):
            talk = self._open(step)
            rules = [fill(rule, self.request.values) for rule in task.guardrail or ()]
            on_text = None if rules else self._answerer.streamer(step)
            attempt = partial(self._attempt, step, talk, on_text)
            text = await guarded(talk, attempt, rules, task.guardrail_max_retries)
            briefing.outputs[step.task] = text
            if path := self._paths.get(step.task):
                await in_pool("files", partial(write_text, path, text))
                briefing.files.append(str(path))
        return text

    async def _attempt(self, step: WorkflowStep, talk: AgentLoop, on_text: OnText | None) -> str:
        briefing, small = self._briefing, "small" in talk.model.capabilities
        shape = briefing.data_shape(self.template.workflow)
        if step.kind == "intent":
            asked = (
                small_models.classify(talk, briefing, bool(shape))
                if small
                else talk.reply_as(Intent)
            )
            briefing.take_intent(intent := await asked)
            return intent.model_dump_json()
        if small and step.kind == "execution" and not talk.tools:
            tools = [self.blueprint.tools[name] for name in self.blueprint.unusable_tools]
            applied = shape and await small_models.apply_tool(talk, briefing, tools, shape)
            return applied or await small_models.work(talk, briefing.question, on_text)
        if step.kind != "organization":
            return await talk.reply(on_text)
        if small:
            return await small_models.organize(talk, briefing, on_text)
        streamed = on_text and (lambda text: on_text(partial_field(text, "response")))
        briefing.organized = await talk.reply_as(
            organized_with(shape) if shape else Organized, streamed
        )
        briefing.data = getattr(briefing.organized, "data", None)
        return briefing.organized.response

    def _open(self, step: WorkflowStep) -> AgentLoop:
        tools, agents, roles = self.blueprint.tools_of(step), self.template.agents, {}
        if agents[step.agent].allow_delegation and step.uses_tools:
            values = self.request.values
            roles = {name: fill(a.role, values) for name, a in agents.items() if name != step.agent}
        handoffs = delegation_handoffs(roles, self.template.wording, partial(self._delegate, step))
        model = self.blueprint.models[step.agent]
        prompt = self._prompter.for_step(step, model, bool(tools or handoffs))
        return self._converse(step, step.agent, prompt, tools, handoffs)

    async def _delegate(self, step: WorkflowStep, agent: str, work: str) -> str:
        """A coworker has its own tools, and cannot pass the work on again."""
        known = self.blueprint.tools
        tools = [known[name] for name in self.template.agents[agent].tools or () if name in known]
        prompt = self._prompter.for_coworker(agent, work, step.agent)
        return await self._converse(step, agent, prompt, tools, {}).reply()

    def _converse(
        self,
        step: WorkflowStep,
        agent: str,
        prompt: Sequence[PromptMessage],
        tools: Sequence[Tool],
        handoffs: Mapping[str, Handoff],
    ) -> AgentLoop:
        name = step.task if agent == step.agent else f"{step.task}/{agent}"
        if self._on_prompt:
            self._on_prompt(name, agent, prompt)
        talk = AgentLoop(
            self.run,
            name,
            self.blueprint.models[agent],
            [said.message() for said in prompt],
            self.template.wording,
            tools,
            handoffs,
            self.template.agents[agent].max_iter,
        )
        self._briefing.conversations.setdefault(step.task, []).append(talk)
        return talk


# MERGED from agent.crewai.turn.output_files: A task's `output_file`, confined to the output folder.
def output_paths(
    template: CrewAITemplate, folder: Path | None, values: Mapping[str, str]
) -> dict[str, Path]:
    """By task. An input or a symbolic link may lead out of the folder, so both are resolved."""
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
