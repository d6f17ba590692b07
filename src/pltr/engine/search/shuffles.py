"""Westfall and Young's shuffles: the smallest guarded p of the whole family when the outcome is dealt at random."""

from collections.abc import Iterator
from functools import partial

from pltr.arrays import Floats
from pltr.engine.chunks import CHUNK_SIZE, Chunk, batched
from pltr.engine.items.catalogue import Catalogue
from pltr.engine.judge import Judge
from pltr.engine.rows.summarising import Summariser
from pltr.engine.search.candidates import Candidates, Maker
from pltr.engine.search.dealing import Dealer
from pltr.engine.search.minima import Minima
from pltr.engine.search.outcomes import can_be_dealt, exchangeable, outcomes_of
from pltr.engine.search.reshuffling import USE_HOLM, reshuffled
from pltr.engine.search.shuffle_plan import ShufflePlan
from pltr.engine.search.shuffled_counter import ShuffledCounter
from pltr.errors import Error
from pltr.plan.binder import Binder
from pltr.plan.branches import Search
from pltr.plan.claims import tests_of
from pltr.plan.terms import Rows
from pltr.syntax import tree


class Shuffles:
    def __init__(self, binder: Binder, node: tree.Find, search: Search) -> None:
        self.binder, self.node, self.run = binder, node, binder.host.run
        self._minima, self._total = Minima(self.run.settings), self.run.settings.permutations
        self.branches = search.branches
        self._reruns = False  # whether each shuffle takes a search of its own
        for test in (test for branch in search.branches for test in tests_of(branch.claim)):
            left, right = test.sides.left, test.sides.right
            if test.sides.margin:
                raise Error("permutations test δ = 0 only", USE_HOLM)
            if not isinstance(right, Rows) or right.table is not left.table or right.values != left.values:
                raise Error("permutations need the same column of one table on both sides", USE_HOLM)
        if 1 / (1 + self._total) > self.run.settings.alpha:
            raise Error("so few permutations cannot reach alpha", "raise permutations")

    def add(self, source: Candidates) -> None:
        """Many shuffles are just more columns to sum, if the tests are of summaries that add up."""
        branch = source.branch
        self._reruns |= (
            bool(source.attribute_sets.holes)
            or not can_be_dealt(branch, source.planner)
            or not all(map(source.planner.channels, source.summaries))
        )
        if self._reruns:
            return
        if len({outcome.table for outcome in outcomes_of(branch)}) > 1:
            raise Error("permutations need all the tests to be on one table", USE_HOLM)
        family = list(batched((chunk for make in source.makers() for chunk in _members(source, make)), CHUNK_SIZE))
        if not family:
            return
        plan = ShufflePlan(source)
        pieces = [piece for chunk in family for piece in chunk.pieces(plan.candidates_at_once)]

        def judge_under(numbers: range) -> None:
            shuffled = ShuffledCounter(plan, numbers)
            for piece in pieces:
                self.run.check()
                judge = Judge(shuffled, shuffled.each_shuffle_of(piece))
                self._minima.lower(branch.claim, judge, numbers, plan.sorted_at_once)

        for numbers, _ in zip(plan.batches, self.run.map(judge_under, plan.batches), strict=True):
            self.run.progress("permutations", numbers.start, self._total)

    def smallest(self) -> Floats:
        if self._reruns and not self.run.dry:
            self._minima = Minima(self.run.settings)
            alike = {tuple(branch.columns.items()): branch for branch in self.branches}  # but for their arity
            for done, branch in enumerate(alike.values()):
                dealer = Dealer(exchangeable(branch)[0], self.run.settings)
                for number in range(self._total):
                    self.run.progress("permutations", done * self._total + number, len(alike) * self._total)
                    self._rerun(reshuffled(self.binder, self.node, branch, dealer, number), number)
        return self._minima.log_p

    def _rerun(self, search: Search, number: int) -> None:
        summariser = Summariser(self.run)
        for branch in search.branches:
            source = Candidates(branch, Catalogue(branch), summariser)
            list(self.run.map(partial(self._judge_anew, source, number), source.makers()))

    def _judge_anew(self, source: Candidates, number: int, make: Maker) -> None:
        for chunk in _members(source, make):
            self.run.check()
            self._minima.lower(source.branch.claim, Judge(source.counter, chunk), range(number, number + 1))


def _members(source: Candidates, make: Maker) -> Iterator[Chunk]:
    """Those that are in the family."""
    for piece in make().pieces(source.chunk_size):
        members = piece.where(Judge(source.counter, piece).true(source.branch.blind)) if piece.size else piece
        if members.size:
            yield members
