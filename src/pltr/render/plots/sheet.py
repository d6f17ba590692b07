"""What all pictures share: the style, the colours, the title, and text that stays text."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from pltr.arrays import Floats
from pltr.render.plots import NoPicture
from pltr.render.screen import Screen, wrapped
from pltr.results.picture import Picture

# From the palette of Okabe and Ito, whose colours stay apart under each kind of colour blindness.
BLUE, ORANGE, VERMILION = "#0072B2", "#E69F00", "#D55E00"
INK, GREY, PALE = "#1f2328", "#656d76", "#e3e6ea"
WIDTH = 10.0  # inches
_DPI = 130
_LINE = 0.19  # inches that a line of text takes
_WIDE_SCRIPT_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Hiragino Sans", "Arial Unicode MS", "WenQuanYi Zen Hei")
_STYLE = {
    "font.size": 9.5,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": PALE,
    "legend.frameon": False,
    "svg.fonttype": "none",  # text can be searched, and the viewer's fonts serve any script
    "svg.hashsalt": "pltr",  # the same picture is the same file
}
_NOT_IN_XML = {0xFFFE: r"\ufffe", 0xFFFF: r"\uffff"}
_LARGEST = 1e300  # beyond it, the arithmetic of an axis overflows
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def house_style() -> Iterator[None]:
    """The user's own matplotlib settings neither reach a picture nor are changed by it."""
    settings: Any = ["default", _STYLE, {"font.family": _fonts()}]
    with style.context(settings), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _WIDE_SCRIPT_FONTS if name in installed), "sans-serif"]


def label(text: str, width: int = 48, lines: int = 3) -> str:
    """Any text, wrapped, cut with an ellipsis if it must be, and never read as mathematics."""
    room = width * (lines + 1)
    parts = wrapped(Screen().safe(text[:room]).translate(_NOT_IN_XML), width)
    shown = "\n".join(parts[:lines]) + "…" * (len(parts) > lines or len(text) > room)
    return shown.replace("$", r"\$")


def check_scale(values: Floats) -> None:
    if np.abs(values).max(initial=0) > _LARGEST:
        raise NoPicture(f"values beyond {_LARGEST:g} cannot be drawn", "divide them, or take their log")


def rows_height(labels: Sequence[str]) -> float:
    """The inches that a row for each of these labels takes."""
    return len(labels) * (0.11 + 0.155 * max((text.count("\n") + 1 for text in labels), default=1))


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Rows 0, 1, ... from the top down."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


class Sheet:
    """A figure with a title and captions above the drawing, which is `height` inches high."""

    def __init__(self, title: str, captions: Sequence[str], height: float, width: float = WIDTH) -> None:
        self.title = Screen().safe(title)
        heading = label(title, int(width * 9.2))
        caption = "\n".join(label(text, int(width * 14), 4) for text in captions if text)
        heading_height = 0.2 + 1.15 * _LINE * (heading.count("\n") + 1)
        top = heading_height + _LINE * 0.9 * len(caption.splitlines()) + 0.08
        total, self._size = height + top, (width, height)
        self._layout = ConstrainedLayoutEngine(rect=(0, 0, 1, height / total), w_pad=0.12, h_pad=0.08)
        self.figure = Figure((width, total), layout=self._layout)
        self.figure.text(0.15 / width, 1 - 0.14 / total, heading, va="top", size=12, weight="bold")
        self.figure.text(0.15 / width, 1 - heading_height / total, caption, va="top", size=9, color=GREY)

    def drop_heading(self) -> None:
        self.figure.texts.clear()
        self.figure.set_size_inches(self._size)
        self._layout.set(rect=(0, 0, 1, 1))

    def picture(self) -> Picture:
        return Picture(self.figure, self.title, partial(_encoded, self.figure))


def _encoded(figure: Figure, extension: str) -> bytes:
    stream = io.BytesIO()
    with house_style():
        figure.savefig(stream, format=extension, dpi=_DPI, metadata=_UNDATED.get(extension))
    return stream.getvalue()
