"""One block of a delimited file, as columns. Arrow parses it; one that Arrow would misread is repaired first."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pltr.arrays import Mask
from pltr.errors import Error
from pltr.tables import layout
from pltr.tables.buffers import STRETCH, from_numpy, to_bytes, to_numpy, whole
from pltr.tables.margins import REMARK
from pltr.tables.numerals import exact_numbers, plain_numbers
from pltr.tables.options import SEPARATOR_NAMES, Options
from pltr.tables.sheet import Cells
from pltr.tables.streams import Block
from pltr.words import counted, quote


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


def read_block(block: Block, shape: Shape, options: Options, as_text: set[int]) -> Part:
    """Plain numbers, or else dictionaries of texts. The positions of the columns that need those join `as_text`."""
    points = not shape.points_in_doubt and options.decimal != ","
    part = (points and _parse_if_clean(block, shape, options, as_text)) or _parse_as_text(block, shape, options)
    for position, cells in enumerate(part.cells):
        if isinstance(cells, np.ndarray):
            continue
        if position not in as_text and (values := plain_numbers(cells, points=points)) is not None:
            part.cells[position] = values
        else:
            as_text.add(position)
            part.cells[position] = pc.dictionary_encode(cells, null_encoding="encode")
    return part


def _parse_if_clean(block: Block, shape: Shape, options: Options, as_text: set[int]) -> Part | None:
    """Further down a large file, numbers are parsed as numbers at once, unless their spelling might matter."""
    numeric = set(range(len(shape.header))) - as_text
    if block.line == shape.first_line or options.missing is not None or not numeric:
        return None
    if _has_leading_zeros(block.data, shape.sep):
        return None
    arrays = _parse_if_regular(block.data, shape, ("", *options.gap_words), numeric)
    if arrays is None or _empty_rows(arrays, nulls_too=True).any():
        return None
    cells = [exact_numbers(array) if position in numeric else array for position, array in enumerate(arrays)]
    return None if any(each is None for each in cells) else Part(cells, 0)


def _has_leading_zeros(data: bytes, sep: str) -> bool:
    """Whether some cell may start as 007 does; a space or a quote counts as the start of one."""
    marks = np.frombuffer(data, np.uint8)
    for start in range(0, len(marks), 4 * STRETCH):
        part = marks[start : start + 4 * STRETCH + 2]
        at_start = (part[:-2] == ord(sep)) | (part[:-2] <= ord('"'))
        if (at_start & (part[1:-1] == ord("0")) & (part[2:] - np.uint8(ord("0")) < 10)).any():
            return True
    return data[:1] == b"0" and data[1:2].isdigit()


def _parse_as_text(block: Block, shape: Shape, options: Options) -> Part:
    gaps = [word for word in options.gap_words if word]
    if (cells := _parse_if_regular(block.data, shape, gaps)) is not None:
        return Part(_without_empty_rows(cells), 0)
    rows, ragged_rows = _repaired(block, shape, options)
    data = "".join(shape.sep.join(row) + "\n" for row in rows).encode()
    return Part(_without_empty_rows(_parse(data, shape.sep, len(shape.header), gaps)), ragged_rows)


def _parse_if_regular(
    data: bytes, shape: Shape, gaps: Collection[str], numeric: Collection[int] = ()
) -> list[pa.Array] | None:
    has_quotes = b'"' in data
    if shape.sep == " " or (has_quotes and _has_padded_quotes(data, shape.sep)):
        return None
    try:
        cells = _parse(data, shape.sep, shape.width, gaps, numeric)
    except pa.ArrowInvalid:
        return None
    texts = (array for position, array in enumerate(cells) if position not in numeric)
    if has_quotes and any((to_bytes(array)[0] == ord("\n")).any() for array in texts):
        return None  # a quote that was never closed may have swallowed rows
    if not all(_is_blank(spare, nulls_too=True).all() for spare in cells[len(shape.header) :]):
        return None
    return cells[: len(shape.header)]


def _has_padded_quotes(data: bytes, sep: str) -> bool:
    """Arrow would take the quotes in `a, "b"` for text."""
    return b' "' in data and re.search(rb'(?:^|[\n%b]) +"' % re.escape(sep).encode(), data) is not None


def _parse(data: bytes, sep: str, width: int, gaps: Collection[str], numeric: Collection[int] = ()) -> list[pa.Array]:
    names = [str(position) for position in range(width)]
    table = csv.read_csv(
        pa.BufferReader(data or b"\n"),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 2),
        csv.ParseOptions(delimiter=sep, newlines_in_values=True),
        csv.ConvertOptions(
            column_types={name: pa.float64() if int(name) in numeric else pa.string() for name in names},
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
    hint = f"if each line is a basket, load it as baskets; else {hint}"
    return Error(message, f"{hint}; the separator is taken to be {sep}, and sep and skip move the table")


def _without_empty_rows(cells: list[pa.Array]) -> list[Cells]:
    """A row of NA stays: the file said something there."""
    empty = _empty_rows(cells, nulls_too=False)
    return [texts.filter(from_numpy(~empty)) for texts in cells] if empty.any() else list(cells)


def _empty_rows(cells: list[pa.Array], *, nulls_too: bool) -> Mask:
    empty = np.ones(len(cells[0]), np.bool_)
    for array in cells:
        empty &= _is_blank(array, nulls_too=nulls_too)
        if not empty.any():
            break
    return empty


def _is_blank(array: pa.Array, *, nulls_too: bool) -> Mask:
    if array.type != pa.string():
        return to_numpy(array.is_null())
    blank: Mask = to_numpy(pc.binary_length(pc.ascii_trim_whitespace(array)), 0 if nulls_too else 1) == 0
    return blank
