"""The kernel that bounds a rank test by how many rows each side has in each block of the order."""

import numpy as np
from numpy import uint64 as Word

from pltr.arrays import Array, Floats, Ints, Mask
from pltr.kernels.order import Parts
from pltr.kernels.support import COUNTED, count_up, inlined, popcount, summing

type Borders = tuple[Array, Array]  # for each, the word of the row before it, and that word's bits up to that row

_ROUNDING = 1e-6  # of a z
_WORDS_A_TILE = 1024
_LONG_BLOCK = 11  # words


@inlined
def _likeness(sets: Ints, i: int, part: int) -> tuple[int, bool, bool]:
    """The place of a part's last item; and whether the candidate before has the same others, and that one too."""
    last, differing, is_as_long = -1, sets.shape[2], i > 0
    for d in range(sets.shape[2]):
        own, earlier = sets[i, part, d], sets[i - 1, part, d]
        last += own >= 0
        is_as_long &= (own >= 0) == (earlier >= 0)
        differing = min(differing, d) if own != earlier else differing
    return last, is_as_long and differing >= last, is_as_long and differing > last


@inlined
def _count_below(prefix: Array, bits: Array, row: np.int64, borders: Borders, before: Ints, below: Floats) -> None:
    """For each border, the bits below it that a row shares with a prefix, which starts at the first border's word."""
    words, low_bits = borders
    start, size, total = words[0], np.int64(words[-1] - words[0]), 0
    if size >= _LONG_BLOCK * len(words):  # then few of the running counts are read
        for k in range(1, len(words)):
            for w in range(words[k - 1] - start, words[k] - start):
                total += popcount(prefix[w] & bits[row, start + w])
            before[words[k] - start] = total
    else:
        for w in range(0, size - size % COUNTED, COUNTED):
            total = count_up(prefix, w, bits, row * bits.shape[1] + np.int64(start) + w, before, w + 1, total)
        for w in range(size - size % COUNTED, size):
            total += popcount(prefix[Word(w)] & bits[row, start + Word(w)])
            before[Word(w + 1)] = total
    for k in range(len(words)):
        below[k] = before[words[k] - start] + popcount(prefix[words[k] - start] & bits[row, words[k]] & low_bits[k])


@inlined
def _add_blocks(sides: Floats, is_one_value: Mask, sums: Floats, i: int) -> None:
    """To both sizes, the middle of U and half its range, and the most and the least that the ties' cubes can be."""
    earlier = sums[i, 1] - sides[1, 0]
    wins = doubt = most_tied = least_tied = 0.0
    for k in range(len(is_one_value)):
        a, b = sides[0, k + 1] - sides[0, k], sides[1, k + 1] - sides[1, k]
        cube = (a + b) * (a + b) * (a + b)
        wins += a * (earlier + sides[1, k] + b / 2)
        doubt += 0.0 if is_one_value[k] else a * b / 2
        most_tied += cube
        least_tied += cube if is_one_value[k] else a + b
    for side in range(2):
        sums[i, side] += sides[side, len(is_one_value)] - sides[side, 0]
    sums[i, 2] += wins
    sums[i, 3] += doubt
    sums[i, 4] += most_tied
    sums[i, 5] += least_tied


@inlined
def _range(m: float, n: float, wins: float, doubt: float, most_tied: float, least_tied: float) -> tuple[float, float]:
    weight = m * n / (12 * (m + n) * (m + n - 1))
    narrow, wide = np.sqrt(weight * ((m + n) ** 3 - most_tied)), np.sqrt(weight * ((m + n) ** 3 - least_tied))
    low, high = wins - m * n / 2 - doubt, wins - m * n / 2 + doubt
    return low / (narrow if low < 0 else wide) - _ROUNDING, high / (narrow if high > 0 else wide) + _ROUNDING


@summing
def rank_score_ranges(parts: Parts, borders: Borders, is_one_value: Mask) -> Floats:
    """The least and the greatest that Mann and Whitney's z can be. A tile of the bits serves all the candidates."""
    bits, sets, masks, factors = parts
    words, low_bits = borders
    sums, prefixes, before = np.zeros((len(sets), 6)), np.empty_like(masks), np.zeros(masks.shape[1] + 1, np.uint32)
    below, sides = np.empty((len(masks), len(words))), np.empty((2, len(words)))
    end = 0
    while end < len(is_one_value):
        begin, start, end = end, words[end], end + 1
        while end < len(is_one_value) and words[end + 1] - start < _WORDS_A_TILE:
            end += 1
        tile, is_tie = (words[begin : end + 1], low_bits[begin : end + 1]), is_one_value[begin:end]
        size = np.int64(words[end] - start) + 1
        for i in range(len(sets)):
            for side in range(2):
                for k in range(end + 1 - begin):
                    sides[side, k] = 0
            for part in range(len(masks)):
                last, has_prefix, is_counted = _likeness(sets, i, part)
                if not has_prefix:
                    for w in range(size):
                        prefixes[part, w] = masks[part, start + Word(w)]
                    for d in range(last):
                        item = sets[i, part, d]
                        for w in range(size):
                            prefixes[part, w] &= bits[item, start + Word(w)]
                if not is_counted:
                    source, row = (bits, np.int64(sets[i, part, last])) if last >= 0 else (masks, np.int64(part))
                    _count_below(prefixes[part], source, row, tile, before, below[part])
                for side in range(2):
                    for k in range(end + 1 - begin if factors[side, part] else 0):
                        sides[side, k] += factors[side, part] * below[part, k]
            _add_blocks(sides, is_tie, sums, i)
    found = np.empty((len(sets), 2))
    for i in range(len(sets)):
        found[i, 0], found[i, 1] = _range(sums[i, 0], sums[i, 1], sums[i, 2], sums[i, 3], sums[i, 4], sums[i, 5])
    return found
