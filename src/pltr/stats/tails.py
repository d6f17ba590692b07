"""Logarithms of tail probabilities, right also where the probability itself underflows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from pltr.arrays import Array, Floats

_TINY = 1e-280  # below this, scipy's tails lose digits
_MOST_COUNTED = 1e13  # an exact tail takes about the square root of this many steps; past it, it is undefined


class Score(NamedTuple):
    """A test statistic: Student's if it has degrees of freedom, else standard normal. NaN is undefined."""

    statistic: Floats
    df: Floats | None = None

    def log_tail(self, sign: int, exact_below: float = 1.0) -> Floats:
        """The upper (sign 1) or lower tail. One that is plainly above `exact_below` may be given as 1."""
        statistic = sign * self.statistic
        log_p = np.where(np.isnan(statistic), np.nan, 0)
        wanted = np.flatnonzero(statistic >= (-special.ndtri(exact_below) - 1e-9 if exact_below < 0.5 else -np.inf))
        if self.df is None:
            log_p[wanted] = special.log_ndtr(-statistic[wanted])
        else:
            log_p[wanted] = log_student_sf(statistic[wanted], np.broadcast_to(self.df, statistic.shape)[wanted])
        return log_p

    def critical(self, tail: float) -> Floats:
        """The value that the statistic exceeds with this probability."""
        z = -special.ndtri(tail)
        return np.full(1, z) if self.df is None else _student_quantile(z, tail, self.df)


def _student_quantile(z: float, tail: float, df: Floats) -> Floats:
    # Fisher's expansion in 1/df is exact to ten digits where it is used, and thirty times quicker.
    s = z * z
    terms = (
        (s + 1) / 4,
        ((5 * s + 16) * s + 3) / 96,
        (((3 * s + 19) * s + 17) * s - 15) / 384,
        ((((79 * s + 776) * s + 1482) * s - 1920) * s - 945) / 92160,
    )
    quantile: Floats = z * (1 + (terms[0] + (terms[1] + (terms[2] + terms[3] / df) / df) / df) / df)
    few = df < 15 * max(s, 4)
    quantile[few] = -special.stdtrit(df[few], tail)
    return quantile


def log_student_sf(t: Floats, df: Floats) -> Floats:
    p = special.stdtr(df, -t)
    log_p: Floats = np.log(p)
    if (far := (p < _TINY) & np.isfinite(t)).any():
        # The tail is I_x(df/2, 1/2) / 2 at x = df / (df + t²); this is its expansion in powers of df / t².
        t, a = t[far], df[far] / 2
        log_ratio = np.log(2 * a) - 2 * np.log(t)
        ratio = np.exp(log_ratio)
        term, total = np.ones_like(t), np.ones_like(t)
        for j in range(12):
            term *= -(j + 0.5) / (a + 1 + j) * ratio
            total += term
        log_x, log_rest = -np.logaddexp(0, -log_ratio), -np.log1p(ratio)
        log_p[far] = a * log_x - log_rest / 2 - np.log(2 * a) - special.betaln(a, 0.5) + np.log(total)
    return log_p


def log_chi2_tail(statistic: Floats, df: int, sign: int) -> Floats:
    if df == 1 and sign > 0:  # the normal tail is several times quicker
        return np.asarray(np.minimum(special.log_ndtr(-np.sqrt(statistic)) + np.log(2), 0))
    log_p: Floats = np.log((special.chdtrc if sign > 0 else special.chdtr)(df, statistic))
    if sign > 0 and (far := (log_p < np.log(_TINY)) & np.isfinite(statistic)).any():
        a, x = df / 2, statistic[far] / 2
        term, total = np.ones_like(x), np.ones_like(x)
        for j in range(1, 40):
            term *= (a - j) / x
            total += term
        log_p[far] = (a - 1) * np.log(x) - x - special.gammaln(a) + np.log(total)
    return log_p


def log_hypergeometric_sf(a: Array, b: Array, c: Array, d: Array) -> Floats:
    """Fisher's exact tail: a four-fold table with these margins has a first cell of at least `a`."""
    a, b, c, d = (np.array(cell, np.float64) for cell in np.broadcast_arrays(a, b, c, d))
    a[~(a + b + c + d <= _MOST_COUNTED) | (np.minimum(np.minimum(a, b), np.minimum(c, d)) < 0)] = np.nan
    # Sum away from the mode, where terms shrink: the other tail is a table with its columns swapped.
    other = (a * d < b * c) & (a > 0) & (d > 0)
    certain = (a == 0) | (d == 0)
    a[other], b[other], c[other], d[other] = b[other] + 1, a[other] - 1, d[other] - 1, c[other] + 1
    share = (a + c) / (a + b + c + d)
    log_first = _log_binomial(a, b, share) + _log_binomial(c, d, share) - _log_binomial(a + c, b + d, share)
    b[certain] = 0  # its series would run all the way up to the mode
    log_p = log_first + _log_series(lambda j, a, b, c, d: (b - j) * (c - j) / ((a + j + 1) * (d + j + 1)), a, b, c, d)
    return np.where(certain, 0.0, np.where(other, np.log1p(-np.exp(log_p)), np.minimum(log_p, 0)))


def hypergeometric_quantile(share: Array, a: Array, b: Array, c: Array, d: Array) -> Floats:
    """The least first cell that this share of the tables with the same margins do not exceed."""
    share, a, b, c, d = np.broadcast_arrays(share, a, b, c, d)
    n = a + b + c + d
    mean = (a + b) * (a + c) / n
    sd = np.sqrt(mean * (c + d) * (b + d) / (n * np.maximum(n - 1, 1)))
    guess = np.floor(mean + special.ndtri(share) * sd)  # the answer is a step or two from the normal one
    low, high = np.floor(np.maximum(a - d, 0)), np.floor(a + np.minimum(b, c))
    while (unsettled := (low < high) & (n <= _MOST_COUNTED) & (sd >= 0)).any():
        tried = np.clip(guess, low, high - 1)
        step = tried + 1 - a
        log_above = log_hypergeometric_sf(*(cell[unsettled] for cell in (a + step, b - step, c - step, d + step)))
        enough = unsettled.copy()
        enough[unsettled] = log_above <= np.log1p(-share[unsettled]) + 1e-12
        low, high = np.where(unsettled & ~enough, tried + 1, low), np.where(enough, tried, high)
    return np.where(low == high, low, np.nan)


def log_binomial_sf(hits: Array, misses: Array, share: Array) -> Floats:
    """The chance of at least `hits` among hits + misses trials."""
    hits, misses, share = (np.array(value, np.float64) for value in np.broadcast_arrays(hits, misses, share))
    log_p: Floats = np.where(hits == 0, 0.0, np.log(special.betainc(hits, misses + 1, share)))
    if (far := (log_p < np.log(_TINY)) & (hits + misses <= _MOST_COUNTED)).any():
        hits, misses, share = hits[far], misses[far], share[far]
        series = _log_series(lambda j, k, m, odds: (m - j) / (k + j + 1) * odds, hits, misses, share / (1 - share))
        log_p[far] = _log_binomial(hits, misses, share) + series
    return log_p


def _log_series(ratio: Callable[..., Floats], *parameters: Floats) -> Floats:
    """log(1 + r0 + r0·r1 + ...) for falling ratios rj = ratio(j, *parameters), summed until it has converged."""
    shape, total = parameters[0].shape, np.ones(parameters[0].size)
    active, term = np.arange(total.size), np.ones(total.size)
    parameters = tuple(values.ravel() for values in parameters)
    start = 0
    while active.size:
        width = int(np.clip(65_536 // active.size, 8, max(8, start)))
        steps = np.arange(start, start + width, dtype=np.float64)[:, None]
        terms = term * np.cumprod(np.clip(ratio(steps, *parameters), 0, 1), axis=0)
        total[active] += terms.sum(axis=0)
        going = np.flatnonzero(terms[-1] > 1e-15 * total[active])
        active, term, parameters = active[going], terms[-1, going], tuple(values[going] for values in parameters)
        start += width
    return np.log(total).reshape(shape)


def _log_binomial(hits: Floats, misses: Floats, share: Floats) -> Floats:
    """The log of a binomial probability, in a form whose terms stay small when the counts are large."""
    n = hits + misses
    deviance = _deviance(hits, n * share) + _deviance(misses, n * (1 - share))
    return _stirling_rest(n) - _stirling_rest(hits) - _stirling_rest(misses) - deviance


def _deviance(count: Floats, expected: Floats) -> Floats:
    excess = count - expected
    return np.where(count == 0, expected, count * np.log1p(excess / expected) - excess)


def _stirling_rest(n: Floats) -> Floats:
    """log n! − (n log n − n)"""
    rest: Floats = np.log(2 * np.pi * n) / 2 + (1 / 12 - (1 / 360 - 1 / (1260 * n * n)) / (n * n)) / n
    small = n < 60
    rest[small] = special.gammaln(n[small] + 1) - special.xlogy(n[small], n[small]) + n[small]
    return rest
