"""Syntax trees to text: the parser's inverse."""

import math
from collections.abc import Iterable
from decimal import Context, Decimal
from enum import IntEnum

from pltr.syntax import tree
from pltr.syntax.parser import needs_quotes
from pltr.words import quote


class Level(IntEnum):
    """How tightly a form binds."""

    VALUE = 0
    FORMULA = 1
    RULE = 2
    OR = 3
    AND = 4
    NOT = 5
    COMPARISON = 6
    SUM = 7
    PRODUCT = 8
    SIGNED = 9
    POWER = 10
    POSTFIX = 11
    ATOM = 12


# An operator's own level, and those that its left and right operands need.
_BINARY = {
    "=>": (Level.RULE, Level.OR, Level.OR),
    "+": (Level.SUM, Level.SUM, Level.PRODUCT),
    "-": (Level.SUM, Level.SUM, Level.PRODUCT),
    "*": (Level.PRODUCT, Level.PRODUCT, Level.SIGNED),
    "/": (Level.PRODUCT, Level.PRODUCT, Level.SIGNED),
    "^": (Level.POWER, Level.POSTFIX, Level.SIGNED),
}


def show(node: tree.Node, needed: Level = Level.VALUE) -> str:
    """The node as text, in parentheses if it binds more loosely than its place needs."""
    level, text = _expression(node) or (Level.VALUE, _statement(node))
    return text if level >= needed else f"({text})"


def column(name: str) -> tree.Name:
    """The way to name a column, with back-quotes only where they are needed."""
    return tree.Name(name, quoted=needs_quotes(name))


def literal(value: bool | float | str) -> tree.Node:
    if isinstance(value, bool | str):
        return tree.Literal(value)
    if not math.isfinite(value):
        return tree.Binary("/", literal(0 if math.isnan(value) else math.copysign(1, value)), tree.Literal(0))
    if value < 0:
        return tree.Unary("-", literal(-value))
    return tree.Literal(int(value) if value == int(value) and value < 1e15 else value)


def _numeral(value: float) -> str:
    """With an exponent as one types it: 1e9 and 1e-5."""
    text = repr(float(value))
    if "e" in text or text.endswith("00000.0"):
        return f"{Decimal(text).normalize(Context(prec=17)):e}".replace("e+", "e")
    return text


def _list(nodes: Iterable[tree.Node], needed: Level = Level.RULE) -> str:
    return ", ".join(show(node, needed) for node in nodes)


def _optional(word: str, node: tree.Node | None, needed: Level) -> str:
    return f" {word} {show(node, needed)}" if node else ""


def _expression(node: tree.Node) -> tuple[Level, str] | None:
    match node:
        case tree.Literal(str(text)):
            return Level.ATOM, quote(text)
        case tree.Literal(float(value)):
            return Level.ATOM, _numeral(value)
        case tree.Literal(value):
            return Level.ATOM, repr(value).lower()
        case tree.Name(name, quoted):
            return Level.ATOM, quote(name, "`") if quoted else name
        case tree.Hole(name):
            return Level.ATOM, f"?{name}"
        case tree.Unary("not", operand):
            return Level.NOT, f"not {show(operand, Level.NOT)}"
        case tree.Unary(operator, operand):
            return Level.SIGNED, operator + show(operand, Level.SIGNED)
        case tree.Binary(operator, left, right):
            level, left_needs, right_needs = _BINARY[operator]
            return (
                level,
                f"{show(left, left_needs)}{'^' if operator == '^' else f' {operator} '}{show(right, right_needs)}",
            )
        case tree.Logic(operator, parts):
            level = Level.AND if operator == "and" else Level.OR
            return level, f" {operator} ".join(show(part, Level(level + 1)) for part in parts)
        case tree.Chain((first, *others), operators):
            links = (f" {operator} {show(other, Level.SUM)}" for operator, other in zip(operators, others, strict=True))
            return Level.COMPARISON, show(first, Level.SUM) + "".join(links)
        case tree.Contrast(left, operator, predicate, delta, right):
            head = f"{operator}*{predicate or ''}" + (f";{_delta(delta)}" if delta else "")
            return Level.COMPARISON, f"{show(left, Level.SUM)} {head} {show(right, Level.SUM)}"
        case tree.Membership(operand, negated, members):
            return Level.COMPARISON, f"{show(operand, Level.SUM)} is {'not ' * negated}in {show(members, Level.ATOM)}"
        case tree.IsMissing(operand, negated):
            return Level.COMPARISON, f"{show(operand, Level.SUM)} is {'not ' * negated}missing"
        case tree.Call(callee, arguments):
            return Level.POSTFIX, f"{show(callee, Level.POSTFIX)}({_arguments(arguments)})"
        case tree.Projection(relation, columns):
            return Level.POSTFIX, f"{show(relation, Level.POSTFIX)}[{_list(columns)}]"
        case tree.Attributes(members):
            return Level.ATOM, f"[{_list(members)}]"
        case tree.Collection(members):
            return Level.ATOM, f"{{{_list(members)}}}"
        case tree.Spread(operand):
            return Level.RULE, f"{show(operand, Level.ATOM)}..."
        case tree.Generator(body, variable, over):
            return Level.RULE, f"{show(body, Level.RULE)} for {variable} in {show(over, Level.ATOM)}"
        case tree.Aliased(value, name):
            return Level.RULE, f"{show(value, Level.RULE)} as {show(column(name))}"
        case tree.EveryColumn():
            return Level.RULE, "*"
        case tree.Option(name, value):
            return Level.RULE, f"{name} = {show(value, Level.SUM)}"
        case tree.Formula(body, relation, versus, strata):
            place = _optional("in", relation, Level.POSTFIX) + _optional("versus", versus, Level.POSTFIX)
            given = f" given {_list(strata, Level.POSTFIX)}" if strata else ""
            return Level.FORMULA, show(body, Level.RULE) + place + given
        case tree.Find():
            return Level.VALUE, _find(node)
    return None


def _delta(node: tree.Node) -> str:
    match node:
        case tree.Unary("-", operand):
            return f"-{_delta(operand)}"
        case tree.Name() | tree.Literal(int() | float()) if not isinstance(getattr(node, "value", 0), bool):
            return show(node)
    return f"({show(node)})"


def _arguments(node: tree.Arguments) -> str:
    given = f" | {_list(node.given)}" if node.given else ""
    subjects = f" -> {_list(node.subjects)}" if node.subjects else ""
    options = f"; {_list(node.options)}" if node.options else ""
    return f"{_list(node.listed)}{given}{subjects}{options}".lstrip()


def _find(node: tree.Find) -> str:
    lists = {
        "with": ", ".join(map(_hole_range, node.ranges)),
        "where": node.where and show(node.where, Level.RULE),
        "keep": _list(node.keep),
        "show": _list(node.show),
        "top": node.top and show(node.top, Level.ATOM),
        "by": node.by and f"{show(node.by, Level.RULE)} {node.direction or ''}".rstrip(),
        "using": _list(node.options),
    }
    clauses = "".join(f" {word} {text}" for word, text in lists.items() if text)
    return f"find {show(node.formula, Level.FORMULA)}{clauses}"


def _hole_range(node: tree.HoleRange) -> str:
    text = f"?{node.hole}{_optional('from', node.sources, Level.ATOM)}{_optional('except', node.excepted, Level.ATOM)}"
    for word, bounds in ("size", node.size), ("arity", node.arity):
        if bounds:
            text += f" {word} " + "..".join(show(bound, Level.ATOM) for bound in bounds)
    return text


def _statement(node: tree.Node) -> str:
    match node:
        case tree.Using(statement, options):
            return f"{show(statement)} using {_list(options)}"
        case tree.Load(name, path, baskets):
            columns = f"({_list(map(column, baskets))})" if baskets else ""
            shape = "" if baskets is None else f" as baskets{columns}"
            return f"load {name} from {show(path, Level.POSTFIX)}{shape}"
        case tree.Let(name, value):
            return f"let {name} = {show(value)}"
        case tree.Define(name, parameters, body):
            return f"define {name}({_arguments(parameters)}) = {show(body, Level.FORMULA)}"
        case tree.Measure(name, body):
            return f"measure {name} = {show(body, Level.RULE)}"
        case tree.Uda(name, parameters, symmetric, support, strength):
            head = f"uda {name}({_arguments(parameters)}){' symmetric' * symmetric}"
            return f"{head}\n  {show(support)}\n  strength {show(strength, Level.RULE)}"
        case tree.Set(options):
            return f"set {_list(options)}"
        case tree.Assert(claim):
            return f"assert {show(claim, Level.FORMULA)}"
        case tree.Save(value, path):
            return f"save {show(value)} to {show(path, Level.POSTFIX)}"
        case tree.Describe(relation, by):
            return f"describe {show(relation, Level.POSTFIX)}" + (f" by {_list(by)}" if by else "")
        case tree.Plot(value, path):
            return f"plot {show(value)}{_optional('to', path, Level.POSTFIX)}"
        case tree.Explain(value):
            return f"explain {show(value)}"
        case tree.Help(topic):
            return f"help {topic}" if topic else "help"
        case tree.Include(path):
            return f"include {show(path, Level.POSTFIX)}"
    raise TypeError(f"{type(node).__name__} is not printed alone")
