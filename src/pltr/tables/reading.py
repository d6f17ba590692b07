"""Loading a file as a table or as baskets. The format follows the extension, and is text if that is unknown."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from pltr.errors import Error, nearest
from pltr.garbage import without_collecting
from pltr.tables import basket_files, excel, typed_files
from pltr.tables.arrow import category, levels_of, spelled
from pltr.tables.baskets import SAVED_AS, Baskets
from pltr.tables.buffers import among, encode, with_gaps
from pltr.tables.column import Column, Kind
from pltr.tables.delimited import read_delimited
from pltr.tables.inference import TextColumn
from pltr.tables.options import READ_OPTIONS, Options, checked
from pltr.tables.records import read_json, text_of
from pltr.tables.relation import Relation
from pltr.tables.report import load_report
from pltr.tables.sheet import Sheet, check_named_columns, to_relation
from pltr.tables.spelling import respelled
from pltr.tables.streams import format_of, text_blocks, undecodable

__all__ = ["READ_OPTIONS", "load_report", "read_baskets", "read_table"]

_SHEETS: dict[str, Callable[[Path, Options], Sheet]] = {
    "text": read_delimited,
    "Excel": excel.read_workbook,
    "JSON": read_json,
}
_TYPED: dict[str, Callable[[Path, Options], Relation]] = {
    "Parquet": typed_files.read_parquet,
    "Arrow": typed_files.read_arrow,
    "Stata": typed_files.read_labelled,
    "SPSS": typed_files.read_labelled,
    "SAS": typed_files.read_labelled,
}
_LEADING_FIGURES = frozenset({"truth", "support", "value"})


def read_table(path: Path, options: Mapping[str, object] = {}) -> Relation:
    settings = checked(options)
    with reading(path, settings) as format:
        return _read(path, format, settings)


def read_baskets(path: Path, options: Mapping[str, object] = {}, columns: tuple[str, str] | None = None) -> Baskets:
    """A basket a line; or one item a row, if `columns` name the basket's key and the item, or if pltr saved it."""
    settings = checked(options)
    with reading(path, settings) as format:
        if columns is None and format == "text" and not _starts_as_saved(path, settings):
            return basket_files.read_lines(path, settings)
        if columns is None and format == "Excel":
            rows, notes = excel.read_rows(path, settings)
            if tuple(rows[0][:2]) != SAVED_AS:
                texts = [[None if cell is None else text_of(cell, settings) for cell in row] for row in rows]
                return basket_files.from_rows(texts, settings, notes)
        settings = replace(settings, case=settings.case or (None if columns else "keep"))
        return _read_item_rows(path, format, settings, columns)


def _starts_as_saved(path: Path, options: Options) -> bool:
    first = next(text_blocks(path, options.encoding, size=100), None)
    return first is not None and re.match(r"{}[,;\t]{}[,;\t\n]".format(*SAVED_AS).encode(), first.data) is not None


def _read_item_rows(path: Path, format: str, options: Options, columns: tuple[str, str] | None) -> Baskets:
    table = _read(path, format, options)
    if columns is None and tuple(table.names[:2]) != SAVED_AS:
        raise Error(f"a {format} file does not hold a basket a line", "name two columns: as baskets(order_id, product)")
    key, item = (_column_called(name, table.names) for name in columns or SAVED_AS)
    if key == item:
        raise Error(f"{key} cannot be both the basket and the item")
    if format in _SHEETS and table.type(item).kind is not Kind.CATEGORY:  # an item is known by its spelling
        table = _read(path, format, replace(options, categories=(*options.categories, item)))
    return basket_files.group_rows(table, key, item, options)


def _column_called(name: str, names: list[str]) -> str:
    alike = [each for each in names if each.casefold() == name.casefold()]
    found = alike[0] if len(alike) == 1 else name
    check_named_columns((found,), names)
    return found


def _read(path: Path, format: str, options: Options) -> Relation:
    table = to_relation(_SHEETS[format](path, options), options) if format in _SHEETS else _TYPED[format](path, options)
    check_named_columns(options.numbers + options.categories, table.names)
    if not table.names:
        raise Error("the file is empty")
    columns = {name: _without_codes(table.column(name), options) for name in table.names}
    if format in _TYPED:
        columns = {name: _retyped(name, column, options) for name, column in columns.items()}
    relation = Relation(columns, len(table))
    relation.notes, relation.doubt = table.notes, table.doubt
    if "formula" in table and not _LEADING_FIGURES.isdisjoint(table.names):  # answers that were saved
        relation.figures = frozenset(name for name, column in columns.items() if column.kind is Kind.NUMBER)
    return relation


def _without_codes(column: Column, options: Options) -> Column:
    """Among numbers, `missing` goes by value: -9 covers -9.0."""
    if column.kind is not Kind.NUMBER:
        return column
    codes = []
    for word in options.missing or ():
        with suppress(ValueError):
            codes.append(float(word.replace(",", ".")))
    if not codes or not (gaps := np.isin(column.values, codes)).any():
        return column
    return Column(column.type, np.where(gaps, np.nan, column.values))


def _retyped(name: str, column: Column, options: Options) -> Column:
    """The options that a file with types of its own still obeys."""
    is_text = column.kind not in (Kind.NUMBER, Kind.DATE)
    if name in options.categories and not is_text:
        return category(*encode(spelled(column)))
    if name in options.numbers and is_text:
        return TextColumn(name, spelled(column), options).typed(None, points_in_doubt=False)
    if is_text and options.missing and (gaps := among(levels := levels_of(column), options.missing)).any():
        return category(*respelled(column.values, levels, with_gaps(levels, gaps)), ordered=column.kind is Kind.ORDERED)
    return column


@contextmanager
def reading(path: Path, options: Options) -> Iterator[str]:
    """Gives the format, and turns whatever a damaged file makes a library raise into an error that names the file."""
    format = "text"
    try:
        if not path.exists():
            similar = nearest(path.name, (each.name for each in path.parent.glob("*")))
            raise Error(
                "there is no such file", f"did you mean {similar}?" if similar else f"it is not in {path.parent}"
            )
        if not path.is_file():
            raise Error("it is a folder, not a file" if path.is_dir() else "it is not an ordinary file")
        if not path.stat().st_size:
            raise Error("the file is empty")
        format = format_of(path) or format
        if options.sheet is not None and format != "Excel":
            raise Error("only a workbook has sheets", "leave sheet out")
        try:
            with without_collecting():
                yield format
        except UnicodeError:
            raise undecodable("some of it", options.encoding) from None
    except Error as error:
        raise Error(f"cannot load {path.name}: {error.message}", error.hint) from None
    except MemoryError:
        raise Error(f"cannot load {path.name}: it does not fit in memory") from None
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # a panic in the workbook reader is no Exception
        if isinstance(error, OSError) and error.strerror:
            raise Error(f"cannot load {path.name}: {error.strerror}") from error
        hint = "it may be damaged, or be of another format than its extension says"
        raise Error(f"cannot load {path.name} as {format}: {str(error)[:200]}", hint) from error
