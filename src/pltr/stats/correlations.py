"""`correlation`: Fisher's z."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from pltr.arrays import Floats
from pltr.stats.comparison import Sample, Wald
from pltr.stats.summaries import Shape
from pltr.stats.tails import Score

# About n / kurtosis rows carry a column's variance. Where those are few, Fisher's z needs a further guard.
_FEW_ROWS = 12


class Correlation(Wald):
    """Against another sample or a number. The effect and the margin are on the atanh scale."""

    min_rows = 4

    def __init__(self, a: Sample, b: Sample | Floats) -> None:
        left = a.co_moments()
        self.n_left, self.left = left.n, left.r
        if isinstance(b, np.ndarray):
            self.n_right, self.right, self.sides = np.full(1, np.nan), b, [(a, left.n)]
        else:
            right = b.co_moments()
            self.n_right, self.right, self.sides = right.n, right.r, [(a, left.n), (b, right.n)]
        self.effect = np.arctanh(self.left) - np.arctanh(self.right)
        self.error = np.sqrt(sum(np.where(n >= self.min_rows, 1 / (n - 3), np.nan) for _, n in self.sides))

    def guards(self, margin: float, sign: int) -> Iterator[Floats]:
        shapes = [side.shape() for side, _ in self.sides]
        wholes = [side.whole().shape() for side, _ in self.sides]
        variance = sum(
            np.fmax(np.fmax(shape.inflation(shape.r), whole.inflation(whole.r)), 1) / (shape.n - 3)
            for shape, whole in zip(shapes, wholes, strict=True)
        )
        yield Score((self.effect - margin) / np.sqrt(variance)).log_tail(sign)
        are_few = reduce(np.logical_or, (shape.n < _FEW_ROWS * shape.kurtosis for shape in shapes))
        if are_few.any():
            yield np.where(are_few, self._score_at_the_null(shapes, margin).log_tail(sign), -np.inf)

    def _score_at_the_null(self, shapes: list[Shape], margin: float) -> Score:
        """Its variance holds the products that make r, so one far row cannot make it large, as it can Fisher's z."""
        if len(shapes) == 1:
            nulls = [np.tanh(np.arctanh(self.right) + margin)]
        else:
            a, b = shapes
            common = np.arctanh((a.n * np.tanh(np.arctanh(a.r) - margin) + b.n * b.r) / (a.n + b.n))
            nulls = [np.tanh(common + margin), np.tanh(common)]
        excesses = [(shape.r - null) / (1 - null * null) for shape, null in zip(shapes, nulls, strict=True)]
        variance = sum(np.fmax(shape.inflation(null), 1) / shape.n for shape, null in zip(shapes, nulls, strict=True))
        return Score((excesses[0] - sum(excesses[1:])) / np.sqrt(variance))
