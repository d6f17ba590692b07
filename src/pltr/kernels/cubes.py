"""The kernels that sum item sets by way of the full table of their facets."""

import numpy as np

from pltr.arrays import Array, Floats, Ints
from pltr.kernels.support import (
    LANES,
    WIDE,
    add_lanes,
    add_wide,
    count_and_add_lanes,
    count_and_add_wide,
    kernel,
    stopped,
)

_TILE = 2048  # rows
_WEIGHTS_A_TILE = 1 << 15
_MAX_HOST_FACETS = 16  # more would have over 2^16 cells


@kernel
def fill_cubes(
    codes: Array,
    levels: Ints,
    cubes: Ints,
    starts: Ints,
    rows: Array,
    weights: Floats,
    step: int,
    strata: Ints,
    cells: Floats,
    stop: Array,
) -> None:
    """Adds each row's weights to its cell in each cube: a row of facets, whose cells begin at its start.

    A tile of rows serves all the cubes, and cubes that begin with the same facets share that part of their keys.
    """
    n_strata, lanes = cells.shape[1], cells.shape[2]
    size = max(1, min(_TILE, _WEIGHTS_A_TILE // max(step, 1)))
    keys = np.zeros((cubes.shape[1] + 1, size), np.uint32)
    for begin in range(0, len(rows), size):
        if stopped(stop):
            return
        tile = rows[begin : begin + size]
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
                    count_and_add_lanes(cells, at + np.int64(key[r]) * LANES, weights, tile[r] * step)
            else:
                for r in range(len(tile)):
                    cell, row = at + np.int64(key[r]) * lanes, tile[r] * step
                    count_and_add_wide(cells, cell, weights, row)
                    for lane in range(WIDE, lanes, WIDE):
                        add_wide(cells, cell + lane, weights, row + lane)


@kernel
def choose_hosts(levels: Ints, cubes: Ints, order: Ints, room: int) -> tuple[Ints, Ints]:
    """Cubes of at most `room` cells that have these as their margins, and the host of each.

    A host starts as the next cube without one, and takes the facets that win it the most cubes for their size.
    """
    hosts, n_hosts = np.full((len(cubes), _MAX_HOST_FACETS), -1, np.int32), 0
    host_of = np.full(len(cubes), -1, np.int64)
    is_held, gains = np.empty(len(levels) + 1, np.bool_), np.empty(len(levels))
    for seed in order:
        if host_of[seed] >= 0:
            continue
        for facet in range(len(is_held)):
            is_held[facet] = facet == len(levels)  # the padding
        for facet in cubes[seed]:
            is_held[facet] = True
        while True:
            size, depth = 1, 0
            for facet in range(len(levels)):
                gains[facet] = 0
                if is_held[facet]:
                    hosts[n_hosts, depth], size, depth = facet, size * (levels[facet] + 1), depth + 1
            for c in range(len(cubes)):
                if host_of[c] >= 0:
                    continue
                n_lacking = lacking = 0
                for d in range(cubes.shape[1]):
                    if not is_held[cubes[c, d]]:
                        n_lacking, lacking = n_lacking + 1, cubes[c, d]
                if n_lacking == 1:
                    gains[lacking] += 1
                elif n_lacking == 0:
                    host_of[c] = n_hosts
            best, most = -1, 0.0
            for facet in range(len(levels)):
                gain = gains[facet] / np.log(levels[facet] + 2.0)
                if gain > most and size * (levels[facet] + 1) <= room and depth < _MAX_HOST_FACETS:
                    best, most = facet, gain
            if best < 0:
                break
            is_held[best] = True
        n_hosts += 1
    return hosts[:n_hosts], host_of


@kernel
def fill_margins(
    levels: Ints, hosts: Ints, host_starts: Ints, cells: Floats, cubes: Ints, host_of: Ints, starts: Ints, out: Floats
) -> None:
    """Sums the cells of these hosts into those of the cubes that they hold."""
    size = cells.shape[1] * cells.shape[2]
    place, strides = np.empty(hosts.shape[1], np.int64), np.empty(hosts.shape[1], np.int64)
    for c in range(len(cubes)):
        if not 0 <= host_of[c] < len(hosts):
            continue
        host = hosts[host_of[c]]
        for d in range(len(host)):
            place[d], strides[d], stride = 0, 0, 1
            for facet in cubes[c]:
                if facet == host[d]:
                    strides[d] += stride  # a cube may have a facet twice
                stride *= levels[facet] + 1
        target, end, run = starts[c], host_starts[host_of[c] + 1], levels[host[0]] + 1
        for cell in range(host_starts[host_of[c]], end, run):
            for k in range(run):
                for lane in range(0, size, LANES):
                    add_lanes(out, (target + k * strides[0]) * size + lane, cells, (cell + k) * size + lane)
            d = 1
            while cell + run < end and place[d] == levels[host[d]]:
                target, place[d] = target - place[d] * strides[d], 0
                d += 1
            if cell + run < end:
                target, place[d] = target + strides[d], place[d] + 1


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
