"""The only code that imports CrewAI. It is reached through `load`, when a crew is built."""

import importlib
import threading
from typing import Any

from .host import host_preserved

__all__ = ["host_preserved", "load"]

_loading = threading.RLock()
_loaded: dict[str, Any] = {}


def load(module: str) -> Any:
    """Import a module of the bridge, undoing what importing CrewAI does to the process."""
    if module not in _loaded:
        with _loading, host_preserved():
            _loaded[module] = importlib.import_module(f".{module}", __name__)
    return _loaded[module]
