"""One statement that has run."""

from datetime import datetime
from typing import NamedTuple

from pltr.results.result import Result
from pltr.settings import Settings
from pltr.syntax import tree

type Outcome = int | float | str | datetime | Result | None


class Step(NamedTuple):
    statement: tree.Node  # without its `using`
    text: str
    result: Outcome
    settings: Settings
