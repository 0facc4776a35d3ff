"""The program that `pdf.py` starts for each file: a PDF on stdin, its text as JSON on stdout.

PDFium unpacks a stream whole, and aborts its process when memory runs out. It is run by its path,
so it imports nothing of this package.
"""

import contextlib
import json
import os
import sys
import threading
import time
from typing import Any


def main(packages: str, parent: int, memory: int, max_pages: int, max_characters: int) -> None:
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    sys.path.append(packages)
    import pypdfium2

    _limit_memory(memory)
    try:
        pdf = pypdfium2.PdfDocument(sys.stdin.buffer.read())
        found: dict[str, Any] = {"count": len(pdf)}
        if len(pdf) <= max_pages:
            found |= _pages(pdf, max_characters) | {"outline": _outline(pdf)}
    except pypdfium2.PdfiumError as error:
        found = {"error": str(error)}
    except MemoryError:
        os.abort()
    sys.stdout.buffer.write(json.dumps(found, ensure_ascii=False).encode(errors="replace"))
    sys.stdout.buffer.flush()
    os._exit(0)  # freeing a long document takes a while


def _exit_with_parent(parent: int) -> None:
    # On Windows a virtual environment's launcher stands between the two.
    while os.name != "posix" or os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


def _limit_memory(memory: int) -> None:
    """Windows has no `resource`, and macOS may refuse. A lower limit of the host's stays."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        # Not RLIMIT_AS: allocators reserve gigabytes that they never use.
        for kind, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_DATA, memory)):
            soft, hard = resource.getrlimit(kind)
            if soft == resource.RLIM_INFINITY or soft > most:
                resource.setrlimit(kind, (most, hard))


def _pages(pdf: Any, max_characters: int) -> dict[str, Any]:
    """Each page's text, and the numbers of the pages that have a picture and no text."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    pages: list[str] = []
    scanned: list[int] = []
    size = 0
    for index in range(len(pdf)):
        with contextlib.closing(pdf[index]) as page:
            pages.append(page.get_textpage().get_text_range())
            if not pages[-1].strip() and any(page.get_objects([FPDF_PAGEOBJ_IMAGE])):
                scanned.append(index + 1)
        if (size := size + len(pages[-1])) > max_characters:
            return {"characters": size}
    return {"characters": size, "pages": pages, "scanned": scanned}


def _outline(pdf: Any) -> list[tuple[str, int]]:
    marks: list[tuple[str, int]] = []
    for mark in pdf.get_toc():
        # A writer that cuts titles short may leave half of a character.
        with contextlib.suppress(UnicodeDecodeError):
            marks.append((mark.get_title(), mark.level))
    return marks


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
