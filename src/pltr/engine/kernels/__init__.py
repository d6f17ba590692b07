"""The compiled loops. Importing any of them imports numba, so callers do it on first use."""
