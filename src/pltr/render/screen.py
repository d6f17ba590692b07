"""What a terminal can show, and text made safe for it."""

import os
import re
import shutil
import textwrap
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from typing import Self, TextIO

DEFAULT_WIDTH = 120  # for pipes and files
_NARROWEST = 20
_STYLES = {"bold": "1", "dim": "2", "red": "1;31", "green": "32", "yellow": "33", "cyan": "36"}
# Control codes, line separators, lone surrogates, and the marks that reverse the direction of what follows.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_IN_ASCII = {"δ": "delta", "χ": "chi", "τ": "tau", "ρ": "rho", "α": "alpha", "²": "^2", "…": "...", "×": "x"}
_IN_ASCII |= {"–": "-", "−": "-", "─": "-", "≤": "<=", "≥": ">=", "≠": "!=", "⋆": "*", "“": '"', "”": '"', "½": "1/2"}


@dataclass(frozen=True)
class Screen:
    width: int = DEFAULT_WIDTH
    colour: bool = False
    encoding: str = "utf-8"

    @classmethod
    def of(cls, stream: TextIO) -> Self:
        is_terminal = stream.isatty()
        width = shutil.get_terminal_size((DEFAULT_WIDTH, 0)).columns
        if is_terminal and "COLUMNS" not in os.environ:
            with suppress(OSError):
                width = os.get_terminal_size(stream.fileno()).columns or width
        knows_codes = os.environ.get("TERM") != "dumb" and (os.name != "nt" or "WT_SESSION" in os.environ)
        colour = is_terminal and knows_codes and not os.environ.get("NO_COLOR")
        return cls(max(width, _NARROWEST), colour, stream.encoding or "utf-8")

    def can_show(self, text: str) -> bool:
        return text.encode(self.encoding, "ignore").decode(self.encoding) == text

    def safe(self, text: str) -> str:
        """One line that does nothing but show, in characters that the terminal has."""
        text = _UNSAFE.sub(lambda match: _escape(match[0]), text)
        if self.can_show(text):
            return text
        return "".join(letter if self.can_show(letter) else _IN_ASCII.get(letter, _escape(letter)) for letter in text)

    def styled(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.colour and style and text.strip() else text

    def paragraph(self, text: str, style: str = "", indent: str = "", hanging: str | None = None) -> list[str]:
        """Safe lines that fit. Those after the first start with `hanging`, or else with the same indent."""
        hanging = indent if hanging is None else hanging
        lines = wrapped(self.safe(text), self.width - max(len(indent), len(hanging)))
        return [(hanging if i else indent) + self.styled(line, style) for i, line in enumerate(lines)]


def _escape(letter: str) -> str:
    return letter.encode("unicode_escape").decode()


def cells(text: str) -> int:
    """How many of the terminal's cells it takes."""
    if text.isascii():
        return len(text)
    visible = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in visible)


def padded(text: str, width: int, *, right: bool = False) -> str:
    space = " " * (width - cells(text))
    return space + text if right else text + space


def wrapped(text: str, width: int) -> list[str]:
    lines, letters = [text], max(width, 1)
    while letters and max(map(cells, lines)) > width:  # textwrap counts letters, and some are two cells wide
        lines = textwrap.wrap(text, letters, break_on_hyphens=False) or [""]
        letters -= 1
    return lines
