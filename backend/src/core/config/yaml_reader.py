"""The one YAML reader: it keeps each value's line, and collects problems instead of raising."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from ..errors import Problem, UsageError
from ..util.text import read_text

MAX_BYTES = 2 * 2**20
MAX_DEPTH = 40
MAX_VALUES = 200_000
MAX_EXPANDED_CHARACTERS = 20 * 2**20

Key = tuple[str | int, ...]
"""The path to a value: `("execution", "tools", 0)`."""

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TOO_DEEP = f"nested deeper than {MAX_DEPTH} levels"
_TAG = "tag:yaml.org,2002:"
# YAML 1.1 takes 010 for 8 and 1:30 for 90. As text, the first is 10 and the second is refused.
_ODD_NUMBER = re.compile(r"^[-+]?0[\d_]+$|:|^.{100}")
_JSON_PART = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|//.*|/\*(?s:.*?)(?:\*/|\Z)|\t')
_HINTS = (
    ("cannot start any token", "Indent with spaces, and quote a value that starts with a symbol."),
    ("tab character", "Indent with spaces, not tabs."),
    ("mapping values are not allowed", 'Quote a value that holds ": ", or check the indentation.'),
    ("expected ':'", 'Write "key: value", or indent this line if it goes on from the one above.'),
    ("control characters", "Remove the invisible character."),
    ("", "Check the indentation and the quotes around this line."),
)

_COMMON_TYPOS = (
    (r"\s*[a-z_]+：", 'the colon after the key is a full-width "：". Type ": ".'),
    (r"\s*\w+:[\xa0\u3000]", "the space after the colon is not a plain one. Type it again."),
    (r"\s*[a-z_]+:(?![^:]*:(?:\s|$))[^\s/:]", "the colon after the key needs a space after it."),
    (r"\s*\w+:\s+\{+\w+\}+\s*[^\s#}]", 'a value that starts with "{" must be in quotes.'),
    (r"```", "this is a Markdown fence. Remove the line."),
)


@dataclass
class YamlDocument:
    """A file's plain data. Where it could not be read, `readable` is false and `data` is None."""

    file: str
    data: Any = None
    readable: bool = True
    lines: dict[Key, int] = field(default_factory=dict)
    spellings: dict[Key, str] = field(default_factory=dict)
    """Numbers and booleans as they were typed, for fields that want text (`1.10`, `no`)."""
    problems: list[Problem] = field(default_factory=list)
    text: str = field(default="", repr=False)

    def line(self, key: Key) -> int:
        """The value's line, or that of the nearest thing that holds it."""
        while key and key not in self.lines:
            key = key[:-1]
        return self.lines.get(key, 1)

    def source_line(self, key: Key) -> str:
        return "".join(self._source_lines[self.line(key) - 1 : self.line(key)])

    @cached_property
    def _source_lines(self) -> list[str]:
        return self.text.split("\n")

    def problem(self, key: Key, message: str) -> Problem:
        return Problem(self.file, self.line(key), dotted(key), message)

    def report(self, key: Key, message: str) -> None:
        self.problems.append(self.problem(key, message))


def dotted(key: Key) -> str:
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in key).lstrip(".")


def read_yaml(path: Path) -> YamlDocument:
    try:
        text = read_text(path, MAX_BYTES)
    except UsageError as error:
        return _unreadable(str(path), 1, f"the file {error}")
    return parse_yaml(text, str(path), is_json=path.suffix.lower() in (".json", ".jsonc"))


def parse_yaml(text: str, file: str, *, is_json: bool = False) -> YamlDocument:
    text = _JSON_PART.sub(_as_yaml, text) if is_json else text
    document = YamlDocument(file, text=text)
    try:
        _check_limits(text)
        if (root := yaml.compose(text, _Loader)) is not None:
            document.data = _build(root, (), document)
    except _RefusedError as error:
        return _unreadable(file, error.mark.line + 1, error.message)
    except yaml.YAMLError as error:
        return _unreadable(file, *_describe(error, text, is_json))
    return document


def _as_yaml(part: re.Match[str]) -> str:
    """JSON is YAML, but for comments, tabs, and an emoji that is escaped as two surrogates."""
    if not part[0].startswith('"'):
        return "\n" * part[0].count("\n") + " "
    escapes = r"(?i)(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\."
    return re.sub(
        escapes, lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], part[0]
    )


class _RefusedError(Exception):
    def __init__(self, mark: Any, message: str) -> None:
        self.mark, self.message = mark, message


def _unreadable(file: str, line: int, message: str) -> YamlDocument:
    return YamlDocument(file, readable=False, problems=[Problem(file, line, "", message)])


def _describe(error: yaml.YAMLError, text: str, is_json: bool) -> tuple[int, str]:
    if isinstance(error, yaml.MarkedYAMLError):
        what = error.problem or "cannot be parsed"
        if "nesting depth" in what:  # the scanner reads ahead, and may meet its own limit first
            return error.problem_mark.line + 1 if error.problem_mark else 1, _TOO_DEEP
        begun = "expected ':'" in what or "end of stream" in what
        mark = (error.context_mark if begun else None) or error.problem_mark
        line = mark.line + 1 if mark else 1
    else:
        what = "control characters are not allowed"
        found = re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
        line = text.count("\n", 0, found.start() if found else 0) + 1
    if is_json:
        return line, f"invalid JSON: {what}. Check the commas and quotes here, and just above."
    hint = next(hint for sign, hint in _HINTS if sign in what)
    if "another document" in what:
        what, hint = "a second document begins here", 'Remove the "---".'
    # The parser often notices a typo only on the line after it.
    lines = text.split("\n")
    for number in (line - 1, line):
        for typo, fix in _COMMON_TYPOS if 0 < number <= len(lines) else ():
            if re.match(typo, lines[number - 1]) and "second document" not in what:
                return number, f"invalid YAML: {fix}"
    return line, f"invalid YAML: {what}. {hint}"


def _check_limits(text: str) -> None:
    """Measure the data as its aliases would expand it, before anything recurses over it."""
    values = characters = 0
    open_nodes: list[tuple[str | None, int, int]] = []
    deepest = [0]  # for each open collection, the depth of what it holds so far
    anchors: dict[str | None, tuple[int, int, int]] = {}
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, values, characters))
            deepest.append(0)
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = open_nodes.pop()
            depth = deepest.pop() + 1
            deepest[-1] = max(deepest[-1], depth)
            anchors[anchor] = (values - values_before, characters - characters_before, depth)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = (1, len(event.value), 0)
            values, characters = values + 1, characters + len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors or any(event.anchor == n[0] for n in open_nodes):
                raise _RefusedError(
                    event.start_mark,
                    f'"*{event.anchor}" refers to no finished anchor. Quote it if it is text.',
                )
            more_values, more_characters, depth = anchors[event.anchor]
            values, characters = values + more_values, characters + more_characters
            deepest[-1] = max(deepest[-1], depth)
        if len(open_nodes) + deepest[-1] > MAX_DEPTH:
            raise _RefusedError(event.start_mark, _TOO_DEEP)
        if values > MAX_VALUES or characters > MAX_EXPANDED_CHARACTERS:
            raise _RefusedError(
                event.start_mark,
                f"the file expands to more than {MAX_VALUES:,} values "
                f"or {MAX_EXPANDED_CHARACTERS // 2**20} MB of text",
            )


def _build(node: yaml.Node, key: Key, document: YamlDocument) -> Any:
    if not node.tag.startswith(_TAG) or node.tag.startswith(_TAG + "python"):
        raise _RefusedError(node.start_mark, 'tags are not supported. Quote text that starts "!".')
    if isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            document.lines[(*key, index)] = item.start_mark.line + 1
        return [_build(item, (*key, i), document) for i, item in enumerate(node.value)]
    if isinstance(node, yaml.MappingNode):
        return _build_mapping(node, key, document)
    kind = node.tag.removeprefix(_TAG)
    if kind == "null":
        return None
    if kind in ("bool", "int", "float") and not _ODD_NUMBER.search(node.value):
        constructor = yaml.constructor.SafeConstructor()
        try:
            value = constructor.construct_object(node)
        except (ValueError, KeyError, IndexError):
            return node.value
        document.spellings[key] = node.value
        return value
    return node.value


def _build_mapping(node: yaml.MappingNode, key: Key, document: YamlDocument) -> dict[str, Any]:
    result: dict[str, Any] = {}
    own: dict[str, int] = {}
    for name_node, value in node.value:
        if not isinstance(name_node, yaml.ScalarNode):
            raise _RefusedError(
                name_node.start_mark, 'a key must be text. Quote a value that starts with "{".'
            )
        name, line = name_node.value, name_node.start_mark.line + 1
        if name_node.tag == _TAG + "merge":
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                _merge(source, key, document, result)
        elif name in own:
            message = f"duplicate key, first on line {own[name]}. Remove or rename one."
            document.problems.append(Problem(document.file, line, dotted((*key, name)), message))
        else:
            own[name] = document.lines[(*key, name)] = line
            result[name] = _build(value, (*key, name), document)
    return result


def _merge(source: yaml.Node, key: Key, document: YamlDocument, result: dict[str, Any]) -> None:
    if not isinstance(source, yaml.MappingNode):
        raise _RefusedError(source.start_mark, '"<<" merges only keys and values')
    merged = YamlDocument(document.file)
    added = {k: v for k, v in _build_mapping(source, key, merged).items() if k not in result}
    result.update(added)
    document.lines.update({k: v for k, v in merged.lines.items() if k[len(key)] in added})
    document.spellings.update({k: v for k, v in merged.spellings.items() if k[len(key)] in added})


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a piece of configuration came from."""

    file: str
    """A path, or a description of a database row."""
    line: int
    """0 for a database row."""
    field: str

    @property
    def is_row(self) -> bool:
        return self.line == 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line} {self.field}" if self.line else f"{self.file} {self.field}"

    def problem(self, message: str) -> Problem:
        return Problem(self.file, self.line, self.field, message)
