"""The driver of `find`."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from pltr.engine.items.catalogue import Catalogue
from pltr.engine.kernels.support import telling_of_compilation
from pltr.engine.rows.summarising import Summariser
from pltr.engine.search.candidates import Candidates
from pltr.engine.search.collecting import Collector
from pltr.engine.search.found import EXTENT, Found, Ranking
from pltr.engine.search.keep.diverse import diverse
from pltr.engine.search.keep.generalising import Generalisations
from pltr.engine.search.keep.productive import check_productive
from pltr.engine.search.naming import answers_relation
from pltr.engine.search.remarks import remarks_on
from pltr.engine.search.screen import first_screen
from pltr.engine.search.shuffles import Shuffles
from pltr.engine.sums.item_counter import ItemCounter
from pltr.errors import Error
from pltr.plan.binder import Binder
from pltr.plan.branches import Branch, Search
from pltr.plan.claims import holds_a_test
from pltr.plan.conditions import extents
from pltr.plan.search import plan_search
from pltr.plan.terms import Pairs
from pltr.plan.values import AttributeRule
from pltr.results import sentences
from pltr.results.table import Account, Answers
from pltr.syntax import tree
from pltr.syntax.printer import show
from pltr.tables.relation import Relation


def find(binder: Binder, summariser: Summariser, node: tree.Find) -> Answers:
    run, search = binder.host.run, plan_search(binder, node)
    collector = Collector(search, run)
    _check_keep(search)
    shuffles = (
        Shuffles(binder, node, search) if collector.is_corrected and run.settings.correction == "permutation" else None
    )
    with telling_of_compilation(run.listener):
        for branch in search.branches:
            source = Candidates(branch, ItemCounter(Catalogue(branch), summariser))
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


def answers_of(collector: Collector, smallest_in_shuffles: np.ndarray | None, remarks: Iterable[str] = ()) -> Answers:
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
        ranking = Ranking(ranking.only(ranking.order), np.argsort(np.argsort(ranking.order)))
    relation = answers_relation(search, ranking)
    account = _account(collector, relation, total, (*remarks, *remarks_on(ranking, collector)))
    return Answers(relation, account, None if search.top else partial(first_screen, ranking))


def _kept(part: Found, keep: str) -> Found:
    if not part.chunk.fillings:
        return part
    graph = Generalisations(part.source, part.chunk)
    stays = (
        graph.closed(part.figure(EXTENT))
        if keep == "closed"
        else graph.minimal()
        if keep == "minimal"
        else graph.maximal()
    )
    return part.take(np.flatnonzero(stays))


def _account(collector: Collector, relation: Relation, total: int | None, remarks: tuple[str, ...]) -> Account:
    search, settings = collector.search, collector.settings
    branch = search.branches[-1]
    defaults = [*branch.defaults, *(f"keep {keep}" for keep in search.keep if search.keep_is_default)]
    use = branch.association
    return Account(
        branch.form,
        tuple(search.holes),
        collector.family,
        settings.correction if holds_a_test(branch.claim) else None,
        settings.alpha,
        total if search.top else None,
        tuple(defaults),
        remarks,
        next((hole.searched for hole in branch.holes.values()), None),
        use and (use.name, sum(bool(context.holes) for context in use.contexts)),
        _reading(branch, relation),
    )


def _reading(branch: Branch, relation: Relation) -> Callable[[int], str] | None:
    """The sentence of each answer that is about sets of attributes."""
    if isinstance(rule := branch.rule, AttributeRule):
        sets, figure = [rule.left.words, rule.right.words], "confidence"
    elif "expected" in branch.figures and isinstance(next(branch.figures["expected"].children()), Pairs):
        sets, figure = (
            [next((node for node in branch.template.walk() if isinstance(node, tree.Attributes)), tree.Attributes(()))],
            "value",
        )
    else:
        return None

    def sentence(row: int) -> str:
        def cell(name: str) -> str:
            return str(relation.column(name).take(slice(row, row + 1)).to_list()[0])

        sides = [
            ", ".join(cell(m.name) if isinstance(m, tree.Hole) else show(m) for m in each.children()) for each in sets
        ]
        return sentences.of_attributes(sides[0], "".join(sides[1:]), float(relation.column(figure).values[row]))

    return sentence
