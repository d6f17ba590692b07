"""`bins(x, k)` and `cuts(x, ...)`: numbers cut into adjacent ranges."""

from typing import NamedTuple

import numpy as np

from pltr.errors import Error
from pltr.plan import operators
from pltr.plan.registry import FUNCTIONS, function
from pltr.plan.terms import Bucket, Term
from pltr.plan.values import Value, View
from pltr.stats.summaries import Histogram
from pltr.syntax import tree
from pltr.syntax.printer import literal
from pltr.tables.column import Kind
lazy from pltr.plan.binder import Binder

DEFAULT_BINS = 5
MAX_BINS = 1000


class Bins(NamedTuple):
    source: tree.Node
    codes: Bucket

    def run(self, first: int, last: int) -> tree.Node:
        """The condition that holds in the bins from `first` to `last`."""
        edges, term = self.codes.edges, self.codes.operand
        low, high = ("<", "<=") if self.codes.at_edge == "left" else ("<=", "<")
        if first == 0:
            return tree.Chain((self.source, written_value(term, edges[last])), (high,))
        lowest = written_value(term, edges[first - 1])
        if last == len(edges):
            return tree.Chain((self.source, lowest), (operators.MIRRORED[low],))
        return tree.Chain((lowest, self.source, written_value(term, edges[last])), (low, high))


def written_value(term: Term, value: float) -> tree.Node:
    if 0 <= value < len(term.type.levels) and value == int(value):
        return literal(term.type.labels[int(value)])
    return literal(operators.iso_text(value) if term.type.kind is Kind.DATE else value)


def quantile_bins(source: tree.Node, term: Term, histogram: Histogram, k: int) -> Bins:
    """The cuts are the ⌈jn/k⌉-th smallest values, without repeats or the maximum."""
    n = int(histogram.n[0])
    ranks = [-(-j * n // k) for j in range(1, k)]
    positions = np.unique(np.searchsorted(histogram.counts[0].cumsum(), ranks))
    edges = histogram.values[positions[positions < len(histogram.values) - 1]]
    return Bins(source, Bucket(term, tuple(edges.tolist())))


def special_form(inside: Binder, node: tree.Node, *names: str) -> tuple[str, tree.Nodes] | None:
    if isinstance(node, tree.Call) and isinstance(node.callee, tree.Name) and node.callee.name in names:
        try:
            FUNCTIONS[node.callee.name].check(node.arguments)
        except Error as error:
            raise error.at(node.span) from None
        return node.callee.name, node.arguments.listed
    return None


def written_bins(inside: Binder, view: View, node: tree.Node, pooled: Histogram | None = None) -> Bins | None:
    """The bins that a node asks for, if it is `bins(...)` or `cuts(...)`. They cut `pooled`, if given."""
    inside, node = inside.unwrapped(node)
    if not (form := special_form(inside, node, "bins", "cuts")):
        return None
    name, (source, *rest) = form
    term = inside.term(source)
    is_date = term.type.kind is Kind.DATE
    term, spelled = term if is_date else operators.as_number(inside, term, source), inside.spelled(source, alone=True)
    if name == "cuts":
        edges = [operators.microseconds(inside.text(edge)) if is_date else inside.constant(edge) for edge in rest]
        if not np.isfinite(edges).all():
            raise Error("cuts must be finite numbers", span=node.span)
        return Bins(spelled, Bucket(term, tuple(sorted(set(edges))), "right"))
    k = inside.whole_number(rest[0], "the number of bins", 2) if rest else DEFAULT_BINS
    if k > MAX_BINS:
        raise Error(f"there can be at most {MAX_BINS:,} bins", span=node.span)
    return quantile_bins(spelled, term, pooled or inside.host.histogram(view, term, k), k)


def _only_for_items(_binder: Binder, _arguments: tree.Arguments) -> Value:
    raise Error("this makes the items of a search", "it belongs in from {...}; bins and cuts also after given")


_EXAMPLE = "find R(?c)[bp] >*mean R(not ?c)[bp] with ?c from {{{}}}"
for _signature, _help, _source in (
    ("bins(x[, k])", "Runs of k bins with equal numbers of rows. After given, the bins themselves.", "bins(age, 4)"),
    (
        "cuts(x, cut...)",
        "Runs of the bins between your own cuts. After given, the bins themselves.",
        "cuts(bmi, 25, 30)",
    ),
    ("values(x)", "The item x = v for each value, for numbers that are codes.", "values(round(age / 20))"),
    ("subsets(x, k)", "The item x is in {...} for each set of up to k values.", "subsets(region, 2), sex"),
):
    function(_signature, "items", _help, _EXAMPLE.format(_source))(_only_for_items)
