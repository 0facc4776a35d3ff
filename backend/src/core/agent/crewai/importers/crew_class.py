"""What a CrewAI project sets in its `@CrewBase` class, and not in YAML. It is read, never run.

A plain value is taken over as if the YAML had it. Everything else is a warning.
"""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ....config.yaml_reader import YamlDocument
from ....errors import Problem, UsageError
from ....util.text import read_text
from ..schema import AgentConfig, TaskConfig, leaves_folder
from .stock import KEPT_BY_EXEC, LLM_SETTINGS, unused

MAX_SOURCE_BYTES = 2**20

_SHAPES = {
    "agents": (AgentConfig, {"role": "-", "goal": "-", "backstory": "-"}),
    "tasks": (TaskConfig, {"description": "-"}),
}
_USUAL = ("agents=self.agents", "tasks=self.tasks", "process=Process.sequential")
_UNKNOWN = object()


@dataclass(frozen=True)
class _Method:
    kind: str
    """`agents`, `tasks`, or what else its decorator makes of it."""
    key: str
    """The name of its entry in the YAML."""
    line: int
    keywords: list[ast.keyword]


def take_from_class(folder: Path, documents: dict[str, YamlDocument]) -> list[Problem]:
    """Change the agents' and tasks' documents in place, and return the warnings."""
    readable = all(isinstance(documents[name].data, dict) for name in _SHAPES)
    folder = folder if folder.name == "config" else folder.resolve()
    sources = folder.parent.glob("*.py") if readable and folder.name == "config" else ()
    for path in sorted(sources, key=lambda path: (path.name != "crew.py", path)):
        try:
            text = read_text(path, MAX_SOURCE_BYTES)
            if "@CrewBase" in text:
                with warnings.catch_warnings(action="ignore"):
                    return list(_ClassReader(str(path), ast.parse(text), documents).read())
        except (UsageError, SyntaxError, ValueError, RecursionError, MemoryError):
            message = "cannot be read as Python, so whatever it sets for the crew is left out."
            return [Problem(str(path), 1, "", message + KEPT_BY_EXEC)]
    return []


class _ClassReader:
    def __init__(self, file: str, tree: ast.Module, documents: dict[str, YamlDocument]) -> None:
        self._file, self._documents = file, documents
        functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
        self._functions = {function.name: function for function in functions}
        self._methods = {n: method for n, f in self._functions.items() if (method := _method(f))}
        self._made_by = {
            name: node.value
            for node in ast.walk(tree)
            if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call)
            if (name := _name(node.targets[0]))
        }

    def read(self) -> Iterator[Problem]:
        for name, method in self._methods.items():
            if method.kind == "crew":
                odd = (k for k in method.keywords if ast.unparse(k) not in _USUAL)
                yield from (self._problem(k, name, unused(k.arg or "")) for k in odd)
            elif method.kind not in _SHAPES:
                message = f"is not run. Call it around the run.{KEPT_BY_EXEC}"
                yield Problem(self._file, method.line, name, message)
            elif isinstance(self._documents[method.kind].data.get(method.key), dict):
                yield from self._take(name, method)
            else:
                message = f"has no entry in {method.kind}.yaml, and is left out. Add one."
                yield Problem(self._file, method.line, name, message + KEPT_BY_EXEC)
        yield from self._put_tasks_in_order()

    def _take(self, name: str, method: _Method) -> Iterator[Problem]:
        document, (shape, required) = self._documents[method.kind], _SHAPES[method.kind]
        entry = document.data[method.key]
        for keyword in self._with_llm_unpacked(method, entry):
            field, value = keyword.arg or "", self._value(keyword)
            if field not in shape.model_fields:
                yield self._problem(keyword, name, unused(field))
            elif entry.get(field) is not None:
                if entry[field] != value:
                    yield self._problem(keyword, name, f"{method.kind}.yaml sets it too, and wins.")
            elif _fits(shape, required | {field: value}):
                entry[field] = value
                document.lines.setdefault((method.key, field), document.line((method.key,)))
            else:
                message = f"cannot be taken over from Python. Set it in {method.kind}.yaml."
                yield self._problem(keyword, name, message + KEPT_BY_EXEC)

    def _with_llm_unpacked(self, method: _Method, entry: dict[str, Any]) -> Iterator[ast.keyword]:
        """An `LLM(...)` gives an agent's `llm` and its settings. The YAML may name its method."""
        keywords, named = method.keywords, entry.get("llm")
        function = self._functions.get(named) if isinstance(named, str) else None
        if function and "llm" in map(_name, function.decorator_list):
            del entry["llm"]
            given = ast.copy_location(ast.keyword("llm", ast.Name(function.name)), function)
            keywords = [*keywords, *([] if "llm" in (k.arg for k in keywords) else [given])]
        for keyword in keywords:
            if keyword.arg != "llm" or (made := self._llm_call(keyword.value)) is None:
                yield keyword
                continue
            model = [k.value for k in made.keywords if k.arg == "model"] or made.args or [made]
            yield ast.copy_location(ast.keyword("llm", model[0]), made)
            for each in (k for k in made.keywords if k.arg not in ("model", "api_key")):
                field = LLM_SETTINGS.get(each.arg or "", f"llm.{each.arg}")
                yield ast.copy_location(ast.keyword(field, each.value), each)

    def _llm_call(self, node: ast.expr) -> ast.Call | None:
        source = self._functions.get(_name(node)) or self._made_by.get(_name(node), node)
        calls = [n for n in ast.walk(source) if isinstance(n, ast.Call) and _name(n) == "LLM"]
        return calls[0] if len(calls) == 1 else None

    def _value(self, keyword: ast.keyword) -> Any:
        node = keyword.value
        items = node.elts if isinstance(node, ast.List | ast.Tuple) else None
        if keyword.arg == "agent":
            return self._key_of(node)
        if keyword.arg == "context" and items is not None:
            return [self._key_of(item) for item in items]
        if keyword.arg == "tools" and items is not None:
            return [_name(self._made_by.get(_name(item), item)) or _UNKNOWN for item in items]
        return node.value if isinstance(node, ast.Constant) else _UNKNOWN

    def _key_of(self, node: ast.expr) -> Any:
        method = self._methods.get(_name(node))
        known = (
            method and method.kind in _SHAPES and method.key in self._documents[method.kind].data
        )
        return method.key if method and known else _UNKNOWN

    def _put_tasks_in_order(self) -> Iterator[Problem]:
        """CrewAI runs them in the order of their methods."""
        document = self._documents["tasks"]
        tasks = document.data
        order = [m.key for m in self._methods.values() if m.kind == "tasks" and m.key in tasks]
        for key in (key for key in tasks if order and key not in order):
            message = f"runs, though {Path(self._file).name} has no @task for it."
            yield document.problem((key,), message)
        document.data = {key: tasks[key] for key in (*order, *tasks)}

    def _problem(self, keyword: ast.keyword, method: str, message: str) -> Problem:
        return Problem(self._file, keyword.lineno, f"{method}.{keyword.arg or '**'}", message)


def _method(function: ast.FunctionDef) -> _Method | None:
    kinds = {"agent": "agents", "task": "tasks", "crew": "crew"}
    kinds |= {name: name for name in ("before_kickoff", "after_kickoff")}
    if not (
        kind := next((kinds[n] for d in function.decorator_list if (n := _name(d)) in kinds), "")
    ):
        return None
    calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
    made = next((c for c in calls if _name(c).endswith(("Agent", "Task", "Crew"))), None)
    keywords, key = made.keywords if made else [], function.name
    for keyword in (k for k in keywords if k.arg == "config"):
        if isinstance(at := getattr(keyword.value, "slice", None), ast.Constant):
            key = str(at.value)
    settings = [k for k in keywords if k.arg not in ("config", "verbose", "name")]
    return _Method(kind, key, function.lineno, settings)


def _name(node: ast.AST) -> str:
    """`b` for each of `b`, `a.b` and `a.b()`."""
    if isinstance(node, ast.Call):
        return _name(node.func)
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _fits(shape: type[AgentConfig | TaskConfig], values: dict[str, Any]) -> bool:
    try:
        entry = shape.model_validate(values)
    except ValidationError:
        return False
    return not leaves_folder(getattr(entry, "output_file", None) or "")
