"""What all the shuffles of a branch share, and how much of their work is done at a time."""

from math import prod

from pltr.engine.chunks import CHUNK_SIZE
from pltr.engine.search.candidates import Candidates
from pltr.engine.search.dealing import dealer_for
from pltr.engine.search.outcomes import exchangeable, moved_terms, tested_table
from pltr.engine.search.screening import Screen
from pltr.engine.sums.item_counter import MAX_CELLS
from pltr.plan.claims import sides_of, tests_of
from pltr.stats.predicates import RANK, SPREAD
from pltr.stats.spread_bounds import Centred

_SHUFFLES_AT_ONCE = 31  # with the count, their lanes fill whole vectors
_SORTED_BYTES = 1 << 26  # for each thread
_BYTES_A_PLACE = 8


class ShufflePlan:
    def __init__(self, source: Candidates) -> None:
        branch, planner, tests = source.branch, source.planner, tests_of(source.branch.claim)
        self.counter, self.moved, self.screen = source.counter, moved_terms(branch), Screen(planner)
        pools = (planner.pooled_rows(*sides_of(test)) for test in tests)
        shared = [part for pool in pools if pool for part in pool.fixed]  # however the sides spell them
        self.dealer = dealer_for(*exchangeable(branch, shared), source.run.settings)

        # Medians, and ranks among rows that vary, need the table in the order of each shuffle's values.
        has_ranks = any(t.sides.predicate is RANK and not planner.pooled_ranks(*sides_of(t)) for t in tests)
        has_spread = any(test.sides.predicate is SPREAD for test in tests)
        tally, size = planner.tally(tested_table(branch)), 0
        if has_ranks or has_spread:  # in codes and in bits
            size = len(tally.table) * (len(tally.levels) + len(tally.layout.ranges) // 8 + _BYTES_A_PLACE)
        self.sorted_at_once = max(1, min(_SORTED_BYTES // (size + 1), _SHUFFLES_AT_ONCE))

        summaries = (summary for summary in source.summaries if summary.kind != "histogram")
        shapes = [channels.shape for summary in summaries if (channels := planner.channels(summary))]
        shapes.append((1, len(Centred._fields) if has_spread else 2))
        most = self.sorted_at_once if has_ranks else _SHUFFLES_AT_ONCE
        self.batches = self.dealer.batches(most, max(lanes for _, lanes in shapes) - 1)
        room = min(2 * MAX_CELLS // max(map(prod, shapes)), 4 * CHUNK_SIZE)
        self.candidates_at_once = max(1, room // max(map(len, self.batches)))
