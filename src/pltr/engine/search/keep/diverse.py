"""`keep diverse`, and the first screen: answers that do not mostly repeat the rows of a better one."""

import numpy as np

from pltr.arrays import Array, Ints, Mask
from pltr.engine.chunks import Chunk, united
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.search.candidates import Candidates
from pltr.engine.search.found import Ranking
from pltr.engine.sums.weights import Channels, packed
from pltr.kernels.overlaps import bits_to_come, drop_alike
from pltr.plan.conditions import extents
from pltr.plan.terms import Rows, Summary, filled
from pltr.run import Run

_FIRST_STEP = 32  # answers; each further step takes twice as many
_MOST_AT_ONCE = 4096
_WORDS_AT_ONCE = 3 << 20
_LONG = 1 << 16  # words, whose comparisons Ctrl-C must be able to leave

Rowsets = tuple[Array, Ints, Ints]  # for each answer: its rows as bits, their `bits_to_come`, and its group


def diverse(ranking: Ranking, most: int | None, *, within_branches: bool = False) -> Ints:
    """Positions in the ranking's order."""
    run = ranking.parts[0].source.run
    chosen = np.zeros(0, np.intp)
    kept: list[Rowsets] = []
    start, step = 0, _FIRST_STEP
    while start < len(ranking.order) and len(chosen) < (most or np.inf):
        run.progress("comparing the answers' rows", start, len(ranking.order))
        bits, groups = _rows_and_groups(ranking, ranking.order[start : start + step], within_branches)
        to_come = bits_to_come(bits)
        stays = _unlike((bits, to_come, groups), kept, run)
        kept.append((bits[stays], to_come[stays], groups[stays]))
        chosen = np.append(chosen, start + np.flatnonzero(stays))
        start += step
        step = max(1, min(2 * step, _MOST_AT_ONCE, _WORDS_AT_ONCE // max(bits.shape[1], 1)))
    return chosen[:most]


def _unlike(new: Rowsets, kept: list[Rowsets], run: Run) -> Mask:
    stays = np.ones(len(new[0]), bool)

    def compare(others: Rowsets) -> None:
        drop_alike(new, others, stays, others is new, run.stop)

    for some in kept, [new]:
        list(run.map(compare, some, interruptible=new[0].size > _LONG))
    return stays


def _rows_and_groups(ranking: Ranking, numbers: Ints, within_branches: bool) -> tuple[Array, Ints]:
    """For each of these answers its rows as bits, and a number that it shares with those it is compared with."""
    parts = ranking.by_branch(numbers)
    bits = [_bits(part.source, part.chunk.take(own)) for part, _, own in parts]
    if len(parts) == 1:
        return bits[0], np.full(len(numbers), id(parts[0][0]) if within_branches else 0)
    rows = np.empty((len(numbers), bits[0].shape[1]), np.uint64)
    groups = np.zeros(len(numbers), np.int64)
    for (part, places, _), own in zip(parts, bits, strict=True):
        rows[places] = own
        groups[places] = id(part) if within_branches else 0
    return rows, groups


def _bits(source: Candidates, chunk: Chunk) -> Array:
    counts = [term for term in extents(source.branch) if isinstance(term, Summary)]
    each = [_bits_of(source, term.rows, chunk) for term in counts]
    return each[0] if len(each) == 1 else np.hstack(each)


def _bits_of(source: Candidates, rows: Rows, chunk: Chunk) -> Array:
    planner = source.planner
    tally, polynomial = planner.tally(rows.table), planner.polynomial(rows.table, rows.condition) or {}
    if len(polynomial) == 1 and (only := next(iter(polynomial))).true and not only.known:
        return tally.row_bits(united(*(chunk.fillings[name].items for name in only.true)), Channels(only.fixed))
    matrices = {name: chunk.fillings[name].items for name in rows.holes}
    events = (
        {name: planner.event(items[i], rows.table) for name, items in matrices.items()} for i in range(chunk.size)
    )
    return np.array([packed(RowEvaluator(rows.table).mask(filled(rows.condition, each))) for each in events])
