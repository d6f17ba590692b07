"""The compiled loops. Importing any of them imports numba, so callers do it on first use."""

import sys


def kernels_are_loaded() -> bool:
    """Loading numba takes longer than most formulas do, so they use a kernel only once a search has paid for that."""
    return f"{__name__}.support" in sys.modules
