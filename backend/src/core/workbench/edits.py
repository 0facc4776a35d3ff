"""What differs between two configurations, by file and line."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..agent.crewai.durable.matching import masked
from ..agent.crewai.resolved import ResolvedCrew
from ..agent.crewai.schema import crewai_keys
from ..config.folder import config_file
from ..config.yaml_reader import MAX_BYTES, Origin, dotted, read_yaml
from ..db.records import Entry
from ..errors import UsageError
from ..knowledge.routing import ROUTING_FILE
from ..util.text import read_text


class Edit(BaseModel):
    where: str
    old: str | None
    new: str | None


def edits_between(old: ResolvedCrew, new: ResolvedCrew) -> list[Edit]:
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


def prompt_edits(recorded: Sequence[Entry], missed: Sequence[Entry]) -> Iterator[Edit]:
    """A project's edits are in its code, and show only in the requests that it makes."""
    asked = {entry.step: entry for entry in reversed(missed) if entry.kind == "model"}
    for step, entry in reversed(asked.items()):
        earlier = [old for old in recorded if (old.kind, old.step) == ("model", step)]
        new = _prompt_lines(entry)
        old = max(map(_prompt_lines, earlier), key=lambda lines: len(lines & new), default=set())
        was, now = ("\n".join(sorted(lines)) or None for lines in (old - new, new - old))
        yield Edit(where=f"the request to {entry.name} in the {step} step", old=was, new=now)


def _prompt_lines(entry: Entry) -> set[str]:
    messages = json.loads(entry.request)["messages"]
    return {line for message in messages for line in masked(message["content"]).splitlines()}


def search_edits(
    stored: Mapping[str, Any],
    old: ResolvedCrew,
    new: ResolvedCrew,
    tenant_id: str,
    config_dir: Path | None,
) -> list[Edit]:
    """Those that change what this tenant's search of the documents is. `old` is `stored`'s crew."""
    if not (old.knowledge and new.knowledge):
        return []
    from ..knowledge.store import policy_of, synonyms_revision
    from ..knowledge.synonyms import SYNONYMS_FILE

    was, now = (
        policy_of(k, tenant_id).model_dump(mode="json") for k in (old.knowledge, new.knowledge)
    )
    edits = []
    for name in (name for name in now if was[name] != now[name]):
        file = read_yaml(config_file(config_dir, ROUTING_FILE))
        own = ("tenants", tenant_id, name)
        key = own if own in file.lines else ("defaults", name)
        where = f"{file.file}:{file.line(key)} {dotted(key)}"
        edits.append(Edit(where=where, old=str(was[name]), new=str(now[name])))
    synonyms = synonyms_revision(new.knowledge)
    if (earlier := stored["knowledge"].get("synonyms", synonyms)) != synonyms:
        edits.append(Edit(where=SYNONYMS_FILE, old=earlier, new=synonyms))
    if old.is_gated != new.is_gated:
        edits.append(Edit(where="the answer check", old=old.answer_check, new=new.answer_check))
    if old.top_k != new.top_k:
        edits.append(Edit(where="the scenario's rag.top_k", old=str(old.top_k), new=str(new.top_k)))
    return edits


def without_stale_thought(
    entries: Sequence[Entry], crew: ResolvedCrew, searched: Sequence[Edit]
) -> tuple[Sequence[Entry], list[Edit]]:
    """The edits to the thought's templates and to its search. If there are any, the recorded
    thought is left out of the entries."""
    now = crew.thinker.templates.revision
    versions = (entry.result["template_version"] for entry in entries if entry.kind == "thought")
    edits = [
        *(Edit(where="react/thought_templates.yaml", old=v, new=now) for v in versions if v != now),
        *searched,
    ]
    return [entry for entry in entries if not (edits and entry.kind == "thought")], edits


def _values(crew: ResolvedCrew) -> Iterator[tuple[str, str]]:
    template = crew.template
    for file, sections in (("agents", template.agents), ("tasks", template.tasks)):
        for name, section in sections.items():
            for field, value in section.model_dump(exclude_defaults=True).items():
                yield f"{file}.{name}.{field}", _shown(value)
    steps = template.workflow.steps
    yield (
        "workflow.steps",
        "; ".join(_shown(s.model_dump(exclude_none=True).values()) for s in steps),
    )
    for name, intent in template.workflow.intents:
        for field, value in intent.model_dump(exclude_defaults=True).items():
            yield f"workflow.intents.{name}.{field}", _shown(value)
    for field in ("answer", "output", "output_schema", "rules", "budget", "skip_intent_above"):
        if value := getattr(template.workflow, field):
            yield f"workflow.{field}", str(value)
    if template.uses_crewai_executor:
        for field, value in {"executor": "crewai", **crewai_keys(template.workflow)}.items():
            yield f"workflow.{field}", str(value)
    yield from template.wording.texts.items()
    for agent, model in crew.models.items():
        yield f"the {agent} agent's model", model.name
    for name, tool in crew.tools.items():
        yield f"tools.{name}.description", tool.description
        yield f"the arguments of {name}", ", ".join(sorted(tool.parameters.get("properties", ())))


def _shown(value: Any) -> str:
    return (
        str(value) if isinstance(value, str | int | float | dict) else " ".join(map(_shown, value))
    )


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
