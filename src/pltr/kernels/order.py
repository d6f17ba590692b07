"""Kernels on rows of bits whose order is that of a column's values."""

import numpy as np

from pltr.arrays import Array, Floats, Ints
from pltr.kernels.support import inlined, kernel, lowest_bit, popcount


@inlined
def _running(bits: Array, before: Ints) -> int:
    for w in range(len(bits)):
        before[w + 1] = before[w] + popcount(bits[w])
    return int(before[-1])


@inlined
def _below(bits: Array, before: Ints, place: int) -> int:
    word, rest = np.uint64(place) >> np.uint64(6), np.uint64(place) & np.uint64(63)
    return int(before[word] + (popcount(bits[word] << (np.uint64(64) - rest)) if rest else 0))


@inlined
def _ranks_within(word: np.uint64, other: np.uint64) -> tuple[int, int, int]:
    """The number of a word's bits, and two sums of how many bits of either word lie below each."""
    either, total, squares, own = word | other, 0, 0, popcount(word)
    for _ in range(own):
        rest = word - np.uint64(1)
        rank = popcount(either & ~word & rest)
        total, squares, word = total + rank, squares + rank * rank, word & rest
    return own, total, squares


@kernel
def rank_sums(a: Array, b: Array, spans: Ints, ties: Ints, entangled: Array) -> Floats:
    """For each pair of rows: both sizes, and the sums of a's centred mid-ranks, of their squares, and of all squares.

    For each place, `spans` has where its value ends, and where that value less the margin would begin and end.
    `ties` has where each value with several places begins and ends. Only where `entangled` has a bit does a
    value less the margin not simply stand at its own place.
    """
    found = np.empty((len(a), 5))
    before_b = np.zeros(a.shape[1] + 1, np.int64)
    before_a = np.zeros(a.shape[1] + 1, np.int64)
    for i in range(len(a)):
        left, right = a[i], b[i]
        m, n = _running(left, before_a), _running(right, before_b)
        tied = first = second = 0.0
        for k in range(len(ties)):
            t = float(_below(right, before_b, ties[k, 1]) - _below(right, before_b, ties[k, 0]))
            tied += t * t * t - t
        seen = done = 0
        for w in range(len(left)):
            word, other = left[w], right[w]
            if not word & (entangled[w] | other):
                own, total, squares = _ranks_within(word, other)
                base = seen + before_b[w] + (1 - m - n) / 2
                first += own * base + total
                second += own * base * base + 2 * base * total + squares
                seen += own
                continue
            while word:
                place = 64 * w + lowest_bit(word)
                word &= word - np.uint64(1)
                if place < done:
                    continue
                done = int(spans[place, 0])
                own = 1 if done == place + 1 else _below(left, before_a, done) - seen
                lower = _below(right, before_b, spans[place, 1])
                t = float(_below(right, before_b, spans[place, 2]) - lower)
                rank = seen + lower + (own + t - m - n) / 2
                first += own * rank
                second += own * rank * rank
                tied += (own + t) ** 3 - own - t * t * t
                seen += own
        size = float(m + n)
        found[i, 0], found[i, 1], found[i, 2], found[i, 3] = m, n, first, second
        found[i, 4] = (size * size * size - size - tied) / 12
    return found


@inlined
def _place_of(bits: Array, before: Ints, rank: int) -> int:
    """That of the bit with `rank` others before it."""
    w = 0
    while before[w + 1] <= rank:
        w += 1
    word = bits[w]
    for _ in range(rank - before[w]):
        word &= word - np.uint64(1)
    return 64 * w + lowest_bit(word)


@kernel
def distance_sums(rows: Array, values: Floats, unit: float) -> Floats:
    """For each row: its size, two sums of the distances from its median, their origin, and the median."""
    found = np.zeros((len(rows), 5))
    before = np.zeros(rows.shape[1] + 1, np.int64)
    for i in range(len(rows)):
        bits = rows[i]
        n = _running(bits, before)
        if not n:
            continue
        median = values[_place_of(bits, before, (n - 1) // 2)] / 2 + values[_place_of(bits, before, n // 2)] / 2
        origin, scale = abs(values[_place_of(bits, before, n // 4)] - median), 1 / unit
        first = second = 0.0
        for w in range(len(bits)):
            word = bits[w]
            while word:
                distance = (abs(values[np.uint64(64 * w + lowest_bit(word))] - median) - origin) * scale
                first += distance
                second += distance * distance
                word &= word - np.uint64(1)
        found[i, 0], found[i, 1], found[i, 2], found[i, 3], found[i, 4] = n, first, second, origin, median
    return found
