"""A relation whose rows lie in partitions. Jobs go to the rows; rows come here only within `max_gather`."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from pltr.arrays import Array, Ints
from pltr.errors import Error
from pltr.run import Listener, Run
from pltr.settings import Settings
from pltr.tables.cluster import Task, computed, shared, task
from pltr.tables.column import Column, ColumnType, Kind
from pltr.tables.relation import Relation
from pltr.tables.report import listed
from pltr.tables.survey import Coding, Survey, changed, checksum

type Reader = Callable[[list[str]], list[Task]]  # for each partition, a relation that has at least these columns

VALUE_BYTES = 8
_PARTS_AT_ONCE = 4


def check_gather(size: int, what: str, run: Run) -> None:
    if size > (limit := run.settings.max_gather):
        message = f"this needs {what} in one place, which takes {size:,} bytes, above max_gather = {limit:,}"
        raise Error(message, "raise max_gather if they fit in memory here, or save a selection and load that")


class Partitioned(Relation):
    is_partitioned = True

    def __init__(self, names: Sequence[str], read: Reader, run: Run | None = None) -> None:
        super().__init__({name: partial(self.column, name) for name in names}, 0)
        self._read = read
        self._run = run or Run(Settings(), Listener())
        self._surveyed: tuple[Survey, dict[str, Coding]] | None = None
        self._gathered: dict[str, Column] = {}
        self._lock = threading.RLock()

    def serve(self, run: Run) -> None:
        if run.stop is not self._run.stop:  # another statement
            self._gathered = {}
        self._run = run

    @property
    def run(self) -> Run:
        """For what is asked without one. The statement that it is from may have ended in an error."""
        return Run(self._run.settings, Listener()) if self._run.is_finished else self._run

    # What one pass over all the columns tells

    def _survey(self) -> tuple[Survey, dict[str, Coding]]:
        with self._lock:
            if self._surveyed is None:
                [survey] = computed([task(Survey.of, part) for part in self._read(self.names)], self.run, Survey.merged)
                self._surveyed = survey, {name: Coding.of(facts) for name, facts in survey.columns.items()}
            return self._surveyed

    @property
    def sizes(self) -> list[int]:
        return self._survey()[0].sizes

    def _coding(self, name: str) -> Coding:
        return self._survey()[1][name]

    def __len__(self) -> int:
        return sum(self.sizes)

    def type(self, name: str) -> ColumnType:
        return self._coding(name).type

    def is_condition(self, name: str) -> bool:
        kind = self.type(name).kind
        return kind is Kind.BOOLEAN or (kind is Kind.NUMBER and self._survey()[0].columns[name].is_condition)

    def n_gaps(self, name: str) -> int:
        return self._survey()[0].columns[name].gaps

    # Work that goes to the rows

    def _tasks(
        self, job: Callable[..., Any], names: Iterable[str], *each: Sequence[object], in_order: bool = False
    ) -> list[Task]:
        """`job` of each partition, and of that partition's element of `each`.

        `in_order` if rows are matched by position with those of another pass: Dask may deal them anew each time.
        """
        codings = {name: self._coding(name) for name in names}
        parts, work = self._read(list(codings)), shared(partial(_on_part, job, codings))
        if len(parts) != len(self.sizes):
            raise changed()
        checksums = [{name: own[name] for name in codings if in_order} for own in self._survey()[0].checksums]
        return [task(work, *arguments) for arguments in zip(parts, self.sizes, checksums, *each, strict=True)]

    def map_parts[T](self, job: Callable[[Relation], T], names: Iterable[str], run: Run) -> list[T]:
        self.serve(run)
        if self.holds(names := list(names)):
            return Relation({name: self.column(name) for name in names}, len(self)).map_parts(job, names, run)
        return computed(self._tasks(job, names), run)

    def fold_parts[T](
        self, job: Callable[[Relation], T], merge: Callable[[list[T]], T], names: list[str], run: Run
    ) -> T:
        self.serve(run)
        if self.holds(names):
            return super().fold_parts(job, merge, names, run)
        merged: T = computed(self._tasks(job, names), run, merge)[0]
        return merged

    def derived(
        self, make: Callable[..., Relation], reads: Mapping[str, list[str]], *each: Sequence[object]
    ) -> Relation:
        """The table that `make(names, partition, ...)` gives. `reads` has the columns that each of its own needs."""

        def read(names: list[str]) -> list[Task]:
            names = names or list(reads)[:1]
            needed = [column for name in names for column in reads[name]]
            return self._tasks(partial(make, names), needed, *each, in_order=bool(each))

        self._survey()
        return Partitioned(list(reads), read, self._run)

    def split(self, share: float, random: np.random.Generator) -> tuple[Relation, Relation]:
        check_gather(len(self) * VALUE_BYTES, "a random order of all the rows", self.run)
        drawn = np.split(self.drawn(share, random), np.cumsum(self.sizes)[:-1])
        reads = {name: [name] for name in self.names}
        others, held = ([np.packbits(rows == side) for rows in drawn] for side in (False, True))
        return self.derived(_marked, reads, others), self.derived(_marked, reads, held)

    # Rows that come here

    def holds(self, names: Iterable[str]) -> bool:
        """Whether this statement has gathered them."""
        return all(name in self._gathered for name in names)

    def gather(self, names: Iterable[str]) -> dict[str, Column]:
        names = list(dict.fromkeys(names))
        with self._lock:
            if new := [name for name in names if name not in self._gathered]:
                every = [*self._gathered, *new]
                check_gather(len(self) * len(every) * VALUE_BYTES, f"the rows of {listed(every)}", self.run)
                self._gathered |= self._fetched(self._tasks(_columns, new, in_order=True), new)
            return {name: self._gathered[name] for name in names}

    def column(self, name: str) -> Column:
        return self.gather([name])[name]

    def _fetched(self, tasks: list[Task], names: list[str]) -> dict[str, Column]:
        parts = computed(tasks, self.run)
        return {name: self._coding(name).joined([part.pop(name) for part in parts]) for name in names}

    def take(self, rows: Array | slice) -> Relation:
        """It reads only the partitions that hold them."""
        wanted = range(len(self))[rows] if isinstance(rows, slice) else rows
        check_gather(len(wanted) * len(self.names) * VALUE_BYTES, f"{len(wanted):,} rows", self.run)
        positions, order = np.unique(np.asarray(wanted, np.int64), return_inverse=True)
        starts = np.cumsum([0, *self.sizes[:-1]])
        pieces = np.split(positions, np.searchsorted(positions, starts[1:]))
        tasks = self._tasks(_columns, self.names, [own - start for own, start in zip(pieces, starts, strict=True)])
        needed = [each for each, own in zip(tasks, pieces, strict=True) if own.size] or tasks[:1]
        return Relation(self._fetched(needed, self.names), len(positions)).take(order)

    def pieces(self) -> Iterator[dict[str, Column]]:
        """The columns of each partition in turn, with only a few here at a time."""
        tasks = self._tasks(_columns, self.names)
        for start in range(0, len(tasks), _PARTS_AT_ONCE):
            for piece in computed(tasks[start : start + _PARTS_AT_ONCE], self.run):
                yield {name: self._coding(name).joined([column]) for name, column in piece.items()}


def _on_part[T](
    job: Callable[..., T],
    codings: dict[str, Coding],
    part: Relation,
    size: int,
    checksums: dict[str, int],
    *arguments: object,
) -> T:
    if len(part) != size or any(checksum(part.column(name)) != value for name, value in checksums.items()):
        raise changed()
    columns = {name: coding.applied(part.column(name)) for name, coding in codings.items()}
    return job(Relation(columns, size), *arguments)


def _columns(part: Relation, rows: Ints | slice = slice(None)) -> dict[str, Column]:
    return {name: part.column(name).take(rows) for name in part.names}


def _marked(_names: list[str], part: Relation, bits: Array) -> Relation:
    rows = np.flatnonzero(np.unpackbits(bits, count=len(part)))
    return Relation(_columns(part, rows), len(rows))
