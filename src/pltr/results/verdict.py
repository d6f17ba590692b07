"""The answer to a claim."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pltr.arrays import Floats
from pltr.plan.contrasts import Wording
from pltr.plan.terms import Term
from pltr.results import sentences
from pltr.results.result import Figures
from pltr.stats.predicates import Predicate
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
        parts: Sequence["Verdict"] = (),
        claim: Term | None = None,
    ) -> None:
        super().__init__(formula, figures)
        self.alpha = alpha
        self.sidedness = sidedness  # "one-sided", "two-sided" and so on; empty if nothing was tested
        self.contrast, self.instance, self.parts, self.claim = contrast, instance, parts, claim

    def __bool__(self) -> bool:
        return bool(self.holds)

    @property
    def sentence(self) -> str:
        return sentences.of_verdict(self)

    @property
    def notes(self) -> list[str]:
        """What a reader should know beside the figures: rows dropped or shared, a reversed sign."""
        return sentences.notes_on(self)
