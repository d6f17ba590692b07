"""Westfall and Young's shuffles: the smallest guarded p of the whole family when the outcome is dealt at random."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from pltr.arrays import Floats
from pltr.engine.chunks import CHUNK_SIZE, Chunk, batched
from pltr.engine.items.catalogue import Catalogue
from pltr.engine.judge import Judge, summaries_in
from pltr.engine.rows.summarising import Summariser
from pltr.engine.search.candidates import Candidates
from pltr.engine.search.dealing import Dealer, dealer_for
from pltr.engine.search.outcomes import exchangeable, moved_terms, outcome_of, outcomes_of, tested_table
from pltr.engine.search.shuffled_counter import Deal, ShuffledCounter
from pltr.engine.sums.item_counter import MAX_CELLS
from pltr.engine.sums.weights import Channels
from pltr.errors import Error
from pltr.plan.binder import Binder
from pltr.plan.branches import Branch, Search
from pltr.plan.claims import leaves, sides_of, tests_of
from pltr.plan.floors import Outcome
from pltr.plan.search import plan_search
from pltr.plan.terms import Dependence, Rows, Term, Test, and_parts
from pltr.plan.values import View
from pltr.stats.predicates import RANK, SPREAD
from pltr.stats.spread_bounds import Centred
from pltr.syntax import tree
from pltr.tables.baskets import Baskets
from pltr.tables.relation import Relation

_SHUFFLES_AT_ONCE = 31  # with the count, their lanes fill whole vectors
_SORTED_CODES = 1 << 25  # for each thread
_WORTH_TWO_ROUNDS = 300  # candidates that may hold a shuffle's smallest p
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
        branch = source.branch
        self._reruns |= (
            bool(source.attribute_sets.holes)
            or not all(_can_be_dealt(leaf, source) for leaf in leaves(branch.claim))
            or not all(map(source.planner.channels, source.summaries))
        )
        if self._reruns:
            return
        if len({outcome.table for outcome in outcomes_of(branch)}) > 1:
            raise Error("permutations need all the tests to be on one table", _USE_HOLM)
        family = list(batched(_family(source), CHUNK_SIZE))
        if not family:
            return
        deal, batches = self._deal_and_batches(source)
        cells = (prod(channels.shape) for channels in _summed(source))
        size = max(1, min(2 * MAX_CELLS // max(cells, default=1), 4 * CHUNK_SIZE) // max(map(len, batches)))
        pieces = [piece for chunk in family for piece in chunk.pieces(size)]

        def judge(numbers: range) -> None:
            shuffled = ShuffledCounter(deal, numbers)
            for piece in pieces:
                self.run.check()
                self._lower(branch, Judge(shuffled, shuffled.each_shuffle_of(piece)), numbers, deal.sorted_at_once)

        for numbers, _ in zip(batches, self.run.map(judge, batches), strict=True):
            self.run.progress("permutations", numbers.start, len(self._smallest))

    def _deal_and_batches(self, source: Candidates) -> tuple[Deal, list[range]]:
        branch, planner = source.branch, source.planner
        tests, table = tests_of(branch.claim), tested_table(branch)
        pools = (planner.pooled_rows(*sides_of(test)) for test in tests)
        shared = [part for pool in pools if pool for part in pool.fixed]  # however the sides spell them
        dealer = dealer_for(*exchangeable(branch, shared), self.run.settings)
        are_ranks_sorted = any(t.sides.predicate is RANK and not planner.pooled_ranks(*sides_of(t)) for t in tests)
        is_spread = any(test.sides.predicate is SPREAD for test in tests)
        codes = len(table) * (len(planner.tally(table).levels) + 8) if are_ranks_sorted or is_spread else 0
        deal = Deal(source.counter, branch, dealer, max(1, min(_SORTED_CODES // (codes + 1), _SHUFFLES_AT_ONCE)))
        lanes = len(Centred._fields) - 1 if is_spread else max([1, *(len(each.lanes) for each in _summed(source))])
        return deal, dealer.batches(deal.sorted_at_once if are_ranks_sorted else _SHUFFLES_AT_ONCE, lanes)

    def _lower(self, branch: Branch, judge: Judge, numbers: range, at_once: int = 1) -> None:
        """Only the smallest few shuffles can decide on an answer, so larger p need not be found."""
        deciding = min(int(judge.alpha * (1 + len(self._smallest)) + _ROUNDING), len(self._smallest) - 1)
        limit = min(np.partition(self._smallest, deciding)[deciding], np.log(judge.alpha))
        bounds = judge.full(judge.least_guarded_log_p(branch.claim, max(float(np.exp(limit)), _LEAST_P)))
        is_hopeful = bounds <= limit + _ROUNDING
        judge, bounds = judge.where(is_hopeful), bounds[is_hopeful]
        places = np.zeros(len(bounds), int) if judge.chunk.shuffle is None else judge.chunk.shuffle % len(numbers)
        smallest = self._smallest[numbers.start : numbers.stop]
        best = np.zeros(len(numbers))
        np.minimum.at(best, places, bounds)
        for group in np.unique(places // at_once):
            is_open = places // at_once == group
            rounds = [bounds == best[places], bounds > best[places]] if is_open.sum() > _WORTH_TWO_ROUNDS else [True]
            for is_due in rounds:  # what the best few come to rules out most of the others
                if (chosen := is_open & is_due & (bounds <= smallest[places] + _ROUNDING)).any():
                    np.fmin.at(smallest, places[chosen], judge.where(chosen).guarded_log_p(branch.claim))

    def smallest(self) -> Floats:
        if self._reruns and not self.run.dry:
            self._smallest[:] = 0
            total = len(self._smallest)
            alike = {tuple(branch.columns.items()): branch for branch in self.branches}  # but for their arity
            for done, branch in enumerate(alike.values()):
                dealer = Dealer(exchangeable(branch)[0], self.run.settings)
                for number in range(total):
                    self.run.progress("permutations", done * total + number, len(alike) * total)
                    self._rerun(number, branch, dealer)
        return self._smallest

    def _rerun(self, number: int, original: Branch, dealer: Dealer) -> None:
        """With the tested columns shuffled together or, if holes are tested, every column on its own."""
        outcome, own_table = Outcome.of(original.claim), tested_table(original)
        tested = None if outcome.holes else outcome.columns
        tables: dict[Relation, Relation] = {}

        def shuffled(table: Relation, name: str, salt: int) -> Any:
            if tested is not None and name not in tested:
                return table.column(name)
            within = dealer if table is own_table else Dealer([np.arange(len(table))], self.run.settings)
            return table.column(name).take(within.apart(number, salt if tested is None else 0))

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
                self._lower(branch, Judge(source.counter, chunk), range(number, number + 1))


def _can_be_dealt(leaf: Term, source: Candidates) -> bool:
    """Whether shuffling it takes no search of its own."""
    if not isinstance(leaf, Test | Dependence):
        return all(summary.kind != "histogram" for summary in summaries_in(leaf))
    outcome = outcome_of(leaf)
    if outcome is None or any(value.holes for value in outcome.values):
        return False
    if isinstance(leaf, Dependence):
        return True
    own = {part for side in sides_of(leaf) for part in and_parts(side.condition)} - set(and_parts(outcome.condition))
    is_countable = leaf.sides.predicate.needs != "histogram" or source.planner.are_countable(*sides_of(leaf))
    return is_countable and own.isdisjoint(moved_terms(source.branch))


def _summed(source: Candidates) -> Iterator[Channels]:
    """Under shuffles, rows are scanned in place of histograms."""
    summaries = (summary for summary in source.summaries if summary.kind != "histogram")
    return filter(None, map(source.planner.channels, summaries))


def _family(source: Candidates) -> Iterator[Chunk]:
    for make in source.makers():
        for piece in make().pieces(source.chunk_size):
            members = piece.where(Judge(source.counter, piece).true(source.branch.blind)) if piece.size else piece
            if members.size:
                yield members
