"""One block of a delimited file, as columns. Arrow parses it; one that Arrow would misread is repaired first."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pltr.arrays import Mask
from pltr.errors import Error
from pltr.tables import layout
from pltr.tables.buffers import from_numpy, holds_bytes, to_numpy, whole
from pltr.tables.dates import plain_dates
from pltr.tables.margins import REMARK
from pltr.tables.numerals import plain_numbers
from pltr.tables.options import SEPARATOR_NAMES, Options
from pltr.tables.sheet import Cells
from pltr.tables.streams import Block
from pltr.words import counted, quote
lazy from pltr.tables.scanning import scanned  # only a large file pays for loading the kernels


@dataclass(frozen=True)
class Shape:
    sep: str
    header: list[str]
    width: int  # cells in a line, which may end in empty ones that are no columns
    first_line: int  # of the data
    points_in_doubt: bool
    notes: list[str]


@dataclass(frozen=True)
class Part:
    cells: list[Cells]
    ragged_rows: int


class BlockReader:
    """Reads the blocks of one file, on any threads, and remembers what each column has turned out not to be."""

    def __init__(self, shape: Shape, options: Options, *, is_large: bool) -> None:
        self.shape, self.options = shape, options
        self._points = not shape.points_in_doubt and options.decimal != ","
        self._scans = is_large and options.missing is None and shape.sep != " " and shape.width == len(shape.header)
        self._no_numbers: set[int] = set()
        self._no_dates = set(() if options.missing is None else range(shape.width))

    def keep_as_text(self, positions: Collection[int]) -> None:
        self._no_numbers.update(positions)
        self._no_dates.update(positions)

    def read(self, block: Block) -> Part:
        """Plain numbers, plain dates, or else dictionaries of texts."""
        part = (self._scans and self._scanned(block)) or _parse_as_text(block, self.shape, self.options)
        return Part([self._typed(*each) for each in enumerate(part.cells)], part.ragged_rows)

    def _scanned(self, block: Block) -> Part | None:
        cells = scanned(block.raw, self.shape.sep, self.shape.width, self._no_numbers, points=self._points)
        return Part(cells, 0) if cells else None

    def _typed(self, position: int, cells: Cells) -> Cells:
        if isinstance(cells, np.ndarray):
            return cells
        is_coded = isinstance(cells, pa.DictionaryArray)
        numbers = partial(plain_numbers, points=self._points)
        for ruled_out, read in (self._no_numbers, numbers), (self._no_dates, plain_dates):
            if position not in ruled_out and (values := read(cells.dictionary if is_coded else cells)) is not None:
                return values.take(to_numpy(cells.indices)) if is_coded else values
            ruled_out.add(position)
        return cells if is_coded else pc.dictionary_encode(cells, null_encoding="encode")


def _parse_as_text(block: Block, shape: Shape, options: Options) -> Part:
    gaps = [word for word in options.gap_words if word]
    if (cells := _parse_if_regular(block.data, shape, gaps)) is not None:
        return Part(_without_empty_rows(cells), 0)
    rows, ragged_rows = _repaired(block, shape, options)
    data = "".join(shape.sep.join(row) + "\n" for row in rows).encode()
    return Part(_without_empty_rows(_parse(data, shape.sep, len(shape.header), gaps)), ragged_rows)


def _parse_if_regular(data: bytes, shape: Shape, gaps: Collection[str]) -> list[pa.Array] | None:
    has_quotes = b'"' in data
    if shape.sep == " " or (has_quotes and _has_padded_quotes(data, shape.sep)):
        return None
    try:
        cells = _parse(data, shape.sep, shape.width, gaps)
    except pa.ArrowInvalid:
        return None
    if has_quotes and any(holds_bytes(array, b"\n\n") for array in cells):
        return None  # a quote that was never closed may have swallowed rows
    if not all(_is_blank(spare, nulls_too=True).all() for spare in cells[len(shape.header) :]):
        return None
    return cells[: len(shape.header)]


def _has_padded_quotes(data: bytes, sep: str) -> bool:
    """Arrow would take the quotes in `a, "b"` for text."""
    return b' "' in data and re.search(rb'(?:^|[\n%b]) +"' % re.escape(sep).encode(), data) is not None


def _parse(data: bytes, sep: str, width: int, gaps: Collection[str]) -> list[pa.Array]:
    names = [str(position) for position in range(width)]
    table = csv.read_csv(
        pa.BufferReader(data or b"\n"),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 2),
        csv.ParseOptions(delimiter=sep, newlines_in_values=True),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=list(gaps),
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
            check_utf8=False,
        ),
    )
    return [whole(column) for column in table.columns]


def _repaired(block: Block, shape: Shape, options: Options) -> tuple[list[list[str]], int]:
    """Rows as wide as the header, and how many were not; or the error that names the line."""
    width = len(shape.header)
    records = [each for each in layout.records(block.data.decode(), shape.sep, block.line) if layout.reach(each[1])]
    body = len(records)
    if block.is_last and options.footer:
        body -= options.footer
    while block.is_last and body > 0 and len(row := records[body - 1][1]) == 1 and REMARK.match(row[0].strip('"')):
        body -= 1  # the doubt about a footer tells of these
    rows, ragged_rows = [], 0
    for number, (line, row) in enumerate(records):
        if any(cell[:1] == '"' and not _is_closed(cell) for cell in row):
            raise Error(f"a quote on line {line} is never closed", 'close it, or double it inside quotes: "5"" nail"')
        if number < body and len(row) != width and (len(row) < width or any(map(layout.unquoted, row[width:]))):
            if options.ragged is None:
                raise _ragged_error(line, row, shape)
            ragged_rows += 1
            if options.ragged == "drop":
                continue
        rows.append(row[:width] + ['""'] * (width - len(row)))
    return rows, ragged_rows


def _is_closed(cell: str) -> bool:
    """Text after the closing quote is borne, unless the cell runs over lines: then two stray quotes have paired."""
    inside = re.match(layout.QUOTED, cell)
    return inside is not None and ("\n" not in cell or not cell[inside.end() :].strip())


def _ragged_error(line: int, row: list[str], shape: Shape) -> Error:
    sep = SEPARATOR_NAMES.get(shape.sep, quote(shape.sep))
    message = f"line {line} has {counted(len(row), 'cell')}, but the header has {len(shape.header)}"
    hint = 'load it using ragged = "drop" to leave such rows out, or ragged = "keep" to fill or cut them'
    if line < shape.first_line + layout.SAMPLE_ROWS:
        hint = f"if each line is a basket, load it as baskets; else {hint}"
    return Error(message, f"{hint}; the separator is taken to be {sep}, and sep and skip move the table")


def _without_empty_rows(cells: list[pa.Array]) -> list[Cells]:
    """A row of NA stays: the file said something there."""
    empty = _empty_rows(cells)
    return [texts.filter(from_numpy(~empty)) for texts in cells] if empty.any() else list(cells)


def _empty_rows(cells: list[pa.Array]) -> Mask:
    empty = np.ones(len(cells[0]), np.bool_)
    for array in cells:
        empty &= _is_blank(array, nulls_too=False)
        if not empty.any():
            break
    return empty


def _is_blank(array: pa.Array, *, nulls_too: bool) -> Mask:
    blank: Mask = to_numpy(pc.binary_length(pc.utf8_trim_whitespace(array)), 0 if nulls_too else 1) == 0
    return blank
