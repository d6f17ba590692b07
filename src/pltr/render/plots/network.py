"""Graphs in layers, from left to right. Unlike a layout by forces, no two names can overlap."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pltr.render.plots.sheet import GREY


def spread(count: int) -> list[float]:
    """Even heights between 0 and 1, from the top down."""
    return [1 - (place + 0.5) / count for place in range(count)]


def beside(groups: Sequence[Iterable[str]], heights: Sequence[float]) -> dict[str, float]:
    """A height for each name, in the order of the mean height of the groups that hold it: few lines then cross."""
    pulls: dict[str, list[float]] = {}
    for group, height in zip(groups, heights, strict=True):
        for name in group:
            pulls.setdefault(name, []).append(height)
    return dict(zip(sorted(pulls, key=lambda name: -np.mean(pulls[name])), spread(len(pulls)), strict=True))


def link(axes: Axes, start: tuple[float, float], end: tuple[float, float], looks: Mapping[str, Any]) -> None:
    axes.annotate("", end, start, arrowprops={"color": GREY, "linewidth": 0.9, **looks}, zorder=1)
