"""`laws`: tries whether a predicate is δ-cosymmetric, on small sub-samples of a column."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from pltr.arrays import Floats, Ints, Mask
from pltr.engine.rows.summarising import Summariser
from pltr.errors import Error
from pltr.plan.binder import Binder
from pltr.plan.registry import function
from pltr.plan.terms import Rows, Summary, Test
from pltr.plan.values import Value
from pltr.procedures.subsamples import SubSamples
from pltr.procedures.views import answer, without_holes
from pltr.results.sentences import number
from pltr.run import Run
from pltr.stats.predicates import Predicate
from pltr.stats.summaries import Moments
from pltr.syntax import tree
from pltr.syntax.printer import show
from pltr.tables.column import BOOLEAN, Column
from pltr.tables.relation import Relation

# Cycles are rare, so the sub-samples meet in groups, each with each: 20 comparisons then give 60 ordered triples.
_GROUP = 5
_GROUPS_A_BATCH = 50
_ROWS_A_BATCH = 40  # few distinct values keep a batch's histograms small
_BATCHES, _BATCHES_FOR_PYTHON = 24, 8
_SIZES = 3, 8
_DELTAS = np.array([-1, -0.25, 0, 0.25, 1])  # in standard deviations; symmetric, so that reversing them negates them
_UNITLESS_SCALE = 0.4  # for a δ between shares or correlations
_ROUNDING = 1e-7


@function(
    "laws(predicate, R[x])",
    "relations",
    "Tries a predicate on thousands of small sub-samples of a column, for monotony, non-symmetricity and "
    "quasi-transitivity, and gives a counterexample to each law that fails.",
    "laws(rank, R[bp])",
)
def laws(binder: Binder, arguments: tree.Arguments) -> Value:
    predicate, rows = _subject(binder, *arguments.listed)
    run = binder.host.run
    trial = _Trial(predicate, _values(rows, run))
    if not run.dry:
        trial.run(run)
    found = trial.monotony, trial.non_symmetricity, trial.quasi_transitivity
    if not (run.dry or any(law.cases for law in found)):
        hint = "the values do not vary, or there are none" if predicate.needs != "rows" else "it gave NaN each time"
        raise Error(f"{predicate.name} is undefined on every sub-sample of {show(arguments.listed[1])}", hint)
    holds = np.array([law.counterexample is None if law.cases else -1 for law in found], np.int8)
    relation = Relation.of(
        {
            "law": [law.name for law in found],
            "holds": Column(BOOLEAN, holds),
            "counterexample": [law.counterexample for law in found],
        }
    )
    notes = [f"{law.name}: {law.meaning}; broken in {law.broken:,} of {law.cases:,} cases." for law in found]
    notes.append(f"Tried on {trial.drawn:,} sub-samples of {_SIZES[0]} to {_SIZES[1]} rows, which is no proof.")
    return answer("laws", arguments, relation, notes, whole=True)


def _subject(binder: Binder, name: tree.Node, relation: tree.Node) -> tuple[Predicate, Rows]:
    """Binds a comparison of the relation with itself, which checks its columns as any comparison would."""
    _, named = binder.unwrapped(name)
    if not isinstance(named, tree.Name):
        raise Error(f"{show(name)} is no predicate's name", "as in laws(mean, R[bp])", name.span)
    view = binder.relation(relation)
    without_holes(relation, view.condition, *view.computed.values())
    side = tree.Name(" side", span=relation.span)  # a name that no text can spell
    alone = binder.but(rows=None, place=replace(binder.place, strata=()), locals={side.name: view})
    test = alone.bind(tree.Contrast(side, ">", named.name, None, side, span=name.span))
    assert isinstance(test, Test)
    return test.sides.predicate, test.sides.left


def _values(rows: Rows, run: Run) -> Floats:
    summaries = Summariser(run).count([Summary("rows", replace(rows, values=(value,))) for value in rows.values])
    values = np.column_stack([column for [column] in summaries])
    for label, column in zip(rows.labels, values.T, strict=True):
        if np.isinf(column).any():
            raise Error(f"{label} has infinite values", "select the rows without them")
    return values


@dataclass
class _Law:
    name: str
    meaning: str
    cases: int = 0
    broken: int = 0
    counterexample: str | None = None
    _cost: float = np.inf

    def record(self, applies: Mask, holds: Mask, cost: Floats, describe: Callable[..., str]) -> None:
        """Counts the cases, and keeps the counterexample of least cost. `describe` takes a case's indexes."""
        costs = np.where(applies & ~holds, cost, np.inf)
        self.cases += int(applies.sum())
        self.broken += int(np.isfinite(costs).sum())
        if costs.min() < self._cost:
            self._cost = costs.min()
            self.counterexample = describe(*np.unravel_index(costs.argmin(), costs.shape))


def _in_every_group(length: int) -> Ints:
    """The ordered pairs or triples of sub-samples within each group of a batch, a row for each place."""
    firsts = _GROUP * np.arange(_GROUPS_A_BATCH)
    members: Ints = firsts[:, None, None] + np.array(list(permutations(range(_GROUP), length)))
    return members.reshape(-1, length).T


class _Trial:
    def __init__(self, predicate: Predicate, values: Floats) -> None:
        self.predicate, self.values, self.drawn = predicate, values, 0
        self.monotony = _Law("monotony", "the truth never rises with δ")
        self.non_symmetricity = _Law("non-symmetricity", "the truths of A >*;δ B and of B >*;-δ A sum to 1")
        self.quasi_transitivity = _Law("quasi-transitivity", "for δ >= 0, A >* B and B >* C above 0.5 put A >* C there")
        has_unit = predicate.takes not in ("one condition", "two numbers")
        scale = float(Moments.merged([Moments.sums_of(values[:, 0])]).sd[0]) if has_unit else _UNITLESS_SCALE
        self.deltas = _DELTAS * (float(f"{scale:.1e}") if scale > 0 else 1)
        self.pairs, self.triples = _in_every_group(2), _in_every_group(3)

    def run(self, run: Run) -> None:
        random = run.random()
        batches = _BATCHES_FOR_PYTHON if self.predicate.needs == "rows" else _BATCHES
        for batch in range(batches if len(self.values) else 0):
            rows = self.values[random.integers(len(self.values), size=_ROWS_A_BATCH)]
            sizes = random.integers(*_SIZES, size=_GROUP * _GROUPS_A_BATCH, endpoint=True)
            self.samples = SubSamples.draw(rows, sizes, random)
            self.drawn += len(sizes)
            left, right = map(self.samples.take, self.pairs)
            self.truths = np.full((len(_DELTAS), len(sizes), len(sizes)), np.nan)
            for i, delta in enumerate(self.deltas.tolist()):
                run.progress("trying the laws", batch * len(_DELTAS) + i, batches * len(_DELTAS))
                comparison = self.predicate.compare(left, right, delta)
                # A log p of 0 makes it compute the truth from its own tail.
                self.truths[i, *self.pairs] = comparison.truth(delta, 1, np.zeros(1))
            self._judge(sizes.astype(np.float64))

    def _judge(self, sizes: Floats) -> None:
        a, b = self.pairs
        forth, back, cost = self.truths[:, a, b], self.truths[::-1, b, a], sizes[a] + sizes[b]
        rise, excess = np.diff(forth, axis=0), forth + back - 1
        self.monotony.record(
            rise == rise, rise <= _ROUNDING, cost, lambda d, i: self._case((a[i], b[i]), ("AB", d), ("AB", d + 1))
        )
        self.non_symmetricity.record(
            (excess == excess) & (a < b),
            np.abs(excess) <= _ROUNDING,
            cost,
            lambda d, i: self._case((a[i], b[i]), ("AB", d), ("BA", -1 - d)),
        )
        x, y, z = self.triples
        first, second, third = (self.truths[:, i, j] for i, j in ((x, y), (y, z), (x, z)))
        applies = (self.deltas >= 0)[:, None] & (np.minimum(first, second) > 0.5 + _ROUNDING) & (third == third)
        # A true cycle at δ = 0 convinces more than a draw does.
        is_cycle = (self.deltas == 0)[:, None] & (third < 0.5 - _ROUNDING)
        self.quasi_transitivity.record(
            applies,
            third > 0.5 + 1e-13,
            sizes[x] + sizes[y] + sizes[z] + np.where(is_cycle, 0, 3 * _SIZES[1]),
            lambda d, i: self._case((x[i], y[i], z[i]), ("AB", d), ("BC", d), ("AC", d)),
        )

    def _case(self, members: tuple[int, ...], *claims: tuple[str, int]) -> str:
        """The sub-samples, as A, B and C, and the truth of each claim: two of those letters, and a δ's index."""
        named = dict(zip("ABC", members, strict=False))
        samples = ", ".join(f"{name} = {_written(self.samples.sample(i))}" for name, i in named.items())
        truths = []
        for (left, right), d in ((tuple(sides), d) for sides, d in claims):
            margin = f";{self.deltas[d]:g}" if self.deltas[d] else ""
            truth = number(float(self.truths[d, named[left], named[right]]), 6)
            truths.append(f"{left} >*{margin} {right} is {truth}")
        return f"{samples}: {', '.join(truths)}"


def _written(sample: Floats) -> str:
    rows = [", ".join(f"{value:.15g}" for value in row) for row in sample]
    return "{" + ", ".join(rows if sample.shape[1] == 1 else [f"({row})" for row in rows]) + "}"
