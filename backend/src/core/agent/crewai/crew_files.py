"""Find and read a crew's four files, and check each one alone."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, get_args

from ...config.folder import STATIC_ROOT, find_yaml, require_folder
from ...config.schema import Section, validate
from ...config.yaml_reader import Document, read_yaml
from ...errors import Problem, UsageError
from ...tools.allowlist import ToolsFile
from .shapes import AgentConfig, StepKind, TaskConfig, WorkflowFile

S = TypeVar("S", bound=Section)

PACKAGED = STATIC_ROOT / "crewai"
NAMES = ("agents", "tasks", "workflow", "tools")
MAX_ENTRIES = 500


@dataclass
class CrewFiles:
    """An entry that failed its checks is None, so that references to it still resolve."""

    documents: dict[str, Document]
    stock: bool
    warnings: list[Problem] = field(default_factory=list)
    agents: dict[str, AgentConfig | None] = field(default_factory=dict)
    tasks: dict[str, TaskConfig | None] = field(default_factory=dict)
    workflow: WorkflowFile | None = None
    tools: ToolsFile | None = None


def read_crew_files(folder: Path) -> CrewFiles:
    """`folder` is a config folder, its `crewai` folder, or a plain CrewAI project's `config`."""
    require_folder(folder)
    nested = (folder / "crewai").is_dir()
    root = folder / "crewai" if nested else folder
    found = {name: find_yaml(root / f"{name}.yaml") for name in NAMES}
    if not nested and not any(found.values()):
        _refuse_if_files_are_deeper(folder)
    documents = {name: read_yaml(path) for name, path in found.items() if path}
    stock = (
        root.resolve().name != "crewai"
        and {"agents", "tasks"} <= documents.keys()
        and not _has_our_steps(documents.get("workflow"))
    )
    if stock:
        documents.setdefault("workflow", Document(str(root / "workflow.yaml")))
    files = CrewFiles(
        {name: documents.get(name) or read_yaml(PACKAGED / f"{name}.yaml") for name in NAMES}, stock
    )
    files.agents = _entries(files, "agents", AgentConfig)
    files.tasks = _entries(files, "tasks", TaskConfig)
    files.workflow = validate(files.documents["workflow"], WorkflowFile)
    files.tools = validate(files.documents["tools"], ToolsFile)
    return files


def _refuse_if_files_are_deeper(folder: Path) -> None:
    """Falling back to the packaged crew would hide a path that is a level or two off."""
    for pattern in ("config", "configs/crewai", "*/config", "src/*/config"):
        for path in folder.glob(f"{pattern}/agents.y*ml"):
            raise UsageError(f'"{folder}" has no agents.yaml. Did you mean "{path.parent}"?')


def _has_our_steps(workflow: Document | None) -> bool:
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
        if _is_group(value, shape):
            document.report(
                (key,),
                f"is a group, not one of the {name}: it has none of their keys. "
                f"Move what it holds ({', '.join(list(value)[:3])}) to the top level.",
            )
            entries[key] = None
        else:
            entries[key] = validate(document, shape, (key,), unused if files.stock else None)
    files.warnings += [_as_unused(problem) for problem in unused]
    return entries


def _is_group(value: object, shape: type[Section]) -> bool:
    if not isinstance(value, dict) or not value or shape.model_fields.keys() & value.keys():
        return False
    return all(isinstance(inner, dict) for inner in value.values())


def _as_unused(problem: Problem) -> Problem:
    _, _, guess = problem.message.partition(" Did you mean")
    message = "Crewyard does not use this key." + (f" Did you mean{guess}" if guess else "")
    return Problem(problem.file, problem.line, problem.field, message)
