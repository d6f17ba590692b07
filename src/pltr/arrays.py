"""Names for the array types that cross module borders, and two helpers on positions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.float64]
type Ints = NDArray[Any]  # integers of any width
type Mask = NDArray[np.bool_]


def inverse(order: Ints) -> Ints:
    """For each number of a permutation, its place in it."""
    places = np.empty(len(order), np.intp)
    places[order] = np.arange(len(order))
    return places


def spelled_out(firsts: Ints, sizes: Ints) -> Ints:
    """The numbers of the runs that have these first ones and sizes, one run after the other."""
    numbers: Ints = np.repeat(firsts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
    return numbers
