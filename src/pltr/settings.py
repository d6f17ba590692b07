"""The settings, and the values that each may take."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from pltr.errors import Error, suggest


@dataclass(frozen=True)
class Settings:
    alpha: float = 0.05
    correction: str = "holm"
    permutations: int = 999
    holdout: float | None = None
    directions: str = "both"
    seed: int = 0
    threads: int | None = None
    max_answers: int = 20_000_000
    max_candidates: int = 2_000_000_000
    timeout: float | None = None
    scheduler: str | None = None
    max_gather: int = 2_000_000_000

    def changed(self, values: Mapping[str, object]) -> Self:
        return replace(self, **{name: _checked(name, value) for name, value in values.items()}) if values else self


SETTING_NAMES = tuple(field.name for field in fields(Settings))
SETTING_CHOICES = {"correction": ("holm", "fdr", "permutation", "none"), "directions": ("both", "rising")}
UNSET = {"holdout": "none", "threads": "all", "timeout": "none", "scheduler": "none"}


def _checked(name: str, value: object) -> Any:
    if name not in SETTING_NAMES:
        raise Error(f"there is no setting called {name}", suggest(name, SETTING_NAMES, "settings"))
    if name in UNSET and value in (None, UNSET[name]):
        return None
    if choices := SETTING_CHOICES.get(name):
        if str(value).lower() not in choices:
            raise Error(f"{name} cannot be {value!r}", "it is one of " + ", ".join(f'"{c}"' for c in choices))
        return str(value).lower()
    if name == "scheduler":
        if not isinstance(value, str) or not re.fullmatch(r"((tcp|tls)://)?[\w.:\[\]-]+:\d{1,5}", value):
            raise Error("scheduler is an address in quotes", 'such as "tcp://127.0.0.1:8786"')
        return value
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise Error(f"{name} must be a number")
    if name in ("alpha", "holdout"):
        if not 0 < value < 1:
            raise Error(f"{name} must lie between 0 and 1", "write a share as 0.05 or as 5%")
        return value
    if name == "timeout":
        if value <= 0:
            raise Error("timeout is a number of seconds above 0", "timeout = none switches it off")
        return value
    least = 0 if name == "seed" else 1
    if value != int(value) or value < least:
        raise Error(f"{name} must be a whole number, at least {least}")
    return int(value)
