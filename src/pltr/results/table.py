"""Results that are relations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pltr.errors import Error
from pltr.plan.branches import Form
from pltr.plan.values import View
from pltr.results import sentences
from pltr.results.result import Result
from pltr.tables.relation import Relation

if TYPE_CHECKING:
    import pandas as pd

SHOWN_ANSWERS = 20


class Table(Result):
    kind = "relation"

    def __init__(self, relation: Relation, notes: Sequence[str] = (), *, whole: bool = False) -> None:
        self.relation = relation
        self.notes = list(notes)  # lines to show under it
        self.whole = whole  # a summary, which is shown with all its rows

    def __len__(self) -> int:
        return len(self.relation)

    @property
    def columns(self) -> list[str]:
        return self.relation.names

    def to_pandas(self) -> "pd.DataFrame":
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
