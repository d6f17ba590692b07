"""The driver of `find`."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from pltr.arrays import Floats, inverse
from pltr.engine.items.catalogue import Catalogue
from pltr.engine.rows.summarising import Summariser
from pltr.engine.search.candidates import Candidates
from pltr.engine.search.collecting import Collector
from pltr.engine.search.first_screen import first_screen
from pltr.engine.search.found import EXTENT, Found, Ranking
from pltr.engine.search.keep.diverse import diverse
from pltr.engine.search.keep.generalising import Generalisations
from pltr.engine.search.keep.productive import check_productive
from pltr.engine.search.naming import answers_relation
from pltr.engine.search.remarks import account_of, remarks_on
from pltr.engine.search.shuffles import Shuffles
from pltr.errors import Error
from pltr.plan.binder import Binder
from pltr.plan.branches import Search
from pltr.plan.conditions import extents
from pltr.plan.search import plan_search
from pltr.results.table import Answers
from pltr.syntax import tree


def find(binder: Binder, summariser: Summariser, node: tree.Find) -> Answers:
    run, search = binder.host.run, plan_search(binder, node)
    collector = Collector(search, run)
    _check_keep(search)
    is_shuffled = collector.is_corrected and run.settings.correction == "permutation"
    shuffles = Shuffles(binder, node, search) if is_shuffled else None
    for branch in search.branches:
        source = Candidates(branch, Catalogue(branch), summariser)
        if not run.dry:
            collector.scan(source, source.makers())
            if shuffles:
                shuffles.add(source)
            source.counter.release()
    return answers_of(collector, shuffles.smallest() if shuffles else None)


def _check_keep(search: Search) -> None:
    if "productive" in search.keep:
        check_productive(search.branches[0])
    if "diverse" in search.keep and not extents(search.branches[0]):
        raise Error("keep diverse compares the rows of events, and this search has none", "try keep maximal")


def answers_of(collector: Collector, smallest_in_shuffles: Floats | None, remarks: Iterable[str] = ()) -> Answers:
    search = collector.search
    parts, passed_over = collector.answers(smallest_in_shuffles)
    for keep in search.keep:
        if keep in ("minimal", "closed", "maximal"):
            parts = [_kept(part, keep) for part in parts]
    ranking = Ranking.of(parts)
    total: int | None = len(ranking.order) + passed_over
    if "diverse" in search.keep and parts:
        ranking = ranking._replace(order=ranking.order[diverse(ranking, search.top)])
        total = None
    ranking = ranking._replace(order=ranking.order[: search.top])
    collector.check_size(len(ranking.order))
    if len(ranking.order) < sum(part.chunk.size for part in parts):  # lets go of the others
        ranking = Ranking(ranking.only(ranking.order), inverse(np.argsort(ranking.order)))
    relation = answers_relation(search, ranking)
    account = account_of(collector, relation, total, (*remarks, *remarks_on(ranking, collector)))
    return Answers(relation, account, None if search.top else partial(first_screen, ranking))


def _kept(part: Found, keep: str) -> Found:
    if not part.chunk.fillings:
        return part
    graph = Generalisations(part.source, part.chunk)
    if keep == "closed":
        stays = graph.closed(part.figure(EXTENT))
    else:
        stays = graph.minimal() if keep == "minimal" else graph.maximal()
    return part.take(np.flatnonzero(stays))
