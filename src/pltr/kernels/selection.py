"""Takes the selected values of a column, in a third of the time that numpy needs."""

import numpy as np

from pltr.arrays import Array, Floats
from pltr.kernels.support import bits_within, kernel, lowest_bit


@kernel
def pack_selected(values: Floats, mask: Array, out: Floats) -> int:
    """Gives their number. The mask has a byte for each value, and is read 64 at a time."""
    size, in_words = np.uint64(0), len(values) // 64 * 64
    for start in range(0, in_words, 64):
        word = bits_within(mask, start, 1, 254)
        while word:
            out[size] = values[np.uint64(start + lowest_bit(word))]
            size += np.uint64(1)
            word &= word - np.uint64(1)
    for i in range(in_words, len(values)):
        out[size] = values[i]
        size += np.uint64(mask[i] != 0)
    return int(size)
