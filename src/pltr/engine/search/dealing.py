"""How the outcome is dealt at random among rows that may change places."""

from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from pltr.arrays import Floats, Ints, Mask, inverse
from pltr.engine.once import Once, shared_property
from pltr.engine.sums.tally import Tally
from pltr.engine.sums.weights import Weights
from pltr.kernels.shuffling import deal, shuffle
from pltr.settings import Settings

_MAX_WEIGHTS = 1 << 24  # numbers, for each thread
_WEIGHTS_IN_CACHE = 1 << 19
_LANES_FROM_MEMORY = 79  # with more, a pass only waits longer
_ROWS_TO_ROTATE = 10_000
_ROWS_A_TURN = 16  # in all the tested groups; with fewer, turns would vary more than fresh shuffles do
_RING_ROWS_A_TURN = 2
_FEWEST_TURNS = 32
_LINES_KEPT = 2  # as the threads go from one to the next

type Dealt = Callable[[], tuple[Weights, Floats]]  # the rows to sum over, and the values that move among them


class Dealer:
    """Each shuffle is drawn afresh."""

    def __init__(self, groups: Sequence[Ints], settings: Settings) -> None:
        self.seed, self.total = settings.seed, settings.permutations
        self._rows = np.concatenate([np.zeros(0, int), *groups]).astype(np.uint32)
        self._bounds = np.cumsum([0, *map(len, groups)])

    @shared_property
    def _places(self) -> Ints:
        return inverse(self._rows)

    def batches(self, most: int, lanes: int) -> list[range]:
        """The shuffles' numbers, as many at a time as can be summed together."""
        size = len(self._rows) + 1
        room = min(max(_WEIGHTS_IN_CACHE // size, _LANES_FROM_MEMORY), _MAX_WEIGHTS // size)
        return _ranges(0, self.total, max(1, min(most, room // lanes)))

    def order(self, number: int) -> Ints:
        """The row whose values come to stand in the place of each."""
        return self.apart(number, 0)

    def apart(self, number: int, column: int) -> Ints:
        """A fresh order for each column."""
        drawn = self._drawn(number, column)
        return drawn.take(self._places) if len(self._bounds) > 2 else drawn

    def landed(self, key: Hashable, tally: Tally, rows: Ints, number: int) -> Tally:
        """Of the rows in whose places the values of these come to stand."""
        return tally.take(inverse(self.order(number)).take(rows))

    def weights(self, key: Hashable, tally: Tally, dealt: Dealt, numbers: range) -> tuple[Tally, Weights]:
        """With the lanes of one shuffle after those of the other, and the tally that they are for."""
        plain, values = dealt()
        weights = Weights(plain.mask, plain.strata, (plain.shape[0], 1 + len(numbers) * values.shape[1]))
        deal(values, np.array([self.order(number) for number in numbers]), weights.lanes)
        return tally, weights

    def _drawn(self, number: int, salt: int = 0) -> Ints:
        """One group after the other, each in a random order."""
        rows = np.empty_like(self._rows)
        seed = np.random.SeedSequence((self.seed, number, salt)).generate_state(1, np.uint64)[0]
        shuffle(self._rows, self._bounds, seed, rows)
        return rows


class Rotator(Dealer):
    """Each group stands in a ring, in one random order. Its values are dealt, and then turned by one place at a time.

    The shuffles of a row are then its neighbours' values, which need no dealing. Each deal gives a line of so many
    turns. The unshuffled table holds a random place among all the turns, and so a uniform rank among them if the
    values do not depend on the rows. A group so short that it would come round again is dealt for each turn.
    """

    def __init__(self, groups: Sequence[Ints], settings: Settings, turns: int) -> None:
        super().__init__([rows for rows in groups if len(rows) >= _RING_ROWS_A_TURN * turns], settings)
        self._short = Dealer([rows for rows in groups if len(rows) < _RING_ROWS_A_TURN * turns], settings)
        self.turns = turns
        self._still = int(np.random.default_rng(self.seed).integers(self.total + 1))  # the turn that moves nothing
        self._rings = self._by_ring(self._drawn(0))
        self._tallies: Once[Hashable, Tally] = Once()
        self._by_line: Once[Hashable, Once[int, Any]] = Once()

    def batches(self, most: int, lanes: int) -> list[range]:
        firsts = (turn - (turn > self._still) for turn in range(0, self.total + 1, self.turns))
        borders = pairwise(sorted({*firsts, self._still, self.total}))
        return [batch for start, end in borders for batch in _ranges(start, end, most)]

    def order(self, number: int) -> Ints:
        line, turn = self._line_and_turn(number)
        order = np.empty(len(self._rows) + len(self._short._rows), np.uint32)
        for ring, sources in zip(self._rings, self._sources(line), strict=True):
            order[ring] = np.roll(sources, -turn)
        order[self._short._rows] = self._short_sources(line * self.turns + turn)
        return order

    def landed(self, key: Hashable, tally: Tally, rows: Ints, number: int) -> Tally:
        if len(self._short._rows):
            return super().landed(key, tally, rows, number)
        line, turn = self._line_and_turn(number)

        def starts() -> Ints:
            places = inverse(np.concatenate(self._sources(line))).take(rows)
            return np.asarray(places + self.turns * self._bounds.searchsorted(places, "right"))

        def turned_back() -> Tally:
            return tally.take(np.concatenate(self._unrolled([np.roll(ring, self.turns) for ring in self._rings])))

        return self._tallies.get((tally, "back"), turned_back).take(self._kept(key, line, starts) - turn)

    def weights(self, key: Hashable, tally: Tally, dealt: Dealt, numbers: range) -> tuple[Tally, Weights]:
        line, turn = self._line_and_turn(numbers[0])
        weights = self._kept(key, line, lambda: self._line(line, *dealt()))
        return self._tallies.get(tally, lambda: tally.take(self._in_line)), weights.windows(turn, len(numbers))

    @shared_property
    def _in_line(self) -> Ints:
        """The rows of the rings; then those of the short groups, each with room for all its turns."""
        return np.concatenate([*self._unrolled(self._rings), self._short._rows.repeat(self.turns)])

    def _kept[T](self, key: Hashable, line: int, make: Callable[[], T]) -> T:
        made: T = self._by_line.get(key, lambda: Once(_LINES_KEPT)).get(line, make)
        return made

    def _line_and_turn(self, number: int) -> tuple[int, int]:
        return divmod(number + (number >= self._still), self.turns)

    def _by_ring(self, rows: Ints) -> list[Ints]:
        return [rows[start:end] for start, end in pairwise(self._bounds)]

    def _sources(self, line: int) -> list[Ints]:
        """For each ring, the rows whose values stand in it before the line's first turn."""
        own_line, turn = divmod(self._still, self.turns)
        if line == own_line:
            return [np.roll(ring, turn) for ring in self._rings]
        return self._by_ring(self._drawn(1 + line))

    def _short_sources(self, turn: int) -> Ints:
        """Turns are counted through all the lines."""
        rows = self._short._rows
        return rows if turn == self._still or not len(rows) else self._short._drawn(turn, salt=1)

    def _unrolled(self, rings: list[Ints]) -> list[Ints]:
        """Each ring, and on until its last row has had all its turns."""
        return [np.resize(ring, len(ring) + self.turns) for ring in rings]

    def _line(self, line: int, plain: Weights, values: Floats) -> Weights:
        rows, turns = self._in_line, range(line * self.turns, (line + 1) * self.turns)
        in_rings = (np.repeat([True, False], [len(ring), self.turns]) for ring in self._rings)
        is_own = np.concatenate([*in_rings, np.tile(np.arange(self.turns) == 0, len(self._short._rows))])
        strata = plain.strata.take(rows) if len(plain.strata) else plain.strata
        weights = Weights(plain.mask.take(rows) & is_own, strata, (plain.shape[0], 1 + values.shape[1]))
        short = np.stack([self._short_sources(turn) for turn in turns], axis=1).ravel()
        values.take(np.concatenate([*self._unrolled(self._sources(line)), short]), 0, weights.lanes, "clip")
        return weights


def dealer_for(groups: Sequence[Ints], is_tested: Mask, settings: Settings) -> Dealer:
    sizes, n_tested = np.array([len(rows) for rows in groups]), int(np.count_nonzero(is_tested))
    turns = min(n_tested // _ROWS_A_TURN, settings.permutations + 1)
    while n_tested >= _ROWS_TO_ROTATE and turns >= min(_FEWEST_TURNS, settings.permutations + 1):
        if sizes[sizes < _RING_ROWS_A_TURN * turns].sum() * turns <= sizes.sum():  # a line is at most twice as long
            return Rotator(groups, settings, turns)
        turns //= 2
    return Dealer(groups, settings)


def _ranges(start: int, end: int, step: int) -> list[range]:
    return [range(first, min(first + step, end)) for first in range(start, end, step)]
