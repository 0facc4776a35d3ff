"""A task's `output_file`, confined to the output folder."""

import uuid
from collections.abc import Mapping
from pathlib import Path

from ...config.placeholders import fill
from ...errors import ConfigError, StorageError
from .references import leaves_folder
from .template import CrewAITemplate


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


def write_output(path: Path, text: str) -> None:
    """Whole or not at all, even when two runs write at once."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8", newline="")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from None
