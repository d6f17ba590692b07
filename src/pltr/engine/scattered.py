"""A tally over a table whose rows lie in partitions elsewhere. Sums add up, so each batch is one pass."""

from functools import partial

import numpy as np

from pltr.arrays import Floats, Ints, Mask
from pltr.engine.catalogue import Layout
from pltr.engine.rows import map_rows
from pltr.engine.tally import Channels, Tally
from pltr.run import Listener, Run, Settings
from pltr.tables.relation import Relation


class ScatteredTally(Tally):
    batch = 1 << 20
    is_remote = True

    def gaps(self) -> Mask:
        terms = [facet.term for facet in self.layout.facets]
        gaps: Mask = np.logical_or.reduce(map_rows(self.table, terms, partial(_gaps, self.layout), self.run))
        return gaps

    def sums(self, sets: Ints, channels: Channels) -> Floats:
        terms = [*(facet.term for facet in self.layout.facets), *channels.terms]
        return np.asarray(sum(map_rows(self.table, terms, partial(_sums, self.layout, sets, channels), self.run)))


def _local(layout: Layout, part: Relation) -> Tally:
    return Tally(part, layout, Run(Settings(threads=1), Listener()))


def _gaps(layout: Layout, part: Relation) -> Mask:
    return _local(layout, part).gaps()


def _sums(layout: Layout, sets: Ints, channels: Channels, part: Relation) -> Floats:
    return _local(layout, part).sums(sets, channels)


def tally_of(table: Relation, layout: Layout, run: Run) -> Tally:
    return (ScatteredTally if table.is_partitioned else Tally)(table, layout, run)
