"""Kernels on rows of bits whose order is that of a column's values."""

import math

import numpy as np
from numpy import uint64 as Word

from pltr.arrays import Array, Floats, Ints
from pltr.kernels.support import inlined, kernel, lowest_bit, popcount

# The bits of items; for each candidate and part, its items; each part's mask; and its factor in each side.
Parts = tuple[Array, Ints, Array, Ints]

_DENSE = 40  # bits of a word; with more, it is quicker to take the whole word less the others


@inlined
def _operands(parts: Parts, i: int, part: int, spare: Array) -> tuple[Array, Array, Array]:
    """Three rows of bits that have just the rows of a candidate's part in common."""
    bits, sets, masks, _ = parts
    rows = first = second = masks[part]
    for d in range(sets.shape[2]):
        if sets[i, part, d] < 0:
            break
        if d and not d % 2:
            for w in range(len(spare)):
                spare[w] = rows[w] & first[w] & second[w]
            rows = spare
        first, second = second, bits[sets[i, part, d]]
    return rows, first, second


@kernel
def _fill_sides(parts: Parts, i: int, sides: Array) -> None:
    """A signed sum that is 0 or 1 everywhere is the exclusive or of the parts with an odd factor.

    The last row of `sides` is for working.
    """
    factors = parts[3]
    for side in range(len(factors)):
        own = sides[side]
        for w in range(len(own)):
            own[w] = 0
        for part in range(factors.shape[1]):
            if factors[side, part] % 2:
                rows, first, second = _operands(parts, i, part, sides[-1])
                for w in range(len(own)):
                    own[w] ^= rows[w] & first[w] & second[w]


@inlined
def _running(bits: Array, before: Ints) -> int:
    total = 0
    for w in range(len(bits)):
        total += popcount(bits[w])
        before[w + 1] = total
    return total


@inlined
def _below(bits: Array, before: Ints, place: int) -> int:
    word, rest = Word(place) >> Word(6), Word(place) & Word(63)
    return int(before[word] + (popcount(bits[word] << (Word(64) - rest)) if rest else 0))


@inlined
def _end(ends: Array, place: int) -> int:
    return int(np.int64(ends[Word(place)]))  # numba would join an unsigned number and a signed one as floats


@inlined
def _from(bits: Array, w: int, place: int) -> Word:
    """A word without the bits before a place, which lies in it or earlier."""
    skipped = Word(max(place - 64 * w, 0))
    return Word(bits[Word(w)] >> skipped << skipped)


@inlined
def _ranks_within(word: Word, other: Word) -> tuple[int, int, int]:
    """The number of a word's bits, and two sums of how many bits of either word lie below each."""
    either, total, squares, own = word | other, 0, 0, popcount(word)
    for _ in range(own):
        rest = word - Word(1)
        rank = popcount(either & ~word & rest)
        total, squares, word = total + rank, squares + rank * rank, word & rest
    return own, total, squares


@kernel
def rank_sums(parts: Parts, ends: Array, lower: Array, upper: Array, entangled: Array, ties: Array) -> Floats:
    """For each candidate: both sizes, and the sums of the left's centred mid-ranks, their squares, and all squares."""
    found, sides = np.empty((len(parts[1]), 5)), np.empty((3, len(entangled)), np.uint64)
    left, right = sides[0], sides[1]
    before_a, before_b = np.zeros(len(left) + 1, np.int64), np.zeros(len(left) + 1, np.int64)
    for i in range(len(found)):
        _fill_sides(parts, i, sides)
        m, n = _running(left, before_a), _running(right, before_b)
        tied = first = second = 0.0
        for k in range(len(ties)):
            t = float(_below(right, before_b, ties[k, 1]) - _below(right, before_b, ties[k, 0]))
            tied += t * t * t - t
        seen = done = w = 0
        while w < len(left):
            word, other = _from(left, w, done), right[Word(w)]
            if not word & (entangled[Word(w)] | other):
                own, total, squares = _ranks_within(word, other)
                base = seen + before_b[Word(w)] + (1 - m - n) / 2
                first += own * base + total
                second += own * base * base + 2 * base * total + squares
                seen, w = seen + own, w + 1
                continue
            while word and done < 64 * w + 64:
                place = 64 * w + lowest_bit(word)
                word &= word - Word(1)
                if place < done:
                    continue
                done = _end(ends, place)
                own = 1 if done == place + 1 else _below(left, before_a, done) - seen
                below = _below(right, before_b, lower[Word(place)])
                t = float(_below(right, before_b, upper[Word(place)]) - below)
                rank = seen + below + (own + t - m - n) / 2
                first += own * rank
                second += own * rank * rank
                tied += (own + t) ** 3 - own - t * t * t
                seen += own
            w = max(w + 1, done >> 6)
        size = float(m + n)
        found[i, 0], found[i, 1], found[i, 2], found[i, 3] = m, n, first, second
        found[i, 4] = (size * size * size - size - tied) / 12
    return found


@inlined
def _place_of(bits: Array, before: Ints, rank: int) -> int:
    """That of the bit with `rank` others before it."""
    w, end = 0, len(bits)
    while end - w > 1:
        middle = (w + end) // 2
        w, end = (middle, end) if before[middle] <= rank else (w, middle)
    word = bits[w]
    for _ in range(rank - before[w]):
        word &= word - Word(1)
    return 64 * w + lowest_bit(word)


@kernel
def distance_sums(parts: Parts, ends: Array, values: Floats, words: Floats) -> Floats:
    """For each candidate: its size, two sums of the distances from its median, their origin and unit, and the median.

    `words` has for each 64 values the first, the last, and the sums of where they lie between those and of its square.
    """
    found, sides = np.zeros((len(parts[1]), 6)), np.empty((2, parts[2].shape[1]), np.uint64)
    bits, before = sides[0], np.zeros(sides.shape[1] + 1, np.int64)
    for i in range(len(found)):
        _fill_sides(parts, i, sides)
        n = _running(bits, before)
        if not n:
            continue
        median = values[_place_of(bits, before, (n - 1) // 2)] / 2 + values[_place_of(bits, before, n // 2)] / 2
        farthest = max(median - values[_place_of(bits, before, 0)], values[_place_of(bits, before, n - 1)] - median)
        unit = math.ldexp(1.0, min(max(math.frexp(farthest)[1], -1000), 1023))
        origin, scale = abs(values[_place_of(bits, before, n // 4)] - median), 1 / unit
        first = second = 0.0
        done = w = 0
        while w < len(bits):
            word, start, sign = _from(bits, w, done), 64 * w, 1.0
            ends_in_a_tie = w + 1 < len(words) and words[w, 1] == words[w + 1, 0]
            if word and ends_in_a_tie and _end(ends, start + lowest_bit(word)) > start + 64:
                place = start + lowest_bit(word)
                done = _end(ends, place)
                size, w = _below(bits, before, done) - _below(bits, before, place), done >> 6
                distance = (abs(values[Word(place)] - median) - origin) * scale
                first += size * distance
                second += size * distance * distance
                continue
            if popcount(word) > _DENSE and w < len(words) and not words[w, 0] < median < words[w, 1]:
                at_first = (abs(words[w, 0] - median) - origin) * scale
                change = (abs(words[w, 1] - median) - origin) * scale - at_first
                if abs(change) <= abs(at_first) / 2 < np.inf:  # the rows that it lacks are then of the size of its own
                    first += 64 * at_first + change * words[w, 2]
                    second += 64 * at_first * at_first + (2 * at_first * words[w, 2] + change * words[w, 3]) * change
                    word, sign = ~word, -1.0
            while word:
                distance = (abs(values[Word(start + lowest_bit(word))] - median) - origin) * scale
                first += sign * distance
                second += sign * distance * distance
                word &= word - Word(1)
            w += 1
        found[i, 0], found[i, 1], found[i, 2] = n, first, second
        found[i, 3], found[i, 4], found[i, 5] = origin, unit, median
    return found
