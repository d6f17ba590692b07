"""What a reader of a search's answers should know beside them."""

import math
from collections.abc import Iterator

import numpy as np

from pltr.engine.search.collecting import Collector
from pltr.engine.search.found import Ranking
from pltr.engine.search.naming import formulas
from pltr.engine.search.screen import Dominating, dominating
from pltr.plan.claims import holds_a_test, tests_of
from pltr.plan.terms import Bucket
from pltr.results import sentences
from pltr.syntax.printer import column, show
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
    (name, key), is_tested = closeness, holds_a_test(closest.source.branch.claim)
    value = math.exp(closest.key) if is_tested else -closest.key if key.descending else closest.key
    formula = formulas(closest.source, closest.chunk)[1][0].as_py()
    yield f"Closest: {formula}, with {name} = {sentences.number(value)}."
    if collector.is_corrected and collector.n_small:
        yield f"{counted(collector.n_small, 'candidate')} passed the correction, but not where or keep."
    elif collector.is_corrected and value <= collector.settings.alpha:
        yield f"That does not pass the guards and the correction for {counted(collector.family, 'test')}."


def _advice(ranking: Ranking, crowd: Dominating) -> str:
    names, tests = [show(column(name)) for name in crowd.columns], tests_of(ranking.parts[0].source.branch.claim)
    subject, them = (
        (f"{names[0]} is", "it") if len(names) == 1 else (f"{', '.join(names[:-1])} or {names[-1]} is", "them")
    )
    advice = f"Leave {them} out: with ?{crowd.hole} except {{{', '.join(names)}}}"
    if tests and tests[0].sides.predicate.within_strata and len(names) == 1:
        advice += f", or adjust for it: given {_strata(ranking, crowd.columns[0], names[0])}"
    return f"{subject} in {crowd.answers} of the best {crowd.among}. {advice}."


def _strata(ranking: Ranking, name: str, written: str) -> str:
    catalogue = ranking.parts[0].source.catalogue
    is_binned = any(
        name in item.columns and item.facet and isinstance(item.facet.term, Bucket) for item in catalogue.items
    )
    return f"bins({written})" if is_binned else written
