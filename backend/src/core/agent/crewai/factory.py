"""`create_crew`: read the YAML, the database and the host's tools once, and make a `Crew`."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...config.folder import PathLike
from ...config.initial.init_data import open_database
from ...config.settings import load_settings
from ...db.catalog import read_catalog, user_agent_names
from ...db.database import Database
from ...db.versions import read_rollout
from ...engine.budget import Budget
from ...errors import CrewyardError, UsageError
from ...scenarios.loader import ScenarioConfig, get_scenario
from ...thought.thinker import Thinker
from ..guardrails import Guardrail
from . import adapter
from .assembly import checked_answer_check, passed_tools
from .crew import Crew
from .deployment import Deployment
from .documents import open_knowledge, scenario_knowledge, with_vectors
from .host import DepsFactory, host_code
from .models import ModelArgument, as_choice
from .resolved import ResolvedCrew
from .rollouts import LiveVersions, checked_version
from .runner import CrewRunner, check_budgets
from .schema import AnswerCheck
from .snapshot import Snapshot
from .template_loader import load_crewai_template
from .user_agents import no_such_user_agent

if TYPE_CHECKING:
    from ...knowledge.store import Knowledge

_log = logging.getLogger("crewyard")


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
    version: int | str | None = None,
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
        version: The number of a published version to run in place of the files, or "live" to
            follow the rollouts. Tools still come only from `tools` and the files.
    """
    settings = load_settings(config_dir=config_dir, database_url=database_url)
    template = load_crewai_template(settings.config_dir)
    chosen = None if scenario is None else get_scenario(scenario, settings.config_dir)
    check_budgets(budget, daily_budget)
    is_function = callable(model) and not (isinstance(model, type) or hasattr(model, "complete"))
    host = host_code(deps, input_guardrails, output_guardrails, model if is_function else None)
    passed, version = passed_tools(tools), checked_version(version)
    database = open_database(settings)
    if user_agent is not None and user_agent not in (known := user_agent_names(database)):
        raise no_such_user_agent(user_agent, known)
    catalog, thinker = read_catalog(database), Thinker(settings, database)
    choice = None if is_function else as_choice(model, catalog)
    deployment = Deployment(
        settings, template, chosen, thinker, catalog, choice, passed, user_memory
    )
    number, parts, own_scenario = _first_version(deployment, database, version)
    documents = None if knowledge is None else open_knowledge(knowledge, settings, embeddings)
    if documents is None and chosen and chosen.rag.enabled:
        documents = with_vectors(scenario_knowledge(chosen, None, settings, fill=False), embeddings)
    if documents is None and embeddings is not None:
        raise UsageError("Embeddings need documents: give knowledge= (--docs or --collection).")
    base = ResolvedCrew(
        **parts,
        prompt_format=adapter.load(),
        knowledge=documents,
        language=settings.language,
        output_dir=Path(output_dir).expanduser().absolute(),
        user_agent=user_agent,
        host=host,
        guarded=host.guarded,
        chosen_check=checked_answer_check(answer_check),
    )
    base = base.with_scenario(own_scenario) if own_scenario else base
    for warning in base.warnings:
        _log.warning("%s", warning)
    runner = CrewRunner(
        settings, database, budget, daily_budget, base, deployment, own_scenario, number, host=host
    )
    if version == "live":
        runner = replace(runner, live=LiveVersions(database, runner.on_version))
    return Crew(runner)


def _first_version(
    deployment: Deployment, database: Database, version: int | str | None
) -> tuple[int | None, dict[str, Any], ScenarioConfig | None]:
    """A process that cannot run the live version must still start, as others may have stopped."""
    numbers = [version] if isinstance(version, int) else []
    if version == "live":
        with database.read() as connection:
            numbers = read_rollout(connection).history[::-1]
        if not numbers:
            _log.warning("No version has been published, so the files are used until one is.")
    failures = []
    for number in numbers:
        try:
            return number, *deployment.resolve(Snapshot.of_version(database, number))
        except CrewyardError as error:
            failures.append(error)
    if failures:
        raise failures[0]
    return None, *deployment.resolve(None)
