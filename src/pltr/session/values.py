"""Python objects and results as the values of names."""

import unicodedata
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from numbers import Integral, Real

import numpy as np

from pltr.plan.claims import is_graded
from pltr.plan.operators import microseconds
from pltr.plan.scope import Named, Stored
from pltr.plan.terms import ALWAYS, NEVER, Const, Term
from pltr.plan.values import CELLS, Collection, Fourfold, View
from pltr.results.result import Figures
from pltr.results.rule import Rule
from pltr.results.table import Table
from pltr.results.verdict import Verdict, without_rows
from pltr.tables.column import DATE
from pltr.tables.frames import as_relation


def named_value(name: str, value: object) -> Named | None:
    """None if the language has no use for it."""
    match value:
        case bool() | np.bool_():
            return ALWAYS if value else NEVER
        case np.timedelta64():  # numpy counts it among the integers
            return None
        case Integral() if abs(int(value)) < 2**63:
            return Const(int(value))
        case Real() | Decimal():
            try:
                return Const(float(value))
            except OverflowError:
                return Const(np.inf if value > 0 else -np.inf)  # type: ignore[operator]
        case str():
            return unicodedata.normalize("NFC", value)  # as texts in statements are
        case np.datetime64():
            moment = value.astype("M8[us]")
            return Const(np.nan if np.isnat(moment) else int(moment.astype(np.int64)), of_type=DATE)
        case Iterable() if getattr(value, "ndim", None) == 1 and hasattr(value, "tolist"):  # an array or a Series
            return named_value(name, list(value))
        case date():
            return Const(microseconds(value.isoformat()) if value == value else np.nan, of_type=DATE)
        case list() | tuple() | set() | frozenset() | range():
            members = [named_value(name, member) for member in value]
            is_plain = all(isinstance(member, Const | str) or member in (ALWAYS, NEVER) for member in members)
            return Collection(tuple(members)) if is_plain else None
        case Table():
            return View(value.relation, name, result=value)
        case Rule():
            cells = Fourfold.of_cells(*(Const(getattr(value, cell)) for cell in CELLS)).cells
            return Stored(Fourfold({**cells, "n_all": Const(value.n + value.dropped)}), value)
        case Verdict(claim=Term() as claim) if is_graded(claim) or value.reason:
            return Stored(claim, value)  # `not` needs more than whether it held
        case Verdict(claim=None) if value.sidedness or value.contrast or value.reason:
            without_rows()
        case Figures():
            return Stored(ALWAYS if value else NEVER, value)
    relation = as_relation(value)
    return None if relation is None else View(relation, name)
