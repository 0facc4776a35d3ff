"""Parses the edits in a model's reply: search/replace blocks, whole files and unified diffs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, NamedTuple

from .source import split_lines

_FENCE = re.compile(r"( *)(`{3,}+|~{3,}+) *+([^`]*)")
_SEARCH, _DIVIDER = re.compile(r" *<{5,9} ?SEARCH>? *"), re.compile(r" *={5,9} *")
_REPLACE = re.compile(r" *>{5,9} ?REPLACE *")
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
_HUNK = re.compile(r"@@(?: *-(\d{1,9})(?:,(\d{1,9}))?)?")
_SHELLS = ("sh", "bash", "shell", "console")
_DIFF_NOISE = re.compile(r"diff --git |index \w+\.\.|(?:new|deleted) file mode ")


@dataclass(frozen=True)
class FileEdit:
    path: str
    kind: Literal["replace", "whole", "new", "delete", "broken"]
    """`new` is code under a file's name, which counts only if there is no such file."""
    old: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    line: int | None = None
    """Where the model says that `old` begins, from 0."""
    span: tuple[int, int] = (0, 0)
    """The range of the reply's lines that the edit takes up."""


@dataclass
class ParsedReply:
    lines: list[str]
    edits: list[FileEdit] = field(default_factory=list)
    _path: str = ""
    _label_pending: bool = False
    """Whether a FILE label has set `_path`, and no edit has followed it yet."""

    @classmethod
    def of(cls, text: str) -> "ParsedReply":
        reply = cls(split_lines(text))
        reply._read(0, len(reply.lines), fenced=False)
        return reply

    def without(self, edits: list[FileEdit]) -> str:
        """The reply's text, with these edits taken out."""
        dropped = {number for edit in edits for number in range(*edit.span)}
        kept = "\n".join(line for n, line in enumerate(self.lines) if n not in dropped)
        return re.sub(r"\n{3,}", "\n\n", kept).strip() if dropped else kept

    def _read(self, at: int, stop: int, *, fenced: bool) -> None:
        while at < stop:
            line, label = self.lines[at], _label_of(self.lines[at])
            if _SEARCH.fullmatch(line):
                at = self._read_block(at, stop)
            elif self._starts_diff(at):
                at = self._read_diff(at, stop)
            elif not fenced and (fence := _FENCE.fullmatch(line)):
                at = self._read_fenced(at, fence)
            else:
                if label and label.deletes:
                    self.edits.append(FileEdit(label.path, "delete", span=(at, at + 1)))
                elif label:
                    self._path, self._label_pending = label.path, label.explicit
                at += 1

    def _read_fenced(self, start: int, fence: re.Match[str]) -> int:
        count, (first, path, explicit) = len(self.edits), _label_above(self.lines, start)
        top = _label_of("".join(self.lines[start + 1 : start + 2]))
        within = _path_in(top.path) if top and top.explicit and not path else ""
        path = path or within or _path_in(re.split(r"[ :=]", fence[3].strip())[-1])
        if not path and self._label_pending and fence[3].strip() not in _SHELLS:
            path = _path_in(self._path)
        end = _fence_end(self.lines, start, fence, path)
        self._path = path or self._path or _mentioned_above(self.lines, start)
        inner = range(start + 1 + bool(within), end)
        is_patch = explicit and path.endswith((".diff", ".patch"))
        if not is_patch and any(
            _SEARCH.fullmatch(self.lines[n]) or self._starts_diff(n) for n in inner
        ):
            self._read(start + 1, end, fenced=True)
        elif not is_patch and fence[3].strip() in ("diff", "patch"):
            self._read_hunks(path or self._path, inner.start, end)
        elif path:
            body = tuple(self.lines[n].removeprefix(fence[1]) for n in inner)
            kind = "broken" if end == len(self.lines) else "whole" if explicit else "new"
            self.edits.append(FileEdit(path, kind, new=body))
        span = (first, min(end + 1, len(self.lines)))
        self.edits[count:] = [replace(edit, span=span) for edit in self.edits[count:]]
        self._label_pending &= len(self.edits) == count
        return end + 1

    def _read_block(self, start: int, stop: int) -> int:
        first, path, _ = _label_above(lines := self.lines, start)
        self._path, self._label_pending = path or self._path, False
        end = next((n for n in range(start, stop) if _REPLACE.fullmatch(lines[n])), stop)
        dividers = [n for n in range(start, end) if _DIVIDER.fullmatch(lines[n])]
        # A heading's underline looks like a divider.
        dividers = [n for n in dividers if lines[n].strip() == "=" * 7] or dividers
        if end == stop or len(dividers) != 1 or any(map(_SEARCH.fullmatch, lines[start + 1 : end])):
            self.edits.append(FileEdit(self._path, "broken"))
        else:
            old, new = lines[start + 1 : dividers[0]], lines[dividers[0] + 1 : end]
            self.edits.append(
                FileEdit(self._path, "replace", tuple(old), tuple(new), span=(first, end + 1))
            )
        return end + 1

    def _starts_diff(self, at: int) -> bool:
        pair = self.lines[at : at + 2]
        return len(pair) == 2 and pair[0].startswith("--- ") and pair[1].startswith("+++ ")

    def _read_diff(self, start: int, stop: int) -> int:
        old, new = (
            line[4:].partition("\t")[0].strip().strip('"') for line in self.lines[start : start + 2]
        )
        if all(name.startswith((side, "/dev/null")) for side, name in (("a/", old), ("b/", new))):
            old, new = old.removeprefix("a/"), new.removeprefix("b/")
        count, end, first = len(self.edits), start + 2, start
        while end < stop and not self._starts_diff(end) and not _DIFF_NOISE.match(self.lines[end]):
            if not self.lines[end].startswith((" ", "+", "-", "@@", "\\")) and self.lines[end]:
                break
            end += 1
        while first and _DIFF_NOISE.match(self.lines[first - 1]):
            first -= 1
        more = end < stop and not self._starts_diff(end) and not _DIFF_NOISE.match(self.lines[end])
        if new == "/dev/null":
            self.edits.append(FileEdit(old, "delete"))
        elif (more and stop < len(self.lines)) or old not in (new, "/dev/null"):
            self.edits.append(FileEdit(new, "broken"))
        else:
            self._read_hunks(new, start + 2, end)
        self.edits[count:] = [replace(e, span=(first, end)) for e in self.edits[count:]]
        return end

    def _read_hunks(self, path: str, start: int, stop: int) -> None:
        heads = [n for n in range(start, stop) if n == start or self.lines[n].startswith("@@")]
        for head, end in zip(heads, [*heads[1:], stop], strict=False):
            numbers = _HUNK.match(self.lines[head])
            body = [line for line in self.lines[head + bool(numbers) : end] if line[:1] != "\\"]
            while body and not body[-1]:
                body.pop()
            old, new = _side(body, "+"), _side(body, "-")
            line = int(numbers[1]) - bool(old) if numbers and numbers[1] else None
            if old != new:
                self.edits.append(FileEdit(path, "replace", old, new, line))


class _Label(NamedTuple):
    path: str
    deletes: bool
    explicit: bool
    """Whether it uses the word FILE, as the prompt asks. Prose and code do not do so by chance."""


def _label_of(line: str) -> _Label | None:
    if not (found := _LABEL.fullmatch(line)):
        return None
    path = _bare(found["path"])
    # A design may say "DELETE: /orders/1", or "File: the one to upload".
    if (path.startswith("/") or " " in path) and not re.search(r"(\.\w+|file)$", path):
        return None
    return _Label(path, found["word"] == "DELETE", found["word"].endswith("FILE"))


def _path_in(text: str) -> str:
    """The path, if the text is a file's name and nothing else. Otherwise empty."""
    return path if _PATH.fullmatch(path := _bare(text)) else ""


def _label_above(lines: Sequence[str], at: int) -> tuple[int, str, bool]:
    """The number of the line that names a file, the path, and whether it is a FILE label."""
    if (above := _nonblank_above(lines, at)) is not None:
        if (label := _label_of(lines[above])) and not label.deletes:
            return above, label.path, True
        create = _CREATE.fullmatch(lines[above])
        if path := _path_in(create[1] if create else lines[above]):
            return above, path, False
    return at, "", False


def _mentioned_above(lines: Sequence[str], at: int) -> str:
    """The one file that the sentence before a block speaks of."""
    above = _nonblank_above(lines, at)
    quoted = re.findall(r"`([^`]+)`", "" if above is None else lines[above])
    paths = set(filter(None, map(_path_in, quoted)))
    return paths.pop() if len(paths) == 1 else ""


def _fence_end(lines: Sequence[str], start: int, fence: re.Match[str], path: str) -> int:
    """The line that closes the fence. A README, docstring or edit inside it may have fences too."""
    depth, in_block, in_docstring = 0, False, False
    for number in range(start + 1, len(lines)):
        line = lines[number]
        in_block = not _REPLACE.fullmatch(line) and (in_block or bool(_SEARCH.fullmatch(line)))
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
    return _fence_end(lines, start, fence, "") if in_docstring else len(lines)


def _fence_like(line: str, fence: re.Match[str]) -> re.Match[str] | None:
    """Match a fence that has the same indentation as `fence`, and is at least as long."""
    other = _FENCE.fullmatch(line)
    return other if other and other[1] == fence[1] and other[2].startswith(fence[2]) else None


def _opens(lines: Sequence[str], at: int, fence: re.Match[str]) -> bool:
    """Whether a fence with no language has code below it, and then a fence that closes that."""
    below = ((n, _fence_like(lines[n], fence)) for n in range(at + 1, len(lines)))
    later = list(islice(((n, other[3].strip()) for n, other in below if other), 2))
    if len(later) < 2 or later[0][1] or not lines[at + 1].strip():
        return False
    closing = later[0][0]
    last = lines[closing - 1].strip()
    return bool(last) and not last.endswith((":", "：")) and not _label_above(lines, closing)[1]


def _nonblank_above(lines: Sequence[str], at: int) -> int | None:
    return next((n for n in (at - 1, at - 2) if n >= 0 and lines[n].strip()), None)


def _bare(label: str) -> str:
    """A path without its Markdown, or a remark such as "(new)"."""
    return _REMARK.sub("", label[:1000].strip()).strip(" \t#*`\"':：")


def _side(hunk: list[str], other: str) -> tuple[str, ...]:
    return tuple(re.sub("^[ +-]", "", line) for line in hunk if not line.startswith(other))
