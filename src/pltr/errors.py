"""The one exception, and the places in a text that it points at."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self


@dataclass(frozen=True, eq=False)
class Source:
    text: str
    name: str = "<input>"
    built_in: bool = False


class Span(NamedTuple):
    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def line_text(self) -> str:
        return self.source.text[self.start - self.column + 1 :].partition("\n")[0].rstrip("\r")


class Error(Exception):
    """Every failure: the cause, the likely mend (`hint`), and the place if there is one."""

    def __init__(self, message: str, hint: str = "", span: Span | None = None) -> None:
        super().__init__(message)
        self.message, self.hint, self.span = message, hint, span

    @property
    def line(self) -> int | None:
        return self.span.line if self.span else None

    @property
    def column(self) -> int | None:
        return self.span.column if self.span else None

    def at(self, span: Span | None) -> Self:
        """Place an error that has no place in the user's own text yet."""
        if span and (self.span is None or self.span.source.built_in):
            self.span = span
        return self

    def __str__(self) -> str:
        place = f"line {self.line}: " if self.span else ""
        return f"{place}{self.message}" + (f" ({self.hint})" if self.hint else "")


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    spellings = {name.casefold(): name for name in known}
    matches = difflib.get_close_matches(word.casefold(), spellings, n=1, cutoff=cutoff)
    return spellings[matches[0]] if matches else None


def suggest(word: str, known: Iterable[str], plural: str = "choices") -> str:
    """A hint: the nearest name, or else the first few that there are."""
    names = list(known)
    if match := nearest(word, names):
        return f"did you mean {match}?"
    return f"the {plural} are {', '.join(names[:12])}{', ...' * (len(names) > 12)}" if names else ""
