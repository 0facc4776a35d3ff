"""A crew's files as texts, apart from any folder: a published version, or a draft of one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from ...config.folder import STATIC_ROOT, find_yaml, require_folder
from ...config.settings import Settings
from ...config.thought_templates import TEMPLATES_FILE, ThoughtTemplates, thought_templates_in
from ...config.wording import WORDING_FILE, wording_in
from ...config.yaml_reader import MAX_BYTES, YamlDocument, parse_yaml
from ...db.database import Database
from ...db.versions import read_files
from ...errors import UsageError
from ...scenarios.loader import ScenarioConfig, scenario_files, scenario_folder, scenario_in
from ...tools.allowlist import ToolEntry
from ...util.text import read_text
from .files import NAMES, PACKAGED, CrewFiles, checked_files, read_crew_files
from .importers.crew_class import take_from_class
from .template import CrewAITemplate
from .template_loader import template_of

MAX_TOTAL_BYTES = 20 * 2**20
SCENARIOS = "scenarios/"


@dataclass(frozen=True)
class Snapshot:
    files: Mapping[str, str]
    """By their path in a config folder. Those of a plain CrewAI project are in no subfolder."""
    label: str = "draft"
    """What messages call it."""
    places: Mapping[str, Path] = field(default_factory=dict)
    """Where each file was read, if it was."""

    @classmethod
    def of_folder(cls, settings: Settings) -> Self:
        """With the packaged files that the folder relies on, so that no upgrade changes them."""
        places, files, size = dict(_files_of(settings)), {}, 0
        for name, path in places.items():
            try:
                files[name] = read_text(path, MAX_BYTES)
            except UsageError as error:
                raise UsageError(f"{path} {error}") from None
            if (size := size + len(files[name].encode())) > MAX_TOTAL_BYTES:
                raise UsageError(f"The crew's files are over {MAX_TOTAL_BYTES >> 20} MB together.")
        return cls(files, str(settings.config_dir or "the packaged files"), places)

    @classmethod
    def of_version(cls, database: Database, number: int) -> Self:
        with database.read_briefly() as connection:
            return cls(read_files(connection, number), f"version {number}")

    @property
    def is_stock(self) -> bool:
        return "agents.yaml" in self.files

    def crew_file(self, name: str) -> str:
        return f"{name}.yaml" if self.is_stock else f"crewai/{name}.yaml"

    def document(self, name: str) -> YamlDocument | None:
        place = str(self.places.get(name) or f"{self.label}/{name}")
        return parse_yaml(self.files[name], place) if name in self.files else None

    def template(self, deployed: CrewAITemplate, folder: Path | None) -> CrewAITemplate:
        """Its tools are those of the `deployed` template, which is from `folder`."""
        found = ((name, self.document(self.crew_file(name))) for name in NAMES)
        documents = {name: document for name, document in found if document}
        files = CrewFiles(documents, Path(self.label), self.is_stock)
        if self.is_stock and folder:
            files.warnings += take_from_class(folder, documents)
        own = template_of(checked_files(files), lambda: wording_in(self.document(WORDING_FILE)))
        return _within(own, deployed)

    def thought_templates(self) -> ThoughtTemplates:
        return thought_templates_in(self.document(TEMPLATES_FILE))

    def scenario_file(self, scenario_id: str) -> str | None:
        for name in (name for name in self.files if name.startswith(SCENARIOS)):
            data = (document := self.document(name)) and document.data
            if isinstance(data, dict) and str(data.get("id")) == scenario_id:
                return name
        return None

    def scenario(self, deployed: ScenarioConfig) -> ScenarioConfig:
        """Which documents it may read, and whether that is audited, stay the deployment's."""
        if (document := self.document(self.scenario_file(deployed.id) or "")) is None:
            return deployed
        own = scenario_in(document)
        rag = deployed.rag.model_copy(update={"top_k": own.rag.top_k})
        return own.model_copy(update={"rag": rag, "audit": deployed.audit})


def _files_of(settings: Settings) -> Iterator[tuple[str, Path]]:
    folder = settings.config_dir or STATIC_ROOT
    require_folder(folder)
    crew = read_crew_files(folder)
    if Path(crew.documents["tasks"].file).suffix.startswith(".json"):
        raise UsageError(f'"{folder}" is a JSON project. Versions and tuning need YAML files.')
    for name in NAMES:
        own = find_yaml(crew.root / f"{name}.yaml")
        if not crew.stock:
            yield f"crewai/{name}.yaml", own or PACKAGED / f"{name}.yaml"
        elif own:
            yield f"{name}.yaml", own
    for name in (WORDING_FILE, TEMPLATES_FILE) if settings.config_dir else ():
        if own := find_yaml(folder / name):
            yield name, own
    if (scenarios := scenario_folder(settings)).is_dir():
        yield from ((SCENARIOS + path.name, path) for path in scenario_files(scenarios))


def _within(own: CrewAITemplate, deployed: CrewAITemplate) -> CrewAITemplate:
    """Stored files may describe a tool, and have it need approval. They never say what it runs."""
    tools = dict(deployed.tools)
    for name, entry in own.tools.items():
        allowed = tools.get(name, ToolEntry())  # with no source, only the host's code can fill it
        described = {"description": entry.description or allowed.description}
        approval = {"approval": entry.approval or allowed.approval}
        tools[name] = allowed.model_copy(update=described | approval)
    # Commands and folders are relative to the file that lists them.
    listed = (f"tools.{name}" for name in deployed.tools)
    origins = {**own.origins, **{key: deployed.origins[key] for key in listed}}
    return replace(own, tools=tools, mcp_servers=deployed.mcp_servers, origins=origins)
