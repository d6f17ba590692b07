"""`explain`: what a formula or a search will count, and how it will judge."""

from collections.abc import Iterable, Iterator, Sequence

from pltr.engine.host import DataHost
from pltr.engine.judge import summaries_in
from pltr.engine.rows.summarising import Summariser
from pltr.plan.binder import Binder
from pltr.plan.branches import Branch
from pltr.plan.claims import leaves, tests_of
from pltr.plan.options import run_using
from pltr.plan.search import plan_search
from pltr.plan.terms import Dependence, Known, Pairs, Rows, Summary, Term, Test, and_parts
from pltr.plan.values import Association, AttributeRule, Fourfold, View, described
from pltr.plan.wording import spoken
from pltr.results.result import Text
from pltr.results.sentences import percent
from pltr.syntax import tree
from pltr.syntax.printer import show
from pltr.tables.partitioned import Partitioned
from pltr.tables.relation import Relation
from pltr.words import counted
lazy from pltr.engine.items.catalogue import Catalogue  # only a search pays for loading the kernels
lazy from pltr.engine.search.candidates import Candidates

_SUMMARIES = {
    "count": "the number of rows",
    "moments": "the number, sum and sum of squares",
    "co_moments": "the sums of squares and products",
    "histogram": "how often each value occurs",
    "extremes": "the least and the greatest",
    "rows": "all the values",
}
_MOST_LINES = 12


def explain(binder: Binder, node: tree.Node) -> Text:
    sections = _of_search(binder, node) if isinstance(node, tree.Find) else _of_formula(binder, node)
    lines = [show(binder.spelled(node))]
    for title, section in sections.items():
        entries = list(section)
        if len(entries) > _MOST_LINES + 1:
            entries[_MOST_LINES:] = [f"and {len(entries) - _MOST_LINES:,} more"]
        lines += [f"{'' if i else title:<10}{entry}" for i, entry in enumerate(entries)]
    return Text("\n".join(lines))


def _of_formula(binder: Binder, node: tree.Node) -> dict[str, Iterable[str]]:
    match value := binder.bind(node):
        case View():
            return {
                "Select": [f"{spoken(value.condition)}, of {_table(value.table)}"],
                "Project": [f"{name} = {spoken(term)}" for name, term in value.computed.items()],
            }
        case Fourfold(cells=parts) | AttributeRule(figures=parts):
            terms = list(parts.values())
        case _:
            terms = [value] if isinstance(value, Term) else []
    summaries = dict.fromkeys(summary for term in terms for summary in summaries_in(term))
    return {
        "Count": [*map(_summary, summaries), *_pairs(terms)],
        "Passes": [_pass(table) for table in dict.fromkeys(summary.rows.table for summary in summaries)],
        "Judge": [line for term in terms for line in _tests(term)] or [f"arithmetic, which gives {described(value)}"],
        "Contexts": map(_individual_contexts, binder.found.associations),
    }


def _of_search(binder: Binder, node: tree.Find) -> dict[str, Iterable[str]]:
    run = run_using(binder, node.options)
    search = plan_search(binder.but(host=DataHost(run)), node)
    branch, correction = search.branches[0], run.settings.correction
    source = Candidates(branch, Catalogue(branch), Summariser(run))
    judged = [branch.where, *(branch.figures.values() if branch.rule else ())]
    summaries = dict.fromkeys([*source.summaries, *(s for term in judged for s in summaries_in(term) if s.holes)])
    share = run.settings.holdout
    family = "the product of the events that reach the floor alone" if branch.own_floors else "every candidate"
    kept = ", ".join(search.keep or ["all"]) + (f", then the top {search.top:,}" if search.top else "")
    return {
        "Branches": _branches(search.branches),
        "Holes": _holes(source),
        "Generate": _generators(source),
        "Count": [*(f"{_summary(s)}: {_tier(source, s)}" for s in summaries), *_pairs([branch.claim, *judged])],
        "Passes": _passes(source),
        "Scan": _scans(source),
        "Judge": _tests(branch.claim),
        "Contexts": [_individual_contexts(branch.association)] if branch.association else [],
        "Correct": [f"{correction} on the guarded p, over {family}"] if branch.corrected else [],
        "Keep": [kept],
        "Confirm": [f"on a random {percent(share)} of the rows, which the search leaves out"] if share else [],
        "Defaults": ["; ".join(branch.defaults)] if branch.defaults else [],
    }


def _branches(branches: Sequence[Branch]) -> Iterator[str]:
    if len(branches) > 1:
        first = "".join(f", ?{name} = {text}" for name, text in branches[0].columns.items())
        yield f"{len(branches):,} as one family; this is the first{first}"


def _scans(source: Candidates) -> Iterator[str]:
    if tests_of(source.branch.claim) and not source.summaries and source.branch.holes:
        yield "the rows in the order of their values, for ranks and medians"


def _holes(source: Candidates) -> Iterator[str]:
    for name, hole in source.branch.holes.items():
        sizes = f"{hole.least} to {hole.most}" if hole.most > hole.least else hole.least
        yield f"?{name}: {sizes} of {counted(int(source.catalogue.allowed[name].sum()), 'item')}"


def _generators(source: Candidates) -> Iterator[str]:
    for holes, floor in source.blocks:
        names = " and ".join(f"?{hole.name}" for hole in holes)
        way = f"split each frequent set into {names}" if len(holes) > 1 else f"grow {names} item by item"
        yield f"{way}, down to {counted(floor.least, 'row')}{_where(floor.within)}"
    if len(source.blocks) > 1:
        shared = frozenset.intersection(*(block.floor.holes for block in source.blocks))
        yield f"join those that agree in ?{' and ?'.join(sorted(shared))}" if shared else "pair each with each"
    if source.attribute_sets.holes:
        yield "grow sets of attributes, subsets first, while they reach the floor"


def _pass(table: Relation) -> str:
    further = "; histograms take two more, and what needs the rows gathers its columns within max_gather"
    return f"one over {_table(table)}{further if table.is_partitioned else ''}"


def _passes(source: Candidates) -> Iterator[str]:
    for table in dict.fromkeys(hole.searched.table for hole in source.branch.holes.values()):
        if table.is_partitioned:
            yield f"over {_table(table)}: two for the items, then one for each size and each further batch"
            yield f"what does not add up gathers its columns, up to max_gather = {source.run.settings.max_gather:,}"


def _tier(source: Candidates, summary: Summary) -> str:
    if source.planner.channels(summary) is None:
        return "gathered from each candidate's rows"
    made = [(block.floor.holes, source.floor_channels(block.floor).mask) for block in source.blocks]
    is_made = all(
        not part.known and (not part.true or any(part.true <= holes and part.fixed == mask for holes, mask in made))
        for part in source.planner.polynomial(summary.rows.table, summary.rows.condition) or ()
    )
    return "looked up" if is_made and summary.kind == "count" and not summary.rows.strata else "counted in batches"


def _where(condition: Term) -> str:
    return f" where {spoken(condition)}" if and_parts(condition) else ""


def _summary(summary: Summary) -> str:
    rows = summary.rows
    of = f" of {' and '.join(map(spoken, rows.values))}" if rows.values else ""
    strata = f", in {rows.strata.count:,} strata" if rows.strata else ""
    return f"{_SUMMARIES[summary.kind]}{of}{_where(rows.condition)}{strata}"


def _pairs(terms: list[Term]) -> Iterator[str]:
    for pairs in dict.fromkeys(node for term in terms for node in term.walk() if isinstance(node, Pairs)):
        what = "the spread of each row's ranks in" if "spread" in pairs.statistic else "the pairs of rows that follow"
        how = ", each on its own" if pairs.statistic == "expected" else ""
        yield f"{what} [{', '.join(map(spoken, pairs.attributes))}]{how}"


def _table(table: Relation) -> str:
    partitions = f" in {counted(len(table.sizes), 'partition')}" if isinstance(table, Partitioned) else ""
    return counted(len(table), "row") + partitions


def _tests(claim: Term) -> Iterator[str]:
    for leaf in leaves(claim):
        if isinstance(leaf, Test):
            sides, predicate = leaf.sides, leaf.sides.predicate
            how = "within strata" if sides.left.strata else predicate.method
            how = how if isinstance(sides.right, Rows) else "against a number"
            yield f"{predicate.name} ({how}): is the effect {'above' if leaf.sign > 0 else 'below'} {sides.margin:g}?"
        elif isinstance(leaf, Dependence):
            yield f"Pearson's χ² of {len(leaf.counts)} cells"


def _individual_contexts(use: Association) -> str:
    counts = [summary.rows.condition for summary in summaries_in(use.strength)]

    def named(condition: Term) -> int:
        nodes = {node for part in and_parts(condition) for node in part.walk() if not isinstance(part, Known)}
        return sum(set(and_parts(context)) <= nodes for context in use.contexts)

    if max(map(named, counts), default=0) <= 1:
        return f"{use.name} keeps to the individual-context assumption: no probability names two contexts"
    return f"{use.name} breaks the individual-context assumption, so what names two contexts is counted anew"
