"""`properties`: tries a measure on every small table, for the properties of Tan, Kumar and Srivastava."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from pltr.arrays import Array, Floats, Mask
from pltr.plan.binder import Binder
from pltr.plan.registry import function
from pltr.plan.values import Value
from pltr.procedures.measuring import measure_values, named_measures
from pltr.procedures.views import answer
from pltr.results.sentences import number
from pltr.syntax import tree
from pltr.tables.relation import Relation

LARGEST_CELL = 12


def _same(a: Floats, b: Floats | float) -> Mask:
    return np.isclose(a, b, rtol=1e-10, atol=1e-13, equal_nan=True)


def _rises(before: Floats, after: Floats) -> Mask:
    return (after > before) & ~_same(before, after)


class Property(NamedTuple):
    """Each change to a table must leave the measure in this relation to what it was."""

    meaning: str
    relation: Callable[[Floats, Floats], Mask]
    changes: Callable[[Array, Array, Array, Array], list[tuple[Array, ...]]]


_PROPERTIES = {
    "P2": Property(
        "it rises with f11 while the margins stay", _rises, lambda a, b, c, d: [(a + 1, b - 1, c - 1, d + 1)]
    ),
    "P3": Property(
        "it falls when rows move from f00 to f10, or to f01",
        lambda before, after: _rises(after, before),
        lambda a, b, c, d: [(a, b + 1, c, d - 1), (a, b, c + 1, d - 1)],
    ),
    "O1": Property("swapping the rule's sides leaves it unchanged", _same, lambda a, b, c, d: [(a, c, b, d)]),
    "O2": Property(
        "scaling a row or a column leaves it unchanged",
        _same,
        lambda a, b, c, d: [(2 * a, 2 * b, c, d), (a, b, 2 * c, 2 * d), (2 * a, b, 2 * c, d), (a, 2 * b, c, 2 * d)],
    ),
    "O3": Property(
        "swapping the rows, or the columns, negates it; one that is 1 at independence is taken as (m - 1) / (m + 1)",
        lambda before, after: _same(before, -after),
        lambda a, b, c, d: [(c, d, a, b), (b, a, d, c)],
    ),
    "O3'": Property("swapping both leaves it unchanged", _same, lambda a, b, c, d: [(d, c, b, a)]),
    "O4": Property("adding to f00 leaves it unchanged", _same, lambda a, b, c, d: [(a, b, c, d + 1)]),
}


@function(
    "properties([measure...])",
    "relations",
    "Which of the properties P1 to P3 and O1 to O4 each measure has, with a smallest counterexample where it has not.",
    "properties(phi, odds_ratio, cosine)",
)
def properties(binder: Binder, arguments: tree.Arguments) -> Value:
    names = named_measures(binder, arguments.listed)
    trial = _Trial(binder, names)
    rows = [(name, *outcome) for i, name in enumerate(names) for outcome in trial.outcomes(i)]
    measure, tried, counterexample = zip(*rows, strict=True)
    holds = [text is None for text in counterexample]
    relation = Relation.of({"measure": measure, "property": tried, "holds": holds, "counterexample": counterexample})
    notes = [
        f"Tried on every table (f11, f10, f01, f00) with cells from 1 to {LARGEST_CELL}, which is no proof.",
        "P1: it is 0 at independence, or 1.",
        *(f"{name}: {each.meaning}." for name, each in _PROPERTIES.items()),
    ]
    return answer("properties", arguments, relation, notes, whole=True)


class _Trial:
    def __init__(self, binder: Binder, names: list[str]) -> None:
        smallest_first = sorted(product(range(1, LARGEST_CELL + 1), repeat=4), key=sum)
        self.tables = np.array(smallest_first, np.float64).T
        self.values = measure_values(binder, names, list(self.tables))
        self.changed = {
            name: [(np.array(cells), measure_values(binder, names, cells)) for cells in each.changes(*self.tables)]
            for name, each in _PROPERTIES.items()
        }

    def outcomes(self, measure: int) -> Iterator[tuple[str, str | None]]:
        """Each property, with a counterexample if there is one."""
        values = self.values[measure]
        a, b, c, d = self.tables
        independent = np.flatnonzero(a * d == b * c)
        neutral = 1 if _same(values[:1], 1)[0] else 0  # the first table is all ones
        off = independent[~_same(values[independent], neutral)]
        witnesses = dict.fromkeys([0, *off[:1]]) if off.size else ()
        yield "P1", ", but ".join(_gives(self.tables[:, i], values[i]) for i in witnesses) or None
        for name in _PROPERTIES:
            yield name, self._counterexample(measure, name, normalised=name == "O3" and neutral == 1 and not off.size)

    def _counterexample(self, measure: int, name: str, *, normalised: bool) -> str | None:
        def scaled(values: Floats) -> Floats:
            return (values - 1) / (values + 1) if normalised else values

        before, failures = self.values[measure], []
        for tables, values in self.changed[name]:
            after = values[measure]
            broken = ~_PROPERTIES[name].relation(scaled(before), scaled(after)) & (tables > 0).all(axis=0)
            if broken.any():
                i = int(broken.argmax())
                failures.append((i, f"{_gives(self.tables[:, i], before[i])}, and {_gives(tables[:, i], after[i])}"))
        return min(failures, key=lambda failure: failure[0])[1] if failures else None


def _gives(cells: Floats, value: float) -> str:
    return f"({', '.join(f'{cell:.0f}' for cell in cells)}) gives {number(float(value), 4)}"
