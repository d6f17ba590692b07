"""Judges one chunk, and keeps the candidates that may be answers. Many threads do this at once."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pltr.arrays import Floats, Mask
from pltr.engine.chunks import CHUNK_SIZE, Chunk
from pltr.engine.judge import Judge
from pltr.engine.search.candidates import Candidates
from pltr.engine.search.found import EXTENT, TIE, Found
from pltr.engine.search.keep.productive import productive
from pltr.plan.branches import Branch, Key, Search
from pltr.plan.claims import holds_a_test, negate
from pltr.plan.conditions import total_extent
from pltr.plan.terms import ALWAYS, AdjustedP, and_parts, conjoin

NOTHING = np.zeros(0)


class Closest(NamedTuple):
    key: float
    source: Candidates
    chunk: Chunk


class Sifted(NamedTuple):
    """What one chunk adds."""

    seen: int
    family: int = 0
    closest: Closest | None = None
    small: Floats = NOTHING  # the guarded log p that may pass the correction
    beyond_top: Floats = NOTHING  # the same, or else the key, for each that passes all else but is not held
    found: Found | None = None


class Standing(NamedTuple):
    """What the chunks collected so far allow a later one to leave out. An older standing only leaves out less."""

    failed: int  # tests that cannot pass the correction
    cutoff: float  # no larger key can reach the top
    closest: Closest | None
    has_answer: bool


def key_of(judge: Judge, key: Key) -> Floats:
    """The best is the smallest."""
    values = judge.full(judge.number(key.term))
    return -values if key.descending else values


class Sieve:
    """Narrows one chunk, step by step."""

    def __init__(self, search: Search, source: Candidates, chunk: Chunk, standing: Callable[[], Standing]) -> None:
        self.keep, self.source, self.branch, self.standing = search.keep, source, source.branch, standing
        self.judge = Judge(source.counter, chunk)
        self.guarded = NOTHING  # for each candidate that is left, if the search is corrected

    @property
    def left(self) -> int:
        return self.judge.chunk.size

    def sift(self) -> Sifted:
        branch, seen = self.branch, self.left
        if self.left:
            self._narrow(self.judge.true(branch.blind))
        if not self.left:
            return Sifted(seen)
        holds = self.judge.true(branch.claim)
        sifted = Sifted(seen, self.left, self._closest())
        self._narrow(holds)
        if self.left and branch.corrected:
            self._guard(sifted.family)
            sifted = sifted._replace(small=self.guarded)
        where = conjoin(*(part for part in and_parts(branch.where) if not part.awaits_correction))
        if self.left and where != ALWAYS:
            self._narrow(self.judge.true(where))
        if self.left and "productive" in self.keep:
            self._narrow(productive(branch, self.judge))
        if not self.left:
            return sifted
        key, beyond_top = self._cut()
        return sifted._replace(beyond_top=beyond_top, found=self._found(key) if self.left else None)

    def _narrow(self, mask: Mask) -> None:
        if self.guarded.size:
            self.guarded = self.guarded[self.judge.full(mask)]
        self.judge = self.judge.where(mask)

    def _closest(self) -> Closest | None:
        """The candidate to name if the search finds nothing."""
        branch, judge, standing = self.branch, self.judge, self.standing()
        if branch.closeness is None or standing.has_answer:
            return None
        if holds_a_test(branch.claim):
            key = judge.full(judge.log_p(branch.claim, judge.alpha))
            if not judge.passes(np.append(key, standing.closest.key if standing.closest else 0)).any():
                key = judge.full(judge.log_p(branch.claim))
                if not (key < 0).any():  # every p rounds to 1, so the opposite tail tells them apart
                    key = -judge.full(judge.log_p(negate(branch.claim)))
        else:
            key = key_of(judge, branch.closeness[1])
        best = int(np.argmin(np.where(np.isnan(key), np.inf, key)))
        if np.isnan(key[best]):
            return None
        return Closest(float(key[best]), self.source, judge.chunk.take(np.array([best])).bare())

    def _guard(self, family: int) -> None:
        """Drops those that cannot pass the correction: by their plain p, and then by the costlier guarded one."""
        claim, log_factor = self.branch.claim, 0.0
        if self.source.run.settings.correction == "holm":
            # It multiplies the p of an answer by at least the number of tests that fail.
            log_factor = math.log(max(self.standing().failed + family - self.left, 1))
        self._narrow(self.judge.passes(self.judge.log_p(claim) + log_factor))
        if self.left:
            self.guarded = self.judge.full(self.judge.guarded_log_p(claim))
            self._narrow(self.judge.passes(self.guarded + log_factor))

    def _cut(self) -> tuple[Floats, Floats]:
        """Drops those that cannot reach the top. Gives the keys of the others, and `Sifted.beyond_top`."""
        order, cutoff = self.branch.key, self.standing().cutoff
        key = np.zeros(self.left) if order.term.awaits_correction else key_of(self.judge, order)
        if cutoff == math.inf:
            return key, NOTHING
        is_needed = key <= (cutoff + TIE * abs(cutoff) if cutoff > -math.inf else cutoff)
        beyond_top = (self.guarded if self.guarded.size else key)[~is_needed]
        self._narrow(is_needed)
        return key[is_needed], beyond_top

    def _found(self, key: Floats) -> Found:
        judge = self.judge
        ready = {name: term for name, term in self.branch.figures.items() if not term.awaits_correction}
        figures = {name: [judge.full(judge.value(term))] for name, term in ready.items()}
        if "closed" in self.keep:
            figures[EXTENT] = [judge.full(judge.number(total_extent(self.branch)))]
        return Found(self.source, judge.chunk.bare(), figures, key, self.guarded)


def completed(found: Found, log_p_adj: Floats) -> Found:
    """With what had to wait for the correction."""
    branch: Branch = found.source.branch
    where = conjoin(*(part for part in and_parts(branch.where) if part.awaits_correction))
    late = {name: term for name, term in branch.figures.items() if term.awaits_correction}
    is_plain = where == ALWAYS and {*late.values(), AdjustedP()} == {AdjustedP()}
    step = found.chunk.size if is_plain else min(found.source.chunk_size, CHUNK_SIZE)
    parts = []
    for start in range(0, found.chunk.size, step):
        part = found.take(np.arange(start, min(start + step, found.chunk.size)))
        judge = Judge(found.source.counter, part.chunk, log_p_adj[start : start + step])
        figures = part.figures | {name: [judge.full(judge.value(term))] for name, term in late.items()}
        key = part.key
        if branch.key.term == AdjustedP():
            key = judge.log_p_adj * (-1 if branch.key.descending else 1)
        elif branch.key.term.awaits_correction:
            key = key_of(judge, branch.key)
        parts.append(part._replace(figures=figures, key=key).take(np.flatnonzero(judge.full(judge.true(where)))))
    return Found.joined(parts)
