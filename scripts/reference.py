"""Write the manual's reference of Python names, commands and routes, from the code itself.

uv run python scripts/reference.py [FOLDER]
"""

import ast
import enum
import inspect
import itertools
import os
import re
import sys
import tempfile
import textwrap
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer.main

import crewyard
import crewyard.testing
from core.agent.crewai.batch import Batch, BatchProgress, BatchRow
from core.agent.crewai.user_agents import UserAgents
from core.agent.crewai.users import UserMemory
from core.runtime import cli

FOLDER = Path(__file__).parent.parent / "docs" / "reference"
NOTICE = "<!-- Written by scripts/reference.py. Edit the code's own texts, and run `make docs`. -->"
TOPICS = {
    "Crews": "create_crew Crew durable recorded load_crewai_template CrewAITemplate init_data",
    "Results": "RunResult ToolCall Citation Doubt Usage Budget Event",
    "Tools": "tool run_context RunContext ask_user",
    "Models": "Model ChatModel ModelRequest ModelReply ToolRequest",
    "Documents": "Knowledge think Thought",
    "Scenarios and the server": "create_app list_scenarios get_scenario validate_scenario "
    "ScenarioConfig ValidationResult",
    "Search and coding": "search asearch Shortlist CodingAssistant CodingResult",
}
# Their parts are the YAML's keys, which have a page of their own.
OPAQUE = ("CrewAITemplate", "ScenarioConfig")


def pages() -> dict[str, str]:
    made = {"python.md": _python(), "cli.md": _commands(), "http.md": _routes()}
    return {
        name: "\n\n".join([NOTICE, *filter(None, parts)]) + "\n" for name, parts in made.items()
    }


def _table(head: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    # GitHub and MkDocs do not agree on how to write a bar in a cell.
    cells = [
        [" ".join(c.split()).replace(" | ", " or ").replace("|", "/") for c in r] for r in rows
    ]
    head = list(head)
    lines = (f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *cells))
    return "\n".join(lines) if cells else ""


def _python() -> Iterator[str]:
    yield "# Python"
    yield "Import these from `crewyard`."
    left = set(crewyard.__all__)
    for topic, names in TOPICS.items():
        yield f"## {topic}"
        for name in names.split():
            left.remove(name)
            yield from _definition(_source_of(getattr(crewyard, name)))
    yield from ("## What a crew hands you", "These are never imported by name.")
    for kind in (UserAgents, UserMemory, Batch, BatchRow, BatchProgress):
        yield from _definition(_source_of(kind))
    yield "## Testing"
    yield "Import these from `crewyard.testing`."
    for name in crewyard.testing.__all__:
        yield from _definition(_source_of(getattr(crewyard.testing, name)))
    yield "## Errors"
    errors = [getattr(crewyard, name) for name in sorted(left)]
    assert all(issubclass(error, Exception) for error in errors), "Give each new name a topic."
    rows = (
        (f"`{e.__name__}`", f"`{e.__base__.__name__}`", getattr(e, "code", ""), e.__doc__)
        for e in errors
    )
    yield _table(("Class", "Is a", "`code`", "Meaning"), rows)


def _source_of(value: Any) -> Any:
    return ast.parse(inspect.getsource(inspect.unwrap(value))).body[0]


def _definition(node: Any) -> Iterator[str]:
    yield f"### `{node.name}`"
    if not isinstance(node, ast.ClassDef):
        yield from (_signature(node.name, node), *_docstring(node))
        return
    methods = [n for n in node.body if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)]
    if node.name != "Crew":
        yield from (_signature(node.name, n) for n in methods if n.name == "__init__")
    yield from _docstring(node)
    if node.name in OPAQUE:
        return
    properties = [n for n in methods if any("property" in ast.dump(d) for d in n.decorator_list)]
    fields = [
        (
            field.target.id,
            field.annotation,
            after.value.value if isinstance(after, ast.Expr) else "",
        )
        for field, after in itertools.pairwise([*node.body, None])
        if isinstance(field, ast.AnnAssign)
    ] + [(n.name, n.returns, ast.get_docstring(n) or "") for n in properties]
    rows = ((f"`{n}`", f"`{_type(kind)}`", text) for n, kind, text in fields if n[0] != "_")
    yield _table(("Field", "Type", "Notes"), rows)
    for method in methods:
        # One with no docstring is for Crewyard's own use.
        if method.name[0] != "_" and method not in properties and ast.get_docstring(method):
            text = "\n\n".join(_docstring(method)).strip()
            yield f"#### `{node.name}.{method.name}`"
            yield "" if text.startswith("Like `") else _signature(method.name, method)
            yield ("Async. " if isinstance(method, ast.AsyncFunctionDef) else "") + text


def _type(annotation: Any) -> str:
    if isinstance(annotation, ast.Subscript) and ast.unparse(annotation.value) == "Annotated":
        annotation = annotation.slice.elts[0]
    return annotation.value if isinstance(annotation, ast.Constant) else ast.unparse(annotation)


def _signature(name: str, function: Any) -> str:
    for argument in ast.walk(function.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    text = f"{name}({re.sub(r'^self(, )?', '', ast.unparse(function.args))})"
    if function.returns and (returns := _type(function.returns)):
        text += f" -> {returns}"
    return "```py\n" + textwrap.fill(text, 88, subsequent_indent="    ") + "\n```"


def _docstring(node: Any) -> Iterator[str]:
    text, _, arguments = (ast.get_docstring(node) or "").partition("\nArgs:\n")
    yield text.strip()
    found = re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", arguments, re.MULTILINE)
    yield _table(("Argument", "Meaning"), ((f"`{name}`", meaning) for name, meaning in found))


def _commands() -> Iterator[str]:
    found = dict(_leaves(typer.main.get_command(cli.app), "crewyard"))
    uses = [(_flag(p), p.help) for c in found.values() for p in c.params if p.opts[0][0] == "-"]
    common = {use for use in uses if uses.count(use) >= 4}
    yield "# Commands"
    yield (
        "Results go to stdout, and progress to stderr. The exit status is 0 when a run is done or "
        "paused, 1 when it failed, 2 for bad usage or configuration, and 130 after Ctrl-C."
    )
    yield "## Common options"
    yield _table(("Option", "Meaning"), sorted(common))
    for path, command in found.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        usage = (p.name.upper() if p.required else f"[{p.name.upper()}]" for p in arguments)
        yield from (f"## `{' '.join((path, *usage))}`", inspect.cleandoc(command.help or ""))
        listed = [p for p in command.params if p.help or p not in arguments]
        own = [p for p in listed if (_flag(p), p.help) not in common]
        yield _table(("Takes", "Meaning"), ((_flag(p), _meaning(p)) for p in own))
        if shared := [f"`{p.opts[0]}`" for p in listed if p not in own]:
            yield f"It {'also ' * bool(own)}takes {', '.join(shared)}."


def _leaves(command: Any, path: str) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield path, command
    for name, below in getattr(command, "commands", {}).items():
        yield from _leaves(below, f"{path} {name}")


def _flag(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return f"`{parameter.name.upper()}`"
    value = "" if parameter.is_flag else f" {parameter.metavar or _choices(parameter) or 'VALUE'}"
    return f"`{', '.join((*parameter.opts, *parameter.secondary_opts))}{value}`"


def _choices(parameter: Any) -> str:
    kind = parameter.type_descriptor.annotation
    values = [c.value for c in kind] if isinstance(kind, enum.EnumType) else typing.get_args(kind)
    return "|".join(value for value in values if isinstance(value, str))


def _meaning(parameter: Any) -> str:
    default = getattr(parameter.default, "value", parameter.default)
    has_default = type(default) in (str, int, float) and default != ""
    return f"{parameter.help or ''} {f'Default: `{default}`.' * has_default}"


def _routes() -> Iterator[str]:
    spec = crewyard.create_app().openapi()
    yield "# HTTP routes"
    yield (
        "These are the routes of [the server](../guides/server.md), which also describes them at "
        "`/openapi.json`. Required fields are in bold. Unknown fields in a body are refused, "
        "except under `/v1` and `/ag-ui`."
    )

    def resolved(schema: dict[str, Any]) -> dict[str, Any]:
        schema = schema.get("anyOf", [schema])[0]
        return spec["components"]["schemas"].get(schema.get("$ref", "").split("/")[-1], schema)

    def listed(names: Iterable[str], required: Iterable[str] = ()) -> str:
        return ", ".join(f"**`{n}`**" if n in required else f"`{n}`" for n in names)

    def fields(message: dict[str, Any], *, marked: bool) -> str:
        schema = resolved(next(iter(message.get("content", {}).values()), {}).get("schema", {}))
        if schema.get("title", "").startswith(("RunResult", "Shortlist")):
            name = schema["title"].partition("[")[0]
            return f"a [`{name}`](python.md#{name.lower()})"
        if "items" in schema:
            return f"a list, each with {listed(resolved(schema['items']).get('properties', ()))}"
        return listed(schema.get("properties", ()), schema.get("required", ()) if marked else ())

    for path, operations in spec["paths"].items():
        for method, route in operations.items():
            given = route.get("parameters", ())
            parts = {
                "Query": listed(
                    (p["name"] for p in given if p["in"] == "query"),
                    [p["name"] for p in given if p.get("required")],
                ),
                "Headers": listed(p["name"] for p in given if p["in"] == "header"),
                "Body": fields(route.get("requestBody", {}), marked=True),
                "Gives": fields(route["responses"].get("200", {}), marked=False),
            }
            yield from (f"## `{method.upper()} {path}`", route.get("description", ""))
            yield "\n".join(f"- {name}: {text}" for name, text in parts.items() if text)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else FOLDER
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(CREWYARD_HOME=home, CREWYARD_DATABASE_URL="", CREWYARD_CONFIG_DIR="")
        for page, content in pages().items():
            (folder / page).write_text(content, "utf-8")
