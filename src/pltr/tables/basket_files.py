"""Baskets from a basket a line, and from one item a row."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pltr.arrays import Array, Ints
from pltr.errors import Error
from pltr.kernels import kernels_are_loaded
from pltr.tables import layout
from pltr.tables.arrow import levels_of, spelled
from pltr.tables.baskets import Baskets
from pltr.tables.buffers import (
    TEXT,
    among,
    counts_of,
    encode,
    from_numpy,
    from_texts,
    scalar,
    spread,
    to_numpy,
    with_gaps,
)
from pltr.tables.column import Column, Kind
from pltr.tables.inference import levels_from
from pltr.tables.options import SEPARATOR_NAMES, Options
from pltr.tables.relation import Relation
from pltr.tables.report import listed
from pltr.tables.spelling import settle_case
from pltr.tables.streams import Block, in_parallel, text_blocks, without_lines
from pltr.words import counted
lazy from pltr.tables.scanning import scanned_lines

_WORTH_THE_KERNELS = 1 << 19  # bytes
_COMMENTS = re.compile(r"(?:# .*\n)*")
_HEADER = re.compile(r"(?:item|product)(?:\(s\)|s)?[ _]?\d*", re.I)

type Piece = tuple[Ints, Ints, pa.Array]  # the number of cells in each line, each cell's code, and the codes' texts


def read_lines(path: Path, options: Options) -> Baskets:
    blocks = list(without_lines(text_blocks(path, options.encoding), options.skip))
    head = blocks[0].data[: 1 << 16].decode(errors="ignore") if blocks else ""
    declared = layout.SEP_LINE.match(head)
    comments = _comment_lines(head, declared.end() if declared else 0) if options.skip is None else 0
    blocks = list(without_lines(blocks, (options.skip or 0) + bool(declared) + comments))
    if not blocks:
        raise Error("the file is empty")
    sep = options.sep or (declared[1] if declared else _find_separator(blocks[0].data))
    notes = [] if options.sep else [f"the separator is a {SEPARATOR_NAMES[sep]}"]
    notes += [f"skipped {counted(comments, 'comment line')}; skip = 0 starts at the top"] if comments else []
    first = blocks[0].data[: blocks[0].data.index(b"\n") + 1]
    cells = [layout.unquoted(cell) for cell in first.decode().split(sep)]
    if header := _header_note(
        cells, lambda cell: blocks[0].data.count(cell.encode()) > first.count(cell.encode()), options
    ):
        blocks = list(without_lines(blocks, blocks[0].line))
    return _from_pieces(list(in_parallel(lambda b: _split(b, sep, options), blocks)), options, notes + header)


def _comment_lines(head: str, start: int) -> int:
    found = _COMMENTS.match(head, start)
    return found[0].count("\n") if found else 0


def from_rows(rows: Sequence[Sequence[str | None]], options: Options, notes: list[str]) -> Baskets:
    header = _header_note([cell or "" for cell in rows[0]], lambda cell: any(cell in row for row in rows[1:]), options)
    return _from_pieces([_from_cells(rows[len(header) :])], options, notes + header)


def _header_note(cells: list[str], recurs: Callable[[str], bool], options: Options) -> list[str]:
    """The note that the first line is skipped, if it is a header: Item 1, Item 2, ..., which are in no other line."""
    names = list(filter(None, cells))
    looks_so = len(names) > 1 and all(map(_HEADER.fullmatch, names)) and not any(map(recurs, names))
    is_header = looks_so if options.header is None else options.header
    return [f"skipped the header {listed(names, 3)}; header = false keeps it"] if is_header else []


def _find_separator(data: bytes) -> str:
    """The mark that is in most lines. Items may hold spaces, so a space parts them only if nothing else does."""
    lines = [line for line in re.sub(layout.QUOTED.encode(), b"x", data[: 1 << 16]).split(b"\n", 500)[:500] if line]
    shares = {sep: sum(ord(sep) in line for line in lines) if ord(sep) in data else 0 for sep in "\t;|,"}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] else next((sep for sep in "\t," if sep.encode() in data and b'"' not in data), " ")


def _split(block: Block, sep: str, options: Options) -> Piece:
    if (len(block.raw) >= _WORTH_THE_KERNELS or kernels_are_loaded()) and (piece := scanned_lines(block.raw, sep)):
        sizes, codes, cells = piece
        return sizes, codes, cells if options.missing is None else cells.fill_null(scalar("NA"))
    text = block.data.decode()
    if '"' in text:
        return _from_cells([_quoted_cells(row, options) for _, row in layout.records(text, sep)])
    sizes, codes, cells = _from_cells([line.split(sep) for line in text[:-1].split("\n")])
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
    recodings = np.split(merged, np.cumsum([len(texts) for _, _, texts in pieces[:-1]], dtype=np.int64))
    item = np.concatenate([spread(new, codes) for new, (_, codes, _) in zip(recodings, pieces, strict=True)])
    item, items, doubt = settle_case(item, items, options.case, "the items")
    sizes = np.concatenate([sizes for sizes, _, _ in pieces])
    baskets = Baskets.from_pairs(np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), item, items, len(sizes))
    if not (filled := np.diff(baskets.offsets) > 0).all():
        baskets = baskets.take(np.flatnonzero(filled))
        notes.append(f"dropped {counted(len(sizes) - len(baskets), 'line')} without items")
    baskets.notes, baskets.doubt = notes, doubt
    return baskets


def _without_unused(codes: Ints, levels: pa.Array) -> tuple[Ints, pa.Array]:
    used = counts_of(codes, len(levels)) > 0
    if used.all():
        return codes, levels
    return spread(used.cumsum(dtype=np.int32) - 1, codes), levels.filter(from_numpy(used))


def _numbered(keys: Array) -> tuple[Ints, Ints]:
    """Each row's basket, and each basket's first row. Equal keys that stand together are looked up as one."""
    heads = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
    numbers = to_numpy(pc.dictionary_encode(from_numpy(keys.take(heads))).indices)
    is_first = np.diff(np.maximum.accumulate(numbers), prepend=np.int32(-1)) > 0
    return np.repeat(numbers, np.diff(heads, append=len(keys))), heads.compress(is_first)


def group_rows(table: Relation, key: str, item_column: str, options: Options) -> Baskets:
    """The baskets of a table with one item a row, in the order of their first rows."""
    keys = table.column(key)
    gaps = keys.gaps()
    keyed = table.take(np.flatnonzero(~gaps)) if gaps.any() else table
    basket_of_row, first_rows = _numbered(keyed.column(key).values)

    own: dict[str, Column] = {}
    for name in table.names:
        each = keyed.column(name)
        if name == key or (name != item_column and _is_constant_within(each, first_rows, basket_of_row)):
            own[name] = each.take(first_rows)
    item, items = _as_codes(keyed.column(item_column))
    item, items = _without_unused(item, items)
    item, items, doubt = settle_case(item, items, options.case, item_column)
    baskets = Baskets.from_pairs(basket_of_row, item, items, len(first_rows), own)
    baskets.notes = list(table.notes)
    if varying := [name for name in table.names if name not in own and name != item_column]:
        baskets.notes.append(f"left out, since they vary within a basket: {listed(varying)}")
    if len(keyed) < len(table):
        baskets.notes.append(f"dropped {counted(len(table) - len(keyed), 'row')} without {key}")
    doubts = [table.doubt, doubt, *(table.type(name).doubt for name in (key, item_column))]
    baskets.doubt = next((each for each in doubts if each and each.blocks == "any use"), None)
    return baskets


def _is_constant_within(column: Column, first_rows: Ints, basket_of_row: Ints) -> bool:
    of_first = column.take(first_rows).take(basket_of_row)
    return bool(((column.values == of_first.values) | (column.gaps() & of_first.gaps())).all())


def _as_codes(column: Column) -> tuple[Ints, pa.Array]:
    if column.kind in (Kind.NUMBER, Kind.DATE):
        return encode(spelled(column))
    return column.values, levels_of(column)
