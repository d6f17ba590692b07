"""Python objects and results as the values of names."""

from datetime import date
from decimal import Decimal
from numbers import Integral, Real

import numpy as np

from pltr.plan.operators import microseconds
from pltr.plan.scope import Named, Stored
from pltr.plan.terms import ALWAYS, NEVER, Const
from pltr.plan.values import CELLS, Collection, Fourfold, View
from pltr.results.result import Figures
from pltr.results.rule import Rule
from pltr.results.table import Table
from pltr.tables.column import DATE
from pltr.tables.frames import as_relation


def named_value(name: str, value: object) -> Named | None:
    """None if the language has no use for it."""
    match value:
        case bool() | np.bool_():
            return ALWAYS if value else NEVER
        case Integral() if abs(int(value)) < 2**63:
            return Const(int(value))
        case Real() | Decimal():
            return Const(float(value) if abs(value) < 1e308 or value != value else np.inf if value > 0 else -np.inf)  # type: ignore[operator]
        case str():
            return str(value)
        case date():
            return Const(microseconds(value.isoformat()), of_type=DATE)
        case list() | tuple() | set() | frozenset() | range():
            members = [named_value(name, member) for member in value]
            return Collection(tuple(members)) if all(isinstance(member, Const | str) for member in members) else None
        case Table():
            return View(value.relation, name, result=value)
        case Rule():
            cells = Fourfold.of_cells(*(Const(getattr(value, cell)) for cell in CELLS)).cells
            return Stored(Fourfold({**cells, "n_all": Const(value.n + value.dropped)}), value)
        case Figures():
            return Stored(ALWAYS if value else NEVER, value)
    relation = as_relation(value)
    return None if relation is None else View(relation, name)
