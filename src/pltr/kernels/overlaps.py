"""The kernels of `keep diverse`, on rows of bits."""

import numpy as np

from pltr.arrays import Array, Ints, Mask
from pltr.kernels.support import kernel, popcount, stopped

_TILE = 512  # words, after each of which a comparison may already be settled
_BLOCK = 64  # rows whose tiles stay in the cache together


@kernel
def bits_to_come(rows: Array) -> Ints:
    """For each row and tile, the number of bits from that tile on; and then 0."""
    n_words = rows.shape[1]
    counts = np.zeros((len(rows), -(-n_words // _TILE) + 1), np.int64)
    for i in range(len(rows)):
        for tile in range(counts.shape[1] - 2, -1, -1):
            size = 0
            for word in rows[i, tile * _TILE : tile * _TILE + _TILE]:
                size += popcount(word)
            counts[i, tile] = counts[i, tile + 1] + size
    return counts


@kernel
def drop_alike(
    rows: tuple[Array, Ints, Ints], others: tuple[Array, Ints, Ints], stays: Mask, are_same: bool, stop: Array
) -> None:
    """Drops each row whose Jaccard index with one of the others of its group is above a half.

    Both have the bits, their `bits_to_come` and their groups. If they are the same, a row yields to the earlier
    ones that stay.
    """
    (bits, to_come, groups), (other_bits, other_to_come, other_groups) = rows, others
    pairs, is_alike = np.empty((_BLOCK * _BLOCK, 3), np.int64), np.empty((_BLOCK, _BLOCK), np.bool_)
    for first in range(0, len(bits), _BLOCK):
        end = min(first + _BLOCK, len(bits))
        for other in range(0, end if are_same else len(other_bits), _BLOCK):
            if stopped(stop):
                return
            n_open = 0
            for i in range(first, end):
                for k in range(other, min(other + _BLOCK, i if are_same else len(other_bits)) if stays[i] else 0):
                    lacking = (to_come[i, 0] + other_to_come[k, 0]) // 3 + 1  # shared bits, for an index above a half
                    pairs[n_open, 0], pairs[n_open, 1], pairs[n_open, 2] = i, k, lacking
                    fits = (lacking <= min(to_come[i, 0], other_to_come[k, 0])) & (groups[i] == other_groups[k])
                    n_open += fits & (not are_same or stays[k])
            is_alike[:] = False
            tile = n_alike = 0
            while n_open:
                n_tried, n_open, start = n_open, 0, tile * _TILE
                tile += 1
                for p in range(n_tried):
                    i, k, lacking = pairs[p, 0], pairs[p, 1], pairs[p, 2]
                    for w in range(np.uint64(start), np.uint64(min(start + _TILE, bits.shape[1]))):
                        lacking -= popcount(bits[i, w] & other_bits[k, w])
                    if lacking <= 0:
                        is_alike[i - first, k - other] = True
                        n_alike += 1
                    elif lacking <= min(to_come[i, tile], other_to_come[k, tile]):
                        pairs[n_open, 0], pairs[n_open, 1], pairs[n_open, 2] = i, k, lacking
                        n_open += 1
            for i in range(first, end if n_alike else 0):
                for k in range(_BLOCK):
                    if is_alike[i - first, k] and (not are_same or stays[other + k]):
                        stays[i] = False
