"""The order of a table's rows by a value, which is sorted once however many ranks are asked of it."""

import numpy as np

from pltr.arrays import Floats, Ints, Mask
from pltr.engine.once import Once
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.plan.terms import RowRank, Term, fields_of
from pltr.stats.order import among, ranks_of, rising
from pltr.tables.relation import Relation


class Ranker:
    def __init__(self, table: Relation) -> None:
        self.table = table
        self._orders: Once[Term, tuple[Ints, Mask]] = Once()

    def _evaluator(self, term: Term) -> RowEvaluator:
        return RowEvaluator(Relation(self.table.gather(fields_of([term])), len(self.table)))

    def values(self, term: Term) -> Floats:
        return self._evaluator(term).full(term).astype(np.float64, copy=False)

    def order(self, term: Term) -> tuple[Ints, Mask]:
        """As `rising`."""
        return self._orders.get(term, lambda: rising(self.values(term)))

    def ranks(self, term: RowRank) -> Floats:
        selected = self._evaluator(term.among).mask(term.among)
        return ranks_of(*among(*self.order(term.operand), selected), len(self.table))
