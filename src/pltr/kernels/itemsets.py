"""Kernels on item numbers alone: rows of them, and the prefix tree of the frequent ones.

The tree's nodes are numbered level by level, so node p's children are first_child[p] up to first_child[p + 1],
in the order of their last items. Node 0 is the empty set.
"""

import numpy as np

from pltr.arrays import Ints
from pltr.kernels.support import inlined, kernel, lowest_bit, popcount


@kernel
def normalise(rows: Ints) -> int:
    """Sorts each row in place, without repeats and with its padding last. Returns the longest length."""
    longest = 0
    for i in range(rows.shape[0]):
        length = 0
        for j in range(rows.shape[1]):
            item = rows[i, j]
            if item < 0:
                continue
            rows[i, j] = -1
            place = length
            while place > 0 and rows[i, place - 1] > item:
                place -= 1
            if place == 0 or rows[i, place - 1] != item:
                for k in range(length, place, -1):
                    rows[i, k] = rows[i, k - 1]
                rows[i, place] = item
                length += 1
        longest = max(longest, length)
    return longest


@kernel
def number_rows(rows: Ints) -> tuple[Ints, Ints]:
    n, width = rows.shape
    bits = 4
    while (1 << bits) < 2 * n:
        bits += 1
    slots = np.zeros(1 << bits, np.int32)
    firsts, numbers, found = np.empty(n, np.int64), np.empty(n, np.int64), 0
    for i in range(n):
        mixed = np.uint64(0)
        for j in range(width):
            mixed = (mixed + np.uint64(rows[i, j] + 2)) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
        slot = np.int64((mixed * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits))
        while slots[slot]:
            other, j = firsts[slots[slot] - 1], 0
            while j < width and rows[other, j] == rows[i, j]:
                j += 1
            if j == width:
                break
            slot = (slot + 1) & ((1 << bits) - 1)
        if not slots[slot]:
            firsts[found] = i
            found += 1
            slots[slot] = found
        numbers[i] = slots[slot] - 1
    return firsts[:found], numbers


@inlined
def _child(first_child: Ints, last: Ints, node: int, item: int) -> int:
    low, size = np.int64(first_child[node]), np.int64(first_child[node + 1] - first_child[node])
    if size == 0:
        return -1
    while size > 1:
        half = size >> 1
        low += half if last[low + half] <= item else 0
        size -= half
    return int(low) if last[low] == item else -1


@kernel
def find(first_child: Ints, last: Ints, rows: Ints) -> Ints:
    """Each row's node, or -1."""
    nodes = np.empty(rows.shape[0], np.int64)
    for i in range(rows.shape[0]):
        node = 0
        for j in range(rows.shape[1]):
            if rows[i, j] < 0 or node < 0:
                break
            node = _child(first_child, last, node, rows[i, j])
        nodes[i] = node
    return nodes


@kernel
def link(first_child: Ints, last: Ints, parent: Ints, size: int, start: int, end: int, links: Ints) -> None:
    """For nodes of one size, links[node, j] becomes the node without its j-th item."""
    for node in range(start, end):
        item, above = last[node], np.uint32(parent[node])
        has_sibling = parent[node - 1] == above
        for j in range(size - 1):
            guess = np.uint32(links[node - 1, j] + 1 if has_sibling else 0)  # in dense data, it is seldom wrong
            is_right = last[guess] == item and parent[guess] == links[above, j]
            links[node, j] = guess if is_right else _child(first_child, last, links[above, j], item)
        links[node, size - 1] = above


@kernel
def subsets(links: Ints, singles: Ints, items: Ints, size: int, start: int, end: int, patterns: Ints) -> Ints:
    """For each node of one size and each pattern, the node of the items at the pattern's bits."""
    found, i = np.empty((end - start) * len(patterns), np.int32), 0
    for node in range(start, end):
        for pattern in patterns:
            if popcount(np.uint64(pattern)) == 1:
                subset = singles[items[node, lowest_bit(np.uint64(pattern))]]
            else:
                subset, dropping, dropped = node, ~pattern & ((1 << size) - 1), 0
                while dropping:
                    subset = links[subset, lowest_bit(np.uint64(dropping)) - dropped]
                    dropping &= dropping - 1
                    dropped += 1
            found[i] = subset
            i += 1
    return found
