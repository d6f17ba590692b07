"""Westfall and Young's shuffles: the smallest guarded p of the whole family when the outcome is dealt at random."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pltr.arrays import Floats, Ints
from pltr.engine.chunks import CHUNK_SIZE, Chunk
from pltr.engine.items.catalogue import Catalogue
from pltr.engine.judge import Judge
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.rows.summarising import Summariser
from pltr.engine.search.candidates import Candidates
from pltr.engine.search.shuffled_counter import ShuffledCounter
from pltr.errors import Error
from pltr.kernels.shuffling import shuffle
from pltr.plan.binder import Binder
from pltr.plan.branches import Branch, Search
from pltr.plan.claims import leaves, sides_of, tests_of
from pltr.plan.floors import Outcome
from pltr.plan.search import plan_search
from pltr.plan.terms import And, Dependence, Rows, and_parts, fixed_part
from pltr.plan.values import View
from pltr.syntax import tree
from pltr.tables.baskets import Baskets
from pltr.tables.relation import Relation

_SHUFFLES_AT_ONCE = 15  # with the count, their lanes fill whole vectors
_MAX_WEIGHTS = 1 << 24  # numbers, for each thread
_CORRELATION_LANES = 5 + 14  # with those of its guard
_ROUNDING = 1e-9
_LEAST_P = 1e-300
_USE_HOLM = 'use correction = "holm"'


class Groups:
    """Rows that may change places."""

    def __init__(self, groups: Sequence[Ints]) -> None:
        self._rows = np.concatenate(groups).astype(np.uint32)
        self._bounds = np.cumsum([0, *map(len, groups)])
        self._places = np.argsort(self._rows) if len(groups) > 1 else None

    def shuffled(self, seeds: Sequence[Sequence[int]]) -> Ints:
        """For each seed, the row that comes to stand in the place of each."""
        orders = np.empty((len(seeds), len(self._rows)), np.uint32)
        for seed, order in zip(seeds, orders, strict=True):
            shuffle(self._rows, self._bounds, np.random.SeedSequence(seed).generate_state(1, np.uint64)[0], order)
            if self._places is not None:
                order[:] = order.take(self._places)
        return orders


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
            or any(isinstance(leaf, Dependence) for leaf in leaves(source.branch.claim))
            or not all(map(source.planner.channels, source.summaries))
        )
        if self._reruns:
            return
        if any(side.table is not tests[0].sides.left.table for test in tests for side in sides_of(test)):
            raise Error("permutations need all the tests to be on one table", _USE_HOLM)
        family = list(_family(source))
        lanes = _CORRELATION_LANES if any(summary.kind == "co_moments" for summary in source.summaries) else 2
        step = max(1, min(_SHUFFLES_AT_ONCE, _MAX_WEIGHTS // (lanes * len(tests[0].sides.left.table) + 1)))
        groups = _exchangeable(source.branch)
        size = max(1, min(source.chunk_size, 2 * CHUNK_SIZE) // step)
        pieces = [piece for chunk in family for piece in chunk.pieces(size)]

        def batch(start: int) -> None:
            numbers = range(start, min(start + step, len(self._smallest)))
            orders = groups.shuffled([(self.run.settings.seed, number, 0) for number in numbers])
            shuffled = ShuffledCounter(source.counter, source.branch, orders)
            for piece in pieces:
                self.run.check()
                self._lower(source.branch, Judge(shuffled, shuffled.each_shuffle_of(piece)), np.array(numbers))

        starts = range(0, len(self._smallest), step)
        for start, _ in zip(starts, self.run.map(batch, starts), strict=True):
            self.run.progress("permutations", start, len(self._smallest))

    def _lower(self, branch: Branch, judge: Judge, numbers: Ints) -> None:
        """Only the smallest few shuffles can decide on an answer, so larger p need not be found."""
        deciding = min(int(judge.alpha * (1 + len(self._smallest)) + _ROUNDING), len(self._smallest) - 1)
        limit = min(np.partition(self._smallest, deciding)[deciding], np.log(judge.alpha))
        judge = judge.where(judge.log_p(branch.claim, max(float(np.exp(limit)), _LEAST_P)) <= limit + _ROUNDING)
        if judge.chunk.size:
            places = np.zeros(judge.chunk.size, int) if judge.chunk.shuffle is None else judge.chunk.shuffle
            np.fmin.at(self._smallest, numbers[places % len(numbers)], judge.guarded_log_p(branch.claim))

    def smallest(self) -> Floats:
        if self._reruns and not self.run.dry:
            self._smallest[:] = 0
            total = len(self._smallest)
            alike = {tuple(branch.columns.items()): branch for branch in self.branches}  # but for their arity
            for done, branch in enumerate(alike.values()):
                groups = _exchangeable(branch)
                for number in range(total):
                    self.run.progress("permutations", done * total + number, len(alike) * total)
                    self._rerun(number, branch, groups)
        return self._smallest

    def _rerun(self, number: int, original: Branch, groups: Groups) -> None:
        """With the tested columns shuffled together or, if holes are tested, every column on its own."""
        outcome, tested_table = Outcome.of(original.claim), _tested_table(original)
        tested = None if outcome.holes else outcome.columns
        tables: dict[Relation, Relation] = {}

        def shuffled(table: Relation, name: str, salt: int) -> Any:
            if tested is not None and name not in tested:
                return table.column(name)
            within = groups if table is tested_table else Groups([np.arange(len(table))])
            [order] = within.shuffled([(self.run.settings.seed, number, salt if tested is None else 0)])
            return table.column(name).take(order)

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


def _family(source: Candidates) -> Iterator[Chunk]:
    for make in source.makers():
        for piece in make().pieces(source.chunk_size):
            members = piece.where(Judge(source.counter, piece).true(source.branch.blind)) if piece.size else piece
            if members.size:
                yield members


def _tested_table(branch: Branch) -> Relation:
    tests = tests_of(branch.claim)
    return tests[0].sides.left.table if tests else next(iter(branch.holes.values())).searched.table


def _exchangeable(branch: Branch) -> Groups:
    """Groups of rows that are in the same selections and strata, with the same gaps in what is tested."""
    table = _tested_table(branch)
    tests = [test for test in tests_of(branch.claim) if test.sides.left.table is table]
    evaluator = RowEvaluator(table)
    searched = (hole.searched for hole in branch.holes.values() if hole.searched.table is table)
    selections = set() if tests else {part for view in searched for part in and_parts(view.condition)}
    for test in tests:
        selections |= set.intersection(*(set(and_parts(fixed_part(side.condition))) for side in sides_of(test)))
    keys = [evaluator.mask(And((part,))) for part in selections]
    keys += [evaluator.value(test.sides.left.strata) for test in tests if test.sides.left.strata]
    if not keys or not len(table):
        return Groups([np.arange(len(table))])
    order = np.lexsort(keys)
    groups = np.split(order, np.flatnonzero(np.any([np.diff(key[order]) for key in keys], axis=0)) + 1)
    return Groups(sorted(groups, key=lambda rows: rows[0]))
