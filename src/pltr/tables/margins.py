"""Rows at the top and the foot of a table that may not be what they were read as."""

import re
from collections.abc import Mapping

import numpy as np

from pltr.arrays import Array
from pltr.tables.buffers import STRETCH
from pltr.tables.column import Column, Doubt, Kind
from pltr.tables.inference import TextColumn
from pltr.tables.layout import is_number
from pltr.tables.options import excerpt

type Columns = Mapping[str, Column]

REMARK = re.compile(r"[#*©]|(?:source|notes?|generated|exported|printed|end)\b|\(?\d+ rows|.*: |(?:\S+ ){4}", re.I)
_TOTAL = re.compile(r"(?:grand |overall )?(?:totals?|totaal|totale|sum|summe|gesamt|celkem)(?: ?:| \(.*\))?", re.I)
_MOST_FOOTER_ROWS = 20


def header_doubt(columns: Columns) -> Doubt | None:
    """Every column of numbers has a number for a name, and these are neither years nor a count."""
    names = [name for name, column in columns.items() if column.kind is Kind.NUMBER]
    if not names or not all(is_number(re.sub(r"_\d+$", "", name)) for name in names):
        return None
    if all(re.fullmatch(r"(19|20)\d\d", name) for name in names):
        return None
    hint = "load it using header = false if it is, or header = true if these are the names"
    return Doubt(f"the header holds numbers ({excerpt(names[0])}) and may be a row of data", hint, "any use")


def units_doubt(columns: Columns, texts: Mapping[str, TextColumn]) -> Doubt | None:
    """The first row has words over numbers, and no number."""
    worded = [name for name, text in texts.items() if text.stray_rows.tolist() == [0] and name in columns]
    first_row = {name: column.take(slice(1)) for name, column in columns.items()}
    if not worded or any(c.kind in (Kind.NUMBER, Kind.DATE) and not c.gaps()[0] for c in first_row.values()):
        return None
    word = excerpt(first_row[worded[0]].to_list()[0])
    hint = "load it using units = true to drop that row, or units = false to keep it; skip = n passes over titles"
    return Doubt(f"the first row has {word} in {worded[0]} and no numbers, like a row of units", hint, "any use")


def footer_doubt(columns: Columns) -> Doubt | None:
    """The last rows are totals or remarks."""
    end = n_rows = len(next(iter(columns.values())))
    what = None
    while end > max(1, n_rows - _MOST_FOOTER_ROWS) and (found := _footer_row(list(columns.values()), end - 1)):
        what, end = found, end - 1
    if what is None:
        return None
    hint = f"load it using footer = {n_rows - end} to end the table before it, or footer = 0 to keep it"
    return Doubt(f"row {end + 1:,} {what}", hint, "any use")


def _footer_row(columns: list[Column], row: int) -> str | None:
    cells = [column.take(slice(row, row + 1)).to_list()[0] for column in columns]
    filled = [(column, cell) for column, cell in zip(columns, cells, strict=True) if cell is not None]
    if not filled or len(columns) == 1:
        return None
    column, label = filled[0]
    if isinstance(label, str) and np.count_nonzero(column.values == column.values[row]) == 1:
        if _TOTAL.fullmatch(label):
            return f"({excerpt(label)}) looks like a row of totals"
        if len(filled) == 1 and label is cells[0] and REMARK.match(label):
            return f"({excerpt(label)}) looks like a remark"
    figures = [column.values for column, _ in filled if column.kind is Kind.NUMBER]
    is_unlabelled = len(figures) == len(filled) < len(columns)
    if (is_unlabelled or len(figures) > 1) and all(_is_sum(values[:row], values[row]) for values in figures):
        return "holds the sums of the rows above, like a row of totals"
    return None


def _is_sum(above: Array, total: float) -> bool:
    with np.errstate(all="ignore"):
        summed = sum(np.nansum(above[at : at + STRETCH], dtype=np.float64) for at in range(0, len(above), STRETCH))
        is_equal = np.isfinite(total) and np.isclose(summed, total, rtol=1e-9, atol=0)
    return bool(is_equal and np.count_nonzero(np.abs(above) > 0) >= 3)
