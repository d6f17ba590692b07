"""Candidates of a search, as arrays of item numbers."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from pltr.arrays import Array, Ints
lazy from pltr.kernels.itemsets import normalise, number_rows

CHUNK_SIZE = 1 << 16


class Events:
    """A list of events: a row of rising item numbers each, padded with -1."""

    def __init__(self, items: Ints, *, reused: bool = False) -> None:
        self.items = items
        self.reused = reused  # by many chunks, so that it pays to summarise every event once
        self.sums: dict[Hashable, Array] = {}  # of the first so many

    def size_up_to(self, number: int) -> int:
        """How many events to summarise if this one is wanted."""
        return len(self.items)


class Filling(NamedTuple):
    """For each candidate, the event in one hole."""

    events: Events
    ids: Ints

    @classmethod
    def of(cls, items: Ints) -> Self:
        return cls(Events(np.ascontiguousarray(items, np.int32)), np.arange(len(items)))

    @property
    def items(self) -> Ints:
        return self.events.items.take(self.ids, axis=0)

    def take(self, rows: Ints) -> Filling:
        return Filling(self.events, self.ids.take(rows))


class Chunk:
    """Some candidates, and what has been counted for them: each key of `memo` starts with the holes it depends on."""

    def __init__(self, fillings: Mapping[str, Filling], size: int, shuffle: Ints | None = None) -> None:
        self.fillings, self.size = dict(fillings), size
        self.shuffle = shuffle  # under which shuffle of the outcome each candidate is judged
        self.memo: dict[tuple[frozenset[str], Hashable], Array] = {}

    def take(self, rows: Ints) -> Chunk:
        shuffle = None if self.shuffle is None else self.shuffle[rows]
        taken = Chunk({name: filling.take(rows) for name, filling in self.fillings.items()}, len(rows), shuffle)
        taken.memo = {key: sums.take(rows, axis=0) for key, sums in self.memo.items()}
        return taken

    def where(self, mask: Array) -> Chunk:
        return self if mask.all() else self.take(np.flatnonzero(np.broadcast_to(mask, self.size)))

    def pieces(self, size: int) -> Iterator[Chunk]:
        if self.size <= size:
            yield self
            return
        for start in range(0, self.size, size):
            yield self.take(np.arange(start, min(start + size, self.size)))

    def but(self, fillings: Mapping[str, Filling]) -> Chunk:
        changed = Chunk({**self.fillings, **fillings}, self.size, self.shuffle)
        changed.memo = {key: sums for key, sums in self.memo.items() if key[0].isdisjoint(fillings)}
        return changed

    def bare(self) -> Chunk:
        """Without its counts, and without the events of other candidates that only it would keep in memory."""
        fillings = {
            name: filling if filling.events.reused else Filling.of(filling.items)
            for name, filling in self.fillings.items()
        }
        return Chunk(fillings, self.size)

    @staticmethod
    def joined(chunks: Sequence[Chunk]) -> Chunk:
        if len(chunks) == 1:
            return chunks[0]
        fillings = {}
        for name, first in chunks[0].fillings.items():
            parts = [chunk.fillings[name] for chunk in chunks]
            if all(part.events is first.events for part in parts):
                fillings[name] = Filling(first.events, np.concatenate([part.ids for part in parts]))
            else:
                fillings[name] = Filling.of(piled([part.items for part in parts]))
        joined = Chunk(fillings, sum(chunk.size for chunk in chunks))
        for key in chunks[0].memo:
            if all(key in chunk.memo for chunk in chunks):
                joined.memo[key] = np.concatenate([chunk.memo[key] for chunk in chunks])
        return joined


NO_HOLES = Chunk({}, 1)


def batched(chunks: Iterable[Chunk], least: int) -> Iterator[Chunk]:
    """Small chunks joined, since each costs some time however few candidates it has."""
    waiting: list[Chunk] = []
    for chunk in chunks:
        if chunk.size:
            waiting.append(chunk)
        if sum(each.size for each in waiting) >= least:
            yield Chunk.joined(waiting)
            waiting = []
    if waiting:
        yield Chunk.joined(waiting)


def piled(matrices: Sequence[Ints]) -> Ints:
    """Item matrices one below the other, padded to the widest."""
    pile = np.full((sum(map(len, matrices)), max(matrix.shape[1] for matrix in matrices)), -1, np.int32)
    start = 0
    for matrix in matrices:
        pile[start : start + len(matrix), : matrix.shape[1]] = matrix
        start += len(matrix)
    return pile


def sizes_of(items: Ints) -> Ints:
    return sum((column >= 0 for column in items.T), np.zeros(len(items), np.intp))  # a sum along short rows is slow


def united(*matrices: Ints) -> Ints:
    """Row by row, the items of all, once each and in order."""
    union = np.concatenate(matrices, axis=1, dtype=np.int32)
    return np.ascontiguousarray(union[:, : max(normalise(union), 1)])


def distinct(matrix: Ints) -> tuple[Ints, Ints]:
    """The position of each distinct row's first occurrence, and for each row which of those it equals."""
    if len(matrix) < 2 or not matrix.shape[1]:
        return np.arange(min(len(matrix), 1)), np.zeros(len(matrix), np.intp)
    return number_rows(np.ascontiguousarray(matrix, np.int32))
