"""Kernels on sparse baskets."""

import numpy as np

from pltr.arrays import Array, Ints, Mask
from pltr.kernels.support import inlined, kernel, prefetch, stopped

_AHEAD = 24  # baskets lie far apart, so memory is asked for this many steps early
_BASKETS_IN_CACHE = 1 << 13


@kernel
def set_bits(offsets: Ints, entries: Ints, row_of: Ints, bits: Array) -> None:
    """Marks the baskets of each item that has a row in `bits`."""
    for basket in range(len(offsets) - 1):
        for entry in entries[offsets[basket] : offsets[basket + 1]]:
            if row_of[entry] >= 0:
                bits[row_of[entry], basket >> 6] |= np.uint64(1) << np.uint64(basket & 63)


@kernel
def recode(
    offsets: Ints, entries: Ints, selected: Mask, number_of: Ints, starts: Ints, stream: Ints, places: Ints
) -> None:
    """Writes the selected baskets as one stream of rising item numbers, each ended by -1, and where each item is in it.

    Item i has starts[i + 1] - starts[i] places, and each place is that of the item after it.
    """
    block = max(_BASKETS_IN_CACHE, len(starts))
    done, filled = starts.copy(), starts.copy()
    free, length = np.empty(block, np.uint32), 0
    for first in range(0, len(selected), block):
        for basket in range(first, min(first + block, len(selected))):
            if selected[basket]:
                free[basket - first] = length
                for entry in entries[offsets[basket] : offsets[basket + 1]]:
                    item = number_of[entry]
                    if item >= 0:
                        places[filled[item]] = basket - first
                        filled[item] += 1
                        length += 1
                stream[length] = -1
                length += 1
        for item in range(len(starts) - 1):
            for k in range(done[item], filled[item]):
                basket = places[k]
                stream[free[basket]] = item
                free[basket] += 1
                places[k] = free[basket]
            done[item] = filled[item]


@inlined
def _with_room(array: Ints, needed: int) -> Ints:
    if needed <= len(array):
        return array
    larger = np.empty(2 * needed, array.dtype)
    for i in range(len(array)):
        larger[i] = array[i]
    return larger


@kernel
def deliver(
    stream: Ints,
    places: Ints,
    starts: Ints,
    roots: Ints,
    floor: int,
    most: int,
    costs: Ints,
    budget: int,
    limit: int,
    stop: Array,
) -> Ints:
    """The frequent sets that begin with a root, depth first, as rows of (size, last item, count).

    One pass over a set's baskets counts all its extensions, and a second hands each of them its own baskets
    (occurrence deliver). A set's items may cost `budget` in all. It gives up after `limit` sets.
    """
    n_items = len(starts) - 1
    counts, touched = np.zeros(n_items, np.int64), np.empty(n_items + 1, np.int32)
    found, n_found = np.empty(3 * 1024, np.int64), 0
    waiting, held = np.empty(5 * 1024, np.int64), np.empty(1024, np.uint32)
    for root in roots:
        count = starts[root + 1] - starts[root]
        held = _with_room(held, count)
        for k in range(count):
            held[k] = places[starts[root] + k]
        waiting[0], waiting[1], waiting[2], waiting[3], waiting[4] = 1, root, count, 0, costs[root]
        n_waiting = 1
        while n_waiting:
            if n_found > limit or stopped(stop):
                return found[: 3 * n_found]
            n_waiting -= 1
            size, count, first = waiting[5 * n_waiting], waiting[5 * n_waiting + 2], waiting[5 * n_waiting + 3]
            spent = waiting[5 * n_waiting + 4]
            found = _with_room(found, 3 * n_found + 3)
            found[3 * n_found], found[3 * n_found + 1], found[3 * n_found + 2] = size, waiting[5 * n_waiting + 1], count
            n_found += 1
            if size == most:
                continue
            n_touched = 0
            for k in range(first, first + count):
                at = np.uint64(held[k])
                prefetch(stream, held[min(k + _AHEAD, first + count - 1)])
                while stream[at] >= 0:
                    item = np.uint32(stream[at])
                    touched[n_touched] = item
                    n_touched += counts[item] == 0
                    counts[item] += 1
                    at += np.uint64(1)
            n_frequent = 0
            for k in range(n_touched):
                other = touched[k]
                if counts[other] >= floor and spent + costs[other] <= budget:
                    touched[n_frequent] = other
                    n_frequent += 1
                else:
                    counts[other] = 0
            _sort(touched, n_frequent)
            waiting = _with_room(waiting, 5 * (n_waiting + n_frequent))
            free = first + count
            for k in range(n_frequent - 1, -1, -1):  # the smallest item is taken next, so its baskets lie on top
                other, top = touched[k], 5 * n_waiting
                waiting[top], waiting[top + 1], waiting[top + 2] = size + 1, other, counts[other]
                waiting[top + 3], waiting[top + 4] = free, spent + costs[other]
                n_waiting += 1
                counts[other], free = free, free + counts[other]
            if n_frequent and size + 1 < most:
                held = _with_room(held, free)
                for k in range(first, first + count):
                    at = np.uint64(held[k])
                    prefetch(stream, held[min(k + _AHEAD, first + count - 1)])
                    while stream[at] >= 0:
                        item = np.uint32(stream[at])
                        at += np.uint64(1)
                        if counts[item]:
                            held[np.uint64(counts[item])] = at
                            counts[item] += 1
            for k in range(n_frequent):
                counts[touched[k]] = 0
    return found[: 3 * n_found]


@inlined
def _sort(values: Ints, n: int) -> None:
    """Shell's sort, which compiles in a fraction of the time that numba's own does."""
    gap = 1
    while gap < n // 9:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, n):
            value, j = values[i], i
            while j >= gap and values[j - gap] > value:
                values[j] = values[j - gap]
                j -= gap
            values[j] = value
        gap //= 3
