"""`keep diverse`, and the first screen: answers that do not mostly repeat the rows of a better one."""

import numpy as np

from pltr.arrays import Array, Ints
from pltr.engine.chunks import Chunk, united
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.search.candidates import Candidates
from pltr.engine.search.found import Ranking
from pltr.engine.sums.weights import Channels, packed
from pltr.kernels.overlaps import PARTS, keep_unlike
from pltr.plan.conditions import extents
from pltr.plan.terms import Rows, Summary, filled

_FIRST_STEP = 64  # answers; each further step takes twice as many
_WORDS_AT_ONCE = 1 << 20


def diverse(ranking: Ranking, most: int | None, *, within_branches: bool = False) -> Ints:
    """Positions in the ranking's order."""
    run = ranking.parts[0].source.run
    chosen = np.zeros(0, np.intp)
    kept, about = np.zeros((0, 0), np.uint64), np.zeros((0, 0), np.int64)
    start, step = 0, _FIRST_STEP
    while start < len(ranking.order) and len(chosen) < (most or np.inf):
        run.progress("comparing the answers' rows", start, len(ranking.order))
        numbers = ranking.order[start : start + step]
        rows, groups = _rows_and_groups(ranking, numbers, within_branches)
        if len(kept) < (needed := len(chosen) + len(rows)):
            kept = _with_room(kept[: len(chosen)], 4 * needed, rows.shape[1])
            about = _with_room(about[: len(chosen)], 4 * needed, PARTS + 2)
        arguments = rows, groups, kept, about, len(chosen), run.stop
        [is_kept] = run.map(lambda some: keep_unlike(*some), [arguments], interruptible=True)
        chosen = np.append(chosen, start + np.flatnonzero(is_kept))
        start += step
        step = max(1, min(2 * step, _WORDS_AT_ONCE // max(rows.shape[1], 1)))
    return chosen[:most]


def _with_room(rows: Array, size: int, width: int) -> Array:
    larger = np.empty((size, width), rows.dtype)  # what is not written takes no memory
    larger[: len(rows), : rows.shape[1]] = rows
    return larger


def _rows_and_groups(ranking: Ranking, numbers: Ints, within_branches: bool) -> tuple[Array, Ints]:
    """For each of these answers its rows as bits, and a number that it shares with those it is compared with."""
    parts = ranking.by_branch(numbers)
    bits = [_bits(part.source, part.chunk.take(own)) for part, _, own in parts]
    rows = np.empty((len(numbers), bits[0].shape[1]), np.uint64)
    groups = np.zeros(len(numbers), np.int64)
    for (part, places, _), own in zip(parts, bits, strict=True):
        rows[places] = own
        groups[places] = id(part) if within_branches else 0
    return rows, groups


def _bits(source: Candidates, chunk: Chunk) -> Array:
    counts = [term for term in extents(source.branch) if isinstance(term, Summary)]
    return np.hstack([_bits_of(source, term.rows, chunk) for term in counts])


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
