"""Westfall and Young's shuffles: the smallest guarded p of the whole family when the outcome is dealt at random."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pltr.arrays import Floats, Ints, Mask
from pltr.engine.chunks import CHUNK_SIZE, Chunk
from pltr.engine.items.catalogue import Catalogue
from pltr.engine.judge import Judge, summaries_in
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.rows.summarising import Summariser
from pltr.engine.search.candidates import Candidates
from pltr.engine.search.dealing import Dealer, dealer_for
from pltr.engine.search.shuffled_counter import ShuffledCounter, is_scanned
from pltr.errors import Error
from pltr.plan.binder import Binder
from pltr.plan.branches import Branch, Search
from pltr.plan.claims import leaves, sides_of, tests_of
from pltr.plan.floors import Outcome
from pltr.plan.search import plan_search
from pltr.plan.terms import And, Dependence, Rows, Term, Test, and_parts, fixed_part
from pltr.plan.values import View
from pltr.stats.summaries import CoMoments
from pltr.syntax import tree
from pltr.tables.baskets import Baskets
from pltr.tables.relation import Relation

_SHUFFLES_AT_ONCE = 31  # with the count, their lanes fill whole vectors
_ROUNDING = 1e-9
_LEAST_P = 1e-300
_USE_HOLM = 'use correction = "holm"'


class Shuffles:
    def __init__(self, binder: Binder, node: tree.Find, search: Search) -> None:
        self.binder, self.node, self.run = binder, node, binder.host.run
        self._smallest = np.zeros(self.run.settings.permutations)
        self.branches = search.branches
        self._reruns = False  # whether each shuffle takes a search of its own
        for test in (test for branch in search.branches for test in tests_of(branch.claim)):
            left, right = test.sides.left, test.sides.right
            if test.sides.margin:
                raise Error("permutations test δ = 0 only", _USE_HOLM)
            if not isinstance(right, Rows) or right.table is not left.table or right.values != left.values:
                raise Error("permutations need the same column of one table on both sides", _USE_HOLM)
        if 1 / (1 + len(self._smallest)) > self.run.settings.alpha:
            raise Error("so few permutations cannot reach alpha", "raise permutations")

    def add(self, source: Candidates) -> None:
        """Many shuffles are just more columns to sum, if the tests are of summaries that add up."""
        tests = tests_of(source.branch.claim)
        self._reruns |= (
            bool(Outcome.of(source.branch.claim).holes or source.attribute_sets.holes)
            or not all(_can_be_dealt(leaf, source) for leaf in leaves(source.branch.claim))
            or not all(map(source.planner.channels, source.summaries))
        )
        if self._reruns:
            return
        if any(side.table is not tests[0].sides.left.table for test in tests for side in sides_of(test)):
            raise Error("permutations need all the tests to be on one table", _USE_HOLM)
        family = list(_family(source))
        dealer, batches = self._dealer_and_batches(source, tests)
        size = max(1, min(source.chunk_size, 2 * CHUNK_SIZE) // max(map(len, batches)))
        pieces = [piece for chunk in family for piece in chunk.pieces(size)]

        def judge(numbers: range) -> None:
            shuffled = ShuffledCounter(source.counter, source.branch, dealer, numbers)
            for piece in pieces:
                self.run.check()
                self._lower(source.branch, Judge(shuffled, shuffled.each_shuffle_of(piece)), np.array(numbers))

        for numbers, _ in zip(batches, self.run.map(judge, batches), strict=True):
            self.run.progress("permutations", numbers.start, len(self._smallest))

    def _dealer_and_batches(self, source: Candidates, tests: Sequence[Test]) -> tuple[Dealer, list[range]]:
        pools = (source.planner.pooled_rows(*sides_of(test)) for test in tests)
        shared = [part for pool in pools if pool for part in pool.fixed]  # however the sides spell them
        dealer = dealer_for(*_exchangeable(source.branch, shared), self.run.settings)
        most = 1 if any(is_scanned(test, source.planner) for test in tests) else _SHUFFLES_AT_ONCE
        is_correlation = any(summary.kind == "co_moments" for summary in source.summaries)
        lanes = len(CoMoments.exponents(4)) if is_correlation else 2  # with the guard's
        return dealer, dealer.batches(most, lanes)

    def _lower(self, branch: Branch, judge: Judge, numbers: Ints) -> None:
        """Only the smallest few shuffles can decide on an answer, so larger p need not be found."""
        deciding = min(int(judge.alpha * (1 + len(self._smallest)) + _ROUNDING), len(self._smallest) - 1)
        limit = min(np.partition(self._smallest, deciding)[deciding], np.log(judge.alpha))
        exact_below = max(float(np.exp(limit)), _LEAST_P)
        judge = judge.where(judge.log_p_bound(branch.claim, exact_below, least=True) <= limit + _ROUNDING)
        if judge.chunk.size:
            places = np.zeros(judge.chunk.size, int) if judge.chunk.shuffle is None else judge.chunk.shuffle
            np.fmin.at(self._smallest, numbers[places % len(numbers)], judge.guarded_log_p(branch.claim))

    def smallest(self) -> Floats:
        if self._reruns and not self.run.dry:
            self._smallest[:] = 0
            total = len(self._smallest)
            alike = {tuple(branch.columns.items()): branch for branch in self.branches}  # but for their arity
            for done, branch in enumerate(alike.values()):
                dealer = Dealer(_exchangeable(branch)[0], self.run.settings)
                for number in range(total):
                    self.run.progress("permutations", done * total + number, len(alike) * total)
                    self._rerun(number, branch, dealer)
        return self._smallest

    def _rerun(self, number: int, original: Branch, dealer: Dealer) -> None:
        """With the tested columns shuffled together or, if holes are tested, every column on its own."""
        outcome, tested_table = Outcome.of(original.claim), _tested_table(original)
        tested = None if outcome.holes else outcome.columns
        tables: dict[Relation, Relation] = {}

        def shuffled(table: Relation, name: str, salt: int) -> Any:
            if tested is not None and name not in tested:
                return table.column(name)
            within = dealer if table is tested_table else Dealer([np.arange(len(table))], self.run.settings)
            return table.column(name).take(within.order(number, salt if tested is None else 0))

        def redirect(name: str, view: View | None) -> View:
            view = self.binder.redirect(name, view) if self.binder.redirect else view
            if view is None or isinstance(view.table, Baskets):
                raise Error("permutations cannot shuffle the items of baskets", _USE_HOLM)
            table, names = view.table, [*view.table.names, *view.table.hidden]
            columns = {name: partial(shuffled, table, name, i) for i, name in enumerate(names)}
            return replace(view, table=tables.setdefault(table, Relation(columns, len(table), hidden=table.hidden)))

        summariser = Summariser(self.run)
        search = plan_search(self.binder.but(redirect=redirect), self.node, filled=original.binder.found.filled)
        for branch in search.branches:
            source = Candidates(branch, Catalogue(branch), summariser)
            for chunk in _family(source):
                self._lower(branch, Judge(source.counter, chunk), np.array([number]))


def _can_be_dealt(leaf: Term, source: Candidates) -> bool:
    """Whether shuffling it takes no search of its own."""
    if isinstance(leaf, Test):
        return leaf.sides.predicate.needs != "histogram" or source.planner.are_countable(*sides_of(leaf))
    return not isinstance(leaf, Dependence) and all(summary.kind != "histogram" for summary in summaries_in(leaf))


def _family(source: Candidates) -> Iterator[Chunk]:
    for make in source.makers():
        for piece in make().pieces(source.chunk_size):
            members = piece.where(Judge(source.counter, piece).true(source.branch.blind)) if piece.size else piece
            if members.size:
                yield members


def _tested_table(branch: Branch) -> Relation:
    tests = tests_of(branch.claim)
    return tests[0].sides.left.table if tests else next(iter(branch.holes.values())).searched.table


def _exchangeable(branch: Branch, shared: Iterable[Term] = ()) -> tuple[list[Ints], Mask]:
    """Groups of rows with the same selections, strata and gaps in what is tested; and the rows that a test may read."""
    table = _tested_table(branch)
    tests = [test for test in tests_of(branch.claim) if test.sides.left.table is table]
    evaluator = RowEvaluator(table)
    searched = (hole.searched for hole in branch.holes.values() if hole.searched.table is table)
    selections = set() if tests else {part for view in searched for part in and_parts(view.condition)}
    selections.update(shared)
    is_tested = np.zeros(len(table), bool)
    for test in tests:
        common = set.intersection(*(set(and_parts(fixed_part(side.condition))) for side in sides_of(test)))
        selections |= common
        is_tested |= evaluator.mask(And(tuple(common)))
    keys = [mask for part in selections if not (mask := evaluator.mask(And((part,)))).all()]
    for strata in dict.fromkeys(strata for test in tests if (strata := test.sides.left.strata)):
        keys.append((evaluator.value(strata) * is_tested).astype(np.min_scalar_type(strata.count)))
    if not keys or not len(table):
        return [np.arange(len(table))], is_tested
    order = np.lexsort(keys)
    groups = np.split(order, np.flatnonzero(np.any([np.diff(key[order]) for key in keys], axis=0)) + 1)
    return sorted(groups, key=lambda rows: rows[0]), is_tested
