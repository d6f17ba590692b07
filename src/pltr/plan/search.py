"""Plans a `find`: its branches, holes, figures and order."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations, product
from typing import Any

from pltr.errors import Error, suggest
from pltr.plan import attributes, conditions, contrasts, definitions
from pltr.plan.binder import Binder, ColumnHole, Findings, Place, placed
from pltr.plan.branches import KEEPS, Branch, Form, Hole, Key, Search
from pltr.plan.claims import CLAIM_FIGURES, SIDE_FIGURES, figures_of, holds_a_test, leading_value, sides_of, tests_of
from pltr.plan.relations import RepeatedColumn
from pltr.plan.scope import Deferred
from pltr.plan.terms import ALWAYS, AdjustedP, Figure, Term, and_parts, conjoin, fixed_part
from pltr.plan.values import CELLS, AttributeRule, Fourfold, Value
from pltr.syntax import tree
from pltr.syntax.printer import column, show
from pltr.tables.column import Kind

MAX_ARITY = 12
MAX_BRANCHES = 100_000
RULE_FIGURES = (*CELLS, "support", "confidence", "lift")


def plan_search(
    binder: Binder, node: tree.Find, *, confirming: bool = False, filled: Mapping[str, tree.Node] | None = None
) -> Search:
    """`filled` fixes holes that range over columns."""
    binder = binder.but(found=Findings(confirming=confirming))
    branches: list[Branch] = []
    names: list[str] = []
    for variant in _each_arity(binder, node):
        names = list(dict.fromkeys(part.name for part in variant.formula.walk() if isinstance(part, tree.Hole)))
        if not names and not confirming:
            raise Error("find needs a hole to fill", "write one as ?c, or check the formula without find")
        for named in variant.ranges:
            if named.hole not in names:
                hint = suggest(f"?{named.hole}", [f"?{name}" for name in names], "holes")
                raise Error(f"the formula has no hole ?{named.hole}", hint, named.span)
        for branch in _each_column(binder, variant, filled or {}):
            branches.append(branch)
            binder.host.run.check()
            if len(branches) > MAX_BRANCHES:
                raise Error(f"the holes range over more than {MAX_BRANCHES:,} sets of columns", "list them with from")
    if not branches:
        raise Error("no column is left for the holes to range over", "name some with from {...}")
    for word in node.keep:
        if word.name not in KEEPS:
            raise Error(f"there is no keep {word.name}", suggest(word.name, KEEPS), word.span)
    default = ("productive",) if branches[0].form in ("comparison", "rule", "attribute rule") else ()
    keep = tuple(word.name for word in node.keep if word.name != "all") if node.keep else default
    return Search(branches, names, keep, not node.keep, binder.whole_number(node.top, "top") if node.top else None)


def _each_arity(binder: Binder, node: tree.Find) -> Iterator[tree.Find]:
    """The search with `?x...` written out as ?x1, ?x2 and so on, for each number of subjects."""
    spread = [
        part.operand.name
        for part in node.formula.walk()
        if isinstance(part, tree.Spread) and isinstance(part.operand, tree.Hole)
    ]
    arities = {name: range(2, 3) for name in spread}
    for named in node.ranges:
        if named.arity:
            if named.hole not in arities:
                raise Error(f"arity is for a hole that is written ?{named.hole}...", span=named.span)
            least, most = _bounds(binder, named.arity, "arity", 2)
            if most > MAX_ARITY:
                raise Error(f"arity can be at most {MAX_ARITY}", span=named.span)
            arities[named.hole] = range(least, most + 1)
    for numbers in product(*arities.values()):
        names = {name: [f"{name}{i + 1}" for i in range(n)] for name, n in zip(arities, numbers, strict=True)}
        ranges = tuple(replace(named, hole=new) for named in node.ranges for new in names.get(named.hole, [named.hole]))
        yield replace(_written_out(node, names), ranges=ranges) if names else node


def _written_out(node: Any, names: Mapping[str, list[str]]) -> Any:
    def several(part: tree.Node) -> list[tree.Node]:
        if isinstance(part, tree.Spread) and isinstance(part.operand, tree.Hole) and part.operand.name in names:
            return [tree.Hole(name, span=part.span) for name in names[part.operand.name]]
        return [part]

    node = node.map_children(lambda child: _written_out(child, names))
    if not isinstance(node, tree.Arguments):
        return node
    listed, given, subjects = (
        tuple(each for part in parts for each in several(part)) for parts in (node.listed, node.given, node.subjects)
    )
    return replace(node, listed=listed, given=given, subjects=subjects)


def _bounds(binder: Binder, nodes: tree.Nodes, what: str, smallest: int = 1) -> tuple[int, int]:
    least, most = (binder.whole_number(node, what, smallest) for node in nodes)
    if least > most:
        raise Error(f"{what} {least}..{most} runs backwards", span=nodes[0].span)
    return least, most


def _range(node: tree.Find, name: str) -> tree.HoleRange:
    named = [each for each in node.ranges if each.hole == name]
    if len(named) > 1:
        raise Error(f"?{name} is described twice", "join the two", named[1].span)
    return named[0] if named else tree.HoleRange(name)


def _each_column(outer: Binder, node: tree.Find, filled: Mapping[str, tree.Node]) -> Iterator[Branch]:
    found = Findings(searching=True, confirming=outer.found.confirming, filled=filled)
    binder = outer.but(place=Place(node), found=found, rows=None, figures={}, fourfold=None)
    formula = node.formula if isinstance(node.formula, tree.Formula) else tree.Formula(node.formula)
    try:
        binder = binder.within(formula)
        value = binder.bind(formula.body)
    except RepeatedColumn:
        if filled:  # a hole took the column that stands beside it
            return
        raise
    except ColumnHole as wanted:
        for choice in _column_choices(binder, wanted, _range(node, wanted.hole.name)):
            if choice not in filled.values():
                yield from _each_column(outer, node, {**filled, wanted.hole.name: choice})
        return
    contrasts.check_given(binder, formula, value)
    attributes.check_versus(formula, value)
    by_default = (choice for name, choice in filled.items() if _range(node, name).sources is None)
    if not any(isinstance(choice, tree.Name) and choice.name in found.reads - found.passed_on for choice in by_default):
        yield _branch(binder, node, formula, value)


def _column_choices(binder: Binder, wanted: ColumnHole, named: tree.HoleRange) -> list[tree.Node]:
    view = wanted.view
    inside = binder.but(rows=view, found=Findings())

    def listed(node: tree.Node | None) -> list[tree.Node]:
        written = [inside.spelled(member, alone=True) for member in conditions.members(inside, node)]
        return [column(view.resolve(n.name) or n.name) if isinstance(n, tree.Name) else n for n in written]

    for node in (*conditions.members(inside, named.sources), *conditions.members(inside, named.excepted)):
        inside.term(node)
    fitting = (Kind.NUMBER, Kind.ORDERED) if "ordered" in wanted.takes else (Kind.NUMBER,)
    choices = listed(named.sources) or [column(name) for name in view.names if view.term(name).type.kind in fitting]
    excepted = listed(named.excepted)
    return [choice for choice in dict.fromkeys(choices) if choice not in excepted]


def _branch(binder: Binder, node: tree.Find, formula: tree.Formula, value: Value) -> Branch:
    found = binder.found
    rule = value if isinstance(value, Fourfold | AttributeRule) else None
    if rule is None and not (isinstance(value, Term) and value.type.kind is Kind.BOOLEAN):
        error = binder.mismatch(formula.body, value, "a claim or a rule")
        raise Error(error.message, error.hint or "compare it, as in support(?s) >= 5%", error.span)
    claim = value if isinstance(value, Term) else ALWAYS
    association = next((use for use in found.associations if set(and_parts(use.claim)) <= set(and_parts(claim))), None)
    form: Form = "uda" if association else "comparison" if tests_of(claim) else "other"
    if isinstance(rule, Fourfold):
        form = "rule"
        binder.default_to_single(rule.right)
    elif rule:
        form = "attribute rule"
    if binder.place.assumed:
        formula = replace(formula, relation=tree.Name(binder.place.assumed))
    template = binder.spelled(formula if formula.relation or formula.strata else formula.body, alone=True)
    holes = {name: _hole(binder, _range(node, name), rule) for name in found.holes}
    filled = {name: show(choice) for name, choice in found.filled.items()}
    read = frozenset(
        found.reads - found.passed_on
        | {choice.name for choice in found.filled.values() if isinstance(choice, tree.Name)}
    )
    branch = Branch(binder, template, form, claim, holes, filled, read, rule, association)
    branch.corrected = holds_a_test(claim) and binder.host.run.settings.correction != "none"
    again = binder.spelled(
        replace(node, formula=tree.Literal(True), ranges=(), keep=(), top=None, options=()), alone=True
    )
    branch.again = replace(again, formula=template, where=None if holds_a_test(claim) else again.where)
    _note_sharing(branch)
    clauses = _add_figures(branch, node)
    with placed(node.where or node):
        conditions.arrange(branch, clauses, node.where)
    if strays := found.holes.keys() - holes.keys():
        raise Error(f"?{min(strays)} does not stand in the formula", "only the formula's holes are filled")
    unsized = [hole for name, hole in holes.items() if not _range(node, name).size and not found.confirming]
    branch.defaults += [f"?{hole.name} size {hole.least}" + f"..{hole.most}" * (hole.most > 1) for hole in unsized]
    return branch


def _hole(binder: Binder, named: tree.HoleRange, rule: Fourfold | AttributeRule | None) -> Hole:
    use = binder.found.holes[named.hole]
    if named.size:
        size = _bounds(binder, named.size, "size")
    elif not use.is_attributes:
        size = (1, 1 if use.single else 2)
    elif isinstance(rule, AttributeRule):
        size = (1, 1 if any(named.hole in member.holes for member in rule.right.members) else 3)
    else:
        size = (1 if _has_company(binder.place.statement, named.hole) else 2, 4)
    first = use.sites[0]
    shared = [set(and_parts(site.condition)) for site in use.sites if site.table is first.table]
    common = conjoin(*(part for part in and_parts(fixed_part(first.condition)) if all(part in s for s in shared)))
    searched = replace(first, condition=common)
    return Hole(named.hole, use.is_attributes, use.sites, searched, *size, named.sources, named.excepted)


def _has_company(statement: tree.Node, hole: str) -> bool:
    sets = [part.members for part in statement.walk() if isinstance(part, tree.Attributes)]
    return any(len(members) > 1 and tree.Hole(hole) in members for members in sets)


def _note_sharing(branch: Branch) -> None:
    opposed: list[tuple[frozenset[str], frozenset[str]]] = []
    for test in tests_of(branch.claim):
        if len(sides := sides_of(test)) == 2:
            outcomes = frozenset().union(*(value.holes for side in sides for value in side.values))
            left, right = (side.condition.holes - outcomes for side in sides)
            opposed.append((left - right, right - left))
    if association := branch.association:
        opposed += [(one.holes, other.holes) for one, other in combinations(association.contexts, 2)]
        if association.symmetric:
            branch.symmetric = tuple(min(x.holes) for x in association.subjects if x.holes and x.size == 1)
    if versus := branch.binder.place.versus:
        first = branch.binder.table().condition.holes
        opposed.append((first - versus.condition.holes, versus.condition.holes - first))
    branch.may_share = {frozenset(pair) for sides in opposed for pair in product(*sides) if pair[0] != pair[1]}


def _add_figures(branch: Branch, node: tree.Find) -> Binder:
    """Sets the columns of the answers and their order. Returns the binder in which the figures have names."""
    binder, claim, rule = branch.binder, branch.claim, branch.rule
    named = figures_of(claim) if rule is None else {}
    tested = ("p", "p_adj") if holds_a_test(claim) else ()
    named["p_adj"] = AdjustedP() if branch.corrected else Figure("p", claim)
    if isinstance(rule, Fourfold):
        library = binder.but(built_in=True)
        named = {name: definitions.measure(library, name, rule) or ALWAYS for name in RULE_FIGURES}
        shown, leading = tuple[str, ...](RULE_FIGURES), "confidence"
    elif rule:
        named, shown, leading = dict(rule.figures), tuple(rule.figures), "confidence"
    elif association := branch.association:
        named |= {"support": association.support, "strength": leading_value(association.strength)}
        shown, leading = ("support", "strength", *tested), "strength"
    elif branch.form == "comparison":
        free = ("max_delta",) if any(test.free_delta for test in tests_of(claim)) else ()
        crude = ("crude",) if "crude" in named else ()
        shown, leading = (*SIDE_FIGURES, "truth", "p", "p_adj", *crude, *free), "left"
    else:
        named["value"] = leading_value(claim)
        if (expected := attributes.expected(named["value"])) is not None:
            named["expected"] = expected
        shown, leading = ("value", *(["expected"] if "expected" in named else []), *tested), "value"
    if not tested and branch.form != "comparison":
        named = {name: term for name, term in named.items() if name not in (*CLAIM_FIGURES, "p_adj")}
    aliases = {part.name: Deferred(part.value, binder.locals) for part in node.show if isinstance(part, tree.Aliased)}
    figures: dict[str, Term | Deferred] = {**aliases, **named}
    clauses = binder.but(figures=figures, fourfold=rule if isinstance(rule, Fourfold) else None)
    branch.figures = {name: named[name] for name in shown}
    for part in node.show:
        name = part.name if isinstance(part, tree.Aliased) else show(part)
        if name in branch.holes or name in branch.columns or (name in named and isinstance(part, tree.Aliased)):
            raise Error(f"the answers have a column {name} already", "choose another name with as", part.span)
        branch.figures[name] = _figure(clauses, part.value if isinstance(part, tree.Aliased) else part)
    by_p = Key(Figure("log_p", claim), descending=node.direction == "desc")
    if node.by is None:
        branch.key = by_p if tested else Key(named[leading], descending=True)
    elif (term := _figure(clauses, node.by)) == Figure("p", claim):
        branch.key = by_p
    else:
        branch.key = Key(term, node.direction == "desc" if node.direction or term == AdjustedP() else True)
        if term not in branch.figures.values():
            branch.figures.setdefault(show(node.by), term)
    return clauses


def _figure(clauses: Binder, node: tree.Node) -> Term:
    term = clauses.term(node)
    return term if term.type.kind is Kind.BOOLEAN else clauses.number(node)
