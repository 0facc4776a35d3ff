"""How a model marks out its edits: fences, and the labels that name files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, NamedTuple

from .source import split_lines

# MERGED from coding.diffs.marks: How a model marks out its edits: fences, and the labels that name files.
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


# MERGED from coding.diffs.edits: The edits in a model's reply: search and replace blocks, whole files, and unified diffs.
_HUNK = re.compile(r"@@(?: *-(\d{1,9})(?:,(\d{1,9}))?)?")
_SHELLS = ("sh", "bash", "shell", "console")
_DIFF_NOISE = re.compile(r"diff --git |index \w+\.\.|(?:new|deleted) file mode ")


@dataclass(frozen=True)
class Edit:
    path: str
    kind: Literal["replace", "whole", "new", "delete", "broken"]
    """`new` is code under a file's name, which counts only if there is no such file."""
    old: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    line: int | None = None
    """Where the model says that `old` begins, from 0."""
    span: tuple[int, int] = (0, 0)
    """Its lines in the reply."""


@dataclass
class Reply:
    lines: list[str]
    edits: list[Edit] = field(default_factory=list)
    _path: str = ""
    _unused: bool = False
    """Whether no edit has followed the label that named it."""

    @classmethod
    def of(cls, text: str) -> "Reply":
        reply = cls(split_lines(text))
        reply._read(0, len(reply.lines), fenced=False)
        return reply

    def without(self, edits: list[Edit]) -> str:
        """The words around these edits."""
        dropped = {number for edit in edits for number in range(*edit.span)}
        kept = "\n".join(line for n, line in enumerate(self.lines) if n not in dropped)
        return re.sub(r"\n{3,}", "\n\n", kept).strip() if dropped else kept

    def _read(self, at: int, stop: int, *, fenced: bool) -> None:
        while at < stop:
            line, label = self.lines[at], label_of(self.lines[at])
            if SEARCH.fullmatch(line):
                at = self._read_block(at, stop)
            elif self._starts_diff(at):
                at = self._read_diff(at, stop)
            elif not fenced and (fence := FENCE.fullmatch(line)):
                at = self._read_fenced(at, fence)
            else:
                if label and label.deletes:
                    self.edits.append(Edit(label.path, "delete", span=(at, at + 1)))
                elif label:
                    self._path, self._unused = label.path, label.as_asked
                at += 1

    def _read_fenced(self, start: int, fence: re.Match[str]) -> int:
        count, (first, path, explicit) = len(self.edits), label_above(self.lines, start)
        top = label_of("".join(self.lines[start + 1 : start + 2]))
        within = path_in(top.path) if top and top.as_asked and not path else ""
        path = path or within or path_in(re.split(r"[ :=]", fence[3].strip())[-1])
        if not path and self._unused and fence[3].strip() not in _SHELLS:
            path = path_in(self._path)
        end = fence_end(self.lines, start, fence, path)
        self._path = path or self._path or mentioned_above(self.lines, start)
        inner = range(start + 1 + bool(within), end)
        is_patch = explicit and path.endswith((".diff", ".patch"))
        if not is_patch and any(
            SEARCH.fullmatch(self.lines[n]) or self._starts_diff(n) for n in inner
        ):
            self._read(start + 1, end, fenced=True)
        elif not is_patch and fence[3].strip() in ("diff", "patch"):
            self._read_hunks(path or self._path, inner.start, end)
        elif path:
            body = tuple(self.lines[n].removeprefix(fence[1]) for n in inner)
            kind = "broken" if end == len(self.lines) else "whole" if explicit else "new"
            self.edits.append(Edit(path, kind, new=body))
        span = (first, min(end + 1, len(self.lines)))
        self.edits[count:] = [replace(edit, span=span) for edit in self.edits[count:]]
        self._unused &= len(self.edits) == count
        return end + 1

    def _read_block(self, start: int, stop: int) -> int:
        first, path, _ = label_above(lines := self.lines, start)
        self._path, self._unused = path or self._path, False
        end = next((n for n in range(start, stop) if REPLACE.fullmatch(lines[n])), stop)
        dividers = [n for n in range(start, end) if DIVIDER.fullmatch(lines[n])]
        # A heading's underline looks like a divider.
        dividers = [n for n in dividers if lines[n].strip() == "=" * 7] or dividers
        if end == stop or len(dividers) != 1 or any(map(SEARCH.fullmatch, lines[start + 1 : end])):
            self.edits.append(Edit(self._path, "broken"))
        else:
            old, new = lines[start + 1 : dividers[0]], lines[dividers[0] + 1 : end]
            self.edits.append(
                Edit(self._path, "replace", tuple(old), tuple(new), span=(first, end + 1))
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
            self.edits.append(Edit(old, "delete"))
        elif (more and stop < len(self.lines)) or old not in (new, "/dev/null"):
            self.edits.append(Edit(new, "broken"))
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
                self.edits.append(Edit(path, "replace", old, new, line))


def _side(hunk: list[str], other: str) -> tuple[str, ...]:
    return tuple(re.sub("^[ +-]", "", line) for line in hunk if not line.startswith(other))
