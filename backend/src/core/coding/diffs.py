"""Turns a model's edits into a diff for `git apply`. Edits are applied in memory, never on disk."""

import base64
import difflib
import hashlib
import io
import os
import re
import string
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from pydantic import BaseModel

from ..config.wording import Wording
from ..errors import UsageError
from .edits import FileEdit, ParsedReply
from .project.tree import ARCHITECTURE, MAX_FILE_BYTES, PLAN, Tree, errors_naming, read_bytes
from .source import TextFile

_LENGTHS = string.ascii_uppercase + string.ascii_lowercase
MAX_EDITS = 200
_SHORT_FILE_LINES = 10
_TINY_FILE_LINES = 3

_ELISION = re.compile(
    r"\s*(?:#|//|/\*|<!--|--|;++)\s*+(?:\.\.\.|…|.*(?:rest of|existing code|unchanged|不变|省略))",
    re.IGNORECASE,
)


class Proposal(BaseModel):
    text: str
    diff: str | None = None
    diff_base64: str | None = None
    bases: dict[str, str | None] = {}
    """For each file that it changes, a hash of what the diff applies to; None for a new file."""
    faults: list[str] = []
    """Why edits failed. If any did there is no diff, since half a change is worse than none."""
    misfits: list[str] = []
    """The files whose edits failed."""


def propose(tree: Tree, text: str, wording: Wording) -> Proposal:
    reply, versions, used = (
        ParsedReply.of(text),
        dict[str, list[TextFile | None]](),
        list[FileEdit](),
    )
    faults: dict[str, str] = {}
    if len(reply.edits) > MAX_EDITS:
        return Proposal(text=text, faults=[wording.prompt("edit_many", limit=MAX_EDITS)])
    for edit in reply.edits:
        try:
            with errors_naming(edit.path):
                if _apply_to_versions(tree, edit, versions):
                    used.append(edit)
        except _EditError as error:
            start = next((line.strip()[:120] for line in edit.old if line.strip()), "")
            faults[wording.prompt(error.args[0], path=edit.path, start=start)] = edit.path
        except UsageError as error:
            if edit.kind != "new":
                faults[str(error)] = edit.path
    if faults:
        return Proposal(text=text, faults=list(faults), misfits=sorted(set(faults.values()) - {""}))
    patch, diff, bases = b"", "", {}
    for path, (old, new) in versions.items():
        if old != new:
            executable = old and os.stat(tree.root / path).st_mode & 0o100  # noqa: PTH116
            arguments = (tree.prefix + path, old, new, "100755" if executable else "100644")
            patch, diff = patch + _patch(*arguments), diff + _readable_diff(*arguments)
            bases[path] = old and _hash(old.encode())
    exact = None if patch == diff.encode() else base64.b64encode(patch).decode()
    words = reply.without(used) if diff else text
    return Proposal(text=words, diff=diff or None, diff_base64=exact, bases=bases)


def changed_since(tree: Tree, bases: Mapping[str, str | None]) -> list[str]:
    """The files whose content no longer has the hash in `bases`."""

    def is_same(path: str) -> bool:
        try:
            data = read_bytes(tree.root / tree.inside(path), MAX_FILE_BYTES)
        except UsageError:
            return False
        return bases[path] == (None if data is None else _hash(data))

    return [path for path in bases if not is_same(path)]


class _EditError(Exception):
    """An edit cannot be applied. The argument names the prompt that explains why."""


def _apply_edit(source: TextFile, edit: FileEdit, drift: int) -> TextFile:
    """`drift` is how many lines the edits before this one have added."""
    old, new = list(edit.old), list(edit.new)
    if not "".join(old).strip():
        if source.text.strip():
            raise _EditError("edit_unplaced")
        return source.spliced(0, len(source.lines), new)
    for normalize in (str, str.rstrip, str.strip):
        if matches := _find_lines(source.lines, old, normalize):
            # A model's line number is believed only where the content agrees with it.
            if edit.line is not None and edit.line + drift in matches:
                matches = [edit.line + drift]
            if len(matches) > 1:
                raise _EditError("edit_ambiguous")
            found = source.lines[matches[0] : matches[0] + len(old)]
            return source.spliced(matches[0], matches[0] + len(old), _fit_to_file(found, old, new))
        if normalize is str.strip and not (old[0].strip() and old[-1].strip()):
            trimmed = FileEdit(edit.path, edit.kind, _trimmed(old), _trimmed(new))
            return _apply_edit(source, trimmed, drift)
    return _replace_within_line(source, old, new)


def _find_lines(lines: Sequence[str], old: list[str], key: Callable[[str], str]) -> list[int]:
    have, want = [*map(key, lines)], [*map(key, old)]
    return [n for n, line in enumerate(have) if line == want[0] and have[n : n + len(want)] == want]


def _fit_to_file(found: Sequence[str], old: list[str], new: list[str]) -> list[str]:
    """Keep the file's own version of unchanged lines, and give new lines the file's indentation."""
    indents: dict[str, str] = {}
    for given, actual in zip(old, found, strict=True):
        if given.strip() and indents.setdefault(_indent(given), _indent(actual)) != _indent(actual):
            raise _EditError("edit_not_found")
    fitted = [_reindent(line, indents) for line in new]
    for start, new_start, size in SequenceMatcher(None, old, new).get_matching_blocks():
        fitted[new_start : new_start + size] = found[start : start + size]
    return fitted


def _reindent(line: str, indents: dict[str, str]) -> str:
    if not line.strip() or all(given == actual for given, actual in indents.items()):
        return line
    indent = _indent(line)
    tab = next((len(t) // len(o) for t, o in indents.items() if set(o) == {"\t"} and t), 0)
    if tab and all(given == actual.expandtabs(tab) for given, actual in indents.items()):
        return indent.replace(" " * tab, "\t") + line[len(indent) :]
    if (known := max(filter(indent.startswith, indents), key=len, default=None)) is None:
        raise _EditError("edit_not_found")
    return indents[known] + line[len(known) :]


def _replace_within_line(source: TextFile, old: list[str], new: list[str]) -> TextFile:
    if len(old) != 1 or len(new) != 1:
        raise _EditError("edit_not_found")
    part = re.compile(rf"(?<![A-Za-z0-9_]){re.escape(old[0].strip())}(?![A-Za-z0-9_])")
    if (count := len(part.findall(source.text))) != 1:
        raise _EditError("edit_ambiguous" if count else "edit_not_found")
    number = next(n for n, line in enumerate(source.lines) if part.search(line))
    return source.changed({number: part.sub(lambda _: new[0].strip(), source.lines[number])})


def _trimmed(lines: list[str]) -> tuple[str, ...]:
    filled = [number for number, line in enumerate(lines) if line.strip()]
    return tuple(lines[filled[0] : filled[-1] + 1]) if filled else ()


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _patch(path: str, old: TextFile | None, new: TextFile | None, mode: str) -> bytes:
    """The patch in the file's own encoding. `path` is relative to the repository's root."""
    before, after = (source.encode() if source else b"" for source in (old, new))
    if b"\0" not in before + after:
        return _text_patch(
            path, None if old is None else before, None if new is None else after, mode
        )
    # Git takes UTF-16 for binary.
    index = f"index {_blob_id(before)}..{_blob_id(after) if new else '0' * 40}\n"
    literal = f"GIT binary patch\nliteral {len(after)}\n{''.join(_base85(after))}\n"
    return (_header(path, True, new is not None, mode) + index + literal).encode()


def _readable_diff(path: str, old: TextFile | None, new: TextFile | None, mode: str) -> str:
    """The patch as text to display. For a UTF-8 file it equals `_patch`."""
    before, after = (source and source.as_utf8().encode() for source in (old, new))
    return _text_patch(path, before, after, mode).decode()


def _text_patch(path: str, before: bytes | None, after: bytes | None, mode: str) -> bytes:
    # Git needs a tab to see where a name with a space ends.
    names = [
        "/dev/null" if data is None else _name(side, path) + "\t" * (" " in path)
        for side, data in (("a", before), ("b", after))
    ]
    old, new = (io.BytesIO(data or b"").readlines() for data in (before, after))
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, names[0].encode(), names[1].encode())
    ended = (x if x.endswith(b"\n") else x + b"\n\\ No newline at end of file\n" for x in lines)
    return _header(path, before is not None, after is not None, mode).encode() + b"".join(ended)


def _header(path: str, existed: bool, exists: bool, mode: str) -> str:
    change = "" if existed and exists else f"{'new' if exists else 'deleted'} file mode {mode}\n"
    return f"diff --git {_name('a', path)} {_name('b', path)}\n{change}"


def _name(side: str, path: str) -> str:
    escaped = path.replace("\\", "\\\\").replace('"', '\\"')
    return f"{side}/{path}" if escaped == path else f'"{side}/{escaped}"'


def _blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _base85(data: bytes) -> Iterator[str]:
    packed = zlib.compress(data)
    for start in range(0, len(packed), len(_LENGTHS)):
        piece = packed[start : start + len(_LENGTHS)]
        yield f"{_LENGTHS[len(piece) - 1]}{base64.b85encode(piece, pad=True).decode()}\n"


def _apply_to_versions(
    tree: Tree, edit: FileEdit, versions: dict[str, list[TextFile | None]]
) -> bool:
    if edit.kind == "broken" or not edit.path:
        raise _EditError("edit_broken")
    if (path := _path_of(tree, edit.path)) in (PLAN, ARCHITECTURE):
        raise _EditError("edit_reserved")
    if any(
        f"{a}/".startswith(f"{b}/")
        for k in versions.keys() - {path}
        for a, b in ((k, path), (path, k))
    ):
        raise UsageError("cannot be both a file and a folder.")
    original, current = versions.get(path) or [tree.read(path)] * 2
    if edit.kind == "new" and current is not None:
        return False
    if current is None and (edit.kind == "delete" or "".join(edit.old).strip()):
        raise _EditError("edit_no_file")
    changed, current = None, current or TextFile()
    if edit.kind == "replace":
        changed = _apply_edit(current, edit, len(current.lines) - len((original or current).lines))
    elif edit.kind != "delete":
        if current.lines and _is_excerpt(edit.new, current.lines):
            raise _EditError("edit_elided")
        changed = current.spliced(0, len(current.lines), edit.new)
    if changed and b"\0" in changed.as_utf8().encode():
        raise UsageError("would not be a text file.")
    if changed:
        changed.encode()
    versions[path] = [original, changed]
    return True


def _is_excerpt(new: Sequence[str], old: Sequence[str]) -> bool:
    """Whether the model gave only an excerpt of the file. Treating that as the whole file would
    delete the rest."""
    had, has = ({line.strip() for line in lines} - {""} for lines in (old, new))
    shrinks = len(old) > max(_SHORT_FILE_LINES, 2 * len(new))
    loses_lines = len(had) > _TINY_FILE_LINES and 4 * len(had & has) < len(had)
    return shrinks or loses_lines or any(map(_ELISION.match, has - had))


def _path_of(tree: Tree, given: str) -> str:
    """A model may copy a path from one of our diffs, where it is relative to the repository."""
    if tree.prefix and not os.path.lexists(tree.root / tree.prefix):
        given = given.removeprefix(tree.prefix)
    return tree.permitted(given)


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def is_applied(tree: Tree, diff: str, bases: Mapping[str, str | None]) -> bool:
    """Whether each file has changed, and in the way of the diff. It may have been formatted or
    edited too, so most of the diff's lines will do."""
    if not bases or len(changed_since(tree, bases)) < len(bases):
        return False
    sections = re.split(r"^diff --git ", diff, flags=re.MULTILINE)[1:]
    for path in bases:
        own = next(
            (s for s in sections if s.partition("\n")[0].rstrip('"').endswith(f"/{path}")), ""
        )
        lines = own.partition("\n@@")[2].split("\n")
        added, removed = (
            {_bare(line[1:]) for line in lines if line[:1] == sign} - {""} for sign in "+-"
        )
        try:
            now = (
                {*map(_bare, source.lines)}
                if (source := tree.read(tree.permitted(path)))
                else set()
            )
        except UsageError:
            return False
        done = [
            *(line in now for line in added - removed),
            *(line not in now for line in removed - added),
        ]
        if 2 * sum(done) < len(done) or (done and not any(done[: len(added - removed)] or done)):
            return False
    return True


def _bare(line: str) -> str:
    return re.sub(r"""[\s'",;\ufeff]""", "", line)
