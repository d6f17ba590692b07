"""CSV and its relatives. The first lines give the shape, and then blocks are parsed side by side."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from pltr.arrays import Array
from pltr.errors import Error
from pltr.run import cores
from pltr.tables import layout
from pltr.tables.buffers import TEXT, from_numpy, to_numpy
from pltr.tables.options import SEPARATOR_NAMES, Options
from pltr.tables.parsing import BlockReader, Part, Shape
from pltr.tables.sheet import Cells, Sheet, distinct_names, tidy_names
from pltr.tables.streams import BLOCK_SIZE, is_compressed, text_blocks, without_lines
from pltr.tables.turns import Turns
from pltr.words import counted

LARGE_FILE = 1 << 25  # bytes, from which the kernels save about the time that it takes to load them


class _Gathered:
    """A column, block by block: its numbers or dates, or else codes into the distinct texts of each block.

    They go straight to their final place, and on all threads, since fresh memory costs as much as parsing does.
    """

    def __init__(self, n_blocks: int) -> None:
        self._n_blocks = n_blocks  # a guess
        self._filled: list[Array] = []
        self._room: Array = np.zeros(0)
        self._n_used = self._n_texts = 0
        self._texts: list[pa.Array] = []
        self.is_mixed = False

    def claim(self, cells: Cells) -> Callable[[], object]:
        """Sets a place aside for the next block's cells, and gives the way to put them there."""
        values = cells if isinstance(cells, np.ndarray) else to_numpy(cells.indices)
        self.is_mixed |= self._n_used > 0 and values.dtype != self._room.dtype
        if self.is_mixed or not len(values):
            return lambda: None
        if self._n_used + len(values) > len(self._room):
            self._filled += [self._room[: self._n_used]] if self._n_used else []
            size = 2 * (self._n_used + len(values)) if self._filled else len(values) * self._n_blocks
            self._room, self._n_used = np.empty(size, values.dtype), 0
        place = self._room[self._n_used : self._n_used + len(values)]
        self._n_used += len(values)
        if isinstance(cells, np.ndarray):
            return partial(np.copyto, place, values)
        self._texts.append(cells.dictionary.cast(TEXT))
        self._n_texts += len(cells.dictionary)
        return partial(np.add, values, self._n_texts - len(cells.dictionary), out=place)

    def cells(self) -> Cells:
        values = self._room[: self._n_used]
        values = np.concatenate([*self._filled, values]) if self._filled else values
        if not self._texts:
            return values
        return pa.DictionaryArray.from_arrays(from_numpy(values), pa.concat_arrays(self._texts), safe=False)


def read_delimited(path: Path, options: Options) -> Sheet:
    shape = _find_shape(path, options)
    names = distinct_names(tidy_names(shape.header))
    reader = BlockReader(shape, options, is_large=path.stat().st_size >= LARGE_FILE)
    reader.keep_as_text([i for i, name in enumerate(names) if name in (*options.categories, *options.numbers)])
    columns, ragged_rows = _read_columns(path, reader)
    if mixed := [position for position, column in enumerate(columns) if column.is_mixed]:
        del columns  # a word came after blocks of numbers or dates, whose spelling now matters
        reader.keep_as_text(mixed)
        columns, ragged_rows = _read_columns(path, reader)
        if any(column.is_mixed for column in columns):
            raise Error("the file changed while it was read", "load it again")
    notes = list(shape.notes)
    if ragged_rows:
        done = "dropped" if options.ragged == "drop" else "filled or cut"
        notes.append(f"{done} {counted(ragged_rows, 'ragged row')}")
    return Sheet(shape.header, [columns.pop(0).cells() for _ in names], notes, shape.points_in_doubt)


def _find_shape(path: Path, options: Options) -> Shape:
    first = next((b for b in without_lines(text_blocks(path, options.encoding), options.skip) if b.data.strip()), None)
    if first is None:
        raise Error("the file is empty" + (" after the skipped lines" if options.skip else ""))
    head = first.data.split(b"\n", 20 * layout.SAMPLE_ROWS)[:-1] if len(first.data) > 1 << 18 else [first.data[:-1]]
    text = (b"\n".join(head) + b"\n").decode()
    line = first.line + len(text) - len(text := text.lstrip("\n"))
    if declared := layout.SEP_LINE.match(text):
        text, line = text[declared.end() :], line + 1
    sep = options.sep or (declared[1] if declared else layout.find_separator(text))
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
    in_doubt = sep == ";" or layout.has_comma_numbers(body)
    return Shape(sep, header, width, lines[top + has_header], in_doubt and options.decimal is None, notes)


def _read_columns(path: Path, reader: BlockReader) -> tuple[list[_Gathered], int]:
    """The columns, and the number of ragged rows."""
    n_blocks = math.ceil(1.1 * path.stat().st_size / BLOCK_SIZE)
    columns = [_Gathered(n_blocks) for _ in reader.shape.header]
    ragged_rows: list[int] = []

    def claim(part: Part) -> Callable[[], None]:
        ragged_rows.append(part.ragged_rows)
        puts = [column.claim(cells) for column, cells in zip(columns, part.cells, strict=True)]
        in_order = puts[:: (-1) ** len(ragged_rows)]  # so that two threads do not wait for the same fresh page

        def put() -> None:
            for each in in_order:
                each()

        return put

    blocks = without_lines(text_blocks(path, reader.options.encoding), reader.shape.first_line - 1)
    Turns(reader.read, claim, blocks).run(cores() if n_blocks > 1 or is_compressed(path) else 1)
    return columns, sum(ragged_rows)
