"""Answers while they are arrays, and their one fixed order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pltr.arrays import Array, Floats, Ints
from pltr.engine.chunks import Chunk
from pltr.engine.search.candidates import Candidates
from pltr.stats.order import rising

EXTENT = ""  # a figure that is no column
TIE = 1e-11  # keys this close differ only in the order in which rows were summed


class Found(NamedTuple):
    """Some answers of one branch, in the order in which they were generated."""

    source: Candidates
    chunk: Chunk
    figures: dict[str, list[Array]]  # in pieces, which are put in their places only once
    key: Floats  # the best is the smallest
    guarded: Floats  # the log of the p that is corrected; empty if none is

    def figure(self, name: str) -> Array:
        return _whole(self.figures[name])

    def take(self, rows: Ints) -> Found:
        if len(rows) == self.chunk.size:
            return self
        figures = {name: [self.figure(name).take(rows)] for name in self.figures}
        guarded = self.guarded.take(rows) if self.guarded.size else self.guarded
        return Found(self.source, self.chunk.take(rows).bare(), figures, self.key.take(rows), guarded)

    @staticmethod
    def joined(parts: Sequence[Found]) -> Found:
        if len(parts) == 1:
            return parts[0]
        figures = {name: [piece for part in parts for piece in part.figures[name]] for name in parts[0].figures}
        key, guarded = np.concatenate([part.key for part in parts]), np.concatenate([part.guarded for part in parts])
        return Found(parts[0].source, Chunk.joined([part.chunk for part in parts]), figures, key, guarded)


class Ranking(NamedTuple):
    """The answers of several branches, numbered one branch after the other, and the numbers of the best first."""

    parts: Sequence[Found]
    order: Ints

    @staticmethod
    def of(parts: Sequence[Found]) -> Ranking:
        return Ranking(parts, in_order(_whole([part.key for part in parts] or [np.zeros(0)])))

    def by_branch(self, numbers: Ints) -> list[tuple[Found, Ints, Ints]]:
        """Each branch, with where its answers are among `numbers`, and among its own."""
        found, start = [], 0
        for part in self.parts:
            if (places := np.flatnonzero((numbers >= start) & (numbers < start + part.chunk.size))).size:
                found.append((part, places, numbers[places] - start))
            start += part.chunk.size
        return found

    def only(self, numbers: Ints) -> list[Found]:
        return [part.take(rows) for part, _, rows in self.by_branch(np.sort(numbers))]


def _whole(pieces: list[Array]) -> Array:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def in_order(key: Floats) -> Ints:
    """Rising, with NaN last and ties in the order given."""
    order, steps = rising(key)
    places = np.flatnonzero(steps)
    before, after = key.take(order.take(places)), key.take(order.take(places + 1))
    steps[places] = after - before >= TIE * np.minimum(np.abs(after), np.abs(before))
    if not steps.all():
        ties = np.zeros(len(order), np.int64)
        np.cumsum(steps, out=ties[1:])
        ties <<= 32
        order |= ties
        order.sort(kind="stable")  # the quickest kind where only the near ties are out of order
        order &= 2**32 - 1
    return order if len(order) == len(key) else np.append(order, np.flatnonzero(np.isnan(key)))
