"""Kernels for rank-correlated attributes. `engine/dominance.py` says what places and levels are."""

from typing import Any

import numpy as np

from pltr.arrays import Array
from pltr.engine.kernels.support import inlined, kernel, popcount, stopped

LINE = 8  # words in a cache line
BLOCK = 64 * LINE  # sources in a bitset
TILE = 32  # targets whose bitsets are intersected in one go
SPAN = TILE * LINE
STRIP = 256  # rows whose spreads are found in one go


@inlined
def _mark(marks: Array, place: Any) -> None:
    marks[np.uint64(place >> 6)] |= np.uint64(1) << np.uint64(place & 63)


@inlined
def _marked_in_word(marks: Array, level: Any) -> int:
    return popcount(marks[np.uint64(level >> 6)] & ((np.uint64(1) << np.uint64(level & 63)) - np.uint64(1)))


@inlined
def _marked_below(marks: Array, before: Array, level: Any) -> Any:
    return before[np.uint64(level >> 6)] + _marked_in_word(marks, level)


@kernel
def _index(places: Array, marks: Array, before: Array) -> None:
    """Mark the places and count the marks before each word, after which `_marked_below` takes constant time."""
    for word in range(len(marks)):
        marks[word] = 0
    for i in range(len(places)):
        _mark(marks, places[i])
    total = 0
    for word in range(len(marks)):
        before[word] = total
        total += popcount(marks[word])


@kernel
def rerank(places: Array, levels: Array, sources: Array, targets: Array, new_places: Array, new_levels: Array) -> None:
    """One attribute's places and levels for some of the sources and targets, as if there were no others."""
    marks, before = np.empty(len(places) // 64 + 1, np.uint64), np.empty(len(places) // 64 + 1, np.int32)
    for i in range(len(sources)):
        new_places[i] = places[np.uint64(sources[i])]
    for i in range(len(targets)):
        new_levels[i] = levels[np.uint64(targets[i])]
    if len(sources) < len(places):
        _index(new_places, marks, before)
        for i in range(len(sources)):
            new_places[i] = _marked_below(marks, before, new_places[i])
        for i in range(len(targets)):
            new_levels[i] = _marked_below(marks, before, new_levels[i])


@kernel
def sweep(lead_levels: Array, places: Array, levels: Array, stop: Array) -> int:
    """The pairs of the lead and one more attribute. A Fenwick tree counts the sources passed, 64 to a leaf."""
    words = len(places) // 64 + 1
    marks, tree = np.zeros(words, np.uint64), np.zeros(words, np.int32)
    total = passed = 0
    for target in range(len(levels)):
        if stopped(stop):
            break
        while passed < lead_levels[target]:
            _mark(marks, places[passed])
            node = (places[passed] >> 6) + 1
            while node < words:
                tree[node] += 1
                node += node & -node
            passed += 1
        total += _marked_in_word(marks, levels[target])
        node = levels[target] >> 6
        while node:
            total += tree[node]
            node &= node - 1
    return total


@kernel
def intersect(places: Array, levels: Array, sets: Array, blocks: Array, stop: Array) -> Array:
    """The pairs of each set whose source lies in one of the blocks, given by their first sources.

    A set lists its attributes after the lead. Neighbours that begin alike share those intersections.
    """
    attributes, sources = places.shape
    targets, last = levels.shape[1], sets.shape[1] - 1
    marks = np.empty((attributes, sources // 64 + 1), np.uint64)
    before = np.empty((attributes, sources // 64 + 1), np.int32)
    lowest = np.empty((attributes, BLOCK + 1, LINE), np.uint64)
    tiles = np.empty((attributes + last, SPAN), np.uint64)
    counts, shared = np.zeros(len(sets), np.int64), np.zeros(len(sets), np.int64)
    for i in range(1, len(sets)):
        while shared[i] < last and sets[i, shared[i]] == sets[i - 1, shared[i]]:
            shared[i] += 1
    for start in blocks:
        for a in range(attributes):
            block = places[a, start : start + BLOCK]
            _index(block, marks[a], before[a])
            lowest[a] = 0
            for s in range(len(block)):
                _mark(lowest[a, _marked_below(marks[a], before[a], block[s]) + 1], s)
            for r in range(len(block)):
                for w in range(LINE):
                    lowest[a, r + 1, w] |= lowest[a, r, w]
        for low in range(0, targets, TILE):
            if levels[0, min(low + TILE, targets) - 1] <= start or stopped(stop):
                continue
            for a in range(attributes):
                for t in range(TILE):
                    r = _marked_below(marks[a], before[a], levels[a, low + t]) if low + t < targets else 0
                    for w in range(LINE):
                        tiles[a, t * LINE + w] = lowest[a, r, w]
            for i in range(len(sets)):
                for depth in range(shared[i], last):
                    out, left, right = (
                        tiles[attributes + depth],
                        tiles[attributes + depth - 1 if depth else 0],
                        tiles[sets[i, depth]],
                    )
                    for w in range(len(out)):
                        out[w] = left[w] & right[w]
                left, right = tiles[attributes + last - 1 if last else 0], tiles[sets[i, last]]
                total = 0
                for w in range(len(left)):
                    total += popcount(left[w] & right[w])
                counts[i] += total
    return counts


@kernel
def spread_sums(ranks: Array, sets: Array, stop: Array) -> Array:
    """Σw and Σw² for each set of signed rows of `ranks`."""
    rows = ranks.shape[1]
    sums = np.zeros((2, len(sets)))
    high, low = np.empty(STRIP), np.empty(STRIP)
    for start in range(0, rows, STRIP):
        if stopped(stop):
            break
        width = min(STRIP, rows - start)
        for i in range(len(sets)):
            for j in range(sets.shape[1]):
                strip, sign = ranks[sets[i, j] >> 1, start:], 1.0 - 2 * (sets[i, j] & 1)
                for r in range(width):
                    rank = sign * strip[r]
                    # A gap is as far out as can be on both sides, and the cap below makes that n − 1.
                    top, bottom = (rank, rank) if rank == rank else (np.inf, -np.inf)
                    high[r] = top if j == 0 or top > high[r] else high[r]
                    low[r] = bottom if j == 0 or bottom < low[r] else low[r]
            total = squares = 0.0
            for r in range(width):
                w = min(high[r] - low[r], rows - 1.0)
                total += w
                squares += w * w
            sums[0, i] += total
            sums[1, i] += squares
    return sums
