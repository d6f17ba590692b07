"""An item, and the facet whose levels it is a range of."""

from dataclasses import dataclass
from typing import NamedTuple

from pltr.plan.terms import Choice, Const, Or, Term, known
from pltr.syntax import tree


class Facet(NamedTuple):
    """A term that puts each row at a level, from 0. Where the rows' items are known, it is below `known_levels`."""

    term: Term
    levels: int
    known_levels: int


@dataclass(slots=True, eq=False)
class Item:
    """A condition that is true at a range of a facet's levels, or else an attribute in one direction."""

    node: tree.Node
    columns: frozenset[str]
    facet: Facet | None = None
    first: int = 0
    last: int = 0
    covers: tuple[tree.Node, frozenset[int]] | None = None  # which values of what
    attribute: Term | None = None


def condition_facet(condition: Term) -> Facet:
    if not any(isinstance(node, Or) for node in condition.walk()):
        return Facet(condition, 2, 2)
    # `a or b` can be true while a part of it is unknown; such rows get a level of their own.
    return Facet(Choice(condition, Choice(known(condition), Const(1), Const(2)), Const(0)), 3, 2)
