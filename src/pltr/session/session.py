"""The session: what a program, a script and the REPL all talk to."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pltr.arrays import Array
from pltr.errors import Error, Source
from pltr.kernels import telling_of_compilation
from pltr.plan.scope import Scope
from pltr.plan.values import View
from pltr.results.step import Step
from pltr.run import Listener, Run
from pltr.session.files import Files, path_text
from pltr.session.statements import State, Statement
from pltr.session.values import named_value
from pltr.settings import Settings
from pltr.stats.custom import TruthFunction
from pltr.stats.predicates import custom_predicate
from pltr.syntax import tree
from pltr.syntax.parser import parse

MAX_INCLUDE_DEPTH = 20
MAX_INCLUDES = 1000
_STACK_FRAMES = 8000  # what 200 nested brackets take


class Session(State):
    """Names and settings that last from one statement to the next.

    `names` binds tables, numbers and texts. Statements reach only the files inside the folder `files`, if any.
    """

    def __init__(
        self,
        names: Mapping[str, object] | None = None,
        *,
        files: str | os.PathLike[str] | None = None,
        listener: Listener | None = None,
    ) -> None:
        if not isinstance(names, Mapping | None) or not isinstance(files, str | os.PathLike | None):
            raise Error("a session takes names and a folder", 'as in pltr.Session({"R": frame}, files="data/")')
        root = None if files is None else Path(files).resolve()
        if root and not root.is_dir():
            raise Error(f"there is no folder {files}")
        super().__init__(Scope(), Settings(), Files(root), listener or Listener())
        for name, value in (names or {}).items():
            self.bind(name, value)

    def __del__(self) -> None:
        # The last result refers to the scope, and would keep itself and the tables until Python next looks for cycles.
        if hasattr(self, "scope"):
            self.scope.values.pop("_", None)

    def open_files(self) -> None:
        """Let statements reach any file, and name a Dask scheduler, as they do in the terminal."""
        self.files = Files(is_open=True)

    def bind(self, name: str, value: object) -> None:
        """Give a name to a table, a number, a text, a date, a list of those, or a result."""
        if not isinstance(name, str):
            raise Error(f"a name is a text, and {name!r:.40} is none")
        named = named_value(name, value)
        if named is None:
            hint = "pass a pandas, Polars, Arrow or Dask table, a number, a text, a date, a list or a result"
            raise Error(f"{name} is a {type(value).__name__}, which pltr cannot use", hint)
        self.name(name, named, is_loaded=isinstance(named, View) and named.result is None)

    def load(self, name: str, path: str | os.PathLike[str]) -> None:
        """The same as the statement `load`."""
        self._step(tree.Load(name, tree.Literal(path_text(path)), None), None, dry=False)

    def add_predicate(
        self, name: str, truth: TruthFunction, characteristic: Callable[[Array], float] | None = None
    ) -> None:
        """`truth(a, b, δ)` gets both sides' values and gives the truth of `A >*name;δ B`, between 0 and 1."""
        _check_addition(name, truth)
        self.scope.predicates[name.lower()] = custom_predicate(name, truth, characteristic)

    def add_function(self, name: str, function: Callable[..., Any]) -> None:
        """`function` gets one row's values, and gives a number, a bool or None."""
        _check_addition(name, function)
        self.scope.functions[name] = function

    def evaluate(self, text: str, /, **names: object) -> Any:
        """The result of the last statement, or None if it has none."""
        for name, value in names.items():
            self.bind(name, value)
        result = None
        for step in self.steps(_source(text)):
            result = step.result
        return result

    def run(self, text: str) -> list[Any]:
        """The result of every statement that has one."""
        return [step.result for step in self.steps(_source(text)) if step.result is not None]

    def steps(self, source: Source, *, folder: Path | None = None, dry: bool = False) -> Iterator[Step]:
        """Runs a script, whose paths are relative to `folder`. With `dry` it is only checked."""
        return self._steps(source, folder, dry, [], 0)

    def _steps(
        self, source: Source, folder: Path | None, dry: bool, included: list[Path], depth: int
    ) -> Iterator[Step]:
        with _guarded(None):
            statements = parse(source)
        for node in statements:
            step, statement = self._step(node, folder, dry=dry)
            if statement.included is None:
                yield step
                continue
            path, script = statement.included
            included.append(path)
            if depth >= MAX_INCLUDE_DEPTH or len(included) > MAX_INCLUDES:
                limits = f"includes nest at most {MAX_INCLUDE_DEPTH} deep, and number at most {MAX_INCLUDES:,}"
                raise Error(limits, f"does {path.name} include itself?", node.span)
            yield from self._steps(script, path.parent, dry, included, depth + 1)

    def _step(self, node: tree.Node, folder: Path | None, *, dry: bool) -> tuple[Step, Statement]:
        run = Run(self.settings, self.listener, dry=dry, may_connect=self.files.is_open)
        try:
            with _guarded(node), telling_of_compilation(self.listener):
                statement = Statement(self, run, node, folder)
                result = statement.execute()
        except BaseException:
            run.stop[0] = 1  # kernels that still run on other threads see this
            raise
        finally:
            run.finish()
        return Step(statement.node, node.span.text if node.span else "", result, statement.run.settings), statement


def _check_addition(name: object, function: object) -> None:
    if not isinstance(name, str) or not name.isidentifier() or not callable(function):
        raise Error("this takes a name and then a function", "a name has letters, digits and _")


def _source(text: str) -> Source:
    if not isinstance(text, str):
        raise Error(f"statements are given as text, not as {type(text).__name__}")
    return Source(text)


@contextmanager
def _guarded(node: tree.Node | None) -> Iterator[None]:
    span = node.span if node else None
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_FRAMES))
    try:
        with np.errstate(all="ignore"):  # x/0 and 0/0 are values here
            yield
    except Error as error:
        raise error.at(span) from error.__cause__
    except RecursionError:
        raise Error("this statement is nested too deeply", "name a part's value with let", span) from None
    except MemoryError:
        raise Error("this statement ran out of memory", "narrow it, or use fewer rows", span) from None
