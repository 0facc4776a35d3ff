"""The only code that imports CrewAI. Call `load` before importing any of its modules."""

import contextlib
import os
import sys
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ....config.settings import load_settings
from ....util.imports import ignoring_calls, quiet_imports
from ...prompts import PromptFormat

# Telemetry installs signal handlers and an exporter as it is imported.
_FOR_THE_IMPORT = {"CREWAI_DISABLE_TELEMETRY": "true"}
_SET_BY_THE_IMPORT = {"TOKENIZERS_PARALLELISM": "false"}


def load() -> PromptFormat:
    """Import CrewAI, which blocks for seconds the first time. Return the format for new runs."""
    _import()
    from .objects import prompt_format

    return prompt_format()


def intercept() -> None:
    """Prepare for runs on CrewAI's own executor. It blocks the first time."""
    _import()
    with host_preserved():
        from . import plain  # noqa: F401
        from .project import install

    install()


@contextlib.contextmanager
def host_preserved() -> Iterator[None]:
    """Keep what is imported in the block, CrewAI above all, from changing the host's process."""
    import dotenv

    with quiet_imports(), ignoring_calls(dotenv, "load_dotenv"):
        temporary = {} if "crewai" in sys.modules else _FOR_THE_IMPORT | _writable_home()
        ours = temporary | _SET_BY_THE_IMPORT
        before, warn = {name: os.environ.get(name) for name in ours}, warnings.warn
        os.environ.update(temporary)
        try:
            yield
        finally:
            for name, value in before.items():
                if os.environ.get(name) != ours[name]:
                    continue  # another thread has set it since
                if value is None:
                    del os.environ[name]
                else:
                    os.environ[name] = value
            if warnings.warn.__module__ == "crewai":
                warnings.warn = warn


@cache
def _import() -> None:
    with host_preserved():
        from . import kickoff  # noqa: F401


def _writable_home() -> dict[str, str]:
    """CrewAI writes a key under the home folder as it is imported, and fails if it cannot.

    It is sent elsewhere only then, since a host that uses CrewAI itself keeps its data there.
    """
    data = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    with contextlib.suppress(OSError, RuntimeError):
        folder = Path(data).expanduser()
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        if os.access(existing, os.W_OK) and existing.stat().st_mode & 0o222:
            folder.mkdir(parents=True, exist_ok=True)
            return {}
    home = str(load_settings().home.absolute() / "crewai")
    return {"HOME": home, "XDG_DATA_HOME": home, "LOCALAPPDATA": home}
