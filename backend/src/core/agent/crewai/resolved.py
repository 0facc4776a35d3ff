"""Each agent's model, as it is stored with a run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ...errors import Problem, UsageError
from ...llm.types import ChatModel
from ...thought.thinker import TOP_K, Thinker
from ...tools.tool import Tool
from ...util.hashing import canonical_json, digest
from ...util.language import Language
from .cast import Assignment, Cast
from .references import left_out
from .template import CrewAITemplate, WorkflowStep, template_from_json, template_to_json


# MERGED from agent.crewai.stored_models: Each agent's model, as it is stored with a run.
def stored_models(models: Mapping[str, ChatModel]) -> dict[str, Any]:
    return {
        agent: {"name": model.name, "context_tokens": model.context_tokens}
        for agent, model in models.items()
    }


def restored_models(
    stored: Mapping[str, Any], model_named: Callable[[str], ChatModel]
) -> dict[str, ChatModel]:
    """Prompts are cut to the context, so under another size the journal would not answer them."""

    def restored(name: str, context_tokens: int) -> ChatModel:
        model = model_named(name)
        return model if model.context_tokens == context_tokens else _Sized(model, context_tokens)

    return {agent: restored(**described) for agent, described in stored.items()}


class _Sized:
    def __init__(self, model: ChatModel, context_tokens: int) -> None:
        self.name, self.capabilities = model.name, model.capabilities
        self.price, self.complete = model.price, model.complete
        self.context_tokens = context_tokens


# MERGED from agent.crewai.blueprint: Everything that decides what a run does. It is stored with the run, so that a resumed run finishes on the configuration that it began with.
if TYPE_CHECKING:
    from ...knowledge.store import Knowledge

_PLAIN_FIELDS = (
    "passed",
    "language",
    "user_agent",
    "scenario",
    "top_k",
    "audited",
    "missing_tools",
    "unusable_tools",
)


@dataclass(frozen=True, eq=False)
class ResolvedCrew:
    template: CrewAITemplate
    models: Mapping[str, ChatModel]
    """By agent."""
    tools: Mapping[str, Tool]
    thinker: Thinker
    passed: Sequence[str] = ()
    """The tools that the host passed in code."""
    knowledge: "Knowledge | None" = None
    language: Language | None = None
    output_dir: Path | None = None
    user_agent: str | None = None
    scenario: str | None = None
    top_k: int = TOP_K
    audited: bool = True
    missing_tools: Sequence[str] = ()
    """Named by the scenario, but not in tools.yaml."""
    unusable_tools: Sequence[str] = ()
    """The scenario's, where its model cannot call tools."""
    absent_tools: Sequence[str] = ()
    """A stored run's, whose code this process lacks."""

    def tools_of(self, step: WorkflowStep) -> tuple[Tool, ...]:
        """A task's own tools, else its agent's. A tool that was passed in code and that no YAML
        hands out goes to the execution steps, or in a crew without one to every step."""
        if not step.uses_tools:
            return ()
        template = self.template
        named = template.tasks[step.task].tools or template.agents[step.agent].tools or ()
        if step.kind == "execution" or not self._has_execution:
            named = (*named, *self._unassigned)
        usable = (name for name in dict.fromkeys(named) if name not in self.unusable_tools)
        return tuple(self.tools[name] for name in usable if name in self.tools)

    @property
    def warnings(self) -> tuple[Problem, ...]:
        met = {left_out(name) for name in self.tools}
        return tuple(warning for warning in self.template.warnings if warning.message not in met)

    def require_capable_models(self) -> None:
        for step in self.template.workflow.steps:
            model, tools = self.models[step.agent], self.tools_of(step)
            if tools and "tools" not in model.capabilities:
                raise UsageError(
                    f"The {step.agent} agent has tools ({', '.join(t.name for t in tools)}), but "
                    f"{model.name} cannot call tools. Name a model that can, or set a provider's "
                    "key such as OPENAI_API_KEY (see: crewyard models)."
                )

    @cached_property
    def cast(self) -> Cast:
        def assignment(place: int, step: WorkflowStep) -> Assignment:
            task, agent = self.template.tasks[step.task], self.template.agents[step.agent]
            always = (
                not place or task.async_execution or (step.kind == "plain" and not step.intents)
            )
            return Assignment(step.task, task, agent, self.models[step.agent], not always)

        return Cast(tuple(starmap(assignment, enumerate(self.template.workflow.steps))))

    @cached_property
    def json(self) -> str:
        tools = {
            name: {
                "description": tool.description,
                "parameters": tool.parameters,
                "approval": "checked" if callable(tool.approval) else bool(tool.approval),
                "idempotent": tool.idempotent,
            }
            for name, tool in self.tools.items()
        }
        return canonical_json(
            {
                "template": template_to_json(self.template),
                "models": stored_models(self.models),
                "tools": tools,
                "knowledge": self.knowledge and _described(self.knowledge, self.thinker),
                "thought": self.thinker.stored(),
                "output_dir": self.output_dir and str(self.output_dir),
                **{name: getattr(self, name) for name in _PLAIN_FIELDS},
            }
        )

    @cached_property
    def hash(self) -> str:
        return digest(self.json)

    @classmethod
    def from_json(
        cls,
        stored: Mapping[str, Any],
        model_named: Callable[[str], ChatModel],
        tools: Mapping[str, Tool],
        knowledge_named: "Callable[[Mapping[str, Any]], Knowledge]",
        thinker: Thinker,
    ) -> Self:
        """Code comes only from `tools`: a database row never names what is imported or started."""
        return cls(
            template=template_from_json(stored["template"]),
            models=restored_models(stored["models"], model_named),
            tools={
                name: _as_declared(name, spec, tools.get(name))
                for name, spec in stored["tools"].items()
            },
            knowledge=stored["knowledge"] and knowledge_named(stored["knowledge"]),
            thinker=thinker.restored(stored["thought"]),
            absent_tools=tuple(name for name in stored["tools"] if name not in tools),
            output_dir=stored["output_dir"] and Path(stored["output_dir"]),
            **{name: stored[name] for name in _PLAIN_FIELDS},
        )

    @cached_property
    def _has_execution(self) -> bool:
        return any(step.kind == "execution" for step in self.template.workflow.steps)

    @cached_property
    def _unassigned(self) -> tuple[str, ...]:
        return tuple(name for name in self.passed if name not in self.template.named_tools)


def _described(knowledge: "Knowledge", thinker: Thinker) -> dict[str, Any]:
    from ...knowledge.store import describe

    return describe(knowledge, thinker.database)


def missing_tool(name: str) -> UsageError:
    return UsageError(
        f'The run needs the tool "{name}", which this crew does not have. Resume it from the '
        "program that has it, or name its crew with --app module:crew or its folder with --config."
    )


def _as_declared(name: str, spec: Mapping[str, Any], current: Tool | None) -> Tool:
    """Described as it was, so that journalled requests still match, under the stricter rules."""

    def absent(*_args: Any, **_kwargs: Any) -> Any:
        raise missing_tool(name)

    current = current or Tool(name, "", {}, absent, absent)
    return replace(
        current,
        description=spec["description"],
        parameters=spec["parameters"],
        # A check that this crew lacks cannot wave a call through.
        approval=spec["approval"] is True or current.approval or spec["approval"] == "checked",
        idempotent=spec["idempotent"] and current.idempotent,
    )
