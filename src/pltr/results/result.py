"""What all results share."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
lazy import pandas as pd

from pltr.tables.relation import Relation
lazy from pltr.render.html import as_html
lazy from pltr.render.text import as_text


class Result:
    kind: ClassVar[str]

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)


class Text(Result):
    """What `explain` and `help` give."""

    kind = "text"

    def __init__(self, text: str) -> None:
        self.text = text


class Figures(Result):
    """A result whose figures are attributes, and which serves as a one-row relation."""

    def __init__(self, formula: str, figures: Mapping[str, Any], further: Callable[[str], Any] | None = None) -> None:
        self.formula = formula
        self._figures = dict(figures)  # a function stands for a figure that is dear to compute
        self._further = further

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        with np.errstate(all="ignore"):
            if name in self._figures:
                if callable(self._figures[name]):
                    self._figures[name] = self._figures[name]()
                return self._figures[name]
            if self._further and (value := self._further(name)) is not None:
                return value
        raise AttributeError(f"this {self.kind} has no figure {name}; it has {', '.join(self._figures)}")

    def __getstate__(self) -> dict[str, Any]:
        """The figures themselves, in place of the ways to compute them."""
        return {**vars(self), "_figures": self.to_dict()}

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._figures]

    def has(self, name: str) -> bool:
        return name in self._figures

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._figures}

    @cached_property
    def relation(self) -> Relation:
        relation = Relation.of({name: [value] for name, value in {**self.to_dict(), "formula": self.formula}.items()})
        relation.hidden, relation.figures = ("formula",), frozenset(self._figures)
        return relation

    def to_pandas(self) -> pd.DataFrame:
        return self.relation.to_pandas()
