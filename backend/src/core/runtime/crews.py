"""The crew that a command's options describe."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UsageError
from .console import err, plain
from .options import find_project_modules, settings_for

if TYPE_CHECKING:
    from ..agent.crewai.crew import Crew


def crew_for(config: Path | None, app: str | None = None, **arguments: Any) -> "Crew":
    from ..agent.crewai.assembly import import_object
    from ..agent.crewai.crew import Crew
    from ..agent.crewai.factory import create_crew

    find_project_modules(first=app is not None)
    given = {name: value for name, value in arguments.items() if value}
    if app is None:
        crew = create_crew(config_dir=settings_for(config).config_dir, **given)
    elif config or given:
        raise UsageError("--app names a crew that is already built, so it takes no other set-up.")
    else:
        found = import_object(app)
        crew = found() if _takes_nothing(found) else found
    if not isinstance(crew, Crew):
        raise UsageError(f'"{app}" is neither a crew from create_crew() nor a function for one.')
    for warning in crew.warnings:
        err.print(plain(f"warning: {warning}"), style="yellow")
    return crew


def _takes_nothing(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError):
        return False
    return True
