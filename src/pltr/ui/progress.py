"""One line that shows how far long work has come."""

import math
import time
from collections.abc import Callable
from typing import TextIO

from pltr.render.screen import Screen

QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 24


class ProgressBar:
    """It is drawn only on a terminal, and leaves nothing behind."""

    def __init__(self, stream: TextIO, clock: Callable[[], float] = time.monotonic) -> None:
        self._stream, self._clock = stream, clock
        self._drawn = 0  # the length of the line on the screen
        self._next_drawing = math.inf
        self._starts: dict[str, tuple[float, float]] = {}  # for each label, the time and the amount done at first

    def update(self, label: str, done: float, total: float) -> None:
        now = self._clock()
        if self._next_drawing == math.inf:
            self._next_drawing = now + QUIET_SECONDS
        if label not in self._starts or done <= self._starts[label][1]:
            self._starts[label] = now, done
        if now >= self._next_drawing and self._stream.isatty():
            self._next_drawing = now + _REDRAW_SECONDS
            self._draw(self._line(Screen.of(self._stream), label, now, done, total))

    def _line(self, screen: Screen, label: str, now: float, done: float, total: float) -> str:
        since, done_then = self._starts[label]
        if not 0 < total < math.inf:
            return screen.safe(f"{label} {done:,.0f}")[: screen.width - 1]
        share = min(done / total, 1)
        full, empty = "█·" if screen.can_show("█·") else "#."
        bar = (full * int(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, empty)
        left = (now - since) * (total - done) / (done - done_then) if done_then < done < total else None
        estimate = f", about {_duration(left)} left" if left else ""
        return screen.safe(f"{label} {bar} {share:.0%}{estimate}")[: screen.width - 1]

    def _draw(self, line: str) -> None:
        self._stream.write("\r" + line.ljust(self._drawn) + ("" if line else "\r"))
        self._stream.flush()
        self._drawn = len(line)

    def clear(self) -> None:
        """Make room for other text. The next update draws it again."""
        if self._drawn:
            with_echo = self._drawn + len("^C")  # which the terminal may have put after it
            self._drawn = min(with_echo, Screen.of(self._stream).width - 1)
            self._draw("")

    def finish(self) -> None:
        self.clear()
        self._next_drawing, self._starts = math.inf, {}


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.0f} h"
