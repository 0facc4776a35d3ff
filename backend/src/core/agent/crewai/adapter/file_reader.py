"""crewai-tools' file reader, confined to a folder and reading any usual encoding."""

from collections.abc import Callable
from pathlib import Path

from crewai_tools import FileReadTool

from ....errors import ToolError, UsageError
from ....util.text import detect_encoding

MAX_FILE_BYTES = 20 * 2**20


def file_reader(root: Path) -> Callable[..., str]:
    def read_file(file_path: str, start_line: int = 1, line_count: int | None = None) -> str:
        """Read a text file, or some of its lines. The path is relative to the allowed folder."""
        # FileReadTool checks too, but an environment variable can switch its check off.
        path = (root / file_path).resolve()
        if root not in path.parents:
            raise ToolError(f'"{file_path}" is outside the allowed folder.')
        if not path.is_file():
            raise ToolError(f'There is no file "{file_path}".')
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ToolError(f'"{file_path}" is larger than {MAX_FILE_BYTES // 2**20} MB.')
        try:
            encoding = detect_encoding(path.read_bytes())
        except UsageError as error:
            raise ToolError(f'"{file_path}" {error}') from None
        reader = FileReadTool(base_dir=str(root), encoding=encoding)
        return reader.run(file_path=str(path), start_line=start_line, line_count=line_count)

    return read_file
