"""One rule."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from pltr.plan.scope import library
from pltr.plan.terms import Pairs
from pltr.plan.values import CELL_NAMES
from pltr.results import sentences
from pltr.results.result import Figures
from pltr.stats.intervals import rule_intervals


class Rule(Figures):
    """A four-fold table. Any measure is an attribute: `rule.lift`, `rule.jaccard`."""

    kind = "rule"

    def __init__(
        self, formula: str, left: str, right: str, figures: Mapping[str, Any], measure: Callable[[str], float | None]
    ) -> None:
        super().__init__(formula, figures, measure)
        self.antecedent, self.consequent = left, right

    def __getstate__(self) -> dict[str, Any]:
        names = [*CELL_NAMES, *(name for name, defined in library().items() if defined.keyword == "measure")]
        return super().__getstate__() | {"_further": {name: getattr(self, name, None) for name in names}.get}

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% intervals for confidence, risk ratio, risk difference and odds ratio."""
        return rule_intervals(self.f11, self.f10, self.f01, self.f00)

    @property
    def sentence(self) -> str:
        return sentences.of_rule(self)


class RankRule(Figures):
    """A rule between attribute sets, with `pairs`, `support` and `confidence`."""

    kind = "rule"

    def __init__(self, formula: str, left: str, right: str, figures: Mapping[str, Any], counted: Pairs) -> None:
        super().__init__(formula, figures)
        self.counted = counted  # the rows and attributes, for a picture
        self.antecedent, self.consequent = left, right

    @property
    def sentence(self) -> str:
        return sentences.of_attributes(self.antecedent, self.consequent, self.confidence)
