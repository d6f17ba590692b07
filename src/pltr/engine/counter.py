"""The seam between a plan and the data, as far as a formula without holes needs it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pltr.arrays import Floats
from pltr.engine.chunks import Chunk
from pltr.engine.pairs.pair_counter import PairCounter
from pltr.engine.rows.summarising import Summariser
from pltr.plan.terms import Pairs, Rows, Summary, Test, fixed_part
from pltr.stats.summaries import Moments


class Counter:
    """Gives summaries for a chunk of candidates. This one serves the chunk that has no holes."""

    has_rows = True  # whether it can give each candidate's values

    def __init__(self, summariser: Summariser) -> None:
        self.summariser, self.run = summariser, summariser.run
        self.pair_counter = PairCounter(self.run)

    def count(self, terms: Sequence[Summary], chunk: Chunk) -> list[Any]:
        return self.summariser.count(terms)

    def pairs(self, term: Pairs, chunk: Chunk) -> Floats:
        return self.pair_counter.count(term, chunk)

    def rank_moments(self, a: Rows, b: Rows, margin: float, chunk: Chunk) -> tuple[Moments, Moments] | None:
        """As `Sample.rank_moments`."""
        return None

    def rank_score_range(self, a: Rows, b: Rows, chunk: Chunk) -> tuple[Floats, Floats] | None:
        """Bounds on Mann and Whitney's z, if they are quicker to find than it is."""
        return None

    def score_bound(self, test: Test, chunk: Chunk) -> Floats | None:
        """A z whose upper tail is at most the guarded p, if it is quicker to find than that is."""
        return None

    def distances(self, rows: Rows, chunk: Chunk) -> tuple[Floats, Moments] | None:
        """As `Sample.distances`."""
        return None


def whole_rows(rows: Rows) -> Rows:
    """With the holes' conditions removed."""
    return replace(rows, condition=fixed_part(rows.condition), strata=None)
