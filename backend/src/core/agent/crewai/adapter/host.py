"""Keep the host's process as it was while CrewAI is imported."""

import contextlib
import logging
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path

from ....config.settings import load_settings

_FOR_THE_IMPORT = {
    # Telemetry installs signal handlers and an exporter as it is imported.
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
}
_SET_BY_THE_IMPORT = ("TOKENIZERS_PARALLELISM",)

_importing = threading.RLock()


@contextlib.contextmanager
def host_preserved() -> Iterator[None]:
    with _importing:
        temporary = {**_FOR_THE_IMPORT, "PYTHON_DOTENV_DISABLED": "1", **_writable_home()}
        before = {name: os.environ.get(name) for name in (*temporary, *_SET_BY_THE_IMPORT)}
        warn, filters = warnings.warn, list(warnings.filters)
        handlers, level = list(logging.root.handlers), logging.root.level
        os.environ.update(temporary)
        # CrewAI's imports warn about themselves, which fails a host that makes warnings errors.
        warnings.simplefilter("ignore")
        try:
            yield
        finally:
            for name, value in before.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value
            warnings.warn = warn
            warnings.filters[:] = filters  # pyright: ignore[reportIndexIssue]
            logging.root.handlers[:] = handlers
            logging.root.setLevel(level)


def _writable_home() -> dict[str, str]:
    """CrewAI writes a key under the home folder as it is imported, and fails if it cannot.

    It is sent elsewhere only then, since a host that uses CrewAI itself keeps its data there.
    """
    if "crewai" in sys.modules:
        return {}
    data = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    with contextlib.suppress(OSError, RuntimeError):
        folder = Path(data).expanduser()
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        if os.access(existing, os.W_OK) and existing.stat().st_mode & 0o222:
            folder.mkdir(parents=True, exist_ok=True)
            return {}
    home = str(load_settings().home.absolute() / "crewai")
    return {"HOME": home, "XDG_DATA_HOME": home, "LOCALAPPDATA": home}
