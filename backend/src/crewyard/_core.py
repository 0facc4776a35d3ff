"""Find our `core` package, even in a service that has a `core` of its own."""

import importlib
import importlib.util
import sys
import threading
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

_INIT = Path(__file__).resolve().parent.parent / "core" / "__init__.py"
_PRIVATE_NAME = "_crewyard_core"

_lock = threading.Lock()
_name: str | None = None


def load(module: str) -> ModuleType:
    global _name
    with _lock:
        _name = _name or _import_root()
    if f"{_name}.{module}" in sys.modules:
        return importlib.import_module(f"{_name}.{module}")
    # Libraries such as numpy add warning filters as they are imported.
    with warnings.catch_warnings():
        return importlib.import_module(f"{_name}.{module}")


def exporter(
    package: str, modules: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A module's `__getattr__` and `__dir__`, for names that are each in a module of `core`."""

    def get(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(load(modules[name]), name)

    return get, lambda: sorted(modules)


def _import_root() -> str:
    if "core" in sys.modules:
        origin = getattr(sys.modules["core"], "__file__", None)
    else:
        origin = getattr(importlib.util.find_spec("core"), "origin", None)
    if origin and Path(origin).resolve() == _INIT:
        return "core"
    spec = importlib.util.spec_from_file_location(
        _PRIVATE_NAME, _INIT, submodule_search_locations=[str(_INIT.parent)]
    )
    if spec is None or spec.loader is None:
        raise ImportError(f"Crewyard is not installed whole: {_INIT} cannot be loaded")
    package = sys.modules[_PRIVATE_NAME] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return _PRIVATE_NAME
