"""Change one text in a YAML file, and leave every other line as it is."""

import copy
import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import yaml

from ..errors import UsageError
from .yaml_reader import Key, YamlDocument, dotted, parse_yaml

_WIDTH = 100
# JSON lets these stand as they are, and YAML does not, or takes them for line ends.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def with_text(document: YamlDocument, key: Key, value: str) -> str:
    """The file, with the value in the plainest form that reads back as it should."""
    wanted = copy.deepcopy(document.data)
    _holder(wanted, key)[key[-1]] = value = value.strip()
    for text in _forms(document.text, key, value):
        edited = parse_yaml(text, document.file)
        if edited.readable and not edited.problems and _has(edited.data, key, wanted):
            return text
    message = "cannot be changed alone, as an anchor shares it. Edit the file by hand."
    raise UsageError(str(document.problem(key, message)))


def _has(data: Any, key: Key, wanted: Any) -> bool:
    try:
        holder = _holder(data, key)
        holder[key[-1]] = holder[key[-1]].strip()
    except (LookupError, TypeError, AttributeError):
        return False
    return data == wanted


def _holder(data: Any, key: Key) -> Any:
    for part in key[:-1]:
        data = data[part]
    return data


def _forms(text: str, key: Key, value: str) -> Iterator[str]:
    events = list(_events_by_key(text))
    own = next((event for at, event in events if at == key), None)
    first: Any = next((event for at, event in events if at == (*key[:-1], None)), None)
    if first is None:
        return
    at = first.start_mark.index
    # A list's first item stands after its dash.
    column = first.start_mark.column - 2 * isinstance(key[-1], int)
    if own is None:  # it is merged in from another entry
        in_flow = text[:at].rstrip().endswith("{")
        before = f"{text[:at]}{dotted(key[-1:])}: "
        after = (", " if in_flow else "\n" + " " * column) + text[at:]
        old = ""
    else:
        start = own.start_mark.index
        old = text[start : own.end_mark.index].rstrip()
        before, after = text[:start], text[start + len(old) :]
    indent = " " * (max(column, 0) + 2)
    header = re.match(r"[|>][-+\d]*(.*)\n\s*?( *)\S", old)
    if header:
        comment, rest, indent = header[1], after, header[2]
    else:
        comment, _, rest = after.partition("\n")
        rest = "\n" + rest
    quoted = _UNPRINTABLE.sub(
        lambda c: f"\\u{ord(c[0]):04x}", json.dumps(value, ensure_ascii=False)
    )
    on_its_line = [f"{before}{form}{comment}{rest}" for form in (value, quoted)]
    is_short = "\n" not in value and len(before.rpartition("\n")[2] + value) <= _WIDTH
    if is_short and not header:
        yield from on_its_line
    wrapped = textwrap.wrap(
        value, _WIDTH - len(indent), break_long_words=False, break_on_hyphens=False
    )
    for sign, lines in ((">", wrapped), ("|", value.split("\n")))[old.startswith("|") :]:
        block = "".join(f"\n{indent}{line}" if line else "\n" for line in lines)
        yield f"{before}{sign}{comment}{block}{rest}"
    yield on_its_line[1]


def _events_by_key(text: str) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """The event that begins each value. `(*key, None)` has that of a collection's first member."""
    path: list[Any] = []  # for each open collection: a list's next index, or a mapping's last key
    awaits_key: list[bool | None] = []
    is_first = False
    # The pure Python parser, whose marks count characters.
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            del path[-1], awaits_key[-1]
        if not isinstance(event, yaml.NodeEvent):
            is_first = False
            continue
        if is_first:
            yield (*path[:-1], None), event
        if awaits_key and awaits_key[-1]:
            path[-1], awaits_key[-1] = getattr(event, "value", ""), False
        else:
            if awaits_key and awaits_key[-1] is None:
                path[-1] = int(path[-1]) + 1
            elif awaits_key:
                awaits_key[-1] = True
            yield tuple(path), event
        if is_first := isinstance(event, yaml.CollectionStartEvent):
            path.append(-1)
            awaits_key.append(True if isinstance(event, yaml.MappingStartEvent) else None)
