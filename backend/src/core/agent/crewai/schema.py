"""The shapes of `agents.yaml`, `tasks.yaml` and `workflow.yaml`. Keys are CrewAI's own.

The search and the coding assistant take only the basic keys, as their code does the rest.
"""

from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, PositiveInt, WithJsonSchema, model_validator

from ...config.model_settings import ModelSettings
from ...config.schema import SchemaText, Section, Text
from ...engine.budget import Budget

AnswerCheck = Literal["flag", "enforce", "verify", "off"]
IntentType = Literal["chat", "question", "action", "unclear"]
IntentName = Annotated[
    Text, WithJsonSchema({"anyOf": [{"enum": list(get_args(IntentType))}, {"type": "string"}]})
]
"""A built-in intent, or one of the team's own."""
MAX_INTENTS = MAX_EXAMPLES = 200
AGENT_SETTINGS = (*ModelSettings.model_fields, "max_tokens", "use_system_prompt")
StepKind = Literal["intent", "execution", "organization", "plain"]


def one_or_more(item: Any, keep: object = None) -> BeforeValidator:
    """For a list whose brackets may be left out round a single item. `keep` may stand alone."""

    def listed(value: Any) -> Any:
        return value if value is keep or isinstance(value, list | tuple | dict | None) else [value]

    return BeforeValidator(listed, json_schema_input_type=list[item] | item | type(keep))


def leaves_folder(path: str) -> bool:
    windows = PureWindowsPath(path)
    return PurePosixPath(path).is_absolute() or bool(windows.anchor) or ".." in windows.parts


class _Entry(Section):
    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        optional = {name for name, field in cls.model_fields.items() if not field.is_required()}
        return {
            key: value for key, value in data.items() if value is not None or key not in optional
        }


class BasicAgent(_Entry, ModelSettings):
    role: Text
    goal: Text
    backstory: Text
    llm: Text | None = None
    """This agent's model, as provider/model."""
    max_iter: Annotated[PositiveInt, Field(le=1000)] = 10
    """The most rounds of tool calls in one task."""
    max_tokens: PositiveInt | None = None
    """The limit on each reply, reasoning included."""
    use_system_prompt: bool = True
    """With false, the system prompt opens the user's message instead."""

    @property
    def settings(self) -> dict[str, Any]:
        """Those of its model that it sets."""
        return self.model_dump(include=set(AGENT_SETTINGS), exclude_defaults=True)


class AgentConfig(BasicAgent):
    system_prompt: Text | None = None
    """The whole system prompt, in place of the role, the goal and the backstory."""
    tools: tuple[Text, ...] | None = None
    """Names from tools.yaml."""
    allow_delegation: bool = False
    """Lets the agent hand work to the others."""


class BasicTask(_Entry):
    description: Text
    expected_output: Annotated[Text | None, BeforeValidator(lambda text: text or None)] = None
    """What a good output looks like. The crew requires it, except in a plain CrewAI project."""
    agent: Text | None = None
    """Default: the agent that has this task's name."""


class TaskConfig(BasicTask):
    context: tuple[Text, ...] | None = None
    """The earlier tasks whose outputs this one is given. Default: all of them."""
    tools: tuple[Text, ...] | None = None
    """Names from tools.yaml, in place of the agent's."""
    async_execution: bool = False
    """Run alongside the async tasks next to this one."""
    markdown: bool = False
    guardrail: Annotated[tuple[Text, ...] | None, one_or_more(Text)] = None
    """Rules in plain words, which a model checks the output against."""
    guardrail_max_retries: Annotated[int, Field(ge=0, le=10)] = 3
    output_file: Text | None = None
    """Also write the output to this path under the output folder."""
    output_schema: SchemaText | None = None
    """A JSON Schema that the output must fit. For the answering task, it is the result's data."""


class Condition(Section):
    intent: Annotated[tuple[IntentName, ...], one_or_more(IntentName), Field(min_length=1)]
    """Run only for these intents."""


class IntentConfig(Section):
    description: Text | None = None
    """What the Intent agent is told. Only a built-in intent can do without."""
    examples: Annotated[tuple[Text, ...], one_or_more(Text), Field(max_length=MAX_EXAMPLES)] = ()
    """Messages that have this intent."""


class StepConfig(Section):
    task: Text
    agent: Text | None = None
    """In place of the task's own agent."""
    kind: StepKind | None = None
    """What Crewyard asks of the step. Default: the task's name where that is a kind, else plain."""
    when: Condition | None = None


def _task_names_as_steps(steps: Any) -> Any:
    if not isinstance(steps, list):
        return steps
    return [{"task": step} if isinstance(step, str) else step for step in steps]


def _off_as_text(value: Any) -> Any:
    """YAML reads a bare `off` as false."""
    return "off" if value is False else value


class WorkflowFile(Section):
    steps: Annotated[
        tuple[StepConfig, ...],
        BeforeValidator(_task_names_as_steps, json_schema_input_type=list[StepConfig | str]),
    ] = ()
    """Default: every task, in the order of tasks.yaml, with no execution for small talk."""
    intents: Annotated[dict[Text, IntentConfig], Field(max_length=MAX_INTENTS)] = Field(
        default_factory=dict
    )
    """The team's own, by name, beside chat, question, action and unclear."""
    skip_intent_above: Annotated[float, Field(gt=0, le=1)] | None = None
    """Make no Intent call where the examples alone give an intent with this much confidence."""
    user_memory: bool = False
    """Keep the preferences that a signed-in user states, for their later sessions."""
    answer_check: Annotated[AnswerCheck, BeforeValidator(_off_as_text)] = "flag"
    """What becomes of an answer from documents: its doubted figures are named (flag) or cut
    (enforce), a model judges it (verify), or nothing (off)."""
    executor: Literal["crewyard", "crewai"] = "crewyard"
    """With crewai, CrewAI's own executor runs the agents, and CrewAI's other keys take effect."""
    answer: Text | None = None
    """The task whose output is the response. Default: the last one that runs."""
    budget: Budget | None = None
    """For one run."""
    daily_budget: Budget | None = None
    """For each tenant, per UTC day."""


class CrewAIAgentKeys(Section):
    """An agent's keys that only CrewAI's executor takes. Unset, each has CrewAI's default."""

    reasoning: bool | None = None
    max_reasoning_attempts: PositiveInt | None = None
    planning: bool | None = None
    max_rpm: PositiveInt | None = None
    max_execution_time: PositiveInt | None = None
    inject_date: bool | None = None
    date_format: Text | None = None
    respect_context_window: bool | None = None
    system_template: Text | None = None
    prompt_template: Text | None = None
    response_template: Text | None = None
    memory: bool | None = None
    cache: bool | None = None
    verbose: bool | None = None


class CrewAITaskKeys(Section):
    human_input: bool | None = None
    """Pause for a person to accept the output, or to say what to change."""


class EmbedderModel(Section):
    model_name: Text | None = None


class Embedder(Section):
    """Its key and address come from the environment, as YAML is stored with each run."""

    provider: Literal[
        "amazon-bedrock", "azure", "cohere", "google-generativeai", "ollama", "openai", "voyageai"
    ]
    config: EmbedderModel = EmbedderModel()


class CrewAICrewKeys(Section):
    process: Literal["sequential", "hierarchical"] | None = None
    manager_agent: Text | None = None
    """In a hierarchical process, the agent that hands out the work. Default: CrewAI's own."""
    manager_llm: Text | None = None
    """The model of CrewAI's own manager. Default: the crew's."""
    planning: bool | None = None
    planning_llm: Text | None = None
    memory: bool | None = None
    """Each tenant has a memory of its own, in CREWYARD_HOME."""
    embedder: Embedder | None = None
    """For the memory. Default: OpenAI's."""
    max_rpm: PositiveInt | None = None
    cache: bool | None = None
    verbose: bool | None = None


class CrewAIAgentConfig(CrewAIAgentKeys, AgentConfig):
    pass


class CrewAITaskConfig(CrewAITaskKeys, TaskConfig):
    pass


class CrewAIWorkflowFile(CrewAICrewKeys, WorkflowFile):
    pass


def crewai_keys(section: Section) -> dict[str, Any]:
    """Those keys that it sets which only CrewAI's executor takes."""
    kinds = (CrewAIAgentKeys, CrewAITaskKeys, CrewAICrewKeys)
    names = {name for kind in kinds if isinstance(section, kind) for name in kind.model_fields}
    return section.model_dump(include=names, exclude_none=True) if names else {}
