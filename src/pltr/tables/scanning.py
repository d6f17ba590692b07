"""The quick way through a block of a delimited file, if it is plainly written."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pltr.arrays import Array, Floats, Ints
from pltr.kernels.cells import ODD, are_full_rows, find_cells, read_numbers, read_texts
from pltr.kernels.text import PADDING
from pltr.tables.buffers import from_bytes, from_numpy, to_numpy
from pltr.tables.numerals import plain_numbers
from pltr.tables.sheet import Cells


def scanned(data: bytes, sep: str, width: int, as_text: Collection[int], *, points: bool) -> list[Cells] | None:
    """Each column as numbers, or else as a dictionary of texts."""
    text, ends, n_rows = _found(data, sep)
    if not n_rows or len(ends) - 1 != n_rows * width or not are_full_rows(text, ends, ord(sep), width):
        return None
    grid = _Grid(text, ends, width)
    cells = grid.numbers(np.array([i for i in range(width) if i not in as_text], np.int64), points)
    cells |= grid.texts(np.array([i for i in range(width) if i not in cells], np.int64))
    return [cells[position] for position in range(width)]


def scanned_lines(data: bytes, sep: str) -> tuple[Ints, Ints, pa.Array] | None:
    """The number of cells in each line, each cell's code, and the codes' texts."""
    text, ends, n_rows = _found(data, sep)
    if not n_rows:
        return None
    cells: pa.DictionaryArray = _Grid(text, ends, 1).texts(np.zeros(1, np.int64))[0]
    return np.diff(np.flatnonzero(text.take(ends) == ord("\n"))), to_numpy(cells.indices), cells.dictionary


def _found(data: bytes, sep: str) -> tuple[Array, Ints, int]:
    """The text as the kernels take it, where its cells end, and the number of rows; 0 if they decline it."""
    text = np.frombuffer(b"".join((bytes(PADDING), b"\n", data, bytes(PADDING))), np.uint8)[PADDING:]
    ends = np.empty(len(text), np.int32)
    n_cells, n_rows = find_cells(text, 1 + len(data), ord(sep), ends) if len(text) < 2**31 else (0, 0)
    return text, ends[: 1 + n_cells], n_rows


class _Grid:
    def __init__(self, text: Array, ends: Ints, width: int) -> None:
        self.text, self.ends, self.width, self.n_rows = text, ends, width, (len(ends) - 1) // width

    def numbers(self, columns: Ints, points: bool) -> dict[int, Cells]:
        """Those of the columns that hold nothing else. Spellings such as 1e-5 are left to `plain_numbers`."""
        values = np.empty((len(columns), self.n_rows))
        is_odd = read_numbers(self.text, self.ends, self.width, columns, ord(".") * points, values) > 0
        if is_odd.any():
            own, rows = np.divmod(np.flatnonzero(values == ODD), self.n_rows)
            if (mended := self._plain_numbers(rows * self.width + columns[own], points)) is not None:
                values[own, rows], is_odd[:] = mended, False
        return {int(columns[k]): values[k] for k in np.flatnonzero(~is_odd)}

    def _plain_numbers(self, places: Ints, points: bool) -> Floats | None:
        after_their_marks = from_bytes(self.text, self.ends).take(from_numpy(places))
        return plain_numbers(pc.ascii_rtrim(pc.utf8_slice_codeunits(after_their_marks, 1), "\r"), points=points)

    def texts(self, columns: Ints) -> dict[int, Cells]:
        codes = np.empty((len(columns), self.n_rows), np.int32)
        firsts, offsets, spelled, gaps = read_texts(self.text, self.ends, self.width, columns, codes)
        texts = from_bytes(spelled.copy(), offsets.copy(), gaps)  # without their spare room
        return {
            position: pa.DictionaryArray.from_arrays(from_numpy(codes[k]), texts[firsts[k] : firsts[k + 1]], safe=False)
            for k, position in enumerate(columns.tolist())
        }
