"""What differs between two configurations, by file and line."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..agent.crewai.blueprint import Blueprint
from ..config.origin import Origin
from ..config.text import read_text
from ..config.yaml_reader import MAX_BYTES
from ..db.records import Entry
from ..errors import UsageError


class Edit(BaseModel):
    where: str
    old: str | None
    new: str | None


def edits_between(old: Blueprint, new: Blueprint) -> list[Edit]:
    before, after = dict(_values(old)), dict(_values(new))
    origins = {**new.template.origins, **new.template.wording.origins}
    edits = []
    for path in dict.fromkeys((*after, *before)):
        was, now = before.get(path), after.get(path)
        if was != now:
            origin = _nearest(path, origins)
            where = f"{origin}{_edited_line(origin, was)}" if origin else path
            removed = now is None and origin is not None and path not in origins
            edits.append(
                Edit(where=f"{where} ({path} removed)" if removed else where, old=was, new=now)
            )
    return edits


def rethought(tape: Sequence[Entry], blueprint: Blueprint) -> tuple[Sequence[Entry], list[Edit]]:
    """The tape without its thought, and the edit, if the thought's templates have changed."""
    now = blueprint.thinker.templates.revision
    for entry in tape:
        if entry.kind == "thought" and (was := entry.result["template_version"]) != now:
            edit = Edit(where="react/thought_templates.yaml", old=was, new=now)
            return [other for other in tape if other is not entry], [edit]
    return tape, []


def _values(blueprint: Blueprint) -> Iterator[tuple[str, str]]:
    template = blueprint.template
    for file, sections in (("agents", template.agents), ("tasks", template.tasks)):
        for name, section in sections.items():
            for field, value in section.model_dump(exclude_defaults=True).items():
                yield f"{file}.{name}.{field}", _shown(value)
    steps = template.workflow.steps
    yield (
        "workflow.steps",
        "; ".join(_shown(s.model_dump(exclude_none=True).values()) for s in steps),
    )
    for field in ("answer", "output", "rules", "budget"):
        if value := getattr(template.workflow, field):
            yield f"workflow.{field}", str(value)
    yield from template.wording.texts.items()
    for agent, model in blueprint.models.items():
        yield f"the {agent} agent's model", model.name
    for name, tool in blueprint.tools.items():
        yield f"tools.{name}.description", tool.description
        yield f"the arguments of {name}", ", ".join(sorted(tool.parameters.get("properties", ())))


def _shown(value: Any) -> str:
    return str(value) if isinstance(value, str | int) else " ".join(map(_shown, value))


def _nearest(path: str, origins: dict[str, Origin]) -> Origin | None:
    while path and path not in origins:
        path = path.rpartition(".")[0]
    return origins.get(path)


def _edited_line(origin: Origin, old: str | None) -> str:
    """In a value that runs over several lines, the first line that the old value lacks."""
    if origin.is_row or old is None:
        return ""
    try:
        key, *below = read_text(Path(origin.file), MAX_BYTES).split("\n")[origin.line - 1 :]
    except (UsageError, ValueError):
        return ""
    for offset, line in enumerate(below, 1):
        if line.strip() and len(line) - len(line.lstrip()) <= len(key) - len(key.lstrip()):
            break
        if line.strip() not in old:
            return f" (edited on line {origin.line + offset})"
    return ""
