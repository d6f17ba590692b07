"""Functions of events. All of them are arithmetic on counts."""

from functools import partial, reduce

from pltr.errors import Error
from pltr.plan import definitions, names
from pltr.plan.registry import function
from pltr.plan.scope import Stored
from pltr.plan.terms import Dependence, Figure, Term, apply, conjoin, known
from pltr.plan.values import Value, View
from pltr.syntax import tree
lazy from pltr.plan.binder import Binder

MAX_DEPENDENT_EVENTS = 12


def _among_known(binder: Binder, arguments: tree.Arguments) -> tuple[View, list[Term]]:
    """The rows where what is given is true and no part of an event is unknown, and the events."""
    view, events, given = binder.table(), binder.events(arguments.listed), binder.events(arguments.given)
    binder.found.left_out.append(apply("-", view.count(), view.count(known(*events, *given))))
    return view.changed(condition=conjoin(view.condition, *given, known(*events, *given))), events


@function("count(e...)", "events", "The number of rows where the events are true.", "count(smoker, age > 65)")
def count(binder: Binder, arguments: tree.Arguments) -> Value:
    return binder.table().count(*binder.events(arguments.listed))


@function("support(e...)", "events", "The share of all rows where the events are true.", "support(smoker, age > 65)")
def support(binder: Binder, arguments: tree.Arguments) -> Value:
    if len(arguments.listed) == 1 and _is_rule(binder, arguments.listed[0]):
        return definitions.call_measure(binder, "support", arguments)
    view = binder.table()
    return apply("/", view.count(*binder.events(arguments.listed)), view.count())


def _is_rule(binder: Binder, node: tree.Node) -> bool:
    binder, node = binder.unwrapped(node)
    match node:
        case tree.Binary("=>") | tree.Call(tree.Name("fourfold")) | tree.Formula():
            return True
        case tree.Name():
            return isinstance(names.lookup(binder, node), Stored)
    return False


@function(
    "P(e... | given...)",
    "events",
    "The probability of the events, among the rows where no part of any event is unknown.",
    "P(bp > 140 | smoker)",
)
def probability(binder: Binder, arguments: tree.Arguments) -> Value:
    view, events = _among_known(binder, arguments)
    return apply("/", view.count(*events), view.count())


@function(
    "interest(x... | z)",
    "events",
    "How many times more often the events occur together than if they were independent.",
    "interest(smoker, bp > 140 | age > 40)",
)
def interest(binder: Binder, arguments: tree.Arguments) -> Value:
    view, events = _among_known(binder, arguments)
    joint, *shares = (apply("/", view.count(*some), view.count()) for some in (events, *([e] for e in events)))
    return apply("/", joint, reduce(partial(apply, "*"), shares))


@function(
    "dependent(x, y... | z)",
    "events",
    "The verdict of Pearson's χ² test of k events against mutual independence, at 2^k - k - 1 degrees of freedom.",
    "dependent(smoker, bp > 140)",
)
def dependent(binder: Binder, arguments: tree.Arguments) -> Dependence:
    view, events = _among_known(binder, arguments)
    if len(events) > MAX_DEPENDENT_EVENTS:
        raise Error(f"χ² takes at most {MAX_DEPENDENT_EVENTS} events", "k events have 2^k cells")
    subsets = ([event for i, event in enumerate(events) if s >> i & 1] for s in range(2 ** len(events)))
    return Dependence(tuple(view.count(*subset) for subset in subsets))


@function("chi2(x, y... | z)", "events", "The statistic of dependent.", "chi2(smoker, bp > 140)")
def chi2(binder: Binder, arguments: tree.Arguments) -> Value:
    return Figure("statistic", dependent(binder, arguments))


@function("chi2_p(x, y... | z)", "events", "The p of dependent, as a plain number.", "chi2_p(smoker, bp > 140)")
def chi2_p(binder: Binder, arguments: tree.Arguments) -> Value:
    return Figure("p", dependent(binder, arguments))
