"""Results that are relations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

lazy import pandas as pd

from pltr.errors import Error
from pltr.plan.branches import Form
from pltr.plan.values import View
from pltr.results import sentences
from pltr.results.result import Result
from pltr.tables.baskets import Baskets
from pltr.tables.relation import Relation

SHOWN_ANSWERS = 20


class Table(Result):
    kind = "relation"

    def __init__(self, relation: Relation, notes: Sequence[str] = (), *, whole: bool = False) -> None:
        self.relation = relation
        self.notes = list(notes)  # lines to show under it
        self.whole = whole  # a summary, which is shown with all its rows

    def __len__(self) -> int:
        return len(self.relation)

    def __getstate__(self) -> dict[str, Any]:
        """The columns themselves, in place of the ways to compute them."""
        relation = self.relation
        if not isinstance(relation, Baskets):
            relation = Relation(relation.gather((*relation.names, *relation.hidden)), len(self), hidden=relation.hidden)
            relation.figures, relation.doubt = self.relation.figures, self.relation.doubt
        return {**vars(self), "relation": relation}

    @property
    def columns(self) -> list[str]:
        return self.relation.names

    def to_pandas(self) -> pd.DataFrame:
        return self.relation.to_pandas()

    def formulas(self) -> list[str]:
        """Each answer as a formula without holes that, run alone, gives the same figures."""
        if "formula" not in self.relation:
            raise Error("this relation holds no formulas", "the answers of find do, unless they are projected away")
        return self.relation.column("formula").to_list()


@dataclass(frozen=True)
class Account:
    """How a search went."""

    form: Form
    holes: tuple[str, ...]
    tested: int  # the size of the family
    correction: str | None  # None if the formula holds no test
    alpha: float
    before_top: int | None  # the number of answers, if `top` cut them and it is known
    defaults: tuple[str, ...]  # the defaults that limited the search
    remarks: tuple[str, ...]  # what came closest, a dominating column, how a `uda` is read
    view: View | None  # the relation that was searched
    uda: tuple[str, int] | None = None  # its name, and how many of the holes are contexts
    attribute_sets: Callable[[int], str] | None = None  # the sentence of the answer in this row


class Answers(Table):
    """What `find` gives: a column per hole, then the figures."""

    def __init__(self, relation: Relation, account: Account, varied: Callable[[int], Sequence[int]] | None) -> None:
        super().__init__(relation, account.remarks, whole=varied is None)
        self.account, self._varied = account, varied
        self.holdout = 0.0  # the share of the rows that gave the figures, if the search never saw them

    def __getstate__(self) -> dict[str, Any]:
        """Without the rows that were searched."""
        sentence = self.account.attribute_sets
        kept = sentence and [sentence(row) for row in range(len(self))].__getitem__
        return super().__getstate__() | {
            "account": replace(self.account, view=None, attribute_sets=kept),
            "_varied": self._varied and partial(_first, list(self.first_screen())),
        }

    def of_holdout(self, share: float) -> Self:
        self.holdout = share
        return self

    @property
    def tested(self) -> int:
        return self.account.tested

    @property
    def summary(self) -> str:
        return sentences.of_search(self.account, len(self))

    @staticmethod
    def passes_over(rows: Sequence[int]) -> bool:
        """Whether a first screen that is not the whole has left out repeats."""
        return len(rows) < SHOWN_ANSWERS or rows[-1] >= len(rows)

    def first_screen(self, rows: int = SHOWN_ANSWERS) -> Sequence[int]:
        """The rows to show: all that `top` asked for, or else the best that do not mostly repeat an earlier one."""
        if self._varied is None or len(self) <= rows:
            return range(len(self))
        return self._varied(rows)


def _first(rows: list[int], count: int) -> list[int]:
    return rows[:count]
