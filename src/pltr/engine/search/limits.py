"""Refusing a search that is too large, before it has taken long."""

from pltr.errors import Error
from pltr.run import Run


def too_many(run: Run, size: str) -> Error:
    hint = "raise the support, lower a size, list fewer columns in from, or raise max_candidates"
    return Error(f"this search has {size} candidates, above max_candidates = {run.settings.max_candidates:,}", hint)
