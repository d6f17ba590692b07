"""What `using` may say about a file."""

import io
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from pltr.errors import Error, suggest
from pltr.words import quote


@dataclass(frozen=True)
class Options:
    """None leaves the matter to the reader."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    skip: int | None = None
    sheet: str | int | None = None
    missing: tuple[str, ...] | None = None
    dates: str | None = None
    header: bool | None = None
    units: bool | None = None
    footer: int | None = None
    ragged: str | None = None
    duplicates: str | None = None
    case: str | None = None
    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()

    @property
    def gap_words(self) -> tuple[str, ...]:
        """The words that are gaps in any column, unless they stand in quotes."""
        return ("NA",) if self.missing is None else self.missing


READ_OPTIONS = tuple(field.name for field in fields(Options))
WRITE_OPTIONS = ("sep", "decimal", "encoding", "sheet")

_CHOICES = {
    "decimal": (".", ","),
    "dates": ("dmy", "mdy", "ymd"),
    "ragged": ("keep", "drop"),
    "duplicates": ("number",),
    "case": ("merge", "keep"),
}
SEPARATOR_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", " ": "space", "|": "bar"}


def checked(values: Mapping[str, object], known: Sequence[str] = READ_OPTIONS) -> Options:
    for name in values:
        if name not in known:
            raise Error(f"there is no option called {name} here", suggest(name, known, "options"))
    return Options(**{name: _CHECKS.get(name, _choice)(name, value) for name, value in values.items()})


def excerpt(text: str) -> str:
    """A cell, short enough for a message."""
    return quote(text if len(text) <= 40 else text[:37] + "...")


def _choice(name: str, value: object) -> str:
    if str(value).lower() not in _CHOICES[name]:
        raise Error(f"{name} cannot be {value!r}", "it is " + " or ".join(map(quote, _CHOICES[name])))
    return str(value).lower()


def _separator(name: str, value: object) -> str:
    by_name = {word: mark for mark, word in SEPARATOR_NAMES.items()} | {"\\t": "\t"}
    mark = by_name.get(str(value).lower(), value)
    if not isinstance(mark, str) or len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
        raise Error(f"{name} cannot be {value!r}", 'it is one mark, such as ";", or "tab" or "space"')
    return mark


def _encoding(name: str, value: object) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), str(value))
    except LookupError, ValueError:
        raise Error(f"there is no {name} called {value!r}", 'common ones are "cp1252", "cp1250" and "utf-16"') from None
    return str(value)


def _count(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 2**53 or value % 1:
        raise Error(f"{name} cannot be {value!r}", "it is a whole number, 0 or more")
    return int(value)


def _sheet(name: str, value: object) -> str | int:
    return value if isinstance(value, str) else _count(name, value)


def _switch(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise Error(f"{name} cannot be {value!r}", "it is true or false")
    return value


def _texts(name: str, value: object) -> tuple[str, ...]:
    members = value if isinstance(value, tuple | list | set | frozenset) else (value,)
    if any(isinstance(member, bool) or not isinstance(member, str | int | float) for member in members):
        raise Error(f"{name} cannot be {value!r}", 'it is a text, or several in braces: {"a", "b"}')
    texts = (member.strip() if isinstance(member, str) else str(member).removesuffix(".0") for member in members)
    return tuple(unicodedata.normalize("NFC", text) for text in texts)


_CHECKS: dict[str, Callable[[str, object], Any]] = {
    "sep": _separator,
    "encoding": _encoding,
    "skip": _count,
    "footer": _count,
    "sheet": _sheet,
    "header": _switch,
    "units": _switch,
    "missing": _texts,
    "numbers": _texts,
    "categories": _texts,
}
