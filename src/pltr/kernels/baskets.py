"""Kernels on sparse baskets."""

import numpy as np
from numpy import uint64 as Word

from pltr.arrays import Array, Ints, Mask
from pltr.kernels.support import inlined, kernel, popcount, prefetch, stopped

_AHEAD = 24  # baskets lie far apart, so memory is asked for this many steps early
_BASKETS_IN_CACHE = 1 << 13
_FIELDS = 5  # of a set that waits

# Costs, in words that are intersected.
_WORDS_A_BASKET = 48
_WORDS_A_PAIR = 8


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


@inlined
def _count_items(stream: Ints, own: Ints, counts: Ints, touched: Ints) -> int:
    """Those that follow these places in their baskets. Gives how many different ones there are."""
    n_touched = 0
    for k in range(len(own)):
        at = Word(own[k])
        prefetch(stream, own[min(k + _AHEAD, len(own) - 1)])
        while stream[at] >= 0:
            item = np.uint32(stream[at])
            touched[Word(n_touched)] = item
            n_touched += counts[item] == 0
            counts[item] += 1
            at += Word(1)
    return n_touched


@inlined
def _hand_out(stream: Ints, own: Ints, targets: Ints, held: Ints, rows: Array, as_bits: bool) -> None:
    """Tells each item of its baskets: by their places, or as a bit each. The items that nobody wants write to 0."""
    for k in range(len(own)):
        at, word, bit = Word(own[k]), Word(k >> 6), Word(1) << Word(k & 63)
        prefetch(stream, own[min(k + _AHEAD, len(own) - 1)])
        while stream[at] >= 0:
            item = np.uint32(stream[at])
            target = targets[item]
            at += Word(1)
            if as_bits:
                rows[Word(target) + word] |= bit
            else:
                held[Word(target)] = at
                targets[item] = target + (target > 0)


@inlined
def _put(waiting: Ints, place: int, size: int, item: int, count: int, first: int, spent: int) -> None:
    top = _FIELDS * place
    waiting[top], waiting[top + 1], waiting[top + 2], waiting[top + 3] = size, item, count, first
    waiting[top + 4] = spent


@inlined
def _get(waiting: Ints, place: int) -> tuple[int, int, int, int, int]:
    """A set's size, last item and count, where its baskets begin, and what its items cost."""
    top = _FIELDS * place
    return waiting[top], waiting[top + 1], waiting[top + 2], waiting[top + 3], waiting[top + 4]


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
    (occurrence deliver). If they are few, they get those as bits, and all the sets below are intersections.
    A set's items may cost `budget` in all. It gives up after `limit` sets.
    """
    n_items = len(starts) - 1
    counts, touched = np.zeros(n_items, np.int64), np.empty(n_items + 1, np.int32)
    found, n_found = np.empty(3 * 1024, np.int64), 0
    waiting, held, rows = np.empty(1024, np.int64), np.empty(1024, np.uint32), np.empty(1024, Word)
    for root in roots:
        count = starts[root + 1] - starts[root]
        held = _with_room(held, 1 + count)
        for k in range(count):
            held[1 + k] = places[starts[root] + k]
        _put(waiting, 0, 1, root, count, 1, costs[root])
        n_waiting, bits_beyond, words = 1, most, 0
        while n_waiting:
            if n_found > limit or stopped(stop):
                return found[: 3 * n_found]
            n_waiting -= 1
            size, item, count, first, spent = _get(waiting, n_waiting)
            found = _with_room(found, 3 * n_found + 3)
            found[3 * n_found], found[3 * n_found + 1], found[3 * n_found + 2] = size, item, count
            n_found += 1
            if size == most:
                continue
            waiting = _with_room(waiting, _FIELDS * (n_waiting + n_items))
            if size > bits_beyond:
                siblings, end, free = n_waiting, n_waiting, first + words
                while siblings and waiting[_FIELDS * (siblings - 1)] == size:
                    siblings -= 1
                rows = _with_room(rows, free + words * (end - siblings))
                for sibling in range(siblings, end):
                    _, other, _, theirs, _ = _get(waiting, sibling)
                    count = _shared(rows, first, theirs, words)
                    if count >= floor and spent + costs[other] <= budget:
                        for w in range(words if size + 1 < most else 0):
                            rows[Word(free + w)] = rows[Word(first + w)] & rows[Word(theirs + w)]
                        _put(waiting, n_waiting, size + 1, other, count, free, spent + costs[other])
                        n_waiting, free = n_waiting + 1, free + words
                continue
            n_frequent = total = 0
            for k in range(_count_items(stream, held[first : first + count], counts, touched)):
                other = touched[k]
                if counts[other] >= floor and spent + costs[other] <= budget:
                    touched[n_frequent] = other
                    n_frequent, total = n_frequent + 1, total + counts[other]
                else:
                    counts[other] = 0
            _sort(touched, n_frequent)
            words = (count + 63) >> 6
            as_bits = float(n_frequent) ** 2 * (words + _WORDS_A_PAIR) <= 2 * _WORDS_A_BASKET * total
            bits_beyond, free = (size, words) if as_bits else (most, first + count)
            for k in range(n_frequent - 1, -1, -1):  # the smallest item is taken next, so its baskets lie on top
                other = touched[k]
                _put(waiting, n_waiting, size + 1, other, counts[other], free, spent + costs[other])
                n_waiting += 1
                counts[other], free = free, free + (words if as_bits else counts[other])
            if size + 1 < most and n_frequent > (1 if as_bits else 0):  # a lone row of bits is never read
                if as_bits:
                    rows = _with_room(rows, free)
                    rows[:free] = 0
                else:
                    held = _with_room(held, free)
                _hand_out(stream, held[first : first + count], counts, held, rows, as_bits)
            for k in range(n_frequent):
                counts[touched[k]] = 0
    return found[: 3 * n_found]


@inlined
def _shared(rows: Array, first: int, other: int, words: int) -> int:
    count = 0
    for w in range(words):
        count += popcount(rows[Word(first + w)] & rows[Word(other + w)])
    return count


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
