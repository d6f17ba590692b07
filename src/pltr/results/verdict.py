"""The answer to a claim."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from pltr.arrays import Floats
from pltr.errors import Error
from pltr.plan.contrasts import Wording
from pltr.plan.terms import Term
from pltr.results import sentences
from pltr.results.result import Figures
from pltr.stats.predicates import PREDICATES, Predicate
from pltr.stats.summaries import Histogram


@dataclass(frozen=True)
class Contrast:
    """How a comparison was put, in the order written."""

    predicate: Predicate
    operator: str  # > < <> =
    negated: bool
    delta: float
    delta_is_free: bool
    number: float  # what stands in place of a second relation; else NaN
    wording: Wording
    histograms: Callable[[], list[Histogram | None]]  # of each side's first column; None for a number
    levels: Sequence[str]  # what the values 0, 1, ... of those stand for, if they are codes
    truth_at: Callable[[Floats], Floats]  # the truth of the same claim for other δ
    of_dates: bool = False  # the histograms' values are days since 1970

    def __getstate__(self) -> dict[str, Any]:
        """What it takes to word and print it. A built-in predicate goes by name, since it is told by identity."""
        is_built_in = PREDICATES.get(self.predicate.name) is self.predicate
        return vars(self) | {
            "predicate": self.predicate.name if is_built_in else replace(self.predicate, compare=without_rows),
            "wording": self.wording._replace(selected=()),
            "histograms": self.histograms().copy,
            "levels": list(self.levels),
            "truth_at": without_rows,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, predicate=PREDICATES.get(state["predicate"], state["predicate"]))


def without_rows(*_: object) -> NoReturn:
    raise Error("a pickled verdict has its figures, but not its rows", "evaluate its formula again, or use to_pandas()")


@dataclass(frozen=True)
class Instance:
    """Which `uda` was checked, on which events."""

    name: str
    contexts: tuple[str, ...]
    subjects: tuple[str, ...]
    help: str


class Verdict(Figures):
    """Every verdict has `truth`, `p`, `holds` and `reason`. Its truthiness is `holds`."""

    kind = "verdict"

    def __init__(
        self,
        formula: str,
        figures: Mapping[str, Any],
        alpha: float,
        sidedness: str,
        *,
        contrast: Contrast | None = None,
        instance: Instance | None = None,
        parts: Sequence[Verdict] = (),
        claim: Term | None = None,
    ) -> None:
        super().__init__(formula, figures)
        self.alpha = alpha
        self.sidedness = sidedness  # "one-sided", "two-sided" and so on; empty if nothing was tested
        self.contrast, self.instance, self.parts, self.claim = contrast, instance, parts, claim

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"claim": None}

    def __bool__(self) -> bool:
        return bool(self.holds)

    @property
    def sentence(self) -> str:
        return sentences.of_verdict(self)

    @property
    def notes(self) -> list[str]:
        """What a reader should know beside the figures: rows dropped or shared, a reversed sign."""
        return sentences.notes_on(self)
