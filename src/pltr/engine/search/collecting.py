"""Gathers what each chunk leaves, lets go of what `top` no longer needs, and corrects over the family."""

import math
from collections.abc import Iterable
from itertools import groupby

import numpy as np

from pltr.arrays import Floats, Mask
from pltr.engine.chunks import Chunk
from pltr.engine.evaluation import TOLERANCE
from pltr.engine.search.candidates import Candidates, Maker
from pltr.engine.search.found import Found, Ranking
from pltr.engine.search.limits import too_many
from pltr.engine.search.sifting import NOTHING, Closest, Sieve, Sifted, Standing, completed
from pltr.errors import Error
from pltr.plan.branches import Search
from pltr.run import Run
from pltr.settings import Settings
from pltr.stats import corrections

_ANY_FAMILY = 1e100  # a family that is a product may be far larger than max_candidates


class Collector:
    def __init__(self, search: Search, run: Run) -> None:
        self.search, self.run, self.settings = search, run, run.settings
        self.seen = self.family = self.n_small = 0
        self.closest: Closest | None = None
        self._small: list[Floats] = []
        self._beyond_top: list[Floats] = []  # if corrected; else only their number matters
        self._n_beyond_top = self._n_held = self._n_sure = 0
        self._held: list[Found] = []
        branch = search.branches[0]
        self.is_corrected = branch.corrected
        is_late = branch.where.awaits_correction or branch.key.term.awaits_correction
        self._is_final = not is_late and set(search.keep) <= {"productive"}  # an answer stays one, whatever comes later
        self._cutoff = math.inf
        self._next_cut = 0
        self._largest_family = float(self.settings.max_candidates)

    def scan(self, source: Candidates, makers: Iterable[Maker], *, family: int | None = None) -> None:
        size, before = source.chunk_size, self.family
        if source.branch.own_floors is not None:
            self._largest_family = _ANY_FAMILY

        def sift(make: Maker) -> list[Sifted]:
            return [self._sift(source, piece) for piece in make().pieces(size)]

        for sifted in self.run.map(sift, makers):
            for each in sifted:
                self._add(each)
        if (family := family or source.family()) is not None:
            self.family = before + family

    def _sift(self, source: Candidates, chunk: Chunk) -> Sifted:
        self.run.check()
        return Sieve(self.search, source, chunk, self._standing).sift()

    def _standing(self) -> Standing:
        # The family is read first and written last, so a chunk that is just being added cannot overstate the failed.
        return Standing(self.family - self.n_small, self._cutoff, self.closest, has_answer=self._n_sure > 0)

    def _add(self, sifted: Sifted) -> None:
        self.seen += sifted.seen
        if self.seen > self.settings.max_candidates:
            raise too_many(self.run, f"at least {self.seen:,}")
        self.n_small += sifted.small.size  # before the family: see `_standing`
        self.family += sifted.family
        self._small.append(sifted.small)
        self._pass_over(sifted.beyond_top)
        if sifted.closest and (self.closest is None or sifted.closest.key < self.closest.key):
            self.closest = sifted.closest
        if (found := sifted.found) is None:
            return
        self._held.append(found)
        self._n_held += found.chunk.size
        self._n_sure += int(np.count_nonzero(self._are_sure(found)))
        top = self.search.top
        if top and self._is_final and self._n_held > max(2 * top, self._next_cut):
            self._cut(top)
        if self._is_final and not top:
            self.check_size(self._n_sure)
        if self._n_held > max(self.settings.max_answers, Settings.max_answers) * (2 if self.is_corrected else 1):
            self.check_size(self._n_held)

    def _pass_over(self, guarded: Floats) -> None:
        self._n_beyond_top += guarded.size
        if self.is_corrected:
            self._beyond_top.append(guarded)

    def _are_sure(self, found: Found) -> Mask:
        """Those that pass the correction, however large the family gets."""
        if not self.is_corrected or self.settings.correction == "permutation":
            return np.full(found.chunk.size, not self.is_corrected)
        return found.guarded <= math.log(self.settings.alpha / self._largest_family)

    def _cut(self, top: int) -> None:
        """Lets go of whatever comes after the best k that are sure to be answers."""
        ranking = Ranking.of(self._by_branch())
        is_sure = np.concatenate([self._are_sure(part) for part in ranking.parts])[ranking.order]
        end = int(np.searchsorted(is_sure.cumsum(), top)) + 1
        self._held = list(ranking.parts)
        if end <= len(is_sure):
            last = np.concatenate([part.key for part in ranking.parts])[ranking.order[end - 1]]
            self._cutoff = math.inf if np.isnan(last) else float(last)
            for part in ranking.only(ranking.order[end:]):
                self._pass_over(part.guarded if self.is_corrected else part.key)
            self._held = ranking.only(ranking.order[:end])
            self._n_held = end
        self._next_cut = 2 * self._n_held

    def _by_branch(self) -> list[Found]:
        return [Found.joined(list(parts)) for _, parts in groupby(self._held, lambda part: part.source)]

    def check_size(self, answers: int) -> None:
        if answers > self.settings.max_answers:
            hint = "ask for the best with top, raise the floor, tighten where, or raise max_answers"
            raise Error(f"this search has more answers than max_answers = {self.settings.max_answers:,}", hint)

    def answers(self, smallest_in_shuffles: Floats | None) -> tuple[list[Found], int]:
        """Those that are held, and the number of the others, which `top` does not need."""
        parts = self._by_branch()
        self._held = []
        if not self.is_corrected:
            return parts, self._n_beyond_top
        small = np.sort(np.concatenate([NOTHING, *self._small]))
        adjusted = self._adjusted(small, smallest_in_shuffles)
        passed = small[adjusted <= math.log(self.settings.alpha) + TOLERANCE]
        self.n_small = passed.size
        limit = passed.max() if passed.size else np.nan
        parts = [part.take(np.flatnonzero(part.guarded <= limit)) for part in parts]
        parts = [
            completed(part, adjusted[np.searchsorted(small, part.guarded, "right") - 1])
            for part in parts
            if part.chunk.size
        ]
        passed_over = sum(int(np.count_nonzero(guarded <= limit)) for guarded in self._beyond_top)
        return [part for part in parts if part.chunk.size], passed_over

    def _adjusted(self, small: Floats, smallest_in_shuffles: Floats | None) -> Floats:
        if smallest_in_shuffles is not None:
            return corrections.westfall_young(small, smallest_in_shuffles)
        adjust = corrections.holm if self.settings.correction == "holm" else corrections.benjamini_hochberg
        return adjust(small, float(self.family))
