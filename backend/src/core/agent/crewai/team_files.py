"""An application's `agents.yaml` and `tasks.yaml`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from ...config.folder import config_file
from ...config.placeholders import names_in
from ...config.schema import Section, Text, load, suggest
from ...config.yaml_reader import YamlDocument, read_yaml
from ...errors import ConfigError, Problem
from .template import AGENT_TEXTS, TASK_TEXTS

Inputs = Mapping[str, Collection[str]]
"""The tasks that an application needs, each with the placeholders that it fills."""


class TeamAgent(Section):
    role: Text
    goal: Text
    backstory: Text
    llm: Text | None = None
    """This agent's model, as provider/model."""
    max_iter: Annotated[PositiveInt, Field(le=1000)] = 10
    """The most rounds of tool calls in one task."""


class TeamTask(Section):
    description: Text
    expected_output: Text | None = None
    agent: Text


def read_team(
    config_dir: Path | None, folder: str, inputs: Inputs
) -> tuple[dict[str, TeamAgent], dict[str, TeamTask], YamlDocument]:
    """The checked YAML, with no model. What the user's files leave out comes from the package, so
    that they stay valid when a later release adds a task."""
    agents, tasks = dict[str, TeamAgent](), dict[str, TeamTask]()
    files: dict[tuple[str, str], YamlDocument] = {}
    for root in dict.fromkeys((None, config_dir)):
        for kind, shape, found in (("agents", TeamAgent, agents), ("tasks", TeamTask, tasks)):
            document = read_yaml(config_file(root, f"{folder}/{kind}.yaml"))
            own: dict[str, Any] = load(document, dict[str, shape])
            found.update(own)
            files |= {(kind, name): document for name in (*own, "")}
    if problems := list(dict.fromkeys(_faults(agents, tasks, files, inputs))):
        raise ConfigError(problems)
    return agents, tasks, files["agents", ""]


def _faults(
    agents: Mapping[str, TeamAgent],
    tasks: Mapping[str, TeamTask],
    files: Mapping[tuple[str, str], YamlDocument],
    inputs: Inputs,
) -> Iterator[Problem]:
    for name in inputs.keys() - tasks.keys():
        yield files["tasks", ""].problem((name,), "this task is missing.")
    for name, task in tasks.items():
        file = files["tasks", name]
        if name not in inputs:
            yield file.problem((name,), f"no such task is used.{suggest(name, inputs)}")
        elif task.agent not in agents:
            message = f'no agent "{task.agent}".{suggest(task.agent, agents)}'
            yield file.problem((name, "agent"), message)
        else:
            yield from _unfilled(file, name, task, TASK_TEXTS, inputs[name])
            file = files["agents", task.agent]
            yield from _unfilled(file, task.agent, agents[task.agent], AGENT_TEXTS, inputs[name])


def _unfilled(
    file: YamlDocument, name: str, section: Section, fields: Sequence[str], known: Collection[str]
) -> Iterator[Problem]:
    for field in fields:
        for gap in names_in(getattr(section, field) or ""):
            if gap not in known:
                fix = f"{suggest(gap, known)} Write {{{{{gap}}}}} for literal braces."
                yield file.problem((name, field), f"nothing fills {{{gap}}} here.{fix}")
