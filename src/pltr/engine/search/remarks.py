"""What a reader of a search's answers should know beside them."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from pltr.engine.search.collecting import Collector
from pltr.engine.search.first_screen import Dominating, dominating
from pltr.engine.search.found import Ranking
from pltr.engine.search.naming import formulas
from pltr.plan.branches import Branch
from pltr.plan.claims import holds_a_test, tests_of
from pltr.plan.conditions import members
from pltr.plan.terms import Bucket, Pairs
from pltr.plan.values import AttributeRule
from pltr.results import sentences
from pltr.results.table import Account
from pltr.syntax import tree
from pltr.syntax.printer import column, show
from pltr.tables.relation import Relation
from pltr.words import counted


def remarks_on(ranking: Ranking, collector: Collector) -> Iterator[str]:
    branch = collector.search.branches[0]
    if holds_a_test(branch.where) and not holds_a_test(branch.claim):
        yield "The test in where is a plain filter. Put it in the formula to have it corrected for the search."
    if not len(ranking.order):
        yield from _why_none(collector)
        return
    if crowd := dominating(ranking):
        yield _advice(ranking, crowd)
    if "crude" in branch.figures:
        flips = (
            part.figure("crude")[rows] * part.figure("effect")[rows] < 0
            for part, _, rows in ranking.by_branch(ranking.order)
        )
        if flipped := sum(map(np.count_nonzero, flips)):
            yield f"In {counted(flipped, 'answer')} the sign reverses: crude is the unadjusted effect."
    if branch.association and (reading := sentences.reading_of(branch.association.help)):
        yield reading


def _why_none(collector: Collector) -> Iterator[str]:
    if collector.run.dry:
        return
    if not collector.family or not collector.seen:
        yield "No candidate reaches the floor. Lower it, or allow other sizes or columns."
    if (closest := collector.closest) is None or (closeness := closest.source.branch.closeness) is None:
        return
    name, key = closeness
    if holds_a_test(closest.source.branch.claim):
        value = math.exp(min(closest.key, 0))
    else:
        value = -closest.key if key.descending else closest.key
    formula = formulas(closest.source, closest.chunk)[1][0].as_py()
    yield f"Closest: {formula}, with {name} = {sentences.number(value)}."
    if collector.is_corrected and collector.n_small:
        yield f"{counted(collector.n_small, 'candidate')} passed the correction, but not where or keep."
    elif collector.is_corrected and value <= collector.settings.alpha:
        yield f"That does not pass the guards and the correction for {counted(collector.family, 'test')}."


def _advice(ranking: Ranking, crowd: Dominating) -> str:
    names, tests = [show(column(name)) for name in crowd.columns], tests_of(ranking.parts[0].source.branch.claim)
    if len(names) == 1:
        subject, them = f"{names[0]} is", "it"
    else:
        subject, them = f"{', '.join(names[:-1])} or {names[-1]} is", "them"
    branch = next(part.source.branch for part in ranking.parts if crowd.hole in part.source.branch.holes)
    already = map(show, members(branch.binder, branch.holes[crowd.hole].excepted))
    advice = f"Leave {them} out: with ?{crowd.hole} except {{{', '.join([*already, *names])}}}"
    if tests and tests[0].sides.predicate.within_strata and len(names) == 1:
        advice += f", or adjust for it: given {_strata(ranking, crowd.columns[0], names[0])}"
    return f"{subject} in {crowd.answers} of the best {crowd.among}. {advice}."


def _strata(ranking: Ranking, name: str, written: str) -> str:
    catalogue = ranking.parts[0].source.catalogue
    is_binned = any(
        name in item.columns and item.facet and isinstance(item.facet.term, Bucket) for item in catalogue.items
    )
    return f"bins({written})" if is_binned else written


def account_of(collector: Collector, relation: Relation, total: int | None, remarks: tuple[str, ...]) -> Account:
    search, settings = collector.search, collector.settings
    branch = search.branches[-1]
    defaults = [*branch.defaults, *(f"keep {keep}" for keep in search.keep if search.keep_is_default)]
    use = branch.association
    return Account(
        branch.form,
        tuple(search.holes),
        collector.family,
        settings.correction if holds_a_test(branch.claim) else None,
        settings.alpha,
        total if search.top else None,
        tuple(defaults),
        remarks,
        next((hole.searched for hole in branch.holes.values()), None),
        use and (use.name, sum(bool(context.holes) for context in use.contexts)),
        _reading(branch, relation),
    )


def _reading(branch: Branch, relation: Relation) -> Callable[[int], str] | None:
    """The sentence of each answer that is about sets of attributes."""
    if isinstance(rule := branch.rule, AttributeRule):
        sets, figure = [rule.left.words, rule.right.words], "confidence"
    elif "expected" in branch.figures and isinstance(branch.figures["expected"].children[0], Pairs):
        written = (node for node in branch.template.walk() if isinstance(node, tree.Attributes))
        sets, figure = [next(written, tree.Attributes(()))], "value"
    else:
        return None

    def sentence(row: int) -> str:
        def cell(name: str) -> str:
            return str(relation.column(name).take(slice(row, row + 1)).to_list()[0])

        sides = [
            ", ".join(cell(m.name) if isinstance(m, tree.Hole) else show(m) for m in each.children) for each in sets
        ]
        return sentences.of_attributes(sides[0], "".join(sides[1:]), float(relation.column(figure).values[row]))

    return sentence
