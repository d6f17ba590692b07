"""The frequent item sets as a prefix tree, in which their sums are looked up."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pltr.arrays import Floats, Ints
from pltr.engine.chunks import Events, piled
from pltr.engine.once import shared_property
from pltr.errors import Error
from pltr.kernels import itemsets

MAX_LATTICE_CELLS = 400_000_000
_CELLS_BESIDE_ITEMS = 4  # for each set


class Level(NamedTuple):
    """Frequent sets of one size, in order. `parents` are their prefixes' positions in the level before."""

    sets: Ints
    parents: Ints
    sums: Floats

    @staticmethod
    def joined(parts: Sequence[Level]) -> Level:
        return parts[0] if len(parts) == 1 else Level(*map(np.concatenate, zip(*parts, strict=True)))


def most_sets(width: int) -> int:
    return MAX_LATTICE_CELLS // (width + _CELLS_BESIDE_ITEMS)


def check_lattice_size(sets: int, width: int) -> None:
    if sets > most_sets(width):
        hint = "raise the support or lower a size"
        raise Error(f"more than {sets:,} item sets reach the floor, too many to hold", hint)


class Lattice(Events):
    """All the frequent sets, numbered level by level. Set 0 is the empty one."""

    def __init__(self, levels: Sequence[Level]) -> None:
        check_lattice_size(sum(len(level.sets) for level in levels), len(levels))
        super().__init__(piled([np.full((1, 1), -1), *(level.sets for level in levels)]), reused=True)
        self.starts = np.cumsum([0, 1, *(len(level.sets) for level in levels)]).tolist()
        parents = [start + level.parents for start, level in zip(self.starts, levels, strict=False)]
        self._parent = np.concatenate([[0], *parents], dtype=np.int32, casting="unsafe")
        self._last = np.concatenate([[-1], *(level.sets[:, -1] for level in levels)], dtype=np.int32, casting="unsafe")
        children = np.bincount(self._parent[1:], minlength=len(self._last))
        self._first_child = np.append(1, 1 + children.cumsum()).astype(np.int32)

    @property
    def depth(self) -> int:
        return len(self.starts) - 2

    def size_up_to(self, number: int) -> int:
        """The larger sets may be only the unions of several holes' events, and are by far the most."""
        return int(self.starts[bisect_right(self.starts, number)])

    def find(self, sets: Ints) -> Ints:
        return itemsets.find(self._first_child, self._last, sets)

    @shared_property
    def links(self) -> tuple[Ints, Ints]:
        """For each set and position, the set without that item; and for each item, its own set."""
        links = np.empty(self.items.shape, np.int32)
        for size in range(1, self.depth + 1):
            start, end = self.starts[size : size + 2]
            itemsets.link(self._first_child, self._last, self._parent, size, start, end, links)
        singles = np.zeros(self._last.max() + 1, np.int32)
        singles[self._last[1 : self.starts[2]]] = np.arange(1, self.starts[2])
        return links, singles

    def subsets(self, size: int, start: int, end: int, patterns: Ints) -> Ints:
        """For each of these sets, then for each pattern, the set of the items at the pattern's bits."""
        return itemsets.subsets(*self.links, self.items, size, start, end, patterns)
