"""From a folder of YAML to a `CrewAITemplate`."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from ...config.folder import config_file
from ...config.placeholders import names_in
from ...config.schema import load, suggest
from ...config.wording import Wording, load_wording, packaged_wording
from ...config.yaml_reader import Origin, YamlDocument, dotted, read_yaml
from ...engine.checks import as_text
from ...errors import ConfigError, Problem
from ...tools.allowlist import ToolEntry
from .files import PACKAGED, CrewFiles, read_crew_files
from .references import resolve_steps
from .schema import BasicAgent, BasicTask, CrewAIAgentConfig
from .template import (
    AGENT_TEXTS,
    MANAGER,
    PLANNER,
    TASK_TEXTS,
    CrewAITemplate,
    CrewAIWorkflow,
    Workflow,
    application_template,
)

__all__ = ["CrewAITemplate", "load_crewai_template"]

TaskInputs = Mapping[str, Collection[str]]
"""The tasks that an application needs, each with the placeholders that it fills."""


def _default_static_root() -> Path:
    return PACKAGED


def load_crewai_template(static_root: str | os.PathLike[str] | None = None) -> CrewAITemplate:
    """Read a config folder, or the packaged YAML. A `ConfigError` lists every problem at once.

    Nothing is cached, so an edited file takes effect in the next template.
    """
    folder = _default_static_root() if static_root is None else Path(static_root).expanduser()
    return template_of(read_crew_files(folder), lambda: load_wording(folder))


def template_of(files: CrewFiles, read_wording: Callable[[], Wording]) -> CrewAITemplate:
    steps = resolve_steps(files)
    problems = [
        problem
        for document in files.documents.values()
        for problem in sorted(document.problems, key=lambda problem: problem.line)
    ]
    for name, document in files.documents.items():
        if document.problems and Path(document.file).parent == PACKAGED != files.root:
            message = "is missing, and the packaged one does not fit your other files."
            problems.insert(0, Problem(str(files.root / f"{name}.yaml"), 1, "", message))
    try:
        wording = read_wording()
    except ConfigError as error:
        wording = packaged_wording()
        problems += error.problems
    if problems or files.workflow is None or files.tools is None:
        raise ConfigError(problems)
    defaults = {name: as_text(value) for name, value in files.inputs.items()}
    workflow = {**dict(files.workflow), "steps": steps, "inputs": defaults}
    workflow["intents"] = tuple(files.workflow.intents.items())
    kind = CrewAIWorkflow if workflow.pop("executor") == "crewai" else Workflow
    agents = {name: agent for name, agent in files.agents.items() if agent}
    origins = {k: v for n, d in files.documents.items() for k, v in _origins(n, d)}
    for name, key in _crewais_own_agents(workflow):
        agents[name] = CrewAIAgentConfig(role="-", goal="-", backstory="-", llm=workflow[key])
        origins[f"agents.{name}.llm"] = origins.get(f"workflow.{key}", origins["workflow.executor"])
    return CrewAITemplate(
        agents=agents,
        tasks={name: task for name, task in files.tasks.items() if task},
        workflow=kind(**workflow),
        tools={name: entry or ToolEntry() for name, entry in (files.tools.tools or {}).items()},
        mcp_servers=files.tools.mcp_servers or {},
        wording=wording,
        origins=origins,
        stock=files.stock,
        warnings=tuple(sorted(files.warnings, key=lambda problem: (problem.file, problem.line))),
    )


def _crewais_own_agents(workflow: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each one's name, and the key that names its model."""
    if workflow.get("process") == "hierarchical" and not workflow["manager_agent"]:
        yield MANAGER, "manager_llm"
    if workflow.get("planning"):
        yield PLANNER, "planning_llm"


def load_application_template(
    config_dir: Path | None, folder: str, inputs: TaskInputs
) -> CrewAITemplate:
    """The agents and tasks of the search or the coding assistant. Those that the user's files leave
    out come from the package, so that the files stay valid when a later release adds a task."""
    entries: dict[str, dict[str, Any]] = {"agents": {}, "tasks": {}}
    origins: dict[str, Origin] = {}
    for root in dict.fromkeys((None, config_dir)):
        for name, shape in (("agents", BasicAgent), ("tasks", BasicTask)):
            document = read_yaml(config_file(root, f"{folder}/{name}.yaml"))
            entries[name] |= load(document, dict[str, shape])
            origins.update(_origins(name, document))
    template = application_template(**entries, wording=load_wording(config_dir), origins=origins)
    if problems := list(dict.fromkeys(_application_faults(template, inputs))):
        raise ConfigError(problems)
    return template


def _application_faults(template: CrewAITemplate, inputs: TaskInputs) -> Iterator[Problem]:
    origins, agents = template.origins, template.agents
    for step in template.workflow.steps:
        path, task = f"tasks.{step.task}", template.tasks[step.task]
        if (known := inputs.get(step.task)) is None:
            yield origins[path].problem(f"no such task is used.{suggest(step.task, inputs)}")
            continue
        if step.agent not in agents:
            message = f'no agent "{step.agent}".{suggest(step.agent, agents)}'
            yield origins.get(f"{path}.agent", origins[path]).problem(message)
            continue
        owners = (
            (path, task, TASK_TEXTS),
            (f"agents.{step.agent}", agents[step.agent], AGENT_TEXTS),
        )
        for owner, section, field in ((o, s, f) for o, s, fields in owners for f in fields):
            for name in (n for n in names_in(getattr(section, field) or "") if n not in known):
                fix = f"{suggest(name, known)} Write {{{{{name}}}}} for literal braces."
                yield origins[f"{owner}.{field}"].problem(f"nothing fills {{{name}}} here.{fix}")


def _origins(name: str, document: YamlDocument) -> Iterator[tuple[str, Origin]]:
    # tools.yaml has the top-level keys "tools" and "mcp_servers" already.
    prefix = () if name == "tools" else (name,)
    for key in document.lines:
        at = document.problem(key, "")
        yield dotted((*prefix, *key)), Origin(at.file, at.line, at.field)
