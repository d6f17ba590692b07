"""Each test and its guards, straight from the rows."""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats


class Sample(NamedTuple):
    values: np.ndarray
    whole: np.ndarray  # with the holes' conditions removed
    strata: np.ndarray = None


class Outcome(NamedTuple):
    n_left: int
    n_right: float
    effect: float
    p: float
    guarded: float


def _tail(excess, variance, df=math.inf):
    if not variance > 1e-20:
        return math.nan
    score = excess / math.sqrt(variance)
    return special.ndtr(-score) if df == math.inf else special.stdtr(df, -score)


def _welch(a, b, margin, sign):
    parts = [side.var() / (len(side) - 1) for side in (a, b)]
    df = sum(parts) ** 2 / (parts[0] ** 2 / (len(a) - 1) + parts[1] ** 2 / (len(b) - 1))
    return _tail(sign * (a.mean() - b.mean() - margin), sum(parts), df)


def _pooled(a, b, margin, sign):
    m, n = len(a), len(b)
    variance = (m * a.var() + n * b.var()) / (m + n - 2) * (1 / m + 1 / n)
    return _tail(sign * (a.mean() - b.mean() - margin), variance, m + n - 2)


def mean(left, right, margin, sign):
    a = left.values
    from_whole = left.whole.var(ddof=1) / len(a)
    if not isinstance(right, Sample):
        excess = sign * (a.mean() - right - margin)
        return a.mean() - right, _tail(excess, a.var(ddof=1) / len(a), len(a) - 1), _tail(excess, from_whole)
    b = right.values
    effect = a.mean() - b.mean()
    z = _tail(sign * (effect - margin), from_whole + right.whole.var(ddof=1) / len(b)) if margin else 0
    return effect, _welch(a, b, margin, sign), _pooled(a, b, margin, sign), z


def spread(left, right, margin, sign):
    a, b = (np.abs(side.values - np.median(side.values)) for side in (left, right))
    return a.mean() - b.mean(), _welch(a, b, margin, sign), _pooled(a, b, margin, sign)


def rank(left, right, margin, sign):
    a, m = left.values - margin, len(left.values)
    if not isinstance(right, Sample):
        excess = 2 * (a > right).sum() + (a == right).sum() - m
        return excess / m, _tail(sign * excess, m)
    b, n = right.values, len(right.values)
    u = (a[:, None] > b).sum() + (a[:, None] == b).sum() / 2
    _, places, ties = np.unique(np.concatenate([a, b]), return_inverse=True, return_counts=True)
    ranks = (ties.cumsum() - (ties - 1) / 2)[places]
    variance = m * n / 12 * (m + n + 1 - (ties**3 - ties).sum() / ((m + n) * (m + n - 1)))
    return 2 * u / (m * n) - 1, _tail(sign * (u - m * n / 2), variance), _welch(ranks[:m], ranks[m:], 0, sign)


def hypergeometric(x, m, y, n, sign):
    x, m, y, n = map(int, (x, m, y, n))
    hits = range(x, min(m, x + y) + 1) if sign > 0 else range(x + 1)
    return sum(math.comb(m, k) * math.comb(n, x + y - k) for k in hits) / math.comb(m + n, x + y)


def _restricted(x, m, y, n, margin):
    """The likeliest two probabilities that differ by the margin."""

    def slope(q):
        return x / (q + margin) - (m - x) / (1 - q - margin) + y / q - (n - y) / (1 - q)

    low, high = max(0, -margin) + 1e-13, min(1, 1 - margin) - 1e-13
    q = low if slope(low) < 0 else high if slope(high) > 0 else optimize.brentq(slope, low, high, xtol=1e-15)
    return q + margin, q


def probability(left, right, margin, sign):
    x, m = left.values.sum(), len(left.values)
    if not isinstance(right, Sample):
        assumed = right + margin
        exact = special.bdtrc(x - 1, m, assumed) if sign > 0 else special.bdtr(x, m, assumed)
        return x / m - right, _tail(sign * (x / m - assumed), assumed * (1 - assumed) / m), exact
    y, n = right.values.sum(), len(right.values)
    effect = x / m - y / n
    first, second = _restricted(x, m, y, n, margin) if margin else [(x + y) / (m + n)] * 2
    p = _tail(sign * (effect - margin), first * (1 - first) / m + second * (1 - second) / n)
    if not margin:
        return effect, p, hypergeometric(x, m, y, n, sign)
    expected = [m * first, m * (1 - first), n * second, n * (1 - second)]
    deviance = max(2 * special.rel_entr([x, m - x, y, n - y], expected).sum(), 0)
    return effect, p, _tail(sign * np.sign(effect - margin) * math.sqrt(deviance), 1)


def _standardised(pairs):
    return ((pairs - pairs.mean(axis=0)) / pairs.std(axis=0)).T


def _pearson(pairs, assumed=None):
    """r, and how much the fourth moments inflate the variance of its atanh."""
    x, y = _standardised(pairs)
    r = (x * y).mean() if assumed is None else assumed
    moments = (1 + r * r / 2) * x * x * y * y - r * (x**3 * y + x * y**3) + r * r * (x**4 + y**4) / 4
    return r, moments.mean() / (1 - r * r) ** 2


def correlation(left, right, margin, sign):
    sides = [side for side in (left, right) if isinstance(side, Sample)]
    effect = np.arctanh(_pearson(left.values)[0]) - np.arctanh(_pearson(right.values)[0] if sides[1:] else right)
    plain = [1 / (len(side.values) - 3) for side in sides]
    factors = [max(1, _pearson(side.values)[1], _pearson(side.whole)[1]) for side in sides]
    excess = sign * (effect - margin)
    are_few = any(len(side.values) < 12 * (_standardised(side.values) ** 4).mean(axis=1).max() for side in sides)
    at_the_null = _correlation_score(sides, right, margin, sign) if are_few else 0
    return effect, _tail(excess, sum(plain)), _tail(excess, np.dot(plain, factors)), at_the_null


def _correlation_score(sides, number, margin, sign):
    """With the variance that r has under the null hypothesis."""
    sizes, observed = np.array([[len(side.values), _pearson(side.values)[0]] for side in sides]).T
    if sides[1:]:
        number = np.average([np.tanh(np.arctanh(observed[0]) - margin), observed[1]], weights=sizes)
    nulls = np.tanh(np.arctanh(number) + np.array([margin, 0][: len(sides)]))
    excesses = (observed - nulls) / (1 - nulls**2)
    factors = [max(1, _pearson(side.values, null)[1]) for side, null in zip(sides, nulls, strict=True)]
    return _tail(sign * (excesses[0] - excesses[1:].sum()), (factors / sizes).sum())


def _within_strata(predicate, left, right, margin, sign):
    pairs = [(left.values[left.strata == s], right.values[right.strata == s]) for s in np.unique(left.strata)]
    pairs = [(a, b) for a, b in pairs if min(len(a), len(b)) >= (2 if predicate is mean else 1)]
    if not pairs:
        return 0, 0, math.nan, math.nan
    sizes = np.array([[len(a), len(b)] for a, b in pairs])
    harmonic = sizes.prod(axis=1) / sizes.sum(axis=1)
    weights = harmonic / harmonic.sum()
    effect = weights @ [a.mean() - b.mean() for a, b in pairs]
    excess, free = sign * (effect - margin), np.maximum(sizes - 1, 1)
    parts = weights[:, None] ** 2 * np.array([[a.var(), b.var()] for a, b in pairs]) / free
    welch = _tail(excess, parts.sum(), parts.sum() ** 2 / (parts**2 / free).sum())
    shuffled = _tail(excess, weights**2 / harmonic @ [np.concatenate([a - margin, b]).var(ddof=1) for a, b in pairs])
    # At δ = 0 the Cochran–Mantel–Haenszel variance is that of shuffling within strata.
    return *sizes.sum(axis=0), effect, *((welch, shuffled) if predicate is mean else (shuffled, welch))


def one_sided(predicate, left, right, margin, sign):
    """Whether the effect is above the margin (sign 1) or below it (sign -1)."""
    sizes = [len(side.values) if isinstance(side, Sample) else math.nan for side in (left, right)]
    with np.errstate(all="ignore"):
        if left.strata is not None:
            m, n, effect, *tails = _within_strata(predicate, left, right, margin, sign)
            sizes = m, n
        elif np.nanmin(sizes) < {mean: 2, spread: 2, correlation: 4}.get(predicate, 1):
            effect, tails = math.nan, [math.nan]
        else:
            effect, *tails = predicate(left, right, margin, sign)
    return Outcome(*sizes, effect, tails[0], math.nan if math.isnan(tails[0]) else np.nanmax(tails))


def both(one, other):
    return one._replace(p=np.maximum(one.p, other.p), guarded=np.maximum(one.guarded, other.guarded))


def either(one, other):
    p, guarded = (np.minimum(2 * np.fmin(a, b), 1) for a, b in ((one.p, other.p), (one.guarded, other.guarded)))
    return one._replace(p=p, guarded=guarded)


def compared(predicate, left, operator, right, delta):
    def tail(margin, sign):
        return one_sided(predicate, left, right, margin, sign)

    match operator:
        case "<>":
            return either(tail(delta, 1), tail(-delta, -1))
        case "=":
            return both(tail(delta, -1), tail(-delta, 1))
    return tail(*{">": (delta, 1), "<": (-delta, -1), "not >": (delta, -1), "not <": (-delta, 1)}[operator])


def independence(*events):
    """χ², its tail, and the guarded tail."""
    k, n = len(events), len(events[0])
    cells = np.bincount(sum(event.astype(int) << i for i, event in enumerate(events)), minlength=2**k).reshape([2] * k)
    if not n or any(event.all() or not event.any() for event in events):
        return math.nan, math.nan, math.nan
    expected, df = stats.contingency.expected_freq(cells), 2**k - k - 1
    statistic = ((cells - expected) ** 2 / expected).sum()
    if k == 2:
        (d, c), (b, a) = cells
        guard = min(1, 2 * min(hypergeometric(a, a + b, c, c + d, sign) for sign in (1, -1)))
    else:
        guard = special.chdtrc(df, max(2 * special.rel_entr(cells, expected).sum(), 0))
    return statistic, special.chdtrc(df, statistic), max(special.chdtrc(df, statistic), guard)
