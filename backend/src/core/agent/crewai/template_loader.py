"""From a folder of YAML to a `CrewAITemplate`."""

import os
from pathlib import Path

from ...config.origin import Origin
from ...config.wording import load_wording, packaged_wording
from ...config.yaml_reader import dotted
from ...engine.checks import as_text
from ...errors import ConfigError, Problem
from ...tools.allowlist import ToolEntry
from .files import PACKAGED, CrewFiles, read_crew_files
from .references import resolve_steps
from .template import CrewAITemplate, Workflow

__all__ = ["CrewAITemplate", "load_crewai_template"]


def _default_static_root() -> Path:
    return PACKAGED


def load_crewai_template(static_root: str | os.PathLike[str] | None = None) -> CrewAITemplate:
    """Read a config folder, or the packaged YAML. A `ConfigError` lists every problem at once.

    Nothing is cached, so an edited file takes effect in the next template.
    """
    folder = _default_static_root() if static_root is None else Path(static_root).expanduser()
    files = read_crew_files(folder)
    steps = resolve_steps(files)
    problems = [
        problem
        for document in files.documents.values()
        for problem in sorted(document.problems, key=_line)
    ]
    for name, document in files.documents.items():
        if document.problems and Path(document.file).parent == PACKAGED != files.root:
            message = "is missing, and the packaged one does not fit your other files."
            problems.insert(0, Problem(str(files.root / f"{name}.yaml"), 1, "", message))
    try:
        wording = load_wording(folder)
    except ConfigError as error:
        wording = packaged_wording()
        problems += error.problems
    if problems or files.workflow is None or files.tools is None:
        raise ConfigError(problems)
    defaults = {name: as_text(value) for name, value in files.inputs.items()}
    return CrewAITemplate(
        agents={name: agent for name, agent in files.agents.items() if agent},
        tasks={name: task for name, task in files.tasks.items() if task},
        workflow=Workflow(**{**dict(files.workflow), "steps": steps, "inputs": defaults}),
        tools={name: entry or ToolEntry() for name, entry in (files.tools.tools or {}).items()},
        mcp_servers=files.tools.mcp_servers or {},
        wording=wording,
        origins=_origins(files),
        stock=files.stock,
        warnings=tuple(sorted(files.warnings, key=lambda problem: (problem.file, problem.line))),
    )


def _line(problem: Problem) -> int:
    return problem.line


def _origins(files: CrewFiles) -> dict[str, Origin]:
    origins = {}
    for name, document in files.documents.items():
        # tools.yaml has the top-level keys "tools" and "mcp_servers" already.
        prefix = () if name == "tools" else (name,)
        for key in document.lines:
            at = document.problem(key, "")
            origins[dotted((*prefix, *key))] = Origin(at.file, at.line, at.field)
    return origins
