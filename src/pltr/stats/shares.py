"""`probability` and `fnd`: comparisons of how often a condition is true."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from pltr.arrays import Array, Floats
from pltr.stats.comparison import Comparison, Sample, falling_root, standardised
from pltr.stats.means import StratifiedWelch
from pltr.stats.summaries import Share
from pltr.stats.tails import Score, log_binomial_sf, log_hypergeometric_sf

_FEW_EXPECTED = 5


def restricted_shares(a: Share, b: Share, margin: Floats | float) -> tuple[Floats, Floats]:
    """The likeliest two probabilities that differ by the margin: the middle root of Farrington and Manning's cubic."""
    n, hits = a.n + b.n, a.hits + b.hits
    if isinstance(margin, int | float) and margin == 0:
        return hits / n, hits / n
    square = ((a.n + 2 * b.n) * margin - n - hits) / n
    linear = ((b.n * margin - n - 2 * b.hits) * margin + hits) / n
    constant = b.hits * margin * (1 - margin) / n
    q = (square * square / 27 - linear / 6) * square + constant / 2
    radius = np.sqrt(np.maximum(square * square / 9 - linear / 3, 1e-100))
    second = 2 * radius * np.cos((np.pi + np.arccos(np.clip(q / (radius * radius * radius), -1, 1))) / 3) - square / 3
    second = np.clip(second, np.maximum(0, -margin), np.minimum(1, 1 - margin))
    return second + margin, second


def _restricted_variance(a: Share, b: Share, margin: Floats | float) -> Floats:
    first, second = restricted_shares(a, b, margin)
    return np.where(np.abs(margin) < 1, np.abs(first * (1 - first) / a.n + second * (1 - second) / b.n), 0)


def wilson_bound(share: Share, z: Floats | float) -> Floats:
    """The probability at which the score statistic equals z."""
    spread = z * np.sqrt(share.hits * (share.n - share.hits) / share.n + z * z / 4)
    bound: Floats = np.clip((share.hits + z * z / 2 - spread) / (share.n + z * z), 0, 1)
    return bound


class Probability(Comparison):
    """Farrington and Manning's score test. Its interval is the test inverted."""

    def __init__(self, a: Share, b: Share) -> None:
        self.a, self.b = a, b
        self.n_left, self.n_right, self.left, self.right = a.n, b.n, a.value, b.value

    def error(self, margin: Floats | float) -> Floats:
        return np.sqrt(_restricted_variance(self.a, self.b, margin))

    def score(self, margin: float) -> Score:
        return Score(standardised(self.effect - margin, self.error(margin)))

    def bound(self, tail: float, sign: int) -> Floats:
        z = -sign * special.ndtri(tail)
        # Start a hair away from the effect: with no hits at all, the error there is 0 and would pass for a root.
        side = 1 if z > 0 else -1
        near = np.clip(self.effect - side * 1e-11, -1, 1)
        return falling_root(lambda m: side * (self.effect - m - z * self.error(m)), np.full(1, -side), near)

    def guards(self, margin: float, sign: int) -> Iterator[Floats]:
        a, b = (self.a, self.b) if sign > 0 else (self.b, self.a)
        if margin == 0:
            yield log_hypergeometric_sf(a.hits, a.n - a.hits, b.hits, b.n - b.hits)
        else:
            deviance = sum(
                special.rel_entr(side.hits, side.n * share) + special.rel_entr(side.n - side.hits, side.n * (1 - share))
                for side, share in zip((a, b), restricted_shares(a, b, sign * margin), strict=True)
            )
            yield Score(np.sign(self.effect - margin) * np.sqrt(2 * np.maximum(deviance, 0))).log_tail(sign)


class StratifiedProbability(Probability):
    """Miettinen and Nurminen's stratified score, which at margin 0 is Cochran–Mantel–Haenszel."""

    def __init__(self, a: Sample, b: Sample) -> None:
        self.a, self.b, self.samples = a.share(), b.share(), (a, b)
        self.welch = welch = StratifiedWelch(self.a.moments, self.b.moments, self.min_rows)
        self.n_left, self.n_right, self.left, self.right = welch.n_left, welch.n_right, welch.left, welch.right

    def error(self, margin: Floats | float) -> Floats:
        n = self.a.n + self.b.n
        variance = _restricted_variance(self.a, self.b, margin[..., None] if isinstance(margin, np.ndarray) else margin)
        return self.welch.strata.error(np.sqrt(variance * n / (n - 1)))

    def guards(self, margin: float, sign: int) -> Iterator[Floats]:
        yield self.welch.log_p(margin, sign)
        yield from self.welch.guards(margin, sign)
        yield self._rare_cell_tail(margin, sign)

    def _rare_cell_tail(self, margin: float, sign: int) -> Floats:
        """Where the effect rests on a cell with few expected rows: the binomial tail with its mean and variance."""
        total, (first, second) = self.welch.strata.total, restricted_shares(self.a, self.b, margin)
        shares = (first, 1 - second) if sign > 0 else (1 - first, second)
        expected = np.minimum(total(self.a.n * shares[0]), total(self.b.n * shares[1]))
        weight = total(self.a.n * self.b.n / (self.a.n + self.b.n))
        hits = expected + sign * (self.effect - margin) * weight
        share = np.clip(1 - (self.error(margin) * weight) ** 2 / expected, 1e-6, 1)
        log_p, rare = np.full(len(hits), -np.inf), (expected < _FEW_EXPECTED) & (hits > 0)
        log_p[rare] = log_binomial_sf(hits[rare], np.maximum(expected / share - hits, 0)[rare], share[rare])
        return log_p

    def extras(self) -> dict[str, Array]:
        a, b, total = self.a, self.b, self.welch.strata.total
        crude_a, crude_b = (sample.unstratified().share().value for sample in self.samples)
        odds = total(a.hits * (b.n - b.hits) / (a.n + b.n)) / total(b.hits * (a.n - a.hits) / (a.n + b.n))
        ratios = {"risk_ratio": self.left / self.right, "odds_ratio": odds}
        return {"crude": crude_a - crude_b} | ratios | self.welch.extras()

    def reason(self) -> str:
        return self.welch.reason()


class ProbabilityAgainstNumber(Comparison):
    def __init__(self, sample: Sample, number: Floats) -> None:
        self.a = a = sample.share()
        self.n_left, self.n_right, self.left, self.right = a.n, np.full(1, np.nan), a.value, number

    def score(self, margin: float) -> Score:
        assumed = self.right + margin
        return Score(standardised(self.left - assumed, np.sqrt(assumed * (1 - assumed) / self.n_left)))

    def bound(self, tail: float, sign: int) -> Floats:
        return wilson_bound(self.a, -sign * special.ndtri(tail)) - self.right

    def guards(self, margin: float, sign: int) -> Iterator[Floats]:
        hits, misses, assumed = self.a.hits, self.a.n - self.a.hits, self.right + margin
        yield log_binomial_sf(hits, misses, assumed) if sign > 0 else log_binomial_sf(misses, hits, 1 - assumed)

    def reason(self) -> str:
        return super().reason() if self.n_left[0] == 0 else "the number plus δ must lie strictly between 0 and 1"


class FundedImplication(Comparison):
    """No test: it compares the left side's share of all the hits with (1 + δ) / 2."""

    min_rows = 0

    def __init__(self, a: Share, b: Share) -> None:
        self.n_left, self.n_right = a.n, b.n
        self.left, self.right = a.hits / (a.hits + b.hits), b.hits / (a.hits + b.hits)

    def score(self, margin: float) -> Score:
        return Score(np.full(1, np.nan))

    def truth(self, margin: float, sign: int, log_p: Floats | None = None) -> Floats:
        excess = sign * (self.effect - margin)
        return np.where(np.abs(excess) <= 1e-12, 0.5, (1 + np.sign(excess)) / 2)

    def log_p(self, margin: float, sign: int, exact_below: float = 1.0) -> Floats:
        return np.log1p(-np.ceil(self.truth(margin, sign)))

    def bound(self, tail: float, sign: int) -> Floats:
        return self.effect

    def interval(self) -> tuple[Floats, Floats]:
        return np.full(1, np.nan), np.full(1, np.nan)

    def reason(self) -> str:
        return "the condition is true on neither side"
