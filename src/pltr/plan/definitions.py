"""Inlines a `define`, a `measure` or a `uda` where it is used."""

from functools import reduce
from typing import Any

from pltr.errors import Error, suggest
from pltr.plan.scope import Deferred, Definition
from pltr.plan.terms import ALWAYS, Const, Term, apply, conjoin
from pltr.plan.values import Association, AttributeRule, Fourfold, Value
from pltr.syntax import tree
from pltr.syntax.printer import show
lazy from pltr.plan.binder import Binder


def call(binder: Binder, definition: Definition, arguments: tree.Arguments) -> Value:
    if definition.keyword == "measure":
        return call_measure(binder, definition.name, arguments)
    body = _entered(binder, definition, _matched(binder, definition, arguments))
    if definition.keyword == "uda":
        return _association(binder, body, definition, arguments)
    return body.bind(definition.node.body)


def call_measure(binder: Binder, name: str, arguments: tree.Arguments) -> Term:
    listed = arguments.listed
    if len(listed) not in (1, 2) or arguments.given or arguments.subjects or arguments.options:
        raise Error(f"{name} takes two events, or one rule", f"as in {name}(z, x) or {name}(fourfold(15, 5, 75, 5))")
    rule = binder.bind(listed[0]) if len(listed) == 1 else binder.rule(*listed)
    if isinstance(rule, AttributeRule) and name in rule.figures:
        value: Term | None = rule.figures[name]
    elif isinstance(rule, Fourfold):
        value = measure(binder, name, rule)
    else:
        raise binder.mismatch(listed[0], rule, "a rule between two events")
    assert value is not None
    of_whole_table = isinstance(rule, AttributeRule) or rule.view
    return Const(binder.settled(value)) if binder.rows and of_whole_table else value


def measure(binder: Binder, name: str, table: Fourfold) -> Term | None:
    """The cell, margin or measure of this name, if there is one."""
    if name in table.cells:
        return table.cells[name]
    definition = binder.scope.definition(name, built_in=binder.built_in)
    if definition is None or definition.keyword != "measure":
        return None
    return _entered(binder, definition, dict(table.cells)).but(rows=None, fourfold=table).number(definition.node.body)


def _entered(binder: Binder, definition: Definition, names: dict[str, Any]) -> Binder:
    if definition in binder.calling:
        raise Error(f"{definition.name} is defined by itself", "there is no recursion")
    names[""] = (*binder.calling, definition)  # under a name that no text can spell, so that arguments carry it
    return binder.opened(Deferred(definition.node, names, definition.span.source.built_in))


def _matched(binder: Binder, definition: Definition, arguments: tree.Arguments) -> dict[str, Any]:
    parameters: tree.Arguments = definition.node.parameters
    head = show(tree.Call(tree.Name(definition.name), parameters))
    names: dict[str, Any] = {}
    for part, what in ("listed", "arguments"), ("given", "events after |"), ("subjects", "subjects after ->"):
        wanted, passed = getattr(parameters, part), [binder.deferred(node) for node in getattr(arguments, part)]
        if definition.keyword == "uda" and part == "listed":
            what = "contexts before ->"
        several = bool(wanted) and isinstance(wanted[-1], tree.Spread)
        if len(passed) <= len(wanted) if several else len(passed) != len(wanted):
            number = f"at least {len(wanted) + 1}" if several else len(wanted)
            raise Error(f"the number of {what} must be {number}, but it is {len(passed)}", f"the form is {head}")
        for i, parameter in enumerate(wanted):
            if isinstance(parameter, tree.Spread):
                names[parameter_name(parameter)] = passed[i:]
            else:
                names[parameter_name(parameter)] = passed[i]
    options = {option.name: option for option in parameters.options}
    for option in parameters.options:
        names[option.name] = Deferred(option.value, {**names, "": (*binder.calling, definition)}, binder.built_in)
        if chosen := next((given for given in arguments.options if given.name == option.name), None):
            names[option.name] = binder.deferred(chosen.value)
    for option in arguments.options:
        if option.name not in options:
            hint = suggest(option.name, options, "parameters") or f"the form is {head}"
            raise Error(f"{definition.name} has no parameter {option.name}", hint, option.span)
    return names


def parameter_name(node: tree.Node) -> str:
    name = node.operand if isinstance(node, tree.Spread) else node
    if not isinstance(name, tree.Name):
        raise Error(f"{show(node)} is no parameter's name", "parameters with a default follow a ;", node.span)
    return name.name


def _association(binder: Binder, body: Binder, definition: Definition, arguments: tree.Arguments) -> Term:
    if binder.rows:
        raise Error(f"{definition.name} cannot be a condition on rows", "it gives one verdict for a whole relation")
    uda: tree.Uda = definition.node
    view = binder.table()
    contexts, subjects = binder.events(arguments.listed), binder.events(arguments.subjects)
    binder.default_to_single(*subjects, *(contexts if sum(bool(context.holes) for context in contexts) > 1 else ()))
    supports = [apply("/", view.count(context, *subjects), view.count()) for context in contexts or [ALWAYS]]
    floors = [body.but(locals={**body.locals, "support": support}).condition(uda.support) for support in supports]
    support = reduce(lambda a, b: apply("min", a, b), supports)
    strength = body.but(locals={**body.locals, "support": support}, fourfold=None).condition(uda.strength)
    claim = conjoin(*floors, strength)
    words = tuple(map(binder.spelled, arguments.listed)), tuple(map(binder.spelled, arguments.subjects))
    binder.found.associations.append(
        Association(
            uda.name,
            claim,
            support,
            strength,
            view,
            tuple(contexts),
            tuple(subjects),
            uda.symmetric,
            words,
            definition.help,
        )
    )
    return claim
