"""Tables from pandas, Polars and Arrow, and back to pandas."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pltr.tables.column import Kind
from pltr.tables.frames import as_relation

NOON = datetime(2024, 7, 1, 12)
WHOLE = ["int8", "uint8", "int32", "uint64", "int64", "float16", "float32", "Int16", "Sparse[int]", ">i8"]
GAPPY = ["float32", "float64", "Int8", "UInt64", "Float64", "int16[pyarrow]", "double[pyarrow]", "object"]
TEXT = ["object", "string", "string[python]", "category", pd.ArrowDtype(pa.string())]
CASES = [
    *((pd.Series([1, 100], dtype=dtype), Kind.NUMBER, [1, 100]) for dtype in WHOLE),
    *((pd.Series([1, None], dtype=dtype), Kind.NUMBER, [1, None]) for dtype in GAPPY),
    *((pd.Series(["b", None, "NA", "b"], dtype=dtype), Kind.CATEGORY, ["b", None, "NA", "b"]) for dtype in TEXT),
    *((pd.Series(["YES", None, "no"], dtype=dtype), Kind.BOOLEAN, [True, None, False]) for dtype in TEXT),
    *((pd.Series([True, None], dtype=d), Kind.BOOLEAN, [True, None]) for d in ("boolean", "object", "category")),
    (pd.Series([True, False]), Kind.BOOLEAN, [True, False]),
    (pd.Series([2**63 + 2048], dtype="uint64"), Kind.NUMBER, [2.0**63 + 2048]),
    (pd.Series([2**70, 1]), Kind.NUMBER, [2.0**70, 1]),
    (pd.Series([Decimal("0.07"), None]), Kind.NUMBER, [0.07, None]),
    (pd.Series([timedelta(minutes=1.5), None]), Kind.NUMBER, [90, None]),
    (pd.Series([None, None]), Kind.NUMBER, [None, None]),
    (pd.Series([1, "a", np.nan, 1.5]), Kind.CATEGORY, ["1", "a", None, "1.5"]),
    (pd.Series([1, "1", 2], dtype="category"), Kind.CATEGORY, ["1", "1", "2"]),
    (pd.Series([time(1, 2)]), Kind.CATEGORY, ["01:02:00"]),
    (pd.Series([[1], [2, 3]]), Kind.CATEGORY, ["[1]", "[2, 3]"]),
    (pd.Series([1j]), Kind.CATEGORY, ["1j"]),
    (pd.cut(pd.Series([1, 7]), [0, 5, 10]), Kind.ORDERED, ["(0, 5]", "(5, 10]"]),
    (pd.Series(pd.interval_range(0, 1)), Kind.CATEGORY, ["(0, 1]"]),
    *((pd.Series([NOON, None], dtype=f"datetime64[{unit}]"), Kind.DATE, [NOON, None]) for unit in ("s", "us", "ns")),
    (pd.Series([NOON]).dt.tz_localize("Asia/Tokyo"), Kind.DATE, [NOON]),
    (pd.Series([date(2024, 7, 1), None]), Kind.DATE, [datetime(2024, 7, 1), None]),
    (pd.Series([NOON]).dt.to_period("M"), Kind.DATE, [datetime(2024, 7, 1)]),
]


@pytest.mark.parametrize(("series", "kind", "expected"), CASES, ids=[str(case[0].dtype) for case in CASES])
def test_every_dtype(series, kind, expected):
    frame = pd.DataFrame({"x": series})
    before = frame.copy()
    column = as_relation(frame).column("x")
    assert (column.kind, column.to_list()) == (kind, expected)
    assert as_relation(as_relation(frame).to_pandas()).column("x").to_list() == expected
    assert as_relation(frame.iloc[:0]).column("x").to_list() == []
    assert frame.equals(before)


def test_numbers_and_codes_are_not_copied():
    frame = pd.DataFrame({"x": [1.5, 2], "n": [1, 2], "c": pd.Categorical(["a", "b"])})
    table = as_relation(frame)
    for name, held in ("x", frame.x.to_numpy()), ("n", frame.n.to_numpy()), ("c", frame.c.array.codes):
        assert np.shares_memory(table.column(name).values, held)


def test_a_word_among_numbers_is_quoted():
    assert '"about 5"' in as_relation(pd.DataFrame({"x": [1, "about 5"]})).type("x").doubt.message


def test_names():
    table = as_relation(pd.DataFrame([[1, 2, 3]], columns=[2020, "a", "a"], index=pd.Index(["x"], name="key")))
    assert table.names == ["key", "2020", "a"] and table.column("key").to_list() == ["x"]
    assert table.type("a").doubt.blocks == "any use" and table.type("2020").doubt is None


def test_a_relation_outlives_a_change_of_the_frames_columns():
    frame = pd.DataFrame({"a": [1], "b": [2]})
    table = as_relation(frame)
    del frame["a"]
    assert table.column("a").to_list() == [1]


def test_arrow_streams():
    data = {"x": [1, None, 3], "t": ["a", "b", None], "ok": [True, None, False], "day": [NOON, None, NOON]}
    arrow = pa.table(data)
    in_pieces = pa.concat_tables([arrow.slice(0, 1), arrow.slice(1)])
    coded = pa.concat_tables(p.set_column(1, "t", p["t"].dictionary_encode()) for p in (arrow[:1], arrow[1:]))
    polars = pl.DataFrame(data)
    for source in arrow, in_pieces, coded, arrow.to_reader(), polars, polars.cast({"t": pl.Categorical}):
        table = as_relation(source)
        assert {name: table.column(name).to_list() for name in table.names} == data
    size = as_relation(pl.DataFrame({"s": pl.Series(["big"], dtype=pl.Enum(["small", "big"]))})).type("s")
    assert (size.kind, size.labels) == (Kind.ORDERED, ["small", "big"])


@pytest.mark.parametrize("value", [5, "text", [1], {"a": [1]}, pd.Series([1]), pl.Series([1]), pd.DataFrame])
def test_what_is_no_table(value):
    assert as_relation(value) is None


def test_to_pandas():
    size = pd.Categorical(["big", "small"], ["small", "big"], ordered=True)
    frame = pd.DataFrame({"x": [1.5, 2], "ok": [True, False], "smoker": ["Yes", "No"], "size": size, "t": ["a", "b"]})
    before, table = frame.copy(), as_relation(frame)
    result = table.to_pandas()
    pd.testing.assert_frame_equal(result, before)
    result.iloc[0] = result.iloc[1]
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(table.to_pandas(), before)
