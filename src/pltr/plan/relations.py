"""Binds relations: names, selections and projections."""

from dataclasses import replace

from pltr.errors import Error, suggest
from pltr.plan import names
from pltr.plan.registry import FUNCTIONS
from pltr.plan.scope import Stored
from pltr.plan.terms import ALWAYS, GAP, NEVER, Const, Term, conjoin
from pltr.plan.values import AttributeSet, Collection, View
from pltr.syntax import tree
from pltr.syntax.printer import show
from pltr.tables.column import ColumnType, Kind
lazy from pltr.plan.binder import Binder

MAX_TERM_SIZE = 100_000


class UnknownTable(Error):
    pass


class RepeatedColumn(Error):
    pass


def relation(binder: Binder, node: tree.Node) -> View:
    binder, node = binder.unwrapped(node)
    if isinstance(node, tree.Name):
        named = binder.locals.get(node.name) or binder.scope.get(node.name)
        if isinstance(named, Stored):
            return View(named.result.relation, node.name)
        if binder.redirect and not isinstance(named, Term | str):
            named = binder.redirect(node.name, named if isinstance(named, View) else None)
        if named is None:
            hint = suggest(node.name, binder.scope.tables(), "tables") or f'load {node.name} from "file.csv"'
            raise UnknownTable(f"there is no table {node.name}", hint)
        if isinstance(named, View):
            if doubt := named.table.doubt:
                raise Error(doubt.message, doubt.hint)
            return named
    value = binder.bind(node)
    if isinstance(value, View):
        return value
    is_number = isinstance(value, Term) and value.type.kind is not Kind.BOOLEAN
    if is_number or isinstance(value, str | AttributeSet | Collection) or (isinstance(value, Term) and value.holes):
        raise binder.mismatch(node, value, "a relation")
    return View(binder.host.result(binder, node, value).relation, f"({show(node)})")


def is_relation(binder: Binder, node: tree.Node) -> bool:
    """Whether the node names rows, as far as can be told without binding it."""
    binder, node = binder.unwrapped(node)
    match node:
        case tree.Projection() | tree.Find():
            return True
        case tree.Call(tree.Name(name), _) if not isinstance(binder.scope.get(name), View):
            if definition := binder.scope.definition(name):
                return definition.keyword == "define" and is_relation(
                    binder.opened(binder.deferred(node)), definition.node.body
                )
            return name in binder.locals or (name in FUNCTIONS and FUNCTIONS[name].group == "relations")
        case tree.Call():
            return True
        case tree.Name(name):
            return isinstance(names.lookup(binder, node), View) and not (binder.rows and name in binder.rows)
    return False


def select(binder: Binder, view: View, arguments: tree.Arguments) -> View:
    if arguments.given:
        raise Error("| only means given, as in P(x | z)", "write or", arguments.given[0].span)
    if not arguments.listed or arguments.subjects or arguments.options:
        raise Error(f"{view.name}(...) selects rows, and takes a condition", f"as in {view.name}(age > 65)")
    inside = binder.but(rows=view)
    condition = conjoin(view.condition, *map(inside.condition, arguments.listed))
    return view.changed(condition=condition, selections=(*view.selections, *map(binder.spelled, arguments.listed)))


def project(binder: Binder, view: View, columns: tree.Nodes) -> View:
    inside = binder.but(rows=view)
    keeps_all = tree.EveryColumn() in columns
    computed: dict[str, Term] = {}
    for node in columns:
        if isinstance(node, tree.EveryColumn):
            continue
        if isinstance(node, tree.Literal) and isinstance(node.value, str):  # as in pandas, and for a basket's items
            node = tree.Name(node.value, quoted=True, span=node.span)
        value = node.value if isinstance(node, tree.Aliased) else node
        name = node.name if isinstance(node, tree.Aliased) else _label(inside, value)
        if name in computed:
            raise RepeatedColumn(f"the column {name} is projected twice", "name one of them with as", node.span)
        used = binder.found.reads - binder.found.passed_on
        computed[(view.resolve(name) if keeps_all else None) or name] = column_of(inside, value)
        if isinstance(node, tree.Name) and name not in used:
            binder.found.passed_on.add(name)
    if keeps_all:
        return view.changed(computed={**view.computed, **computed}, added={**view.added, **computed})
    return view.changed(computed=computed, open=False)


def column_of(inside: Binder, node: tree.Node) -> Term:
    """A row expression of any type."""
    if inside.takes == "one condition" and isinstance(inside.unwrapped(node)[1], tree.Hole):
        return inside.condition(node)
    value = inside.bind(node)
    if isinstance(value, str):
        return inside.condition(node) if inside.takes == "one condition" else text_constant(value)
    if not isinstance(value, Term):
        raise inside.mismatch(node, value, "a column")
    if value.size > MAX_TERM_SIZE:
        raise Error(f"this column takes more than {MAX_TERM_SIZE:,} operations to compute", span=node.span)
    return value


def text_constant(text: str) -> Term:
    return Const(0, of_type=ColumnType(Kind.CATEGORY, (text,)))


def _label(inside: Binder, node: tree.Node) -> str:
    spelled = inside.spelled(node)
    if isinstance(spelled, tree.Name) and inside.rows:
        return inside.rows.resolve(spelled.name) or spelled.name
    return show(spelled)


def columns_of(binder: Binder, view: View, wanted: int, user: str) -> list[tuple[str, Term]]:
    found = view.names
    binder.found.passed_on.difference_update(found)
    if len(found) != wanted:
        example = ", ".join(found[:wanted])
        hint = f"project {'one' if wanted == 1 else 'two'}, as in {view.name}[{example}]"
        raise Error(f"{user} takes {'one column' if wanted == 1 else 'two columns'}, but this has {len(found)}", hint)
    return [(name, names.column_term(view, name)) for name in found]


def only_cell(binder: Binder, view: View, node: tree.Node) -> Term:
    """A relation of one row and one column, such as `v[effect]`, serves as a value."""
    if len(view.names) == 1 and not view.condition.holes and binder.host.number(view.count()) == 1:
        term = names.column_term(view, view.names[0])
        [value] = binder.host.histogram(view, term).values.tolist() or [None]
        if term.type.kind is Kind.BOOLEAN and value is not None:
            return ALWAYS if value else NEVER
        gap = GAP.value if term.type.kind in (Kind.NUMBER, Kind.DATE) else -1
        return Const(gap if value is None else value, of_type=term.type)
    hint = "compare relations with a predicate, as in >*mean, or take a number such as mean(...) or rows(...)"
    if binder.rows:
        hint = "inside a relation a column goes by its bare name; a figure such as mean(...) is allowed too"
    raise Error(f"{show(node)} is a relation, where a value belongs", hint, node.span)


def implied(binder: Binder) -> View:
    """The one table that the statement names, or else the only one loaded."""
    scope, place = binder.scope, binder.place
    written = {node.name for node in place.statement.walk() if isinstance(node, tree.Name) and not node.quoted}
    tables = {name for name in written if isinstance(scope.get(name), View)}
    if not tables and len(scope.loaded) == 1:
        tables = scope.loaded
        [place.assumed] = tables
    if len(tables) == 1:
        return binder.but(locals={}).relation(tree.Name(min(tables)))
    if not tables and (sites := [use.sites[0] for use in binder.found.holes.values()]):
        return replace(sites[0].origin or sites[0])
    if candidates := sorted(tables or scope.tables().keys() - {"_"}):
        raise Error(
            "it is not clear which table this is about", f"end the formula with in {' or in '.join(candidates)}"
        )
    raise UnknownTable("no table is loaded", 'load R from "file.csv"')
