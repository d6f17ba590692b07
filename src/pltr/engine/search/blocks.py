"""Blocks: holes whose events reach a floor together, and so are the parts of one frequent set."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, groupby, product
from math import factorial, prod
from typing import NamedTuple

import numpy as np

from pltr.arrays import Ints, Mask
from pltr.engine.chunks import CHUNK_SIZE, Chunk, Filling, sizes_of
from pltr.engine.items.catalogue import Catalogue
from pltr.engine.search.frequent import Limits
from pltr.engine.sums.lattice import Lattice, Level
from pltr.plan.branches import Branch, Hole
from pltr.plan.floors import Floor

_MAX_ITEMS = 62  # of one set: a way to split it is the bits of an int64


class Block(NamedTuple):
    holes: tuple[Hole, ...]
    floor: Floor


def blocks_of(branch: Branch) -> list[Block]:
    """Enough blocks to cover the holes for events. The floors that they leave out are checked later."""
    events = {name: hole for name, hole in branch.holes.items() if not hole.is_attributes}
    floors = []
    for floor in branch.floors:
        may_share = any(frozenset(pair) in branch.may_share for pair in combinations(floor.holes, 2))
        floors += [floor._replace(holes=frozenset([name])) for name in sorted(floor.holes)] if may_share else [floor]
    floors += [
        Floor(hole.searched.table, frozenset([name]), hole.searched.condition, 1) for name, hole in events.items()
    ]
    blocks = []
    covered: frozenset[str] = frozenset()
    for floor in sorted(floors, key=lambda floor: (floor.least == 1, -len(floor.holes), -floor.least)):
        if not (floor.holes <= covered or (floor.least == 1 and floor.holes & covered)):
            blocks.append(Block(tuple(hole for name, hole in events.items() if name in floor.holes), floor))
            covered |= floor.holes
    return blocks


def limits_of(holes: Sequence[Hole], catalogue: Catalogue) -> Limits:
    allowed = np.array([catalogue.allowed[hole.name] for hole in holes])
    takers, most = allowed.sum(axis=0), sum(hole.most for hole in holes)
    caps = [(own, hole.most) for hole, own in zip(holes, allowed & (takers == 1), strict=True) if own.any()]
    return Limits(np.flatnonzero(takers), min(most, _MAX_ITEMS), [(own, cap) for own, cap in caps if cap < most])


def whole_levels(pieces: Iterable[Level]) -> list[Level]:
    return [Level.joined(list(parts)) for _, parts in groupby(pieces, lambda piece: piece.sets.shape[1])]


def fitting(hole: Hole, items: Ints, catalogue: Catalogue) -> Mask:
    """Which of these events could fill the hole."""
    sizes = sizes_of(items)
    fits: Mask = np.logical_and.reduce(np.append(catalogue.allowed[hole.name], True).take(items.T))
    return fits & (sizes >= hole.least) & (sizes <= hole.most)


def are_alike(holes: Sequence[Hole], catalogue: Catalogue) -> bool:
    return len({(hole.least, hole.most, catalogue.allowed[hole.name].tobytes()) for hole in holes}) <= 1


class Split:
    """Every way to deal the items of each frequent set to the holes. Those in `ordered` are dealt in rising order."""

    def __init__(
        self, lattice: Lattice, holes: Sequence[Hole], catalogue: Catalogue, ordered: Sequence[str] = ()
    ) -> None:
        self.lattice, self.holes, self.ordered = lattice, holes, ordered
        self.is_exact = are_alike([hole._replace(least=0, most=0) for hole in holes], catalogue)
        self._fits = {} if self.is_exact else {hole.name: fitting(hole, lattice.items, catalogue) for hole in holes}
        self._shares: dict[int, list[tuple[int, ...]]] = {size: [] for size in range(1, lattice.depth + 1)}
        for sizes in product(*(range(hole.least, min(hole.most, lattice.depth) + 1) for hole in holes)):
            if sum(sizes) in self._shares:
                self._shares[sum(sizes)].append(sizes)

    @property
    def size(self) -> int:
        """At most, unless the holes range over the same items."""
        starts = self.lattice.starts
        ways = (
            (starts[size + 1] - starts[size]) * factorial(size) // prod(map(factorial, sizes))
            for size, shares in self._shares.items()
            for sizes in shares
        )
        return sum(ways) // factorial(len(self.ordered))

    def _patterns(self, sizes: Sequence[int], left: Sequence[int], lowest: int = -1) -> Iterator[tuple[int, ...]]:
        if not sizes:
            yield ()
            return
        is_ordered = self.holes[-len(sizes)].name in self.ordered
        for chosen in combinations([bit for bit in left if bit > lowest or not is_ordered], sizes[0]):
            unused = [bit for bit in left if bit not in chosen]
            rest = self._patterns(sizes[1:], unused, chosen[0] if is_ordered else lowest)
            yield from ((sum(1 << bit for bit in chosen), *others) for others in rest)

    def chunks(self, unions: Sequence[frozenset[str]]) -> Iterator[tuple[Chunk, list[Ints]]]:
        """Each with, for each union of some of the holes, the sets that their events make together."""
        lattice, names = self.lattice, [hole.name for hole in self.holes]
        for size, shares in self._shares.items():
            first, last = lattice.starts[size : size + 2]
            dealt = [pattern for sizes in shares if first < last for pattern in self._patterns(sizes, range(size))]
            if not dealt:
                continue
            patterns = np.array(dealt, np.int64).T.copy()
            joint = [patterns[[name in union for name in names]].sum(axis=0) for union in unions]
            step = max(1, CHUNK_SIZE // len(dealt))
            for start in range(first, last, step):
                end = min(start + step, last)
                together = [lattice.subsets(size, start, end, own) for own in joint]
                parts = (Filling(lattice, lattice.subsets(size, start, end, own)) for own in patterns)
                chunk = Chunk(dict(zip(names, parts, strict=True)), (end - start) * len(dealt))
                if not self.is_exact:
                    fits = np.logical_and.reduce([own[chunk.fillings[name].ids] for name, own in self._fits.items()])
                    chunk, together = chunk.where(fits), [sets[fits] for sets in together]
                yield chunk, together
