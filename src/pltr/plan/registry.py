"""The functions written in Python. One entry holds a function's behaviour and its help."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from pltr.errors import Error, suggest
from pltr.plan.values import Value
from pltr.syntax import tree
lazy from pltr.plan.binder import Binder

type Bind = Callable[[Binder, tree.Arguments], Value]
type Group = Literal["rows", "summaries", "events", "attributes", "relations", "items"]


class Function(NamedTuple):
    name: str
    parameters: str
    group: Group
    help: str
    example: str
    bind: Bind

    @property
    def signature(self) -> str:
        return f"{self.name}({self.parameters})"

    def check(self, arguments: tree.Arguments) -> None:
        """Hold the arguments against the signature, where `[, b]` may be left out and `x...` may repeat."""
        positional, _, named = self.parameters.partition(";")
        listed = positional.partition("|")[0]
        required = 0 if listed.startswith("[") else listed.partition("[")[0].count(",") + 1
        most = float("inf") if "..." in listed else listed.count(",") + 1
        hint = f"the form is {self.signature}"
        if arguments.subjects or (arguments.given and "|" not in positional):
            raise Error(f"{self.name} takes no {'->' if arguments.subjects else '|'}", hint)
        if not required <= len(arguments.listed) <= most:
            raise Error(f"{self.name} has too {'few' if len(arguments.listed) < required else 'many'} arguments", hint)
        options = [option.partition("=")[0].strip() for option in named.split(",") if option]
        for option in arguments.options:
            if option.name not in options:
                raise Error(
                    f"{self.name} has no option {option.name}", suggest(option.name, options, "options") or hint
                )


FUNCTIONS: dict[str, Function] = {}


def function(signature: str, group: Group, help: str, example: str) -> Callable[[Bind], Any]:
    name, _, parameters = signature.removesuffix(")").partition("(")

    def register(bind: Bind) -> Bind:
        FUNCTIONS[name] = Function(name, parameters, group, help, example, bind)
        return bind

    return register
