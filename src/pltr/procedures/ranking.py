"""How measures rank tables, and how far they agree. Arrays have a row per measure and a column per table."""

from collections import defaultdict
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from pltr.arrays import Floats, Ints
from pltr.engine.evaluation import TOLERANCE
from pltr.run import Run

_DRAWN_PER_PICK = 5


def ranks(values: Floats, run: Run, *, averaged: bool = False) -> Floats:
    """1 is the largest. Ties take the lowest rank, or their average; what is undefined has none."""
    ranked = np.full(values.shape, np.nan)
    list(run.map(lambda i: _rank_into(ranked[i], values[i], averaged), range(len(values))))
    return ranked


def _rank_into(ranked: Floats, values: Floats, averaged: bool) -> None:
    order = np.argsort(-values)[: np.count_nonzero(values == values)]
    if not order.size:
        return
    falling = values[order]
    larger, smaller = falling[:-1], falling[1:]
    apart = larger - smaller > TOLERANCE * np.minimum(np.abs(larger), np.abs(smaller))
    apart |= np.isinf(larger - smaller)  # the two infinities have no finite scale
    edges = np.flatnonzero(np.concatenate([[True], apart, [True]]))
    ranked[order] = np.repeat((edges[:-1] + edges[1:] + 1) / 2 if averaged else edges[:-1] + 1, np.diff(edges))


def similarity(values: Floats, run: Run) -> Floats:
    """The correlation of each two measures' ranks, among the tables where both are defined."""
    defined = values == values
    alike: dict[bytes, list[int]] = defaultdict(list)  # measures that are defined for the same tables
    for i, row in enumerate(defined):
        alike[np.packbits(row).tobytes()].append(i)
    # Many pairs of those groups share their tables too, and are then ranked together, once.
    sharing: dict[bytes, list[tuple[list[int], list[int]]]] = defaultdict(list)
    for first, second in combinations_with_replacement(alike.values(), 2):
        sharing[np.packbits(defined[first[0]] & defined[second[0]]).tobytes()].append((first, second))
    matrix = np.empty((len(values), len(values)))
    for pairs in sharing.values():
        members = sorted({i for pair in pairs for group in pair for i in group})
        tables = defined[members].all(axis=0)
        some = values[members] if tables.all() else values[members].compress(tables, axis=1)
        found = np.empty_like(matrix)
        found[np.ix_(members, members)] = _correlations(ranks(some, run, averaged=True))
        for first, second in pairs:
            for block in np.ix_(first, second), np.ix_(second, first):
                matrix[block] = found[block]
    return matrix


def _correlations(mid_ranks: Floats) -> Floats:
    mid_ranks -= (mid_ranks.shape[1] + 1) / 2
    products = mid_ranks @ mid_ranks.T
    squares = products.diagonal()
    correlations: Floats = np.clip(products / np.sqrt(np.outer(squares, squares)), -1, 1)
    return correlations


def pick_random(values: Floats, k: int, run: Run) -> Ints:
    return run.random().choice(values.shape[1], min(k, values.shape[1]), replace=False)


def pick_disjoint(values: Floats, k: int, run: Run) -> Ints:
    """Tables on which the measures disagree, and which lie far apart, in the order chosen."""
    drawn = np.sort(pick_random(values, _DRAWN_PER_PICK * k, run))
    if not drawn.size:
        return drawn
    ranked = np.nan_to_num(ranks(values[:, drawn], run), nan=drawn.size)  # what is undefined comes last
    spread = partial(np.std, axis=0, ddof=min(1, len(values) - 1))
    chosen = [int(spread(ranked).argmax())]
    distances = np.zeros(drawn.size)
    while len(chosen) < min(k, drawn.size):
        run.progress("picking tables", len(chosen), k)
        differences = ranked - ranked[:, chosen[-1:]]
        distances += np.abs(differences.mean(axis=0)) + spread(differences)
        distances[chosen[-1]] = -np.inf
        chosen.append(int(distances.argmax()))
    return drawn[chosen]
