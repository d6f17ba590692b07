"""The cells of a table on a page. Only the rows and columns that are shown are ever read."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from pltr.render.cells import column_cells
from pltr.render.screen import Screen
from pltr.render.tables import HEAD, SHORT_TABLE
from pltr.results.table import Answers, Table
from pltr.tables.baskets import Baskets
from pltr.tables.column import Column, Kind
from pltr.tables.relation import Relation
from pltr.words import counted

MOST_COLUMNS, MOST_CELLS = 100, 20_000
_LONGEST_UNWRAPPED = 30
_LONGEST_DATUM = 500  # characters; a formula is never cut


class Strip(NamedTuple):
    """One column."""

    title: str
    texts: Sequence[str]
    is_number: bool = False
    keys: Sequence[str] = ()  # the unrounded values that it sorts by; empty for a gap. Without them it sorts as text

    @property
    def style(self) -> str:
        """Only long texts may wrap, or a wide table would squeeze every column of words."""
        return "n" if self.is_number else "long" * (max(map(len, self.texts), default=0) > _LONGEST_UNWRAPPED)


class Grid(NamedTuple):
    strips: Sequence[Strip]
    is_sortable: bool = False

    @classmethod
    def of(cls, titles: Sequence[str], rows: Sequence[Sequence[str]]) -> Self:
        """A few rows, each of a name and then figures."""
        return cls([Strip(title, [row[i] for row in rows], i > 0) for i, title in enumerate(titles)])

    @property
    def size(self) -> int:
        return len(self.strips[0].texts) if self.strips else 0


def safe(text: str) -> str:
    """With control codes spelled out, as in the terminal, but lines kept."""
    return "\n".join(map(Screen().safe, text.replace("\r\n", "\n").replace("\t", "    ").split("\n")))


def of_table(table: Table, most_rows: int | None) -> tuple[Grid, list[str]]:
    """The grid, and what it leaves out."""
    relation = table.relation
    is_baskets = isinstance(relation, Baskets)
    names = list(relation.hidden) if is_baskets else relation.names
    rows = _rows(table, most_rows and min(most_rows, MOST_CELLS // min(len(names) or 1, MOST_COLUMNS)))
    head = relation.take(np.array(rows, np.intp))
    strips = [_strip(table, head, name) for name in names[:MOST_COLUMNS]]
    if isinstance(head, Baskets):
        contents = (head.entries[start:end] for start, end in pairwise(head.offsets))
        strips.insert(0, Strip("items", [_shortened(", ".join(head.items[i] for i in items)) for items in contents]))
    if isinstance(table, Answers):
        places = [str(row + 1) for row in rows]
        strips.insert(0, Strip("#", places, True, places))
    whole = counted(len(table), "answer" if isinstance(table, Answers) else "basket" if is_baskets else "row")
    cuts = []
    if len(rows) < len(table):
        passed = ", passing over those that mostly repeat an earlier one" * (
            isinstance(table, Answers) and table.passes_over(rows)
        )
        cuts.append(f"Showing the first {len(rows):,} of {whole}{passed}; save writes them all.")
    elif not isinstance(table, Answers) and not table.whole:
        cuts.append(f"{whole}.")
    if len(names) > MOST_COLUMNS:
        cuts.append(f"Showing the first {MOST_COLUMNS} of {len(names):,} columns.")
    return Grid(strips, is_sortable=len(rows) > 1), cuts


def _rows(table: Table, most: int | None) -> Sequence[int]:
    if most:
        return range(min(len(table), most))
    if isinstance(table, Answers):
        return table.first_screen()[: MOST_CELLS // 20]
    return range(min(len(table), MOST_CELLS // 20) if table.whole or len(table) <= SHORT_TABLE else HEAD)


def _strip(table: Table, head: Relation, name: str) -> Strip:
    column, is_answers = head.column(name), isinstance(table, Answers)
    is_computed = is_answers or table.whole or "formula" in head
    texts = column_cells(
        name, column, is_figure=is_answers or name in table.relation.figures, gap="" if is_computed else "NA"
    )
    return Strip(
        name, texts if is_computed else list(map(_shortened, texts)), column.kind is Kind.NUMBER, _keys(column)
    )


def _keys(column: Column) -> list[str]:
    if column.kind is Kind.CATEGORY:
        return []
    return ["" if value != value else repr(value).replace("inf", "Infinity") for value in column.numbers().tolist()]


def _shortened(text: str) -> str:
    excess = len(text) - _LONGEST_DATUM
    return f"{text[:_LONGEST_DATUM]}… ({excess:,} more characters)" if excess > 30 else text
