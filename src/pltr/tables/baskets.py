"""Baskets: a sparse relation with a boolean column for each item."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from pltr.arrays import Array, Ints, spelled_out
from pltr.errors import Error
from pltr.tables.buffers import STRETCH, counts_of, encode, from_texts, spread, to_numpy
from pltr.tables.column import BOOLEAN, NUMBER, Column, ColumnType, Kind
from pltr.tables.relation import LazyColumn, Relation

SIZE = "basket_size"
SAVED_AS = ("basket", "item")  # the first two columns of saved baskets


class Baskets(Relation):
    """Basket `b` holds `entries[offsets[b]:offsets[b + 1]]`: indexes into the sorted `items`, without repeats.

    The baskets' own columns and `basket_size` are hidden, and give way to an item of the same name.
    """

    def __init__(
        self, items: list[str], offsets: Ints, entries: Ints, columns: Mapping[str, LazyColumn] | None = None
    ) -> None:
        self.items, self.offsets, self.entries = items, offsets, entries
        own = {**(columns or {}), SIZE: lambda: Column(NUMBER, np.diff(offsets))}
        own = {name: column for name, column in own.items() if self.item_number(name) is None}
        super().__init__(own, len(offsets) - 1, hidden=own)

    @staticmethod
    def from_pairs(
        basket: Ints, item: Ints, labels: pa.Array, n_baskets: int, columns: Mapping[str, LazyColumn] | None = None
    ) -> Baskets:
        """From a basket's number and a code into `labels` (-1 for padding) for each entry, in any order."""
        order = pc.sort_indices(labels)
        bits = len(labels).bit_length()
        key_type: Any = np.uint32 if (n_baskets + 1) << bits < 2**32 else np.uint64  # narrow keys sort twice as fast
        rank = np.empty(len(labels), key_type)
        rank[to_numpy(order)] = np.arange(len(labels))
        padding = key_type(np.iinfo(key_type).max)
        keys = spread(rank, item, padding)
        for start in range(0, len(keys), STRETCH):
            keys[start : start + STRETCH] |= basket[start : start + STRETCH].astype(key_type) << bits
        keys.sort()
        keys = keys[: np.searchsorted(keys, padding)]
        if (repeats := keys[1:] == keys[:-1]).any():
            keys = keys[np.append(True, ~repeats)]
        offsets, entries = np.zeros(n_baskets + 1, np.int64), np.empty(len(keys), np.int32)
        for start in range(0, len(keys), STRETCH):
            some = keys[start : start + STRETCH]
            entries[start : start + STRETCH], holders = some & (1 << bits) - 1, (some >> bits).astype(np.intp)
            offsets[holders[0] + 1 : holders[-1] + 2] += np.bincount(holders - holders[0])
        return Baskets(labels.take(order).to_pylist(), offsets.cumsum(), entries, columns)

    @cached_property
    def item_counts(self) -> Ints:
        return counts_of(self.entries, len(self.items))

    def item_number(self, name: str) -> int | None:
        number = bisect_left(self.items, name)
        return number if self.items[number : number + 1] == [name] else None

    def __contains__(self, name: str) -> bool:
        return super().__contains__(name) or self.item_number(name) is not None

    @property
    def names(self) -> list[str]:
        return self.items

    def column(self, name: str) -> Column:
        number = self.item_number(name)
        if number is None:
            return super().column(name)
        held = np.zeros(len(self), np.int8)
        held[np.searchsorted(self.offsets, np.flatnonzero(self.entries == number), side="right") - 1] = 1
        return Column(BOOLEAN, held)

    def type(self, name: str) -> ColumnType:
        return super().type(name) if self.item_number(name) is None else BOOLEAN

    def is_condition(self, name: str) -> bool:
        return self.item_number(name) is not None or super().is_condition(name)

    def take(self, rows: Array | slice) -> Baskets:
        starts = self.offsets[:-1][rows]
        sizes = self.offsets[1:][rows] - starts
        offsets = np.append(0, np.cumsum(sizes))
        entries = self.entries[spelled_out(starts, sizes)]
        taken = Baskets(self.items, offsets, entries, {name: partial(self._taken, name, rows) for name in self.hidden})
        taken.doubt = self.doubt
        return taken

    def one_item_a_row(self) -> Relation:
        """The basket's number, the item, and the basket's own columns. An empty basket has one row, with a gap."""
        sizes = np.diff(self.offsets)
        rows = np.repeat(np.arange(len(self)), np.maximum(sizes, 1))
        codes = np.insert(self.entries, self.offsets[:-1][sizes == 0], -1)
        keys = Column(NUMBER, rows + 1), Column(ColumnType(Kind.CATEGORY, self.items), codes)
        columns: dict[str, LazyColumn] = dict(zip(SAVED_AS, keys, strict=True))
        for name in self.hidden:
            if name != SIZE:
                columns[f"{name}_2" if name in SAVED_AS else name] = partial(self._taken, name, rows)
        return Relation(columns, len(rows))

    def to_pandas(self) -> pd.DataFrame:
        """One item a row, since a column for each item may not fit in memory."""
        return self.one_item_a_row().to_pandas()


def baskets(contents: Iterable[Iterable[object]]) -> Baskets:
    """Baskets from lists of items. An item is known by its text; None, NaN and "" are padding."""
    if not isinstance(contents, Iterable):
        raise _not_a_basket(contents)
    sizes: list[int] = []
    texts: list[str] = []
    for basket in contents:
        if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
            raise _not_a_basket(basket)
        items = [str(item) for item in basket if not _is_padding(item)]
        texts += items
        sizes.append(len(items))
    codes, labels = encode(from_texts(texts))
    return Baskets.from_pairs(np.repeat(np.arange(len(sizes)), sizes), codes, labels, len(sizes))


def _is_padding(item: object) -> bool:
    return not item if isinstance(item, str) else str(item) in ("None", "nan", "<NA>")


def _not_a_basket(value: object) -> Error:
    return Error(f"{value!r:.60} is not a list of items", 'baskets are written [["tea", "jam"], ["tea"]]')
