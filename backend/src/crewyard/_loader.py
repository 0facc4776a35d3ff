"""Find our `core` package, even in a service that has a `core` of its own."""

import importlib
import importlib.util
import sys
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

_HERE = Path(__file__).resolve().parent
# In a wheel it is inside this package, and in a checkout beside it.
_INIT = (_HERE / "_core" if (_HERE / "_core").is_dir() else _HERE.parent / "core") / "__init__.py"
_PRIVATE_NAME = f"{__package__}._core"

_lock = threading.Lock()
_name: str | None = None


def load(module: str, *, name_is_taken: bool = False) -> ModuleType:
    """With `name_is_taken`, the first call leaves the name `core` to a package not yet in sight."""
    global _name
    with _lock:
        _name = _name or ("core" if not name_is_taken and _core_is_ours() else _load_privately())
    if f"{_name}.{module}" in sys.modules:
        return importlib.import_module(f"{_name}.{module}")
    # Libraries such as numpy add warning filters as they are imported.
    with importlib.import_module(f"{_name}.util.imports").quiet_imports():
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


def _core_is_ours() -> bool:
    if "core" in sys.modules:
        origin = getattr(sys.modules["core"], "__file__", None)
    else:
        origin = getattr(importlib.util.find_spec("core"), "origin", None)
    return bool(origin) and Path(origin).resolve() == _INIT


def _load_privately() -> str:
    spec = importlib.util.spec_from_file_location(_PRIVATE_NAME, _INIT)
    if spec is None or spec.loader is None:
        raise ImportError(f"Crewyard is not installed whole: {_INIT} cannot be loaded")
    package = sys.modules[_PRIVATE_NAME] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return _PRIVATE_NAME
