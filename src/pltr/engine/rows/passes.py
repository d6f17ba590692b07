"""Passes over a table, a run of rows at a time, on threads or where its partitions lie."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from pltr.arrays import Array
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.rows.ranks import Ranker
from pltr.plan.terms import RowRank, Term, fields_of
from pltr.run import Run
from pltr.tables.relation import BLOCK_ROWS, Relation

_FEW_ROWS = 1 << 16


def map_rows[T](table: Relation, terms: Iterable[Term], job: Callable[[Relation], T], run: Run) -> list[T]:
    """`job` of each run of rows, or of all at once if one of the terms that it reads looks across rows."""
    terms = list(terms)
    if looks_across_rows(terms):
        return [job(table)]
    return table.map_parts(job, fields_of(terms), run)


def fill_rows(ranker: Ranker, terms: list[Term], fill: Callable[[RowEvaluator, slice], None], run: Run) -> None:
    """Lets `fill` write each run of the ranker's table into arrays of its own, on all threads."""
    table = Relation(ranker.table.gather(fields_of(terms)), len(ranker.table))
    ranks: dict[Term, Array] = {term: ranker.ranks(term) for term in dict.fromkeys(_ranks_in(terms))}
    step = max(_FEW_ROWS, min(BLOCK_ROWS // max(len(terms) // 2, 1), -(-len(table) // run.threads)))

    def fill_run(rows: slice) -> None:
        fill(RowEvaluator(table.take(rows), {term: values[rows] for term, values in ranks.items()}), rows)

    list(run.map(fill_run, (slice(start, start + step) for start in range(0, len(table), step))))


def fold_rows[T](
    table: Relation, terms: list[Term], job: Callable[[Relation], T], merge: Callable[[list[T]], T], run: Run
) -> T:
    """As `map_rows`, with the results merged where they arise."""
    return job(table) if looks_across_rows(terms) else table.fold_parts(job, merge, fields_of(terms), run)


def looks_across_rows(terms: Iterable[Term]) -> bool:
    return any(_ranks_in(terms))


def _ranks_in(terms: Iterable[Term]) -> Iterator[RowRank]:
    return (node for term in terms for node in term.walk() if isinstance(node, RowRank))


def values_of(table: Relation, term: Term, run: Run) -> Array:
    return np.concatenate(map_rows(table, [term], partial(_values, term), run))


def _values(term: Term, part: Relation) -> Array:
    return RowEvaluator(part).full(term)
