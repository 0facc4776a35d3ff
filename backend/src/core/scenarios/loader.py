"""The shape of scenario files, and reading them. Nothing is cached, so edits show at once."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from ..config.folder import STATIC_ROOT, PathLike, config_file
from ..config.schema import SchemaText, Section, Text, load, suggest, validate
from ..config.settings import Settings, load_settings
from ..config.yaml_reader import Origin, YamlDocument, dotted, read_yaml
from ..errors import Problem, ScenarioNotFound, UsageError
from ..util.language import Language
from .outputs import OutputType

MAX_FILES = 1000


def _id(text: str) -> str:
    if not re.fullmatch(r"[\w-]{1,64}", text):
        raise ValueError('must be up to 64 letters, digits, "_" or "-", as it goes in a URL.')
    return text


class ScenarioAgent(Section):
    role: Text
    goal: Text
    system_prompt: str | None = None
    """If it is not empty, it is the system prompt, in place of the role, goal and instructions."""
    instructions: tuple[Text, ...]


class Rag(Section):
    enabled: bool
    collection: Annotated[Text, Field(max_length=200)] | None = None
    """Each tenant has its own. Default: the scenario's id."""
    top_k: Annotated[int, Field(ge=1, le=100)] = 5
    samples: Text | None = None
    """A file or folder, relative to this file, that a tenant's collection starts with."""


class Output(Section):
    type: OutputType = "general_answer"
    json_schema: SchemaText | None = Field(default=None, alias="schema")
    """A JSON Schema for the result's data, in place of a type."""

    model_config = ConfigDict(serialize_by_alias=True)

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if self.json_schema and self.type != "general_answer":
            raise ValueError('has both "type" and "schema". Keep one.')
        if not (self.json_schema or "type" in self.model_fields_set):
            missing: Any = {"type": "missing", "loc": ("type",), "input": {}}
            raise ValidationError.from_exception_data("Output", [missing])
        return self


class Audit(Section):
    enabled: bool


class Translation(Section):
    name: Text | None = None
    description: Text | None = None
    applicable_questions: tuple[Text, ...] | None = None
    examples: tuple[Text, ...] | None = None


class ScenarioConfig(Section):
    id: Annotated[Text, AfterValidator(_id)]
    name: Text
    description: Text
    applicable_questions: tuple[Text, ...] = ()
    """The kinds of question that it is for."""
    examples: tuple[Text, ...] = ()
    """Messages to try."""
    translations: dict[Language, Translation] = Field(default_factory=dict)
    agent: ScenarioAgent
    rag: Rag
    tools: tuple[Text, ...]
    """Names from tools.yaml."""
    output: Output
    audit: Audit

    _document: YamlDocument = PrivateAttr(default_factory=lambda: YamlDocument("<scenario>"))

    @property
    def collection(self) -> str:
        return self.rag.collection or self.id

    @property
    def samples_path(self) -> Path | None:
        return Path(self._document.file).parent / self.rag.samples if self.rag.samples else None

    def localized(self, language: Language) -> Self:
        """A copy with its display texts in that language, where the file has them."""
        words = self.translations.get(language, Translation())
        return self.model_copy(update={name: value for name, value in words if value is not None})

    def origin(self, *key: str) -> Origin:
        return Origin(self._document.file, self._document.line(key), dotted(key))


@dataclass(frozen=True)
class ValidationResult:
    errors: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    """Problems that do not stop the scenario from running, such as an unknown tool."""

    @property
    def valid(self) -> bool:
        return not self.errors


class ScenarioList(list[ScenarioConfig]):
    """The valid scenarios, in the order of their files' names, and what is wrong with the rest."""

    def __init__(self, scenarios: Iterable[ScenarioConfig] = ()) -> None:
        super().__init__(scenarios)
        self.errors: list[Problem] = []
        self.warnings: list[Problem] = []
        self._broken: dict[str, list[Problem]] = {}


def list_scenarios(config_dir: PathLike | None = None) -> ScenarioList:
    """A bad file or a missing folder raises nothing: see the list's `errors`."""
    settings, found = load_settings(config_dir=config_dir), ScenarioList()
    folder, allowed = scenario_folder(settings), _allowed_tools(settings)
    try:
        paths = scenario_files(folder)
    except OSError as error:
        found.errors.append(
            Problem(str(folder), 0, "", f"the scenario folder cannot be read: {error.strerror}.")
        )
        return found
    if len(paths) > MAX_FILES:
        found.errors.append(Problem(str(folder), 0, "", f"only {MAX_FILES} scenarios are read."))
    first_files: dict[str, str] = {}
    for path in paths[:MAX_FILES]:
        document = read_yaml(path)
        scenario, result = _checked(document, allowed)
        found.errors += result.errors
        found.warnings += result.warnings
        if scenario is None:
            named = document.data.get("id") if isinstance(document.data, dict) else None
            found._broken[named if isinstance(named, str) else path.stem] = list(result.errors)
        elif (first := first_files.setdefault(scenario.id, path.name)) != path.name:
            message = f'"{scenario.id}" is already the id of {first}, which is kept. Change one.'
            found.errors.append(document.problem(("id",), message))
        else:
            found.append(scenario)
    return found


def get_scenario(scenario_id: str, config_dir: PathLike | None = None) -> ScenarioConfig:
    found = list_scenarios(config_dir)
    for scenario in found:
        if scenario.id == scenario_id:
            return scenario
    shown = str(scenario_id)[:64]
    # A file that cannot be parsed has no id, but its name often holds it.
    by_name = (faults for name, faults in found._broken.items() if name.endswith(f"_{shown}"))
    if problems := found._broken.get(shown) or next(by_name, None):
        raise ScenarioNotFound(
            "\n".join((f'The scenario "{shown}" is invalid:', *map(str, problems)))
        )
    raise ScenarioNotFound(
        f'There is no scenario "{shown}".{suggest(shown, (s.id for s in found))}'
    )


def validate_scenario(
    config: Mapping[str, Any], config_dir: PathLike | None = None
) -> ValidationResult:
    """Check the fields, their types, the output type, and the tools against tools.yaml."""
    data = dict(config) if isinstance(config, Mapping) else config
    allowed = _allowed_tools(load_settings(config_dir=config_dir))
    return _checked(YamlDocument("<scenario>", data), allowed)[1]


def scenario_files(folder: Path) -> list[Path]:
    # Editors leave hidden copies, such as .#name.yaml.
    shown = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(path for path in shown if path.suffix.lower() in (".yaml", ".yml"))


def scenario_in(document: YamlDocument) -> ScenarioConfig:
    scenario = load(document, ScenarioConfig)
    scenario._document = document
    return scenario


def scenario_folder(settings: Settings) -> Path:
    if settings.scenario_config_dir:
        return settings.scenario_config_dir
    if (own := settings.config_dir) and ((own / "scenarios").is_dir() or not own.is_dir()):
        return own / "scenarios"
    return STATIC_ROOT / "scenarios"


def _checked(
    document: YamlDocument, allowed: Collection[str] | None
) -> tuple[ScenarioConfig | None, ValidationResult]:
    scenario, warnings = validate(document, ScenarioConfig), []
    if scenario is None or document.problems:
        return None, ValidationResult(tuple(sorted(document.problems, key=lambda p: p.line)))
    scenario._document = document
    for index, name in enumerate(scenario.tools):
        if allowed is not None and name not in allowed:
            message = (
                f'the tool "{name}" is not in tools.yaml, so each run records an error for it.'
            )
            warnings.append(document.problem(("tools", index), message + suggest(name, allowed)))
    if (samples := scenario.samples_path) and not samples.exists():
        warnings.append(
            document.problem(("rag", "samples"), f'there is no "{scenario.rag.samples}".')
        )
    return scenario, ValidationResult((), tuple(warnings))


def _allowed_tools(settings: Settings) -> Collection[str] | None:
    """The names in tools.yaml. None if it cannot be read, which the template loader reports."""
    try:
        document = read_yaml(config_file(settings.config_dir, "crewai/tools.yaml"))
    except UsageError:
        return ()
    tools = document.data.get("tools") if isinstance(document.data, dict) else None
    return (tools if isinstance(tools, dict) else ()) if document.readable else None
