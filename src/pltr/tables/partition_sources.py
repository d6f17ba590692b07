"""Where partitions come from: a Dask frame, or the row groups of Parquet files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
lazy import pyarrow.parquet as pq

from pltr.errors import Error
from pltr.run import Run
from pltr.tables.arrow import from_arrow, repeated
from pltr.tables.buffers import TEXT, encode, whole
from pltr.tables.cluster import Task, require_dask, task
from pltr.tables.column import Column, ColumnType, Kind
from pltr.tables.frames import from_series, index_keys
from pltr.tables.options import Options
from pltr.tables.partitioned import Partitioned
from pltr.tables.reading import reading
from pltr.tables.relation import Relation
from pltr.tables.report import listed
from pltr.tables.streams import is_compressed
from pltr.tables.typed_files import is_row_number
from pltr.words import counted

PARTITION_ROWS = 1 << 20  # row groups are put together up to this many; a larger one is a partition of its own


def _is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def _as_written(array: pa.Array | pa.ChunkedArray) -> Column:
    """Whether a text column is a boolean is not for one partition to say."""
    if not _is_text(array.type):
        return from_arrow(array)
    is_coded = pa.types.is_dictionary(array.type)
    codes, levels = encode(whole(array) if is_coded else array.cast(TEXT))
    return Column(ColumnType(Kind.ORDERED if is_coded and array.type.ordered else Kind.CATEGORY, levels), codes)


def _check_distinct(names: Sequence[str]) -> None:
    if twice := repeated(names):
        raise Error(f"several columns are called {twice[0]}", "rename or drop all but one of them")


def from_dask(frame: Any) -> Partitioned:
    frame = frame.copy()  # it is read later, and by then the caller may have assigned to it
    labels = [*index_keys(frame._meta), *frame.columns]
    _check_distinct([str(label) for label in labels])

    def read(names: list[str]) -> list[Task]:
        wanted = [label for label in frame.columns if str(label) in names] or list(frame.columns[:1])
        # Simplifying reads only these columns. Optimising would also join partitions, differently for each choice.
        parts = frame[wanted].simplify().to_delayed(optimize_graph=False)
        convert = partial(_from_pandas, [label for label in labels if str(label) in names])
        return [task(convert, part) for part in parts]

    return Partitioned([str(label) for label in labels], read)


def _from_pandas(labels: list[Any], frame: Any) -> Relation:
    def column(label: Any) -> Column:
        series = frame[label] if label in frame.columns else frame.index.get_level_values(label).to_series()
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            if series.dtype.kind in "OU" and _is_text((array := pa.array(series, from_pandas=True)).type):
                return _as_written(array)
        return from_series(series)

    return Relation({str(label): column(label) for label in labels}, len(frame))


def read_partitioned(paths: Sequence[Path], options: Mapping[str, object], run: Run) -> Partitioned:
    """The files' rows one after the other. Only their footers are read here."""
    require_dask()
    if options:
        raise Error(f'engine = "dask" does not take {listed(list(options))}', "Parquet files are read as they are")
    names: list[str] = []
    parts: list[tuple[str, list[int]]] = []
    for done, path in enumerate(paths):
        run.progress("opening the files", done, len(paths))
        with reading(path, Options()) as format:
            if format != "Parquet" or is_compressed(path):
                hint = "save it as .parquet, or pass a Dask frame from Python"
                raise Error('engine = "dask" reads only Parquet files', hint)
            with pq.ParquetFile(path) as file:
                own = [field.name for field in file.schema_arrow if not is_row_number(field)]
                sizes = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
            _check_distinct(own)
            names = names or own
            if different := sorted(set(names) ^ set(own)):
                raise Error(f"it and {paths[0].name} differ in the columns {listed(different)}")
        parts += [(str(path.resolve()), groups) for groups in _runs_of_groups(sizes)]

    def read(wanted: list[str]) -> list[Task]:
        return [task(partial(_from_parquet, path, groups, wanted)) for path, groups in parts]

    table = Partitioned(names, read, run)
    table.notes.append(f"stays in {counted(len(paths), 'file')}, read as {counted(len(parts), 'partition')}")
    return table


def _runs_of_groups(sizes: list[int]) -> Iterator[list[int]]:
    groups: list[int] = []
    rows = 0
    for group, size in enumerate(sizes):
        if rows and rows + size > PARTITION_ROWS:
            yield groups
            groups, rows = [], 0
        groups.append(group)
        rows += size
    yield groups


def _from_parquet(path: str, groups: list[int], names: list[str]) -> Relation:
    with reading(Path(path), Options()):
        plain = [field for field in pq.read_schema(path) if not pa.types.is_dictionary(field.type)]
        texts = [field.name for field in plain if _is_text(field.type)]  # naming a dictionary would lose its order
        with pq.ParquetFile(path, read_dictionary=texts) as file:  # so that no text is made for each row
            table = file.read_row_groups(groups, names, use_threads=False)
            rows = sum(file.metadata.row_group(group).num_rows for group in groups)
        table.validate(full=True)
        return Relation({name: _as_written(table[name]) for name in names}, rows)
