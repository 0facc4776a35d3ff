"""Find and read a crew's four files, and check each one alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar, get_args

from ...config.folder import STATIC_ROOT, find_yaml, require_folder
from ...config.schema import Section, validate
from ...config.yaml_reader import YamlDocument, read_yaml
from ...errors import Problem, UsageError
from ...tools.allowlist import ToolsFile
from .importers.crew_class import take_from_class
from .importers.json_project import find_json_crew, read_json_project
from .importers.stock import as_unused, set_aside_foreign_files, simplify_entry
from .schema import (
    AgentConfig,
    CrewAIAgentConfig,
    CrewAIAgentKeys,
    CrewAICrewKeys,
    CrewAITaskConfig,
    CrewAITaskKeys,
    CrewAIWorkflowFile,
    StepKind,
    TaskConfig,
    WorkflowFile,
)

S = TypeVar("S", bound=Section)

PACKAGED = STATIC_ROOT / "crewai"
NAMES = ("agents", "tasks", "workflow", "tools")
MAX_ENTRIES = 500

_CREWAI_KEYS = {"agents": CrewAIAgentKeys, "tasks": CrewAITaskKeys, "workflow": CrewAICrewKeys}


@dataclass
class CrewFiles:
    """An entry that failed its checks is None, so that references to it still resolve."""

    documents: dict[str, YamlDocument]
    root: Path
    stock: bool
    warnings: list[Problem] = field(default_factory=list)
    agents: dict[str, AgentConfig | None] = field(default_factory=dict)
    tasks: dict[str, TaskConfig | None] = field(default_factory=dict)
    workflow: WorkflowFile | None = None
    tools: ToolsFile | None = None
    inputs: dict[str, Any] = field(default_factory=dict)
    """Defaults for placeholders, which only a JSON project has."""


def read_crew_files(folder: Path) -> CrewFiles:
    """`folder` is a config folder, its `crewai` folder, or where a CrewAI project's crew is."""
    require_folder(folder)
    nested = (folder / "crewai").is_dir()
    root = folder / "crewai" if nested else folder
    found = {name: find_yaml(root / f"{name}.yaml") for name in NAMES}
    documents = {name: read_yaml(path) for name, path in found.items() if path}
    files = CrewFiles(documents, root, _is_stock(root, documents))
    if files.stock:
        files.warnings += take_from_class(root, documents)
    elif not (found["agents"] or found["tasks"]) and (path := find_json_crew(root)):
        entries, files.inputs = read_json_project(path, files.warnings)
        documents |= entries
        files.stock = True
    elif not nested and not documents:
        _check_folder_level(folder, files)
    return checked_files(files)


def checked_files(files: CrewFiles) -> CrewFiles:
    """Fill in the entries from the documents, and from the packaged files for those it lacks."""
    documents = files.documents
    if files.stock:
        set_aside_foreign_files(documents, files.warnings)
        documents.setdefault("workflow", YamlDocument(str(files.root / "workflow.yaml")))
    files.documents = {n: documents.get(n) or read_yaml(PACKAGED / f"{n}.yaml") for n in NAMES}
    data = files.documents["workflow"].data
    native = isinstance(data, dict) and data.get("executor") == "crewai"
    files.agents = _entries(files, "agents", CrewAIAgentConfig if native else AgentConfig)
    files.tasks = _entries(files, "tasks", CrewAITaskConfig if native else TaskConfig)
    shape = CrewAIWorkflowFile if native else WorkflowFile
    files.workflow = validate(files.documents["workflow"], shape)
    for name, keys in () if native else _CREWAI_KEYS.items():
        problems = files.documents[name].problems
        problems[:] = [_with_executor_hint(problem, keys) for problem in problems]
    files.tools = validate(files.documents["tools"], ToolsFile)
    return files


def crew_under(folder: Path) -> Path | None:
    places = ("config", "configs/crewai", "*/config", "src/*/config", "src/*/crews/*/config")
    files = (*(f"{place}/agents.y*ml" for place in places), "crew.jsonc", "*/crew.jsonc")
    found = (path for pattern in files for path in sorted(folder.glob(pattern)))
    return next((path.parent for path in found), None)


def _with_executor_hint(problem: Problem, keys: type[Section]) -> Problem:
    key = problem.field.rpartition(".")[2]
    if key not in keys.model_fields or not problem.message.startswith("unknown key"):
        return problem
    message = f'unknown key "{key}". It takes effect only with "executor: crewai" in workflow.yaml.'
    return replace(problem, message=message)


def _check_folder_level(folder: Path, files: CrewFiles) -> None:
    """Falling back to the packaged crew must not hide a path that is a level or two off."""
    if found := crew_under(folder):
        raise UsageError(f'"{folder}" has no agents.yaml. Did you mean "{found}"?')
    if not any(any(folder.glob(f"{part.name}/*.y*ml")) for part in STATIC_ROOT.iterdir()):
        message = "has none of Crewyard's files, so the packaged crew is used."
        files.warnings.append(Problem(str(folder), 0, "", message))


def _is_stock(root: Path, documents: dict[str, YamlDocument]) -> bool:
    """Whether these are a plain CrewAI project's files, and not written for Crewyard."""
    if not {"agents", "tasks"} <= documents.keys():
        return False
    if "workflow" in documents and _has_our_steps(documents["workflow"]):
        return False
    # Our own folder may rely on the packaged workflow, and then it has that workflow's tasks.
    tasks = documents["tasks"].data
    relies = not isinstance(tasks, dict) or not tasks.keys().isdisjoint(get_args(StepKind))
    return root.resolve().name != "crewai" or not ("workflow" in documents or relies)


def _has_our_steps(workflow: YamlDocument | None) -> bool:
    steps = workflow.data.get("steps") if workflow and isinstance(workflow.data, dict) else None
    kinds = (
        step.get("kind") or step.get("task") if isinstance(step, dict) else step
        for step in (steps if isinstance(steps, list) else ())
    )
    return any(kind != "plain" and kind in get_args(StepKind) for kind in kinds)


def _entries(files: CrewFiles, name: str, shape: type[S]) -> dict[str, S | None]:
    document = files.documents[name]
    if not document.readable:
        return {}
    if not isinstance(document.data, dict) or not document.data:
        keys = ", ".join(key for key, value in shape.model_fields.items() if value.is_required())
        document.report((), f"has no {name}. Each is a name, with {keys} indented under it.")
        return {}
    if len(document.data) > MAX_ENTRIES:
        document.report((), f"has more than the limit of {MAX_ENTRIES} {name}.")
        return {}
    unused: list[Problem] = []
    entries: dict[str, S | None] = {}
    for key, value in document.data.items():
        if _only_holds_an_anchor(document, key, shape):
            continue
        if files.stock and isinstance(value, dict):
            files.warnings += simplify_entry(document, key)
        files.warnings += _comment_warnings(document, key)
        if _is_group(value, shape):
            document.report(
                (key,),
                f"is a group, not one of the {name}: it has none of their keys. "
                f"Move what it holds ({', '.join(list(value)[:3])}) to the top level.",
            )
            entries[key] = None
        else:
            entries[key] = validate(document, shape, (key,), unused if files.stock else None)
    files.warnings += [as_unused(problem) for problem in unused]
    return entries


def _only_holds_an_anchor(document: YamlDocument, key: str, shape: type[Section]) -> bool:
    """Whether it is an entry such as `defaults: &defaults`, there only for others to merge."""
    value, needed = (
        document.data[key],
        (n for n, f in shape.model_fields.items() if f.is_required()),
    )
    whole = isinstance(value, dict) and all(name in value for name in needed)
    return not whole and re.search(r":\s+&\S", document.source_line((key,))) is not None


def _comment_warnings(document: YamlDocument, key: str) -> Iterator[Problem]:
    fields = document.data[key] if isinstance(document.data[key], dict) else {}
    for name, value in fields.items():
        if isinstance(value, str) and re.search(
            rf": +{re.escape(value[:200])} +#\w", document.source_line((key, name))
        ):
            message = (
                'YAML takes " #" for the start of a comment, and drops the rest. Quote the value.'
            )
            yield document.problem((key, name), message)


def _is_group(value: object, shape: type[Section]) -> bool:
    if not isinstance(value, dict) or not value or shape.model_fields.keys() & value.keys():
        return False
    return all(isinstance(inner, dict) for inner in value.values())
