"""A tally over a table whose rows lie in partitions elsewhere. Sums add up, so each batch is one pass.

What needs the rows themselves (shuffles, the overlap of answers) is inherited, and so gathers the columns it reads.
"""

import threading
from functools import partial, reduce

import numpy as np

from pltr.arrays import Floats, Ints, Mask
from pltr.engine.chunks import distinct, piled
from pltr.engine.items.catalogue import Layout
from pltr.engine.rows.passes import fold_rows, looks_across_rows
from pltr.engine.sums.tally import Tally
from pltr.engine.sums.weights import Channels
from pltr.plan.terms import And, Apply, Bucket, Compare, Const, Field, Member, Not, Term, fields_of
from pltr.run import Listener, Run
from pltr.settings import Settings
from pltr.tables.partitioned import Partitioned
from pltr.tables.relation import Relation

MAX_REMOTE_VALUES = 1 << 12  # a histogram of more would take a pass for every few candidates
_CELLS_A_PASS = 1 << 22  # what each partition sends back
_CELLS_KEPT = 1 << 22


class PartitionedTally(Tally):
    batch = 1 << 20
    is_remote = True
    table: Partitioned

    def __init__(self, table: Partitioned, layout: Layout, run: Run) -> None:
        super().__init__(table, layout, run)
        self._terms = layout.terms
        self._lock = threading.RLock()
        self._kept: dict[Channels, tuple[Ints, Floats]] = {}  # judging an answer asks for its subsets again

    def gaps(self) -> Mask:
        if all(map(_has_only_the_gaps_of_its_columns, self._terms)):
            return np.array([any(map(self.table.n_gaps, fields_of([term]))) for term in self._terms], bool)
        gaps: Mask = fold_rows(self.table, self._terms, partial(_gaps, self.layout), np.logical_or.reduce, self.run)
        return gaps

    def sums(self, sets: Ints, channels: Channels) -> Floats:
        terms = [*self._terms, *channels.terms]
        if not len(sets):
            return np.empty((0, *channels.shape))
        if looks_across_rows(terms):
            self.table.gather(fields_of(terms))
        if self.table.holds(fields_of(terms)):
            return super().sums(sets, channels)
        with self._lock:
            kept, sums = self._kept_for(channels)
            every = piled([kept, np.full((1, 1), -1), sets]).astype(np.int32)  # the total comes with the first pass
            firsts, numbers = distinct(every)
            places = np.full(len(firsts), -1)
            places[numbers[: len(kept)]] = np.arange(len(kept))
            if (new := np.sort(firsts[places < 0])).size:
                places[numbers[new]] = len(kept) + np.arange(new.size)
                sums = np.concatenate([sums, self._counted(every[new], channels, terms)])
                if sums.size <= _CELLS_KEPT:
                    self._kept[channels] = np.concatenate([every[: len(kept)], every[new]]), sums
            return np.take(sums, places[numbers[len(kept) + 1 :]], axis=0)

    def _kept_for(self, channels: Channels) -> tuple[Ints, Floats]:
        if channels in self._kept:
            return self._kept[channels]
        for wider, (sets, sums) in self._kept.items():
            if wider._replace(lanes=()) == channels:
                return sets, sums[:, :, :1]
        return np.zeros((0, 1), np.int32), np.zeros((0, *channels.shape))

    def _counted(self, sets: Ints, channels: Channels, terms: list[Term]) -> Floats:
        step = max(1, _CELLS_A_PASS // int(np.prod(channels.shape)))
        batches = (sets[start : start + step] for start in range(0, len(sets), step))
        jobs = (partial(_sums, self.layout, batch, channels) for batch in batches)
        return np.concatenate([fold_rows(self.table, terms, job, _added, self.run) for job in jobs])


def _has_only_the_gaps_of_its_columns(term: Term) -> bool:
    match term:
        case Const(value):
            return value == value
        case Apply("+", (Bucket(), Bucket())) | Field() | Bucket() | Compare() | Member() | And() | Not():
            return all(map(_has_only_the_gaps_of_its_columns, term.children))
    return False


def _local(layout: Layout, part: Relation) -> Tally:
    return Tally(part, layout, Run(Settings(threads=1), Listener()))


def _gaps(layout: Layout, part: Relation) -> Mask:
    return _local(layout, part).gaps()


def _sums(layout: Layout, sets: Ints, channels: Channels, part: Relation) -> Floats:
    return _local(layout, part).sums(sets, channels) if len(part) else np.zeros((len(sets), *channels.shape))


def _added(parts: list[Floats]) -> Floats:
    return reduce(np.add, parts)


def tally_of(table: Relation, layout: Layout, run: Run) -> Tally:
    return PartitionedTally(table, layout, run) if isinstance(table, Partitioned) else Tally(table, layout, run)
