"""The built-in `read_file` tool, confined to one folder."""

from collections.abc import Callable
from io import StringIO
from itertools import islice
from pathlib import Path

from ..errors import ToolError, UsageError
from ..util.text import read_text

MAX_FILE_BYTES = 20 * 2**20


def file_reader(root: Path) -> Callable[..., str]:
    def read_file(file_path: str, start_line: int = 1, line_count: int | None = None) -> str:
        """Read a text file, or some of its lines. The path is relative to the allowed folder."""
        path = (root / file_path).resolve()
        if root not in path.parents:
            raise ToolError(f'"{file_path}" is outside the allowed folder.')
        if not path.is_file():
            raise ToolError(f'There is no file "{file_path}".')
        try:
            text = read_text(path, MAX_FILE_BYTES)
        except UsageError as error:
            raise ToolError(f'"{file_path}" {error}') from None
        start = max(start_line - 1, 0)
        end = start + max(line_count, 0) if line_count else None
        if not (lines := "".join(islice(StringIO(text), start, end))) and start:
            raise ToolError(f'"{file_path}" has fewer than {start_line} lines.')
        return lines

    return read_file
