"""`create_crew`: read the YAML, the database and the host's tools once, and make a `Crew`."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...config.folder import PathLike
from ...config.initial.init_data import open_database
from ...config.settings import load_settings
from ...db.catalog import read_catalog, user_agent_names
from ...engine.budget import Budget
from ...errors import UsageError
from ...scenarios.loader import get_scenario
from ...thought.thinker import Thinker
from ..guardrails import Guardrail
from . import adapter
from .assembly import (
    apply_scenario,
    checked_answer_check,
    gather_tools,
    match_project_tools,
    passed_tools,
    with_user_memory,
)
from .crew import Crew
from .documents import open_knowledge, scenario_knowledge, with_vectors
from .host import DepsFactory, host_code
from .models import ModelArgument, as_choice, choose_models
from .resolved import ResolvedCrew
from .runner import CrewRunner, check_budgets
from .schema import AnswerCheck
from .template_loader import load_crewai_template
from .user_agents import no_such_user_agent
from .users import memory_tools

if TYPE_CHECKING:
    from ...knowledge.store import Knowledge


def create_crew(
    *,
    model: ModelArgument = None,
    tools: Iterable[Any] = (),
    config_dir: PathLike | None = None,
    database_url: str | None = None,
    scenario: str | None = None,
    user_agent: str | None = None,
    knowledge: "Knowledge | PathLike | Iterable[PathLike] | None" = None,
    budget: Budget | None = None,
    daily_budget: Budget | Mapping[str, Budget] | None = None,
    output_dir: PathLike = "output",
    deps: DepsFactory | None = None,
    input_guardrails: Iterable[Guardrail] = (),
    output_guardrails: Iterable[Guardrail] = (),
    user_memory: bool = False,
    embeddings: str | None = None,
    answer_check: AnswerCheck | None = None,
) -> Crew:
    """Build a crew once, and share it between any number of runs, threads and event loops.

    Args:
        model: `provider/model` for every agent, in place of their own `llm`. Or a `Model`, a
            `crewai.LLM` or a `ChatModel`; or a function that gives one of those for each run,
            resume and worker, from its `RunContext`.
        tools: Functions (sync or async), CrewAI tools, or either one wrapped in `tool()`.
        config_dir: A folder from `crewyard init`, or that of a CrewAI project's crew.
        database_url: Where the catalogs and the journal are. Default: SQLite in CREWYARD_HOME.
        scenario: The id of a scenario, which sets the agent, tools, documents and output.
        user_agent: The entry of the user-agent catalog for runs that name none.
        knowledge: A `Knowledge` collection, or files and folders to index now.
        budget: For each run, in place of workflow.yaml's.
        daily_budget: For each tenant per UTC day, or by tenant id with "*" for all the others.
        output_dir: The only folder that a task's `output_file` may write to.
        deps: Makes `run_context().deps` for a run, a resume or a worker, from its `RunContext`.
            It may be async, and may yield them and then clean up.
        input_guardrails: Functions that pass, rewrite or block the message.
        output_guardrails: Functions that pass, rewrite or block the response, or ask for another.
        user_memory: Keep the preferences that a user states, as in workflow.yaml.
        embeddings: Search the documents by meaning too, with "local" or a model of the catalog.
        answer_check: What becomes of an answer from documents, in place of workflow.yaml's:
            "flag" (the default), "enforce", "verify" or "off".
    """
    settings = load_settings(config_dir=config_dir, database_url=database_url)
    template = load_crewai_template(settings.config_dir)
    chosen = None if scenario is None else get_scenario(scenario, settings.config_dir)
    if chosen:
        template = apply_scenario(template, chosen)
    check_budgets(budget, daily_budget)
    is_function = callable(model) and not (isinstance(model, type) or hasattr(model, "complete"))
    host = host_code(deps, input_guardrails, output_guardrails, model if is_function else None)
    passed = match_project_tools(passed_tools(tools), template)
    if user_memory or template.workflow.user_memory:
        template, passed = with_user_memory(template), passed | memory_tools()
    database = open_database(settings)
    if user_agent is not None and user_agent not in (known := user_agent_names(database)):
        raise no_such_user_agent(user_agent, known)
    catalog = read_catalog(database)
    choice = None if is_function else as_choice(model, catalog)
    models = choose_models(template, catalog, choice, settings.model)
    thinker = Thinker(settings, database)
    documents = None if knowledge is None else open_knowledge(knowledge, settings, embeddings)
    if documents is None and chosen and chosen.rag.enabled:
        documents = with_vectors(scenario_knowledge(chosen, None, settings, fill=False), embeddings)
    if documents is None and embeddings is not None:
        raise UsageError("Embeddings need documents: give knowledge= (--docs or --collection).")
    gathered = gather_tools(template, passed)
    base = ResolvedCrew(
        template=template,
        models=models,
        prompt_format=adapter.load(),
        tools=gathered,
        passed=tuple(passed),
        thinker=thinker,
        knowledge=documents,
        language=settings.language,
        output_dir=Path(output_dir).expanduser().absolute(),
        user_agent=user_agent,
        host=host,
        guarded=host.guarded,
        chosen_check=checked_answer_check(answer_check),
    )
    base = base.with_scenario(chosen) if chosen else base
    for warning in base.warnings:
        logging.getLogger("crewyard").warning("%s", warning)
    return Crew(
        CrewRunner(
            settings, database, budget, daily_budget, base, catalog, choice, chosen, host=host
        )
    )
