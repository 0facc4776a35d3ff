"""A model's edits, tried on the files as they are now. No file is written."""

import base64
import hashlib
import os
import re
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from ...config.wording import Wording
from ...errors import UsageError
from ..project.disk import read_bytes
from ..project.documents import ARCHITECTURE, PLAN
from ..project.tree import MAX_FILE_BYTES, Tree, about
from ..source import Source
from .edits import Edit, Reply
from .locate import Misfit, apply_edit
from .patch import diff_for, patch_for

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
    """For the model. With any, there is no diff: half of a change is worse than none."""
    misfits: list[str] = []
    """The files that those are about."""


def propose(tree: Tree, text: str, wording: Wording) -> Proposal:
    reply, versions, used = Reply.of(text), dict[str, list[Source | None]](), list[Edit]()
    faults: dict[str, str] = {}
    if len(reply.edits) > MAX_EDITS:
        return Proposal(text=text, faults=[wording.prompt("edit_many", limit=MAX_EDITS)])
    for edit in reply.edits:
        try:
            with about(edit.path):
                if _try(tree, edit, versions):
                    used.append(edit)
        except Misfit as misfit:
            start = next((line.strip()[:120] for line in edit.old if line.strip()), "")
            faults[wording.prompt(misfit.args[0], path=edit.path, start=start)] = edit.path
        except UsageError as error:
            if edit.kind != "new":
                faults[str(error)] = edit.path
    if faults:
        return Proposal(text=text, faults=list(faults), misfits=sorted(set(faults.values()) - {""}))
    patch, diff, bases = b"", "", {}
    for path, (old, new) in versions.items():
        if old != new:
            runs = old and os.stat(tree.root / path).st_mode & 0o100  # noqa: PTH116
            arguments = (tree.prefix + path, old, new, "100755" if runs else "100644")
            patch, diff = patch + patch_for(*arguments), diff + diff_for(*arguments)
            bases[path] = old and _hash(old.encode())
    exact = None if patch == diff.encode() else base64.b64encode(patch).decode()
    words = reply.without(used) if diff else text
    return Proposal(text=words, diff=diff or None, diff_base64=exact, bases=bases)


def changed_since(tree: Tree, bases: Mapping[str, str | None]) -> list[str]:
    """The files that are no longer as a diff found them."""

    def is_same(path: str) -> bool:
        try:
            data = read_bytes(tree.root / tree.inside(path), MAX_FILE_BYTES)
        except UsageError:
            return False
        return bases[path] == (None if data is None else _hash(data))

    return [path for path in bases if not is_same(path)]


def _try(tree: Tree, edit: Edit, versions: dict[str, list[Source | None]]) -> bool:
    if edit.kind == "broken" or not edit.path:
        raise Misfit("edit_broken")
    if (path := _path_of(tree, edit.path)) in (PLAN, ARCHITECTURE):
        raise Misfit("edit_reserved")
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
        raise Misfit("edit_no_file")
    changed, current = None, current or Source()
    if edit.kind == "replace":
        changed = apply_edit(current, edit, len(current.lines) - len((original or current).lines))
    elif edit.kind != "delete":
        if current.lines and _is_only_a_part(edit.new, current.lines):
            raise Misfit("edit_elided")
        changed = current.spliced(0, len(current.lines), edit.new)
    if changed and b"\0" in changed.as_utf8().encode():
        raise UsageError("would not be a text file.")
    if changed:
        changed.encode()
    versions[path] = [original, changed]
    return True


def _is_only_a_part(new: Sequence[str], old: Sequence[str]) -> bool:
    """Under a file's name, a model may give just what it adds or quotes. Taken for the whole file,
    that would delete the rest."""
    had, has = ({line.strip() for line in lines} - {""} for lines in (old, new))
    shrinks = len(old) > max(_SHORT_FILE_LINES, 2 * len(new))
    forgets = len(had) > _TINY_FILE_LINES and 4 * len(had & has) < len(had)
    return shrinks or forgets or any(map(_ELISION.match, has - had))


def _path_of(tree: Tree, given: str) -> str:
    """A model that has seen our diffs may copy their paths, which are from the repository's top."""
    if tree.prefix and not os.path.lexists(tree.root / tree.prefix):
        given = given.removeprefix(tree.prefix)
    return tree.permitted(given)


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
