"""PDF, through its text layer. PDFium runs in a process of its own, `pdf_program.py`."""

import importlib.util
import json
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...errors import UsageError
from ...util.language import estimate_tokens
from ..chunking import Block
from ..terms import UNSPACED
from .document import (
    MAX_CHARACTERS,
    ParsedDocument,
    SkippedPart,
    check_characters,
    first_heading,
    storable,
)

_MAX_PAGES = 10_000
_MAX_MEMORY = 512 * 2**20
"""Allowed on top of twice the file's size, as PDFium keeps a copy of each picture."""
_MAX_SECONDS = 120
_MAX_AT_ONCE = 2
_PROGRAM = Path(__file__).with_name("pdf_program.py")
_OCR = "Run it through OCR first."
_REMAKE = "Split it, or print it to a new PDF."
_WRAPPED_CHINESE = re.compile(rf"(?<=[{UNSPACED}，、])\n(?=[{UNSPACED}])")
# PDFium's marks for a hyphen that only breaks a word at the end of a line.
_SOFT_HYPHEN = re.compile("[\x02\ufffe]\n?")

_readers = threading.BoundedSemaphore(_MAX_AT_ONCE)


class ScannedError(UsageError):
    """The PDF is whole, but has only pictures."""


def read_pdf(data: bytes) -> Iterator[ParsedDocument | SkippedPart]:
    found = _extract(data)
    if "error" in found:
        locked = "password" in found["error"].lower()
        raise UsageError("needs a password" if locked else "is damaged, or not a PDF")
    if found["count"] > _MAX_PAGES:
        raise UsageError(f"has more than the limit of {_MAX_PAGES:,} pages")
    check_characters(found["characters"])
    pages, scanned = found["pages"], found["scanned"]
    outline = {_squeeze(title): min(level + 1, 6) for title, level in found["outline"]}
    blocks = [b for number, text in enumerate(pages, 1) for b in _blocks(text, number, outline)]
    if not blocks:
        raise ScannedError(f"has no text: it looks scanned. {_OCR}")
    if scanned:
        numbers = ", ".join(map(str, scanned[:20])) + (", ..." if len(scanned) > 20 else "")
        yield SkippedPart(f"has scanned pages, which were left out ({numbers}). {_OCR}")
    yield ParsedDocument(blocks, first_heading(blocks), unit="page")


def _extract(data: bytes) -> dict[str, Any]:
    # PDFium looks no further for the header, so there is no need to start a process.
    if b"%PDF" not in data[:1028]:
        return {"error": "no header"}
    spec = importlib.util.find_spec("pypdfium2")
    if not (spec and spec.origin):
        raise UsageError("cannot be read without pypdfium2. Run: pip install pypdfium2")
    packages = Path(spec.origin).parents[1]
    limits = (_MAX_MEMORY + 2 * len(data), _MAX_PAGES, MAX_CHARACTERS)
    # -P keeps html.py beside the program from hiding Python's own; -S skips the host's start-up.
    command = map(str, (_python(), "-P", "-S", _PROGRAM, packages, os.getpid(), *limits))
    try:
        with _readers:
            done = subprocess.run([*command], input=data, capture_output=True, timeout=_MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise UsageError(f"takes more than the limit of {_MAX_SECONDS} s. {_REMAKE}") from None
    except OSError as error:
        raise UsageError(f"was not read, as Python cannot be started: {error}") from None
    # Ctrl-C while Python is still starting gives no signal's status.
    if done.returncode in (-signal.SIGINT, -signal.SIGTERM) or b"KeyboardInterrupt" in done.stderr:
        raise UsageError("was not read, as its reader was stopped. Add it again.")
    if done.returncode == 1:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise UsageError(f"was not read, as the PDF reader failed: {cause[:200]}")
    try:
        return json.loads(done.stdout)
    except ValueError:
        raise UsageError(
            f"needs more than the limit of {_MAX_MEMORY // 2**20} MB of memory, or is so damaged "
            f"that the PDF reader crashed. {_REMAKE}"
        ) from None


def _python() -> Path:
    """Under a server that embeds Python, such as uWSGI, `sys.executable` is that server."""
    own = Path(sys.executable or "")
    named = "python.exe" if os.name == "nt" else f"bin/python3.{sys.version_info.minor}"
    return own if own.name.lower().startswith("python") else Path(sys.base_exec_prefix, named)


def _blocks(text: str, page: int, outline: dict[str, int]) -> Iterator[Block]:
    """A PDF has only lines. A paragraph ends where a sentence ends short of the margin."""
    text = _SOFT_HYPHEN.sub("", storable(text).replace("\r\n", "\n"))
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    full = 0.85 * max(map(estimate_tokens, lines), default=0)
    pending = ""
    for line in lines:
        if level := outline.get(_squeeze(line)):
            if pending:
                yield _paragraph(pending, page)
            yield Block(line, page, page, level)
            pending = ""
            continue
        short = estimate_tokens(line) < full
        pending += f"\n{line}"
        if short and line.endswith((".", "!", "?", "。", "！", "？")):
            yield _paragraph(pending, page)
            pending = ""
    if pending:
        yield _paragraph(pending, page)


def _paragraph(text: str, page: int) -> Block:
    return Block(_WRAPPED_CHINESE.sub("", text.strip()), page, page)


def _squeeze(text: str) -> str:
    return "".join(text.split())
