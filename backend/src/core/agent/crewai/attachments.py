"""The pictures and documents that come with a message."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from ...engine.files import (
    MAX_FILE_BYTES,
    MAX_FILES,
    PDF,
    File,
    hash_of,
    picture_file,
    picture_type,
)
from ...errors import UsageError
from ...llm.files import takes_bytes
from ...llm.types import ChatModel
from ...util.language import estimate_tokens

Attachment = str | os.PathLike[str] | tuple[str, bytes]
"""A path, or a file's name and its bytes."""
MAX_TOTAL_BYTES = 30 * 2**20
MAX_NAME_CHARS = 255
_SHARE_OF_CONTEXT = 0.5
_SCANNED_PDF_TOKENS = 3000
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_OTHER_PICTURES = (".heic", ".heif", ".bmp", ".tif", ".tiff", ".avif")


@dataclass
class Attached:
    files: list[File] = field(default_factory=list)
    contents: dict[str, bytes] = field(default_factory=dict)
    """By hash."""


def read_attachments(given: Iterable[Attachment] | None) -> Attached:
    """It blocks."""
    if isinstance(given, str | os.PathLike | bytes | Mapping) or not isinstance(
        given, Iterable | None
    ):
        raise UsageError('files must be a list, such as files=["invoice.pdf"].')
    if len(listed := list(given or ())) > MAX_FILES:
        raise UsageError(f"A message takes at most {MAX_FILES} files, and not {len(listed)}.")
    attached, total = Attached(), 0
    for name, data in map(_name_and_bytes, listed):
        if (total := total + len(data)) > MAX_TOTAL_BYTES:
            raise UsageError(f"The files are over {MAX_TOTAL_BYTES // 2**20} MB together.")
        try:
            attached.files.append(_described(name, data, attached.contents))
        except UsageError as error:
            raise UsageError(f'The file "{name}" {str(error).rstrip(".")}.') from None
    return attached


def require_readable(files: Sequence[File], models: Iterable[ChatModel], only_text: bool) -> None:
    """Refuse files that one of these models could make nothing of, or has no room for."""
    tokens = sum(file["tokens"] for file in files)
    for model in models if files else ():
        for file in (file for file in files if "text_hash" not in file):
            what = "a PDF with no text" if file["media_type"] == PDF else "a picture"
            if only_text:
                raise UsageError(
                    f'"{file["name"]}" is {what}, and with "executor: crewai" only text is taken.'
                )
            if not takes_bytes(model.capabilities, file):
                capability = "pdf" if file["media_type"] == PDF else "images"
                raise UsageError(
                    f'"{file["name"]}" is {what}, which {model.name} cannot take. Name a model '
                    f'that can. If this one can, add "{capability}" to its capabilities in '
                    "llm_catalog.yaml, and run: crewyard init-data"
                )
        if tokens > (room := int(model.context_tokens * _SHARE_OF_CONTEXT)):
            raise UsageError(
                f"The files come to about {tokens:,} tokens, and {model.name} has room for "
                f"{room:,}. Send less, or have them searched with knowledge= or --docs."
            )


def _name_and_bytes(given: object) -> tuple[str, bytes]:
    match given:
        case str() | os.PathLike():
            name, data = (path := Path(given).expanduser()).name, _read(path)
        case (str() as name, bytes() | bytearray() as data):
            pass
        case _:
            kind = type(given).__name__
            raise UsageError(
                f"A file is a path, or a pair of its name and bytes. {kind} is neither."
            )
    if not (0 < len(name) <= MAX_NAME_CHARS and " ".join(name.split(maxsplit=99)).isprintable()):
        raise UsageError(f"A file's name must be 1 to {MAX_NAME_CHARS} printable characters.")
    if len(data) > MAX_FILE_BYTES:
        raise UsageError(f'The file "{name}" is over the limit of {MAX_FILE_BYTES // 2**20} MB.')
    return " ".join(name.split()), bytes(data)


def _read(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise UsageError(f'"{path}" is not a file.')
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UsageError(f'The file "{str(path)[:300]}" cannot be read: {cause}.') from None


def _described(name: str, data: bytes, contents: dict[str, bytes]) -> File:
    """What is in it decides, as names are often wrong. Its parts are added to `contents`."""
    suffix = PurePath(name).suffix.lower()
    if not data:
        raise UsageError("is empty")
    if media_type := picture_type(data):
        contents[hash_of(data)] = data
        return picture_file(name, media_type, data)
    if suffix in (*_PICTURE_SUFFIXES, *_OTHER_PICTURES):
        raise UsageError("is not a PNG, JPEG, GIF or WebP picture. Save it as one of those")
    is_pdf = suffix == ".pdf" or data.startswith(b"%PDF-")
    text = _text_of(data, ".pdf" if is_pdf else suffix)
    file: File = {
        "name": name,
        "media_type": PDF if is_pdf else "text/plain",
        "tokens": estimate_tokens(text) or _SCANNED_PDF_TOKENS,
    }
    if is_pdf:
        file["hash"] = hash_of(data)
        contents[file["hash"]] = data
    if text:
        file["text_hash"] = hash_of(encoded := text.encode())
        contents[file["text_hash"]] = encoded
    elif not is_pdf:
        raise UsageError("has no text")
    return file


def _text_of(data: bytes, suffix: str) -> str:
    from ...knowledge.formats import whole_text

    return whole_text(data, suffix).strip()
