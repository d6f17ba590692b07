"""Claims: conditions that may hold tests. What they are made of, and which figures they have."""

from collections.abc import Iterator
from dataclasses import replace

from pltr.plan.terms import (
    GAP,
    And,
    Compare,
    Const,
    Dependence,
    Figure,
    Not,
    Or,
    Rows,
    Summary,
    Term,
    Test,
    and_parts,
    conjoin,
    disjoin,
)

SIDE_FIGURES = ("n_left", "n_right", "left", "right", "effect", "low", "high")
TEST_FIGURES = (*SIDE_FIGURES, "statistic", "df")
CLAIM_FIGURES = ("truth", "p", "max_delta")


def leaves(claim: Term) -> Iterator[Term]:
    """The tests and plain comparisons under the connectives, in reading order."""
    if isinstance(claim, And | Or | Not):
        for part in claim.children:
            yield from leaves(part)
    else:
        yield claim


def is_graded(claim: Term) -> bool:
    """Whether its truth may lie between 0 and 1."""
    return any(isinstance(leaf, Test | Dependence) for leaf in leaves(claim))


def holds_a_test(claim: Term) -> bool:
    return any(
        isinstance(leaf, Dependence) or (isinstance(leaf, Test) and leaf.sides.predicate.is_test)
        for leaf in leaves(claim)
    )


def tests_of(claim: Term) -> list[Test]:
    return [leaf for leaf in leaves(claim) if isinstance(leaf, Test)]


def sides_of(test: Test) -> list[Rows]:
    return [side for side in (test.sides.left, test.sides.right) if isinstance(side, Rows)]


def events_of(test: Dependence) -> list[Term]:
    """Each without what the selection of the rows says already."""
    parts = [and_parts(each.rows.condition) for each in test.counts if isinstance(each, Summary)]
    singles = (parts[1 << event] for event in range(len(parts).bit_length() - 1))
    return [conjoin(*(part for part in own if part not in parts[0])) for own in singles]


def negate(claim: Term) -> Term:
    """`not`, pushed down to the tests, each of which takes its opposite tail."""
    match claim:
        case Test() | Dependence():
            return replace(claim, sign=-claim.sign)
        case And(parts) if is_graded(claim):
            return disjoin(*map(negate, parts))
        case Or(parts) if is_graded(claim):
            return conjoin(*map(negate, parts))
    return Not(claim)


def leading_value(claim: Term) -> Term:
    """The left side of the first comparison, or the statistic of a test that comes before it."""
    match next(leaves(claim), None):
        case Compare(left=left, right=right):
            return right if isinstance(left, Const) and not isinstance(right, Const) else left
        case Test() | Dependence() as test:
            return Figure("statistic", test)
    return GAP


def figures_of(claim: Term) -> dict[str, Term]:
    """Every figure of a verdict. Those of the sides are its first comparison's."""
    figures: dict[str, Term] = {}
    if tests := tests_of(claim):
        extra: tuple[str, ...] = ("crude", "strata", "strata_dropped") if tests[0].sides.left.strata else ()
        if extra and tests[0].sides.predicate.needs == "share":
            extra = (*extra, "risk_ratio", "odds_ratio")
        figures = {name: Figure(name, tests[0]) for name in (*TEST_FIGURES, *extra)}
    elif first := next((leaf for leaf in leaves(claim) if isinstance(leaf, Dependence)), None):
        figures = {name: Figure(name, first) for name in ("statistic", "df")}
    return figures | {name: Figure(name, claim) for name in CLAIM_FIGURES}
