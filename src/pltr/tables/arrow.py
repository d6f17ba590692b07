"""Columns from Arrow arrays of every type, and back."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pltr.arrays import Ints
from pltr.tables.buffers import TEXT, encode, from_numpy, from_texts, spread, to_numpy, whole
from pltr.tables.column import BOOLEAN, DATE, NUMBER, Column, ColumnType, Doubt, Kind
from pltr.tables.relation import Relation

_BOOLEAN_WORDS = (("no", "yes"), ("false", "true"))
_MOST_SPELLINGS = 12  # of yes and no in one column; more levels than this are not even looked at
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_NOT_A_TIME = np.iinfo(np.int64).min


def from_table(table: pa.Table) -> Relation:
    columns = [partial(from_arrow, column) for column in table.columns]
    return named(table.column_names, columns, table.num_rows)


def named(names: Sequence[str], columns: Sequence[Callable[[], Column]], n_rows: int) -> Relation:
    """A relation of these lazy columns. A name that several share cannot be used."""
    makers = dict(zip(names, columns, strict=True))
    if len(makers) < len(names):
        for name in repeated(names):
            doubt = Doubt(f"several columns are called {name}", "rename or drop all but one of them", "any use")
            makers[name] = partial(lambda make, doubt: doubted(make(), doubt), makers[name], doubt)
    return Relation(makers, n_rows)


def repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def doubted(column: Column, doubt: Doubt | None) -> Column:
    return Column(replace(column.type, doubt=doubt), column.values) if doubt else column


def from_arrow(array: pa.Array | pa.ChunkedArray) -> Column:
    kind, types = array.type, pa.types
    if types.is_string(kind) or types.is_large_string(kind):
        return category(*encode(array))
    if types.is_string_view(kind):
        return from_arrow(array.cast(TEXT))
    if types.is_dictionary(kind):
        return _from_dictionary(array)
    if types.is_boolean(kind):
        return Column(BOOLEAN, to_numpy(array.cast(pa.int8()), -1))
    if types.is_integer(kind) and not array.null_count and (pc.max(array).as_py() or 0) < 2**63:
        return Column(NUMBER, to_numpy(array.cast(pa.int64())))
    if types.is_decimal(kind):  # through text, since the direct cast misses the nearest float
        return from_arrow(array.cast(TEXT).cast(pa.float64()))
    if types.is_integer(kind) or types.is_floating(kind) or types.is_null(kind):
        return Column(NUMBER, to_numpy(array.cast(pa.float64(), safe=False), np.nan))
    if types.is_duration(kind):
        return Column(NUMBER, from_arrow(array.cast(pa.int64())).values / _PER_SECOND[kind.unit])
    if types.is_timestamp(kind) or types.is_date(kind):
        on_the_wall = pc.local_timestamp(array) if getattr(kind, "tz", None) else array
        ticks = on_the_wall.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        return Column(DATE, to_numpy(ticks, _NOT_A_TIME).view("datetime64[us]"))
    return from_arrow(from_texts(None if value is None else str(value) for value in array.to_pylist()))


def _from_dictionary(array: pa.Array | pa.ChunkedArray) -> Column:
    array = whole(array)
    codes = to_numpy(array.indices.cast(pa.int32()), -1)
    levels = from_arrow(array.dictionary)
    if levels.kind in (Kind.NUMBER, Kind.DATE):
        levels = from_arrow(array.dictionary.cast(TEXT))
    if levels.kind is Kind.CATEGORY and array.type.ordered:
        return Column(ColumnType(Kind.ORDERED, levels.type.levels), spread(levels.values, codes))
    return Column(levels.type, spread(levels.values, codes))


def category(codes: Ints, levels: pa.Array, *, ordered: bool = False) -> Column:
    """A column of text; a boolean if all of it is yes or no, or true or false."""
    if 0 < len(levels) <= _MOST_SPELLINGS:
        labels = levels.to_pylist()
        for words in _BOOLEAN_WORDS:
            if all(label.lower() in words for label in labels):
                return _boolean(codes, labels, words)
    return Column(ColumnType(Kind.ORDERED if ordered else Kind.CATEGORY, levels), codes)


def _boolean(codes: Ints, labels: list[str], words: tuple[str, str]) -> Column:
    in_like_case = str.upper if labels[0].isupper() else str.title if labels[0].istitle() else str.lower
    spellings = tuple(max((s for s in labels if s.lower() == word), default=in_like_case(word)) for word in words)
    truths = np.array([words.index(label.lower()) for label in labels], np.int8)
    return Column(ColumnType(Kind.BOOLEAN, spellings), codes if truths.tolist() == [0, 1] else spread(truths, codes))


def levels_of(column: Column) -> pa.Array:
    levels = column.type.levels
    return levels.cast(TEXT) if isinstance(levels, pa.Array) else from_texts(levels)


def is_plain_boolean(column: Column) -> bool:
    """Whether it is true and false, with no spelling of its own to keep."""
    return column.kind is Kind.BOOLEAN and column.type.labels[1].lower() == "true"


def to_arrow(column: Column) -> pa.Array:
    """Text comes as a dictionary."""
    if is_plain_boolean(column):
        return from_numpy(column.values == 1, column.gaps())
    values = from_numpy(column.values, column.gaps())
    if column.kind in (Kind.NUMBER, Kind.DATE):
        return values
    return pa.DictionaryArray.from_arrays(values, levels_of(column), ordered=column.kind is Kind.ORDERED, safe=False)


def spelled(column: Column) -> pa.Array:
    """Each value as text. A float has the fewest digits that read back as the same float."""
    texts = to_arrow(column).cast(TEXT)
    if column.kind is Kind.DATE:
        return pc.replace_substring_regex(texts, r"( 00:00:00)?\.000000$", "")
    if column.kind is Kind.NUMBER and np.isinf(column.values).any():
        return pc.replace_substring(texts, "inf", "Infinity")
    return texts
