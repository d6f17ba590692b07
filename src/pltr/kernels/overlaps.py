"""The kernels of `keep diverse`. They make an answer's bits a tile at a time, as all of them might fill the memory."""

import numpy as np
from numpy import uint64 as Word

from pltr.arrays import Array, Ints, Mask
from pltr.kernels.support import inlined, kernel, popcount, stopped

type Intersections = tuple[Array, Ints, Array]  # rows of bits; for each answer, some of those; and a mask for all
type Rowsets = tuple[Intersections, Ints, Ints]  # with their `bits_to_come`, and their groups

_TILE = 256  # words, after each of which a comparison may already be settled
_BLOCK = 128  # answers whose tiles stay in the cache together


@kernel
def _fill(rows: Intersections, i: int, first: int, tiles: Array, at: int, place: int) -> None:
    """Puts a tile of an answer's bits, from its first word on, in a row of `tiles`, from a place on."""
    bits, sets, mask = rows
    start, offset, size = Word(first), Word(place), min(_TILE, len(mask) - first)
    for w in range(size):
        tiles[at, offset + Word(w)] = mask[start + Word(w)]
    for d in range(sets.shape[1]):
        item = sets[i, d]
        for w in range(size if item >= 0 else 0):
            tiles[at, offset + Word(w)] &= bits[item, start + Word(w)]


@inlined
def _shared(tiles: Array, one: int, other: int, size: int) -> int:
    total = 0
    for w in range(size):
        total += popcount(tiles[one, w] & tiles[other, w])
    return total


@kernel
def own_bits(rows: Intersections) -> Array:
    bits = np.empty((len(rows[1]), len(rows[2])), Word)
    for start in range(0, bits.shape[1], _TILE):
        for i in range(len(bits)):
            _fill(rows, i, start, bits, i, start)
    return bits


@kernel
def bits_to_come(rows: Intersections) -> Ints:
    """For each answer and tile, the number of bits from that tile on; and then 0."""
    n_words, zero = len(rows[2]), int(np.int64(0))  # a literal would have `_fill` compiled once more
    counts, tiles = np.zeros((len(rows[1]), -(-n_words // _TILE) + 1), np.int64), np.empty((1, _TILE), Word)
    for tile in range(counts.shape[1] - 2, -1, -1):
        for i in range(len(counts)):
            _fill(rows, i, tile * _TILE, tiles, zero, zero)
            counts[i, tile] = counts[i, tile + 1] + _shared(tiles, 0, 0, min(_TILE, n_words - tile * _TILE))
    return counts


@kernel
def drop_alike(new: Rowsets, others: Rowsets, stays: Mask, are_same: bool, stop: Array) -> None:
    """Drops each answer whose Jaccard index with one of the others of its group is above a half.

    If both are the same, an answer yields to the earlier ones that stay.
    """
    (rows, to_come, groups), (other_rows, other_to_come, other_groups) = new, others
    pairs, is_alike = np.empty((_BLOCK * _BLOCK, 3), np.int64), np.empty((_BLOCK, _BLOCK), np.bool_)
    tiles, held = np.empty((2 * _BLOCK, min(_TILE, len(rows[2]))), Word), np.empty(2 * _BLOCK, np.int64)
    for first in range(0, len(groups), _BLOCK):
        end = min(first + _BLOCK, len(groups))
        held[:] = -1
        for other in range(0, end if are_same else len(other_groups), _BLOCK):
            if stopped(stop):
                return
            n_open = 0
            for i in range(first, end):
                for k in range(other, min(other + _BLOCK, i if are_same else len(other_groups)) if stays[i] else 0):
                    lacking = (to_come[i, 0] + other_to_come[k, 0]) // 3 + 1  # shared bits, for an index above a half
                    pairs[n_open, 0], pairs[n_open, 1], pairs[n_open, 2] = i, k, lacking
                    fits = (lacking <= min(to_come[i, 0], other_to_come[k, 0])) & (groups[i] == other_groups[k])
                    n_open += fits & (not are_same or stays[k])
            is_alike[:], held[_BLOCK:] = False, -1
            tile = n_alike = zero = int(np.int64(0))
            while n_open:
                n_tried, n_open, size = n_open, 0, min(_TILE, len(rows[2]) - tile * _TILE)
                for p in range(n_tried):
                    i, k = pairs[p, 0], pairs[p, 1]
                    own, theirs = i - first, _BLOCK + k - other
                    if held[own] != tile:
                        _fill(rows, i, tile * _TILE, tiles, own, zero)
                    if held[theirs] != tile:
                        _fill(other_rows, k, tile * _TILE, tiles, theirs, zero)
                    held[own] = held[theirs] = tile
                    lacking = pairs[p, 2] - _shared(tiles, own, theirs, size)
                    if lacking <= 0:
                        is_alike[own, k - other] = True
                        n_alike += 1
                    elif lacking <= min(to_come[i, tile + 1], other_to_come[k, tile + 1]):
                        pairs[n_open, 0], pairs[n_open, 1], pairs[n_open, 2] = i, k, lacking
                        n_open += 1
                tile += 1
            for i in range(first, end if n_alike else 0):
                for k in range(_BLOCK):
                    if is_alike[i - first, k] and (not are_same or stays[other + k]):
                        stays[i] = False
