"""How the threads share a batch of sums."""

from typing import NamedTuple

import numpy as np

from pltr.arrays import Floats, Ints
from pltr.engine.sums.weights import Weights
from pltr.run import Run

# In steps that add one row to one cell.
_WORTH_A_THREAD = 700_000
_LONG = 30_000_000


class Shares(NamedTuple):
    cuts: Ints  # between parts of equal work
    is_long: bool  # so that Ctrl-C might come in between


def shares_of(size: int, steps: Floats | float, weights: Weights, run: Run) -> Shares:
    """For so many jobs, with the steps that each takes for a row."""
    total = steps * size if isinstance(steps, float) else steps.sum()
    work = total * weights.steps
    is_long = work > _LONG
    if work <= _WORTH_A_THREAD or not run.leads:
        return Shares(np.zeros(0, np.intp), is_long)
    parts = run.threads * (2 if is_long else 1)
    if isinstance(steps, float):
        return Shares(size * np.arange(1, parts) // parts, is_long)
    return Shares(np.searchsorted(steps.cumsum(), total * np.arange(1, parts) / parts, "right"), is_long)
