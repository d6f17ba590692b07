"""Builds our tree from Lark's. There is one method for each rule of the grammar, named after it."""

import unicodedata
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

from lark import Token, Tree

from pltr.errors import Error, Source, Span
from pltr.syntax import tree
from pltr.syntax.statements import JOINER, Unfinished

MAX_DEPTH = 1000

_ASCII = {"≤": "<=", "≥": ">=", "≠": "!=", "==": "=", "−": "-", "⋆": "*", "⇒": "=>"}
_LIMITS = {"from": "sources", "except": "excepted", "size": "size", "arity": "arity"}


class _Clause(NamedTuple):
    word: str
    fields: dict[str, Any]
    span: Span


class Builder:
    """Each method takes the rule's span and all its parts: punctuation too, and None for an option left out."""

    def __init__(self, source: Source, offset: int) -> None:
        self.source, self.offset = source, offset

    def build(self, parsed: Tree[Token]) -> tree.Node:
        built: tree.Node = self._build(parsed, 0)[0]
        return built

    def _build(self, parsed: Tree[Token], depth: int) -> tuple[Any, int | None, int]:
        parts: list[Any] = []
        start: int | None = None
        end = self.offset
        for child in parsed.children:
            if isinstance(child, Tree):
                if depth == MAX_DEPTH:
                    message = f"an expression may be at most {MAX_DEPTH:,} operations deep"
                    raise Error(message, "name a part with let", Span(self.source, self.offset, self.offset + 1))
                child, first, last = self._build(child, depth + 1)
            elif child is not None:
                first, last = self.offset + (child.start_pos or 0), self.offset + (child.end_pos or 0)
            else:
                first = None
            if first is not None:
                start, end = first if start is None else start, last
            parts.append(child)
        return getattr(self, parsed.data)(Span(self.source, start or 0, end), *parts), start, end

    # Atoms

    def number(self, span: Span, text: str) -> tree.Node:
        if text.isdigit() and len(text) <= 19 and int(text) < 2**63:
            return tree.Literal(int(text), span=span)
        value = float(text.removesuffix("%"))
        if value == float("inf"):
            raise Error("this number is too large", "numbers end near 1.8e308", span)
        return tree.Literal(float(Decimal(repr(value)) / 100) if text.endswith("%") else value, span=span)

    def name(self, span: Span, text: Token) -> tree.Name:
        if text.type == "QUOTED_NAME":
            return tree.Name(_composed(text[1:-1].replace("``", "`")), quoted=True, span=span)
        if text in ("and", "or", "is"):
            raise Error(f"{text} is not expected here", f"a column of that name takes back-quotes: `{text}`", span)
        return tree.Name(_composed(text.replace(JOINER, " ")), quoted=JOINER in text, span=span)

    def text(self, span: Span, text: str) -> tree.Node:
        return tree.Literal(_composed(text[1:-1].replace(text[-1] * 2, text[-1])), span=span)

    def truth(self, span: Span, word: str) -> tree.Node:
        return tree.Literal(word == "true", span=span)

    def hole(self, span: Span, text: str) -> tree.Node:
        return tree.Hole(_composed(text[1:]), span=span)

    def group(self, span: Span, _open: str, inner: tree.Node, _close: str) -> tree.Node:
        return inner

    def attributes(self, span: Span, _open: str, members: tree.Nodes, _close: str) -> tree.Node:
        return tree.Attributes(members, span=span)

    def collection(self, span: Span, _open: str, members: tree.Nodes | None, _close: str) -> tree.Node:
        return tree.Collection(members or (), span=span)

    # Operators

    def binary(self, span: Span, left: tree.Node, operator: str, right: tree.Node) -> tree.Node:
        return tree.Binary(_ascii(operator), left, right, span=span)

    def signed(self, span: Span, sign: str, operand: tree.Node) -> tree.Node:
        return operand if sign == "+" else tree.Unary("-", operand, span=span)

    def negation(self, span: Span, _not: str, operand: tree.Node) -> tree.Node:
        return tree.Unary("not", operand, span=span)

    def conjunction(self, span: Span, *parts: Any) -> tree.Node:
        return tree.Logic("and", parts[::2], span=span)

    def disjunction(self, span: Span, *parts: Any) -> tree.Node:
        return tree.Logic("or", parts[::2], span=span)

    def chain(self, span: Span, *parts: Any) -> tree.Node:
        return tree.Chain(parts[::2], tuple(map(_ascii, parts[1::2])), span=span)

    def contrast(self, span: Span, left: tree.Node, token: str, *rest: Any) -> tree.Node:
        operator, _, predicate = token.replace("⋆", "*").partition("*")
        return tree.Contrast(left, operator, predicate or None, rest[-2], rest[-1], span=span)

    def membership(self, span: Span, operand: tree.Node, _is: str, negated: str | None, *rest: Any) -> tree.Node:
        return tree.Membership(operand, bool(negated), rest[-1], span=span)

    def is_missing(self, span: Span, operand: tree.Node, _is: str, negated: str | None, _missing: str) -> tree.Node:
        return tree.IsMissing(operand, bool(negated), span=span)

    # Calls and projections

    def call(self, span: Span, callee: tree.Node, _open: str, arguments: tree.Arguments, _close: str) -> tree.Node:
        return tree.Call(callee, arguments, span=span)

    def arguments(self, span: Span, listed: Any, given: Any, subjects: Any, *rest: Any) -> tree.Arguments:
        return tree.Arguments(listed or (), given or (), subjects or (), rest[-1] or (), span=span)

    def _last(self, span: Span, *parts: Any) -> Any:
        return parts[-1]

    def _separated(self, span: Span, *parts: Any) -> tuple[Any, ...]:
        return parts[::2]

    given = subjects = strength = _last
    expressions = options = _separated

    def option(self, span: Span, name: str, _equals: str, value: tree.Node) -> tree.Option:
        return tree.Option(_composed(name), value, span=span)

    def spread(self, span: Span, operand: tree.Node, _dots: str) -> tree.Node:
        return tree.Spread(operand, span=span)

    def generator(self, span: Span, body: tree.Node, _for: str, variable: str, _in: str, over: tree.Node) -> tree.Node:
        return tree.Generator(body, _composed(variable), over, span=span)

    def projection(self, span: Span, relation: tree.Node, *parts: Any) -> tree.Node:
        return tree.Projection(relation, parts[1::2], span=span)

    def every_column(self, span: Span, _star: str) -> tree.Node:
        return tree.EveryColumn(span=span)

    def aliased(self, span: Span, value: tree.Node, _as: str, name: tree.Name) -> tree.Node:
        return tree.Aliased(value, name.name, span=span)

    # Formulas and searches

    def formula(self, span: Span, body: tree.Node, *suffixes: _Clause) -> tree.Node:
        return tree.Formula(body, **_fields(suffixes), span=span) if suffixes else body

    def in_suffix(self, span: Span, _in: str, relation: tree.Node, *rest: Any) -> _Clause:
        return _Clause("in", {"relation": relation, "versus": rest[-1]}, span)

    def given_suffix(self, span: Span, *parts: Any) -> _Clause:
        return _Clause("given", {"strata": parts[1::2]}, span)

    def find(self, span: Span, _find: str, body: tree.Node, *clauses: _Clause) -> tree.Node:
        suffixes = [clause for clause in clauses if clause.word in ("in", "given")]
        others = [clause for clause in clauses if clause.word not in ("in", "given", "with", "using")]
        merged: dict[str, Any] = {
            name: tuple(part for clause in clauses for part in clause.fields.get(name, ()))
            for name in ("ranges", "options")
        }
        return tree.Find(self.formula(span, body, *suffixes), **_fields(others), **merged, span=span)

    def with_clause(self, span: Span, *parts: Any) -> _Clause:
        return _Clause("with", {"ranges": parts[1::2]}, span)

    def hole_range(self, span: Span, hole: str, _dots: str | None, *limits: _Clause) -> tree.Node:
        return tree.HoleRange(_composed(hole[1:]), **_fields(limits), span=span)

    def limit(self, span: Span, word: str, value: Any) -> _Clause:
        return _Clause(str(word), {_LIMITS[word]: value}, span)

    def bounds(self, span: Span, low: tree.Node, *rest: Any) -> tree.Nodes:
        return low, rest[-1] or low

    def where_clause(self, span: Span, _where: str, condition: tree.Node) -> _Clause:
        return _Clause("where", {"where": condition}, span)

    def keep_clause(self, span: Span, *parts: Any) -> _Clause:
        return _Clause("keep", {"keep": tuple(tree.Name(str(word), span=span) for word in parts[1::2])}, span)

    def show_clause(self, span: Span, *parts: Any) -> _Clause:
        return _Clause("show", {"show": parts[1::2]}, span)

    def top_clause(self, span: Span, _top: str, number: tree.Node) -> _Clause:
        return _Clause("top", {"top": number}, span)

    def by_clause(self, span: Span, _by: str, key: tree.Node, direction: str | None) -> _Clause:
        return _Clause("by", {"by": key, "direction": direction and str(direction)}, span)

    def using_clause(self, span: Span, _using: str, options: tuple[tree.Option, ...]) -> _Clause:
        return _Clause("using", {"options": options}, span)

    # Statements

    def using(self, span: Span, statement: tree.Node, _using: str, options: tuple[tree.Option, ...]) -> tree.Node:
        return tree.Using(statement, options, span=span)

    def load(self, span: Span, _load: str, name: str, _from: str, path: tree.Node, baskets: Any) -> tree.Node:
        return tree.Load(_new_name(name, span), path, baskets, span=span)

    def baskets(self, span: Span, *parts: Any) -> tuple[str, ...]:
        return tuple(part.name for part in parts if isinstance(part, tree.Name))

    def let(self, span: Span, _let: str, name: str, _equals: str, value: tree.Node) -> tree.Node:
        return tree.Let(_new_name(name, span), value, span=span)

    def signature(self, span: Span, _open: str, parameters: tree.Arguments, _close: str) -> tree.Node:
        return replace(parameters, span=span)

    def define(self, span: Span, _define: str, name: str, parameters: Any, _equals: str, body: tree.Node) -> tree.Node:
        return tree.Define(_new_name(name, span), parameters, body, span=span)

    def measure(self, span: Span, _measure: str, name: str, _equals: str, body: tree.Node) -> tree.Node:
        return tree.Measure(_new_name(name, span), body, span=span)

    def uda(self, span: Span, _uda: str, name: str, parameters: Any, symmetric: str | None, *body: Any) -> tree.Node:
        support, strength = body
        if support is None:
            kind = Unfinished if strength is None else Error
            raise kind(f"{name} has no support", "add an indented line below the head: support >= 1%", span)
        if strength is None:
            raise Unfinished(f"{name} has no strength", "add an indented line: strength P(x | z) >= 0.8", span)
        return tree.Uda(_new_name(name, span), parameters, bool(symmetric), support, strength, span=span)

    def support(self, span: Span, _support: str, operator: str, bound: tree.Node) -> tree.Node:
        if _ascii(operator) not in (">=", ">"):
            raise Error("support must be bounded from below", "write support >= ...", span)
        return tree.Chain((tree.Name("support", span=span), bound), (_ascii(operator),), span=span)

    def set(self, span: Span, _set: str, options: tuple[tree.Option, ...]) -> tree.Node:
        return tree.Set(options, span=span)

    def assertion(self, span: Span, _assert: str, claim: tree.Node) -> tree.Node:
        return tree.Assert(claim, span=span)

    def save(self, span: Span, _save: str, value: tree.Node, _to: str, path: tree.Node) -> tree.Node:
        return tree.Save(value, path, span=span)

    def describe(self, span: Span, _describe: str, relation: tree.Node, *rest: Any) -> tree.Node:
        return tree.Describe(relation, rest[-1] or (), span=span)

    def plot(self, span: Span, _plot: str, value: tree.Node, *rest: Any) -> tree.Node:
        return tree.Plot(value, rest[-1], span=span)

    def explain(self, span: Span, _explain: str, value: tree.Node) -> tree.Node:
        return tree.Explain(value, span=span)

    def help(self, span: Span, _help: str, topic: str | None) -> tree.Node:
        return tree.Help(topic and str(topic), span=span)

    def include(self, span: Span, _include: str, path: tree.Node) -> tree.Node:
        return tree.Include(path, span=span)


def _ascii(operator: str) -> str:
    return _ASCII.get(operator, str(operator))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", str(text))


def _new_name(name: str, span: Span) -> str:
    if name in ("and", "or", "not", "is", "true", "false", "missing"):
        raise Error(f"{name} is a word of the language", "choose another name", span)
    return _composed(name)


def _fields(clauses: tuple[_Clause, ...] | list[_Clause]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for clause in clauses:
        if fields.keys() & clause.fields.keys():
            raise Error(f"{clause.word} is given twice", "join the two", clause.span)
        fields |= clause.fields
    return fields
