"""A text file as lines that can be written back byte for byte."""

import codecs
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property

from ..errors import UsageError
from ..util.text import decode, detect_encoding

_BOMS = {
    "utf-8-sig": {codecs.BOM_UTF8: "utf-8"},
    "utf-16": {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"},
    "utf-32": {codecs.BOM_UTF32_LE: "utf-32-le", codecs.BOM_UTF32_BE: "utf-32-be"},
}
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ud800-\udfff]")


@dataclass(frozen=True)
class TextFile:
    lines: tuple[str, ...] = ()
    ends: tuple[str, ...] = ()
    """Each line's ending. The last is empty in a file with no final newline."""
    codec: str = "utf-8"
    mark: bytes = b""
    """The byte order mark, if the file has one."""

    @classmethod
    def of(cls, data: bytes) -> "TextFile":
        """Parse a file's bytes. The error's message does not name the file."""
        decode(data)  # It raises for a binary or damaged file.
        codec, mark = detect_encoding(data), b""
        if codec in _BOMS:
            mark, codec = next((m, c) for m, c in _BOMS[codec].items() if data.startswith(m))
        body = data[len(mark) :]
        text = body.decode(codec)
        # An editor that is set to GBK cannot show the rest of GB 18030.
        if codec == "gb18030" and text.encode("gbk", "replace") == body:
            codec = "gbk"
        if text.encode(codec, "replace") != body:
            raise UsageError(f"cannot be written back unchanged as {codec}. Save it as UTF-8.")
        *pieces, last = re.split(r"(\r?\n)" if "\n" in text else r"(\r)", text)
        pieces += [last, ""] if last else []
        return cls(tuple(pieces[0::2]), tuple(pieces[1::2]), codec, mark)

    @cached_property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)

    def encode(self) -> bytes:
        text = "".join(line + end for line, end in zip(self.lines, self.ends, strict=True))
        try:
            return self.mark + text.encode(self.codec)
        except UnicodeEncodeError as error:
            raise UsageError(
                f'is saved as {self.codec.upper()}, which cannot hold "{text[error.start]}". '
                "Save it as UTF-8."
            ) from None

    def as_utf8(self) -> "TextFile":
        return self if self.codec == "utf-8" else replace(self, codec="utf-8", mark=b"")

    def changed(self, lines: Mapping[int, str]) -> "TextFile":
        return replace(self, lines=tuple(lines.get(n, old) for n, old in enumerate(self.lines)))

    def spliced(self, start: int, stop: int, lines: Sequence[str]) -> "TextFile":
        """A copy with the lines from `start` to `stop` replaced. Unchanged lines keep their
        endings, and a file with no final newline still has none."""
        usual = next((end for end, _ in Counter(self.ends).most_common() if end), "\n")
        ends = [usual] * len(lines)
        matcher = SequenceMatcher(None, self.lines[start:stop], lines)
        for kind, old, old_stop, new, new_stop in matcher.get_opcodes():
            if kind == "equal" or old_stop - old == new_stop - new:
                ends[new:new_stop] = self.ends[start + old : start + old_stop]
        ends = [end or usual for end in (*self.ends[:start], *ends, *self.ends[stop:])]
        whole = (*self.lines[:start], *lines, *self.lines[stop:])
        if whole and whole[-1] and self.ends and not self.ends[-1]:
            ends[-1] = ""
        return replace(self, lines=whole, ends=tuple(ends))


def single_line(text: str, limit: int) -> str:
    """Flatten and shorten a model's text, so that it is safe as one line of a file."""
    flat = " ".join(_UNSAFE.sub(" ", text).split())
    return flat if len(flat) <= limit else f"{flat[: limit - 3].rstrip()}..."


def split_lines(text: str) -> list[str]:
    """`str.splitlines` would also split at form feeds and the like."""
    return re.split(r"\r?\n", text.removesuffix("\n").removesuffix("\r")) if text else []
