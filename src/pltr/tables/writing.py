"""Saving a relation, so that it loads again with the same values."""

import codecs
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from pltr.errors import Error
from pltr.tables.arrow import is_plain_boolean, levels_of, spelled, to_arrow
from pltr.tables.baskets import Baskets
from pltr.tables.buffers import from_numpy, from_texts, matches, scalar, to_bytes
from pltr.tables.column import Column, ColumnType, Kind
from pltr.tables.excel import write_workbook
from pltr.tables.options import WRITE_OPTIONS, Options, checked
from pltr.tables.relation import Relation
from pltr.tables.spelling import defused
from pltr.tables.streams import extension, format_of, in_parallel, opened

type Columns = dict[str, Column]
_ROWS_AT_ONCE = 1 << 16


def write_table(relation: Relation, path: Path, options: Mapping[str, object] = {}) -> None:
    """The format follows the extension."""
    settings = checked(options, WRITE_OPTIONS)
    format = None if path.suffix.lower() == ".zip" else format_of(path)
    if format not in _WRITERS or (format == "Excel" and extension(path) != ".xlsx"):
        hint = "end the name in .csv, .tsv, .parquet, .arrow, .xlsx or .jsonl; .gz may follow"
        raise Error(f"cannot save a table as {path.name}", hint)
    if settings.sep is None and extension(path) in (".tsv", ".tab"):
        settings = checked({**options, "sep": "\t"})
    if isinstance(relation, Baskets):
        relation = relation.one_item_a_row()
    if not (names := (*relation.names, *relation.hidden)):
        raise Error("a table without columns cannot be saved")
    write = _write_json_list if extension(path) == ".json" else _WRITERS[format]
    with replacing(path) as temporary, opened(temporary, "wb") as stream:
        if format in _IN_PIECES:
            pieces = relation.pieces()
            _IN_PIECES[format](next(pieces), stream, settings, pieces)
        else:
            write(relation.gather(names), stream, settings)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, with the same extension, which takes the place of `path` only once it is whole."""
    temporary = path.with_name(f".{os.urandom(6).hex()}.{path.name[-40:]}")
    try:
        temporary.touch(exist_ok=False)
        try:
            if path.is_file():
                shutil.copymode(path, temporary)
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        hint = "" if path.parent.is_dir() else f"there is no folder {path.parent}"
        raise Error(f"cannot write {path.name}: {error.strerror or error}", hint) from None


def write_delimited(columns: Columns, stream: IO[bytes], options: Options, more: Iterable[Columns] = ()) -> None:
    sep = options.sep or (";" if options.decimal == "," else ",")
    gap = '""' if sep == " " else ""

    def cells(column: Column) -> pa.Array:
        texts = spelled(column)
        if options.decimal == "," and column.kind is Kind.NUMBER:
            texts = pc.replace_substring(texts, ".", ",")
        may_hold_sep = column.kind in (Kind.NUMBER, Kind.DATE) and sep in f"{options.decimal or '.'}:-+ "
        return _quoted(texts, sep) if may_hold_sep else texts

    def lines(part: list[Column]) -> pa.Array:
        first, *others = map(cells, part)
        no_value = reduce(np.logical_and, (column.gaps() for column in part))
        first = pc.if_else(from_numpy(no_value), scalar("NA"), first)  # or else the row would be dropped as empty
        joined = pc.binary_join_element_wise(first, *others, scalar(sep), null_handling="replace", null_replacement=gap)
        return _concatenated(joined, "\n")

    def as_cells(texts: pa.Array) -> pa.Array:
        return _quoted(defused(texts), sep)

    header = sep.join(as_cells(from_texts(columns)).to_pylist()) + "\n"
    encoder = codecs.getincrementalencoder(options.encoding)()
    try:
        stream.write(encoder.encode(header))
        for data in (data for piece in chain([columns], more) for data in _in_blocks(lines, piece, as_cells)):
            stream.write(data if options.encoding == "utf-8" else encoder.encode(data.decode()))
    except UnicodeError as error:
        raise Error(f"the table cannot be written in {options.encoding}: {error}", "leave encoding out") from None


def _quoted(texts: pa.Array, sep: str) -> pa.Array:
    """Any common separator is quoted, so that no program takes it for this file's."""
    needed = matches(texts, rf'[",;|\t\r\n\x{ord(sep):02x}]|^NA$')
    if not needed.any():
        return texts
    return pc.if_else(from_numpy(needed), _concatenated('"', pc.replace_substring(texts, '"', '""'), '"'), texts)


def json_lines(columns: Columns) -> Iterator[bytes]:
    keys = [("{" if i == 0 else ",") + json.dumps(name, ensure_ascii=False) + ":" for i, name in enumerate(columns)]

    def cells(column: Column) -> pa.Array:
        texts = spelled(column)
        if column.kind is Kind.DATE:
            texts = _concatenated('"', texts, '"')
        elif column.kind is Kind.NUMBER and (infinite := np.isinf(column.values)).any():
            texts = pc.if_else(from_numpy(infinite), _concatenated('"', texts, '"'), texts)
        return pc.coalesce(texts, scalar("null"))

    def lines(part: list[Column]) -> pa.Array:
        return _concatenated(*(each for pair in zip(keys, map(cells, part), strict=True) for each in pair), "}\n")

    def as_cells(texts: pa.Array) -> pa.Array:
        return from_texts(map(json.JSONEncoder(ensure_ascii=False).encode, texts.to_pylist()))

    return _in_blocks(lines, columns, as_cells)


def _write_json_lines(columns: Columns, stream: IO[bytes], options: Options) -> None:
    for data in json_lines(columns):
        stream.write(data)


def _write_json_list(columns: Columns, stream: IO[bytes], options: Options) -> None:
    stream.write(b"[")
    for number, data in enumerate(json_lines(columns)):
        stream.write((b",\n" if number else b"\n") + data[:-1].replace(b"\n", b",\n"))
    stream.write(b"\n]\n")


def _in_blocks(
    lines: Callable[[list[Column]], pa.Array], columns: Columns, as_cells: Callable[[pa.Array], pa.Array]
) -> Iterator[bytes]:
    """The lines of all rows. Texts are quoted once for each level, not once for each row."""

    def prepared(column: Column) -> Column:
        if column.kind in (Kind.NUMBER, Kind.DATE) or is_plain_boolean(column):
            return column
        levels = levels_of(column)
        pieces = (levels.slice(start, _ROWS_AT_ONCE) for start in range(0, max(len(levels), 1), _ROWS_AT_ONCE))
        return Column(ColumnType(Kind.CATEGORY, pa.concat_arrays(list(in_parallel(as_cells, pieces)))), column.values)

    def block(start: int) -> bytes:
        return to_bytes(lines([column.take(slice(start, start + _ROWS_AT_ONCE)) for column in ready]))[0].tobytes()

    ready = [prepared(column) for column in columns.values()]
    return in_parallel(block, range(0, len(ready[0]), _ROWS_AT_ONCE))


def _concatenated(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*(scalar(part) if isinstance(part, str) else part for part in (*parts, "")))


def _as_table(columns: Columns) -> pa.Table:
    return pa.Table.from_arrays([to_arrow(column) for column in columns.values()], list(columns))


def _write_parquet(columns: Columns, stream: IO[bytes], options: Options, more: Iterable[Columns] = ()) -> None:
    first = _as_table(columns)
    with pq.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], map(_as_table, more)):
            writer.write_table(table)


def _write_arrow(columns: Columns, stream: IO[bytes], options: Options) -> None:
    table = _as_table(columns)
    with pa.ipc.new_file(stream, table.schema) as writer:
        writer.write_table(table)


_IN_PIECES = {"text": write_delimited, "Parquet": _write_parquet}  # these need not hold all the rows at once
_WRITERS: dict[str | None, Callable[[Columns, IO[bytes], Options], None]] = {
    "text": write_delimited,
    "JSON": _write_json_lines,
    "Parquet": _write_parquet,
    "Arrow": _write_arrow,
    "Excel": write_workbook,
}
