"""On a tall table, small cubes share a pass over the rows: they are the margins of a host with a few more facets."""

from functools import reduce
from itertools import pairwise

import numpy as np

from pltr.arrays import Floats, Ints
from pltr.engine.sums.cubes import cells_of, starts_of
from pltr.engine.sums.encodings import FacetCodes
from pltr.engine.sums.weights import Weights
from pltr.kernels.cubes import choose_hosts, fill_margins

_TALL = 1 << 15  # rows
_HOST_IN_CACHE = 1 << 16  # numbers
_MAX_WHOLE = 1 << 21  # numbers, in a host of all the facets
_ROWS_A_HOST_CELL = 16
_MAX_RUNS = 8
_FEW_HOSTS = 4


class Hosts:
    def __init__(self, codes: FacetCodes, weights: Weights) -> None:
        self.codes, self.weights, self.run = codes, weights, codes.run
        n_rows, whole = len(weights.rows), float(np.prod(codes.levels + 1.0))
        most = n_rows // _ROWS_A_HOST_CELL if n_rows >= _TALL else 0
        self.is_whole = whole <= min(2 * most, _MAX_WHOLE // weights.cell_size)  # one pass then serves a whole search
        self.room = int(whole) if self.is_whole else min(most, _HOST_IN_CACHE // weights.cell_size)  # cells in one host

    def filled(self, cubes: Ints) -> Floats:
        """The cells of one cube after the other."""
        levels, weights = self.codes.levels, self.weights
        if self.is_whole:
            hosts, host_of = np.arange(len(levels), dtype=np.int32)[None], np.zeros(len(cubes), np.int64)
        else:
            hosts, host_of = choose_hosts(levels, cubes, np.argsort(-cells_of(cubes, levels), kind="stable"), self.room)
        starts, host_starts = (starts_of(cells_of(each, levels)) for each in (cubes, hosts))
        filled = weights.zeros(starts[-1])
        n_runs = 1
        if len(hosts) <= _FEW_HOSTS:  # whatever the threads, so that sums do not depend on them
            n_runs = int(np.clip(len(weights.rows) // max(2 * _TALL, 4 * host_starts[-1]), 1, _MAX_RUNS))

        def fill(span: tuple[int, int]) -> None:
            some, own = hosts[slice(*span)], host_starts[span[0] : span[1] + 1] - host_starts[span[0]]
            [cells] = weights.cubes.find(some) if self.is_whole else [None]
            if cells is None:
                runs = np.array_split(weights.rows, n_runs)
                cells = reduce(np.add, self.run.map(lambda rows: self.codes.cubes(some, own, weights, rows), runs))
                if self.is_whole:
                    weights.cubes.keep(some, own, cells)
            fill_margins(levels, some, own, cells, cubes, host_of - span[0], starts, filled)

        shares = 1 if n_runs > 1 or not self.run.leads else self.run.threads
        in_cache = np.flatnonzero(np.diff(host_starts[:-1] * weights.cell_size // (2 * _HOST_IN_CACHE))) + 1
        cuts = {len(hosts) * share // shares for share in range(shares + 1)}
        list(self.run.map(fill, pairwise(sorted(cuts.union(in_cache.tolist())))))
        return filled
