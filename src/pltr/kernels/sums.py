"""Kernels that sum over the rows of item sets. Both reuse the rows of a prefix while the next set shares it."""

import numpy as np

from pltr.arrays import Array, Floats, Ints
from pltr.kernels.support import (
    LANES,
    WIDE,
    add_lanes,
    add_wide,
    bits_within,
    count_and_add_lanes,
    count_and_add_wide,
    inlined,
    kernel,
    lowest_bit,
    popcount,
    stopped,
)

_WORDS_A_TILE = 1024


@inlined
def _length(sets: Ints, i: int) -> int:
    length = sets.shape[1]
    while sets[i, length - 1] < 0:
        length -= 1
    return int(length)


@inlined
def _shared_prefix(sets: Ints, i: int, other: int, limit: int) -> int:
    shared = 0
    while shared < limit and sets[i, shared] == sets[other, shared]:
        shared += 1
    return shared


@kernel
def slice_sums(
    codes: Array,
    levels: Ints,
    ranges: Ints,
    sets: Ints,
    rows: Array,
    weights: Floats,
    step: int,
    strata: Ints,
    out: Floats,
    stop: Array,
) -> None:
    """Adds the weights of each set's rows to out[set, stratum].

    An item is a range of the levels of a facet: ranges[item] holds the facet, the first level and the last. Once a
    prefix's rows are sorted by a facet, each of its items is a slice of them. The sets that end one prefix are all
    read off one pass, which adds each row into a histogram of every facet that they need.
    """
    lanes = out.shape[2]
    cell, stratified = out.shape[1] * lanes, out.shape[1] > 1
    ordered = np.empty((sets.shape[1], len(rows)), np.uint32)
    for r in range(len(rows)):
        ordered[0, r] = rows[r]
    ends = np.empty((sets.shape[1], levels.max() + 1), np.int64)
    sorted_by = np.full(sets.shape[1] + 1, -1, np.int64)
    begin, end = np.zeros(sets.shape[1], np.int64), np.full(sets.shape[1], len(rows), np.int64)
    histogram = np.empty((levels.sum() + len(levels)) * cell)
    offset_of = np.full(len(levels), -1, np.int64)
    facets, offsets = np.empty(len(levels), np.uint32), np.empty(len(levels), np.int64)
    i, previous, held = 0, 0, 0
    while i < len(sets) and not stopped(stop):
        depth = _length(sets, i) - 1
        for d in range(_shared_prefix(sets, i, previous, min(depth, held)), depth):
            facet, first, last = ranges[sets[i, d], 0], ranges[sets[i, d], 1], ranges[sets[i, d], 2]
            if sorted_by[d] != facet:
                source, target, place = ordered[d, begin[d] : end[d]], ordered[d + 1], ends[d]
                column = np.uint32(facet)
                for level in range(levels[facet] + 1):
                    place[level] = 0
                for row in source:
                    place[codes[column, row]] += 1
                total = 0
                for level in range(levels[facet] + 1):
                    place[level], total = total, total + place[level]
                for row in source:
                    code = codes[column, row]
                    target[np.uint64(place[code])] = row
                    place[code] += 1
                sorted_by[d] = facet
            begin[d + 1], end[d + 1], sorted_by[d + 1] = ends[d, first - 1], ends[d, last], -1
        previous, held = i, depth

        after, needed, used = i, 0, 0
        while (
            after < len(sets) and _length(sets, after) == depth + 1 and _shared_prefix(sets, after, i, depth) == depth
        ):
            facet = ranges[sets[after, depth], 0]
            if offset_of[facet] < 0:
                offset_of[facet], facets[needed], offsets[needed] = used, facet, used
                needed += 1
                used += (levels[facet] + 1) * cell
            after += 1
        for k in range(used):
            histogram[k] = 0.0
        source = ordered[depth, begin[depth] : end[depth]]
        if lanes == LANES:
            for row in source:
                within = strata[row] * LANES if stratified else 0
                for k in range(needed):
                    at = offsets[k] + codes[facets[k], row] * cell + within
                    count_and_add_lanes(histogram, at, weights, row * step)
        else:
            for row in source:
                within = strata[row] * lanes if stratified else 0
                for k in range(needed):
                    at = offsets[k] + codes[facets[k], row] * cell + within
                    count_and_add_wide(histogram, at, weights, row * step)
                    for lane in range(WIDE, lanes, WIDE):
                        add_wide(histogram, at + lane, weights, row * step + lane)
        for s in range(i, after):
            item = sets[s, depth]
            for level in range(ranges[item, 1], ranges[item, 2] + 1):
                for lane in range(0, cell, LANES):
                    add_lanes(out, s * cell + lane, histogram, offset_of[ranges[item, 0]] + level * cell + lane)
        for k in range(needed):
            offset_of[facets[k]] = -1
        i = after


@kernel
def mark_ranges(codes: Array, ranges: Ints, rows: Ints, bits: Array) -> None:
    """Writes the bits of each item into its row. An item without a facet is nowhere."""
    whole_words = codes.shape[1] // 64
    for start in range(0, whole_words + 1, _WORDS_A_TILE):
        for i in range(len(rows)):
            if ranges[i, 0] < 0:
                continue
            column, own, first, last = codes[ranges[i, 0]], bits[rows[i]], ranges[i, 1], ranges[i, 2]
            for w in range(start, min(start + _WORDS_A_TILE, whole_words)):
                own[w] = bits_within(column, 64 * w, first, last - first)
            for row in range(64 * whole_words, len(column) if start == 0 else 0):
                own[whole_words] |= np.uint64(first <= column[row] <= last) << np.uint64(row % 64)


@kernel
def bit_sums(
    bits: Array, mask: Array, sets: Ints, weights: Floats, step: int, strata: Ints, out: Floats, stop: Array
) -> None:
    """The same for items that are rows of bits."""
    stratified = out.shape[1] > 1
    prefixes = np.empty((sets.shape[1], _WORDS_A_TILE), np.uint64)
    for start in range(0, len(mask), _WORDS_A_TILE):
        words = min(_WORDS_A_TILE, len(mask) - start)
        for w in range(words):
            prefixes[0, w] = mask[start + w]
        held = 0
        for i in range(len(sets)):
            if i & 255 == 0 and stopped(stop):
                return
            depth = _length(sets, i) - 1
            for d in range(_shared_prefix(sets, i, i - 1, min(depth, held)), depth):
                above, below, item = prefixes[d], prefixes[d + 1], bits[sets[i, d], start:]
                for w in range(words):
                    below[w] = above[w] & item[w]
            held = depth
            prefix, item = prefixes[depth], bits[sets[i, depth], start:]
            if not (stratified or step):
                count = 0
                for w in range(words):
                    count += popcount(prefix[w] & item[w])
                out[i, 0, 0] += count
                continue
            for w in range(words):
                word = prefix[w] & item[w]
                while word:
                    row = np.uint64((start + w) * 64 + lowest_bit(word))
                    stratum = np.uint32(strata[row] if stratified else 0)
                    out[i, stratum, 0] += 1
                    for lane in range(1, out.shape[2]):
                        out[i, stratum, lane] += weights[np.int64(row) * step + lane]
                    word &= word - np.uint64(1)
