"""What the binder, which sees only schemas, may ask of the data."""

from collections.abc import Callable, Iterable
from typing import Any

from pltr.engine.checking import Checker, number_of
from pltr.engine.chunks import NO_HOLES
from pltr.engine.counter import Counter
from pltr.engine.judge import Judge, summaries_in
from pltr.engine.rows.summarising import Summariser
from pltr.plan.binder import Binder
from pltr.plan.options import run_using
from pltr.plan.terms import Rows, Term, conjoin, fixed_part, histogram, known
from pltr.plan.values import Value, View
from pltr.run import Run
from pltr.stats.summaries import Histogram
from pltr.syntax import tree
lazy from pltr.engine.search.confirming import find_and_confirm  # only a search pays for loading the kernels
lazy from pltr.engine.search.finding import find


class DataHost:
    """It lasts for one statement, and counts nothing twice."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.counter = Counter(Summariser(run))

    def number(self, term: Term) -> float:
        self.counter.count(list(summaries_in(term)), NO_HOLES)
        return number_of(Judge(self.counter, NO_HOLES), term)

    def histogram(self, view: View, term: Term, bins: int = 0) -> Histogram:
        rows = Rows(view.table, conjoin(fixed_part(view.condition), known(term)), (term,))
        found: Histogram = self.counter.count([histogram(rows, bins)], NO_HOLES)[0]
        return found

    def count_ahead(self, jobs: Iterable[Callable[[], object]]) -> None:
        self.counter.summariser.count_ahead(jobs)

    def result(self, binder: Binder, node: tree.Node, value: Value) -> Any:
        return Checker(self.counter, binder).result(node, value)

    def search(self, binder: Binder, node: tree.Find) -> View:
        host = DataHost(run_using(binder, node.options))
        search = find_and_confirm if host.run.settings.holdout else find
        answers = search(binder.but(host=host), host.counter.summariser, node)
        return View(answers.relation, "the answers", result=answers)
