"""Replace a file whole or not at all, even when two write at once."""

import codecs
import errno
import os
import re
import stat
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..errors import StorageError, UsageError


# MERGED from config.atomic: Replace a file whole or not at all, even when two write at once.
def replace_file(path: Path, data: bytes, still_wanted: Callable[[], bool] = lambda: True) -> bool:
    """With the old file's mode. `still_wanted` has the last word. Raises OSError."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    old = path.stat() if path.exists() else None
    if old and not (old.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "it is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("xb") as file:
            if old:
                _copy_rights(old, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if wanted := still_wanted():
            draft.replace(path)
        return wanted
    finally:
        draft.unlink(missing_ok=True)


def _copy_rights(old: os.stat_result, draft: Path) -> None:
    # As root, in a container, the file must stay its owner's to edit.
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        os.chown(draft, old.st_uid, old.st_gid)
    draft.chmod(stat.S_IMODE(old.st_mode))


# MERGED from config.text: Text out of files as people save them, and into files.
# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SAMPLE = 65_536
_HAN = re.compile("[\u3400-\u9fff]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def read_text(path: Path, max_bytes: int) -> str:
    """Read a file with `\\n` line ends. The error's message does not repeat the path."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1) if path.stat().st_size <= max_bytes else None
    except OSError as error:
        raise UsageError(f"cannot be read: {error.strerror}") from None
    if data is None or len(data) > max_bytes:
        raise UsageError(f"is larger than the limit of {max_bytes / 2**20:g} MB")
    return decode(data)


def write_text(path: Path, text: str) -> None:
    """Whole or not at all, even when two runs write at once."""
    try:
        replace_file(path, text.encode())
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from None


def decode(data: bytes, *, drop_nul: bool = False) -> str:
    """Decode bytes of unknown encoding, dropping the byte order mark and making line ends `\\n`.

    `drop_nul` is for documents, in which an export may have padded a value with NUL.
    """
    try:
        text = data.decode(detect_encoding(data))
    except UnicodeDecodeError as error:
        raise UsageError(
            f"is damaged near byte {error.start} (read as {error.encoding}). Save it as UTF-8."
        ) from None
    if drop_nul and _is_padded_utf8(data):
        text = text.replace("\x00", "")
    if (at := text.find("\x00")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise UsageError(f"is not a text file: line {line} has a NUL character")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def detect_encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if b"\x00" in (head := data[:_SAMPLE]):
        return "utf-8" if _is_padded_utf8(data) else _unmarked_utf16(head)
    if _mostly_utf8(data):
        return "utf-8"
    # Statistics fail on a few Chinese words, which is what a config file has.
    if _reads_as_simplified_chinese(data):
        return "gb18030"
    from charset_normalizer import from_bytes

    legacy = ["gb18030", "cp950", "cp1252", "cp932", "cp949", "cp1251", "utf_16_le", "utf_16_be"]
    if _reads_as_western(data):
        return "cp1252"
    if (best := from_bytes(data, cp_isolation=legacy).best()) is None:
        raise UsageError("is not text in a known encoding. Save it as UTF-8.")
    return best.encoding


def has_chinese(text: str) -> bool:
    return _HAN.search(text) is not None


def _is_padded_utf8(data: bytes) -> bool:
    """UTF-16 and binary files have more NUL than this, or other controls, or are not UTF-8."""
    if not 0 < data.count(0) * 10 < len(data) or re.search(rb"[\x01-\x08\x0e-\x1a]", data):
        return False
    return _mostly_utf8(data)


def _unmarked_utf16(head: bytes) -> str:
    even, odd = head[0::2].count(0), head[1::2].count(0)
    encoding = "utf-16-be" if even > odd else "utf-16-le"
    text = head.decode(encoding, errors="replace")
    unprintable = sum(not (c.isprintable() or c.isspace()) or c == "\ufffd" for c in text)
    if max(even, odd) < 3 * min(even, odd) or unprintable > len(text) / 100:
        raise UsageError("is not a text file")
    return encoding


def _mostly_utf8(data: bytes) -> bool:
    """A UTF-8 file with one damaged byte must be reported, not misread as another encoding."""
    text = data.decode("utf-8", errors="replace")
    bad = text.count("\ufffd") - data.count("\ufffd".encode())
    return bad == 0 or bad * 10 < sum(map(len, _NOT_ASCII.findall(text)))


def _reads_as_simplified_chinese(data: bytes) -> bool:
    """Whether nearly every wide character is in GB 2312, which Big5 and Latin text never is."""
    try:
        wide = "".join(_NOT_ASCII.findall(data.decode("gb18030")[:_SAMPLE]))
    except UnicodeDecodeError:
        return False
    return len(wide.encode("gb2312", errors="ignore")) / 2 >= 0.9 * len(wide)


def _reads_as_western(data: bytes) -> bool:
    """Western text has its high bytes one or two at a time, among many plain ones."""
    runs = re.findall(rb"[\x80-\xff]+", data[:_SAMPLE])
    single = sum(len(run) == 1 for run in runs)
    defined = not re.search(rb"[\x81\x8d\x8f\x90\x9d]", data)
    return defined and single >= 0.8 * len(runs)


# MERGED from config.charsets: A page's text, whatever it or its server says of its encoding.
_DECLARED = re.compile(
    rb"""<(?:meta|\?xml)[^<>]{0,300}?(?:charset|encoding)=["' ]*([\w-]+)""", re.I
)
_HEAD = 8192
# As browsers read these labels.
_WIDER = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
# Servers give these by default. Any bytes would pass as them, so detection decides.
_NO_EVIDENCE = ("iso8859-1", "cp1252", "ascii")


def page_text(data: bytes, charset: str | None) -> str:
    """The first of UTF-8, the header's charset and the page's own that fits. Else it is guessed."""
    declared = (label.decode() for label in _DECLARED.findall(data[:_HEAD]))
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:4]
    for label in () if is_wide else ("utf-8", charset or "", *declared):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(label.removeprefix("x-")).name
            if name in _NO_EVIDENCE or name.startswith(("utf-16", "utf-32")):
                continue
            text = data.decode(_WIDER.get(name, name), errors="replace")
            # Sites cut their own summaries in the middle of a character.
            if text.count("\ufffd") * 20 <= len(text) - len(text.encode("ascii", "ignore")):
                return text.lstrip("\ufeff").replace("\0", "").encode(errors="replace").decode()
    return decode(data)
