"""The counts behind rank-correlated attribute sets: pairs of rows that move together, and the spread of ranks.

A batch of sets is an integer matrix with one set a row, padded with -1. The entry 2j says that attribute j rises, and
2j + 1 that it falls. Loading numba takes longer than a small count, so the kernels are imported where they are needed.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from pltr.arrays import Array, Floats, Ints, Mask
from pltr.engine.pairs.ranking import Direction, Ranking, Ranks
from pltr.kernels import kernels_are_loaded
from pltr.run import Run
lazy from pltr.engine.pairs.dominance import Job, by_lead, chosen, jobs
lazy from pltr.kernels.pairs import spread_sums

_FEW_SETS = 4  # more than these make a search, which is better off with the kernels
_PLAIN_COMPARISONS = 100_000_000  # what numpy may do for one table, in a small part of the time that numba loads in
_PIECE = 1 << 18  # numbers that numpy handles in one go
MANY_ROWS = 50_000  # from here on a sort deserves a thread, and a count costs 20 times a spread or more


class RankedAttributes:
    """Columns of equal length, with NaN for a gap. Each is sorted once, when it is first needed."""

    def __init__(self, columns: Sequence[Floats], run: Run) -> None:
        self._columns, self._run = columns, run
        self._rows = len(columns[0]) if len(columns) else 0
        self._rankings: dict[int, Ranking] = {}
        self._comparisons_left = _PLAIN_COMPARISONS

    def pairs(self, sets: Ints, first: Mask | None = None, second: Mask | None = None) -> NDArray[np.int64]:
        """For each set, the pairs of rows, from `first` to `second`, along which all of it moves strictly its way."""
        sets, positions = _distinct(sets)
        sizes = np.count_nonzero(sets >= 0, axis=1)
        singles = np.count_nonzero(sizes == 1)
        counts = np.zeros(len(sets), np.int64)
        counts[:singles] = list(self._count_singles(sets[:singles, :1].ravel(), first, second))
        if singles < len(sets):
            counts[singles:] = self._count_larger(sets[singles:], sizes[singles:], first, second)
        return counts[positions]

    def spreads(self, sets: Ints, rows: Mask | None = None) -> tuple[Floats, Floats]:
        """For each set Σw and Σw², where w is a row's largest less its smallest rank, and n − 1 if it has a gap."""
        n, sums = self._size(rows), np.zeros((2, len(sets)))
        if n == 0 or len(sets) == 0:
            return sums[0], sums[1]
        sets = np.where(sets < 0, sets.max(axis=1, keepdims=True), sets)  # naming an attribute again changes nothing
        self._rank(sets)
        used = np.unique(sets >> 1)
        ranks = np.empty((len(used), n))
        for i, attribute in enumerate(used):
            self._run.check()
            ranks[i] = self._rankings[attribute].centred(rows)
        sets = np.ascontiguousarray(2 * np.searchsorted(used, sets >> 1) + (sets & 1), np.int32)
        if len(sets) <= _FEW_SETS:
            sums = np.column_stack([_spread(ranks, members) for members in sets])
            return sums[0], sums[1]

        step, done = max(_FEW_SETS, 16 * _PIECE // n), 0
        pieces = (sets[start : start + step] for start in range(0, len(sets), step))
        for found in self._run.map(lambda some: spread_sums(ranks, some, self._run.stop), pieces, interruptible=True):
            sums[:, done : done + step] = found
            done += found.shape[1]
            self._run.progress("comparing ranks", done, len(sets))
        return sums[0], sums[1]

    def _size(self, rows: Mask | None) -> int:
        return self._rows if rows is None else int(np.count_nonzero(rows))

    def _rank(self, sets: Ints) -> None:
        """Sort the attributes of `sets` that are not sorted yet, each on a thread if they are long."""
        codes = set(np.unique(sets).tolist()) - {-1}

        def rank(attribute: int) -> None:
            self._rankings[attribute] = Ranking(self._columns[attribute])
            for code in codes & {2 * attribute, 2 * attribute + 1}:
                self._direction(code)

        new = sorted({code >> 1 for code in codes} - self._rankings.keys())
        ranked = self._run.map(rank, new, interruptible=True) if self._rows >= MANY_ROWS else map(rank, new)
        for done, _ in enumerate(ranked, 1):
            self._run.progress("ranking", done, len(new))

    def _direction(self, code: int) -> Direction:
        return self._rankings[code >> 1].direction(falling=bool(code & 1))

    def _count_singles(self, codes: Ranks, first: Mask | None, second: Mask | None) -> Iterator[int]:
        self._rank(codes)
        for code in codes:
            self._run.check()
            yield int(_within(self._direction(code).behind(first), second).sum(dtype=np.int64))

    def _count_larger(self, sets: Ranks, sizes: Ints, first: Mask | None, second: Mask | None) -> Ints:
        comparisons = self._size(first) * self._size(second) * int(sizes.sum())
        if len(sets) <= _FEW_SETS and comparisons <= self._comparisons_left and not kernels_are_loaded():
            self._comparisons_left -= comparisons
            return np.array([self._compare(members[members >= 0], first, second) for members in sets])

        self._rank(sets)
        jobs = self._jobs(sets, sizes, first, second)
        counts, done = np.zeros(len(sets), np.int64), 0.0
        results = self._run.map(lambda job: (job.where, job.share, job.work()), jobs, interruptible=True)
        for where, share, found in results:
            counts[where] += found
            done += share * len(where)
            self._run.progress("counting pairs of rows", min(done, len(sets)), len(sets))
        return counts

    def _compare(self, members: Ints, first: Mask | None, second: Mask | None) -> int:
        """Count one set by looking at every pair, a strip of them at a time."""
        signed = [-self._columns[code >> 1] if code & 1 else self._columns[code >> 1] for code in members]
        sides = [(_within(values, first), _within(values, second)) for values in signed]
        step = max(1, _PIECE // max(1, self._size(second)))
        strips = ([s[start : start + step, None] < t for s, t in sides] for start in range(0, self._size(first), step))
        return sum(int(np.count_nonzero(reduce(np.logical_and, strip))) for strip in strips)

    def _jobs(self, sets: Ranks, sizes: Ints, first: Mask | None, second: Mask | None) -> Iterator[Job]:
        for size in np.unique(sizes):
            where = np.flatnonzero(sizes == size)
            for rows, codes, rest in by_lead(sets[where, :size]):
                directions = [self._direction(code) for code in codes]
                order = np.ascontiguousarray(directions[0].order)
                sources, targets = (order if mask is None else order[mask[order]] for mask in (first, second))
                columns = [(direction.places, direction.levels) for direction in directions]
                yield from jobs(chosen(columns, sources, targets, rest, self._run), where[rows], self._run)


def padding_last(sets: Ints) -> Ranks:
    """Each set's codes in rising order. Without its sign, -1 sorts last."""
    return np.sort(sets.astype(np.uint32, order="C"), axis=1).view(np.int32)


def _distinct(sets: Ints) -> tuple[Ranks, Ints]:
    """Each set once, ascending and then padded, by size and then lexicographically; and where each row went."""
    tidy = padding_last(sets)
    order = np.lexsort((*tidy.T[::-1], np.count_nonzero(tidy >= 0, axis=1)))
    tidy = tidy[order]
    is_new = np.diff(tidy, axis=0, prepend=-1).any(axis=1)
    positions = np.empty_like(order)
    positions[order] = np.cumsum(is_new) - 1
    return tidy[is_new], positions


def _within(values: Array, rows: Mask | None) -> Array:
    return values if rows is None else values[rows]


def _spread(ranks: Floats, members: Ranks) -> tuple[float, float]:
    signed = [-ranks[code >> 1] if code & 1 else ranks[code >> 1] for code in members]
    w = np.fmin(reduce(np.maximum, signed) - reduce(np.minimum, signed), ranks.shape[1] - 1)  # NaN gives way to the cap
    return w.sum(), np.square(w).sum()
