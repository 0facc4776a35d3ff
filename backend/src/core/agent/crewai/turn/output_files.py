"""A task's `output_file`, confined to the output folder."""

from collections.abc import Mapping
from pathlib import Path

from ....config.placeholders import fill
from ....errors import ConfigError
from ..loading.references import leaves_folder
from ..template import CrewAITemplate


def output_paths(
    template: CrewAITemplate, folder: Path | None, values: Mapping[str, str]
) -> dict[str, Path]:
    """By task. An input or a symbolic link may lead out of the folder, so both are resolved."""
    paths = {}
    for step in template.workflow.steps:
        if folder is None or not (name := template.tasks[step.task].output_file):
            continue
        name = fill(name, values)
        name = name.removeprefix(f"{folder.name}/")  # CrewAI projects write "output/report.md"
        usable = name.isprintable() and not leaves_folder(name)
        path = (folder / name).resolve() if usable else folder
        if folder.resolve() not in path.parents:
            origin = template.origins[f"tasks.{step.task}.output_file"]
            raise ConfigError([origin.problem(f'"{name}" is not a file inside {folder}.')])
        paths[step.task] = path
    return paths
