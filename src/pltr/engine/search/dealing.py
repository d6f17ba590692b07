"""How the outcome is dealt at random among rows that may change places."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial

import numpy as np

from pltr.arrays import Floats, Ints, Mask, inverse
from pltr.engine.once import Once
from pltr.engine.sums.tally import Tally
from pltr.engine.sums.weights import Weights
from pltr.kernels.shuffling import deal, shuffle
from pltr.settings import Settings

_MAX_WEIGHTS = 1 << 24  # numbers, for each thread
_MOST_DEALT_LANES = 79  # with more, a pass waits for memory
_ROWS_TO_ROTATE = 10_000
_ROWS_A_ROTATION = 16  # in all the tested groups; with fewer, rotations would vary more than fresh shuffles do
_GROUP_ROWS_A_ROTATION = 2

Dealt = Callable[[], tuple[Weights, Floats]]  # the rows to sum over, and the values that move among them


class Dealer:
    """Each shuffle is drawn afresh."""

    def __init__(self, groups: Sequence[Ints], settings: Settings) -> None:
        self.seed, self.total = settings.seed, settings.permutations
        self._rows = np.concatenate(groups).astype(np.uint32)
        self._bounds = np.cumsum([0, *map(len, groups)])

    @cached_property
    def _places(self) -> Ints:
        return inverse(self._rows)

    def batches(self, most: int, lanes: int) -> list[range]:
        """The shuffles' numbers, as many at a time as can be summed together."""
        room = min(_MOST_DEALT_LANES, _MAX_WEIGHTS // (len(self._rows) + 1))
        return _ranges(0, self.total, max(1, min(most, room // lanes)))

    def order(self, number: int, salt: int = 0) -> Ints:
        """The row whose values come to stand in the place of each."""
        return self._by_row(self._drawn(number, salt))

    def landings(self, rows: Ints) -> Callable[[int], Ints]:
        """For each shuffle, the rows in whose places the values of these come to stand."""
        return lambda number: inverse(self.order(number)).take(rows)

    def weights(self, key: Hashable, tally: Tally, dealt: Dealt, numbers: range) -> tuple[Tally, Weights]:
        """With the lanes of one shuffle after those of the other, and the tally that they are for."""
        plain, values = dealt()
        weights = Weights(plain.mask, plain.strata, (plain.shape[0], 1 + len(numbers) * values.shape[1]))
        deal(values, np.array([self.order(number) for number in numbers]), weights.lanes)
        return tally, weights

    def _drawn(self, number: int, salt: int) -> Ints:
        """One group after the other, each in a random order."""
        rows = np.empty_like(self._rows)
        seed = np.random.SeedSequence((self.seed, number, salt)).generate_state(1, np.uint64)[0]
        shuffle(self._rows, self._bounds, seed, rows)
        return rows

    def _by_row(self, by_group: Ints) -> Ints:
        return by_group.take(self._places) if len(self._bounds) > 2 else by_group


class Rotator(Dealer):
    """Each group stands in a ring, in one random order, and each shuffle moves its values on by one more place.

    The shuffles of a row are then its neighbours' values, which need no dealing. The unshuffled table holds a
    random place among the turns, and so a uniform rank among them if the values do not depend on the rows.
    """

    def __init__(self, groups: Sequence[Ints], settings: Settings) -> None:
        super().__init__(groups, settings)
        self._still = int(np.random.default_rng(self.seed).integers(self.total + 1))  # the turn that moves nothing
        self._rings = np.split(self._drawn(0, 0), self._bounds[1:-1])
        self._tallies: Once[Tally, Tally] = Once()
        self._lines: Once[Hashable, Weights] = Once()

    def batches(self, most: int, lanes: int) -> list[range]:
        return _ranges(0, self._still, most) + _ranges(self._still, self.total, most)

    def order(self, number: int, salt: int = 0) -> Ints:
        order = np.empty_like(self._rows)
        for ring in self._rings:
            order[ring] = np.roll(ring, self._still - self._turn(number))
        return order

    def landings(self, rows: Ints) -> Callable[[int], Ints]:
        line = self._unrolled(self.total - self._still)
        places = inverse(np.concatenate(self._rings)).take(rows)
        places += self.total * (self._bounds.searchsorted(places, "right") - 1)
        return partial(self._landings, line, places)

    def _landings(self, line: Ints, places: Ints, number: int) -> Ints:
        return line[self.total - self._turn(number) :].take(places)

    def weights(self, key: Hashable, tally: Tally, dealt: Dealt, numbers: range) -> tuple[Tally, Weights]:
        line = self._lines.get(key, lambda: self._line(*dealt()))
        in_line = self._tallies.get(tally, lambda: tally.take(self._unrolled(0)))
        return in_line, line.windows(self._turn(numbers[0]), len(numbers))

    def _turn(self, number: int) -> int:
        return number + (number >= self._still)

    def _unrolled(self, back: int) -> Ints:
        """Each ring from so many places before its first, and on until its last row has had all its turns."""
        return np.concatenate([np.resize(np.roll(ring, back), len(ring) + self.total) for ring in self._rings])

    def _line(self, plain: Weights, values: Floats) -> Weights:
        rows = self._unrolled(0)
        is_own = np.concatenate([np.repeat([True, False], [len(ring), self.total]) for ring in self._rings])
        strata = plain.strata.take(rows) if len(plain.strata) else plain.strata
        line = Weights(plain.mask.take(rows) & is_own, strata, (plain.shape[0], 1 + values.shape[1]))
        values.take(self._unrolled(self._still), axis=0, out=line.lanes, mode="clip")
        return line


def dealer_for(groups: Sequence[Ints], is_tested: Mask, settings: Settings) -> Dealer:
    sizes = [len(rows) for rows in groups if is_tested[rows[:1]].any()]
    turns = settings.permutations + 1
    is_tall = sum(sizes) >= max(_ROWS_TO_ROTATE, _ROWS_A_ROTATION * turns, 1)
    return (Rotator if is_tall and min(sizes) >= _GROUP_ROWS_A_ROTATION * turns else Dealer)(groups, settings)


def _ranges(start: int, end: int, step: int) -> list[range]:
    return [range(first, min(first + step, end)) for first in range(start, end, step)]
