"""The magics `%pltr` and `%%pltr`, which see the notebook's frames and variables."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from IPython.core.magic import no_var_expand
from IPython.display import display

from pltr.errors import Error, Source
from pltr.plan.scope import Named, Scope
from pltr.plan.values import View
from pltr.render.screen import Screen
from pltr.render.text import as_text, prose_lines
from pltr.results.step import Outcome
from pltr.run import Listener
from pltr.session import Session
from pltr.session.values import named_value
from pltr.syntax import tree
from pltr.syntax.parser import parse
from pltr.tables.relation import Relation


class CellError(Error):
    """It stops "run all" as any exception does, but IPython shows these lines in place of a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [as_text(self, Screen(colour=True))]


class _Notes(Listener):
    def note(self, text: str) -> None:
        print("\n".join(prose_lines(text, Screen())), file=sys.stderr)


def register(shell: Any) -> None:
    session = Session(listener=_Notes())
    session.open_files()

    def pltr(line: str, cell: str | None = None) -> Outcome:
        """Runs pltr statements, which see the notebook's frames and variables. `%pltr help` tells the language.

        The last result is returned, as in `v = %pltr R(age > 65)[bp] >* R(age < 21)[bp]`.
        """
        text = "\n".join(part for part in (line, cell) if part) or "help"
        try:
            return _run(session, Source(text, "this cell"), shell.user_ns)
        except Error as error:
            raise CellError(error.message, error.hint, error.span) from error.__cause__
        except KeyboardInterrupt:
            raise CellError("stopped") from None

    shell.register_magic_function(no_var_expand(pltr), "line_cell")  # braces are sets here, and $ is text


def _run(session: Session, source: Source, variables: Mapping[str, object]) -> Outcome:
    last: Outcome = None
    unmet = []
    with _seeing(session.scope, variables, parse(source)):
        for step in session.steps(source):
            if last is not None:
                display(last)
            is_assert = isinstance(step.statement, tree.Assert)
            if is_assert and not step.result:
                unmet.append(step.statement)
            last = None if is_assert and step.result else step.result
    if unmet:
        if last is not None:
            display(last)
        further = f", nor are {len(unmet) - 1} more" * (len(unmet) > 1)
        raise Error(f"this assert is not met{further}", span=unmet[0].span)
    return last


@contextmanager
def _seeing(scope: Scope, variables: Mapping[str, object], statements: list[tree.Node]) -> Iterator[None]:
    """For the length of one cell, so that the next sees the variables as they are then."""

    @cache
    def converted(name: str) -> Named | None:
        return named_value(name, variables[name]) if name in variables else None

    def is_data(name: str) -> bool:
        value = scope.values.get(name) or converted(name)
        return isinstance(value, View) and value.result is None and (name not in scope.values or name in scope.loaded)

    nodes = [node for statement in statements for node in statement.walk()]
    given = {node.name for node in nodes if isinstance(node, tree.Load | tree.Let)}
    named = {node.name for node in nodes if isinstance(node, tree.Name) and not node.quoted} - given
    frames = set(filter(is_data, named))
    if not frames and not scope.loaded and not any(isinstance(node, tree.Load) for node in nodes):
        frames = {name for name, value in variables.items() if not name.startswith("_") and _is_frame(value)} - given
    lent = {name: view for name in frames - scope.values.keys() if (view := converted(name))}

    def ambient(name: str) -> Named | None:
        """A stray variable must not stand in for a column, as in `let old = age > 65`, or for a measure."""
        value = converted(name)
        if value is None or isinstance(value, View):
            return value
        in_play = [view for table, view in scope.tables().items() if table in scope.loaded or table in named]
        is_taken = name == "missing" or scope.definition(name) or any(view.resolve(name) for view in in_play)
        return None if is_taken else value

    set_aside = scope.loaded - frames if frames else set()
    scope.values |= lent
    scope.loaded = (scope.loaded - set_aside) | lent.keys()
    scope.ambient = ambient
    try:
        yield
    finally:
        returned = {name for name, view in lent.items() if scope.values[name] is view}
        scope.values = {name: value for name, value in scope.values.items() if name not in returned}
        scope.loaded = (scope.loaded - returned) | (set_aside - given)
        scope.ambient = Scope().ambient


def _is_frame(value: object) -> bool:
    """Told without reading it, since a stream can be read only once."""
    is_table = hasattr(type(value), "__arrow_c_stream__") and hasattr(type(value), "columns")
    return is_table or isinstance(value, Relation)
