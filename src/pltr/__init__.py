"""A query language for statistical claims about tables."""

import os
from pathlib import Path
from typing import Any

from pltr.garbage import without_collecting

with without_collecting():
    from pltr.errors import Error
    from pltr.results.rule import RankRule, Rule
    from pltr.results.table import Answers, Table
    from pltr.results.verdict import Verdict
    from pltr.run import Listener, Run
    from pltr.session import Session
    from pltr.session.files import Files, path_text
    from pltr.session.statements import is_for_dask
    from pltr.settings import Settings
    from pltr.tables.baskets import baskets
    from pltr.tables.reading import read_baskets, read_table
    from pltr.tables.relation import Relation
    from pltr.version import __version__

__all__ = [
    "Answers",
    "Error",
    "RankRule",
    "Relation",
    "Rule",
    "Session",
    "Table",
    "Verdict",
    "__version__",
    "baskets",
    "evaluate",
    "load",
]


def evaluate(text: str, /, **names: object) -> Any:
    """The result of the last statement, in a new session that has these names and no access to files."""
    return Session(names).evaluate(text)


def load(path: str | os.PathLike[str], *, baskets: bool | tuple[str, str] = False, **options: object) -> Relation:
    """A file as a relation to pass in. The options are those of the statement `load`."""
    path = path_text(path)
    if is_for_dask(options.pop("engine", None), as_baskets=bool(baskets)):
        from pltr.tables.partition_sources import read_partitioned

        paths = Files(is_open=True).matches(path, None)
        return read_partitioned(paths, options, Run(Settings(), Listener()))
    if baskets:
        return read_baskets(Path(path), options, None if baskets is True else baskets)
    return read_table(Path(path), options)


def load_ipython_extension(shell: Any) -> None:
    from pltr.ui.notebook import register

    register(shell)
