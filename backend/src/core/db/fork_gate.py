"""Keep connections from crossing a fork.

A child would inherit SQLite's record of file locks that it does not hold. The parent's exit then
deletes the write-ahead log under it, and the child's commits are lost. On PostgreSQL, two
processes would talk over one socket.
"""

import contextlib
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator

_WAIT_SECONDS = 35


class ForkGate:
    def __init__(self, close_all: Callable[[], None], in_child: Callable[[], None]) -> None:
        self._close_all, self._in_child = close_all, in_child
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._shut, after_in_parent=self._open, after_in_child=self._start_child
            )

    @contextlib.contextmanager
    def passing(self) -> Iterator[None]:
        """Use a connection only in here. A fork waits for those who are inside."""
        thread = threading.get_ident()
        with self._changed:
            while self._forks and thread not in self._inside:
                self._changed.wait()
            self._inside[thread] += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside[thread] -= 1
                if self._inside[thread] <= 0:
                    del self._inside[thread]
                if self._forks:
                    self._changed.notify_all()

    def _shut(self) -> None:
        ours = {threading.get_ident()}
        with self._changed:
            self._forks += 1
            if self._changed.wait_for(lambda: self._inside.keys() <= ours, _WAIT_SECONDS):
                self._close_all()

    def _open(self) -> None:
        with self._changed:
            self._forks -= 1
            self._changed.notify_all()

    def _start_child(self) -> None:
        self._reset()
        self._in_child()

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._inside: Counter[int] = Counter()
        self._forks = 0
