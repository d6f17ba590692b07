"""CSV and its relatives. Arrow parses blocks of the file side by side; one that it cannot is repaired first."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pltr.arrays import Array, Mask
from pltr.errors import Error
from pltr.tables import layout
from pltr.tables.buffers import TEXT, from_numpy, to_bytes, to_numpy, whole
from pltr.tables.margins import REMARK
from pltr.tables.numerals import plain_numbers
from pltr.tables.options import SEPARATOR_NAMES, Options, quoted
from pltr.tables.report import counted
from pltr.tables.sheet import Cells, Sheet, distinct_names, tidy_names
from pltr.tables.streams import BLOCK_SIZE, Block, in_parallel, text_blocks, without_lines

_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.I)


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


class _Gathered:
    """A column, block by block: its numbers, or else codes into the distinct texts of each block.

    They go straight to their final place, since fresh memory costs as much as parsing does.
    """

    def __init__(self) -> None:
        self._values: Array = np.zeros(0)
        self._size = self._n_texts = 0
        self._texts: list[pa.Array] = []
        self._has_numbers = False

    def add(self, cells: Cells, n_blocks: float) -> None:
        if isinstance(cells, np.ndarray):
            values, self._has_numbers = cells, True
        else:
            values = to_numpy(cells.indices) + self._n_texts
            self._texts.append(cells.dictionary.cast(TEXT))
            self._n_texts += len(cells.dictionary)
        if self.is_mixed:
            return
        end = self._size + len(values)
        if end > len(self._values) or not self._size:
            known, self._values = self._values[: self._size], np.empty(int(end * max(n_blocks, 2)), values.dtype)
            self._values[: self._size] = known
        self._values[self._size : end] = values
        self._size = end

    @property
    def is_mixed(self) -> bool:
        return self._has_numbers and bool(self._texts)

    def cells(self) -> Cells:
        values = self._values[: self._size]
        if not self._texts:
            return values
        return pa.DictionaryArray.from_arrays(from_numpy(values), pa.concat_arrays(self._texts), safe=False)


def read_delimited(path: Path, options: Options) -> Sheet:
    shape = _find_shape(path, options)
    names = distinct_names(tidy_names(shape.header))
    as_text = {position for position, name in enumerate(names) if name in options.categories}
    columns, ragged_rows = _read_columns(path, shape, options, as_text)
    if any(column.is_mixed for column in columns):
        del columns  # a word came after blocks of numbers, whose spelling now matters
        columns, ragged_rows = _read_columns(path, shape, options, as_text)
    notes = list(shape.notes)
    if ragged_rows:
        done = "dropped" if options.ragged == "drop" else "filled or cut"
        notes.append(f"{done} {counted(ragged_rows, 'ragged row')}")
    return Sheet(shape.header, [column.cells() for column in columns], notes, shape.points_in_doubt)


def _find_shape(path: Path, options: Options) -> Shape:
    first = next((b for b in without_lines(text_blocks(path, options.encoding), options.skip) if b.data.strip()), None)
    if first is None:
        raise Error("the file is empty" + (" after the skipped lines" if options.skip else ""))
    head = first.data.split(b"\n", 20 * layout.SAMPLE_ROWS)[:-1] if len(first.data) > 1 << 18 else [first.data[:-1]]
    text = (b"\n".join(head) + b"\n").decode()
    line = first.line + len(text) - len(text := text.lstrip("\n"))
    if declared := _SEP_LINE.match(text):
        text, line = text[declared.end() :], line + 1
    sep = options.sep or (declared[1] if declared and declared[1] in SEPARATOR_NAMES else layout.find_separator(text))
    lines, rows = layout.sample(text, sep, line)
    if not any(map(any, rows)) or not text.strip(",;\t| \n"):
        raise Error("the file is empty, or starts with empty rows", "using skip = n passes over the first n lines")
    top = layout.find_header(rows, options)
    notes = layout.skipped_note(rows[:top])
    if sep not in (",", layout.NO_SEPARATOR, options.sep):
        notes.append(f"the separator is a {SEPARATOR_NAMES[sep]}")

    has_header = options.header is not False
    body = [row for row in rows[top + has_header :] if any(row)]
    header = list(rows[top]) if has_header else [""] * len(rows[top])
    starts = text.split("\n")[lines[top] - line :][:2]
    if body and all(len(row) == len(header) + 1 and row[-1] for row in body) and all(s[:1] == '"' for s in starts):
        header.insert(0, "")  # R's write.table leaves the row names without a header
    used = sorted(map(layout.reach, body))[len(body) // 2] if body else 0
    header = header[: max(layout.reach(header), used if has_header else max(map(layout.reach, body)))]
    width = max(len(header), len(body[0]) if body else 0)
    first_line = (lines[top + 1 :] or [line + text.count("\n")])[0] if has_header else lines[top]
    in_doubt = sep == ";" or layout.has_comma_numbers(body)
    return Shape(sep, header, width, first_line, in_doubt and options.decimal is None, notes)


def _read_columns(path: Path, shape: Shape, options: Options, as_text: set[int]) -> tuple[list[_Gathered], int]:
    """The columns, and the number of ragged rows. Those that are not plain numbers join `as_text`."""
    points = not shape.points_in_doubt and options.decimal != ","

    def read(block: Block) -> Part:
        part = _parse_block(block, shape, options)
        for position, texts in enumerate(part.cells):
            if position not in as_text and (values := plain_numbers(texts, points=points)) is not None:
                part.cells[position] = values
            else:
                as_text.add(position)
                part.cells[position] = pc.dictionary_encode(texts, null_encoding="encode")
        return part

    columns = [_Gathered() for _ in shape.header]
    ragged_rows, n_blocks = 0, 1.1 * path.stat().st_size / BLOCK_SIZE
    for part in in_parallel(read, without_lines(text_blocks(path, options.encoding), shape.first_line - 1)):
        ragged_rows += part.ragged_rows
        for column, cells in zip(columns, part.cells, strict=True):
            column.add(cells, n_blocks)
        n_blocks = 2
    return columns, ragged_rows


def _parse_block(block: Block, shape: Shape, options: Options) -> Part:
    if (cells := _parse_if_regular(block.data, shape, options)) is not None:
        return Part(_without_empty_rows(cells), 0)
    rows, ragged_rows = _repaired(block, shape, options)
    data = "".join(shape.sep.join(row) + "\n" for row in rows).encode()
    return Part(_without_empty_rows(_parse(data, shape.sep, len(shape.header), options)), ragged_rows)


def _parse_if_regular(data: bytes, shape: Shape, options: Options) -> list[pa.Array] | None:
    has_quotes = b'"' in data
    if shape.sep == " " or (has_quotes and _has_padded_quotes(data, shape.sep)):
        return None
    try:
        cells = _parse(data, shape.sep, shape.width, options)
    except pa.ArrowInvalid:
        return None
    if has_quotes and any((to_bytes(texts)[0] == ord("\n")).any() for texts in cells):
        return None  # a quote that was never closed may have swallowed rows
    if not all(_is_blank(texts).all() for texts in cells[len(shape.header) :]):
        return None
    return cells[: len(shape.header)]


def _has_padded_quotes(data: bytes, sep: str) -> bool:
    """Arrow would take the quotes in `a, "b"` for text."""
    return b' "' in data and re.search(rb'(?:^|[\n%b]) +"' % re.escape(sep).encode(), data) is not None


def _parse(data: bytes, sep: str, width: int, options: Options) -> list[pa.Array]:
    names = [str(position) for position in range(width)]
    table = csv.read_csv(
        pa.BufferReader(data or b"\n"),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 2),
        csv.ParseOptions(delimiter=sep, newlines_in_values=True),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[word for word in options.gap_words if word],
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
    sep = SEPARATOR_NAMES.get(shape.sep, quoted(shape.sep))
    message = f"line {line} has {counted(len(row), 'cell')}, but the header has {len(shape.header)}"
    hint = 'load it using ragged = "drop" to leave such rows out, or ragged = "keep" to fill or cut them'
    return Error(message, f"{hint}; the separator is taken to be {sep}, and sep and skip move the table")


def _without_empty_rows(cells: list[pa.Array]) -> list[Cells]:
    empty = np.ones(len(cells[0]), np.bool_)
    for texts in cells:
        empty &= _is_blank(texts)
        if not empty.any():
            return list(cells)
    return [texts.filter(from_numpy(~empty)) for texts in cells]


def _is_blank(texts: pa.Array) -> Mask:
    """A null is not: the file said NA there."""
    blank: Mask = to_numpy(pc.binary_length(pc.ascii_trim_whitespace(texts)), 1) == 0
    return blank
