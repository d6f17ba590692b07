"""Refusing a search that is too large, before it has taken long."""

from collections.abc import Callable

import numpy as np

from pltr.arrays import Ints
from pltr.errors import Error
from pltr.run import Run

SAMPLE = 4000
_SURE = 6  # standard errors


def too_many(run: Run, size: str) -> Error:
    hint = "raise the support, lower a size, list fewer columns in from, or raise max_candidates"
    return Error(f"this search has {size} candidates, above max_candidates = {run.settings.max_candidates:,}", hint)


def check_by_sample(total: int, survivors: Callable[[Ints], int], run: Run) -> None:
    """Raises if too many of `total` are surely candidates. `survivors` counts those among some rising positions."""
    hits = survivors(np.sort(np.random.default_rng(0).integers(total, size=SAMPLE)))
    if (hits - _SURE * hits**0.5) / SAMPLE * total > run.settings.max_candidates:
        rounded = float(f"{hits / SAMPLE * total:.2g}")
        raise too_many(run, f"about {rounded:,.0f}")
