"""A CrewAI project's `crew.jsonc` and `agents/*.jsonc`, as the agents and tasks of YAML files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ....config.schema import Section, Text, suggest, validate
from ....config.yaml_reader import Key, YamlDocument, read_yaml
from ....errors import Problem
from .stock import unused

_SUFFIXES = (".jsonc", ".json")
_NO_EFFECT = ("name", "verbose")


class _CrewFile(Section):
    agents: Annotated[tuple[Text, ...], Field(min_length=1)]
    tasks: Annotated[tuple[dict[str, Any], ...], Field(min_length=1)]
    inputs: dict[str, Any] | None = None


@dataclass
class _Entries(YamlDocument):
    """Entries gathered from several documents. A problem names the file that its entry is in."""

    places: dict[Key, tuple[YamlDocument, Key]] = field(default_factory=dict)

    def add(self, name: str, source: YamlDocument, at: Key, values: dict[str, Any]) -> None:
        found = {key: (value, (*at, key)) for key, value in values.items()}
        if isinstance(settings := values.get("settings"), dict):
            del found["settings"]
            found |= {key: (value, (*at, "settings", key)) for key, value in settings.items()}
        self.data[name] = {}
        self._place((name,), source, at)
        for key, (value, place) in found.items():
            if key == "tools" and isinstance(value, list):
                value = [v.rpartition(":")[2] if isinstance(v, str) else v for v in value]
            if key not in _NO_EFFECT and value is not None and value is not False:
                self.data[name][key] = value
                self._place((name, key), source, place)

    def problem(self, key: Key, message: str) -> Problem:
        for known in (key[:2], key[:1]):
            if known in self.places:
                source, at = self.places[known]
                return source.problem((*at, *key[len(known) :]), message)
        return super().problem(key, message)

    def _place(self, key: Key, source: YamlDocument, at: Key) -> None:
        self.places[key], self.lines[key] = (source, at), source.line(at)


def find_json_crew(folder: Path) -> Path | None:
    return next((path for s in _SUFFIXES if (path := folder / f"crew{s}").is_file()), None)


def read_json_project(
    path: Path, warnings: list[Problem]
) -> tuple[dict[str, YamlDocument], dict[str, Any]]:
    """The agents' and the tasks' documents, and the inputs' defaults."""
    document = read_yaml(path)
    agents, tasks = _Entries(str(path), {}), _Entries(str(path), {}, problems=document.problems)
    if (crew := validate(document, _CrewFile, unknown=[])) is None:
        agents.readable = tasks.readable = False
        return {"agents": agents, "tasks": tasks}, {}
    for key, value in document.data.items():
        if value and value != "sequential" and key not in (*_CrewFile.model_fields, *_NO_EFFECT):
            warnings.append(document.problem((key,), unused(key)))
    _add_agents(agents, crew, document, path.parent / "agents")
    for index, task in enumerate(crew.tasks):
        if (name := str(task.get("name") or f"task_{index + 1}")) in tasks.data:
            document.report(("tasks", index, "name"), "is taken by an earlier task. Rename one.")
        else:
            tasks.add(name, document, ("tasks", index), task)
    return {"agents": agents, "tasks": tasks}, crew.inputs or {}


def _add_agents(agents: _Entries, crew: _CrewFile, document: YamlDocument, folder: Path) -> None:
    files = {path.stem: path for suffix in _SUFFIXES[::-1] for path in folder.glob(f"*{suffix}")}
    for name, index in {name: index for index, name in enumerate(crew.agents)}.items():
        if name not in files:
            message = f"there is no agents/{name}.jsonc.{suggest(name, files)}"
            document.report(("agents", index), message)
            agents.readable = False
            continue
        source = read_yaml(files[name])
        if isinstance(source.data, dict):
            agents.add(name, source, (), source.data)
        else:
            if source.readable:
                source.report((), "must be an object with a role, a goal and a backstory.")
            agents.readable = False
        agents.problems += source.problems
