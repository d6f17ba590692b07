"""`keep diverse`, and the first screen: answers that do not mostly repeat the rows of a better one."""

import numpy as np

from pltr.arrays import Array, Ints, Mask, inverse
from pltr.engine.chunks import Chunk, united
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.search.candidates import Candidates
from pltr.engine.search.found import Ranking
from pltr.engine.sums.monomials import Monomial
from pltr.engine.sums.weights import Channels, packed
from pltr.kernels.overlaps import Intersections, Rowsets, bits_to_come, drop_alike, own_bits
from pltr.plan.conditions import extents
from pltr.plan.terms import Rows, Summary, filled
from pltr.run import Run

_FIRST_STEP = 32  # answers; each further step takes twice as many
_MOST_AT_ONCE = 4096
_WORDS_AT_ONCE = 3 << 20
_SHARING_AT_ONCE = 384  # answers that need no bits of their own
_LONG = 1 << 16  # words, whose comparisons Ctrl-C must be able to leave


def diverse(ranking: Ranking, most: int | None, *, within_branches: bool = False) -> Ints:
    """Positions in the ranking's order."""
    run, shared = ranking.parts[0].source.run, _shared_extent(ranking)
    chosen = np.zeros(0, np.intp)
    kept: list[Rowsets] = []
    start, step = 0, _FIRST_STEP
    while start < len(ranking.order) and len(chosen) < (most or np.inf):
        run.progress("comparing the answers' rows", start, len(ranking.order))
        numbers, first = ranking.order[start : start + step], ranking.parts[0]
        if shared:
            rows, groups = (
                _intersections(first.source, shared, first.chunk.take(numbers)),
                np.zeros(len(numbers), np.int64),
            )
        else:
            rows, groups = _own_rows_and_groups(ranking, numbers, within_branches)
        (bits, sets, mask), to_come = rows, bits_to_come(rows)
        stays = _unlike((rows, to_come, groups), kept, run)
        kept.append(((bits, sets[stays], mask) if shared else _each_alone(bits[stays]), to_come[stays], groups[stays]))
        chosen = np.append(chosen, start + np.flatnonzero(stays))
        start += step
        room = max(_WORDS_AT_ONCE // max(len(mask), 1), _SHARING_AT_ONCE if shared else 1)
        step = min(2 * step, _MOST_AT_ONCE, room)
    return chosen[:most]


def _unlike(new: Rowsets, kept: list[Rowsets], run: Run) -> Mask:
    (_, sets, mask), _, _ = new
    stays = np.ones(len(sets), bool)

    def compare(others: Rowsets) -> None:
        drop_alike(new, others, stays, others is new, run.stop)

    for some in kept, [new]:
        list(run.map(compare, some, interruptible=len(sets) * len(mask) > _LONG))
    return stays


def _shared_extent(ranking: Ranking) -> Rows | None:
    """The rows of every answer, if they can be read off the items' bits that the search holds anyway."""
    source = ranking.parts[0].source
    match _extents(source):
        case [rows] if len(ranking.parts) == 1 and _conjunction(source, rows):
            return rows if source.planner.tally(rows.table).holds_all_bits else None
    return None


def _extents(source: Candidates) -> list[Rows]:
    return [term.rows for term in extents(source.branch) if isinstance(term, Summary)]


def _conjunction(source: Candidates, rows: Rows) -> Monomial | None:
    polynomial = source.planner.polynomial(rows.table, rows.condition) or {}
    return only if len(polynomial) == 1 and (only := next(iter(polynomial))).true and not only.known else None


def _intersections(source: Candidates, rows: Rows, chunk: Chunk) -> Intersections:
    if only := _conjunction(source, rows):
        sets = united(*(chunk.fillings[name].items for name in only.true))
        return source.planner.tally(rows.table).intersections(sets, Channels(only.fixed))
    matrices = {name: chunk.fillings[name].items for name in rows.holes}
    events = (
        {name: source.planner.event(items[i], rows.table) for name, items in matrices.items()}
        for i in range(chunk.size)
    )
    masks = (RowEvaluator(rows.table).mask(filled(rows.condition, each)) for each in events)
    return _each_alone(np.array([packed(mask) for mask in masks]))


def _own_rows_and_groups(ranking: Ranking, numbers: Ints, within_branches: bool) -> tuple[Intersections, Ints]:
    """For each of these answers the bits of all its extents, and a number shared with those it is compared with."""
    parts = ranking.by_branch(numbers)
    bits, groups = [], np.zeros(len(numbers), np.int64)
    for part, places, own in parts:
        each = (_intersections(part.source, rows, part.chunk.take(own)) for rows in _extents(part.source))
        bits.append(np.hstack([own_bits(rows) for rows in each]))
        groups[places] = id(part) if within_branches else 0
    return _each_alone(np.concatenate(bits)[inverse(np.concatenate([places for _, places, _ in parts]))]), groups


def _each_alone(bits: Array) -> Intersections:
    return bits, np.arange(len(bits), dtype=np.int32)[:, None].copy(), np.full(bits.shape[1], ~np.uint64(0))
