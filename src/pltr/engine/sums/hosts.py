"""On a tall table, small cubes share a pass over the rows: they are the margins of a host with a few more facets."""

from functools import partial, reduce

import numpy as np

from pltr.arrays import Floats, Ints
from pltr.engine.sums.cubes import cells_of, spans_of, starts_of
from pltr.engine.sums.encodings import FacetCodes
from pltr.engine.sums.sharing import shares_of
from pltr.engine.sums.weights import Weights
from pltr.kernels.cubes import choose_hosts, fill_margins

_TALL = 1 << 15  # rows, or a quarter as many with many lanes
_HOST_IN_CACHE = 1 << 16  # numbers
_MOST_CACHES = 16
_MAX_WHOLE = 1 << 21  # numbers, in a host of all the facets
_ROWS_A_HOST_CELL = 16
_MAX_RUNS = 8
_FEW_HOSTS = 4


class Hosts:
    def __init__(self, codes: FacetCodes, weights: Weights) -> None:
        self.codes, self.weights, self.run = codes, weights, codes.run
        n_rows, whole = len(weights.rows), float(np.prod(codes.levels + 1.0))
        most = n_rows // _ROWS_A_HOST_CELL if min(weights.steps, 4 * n_rows) >= _TALL else 0
        self.is_whole = whole <= min(2 * most, _MAX_WHOLE // weights.cell_size)  # one pass then serves a whole search
        # With many lanes, adding a row takes hardly longer in the next larger cache, so fewer and larger hosts pay.
        numbers = _HOST_IN_CACHE * min(weights.vectors, _MOST_CACHES)
        self.room = int(whole) if self.is_whole else min(most, numbers // weights.cell_size)  # cells in one host

    def filled(self, cubes: Ints) -> Floats:
        """The cells of one cube after the other."""
        levels, weights = self.codes.levels, self.weights
        starts = starts_of(cells_of(cubes, levels))
        filled = weights.zeros(starts[-1])
        if self.is_whole:
            host = np.arange(len(levels), dtype=np.int32)[None]
            bounds = starts_of(cells_of(host, levels))
            if weights.whole is None:
                weights.whole = self._summed(host, bounds, self._n_runs(bounds))
            fill_margins(levels, host, bounds, weights.whole, cubes, np.zeros(len(cubes), np.int64), starts, filled)
            return filled
        hosts, host_of = choose_hosts(levels, cubes, np.argsort(-np.diff(starts), kind="stable"), self.room)
        bounds = starts_of(cells_of(hosts, levels))
        n_runs = self._n_runs(bounds)

        def fill(span: tuple[int, int]) -> None:
            first, end = span
            some, own = hosts[first:end], bounds[first : end + 1] - bounds[first]
            fill_margins(levels, some, own, self._summed(some, own, n_runs), cubes, host_of - first, starts, filled)

        cuts, is_long = shares_of(len(hosts), 1.0, weights, self.run)
        spans = [(0, len(hosts))] if n_runs > 1 else spans_of(bounds, weights.cell_size, cuts)
        list(self.run.map(fill, spans, interruptible=is_long and n_runs == 1))
        return filled

    def _n_runs(self, bounds: Ints) -> int:
        """Few hosts are shared out by runs of rows. Their number must not follow the threads, since the sums would."""
        worthwhile = len(self.weights.rows) // max(2 * _TALL, 4 * int(bounds[-1]))
        return min(max(worthwhile, 1), _MAX_RUNS) if len(bounds) - 1 <= _FEW_HOSTS else 1

    def _summed(self, hosts: Ints, bounds: Ints, n_runs: int) -> Floats:
        runs = np.array_split(self.weights.rows, n_runs)
        return reduce(np.add, self.run.map(partial(self.codes.cubes, hosts, bounds, self.weights), runs))
