"""From the cells of a file to a relation: names, types, and the rows that may not be data."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from pltr.arrays import Array
from pltr.errors import Error, suggest
from pltr.tables.arrow import doubted, repeated
from pltr.tables.buffers import from_texts
from pltr.tables.column import DATE, Column, Doubt, Kind
from pltr.tables.inference import TextColumn, numbers
from pltr.tables.margins import footer_doubt, header_doubt, units_doubt
from pltr.tables.numerals import number_texts
from pltr.tables.options import Options
from pltr.tables.relation import Relation
from pltr.tables.report import listed
from pltr.tables.spelling import revived, tidied
from pltr.tables.streams import in_parallel

type Cells = Array | pa.Array  # numbers or dates that leave nothing to decide, or else texts
_NO_NAME = re.compile(r"|Unnamed: \d+")


@dataclass
class Sheet:
    header: list[str]
    cells: list[Cells]  # by column; typing uses them up, so that a large file is never held twice
    notes: list[str] = field(default_factory=list)
    points_in_doubt: bool = False  # whether 1.234 may be over a thousand


def tidy_names(header: list[str]) -> list[str]:
    """An empty name stays empty. A line break in one becomes a space."""
    names = revived(tidied(from_texts(header))).to_pylist()
    return ["" if _NO_NAME.fullmatch(name) else re.sub(r"\s*\n\s*", " ", name) for name in names]


def distinct_names(header: list[str]) -> list[str]:
    taken, names = set(header), {}
    for position, given in enumerate(header, 1):
        name, number = given or f"column_{position}", 1
        stem = name
        while name in names or (name != given and name in taken):
            number += 1
            name = f"{stem}_{number}"
        names[name] = given
    return list(names)


def check_named_columns(wanted: tuple[str, ...], names: list[str]) -> None:
    for name in wanted:
        if name not in names:
            raise Error(f"there is no column called {name}", suggest(name, names, "columns"))


def to_relation(sheet: Sheet, options: Options) -> Relation:
    header = tidy_names(sheet.header)
    names = distinct_names(header)
    check_named_columns(options.numbers + options.categories, names)
    start = 1 if options.units else 0
    rows = slice(start, max(start, len(sheet.cells[0]) - (options.footer or 0)))

    def prepared(name: str, cells: Cells) -> Column | TextColumn:
        if options.units or options.footer:  # decoded, so that the dropped rows leave no levels behind
            cells = (cells.dictionary_decode() if isinstance(cells, pa.DictionaryArray) else cells)[rows]
        if not isinstance(cells, np.ndarray):
            return TextColumn(name, cells, options)
        if cells.dtype.kind == "M":
            return Column(DATE, cells)
        return TextColumn(name, number_texts(cells), options) if name in options.categories else numbers(cells)

    read = list(in_parallel(lambda each: prepared(*each), ((name, sheet.cells.pop(0)) for name in names)))
    texts = {each.name: each for each in read if isinstance(each, TextColumn)}
    marks = {text.evident_mark for text in texts.values()} - {None}
    if any(isinstance(each, Column) and _has_fractions(each) for each in read):
        marks.add(".")
    file_mark = next(iter(marks)) if len(marks) == 1 else None

    def typed(each: Column | TextColumn) -> Column:
        points_in_doubt = sheet.points_in_doubt or "," in marks
        return each if isinstance(each, Column) else each.typed(file_mark, points_in_doubt=points_in_doubt)

    columns = dict(zip(names, in_parallel(typed, read), strict=True))
    notes = [*sheet.notes, *_assumptions(texts), *_settle_names(columns, header, options)]
    if not columns:
        raise Error("the table is empty")
    relation = Relation(columns, len(next(iter(columns.values()))))
    relation.notes = notes
    relation.doubt = (
        (header_doubt(columns) if options.header is None else None)
        or (units_doubt(columns, texts) if options.units is None else None)
        or (footer_doubt(columns) if options.footer is None else None)
    )
    return relation


def _has_fractions(column: Column) -> bool:
    return column.values.dtype.kind == "f" and bool((column.values[:4096] > np.floor(column.values[:4096])).any())


def _assumptions(texts: dict[str, TextColumn]) -> list[str]:
    names_by_assumption = defaultdict(list)
    for name, text in texts.items():
        for assumption in text.assumed:
            names_by_assumption[assumption].append(name)
    return [f"in {listed(names)}: {assumption}" for assumption, names in names_by_assumption.items()]


def _settle_names(columns: dict[str, Column], header: list[str], options: Options) -> list[str]:
    """Drop the unnamed columns that say nothing, and doubt those that share a name."""
    notes, unnamed = [], []
    names = list(columns)
    for name, given in zip(names, header, strict=True):
        if given or options.header is False:
            continue
        if columns[name].gaps().all():
            del columns[name]
        elif name == names[0] and len(names) > 1 and _counts_rows(columns[name]):
            del columns[name]
            notes.append("dropped the unnamed first column, which numbers the rows")
        else:
            unnamed.append(name)
    if unnamed:
        notes.append(f"without a name in the file: {listed(unnamed)}")
    for shared in filter(None, repeated(header) if options.duplicates is None else ()):
        sharing = [name for name, given in zip(names, header, strict=True) if given == shared]
        hint = f'load it using duplicates = "number" to call them {listed(sharing)}'
        doubt = Doubt(f"{len(sharing)} columns are called {shared}", hint, "any use")
        columns.update({name: doubted(columns[name], doubt) for name in sharing})
    return notes


def _counts_rows(column: Column) -> bool:
    return column.kind is Kind.NUMBER and column.values[0] in (0, 1) and bool((np.diff(column.values) == 1).all())
