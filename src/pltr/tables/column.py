"""One typed column."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from pltr.arrays import Array, Floats, Mask


class Kind(StrEnum):
    NUMBER = "number"
    BOOLEAN = "boolean"
    CATEGORY = "category"
    ORDERED = "ordered category"
    DATE = "date"


@dataclass(frozen=True)
class Doubt:
    """Something that a file left open. It is told at load, and is the error when a statement depends on it."""

    message: str
    hint: str
    blocks: Literal["as number", "any use"]


@dataclass(frozen=True, eq=False)
class ColumnType:
    """What the binder may know of a column.

    `levels` are the distinct texts of a category (in their order, if it has one), or a boolean's two
    spellings, false first. They are an Arrow array where there may be millions.
    """

    kind: Kind
    levels: Sequence[str] | pa.Array = field(default=(), repr=False)
    doubt: Doubt | None = None
    closed: bool = True  # naming a level that is not there is an error

    @cached_property
    def labels(self) -> list[str]:
        return self.levels.to_pylist() if isinstance(self.levels, pa.Array) else list(self.levels)


NUMBER = ColumnType(Kind.NUMBER)
DATE = ColumnType(Kind.DATE)
BOOLEAN = ColumnType(Kind.BOOLEAN, ("false", "true"))


@dataclass(frozen=True, eq=False)
class Column:
    """`values` by kind, never written to:

    number: float64 with NaN for gaps, or int64 without gaps.
    date: datetime64[us] on the wall clock, with NaT for gaps.
    boolean and categories: signed integer codes into the levels, with -1 for gaps.
    """

    type: ColumnType
    values: Array

    @classmethod
    def of(cls, values: Sequence[Any] | Array) -> Column:
        """A column of computed numbers, booleans or texts (None is a gap)."""
        array = np.asarray(values, dtype=object if any(isinstance(v, str) for v in values[:1]) else None)
        if array.dtype.kind == "b":
            return cls(BOOLEAN, array.view(np.int8))
        if array.dtype.kind in "iuf":
            return cls(NUMBER, array.astype(np.float64 if array.dtype.kind == "f" else np.int64, copy=False))
        codes = {text: code for code, text in enumerate(dict.fromkeys(v for v in values if v is not None))}
        text_type = ColumnType(Kind.CATEGORY, [str(text) for text in codes], closed=False)
        return cls(text_type, np.array([codes.get(text, -1) for text in values], np.int32))

    @property
    def kind(self) -> Kind:
        return self.type.kind

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array | slice) -> Column:
        return Column(self.type, self.values[rows])

    def gaps(self) -> Mask:
        gaps: Mask = np.isnan(self.values) if self.kind in (Kind.NUMBER, Kind.DATE) else self.values < 0
        return gaps

    def numbers(self) -> Floats:
        """Floats that keep the column's order, with NaN for gaps. Dates are microseconds since 1970."""
        if self.kind is Kind.NUMBER:
            return self.values.astype(np.float64, copy=False)
        return np.where(self.gaps(), np.nan, self.values.astype(np.int64))

    @cached_property
    def is_condition(self) -> bool:
        """Whether it holds only yes and no, in any spelling, 0 and 1 included."""
        if self.kind is not Kind.NUMBER:
            return self.kind is Kind.BOOLEAN
        head = self.values[:256]  # settles nearly every column without a full pass
        return all(bool(((part == 0) | (part == 1) | (part != part)).all()) for part in (head, self.values))

    def to_list(self) -> list[Any]:
        """Python values, with None for gaps."""
        if self.kind is Kind.NUMBER or self.kind is Kind.DATE:
            return [value if value == value else None for value in self.values.tolist()]
        if self.kind is Kind.BOOLEAN:
            return [None if code < 0 else bool(code) for code in self.values.tolist()]
        levels = self.type.levels
        if isinstance(levels, pa.Array) and len(levels) > len(self):
            return [None if code < 0 else levels[code].as_py() for code in self.values.tolist()]
        labels = [*self.type.labels, None]
        return [labels[code] for code in self.values.tolist()]
