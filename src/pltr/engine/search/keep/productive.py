"""`keep productive`: each item of an answer must earn its place."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, groupby

import numpy as np

from pltr.arrays import Floats, Ints, Mask
from pltr.engine.chunks import Chunk, Filling, distinct, sizes_of, united
from pltr.engine.evaluation import TOLERANCE
from pltr.engine.judge import Judge
from pltr.engine.sums.names import Sums
from pltr.errors import Error
from pltr.plan.branches import Branch
from pltr.plan.claims import sides_of, tests_of
from pltr.plan.terms import Event, Not, Rows, Sides, Term, Test, conjoin, filled, true_holes
from pltr.plan.values import AttributeRule, Fourfold

_EFFECT_TOLERANCE = 1e-9  # the same rows, summed in another order
_TRIED_AT_ONCE = 1 << 12  # generalisations; few, since the first ones rule out most rules


def check_productive(branch: Branch) -> None:
    if branch.rule is None and not tests_of(branch.claim):
        raise Error("keep productive is for rules and comparisons", "try keep minimal")


def left_holes(rule: Fourfold | AttributeRule) -> list[str]:
    members = (rule.left,) if isinstance(rule, Fourfold) else rule.left.members
    return sorted({name for member in members for name in member.holes})


def productive(branch: Branch, judge: Judge) -> Mask:
    if branch.rule:
        return _beats_its_generalisations(branch, left_holes(branch.rule), judge)
    comparisons = [list(tests) for _, tests in groupby(tests_of(branch.claim), lambda t: (t.sides.left, t.sides.right))]
    keeps = np.ones(judge.chunk.size, bool)
    for name, filling in judge.chunk.fillings.items():
        about = [
            tests for tests in comparisons if any(name in true_holes(side.condition) for side in sides_of(tests[0]))
        ]
        items = filling.items
        for position in range(items.shape[1] if about else 0):
            earns = np.logical_or.reduce([_earns(tests, name, items, position, keeps, judge) for tests in about])
            keeps &= earns
    return keeps


def _beats_its_generalisations(branch: Branch, holes: list[str], judge: Judge) -> Mask:
    chunk, term = judge.chunk, branch.figures["confidence"]
    confidence = judge.full(judge.number(term))
    keeps = np.ones(chunk.size, bool)
    if not holes:
        return keeps
    matrices = [chunk.fillings[name].items for name in holes]
    slots = np.hstack(matrices)
    borders = np.cumsum([matrix.shape[1] for matrix in matrices])[:-1]
    firsts, shapes = distinct(np.column_stack([sizes_of(matrix) for matrix in matrices]))
    for shape, first in enumerate(firsts):
        rows, used = np.flatnonzero(shapes == shape), np.flatnonzero(slots[first] >= 0).tolist()
        for dropped in range(1, len(used) + 1):  # the nearest first, since they rule out the most
            for drops in _batches(used, dropped, slots.shape[1], len(rows)):
                judge.counter.run.check()
                each = np.repeat(rows, len(drops))
                general = slots.take(each, axis=0) | np.tile(drops, (len(rows), 1))
                parts = dict(zip(holes, np.hsplit(general, borders), strict=True))
                beaten = confidence[each] <= _confidences(term, judge, each, parts) * (1 + TOLERANCE)
                keeps[each[beaten]] = False
                if not (rows := rows[keeps[rows]]).size:
                    break
            if not rows.size:
                break
    return keeps


def _confidences(term: Term, judge: Judge, rows: Ints, events: dict[str, Ints]) -> Floats:
    """Of these candidates with other events in some holes. Many rules have a generalisation in common."""
    events = {name: united(items) for name, items in events.items()}
    others = (filling.take(rows).items for name, filling in judge.chunk.fillings.items() if name not in events)
    firsts, numbers = distinct(np.hstack([*events.values(), *others]))
    fillings = {name: Filling.of(items.take(firsts, axis=0)) for name, items in events.items()}
    general = Judge(judge.counter, judge.chunk.take(rows.take(firsts)).but(fillings))
    return general.full(general.number(term)).take(numbers)


def _batches(used: list[int], dropped: int, width: int, rows: int) -> Iterator[Ints]:
    """Rows that are -1 at the slots to drop, and else 0."""
    chosen = np.array(list(combinations(used[::-1], dropped)))
    drops = np.zeros((len(chosen), width), np.int32)
    np.put_along_axis(drops, chosen, -1, axis=1)
    step = max(1, _TRIED_AT_ONCE // rows)
    return (drops[start : start + step] for start in range(0, len(drops), step))


def _earns(tests: list[Test], name: str, items: Ints, position: int, open_: Mask, judge: Judge) -> Mask:
    sides = tests[0].sides
    earns = np.ones(len(items), bool)
    held = [name in true_holes(side.condition) for side in sides_of(tests[0])]
    is_context = held == [True, True]
    rows = np.flatnonzero(open_ & (items[:, position] >= 0) & (sizes_of(items) >= (1 if is_context else 2)))
    if not rows.size:
        return earns
    is_two_sided = len({test.sign for test in tests}) > 1
    effect: Floats = judge.full(judge.comparison(sides).effect)[rows] if is_context or is_two_sided else np.zeros(1)
    signs = np.sign(effect) if is_two_sided else np.full(1, tests[0].sign)
    chunk, item = judge.chunk.take(rows), Filling.of(items[rows, position : position + 1])
    rest = Filling.of(united(np.where(np.arange(items.shape[1]) == position, -1, items[rows])))
    if is_context:
        without = Judge(judge.counter, chunk.but({name: rest})).comparison(sides).effect
        earns[rows] = ~(signs * effect <= signs * without + _EFFECT_TOLERANCE * np.abs(without))
    else:
        group = sides_of(tests[0])[held.index(True)]
        signs = signs if held[0] else -signs
        earns[rows] = _differs(sides, group, name, _with_parts(chunk, name, rest, item), signs, judge, is_two_sided)
    return earns


def _with_parts(chunk: Chunk, name: str, rest: Filling, item: Filling) -> Chunk:
    parts = {f"{name} rest": rest, f"{name} item": item}
    split = chunk.but(parts)
    for (_, key), sums in chunk.memo.items():  # both parts true is the whole true
        if isinstance(key, Sums) and name in key.true:
            split.memo[key._replace(true=key.true - {name} | frozenset(parts)).key] = sums
    return split


def _differs(
    sides: Sides, group: Rows, name: str, chunk: Chunk, signs: Floats, judge: Judge, is_two_sided: bool
) -> Mask:
    """From the rows that fail only the item."""
    others = filled(group.condition, {name: conjoin(Event(f"{name} rest"), Not(Event(f"{name} item")))})
    against = Sides(sides.predicate, group, replace(group, condition=others), 0.0)
    judge = Judge(judge.counter, chunk)
    differs = np.zeros(chunk.size, bool)
    for sign in 1, -1:
        if (signs == sign).any():
            differs |= _passes(Test(against, sign, sign, ">", False), signs == sign, 2 if is_two_sided else 1, judge)
    return differs


def _passes(test: Test, wanted: Mask, tails: int, judge: Judge) -> Mask:
    may, must = (
        wanted & judge.full(judge.passes(judge.log_p_bound(test, judge.alpha, least=least) + np.log(tails)))
        for least in (True, False)
    )
    if (is_open := may & ~must).any():
        must[is_open] = judge.passes(judge.where(is_open).log_p(test, judge.alpha) + np.log(tails))
    return must
