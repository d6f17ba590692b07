"""Kernels on rows of bits whose order is that of a column's values.

On a tall table, a few candidates go through the order together, so that a tile of what it holds serves them all.
"""

import math

import numpy as np
from numpy import uint64 as Word

from pltr.arrays import Array, Floats, Ints
from pltr.kernels.support import inlined, kernel, lowest_bit, popcount, prefetch

# The bits of items; for each candidate and part, its items; each part's mask; and its factor in each side.
type Parts = tuple[Array, Ints, Array, Ints]
type Places = tuple[Array, Array, Array, Array]  # as `Ladder.places` gives them
type Values = tuple[Array, Floats, Floats]  # for each place the end of its tie and its value; then `Ladder.words`

_TILE = 512  # words
_MOST_TOGETHER = 16
_DENSE = 40  # bits of a word; with more, it is quicker to take the whole word less the others


@kernel
def _fill_sides(parts: Parts, first: int, sides: Array, befores: Array) -> None:
    """For some candidates from the first on: each side's bits, and how many of them lie before each word.

    A signed sum that is 0 or 1 everywhere is the exclusive or of the parts with an odd factor.
    """
    bits, sets, masks, factors = parts
    rows = np.empty(2 * _TILE, Word)
    for start in range(0, masks.shape[1], len(rows)):
        at, size = Word(start), min(len(rows), masks.shape[1] - start)
        for g in range(min(len(sides), len(sets) - first)):
            for side in range(len(factors)):
                for w in range(size):
                    sides[g, side, at + Word(w)] = 0
                for part in range(len(masks)):
                    if not factors[side, part] % 2:
                        continue
                    for w in range(size):
                        rows[w] = masks[part, at + Word(w)]
                    for d in range(sets.shape[2]):
                        item = sets[first + g, part, d]
                        for w in range(size if item >= 0 else 0):
                            rows[w] &= bits[item, at + Word(w)]
                    for w in range(size):
                        sides[g, side, at + Word(w)] ^= rows[w]
                total = np.int64(befores[g, side, start])
                for w in range(size):
                    total += popcount(sides[g, side, at + Word(w)])
                    befores[g, side, at + Word(w + 1)] = total


@inlined
def _below(bits: Array, before: Ints, place: int) -> int:
    word, rest = Word(place) >> Word(6), Word(place) & Word(63)
    return int(np.int64(before[word]) + (popcount(bits[word] << (Word(64) - rest)) if rest else 0))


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


@inlined
def _together(parts: Parts) -> int:
    return max(1, min(parts[2].shape[1] // (8 * _TILE), _MOST_TOGETHER))


@inlined
def _ahead(g: int) -> int:
    """The candidates of a group fetch the next tile between them: each takes one of the eight cache lines of a word."""
    return 64 * _TILE + 8 * (g % 8)


@inlined
def _add_ranks(
    sides: Array, befores: Ints, places: Places, ahead: int, until: int, reached: Ints, sums: Floats
) -> None:
    """Goes on from the word, the place and the count of the left's rows that it has reached."""
    (ends, lower, upper, entangled), left, right, before_a, before_b = (
        places,
        sides[0],
        sides[1],
        befores[0],
        befores[1],
    )
    w, done, seen, m, n = reached[0], reached[1], reached[2], np.int64(before_a[-1]), np.int64(before_b[-1])
    first, second, tied = sums[2], sums[3], sums[4]
    while w < until:
        word, other = _from(left, w, done), right[Word(w)]
        if not word & (entangled[Word(w)] | other):
            own, total, squares = _ranks_within(word, other)
            base = seen + np.int64(before_b[Word(w)]) + (1 - m - n) / 2
            first += own * base + total
            second += own * base * base + 2 * base * total + squares
            seen, w = seen + own, w + 1
            continue
        prefetch(ends, 64 * w + ahead)
        prefetch(lower, 64 * w + ahead)
        prefetch(upper, 64 * w + ahead)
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
    reached[0], reached[1], reached[2], sums[2], sums[3], sums[4] = w, done, seen, first, second, tied


@kernel
def rank_sums(parts: Parts, places: Places, ties: Array) -> Floats:
    """For each candidate: both sizes, and the sums of the left's centred mid-ranks, their squares, and all squares."""
    found, together, n_words = np.zeros((len(parts[1]), 5)), _together(parts), parts[2].shape[1]
    sides, befores = np.empty((together, 2, n_words), Word), np.zeros((together, 2, n_words + 1), np.uint32)
    reached = np.empty((together, 3), np.int64)
    for start in range(0, len(found), together):
        group = found[start : start + together]
        _fill_sides(parts, start, sides, befores)
        for g in range(len(group)):
            right, before = sides[g, 1], befores[g, 1]
            group[g, 0], group[g, 1] = befores[g, 0, -1], before[-1]
            tied = 0.0
            for k in range(len(ties)):
                t = float(_below(right, before, ties[k, 1]) - _below(right, before, ties[k, 0]))
                tied += t * t * t - t
            group[g, 4], reached[g, 0], reached[g, 1], reached[g, 2] = tied, 0, 0, 0
        for until in range(_TILE, n_words + _TILE, _TILE):
            for g in range(len(group)):
                _add_ranks(sides[g], befores[g], places, _ahead(g), min(until, n_words), reached[g], group[g])
    for i in range(len(found)):
        size = found[i, 0] + found[i, 1]
        found[i, 4] = (size * size * size - size - found[i, 4]) / 12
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


@inlined
def _add_distances(
    bits: Array, before: Ints, known: Values, ahead: int, until: int, reached: Ints, sums: Floats
) -> None:
    """Goes on from the word and the place that it has reached."""
    (ends, values, words), w, done = known, reached[0], reached[1]
    first, second, origin, scale, median = sums[1], sums[2], sums[3], 1 / sums[4], sums[5]
    while w < until:
        word, start, sign = _from(bits, w, done), 64 * w, 1.0
        prefetch(values, start + ahead)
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
    reached[0], reached[1], sums[1], sums[2] = w, done, first, second


@kernel
def distance_sums(parts: Parts, known: Values) -> Floats:
    """For each candidate: its size, two sums of distances from its median, their origin and unit, and the median."""
    found, together, n_words = np.zeros((len(parts[1]), 6)), _together(parts), parts[2].shape[1]
    sides, befores = np.empty((together, 1, n_words), Word), np.zeros((together, 1, n_words + 1), np.uint32)
    values, reached = known[1], np.empty((together, 2), np.int64)
    for start in range(0, len(found), together):
        group = found[start : start + together]
        _fill_sides(parts, start, sides, befores)
        for g in range(len(group)):
            bits, before = sides[g, 0], befores[g, 0]
            n = int(np.int64(before[-1]))
            reached[g, 0], reached[g, 1] = 0 if n else n_words, 0
            if not n:
                continue
            median = values[_place_of(bits, before, (n - 1) // 2)] / 2 + values[_place_of(bits, before, n // 2)] / 2
            farthest = max(median - values[_place_of(bits, before, 0)], values[_place_of(bits, before, n - 1)] - median)
            group[g, 0], group[g, 3] = n, abs(values[_place_of(bits, before, n // 4)] - median)
            group[g, 4], group[g, 5] = math.ldexp(1.0, min(max(math.frexp(farthest)[1], -1000), 1023)), median
        for until in range(_TILE, n_words + _TILE, _TILE):
            for g in range(len(group)):
                _add_distances(sides[g, 0], befores[g, 0], known, _ahead(g), min(until, n_words), reached[g], group[g])
    return found
