"""Everything that decides what a run does, and its stored form.

It is stored with each run, so that a resumed run finishes on the configuration that it began with.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ...config.wording import Wording, packaged_wording
from ...db.records import RunRecord
from ...errors import Problem, UsageError
from ...llm.model import AgentModel
from ...llm.types import ChatModel
from ...scenarios.loader import ScenarioConfig
from ...thought.thinker import TOP_K, Thinker
from ...tools.tool import Tool
from ...util.hashing import canonical_json, digest
from ...util.language import Language
from ..prompts import PROMPT_VERSION, PromptFormat, first_prompt_format
from .documents import DOCUMENT_TOOLS
from .host import HostCode
from .models import stored_model
from .references import left_out_message
from .schema import AnswerCheck
from .template import (
    CrewAITemplate,
    WorkflowStep,
    application_template,
    template_from_json,
    template_to_json,
)

if TYPE_CHECKING:
    from ...knowledge.store import Knowledge

CONFIG_FORMAT = 3
"""The shape of a stored configuration. Release 0.1.0 stored no number, and its shape is 1."""

_PLAIN_FIELDS = (
    "passed",
    "language",
    "user_agent",
    "scenario",
    "top_k",
    "audited",
    "missing_tools",
    "unusable_tools",
    "persona_agent",
    "guarded",
    "chosen_check",
)


@dataclass(frozen=True, eq=False)
class ResolvedAgents:
    """What any kind of run needs to have CrewAI kick off its tasks."""

    template: CrewAITemplate
    models: Mapping[str, AgentModel]
    """Each agent's model, by the agent's name."""
    prompt_format: PromptFormat

    @cached_property
    def steps(self) -> Mapping[str, WorkflowStep]:
        """Each task's step, in the workflow's order."""
        return {step.task: step for step in self.template.workflow.steps}

    def model_of(self, task: str) -> AgentModel:
        return self.models[self.steps[task].agent]

    def stored(self) -> dict[str, Any]:
        return {
            "format": CONFIG_FORMAT,
            "prompt_format": asdict(self.prompt_format),
            "template": template_to_json(self.template),
            "models": {agent: model.stored() for agent, model in self.models.items()},
        }


@dataclass(frozen=True, eq=False)
class ResolvedCrew(ResolvedAgents):
    tools: Mapping[str, Tool]
    thinker: Thinker
    passed: Sequence[str] = ()
    """The tools that the host passed in code."""
    knowledge: "Knowledge | None" = None
    language: Language | None = None
    output_dir: Path | None = None
    user_agent: str | None = None
    persona_agent: str | None = None
    """The agent that the user agent overrides."""
    host: HostCode = field(default_factory=HostCode)
    guarded: Sequence[str] = ()
    """The sides that the host's guardrails stand at. No process without them may go on."""
    scenario: str | None = None
    top_k: int = TOP_K
    audited: bool = True
    missing_tools: Sequence[str] = ()
    """Tools that the scenario names, but that are not in tools.yaml."""
    unusable_tools: Sequence[str] = ()
    """The scenario's tools, if its model is too small for them."""
    absent_tools: Sequence[str] = ()
    """Tools of a stored run whose code this process lacks."""
    chosen_check: AnswerCheck | None = None
    """From `create_crew`, in place of workflow.yaml's."""
    is_strict: bool = False
    """The run's risk profile, or its tenant, has raised the threshold."""

    @cached_property
    def has_small_model(self) -> bool:
        return any("small" in model.capabilities for model in self.models.values())

    @property
    def answer_check(self) -> AnswerCheck:
        """Runs of prompt version 1 knew only `enforce`, and a small model cannot do without it."""
        wanted = self.chosen_check or self.template.workflow.answer_check
        forced = self.prompt_format.version == 1 or (self.has_small_model and wanted != "off")
        return "enforce" if forced else wanted

    @property
    def is_gated(self) -> bool:
        """Whether models get only confident passages, and no question that has none."""
        return self.answer_check == "enforce" or self.has_small_model or self.is_strict

    def for_run(self, record: RunRecord) -> Self:
        if not self.knowledge:
            return self
        rules = self.thinker.strictness(record.tenant_id, record.request.get("risk_profile"))
        return replace(self, is_strict=True) if any(rule.threshold for rule in rules) else self

    def reads_documents(self, tool: str) -> bool:
        return tool in DOCUMENT_TOOLS and tool not in self.tools

    def tools_of(self, step: WorkflowStep) -> tuple[Tool, ...]:
        """A task's own tools, else its agent's. A tool that was passed in code and that no YAML
        hands out goes to the execution steps, or in a crew without one to every step."""
        if not step.uses_tools:
            return ()
        template = self.template
        named = template.tasks[step.task].tools or template.agents[step.agent].tools or ()
        if step.kind == "execution" or not self._has_execution:
            named = (*named, *self.unassigned_tools)
        usable = (name for name in dict.fromkeys(named) if name not in self.unusable_tools)
        calls_tools = "tools" in self.models[step.agent].capabilities
        documents = self._document_tools if calls_tools else ()
        return (*(self.tools[name] for name in usable if name in self.tools), *documents)

    @cached_property
    def _document_tools(self) -> Sequence[Tool]:
        if self.knowledge is None or self.is_gated:
            return ()
        from .document_tools import document_tools

        taken = {tool.wire_name for tool in self.tools.values()}
        tools = document_tools(self.knowledge, self.template.wording, self.audited)
        return [tool for tool in tools if tool.name not in taken]

    @cached_property
    def file_readers(self) -> tuple[ChatModel, ...]:
        """The models that are given a message's files. The Intent agent gets only their names."""
        return tuple(self.models[s.agent] for s in self.steps.values() if s.kind != "intent")

    @property
    def warnings(self) -> tuple[Problem, ...]:
        met = {left_out_message(name) for name in self.tools}
        return tuple(warning for warning in self.template.warnings if warning.message not in met)

    def with_scenario(self, scenario: ScenarioConfig) -> Self:
        """Add the scenario's settings. `apply_scenario` has put its agent in the template."""
        step = self.template.workflow.general_step
        assert step
        # A small model would fill a scenario's long arguments badly, so its tools are set aside.
        can = self.models[step.agent].capabilities
        capable = "tools" in can or "small" not in can
        return replace(
            self,
            unusable_tools=[] if capable else [n for n in scenario.tools if n in self.tools],
            scenario=scenario.id,
            top_k=scenario.rag.top_k,
            audited=scenario.audit.enabled,
            missing_tools=[name for name in scenario.tools if name not in self.template.tools],
        )

    def stored(self) -> dict[str, Any]:
        tools = {
            name: {
                "description": tool.description,
                "parameters": tool.parameters,
                "approval": "checked" if callable(tool.approval) else bool(tool.approval),
                "idempotent": tool.idempotent,
            }
            for name, tool in self.tools.items()
        }
        return {
            **super().stored(),
            "tools": tools,
            "knowledge": self.knowledge and _described(self.knowledge, self.thinker),
            "thought": self.thinker.stored(),
            "output_dir": self.output_dir and str(self.output_dir),
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
        }

    @cached_property
    def json(self) -> str:
        return canonical_json(self.stored())

    @cached_property
    def hash(self) -> str:
        return digest(self.json)

    @cached_property
    def _has_execution(self) -> bool:
        return any(step.kind == "execution" for step in self.template.workflow.steps)

    @cached_property
    def unassigned_tools(self) -> tuple[str, ...]:
        return tuple(name for name in self.passed if name not in self.template.named_tools)


def restore_agents(
    stored: Mapping[str, Any], model_named: Callable[[str], ChatModel]
) -> ResolvedAgents:
    """From `ResolvedAgents.stored` of this release or any earlier one."""
    require_known_format(stored)
    if "template" in stored:
        template = template_from_json(stored["template"])
    else:  # in format 1, the search and the coding assistant stored only these parts
        wording = packaged_wording().updated(Wording(stored["prompts"], {}))
        template = application_template(stored["agents"], stored["tasks"], wording, {})
    models = {
        agent: stored_model(model, template.agents[agent], model_named)
        for agent, model in stored["models"].items()
    }
    own = stored.get("prompt_format")
    return ResolvedAgents(template, models, PromptFormat(**own) if own else first_prompt_format())


def restore_crew(
    stored: Mapping[str, Any],
    model_named: Callable[[str], ChatModel],
    tools: Mapping[str, Tool],
    knowledge_named: "Callable[[Mapping[str, Any]], Knowledge]",
    thinker: Thinker,
) -> ResolvedCrew:
    """Code comes only from `tools`: a database row never names what is imported or started."""
    agents = restore_agents(stored, model_named)
    return ResolvedCrew(
        agents.template,
        agents.models,
        agents.prompt_format,
        tools={n: _as_declared(n, spec, tools.get(n)) for n, spec in stored["tools"].items()},
        knowledge=stored["knowledge"] and knowledge_named(stored["knowledge"]),
        thinker=thinker.restored(stored["thought"]),
        absent_tools=tuple(name for name in stored["tools"] if name not in tools),
        output_dir=stored["output_dir"] and Path(stored["output_dir"]),
        **{name: stored[name] for name in _PLAIN_FIELDS if name in stored},
    )


def require_known_format(stored: Mapping[str, Any]) -> None:
    number, prompts = stored.get("format", 1), stored.get("prompt_format", {}).get("version", 1)
    if number > CONFIG_FORMAT or prompts > PROMPT_VERSION:
        raise UsageError(
            f"This was stored by a later version of Crewyard, in format {number} with prompt "
            f"version {prompts}. This version reads up to {CONFIG_FORMAT} and {PROMPT_VERSION}. "
            "Upgrade it."
        )


def missing_tool(name: str) -> UsageError:
    return UsageError(
        f'The run needs the tool "{name}", which this crew does not have. Resume it from the '
        "program that has it, or name its crew with --app module:crew or its folder with --config."
    )


def _described(knowledge: "Knowledge", thinker: Thinker) -> dict[str, Any]:
    from ...knowledge.store import describe

    return describe(knowledge, thinker.database)


def _as_declared(name: str, spec: Mapping[str, Any], current: Tool | None) -> Tool:
    """Today's code under the stored description, so that journalled requests still match. Of the
    stored rules and today's, the stricter hold."""

    def absent(*_args: Any, **_kwargs: Any) -> Any:
        raise missing_tool(name)

    current = current or Tool(name, "", {}, absent, absent)
    return replace(
        current,
        description=spec["description"],
        parameters=spec["parameters"],
        # If this crew lacks the check that the run had, every call needs approval.
        approval=spec["approval"] is True or current.approval or spec["approval"] == "checked",
        idempotent=spec["idempotent"] and current.idempotent,
    )
