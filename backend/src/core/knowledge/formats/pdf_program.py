"""The program that `pdf.py` starts for each file: a PDF on stdin, its text as JSON on stdout.

PDFium unpacks a stream whole, and aborts its process when memory runs out. It is run by its path,
so it imports nothing of this package but `pdf_reader`, by that name.
"""

import contextlib
import importlib
import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any


def main(packages: str, parent: int, memory: int, max_pages: int, max_characters: int) -> None:
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    # Last, so that html.py beside this program does not hide Python's own.
    sys.path += [packages, str(Path(__file__).parent)]
    import pypdfium2

    _limit_memory(memory)
    try:
        pdf = pypdfium2.PdfDocument(sys.stdin.buffer.read())
        found: dict[str, Any] = {"count": len(pdf)}
        if len(pdf) <= max_pages:
            pdf.init_forms()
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
    """Each page's prose and tables, and the numbers of the pages that have only a picture."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    read_page = importlib.import_module("pdf_reader.page").read_page
    pages: list[list[Any]] = []
    scanned: list[int] = []
    size = 0
    for index in range(len(pdf)):
        with contextlib.closing(pdf[index]) as page:
            pages.append(parts := read_page(page, pdf.formenv))
            blank = len(parts) == 1 and not parts[0].strip()
            if blank and any(page.get_objects([FPDF_PAGEOBJ_IMAGE])):
                scanned.append(index + 1)
        cells = (cell[0] for part in parts if isinstance(part, dict) for cell in part["cells"])
        size += sum(len(text) for text in (*parts, *cells) if isinstance(text, str))
        if size > max_characters:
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
