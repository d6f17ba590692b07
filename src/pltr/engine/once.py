"""What is costly to make and wanted by several threads."""

import math
import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Once(Generic[K, V]):
    """The first thread that asks makes the value, and the others wait. One that fails leaves nothing behind."""

    def __init__(self, most: float = math.inf) -> None:
        self._most = most  # to keep; the oldest goes first
        self._made: dict[K, V] = {}
        self._lock = threading.RLock()

    def get(self, key: K, make: Callable[[], V]) -> V:
        with self._lock:
            if key not in self._made:
                if len(self._made) >= self._most:
                    del self._made[next(iter(self._made))]
                self._made[key] = make()
            return self._made[key]

    def clear(self) -> None:
        self._made.clear()
