"""Reading what a person types."""

import sys

from .console import err


def read_line(prompt: str) -> str | None:
    """None at the end of input. At a terminal, Ctrl-C only clears the line."""
    try:
        if sys.stdin.isatty() and sys.stdout.isatty():
            _enable_line_editing()
            return input(prompt).strip()
        err.print(prompt, end="")
        return input().strip()
    except EOFError:
        return None
    except KeyboardInterrupt:
        if not sys.stdin.isatty():
            raise
        err.print()
        return ""


def _enable_line_editing() -> None:
    if sys.platform != "win32":
        import readline  # noqa: F401
