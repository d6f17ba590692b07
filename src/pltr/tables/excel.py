"""Workbooks, in and out."""

import math
import re
from collections.abc import Callable, Mapping
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import IO, Any

lazy from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum
lazy from xlsxwriter import Workbook

from pltr.errors import Error, suggest
from pltr.tables import layout
from pltr.tables.arrow import is_plain_boolean
from pltr.tables.column import Column, ColumnType, Kind
from pltr.tables.numerals import EXACT_UP_TO
from pltr.tables.options import Options
from pltr.tables.records import cells_of, text_of
from pltr.tables.report import listed
from pltr.tables.sheet import Sheet
from pltr.tables.streams import extension, opened
from pltr.words import quote

_OWN_SHEET = "pltr"  # a sheet has no quotes, so it is by this name that a saved "NA" is known to be a word
_ODS_DURATION = re.compile(r"(-)?PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S")
_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_575, 16_384, 32_767


def read_rows(path: Path, options: Options) -> tuple[list[list[Any]], list[str]]:
    """A sheet's rows after the skipped ones, with "" for an empty cell and None for NA; and the notes."""
    read = _open_document_rows if extension(path) == ".ods" else _excel_rows
    with opened(path) as stream, _workbook(path, stream) as workbook:
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        hidden_last = [sheet.name for sheet in sorted(sheets, key=lambda s: s.visible != SheetVisibleEnum.Visible)]
        for name in hidden_last if options.sheet is None else [_chosen_sheet(options.sheet, workbook.sheet_names)]:
            if name not in names:
                raise Error(
                    f"the sheet {quote(name)} has no cells", f"those that do: {listed(list(map(quote, names)))}"
                )
            rows = read(workbook, name)[options.skip or 0 :]
            if not all(map(_is_empty, rows)):
                break
        else:
            raise Error("the workbook is empty" if options.sheet is None else "the sheet is empty")
    gaps = () if name == _OWN_SHEET else options.gap_words
    rows = [[None if cell != "" and cell in gaps else cell for cell in row] for row in rows]
    others = [quote(other) for other in names if other != name and options.sheet is None]
    return rows, [f"read the sheet {quote(name)}; sheet = ... picks another: {listed(others)}"] if others else []


def _workbook(path: Path, stream: IO[bytes]) -> Any:
    try:
        return CalamineWorkbook.from_filelike(stream)
    except CalamineError:
        try:
            CalamineWorkbook.from_path(path).close()  # only this way does the library tell why
        except PasswordError:
            raise Error("it is protected by a password", "save a copy without one") from None
        raise


def _open_document_rows(workbook: Any, name: str) -> list[list[Any]]:
    """The library cannot tell merged cells there, and gives a duration of a day or more as text."""

    def typed(cell: Any) -> Any:
        if not (isinstance(cell, str) and (found := _ODS_DURATION.fullmatch(cell))):
            return cell
        span = timedelta(hours=int(found[2]), minutes=int(found[3]), seconds=float(found[4]))
        return -span if found[1] else span

    rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    return [list(map(typed, row)) for row in rows]


def _excel_rows(workbook: Any, name: str) -> list[list[Any]]:
    """A cell that is merged down several rows holds its value in each."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1] if left == right and rows and left < len(rows[0]) else ():
            row[left] = rows[top][left]
    return rows


def _chosen_sheet(sheet: str | int, names: list[str]) -> str:
    if isinstance(sheet, int) and 1 <= sheet <= len(names):
        return names[sheet - 1]
    for name in names:
        if name.strip().casefold() == str(sheet).strip().casefold():
            return name
    raise Error(f"there is no sheet {sheet!r}", suggest(str(sheet), names, "sheets"))


def _is_empty(row: list[Any]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in row)


def read_workbook(path: Path, options: Options) -> Sheet:
    rows, notes = read_rows(path, options)
    rows = rows[next(position for position, row in enumerate(rows) if not _is_empty(row)) :]
    first = [["NA" if c is None else text_of(c, options).strip() for c in row] for row in rows[: layout.SAMPLE_ROWS]]
    margin = min(next(position for position, cell in enumerate(row) if cell) for row in first if any(row))
    top = layout.find_header([row[margin:] for row in first], options)
    has_header = options.header is not False
    header = first[top] if has_header else [""] * len(first[top])
    body = [row for row in rows[top + has_header :] if not _is_empty(row)]
    notes, cells = notes + layout.skipped_note(first[:top]), []
    for position, name in enumerate(header):
        values = [None if row[position] == "" else row[position] for row in body]
        if timedelta in map(type, values):
            values = list(map(_in_seconds, values))
            notes.append(f"in {name}: durations are seconds")
        cells.append(cells_of(values, options))
    return Sheet(header, cells, notes)


def _in_seconds(cell: Any) -> Any:
    """Of a column of durations, in which those under a day may come as times."""
    if isinstance(cell, time):
        cell = datetime.combine(datetime.min, cell) - datetime.min
    return cell.total_seconds() if isinstance(cell, timedelta) else cell


class _Exact(float):
    """xlsxwriter would keep 16 digits, and some floats need 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self))


def write_workbook(columns: Mapping[str, Column], stream: IO[bytes], options: Options) -> None:
    name = str(options.sheet or _OWN_SHEET)
    if not re.fullmatch(r"(?!')[^][:*?/\\\0-\x1f]{1,31}(?<!')", name):
        raise Error(f"a sheet cannot be called {quote(name)}", r"use up to 31 characters, without []:*?/\ ")
    if len(columns) > _MOST_COLUMNS or any(len(column) > _MOST_ROWS for column in columns.values()):
        message = f"a sheet holds at most {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns"
        raise Error(message, "save it as .csv or .parquet")
    with Workbook(stream, {"constant_memory": True, "use_zip64": True}) as workbook:
        sheet = workbook.add_worksheet(name)
        sheet.freeze_panes(1, 0)
        write_text = _text_writer(sheet)
        for position, title in enumerate(columns):
            sheet.set_column(position, position, _column_width(title, columns[title]))
            write_text(0, position, title, workbook.add_format({"bold": True}))
        writers = [_cell_writer(workbook, sheet, column) for column in columns.values()]
        for row, cells in enumerate(zip(*map(_cell_values, columns.values()), strict=True), 1):
            for position, cell in enumerate(cells):
                if cell is not None:
                    writers[position](row, position, cell)
            if all(cell is None for cell in cells):  # or else the row would be dropped as empty
                sheet.write_string(row, 0, " NA")


def _cell_values(column: Column) -> list[Any]:
    if column.kind is Kind.BOOLEAN and not is_plain_boolean(column):
        column = Column(ColumnType(Kind.CATEGORY, column.type.levels), column.values)
    return column.to_list()


def _column_width(title: str, column: Column) -> int:
    widest = max((len(str(cell)) for cell in _cell_values(column.take(slice(100)))), default=0)
    return 2 + min(max(len(title), min(widest, 10) if column.kind is Kind.NUMBER else widest), 60)


def _text_writer(sheet: Any) -> Callable[..., None]:
    def write_text(row: int, position: int, text: str, style: object = None) -> None:
        if len(text) > _MOST_CHARACTERS:
            raise Error(f"a cell holds at most {_MOST_CHARACTERS:,} characters", "save it as .csv or .parquet")
        is_markup = text.startswith("<r>") and text.endswith("</r>")  # which xlsxwriter would pass on unescaped
        sheet.write_string(row, position, text + " " * is_markup, style)

    return write_text


def _cell_writer(workbook: Any, sheet: Any, column: Column) -> Callable[[int, int, Any], None]:
    """What a cell's own type cannot hold is written as the text that reads back as it."""

    def write_number(row: int, position: int, number: float) -> None:
        if math.isinf(number) or (isinstance(number, int) and abs(number) >= EXACT_UP_TO):
            sheet.write_string(row, position, str(number).replace("inf", "Infinity"))
        else:
            sheet.write_number(row, position, _Exact(number))

    def write_date(row: int, position: int, date: Any) -> None:
        if isinstance(date, int) or date.year <= 1900 or date.microsecond:
            sheet.write_string(row, position, str(column.values[row - 1]))
        else:
            sheet.write_datetime(row, position, date, style)

    if column.kind is Kind.DATE:
        known = column.values[~column.gaps()]
        has_times = (known != known.astype("datetime64[D]")).any()
        style = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss" if has_times else "yyyy-mm-dd"})
        return write_date
    if column.kind is Kind.NUMBER:
        return write_number
    return sheet.write_boolean if is_plain_boolean(column) else _text_writer(sheet)
