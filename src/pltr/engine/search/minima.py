"""The smallest guarded p under each shuffle, found exactly only where it could decide on an answer."""

import threading

import numpy as np

from pltr.engine.judge import Judge
from pltr.plan.terms import Term
from pltr.settings import Settings

_WORTH_TWO_ROUNDS = 300  # candidates that may hold a shuffle's smallest p
_ROUNDING = 1e-9
_LEAST_P = 1e-300


class Minima:
    def __init__(self, settings: Settings) -> None:
        self.log_p, self._alpha = np.zeros(settings.permutations), settings.alpha
        self._deciding = min(int(settings.alpha * (1 + settings.permutations) + _ROUNDING), settings.permutations - 1)
        self._lock = threading.Lock()

    def lower(self, claim: Term, judge: Judge, numbers: range, at_once: int = 1) -> None:
        """By some candidates under these shuffles, `at_once` of them at a time."""
        limit = min(np.partition(self.log_p, self._deciding)[self._deciding], np.log(self._alpha))
        bounds = judge.full(judge.least_guarded_log_p(claim, max(float(np.exp(limit)), _LEAST_P)))
        is_hopeful = bounds <= limit + _ROUNDING
        judge, bounds = judge.where(is_hopeful), bounds[is_hopeful]
        places = np.zeros(len(bounds), int) if judge.chunk.shuffle is None else judge.chunk.shuffle % len(numbers)
        smallest = self.log_p[numbers.start : numbers.stop]
        best = np.zeros(len(numbers))
        np.minimum.at(best, places, bounds)
        for group in np.unique(places // at_once):
            is_open = places // at_once == group
            rounds = [bounds == best[places], bounds > best[places]] if is_open.sum() > _WORTH_TWO_ROUNDS else [True]
            for is_due in rounds:  # what the best few come to rules out most of the others
                if (chosen := is_open & is_due & (bounds <= smallest[places] + _ROUNDING)).any():
                    exact = judge.where(chosen).guarded_log_p(claim)
                    with self._lock:
                        np.fmin.at(smallest, places[chosen], exact)
