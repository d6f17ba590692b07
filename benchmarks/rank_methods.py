"""Counts the pairs of rows in which several attributes all rise, by pltr's method and by the published ones.

    python benchmarks/rank_methods.py

Every method starts from the same float columns and is compiled by numba, and the answers must agree. They are compared
by processor time, so pltr gains nothing from its threads. Then its time and memory are shown as the rows grow.
"""

import time
import tracemalloc

import numba
import numpy as np

from pltr.engine.pairs.ranked_attributes import RankedAttributes
from pltr.run import Listener, Run
from pltr.settings import Settings

LEAF = 32  # the trees compare so many points one by one


def table(rows, attributes):
    """One row for each attribute; any two have a correlation of 0.5."""
    rng = np.random.default_rng(0)
    return rng.normal(size=rows) + rng.normal(size=(attributes, rows))


def pltr(columns):
    all_rising = 2 * np.arange(len(columns), dtype=np.int32)[None]
    return RankedAttributes(list(columns), Run(Settings(), Listener())).pairs(all_rising)[0]


@numba.njit
def explicit_pairs(columns):
    """Every pair is compared, in loops that vectorise, and none is stored."""
    attributes, rows = columns.shape
    count, below = 0, np.empty(rows, np.bool_)
    for t in range(rows):
        below[:] = True
        for a in range(attributes):
            column, limit = columns[a], columns[a, t]
            for s in range(rows):
                below[s] &= column[s] < limit
        for s in range(rows):
            count += below[s]
    return count


@numba.njit(inline="always")
def is_below(points, s, others, t):
    below = True
    for a in range(points.shape[1]):
        below &= points[s, a] < others[t, a]
    return below


@numba.njit
def kd_tree(columns):
    """A range count for each row. Node i has the children 2i and 2i + 1, and knows its bounding box."""
    points = columns.T.copy()
    rows, attributes = points.shape
    leaves = 1
    while leaves * LEAF < rows:
        leaves *= 2
    start, end = np.zeros(2 * leaves, np.int64), np.full(2 * leaves, rows)
    low, high = np.empty((2 * leaves, attributes)), np.empty((2 * leaves, attributes))
    for node in range(1, 2 * leaves):
        own = points[start[node] : end[node]]
        for a in range(attributes):
            low[node, a], high[node, a] = own[:, a].min(), own[:, a].max()
        if node < leaves:
            own[:] = own[np.argpartition(own[:, np.argmax(high[node] - low[node])].copy(), len(own) // 2)]
            start[2 * node], end[2 * node + 1] = start[node], end[node]
            end[2 * node] = start[2 * node + 1] = start[node] + len(own) // 2

    count, stack = 0, np.empty(64, np.int64)
    for t in range(rows):
        stack[0], waiting = 1, 1
        while waiting:
            waiting -= 1
            node = stack[waiting]
            if not is_below(low, node, points, t):
                continue
            if is_below(high, node, points, t):
                count += end[node] - start[node]
            elif node >= leaves:
                for s in range(start[node], end[node]):
                    count += is_below(points, s, points, t)
            else:
                stack[waiting], stack[waiting + 1] = 2 * node, 2 * node + 1
                waiting += 2
    return count


@numba.njit
def range_query(points, queries):
    """A range tree on the first attribute, whose nodes hold range trees on the rest.

    All queries visit a node together, so only one node's trees exist at a time, in place of n·log^(k−1) n entries.
    """
    if points.shape[1] == 1:
        return np.searchsorted(np.sort(points[:, 0]), queries[:, 0]).sum()
    points = points[np.argsort(points[:, 0])]
    reach = np.searchsorted(points[:, 0].copy(), queries[:, 0])
    order = np.argsort(reach)
    queries, reach, count = queries[order], reach[order], 0
    for t in range(len(queries)):
        for s in range(reach[t] - reach[t] % LEAF, reach[t]):
            count += is_below(points, s, queries, t)
    width = LEAF
    while width <= len(points):  # a query's range is made of one node for each bit of its reach
        for start in range(0, len(points) - width + 1, 2 * width):
            visitors = queries[np.searchsorted(reach, start + width) : np.searchsorted(reach, start + 2 * width)]
            count += range_query(points[start : start + width, 1:].copy(), visitors[:, 1:].copy())
        width *= 2
    return count


def range_tree(columns):
    points = columns.T.copy()
    return range_query(points, points)


def timed(method, columns):
    """The answer, and the least wall and processor time of up to seven runs within two seconds."""
    walls, processors = [], []
    while len(walls) < 7 and sum(walls) < 2:
        wall, processor = time.perf_counter(), time.process_time()
        answer = method(columns)
        walls.append(time.perf_counter() - wall)
        processors.append(time.process_time() - processor)
    return answer, min(walls), min(processors)


def peak_megabytes(method, columns):
    tracemalloc.start()  # which sees the arrays of numpy and of numba
    method(columns)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def line(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*names):
    line(*names)
    line(*["--:"] * len(names))


def milliseconds(seconds):
    return f"{seconds * 1e3:,.{2 if seconds < 0.01 else 0}f} ms"


def compare_methods():
    methods = {"explicit pairs": explicit_pairs, "kd-tree": kd_tree, "range tree": range_tree, "pltr": pltr}
    for method in methods.values():  # compile
        for attributes in (2, 3):
            method(table(20_000, attributes))
    heading("attributes", "rows", *methods, "best other / pltr")
    for attributes in (2, 3, 5):
        for rows in (1_000, 10_000, 100_000):
            columns = table(rows, attributes)
            answers, _, times = zip(*(timed(method, columns) for method in methods.values()), strict=True)
            assert len(set(answers)) == 1, answers
            line(attributes, f"{rows:,}", *map(milliseconds, times), f"{min(times[:-1]) / times[-1]:.1f}×")


def show_growth():
    heading("attributes", "rows", "time", "growth", "processor time", "growth", "peak memory, with the table")
    for attributes in (2, 3, 4):
        earlier = None
        for rows in (100_000, 1_000_000):
            columns = table(rows, attributes)
            _, wall, processor = timed(pltr, columns)
            growth = [f"{wall / earlier[0]:.1f}×", f"{processor / earlier[1]:.1f}×"] if earlier else ["", ""]
            memory = f"{peak_megabytes(pltr, columns) + columns.nbytes / 1e6:.0f} MB"
            line(attributes, f"{rows:,}", milliseconds(wall), growth[0], milliseconds(processor), growth[1], memory)
            earlier = wall, processor


if __name__ == "__main__":
    compare_methods()
    print()
    show_growth()
