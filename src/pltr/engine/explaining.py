"""`explain`: what a formula or a search will count, and how it will judge."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pltr.engine.judge import summaries_in
from pltr.engine.summarising import Summariser
from pltr.plan.binder import Binder
from pltr.plan.claims import holds_a_test, leaves
from pltr.plan.options import run_using
from pltr.plan.terms import Dependence, Known, Pairs, Rows, Summary, Term, Test, and_parts
from pltr.plan.values import Association, AttributeRule, Fourfold, View, described
from pltr.plan.wording import spoken
from pltr.results.result import Text
from pltr.results.sentences import counted
from pltr.syntax import tree
from pltr.syntax.printer import show
from pltr.tables.relation import Relation

if TYPE_CHECKING:
    from pltr.engine.search.candidates import Candidates

_SUMMARIES = {
    "count": "the number of rows",
    "moments": "the number, sum and sum of squares",
    "co_moments": "the sums of squares and products",
    "histogram": "how often each value occurs",
    "extremes": "the least and the greatest",
    "rows": "all the values",
}
_MOST_LINES = 12
Section = tuple[str, list[str]]


def explain(binder: Binder, node: tree.Node) -> Text:
    sections = _of_search(binder, node) if isinstance(node, tree.Find) else _of_formula(binder, node)
    lines = [show(binder.spelled(node))]
    for title, entries in sections:
        more = [f"and {len(entries) - _MOST_LINES} more"] * (len(entries) > _MOST_LINES)
        lines += [f"{title if i == 0 else '':<10}{entry}" for i, entry in enumerate([*entries[:_MOST_LINES], *more])]
    return Text("\n".join(lines))


def _of_formula(binder: Binder, node: tree.Node) -> Iterator[Section]:
    value = binder.bind(node)
    if isinstance(value, View):
        yield "Select", [f"{spoken(value.condition)}, of {_table(value.table)}"]
        yield "Project", [f"{name} = {spoken(term)}" for name, term in value.computed.items()]
        return
    terms = (
        value.cells.values()
        if isinstance(value, Fourfold)
        else value.figures.values()
        if isinstance(value, AttributeRule)
        else [value]
    )
    claims = [term for term in terms if isinstance(term, Term)]
    summaries = dict.fromkeys(summary for term in claims for summary in summaries_in(term))
    yield "Count", [*map(_summary, summaries), *_pairs(claims)]
    yield (
        "Passes",
        [f"one over {_table(table)}" for table in dict.fromkeys(summary.rows.table for summary in summaries)],
    )
    yield "Judge", [line for term in claims for line in _tests(term)] or [f"arithmetic, which gives {described(value)}"]
    yield "Contexts", [_individual_contexts(use) for use in binder.found.associations]


def _of_search(binder: Binder, node: tree.Find) -> Iterator[Section]:
    from pltr.engine.catalogue import Catalogue  # only a search pays for loading the kernels
    from pltr.engine.counter import ItemCounter
    from pltr.engine.search.candidates import Candidates
    from pltr.plan.search import plan_search

    run = run_using(binder, node.options)
    search = plan_search(binder.but(host=type(binder.host)(run)), node)  # type: ignore[call-arg]
    branch = search.branches[0]
    source = Candidates(branch, ItemCounter(Catalogue(branch), Summariser(run)))
    if len(search.branches) > 1:
        first = ", ".join(f"?{name} = {text}" for name, text in branch.columns.items())
        yield (
            "Branches",
            [f"{len(search.branches):,} searches as one family; this is the first{f', {first}' * bool(first)}"],
        )
    allowed = source.catalogue.allowed
    yield (
        "Holes",
        [
            f"?{name}: {hole.least}{f' to {hole.most}' * (hole.most > hole.least)} of {counted(int(allowed[name].sum()), 'item')}"
            for name, hole in branch.holes.items()
        ],
    )
    yield "Generate", list(_generators(source))
    shown = [branch.claim, branch.where, *(branch.figures.values() if branch.rule else ())]
    summaries = dict.fromkeys([*source.summaries, *(s for term in shown[1:] for s in summaries_in(term) if s.holes)])
    yield "Count", [*(f"{_summary(summary)}: {_tier(source, summary)}" for summary in summaries), *_pairs(shown)]
    yield "Judge", list(_tests(branch.claim))
    yield "Contexts", [_individual_contexts(branch.association)] if branch.association else []
    if holds_a_test(branch.claim):
        family = "the product of the events that reach the floor alone" if branch.own_floors else "every candidate"
        yield (
            "Correct",
            [f"{run.settings.correction} on the guarded p, over {family}" if branch.corrected else "nothing"],
        )
    yield "Keep", [", ".join([*(search.keep or ["all"]), *([f"then the top {search.top:,}"] if search.top else [])])]
    yield "Defaults", ["; ".join(branch.defaults)] if branch.defaults else []


def _generators(source: "Candidates") -> Iterator[str]:
    for holes, floor in source.blocks:
        names = " and ".join(f"?{hole.name}" for hole in holes)
        way = f"split each frequent set into {names}" if len(holes) > 1 else f"grow {names} item by item"
        yield f"{way}, while {counted(floor.count, 'row')} or more have it" + f", among {spoken(floor.within)}" * bool(
            and_parts(floor.within)
        )
    if len(source.blocks) > 1:
        shared = frozenset.intersection(*(block.floor.holes for block in source.blocks))
        yield f"join those that agree in ?{' and ?'.join(sorted(shared))}" if shared else "pair each with each"
    if source.attribute_sets.holes:
        yield "grow sets of attributes, subsets first, while they reach the floor"


def _tier(source: "Candidates", summary: Summary) -> str:
    if source.counter.channels(summary) is None:
        return "gathered from each candidate's rows"
    monomials = source.counter.polynomial(summary.rows.table, summary.rows.condition) or {}
    made = [(block.floor.holes, source.counted(block.floor).mask) for block in source.blocks]
    is_made = all(
        not m.known and (not m.true or any(m.true <= holes and m.fixed == mask for holes, mask in made))
        for m in monomials
    )
    return "looked up" if is_made and summary.kind == "count" and not summary.rows.strata else "counted in batches"


def _summary(summary: Summary) -> str:
    rows = summary.rows
    of = f" of {' and '.join(map(spoken, rows.values))}" if rows.values else ""
    where = f" where {spoken(rows.condition)}" if and_parts(rows.condition) else ""
    return f"{_SUMMARIES[summary.kind]}{of}{where}" + (f", in {rows.strata.count:,} strata" if rows.strata else "")


def _pairs(terms: list[Term]) -> Iterator[str]:
    for pairs in dict.fromkeys(node for term in terms for node in term.walk() if isinstance(node, Pairs)):
        what = "the spread of each row's ranks in" if "spread" in pairs.statistic else "the pairs of rows that follow"
        yield f"{what} [{', '.join(map(spoken, pairs.attributes))}]" + ", each on its own" * (
            pairs.statistic == "expected"
        )


def _table(table: Relation) -> str:
    return "the table's partitions" if table.is_partitioned else counted(len(table), "row")


def _tests(claim: Term) -> Iterator[str]:
    for leaf in leaves(claim):
        if isinstance(leaf, Test):
            sides = leaf.sides
            how = (
                "against a number"
                if not isinstance(sides.right, Rows)
                else "within strata"
                if sides.left.strata
                else sides.predicate.method
            )
            yield f"{sides.predicate.name} ({how}): is the effect {'above' if leaf.sign > 0 else 'below'} {sides.margin:g}?"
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
