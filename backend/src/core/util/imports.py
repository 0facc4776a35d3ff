"""Import libraries without letting them reconfigure the host's process.

The host's other threads go on meanwhile, so restoring a snapshot afterwards would undo their
changes too. Instead, the functions that libraries call ignore the importing thread alone.
"""

import contextlib
import gc
import logging
import threading
import warnings
from collections.abc import Iterator
from functools import wraps
from types import ModuleType
from typing import Any

_importing = threading.RLock()
_RARELY = 10_000_001


class _ThisThread:
    """Stands for a warning filter's message pattern, and matches by thread."""

    def __init__(self) -> None:
        self.thread: int | None = threading.get_ident()

    def match(self, _message: str = "") -> bool:
        return self.thread == threading.get_ident()


@contextlib.contextmanager
def ignoring_calls(module: ModuleType, name: str) -> Iterator[None]:
    """Within the block, this thread's calls of the module's function do nothing."""
    original, here = getattr(module, name), _ThisThread()

    @wraps(original)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        return None if here.match() else original(*args, **kwargs)

    setattr(module, name, guarded)
    try:
        yield
    finally:
        # A library that imported the function by name keeps `guarded`, which must then work.
        here.thread = None
        setattr(module, name, original)


@contextlib.contextmanager
def _collection_put_off() -> Iterator[None]:
    """What imports make lives on, and looking for garbage in it takes a fifth of their time."""
    before = gc.get_threshold()[0]
    gc.set_threshold(before and _RARELY)
    try:
        yield
    finally:
        if gc.get_threshold()[0] == _RARELY:  # or another thread has set it since
            gc.set_threshold(before)
        if not gc.get_freeze_count():
            # This moves them to the oldest generation, in place of two passes over them all.
            gc.freeze()
            gc.unfreeze()


@contextlib.contextmanager
def quiet_imports() -> Iterator[None]:
    """Libraries imported in the block add no warning filter or root log handler, and their
    warnings about themselves do not fail a host that makes warnings errors."""
    here = _ThisThread()
    ignore = ("ignore", here, Warning, None, 0)
    with (
        _importing,
        _collection_put_off(),
        ignoring_calls(warnings, "filterwarnings"),
        ignoring_calls(warnings, "simplefilter"),
        ignoring_calls(logging, "basicConfig"),
    ):
        filters: Any = warnings.filters
        filters.insert(0, ignore)
        try:
            yield
        finally:
            here.thread = None
            with contextlib.suppress(ValueError):  # the host has reset its filters
                filters.remove(ignore)
