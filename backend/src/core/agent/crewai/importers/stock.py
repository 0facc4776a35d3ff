"""What a plain CrewAI project's YAML may hold that ours may not. Each change is a warning."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ....config.yaml_reader import YamlDocument
from ....errors import Problem
from ....tools.allowlist import ToolsFile
from ..schema import WorkflowFile

KEPT_BY_EXEC = " To lose nothing, run the project's own entry point with: crewyard exec"
LLM_SETTINGS = {name: name for name in ("temperature", "reasoning_effort", "seed", "max_tokens")}
LLM_SETTINGS |= {"max_completion_tokens": "max_tokens"}
"""The arguments of CrewAI's `LLM` that an agent has keys for."""

# CrewAI's own keys, which must not be taken for misspellings of ours.
_CREWAI_KEYS = ("output_json", "output_pydantic", "max_rpm", "max_retry_limit")
_SHAPED = " Ask for JSON in expected_output, and validate the task's text in result.outputs."
_INSTEAD = {
    "output_json": _SHAPED,
    "output_pydantic": _SHAPED,
    "knowledge_sources": " Give the files with --docs or knowledge=.",
    "memory": " Runs with one session_id share their history.",
    "human_input": " A tool with approval=True pauses for a person.",
    "process": " Tasks run in order. An agent with allow_delegation hands work to the others.",
    "tasks": " List the tasks under steps in a workflow.yaml beside tasks.yaml.",
}


def set_aside_foreign_files(documents: dict[str, YamlDocument], warnings: list[Problem]) -> None:
    """A project may have a `tools.yaml` or a `workflow.yaml` for purposes of its own."""
    for name, shape in (("tools", ToolsFile), ("workflow", WorkflowFile)):
        document = documents.get(name)
        data = document and document.data
        if (
            document
            and data
            and not (isinstance(data, dict) and data.keys() & shape.model_fields.keys())
        ):
            warnings.append(document.problem((), "is not in Crewyard's format, and is not used."))
            del documents[name]


def simplify_entry(document: YamlDocument, key: str) -> Iterator[Problem]:
    """Rewrite an agent or a task, in place, into the shapes that we read."""
    entry = document.data[key]
    if isinstance(entry.get("llm"), dict):
        yield from _simplify_llm(document, key)
    if isinstance(tools := entry.get("tools"), str):
        entry["tools"] = [name.strip() for name in tools.split(",") if name.strip()]
    elif isinstance(tools, list):
        entry["tools"] = [_tool_name(tool) for tool in tools]
    if rules := entry.pop("guardrails", None):
        entry["guardrail"] = rules  # as in CrewAI, these win
        document.lines[key, "guardrail"] = document.line((key, "guardrails"))
    given = entry.get("guardrail")
    listed = given if isinstance(given, list) else [given]
    if functions := list(filter(None, map(_function_name, listed))):
        entry["guardrail"] = [rule for rule in listed if not _function_name(rule)] or None
    for name in functions:
        message = f'"{name}" names a Python function, which is not run. Write the rule in words.'
        yield document.problem(
            (key, "guardrails" if rules else "guardrail"), message + KEPT_BY_EXEC
        )


def _simplify_llm(document: YamlDocument, key: str) -> Iterator[Problem]:
    entry = document.data[key]
    others = dict(entry["llm"])
    entry["llm"] = model = others.pop("model", None)
    if model and (provider := others.pop("provider", None)):
        entry["llm"] = f"{provider}/{str(model).removeprefix(f'{provider}/')}"
    for name in [name for name in others if LLM_SETTINGS.get(name)]:
        entry.setdefault(setting := LLM_SETTINGS[name], others.pop(name))
        document.lines.setdefault((key, setting), document.line((key, "llm")))
    if not model:
        yield document.problem((key, "llm"), "names no model, so the default one is used.")
    elif others:
        message = f"{', '.join(others)} cannot be taken over.{KEPT_BY_EXEC}"
        yield document.problem((key, "llm"), message)


def _function_name(rule: object) -> object:
    if isinstance(rule, dict):
        return rule.get("python")
    return isinstance(rule, str) and re.fullmatch(r"[\w.]+", rule, re.ASCII) and rule


def as_unused(problem: Problem) -> Problem:
    """Turn the error about an unknown key into a warning."""
    _, asks, guess = problem.message.partition(" Did you mean")
    hint = "" if problem.field.endswith(_CREWAI_KEYS) else asks + guess
    return replace(problem, message=unused(problem.field.rpartition(".")[2], hint))


def unused(key: str, hint: str = "") -> str:
    return f"Crewyard does not use this key.{_INSTEAD.get(key, '')}{hint}{KEPT_BY_EXEC}"


def _tool_name(tool: object) -> object:
    return tool.get("name") or next(iter(tool)) if isinstance(tool, dict) and tool else tool
