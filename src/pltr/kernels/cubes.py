"""The kernel that sums item sets by way of the full table of their facets."""

import numpy as np

from pltr.arrays import Array, Floats, Ints
from pltr.kernels.support import LANES, add_lanes, kernel, stopped

_TILE = 2048


@kernel
def fill_cubes(
    codes: Array,
    levels: Ints,
    cubes: Ints,
    starts: Ints,
    rows: Array,
    weights: Floats,
    strata: Ints,
    cells: Floats,
    stop: Array,
) -> None:
    """Adds each row's weights to its cell in each cube: a row of facets, whose cells begin at its start.

    A tile of rows serves all the cubes, and cubes that begin with the same facets share that part of their keys.
    """
    n_strata, lanes = cells.shape[1], cells.shape[2]
    step = lanes if weights.shape[0] > 1 else 0
    keys = np.zeros((cubes.shape[1] + 1, _TILE), np.uint32)
    for begin in range(0, len(rows), _TILE):
        if stopped(stop):
            return
        tile = rows[begin : begin + _TILE]
        if n_strata > 1:
            for r in range(len(tile)):
                keys[0, r] = strata[tile[r]]
        first, is_a_run = np.int64(tile[0]), tile[-1] - tile[0] == len(tile) - 1
        for c in range(len(cubes)):
            depth, stride, is_shared = 0, np.uint32(n_strata), c > 0
            while depth < cubes.shape[1] and cubes[c, depth] >= 0:
                facet = cubes[c, depth]
                is_shared = is_shared and cubes[c - 1, depth] == facet
                if not is_shared:
                    above, below, column = keys[depth], keys[depth + 1], codes[facet]
                    if is_a_run:
                        column = column[first:]
                        for r in range(len(tile)):
                            below[r] = above[r] + stride * np.uint32(column[r])
                    else:
                        for r in range(len(tile)):
                            below[r] = above[r] + stride * np.uint32(column[tile[r]])
                stride = np.uint32(stride * (levels[facet] + 1))
                depth += 1
            key, at = keys[depth], starts[c] * n_strata * lanes
            if lanes == LANES:
                for r in range(len(tile)):
                    add_lanes(cells, at + np.int64(key[r]) * LANES, weights, tile[r] * step)
            else:
                for r in range(len(tile)):
                    for lane in range(0, lanes, LANES):
                        add_lanes(cells, at + np.int64(key[r]) * lanes + lane, weights, tile[r] * step + lane)


@kernel
def read_cubes(
    levels: Ints, ranges: Ints, sets: Ints, cube_of: Ints, first: int, starts: Ints, cells: Floats, out: Floats
) -> None:
    """For each set whose cube is among those from `first` on, sums the box of cells that its items span."""
    size = cells.shape[1] * cells.shape[2]
    place, strides = np.empty(sets.shape[1], np.int64), np.empty(sets.shape[1], np.int64)
    for s in range(len(sets)):
        if not 0 <= cube_of[s] - first < len(starts):
            continue
        cell, depth, stride = starts[cube_of[s] - first], 0, 1
        while depth < sets.shape[1] and sets[s, depth] >= 0:
            item = sets[s, depth]
            place[depth], strides[depth] = ranges[item, 1], stride
            cell += stride * ranges[item, 1]
            stride *= levels[ranges[item, 0]] + 1
            depth += 1
        d = 0
        while d < depth:
            for lane in range(0, size, LANES):
                add_lanes(out, s * size + lane, cells, cell * size + lane)
            d = 0
            while d < depth and place[d] == ranges[sets[s, d], 2]:
                cell -= (place[d] - ranges[sets[s, d], 1]) * strides[d]
                place[d] = ranges[sets[s, d], 1]
                d += 1
            if d < depth:
                place[d] += 1
                cell += strides[d]
