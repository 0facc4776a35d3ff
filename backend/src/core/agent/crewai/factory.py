"""`create_crew`: read the YAML, the database and the host's tools once, and make a `Crew`."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...config.folder import PathLike
from ...config.initial.init_data import open_database
from ...config.schema import suggest
from ...config.settings import load_settings
from ...db.catalog import read_catalog, read_user_agents, user_agent_names
from ...db.database import Database
from ...engine.budget import Budget
from ...errors import UsageError
from ...llm.types import ChatModel
from ...scenarios.loader import get_scenario
from ...thought.thinker import Thinker
from . import adapter
from .assembly import (
    apply_scenario,
    apply_user_agent,
    choose_models,
    gather_tools,
    match_project_tools,
    passed_tools,
)
from .crew import Crew
from .documents import open_knowledge, scenario_knowledge
from .resolved import ResolvedCrew
from .runner import CrewRunner, check_budgets
from .template import CrewAITemplate
from .template_loader import load_crewai_template

if TYPE_CHECKING:
    from ...knowledge.store import Knowledge


def create_crew(
    *,
    model: str | ChatModel | None = None,
    tools: Iterable[Any] = (),
    config_dir: PathLike | None = None,
    database_url: str | None = None,
    scenario: str | None = None,
    user_agent: str | None = None,
    knowledge: "Knowledge | PathLike | Iterable[PathLike] | None" = None,
    budget: Budget | None = None,
    daily_budget: Budget | Mapping[str, Budget] | None = None,
    output_dir: PathLike = "output",
) -> Crew:
    """Build a crew once, and share it between any number of runs, threads and event loops.

    Args:
        model: `provider/model` for every agent, in place of their own `llm`.
        tools: Functions (sync or async), CrewAI tools, or either one wrapped in `tool()`.
        config_dir: A folder from `crewyard init`, or that of a CrewAI project's crew.
        database_url: Where the catalogs and the journal are. Default: SQLite in CREWYARD_HOME.
        scenario: The id of a scenario, which sets the agent, tools, documents and output.
        user_agent: The name of an entry in the user-agent catalog.
        knowledge: A `Knowledge` collection, or files and folders to index now.
        budget: For each run, in place of workflow.yaml's.
        daily_budget: For each tenant per UTC day, or by tenant id with "*" for all the others.
        output_dir: The only folder that a task's `output_file` may write to.
    """
    settings = load_settings(config_dir=config_dir, database_url=database_url)
    template = load_crewai_template(settings.config_dir)
    chosen = None if scenario is None else get_scenario(scenario, settings.config_dir)
    if chosen:
        template = apply_scenario(template, chosen)
    _check_arguments(model, budget, daily_budget)
    passed = match_project_tools(passed_tools(tools), template)
    database = open_database(settings)
    catalog = read_catalog(database)
    templates = _templates_by_tenant(template, database, user_agent)
    models = {t: choose_models(v, catalog, model, settings.model) for t, v in templates.items()}
    thinker = Thinker(settings, database)
    documents = None if knowledge is None else open_knowledge(knowledge, settings)
    if documents is None and chosen and chosen.rag.enabled:
        documents = scenario_knowledge(chosen, None, settings, fill=False)
    tools_by_tenant = {t: gather_tools(variant, passed) for t, variant in templates.items()}
    prompt_format, by_tenant = adapter.load(), {}
    for tenant, variant in templates.items():
        resolved = ResolvedCrew(
            template=variant,
            models=models[tenant],
            prompt_format=prompt_format,
            tools=tools_by_tenant[tenant],
            passed=tuple(passed),
            thinker=thinker,
            knowledge=documents,
            language=settings.language,
            output_dir=Path(output_dir).expanduser().absolute(),
            user_agent=user_agent,
        )
        by_tenant[tenant] = resolved.with_scenario(chosen) if chosen else resolved
        by_tenant[tenant].require_capable_models()
    for warning in by_tenant[None].warnings:
        logging.getLogger("crewyard").warning("%s", warning)
    return Crew(CrewRunner(settings, database, budget, daily_budget, catalog, by_tenant))


def _templates_by_tenant(
    template: CrewAITemplate, database: Database, user_agent: str | None
) -> dict[str | None, CrewAITemplate]:
    """None stands for every tenant that has no row of its own."""
    if user_agent is None:
        return {None: template}
    if not (rows := read_user_agents(database, user_agent)):
        raise UsageError(
            f'There is no user agent "{user_agent}" in the database.'
            f"{suggest(user_agent, user_agent_names(database))} "
            "New ones go in user_agent_catalog.yaml, and then in by: crewyard init-data"
        )
    return {None: template} | {row.tenant_id: apply_user_agent(template, row) for row in rows}


def _check_arguments(model: object, budget: object, daily_budget: object) -> None:
    if not (isinstance(model, str | None) or hasattr(model, "complete")):
        raise UsageError(
            f'model must be a name such as "openai/gpt-5.6-luna", not {type(model).__name__}.'
        )
    check_budgets(budget, daily_budget)
