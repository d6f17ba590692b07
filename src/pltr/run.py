"""The context of one statement: settings, threads, the stop flag, progress and notes."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import chain, islice

import numpy as np

from pltr.errors import Error
from pltr.settings import Settings

_WORKER = "pltr-worker"
_MAX_THREADS_A_CORE = 4
_POLL_SECONDS = 0.1


class Listener:
    """Hears what a statement says beside its result. This one ignores it all."""

    def note(self, text: str) -> None:
        """A load report, an unmet assert, or anything else for standard error."""

    def progress(self, label: str, done: float, total: float) -> None:
        """Called often, and on the calling thread only, while long work goes on."""

    def finished(self) -> None:
        """The statement has ended, well or not."""


class _Clock:
    """Of one statement, whose runs may differ in their settings."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.is_finished = False


class Run:
    def __init__(self, settings: Settings, listener: Listener, *, dry: bool = False, may_connect: bool = False) -> None:
        self.settings, self.listener = settings, listener
        self.may_connect = may_connect  # whether a statement may name a scheduler
        self.dry = dry  # type-check only: searches give no answers and nothing is written
        self.stop = np.zeros(1, np.uint8)  # an array, so that kernels can poll it
        self._clock = _Clock()
        _reuse_freed_memory()

    def using(self, values: Mapping[str, object]) -> Run:
        changed = Run(self.settings.changed(values), self.listener, dry=self.dry, may_connect=self.may_connect)
        if changed.settings.scheduler not in (None, self.settings.scheduler) and not self.may_connect:
            raise Error("this session may not connect to a scheduler", "make a distributed.Client in Python instead")
        changed.stop, changed._clock = self.stop, self._clock
        return changed

    @property
    def threads(self) -> int:
        return min(self.settings.threads or cores(), _MAX_THREADS_A_CORE * cores())

    @property
    def leads(self) -> bool:
        """Whether this thread may hand work to others."""
        return not _in_worker()

    @property
    def is_finished(self) -> bool:
        return self._clock.is_finished

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.settings.seed)

    def check(self) -> None:
        """Raise if the statement was stopped or has run out of time."""
        timeout = self.settings.timeout
        if timeout is not None and not self.is_finished and time.monotonic() - self._clock.started > timeout:
            self.stop[0] = 1
            raise Error(f"stopped at the timeout of {timeout:g} s", "raise timeout, or narrow the search")
        if self.stop[0]:
            raise Error("stopped")

    def progress(self, label: str, done: float, total: float) -> None:
        self.check()
        if not _in_worker() and not self.is_finished:
            self.listener.progress(label, done, total)

    def finish(self) -> None:
        """What a result still computes on demand is neither timed nor reported."""
        self._clock.is_finished = True
        self.listener.finished()

    def map[T, U](
        self, job: Callable[[T], U], inputs: Iterable[T], *, interruptible: bool = False, ahead: int = 0
    ) -> Iterator[U]:
        """`job` of each input, in order, on the thread pool.

        A lone input runs on the calling thread, unless it is a long kernel that Ctrl-C must be able to leave.
        The threads work a few inputs ahead of the caller, or as many as `ahead`.
        """
        inputs = iter(inputs)
        first = list(islice(inputs, 2))
        if _in_worker() or (not interruptible and (len(first) < 2 or self.threads == 1)):
            for each in chain(first, inputs):
                self.check()
                yield job(each)
            return
        pending: deque[Future[U]] = deque()
        # Each map has a pool to itself: making an input may take a lock that its jobs wait for, and then map again.
        idle = _idle_pools(self.threads, os.getpid())
        try:
            pool = idle.pop()
        except IndexError:
            pool = ThreadPoolExecutor(self.threads, thread_name_prefix=_WORKER)
        try:
            for each in chain(first, inputs):
                pending.append(pool.submit(_quietly, job, each))
                if len(pending) > max(2 * self.threads, ahead):
                    yield self._result(pending.popleft())
            while pending:
                yield self._result(pending.popleft())
        finally:
            for future in pending:
                future.cancel()
            idle.append(pool)

    def _result[U](self, future: Future[U]) -> U:
        while not future.done():
            wait([future], timeout=_POLL_SECONDS)
            self.check()
        self.check()
        return future.result()


def _quietly[T, U](job: Callable[[T], U], argument: T) -> U:
    with np.errstate(all="ignore"):  # x/0 and 0/0 are values here, and numpy keeps this state per thread
        return job(argument)


def _in_worker() -> bool:
    return threading.current_thread().name.startswith(_WORKER)


@cache
def _reuse_freed_memory() -> None:
    """glibc keeps freed blocks up to the largest size that it has seen freed. Fresh pages would triple many times."""
    np.empty(31 << 20, np.uint8)


@cache
def cores() -> int:
    return os.process_cpu_count() or 1


@cache
def _idle_pools(_threads: int, _process: int) -> list[ThreadPoolExecutor]:
    """Per process: a forked child inherits the objects but not their threads."""
    return []
