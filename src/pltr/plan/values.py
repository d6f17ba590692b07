"""What an expression can stand for, beside a term."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from pltr.errors import Error
from pltr.plan.terms import ALWAYS, Field, Rows, Term, Terms, apply, conjoin, count, known
from pltr.syntax import tree
from pltr.tables.column import Kind
from pltr.tables.relation import Relation

CELLS = ("f11", "f10", "f01", "f00")
CELL_NAMES = (*CELLS, "n", "f1x", "f0x", "fx1", "fx0", "n_all")


@dataclass(frozen=True, eq=False)
class View:
    """A selection and projection of a table, as terms over that table's own columns."""

    table: Relation
    name: str
    condition: Term = ALWAYS
    computed: Mapping[str, Term] = field(default_factory=dict)
    open: bool = True  # the table's own columns are still there, beside the computed ones
    selections: tuple[tree.Node, ...] = ()  # as written since it was last named, for sentences
    origin: View | None = None  # the named relation that those select from
    added: Mapping[str, Term] = field(default_factory=dict)  # by `[*, ...]` since then; `given` still sees them
    result: Any = None  # the answers that this view shows whole

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.table.names, *self.computed])) if self.open else list(self.computed)

    def __contains__(self, name: str) -> bool:
        return name in self.computed or (self.open and name in self.table)

    def resolve(self, name: str) -> str | None:
        """The column of exactly this name or, failing that, the only one that differs in case."""
        if name in self:
            return name
        names = [*self.names, *(self.table.hidden if self.open else ())]
        for spelling in (str, str.casefold):
            if len(same := [n for n in names if spelling(unicodedata.normalize("NFC", n)) == spelling(name)]) == 1:
                return same[0]
        return None

    def term(self, name: str) -> Term:
        return self.computed.get(name) or Field(name, of_type=self.table.type(name))

    def named(self, name: str) -> Self:
        return replace(self, name=name, selections=(), origin=None, added={})

    def changed(self, **changes: Any) -> Self:
        return replace(self, origin=self.origin or self, result=None, **changes)

    def rows(self, *values: Term, labels: tuple[str, ...] = ()) -> Rows:
        """These values, in the selected rows where none of them is unknown."""
        return Rows(self.table, conjoin(self.condition, known(*values)), values, labels=labels)

    def count(self, *conditions: Term) -> Term:
        return count(self.table, conjoin(self.condition, *conditions))


@dataclass(frozen=True, eq=False)
class Fourfold:
    """A rule's table. One that comes from events remembers them."""

    cells: Mapping[str, Term]
    view: View | None = None
    left: Term = ALWAYS
    right: Term = ALWAYS
    words: tuple[tree.Node, ...] = ()

    @property
    def dropped(self) -> Term:
        return apply("-", self.cells["n_all"], self.cells["n"])

    @classmethod
    def of_cells(cls, f11: Term, f10: Term, f01: Term, f00: Term) -> Self:
        f1x, f0x = apply("+", f11, f10), apply("+", f01, f00)
        n = apply("+", f1x, f0x)
        cells = f11, f10, f01, f00, n, f1x, f0x, apply("+", f11, f01), apply("+", f10, f00), n
        return cls(dict(zip(CELL_NAMES, cells, strict=True)))

    @classmethod
    def of_events(cls, view: View, left: Term, right: Term, words: tuple[tree.Node, ...] = ()) -> Self:
        both_known = known(left, right)
        f11, f1x, fx1, n = (view.count(*events, both_known) for events in ((left, right), (left,), (right,), ()))
        f01, f0x = apply("-", fx1, f11), apply("-", n, f1x)
        cells = f11, apply("-", f1x, f11), f01, apply("-", f0x, f01), n, f1x, f0x, fx1, apply("-", n, fx1), view.count()
        return cls(dict(zip(CELL_NAMES, cells, strict=True)), view, left, right, words)

    @classmethod
    def of_columns(cls, view: View) -> Self:
        """Each row of the view as a table."""
        names = [view.resolve(cell) for cell in CELLS]
        terms = [view.term(name) for name in names if name]
        if len(terms) < len(CELLS) or any(term.type.kind is not Kind.NUMBER for term in terms):
            raise Error(f"{view.name} is no list of four-fold tables", "that takes the number columns f11 f10 f01 f00")
        return cls.of_cells(*terms)


class AttributeSet(NamedTuple):
    members: Terms
    words: tree.Node


class AttributeRule(NamedTuple):
    left: AttributeSet
    right: AttributeSet
    figures: Mapping[str, Term]


class Association(NamedTuple):
    """One use of a `uda`."""

    name: str
    claim: Term
    support: Term
    strength: Term
    view: View
    contexts: Terms
    subjects: Terms
    symmetric: bool
    words: tuple[tuple[tree.Node, ...], tuple[tree.Node, ...]]
    help: str


class Collection(NamedTuple):
    members: tuple[Any, ...]


type Value = Term | str | View | Fourfold | AttributeSet | AttributeRule | Collection


def described(value: Value) -> str:
    """What kind of thing a value is, for a message."""
    if isinstance(value, Term):
        kind = value.type.kind
        return "a condition" if kind is Kind.BOOLEAN else f"an {kind}" if kind is Kind.ORDERED else f"a {kind}"
    kinds = {str: "a text", View: "a relation", AttributeSet: "a set of attributes", Collection: "a set"}
    return kinds.get(type(value), "a rule")
