"""Kernels that put a table's rows in another order."""

import numpy as np
from numpy import uint64 as Word

from pltr.arrays import Array, Floats, Ints
from pltr.kernels.support import kernel, prefetch

_TILE = 256
_AHEAD = 64  # rows


@kernel
def shuffle(rows: Ints, bounds: Ints, seed: Word, dealt: Array) -> None:
    """Fisher and Yates' shuffle of each run of `rows`. The draws are SplitMix64's, a tile ahead of their use."""
    draws = np.empty(_TILE, np.int64)
    for run in range(len(bounds) - 1):
        start = bounds[run]
        for first in range(start, bounds[run + 1], _TILE):
            n = min(_TILE, bounds[run + 1] - first)
            for i in range(n):
                word = seed + Word(first + i) * Word(0x9E3779B97F4A7C15)
                word = (word ^ word >> Word(30)) * Word(0xBF58476D1CE4E5B9)
                word = (word ^ word >> Word(27)) * Word(0x94D049BB133111EB)
                share = np.int64((word ^ word >> Word(31)) >> Word(12)) * 2.0**-52
                draws[i] = start + np.int64(share * (first + i - start + 1))
            for i in range(n):
                prefetch(dealt, draws[i])
            for i in range(n):
                place, other = Word(first + i), Word(draws[i])
                dealt[place] = dealt[other]
                dealt[other] = rows[place]


@kernel
def deal(values: Floats, orders: Array, lanes: Floats) -> None:
    """Gives each row of `lanes` the values of the row that each order puts there."""
    width = values.shape[1]
    for first in range(0, len(lanes), _TILE):
        for k in range(len(orders)):
            for lane in range(width):
                for row in range(first, min(first + _TILE, len(lanes))):
                    lanes[Word(row), Word(k * width + lane)] = values[orders[k, Word(row)], Word(lane)]


@kernel
def pack_codes(codes: Array, shifts: Ints, packed: Array) -> None:
    """Each facet from its shift to the next, so that one leap in memory fetches a row's codes in all of them."""
    for first in range(0, len(packed), 4 * _TILE):
        tile = packed[first : first + 4 * _TILE]
        tile[:] = 0
        for facet in range(len(codes)):
            column, shift = codes[facet, first:], Word(shifts[facet])
            for r in range(len(tile)):
                tile[r] |= Word(column[r]) << shift


@kernel
def take_codes(packed: Array, shifts: Ints, rows: Ints, taken: Array) -> None:
    words = np.empty(4 * _TILE, Word)
    for first in range(0, len(rows), len(words)):
        some = rows[first : first + len(words)]
        for r in range(len(some)):
            prefetch(packed, rows[Word(min(first + r + _AHEAD, len(rows) - 1))])
            words[r] = packed[Word(some[r])]
        for facet in range(len(taken)):
            column, shift = taken[facet, first:], Word(shifts[facet])
            ones = Word((1 << shifts[facet + 1] - shifts[facet]) - 1)
            for r in range(len(some)):
                column[r] = words[r] >> shift & ones
