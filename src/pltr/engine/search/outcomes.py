"""What a shuffle moves, and among which rows."""

from collections.abc import Iterable

import numpy as np

from pltr.arrays import Ints, Mask
from pltr.engine.judge import summaries_in
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.sums.planner import SumPlanner
from pltr.plan.branches import Branch
from pltr.plan.claims import events_of, leaves, sides_of
from pltr.plan.floors import Outcome
from pltr.plan.terms import And, Dependence, Rows, Summary, Term, Test, and_parts, fields_of, fixed_part
from pltr.stats.predicates import CORRELATION
from pltr.tables.relation import Relation


def outcome_of(leaf: Term) -> Rows | None:
    """The values that a test reads, in the rows that all its sides select. Of two events, the one without holes."""
    match leaf:
        case Test():
            left, *_ = sides = sides_of(leaf)
            common = set.intersection(*(set(and_parts(fixed_part(side.condition))) for side in sides))
            return Rows(left.table, And(tuple(common)), left.values, left.strata)
        case Dependence((Summary(rows=rows), _, _, _)):
            fixed = tuple(event for event in events_of(leaf) if not event.holes)
            return Rows(rows.table, fixed_part(rows.condition), fixed) if len(fixed) == 1 else None
    return None


def outcomes_of(branch: Branch) -> list[Rows]:
    return [outcome for leaf in leaves(branch.claim) if (outcome := outcome_of(leaf))]


def moved_terms(branch: Branch) -> set[Term]:
    return {part for outcome in outcomes_of(branch) for value in outcome.values for part in and_parts(value)}


def can_be_dealt(branch: Branch, planner: SumPlanner) -> bool:
    """Whether moving the outcomes' terms alone does to the claim what shuffling their columns would."""
    moved, columns = moved_terms(branch), Outcome.of(branch.claim).columns
    selections = {part for outcome in outcomes_of(branch) for part in and_parts(outcome.condition)} - moved

    def reading(terms: Iterable[Term]) -> set[Term]:
        return {term for term in terms if not columns.isdisjoint(fields_of([term]))}

    def follows(summary: Summary) -> bool:
        """Either its mask or all of its values may move."""
        parts, values = reading(set(and_parts(summary.rows.condition)) - selections), set(summary.rows.values)
        if summary.kind == "histogram" or reading(filter(None, [summary.rows.strata])):
            return False
        if not values:
            return parts <= moved
        return not parts and (values <= moved or not reading(values))

    def is_dealt(leaf: Term) -> bool:
        if not isinstance(leaf, Test | Dependence):
            return all(map(follows, summaries_in(leaf)))
        outcome = outcome_of(leaf)
        if outcome is None or any(value.holes for value in outcome.values):
            return False
        if isinstance(leaf, Dependence):
            return moved.isdisjoint(and_parts(outcome.condition))
        if leaf.sides.predicate is CORRELATION and _is_nearly_a_line(outcome, planner):
            return False
        is_countable = leaf.sides.predicate.needs != "histogram" or planner.are_countable(*sides_of(leaf))
        return is_countable and all(moved.isdisjoint(and_parts(side.condition)) for side in sides_of(leaf))

    return all(map(is_dealt, leaves(branch.claim)))


def _is_nearly_a_line(outcome: Rows, planner: SumPlanner) -> bool:
    """The guard of its correlation then needs each side's rows."""
    return bool(planner.summariser.count([Summary("shape", outcome)])[0].shape().is_lost[0])


def tested_table(branch: Branch) -> Relation:
    outcomes = outcomes_of(branch)
    return outcomes[0].table if outcomes else next(iter(branch.holes.values())).searched.table


def exchangeable(branch: Branch, shared: Iterable[Term] = ()) -> tuple[list[Ints], Mask]:
    """Groups of rows with the same selections, strata and gaps in what is tested; and the rows that a test may read."""
    table = tested_table(branch)
    outcomes = [outcome for outcome in outcomes_of(branch) if outcome.table is table]
    evaluator = RowEvaluator(table)
    searched = [hole.searched for hole in branch.holes.values() if hole.searched.table is table]
    selections = {part for rows in outcomes or searched for part in and_parts(rows.condition)}.union(shared)
    selections -= moved_terms(branch)  # what one test selects by, another may test
    is_tested = np.zeros(len(table), bool)
    for outcome in outcomes:
        is_tested |= evaluator.mask(outcome.condition)
    keys = [mask for part in selections if not (mask := evaluator.mask(And((part,)))).all()]
    for strata in dict.fromkeys(outcome.strata for outcome in outcomes if outcome.strata):
        keys.append((evaluator.value(strata) * is_tested).astype(np.min_scalar_type(strata.count)))
    if not keys or not len(table):
        return [np.arange(len(table))], is_tested
    order = np.lexsort(keys)
    groups = np.split(order, np.flatnonzero(np.any([np.diff(key[order]) for key in keys], axis=0)) + 1)
    return sorted(groups, key=lambda rows: rows[0]), is_tested
