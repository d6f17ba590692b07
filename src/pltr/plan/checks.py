"""Finds the faults of a definition when it is made, so that they show at their own line."""

from dataclasses import replace

from pltr.errors import Error
from pltr.plan import definitions
from pltr.plan.binder import Binder, Findings, Place, placed
from pltr.plan.floors import bound_of
from pltr.plan.relations import UnknownTable
from pltr.plan.scope import Definition
from pltr.plan.terms import Const, and_parts
from pltr.plan.values import CELL_NAMES, Fourfold, View
from pltr.syntax import tree
from pltr.tables.relation import Relation

_ON_EVENTS = (tree.Name("P"), tree.Name("support"), tree.Name("count"))


def check_definition(binder: Binder, definition: Definition) -> None:
    node, name = definition.node, definition.name
    binder = binder.but(scope=replace(binder.scope, definitions={**binder.scope.definitions, name: definition}))
    if isinstance(node, tree.Measure):
        _check_measure(binder, node)
        return
    _check_head(node.parameters)
    if isinstance(node, tree.Uda):
        _check_uda(binder, definition)
        return
    for part in node.body.walk():  # its other names may be columns, which are looked up where it is used
        if isinstance(part, tree.Call) and part.callee == tree.Name(name):
            raise Error(f"{name} is defined by itself", "there is no recursion", part.span)


def _check_measure(binder: Binder, node: tree.Measure) -> None:
    if node.name in CELL_NAMES:
        raise Error(f"{node.name} is a part of the four-fold table", "choose another name")
    try:
        definitions.measure(binder, node.name, Fourfold.of_cells(*[Const(1)] * 4))
    except Error:
        for part in node.body.walk():
            if isinstance(part, tree.Call) and part.callee in _ON_EVENTS:
                hint = "write it on the cells: P(x | z) is f11 / f1x, P(z) is f1x / n and P(x) is fx1 / n"
                raise Error("a measure has a four-fold table, and no events", hint, part.span) from None
        raise


def _check_head(head: tree.Arguments) -> None:
    seen: set[str] = set()
    for part in head.listed, head.given, head.subjects, head.options:
        for node in part:
            name = node.name if isinstance(node, tree.Option) else definitions.parameter_name(node)
            if name in seen:
                raise Error(f"two parameters are called {name}", span=node.span)
            if isinstance(node, tree.Spread) and node is not part[-1]:
                raise Error(f"{name}... must come last in its list", span=node.span)
            seen.add(name)


def _check_bounds(trial: Binder, uda: tree.Uda) -> None:
    use = trial.found.associations[-1]
    for node, claim in (uda.strength, use.strength), (uda.support, use.claim):
        with placed(node):
            for part in and_parts(claim):
                bound_of(trial, part)


def _check_uda(binder: Binder, definition: Definition) -> None:
    """Binds one use of it, with a hole for each event, in each loaded table until one fits."""
    head: tree.Arguments = definition.node.parameters
    if not head.subjects or head.given:
        raise Error(f"{definition.name} has no subjects", "a head is name(contexts -> subjects)", head.span)

    def holes(part: tree.Nodes) -> tree.Nodes:
        names = [(definitions.parameter_name(node), isinstance(node, tree.Spread)) for node in part]
        return tuple(tree.Hole(f"{name}{i or ''}") for name, several in names for i in range(1 + several))

    use = tree.Arguments(holes(head.listed), subjects=holes(head.subjects))
    tables = [view for name, view in binder.scope.tables().items() if name in binder.scope.loaded]
    errors = []
    for view in tables or [View(Relation({}, 0), definition.name)]:
        trial = binder.but(place=Place(use, view), found=Findings(searching=True))
        try:
            definitions.call(trial, definition, use)
            _check_bounds(trial, definition.node)
        except UnknownTable:
            return  # it may be loaded before the first use
        except Error as fault:
            errors.append(fault)
        else:
            return
    error = errors[0]
    if error.span and " has no column " in error.message:
        events = ", ".join(definitions.parameter_name(node) for node in (*head.listed, *head.subjects))
        raise Error(f"{error.span.text} is no event of {definition.name}", f"its events are {events}", error.span)
    raise error
