"""Pairs the candidates of two blocks: those that agree in the holes they share, or else all with all."""

from collections.abc import Iterator
from itertools import permutations, product

import numpy as np

from pltr.arrays import Ints, Mask
from pltr.engine.chunks import CHUNK_SIZE, Chunk, Filling, distinct, piled
from pltr.engine.items.catalogue import Catalogue
from pltr.engine.search.blocks import fitting
from pltr.plan.branches import Branch


class Join:
    def __init__(self, left: Chunk, right: Chunk, branch: Branch, catalogue: Catalogue) -> None:
        self.left, self.right, self.branch, self.catalogue = left, right, branch, catalogue
        shared = [
            piled([left.fillings[name].items, right.fillings[name].items])
            for name in left.fillings
            if name in right.fillings
        ]
        keys = distinct(np.hstack(shared))[1] if shared else np.zeros(left.size + right.size, np.intp)
        self._order = np.argsort(keys[left.size :], kind="stable")
        ordered = keys[left.size :][self._order]
        self._lasts = np.searchsorted(ordered, keys[: left.size], "right")
        self._ends = (self._lasts - np.searchsorted(ordered, keys[: left.size])).cumsum()
        self.size = int(self._ends[-1]) if left.size else 0  # before the holes are held apart

    def survivors(self, places: Ints) -> int:
        return self._at(places).size

    def spans(self) -> Iterator[tuple[int, int]]:
        return ((start, min(start + CHUNK_SIZE, self.size)) for start in range(0, self.size, CHUNK_SIZE))

    def chunk(self, span: tuple[int, int]) -> Chunk:
        return self._at(np.arange(*span))

    def _at(self, places: Ints) -> Chunk:
        first, last = np.searchsorted(self._ends, places[[0, -1]], "right")
        runs = np.diff(np.searchsorted(places, self._ends[first : last + 1]), prepend=0)
        mine = np.repeat(np.arange(first, last + 1), runs)
        offsets = self._lasts[first : last + 1] - self._ends[first : last + 1]
        theirs = self._order.take(places + np.repeat(offsets, runs))
        fits = np.ones(len(places), bool)
        left, right = self.left.fillings, self.right.fillings
        for a, b in product(left.keys() - right.keys(), right.keys() - left.keys()):
            one, other = left[a].take(mine), right[b].take(theirs)
            if frozenset((a, b)) in self.branch.may_share:
                fits &= _differ(one, other)
            else:
                fits &= ~self.catalogue.clash(one.items, other.items)
        rows = np.flatnonzero(fits)
        joined, others = self.left.take(mine.take(rows)), self.right.take(theirs.take(rows))
        joined.fillings = {**others.fillings, **joined.fillings}
        joined.memo |= others.memo
        return joined


def _differ(one: Filling, other: Filling) -> Mask:
    if one.events is other.events:
        return np.asarray(one.ids != other.ids)
    return np.asarray(np.not_equal(*np.split(piled([one.items, other.items]), 2)).any(axis=1))


def in_first_order(chunk: Chunk, branch: Branch, catalogue: Catalogue) -> Chunk:
    """Of the candidates that differ only in the order of symmetric subjects, the first."""
    holes = [branch.holes[name] for name in branch.symmetric]
    items = [chunk.fillings[hole.name].items for hole in holes]
    fits = [[fitting(hole, matrix, catalogue) for matrix in items] for hole in holes]
    is_later = np.zeros(chunk.size, bool)
    for order in permutations(range(len(holes))):
        if moved := [(place, source) for place, source in enumerate(order) if place != source]:
            place, source = moved[0]
            comes_first = items[source][:, 0] < items[place][:, 0]
            is_later |= np.logical_and.reduce([comes_first, *(fits[i][j] for i, j in moved)])
    return chunk.where(~is_later)
