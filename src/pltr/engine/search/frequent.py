"""Finds the frequent item sets: level by level, or depth first in sparse baskets."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pltr.arrays import Floats, Ints, Mask, spelled_out
from pltr.engine.items.catalogue import Catalogue
from pltr.engine.search.extending import Runs, Thinner, later_siblings
from pltr.engine.search.limits import SAMPLE, check_by_sample
from pltr.engine.sums.lattice import Level, check_lattice_size, most_sets
from pltr.engine.sums.tally import Tally
from pltr.engine.sums.weights import Channels
from pltr.kernels import baskets
from pltr.run import Run
from pltr.tables.baskets import Baskets

_SPARSE_SHARE = 1 / 10  # items rarer than this on average are quicker to deliver than to intersect
_MANY_ITEMS = 200  # fewer have so few pairs that they must be rarer still
_TOO_RARE_TO_GROW = 1 / 50
_MOST_DELIVERED = 1 << 22  # sets, of items that `grow` could take; it need not hold the last level
_WORTH_A_SAMPLE = 25 * SAMPLE
_LIKELY_DEPTH = 12  # taken as the width of the lattice while its depth is unknown
_ENTRIES_A_PIECE = 12_000
_MAX_PIECES = 64
_BATCHES_AS_ONE = 2


class Limits(NamedTuple):
    """Which sets are wanted: of these items, up to a size, and with at most so many of the items in each `cap`."""

    items: Ints
    most: int
    caps: Sequence[tuple[Mask, int]]


type Counting = Callable[[Ints], tuple[Mask, Floats]]  # which sets are frequent, and the sums of all


def grow(
    catalogue: Catalogue,
    limits: Limits,
    counting: Counting,
    batch: int,
    threads: int,
    run: Run,
    thinner: Thinner | None = None,
) -> Iterator[Level]:
    """The frequent sets, in pieces."""
    singles = limits.items[:, None].astype(np.int32)
    frequent, sums = counting(singles)
    level = Level(singles[frequent], np.zeros(np.count_nonzero(frequent), np.intp), sums[frequent])
    yield level
    found = len(level.sets)
    for size in range(2, limits.most + 1):
        runs = later_siblings(level, catalogue)
        extensions = _Extensions(level, thinner.thinned(level, runs) if thinner else runs, catalogue, limits, counting)
        if not (total := extensions.total):
            return
        if found + total > run.settings.max_candidates and total > _WORTH_A_SAMPLE:
            check_by_sample(total, extensions.survivors, run)
        spans = extensions.spans(batch)
        parts = []
        pieces = run.map(extensions.piece, spans) if threads > 1 else map(extensions.piece, spans)
        for (_, end), part in zip(spans, pieces, strict=True):
            run.progress(f"up to {total:,} sets of {size} items", int(extensions.ends[end - 1]), total)
            found += len(part.sets)
            if size < limits.most:
                parts.append(part)
                check_lattice_size(found, size)
            yield part
        if parts:
            level = Level.joined(parts)


class _Extensions:
    """The sets one item larger than a level's."""

    def __init__(self, level: Level, runs: Runs, catalogue: Catalogue, limits: Limits, counting: Counting) -> None:
        self.level, self.runs, self.catalogue, self.caps, self.counting = level, runs, catalogue, limits.caps, counting
        self.widened = np.concatenate([level.sets, level.sets[:, -1:]], axis=1)  # with room for one item more
        self.ends = runs.sizes.cumsum()
        self.total = int(runs.sizes.sum())

    def spans(self, batch: int) -> list[tuple[int, int]]:
        """Of the runs, each with about a batch of extensions."""
        if self.total <= _BATCHES_AS_ONE * batch:  # the tally shares one among the threads better than they share two
            return [(0, len(self.ends))]
        cuts = np.flatnonzero(np.diff((self.ends - self.runs.sizes) // batch)) + 1
        return list(pairwise([0, *cuts.tolist(), len(self.ends)]))

    def piece(self, span: tuple[int, int]) -> Level:
        lefts, firsts, sizes = (each[slice(*span)] for each in self.runs[:3])
        return self._frequent(np.repeat(lefts, sizes), spelled_out(firsts, sizes))

    def survivors(self, places: Ints) -> int:
        run = np.searchsorted(self.ends, places, "right")
        return len(self._frequent(self.runs.lefts[run], self.runs.firsts[run] + self.ends[run] - places - 1).sets)

    def _frequent(self, left: Ints, right: Ints) -> Level:
        last, added = self.level.sets[:, -1:], self.runs.items.take(right)[:, None]
        if self.catalogue.may_clash_apart:
            fits = np.flatnonzero(~self.catalogue.clash(last.take(left, axis=0), added))
            left, added = left.take(fits), added.take(fits, axis=0)
        sets = self.widened.take(left, axis=0)
        sets[:, -1:] = added
        if any(sets.shape[1] > cap for _, cap in self.caps):
            for capped, cap in self.caps:
                within = capped[sets].sum(axis=1) <= cap
                sets, left = sets[within], left[within]
        frequent, sums = self.counting(sets)
        rows = np.flatnonzero(frequent)
        return Level(sets.take(rows, axis=0), left.take(rows), sums.take(rows, axis=0))


def is_sparse(tally: Tally, limits: Limits, channels: Channels, floor: int) -> bool:
    if not isinstance(tally.table, Baskets) or limits.items.max(initial=0) >= len(tally.layout.basket_items):
        return False
    weights = tally.weights(channels)
    counts = tally.item_counts(weights)[limits.items]
    counts = counts[counts >= floor]
    share = _SPARSE_SHARE * min(counts.size / _MANY_ITEMS, 1)
    return limits.most > 1 and counts.size > 0 and bool(counts.mean() < share * len(tally.table))


def delivered(tally: Tally, limits: Limits, channels: Channels, floor: int, run: Run) -> list[Level] | None:
    """The same levels as `grow` gives, for sparse baskets. None if they are so large that they are left to it."""
    table, weights = tally.table, tally.weights(channels)
    assert isinstance(table, Baskets)
    counts = tally.item_counts(weights)
    items = limits.items[counts[limits.items] >= floor]
    number_of = np.full(len(table.items), -1, np.int32)
    number_of[tally.layout.basket_items[items]] = np.arange(len(items))
    starts = np.append(0, counts[items].cumsum())
    narrow = np.int16 if len(items) < 2**15 else np.int32  # more baskets then stay in the cache
    stream, places = np.empty(starts[-1] + len(table), narrow), np.empty(starts[-1], np.uint32)
    baskets.recode(table.offsets, table.entries, weights.mask, number_of, starts, stream, places)
    capped, cap = min(limits.caps, key=lambda cap: cap[1], default=(np.zeros(len(counts), bool), 0))
    costs = capped[items].astype(np.int64)
    width = min(limits.most, _LIKELY_DEPTH)
    could_grow = counts[items].mean() >= _TOO_RARE_TO_GROW * len(table)
    limit = _MOST_DELIVERED if could_grow else most_sets(width)

    def mine(roots: Ints) -> Ints:
        return baskets.deliver(stream, places, starts, roots, floor, limits.most, costs, cap, limit, run.stop)

    shares = np.linspace(0, starts[-1], min(2 + len(stream) // _ENTRIES_A_PIECE, _MAX_PIECES))[1:-1]
    pieces = np.split(np.arange(len(items)), np.searchsorted(starts, shares))
    parts = []
    for part in run.map(mine, pieces, interruptible=True):
        parts.append(part.reshape(-1, 3))
        run.progress("frequent sets", len(parts), len(pieces))
        found = sum(map(len, parts))
        if could_grow and found > limit:
            return None
        check_lattice_size(found, width)
    return _levels(np.concatenate(parts), items)


def _levels(nodes: Ints, items: Ints) -> list[Level]:
    """From the size, last item and count of each set, in depth-first order."""
    size, last, count = nodes.T
    levels: list[Level] = []
    sets, above = np.zeros((1, 0), np.int32), np.zeros(1, np.intp)
    order = np.argsort(size.astype(np.uint8), kind="stable")
    for rows in np.split(order, np.bincount(size).cumsum()[1:-1]):
        parents = np.searchsorted(above, rows, "right") - 1  # depth first, a set follows its prefix
        sets = np.concatenate([sets.take(parents, axis=0), items[last[rows], None]], axis=1, dtype=np.int32)
        levels.append(Level(sets, parents, count[rows, None, None].astype(np.float64)))
        above = rows
    return levels
