"""From a template to a blueprint: find each agent's model and each tool's code."""

import importlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...config.catalog import LLMCatalog, UserAgent
from ...config.origin import Origin
from ...config.schema import suggest
from ...errors import ConfigError, Problem, UsageError
from ...llm.registry import default_model_name, resolve_model
from ...llm.types import ChatModel
from ...tools import builtin
from ...tools.allowlist import ToolEntry
from ...tools.tool import Tool, as_tool
from . import adapter
from .references import not_allowed
from .template import AGENT_TEXTS, CrewAITemplate


# MERGED from agent.crewai.assembly: From a template to a blueprint: find each agent's model and each tool's code.
def choose_models(
    template: CrewAITemplate,
    catalog: LLMCatalog,
    forced: str | ChatModel | None,
    default: str | None,
) -> dict[str, ChatModel]:
    """`forced` is for every agent, unless a user agent's row names a model. `default` is for
    those that name none."""
    resolved: dict[str, ChatModel] = {}

    def named(name: str) -> ChatModel:
        return resolved.get(name) or resolved.setdefault(name, resolve_model(name, catalog))

    models, problems = {}, []
    for agent in template.working_agents:
        own, origin = template.agents[agent].llm, template.origins.get(f"agents.{agent}.llm")
        if forced is not None and not isinstance(forced, str):
            models[agent] = forced
        elif own and origin and (forced is None or origin.is_row):
            try:
                models[agent] = named(own)
            except UsageError as error:
                problems.append(origin.problem(f"{error} --model overrides it."))
        else:
            models[agent] = named(forced or default or default_model_name(catalog))
    if problems:
        raise ConfigError(problems)
    return models


def apply_user_agent(template: CrewAITemplate, row: UserAgent) -> CrewAITemplate:
    if faults := user_agent_faults(template, row):
        raise ConfigError(Origin.of_row(row, field).problem(text) for field, text in faults)
    values = {field: getattr(row, field) for field in (*AGENT_TEXTS, "tools")}
    changes = {k: v for k, v in {**values, "llm": row.model}.items() if v is not None}
    origins = {f"agents.{row.agent}.{field}": Origin.of_row(row, field) for field in changes}
    # A whole system prompt would hide the row's texts.
    shown = {"system_prompt": None} if changes.keys() & AGENT_TEXTS else {}
    agent = template.agents[row.agent].model_copy(update=changes | shown)
    agents = {**template.agents, row.agent: agent}
    return replace(template, agents=agents, origins={**template.origins, **origins})


def user_agent_faults(template: CrewAITemplate, row: UserAgent) -> list[tuple[str, str]]:
    """Each field at fault, with its message."""
    faults = [
        ("tools", not_allowed(name, list(template.tools)))
        for name in row.tools or ()
        if name not in template.tools
    ]
    if row.agent not in template.agents:
        faults.append(("agent", f'no agent "{row.agent}".{suggest(row.agent, template.agents)}'))
    return faults


def passed_tools(sources: Iterable[Any]) -> dict[str, Tool]:
    if callable(sources) or isinstance(sources, str):
        raise UsageError("tools must be a list, such as tools=[lookup_order].")
    tools = [as_tool(source) for source in sources]
    _require_distinct(tools)
    return {tool.name: tool for tool in tools}


def as_the_project_names_them(passed: dict[str, Tool], template: CrewAITemplate) -> dict[str, Tool]:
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
    ruled = {name: _ruled(name, tool, template.tools.get(name)) for name, tool in tools.items()}
    _require_distinct(ruled.values())
    return ruled


def listed_tools(template: CrewAITemplate, names: Iterable[str]) -> dict[str, Tool]:
    """Those of these tools that tools.yaml has code for, whether or not an agent names them."""
    listed = ((name, entry) for name in names if (entry := template.tools.get(name)))
    loaded = ((name, _load(template, name, entry), entry) for name, entry in listed)
    return {name: _ruled(name, tool, entry) for name, tool, entry in loaded if tool}


def import_object(path: str) -> Any:
    """`module:name`."""
    module, _, name = path.partition(":")
    if not (module and name):
        raise UsageError(f'cannot import "{path}": write it as module:name.')
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, SyntaxError, ValueError, TypeError) as error:
        unseen = isinstance(error, ModuleNotFoundError) and error.name == module.partition(".")[0]
        hint = ". Install it, or add its folder to PYTHONPATH." if unseen else ""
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
        return replace(as_tool(adapter.load("file_reader").file_reader(root)), idempotent=True)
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


def _ruled(name: str, tool: Tool, entry: ToolEntry | None) -> Tool:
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
