"""Formats that are zip files of XML: Word, Excel, PowerPoint and EPUB."""

import contextlib
import io
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from ...errors import UsageError
from .document import check_parts

# A part's tree takes about ten times its size in memory. A 1,000-page report has 20 MB.
MAX_PART_BYTES = 64 * 2**20
# Sheets are read as a stream. A million cells take 40 MB.
MAX_UNPACKED_BYTES = 256 * 2**20

# The parser's error is a SyntaxError; zipfile's for an encrypted member, a RuntimeError.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(SyntaxError, ValueError, LookupError, OverflowError),
)


class Archive:
    """Only the parts that are read count towards the limits, so pictures do not."""

    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        # Office ignores the case of a part's name, and some programs write backslashes.
        self._parts = {i.filename.replace("\\", "/").lower(): i for i in self._zip.infolist()}
        self._size = self._tags = 0

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._parts

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def read(self, name: str, max_bytes: int = MAX_PART_BYTES) -> bytes:
        part = self._parts[name.lower()]
        # These formats use no other method, and zipfile unpacks the others with no limit.
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile
        self._size += part.file_size
        for size, limit in ((part.file_size, max_bytes), (self._size, MAX_UNPACKED_BYTES)):
            if size > limit:
                raise UsageError(
                    f"expands to more than the limit of {limit // 2**20} MB. Split it into files."
                )
        with self._zip.open(part) as file:
            return file.read(part.file_size + 1)

    def markup(self, name: str) -> bytes:
        data = self.read(name)
        self._tags += data.count(b"<")
        check_parts(self._tags, "tags")
        return data

    def xml(self, name: str) -> Any:
        from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

        return etree.fromstring(self.markup(name), etree.XMLParser(resolve_entities=False))

    def links(self, name: str) -> dict[str, str]:
        """The parts that an Office part refers to, by the link's id and by its kind."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        found: dict[str, str] = {}
        for link in self.xml(listing).iterfind("{*}Relationship") if listing in self else ():
            target = resolve(name, link.get("Target", ""))
            found[link.get("Id", "")] = found[link.get("Type", "").rpartition("/")[2]] = target
        return found


@contextlib.contextmanager
def opened(data: bytes, suffix: str, program: str) -> Iterator[Archive]:
    try:
        yield Archive(data)
    except UsageError:
        raise
    except _DAMAGE:
        raise UsageError(
            f"is damaged, has a password, or is not a {suffix} file. Save it again from {program}."
        ) from None


def resolve(source: str, link: str) -> str:
    """The name of the part that a link in `source` leads to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), unquote(link))).lstrip("/")


def tag(element: Any) -> str:
    return element.tag.rpartition("}")[2]


def attribute(element: Any, name: str = "val") -> str:
    """An attribute of any namespace, as strict and transitional Office files differ in those."""
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if key.endswith(f"}}{name}")), "")


def integer(text: str | None, default: int) -> int:
    text = (text or "").strip()
    return int(text) if text.isdecimal() and len(text) < 10 else default
