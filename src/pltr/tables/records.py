"""Files whose cells have types of their own: JSON here, and workbooks through `cells_of`."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pltr.errors import Error
from pltr.tables.buffers import from_numpy, from_texts
from pltr.tables.numerals import EXACT_UP_TO
from pltr.tables.options import Options
from pltr.tables.sheet import Cells, Sheet
from pltr.tables.spelling import defused
from pltr.tables.streams import text_blocks

_ROWS_IN_CACHE = 512
_FORM = 'each line is one row, such as {"age": 71, "sex": "f"}; a list of such rows is read too'


def cells_of(values: Sequence[object], options: Options) -> Cells:
    """None is a gap."""
    types = set(map(type, values)) - {type(None)}
    if types <= {int, float}:
        with suppress(OverflowError):
            numbers = np.array(values, np.float64)
            if int not in types or not (np.abs(numbers) >= EXACT_UP_TO).any():
                return numbers
    texts: Sequence[Any] = values if types == {str} else [None if v is None else text_of(v, options) for v in values]
    codes = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    indices = from_numpy(np.fromiter(map(codes.__getitem__, texts), np.int32, len(texts)))
    levels = defused(from_texts(codes))  # as a CSV file holds them, so that an apostrophe of their own survives
    return pa.DictionaryArray.from_arrays(indices, levels)


def text_of(value: object, options: Options) -> str:
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        text += "0" * bool(re.fullmatch(r"-?\d+\.\d{3}", text))  # so that nobody takes the point for a thousands mark
        return text.replace(".", options.decimal or ".")
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list) else str(value)


def read_json(path: Path, options: Options) -> Sheet:
    text = b"".join(block.data for block in text_blocks(path, options.encoding)).decode()
    columns: dict[str, list[object]] = {}
    waiting, n_rows = _rows(text, options.skip or 0), 0
    while rows := list(islice(waiting, _ROWS_IN_CACHE)):
        if dict in set(map(type, chain.from_iterable(map(dict.values, rows)))):
            rows = [dict(_flattened(row)) for row in rows]
        columns |= {name: [None] * n_rows for name in dict.fromkeys(chain.from_iterable(rows)) if name not in columns}
        for name, values in columns.items():
            values += map(dict.get, rows, repeat(name))
        n_rows += len(rows)
    if not columns:
        raise Error("the file is empty", _FORM)
    return Sheet(list(columns), [cells_of(values, options) for values in columns.values()])


def _rows(text: str, skip: int) -> Iterator[dict[str, object]]:
    decoder, space = json.JSONDecoder(), re.compile(r"\s*")
    position = len(text) - len("".join(text.split("\n", skip)[skip:]))
    while (position := space.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise Error(f"line {error.lineno} is not JSON: {error.msg}", _FORM) from None
        for row in value if isinstance(value, list) else [value]:
            if not isinstance(row, dict):
                line = text.count("\n", 0, position) + 1
                raise Error(f"line {line} holds something other than rows", _FORM)
            yield row
        position = end


def _flattened(row: dict[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
