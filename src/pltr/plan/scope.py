"""The names of a session, and behind them the built-in library."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pltr.errors import Source, Span
from pltr.plan.values import Value, View
from pltr.stats.predicates import PREDICATES, Predicate
from pltr.syntax import tree
from pltr.syntax.parser import parse_piece
from pltr.syntax.statements import Piece

type DefinitionNode = tree.Define | tree.Measure | tree.Uda


@dataclass(frozen=True, eq=False)
class Definition:
    """A `define`, `measure` or `uda`. The comment above it is its help."""

    keyword: str
    name: str
    span: Span
    parsed: DefinitionNode | None = None

    @cached_property
    def node(self) -> Any:
        return self.parsed or parse_piece(Piece(self.span.text, self.span.start), self.span.source)

    @property
    def help(self) -> str:
        lines = self.span.source.text[: self.span.start].split("\n")[:-1]
        comments: list[str] = []
        while lines and lines[-1].lstrip().startswith("#"):
            comments.append(lines.pop().strip().removeprefix("#").strip())
        return "\n".join(reversed(comments))


class Deferred(NamedTuple):
    """An argument or a named row expression: it is bound where it is used, with the names it was written under."""

    node: tree.Node
    names: Mapping[str, Any]
    built_in: bool = False


class Stored(NamedTuple):
    """A named verdict or rule, which also serves as a one-row relation."""

    meaning: Value
    result: Any


type Named = Value | Deferred | Stored


@dataclass
class Scope:
    values: dict[str, Named] = field(default_factory=dict)
    loaded: set[str] = field(default_factory=set)  # the tables that came from files or from Python
    definitions: dict[str, Definition] = field(default_factory=dict)
    predicates: dict[str, Predicate] = field(default_factory=lambda: dict(PREDICATES))
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)
    ambient: Callable[[str], Named | None] = lambda _: None  # a notebook's variables, which columns outrank

    def get(self, name: str) -> Named | None:
        return self.values[name] if name in self.values else self.ambient(name)

    def definition(self, name: str, *, built_in: bool = False) -> Definition | None:
        return (None if built_in else self.definitions.get(name)) or library().get(name)

    def tables(self) -> dict[str, View]:
        return {name: value for name, value in self.values.items() if isinstance(value, View)}


@cache
def library() -> dict[str, Definition]:
    """The built-in definitions, each parsed on its first use."""
    definitions = {}
    for path in sorted((Path(__file__).parents[1] / "library").glob("*.pltr")):
        source = Source(path.read_text("utf-8"), path.name, built_in=True)
        for match in re.finditer(r"^(define|measure|uda) (\w+).*(?:\n +.*)*", source.text, re.MULTILINE):
            definitions[match[2]] = Definition(match[1], match[2], Span(source, *match.span()))
    return definitions
