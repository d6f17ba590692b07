"""The kernel of `keep diverse`."""

import numpy as np

from pltr.arrays import Array, Ints, Mask
from pltr.kernels.support import kernel, popcount, stopped


@kernel
def keep_unlike(rows: Array, groups: Ints, kept: Array, about: Ints, n_kept: int, stop: Array) -> Mask:
    """Adds to `kept` each row of bits whose Jaccard index with every kept one of its group is at most a half.

    `about` holds each kept row's group and number of bits.
    """
    is_kept = np.zeros(len(rows), np.bool_)
    for i in range(len(rows)):
        if stopped(stop):
            break
        size, is_new = 0, True
        for word in rows[i]:
            size += popcount(word)
        for k in range(n_kept):
            other = about[k, 1]
            if about[k, 0] == groups[i] and other < 2 * size and size < 2 * other:
                shared = 0
                for w in range(rows.shape[1]):
                    shared += popcount(rows[i, w] & kept[k, w])
                if 3 * shared > size + other:
                    is_new = False
                    break
        if is_new:
            for w in range(rows.shape[1]):
                kept[n_kept, w] = rows[i, w]
            about[n_kept, 0], about[n_kept, 1], is_kept[i] = groups[i], size, True
            n_kept += 1
    return is_kept
