"""Everything that users' programs and files can rely on, as one fact a line.

Facts are worded so that a compatible change only adds some. To record the new ones:

    uv run python backend/tests/support/surface.py
"""

import dataclasses
import enum
import inspect
import os
import re
import tempfile
import typing
from functools import cached_property
from pathlib import Path

import typer.main
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel, TypeAdapter

import crewyard
import crewyard.testing
from core.agent.crewai import template_loader
from core.config.initial import init_data
from core.config.settings import Settings
from core.runtime import cli
from core.search.sources.listing import SourcesFile
from core.workbench.cases import CasesFile
from core.workbench.check import FORMATS

RECORD = Path(__file__).parent.parent / "promises" / "surface.txt"
NEEDS = " needs "

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_PLAIN = (str, int, float, bool, tuple, type(None))
_MADE_BY_US = (crewyard.Crew, crewyard.CrewAITemplate)
# Reachable from a public name, but only Crewyard calls them.
_INTERNAL = re.compile(
    r"(crewyard\.testing\.call returns|_Call|Tool\.|Origin|Output\.json_schema"
    r"|ModelReply\.(as_message|require_whole)|Snippet\.(about|short_ref)"
    r"|ScriptedModel\.(complete|price)|ScenarioConfig\.(model_post_init|origin|samples_path)"
    r"|CrewAITemplate\.(context_of|named_tools|needs_message|texts|wording|working_agents"
    r"|uses_crewai_executor))"
)
# What only the web app's own scripts ask for.
_PAGES_OWN = r"/web/(studio/|turns/.*/answer)"


def recorded():
    return set(RECORD.read_text("utf-8").splitlines())


def facts():
    names = (fact for fact in _python() if not _INTERNAL.match(fact))
    return {*names, *_commands(), *_routes(), *_files(), *_variables()}


def broken(promised, found):
    """What has gone, and what is newly required of a caller or a file. Requiring less is fine."""
    gone = [f"gone: {fact}" for fact in promised - found if NEEDS not in fact]
    new = [fact for fact in found - promised if NEEDS in fact and fact.split(NEEDS)[0] in promised]
    return sorted(gone + [f"new: {fact}" for fact in new])


def _python():
    seen = set()
    for module in (crewyard, crewyard.testing):
        for name in module.__all__:
            yield from _object(f"{module.__name__}.{name}", getattr(module, name), seen)
    for module, names in (
        (template_loader, ("CrewAITemplate", "load_crewai_template", "_default_static_root")),
        (init_data, ("_default_catalog_path",)),
        (cli, ("main",)),
    ):
        yield from (f"{module.__name__}.{name}" for name in names if hasattr(module, name))


def _object(path, value, seen):
    yield path
    if not inspect.isclass(value):
        yield from _function(path, value, seen)
    elif issubclass(value, Exception):
        yield from (f"{path} is a {base.__name__}" for base in value.__mro__[1:-3])
        yield from [f"{path} has the code {value.code}"] if hasattr(value, "code") else ()
    else:
        yield from _class(value, seen)


def _function(path, function, seen):
    signature = inspect.signature(function)
    parameters = [p for p in signature.parameters.values() if p.name != "self"]
    yield f"{path} is {'async' if inspect.iscoroutinefunction(function) else 'not async'}"
    for place, parameter in enumerate(parameters):
        yield f"{path} takes {parameter.name}"
        if parameter.kind in _POSITIONAL:
            yield f"{path} takes {parameter.name} as argument {place + 1}"
        if parameter.default is not parameter.empty:
            if isinstance(parameter.default, _PLAIN):
                yield f"{path} takes {parameter.name}={parameter.default!r}"
        elif parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{path}{NEEDS}{parameter.name}"
    if inspect.isclass(returned := signature.return_annotation) and _is_ours(returned):
        yield f"{path} returns {returned.__name__}"
    yield from _reached(returned, seen)


def _class(kind, seen):
    if kind in seen:
        return
    seen.add(kind)
    name = kind.__name__
    if issubclass(kind, BaseModel):
        fields = {key: field.annotation for key, field in kind.model_fields.items()}
    elif dataclasses.is_dataclass(kind):
        fields = {field.name: field.type for field in dataclasses.fields(kind)}
    else:
        fields = {}
        if kind not in _MADE_BY_US and name in (*crewyard.__all__, *crewyard.testing.__all__):
            yield name
            yield from _function(name, kind, seen)
    for field, annotation in fields.items():
        yield f"{name}.{field}"
        yield from (f"{name}.{field} may be {value!r}" for value in _literals(annotation))
        # A template's parts are the YAML's keys, which are pinned as such.
        yield from () if kind in _MADE_BY_US else _reached(annotation, seen)
    for base in getattr(kind, "__orig_bases__", ()):
        for argument in typing.get_args(base):
            yield from _reached(argument, seen)
    for owner in filter(_is_ours, kind.__mro__):
        for member, value in vars(owner).items():
            if member.startswith("_") or member in fields:
                continue
            if inspect.isfunction(value):
                yield from _object(f"{name}.{member}", value, seen)
            elif isinstance(value, property | cached_property):
                yield f"{name}.{member}"
                if kind is crewyard.Crew:
                    yield from _reached(inspect.signature(value.fget).return_annotation, seen)


def _reached(annotation, seen):
    """The types that a caller is handed, whether or not they can be imported."""
    if inspect.isclass(kind := typing.get_origin(annotation) or annotation) and _is_ours(kind):
        yield from _class(kind, seen)
    for argument in typing.get_args(annotation):
        yield from _reached(argument, seen)


def _literals(annotation):
    arguments = typing.get_args(annotation)
    if typing.get_origin(annotation) is typing.Literal:
        return arguments
    return [value for argument in arguments for value in _literals(argument)]


def _is_ours(kind):
    return kind.__module__.startswith("core.")


def _commands(command=None, path="$ crewyard"):
    command = command or typer.main.get_command(cli.app)
    yield path
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(subcommand, f"{path} {name}")
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            names = [f"<{parameter.name}>"]
        else:
            value = "" if parameter.is_flag else " VALUE..." if parameter.multiple else " VALUE"
            names = [f"{flag}{value}" for flag in (*parameter.opts, *parameter.secondary_opts)]
        yield from (f"{path} {name}" for name in names)
        kind = parameter.type_descriptor.annotation
        choices = [c.value for c in kind] if isinstance(kind, enum.EnumType) else _literals(kind)
        yield from (f"{path} {names[0]} may be {choice}" for choice in choices)
        yield from [f"{path}{NEEDS}{names[0]}"] if parameter.required else ()


def _routes():
    app = crewyard.create_app()
    for route in iter_route_contexts(app.routes):
        if not re.match(_PAGES_OWN, path := route.path):
            yield from (f"{method} {path}" for method in route.methods or ["GET"])
    spec, seen = app.openapi(), set()
    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            for parameter in operation.get("parameters", ()):
                name = f"{parameter['in']} {parameter['name']}"
                yield f"{route} takes the {name}"
                yield from [f"{route}{NEEDS}the {name}"] if parameter.get("required") else ()
            for content in operation.get("requestBody", {}).get("content", {}).values():
                yield from _keys(f"{route} body", content["schema"], spec)
            for status, response in operation["responses"].items():
                for content in response.get("content", {}).values() if status < "3" else ():
                    schema = content.get("schema", {})
                    # A shape that several routes give is spelled out once.
                    name = schema.get("$ref", "").rpartition("/")[2]
                    yield f"{route} gives {status} {name}".rstrip()
                    if name not in seen:
                        seen |= {name} - {""}
                        subject = f"JSON {name}" if name else f"{route} {status}"
                        yield from (f for f in _keys(subject, schema, spec) if NEEDS not in f)


def _files():
    others = {
        "scenarios/*.yaml": crewyard.ScenarioConfig,
        "cases.yaml": CasesFile,
        "knowledge_sources.json": SourcesFile,
    }
    for name, shape in (FORMATS | others).items():
        schema = TypeAdapter(shape).json_schema()
        yield from _keys(f"file {name}", schema, schema)


def _keys(path, schema, root, within=()):
    """Of a JSON Schema: the keys, the choices, and which keys are required."""
    yield path
    if reference := schema.get("$ref"):
        target = root
        for part in reference.split("/")[1:]:
            target = target[part]
        yield from () if reference in within else _keys(path, target, root, (*within, reference))
    choices = schema.get("enum") or ([schema["const"]] if "const" in schema else ())
    yield from (f"{path} may be {value!r}" for value in choices)
    yield from (f"{path}{NEEDS}{key}" for key in schema.get("required", ()))
    parts = [(f"{path} .{key}", value) for key, value in schema.get("properties", {}).items()]
    parts += [(path, option) for option in (*schema.get("anyOf", ()), *schema.get("oneOf", ()))]
    parts += [(f"{path} *", schema.get(key)) for key in ("items", "additionalProperties")]
    for name, part in parts:
        yield from _keys(name, part, root, within) if isinstance(part, dict) else ()


def _variables():
    return (f"variable CREWYARD_{name.upper()}" for name in Settings.model_fields)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(CREWYARD_HOME=home, CREWYARD_DATABASE_URL="", CREWYARD_CONFIG_DIR="")
        now = facts()
    if faults := broken(recorded(), now):
        raise SystemExit("\n".join(["Nothing was recorded, as this breaks a promise:", *faults]))
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(now)), "utf-8")
