"""The typed tree. Names, definitions and measures are inlined, so a term says all that is to be computed.

Row terms have a value for each row of a table. Summary terms have one for each candidate of a search, and a
formula without holes is a search with one candidate. Arithmetic and logic serve both.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pltr.stats.predicates import Predicate
from pltr.tables.column import BOOLEAN, NUMBER, ColumnType, Kind
from pltr.tables.relation import Relation
from pltr.trees import Tree, compared_values

_TOO_MANY_TO_SORT = 1 << 21  # rows


class Term(Tree):
    """Terms that compute the same are equal, so whatever is keyed by them is computed once."""

    @property
    def type(self) -> ColumnType:
        return NUMBER

    @cached_property
    def holes(self) -> frozenset[str]:
        return frozenset().union(*(child.holes for child in self.children))

    @cached_property
    def awaits_correction(self) -> bool:
        return any(child.awaits_correction for child in self.children)

    @cached_property
    def size(self) -> int:
        return 1 + sum(int(child.size) for child in self.children)

    def _key(self) -> tuple[Any, ...]:
        return self.__class__, *compared_values(self)

    @cached_property
    def _identity(self) -> tuple[Any, ...]:
        return self._key()

    @cached_property
    def _hash(self) -> int:
        return hash(self._identity)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Term) and self._hash == other._hash and self._identity == other._identity
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_hash"}  # it differs between processes


class Condition(Term):
    @property
    def type(self) -> ColumnType:
        return BOOLEAN


@dataclass(frozen=True, eq=False)
class Typed(Term):
    of_type: ColumnType = field(default=NUMBER, compare=False, repr=False, kw_only=True)

    @property
    def type(self) -> ColumnType:
        return self.of_type

    def _key(self) -> tuple[Any, ...]:
        return *super()._key(), self.of_type.kind in (Kind.NUMBER, Kind.DATE)  # equal codes and numbers differ in gaps


type Terms = tuple[Term, ...]


# Arithmetic and logic


@dataclass(frozen=True, eq=False)
class Const(Typed):
    """A number, a date in microseconds, or a category's code."""

    value: float


@dataclass(frozen=True, eq=False)
class Apply(Typed):
    operation: str
    operands: Terms


@dataclass(frozen=True, eq=False)
class Choice(Typed):
    condition: Term
    then: Term
    otherwise: Term


@dataclass(frozen=True, eq=False)
class Compare(Condition):
    operator: str
    left: Term
    right: Term
    exact: bool  # else figures within a relative 1e-12 are equal


@dataclass(frozen=True, eq=False)
class Member(Condition):
    operand: Term
    values: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Missing(Condition):
    operand: Term


@dataclass(frozen=True, eq=False)
class Known(Condition):
    """No part of the operand is unknown."""

    operand: Term


@dataclass(frozen=True, eq=False)
class Not(Condition):
    operand: Term


@dataclass(frozen=True, eq=False)
class And(Condition):
    parts: Terms


@dataclass(frozen=True, eq=False)
class Or(Condition):
    parts: Terms


ALWAYS, NEVER, GAP = And(()), Or(()), Const(float("nan"))


# Row terms


@dataclass(frozen=True, eq=False)
class Field(Typed):
    name: str


@dataclass(frozen=True, eq=False)
class Event(Condition):
    """A hole where a condition, or a set of attributes, belongs."""

    name: str

    @cached_property
    def holes(self) -> frozenset[str]:
        return frozenset([self.name])


@dataclass(frozen=True, eq=False)
class Recode(Typed):
    """A category's codes looked up in a table. Gaps stay gaps."""

    operand: Term
    table: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Bucket(Term):
    """How many edges lie below a value, or with `at_edge` "right", at or below it."""

    operand: Term
    edges: tuple[float, ...]
    at_edge: Literal["left", "right"] = "left"


@dataclass(frozen=True, eq=False)
class RowRank(Term):
    operand: Term
    among: Term


@dataclass(frozen=True, eq=False)
class PythonCall(Term):
    name: str
    function: Callable[..., Any]
    operands: Terms


@dataclass(frozen=True, eq=False)
class Strata(Term):
    """Numbers each row's stratum from 0."""

    number: Term
    count: int


@dataclass(frozen=True, eq=False)
class Falling(Term):
    """An attribute that counts when it falls."""

    operand: Term


# Summary terms


@dataclass(frozen=True, eq=False)
class Rows(Term):
    """The rows of a table where a condition is true, and the values that are read from them."""

    table: Relation
    condition: Term
    values: Terms = ()
    strata: Strata | None = None
    labels: tuple[str, ...] = field(default=(), compare=False)


type SummaryKind = Literal["count", "moments", "co_moments", "shape", "histogram", "extremes", "frame", "rows"]


@dataclass(frozen=True, eq=False)
class Summary(Term):
    """What a counter is asked for. Only a count is itself a number."""

    kind: SummaryKind
    rows: Rows
    bins: int = 0  # if not 0, a histogram may merge values, as long as the cuts of so many equal bins stay exact


@dataclass(frozen=True, eq=False)
class Aggregate(Term):
    name: str  # mean sd sum median min max pearson
    rows: Rows


@dataclass(frozen=True, eq=False)
class Pairs(Term):
    """A count over pairs of rows, one from `first` and one from `second`, for a set of attributes."""

    statistic: Literal["pairs", "expected", "spread", "squared spread"]
    table: Relation
    first: Term
    second: Term
    attributes: Terms
    complete: Terms = ()  # only rows with no gap in these attributes count


@dataclass(frozen=True, eq=False)
class Sides(Term):
    """What a predicate compares. With `mirrored`, the number was written on the left."""

    predicate: Predicate
    left: Rows
    right: Term
    margin: float
    mirrored: bool = False


@dataclass(frozen=True, eq=False)
class Test(Condition):
    """Is the effect above (sign 1) or below the margin? Negation turns the sign, but not the `direction` written."""

    sides: Sides
    sign: int
    direction: int
    operator: str = field(compare=False)
    free_delta: bool = field(compare=False)


@dataclass(frozen=True, eq=False)
class Dependence(Condition):
    """`counts[s]` counts the rows where the events named by the bits of s are true."""

    counts: Terms
    sign: int = 1


@dataclass(frozen=True, eq=False)
class Figure(Term):
    """A figure of a claim, such as `p`, or of a comparison, such as `effect`."""

    name: str
    of: Term


@dataclass(frozen=True, eq=False)
class AdjustedP(Term):
    """Known only when the whole family has been judged."""

    awaits_correction = True


def count(table: Relation, condition: Term) -> Summary:
    return Summary("count", Rows(table, condition))


def histogram(rows: Rows, bins: int = 0) -> Summary:
    """Merging values pays only where they would have to travel, or are very many."""
    is_large = rows.table.is_partitioned or len(rows.table) > _TOO_MANY_TO_SORT
    return Summary("histogram", rows, bins if is_large and not rows.holes else 0)


def apply(operation: str, *operands: Term | float) -> Term:
    return Apply(operation, tuple(each if isinstance(each, Term) else Const(each) for each in operands))


def and_parts(term: Term) -> Terms:
    return term.parts if isinstance(term, And) else (term,)


def conjoin(*terms: Term) -> Term:
    parts = tuple(dict.fromkeys(part for term in terms for part in and_parts(term)))
    return parts[0] if len(parts) == 1 else And(parts)


def disjoin(*terms: Term) -> Term:
    parts = tuple(part for term in terms for part in (term.parts if isinstance(term, Or) else (term,)))
    return parts[0] if len(parts) == 1 else Or(parts)


def known(*terms: Term) -> Term:
    """Known, pushed down to the smallest parts, so that equal sets of rows get equal terms."""
    return conjoin(*(part for term in terms for part in _known_parts(term)))


def _known_parts(term: Term) -> Iterator[Term]:
    match term:
        case And() | Or() | Not() | Compare() | Member():
            for child in term.children:
                yield from _known_parts(child)
        case Missing() | Known():
            return
        case Const(value) if value == value:
            return
        case _:
            yield Known(term)


def fixed_part(condition: Term) -> Term:
    """The condition without what its holes say."""
    return conjoin(*(part for part in and_parts(condition) if not part.holes))


def true_holes(condition: Term) -> frozenset[str]:
    """The holes that are true wherever the condition is."""
    return frozenset(part.name for part in and_parts(condition) if isinstance(part, Event))


def filled(term: Term, events: Mapping[str, Term]) -> Any:
    """The term with other conditions in the place of some holes."""
    if term.holes.isdisjoint(events):
        return term
    if isinstance(term, Event):
        return events[term.name]
    changed = term.map_children(lambda child: filled(child, events))
    if isinstance(changed, Known):
        return known(changed.operand)
    return conjoin(*changed.parts) if isinstance(changed, And) else changed


def fields_of(terms: Iterable[Term]) -> list[str]:
    return list(dict.fromkeys(node.name for term in terms for node in term.walk() if isinstance(node, Field)))


def is_whole(term: Term) -> bool:
    """Whether the value is a count, to be shown as an integer."""
    match term:
        case Const(value):
            return isinstance(value, int)
        case Apply("+" | "-" | "*" | "negate" | "min" | "max" | "abs", operands):
            return all(map(is_whole, operands))
        case Figure(name):
            return name in ("n_left", "n_right", "strata", "strata_dropped")
        case Summary("count") | Pairs("pairs"):
            return True
    return False
