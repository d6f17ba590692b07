"""A table whose columns are made when first read."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
lazy import pandas as pd

from pltr.arrays import Array
from pltr.run import Run
from pltr.tables.column import Column, ColumnType, Doubt
lazy from pltr.tables.frames import to_pandas  # it imports this module

type LazyColumn = Column | Callable[[], Column]

BLOCK_ROWS = 1 << 19  # few enough to stay in the cache, and so many that threads seldom wait for each other


class Relation:
    """Frames, files, baskets and answers are all relations."""

    is_partitioned = False  # its rows lie elsewhere, and `column` has to gather them

    def __init__(self, columns: Mapping[str, LazyColumn], n_rows: int, *, hidden: Iterable[str] = ()) -> None:
        self._columns = dict(columns)
        self._n_rows = n_rows
        self.hidden = tuple(hidden)  # readable by name and saved, but not shown and outside the default holes
        self.notes: list[str] = []  # what reading it assumed
        self.figures: frozenset[str] = frozenset()  # columns that pltr computed, and so compares with tolerance
        self.doubt: Doubt | None = None  # one that touches every column, such as a totals row

    @staticmethod
    def of(columns: Mapping[str, Sequence[Any] | Array | Column]) -> Relation:
        made = {name: data if isinstance(data, Column) else Column.of(data) for name, data in columns.items()}
        return Relation(made, len(next(iter(made.values()), ())))

    def __len__(self) -> int:
        return self._n_rows

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    @property
    def names(self) -> list[str]:
        return [name for name in self._columns if name not in self.hidden]

    def column(self, name: str) -> Column:
        column = self._columns[name]
        if not isinstance(column, Column):
            column = self._columns[name] = column()
        return column

    def type(self, name: str) -> ColumnType:
        return self.column(name).type

    def is_condition(self, name: str) -> bool:
        return self.column(name).is_condition

    def n_gaps(self, name: str) -> int:
        return int(np.count_nonzero(self.column(name).gaps()))

    def serve(self, run: Run) -> None:
        """Tells a table whose rows lie elsewhere on whose behalf it is read."""

    def take(self, rows: Array | slice) -> Relation:
        """The rows at these positions."""
        n_rows = len(range(len(self))[rows]) if isinstance(rows, slice) else len(rows)
        columns = {name: partial(self._taken, name, rows) for name in self._columns}
        taken = Relation(columns, n_rows, hidden=self.hidden)
        taken.figures, taken.doubt = self.figures, self.doubt
        return taken

    def split(self, share: float, random: np.random.Generator) -> tuple[Relation, Relation]:
        """The other rows, and a random share of them."""
        is_drawn = self.drawn(share, random)
        return self.take(np.flatnonzero(~is_drawn)), self.take(np.flatnonzero(is_drawn))

    def drawn(self, share: float, random: np.random.Generator) -> Array:
        return random.permutation(len(self)) < round(share * len(self))

    def _taken(self, name: str, rows: Array | slice) -> Column:
        return self.column(name).take(rows)

    def map_parts[T](self, job: Callable[[Relation], T], names: Iterable[str], run: Run) -> list[T]:
        """`job` of each run of rows, in order; there is always at least one. `names` are the columns it reads."""
        if len(self) <= BLOCK_ROWS:
            return [job(self)]
        needed = Relation({name: self.column(name) for name in names}, len(self))
        starts = range(0, len(self), BLOCK_ROWS)
        return list(run.map(lambda start: job(needed.take(slice(start, start + BLOCK_ROWS))), starts))

    def fold_parts[T](
        self, job: Callable[[Relation], T], merge: Callable[[list[T]], T], names: list[str], run: Run
    ) -> T:
        """The results of `map_parts` as one. `merge` may be given its own results again."""
        return merge(self.map_parts(job, names, run))

    def gather(self, names: Iterable[str]) -> dict[str, Column]:
        """These columns, which a table in partitions fetches in one pass."""
        return {name: self.column(name) for name in names}

    def pieces(self) -> Iterator[dict[str, Column]]:
        """All the columns, for one run of rows after the other; there is always at least one."""
        yield self.gather((*self.names, *self.hidden))

    def to_pandas(self) -> pd.DataFrame:
        return to_pandas(self)
