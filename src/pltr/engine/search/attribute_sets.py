"""Fills the holes for attributes, within each filling of the other holes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pltr.arrays import Floats, Ints, Mask
from pltr.engine.chunks import CHUNK_SIZE, Chunk, Filling, united
from pltr.engine.judge import Judge
from pltr.engine.pairs.ranked_attributes import MANY_ROWS
from pltr.engine.search.blocks import Split, limits_of, whole_levels
from pltr.engine.search.frequent import grow
from pltr.engine.sums.item_counter import ItemCounter
from pltr.engine.sums.lattice import Lattice
from pltr.plan.attributes import opposite, spread_support
from pltr.plan.branches import Branch
from pltr.plan.terms import Apply, Compare, Const, Event, Falling, Pairs, Term
from pltr.plan.values import AttributeRule

_USEFUL_BOUND = 0.3  # hardly any supp_F is lower


class AttributeSets:
    def __init__(self, branch: Branch, counter: ItemCounter) -> None:
        self.branch, self.counter, self.catalogue = branch, counter, counter.catalogue
        self.holes = [hole for hole in branch.holes.values() if hole.is_attributes]
        names = {hole.name for hole in self.holes}
        floors = [floor for floor in branch.rank_floors if names <= floor.holes]
        self.floors = [*filter(None, map(_cheap_bound, floors)), *floors]
        size = self.catalogue.size if self.holes else 0
        attributes = [self.catalogue.item(number).attribute for number in range(size)]
        self._falls = np.array([isinstance(attribute, Falling) for attribute in attributes], bool)
        self._opposites = _opposites(attributes)
        formula = branch.rule.figures["pairs"] if isinstance(branch.rule, AttributeRule) else branch.claim
        counted = [node for node in formula.walk() if isinstance(node, Pairs) and node.holes & names]
        self._has_mirrors = all(
            pairs.first == pairs.second and all(isinstance(member, Event) for member in pairs.attributes)
            for pairs in counted
        )

    def chunks(self, contexts: Chunk) -> Iterator[Chunk]:
        run, limits = self.counter.run, limits_of(self.holes, self.catalogue)
        for i in range(contexts.size):
            if contexts.size > 1:
                run.progress(f"{contexts.size:,} contexts", i, contexts.size)

            def counting(sets: Ints, i: int = i) -> tuple[Mask, Floats]:
                return self._reach_the_floors(contexts.take(np.full(len(sets), i)), sets), np.ones((len(sets), 1, 1))

            lattice = Lattice(whole_levels(grow(self.catalogue, limits, counting, CHUNK_SIZE, 1, run)))
            for chunk, _ in Split(lattice, self.holes, self.catalogue).chunks([]):
                chunk = chunk.where(~self.is_mirror_image(chunk))
                yield contexts.take(np.full(chunk.size, i)).but(chunk.fillings)

    def _reach_the_floors(self, contexts: Chunk, sets: Ints) -> Mask:
        """A floor counts the holes' attributes together, so it does not matter which hole holds them."""
        chunk = contexts.but({hole.name: Filling.of(sets) for hole in self.holes})
        rows = np.arange(len(sets))
        for floor in self.floors:
            if rows.size:
                rows = rows[Judge(self.counter, chunk.take(rows)).true(_as_lower_bound(floor))]
        return np.isin(np.arange(len(sets)), rows)

    def is_mirror_image(self, chunk: Chunk) -> Mask:
        """Whether the first attribute falls, and the pattern with every direction turned is a candidate too."""
        if not (self._has_mirrors and chunk.size):
            return np.zeros(chunk.size, bool)
        matrices = {hole.name: chunk.fillings[hole.name].items for hole in self.holes}
        is_image: Mask = self._falls[united(*matrices.values())[:, 0]]
        for name, items in matrices.items():
            may_turn = np.append(self.catalogue.allowed[name], False)[self._opposites[items]]
            is_image &= (may_turn | (items < 0)).all(axis=1)
        return is_image

    def as_reported(self, chunk: Chunk) -> Chunk:
        is_image = self.is_mirror_image(chunk)[:, None]
        matrices = {hole.name: chunk.fillings[hole.name].items for hole in self.holes}
        return chunk.but({name: Filling.of(np.where(is_image, self._opposites[m], m)) for name, m in matrices.items()})


def _opposites(attributes: list[Term | None]) -> Ints:
    """For each item, and last for the padding, the same attribute in the other direction, or -1."""
    numbers = {attribute: number for number, attribute in enumerate(attributes) if attribute}
    opposites = np.full(len(attributes) + 1, -1)
    for number, attribute in enumerate(attributes):
        if attribute:
            opposites[number] = numbers.get(opposite(attribute), -1)
    return opposites


def _as_lower_bound(floor: Term) -> Term:
    """A set may have exactly some support only if its subsets have at least that."""
    if isinstance(floor, Compare) and floor.operator == "=":
        return replace(floor, operator=">=" if floor.left.holes else "<=")
    return floor


def _cheap_bound(floor: Term) -> Term | None:
    """supp_F is never below supp_tau, and on many rows far quicker to find."""
    match floor:
        case Compare(">=" | ">", Apply("/", (Pairs("pairs") as pairs, Apply())), Const(least)):
            if least >= _USEFUL_BOUND and pairs.first == pairs.second and len(pairs.table) >= MANY_ROWS:
                return replace(floor, left=spread_support(pairs, 1))
    return None
