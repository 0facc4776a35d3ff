"""E-mail (.eml): who wrote to whom and when, the message, and the attachments that can be read."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from email import message_from_bytes, policy
from email.errors import MessageError
from pathlib import PurePosixPath
from typing import Any

from ...errors import UsageError
from ...util.text import page_text, storable
from ..chunking import Block
from .document import ParsedDocument, Reader, SkippedPart, check_parts, collect_blocks
from .html import html_blocks
from .plain import paragraphs
from .tables import Tables

_MAX_PARTS = 500
_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_PART = re.compile(rb"^content-type:", re.IGNORECASE | re.MULTILINE)
# What the standard library raises for headers and parts that are malformed.
_DAMAGE = (MessageError, ValueError, LookupError, AttributeError, TypeError, RecursionError)


def read_mail(data: bytes, readers: Mapping[str, Reader]) -> Iterator[ParsedDocument | SkippedPart]:
    check_parts(data.count(b"\n"), "lines")
    if len(_PART.findall(data)) > _MAX_PARTS:
        raise UsageError(
            f"has more than the limit of {_MAX_PARTS} parts. Save its attachments as files."
        )
    mail = _Mail(readers)
    try:
        data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
        message = message_from_bytes(data, policy=policy.default)
        if data and not any(name in message for name in (*_HEADERS, "Content-Type")):
            raise ValueError
        blocks = collect_blocks(mail.blocks(message))
        subject = _header(message, "Subject")
    except UsageError:
        raise
    except _DAMAGE:
        raise UsageError("is damaged, or is not an e-mail. Save it again as .eml.") from None
    yield from mail.skipped
    yield ParsedDocument(blocks, subject, unit="paragraph")


class _Mail:
    def __init__(self, readers: Mapping[str, Reader]) -> None:
        self.skipped: list[SkippedPart] = []
        self._readers = readers
        self._tables = Tables()
        self._names: set[str] = set()

    def blocks(self, message: Any) -> Iterator[Block]:
        if message.get_content_subtype() in ("encrypted", "pkcs7-mime", "x-pkcs7-mime"):
            raise UsageError("is encrypted, or sealed with S/MIME. Save a plain copy.")
        parts = list(_leaves(message))
        attached = [part for part in parts if not _is_body(part)]
        lines = [f"{name}: {value}" for name in _HEADERS if (value := _header(message, name))]
        if names := [name for part in attached if (name := _file_name(part))]:
            lines.append(f"Attachments: {', '.join(names)}")
        body = [Block("\n".join(lines), 0, 0)] if lines else []
        body += (block for part in parts if _is_body(part) for block in self._body(part))
        yield from (replace(block, first=n, last=n) for n, block in enumerate(body, 1))
        for part in attached:
            yield from self._attachment(part)

    def _body(self, part: Any) -> list[Block]:
        text = page_text(part.get_payload(decode=True) or b"", part.get_content_charset())
        if part.get_content_subtype() == "html":
            return html_blocks(text, self._tables)[0]
        text = text.replace("\r\n", "\n")
        if str(part.get_param("format")).lower() == "flowed":
            text = text.replace(" \n", "" if str(part.get_param("delsp")).lower() == "yes" else " ")
        return paragraphs(text)

    def _attachment(self, part: Any) -> Iterator[Block]:
        forwarded = part.get_content_type() == "message/rfc822" and part.is_multipart()
        name = _file_name(part) or ("message.eml" if forwarded else "")
        suffix = PurePosixPath(name).suffix.lower()
        if not forwarded and suffix not in self._readers:
            return
        if name in self._names:
            name += f" ({len(self._names) + 1})"
        self._names.add(name)
        try:
            documents = list(self._documents(part, forwarded, suffix))
        except UsageError as error:
            documents = [SkippedPart(str(error))]
        for document in documents:
            if isinstance(document, SkippedPart):
                self.skipped.append(
                    SkippedPart(f'has an attachment "{name}" that {document.reason}')
                )
                continue
            place = f"attachment={name}"
            yield Block(name, 1, 1, level=1, part=place, unit=document.unit)
            for block in document.blocks:
                yield replace(
                    block,
                    level=block.level and block.level + 1,
                    part="&".join(filter(None, (place, block.part))),
                    unit=block.unit or document.unit,
                )

    def _documents(
        self, part: Any, forwarded: bool, suffix: str
    ) -> Iterator[ParsedDocument | SkippedPart]:
        if forwarded:
            yield ParsedDocument(collect_blocks(self.blocks(part.get_payload(0))), unit="paragraph")
        else:
            yield from self._readers[suffix](part.get_payload(decode=True) or b"")


def _header(message: Any, name: str) -> str:
    # Older programs write raw bytes of their own charset, which the parser would replace.
    raw = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    if not raw.isascii():
        charset = next(filter(None, message.get_charsets()), None)
        raw = page_text(raw.encode(errors="surrogateescape"), charset)
    # Read as free text, since the parser of addresses drops what it takes for malformed.
    return " ".join(storable(policy.default.header_fetch_parse("Subject", raw)).split())


def _file_name(part: Any) -> str:
    return " ".join(storable(part.get_filename() or "").split())


def _leaves(part: Any) -> Iterator[Any]:
    """Of a message in several forms, the richest is read, as only HTML keeps tables."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
    elif part.get_content_subtype() == "alternative":
        forms = [list(_leaves(form)) for form in part.get_payload()]
        with_text = [f for f in forms if any(_is_body(p) and p.get_payload().strip() for p in f)]
        yield from (with_text or forms or [[]])[-1]
    else:
        for inner in part.get_payload():
            yield from _leaves(inner)


def _is_body(part: Any) -> bool:
    # A multipart whose boundary is missing holds its text as it is.
    broken = part.get_content_maintype() == "multipart"
    is_text = broken or part.get_content_type() in ("text/plain", "text/html")
    return is_text and not part.is_attachment() and not part.get_filename()
