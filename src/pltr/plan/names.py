"""What a name means: a parameter, a column, a figure, a value or a measure."""

import re
from itertools import islice
from typing import Any

from pltr.errors import Error, nearest, suggest
from pltr.plan.registry import FUNCTIONS
from pltr.plan.scope import Deferred, Stored, library
from pltr.plan.terms import ALWAYS, GAP, NEVER, Term
from pltr.plan.values import CELLS, Fourfold, Value, View
from pltr.syntax import tree
from pltr.syntax.printer import column, show
from pltr.words import quote
lazy from pltr.plan.binder import Binder
lazy from pltr.plan.definitions import measure  # measures are bound through names, and names through measures

_CONSTANTS = {"missing": GAP, "True": ALWAYS, "TRUE": ALWAYS, "False": NEVER, "FALSE": NEVER}


class FreeName(Error):
    """A name outside any relation that only a column could explain."""


def lookup(binder: Binder, node: tree.Name) -> Any:
    """What the name was given to stand for, unless a column or a figure has the better claim."""
    name, view = node.name, binder.rows
    if name in binder.locals and not node.quoted:
        return binder.locals[name]
    taken = name in (binder.figures if view is None else view)
    if node.quoted or binder.built_in or taken:
        named = None if node.quoted or binder.built_in else binder.scope.values.get(name)
        if taken and named is not None and not isinstance(named, View):
            rival = "a figure of the search" if view is None else f"a column of {view.name}"
            raise Error(f"{name} is both {rival} and a name", f"rename it, or write `{name}` for the first", node.span)
        return binder.figures.get(name) if view is None and not binder.built_in else None
    return binder.scope.get(name)


def resolve(binder: Binder, node: tree.Name) -> Value:
    named, view = lookup(binder, node), binder.rows
    if view and (named is None or isinstance(named, View)) and (name := view.resolve(node.name)):
        binder.found.reads.add(name)
        binder.found.passed_on.discard(name)
        return column_term(view, name)
    match named:
        case Deferred():
            return binder.opened(named).bind(named.node)
        case Stored(Term(), verdict) if view:  # for each row, a named verdict is plainly true or false
            return ALWAYS if verdict else NEVER
        case Stored(meaning):
            return meaning
        case View():
            return binder.relation(node)
        case list():
            raise Error(
                f"{node.name} stands for several events", f"spread it as {node.name}..., or run over it with for"
            )
        case None:
            pass
        case _:
            value: Value = named
            return value
    if not node.quoted:
        if node.name in _CONSTANTS:
            return _CONSTANTS[node.name]
        if (measured := _bare_measure(binder, node.name)) is not None:
            return measured
    raise unknown_column(view, node.name, binder) if view else _unknown_name(binder, node.name)


def column_term(view: View, name: str) -> Term:
    term = view.term(name)
    if (doubt := term.type.doubt) and doubt.blocks == "any use":
        raise Error(doubt.message, doubt.hint)
    return term


def _bare_measure(binder: Binder, name: str) -> Term | None:
    table = binder.fourfold
    if binder.rows:
        table = Fourfold.of_columns(binder.rows) if all(cell in binder.rows for cell in CELLS) else None
    return measure(binder, name, table) if table else None


def unknown_column(view: View, name: str, binder: Binder) -> Error:
    message, columns = f"{view.name} has no column {show(column(name))}", view.names
    if len(same := [other for other in columns if other.casefold() == name.casefold()]) > 1:
        return Error(message, f"it has {' and '.join(same)}; write the one you mean exactly")
    if "-" in name and all(view.resolve(part) or binder.scope.get(part) for part in name.split("-")):
        return Error(message, f"a subtraction takes spaces: {name.replace('-', ' - ')}")
    if not view.open and name in view.table and len(columns) == 1 and columns[0] not in view.table:
        return Error(message, f"[{columns[0]}] kept only that column; rows are selected with parentheses")
    if not view.open and name in view.table:
        return Error(message, f"[...] has dropped it; select the rows first, as in {view.name}(...)[...]")
    if name.lower() in ("na", "nan", "null", "none"):
        return Error(message, "for gaps, write is missing")
    if holders := _with_the_word(name, columns):
        return Error(message, f"did you mean {' or '.join(show(column(other)) for other in holders)}?")
    if match := nearest(name, [*columns, *binder.locals, *binder.scope.values]):
        return Error(message, f"did you mean {show(column(match))}?")
    return Error(message, suggest(name, [show(column(other)) for other in islice(columns, 13)], "columns"))


def _with_the_word(word: str, columns: list[str]) -> list[str]:
    """The first few such as `whole milk` for milk, unless the word looks like a slip of the finger."""
    if nearest(word, columns, 0.8):
        return []
    return list(islice((name for name in columns if word.casefold() in re.split(r"[\W_]+", name.casefold())), 5))


def unquoted_category(term: Term, name: str) -> Error | None:
    if match := nearest(name, term.type.labels, 0.8):
        return Error(f"there is no column {name}", f"a category's value takes quotes: {quote(match)}")
    return None


def _unknown_name(binder: Binder, name: str) -> Error:
    scope = binder.scope
    if name in FUNCTIONS or scope.definition(name):
        return FreeName(f"{name} needs arguments here", f"see help {name}")
    if isinstance(scope.get(name.partition(".")[0]), Stored):
        return Error(f"nothing is called {name}", f"a figure takes brackets: {name.replace('.', '[', 1)}]")
    for table, view in scope.tables().items():
        if name.startswith(f"{table}."):
            return Error(f"nothing is called {name}", f"a column takes brackets: {name.replace('.', '[', 1)}]")
        if found := view.resolve(name):
            written = show(column(found))
            mend = f"use it in {table}[{written}], in {table}(...) or in an event such as P(...)"
            return FreeName(f"{written} is a column of {table}, and stands outside any relation", mend)
    match binder.place.statement:
        case tree.Chain((tree.Name(first), *_), ("=", *_) | ("<",)) if first == name and not nearest(
            name, scope.values
        ):
            return FreeName(f"nothing is called {name}", f"to give the name a value, write let {name} = ...")
    known = [*binder.locals, *binder.figures, *scope.values]
    if binder.fourfold:
        known += [*binder.fourfold.cells, *scope.definitions, *library()]
    if "-" in name and all(part in known for part in name.split("-")):
        return FreeName(f"nothing is called {name}", f"a subtraction takes spaces: {name.replace('-', ' - ')}")
    return FreeName(f"nothing is called {name}", suggest(name, filter(None, known), "names") or f"let {name} = ...")
