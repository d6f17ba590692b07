"""Relations from the tables of other libraries, and back to pandas."""

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from pltr.errors import Error
from pltr.tables.arrow import category, doubted, from_arrow, from_table, is_plain_boolean, named, to_arrow
from pltr.tables.buffers import encode, from_texts, spread
from pltr.tables.column import BOOLEAN, NUMBER, Column, Doubt, Kind
from pltr.tables.options import excerpt
from pltr.tables.relation import Relation
from pltr.tables.streams import in_parallel
lazy from pltr.tables.partition_sources import from_dask

_MANY_ROWS = 50_000


def as_relation(table: object) -> Relation | None:
    """None if it is no table. Columns are converted when first read."""
    if isinstance(table, Relation):
        return table
    pandas = sys.modules.get("pandas")  # whoever has a frame has imported it
    if pandas and isinstance(table, pandas.DataFrame):
        return _from_frame(table)
    dask = sys.modules.get("dask.dataframe")
    if dask and isinstance(table, dask.DataFrame):
        return from_dask(table)
    if not hasattr(table, "__arrow_c_stream__") or isinstance(table, type):
        return None
    try:
        stream = pa.chunked_array(table)
    except (pa.ArrowException, OSError) as error:
        raise Error(f"the table cannot be read: {error}") from None
    if not pa.types.is_struct(stream.type):  # a lone column
        return None
    return from_table(pa.Table.from_arrays(stream.flatten(), [field.name for field in stream.type]))


def _from_frame(frame: pd.DataFrame) -> Relation:
    frame = frame.copy(deep=False)  # columns are read later, and by then the caller may have dropped some
    labels = frame.columns.tolist()
    keys = index_keys(frame)
    columns = [partial(_index_level, frame, name) for name in keys]
    columns += [partial(_frame_column, frame, position) for position in range(len(labels))]
    return named([str(label) for label in keys + labels], columns, len(frame))


def index_keys(frame: pd.DataFrame) -> list[object]:
    """A named index is a column too."""
    return [name for name in frame.index.names if name is not None and name not in frame.columns.tolist()]


def _index_level(frame: pd.DataFrame, name: object) -> Column:
    return from_series(frame.index.get_level_values(frame.index.names.index(name)).to_series())


def _frame_column(frame: pd.DataFrame, position: int) -> Column:
    return from_series(frame[frame.columns[position]] if frame.columns.is_unique else frame.iloc[:, position])


def from_series(series: pd.Series) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        is_whole = np.can_cast(dtype, np.int64) or (dtype.kind == "u" and series.max() < 2**63)
        return Column(NUMBER, np.ascontiguousarray(series.to_numpy(), np.int64 if is_whole else np.float64))
    if isinstance(dtype, np.dtype) and dtype.kind == "b":
        return Column(BOOLEAN, np.ascontiguousarray(series.to_numpy()).view(np.int8))
    if isinstance(dtype, pd.CategoricalDtype):
        codes = series.array.codes
        labels = list(map(str, dtype.categories.tolist()))
        levels = from_texts(labels)
        if len(set(labels)) < len(labels):  # 1 and "1" are one level
            merged, levels = encode(levels)
            codes = spread(merged, codes)
        return category(codes, levels, ordered=dtype.ordered)
    if isinstance(dtype, pd.SparseDtype):
        return from_series(series.sparse.to_dense())
    if isinstance(dtype, pd.PeriodDtype):
        return from_series(series.dt.to_timestamp())
    if not isinstance(dtype, pd.IntervalDtype):
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            return from_arrow(pa.array(series, from_pandas=True))
    values = [None if gap else value for value, gap in zip(series.tolist(), series.isna(), strict=True)]
    return _from_mixed_objects(values, series.name)


def _from_mixed_objects(values: list[object], name: object) -> Column:
    words = [value for value in values if value is not None and not isinstance(value, Real | Decimal)]
    if not words:
        with suppress(OverflowError):
            return Column(NUMBER, np.array(values, np.float64))
    column = from_arrow(from_texts(None if value is None else str(value) for value in values))
    if not words or not any(isinstance(value, Real) for value in values):
        return column
    hint = 'make it numbers first, as pandas.to_numeric(..., errors="coerce") does'
    return doubted(column, Doubt(f"{name} has {excerpt(str(words[0]))} among its numbers", hint, "as number"))


def to_pandas(relation: Relation) -> pd.DataFrame:
    """A frame that is the caller's to change."""
    columns = relation.gather(relation.names)
    return frame_of({name: partial(_copy, column) for name, column in columns.items()}, len(relation))


def _copy(column: Column) -> Column:
    return column if column.kind is Kind.CATEGORY else Column(column.type, column.values.copy())


def frame_of(columns: Mapping[str, Callable[[], Column]], n_rows: int) -> pd.DataFrame:
    """It takes over the arrays of the columns."""

    def made(name: str) -> Any:
        return _to_series(columns[name]())

    series = in_parallel(made, columns, ahead=len(columns)) if n_rows > _MANY_ROWS else map(made, columns)
    return pd.DataFrame(dict(zip(columns, series, strict=True)), index=pd.RangeIndex(n_rows), copy=False)


def _to_series(column: Column) -> Any:
    if column.kind in (Kind.NUMBER, Kind.DATE):
        return column.values
    if is_plain_boolean(column):
        truths, gaps = column.values == 1, column.gaps()
        return pd.arrays.BooleanArray(truths, gaps) if gaps.any() else truths
    if column.kind is Kind.ORDERED:
        return pd.Categorical.from_codes(column.values, column.type.labels, ordered=True)
    return to_arrow(column).dictionary_decode().to_pandas()
