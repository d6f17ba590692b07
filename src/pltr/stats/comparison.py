"""The interface of a predicate: two samples in, figures and tails out, for any number of candidates at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import special

from pltr.arrays import Array, Floats
from pltr.stats.summaries import CoMoments, Histogram, Moments, Shape, Share
from pltr.stats.tails import Score
from pltr.words import counted

INTERVAL_TAIL = 0.025  # on each side, so intervals are 95%
INTERVAL_Z = special.ndtri(1 - INTERVAL_TAIL)


class Sample(Protocol):
    """One side of a comparison. The engine counts each summary when it is first asked for."""

    def moments(self) -> Moments: ...
    def share(self) -> Share: ...
    def co_moments(self) -> CoMoments: ...
    def shape(self) -> Shape: ...
    def histogram(self) -> Histogram: ...

    def rows(self) -> Iterator[Array]:
        """Each candidate's values."""

    def rank_moments(self, other: Sample, margin: float) -> tuple[Moments, Moments] | None:
        """The pooled mid-ranks of this side less the margin and of the other, if the engine has a short way to them."""

    def distances(self) -> tuple[Floats, Moments] | None:
        """The median and the distances from it, if the engine has a short way to them."""

    def whole(self) -> Sample:
        """The side with the holes' conditions removed."""

    def unstratified(self) -> Sample: ...


class Comparison(ABC):
    """Tests whether `effect` exceeds a margin (sign 1) or falls below it (sign −1)."""

    min_rows = 1
    n_left: Floats
    n_right: Floats  # NaN against a number
    left: Floats
    right: Floats

    @cached_property
    def effect(self) -> Floats:
        return self.left - self.right

    @abstractmethod
    def score(self, margin: float) -> Score: ...

    @abstractmethod
    def bound(self, tail: float, sign: int) -> Floats:
        """The margin at which the tail of that sign has this probability."""

    def log_p(self, margin: float, sign: int, exact_below: float = 1.0) -> Floats:
        return self.score(margin).log_tail(sign, exact_below)

    def truth(self, margin: float, sign: int, log_p: Floats) -> Floats:
        if (log_p < -0.01).all():
            return -np.expm1(log_p)
        return np.exp(self.log_p(margin, -sign))  # 1 − p would lose a tiny truth

    def guards(self, margin: float, sign: int) -> Iterator[Floats]:
        """The log p of other tests, which stay honest in far tails where this one does not."""
        yield from ()

    def interval(self) -> tuple[Floats, Floats]:
        return self.bound(INTERVAL_TAIL, 1), self.bound(INTERVAL_TAIL, -1)

    def extras(self) -> dict[str, Array]:
        """Figures that only this kind of comparison has."""
        return {}

    def reason(self) -> str:
        """Why the verdict on the first candidate is undefined."""
        for side, n in ("left", self.n_left[0]), ("right", self.n_right[0]):
            if n < self.min_rows:
                rows = "no rows" if n == 0 else counted(int(n), "row")
                needs = f", and the test needs {self.min_rows}" if self.min_rows > 1 else ""
                return f"the {side} side has {rows}{needs}"
        if np.isnan(self.effect[0]):
            return "a side has no figure to compare: its values do not vary, or the number is undefined"
        return "the standard error is 0: the values do not vary"


class Wald(Comparison):
    """A test whose standard error does not depend on the margin."""

    error: Floats
    df: Floats | None = None

    def score(self, margin: float) -> Score:
        return Score(standardised(self.effect - margin, self.error), self.df)

    def bound(self, tail: float, sign: int) -> Floats:
        return self.effect - sign * self.score(0).critical(tail) * np.where(self.error > 0, self.error, np.nan)

    def interval(self) -> tuple[Floats, Floats]:
        low = self.bound(INTERVAL_TAIL, 1)
        return low, 2 * self.effect - low


def standardised(excess: Floats, error: Floats) -> Floats:
    return np.where(error > 0, excess / error, np.nan)


def falling_root(function: Callable[[Floats], Floats], low: Floats, high: Floats) -> Floats:
    """Where a smooth function, positive at `low` and not at `high`, crosses 0 (the Illinois method)."""
    kept, newest = np.broadcast_arrays(low, high)
    f_kept, f_newest = function(kept), function(newest)
    for _ in range(100):
        secant = newest - f_newest * (newest - kept) / (f_newest - f_kept)
        guess = np.where(np.isfinite(secant), secant, newest)
        if not (np.abs(guess - newest) > 1e-12).any():
            break
        f_guess = function(guess)
        crossed = (f_guess > 0) != (f_newest > 0)
        kept, f_kept = np.where(crossed, newest, kept), np.where(crossed, f_newest, f_kept / 2)
        newest, f_newest = guess, f_guess
    return np.where(np.isnan(f_newest), np.nan, guess)
