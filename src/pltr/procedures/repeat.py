"""`repeat`: a table of counts, written out as rows."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from pltr.errors import Error
from pltr.plan.binder import Binder
from pltr.plan.registry import function
from pltr.plan.values import Value
from pltr.procedures.views import answer, row_numbers, source, taken, with_figures
from pltr.syntax import tree
from pltr.syntax.printer import show
from pltr.tables.baskets import Baskets

_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
_ASSUMED_MEMORY = 16 << 30  # where the system does not tell


@function(
    "repeat(R, freq)",
    "relations",
    "Each row as many times as freq says, which turns a table of counts into rows. The column of counts is dropped.",
    "rows(repeat(R, 2))",
)
def repeat(binder: Binder, arguments: tree.Arguments) -> Value:
    relation, frequency = arguments.listed
    view = source(binder, relation)
    table, counts = view.table, row_numbers(binder, view, frequency)
    if (wrong := ~(counts >= 0) | (counts != np.floor(counts))).any():
        row = wrong.argmax()
        found = "missing" if np.isnan(counts[row]) else f"{counts[row]:.15g}"
        hint = "repeat takes whole numbers from 0; select the rows that have one, or use round"
        raise Error(f"{show(frequency)} is {found} in row {row + 1:,} of {view.name}", hint, frequency.span)
    numbers_a_row = 2 + 2 * np.diff(table.offsets) if isinstance(table, Baskets) else 1 + len(table.names)
    if (needed := 8 * float((counts * numbers_a_row).sum())) > (memory := _memory()) / 2:
        raise Error(
            f"{counts.sum():,.15g} rows do not fit in memory: they take {needed / 1e9:,.3g} GB, "
            f"and the limit is half of {memory / 1e9:,.3g} GB",
            "a rule needs no rows, as in fourfold(15, 5, 75, 5)",
            frequency.span,
        )
    rows = taken(table, np.repeat(np.arange(len(table)), counts.astype(np.int64)))
    named = binder.but(rows=view).unwrapped(frequency)[1]
    if isinstance(named, tree.Name) and not isinstance(table, Baskets) and (spent := view.resolve(named.name)):
        rows = with_figures(rows, {}, without=[spent])
    return answer("repeat", arguments, rows)


def _memory() -> int:
    """The bytes that this machine has, or this container may use."""
    limits = []
    with suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text("ascii")))
    return min(limits, default=_ASSUMED_MEMORY)
