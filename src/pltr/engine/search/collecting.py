"""Judges the candidates chunk by chunk, keeps those that may be answers, and corrects over the family."""

import math
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pltr.arrays import Floats, Mask
from pltr.engine.chunks import CHUNK_SIZE, Chunk
from pltr.engine.evaluation import TOLERANCE
from pltr.engine.judge import Judge
from pltr.engine.search.candidates import Candidates, Maker
from pltr.engine.search.found import EXTENT, TIE, Found, Ranking
from pltr.engine.search.keep.productive import productive
from pltr.engine.search.limits import too_many
from pltr.errors import Error
from pltr.plan.branches import Branch, Key, Search
from pltr.plan.claims import holds_a_test
from pltr.plan.conditions import total_extent
from pltr.plan.terms import ALWAYS, AdjustedP, and_parts, conjoin
from pltr.run import Run, Settings
from pltr.stats import corrections

_NOTHING = np.zeros(0)


class Closest(NamedTuple):
    key: float
    source: Candidates
    chunk: Chunk


class Sifted(NamedTuple):
    """What one chunk adds."""

    seen: int
    family: int = 0
    closest: Closest | None = None
    small: Floats = _NOTHING  # the guarded log p that may pass the correction
    beyond_top: Floats = _NOTHING  # the same, or 0, for each that passes all else but is not held
    found: Found | None = None


def _key(judge: Judge, key: Key) -> Floats:
    values = judge.full(judge.number(key.term))
    return -values if key.descending else values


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
        self._cutoff, self._next_cut = math.inf, 0
        self._largest_family = float(self.settings.max_candidates)

    def scan(self, source: Candidates, makers: Iterable[Maker], *, family: int | None = None) -> None:
        size, before = source.chunk_size, self.family
        if source.branch.own_floors is not None:
            self._largest_family = 1e100

        def sift(make: Maker) -> list[Sifted]:
            return [self._sift(source, piece) for piece in make().pieces(size)]

        for sifted in self.run.map(sift, makers):
            for each in sifted:
                self._add(each)
        if (family := family or source.family()) is not None:
            self.family = before + family

    def _sift(self, source: Candidates, chunk: Chunk) -> Sifted:
        branch, judge = source.branch, Judge(source.counter, chunk)
        self.run.check()
        if not chunk.size or not (judge := judge.where(judge.true(branch.blind))).chunk.size:
            return Sifted(chunk.size)
        family = judge.chunk.size
        holds = judge.true(branch.claim)
        sifted = Sifted(chunk.size, family, self._closest(source, judge))
        judge, guarded = judge.where(holds), _NOTHING
        if branch.corrected and judge.chunk.size:
            # Holm multiplies the p of an answer by at least the number of tests that fail.
            failed = self.family - self.n_small + family - judge.chunk.size if self.settings.correction == "holm" else 1
            judge = judge.where(judge.passes(judge.log_p(branch.claim) + math.log(max(failed, 1))))
            if judge.chunk.size:
                guarded = judge.full(judge.guarded_log_p(branch.claim))
                may_pass = judge.passes(guarded + math.log(max(failed, 1)))
                judge, guarded = judge.where(may_pass), guarded[may_pass]
            sifted = sifted._replace(small=guarded)

        def narrow(mask: Mask) -> None:
            nonlocal judge, guarded
            judge, guarded = judge.where(mask), guarded[judge.full(mask)] if guarded.size else guarded

        where = conjoin(*(part for part in and_parts(branch.where) if not part.awaits_correction))
        if judge.chunk.size and where != ALWAYS:
            narrow(judge.true(where))
        if judge.chunk.size and "productive" in self.search.keep:
            narrow(productive(branch, judge))
        if not judge.chunk.size:
            return sifted
        key = np.zeros(judge.chunk.size) if branch.key.term.awaits_correction else _key(judge, branch.key)
        if (cutoff := self._cutoff) < math.inf:
            is_needed = key <= cutoff + TIE * abs(cutoff) if cutoff > -math.inf else key <= cutoff
            sifted = sifted._replace(beyond_top=(guarded if guarded.size else key)[~is_needed])
            key = key[is_needed]
            narrow(is_needed)
            if not key.size:
                return sifted
        figures = {
            name: [judge.full(judge.value(term))] for name, term in branch.figures.items() if not term.awaits_correction
        }
        if "closed" in self.search.keep:
            figures[EXTENT] = [judge.full(judge.number(total_extent(branch)))]
        return sifted._replace(found=Found(source, judge.chunk.bare(), figures, key, guarded))

    def _closest(self, source: Candidates, judge: Judge) -> Closest | None:
        branch = source.branch
        if branch.closeness is None or self._n_sure:
            return None
        if holds_a_test(branch.claim):
            key = judge.full(judge.log_p(branch.claim, judge.alpha))
            if not judge.passes(np.append(key, self.closest.key if self.closest else 0)).any():
                key = judge.full(judge.log_p(branch.claim))
        else:
            key = _key(judge, branch.closeness[1])
        best = int(np.argmin(np.where(np.isnan(key), np.inf, key)))
        return (
            None
            if np.isnan(key[best])
            else Closest(float(key[best]), source, judge.chunk.take(np.array([best])).bare())
        )

    def _add(self, sifted: Sifted) -> None:
        self.seen += sifted.seen
        if self.seen > self.settings.max_candidates:
            raise too_many(self.run, f"at least {self.seen:,}")
        self.n_small += sifted.small.size  # before the family, which other threads read with it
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
        if self._n_held > max(self.settings.max_answers, Settings.max_answers) * (1 + self.is_corrected):
            self.check_size(self._n_held)

    def _pass_over(self, guarded: Floats) -> None:
        self._n_beyond_top += guarded.size
        self._beyond_top += [guarded] if self.is_corrected else []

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
            self._cutoff = float(last) if last == last else math.inf
            for part in ranking.only(ranking.order[end:]):
                self._pass_over(part.guarded if self.is_corrected else part.key)
            self._held, self._n_held = ranking.only(ranking.order[:end]), end
        self._next_cut = 2 * self._n_held

    def _by_branch(self) -> list[Found]:
        return [Found.joined(list(parts)) for _, parts in groupby(self._held, lambda part: part.source)]

    def check_size(self, answers: int) -> None:
        if answers > self.settings.max_answers:
            hint = "ask for the best with top, raise the floor, tighten where, or raise max_answers"
            raise Error(f"this search has more answers than max_answers = {self.settings.max_answers:,}", hint)

    def answers(self, smallest_in_shuffles: Floats | None) -> tuple[list[Found], int]:
        """Those that are held, and the number of the others, which `top` does not need."""
        parts, self._held = self._by_branch(), []
        if not self.is_corrected:
            return parts, self._n_beyond_top
        small = np.sort(np.concatenate([_NOTHING, *self._small]))
        if smallest_in_shuffles is not None:
            adjusted = corrections.westfall_young(small, smallest_in_shuffles)
        else:
            adjust = corrections.holm if self.settings.correction == "holm" else corrections.benjamini_hochberg
            adjusted = adjust(small, float(self.family))
        passed = small[adjusted <= math.log(self.settings.alpha) + TOLERANCE]
        self.n_small, limit = passed.size, passed.max(initial=-np.inf) if passed.size else np.nan
        parts = [part.take(np.flatnonzero(part.guarded <= limit)) for part in parts]
        parts = [
            _completed(part, adjusted[np.searchsorted(small, part.guarded, "right") - 1])
            for part in parts
            if part.chunk.size
        ]
        return [part for part in parts if part.chunk.size], sum(
            int(np.count_nonzero(each <= limit)) for each in self._beyond_top
        )


def _completed(found: Found, log_p_adj: Floats) -> Found:
    """With what had to wait for the correction."""
    branch: Branch = found.source.branch
    where = conjoin(*(part for part in and_parts(branch.where) if part.awaits_correction))
    late = {name: term for name, term in branch.figures.items() if term.awaits_correction}
    is_plain = where == ALWAYS and {*late.values(), AdjustedP()} == {AdjustedP()}
    step, parts = found.chunk.size if is_plain else min(found.source.chunk_size, CHUNK_SIZE), []
    for start in range(0, found.chunk.size, step):
        part = found.take(np.arange(start, min(start + step, found.chunk.size)))
        judge = Judge(found.source.counter, part.chunk, log_p_adj[start : start + step])
        figures = part.figures | {name: [judge.full(judge.value(term))] for name, term in late.items()}
        key = part.key
        if branch.key.term == AdjustedP():
            key = judge.log_p_adj * (-1 if branch.key.descending else 1)
        elif branch.key.term.awaits_correction:
            key = _key(judge, branch.key)
        parts.append(part._replace(figures=figures, key=key).take(np.flatnonzero(judge.full(judge.true(where)))))
    return Found.joined(parts)
