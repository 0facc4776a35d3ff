"""A mapping that keeps only the entries that were used last."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

V = TypeVar("V")


class Recent(OrderedDict[Hashable, V], Generic[V]):
    def __init__(self, size: int = 2048) -> None:
        super().__init__()
        self._size = size

    def put(self, key: Hashable, value: V) -> V:
        self.pop(key, None)  # not `move_to_end`, which fails if another thread has just evicted it
        self[key] = value
        if len(self) > self._size:
            self.popitem(last=False)
        return value

    def use(self, key: Hashable, make: Callable[[], V]) -> V:
        found = self.get(key)
        return self.put(key, make() if found is None else found)
