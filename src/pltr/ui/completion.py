"""What can be typed next: a function of the text before the cursor and of the names in a session."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from pltr.plan.branches import KEEPS
from pltr.plan.claims import CLAIM_FIGURES, SIDE_FIGURES
from pltr.plan.registry import FUNCTIONS
from pltr.plan.scope import Scope, library
from pltr.plan.values import CELL_NAMES, View
from pltr.render.help import topic_names
from pltr.settings import SETTING_CHOICES, SETTING_NAMES
from pltr.syntax.printer import column, show
from pltr.tables.options import READ_OPTIONS, WRITE_OPTIONS
from pltr.ui.tokens import CLOSING, KEYWORD, OPEN_QUOTE, OPENING, Lexeme, Scan, keywords, scan
from pltr.words import quote

MOST_SUGGESTIONS = 300
_WORD_AT_END = re.compile(r"(?<![\w?])\??(?:[^\W\d][\w.-]*)?\Z")
_PATH_WORDS = {("load", "from"), ("save", "to"), ("plot", "to"), ("include", "include")}
_OPTIONS = {"load": READ_OPTIONS, "save": WRITE_OPTIONS}
_CLAUSES = ("with", "where", "keep", "show", "top", "by", "using", "set", "given")


class Suggestion(NamedTuple):
    text: str
    replaces: int  # so many characters before the cursor
    kind: str


class Offer(NamedTuple):
    name: str  # what the typed letters are held against
    text: str
    kind: str


def complete(before: str, scope: Scope, folder: Path = Path()) -> list[Suggestion]:
    """Only a path looks beyond the names, at the files in `folder`."""
    last = next(reversed(scan(before).lexemes), Lexeme("", "", 0))
    if last.kind == "COMMENT":
        return []
    word = _WORD_AT_END.search(before)
    typed = last.text if last.kind == OPEN_QUOTE else word[0] if word else ""
    context = scan(before[: len(before) - len(typed)])
    if last.kind == OPEN_QUOTE:
        start, offers = typed[1:], _in_quotes(context.statement, typed[0], typed[1:], scope, folder)
    else:
        start, offers = typed, _offers(context, typed, scope) if word else ()
    fitting = (offer for offer in offers if offer.name.casefold().startswith(start.casefold()))
    found: dict[str, Suggestion] = {}
    for offer in islice(fitting, MOST_SUGGESTIONS):
        found.setdefault(offer.text, Suggestion(offer.text, len(typed), offer.kind))
    return list(found.values())


def _plain(names: Iterable[str], kind: str, after: str = "") -> Iterator[Offer]:
    return (Offer(name, name + after, kind) for name in names)


def _offers(context: Scan, typed: str, scope: Scope) -> Iterable[Offer]:
    statement = context.statement
    first, last = (statement[0].text, statement[-1]) if statement else ("", Lexeme("", "", 0))
    clause = next((each.text for each in reversed(statement) if each.kind == KEYWORD and each.text in _CLAUSES), "")
    starts_an_entry = last.text in (clause, ",")
    if typed.startswith("?"):
        return _plain((each.text for each in statement if each.kind == "HOLE"), "hole")
    if last.kind == "PREDICATE" and last == context.lexemes[-1]:
        return _plain(sorted({predicate.name for predicate in scope.predicates.values()}), "predicate")
    if (first, len(statement)) == ("help", 1):
        return _plain(topic_names(scope), "topic")
    if clause == "keep" and starts_an_entry:
        return _plain(KEEPS, "keep")
    if clause in ("set", "using") and starts_an_entry:
        return _plain(_OPTIONS.get(first, SETTING_NAMES), "setting", " = ")
    values = list(_values(statement, '"', scope))
    if values and not typed:
        return values
    expected = _expected(context)
    words = _plain(sorted(word for terminal, word in keywords().items() if terminal in expected), "keyword")
    is_new_name = last.kind == KEYWORD and last.text in ("let", "load", "define", "measure", "uda", "as")
    if "NAME" not in expected or is_new_name:
        return words
    has_figures = first == "measure" or (clause in ("where", "show", "by") and first != "describe")
    return chain(values, _names(statement, has_figures, scope), words, _callables(scope))


def _expected(context: Scan) -> set[str]:
    """After a mistake nothing is known, and so anything may come."""
    return context.parser.accepts() if context.parser else {"NAME", *keywords()}


def _names(statement: list[Lexeme], has_figures: bool, scope: Scope) -> Iterator[Offer]:
    tables, owner = scope.tables(), _owner(statement, scope)
    if has_figures and owner is None:
        is_rule = statement[0].text == "measure" or any(each.kind == "IMPLIES" for each in statement)
        measures = [name for name, each in (library() | scope.definitions).items() if each.keyword == "measure"]
        yield from _plain(CELL_NAMES if is_rule else [*SIDE_FIGURES, *CLAIM_FIGURES, "p_adj"], "figure")
        yield from _plain(measures if is_rule else (), "measure")
    if owner is None:
        yield from _plain(tables, "table")
    yield from _columns(statement, scope)
    yield from _plain((name for name in scope.values if name not in tables), "name")


def _callables(scope: Scope) -> Iterator[Offer]:
    yield from _plain(sorted([*FUNCTIONS, *scope.functions]), "function", "(")
    for name, definition in sorted((library() | scope.definitions).items()):
        yield Offer(name, f"{name}(", "function" if definition.keyword == "define" else definition.keyword)


def _owner(statement: list[Lexeme], scope: Scope) -> View | None:
    """The table whose selection or projection the cursor is in."""
    tables = scope.tables()
    owners: list[View | None] = [None]
    just_before: View | None = None
    for lexeme in statement:
        if lexeme.text in OPENING:
            owners.append(just_before or owners[-1])
        closed = owners.pop() if lexeme.text in CLOSING and len(owners) > 1 else None
        just_before = closed or tables.get(lexeme.text)
    return owners[-1]


def _tables_in_reach(statement: list[Lexeme], scope: Scope) -> list[View]:
    tables = scope.tables()
    if owner := _owner(statement, scope):
        return [owner]
    named = [tables[each.text] for each in statement if each.text in tables]
    return named or [view for name, view in tables.items() if name in scope.loaded]


def _columns(statement: list[Lexeme], scope: Scope) -> Iterator[Offer]:
    for view in _tables_in_reach(statement, scope):
        for name in view.names:
            if name.isprintable():
                yield Offer(name, show(column(name)), "column")


def _values(statement: list[Lexeme], mark: str, scope: Scope) -> Iterator[Offer]:
    """The texts that can follow `x =`, `x is in {..., ` or `ordered(x, ..., `."""
    words = [each.text for each in statement if each.kind != "TEXT" and each.text not in (",", "not")]
    last = statement[-1].text if statement else ""
    match words:
        case [*_, name, "=" | "==" | "!=" | "≠" as operator] if last == operator:
            labels: Iterable[str] = SETTING_CHOICES.get(name) or _levels(name, statement, scope)
        case [*_, name, "is", "in", "{"] | [*_, "ordered", "(", name] if last in ("{", ","):
            labels = _levels(name, statement, scope)
        case _:
            labels = ()
    return (Offer(label, quote(label, mark), "value") for label in labels if label.isprintable())


def _levels(written: str, statement: list[Lexeme], scope: Scope) -> Iterator[str]:
    name = written[1:-1].replace("``", "`") if written.startswith("`") else written
    for view in _tables_in_reach(statement, scope):
        if found := view.resolve(name):
            yield from view.term(found).type.labels


def _in_quotes(statement: list[Lexeme], mark: str, typed: str, scope: Scope, folder: Path) -> Iterable[Offer]:
    if mark == "`":
        return (offer._replace(text=quote(offer.name, mark)) for offer in _columns(statement, scope))
    mark = mark if mark == "'" else '"'
    if statement and (statement[0].text, statement[-1].text) in _PATH_WORDS:
        return _paths(typed, mark, folder)
    items = (offer for offer in _columns(statement, scope) if offer.text.startswith("`"))  # as in "whole milk" => jam
    return list(_values(statement, mark, scope)) or (item._replace(text=quote(item.name, mark)) for item in items)


def _paths(typed: str, mark: str, folder: Path) -> Iterator[Offer]:
    name = re.split(r"[/\\]", typed)[-1]
    parent = typed.removesuffix(name)
    with suppress(OSError, ValueError):
        for path in sorted((folder / parent).iterdir()):
            if path.name.isprintable() and (name or not path.name.startswith(".")):
                written = parent + path.name
                text = quote(f"{written}/", mark)[:-1] if path.is_dir() else quote(written, mark)
                yield Offer(written, text, "folder" if path.is_dir() else "file")
