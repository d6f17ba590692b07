"""The δ-cosymmetric predicates: what each takes, how it compares, and how it reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pltr.arrays import Array, Floats
from pltr.stats.comparison import Comparison, Sample
from pltr.stats.correlations import Correlation
from pltr.stats.custom import Custom, TruthFunction
from pltr.stats.means import Mean, MeanAgainstNumber, Spread, StratifiedMean
from pltr.stats.ranks import Rank, SignTest
from pltr.stats.shares import FundedImplication, Probability, ProbabilityAgainstNumber, StratifiedProbability

type Takes = Literal["one number", "one number or ordered category", "one condition", "two numbers"]
type Needs = Literal["moments", "share", "co_moments", "histogram", "rows"]


@dataclass(frozen=True, eq=False)
class Predicate:
    """Each way to compare takes the left side, the right side and the margin."""

    name: str
    takes: Takes
    needs: Needs
    compare: Callable[[Sample, Sample, float], Comparison]
    method: str
    words: tuple[str, str]  # for a left side that is above, and below
    example: str
    against_number: Callable[[Sample, Floats, float], Comparison] | None = None
    within_strata: Callable[[Sample, Sample, float], Comparison] | None = None
    aliases: tuple[str, ...] = ()
    is_test: bool = True
    help: str = ""


MEAN = Predicate(
    "mean",
    "one number",
    "moments",
    compare=lambda a, b, _: Mean(a, b),
    against_number=lambda a, number, _: MeanAgainstNumber(a, number),
    within_strata=lambda a, b, _: StratifiedMean(a, b),
    aliases=("AW",),
    method="Welch's t",
    words=("is higher", "is lower"),
    help="Compares means by the Aspin–Welch t test; against a number, by the one-sample t test.",
    example="R(age > 65)[bp] >*mean;5 R(age < 21)[bp]",
)
PROBABILITY = Predicate(
    "probability",
    "one condition",
    "share",
    compare=lambda a, b, _: Probability(a.share(), b.share()),
    against_number=lambda a, number, _: ProbabilityAgainstNumber(a, number),
    within_strata=lambda a, b, _: StratifiedProbability(a, b),
    aliases=("prob",),
    method="score z",
    words=("is more common", "is less common"),
    help="Compares how often a condition is true, by the Farrington–Manning score test. δ is a difference of shares.",
    example="R(smoker)[bp > 140] >*probability;2% R(not smoker)[bp > 140]",
)
RANK = Predicate(
    "rank",
    "one number or ordered category",
    "histogram",
    compare=Rank,
    against_number=SignTest,
    aliases=("MW",),
    method="Mann–Whitney z",
    words=("tends to be higher", "tends to be lower"),
    help="Compares the left side less δ with the right by the Mann–Whitney test; against a number, by the sign test.",
    example="R(smoker)[bp] >*rank R(not smoker)[bp]",
)
SPREAD = Predicate(
    "spread",
    "one number",
    "histogram",
    compare=lambda a, b, _: Spread(a, b),
    method="Welch's t on distances from the median",
    words=("varies more", "varies less"),
    help="Compares the mean distance from each side's median, by Welch's t test.",
    example="R(age > 65)[bp] >*spread R(age < 21)[bp]",
)
CORRELATION = Predicate(
    "correlation",
    "two numbers",
    "co_moments",
    compare=lambda a, b, _: Correlation(a, b),
    against_number=lambda a, number, _: Correlation(a, number),
    method="Fisher's z",
    words=("are more correlated", "are less correlated"),
    help="Compares Pearson's correlations by Fisher's z test. δ and the effect are on the atanh scale.",
    example="R[age, bp] >*correlation 0.3",
)
FND = Predicate(
    "fnd",
    "one condition",
    "share",
    compare=lambda a, b, _: FundedImplication(a.share(), b.share()),
    is_test=False,
    method="funded implication",
    words=("has more of its cases", "has fewer of its cases"),
    help="No test: is the left side's share of all the cases at least (1 + δ) / 2? δ lies between -1 and 1.",
    example="R(bp > 120)[smoker] >*fnd;(2 * 0.6 - 1) R(not bp > 120)[smoker]",
)

PREDICATES = {
    name.lower(): predicate
    for predicate in (MEAN, PROBABILITY, RANK, SPREAD, CORRELATION, FND)
    for name in (predicate.name, *predicate.aliases)
}


def custom_predicate(name: str, truth: TruthFunction, characteristic: Callable[[Array], float] | None) -> Predicate:
    return Predicate(
        name,
        "one number",
        "rows",
        compare=lambda a, b, _: Custom(truth, characteristic, a, b),
        method=f"{name}, from Python",
        words=(f"is higher by {name}", f"is lower by {name}"),
        help=(truth.__doc__ or "A predicate added from Python.").strip(),
        example=f"R(age > 65)[bp] >*{name} R(age < 21)[bp]",
    )
