"""Read text from files and web pages in any usual encoding, and write files atomically."""

import codecs
import errno
import json
import logging
import os
import re
import stat
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..errors import StorageError, UsageError

_HEAD_BYTES = 8192
_HAN = re.compile("[\u3400-\u9fff]")
# A spreadsheet that splits at semicolons would begin a cell after one.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[-=+@＝＋－＠])")
_NEGATIVE = re.compile(r"-[0-9]+(?:[.,][0-9]+)?")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# Text that is labelled with one of these often has characters of its superset.
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
# Servers and templates declare these whatever a page holds. The names are Python's.
_UNTRUSTED_LABELS = ("iso8859-1", "cp1252", "ascii", "utf-16", "utf-16-le", "utf-16-be")
# The detector often takes Windows-1252 text for one of these. The names are the detector's.
_UNTRUSTED_GUESSES = (
    *(f"iso-8859-{part}" for part in (1, 2, 3, 4, 5, 9, 10, 13, 15, 16)),
    *("windows-1250", "windows-1257", "windows-1258", "ibm852", "ibm855", "ibm865", "cp737"),
    *("maccentraleurope", "maccyrillic", "viscii", "georgian-academy", "georgian-ps"),
)
# The detector misreads two kinds of file that release 0.1.0 read: Western text with a lone "°C",
# which is also valid Big5, and GB 18030 with emoji, which take four bytes.
_SIGNS = {
    "cp1252": re.compile(rb"\A(?:[\x00-\x7f]++|[\x80-\xff](?![\x80-\xff]))*+\Z"),
    "gb18030": re.compile(rb"[\x94\x95][0-9][\x81-\xfe][0-9]"),
}

# Beautiful Soup would print warnings about its own decoding, which is not used.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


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


def decode(data: bytes, *, drop_nul: bool = False) -> str:
    """Decode a file's bytes, dropping the byte order mark and making line ends `\\n`.

    `drop_nul` is for documents, in which an export may have padded a value with NUL.
    """
    encoding = detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise UsageError(
            f"is damaged near byte {error.start} (read as {error.encoding}). Save it as UTF-8."
        ) from None
    if drop_nul and encoding.startswith("utf-8"):
        text = text.replace("\x00", "")
    if (at := text.find("\x00")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise UsageError(f"is not a text file: line {line} has a NUL character")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def page_text(data: bytes, charset: str | None) -> str:
    """Decode a web page. `charset` is from its HTTP header. Damaged bytes become U+FFFD."""
    text = data.decode(detect_encoding(data, charset, is_html=True), errors="replace")
    return text.lstrip("\ufeff").replace("\0", "").encode(errors="replace").decode()


def detect_encoding(data: bytes, charset: str | None = None, *, is_html: bool = False) -> str:
    """The name of the codec for these bytes. Raises UsageError if they are binary."""
    # The standard library tells UTF-8, UTF-16 and UTF-32 apart, so they need no slow import.
    encoding = json.detect_encoding(data)
    if encoding in ("utf-8-sig", "utf-16", "utf-32"):
        return encoding
    with suppress(UnicodeDecodeError):
        if "\0" in (text := data.decode(encoding)) or encoding != "utf-8":
            _refuse_binary(text, 0.1)
        return encoding
    _refuse_binary(data[:_HEAD_BYTES].decode("latin-1"), 0.02)

    from bs4.dammit import EncodingDetector, UnicodeDammit

    in_file = EncodingDetector.find_declared_encoding(data[:_HEAD_BYTES], is_html, True)
    declared = [c for c in map(_codec, (charset, in_file)) if c and c not in _UNTRUSTED_LABELS]
    # GB 2312 is tried before any guess, since statistics miss a few Chinese words among English.
    # A damaged page that declares its encoding must not pass as Windows-1252, the last resort.
    excluded = [*_UNTRUSTED_GUESSES, "windows-1252"] if declared else list(_UNTRUSTED_GUESSES)
    first = [*declared, "utf-8", "gb2312", *(c for c, sign in _SIGNS.items() if sign.search(data))]
    found = UnicodeDammit(data, user_encodings=first, exclude_encodings=excluded)
    # The guess stands even if some bytes do not fit it, so that damage is reported, not misread.
    guess = (found.detector.chardet_encoding or "").lower()
    name = found.original_encoding if guess in ("", "utf-8", *_UNTRUSTED_GUESSES) else guess
    return _codec(name) or "utf-8"


def has_chinese(text: str) -> bool:
    return _HAN.search(text) is not None


def as_csv_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if not isinstance(value, str) or _NEGATIVE.fullmatch(value):
        return value
    return _FORMULA.sub("'", value)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 atomically. Raises StorageError."""
    try:
        replace_file(path, text.encode())
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from None


def replace_file(path: Path, data: bytes, still_wanted: Callable[[], bool] = lambda: True) -> bool:
    """Replace a file atomically, keeping its mode. Raises OSError.

    `still_wanted` is asked just before the rename. If it says no, the old file stays.
    """
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    old = path.stat() if path.exists() else None
    if old and not (old.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "it is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with temporary.open("xb") as file:
            if old:
                _copy_permissions(old, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if wanted := still_wanted():
            temporary.replace(path)
        return wanted
    finally:
        temporary.unlink(missing_ok=True)


def _copy_permissions(old: os.stat_result, path: Path) -> None:
    # When root writes the file, as in a container, its owner must still be able to edit it.
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        os.chown(path, old.st_uid, old.st_gid)
    path.chmod(stat.S_IMODE(old.st_mode))


def _refuse_binary(text: str, max_control_share: float) -> None:
    head = text[:_HEAD_BYTES]
    if len(_CONTROL.findall(head)) > max_control_share * len(head):
        raise UsageError("is not a text file")


def _codec(label: str | None) -> str | None:
    """Python's codec for an encoding's label, or None if it has none."""
    try:
        name = codecs.lookup((label or "").removeprefix("x-")).name
    except (LookupError, ValueError):
        return None
    return _SUPERSETS.get(name, name)


def storable(text: str) -> str:
    """Remove NUL and halves of surrogate pairs, which databases refuse."""
    return text.replace("\x00", "").encode(errors="replace").decode()
