"""The first answers of a table: the few that a picture can name."""

from functools import cached_property

import numpy as np

from pltr.arrays import Floats
from pltr.errors import Error
from pltr.results.table import SHOWN_ANSWERS, Answers, Table
from pltr.syntax import tree
from pltr.syntax.parser import parse
from pltr.tables.column import Kind
from pltr.words import counted

MOST_ROWS = 40  # if `top` or a selection asked for them


class Listing:
    def __init__(self, table: Table) -> None:
        self.table = table
        rows = table.first_screen() if isinstance(table, Answers) else range(len(table))
        self.rows = list(rows if len(rows) <= MOST_ROWS else rows[:SHOWN_ANSWERS])
        self.head = table.relation.take(np.array(self.rows, np.intp))

    def has(self, *figures: str) -> bool:
        return all(name in self.head and self.head.type(name).kind is Kind.NUMBER for name in figures)

    def numbers(self, name: str) -> Floats:
        return self.head.column(name).numbers()

    @property
    def is_named(self) -> bool:
        """Whether the rows are findings that have names, rather than data."""
        is_computed = self.table.whole or bool(self.table.relation.figures) or any(self.formulas)
        return is_computed and (bool(self.keys) or any(self.formulas))

    @cached_property
    def keys(self) -> list[str]:
        """The columns that say what each row is about."""
        if isinstance(self.table, Answers):
            return [name for name in self.head.names if name in self.table.account.holes]
        return [name for name in self.head.names if name != "formula" and self.head.type(name).kind is Kind.CATEGORY]

    @cached_property
    def names(self) -> list[str]:
        columns = [self.head.column(key).to_list() for key in self.keys or ["formula"]]
        if len(columns) == 1:
            return [str(text or "") for text in columns[0]]
        return [
            ";  ".join(f"{key}: {text}" for key, text in zip(self.keys, row, strict=True) if text)
            for row in zip(*columns, strict=True)
        ]

    @cached_property
    def formulas(self) -> list[tree.Node]:
        """Empty if they were projected away, or if a column of that name holds something else."""
        if "formula" not in self.head:
            return []
        try:
            parsed = [parse(str(text)) for text in self.head.column("formula").to_list()]
        except Error:
            return []
        is_claim = tree.Formula | tree.Contrast | tree.Binary | tree.Call | tree.Chain | tree.Logic | tree.Unary
        return [nodes[0] for nodes in parsed] if all(len(n) == 1 and isinstance(n[0], is_claim) for n in parsed) else []

    def captions(self, drawn: int | None = None, verb: str = "Drawn") -> list[str]:
        """How the search went, and which of its answers the picture leaves out."""
        rows, table = self.rows[:drawn], self.table
        summary = table.summary if isinstance(table, Answers) else ""
        if len(rows) == len(table):
            return [summary]
        passed = ", passing over those that mostly repeat an earlier one" * (rows[-1] >= len(rows))
        return [summary, f"{verb}: the first {len(rows)} of {counted(len(table), 'answer')}{passed}."]


def body_of(formula: tree.Node) -> tree.Node:
    return formula.body if isinstance(formula, tree.Formula) else formula
