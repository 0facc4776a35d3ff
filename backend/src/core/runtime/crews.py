"""The crew that a command's options describe."""

import inspect
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..config.text import read_text
from ..errors import UsageError
from .console import warn
from .options import find_project_modules, settings_for

if TYPE_CHECKING:
    from ..agent.crewai.crew import Crew

_MAX_ENV_BYTES = 2**20


def crew_for(
    config: Path | None, app: str | None = None, tenant: str | None = None, **arguments: Any
) -> "Crew":
    """`arguments` are `create_crew`'s, or `collection`, which must hold documents of `tenant`."""
    from ..agent.crewai.assembly import import_object
    from ..agent.crewai.crew import Crew
    from ..agent.crewai.factory import create_crew
    from ..agent.crewai.sources import chosen_knowledge

    find_project_modules(first=app is not None)
    given = {name: value for name, value in arguments.items() if value}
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
            "For a CrewAI project, give the folder of its crew.jsonc or agents.yaml as --config."
        )
    return crew


def _mention_unread_keys() -> None:
    """CrewAI loads `.env`, so a project that comes from there expects it."""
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
