"""Baskets from a basket a line, and from one item a row."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pltr.arrays import Ints
from pltr.errors import Error
from pltr.tables import layout
from pltr.tables.arrow import levels_of, spelled
from pltr.tables.baskets import Baskets
from pltr.tables.buffers import TEXT, among, encode, from_bytes, from_numpy, from_texts, spread, with_gaps
from pltr.tables.column import Column, Kind
from pltr.tables.inference import levels_from
from pltr.tables.options import SEPARATOR_NAMES, Options
from pltr.tables.relation import Relation
from pltr.tables.report import counted, listed
from pltr.tables.spelling import settle_case
from pltr.tables.streams import in_parallel, text_blocks, without_lines

_HEADER = re.compile(r"(?:item|product)(?:\(s\)|s)?[ _]?\d*", re.I)
_PIECE = 1 << 19  # bytes: small enough for a core's cache

Piece = tuple[Ints, Ints, pa.Array]  # the number of cells in each line, each cell's code, and the codes' texts


def read_lines(path: Path, options: Options) -> Baskets:
    data = b"".join(block.data for block in without_lines(text_blocks(path, options.encoding), options.skip))
    sep = options.sep or _find_separator(data)
    if b'"' in data:
        pieces = [_from_cells([_quoted_cells(row, options) for _, row in layout.records(data.decode(), sep)])]
    else:
        cuts = sorted({0, *(data.index(b"\n", at) + 1 for at in range(_PIECE, len(data), _PIECE)), len(data)})
        spans = pairwise(cuts)
        pieces = list(in_parallel(lambda span: _split(data[span[0] : span[1]], sep, options), spans))
    notes = [] if options.sep else [f"the separator is a {SEPARATOR_NAMES[sep]}"]
    return _from_pieces(pieces, options, notes)


def from_rows(rows: Sequence[Sequence[str | None]], options: Options, notes: list[str]) -> Baskets:
    return _from_pieces([_from_cells(rows)], options, notes)


def _find_separator(data: bytes) -> str:
    """Items may hold spaces, so a space parts them only where no other mark is in a good share of the lines."""
    lines = [line for line in re.sub(layout.QUOTED.encode(), b"x", data[: 1 << 16]).split(b"\n")[:500] if line]
    shares = {sep: sum(sep.encode() in line for line in lines) for sep in "\t;|,"}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] else next((sep for sep in "\t," if sep.encode() in data and b'"' not in data), " ")


def _split(data: bytes, sep: str, options: Options) -> Piece:
    """Each cell is hashed where it lies, with the mark that ends it; only the distinct ones are trimmed."""
    marks = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero((marks == ord(sep)) | (marks == ord("\n")))
    sizes = np.diff(np.flatnonzero(marks.take(ends) == ord("\n")), prepend=-1)
    codes, cells = encode(from_bytes(data, np.append(0, ends + 1)))
    cells = pc.ascii_rtrim(cells, sep + "\n")
    return sizes, codes, with_gaps(cells, among(cells, options.gap_words))


def _quoted_cells(row: list[str], options: Options) -> list[str | None]:
    return [None if cell.strip() in options.gap_words else layout.unquoted(cell) for cell in row]


def _from_cells(rows: Sequence[Sequence[str | None]]) -> Piece:
    return np.array([len(row) for row in rows], np.int64), *encode(from_texts(cell for row in rows for cell in row))


def _from_pieces(pieces: list[Piece], options: Options, notes: list[str]) -> Baskets:
    padding = replace(options, missing=(*options.missing, "")) if options.missing is not None else options
    merged, items = levels_from(pa.chunked_array([texts for _, _, texts in pieces], TEXT), padding)
    if not len(items):
        raise Error("the file is empty")
    starts = np.cumsum([0, *(len(texts) for _, _, texts in pieces)])
    recodings = np.split(merged, starts[1:-1])
    item = np.concatenate([spread(new, codes) for new, (_, codes, _) in zip(recodings, pieces, strict=True)])
    sizes = np.concatenate([sizes for sizes, _, _ in pieces])
    line = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[item >= 0]
    item = item[item >= 0]

    first = items.take(from_numpy(item[: np.searchsorted(line, line[0], side="right")])).to_pylist()
    if options.header or (options.header is None and all(map(_HEADER.fullmatch, first)) and _only_once(item, first)):
        notes.append(f"skipped the header {listed(first, 3)}; header = false keeps it")
        line, item = line[len(first) :], item[len(first) :]
        item, items = _without_unused(item, items)
    filled = np.zeros(len(sizes), np.bool_)
    filled[line] = True
    if not filled.all():
        line = (np.cumsum(filled, dtype=np.int32) - 1)[line]
    item, items, doubt = settle_case(item, items, options.case, "the items")
    baskets = Baskets.from_pairs(line, item, items, int(filled.sum()))
    if blank := len(sizes) - len(baskets) - any(note.startswith("skipped the header") for note in notes):
        notes.append(f"dropped {counted(blank, 'line')} without items")
    baskets.notes, baskets.doubt = notes, doubt
    return baskets


def _only_once(item: Ints, first: list[str]) -> bool:
    return not np.isin(item[len(first) :], item[: len(first)]).any()


def _without_unused(codes: Ints, levels: pa.Array) -> tuple[Ints, pa.Array]:
    used = np.bincount(codes, minlength=len(levels)) > 0
    return (codes, levels) if used.all() else ((np.cumsum(used) - 1)[codes], levels.filter(from_numpy(used)))


def group_rows(table: Relation, key: str, item_column: str, options: Options) -> Baskets:
    """The baskets of a table with one item a row, in the order of their first rows."""
    basket, _ = _as_codes(table.column(key))
    item, items = _as_codes(table.column(item_column))
    rows = np.flatnonzero(basket >= 0)
    _, first, basket_of_row = np.unique(basket[rows], return_index=True, return_inverse=True)
    basket_of_row, first_rows = np.argsort(np.argsort(first))[basket_of_row], rows[np.sort(first)]

    own: dict[str, Column] = {}
    for name in table.names:
        column = table.column(name)
        each, of_first = column.take(rows), column.take(first_rows[basket_of_row])
        if name != item_column and ((each.values == of_first.values) | (each.gaps() & of_first.gaps())).all():
            own[name] = column.take(first_rows)
    filled = item[rows] >= 0
    item, items = _without_unused(item[rows][filled], items)
    item, items, doubt = settle_case(item, items, options.case, item_column)
    baskets = Baskets.from_pairs(basket_of_row[filled], item, items, len(first_rows), own)
    baskets.notes = list(table.notes)
    if varying := [name for name in table.names if name not in own and name != item_column]:
        baskets.notes.append(f"left out, since they vary within a basket: {listed(varying)}")
    if len(rows) < len(table):
        baskets.notes.append(f"dropped {counted(len(table) - len(rows), 'row')} without {key}")
    doubts = [table.doubt, doubt, *(table.type(name).doubt for name in (key, item_column))]
    baskets.doubt = next((each for each in doubts if each and each.blocks == "any use"), None)
    return baskets


def _as_codes(column: Column) -> tuple[Ints, pa.Array]:
    if column.kind in (Kind.NUMBER, Kind.DATE):
        return encode(spelled(column))
    return column.values, levels_of(column)
