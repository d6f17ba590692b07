"""The compiled loops. Importing any of them imports numba, so callers do it on first use."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pltr.run import Listener

listeners: list[Listener] = []  # of the statements that are running


def kernels_are_loaded() -> bool:
    """Loading numba takes longer than most formulas do, so they use a kernel only once a search has paid for that."""
    return f"{__name__}.support" in sys.modules


@contextmanager
def telling_of_compilation(listener: Listener) -> Iterator[None]:
    listeners.append(listener)
    try:
        yield
    finally:
        listeners.remove(listener)
