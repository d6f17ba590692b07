"""The first screen of a search's answers, and the columns that would crowd it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pltr.arrays import Ints, Mask
from pltr.engine.search.found import Ranking
from pltr.engine.search.keep.diverse import diverse
from pltr.kernels import telling_of_compilation

_LOOKED_AT = 20_000
_LEADING = 5  # rows of a first screen that may all be about the dominating columns
_MOST_COLUMNS = 3
_BEST = 20  # answers that are examined for dominating columns
_BEST_OF_MANY, _MANY = 100, 1000  # in a comparison
_TOO_FEW = 10


class Dominating(NamedTuple):
    """Columns that a hole took by default, and that are in nearly all of the best answers."""

    hole: str
    columns: list[str]
    answers: int
    among: int


def dominating(ranking: Ranking) -> Dominating | None:
    """One column, or in a comparison a few, such as three readings of the tested value."""
    is_comparison = bool(ranking.parts) and ranking.parts[0].source.branch.form == "comparison"
    best = ranking.order[: _BEST_OF_MANY if is_comparison and len(ranking.order) >= _MANY else _BEST]
    if len(best) < _TOO_FEW:
        return None
    others = _default_columns(ranking, best)  # of the answers that have none of the chosen
    chosen: list[tuple[str, str]] = []
    while len(chosen) < (_MOST_COLUMNS if is_comparison else 1):
        uses = Counter(use for each in others for use in sorted(each) if not chosen or use[0] == chosen[0][0])
        if not uses:
            break
        [(use, answers)] = uses.most_common(1)
        if answers < len(best) / 5:
            break
        chosen.append(use)
        others = [each for each in others if use not in each]
    if len(others) > len(best) / 4:
        return None
    return Dominating(chosen[0][0], sorted(column for _, column in chosen), len(best) - len(others), len(best))


def _default_columns(ranking: Ranking, numbers: Ints) -> list[set[tuple[str, str]]]:
    """For each of these answers, the columns that it reads in holes without `from`, each as (hole, column)."""
    reads: list[set[tuple[str, str]]] = []
    for part, _, rows in ranking.by_branch(numbers):
        catalogue, holes = part.source.catalogue, part.source.branch.holes
        events = {
            name: filling.take(rows).items.tolist()
            for name, filling in part.chunk.fillings.items()
            if not holes[name].sources
        }
        columns = {i: catalogue.item(i).columns for each in events.values() for i in set().union(*each) - {-1}}
        reads += [
            {(name, c) for name, each in events.items() for i in each[row] for c in columns.get(i, ())}
            for row in range(len(rows))
        ]
    return reads


def first_screen(ranking: Ranking, rows: int) -> Sequence[int]:
    source = ranking.parts[0].source
    tables = [hole.searched.table for hole in source.branch.holes.values()]
    if source.attribute_sets.holes or not tables or any(table.is_partitioned for table in tables):
        return range(rows)

    def varied(places: Ints) -> Ints:
        places = places[:_LOOKED_AT]
        return np.asarray(places[diverse(ranking._replace(order=ranking.order[places]), rows, within_branches=True)])

    with np.errstate(all="ignore"), telling_of_compilation(source.run.listener):
        shown = varied(np.arange(len(ranking.order)))
        if source.branch.form == "comparison" and len(shown) == rows and (crowd := dominating(ranking)):
            others = np.flatnonzero(~_reading(ranking, crowd))
            shown = varied(np.union1d(shown[:_LEADING], others)) if len(others) >= rows else shown
    return [int(row) for row in shown]


def _reading(ranking: Ranking, crowd: Dominating) -> Mask:
    """For each answer, in order, whether it has one of the columns."""
    masks = []
    for part in ranking.parts:
        catalogue, filling = part.source.catalogue, part.chunk.fillings.get(crowd.hole)
        reads = [not catalogue.item(number).columns.isdisjoint(crowd.columns) for number in range(catalogue.size)]
        masks.append(
            np.array([*reads, False])[filling.items].any(axis=1) if filling else np.zeros(part.chunk.size, bool)
        )
    return np.asarray(np.concatenate(masks)[ranking.order])
