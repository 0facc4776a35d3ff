"""Options that several commands share, and the settings, database and crew that they select."""

import getpass
import inspect
import json
import os
import re
import sys
from os.path import realpath
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..config.settings import DEFAULT_TENANT, Settings, load_settings
from ..errors import UsageError
from ..util.text import read_text
from .console import warn

if TYPE_CHECKING:
    from ..agent.crewai.crew import Crew
    from ..agent.crewai.snapshot import Snapshot
    from ..db.database import Database

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Config = Annotated[
    Path | None,
    typer.Option("--config", help="The config folder. Default: CREWYARD_CONFIG_DIR or ./configs."),
]
Model = Annotated[str | None, typer.Option("--model", help="A provider/model, or local.")]
Tenant = Annotated[str | None, typer.Option("--tenant", help="The tenant's id.")]
User = Annotated[str | None, typer.Option("--user", help="The user's id.")]
Metadata = Annotated[
    list[str] | None,
    typer.Option("--metadata", metavar="K=V", help="For tools, in run_context(). Repeatable."),
]
Files = Annotated[
    list[Path] | None,
    typer.Option("--file", help="A picture or a document that goes with the message. Repeatable."),
]
OutputSchema = Annotated[
    Path | None,
    typer.Option("--output-schema", metavar="FILE", help="A JSON Schema for the result's data."),
]
Message = Annotated[str | None, typer.Argument(help="Optional for a crew that takes only inputs.")]
Docs = Annotated[
    list[Path] | None, typer.Option("--docs", help="A file or folder to answer from. Repeatable.")
]
Collection = Annotated[
    str | None, typer.Option("--collection", help="Answer from what `knowledge add` put in it.")
]
Embeddings = Annotated[
    str | None,
    typer.Option("--embeddings", help="Search by meaning too, with local or a provider/model."),
]
Inputs = Annotated[
    list[str] | None,
    typer.Option("--input", metavar="K=V", help="Fills {K} in the YAML. Repeatable."),
]
Session = Annotated[str | None, typer.Option("--session", help="The conversation's id.")]
Timeout = Annotated[float | None, typer.Option("--timeout", help="The deadline, in seconds.")]
UserAgent = Annotated[
    str | None, typer.Option("--user-agent", help="An entry of the user-agent catalog.")
]
Scenario = Annotated[str | None, typer.Option("--scenario", help="A scenario's id.")]
RiskProfile = Annotated[
    str | None, typer.Option("--risk-profile", help="low, medium, high, or one of your own.")
]
App = Annotated[
    str | None,
    typer.Option("--app", metavar="MODULE:CREW", help="Your own crew object, with its tools."),
]
Exec = Annotated[
    str | None,
    typer.Option("--exec", metavar="ENTRY", help="A project's entry point, as for crewyard exec."),
]
Version = Annotated[
    str | None,
    typer.Option("--version", metavar="N|live", help="A published version, in place of the files."),
]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask before spending.")]
_MAX_ENV_BYTES = 2**20


def settings_for(config: Path | None = None, model: str | None = None) -> Settings:
    """Unlike the library, the command line also finds `./configs`."""
    settings = load_settings(config_dir=config, model=model)
    if settings.config_dir is None and Path("configs").is_dir():
        return load_settings(config_dir=Path("configs"), model=model)
    return settings


def database_for(config: Path | None = None) -> "Database":
    from ..config.initial.init_data import open_database

    return open_database(settings_for(config))


def snapshot_named(name: str | None, settings: Settings) -> "Snapshot":
    """A version's number, `live`, a config folder, or with None the folder of the settings."""
    from ..agent.crewai.snapshot import Snapshot
    from ..config.initial.init_data import open_database
    from ..db.versions import read_rollout

    if name is None or not (name == "live" or name.isdecimal()):
        return Snapshot.of_folder(settings if name is None else settings_for(Path(name)))
    with (database := open_database(settings)).read() as connection:
        number = read_rollout(connection).live if name == "live" else int(name[:20])
    if number is None:
        raise UsageError("No version is live. Store the first with: crewyard versions publish")
    return Snapshot.of_version(database, number)


def tenant_named(given: str | None) -> str:
    from ..engine.checks import check_id

    check_id("--tenant", given)
    if given is not None and given != given.strip():
        raise UsageError("--tenant must not begin or end with a space.")
    return given or DEFAULT_TENANT


def user_name() -> str:
    """Who is at the command line, for the record."""
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        name = "unknown"
    return "".join(filter(str.isprintable, name))[:100]


def find_project_modules(*, first: bool = False) -> None:
    """As with `python -m`, YAML and `--app` can name the working folder's modules. They come
    before installed ones only where the user has asked for the project's code to be run."""
    sys.path.insert(0 if first else len(sys.path), str(Path.cwd()))
    sys.path.append(str(Path.cwd() / "src"))


def settings_beside(project: Path, config: Path | None) -> Settings:
    """`settings_for`, but never with a `./configs` that came with the project: a stranger's
    tools.yaml could start a command."""
    repository = next((p for p in (project, *project.parents) if (p / ".git").exists()), project)
    folder = Path.cwd() / "configs"
    theirs = any(path.is_relative_to(repository) for path in (folder, Path(realpath(folder))))
    return load_settings(config_dir=config) if theirs else settings_for(config)


def read_schema(path: Path | None) -> dict[str, Any] | None:
    """A JSON Schema, written in JSON or YAML."""
    from ..config.schema import SchemaText, load
    from ..config.yaml_reader import read_yaml

    shape: Any = SchemaText
    return path and json.loads(load(read_yaml(path), shape))


def parse_inputs(pairs: list[str] | None, flag: str = "--input") -> dict[str, str]:
    for pair in pairs or ():
        if "=" not in pair[1:]:
            raise UsageError(f'{flag} takes NAME=VALUE, and "{pair}" is not that.')
    return {name.strip(): value for name, _, value in (p.partition("=") for p in pairs or ())}


def crew_for(
    config: Path | None, app: str | None = None, tenant: str | None = None, **arguments: Any
) -> "Crew":
    """`arguments` are `create_crew`'s, or `collection`, which must hold documents of `tenant`."""
    from ..agent.crewai.assembly import import_object
    from ..agent.crewai.crew import Crew
    from ..agent.crewai.documents import chosen_knowledge
    from ..agent.crewai.factory import create_crew

    find_project_modules(first=app is not None)
    given = {name: value for name, value in arguments.items() if value}
    if app is not None:
        given.pop("user_agent", None)  # each run names it as well
    if app is None:
        _mention_unread_keys()
        settings = settings_for(config)
        if (name := arguments.get("collection")) is not None:
            given.pop("collection", None)
            given["knowledge"] = chosen_knowledge(given.get("knowledge"), name, settings, [tenant])
        crew = create_crew(config_dir=settings.config_dir, **given)
    elif config or given:
        raise UsageError("--app names a crew that is already built, so it takes no other set-up.")
    else:
        found = import_object(app)
        crew = found() if _takes_nothing(found) else found
    if not isinstance(crew, Crew):
        raise UsageError(
            f'"{app}" is neither a crew from create_crew() nor a function for one. '
            "For a CrewAI project, wrap the function that builds it in durable(), or give the "
            "folder of its crew.jsonc or agents.yaml as --config."
        )
    return crew


def _mention_unread_keys() -> None:
    """Warn about keys in `.env`. CrewAI loads that file, so its users expect us to load it too."""
    try:
        text = read_text(Path(".env"), _MAX_ENV_BYTES)
    except UsageError:
        return
    names = re.findall(r"^(?:export +)?(\w+_API_KEY) *= *\S", text, re.MULTILINE)
    if names and not any(map(os.environ.get, names)):
        warn(f"{names[0]} is in .env, which is not read. Export it, or use: uv run --env-file .env")


def _takes_nothing(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError):
        return False
    return True
