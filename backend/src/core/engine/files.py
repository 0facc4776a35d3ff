"""The files of a run. Requests and results name them by hash, and their bytes are stored apart."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NotRequired

from typing_extensions import TypedDict

from ..db.blobs import read_blob
from .store import Store

MAX_FILE_BYTES = 20 * 2**20
MAX_FILES = 20
PDF = "application/pdf"
# Providers scale a picture down to about this many tokens.
_PICTURE_TOKENS = 1600
_PICTURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}


class File(TypedDict):
    name: str
    media_type: str
    tokens: int
    """An estimate."""
    hash: NotRequired[str]
    """Of its bytes, where a model might take those: a picture or a PDF."""
    text_hash: NotRequired[str]
    """Of its text, where it has any."""


def picture_type(data: bytes) -> str | None:
    """The media type, if it is a picture of a kind that providers take."""
    return next((kind for kind, start in _PICTURES.items() if start.match(data)), None)


def hash_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def picture_file(name: str, media_type: str, data: bytes) -> File:
    return {
        "name": name,
        "media_type": media_type,
        "tokens": _PICTURE_TOKENS,
        "hash": hash_of(data),
    }


def hashes_in(files: Iterable[File]) -> Iterator[str]:
    for file in files:
        yield from filter(None, (file.get("hash"), file.get("text_hash")))


class RunFiles:
    """The bytes that one attempt has been given or has read."""

    def __init__(self, store: Store, tenant_id: str) -> None:
        self._store, self._tenant_id = store, tenant_id
        self.held: dict[str, bytes] = {}

    def hold(self, contents: Mapping[str, bytes]) -> None:
        self.held.update(contents)

    async def read(self, key: str | None) -> bytes | None:
        """None if there is no such file, as after a purge."""
        if key and key not in self.held:
            data = await self._store.read(lambda c: read_blob(c, self._tenant_id, key))
            self.hold({} if data is None else {key: data})
        return self.held.get(key or "")
