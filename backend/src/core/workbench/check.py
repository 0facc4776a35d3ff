"""`crewyard check`: every file of a config folder, and the references between them."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..agent.crewai.assembly import reader_root
from ..agent.crewai.files import PACKAGED, CrewFiles, crew_under, read_crew_files
from ..agent.crewai.schema import (
    BasicAgent,
    BasicTask,
    CrewAIAgentConfig,
    CrewAITaskConfig,
    CrewAIWorkflowFile,
)
from ..agent.crewai.template import CrewAITemplate
from ..agent.crewai.template_loader import load_application_template, load_crewai_template
from ..agent.crewai.user_agents import catalog_faults
from ..coding.rules import FOLDER as CODING
from ..coding.rules import INPUTS, CommandWords, FileRules, load_rules
from ..config.catalog import (
    CatalogFiles,
    CatalogModel,
    LLMCatalog,
    Provider,
    UserAgentCatalog,
    read_catalog_files,
)
from ..config.folder import STATIC_ROOT, config_file
from ..config.schema import suggest
from ..config.settings import load_settings
from ..config.thought_templates import ThoughtTemplates, load_thought_templates
from ..config.wording import WordingFile
from ..errors import ConfigError, Problem, UsageError
from ..knowledge.routing import Routing, load_routing
from ..knowledge.synonyms import SynonymsFile, load_synonyms
from ..llm.providers.prices import Prices
from ..llm.registry import find_model
from ..scenarios.loader import list_scenarios
from ..search import policy as search
from ..search.policy import SearchPolicy
from ..search.sources.listing import read_sources
from ..tools.allowlist import ToolsFile

_NOTICE = timedelta(days=90)

FORMATS: dict[str, Any] = {
    "crewai/agents.yaml": dict[str, CrewAIAgentConfig],
    "crewai/tasks.yaml": dict[str, CrewAITaskConfig],
    "crewai/workflow.yaml": CrewAIWorkflowFile,
    "crewai/tools.yaml": ToolsFile,
    "database/llm_catalog.yaml": LLMCatalog,
    "database/user_agent_catalog.yaml": UserAgentCatalog,
    "knowledge/routing.yaml": Routing,
    "knowledge/synonyms.yaml": SynonymsFile,
    "react/thought_templates.yaml": ThoughtTemplates,
    "runtime/wording.yaml": WordingFile,
    "search/agents.yaml": dict[str, BasicAgent],
    "search/tasks.yaml": dict[str, BasicTask],
    "search/policy.yaml": SearchPolicy,
    "coding/agents.yaml": dict[str, BasicAgent],
    "coding/tasks.yaml": dict[str, BasicTask],
    "coding/commands.yaml": CommandWords,
    "coding/project.yaml": FileRules,
    "coding/wording.yaml": WordingFile,
}


_LOADERS: tuple[Callable[[Path | None], object], ...] = (
    load_routing,
    load_synonyms,
    load_thought_templates,
    read_sources,
    lambda folder: search.read_settings(config_file(folder, search.POLICY_FILE)),
    load_rules,
    lambda folder: load_application_template(folder, search.FOLDER, search.TASK_INPUTS),
    lambda folder: load_application_template(folder, CODING, INPUTS),
)


class CheckReport(BaseModel):
    errors: list[Problem] = []
    warnings: list[Problem] = []
    inputs: list[str] = []
    """The placeholders that a run must fill, beside the message."""


def check(folder: Path | None) -> CheckReport:
    """It needs no model, database or CrewAI, and runs none of the project's code."""
    report, template = CheckReport(), None
    try:
        template = load_crewai_template(folder)
    except ConfigError as error:
        report.errors += error.problems
    catalogs = read_catalog_files(folder)
    report.errors += catalogs.problems
    for load in _LOADERS:
        try:
            load(folder)
        except ConfigError as error:
            report.errors += error.problems
    scenarios = list_scenarios(folder)
    report.errors += scenarios.errors
    # A project with its own tools.yaml need not list the tools of scenarios that it never uses.
    report.warnings += (w for w in scenarios.warnings if not w.file.startswith(str(STATIC_ROOT)))
    if template:
        filled = set(template.workflow.inputs) | ({"message"} if template.needs_message else set())
        report.inputs = [name for name in template.inputs if name not in filled]
        report.warnings += template.warnings
        report.errors += (*_tool_faults(template), *catalog_faults(template, catalogs))
    # Apart from the template, so that one fault does not hide the other. In a CrewAI project,
    # --model is the usual way past a provider that is not listed.
    files = read_crew_files(folder or PACKAGED)
    (report.warnings if files.stock else report.errors).extend(_model_faults(files, catalogs))
    report.warnings += _retirements(files, catalogs)
    if folder:
        report.warnings += _strays(folder)
    elif found := crew_under(Path()):
        report.warnings.append(Problem(str(found), 0, "", f"is not read. Give --config {found}"))
    return report


def _tool_faults(template: CrewAITemplate) -> Iterator[Problem]:
    for name, entry in template.tools.items():
        try:
            if entry.root and name in template.named_tools:
                reader_root(template, name)
        except UsageError as error:
            yield template.origins[f"tools.{name}.root"].problem(str(error))


def _model_faults(files: CrewFiles, catalogs: CatalogFiles) -> Iterator[Problem]:
    for name, agent in files.agents.items():
        try:
            if agent and agent.llm and catalogs.llm:
                find_model(agent.llm, catalogs.llm)
        except UsageError as error:
            yield files.documents["agents"].problem((name, "llm"), f"{error} --model overrides it.")


def _retirements(files: CrewFiles, catalogs: CatalogFiles) -> Iterator[Problem]:
    """For each model that the folder names. A copied catalog is old, so the packaged one counts."""
    if (catalog := catalogs.llm) is None:
        return
    listed = (*read_catalog_files(None).checked()[0].models, *catalog.models)
    ends = {(model.provider, model.name): model.retires for model in listed if model.retires}
    agents, llm, users = files.documents.get("agents"), catalogs.llm_document, catalogs.user_agents
    uses: list[Any] = [
        (agents, (name, "llm"), agent and agent.llm) for name, agent in files.agents.items()
    ]
    for at, provider in enumerate(catalog.providers):
        uses.append((llm, ("providers", at, "default_model"), provider.name))
    for at, model in enumerate(catalog.models):
        uses += ((llm, ("models", at, "fallbacks"), name) for name in model.fallbacks)
    for at, row in enumerate(users.agents if users else ()):
        uses.append((catalogs.user_agent_document, ("agents", at, "model"), row.model))
    for document, key, name in (*uses, (None, (), load_settings().model)):
        with contextlib.suppress(UsageError):
            if name and (news := _retirement(*find_model(name, catalog), ends)):
                yield (
                    document.problem(key, news)
                    if document
                    else Problem("CREWYARD_MODEL", 0, "", news)
                )


def _retirement(
    provider: Provider,
    model_id: str,
    entry: CatalogModel | None,
    ends: Mapping[tuple[str, str], date],
) -> str | None:
    name, today = f"{provider.name}/{model_id}", date.today()
    if end := ends.get((provider.name, model_id)):
        when = "was retired" if end <= today else "will be retired"
        return f"{name} {when} on {end}. Name another model." if end <= today + _NOTICE else None
    listing = None if entry else Prices(provider, model_id, entry).listing()
    if listing and listing.deprecated:
        return f"{name} is deprecated, says genai-prices. Name another model."
    return None


def _strays(folder: Path) -> Iterator[Problem]:
    """A misnamed file would be passed over in silence, and the packaged one used."""
    for name in sorted({relative.partition("/")[0] for relative in FORMATS}):
        known = [Path(relative).name for relative in FORMATS if relative.startswith(f"{name}/")]
        for path in sorted((folder / name).glob("*.y*ml")):
            if f"{path.stem}.yaml" not in known:
                yield Problem(str(path), 1, "", f"is not read.{suggest(path.name, known)}")
    homes = {Path(relative).name: relative for relative in reversed(FORMATS)}
    for name, relative in homes.items() if (folder / "crewai").is_dir() else ():
        if (path := folder / name).is_file():
            yield Problem(str(path), 1, "", f"is not read. Move it to {folder / relative}.")
