"""Counting the pairs (source, target) whose target lies beyond the source in every attribute of a set.

There are three methods, and an estimate of their time chooses among them: bitsets, which are quadratic but take 512
pairs at a step; a sweep, for two attributes; and halving, which ends in the other two and takes n·polylog n.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from pltr.arrays import Array, Ints
from pltr.engine.kernels import pairs as kernels
from pltr.engine.ranks import Ranks
from pltr.run import Run

# Times are in nanoseconds on one core. Only their ratios matter, and only to speed.
JOB_TIME = 10e6
_CALL, _RERANK, _SWEEP = 10e3, 3.5, 4.0  # a call from Python; then by the source or target
_TABULATE, _LOOK_UP, _INTERSECT = 4.0, 1.5, 0.6  # by the bitset


class Points(NamedTuple):
    """Sources and targets, both in the order of attribute 0, the lead.

    Target t lies beyond source s in attribute a if `places[a, s] < levels[a, t]`, which settles ties and gaps.
    """

    places: Ranks  # for each attribute, a permutation of the sources
    levels: Ranks  # for each attribute, how many sources come strictly before each target

    @property
    def shape(self) -> tuple[int, int, int]:
        """How many sources, targets and attributes there are."""
        return self.places.shape[1], self.levels.shape[1], len(self.places)


class Job(NamedTuple):
    """A short piece of work, whose counts are to be added to those of some sets."""

    count: Callable[[], Array | int]
    sets: slice
    share: float  # roughly how much of the work on those sets it is


def chosen(
    places: Sequence[Ranks] | Ranks, levels: Sequence[Ranks] | Ranks, sources: Ints, targets: Ints, run: Run
) -> Points:
    """Some of the sources and targets, given in the order of the lead, and ranked among themselves."""
    points = Points(np.empty((len(places), len(sources)), np.int32), np.empty((len(places), len(targets)), np.int32))

    def rerank(a: int) -> None:
        kernels.rerank(places[a], levels[a], sources, targets, points.places[a], points.levels[a])

    is_long = (len(sources) + len(targets)) * _RERANK > JOB_TIME / 10
    list((run.map if is_long else map)(rerank, range(len(places))))
    return points


def jobs(points: Points, sets: Ranks, run: Run) -> Iterator[Job]:
    """The work of counting `sets`: rows of equal length, sorted, that list their attributes after the lead."""
    sources, targets, attributes = points.shape
    together = _bitset_time(sources, targets, attributes, len(sets))
    if together <= len(sets) * _least_time(sources, targets, sets.shape[1] + 1):
        yield from _bitset_jobs(points, sets, slice(None), 1.0, run)
        return
    for i, others in enumerate(sets):
        members = [0, *others]
        yield from _lone_jobs(Points(points.places[members], points.levels[members]), slice(i, i + 1), 1.0, run)


def _lone_jobs(points: Points, where: slice, share: float, run: Run) -> Iterator[Job]:
    """The work on the one set of all the attributes, halved until the pieces are short."""
    time = _least_time(*points.shape)
    if time > JOB_TIME and time == _bitset_time(*points.shape):
        yield from _bitset_jobs(points, _whole_set(points), where, share, run)
    elif time > JOB_TIME and len(points.places) > 2:
        halves = list(_halves(points, run))
        weights = np.array([_CALL + _least_time(*half.shape) for half in halves])
        for half, part in zip(halves, weights / weights.sum(), strict=True):
            yield from _lone_jobs(half, where, share * part, run)
    else:
        yield Job(partial(_count, points, run), where, share)


def _bitset_jobs(points: Points, sets: Ranks, where: slice, share: float, run: Run) -> Iterator[Job]:
    blocks = _blocks(points)
    pieces = min(len(blocks), int(_bitset_time(*points.shape, len(sets)) / JOB_TIME) + 1)
    for piece in range(pieces):  # early blocks have more targets beyond them, so deal them out in turn
        yield Job(
            partial(kernels.intersect, *points, sets, blocks[piece::pieces].copy(), run.stop), where, share / pieces
        )


def _count(points: Points, run: Run) -> int:
    time = _least_time(*points.shape)
    if time == 0:
        return 0
    if time == _bitset_time(*points.shape):
        return int(kernels.intersect(*points, _whole_set(points), _blocks(points), run.stop)[0])
    if len(points.places) == 2:
        return kernels.sweep(points.levels[0], points.places[1], points.levels[1], run.stop)
    return sum(_count(half, run) for half in _halves(points, run))


def _halves(points: Points, run: Run) -> Iterator[Points]:
    """Cut the last attribute in two: the pairs across the cut, for which it is settled, then those below and above."""
    places, levels = points
    place, level = places[-1], levels[-1]
    cut = level[np.abs(level - len(place) // 2).argmin()]  # between two values, so that ties shorten the work
    low, high = np.flatnonzero(place < cut), np.flatnonzero(place >= cut)
    yield chosen(places[:-1], levels[:-1], low, np.flatnonzero(level >= cut), run)
    yield chosen(places, levels, low, np.flatnonzero((level > 0) & (level < cut)), run)
    yield chosen(places, levels, high, np.flatnonzero(level > cut), run)


def _whole_set(points: Points) -> Ranks:
    return np.arange(1, len(points.places), dtype=np.int32)[None]


def _blocks(points: Points) -> Ints:
    return np.arange(0, points.places.shape[1], kernels.BLOCK)


def _bitset_time(sources: int, targets: int, attributes: int, sets: int = 1) -> float:
    bitsets = (sources / kernels.BLOCK + 1) * targets / 2
    return _CALL + attributes * sources * _TABULATE + bitsets * (attributes * _LOOK_UP + sets * _INTERSECT)


@lru_cache(maxsize=4096)
def _least_time(sources: int, targets: int, attributes: int) -> float:
    """For one set, by the best method."""
    if sources == 0 or targets == 0:
        return 0.0
    if attributes == 2:
        otherwise = _CALL + (sources + targets) * _SWEEP
    else:
        half = partial(_least_time, sources // 2, targets // 2)
        cutting = attributes * (2 * _CALL + (sources + targets) * _RERANK)
        otherwise = cutting + 2 * half(attributes) + half(attributes - 1)
    return min(_bitset_time(sources, targets, attributes), otherwise)
