"""How a model marks out its edits: fences, and the labels that name files."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

FENCE = re.compile(r"( *)(`{3,}+|~{3,}+) *+([^`]*)")
SEARCH, DIVIDER = re.compile(r" *<{5,9} ?SEARCH>? *"), re.compile(r" *={5,9} *")
REPLACE = re.compile(r" *>{5,9} ?REPLACE *")
_LABEL = re.compile(
    r"[-#*/\s]*(?:\d+[.)][*\s]+)?(?P<word>(?:NEW )?FILE|DELETE|文件)[*\s]*[:：](?P<path>.+)",
    re.IGNORECASE,
)
_CREATE = re.compile(
    r"(?:\d+[.)] )?(?:Create(?: a| the)?(?: new)?(?: file)?|(?:新建|创建)(?:文件)?)"
    r" ?(`[^`]+`)[:：] *"
)
_PATH = re.compile(
    r"(?:[\w.@+\[\]()-]+[/\\])*(?:[\w@+\[\]-]*(?:\.[\w-]+)*\.[A-Za-z]\w*|(?:Make|Docker)file)"
)
_REMARK = re.compile(r" ?[(（][^/()（）]*[)）][\s*`:：]*$")
_MARKDOWN = (".md", ".markdown", ".mdx")


class Label(NamedTuple):
    path: str
    deletes: bool
    as_asked: bool
    """It says FILE, which neither prose nor code does by chance."""


def label_of(line: str) -> Label | None:
    if not (found := _LABEL.fullmatch(line)):
        return None
    path = _bare(found["path"])
    # A design may say "DELETE: /orders/1", or "File: the one to upload".
    if (path.startswith("/") or " " in path) and not re.search(r"(\.\w+|file)$", path):
        return None
    return Label(path, found["word"] == "DELETE", found["word"].endswith("FILE"))


def path_in(text: str) -> str:
    """The text, if it is a file's name and no more."""
    return path if _PATH.fullmatch(path := _bare(text)) else ""


def label_above(lines: Sequence[str], at: int) -> tuple[int, str, bool]:
    """The line that names a file, the file, and whether it does so in the form asked for."""
    if (above := _filled_above(lines, at)) is not None:
        if (label := label_of(lines[above])) and not label.deletes:
            return above, label.path, True
        create = _CREATE.fullmatch(lines[above])
        if path := path_in(create[1] if create else lines[above]):
            return above, path, False
    return at, "", False


def mentioned_above(lines: Sequence[str], at: int) -> str:
    """The one file that the sentence before a block speaks of."""
    above = _filled_above(lines, at)
    quoted = re.findall(r"`([^`]+)`", "" if above is None else lines[above])
    paths = set(filter(None, map(path_in, quoted)))
    return paths.pop() if len(paths) == 1 else ""


def fence_end(lines: Sequence[str], start: int, fence: re.Match[str], path: str) -> int:
    """Models put fences of the same length inside a README, a docstring and their blocks."""
    depth, in_block, in_docstring = 0, False, False
    for number in range(start + 1, len(lines)):
        line = lines[number]
        in_block = not REPLACE.fullmatch(line) and (in_block or bool(SEARCH.fullmatch(line)))
        if in_block:
            continue
        if path.endswith(".py") and fence[3].strip() not in ("diff", "patch"):
            in_docstring ^= line.count('"""') % 2 == 1
        if not in_docstring and (alike := _fence_like(line, fence)):
            inner = not depth and path.lower().endswith(_MARKDOWN) and _opens(lines, number, fence)
            depth += 1 if alike[3].strip() or inner else -1
            if depth < 0:
                return number
    # The quotes were no docstring after all.
    return fence_end(lines, start, fence, "") if in_docstring else len(lines)


def _fence_like(line: str, fence: re.Match[str]) -> re.Match[str] | None:
    """One that could close it."""
    other = FENCE.fullmatch(line)
    return other if other and other[1] == fence[1] and other[2].startswith(fence[2]) else None


def _opens(lines: Sequence[str], at: int, fence: re.Match[str]) -> bool:
    """Whether a fence with no language has code below it, and then a fence that closes that."""
    below = ((n, _fence_like(lines[n], fence)) for n in range(at + 1, len(lines)))
    later = list(islice(((n, other[3].strip()) for n, other in below if other), 2))
    if len(later) < 2 or later[0][1] or not lines[at + 1].strip():
        return False
    closing = later[0][0]
    last = lines[closing - 1].strip()
    return bool(last) and not last.endswith((":", "：")) and not label_above(lines, closing)[1]


def _filled_above(lines: Sequence[str], at: int) -> int | None:
    return next((n for n in (at - 1, at - 2) if n >= 0 and lines[n].strip()), None)


def _bare(label: str) -> str:
    """A path without its Markdown, or a remark such as "(new)"."""
    return _REMARK.sub("", label[:1000].strip()).strip(" \t#*`\"':：")
