"""Threads that each fetch an input, work on it, and take their turn. Handing inputs over costs a fifth more time."""

import threading
from collections.abc import Callable, Iterable

from pltr.tables.streams import in_parallel


class Turns[T, U]:
    """`in_turn` gets the results of `job` in the order of the inputs, and gives what is left to do after its turn."""

    def __init__(self, job: Callable[[T], U], in_turn: Callable[[U], Callable[[], None]], inputs: Iterable[T]) -> None:
        self._job, self._in_turn, self._inputs = job, in_turn, iter(inputs)
        self._fetching, self._turn = threading.Lock(), threading.Condition()
        self._n_fetched = self._n_done = 0
        self._is_over = False

    def run(self, threads: int) -> None:
        """Raises the error of the earliest input that has one."""
        try:
            list(in_parallel(self._work, range(threads)))
        finally:
            self._end()

    def _work(self, _thread: int) -> None:
        while not self._is_over:
            number = -1
            try:
                with self._fetching:
                    number, self._n_fetched = self._n_fetched, self._n_fetched + 1
                    fetched = next(self._inputs, None)
                if fetched is None:
                    return
                result = self._job(fetched)
                if not self._await_turn(number):
                    return
                rest = self._in_turn(result)
                with self._turn:
                    self._n_done += 1
                    self._turn.notify_all()
                rest()
            except BaseException:
                if self._await_turn(number):
                    self._end()
                    raise

    def _await_turn(self, number: int) -> bool:
        with self._turn:
            self._turn.wait_for(lambda: self._n_done >= number or self._is_over)
            return not self._is_over

    def _end(self) -> None:
        with self._turn:
            self._is_over = True
            self._turn.notify_all()
