"""Gives a syntax tree its meaning: resolves names, checks types, and inlines what was defined."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Protocol

from pltr.errors import Error
from pltr.plan import attributes, calls, contrasts, names, operators, relations
from pltr.plan.claims import leaves, negate
from pltr.plan.scope import Deferred, Definition, Scope, Stored
from pltr.plan.terms import ALWAYS, NEVER, Compare, Const, Event, Field, Term, conjoin, disjoin
from pltr.plan.values import Association, AttributeRule, Collection, Fourfold, Value, View, described
from pltr.run import Run
from pltr.stats.summaries import Histogram
from pltr.syntax import tree
from pltr.syntax.parser import needs_quotes
from pltr.syntax.printer import column, literal, show
from pltr.tables.baskets import Baskets
from pltr.tables.column import Kind

MAX_EXPANSIONS = 20_000
MAX_SPELLINGS = 200_000
MAX_CLAIM_PARTS = 1000
MAX_OPERATIONS = 1_000_000


class Host(Protocol):
    """The few things that binding needs from data: a δ, the strata of `given`, a search inside an expression."""

    run: Run

    def number(self, term: Term) -> float: ...
    def histogram(self, view: View, term: Term, bins: int = 0) -> Histogram: ...
    def count_ahead(self, jobs: Iterable[Callable[[], object]]) -> None: ...
    def result(self, binder: Binder, node: tree.Node, value: Value) -> Any: ...
    def search(self, binder: Binder, node: tree.Find) -> View: ...


@dataclass
class HoleUse:
    is_attributes: bool
    sites: list[View] = field(default_factory=list)
    single: bool = False  # its size defaults to 1


@dataclass
class Findings:
    """What binding one formula learns on the way."""

    searching: bool = False
    confirming: bool = False  # the candidates are given, so no floor is needed
    filled: Mapping[str, tree.Node] = field(default_factory=dict)  # holes that range over columns
    holes: dict[str, HoleUse] = field(default_factory=dict)
    reads: set[str] = field(default_factory=set)
    passed_on: set[str] = field(default_factory=set)  # read only by a projection that leaves them as they are
    associations: list[Association] = field(default_factory=list)
    wordings: dict[Term, Any] = field(default_factory=dict)
    left_out: list[Term] = field(default_factory=list)  # the rows that each probability drops for their gaps
    expansions: int = 0
    spellings: int = 0


@dataclass
class Place:
    """Where the events of a formula are looked up: after `in`, or in the table that the statement implies."""

    statement: tree.Node
    relation: View | None = None
    versus: View | None = None
    strata: tuple[Deferred, ...] = ()
    assumed: str | None = None  # the only loaded table, if that is what settled it


class ColumnHole(Exception):  # a request to the planner, and no error
    def __init__(self, hole: tree.Hole, view: View, takes: str) -> None:
        self.hole, self.view, self.takes = hole, view, takes


@dataclass(frozen=True)
class Binder:
    scope: Scope
    host: Host
    place: Place
    found: Findings = field(default_factory=Findings)
    locals: Mapping[str, Any] = field(default_factory=dict)
    rows: View | None = None  # inside a row expression: the relation whose columns it reads
    fourfold: Fourfold | None = None  # what a measure's bare name applies to
    figures: Mapping[str, Term | Deferred] = field(default_factory=dict)
    takes: str = "one number"  # what the predicate under way wants of a projected hole
    calling: tuple[Definition, ...] = ()
    built_in: bool = False  # inside the library, which does not see the user's names
    lenient: bool = False  # a category that this table lacks is no error
    redirect: Callable[[str, View | None], View] | None = None  # puts other rows behind every table's name

    def but(self, **changes: Any) -> Binder:
        changed = object.__new__(Binder)  # dataclasses.replace would take a tenth of a small formula's time
        vars(changed).update(vars(self), **changes)
        return changed

    def bind(self, node: tree.Node) -> Value:
        try:
            value = self._bind(node)
        except Error as error:
            raise error.at(node.span) from None
        whole = value.condition if isinstance(value, View) else value
        if isinstance(whole, Term) and whole.size > MAX_OPERATIONS:  # a part that is used twice doubles at each level
            raise Error(f"this takes more than {MAX_OPERATIONS:,} operations", "save a part, and load it", node.span)
        return value

    def _bind(self, node: tree.Node) -> Value:
        match node:
            case tree.Literal(bool(truth)):
                return ALWAYS if truth else NEVER
            case tree.Literal(value):
                return value if isinstance(value, str) else Const(value)
            case tree.Name():
                return names.resolve(self, node)
            case tree.Hole():
                return self._column_hole(node)
            case tree.Unary("not", operand):
                return negate(self.condition(operand))
            case tree.Unary(_, operand):
                return operators.negative(self.number(operand))
            case tree.Logic(operator, parts):
                joined = (conjoin if operator == "and" else disjoin)(*map(self.condition, parts))
                if self.rows is None and next(islice(leaves(joined), MAX_CLAIM_PARTS, None), None):
                    raise Error(f"a claim may join at most {MAX_CLAIM_PARTS:,} tests", "search for them with find")
                return joined
            case tree.Binary("=>", left, right):
                return self.rule(left, right)
            case tree.Binary():
                return operators.arithmetic(self, node)
            case tree.Chain():
                return operators.chain(self, node)
            case tree.Membership():
                return operators.membership(self, node)
            case tree.IsMissing():
                return operators.is_missing(self, node)
            case tree.Contrast():
                return contrasts.bind(self, node)
            case tree.Call():
                return calls.bind(self, node)
            case tree.Projection(relation, columns):
                return relations.project(self, self.relation(relation), columns)
            case tree.Attributes():
                return attributes.attribute_set(self, node)
            case tree.Collection(members):
                return Collection(tuple(map(self.bind, members)))
            case tree.Formula():
                return self._formula(node)
            case tree.Find():
                return self.host.search(self, node)
        raise Error(f"{show(node)} cannot stand here", "... and for belong among the arguments of a function")

    # Each of these binds a node that must be of one kind.

    def term(self, node: tree.Node) -> Term:
        value = self.bind(node)
        if isinstance(value, View):
            return relations.only_cell(self, value, node)
        if not isinstance(value, Term):
            raise self.mismatch(node, value, "a value")
        return value

    def number(self, node: tree.Node) -> Term:
        return operators.as_number(self, self.term(node), node)

    def constant(self, node: tree.Node) -> float:
        """A number that is needed before the work starts."""
        with placed(node):
            return self.settled(self.but(rows=None).number(node))

    def whole_number(self, node: tree.Node, what: str, least: int = 1) -> int:
        value = self.constant(node)
        if not least <= value < 2**63 or value != int(value):
            raise Error(f"{what} must be a whole number, at least {least}", span=node.span)
        return int(value)

    def text(self, node: tree.Node) -> str:
        if isinstance(node, tree.Name) and node.name not in self.locals and self.scope.get(node.name) is None:
            raise Error(f"nothing is called {node.name}", f'a text takes quotes: "{node.name}"', node.span)
        value = self.but(rows=None).bind(node)
        if not isinstance(value, str):
            raise self.mismatch(node, value, "a text in quotes")
        return value

    def relation(self, node: tree.Node) -> View:
        with placed(node):
            return relations.relation(self.but(rows=None), node)

    def condition(self, node: tree.Node) -> Term:
        """In a row expression a condition on rows, and outside one a claim."""
        binder, node = self.unwrapped(node)
        view = binder.rows
        if view and isinstance(node, tree.Hole) and node.name not in self.found.filled:
            return binder.hole(node, view, is_attributes=False)
        if (
            isinstance(node, tree.Literal)
            and not isinstance(node.value, bool)
            and (view or isinstance(node.value, str))
        ):
            if view and not view.resolve(str(node.value)) and not isinstance(view.table, Baskets):
                hint = "compare a column with it; several values take is in {...}, and a number takes no comma"
                raise Error(f"{show(node)} alone is no condition", hint, node.span)
            node = tree.Name(str(node.value), quoted=True, span=node.span)  # an item of a basket
        value = binder.bind(node)
        if view and isinstance(value, str):
            value = binder.bind(tree.Name(value, quoted=True, span=node.span))
        if isinstance(value, View) and len(value.names) == 1:
            value = relations.only_cell(binder, value, node)
        if isinstance(value, Term) and value.type.kind is Kind.BOOLEAN:
            return value
        if view and isinstance(value, Term) and self.is_condition(view, value):
            return Compare("=", value, Const(1), exact=True)
        raise binder.mismatch(node, value, "a condition" if view else "true or false")

    def is_condition(self, view: View, term: Term) -> bool:
        """Whether it holds only yes and no, in any spelling."""
        if isinstance(term, Field):
            return view.table.is_condition(term.name)
        if term.type.kind is not Kind.NUMBER or term.holes or isinstance(term, Const):
            return term.type.kind is Kind.BOOLEAN
        values = self.host.histogram(View(view.table, view.name), term, bins=1).values
        return len(values) <= 2 and set(values.tolist()) <= {0, 1}

    def events(self, nodes: tree.Nodes) -> list[Term]:
        inside = self.but(rows=self.table())
        return [inside.condition(node) for node in nodes]

    def rule(self, left: tree.Node, right: tree.Node) -> Fourfold | AttributeRule:
        if self.rows and isinstance(right, tree.Literal) and not isinstance(right.value, str):
            raise Error("=> makes a rule, which is no condition on rows", "write >= for at least")
        if any(attributes.is_attribute_set(self, side) for side in (left, right)):
            return attributes.attribute_rule(self, left, right)
        z, x = self.events((left, right))
        table = Fourfold.of_events(self.table(), z, x, (self.spelled(left), self.spelled(right)))
        self.found.left_out.append(table.dropped)
        return table

    def mismatch(self, node: tree.Node, value: Value, wanted: str) -> Error:
        hint = ""
        if isinstance(value, Fourfold | AttributeRule):
            hint = "apply a measure to it, as in confidence(z => x) >= 0.8"
        elif isinstance(value, View) and wanted == "a condition":
            hint = "an event is a bare condition, as in count(age > 65); rows(...) counts a relation's rows"
        elif isinstance(value, Collection) and wanted == "a condition":
            hint = "items take no braces; join them with and"
        elif isinstance(value, Term) and wanted in ("a condition", "true or false"):
            example = f'= "{value.type.labels[0]}"' if len(value.type.levels) else "> 0"
            hint = f"compare it, as in {show(self.spelled(node))} {example}"
        return Error(f"{show(self.spelled(node))} is {described(value)}, where {wanted} belongs", hint, node.span)

    # Holes

    def hole(self, node: tree.Hole, view: View, *, is_attributes: bool) -> Term:
        self._need_search(node)
        use = self.found.holes.setdefault(node.name, HoleUse(is_attributes))
        if use.is_attributes != is_attributes:
            raise Error(f"?{node.name} stands both for a condition and for attributes", span=node.span)
        use.sites.append(view)
        return Event(node.name)

    def _column_hole(self, node: tree.Hole) -> Value:
        self._need_search(node)
        if self.rows is None or node.name in self.found.holes:
            raise Error(f"?{node.name} cannot stand for a value here", "a hole stands for a condition or a column")
        if node.name not in self.found.filled:
            raise ColumnHole(node, self.rows, self.takes)
        return self.but(found=Findings(), locals={}).bind(self.found.filled[node.name])

    def _need_search(self, node: tree.Hole) -> None:
        if not self.found.searching:
            raise Error(f"?{node.name} is a hole, and only a search fills holes", "put find in front", node.span)

    def default_to_single(self, *terms: Term) -> None:
        for name in frozenset().union(*(term.holes for term in terms)):
            self.found.holes[name].single = True

    # Context

    def _formula(self, node: tree.Formula) -> Value:
        binder = self.within(node)
        value = binder.bind(node.body)
        contrasts.check_given(binder, node, value)
        attributes.check_versus(node, value)
        return value

    def within(self, node: tree.Formula) -> Binder:
        """The binder for a formula's body."""
        strata = tuple(map(self.deferred, node.strata)) or self.place.strata
        place = replace(self.place, strata=strata)
        if node.relation:
            place.relation, place.versus = (
                self.relation(node.relation),
                self.relation(node.versus) if node.versus else None,
            )
        return self.but(place=place)

    def table(self) -> View:
        """The relation in which events are looked up."""
        if self.place.relation is None:
            self.place.relation = relations.implied(self)
        return self.place.relation

    def settled(self, term: Term) -> float:
        if term.holes:
            raise Error(f"this number may not depend on ?{min(term.holes)}", "it is needed before the search starts")
        return term.value if isinstance(term, Const) else self.host.number(term)

    def deferred(self, node: tree.Node) -> Deferred:
        return Deferred(node, self.locals, self.built_in)

    def opened(self, deferred: Deferred) -> Binder:
        self.found.expansions += 1
        if self.found.expansions > MAX_EXPANSIONS:
            raise Error(f"the definitions expand more than {MAX_EXPANSIONS:,} times", "name a part's value with let")
        return self.but(locals=deferred.names, built_in=deferred.built_in, calling=deferred.names.get("", ()))

    def unwrapped(self, node: tree.Node) -> tuple[Binder, tree.Node]:
        """What a parameter or a named row expression stands for, and the binder to read that with."""
        binder = self
        while isinstance(node, tree.Name) and isinstance(named := names.lookup(binder, node), Deferred):
            binder, node = binder.opened(named), named.node
        return binder, node

    def spelled(self, node: tree.Node, *, alone: bool = False) -> Any:
        """The node with parameters written out; with `alone`, every name of a value too."""
        if isinstance(node, tree.Hole):
            return self.found.filled.get(node.name, node)
        if not isinstance(node, tree.Name):
            return node.map_children(lambda child: self.spelled(child, alone=alone)) if alone or self.locals else node
        if node.quoted or not (alone or node.name in self.locals):
            return node
        match self.locals.get(node.name) or self.scope.get(node.name):
            case _ if node.name not in self.locals and node.name in self.found.reads:
                return column(node.name) if needs_quotes(node.name) else node
            case Deferred(inner, captured, built_in):
                self.found.spellings += 1
                if self.found.spellings > MAX_SPELLINGS:
                    raise Error("the definitions expand to too long a formula", "name a part's value with let")
                return self.but(locals=captured, built_in=built_in).spelled(inner, alone=alone)
            case Const() | str() | Collection() as value:
                return _written(value) or node
            case Stored(Term() as meaning) if meaning in (ALWAYS, NEVER):
                return tree.Literal(meaning == ALWAYS)
        return node


def _written(value: Value) -> tree.Node | None:
    if isinstance(value, Collection):
        members = [node for member in value.members if (node := _written(member))]
        return tree.Collection(tuple(members)) if len(members) == len(value.members) else None
    if isinstance(value, Const):
        return literal(value.value) if value.type.kind is Kind.NUMBER else None
    return literal(value) if isinstance(value, str) else None


@contextmanager
def placed(node: tree.Node) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise error.at(node.span) from None
