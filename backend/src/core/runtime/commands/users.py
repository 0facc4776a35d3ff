"""`user-agents`, and `users`: what is kept about one user."""

from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import UsageError
from ..console import count, one_line, out, plain, print_json, print_rows
from ..options import App, Config, Json, Tenant, User, crew_for, database_for, settings_for

if TYPE_CHECKING:
    from ...agent.crewai.user_agents import UserAgents

Name = Annotated[str, typer.Argument(metavar="NAME")]
UserId = Annotated[str, typer.Argument(metavar="USER_ID")]


def register(app: typer.Typer) -> None:
    agents = typer.Typer(help="Create, edit and delete user agents.", no_args_is_help=True)
    agents.command("list")(list_user_agents)
    for command in (get, put, delete):
        agents.command()(command)
    app.add_typer(agents, name="user-agents")
    users = typer.Typer(help="See or erase what is kept about one user.", no_args_is_help=True)
    for command in (memory, forget):
        users.command()(command)
    app.add_typer(users, name="users")


def put(
    name: Name,
    role: str | None = None,
    goal: str | None = None,
    backstory: str | None = None,
    model: Annotated[str | None, typer.Option(help="A provider/model, for the whole crew.")] = None,
    tool: Annotated[list[str] | None, typer.Option(help="From tools.yaml. Repeatable.")] = None,
    no_tools: Annotated[bool, typer.Option("--no-tools", help="Take its tools away.")] = False,
    agent: Annotated[str, typer.Option(help="The agent that it overrides.")] = "execution",
    tenant: Tenant = None,
    user: User = None,
    config: Config = None,
    app: App = None,
    as_json: Json = False,
) -> None:
    """Store a user agent, in place of this owner's of the same name. Default: for every tenant."""
    if tool and no_tools:
        raise UsageError("Give either --tool or --no-tools, not both.")
    texts = {"role": role, "goal": goal, "backstory": backstory, "model": model}
    entry = _catalog(config, app).put(
        name, tenant_id=tenant, user_id=user, agent=agent, tools=[] if no_tools else tool, **texts
    )
    return print_json(entry) if as_json else out.print(plain(f'Stored "{entry.name}".'))


def get(
    name: Name,
    tenant: Tenant = None,
    user: User = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Show the entry that applies: the user's own, else the tenant's, else that for all."""
    from ...agent.crewai.user_agents import no_such_user_agent

    catalog = _catalog(config)
    if (entry := catalog.get(name, tenant_id=tenant, user_id=user)) is None:
        raise no_such_user_agent(
            name, (e.name for e in catalog.list(tenant_id=tenant, user_id=user))
        )
    if as_json:
        return print_json(entry)
    fields = entry.model_dump(mode="json", exclude_none=True)
    return out.print(plain("\n".join(f"{field}: {value}" for field, value in fields.items())))


def list_user_agents(
    tenant: Tenant = None, user: User = None, config: Config = None, as_json: Json = False
) -> None:
    """List those that a tenant or a user may choose, or else all."""
    found = _catalog(config).list(tenant_id=tenant, user_id=user)
    if as_json:
        return print_json(found)
    return print_rows(
        ("Name", "Tenant", "User", "Model", "Role"),
        (
            [one_line(text or "") for text in (e.name, e.tenant_id, e.user_id, e.model, e.role)]
            for e in found
        ),
    )


def delete(
    name: Name,
    tenant: Tenant = None,
    user: User = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Delete exactly this owner's entry."""
    deleted = _catalog(config).delete(name, tenant_id=tenant, user_id=user)
    if as_json:
        return print_json({"deleted": deleted})
    return out.print("Deleted." if deleted else "This owner has no such entry.")


def memory(
    user: UserId,
    remove: Annotated[
        str | None, typer.Option("--delete", metavar="ID", help="Delete one.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Delete them all.")] = False,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """List the preferences that a user has asked to have remembered."""
    from ...agent.crewai.users import UserMemory

    kept = UserMemory(database_for())
    if clear:
        kept.delete(user_id=user, tenant_id=tenant)
    elif remove is not None and not kept.delete(remove, user_id=user, tenant_id=tenant):
        raise UsageError(f'This user has no preference "{remove}".')
    found = kept.list(user_id=user, tenant_id=tenant)
    if as_json:
        return print_json(found)
    return print_rows(("Id", "Preference"), ((each.id, plain(each.text)) for each in found))


def forget(user: UserId, tenant: Tenant = None, as_json: Json = False) -> None:
    """Erase a user's runs, files, memory and user agents, paused and running runs included."""
    from ...agent.crewai import users
    from ...engine.loop import engine_loop

    erased = engine_loop.wait(users.forget(database_for(), settings_for().home, tenant, user))
    if as_json:
        return print_json({"runs": erased})
    return out.print(f"Erased {count(erased, 'run')}, and all else that was kept of this user.")


def _catalog(config: Config, app: str | None = None) -> "UserAgents":
    """The crew is built only to check an entry."""
    from ...agent.crewai.crew import yaml_runner_of
    from ...agent.crewai.user_agents import UserAgents

    if app:
        return crew_for(config, app).user_agents
    return UserAgents(
        database_for(config),
        lambda entry: yaml_runner_of(crew_for(config, model=entry.model), "user-agents").variant(
            entry
        ),
    )
