"""Cubes: full tables of a few facets, each given as a row of facets, padded with -1."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from pltr.arrays import Floats, Ints

_CUBES_IN_CACHE = 1 << 18  # numbers
MAX_KEPT = 1 << 23  # numbers
_ROWS_A_CELL = 32  # a cube with fewer is hardly quicker to read than to fill


def cells_of(cubes: Ints, levels: Ints) -> Floats:
    cells: Floats = np.append(levels + 1.0, 1)[cubes].prod(axis=1)
    return cells


def starts_of(cells: Floats) -> Ints:
    """Where cubes of these sizes begin if one follows the other, and where the last ends."""
    return np.append(0, cells.astype(np.int64).cumsum())


def spans_of(starts: Ints, cell_size: int, cuts: Ints) -> Iterator[tuple[int, int]]:
    """Runs of cubes that stay in the cache together, and end at the cuts too."""
    in_cache = np.flatnonzero(np.diff(starts[:-1] * cell_size // _CUBES_IN_CACHE)) + 1
    return pairwise(sorted({0, *cuts.tolist(), *in_cache.tolist(), len(starts) - 1}))


class KeptCubes:
    """The sets that are known, or lack one item, are read off the same cubes."""

    def __init__(self) -> None:
        self._cubes: dict[bytes, Floats] = {}
        self._size = 0

    def find(self, cubes: Ints) -> list[Floats | None]:
        return list(map(self._cubes.get, _keys(cubes))) if self._cubes else [None] * len(cubes)

    def offer(self, cubes: Ints, starts: Ints, cells: Floats, rows: int) -> None:
        if len(cells) * _ROWS_A_CELL <= rows * len(cubes) and self._size + cells.size <= MAX_KEPT:
            self._size += cells.size
            self._cubes.update(zip(_keys(cubes), (cells[a:b] for a, b in pairwise(starts.tolist())), strict=True))


def _keys(cubes: Ints) -> list[bytes]:
    """Without the padding, whose bytes are all ones."""
    rows = np.ascontiguousarray(cubes, "<i4").view(f"V{4 * cubes.shape[1]}")
    return [key.rstrip(b"\xff") for key in rows.ravel().tolist()]
