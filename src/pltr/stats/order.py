"""The order of a column's values."""

import numpy as np

from pltr.arrays import Floats, Ints, Mask


def rising(values: Floats) -> tuple[Ints, Mask]:
    """The rows without a gap in the order of their values, and whether each in that order is less than the next."""
    if not np.isnan(values.min(initial=0)):
        return _sorted(values)
    known = np.flatnonzero(values == values)
    order, steps = _sorted(values[known])
    return known[order], steps


def among(order: Ints, steps: Mask, selected: Mask) -> tuple[Ints, Mask]:
    """What `rising` gives for some rows only."""
    if selected.all():
        return order, steps
    is_inside = selected.take(order)
    rows = order.compress(is_inside)
    if steps.all():
        return rows, steps[: max(len(rows) - 1, 0)]
    values = np.append(False, steps).cumsum(dtype=np.int32).compress(is_inside)
    return rows, values[1:] != values[:-1]


def edges_of(steps: Mask) -> Ints:
    """Where each distinct value begins in the order, and where the last ends."""
    return np.flatnonzero(np.concatenate([[True], steps, [True]]))


def mid_ranks(values: Floats) -> Floats:
    """Ranks from 1, with ties at their average, and NaN for NaN."""
    return ranks_of(*rising(values), len(values))


def ranks_of(order: Ints, steps: Mask, size: int) -> Floats:
    ranks = np.full(size, np.nan)
    if steps.all():
        ranks[order] = np.arange(1.0, order.size + 1)
    else:
        edges = edges_of(steps)
        ranks[order] = np.repeat((edges[:-1] + edges[1:] + 1) / 2, np.diff(edges))
    return ranks


def _sorted(values: Floats) -> tuple[Ints, Mask]:
    """The order of the values, and whether each in that order is less than the next.

    `sort` is several times as fast as `argsort`, so each value carries its row in place of its last bits.
    """
    row_bits = (1 << len(values).bit_length()) - 1
    packed = (values + 0.0).view(np.int64)  # the sum is a copy, with 0 for −0
    if packed.min(initial=0) < 0:  # as integers, these would sort by magnitude
        packed ^= packed >> 63 & (2**63 - 1)
    packed &= ~row_bits
    packed |= np.arange(len(values), dtype=np.int32)
    packed.sort()
    order = packed & row_bits
    packed ^= order
    steps = packed[1:] != packed[:-1]

    # Neighbours that agree in all the other bits need a look at their values.
    if np.bitwise_or.reduce(values.view(np.int64)) & row_bits:  # small whole numbers lose nothing
        doubtful = np.zeros(len(values), np.bool_)
        doubtful[1:] = ~steps
        doubtful[:-1] |= ~steps
        positions = np.flatnonzero(doubtful)
        close = values.take(order.take(positions))
        if (close[1:] < close[:-1]).any():
            mended = np.argsort(close)
            order[positions], close = order[positions[mended]], close[mended]
        steps[positions[np.flatnonzero(close[1:] != close[:-1])]] = True
    return order, steps
