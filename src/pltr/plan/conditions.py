"""Sorts the conditions of a search into floors, those that decide the family, and the rest."""

from functools import partial, reduce

from pltr.errors import Error
from pltr.plan import attributes
from pltr.plan.binder import Binder
from pltr.plan.branches import Branch, Key
from pltr.plan.claims import holds_a_test, is_graded, leaves, sides_of, tests_of
from pltr.plan.floors import Floor, Outcome, bound_of, counted, floors_of, is_rank_support
from pltr.plan.terms import (
    ALWAYS,
    Compare,
    Const,
    Dependence,
    Event,
    Figure,
    Pairs,
    Rows,
    Term,
    and_parts,
    apply,
    conjoin,
    count,
)
from pltr.plan.values import AttributeRule, Fourfold
from pltr.syntax import tree
from pltr.syntax.printer import show

DEFAULT_SUPPORT = 0.01
MIN_CORRECTED_ROWS = 10


def members(binder: Binder, node: tree.Node | None) -> tree.Nodes:
    """What stands between the braces of `from` or `except`."""
    written = node and binder.unwrapped(node)[1]
    if isinstance(written, tree.Name):
        written = binder.spelled(written, alone=True)
    if isinstance(written, tree.Collection) and not written.members:
        raise Error("these braces are empty", "list columns or conditions between them", written.span)
    return () if written is None else written.members if isinstance(written, tree.Collection) else (written,)


def arrange(branch: Branch, clauses: Binder, where: tree.Node | None) -> None:
    written = where.parts if isinstance(where, tree.Logic) and where.operator == "and" else (where,) if where else ()
    labels = {part: node for node in written for part in and_parts(clauses.condition(node))}
    parts = [*and_parts(branch.claim), *labels]
    bounds = {part: bound for part in parts if (bound := bound_of(clauses, part))}
    supports = {part for part, bound in bounds.items() if _is_support(clauses, bound.value)}
    added = [] if supports or clauses.found.confirming else _default_floors(branch)
    added += _least_rows(branch)
    bounds |= {part: bound for part in added if (bound := bound_of(clauses, part))}

    outcome = Outcome.of(branch.claim)
    is_tested = holds_a_test(branch.claim)
    blind = [
        part
        for part in (*added, *parts)
        if not is_graded(part) and (outcome.is_unseen_by(part) if is_tested else part in supports or part in added)
    ]
    branch.blind = conjoin(*blind)
    branch.where = conjoin(*(part for part in (*labels, *added) if part not in blind))

    floors = {part: list(floors_of(clauses, bound)) for part, bound in bounds.items()}
    all_floors = [floor for found in floors.values() for floor in found if floor.holes]
    blind_floors = [floor for part, found in floors.items() if part in blind for floor in found if floor.holes]
    tests_dependence = any(isinstance(leaf, Dependence) for leaf in leaves(branch.claim))
    if branch.association or (tests_dependence and all_floors != blind_floors):
        branch.own_floors = _own_floors(branch, all_floors)
    branch.floors = blind_floors if is_tested and branch.own_floors is None else all_floors
    branch.rank_floors = tuple(part for part, bound in bounds.items() if is_rank_support(bound.value))
    branch.closeness = _closeness(branch, [part for part in parts if part not in blind], labels)


def _is_support(binder: Binder, value: Term) -> bool:
    is_right_side = isinstance(value, Figure) and value.name == "n_right"
    return is_rank_support(value) or (not is_right_side and any(counted(binder, value)))


def _at_least(value: Term, least: float) -> Term:
    return Compare(">=", value, Const(least), exact=False)


def _default_floors(branch: Branch) -> list[Term]:
    branch.defaults.append(f"support >= {DEFAULT_SUPPORT:.0%}")
    rule, supports = branch.rule, []
    in_rule: frozenset[str] = frozenset()
    if isinstance(rule, Fourfold | AttributeRule):
        supports.append(branch.figures["support"])
        in_rule = conjoin(*((rule.left, rule.right) if isinstance(rule, Fourfold) else ())).holes
    for name, hole in branch.holes.items():
        if not hole.is_attributes and name not in in_rule:
            supports.append(apply("/", hole.searched.count(Event(name)), hole.searched.count()))
    if rule is None:
        counted_sets = (node for node in branch.claim.walk() if isinstance(node, Pairs) and node.holes)
        supports += dict.fromkeys(attributes.support_of(pairs) for pairs in counted_sets if _has_attribute_hole(pairs))
    return [_at_least(support, DEFAULT_SUPPORT) for support in supports]


def _has_attribute_hole(pairs: Pairs) -> bool:
    return any(attribute.holes for attribute in pairs.attributes) and not pairs.complete


def _least_rows(branch: Branch) -> list[Term]:
    """What holds whatever the user asks: a rule has a row, and a corrected test has ten on each side."""
    if isinstance(branch.rule, Fourfold | AttributeRule):
        return [_at_least(branch.figures["f11" if isinstance(branch.rule, Fourfold) else "pairs"], 1)]
    tests = [test for test in tests_of(branch.claim) if test.sides.predicate.is_test and branch.corrected]
    if tests:
        branch.defaults.append(f"{MIN_CORRECTED_ROWS} rows or more on a side")
    sizes = []
    for test in tests:
        names = ("n_right", "n_left") if test.sides.mirrored else ("n_left", "n_right")
        sizes += [Figure(name, test) for name, _ in zip(names, sides_of(test), strict=False)]
    return [_at_least(size, MIN_CORRECTED_ROWS) for size in sizes]


def _own_floors(branch: Branch, floors: list[Floor]) -> list[Floor]:
    """For each hole, the count that its event must reach alone."""
    if association := branch.association:
        bounds = (
            bound_of(branch.binder, part) for part in and_parts(association.claim)[: len(association.contexts) or 1]
        )
        floors = [floor for bound in bounds if bound for floor in floors_of(branch.binder, bound)] or floors
    own = []
    for name, hole in branch.holes.items():
        least = max((floor.least for floor in floors if name in floor.holes), default=1)
        own.append(Floor(hole.searched.table, frozenset([name]), hole.searched.condition, least))
    return own


def _closeness(branch: Branch, parts: list[Term], labels: dict[Term, tree.Node]) -> tuple[str, Key] | None:
    if holds_a_test(branch.claim):
        return "p", Key(Figure("log_p", branch.claim), descending=False)
    for part in parts:
        if isinstance(part, Compare) and part.left.holes and part.operator not in ("=", "!="):
            node = labels.get(part)
            names = (name for name, term in branch.figures.items() if term == part.left)
            label = show(node.operands[0]) if isinstance(node, tree.Chain) else "value"
            return next(names, label), Key(part.left, descending=part.operator.startswith(">"))
    return None


def total_extent(branch: Branch) -> Term:
    """What `keep closed` compares: an answer's rows, and its pairs of rows or their support."""
    terms = extents(branch)
    if any(hole.is_attributes for hole in branch.holes.values()):
        terms.append(branch.figures["pairs" if isinstance(branch.rule, AttributeRule) else next(iter(branch.figures))])
    return reduce(partial(apply, "+"), terms) if terms else Const(0)


def extents(branch: Branch) -> list[Term]:
    """Counts of the rows that an answer is about: one for each group or context."""
    sides = [side for test in tests_of(branch.claim)[:1] for side in sides_of(test)]
    rows = [side for side in sides if any(isinstance(part, Event) for part in and_parts(side.condition))]
    if association := branch.association:
        view, contexts = association.view, association.contexts or (ALWAYS,)
        rows = [Rows(view.table, conjoin(view.condition, context, *association.subjects)) for context in contexts]
    elif isinstance(branch.rule, Fourfold):
        return [branch.rule.cells["f11"]]
    if not rows:
        events = [hole for hole in branch.holes.values() if not hole.is_attributes]
        return [events[0].searched.count(*(Event(hole.name) for hole in events))] if events else []
    return [count(side.table, side.condition) for side in rows]
