"""Which items may extend each frequent set."""

from typing import NamedTuple

import numpy as np

from pltr.arrays import Ints, Mask, spelled_out
from pltr.engine.chunks import distinct
from pltr.engine.items.catalogue import Catalogue
from pltr.engine.sums.cubes import cells_of
from pltr.engine.sums.lattice import Level
from pltr.engine.sums.tally import Tally
from pltr.engine.sums.weights import Channels

_WORTH_THINNING = 5000  # extensions on one combination of facets
_ROWS_AN_EXTENSION = 25  # counting so many rows into a cube takes as long as trying one extension
_CELLS_AN_EXTENSION = 32
_MAX_CELLS = 1 << 23


class Runs(NamedTuple):
    """Each run extends the set `lefts` of a level by each of some consecutive `items`."""

    lefts: Ints
    firsts: Ints
    sizes: Ints
    items: Ints


def later_siblings(level: Level, catalogue: Catalogue) -> Runs:
    """The last items of the later sets with the same prefix, but for those that plainly read the same column."""
    last = level.sets[:, -1].copy()
    columns = catalogue.columns[:, 0].take(last)
    is_new_prefix = np.diff(level.parents, prepend=-1) != 0
    firsts, ends = _run_ends(is_new_prefix | (np.diff(columns, prepend=-1) != 0)), _run_ends(is_new_prefix)
    return Runs(np.arange(len(last)), firsts, ends - firsts, last)


def _run_ends(is_first: Mask) -> Ints:
    """For each place, where its run ends."""
    return np.append(np.flatnonzero(is_first), len(is_first)).take(is_first.cumsum())


class Thinner:
    """Columns of many levels have far more combinations than can reach the floor. One count finds those that do."""

    def __init__(self, tally: Tally, channels: Channels, floor: int, items: Ints) -> None:
        self.tally, self.channels, self.floor, self.wanted = tally, channels, floor, items
        self._facets, self._levels, self._last_levels = tally.layout.ranges.T
        self._least = max(_WORTH_THINNING, len(tally.table) / min(_ROWS_AN_EXTENSION, floor / 2))

    def thinned(self, level: Level, runs: Runs) -> Runs:
        width, facets = level.sets.shape[1] + 1, self._facets.take(self.wanted)
        largest = np.sort(np.bincount(facets[facets >= 0]))[-width:].prod(dtype=float)
        if self.tally.is_remote or min(largest, runs.sizes.sum()) < self._least:
            return runs
        lefts, firsts, sizes, items = self._by_facet(runs)
        of_lefts, of_added = self._facets.take(level.sets).take(lefts, axis=0), self._facets.take(items.take(firsts))
        cubes = np.column_stack([of_lefts, of_added])
        heads, cube_of = distinct(cubes)
        totals, cells = np.bincount(cube_of, sizes), cells_of(cubes[heads], self.tally.levels)
        is_worth = (totals >= self._least) & (cells <= np.minimum(_CELLS_AN_EXTENSION * totals, _MAX_CELLS))
        chosen = np.flatnonzero(is_worth & self._are_plain()[cubes[heads]].all(axis=1))

        def thin(number: int) -> tuple[Ints, Runs]:
            own = np.flatnonzero(cube_of == number)
            return own, self._reaching_the_floor(cubes[heads[number]], level, lefts[own])

        pools = [items]
        for own, thinned in self.tally.run.map(thin, chosen.tolist()):
            firsts[own], sizes[own] = thinned.firsts + sum(map(len, pools)), thinned.sizes
            pools.append(thinned.items)
        return Runs(lefts, firsts, sizes, np.concatenate(pools))

    def _by_facet(self, runs: Runs) -> Runs:
        """Cut where the facet changes."""
        is_border = np.append(np.diff(self._facets.take(runs.items), prepend=-2) != 0, True)
        is_border[runs.firsts] = is_border[runs.firsts + runs.sizes] = True
        borders, numbers = np.flatnonzero(is_border), is_border.cumsum() - 1
        n_cuts = numbers.take(runs.firsts + runs.sizes) - numbers.take(runs.firsts)
        cuts = spelled_out(numbers.take(runs.firsts), n_cuts)
        return Runs(np.repeat(runs.lefts, n_cuts), borders.take(cuts), np.diff(borders).take(cuts), runs.items)

    def _are_plain(self) -> Mask:
        """For each facet, and last for none: whether its items stand together and each has a level to itself."""
        facets, levels = self._facets.take(self.wanted), self._levels.take(self.wanted)
        are_plain = np.append(np.ones(len(self.tally.levels), bool), False)
        firsts, numbers = distinct(np.column_stack([facets, levels]))
        is_range, is_repeat = levels != self._last_levels.take(self.wanted), firsts[numbers] != np.arange(len(facets))
        are_plain[facets[is_range | is_repeat]] = False
        each, n_runs = np.unique(facets[np.diff(facets, prepend=-2) != 0], return_counts=True)
        are_plain[each[n_runs > 1]] = False
        return are_plain

    def _reaching_the_floor(self, cube: Ints, level: Level, lefts: Ints) -> Runs:
        """The runs of these sets, all on the cube's other facets, with the items of its last."""
        shape, counts = self.tally.levels[cube] + 1, self.tally.cell_counts(cube, self.channels)
        prefixes, levels = np.divmod(np.flatnonzero(counts >= self.floor), shape[-1])
        own = self.wanted[self._facets.take(self.wanted) == cube[-1]]
        item_at = np.full(shape[-1], -1, np.int32)
        item_at[self._levels.take(own)] = own
        order = np.lexsort((item_at[levels], prefixes))
        order = order[item_at[levels[order]] >= 0]
        wanted = np.ravel_multi_index(tuple(self._levels.take(level.sets[lefts]).T), tuple(shape[:-1]))
        firsts, ends = (prefixes[order].searchsorted(wanted, side) for side in ("left", "right"))
        return Runs(lefts, firsts, ends - firsts, item_at[levels[order]])
