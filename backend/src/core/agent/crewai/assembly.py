"""Resolve a template: apply a scenario, and find its models and tools' code."""

import importlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from ...config.placeholders import literal
from ...errors import ConfigError, Problem, UsageError
from ...scenarios.loader import ScenarioConfig
from ...tools import builtin
from ...tools.allowlist import ToolEntry
from ...tools.tool import Tool, as_tool
from . import adapter
from .schema import AnswerCheck
from .template import CrewAITemplate


def apply_scenario(template: CrewAITemplate, scenario: ScenarioConfig) -> CrewAITemplate:
    """The scenario's agent takes the place of the general execution step's. An organization step
    writes the reply, so it is held to the same instructions. Its texts have no placeholders."""
    given = scenario.agent
    if (general := template.workflow.general_step) is None:
        message = "needs a crew with an execution step for questions."
        raise ConfigError([scenario.origin("agent").problem(message)])
    name = general.agent
    instructions = "\n".join(f"- {line}" for line in given.instructions)
    system_prompt = (given.system_prompt or "").strip()
    texts = {"role": given.role, "goal": given.goal, "backstory": instructions or given.goal}
    agent = template.agents[name].model_copy(
        update={
            **{field: literal(text) for field, text in texts.items()},
            "system_prompt": literal(system_prompt) or None,
            "tools": tuple(tool for tool in scenario.tools if tool in template.tools),
        }
    )
    origins = {
        f"agents.{name}.role": scenario.origin("agent", "role"),
        f"agents.{name}.goal": scenario.origin("agent", "goal"),
        f"agents.{name}.backstory": scenario.origin("agent", "instructions"),
        f"agents.{name}.system_prompt": scenario.origin("agent", "system_prompt"),
        f"agents.{name}.tools": scenario.origin("tools"),
        "workflow.rules": scenario.origin(
            "agent", "system_prompt" if system_prompt else "instructions"
        ),
        "workflow.output": scenario.origin(
            "output", "schema" if scenario.output.json_schema else "type"
        ),
    }
    changes = {
        "rules": system_prompt or instructions or None,
        "output": scenario.output.type,
        "output_schema": scenario.output.json_schema,
    }
    return replace(
        template,
        agents={**template.agents, name: agent},
        workflow=template.workflow.model_copy(update=changes),
        origins={**template.origins, **origins},
    )


def with_user_memory(template: CrewAITemplate) -> CrewAITemplate:
    return replace(template, workflow=template.workflow.model_copy(update={"user_memory": True}))


def checked_answer_check(given: Any) -> AnswerCheck | None:
    if given is not None and given not in (known := get_args(AnswerCheck)):
        raise UsageError(f"answer_check must be one of {', '.join(known)}, not {given!r}.")
    return given


def passed_tools(sources: Iterable[Any]) -> dict[str, Tool]:
    if callable(sources) or isinstance(sources, str):
        raise UsageError("tools must be a list, such as tools=[lookup_order].")
    tools = [as_tool(source) for source in sources]
    _require_distinct(tools)
    return {tool.name: tool for tool in tools}


def match_project_tools(passed: dict[str, Tool], template: CrewAITemplate) -> dict[str, Tool]:
    """A CrewAI project knows a tool by its class or function, and seldom by the name that models
    see. Unmatched, it would go to every task."""

    def bare(name: str) -> str:
        return "".join(filter(str.isalnum, name.lower()))

    tools, named = dict(passed), template.named_tools
    for name in (name for name in named if template.stock and name not in passed and bare(name)):
        free = (tool for tool in tools.values() if tool.name not in named)
        fitting = [t for t in free if bare(name) in (bare(t.name), bare(t.python_name))]
        if len(fitting) == 1:
            tools[name] = replace(tools.pop(fitting[0].name), name=name)
    return tools


def gather_tools(template: CrewAITemplate, known: Mapping[str, Tool]) -> dict[str, Tool]:
    """The tools passed in code, and those that agents and tasks name, under tools.yaml's rules."""
    tools, problems = dict(known), list[Problem]()
    for name, named_at in template.named_tools.items():
        entry = template.tools.get(name)
        try:
            if name not in tools and entry and (loaded := _load(template, name, entry)):
                tools[name] = loaded
        except UsageError as error:
            problems.append(template.origins[f"tools.{name}"].problem(str(error)))
            continue
        if name not in tools and (entry or not template.stock):
            message = (
                f'the tool "{name}" has no code. Pass it to create_crew(tools=...), '
                'or give it "python: module:name" in tools.yaml.'
            )
            problems.append(named_at.problem(message))
    if problems:
        raise ConfigError(problems)
    with_rules = {
        name: _with_rules(name, tool, template.tools.get(name)) for name, tool in tools.items()
    }
    _require_distinct(with_rules.values())
    return with_rules


def listed_tools(template: CrewAITemplate, names: Iterable[str]) -> dict[str, Tool]:
    """The named tools that tools.yaml has code for, whether or not an agent names them."""
    listed = ((name, entry) for name in names if (entry := template.tools.get(name)))
    loaded = ((name, _load(template, name, entry), entry) for name, entry in listed)
    return {name: _with_rules(name, tool, entry) for name, tool, entry in loaded if tool}


def import_object(path: str) -> Any:
    """The object that `module:name` names."""
    module, _, name = path.partition(":")
    if not (module and name):
        raise UsageError(f'cannot import "{path}": write it as module:name.')
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, SyntaxError, ValueError, TypeError) as error:
        unseen = isinstance(error, ModuleNotFoundError) and error.name == module.partition(".")[0]
        hint = ". Install it, or add its folder to PYTHONPATH." if unseen else ""
        if module.startswith("crewai_tools") and isinstance(error, ImportError):
            hint = '. For a version that matches your CrewAI: pip install "crewai-tools>=1"'
        raise UsageError(f'cannot import "{path}": {error}{hint}') from error


def reader_root(template: CrewAITemplate, name: str) -> Path:
    root = _folder_of(template, name) / Path(template.tools[name].root or "").expanduser()
    if not root.is_dir():
        raise UsageError(
            f'there is no folder "{root.resolve()}". The path is relative to this file.'
        )
    return root.resolve()


def _folder_of(template: CrewAITemplate, name: str) -> Path:
    return Path(template.origins[f"tools.{name}"].file).parent.absolute()


def _load(template: CrewAITemplate, name: str, entry: ToolEntry) -> Tool | None:
    if entry.builtin == "read_file":
        root = reader_root(template, name)
        return replace(as_tool(builtin.file_reader(root)), idempotent=True)
    if entry.builtin:
        function = getattr(builtin, entry.builtin)
        return replace(as_tool(function), idempotent=True)
    if entry.python:
        # It may import CrewAI's tools, which would otherwise load a .env into the process.
        with adapter.host_preserved():
            found = import_object(entry.python)
        return as_tool(found() if isinstance(found, type) and hasattr(found, "run") else found)
    if entry.mcp:
        from ...tools.mcp import mcp_tool

        server, folder = template.mcp_servers[entry.mcp], _folder_of(template, name)
        return mcp_tool(entry.mcp, server, folder, entry.mcp_name or name)
    return None


def _with_rules(name: str, tool: Tool, entry: ToolEntry | None) -> Tool:
    """YAML can add an approval, but never take away one that the code asks for."""
    if entry is None:
        return tool
    return replace(
        tool,
        name=name,
        description=entry.description or tool.description,
        approval=entry.approval or tool.approval,
        idempotent=entry.idempotent or tool.idempotent,
        timeout=tool.timeout or entry.timeout,
        max_output_chars=entry.max_output_chars,
    )


def _require_distinct(tools: Iterable[Tool]) -> None:
    for name, count in Counter(tool.wire_name for tool in tools).items():
        if count > 1:
            raise UsageError(f'Two tools are named "{name}". Rename one with tool(..., name=...).')
