"""The texts that prompt writers edit, each with its place in the files."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..agent.crewai.resolved import ResolvedCrew
from ..agent.crewai.snapshot import SCENARIOS, Snapshot
from ..agent.crewai.template import AGENT_TEXTS, TASK_TEXTS
from ..agent.crewai.user_agents import MAX_TEXT_CHARS
from ..config.placeholders import names_in
from ..config.schema import suggest
from ..config.yaml_reader import Key, dotted
from ..config.yaml_writer import with_text
from ..engine.checks import checked_message
from ..errors import UsageError

_OF_AGENTS = (*AGENT_TEXTS, "system_prompt")


@dataclass(frozen=True, slots=True)
class PromptText:
    section: str
    """`agents`, `tasks`, `intents` or `scenarios`."""
    owner: str
    field: str
    file: str
    key: Key
    value: str

    @property
    def name(self) -> str:
        return f"{self.section}.{self.owner}.{self.field}"

    @property
    def has_placeholders(self) -> bool:
        return self.section in ("agents", "tasks")

    def placeholders_in(self, value: str) -> set[str]:
        return set(names_in(value)) if self.has_placeholders else set()


def texts_in(snapshot: Snapshot) -> dict[str, PromptText]:
    """By name, such as `agents.intent.backstory`."""
    return {text.name: text for text in _all_texts(snapshot)}


def texts_used_by(crew: ResolvedCrew, snapshot: Snapshot) -> dict[str, PromptText]:
    """Those that reach its prompts. A scenario, a user agent or a system prompt hides others."""
    template, texts = crew.template, texts_in(snapshot)
    owners: dict[str, Mapping[str, Any]] = {
        "agents": {name: template.agents[name] for name in template.working_agents},
        "tasks": {name: template.tasks[name] for name in crew.steps},
        "intents": dict(template.workflow.intents),
    }

    def is_used(text: PromptText) -> bool:
        whole = texts.get(f"{text.section}.{text.owner}.system_prompt")
        if whole and whole is not text:
            return False
        if text.section == "scenarios":
            return text.owner == crew.scenario
        return getattr(owners[text.section].get(text.owner), text.field, None) == text.value

    return {name: text for name, text in texts.items() if is_used(text)}


def with_texts(snapshot: Snapshot, changes: Mapping[str, str]) -> Snapshot:
    """The files keep their comments and their layout."""
    texts = texts_in(snapshot)
    for name, given in changes.items():
        if (text := texts.get(name)) is None:
            raise UsageError(f'There is no text "{name[:200]}".{suggest(name[:200], texts)}')
        value = checked_message(given, f"text {name}", MAX_TEXT_CHARS).replace("\r\n", "\n").strip()
        if value != text.value and (document := snapshot.document(text.file)):
            files = {**snapshot.files, text.file: with_text(document, text.key, value)}
            snapshot = replace(snapshot, files=files)
    return snapshot


def _all_texts(snapshot: Snapshot) -> Iterator[PromptText]:
    def entries(file: str, *at: str) -> dict[str, Any]:
        data = (document := snapshot.document(file)) and document.data
        for part in at:
            data = data.get(part) if isinstance(data, dict) else None
        return data if isinstance(data, dict) else {}

    def found(section: str, owner: str, file: str, at: Key, own: Any, fields: Key) -> Iterator[Any]:
        for field in fields if isinstance(own, dict) else ():
            listed = isinstance(value := own.get(field), list)
            for key, text in (
                (((field, i), v) for i, v in enumerate(value)) if listed else [((field,), value)]
            ):
                if isinstance(text, str) and text.strip():
                    yield PromptText(section, owner, dotted(key), file, (*at, *key), text.strip())

    for section, name, at, fields in (
        ("agents", "agents", (), _OF_AGENTS),
        ("tasks", "tasks", (), TASK_TEXTS),
        ("intents", "workflow", ("intents",), ("description",)),
    ):
        for owner, own in entries(file := snapshot.crew_file(name), *at).items():
            yield from found(section, owner, file, (*at, owner), own, fields)
    for file in (name for name in snapshot.files if name.startswith(SCENARIOS)):
        own, fields = entries(file), ("role", "goal", "system_prompt", "instructions")
        yield from found(
            "scenarios", str(own.get("id")), file, ("agent",), own.get("agent"), fields
        )
