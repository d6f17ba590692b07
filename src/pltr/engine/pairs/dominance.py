"""Counting the pairs (source, target) whose target lies beyond the source in every attribute of a set.

The sets of a problem are of one size and begin with the same attribute, the lead. An estimate of time chooses among
three methods: bitsets, which are quadratic but take 512 pairs at a step; a sweep, for two attributes; and halving,
which ends in the other two and takes n·polylog n.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from pltr.arrays import Array, Ints
from pltr.engine.pairs.ranking import Ranks
from pltr.kernels import pairs as kernels
from pltr.run import Run

# Times are in nanoseconds on one core. Only their ratios matter, and only to speed.
JOB_TIME = 10e6
_CALL = 8e3  # from Python
_TABULATE, _ORDER, _RERANK, _SWEEP = 4.0, 6.0, 2.0, 4.0  # by the source or target
_LOOK_UP, _INTERSECT = 1.5, 0.6  # by the bitset


class Shape(NamedTuple):
    sources: int
    targets: int
    attributes: int
    sets: int
    size: int

    def halved(self) -> Shape:
        return Shape(self.sources // 2, self.targets // 2, *self[2:])


class Problem(NamedTuple):
    """Sources and targets, both in the order of the lead, which is attribute 0.

    Target t lies beyond source s in attribute a if `places[a, s] < levels[a, t]`, which settles ties and gaps.
    """

    places: Ranks  # for each attribute, a permutation of the sources
    levels: Ranks  # for each attribute, how many sources come strictly before each target
    sets: Ranks  # in lexicographic order, each without the lead

    @property
    def shape(self) -> Shape:
        sets, others = self.sets.shape
        return Shape(self.places.shape[1], self.levels.shape[1], len(self.places), sets, others + 1)


class Job(NamedTuple):
    """A short piece of work, whose counts are to be added to those of some sets."""

    work: Callable[[], Array]
    where: Ints
    share: float  # roughly how much of the work on those sets it is


def by_lead(sets: Ranks) -> Iterator[tuple[Ints, Ints, Ranks]]:
    """For each lead of sorted sets: the sets with it, their attributes, and their other members' indices in those."""
    for rows in np.split(np.arange(len(sets)), np.flatnonzero(sets[1:, 0] != sets[:-1, 0]) + 1):
        attributes = np.unique(sets[rows])
        yield rows, attributes, np.searchsorted(attributes, sets[rows, 1:]).astype(np.int32)


def chosen(columns: Sequence[tuple[Ranks, Ranks]], sources: Ints, targets: Ints, sets: Ranks, run: Run) -> Problem:
    """The problem for some sources and targets, given in the lead's order, from each attribute's places and levels."""
    places, levels = _blank(len(columns), len(sources), len(targets))

    def fill(a: int) -> None:
        all_places, all_levels = columns[a]
        all_places.take(sources, out=places[a], mode="clip")  # the default mode would copy
        all_levels.take(targets, out=levels[a], mode="clip")
        if len(sources) < len(all_places):
            kernels.rerank(places[a], levels[a], len(all_places), places[a], levels[a])

    _each(fill, range(len(columns)), len(sources) + len(targets), run)
    return Problem(places, levels, sets)


def jobs(problem: Problem, where: Ints, run: Run, share: float = 1.0) -> Iterator[Job]:
    """The problem in pieces that are short enough to share among threads. Its counts belong at `where`."""
    shape = problem.shape
    time = _least_time(shape)
    if time <= JOB_TIME:
        yield Job(partial(_count, problem, run), where, share)
    elif time == _bitset_time(shape):
        blocks = _blocks(problem)
        pieces = min(len(blocks), int(time / JOB_TIME) + 1)
        for piece in range(pieces):  # early blocks have more targets beyond them, so deal them out in turn
            work = partial(kernels.intersect, *problem, blocks[piece::pieces].copy(), run.stop)
            yield Job(work, where, share / pieces)
    elif shape.size == 2:
        for rows in np.array_split(np.arange(shape.sets), min(shape.sets, int(time / JOB_TIME) + 1)):
            yield Job(partial(_sweep, problem._replace(sets=problem.sets[rows]), run), where[rows], share)
    else:
        each_half = _least_time(shape.halved()) / time
        across, *halves = _cut(problem, run)
        for rows, part in _without_lead(across):
            yield from jobs(part, where[rows], run, share * (1 - 2 * each_half))
        for half in halves:
            yield from jobs(half, where, run, share * each_half)


def _count(problem: Problem, run: Run) -> Array:
    shape = problem.shape
    time, counts = _least_time(shape), np.zeros(shape.sets, np.int64)
    if time == 0:
        return counts
    if time == _bitset_time(shape):
        return kernels.intersect(*problem, _blocks(problem), run.stop)
    if shape.size == 2:
        return _sweep(problem, run)
    across, low, high = _cut(problem, run)
    for rows, part in _without_lead(across):
        counts[rows] = _count(part, run)
    return counts + _count(low, run) + _count(high, run)


def _blocks(problem: Problem) -> Ints:
    return np.arange(0, problem.places.shape[1], kernels.BLOCK)


def _sweep(problem: Problem, run: Run) -> Array:
    places, levels, sets = problem
    return np.array([kernels.sweep(levels[0], places[a], levels[a], run.stop) for a in sets[:, 0]])


def _cut(problem: Problem, run: Run) -> list[Problem]:
    """Cut the lead in two: the pairs across the cut, for which the lead is settled, and those below and above it."""
    lead, sources = problem.levels[0], problem.places.shape[1]
    middle = int(lead.searchsorted(np.int32(sources // 2)))
    # Cutting between two values keeps ties on one side, where they cost nothing.
    cut = min(lead[max(0, middle - 1) : middle + 1].tolist(), key=lambda level: abs(level - sources // 2))
    beyond_some, beyond_all, beyond_more = lead.searchsorted(np.array([1, cut, cut + 1], np.int32))
    return [
        _part(problem, slice(0, cut), slice(beyond_all, None), run),
        _part(problem, slice(0, cut), slice(beyond_some, beyond_all), run),
        _part(problem, slice(cut, None), slice(beyond_more, None), run),
    ]


def _part(problem: Problem, sources: slice, targets: slice, run: Run) -> Problem:
    old_places, old_levels = problem.places[:, sources], problem.levels[:, targets]
    places, levels = _blank(len(old_places), old_places.shape[1], old_levels.shape[1])
    np.subtract(old_places[0], sources.start, out=places[0])
    np.minimum(np.subtract(old_levels[0], sources.start, out=levels[0]), places.shape[1], out=levels[0])

    def fill(a: int) -> None:
        kernels.rerank(old_places[a], old_levels[a], problem.places.shape[1], places[a], levels[a])

    _each(fill, range(1, len(places)), places.shape[1] + levels.shape[1], run)
    return Problem(places, levels, problem.sets)


def _without_lead(problem: Problem) -> Iterator[tuple[Ints, Problem]]:
    """Each set's next attribute takes over."""
    for rows, attributes, rest in by_lead(problem.sets):
        places, levels = _blank(len(attributes), problem.places.shape[1], problem.levels.shape[1])
        kernels.reorder(problem.places, problem.levels, attributes, places, levels)
        yield rows, Problem(places, levels, rest)


def _blank(attributes: int, sources: int, targets: int) -> tuple[Ranks, Ranks]:
    return np.empty((attributes, sources), np.int32), np.empty((attributes, targets), np.int32)


def _each(fill: Callable[[int], None], attributes: range, points: int, run: Run) -> None:
    """On threads if that pays."""
    list((run.map if points * _RERANK > JOB_TIME / 10 else map)(fill, attributes))


def _bitset_time(shape: Shape) -> float:
    sources, targets, attributes, sets, _ = shape
    bitsets = (sources / kernels.BLOCK + 1) * targets / 2
    return _CALL + attributes * sources * _TABULATE + bitsets * (attributes * _LOOK_UP + sets * _INTERSECT)


@lru_cache(maxsize=4096)
def _least_time(shape: Shape) -> float:
    sources, targets, attributes, sets, size = shape
    points = sources + targets
    if sources == 0 or targets == 0:
        return 0.0
    if size == 2:
        return min(_bitset_time(shape), sets * (_CALL + points * _SWEEP))
    leads = max(1, min(sets, attributes - size + 1))  # a guess, as is the shape of each one's problem
    each = -(-sets // leads)
    part = Shape(sources // 2, targets // 2, min(attributes - 1, 1 + each * (size - 2)), each, size - 1)
    across = 5 * _CALL + points / 2 * (_ORDER + part.attributes * _RERANK) + _least_time(part)
    halves = attributes * (_CALL + points * _RERANK) + 2 * _least_time(shape.halved())
    return min(_bitset_time(shape), leads * across + halves)
