"""Passes over a table, a run of rows at a time, on threads or where its partitions lie."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

import numpy as np

from pltr.arrays import Array
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.plan.terms import RowRank, Term, fields_of
from pltr.run import Run
from pltr.tables.relation import BLOCK_ROWS, Relation

T = TypeVar("T")
_FEW_ROWS = 1 << 16


def map_rows(table: Relation, terms: Iterable[Term], job: Callable[[Relation], T], run: Run) -> list[T]:
    """`job` of each run of rows, or of all at once if one of the terms that it reads looks across rows."""
    terms = list(terms)
    if looks_across_rows(terms):
        return [job(table)]
    return table.map_parts(job, fields_of(terms), run)


def fill_rows(table: Relation, terms: list[Term], fill: Callable[[RowEvaluator, slice], None], run: Run) -> None:
    """Lets `fill` write each run of rows into arrays of its own, on all threads."""
    columns = Relation(table.gather(fields_of(terms)), len(table))
    if looks_across_rows(terms):
        step = max(len(table), 1)
    else:
        step = max(_FEW_ROWS, min(BLOCK_ROWS // max(len(terms) // 2, 1), -(-len(table) // run.threads)))
    runs = (slice(start, start + step) for start in range(0, len(table), step))
    for _ in run.map(lambda rows: fill(RowEvaluator(columns.take(rows)), rows), runs):
        pass


def fold_rows(
    table: Relation, terms: list[Term], job: Callable[[Relation], T], merge: Callable[[list[T]], T], run: Run
) -> T:
    """As `map_rows`, with the results merged where they arise."""
    return job(table) if looks_across_rows(terms) else table.fold_parts(job, merge, fields_of(terms), run)


def looks_across_rows(terms: Iterable[Term]) -> bool:
    return any(isinstance(node, RowRank) for term in terms for node in term.walk())


def values_of(table: Relation, term: Term, run: Run) -> Array:
    return np.concatenate(map_rows(table, [term], partial(_values, term), run))


def _values(term: Term, part: Relation) -> Array:
    return RowEvaluator(part).full(term)
