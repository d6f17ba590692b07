"""A predicate that a user wrote in Python, as a function of both sides' rows."""

from collections.abc import Callable
from itertools import cycle, islice

import numpy as np

from pltr.arrays import Array, Floats
from pltr.errors import Error
from pltr.stats.comparison import Comparison, Sample
from pltr.stats.tails import Score

type TruthFunction = Callable[[Array, Array, float], float]


class Custom(Comparison):
    def __init__(
        self, truth: TruthFunction, characteristic: Callable[[Array], float] | None, a: Sample, b: Sample
    ) -> None:
        self.function = truth
        sides = list(a.rows()), list(b.rows())
        self.a, self.b = (list(islice(cycle(side), max(map(len, sides)))) for side in sides)
        self.n_left, self.n_right = (np.array([len(rows) for rows in side], np.float64) for side in (self.a, self.b))
        self.left, self.right = (
            np.array([_call(characteristic, rows) if characteristic and len(rows) else np.nan for rows in side])
            for side in (self.a, self.b)
        )

    def _truth(self, a: Array, b: Array, margin: float, sign: int) -> float:
        if not (len(a) and len(b)):
            return np.nan
        truth = _call(self.function, a, b, margin) if sign > 0 else _call(self.function, b, a, -margin)
        if truth < 0 or truth > 1:
            raise Error(f"a Python predicate gave the truth {truth:g}", "a truth lies between 0 and 1, or is NaN")
        return truth

    def truth(self, margin: float, sign: int, log_p: Floats | None = None) -> Floats:
        return np.array([self._truth(a, b, margin, sign) for a, b in zip(self.a, self.b, strict=True)])

    def log_p(self, margin: float, sign: int, exact_below: float = 1.0) -> Floats:
        return np.log1p(-self.truth(margin, sign))

    def score(self, margin: float) -> Score:
        return Score(np.full(1, np.nan))

    def bound(self, tail: float, sign: int) -> Floats:
        return np.array([self._bound(a, b, tail, sign) for a, b in zip(self.a, self.b, strict=True)])

    def _bound(self, a: Array, b: Array, tail: float, sign: int) -> float:
        def holds(delta: float) -> bool:
            return 1 - self._truth(a, b, sign * delta, sign) <= tail

        reach = 4 * float(np.ptp(np.concatenate([a, b]))) + 1 if len(a) and len(b) else 1
        good, bad = -reach, reach
        if not holds(good) or holds(bad):
            return np.nan
        for _ in range(40):
            middle = (good + bad) / 2
            good, bad = (middle, bad) if holds(middle) else (good, middle)
        return sign * good

    def interval(self) -> tuple[Floats, Floats]:
        return np.full(1, np.nan), np.full(1, np.nan)

    def reason(self) -> str:
        return "the Python predicate gave NaN" if self.n_left[0] and self.n_right[0] else super().reason()


def _call(function: Callable[..., float], *arguments: object) -> float:
    try:
        return float(function(*arguments))
    except Exception as error:
        raise Error(f"a Python predicate failed with {type(error).__name__}: {error}") from error
