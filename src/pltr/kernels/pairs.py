"""Kernels for rank-correlated attributes. `engine/pairs/dominance.py` says what places and levels are."""

from typing import Any

import numpy as np

from pltr.arrays import Array
from pltr.kernels.lines import WORDS, add, both, either, load, popcounts, store, total, zeros
from pltr.kernels.support import inlined, kernel, popcount, stopped

BLOCK = 64 * WORDS  # sources in a bitset
TILE = 32  # targets whose bitsets are intersected in one go
STRIP = 256  # rows whose spreads are found in one go
_YOUNGER = np.triu(np.ones((16, 16), np.int32), 1)  # line i has a one for each sibling after the i-th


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
def _lines(count: int) -> Array:
    """So many cache lines of zeros, aligned."""
    words = np.zeros((count + 1) * WORDS, np.uint64)
    skipped = -(np.int64(words.ctypes.data) // 8) % WORDS
    return words[skipped : skipped + count * WORDS]


@kernel
def _index(places: Array, marks: Array, before: Array) -> None:
    """Mark the places and count the marks before each word, after which `_marked_below` takes constant time."""
    for word in range(len(marks)):
        marks[word] = 0
    for i in range(len(places)):
        _mark(marks, places[i])
    count = 0
    for word in range(len(marks)):
        before[word] = count
        count += popcount(marks[word])


@kernel
def rerank(places: Array, levels: Array, largest: int, new_places: Array, new_levels: Array) -> None:
    """One attribute's places and levels for some of the sources and targets, as if there were no others."""
    marks, before = np.empty(largest // 64 + 1, np.uint64), np.empty(largest // 64 + 1, np.int32)
    _index(places, marks, before)
    for s in range(len(places)):
        new_places[s] = _marked_below(marks, before, places[s])
    for t in range(len(levels)):
        new_levels[t] = _marked_below(marks, before, levels[t])


@kernel
def reorder(places: Array, levels: Array, attributes: Array, new_places: Array, new_levels: Array) -> None:
    """Copy some attributes, in the order of the first of them: a counting sort."""
    sources, targets, lead = places.shape[1], levels.shape[1], attributes[0]
    before, slots = np.zeros(sources + 2, np.int32), np.empty(targets, np.uint32)
    for t in range(targets):
        key = np.uint64(levels[lead, t] + 1)
        slots[t] = before[key]
        before[key] += 1
    count = 0
    for level in range(len(before)):
        count += before[level]
        before[level] = count
    for t in range(targets):
        slots[t] += before[np.uint64(levels[lead, t])]
    for new, old in enumerate(attributes):
        for s in range(sources):
            new_places[new, np.uint64(places[lead, s])] = places[old, s]
        for t in range(targets):
            new_levels[new, slots[t]] = levels[old, t]


@kernel
def sweep(lead_levels: Array, places: Array, levels: Array, stop: Array) -> int:
    """The pairs of the lead and one more attribute: each target asks how many of the sources passed are below it.

    These are marked in a bitset. Its words are the leaves of a tree in which node i has the children 16i to 16i + 15,
    a cache line of them, and holds the number of marks under its elder siblings.
    """
    marks = np.zeros(len(places) // 64 + 1, np.uint64)
    leaves = 1
    while leaves < len(marks):
        leaves *= 16
    tree = _lines((leaves + len(marks)) // 16 + 1).view(np.int32)
    pairs = passed = 0
    for target in range(len(levels)):
        if stopped(stop):
            break
        while passed < lead_levels[target]:
            _mark(marks, places[passed])
            node = leaves + (places[passed] >> 6)
            while node > 1:
                store(tree, node >> 4, add(load(tree, node >> 4), load(_YOUNGER, node & 15)))
                node >>= 4
            passed += 1
        pairs += _marked_in_word(marks, levels[target])
        node = leaves + (levels[target] >> 6)
        while node > 1:
            pairs += tree[np.uint64(node)]
            node >>= 4
    return pairs


@inlined
def _tabulate(block: Array, marks: Array, before: Array, lowest: Array) -> None:
    """Make line r of `lowest` the bitset of the block's r lowest sources."""
    _index(block, marks, before)
    for r in range(len(block) + 1):
        store(lowest, r, zeros())
    for s in range(len(block)):
        _mark(lowest, (_marked_below(marks, before, block[s]) + 1) * BLOCK + s)
    for r in range(len(block)):
        store(lowest, r + 1, either(load(lowest, r), load(lowest, r + 1)))


@kernel
def intersect(places: Array, levels: Array, sets: Array, blocks: Array, stop: Array) -> Array:
    """The pairs of each set whose source lies in one of the blocks, given by their first sources.

    For each attribute a target picks the bitset of the block's sources below it, and a set's pairs are the bits
    that all its bitsets share. Neighbouring sets that begin alike share the intersections of that beginning.
    """
    attributes, sources = places.shape
    targets, last = levels.shape[1], sets.shape[1] - 1
    marks = np.empty((attributes, sources // 64 + 1), np.uint64)
    before = np.empty((attributes, sources // 64 + 1), np.int32)
    lowest = _lines(attributes * (BLOCK + 1)).reshape(attributes, (BLOCK + 1) * WORDS)
    tiles = _lines((attributes + last) * TILE)  # one for each attribute, then one for each prefix of the current set
    counts, shared = np.zeros(len(sets), np.int64), np.zeros(len(sets), np.int64)
    for i in range(1, len(sets)):
        while shared[i] < last and sets[i, shared[i]] == sets[i - 1, shared[i]]:
            shared[i] += 1
    for start in blocks:
        for a in range(attributes):
            _tabulate(places[a, start : start + BLOCK], marks[a], before[a], lowest[a])
        lead_is_settled = False  # once the targets lie beyond the whole block, its tile stays as it is
        for low in range(0, targets, TILE):
            width = min(TILE, targets - low)
            if levels[0, low + width - 1] <= start or stopped(stop):
                continue
            for a in range(int(lead_is_settled and width == TILE), attributes):
                its_marks, its_before, its_levels, its_lowest = marks[a], before[a], levels[a, low:], lowest[a]
                for t in range(width):
                    store(tiles, a * TILE + t, load(its_lowest, _marked_below(its_marks, its_before, its_levels[t])))
                for t in range(width, TILE):
                    store(tiles, a * TILE + t, zeros())
            lead_is_settled = levels[0, low] >= start + BLOCK
            for i in range(len(sets)):
                prefix = (attributes + shared[i] - 1) * TILE if shared[i] else 0
                for depth in range(shared[i], last):
                    member, longer = sets[i, depth] * TILE, (attributes + depth) * TILE
                    for t in range(TILE):
                        store(tiles, longer + t, both(load(tiles, prefix + t), load(tiles, member + t)))
                    prefix = longer
                member, found = sets[i, last] * TILE, zeros()
                for t in range(TILE):
                    found = add(found, popcounts(both(load(tiles, prefix + t), load(tiles, member + t))))
                counts[i] += total(found)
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
            widths = squares = 0.0
            for r in range(width):
                w = min(high[r] - low[r], rows - 1.0)
                widths += w
                squares += w * w
            sums[0, i] += widths
            sums[1, i] += squares
    return sums
