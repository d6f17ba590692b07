"""Type rules of arithmetic and of plain comparisons."""

import re
import unicodedata
from datetime import datetime, timedelta
from itertools import pairwise

from pltr.errors import Error, suggest
from pltr.plan import names, relations
from pltr.plan.terms import (
    ALWAYS,
    GAP,
    NEVER,
    Apply,
    Compare,
    Const,
    Known,
    Member,
    Missing,
    Not,
    Recode,
    Term,
    apply,
    conjoin,
    fields_of,
)
from pltr.plan.values import Collection, View, described
from pltr.syntax import tree
from pltr.syntax.printer import show
from pltr.tables.column import DATE, ColumnType, Kind
from pltr.words import quote
lazy from pltr.plan.binder import Binder

EPOCH = datetime(1970, 1, 1)
MICROSECONDS_A_DAY = 86_400_000_000
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_CATEGORIES = (Kind.CATEGORY, Kind.ORDERED)


def as_number(binder: Binder, term: Term, node: tree.Node) -> Term:
    """A condition counts as 0 or 1."""
    kind = term.type.kind
    if kind is Kind.NUMBER:
        return term
    if kind is Kind.BOOLEAN:
        return Recode(term, (0, 1))
    raise not_a_number(term, show(binder.spelled(node))).at(node.span)


def check_doubt(*terms: Term) -> None:
    """A column that was nearly numbers or dates says why it is not."""
    for term in terms:
        if doubt := term.type.doubt:
            raise Error(doubt.message, doubt.hint)


def not_a_number(term: Term, label: str) -> Error:
    if doubt := term.type.doubt:
        return Error(doubt.message, doubt.hint)
    hint = f"compare it with a text, as in {label} = {quote(term.type.labels[0])}" if len(term.type.levels) else ""
    return Error(f"{label} is {described(term)}, not a number", hint)


def as_ordinal(binder: Binder, term: Term, node: tree.Node) -> Term:
    """Numbers that keep the order of a number, a date or an ordered category."""
    if term.type.kind is Kind.ORDERED:
        return Recode(term, tuple(range(len(term.type.levels))))
    return term if term.type.kind is Kind.DATE else as_number(binder, term, node)


def negative(term: Term) -> Term:
    return Const(-term.value) if isinstance(term, Const) else apply("negate", term)


def arithmetic(binder: Binder, node: tree.Binary) -> Term:
    operator, sides = node.operator, (node.left, node.right)
    left, right = (_date_or_term(binder, side) for side in sides)
    if right.type.kind is Kind.DATE:
        check_doubt(left)
    if left.type.kind is Kind.DATE and operator in "+-":  # dates count in days
        if right.type.kind is Kind.DATE and operator == "-":
            return apply("/", apply("-", left, right), MICROSECONDS_A_DAY)
        step = apply("*", as_number(binder, right, node.right), MICROSECONDS_A_DAY)
        return Apply(operator, (left, step), of_type=DATE)
    return apply(operator, as_number(binder, left, node.left), as_number(binder, right, node.right))


def _date_or_term(binder: Binder, node: tree.Node) -> Term:
    value = _operand(binder, node, None)
    if not isinstance(value, str):
        return value
    if not re.match(r"\d{4}-", value):
        raise binder.mismatch(node, value, "a number or an ISO date")
    return Const(microseconds(value), of_type=DATE)


def chain(binder: Binder, node: tree.Chain) -> Term:
    operands: list[tuple[Term | str, tree.Node]] = []
    for operand in node.operands:
        operands.append((_operand(binder, operand, operands[-1][0] if operands else None), operand))
    links = zip(node.operators, pairwise(operands), strict=True)
    return conjoin(*(_compare(binder, operator, *left, *right) for operator, (left, right) in links))


def _operand(binder: Binder, node: tree.Node, beside: Term | str | None) -> Term | str:
    try:
        value = binder.bind(node)
    except Error as error:
        if isinstance(node, tree.Name) and isinstance(beside, Term) and binder.rows and node.name not in binder.rows:
            raise (names.unquoted_category(beside, node.name) or error).at(node.span) from None
        raise
    if isinstance(value, View):
        return relations.only_cell(binder, value, node)
    if not isinstance(value, Term | str):
        raise binder.mismatch(node, value, "a value")
    return value


def _compare(
    binder: Binder, operator: str, left: Term | str, left_node: tree.Node, right: Term | str, right_node: tree.Node
) -> Term:
    if isinstance(left, str):
        if isinstance(right, Term):
            return _compare(binder, MIRRORED[operator], right, right_node, left, left_node)
        left = relations.text_constant(left)
    if GAP in (left, right) and binder.rows:
        raise Error("nothing equals a gap", "write is missing, or is not missing")
    label = show(binder.spelled(left_node))
    if isinstance(right, str):
        try:
            return _compare_with_text(binder, operator, left, label, right)
        except Error as error:
            raise error.at(right_node.span) from None
    kinds = left.type.kind, right.type.kind
    if operator not in ("=", "!=") or Kind.DATE in kinds:
        check_doubt(left, right)
    if all(kind in _CATEGORIES for kind in kinds):
        if operator not in ("=", "!=") and (Kind.CATEGORY in kinds or left.type.labels != right.type.labels):
            raise Error(f"{label} and {show(right_node)} have no common order", "give them one with ordered(...)")
        _, (left, right) = on_common_levels(left, right)
        codes = tuple(range(len(left.type.levels)))
        left, right = Recode(left, codes), Recode(right, codes)
    elif kinds[0] is Kind.BOOLEAN and right in (ALWAYS, NEVER) and operator in ("=", "!="):
        return left if (right == ALWAYS) == (operator == "=") else Not(left)
    elif kinds != (Kind.DATE, Kind.DATE):
        if Kind.DATE in kinds:
            date = left_node if kinds[0] is Kind.DATE else right_node
            hint = 'compare it with ISO text in quotes, such as "2024-02-01", or take its year(...)'
            raise Error(f"{show(binder.spelled(date))} is a date", hint, date.span)
        left, right = as_number(binder, left, left_node), as_number(binder, right, right_node)
    is_exact = kinds[0] is Kind.DATE or (binder.rows is not None and not _reads_figures(binder.rows, left, right))
    return Compare(operator, left, right, exact=is_exact)


def _reads_figures(view: View, *terms: Term) -> bool:
    """Whether a side reads a computed column of answers, whose thresholds are as exact as they were in the search."""
    return bool(view.table.figures) and not view.table.figures.isdisjoint(fields_of(terms))


def _compare_with_text(binder: Binder, operator: str, term: Term, label: str, text: str) -> Term:
    kind = term.type.kind
    if kind is Kind.DATE:
        return Compare(operator, term, Const(microseconds(text)), exact=True)
    if operator in ("=", "!="):
        equal = Member(term, _codes(binder, term, label, text))
        return equal if operator == "=" else Not(equal)
    if kind is not Kind.ORDERED:
        check_doubt(term)
        if kind is Kind.NUMBER:
            _codes(binder, term, label, text)
        raise Error(f"{label} has no order", f'give it one with ordered({label}, "low", "high")')
    codes = _codes(binder, term, label, text)
    positions = Recode(term, tuple(range(len(term.type.levels))))
    return Compare(operator, positions, Const(codes[0]) if codes else GAP, exact=True)


def _codes(binder: Binder, term: Term, label: str, text: str) -> tuple[int, ...]:
    kind, labels = term.type.kind, term.type.labels
    if kind is Kind.NUMBER and binder.rows and not len(binder.rows.table):
        raise Error(f"{binder.rows.name} has no rows, so {label} holds no text", "its file may hold only the header")
    if kind is Kind.NUMBER:
        raise Error(f"{label} is a number, and {quote(text)} is a text", "write a number without quotes")
    if kind is Kind.BOOLEAN:
        labels, text = [level.casefold() for level in labels], text.casefold()
    elif text not in labels:
        labels = [unicodedata.normalize("NFC", level) for level in labels]
    if text in labels:
        return (labels.index(text),)
    if term.type.closed and not binder.lenient:
        if re.match(r"\d{4}-\d\d-", text):
            check_doubt(term)
        levels = map(quote, term.type.labels)
        raise Error(f"{label} has no category {quote(text)}", suggest(quote(text), levels, "categories"))
    return ()


def microseconds(text: str) -> int:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise Error(f"{quote(text)} is no ISO date", 'write it as "2024-02-01" or "2024-02-01 13:30"') from None
    return (moment.replace(tzinfo=None) - EPOCH) // timedelta(microseconds=1)  # as in columns, no offset is applied


def moment_of(value: float) -> datetime:
    try:
        return EPOCH + timedelta(microseconds=value)
    except OverflowError:
        raise Error("this date lies outside the years 1 to 9999", "a number added to a date counts days") from None


def iso_text(value: float) -> str:
    return moment_of(value).isoformat(" ").removesuffix(" 00:00:00")


def on_common_levels(*terms: Term) -> tuple[ColumnType, list[Term]]:
    if all(term.type.labels == terms[0].type.labels for term in terms):
        return terms[0].type, list(terms)
    codes = {label: code for code, label in enumerate(dict.fromkeys(x for t in terms for x in t.type.labels))}
    common = ColumnType(Kind.CATEGORY, tuple(codes))
    return common, [Recode(term, tuple(codes[x] for x in term.type.labels), of_type=common) for term in terms]


def membership(binder: Binder, node: tree.Membership) -> Term:
    term, label = binder.term(node.operand), show(binder.spelled(node.operand))
    if isinstance(node.members, tree.Collection):
        members = [_operand(binder, member, term) for member in node.members.members]
    elif isinstance(named := binder.bind(node.members), Collection):
        members = list(named.members)
    else:
        raise binder.mismatch(node.members, named, "a set such as {1, 2}")
    values: list[float] = []
    for i, member in enumerate(members):
        if isinstance(member, str):
            try:
                values += [microseconds(member)] if term.type.kind is Kind.DATE else _codes(binder, term, label, member)
            except Error as error:
                written = node.members.members[i] if isinstance(node.members, tree.Collection) else node.members
                raise error.at(written.span) from None
        elif isinstance(member, Const) and member.type.kind is term.type.kind is Kind.DATE:
            values.append(member.value)
        elif term.type.kind not in (Kind.NUMBER, Kind.BOOLEAN):
            raise not_a_number(term, label)
        elif member in (ALWAYS, NEVER):
            values.append(int(member == ALWAYS))
        elif isinstance(member, Const) and member != GAP and member.type.kind is Kind.NUMBER:
            values.append(member.value)
        else:
            raise Error("a set holds plain numbers or texts", "for gaps, write is missing", node.members.span)
    inside = Member(term, tuple(values))
    return Not(inside) if node.negated else inside


def is_missing(binder: Binder, node: tree.IsMissing) -> Term:
    is_hole = isinstance(binder.unwrapped(node.operand)[1], tree.Hole)
    term = binder.condition(node.operand) if is_hole else binder.term(node.operand)
    if is_hole:
        return Known(term) if node.negated else Not(Known(term))
    return Not(Missing(term)) if node.negated else Missing(term)
