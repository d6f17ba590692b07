"""Binds `f(...)`: a selection, a built-in function, a definition or a function from Python."""

from dataclasses import replace

from pltr.errors import Error, nearest
from pltr.plan import attributes, definitions, events, relations, row_functions, summaries  # noqa: F401  they register
from pltr.plan.registry import FUNCTIONS
from pltr.plan.scope import Deferred, Stored, library
from pltr.plan.terms import Const, PythonCall, Term
from pltr.plan.values import CELL_NAMES, Value, View
from pltr.syntax import tree
from pltr.tables.column import Kind
lazy from pltr.plan.binder import Binder

_WHOLE_TABLE = ("summaries", "events", "attributes")
_FUNCTIONS_MEANT = {"avg": "mean", "average": "mean", "len": "rows", "cor": "pearson", "corr": "pearson", "ln": "log"}
_STATEMENTS_MEANT = {
    **dict.fromkeys(("head", "print", "view"), "a table's name alone shows its first rows"),
    **dict.fromkeys(("summary", "summarize", "summarise", "str", "names", "colnames"), "write describe R"),
}


def bind(binder: Binder, node: tree.Call) -> Value:
    binder, arguments = _expanded(binder, node.arguments)
    callee, scope = node.callee, binder.scope
    if not isinstance(callee, tree.Name) or _selects(binder, callee.name, arguments):
        return relations.select(binder, binder.relation(callee), arguments)
    name = callee.name
    if name in scope.functions and not binder.built_in:
        if not arguments.listed or arguments.given or arguments.subjects or arguments.options:
            raise Error(f"{name} is from Python, and takes only a list of values", f"as in {name}(x, y)")
        values = (relations.column_of(binder.but(takes=""), argument) for argument in arguments.listed)
        return PythonCall(name, scope.functions[name], tuple(values))
    own = None if binder.built_in else scope.definitions.get(name)
    if own is None and (function := FUNCTIONS.get(name)):
        function.check(arguments)
        value = function.bind(binder, arguments)
        if binder.rows and function.group in _WHOLE_TABLE and isinstance(value, Term):
            return _inside_rows(binder, value)
        return value
    if definition := own or library().get(name):
        return definitions.call(binder, definition, arguments)
    if name in CELL_NAMES:
        return definitions.call_measure(binder, name, arguments)
    if not binder.redirect and (mend := _STATEMENTS_MEANT.get(name.lower())):
        raise Error(f"there is no function or table {name}", mend, callee.span)
    if binder.redirect or not (
        match := _FUNCTIONS_MEANT.get(name.lower())
        or nearest(name, [*FUNCTIONS, *scope.functions, *scope.definitions, *library()], 0.7)
    ):
        return relations.select(binder, binder.relation(callee), arguments)
    raise Error(f"there is no function or table {name}", f"did you mean {match}?", callee.span)


def _selects(binder: Binder, name: str, arguments: tree.Arguments) -> bool:
    if isinstance(binder.locals.get(name), Deferred):
        return True
    if binder.built_in or not isinstance(binder.scope.get(name), View | Stored):
        return False
    # A table may be called P, or ranks: the function is meant if the arguments could be no condition.
    is_function = name in FUNCTIONS or binder.scope.definition(name)
    return not is_function or not (
        arguments.given or arguments.subjects or any(relations.is_relation(binder, node) for node in arguments.listed)
    )


def _inside_rows(binder: Binder, term: Term) -> Term:
    """A figure of a whole table is a constant for each row."""
    if term.type.kind is Kind.BOOLEAN:
        raise Error("a test cannot be a condition on rows", "it gives one verdict for a whole relation")
    return Const(binder.settled(term), of_type=term.type)


def _expanded(binder: Binder, arguments: tree.Arguments) -> tuple[Binder, tree.Arguments]:
    """Writes out `x...` and `... for e in x`, as names that no text can spell."""
    lists = {"listed": arguments.listed, "given": arguments.given, "subjects": arguments.subjects}
    if not any(isinstance(node, tree.Spread | tree.Generator) for nodes in lists.values() for node in nodes):
        return binder, arguments
    names = dict(binder.locals)

    def written_out(node: tree.Node) -> list[tree.Node]:
        match node:
            case tree.Spread(operand):
                members = _members(binder, operand)
            case tree.Generator(body, variable, over):
                members = [
                    binder.but(locals={**binder.locals, variable: each}).deferred(body)
                    for each in _members(binder, over)
                ]
            case _:
                return [node]
        fresh = {f" {len(names) + i}": member for i, member in enumerate(members)}
        names.update(fresh)
        return [tree.Name(name, span=node.span) for name in fresh]

    expanded = {key: tuple(each for node in nodes for each in written_out(node)) for key, nodes in lists.items()}
    return binder.but(locals=names), replace(arguments, **expanded)  # type: ignore[arg-type]


def _members(binder: Binder, node: tree.Node) -> list[Deferred]:
    if isinstance(node, tree.Name) and isinstance(several := binder.locals.get(node.name), list):
        return several
    binder, node = binder.unwrapped(node)
    if isinstance(node, tree.Collection):
        return [binder.deferred(member) for member in node.members]
    raise Error("this stands for one thing, not several", "a head declares several as x...", node.span)
