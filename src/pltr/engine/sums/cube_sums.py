"""Sums of item sets, read off the cubes of their facets: cubes that are kept, share a host, or stand alone."""

import numpy as np

from pltr.arrays import Floats, Ints, Mask
from pltr.engine.chunks import distinct
from pltr.engine.sums.cubes import MAX_KEPT, cells_of, spans_of, starts_of
from pltr.engine.sums.encodings import FacetCodes
from pltr.engine.sums.hosts import Hosts
from pltr.engine.sums.sharing import shares_of
from pltr.engine.sums.weights import Weights
from pltr.kernels.cubes import read_cubes

_MAX_CUBE = 1 << 21  # numbers
_ROWS_A_HOSTED_CUBE = 100  # with fewer, choosing the hosts takes too long
_CELL_STEPS = 2
_LEAST_SHARE = 0.15  # of a cube in its host's pass


class CubeSums:
    """Of those sets for which a cube takes fewer steps a row than `other_steps` says that another kernel does."""

    def __init__(self, codes: FacetCodes, weights: Weights, sets: Ints, other_steps: Floats) -> None:
        self.codes, self.weights, self.sets, self.run = codes, weights, sets, codes.run
        facets, _ = codes.facets_and_shares()
        firsts, self._cube_of = distinct(facets.take(sets))
        self._cubes = facets.take(sets[firsts])
        self._cells = cells = cells_of(self._cubes, codes.levels)
        self._hosts = hosts = Hosts(codes, weights)
        self._kept = weights.cubes.find(self._cubes)
        self._is_kept = np.array([cube is not None for cube in self._kept])

        rows = max(len(weights.rows), 1)
        fits_a_host = (cells <= hosts.room) & (len(cells) * _ROWS_A_HOSTED_CUBE <= weights.steps)
        share_of_a_pass = 0 if hosts.is_whole else np.clip(np.sqrt(cells / max(hosts.room, 1)), _LEAST_SHARE, 1)
        steps = np.where(fits_a_host, share_of_a_pass, 1) + _CELL_STEPS * cells * weights.shape[0] / rows
        is_new = (steps < np.bincount(self._cube_of, other_steps)) & (cells * weights.cell_size <= _MAX_CUBE)
        is_new &= ~self._is_kept
        self._is_hosted = is_new & fits_a_host
        self._is_hosted &= (cells * self._is_hosted).cumsum() * weights.cell_size <= MAX_KEPT
        self._is_alone = is_new & ~self._is_hosted
        self.others = np.flatnonzero(~(is_new | self._is_kept).take(self._cube_of))

    def sums(self) -> Floats:
        """With zeros for the others."""
        sums = self.weights.zeros(len(self.sets))
        if self._is_kept.any():
            filled = np.concatenate([cube for cube in self._kept if cube is not None])
            self._read(self._numbered(self._is_kept), 0, starts_of(self._cells[self._is_kept]), filled, sums)
        if self._is_hosted.any():
            cubes, starts = self._cubes[self._is_hosted], starts_of(self._cells[self._is_hosted])
            filled = self._hosts.filled(cubes)
            self._offer(cubes, starts, filled, is_first=True)
            self._read(self._numbered(self._is_hosted), 0, starts, filled, sums)
        if self._is_alone.any():
            self._fill_and_read(self._is_alone, sums)
        return sums[:, :, : self.weights.shape[1]]

    def _fill_and_read(self, is_chosen: Mask, sums: Floats) -> None:
        """As many at a time as stay in the cache."""
        weights, cubes, numbers = self.weights, self._cubes[is_chosen], self._numbered(is_chosen)
        starts = starts_of(self._cells[is_chosen])
        cuts, is_long = shares_of(len(cubes), 1.0, weights, self.run)

        def count(span: tuple[int, int]) -> None:
            first, end = span
            own = starts[first : end + 1] - starts[first]
            filled = self.codes.cubes(cubes[first:end], own, weights, weights.rows)
            self._offer(cubes[first:end], own, filled, is_first=first == 0)
            self._read(numbers, first, own, filled, sums)

        list(self.run.map(count, spans_of(starts, weights.cell_size, cuts), interruptible=is_long))

    def _numbered(self, is_chosen: Mask) -> Ints:
        """For each set, its cube's place among those chosen, or -1."""
        return np.where(is_chosen, is_chosen.cumsum() - 1, -1).take(self._cube_of)

    def _read(self, numbers: Ints, first: int, starts: Ints, filled: Floats, sums: Floats) -> None:
        read_cubes(self.codes.levels, self.codes.layout.ranges, self.sets, numbers, first, starts[:-1], filled, sums)

    def _offer(self, cubes: Ints, starts: Ints, filled: Floats, *, is_first: bool) -> None:
        weights = self.weights
        weights.cubes.offer(cubes, starts, filled, len(weights.rows))
        if is_first and weights.total is None:  # each cube holds every row once
            weights.total = filled[: starts[1], :, : weights.shape[1]].sum(axis=0)
