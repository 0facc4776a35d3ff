"""User agents: rows that give a crew a persona, a model and tools, for a tenant or for one user."""

import builtins
import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace

from pydantic import ValidationError

from ...config.catalog import CatalogFiles, LLMCatalog, UserAgent, value_fault
from ...config.placeholders import fill, literal, names_in
from ...config.schema import describe_faults, suggest
from ...config.settings import DEFAULT_TENANT
from ...config.yaml_reader import Origin
from ...db import catalog as rows
from ...db.database import Database
from ...db.tables import user_agents
from ...engine.checks import check_id, checked_message
from ...errors import ConfigError, Problem, UsageError
from .assembly import gather_tools
from .models import ModelChoice, choose_models
from .references import not_allowed_message
from .resolved import ResolvedCrew
from .template import AGENT_TEXTS, CrewAITemplate

MAX_TEXT_CHARS = 20_000


class UserAgents:
    """The catalog of user agents. A change holds from the next run, in every process.

    With no `tenant_id` an entry is for every tenant, and with no `user_id` for every user.
    """

    def __init__(self, database: Database, check: Callable[[UserAgent], object]) -> None:
        self._database, self._check = database, check

    def put(
        self,
        name: str,
        *,
        tenant_id: str | None = None,
        user_id: str | None = None,
        agent: str = "execution",
        role: str | None = None,
        goal: str | None = None,
        backstory: str | None = None,
        model: str | None = None,
        tools: Iterable[str] | None = None,
    ) -> UserAgent:
        """Store an entry in place of this owner's of the same name, if the crew can run on it.

        Its texts are only text: braces in them are no placeholders.
        """
        owner = _owner(tenant_id, user_id, name)
        texts = {
            field: literal(checked_message(text, field, MAX_TEXT_CHARS))
            for field, text in zip(AGENT_TEXTS, (role, goal, backstory), strict=True)
            if text is not None
        }
        fields = {"name": name, "agent": agent, "model": model, "tools": tools, **texts}
        try:
            entry = UserAgent.model_validate(fields | {"tenant_id": owner[0], "user_id": owner[1]})
        except ValidationError as error:
            raise UsageError(f"The user agent was not stored: {describe_faults(error)}") from None
        faults = [f"{key} {fault}" for key, value in entry if (fault := value_fault(key, value))]
        try:
            if not faults:
                self._check(entry)
        except ConfigError as error:
            faults = [f"{problem.field}: {problem.message}" for problem in error.problems]
        if faults:
            raise UsageError(f"The user agent was not stored: {' '.join(faults)}")
        with self._database.write(durable=True) as connection:
            rows.put_user_agent(connection, entry)
        return _as_written(entry)

    def get(
        self, name: str, *, tenant_id: str | None = None, user_id: str | None = None
    ) -> UserAgent | None:
        """The entry that applies: the user's own, else the tenant's, else that for all."""
        found = find_user_agent(self._database, name, *_owner(tenant_id, user_id, name))
        return found and _as_written(found)

    def list(
        self, *, tenant_id: str | None = None, user_id: str | None = None
    ) -> builtins.list[UserAgent]:
        """The entries that this tenant, or this user, may choose. With neither, all that exist."""
        owner, found = _owner(tenant_id, user_id), []
        with self._database.read() as connection:
            if any(owner):
                stored = rows.user_agent_rows(connection, *owner)
            else:
                stored = rows.read_rows(connection, user_agents)
        for row in stored:
            try:
                found.append(_as_written(rows.to_entry(user_agents, UserAgent, row)))
            except UsageError as error:
                logging.getLogger("crewyard").warning("%s", error)
        return found

    def delete(
        self, name: str, *, tenant_id: str | None = None, user_id: str | None = None
    ) -> bool:
        """Delete exactly this owner's entry. False if there was none."""
        owner = _owner(tenant_id, user_id, name)
        with self._database.write(durable=True) as connection:
            return rows.delete_user_agents(connection, *owner, str(name)) > 0


def find_user_agent(
    database: Database, name: str, tenant_id: str | None, user_id: str | None
) -> UserAgent | None:
    with database.read() as connection:
        row = rows.find_user_agent(connection, name, tenant_id, user_id)
    return rows.to_entry(user_agents, UserAgent, row) if row else None


def no_such_user_agent(name: str, known: Iterable[str]) -> UsageError:
    return UsageError(
        f'There is no user agent "{name}" in the database.{suggest(name, sorted(set(known)))} '
        "Add it with crewyard user-agents put, or to user_agent_catalog.yaml and then run: "
        "crewyard init-data"
    )


def with_user_agent(
    crew: ResolvedCrew,
    row: UserAgent,
    catalog: LLMCatalog,
    forced_model: ModelChoice | None,
    default_model: str | None,
) -> ResolvedCrew:
    """It may import and start the row's tools, so it blocks."""
    template = apply_user_agent(crew.template, row, crew.passed)
    # A tool that the row took from its agent must not fall to every step as one that nobody names.
    passed = [n for n in crew.passed if n in crew.unassigned_tools or n in template.named_tools]
    return replace(
        crew,
        template=template,
        models=choose_models(template, catalog, forced_model, default_model),
        tools=gather_tools(template, {name: crew.tools[name] for name in passed}),
        passed=tuple(passed),
        user_agent=row.name,
        persona_agent=row.agent,
    )


def apply_user_agent(
    template: CrewAITemplate, row: UserAgent, passed: Collection[str]
) -> CrewAITemplate:
    if faults := user_agent_faults(template, row, passed):
        raise ConfigError(_origin(row, field).problem(text) for field, text in faults)
    values = {field: getattr(row, field) for field in (*AGENT_TEXTS, "tools")}
    changes = {field: value for field, value in values.items() if value is not None}
    origins = {f"agents.{row.agent}.{field}": _origin(row, field) for field in changes}
    # A whole system prompt would hide the row's texts.
    shown = {"system_prompt": None} if changes.keys() & AGENT_TEXTS else {}
    agents = {**template.agents}
    agents[row.agent] = agents[row.agent].model_copy(update=changes | shown)
    if row.model:
        # An entry that only changes the Intent agent is no persona, and leaves the others alone.
        kinds = {step.kind for step in template.workflow.steps if step.agent == row.agent}
        for name in [row.agent] if kinds == {"intent"} else list(agents):
            agents[name] = agents[name].model_copy(update={"llm": row.model})
            origins[f"agents.{name}.llm"] = _origin(row, "model")
    # A placeholder that only the row has is filled if the run has that input, and else stays text.
    used = (name for field in AGENT_TEXTS for name in names_in(changes.get(field, "")))
    own = {name: f"{{{name}}}" for name in used if name not in (*template.inputs, "message")}
    workflow = template.workflow.model_copy(update={"inputs": own | template.workflow.inputs})
    return replace(
        template, agents=agents, workflow=workflow, origins={**template.origins, **origins}
    )


def user_agent_faults(
    template: CrewAITemplate, row: UserAgent, passed: Collection[str] = ()
) -> list[tuple[str, str]]:
    """Each field at fault, with its message."""
    allowed = list(dict.fromkeys((*template.tools, *passed)))
    unknown = (name for name in row.tools or () if name not in allowed)
    faults = [("tools", not_allowed_message(name, allowed)) for name in unknown]
    if row.agent not in template.agents:
        faults.append(("agent", f'no agent "{row.agent}".{suggest(row.agent, template.agents)}'))
    return faults


def catalog_faults(template: CrewAITemplate, catalogs: CatalogFiles) -> Iterator[Problem]:
    """Those of user_agent_catalog.yaml that only the crew's own files show."""
    for index, row in enumerate(catalogs.user_agents.agents if catalogs.user_agents else ()):
        for field, message in user_agent_faults(template, row):
            yield catalogs.user_agent_document.problem(("agents", index, field), message)


def _owner(
    tenant_id: str | None, user_id: str | None, name: str | None = None
) -> tuple[str | None, str | None]:
    for argument, value in (("tenant_id", tenant_id), ("user_id", user_id), ("name", name)):
        check_id(argument, value)
        if value and value != value.strip():
            raise UsageError(f"A user agent's {argument} must not begin or end with a space.")
    return tenant_id or (DEFAULT_TENANT if user_id else None), user_id


def _as_written(entry: UserAgent) -> UserAgent:
    texts = {field: text for field in AGENT_TEXTS if (text := getattr(entry, field))}
    return entry.model_copy(
        update={f: fill(t, {name: f"{{{name}}}" for name in names_in(t)}) for f, t in texts.items()}
    )


def _origin(row: UserAgent, field: str) -> Origin:
    owners = (("tenant", row.tenant_id), ("user", row.user_id))
    whose = "".join(f", {kind} {owner}" for kind, owner in owners if owner)
    return Origin(f"database row (user agent {row.name}{whose})", 0, field)
