"""One type for a column that lies in partitions, each of which knows only its own values."""

import zlib
from dataclasses import replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pltr.arrays import Ints
from pltr.errors import Error
from pltr.tables.arrow import category, doubted, from_arrow, levels_of, spelled
from pltr.tables.buffers import spread, to_numpy
from pltr.tables.column import Column, ColumnType, Doubt, Kind
from pltr.tables.relation import Relation

MAX_LEVELS = 1_000_000  # they travel to the workers with every pass that reads the column
_TEXTS = (Kind.CATEGORY, Kind.ORDERED)


def changed() -> Error:
    return Error(
        "the table has changed since it was first read", "load it again; persist a shuffled or random Dask frame"
    )


def checksum(column: Column) -> int:
    return zlib.crc32(np.ascontiguousarray(column.values).view(np.uint8).data)


class Facts(NamedTuple):
    """What some partitions hold in one column. Text is as written, even if all of it is yes or no."""

    type: ColumnType
    dtype: np.dtype
    known: int
    gaps: int
    is_condition: bool

    @classmethod
    def of(cls, name: str, column: Column) -> Self:
        gaps = int(np.count_nonzero(column.gaps()))
        return cls(_limited(name, column.type), column.values.dtype, len(column) - gaps, gaps, column.is_condition)

    def merged(self, name: str, other: Facts) -> Facts:
        known, gaps = self.known + other.known, self.gaps + other.gaps
        if self.type.kind is not other.type.kind and not (self.known and other.known):  # gaps have no type
            kept = other if other.known or (not self.known and self.type.kind is Kind.NUMBER) else self
            is_float = gaps and kept.type.kind is Kind.NUMBER
            return kept._replace(dtype=np.dtype(np.float64) if is_float else kept.dtype, gaps=gaps)
        column_type = _limited(name, _common_type(name, self.type, other.type))
        dtype = self.dtype if _is_unusable(column_type) else np.promote_types(self.dtype, other.dtype)
        return Facts(column_type, dtype, known, gaps, self.is_condition and other.is_condition)


def _is_unusable(column_type: ColumnType) -> bool:
    return column_type.doubt is not None and column_type.doubt.blocks == "any use"


def _unusable(message: str, hint: str) -> ColumnType:
    return ColumnType(Kind.CATEGORY, doubt=Doubt(message, hint, "any use"))


def _limited(name: str, column_type: ColumnType) -> ColumnType:
    if _is_unusable(column_type):
        return replace(column_type, levels=())
    if len(column_type.levels) <= MAX_LEVELS:
        return column_type
    return _unusable(f"{name} has more than {MAX_LEVELS:,} different texts", "too many for a table in partitions")


def _levels(column_type: ColumnType) -> pa.Array:
    return levels_of(Column(column_type, np.zeros(0, np.int32)))


def _common_type(name: str, first: ColumnType, second: ColumnType) -> ColumnType:
    if unusable := next(filter(_is_unusable, (first, second)), None):
        return unusable
    if first.kind is not second.kind:
        kinds = f"{first.kind} in some partitions and {second.kind} in others"
        return _unusable(f"{name} has the type {kinds}", "give it one type in all of them")
    levels = first.levels
    if first.kind is Kind.CATEGORY:
        levels = pc.unique(pa.concat_arrays([_levels(first), _levels(second)]))
    elif first.kind is Kind.ORDERED:
        few, levels = sorted((_levels(first), _levels(second)), key=len)
        if not levels.filter(pc.is_in(levels, value_set=few)).equals(few):
            return _unusable(f"the partitions differ on the order of {name}", "give all of them the same categories")
    return replace(first, levels=levels, doubt=first.doubt or second.doubt)


class Survey(NamedTuple):
    sizes: list[int]  # the rows of each partition
    checksums: list[dict[str, int]]  # of each partition's columns, for work that relies on the order of its rows
    columns: dict[str, Facts]

    @classmethod
    def of(cls, part: Relation) -> Self:
        columns = part.gather(part.names)
        checksums = {name: checksum(column) for name, column in columns.items()}
        return cls([len(part)], [checksums], {name: Facts.of(name, column) for name, column in columns.items()})

    @staticmethod
    def merged(parts: list[Survey]) -> Survey:
        def column(name: str) -> Facts:
            return reduce(lambda a, b: a.merged(name, b), (part.columns[name] for part in parts))

        sizes = [size for part in parts for size in part.sizes]
        checksums = [each for part in parts for each in part.checksums]
        return Survey(sizes, checksums, {name: column(name) for name in parts[0].columns})


class Coding(NamedTuple):
    """How every partition is to hold a column: as it would be in the whole table."""

    type: ColumnType
    dtype: np.dtype
    texts: pa.Array | None = None  # as written
    codes: Ints | None = None  # of each of the texts

    @classmethod
    def of(cls, facts: Facts) -> Self:
        if facts.type.kind not in _TEXTS or _is_unusable(facts.type):
            return cls(facts.type, facts.dtype)
        texts = _levels(facts.type)
        each = category(np.arange(len(texts), dtype=np.int32), texts, ordered=facts.type.kind is Kind.ORDERED)
        return cls(replace(each.type, doubt=facts.type.doubt), each.values.dtype, texts, each.values)

    def applied(self, column: Column) -> Column:
        if _is_unusable(self.type):  # it can still be shown and saved
            return doubted(column, self.type.doubt)
        if self.texts is not None and self.codes is not None and column.kind in _TEXTS:
            places = pc.index_in(levels_of(column), value_set=self.texts)
            if places.null_count:
                raise changed()
            return Column(self.type, spread(self.codes[to_numpy(places)], column.values))
        if column.kind is self.type.kind and np.can_cast(column.values.dtype, self.dtype):
            return Column(self.type, column.values.astype(self.dtype, copy=False))
        if not column.gaps().all():
            raise changed()
        gap = {"f": np.nan, "M": "NaT"}.get(self.dtype.kind, -1)
        return Column(self.type, np.full(len(column), gap, self.dtype))

    def joined(self, pieces: list[Column]) -> Column:
        if _is_unusable(self.type):
            return doubted(from_arrow(pa.chunked_array([spelled(piece) for piece in pieces])), self.type.doubt)
        return Column(self.type, np.concatenate([piece.values for piece in pieces]))
