"""The kernel of `keep diverse`."""

import numpy as np

from pltr.arrays import Array, Ints, Mask
from pltr.kernels.support import kernel, popcount, stopped

PARTS = 16  # of a row of bits, after each of which a comparison may already be settled
_LEAST_WORDS = 64  # in a part


@kernel
def keep_unlike(rows: Array, groups: Ints, kept: Array, about: Ints, n_kept: int, stop: Array) -> Mask:
    """Adds to `kept` each row of bits whose Jaccard index with every kept one of its group is at most a half.

    `about` holds, for each kept row and part, the number of bits from that part on; then 0, and the row's group.
    """
    is_kept, n_words = np.zeros(len(rows), np.bool_), rows.shape[1]
    step = max(-(-n_words // PARTS), _LEAST_WORDS)
    for i in range(len(rows)):
        if stopped(stop):
            break
        own = about[n_kept]
        own[PARTS], own[PARTS + 1] = 0, groups[i]
        for part in range(PARTS - 1, -1, -1):
            size = 0
            for w in range(part * step, min(part * step + step, n_words)):
                size += popcount(rows[i, np.uint64(w)])
            own[part] = own[part + 1] + size
        is_kept[i] = True
        for k in range(n_kept if own[0] else 0):
            if about[k, PARTS + 1] != groups[i]:
                continue
            lacking, part = (own[0] + about[k, 0]) // 3 + 1, 0  # shared bits, for an index above a half
            while 0 < lacking <= min(own[part], about[k, part]):
                for w in range(part * step, min(part * step + step, n_words)):
                    lacking -= popcount(rows[i, np.uint64(w)] & kept[k, np.uint64(w)])
                part += 1
            if lacking <= 0:
                is_kept[i] = False
                break
        if is_kept[i]:
            for w in range(n_words):
                kept[n_kept, w] = rows[i, w]
            n_kept += 1
    return is_kept
