"""A bounded store of results that the methods and folds of one experiment share."""

import threading
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import Any, TypeVar

from cachetools import LRUCache, cachedmethod

from .memory import free_memory

Value = TypeVar("Value")

MEMO_BYTES = 2**30
SMALL_SHARE = 1 / 128
"""A value is small if it takes no more of the memory than this."""


@cache
def _usual_bytes() -> int:
    return min(MEMO_BYTES, free_memory() // 4)


def _size(value: Any) -> int:
    if isinstance(value, tuple | list):
        return sum(map(_size, value))
    return getattr(value, "nbytes", 0) + 1000


class _BySize(ChainMap[Hashable, Any]):
    """Values that drop the least recently used, and large ones before small ones.

    Each fold leaves large tables that are quickly made. They must not push out the small matrices
    that took whole passes, and that the next fold needs.
    """

    def __init__(self, max_bytes: int) -> None:
        self._small, self._large = (LRUCache[Hashable, Any](max_bytes, _size) for _ in range(2))
        super().__init__(self._small, self._large)

    def __setitem__(self, key: Hashable, value: Any) -> None:
        small, large, room = self._small, self._large, self._small.maxsize
        (small if _size(value) <= SMALL_SHARE * room else large)[key] = value
        while small.currsize + large.currsize > room:
            (small if small.currsize > room / 2 or len(large) == 1 else large).popitem()


class Memo:
    """Results by key, within so many bytes. Threads may share one."""

    def __init__(self, max_bytes: int | None = None) -> None:
        max_bytes = _usual_bytes() if max_bytes is None else max_bytes
        self._values = _BySize(max_bytes)
        self._turn = threading.Condition()

    @cachedmethod(
        lambda self: self._values, key=lambda _, key, compute: key, condition=lambda s: s._turn
    )
    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """The value under `key`, computed by one thread if absent. Callers must not change it."""
        return compute()

    def find(self, keys: Iterable[Hashable]) -> dict[int, Any]:
        """The values that are there already, by the position of their key."""
        with self._turn:
            return {i: self._values[key] for i, key in enumerate(keys) if key in self._values}
