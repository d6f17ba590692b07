"""Files that know their columns' types: Parquet, Arrow, Stata, SPSS and SAS."""

import codecs
import datetime
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pyarrow.parquet as pq

from pltr.errors import Error
from pltr.tables.arrow import category, from_arrow, from_table
from pltr.tables.buffers import encode, from_texts, spread
from pltr.tables.column import DATE, Column
from pltr.tables.inference import numbers
from pltr.tables.options import Options, excerpt
from pltr.tables.relation import Relation
from pltr.tables.report import listed
from pltr.tables.streams import extension, is_compressed, opened


def read_parquet(path: Path, options: Options) -> Relation:
    with _unpacked(path) as plain, pq.ParquetFile(plain) as file:
        return _without_row_numbers(file.read())


def read_arrow(path: Path, options: Options) -> Relation:
    with opened(path) as stream:
        data = stream.read()
    open_reader = pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream
    return _without_row_numbers(open_reader(data).read_all())


def _without_row_numbers(table: pa.Table) -> Relation:
    table.validate(full=True)  # a damaged file must not send a reader outside its buffers
    return from_table(table.select([i for i, field in enumerate(table.schema) if not is_row_number(field)]))


def is_row_number(field: pa.Field) -> bool:
    """pandas and Dask save an index without a name under these."""
    return field.name in ("__index_level_0__", "__null_dask_index__") and pa.types.is_integer(field.type)


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    if not is_compressed(path):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "table")
        with opened(path) as packed, plain.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        yield plain


def read_labelled(path: Path, options: Options) -> Relation:
    """Stata, SPSS and SAS."""
    try:
        import pyreadstat
    except ImportError:
        raise Error("Stata, SPSS and SAS files need pyreadstat", 'pip install "pltr[stat-files]"') from None

    kind = {".zsav": "sav", ".xpt": "xport"}.get(extension(path), extension(path)[1:])
    read = partial(getattr(pyreadstat, f"read_{kind}"), output_format="dict")
    if options.encoding != Options.encoding and kind != "por":  # a portable file names its own characters
        read = partial(read, encoding=codecs.lookup(options.encoding).name.removesuffix("-sig"))
    with _unpacked(path) as plain:
        data, about = read(str(plain))
        # The library would give 25 hours as one o'clock. Stata has no durations, only times of day.
        timed = [name for name, values in data.items() if kind != "dta" and isinstance(_first(values), datetime.time)]
        if timed:
            data |= read(str(plain), usecols=timed, disable_datetime_conversion=True)[0]
    columns, notes = {}, [f"in {listed(timed)}: times are seconds"] if timed else []
    for name, values in data.items():
        labels = about.variable_value_labels.get(name, {})
        present = {value for value in values if value is not None and value == value and value != ""}
        present -= {value for value in present if str(value).removesuffix(".0") in (options.missing or ())}
        if labels and (present <= labels.keys() or name in options.categories) and name not in options.numbers:
            columns[name] = _labelled(values, present, labels, ordered=about.variable_measure.get(name) == "ordinal")
            continue
        columns[name] = _unlabelled(values)
        if used := [f"{str(v).removesuffix('.0')} is {excerpt(str(labels[v]))}" for v in labels if v in present]:
            notes.append(f"{name} keeps its codes, though {listed(used, 3)}; missing = {{...}} makes codes gaps")
    relation = Relation(columns, len(next(iter(columns.values()), ())))
    relation.notes = notes
    return relation


def _labelled(values: Sequence[Any], present: set[Any], labels: Mapping[Any, str], *, ordered: bool) -> Column:
    positions = {value: position for position, value in enumerate(sorted(present))}
    merged, levels = encode(from_texts(labels.get(value) or str(value).removesuffix(".0") for value in positions))
    codes = np.array([positions.get(value, -1) for value in values], np.int32)
    return category(spread(merged, codes), levels, ordered=ordered)


def _first(values: Sequence[Any]) -> Any:
    return next((value for value in values if value is not None and value == value), None)


def _unlabelled(values: Sequence[Any]) -> Column:
    known = [value if value == value and value != "" else None for value in values]
    example = _first(known)
    if isinstance(example, datetime.date):
        return Column(DATE, np.array(known, "datetime64[us]"))
    if isinstance(example, str | datetime.time):
        return from_arrow(from_texts(None if value is None else str(value) for value in known))
    return numbers(np.array(known, np.float64))
