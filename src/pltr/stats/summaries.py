"""What a test needs to know of a set of rows.

Every array has one element per candidate. A summary by strata or by values has them on a further, last axis.
`of` summarises rows without gaps as one candidate, and `merged` joins the summaries of runs of rows.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple, Self

import numpy as np

from pltr.arrays import Array, Floats, Mask

# A sum of squared deviations this much smaller than the sums it was taken from has lost too many digits.
_LOST_IN_ROUNDING = 1e-6
_NEARLY_A_LINE = 1e-4  # of 1 − r²; below it, the terms of an inflation cancel


class Frame(NamedTuple):
    """An origin and a unit that keep a column's sums of powers from cancelling or overflowing.

    The origin is a typical value of the column itself and the unit a power of two, so that sums of whole
    numbers stay exact, and so does the zero variance of a group that is constant at the commonest value.
    """

    origin: float
    unit: float

    @classmethod
    def of(cls, values: Array) -> Self:
        if not values.size:
            return cls(0.0, 0.0)
        some = np.sort(values[:: 1 + values.size // 1000])
        origin = float(some[some.size // 2])
        return cls(origin, _power_of_two(max(values.max() - origin, origin - values.min())))

    @classmethod
    def of_ranks(cls, values: Array) -> Self:
        """That of their mid-ranks."""
        typical = cls.of(values).origin
        below, at_most = np.count_nonzero(values < typical), np.count_nonzero(values <= typical)
        return cls(float(below + at_most + 1) / 2, _power_of_two(values.size))

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        parts = [part for part in parts if part.unit] or parts
        origin = sorted(part.origin for part in parts)[len(parts) // 2]
        return cls(origin, _power_of_two(max(max(part.unit, abs(part.origin - origin)) for part in parts)))


def _power_of_two(size: float) -> float:
    return float(np.ldexp(1.0, min(int(np.frexp(size)[1]), 1023))) if size else 2.0**-1000


class Moments(NamedTuple):
    n: Floats
    mean: Floats
    deviation: Floats  # the root of the sum of squared deviations; the sum itself may overflow
    total: Floats

    @classmethod
    def from_sums(cls, n: Array, first: Array, second: Array, origin: Array | float, unit: Array | float = 1) -> Self:
        """From the sums of (x − origin) / unit and of its square."""
        mean = first / n
        squares = np.where(n > 1, np.maximum(second - first * mean, 0), 0)
        return cls(n, origin + mean * unit, np.sqrt(squares) * unit, origin * n + first * unit)

    @staticmethod
    def is_lost(n: Array, first: Array, second: Array, magnitude: Array) -> Mask:
        """Where sums by stratum are not to be trusted, if the second came from sums of this magnitude."""
        squares = np.where(n > 1, second - first * first / n, 0).sum(axis=-1)
        lost: Mask = squares < _LOST_IN_ROUNDING * np.where(n > 1, magnitude, 0).sum(axis=-1)
        return lost

    @staticmethod
    def sums_of(values: Array) -> tuple[float, float, float, float, float]:
        """The arguments of `from_sums`. An origin among the values costs at most log n digits."""
        origin = float(values[0]) if values.size and abs(values[0]) < np.inf else 0.0
        shifted, unit = values - origin, 1.0
        second = np.einsum("i,i", shifted, shifted)
        if (second <= 1e-200 or second >= 1e200) and values.size:
            unit = _power_of_two(np.abs(shifted).max())
            shifted /= unit
            second = np.einsum("i,i", shifted, shifted)
        return values.size, np.einsum("i->", shifted), second, origin, unit

    @staticmethod
    def sums_by_stratum(values: Array, strata: Array, size: int) -> Floats:
        origin = np.zeros(size)
        origin[strata] = values
        shifted = values - origin[strata]
        unit = _power_of_two(np.abs(shifted).max(initial=0))
        shifted /= unit
        sums = [np.bincount(strata, weights, size) for weights in (None, shifted, shifted * shifted)]
        return np.stack([*sums, origin, np.full(size, unit)])

    @classmethod
    def merged(cls, sums: Sequence[Sequence[float] | Floats]) -> Self:
        """One candidate, from the `sums_of` or `sums_by_stratum` of runs of rows."""
        parts = cls.from_sums(*np.array(sums, np.float64).swapaxes(0, 1))
        if len(sums) == 1:
            return parts
        n = parts.n.sum(axis=0, keepdims=True)
        origin = np.take_along_axis(parts.mean, parts.n.argmax(axis=0, keepdims=True), axis=0)
        offsets = np.where(parts.n > 0, parts.mean - origin, 0)
        offset = (parts.n / n * offsets).sum(axis=0, keepdims=True)
        between = np.sqrt(parts.n) * np.nan_to_num(offsets - offset)
        deviation = np.hypot.reduce(np.hypot(parts.deviation, between), axis=0, keepdims=True)
        return cls(n, origin + offset, deviation, parts.total.sum(axis=0, keepdims=True))

    @classmethod
    def weighted(cls, values: Array, counts: Array) -> Self:
        """Of values that occur `counts` times, along the last axis. The largest in size is the first or the last."""
        values = np.broadcast_to(values, counts.shape)
        if not counts.shape[-1]:
            zeros = counts.sum(axis=-1)
            return cls.from_sums(zeros, zeros, zeros, 0.0)
        origin = np.take_along_axis(values, counts.argmax(axis=-1, keepdims=True), axis=-1)
        unit = _power_of_two(np.fmax.reduce(np.abs(values[..., [0, -1]]), axis=None, initial=0))
        shifted = values - origin
        shifted /= unit
        weighted = shifted * counts
        second = np.einsum("...i,...i", weighted, shifted)
        return cls.from_sums(counts.sum(axis=-1), weighted.sum(axis=-1), second, origin[..., 0], unit)

    @property
    def sd(self) -> Floats:
        return np.where(self.n > 1, self.deviation / np.sqrt(self.n - 1), np.nan)

    @property
    def error(self) -> Floats:
        """That of the mean. With fewer than two rows it is 0/0."""
        error: Floats = self.deviation / np.sqrt(self.n * (self.n - 1.0))
        return error


class Share(NamedTuple):
    n: Floats
    hits: Floats

    @property
    def value(self) -> Floats:
        return self.hits / self.n

    @property
    def moments(self) -> Moments:
        return Moments.from_sums(self.n, self.hits, self.hits, 0.0)


class CoMoments(NamedTuple):
    """Sums of xⁱyʲ about any origin and in any unit, in the order of `exponents`."""

    sums: Floats

    @staticmethod
    def exponents(order: int) -> list[tuple[int, int]]:
        return [(total - j, j) for total in range(order + 1) for j in range(total + 1)]

    @classmethod
    def sums_of(cls, x: Floats, y: Floats, order: int) -> list[float]:
        """Each power of an order up to 4 is the product of two up to the square, and is summed as it is made."""
        factors = {(1, 0): x, (0, 1): y} | ({(2, 0): x * x, (1, 1): x * y, (0, 2): y * y} if order > 2 else {})
        pairs = {
            (i + k, j + m): (first, second) for (i, j), first in factors.items() for (k, m), second in factors.items()
        }
        return [x.size, x.sum(), y.sum(), *(np.einsum("i,i", *pairs[each]) for each in cls.exponents(order)[3:])]

    @property
    def n(self) -> Floats:
        return self.sums[..., 0]

    def _standardised(self, *exponents: tuple[int, int]) -> list[Floats]:
        order = max(map(sum, exponents))
        every = self.exponents(order)
        moments = dict(zip(every, np.moveaxis(self.sums[..., : len(every)], -1, 0) / self.n, strict=True))
        x, y = moments[1, 0], moments[0, 1]
        for step in range(order):  # Horner's way of moving the origin to the mean, along one axis and then the other
            moments |= {(i, j): moments[i, j] - x * moments[i - 1, j] for i, j in every if i > step}
        for step in range(order):
            moments |= {(i, j): moments[i, j] - y * moments[i, j - 1] for i, j in every if j > step}
        sd_x, sd_y = np.sqrt(moments[2, 0]), np.sqrt(moments[0, 2])
        return [moments[i, j] / prod([sd_x] * i + [sd_y] * j) for i, j in exponents]

    @property
    def r(self) -> Floats:
        n, x, y, xx, xy, yy = np.moveaxis(self.sums[..., :6], -1, 0)
        r: Floats = (n * xy - x * y) / (np.sqrt(n * xx - x * x) * np.sqrt(n * yy - y * y))
        r[np.isinf(r)] = np.nan  # one column is constant, and the covariance mere rounding
        return np.where(np.abs(r) > 1 - 1e-14, np.sign(r), r)

    def shape(self) -> Shape:
        """It needs the 4th order."""
        moments = self._standardised((2, 2), (3, 1), (1, 3), (4, 0), (0, 4))
        return Shape(self.n, self.r, np.zeros_like(self.n), np.ones_like(self.n), *moments)


class Shape(NamedTuple):
    """Two standardised columns x and y = `slope`·x + `rest`·e, by the 4th moments of x and e. Mostly e is just y."""

    n: Floats
    r: Floats
    slope: Floats
    rest: Floats
    m22: Floats
    m31: Floats
    m13: Floats
    m40: Floats
    m04: Floats

    @classmethod
    def of(cls, x: Floats, y: Floats) -> Shape:
        """With the residual of y as e, which loses nothing however near to a line the rows lie."""
        x, y = _standard(x), _standard(y)
        slope = np.mean(x * y, keepdims=True)
        residual = y - slope * x
        shape = CoMoments(np.array([CoMoments.sums_of(x, _standard(residual), 4)])).shape()
        return shape._replace(r=slope, slope=slope, rest=np.std(residual, keepdims=True))

    @property
    def is_lost(self) -> Mask:
        """Where it must be taken from the rows."""
        return (1 - self.r * self.r < _NEARLY_A_LINE) & (np.abs(self.r) < 1)

    def inflation(self, r: Floats) -> Floats:
        """The variance of atanh r about this value, as a multiple of what normal data give."""
        slope, rest = self.slope, self.rest
        # xy − r(x² + y²)/2 has these factors at x², xe and e².
        influence = slope - r + r * (1 - slope) * (1 + slope) / 2, rest * (1 - r * slope), -r * rest * rest / 2
        return self._mean_square(*influence) / (1 - r * r) ** 2

    @property
    def kurtosis(self) -> Floats:
        """The larger of the two columns'."""
        return np.maximum(self.m40, self._mean_square(self.slope**2, 2 * self.slope * self.rest, self.rest**2))

    def _mean_square(self, a: Floats, b: Floats, c: Floats) -> Floats:
        """Of a·x² + b·xe + c·e²."""
        mixed = (b * b + 2 * a * c) * self.m22 + 2 * b * (a * self.m31 + c * self.m13)
        return a * a * self.m40 + c * c * self.m04 + mixed


def _standard(values: Floats) -> Floats:
    frame = Frame.of(values)
    centred = (values - frame.origin) / frame.unit
    centred -= centred.mean()
    return np.asarray(centred / centred.std())


class Extremes(NamedTuple):
    least: Floats
    greatest: Floats

    @classmethod
    def merged(cls, parts: Sequence[Array]) -> Self:
        """From the values of runs of rows, or from their own extremes."""
        values = np.concatenate(parts)
        return cls(*(np.full(1, pick(values) if values.size else np.nan, np.float64) for pick in (np.min, np.max)))


class Histogram(NamedTuple):
    """How often each distinct value occurs."""

    values: Array  # rising, the same for all candidates
    counts: Floats

    @classmethod
    def of(cls, values: Array) -> Self:
        if values.dtype.kind == "i" and values.size:
            least = int(values.min())
            if int(values.max()) - least < values.size:  # counting each whole number beats sorting
                counts = np.bincount(np.subtract(values, least, dtype=np.intp))
                present = np.flatnonzero(counts)
                return cls(present + least, counts[None, present].astype(np.float64))
        distinct, counts = np.unique(values, return_counts=True)
        return cls(distinct, counts[None].astype(np.float64))

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        values, counts = np.concatenate([part.values for part in parts]), np.hstack([part.counts for part in parts])[0]
        if counts.sum() < 8 * values.size:  # sorting values is several times quicker than sorting positions
            return cls.of(np.repeat(values, counts.astype(np.intp)))
        distinct, positions = np.unique(values, return_inverse=True)
        return cls(distinct, np.bincount(positions, counts)[None].astype(np.float64, copy=False))

    @property
    def n(self) -> Floats:
        n: Floats = self.counts.sum(axis=-1)
        return n

    def smallest(self, *ranks: Array) -> list[Floats]:
        """For each rank, from 1, the value that holds it."""
        at_most, values = self.counts.cumsum(axis=-1), np.append(self.values, np.nan)
        return [values[np.count_nonzero(at_most < np.maximum(rank, 1)[..., None], axis=-1)] for rank in ranks]

    @property
    def median(self) -> Floats:
        n = self.n
        low, high = self.smallest((n + 1) // 2, n // 2 + 1)
        return low / 2 + high / 2
