"""The values of `using` and `set`."""

from pltr.errors import Error
from pltr.plan.binder import Binder, placed
from pltr.plan.terms import ALWAYS, NEVER, Term
from pltr.plan.values import Collection, Value, View
from pltr.run import Run
from pltr.syntax import tree


def option_values(binder: Binder, options: tuple[tree.Option, ...]) -> dict[str, object]:
    """A word that names nothing is taken as text, so `timeout = none` and `correction = fdr` need no quotes."""
    values: dict[str, object] = {}
    for option in options:
        is_word = isinstance(option.value, tree.Name) and binder.scope.get(option.value.name) is None
        with placed(option):
            values[option.name] = option.value.name if is_word else _plain(binder, binder.bind(option.value))  # type: ignore[attr-defined]
    return values


def _plain(binder: Binder, value: Value) -> object:
    if isinstance(value, Collection):
        return tuple(_plain(binder, member) for member in value.members)
    if isinstance(value, Term):
        return value == ALWAYS if value in (ALWAYS, NEVER) else binder.settled(value)
    if not isinstance(value, str):
        raise Error("a setting is a number, a text or a set")
    return value


def run_using(binder: Binder, options: tuple[tree.Option, ...]) -> Run:
    run = binder.host.run
    for option in options:
        with placed(option):
            run = run.using(option_values(binder, (option,)))
    for value in binder.scope.values.values():
        if isinstance(value, View):
            value.table.serve(run)
    return run
