"""What is costly to make and wanted by several threads."""

import math
import threading
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any


class Once[K: Hashable, V]:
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


class shared_property[V](cached_property[V]):
    """One that takes so much memory that the threads should not each make it at the same time."""

    def __init__(self, make: Callable[[Any], V]) -> None:
        super().__init__(make)
        self._lock = threading.RLock()

    def __get__(self, instance: Any, owner: Any = None) -> V:  # type: ignore[override]
        with self._lock:
            made: V = super().__get__(instance, owner)
            return made
