"""Row terms in words, for `explain`."""

from pltr.plan.binning import written_value
from pltr.plan.terms import (
    And,
    Apply,
    Choice,
    Compare,
    Const,
    Event,
    Falling,
    Field,
    Known,
    Member,
    Missing,
    Not,
    Or,
    PythonCall,
    RowRank,
    Term,
)
from pltr.syntax.printer import column, show


def spoken(term: Term) -> str:
    match term:
        case Field(name):
            return show(column(name))
        case Event(name):
            return f"?{name}"
        case Const(value):
            return show(written_value(term, value)) if value == value else "missing"
        case And(()) | Or(()):
            return "every row" if isinstance(term, And) else "no row"
        case And(parts) | Or(parts):
            return (" and " if isinstance(term, And) else " or ").join(map(_enclosed, parts))
        case Not(operand):
            return f"not {_enclosed(operand)}"
        case Known(operand) | Missing(operand):
            return f"{_enclosed(operand)} is {'known' if isinstance(term, Known) else 'missing'}"
        case Compare(operator, left, Const(value)) if value == value:
            return f"{spoken(left)} {operator} {show(written_value(left, value))}"
        case Compare(operator, left, right):
            return f"{spoken(left)} {operator} {spoken(right)}"
        case Member(operand, values):
            listed = ", ".join(show(written_value(operand, value)) for value in values)
            return f"{spoken(operand)} = {listed}" if len(values) == 1 else f"{spoken(operand)} is in {{{listed}}}"
        case Apply("+" | "-" | "*" | "/" | "^" as operator, (left, right)):
            return f"{_enclosed(left)} {operator} {_enclosed(right)}"
        case Falling(operand) | Apply("negate", (operand,)):
            return f"-{_enclosed(operand)}"
        case Apply(name, operands) | PythonCall(name, _, operands):
            return f"{name}({', '.join(map(spoken, operands))})"
        case Choice():
            return f"if({', '.join(map(spoken, term.children))})"
        case RowRank(operand):
            return f"rank({spoken(operand)})"
    return spoken(term.children[0])  # a recoding or a binning of it


def _enclosed(term: Term) -> str:
    is_compound = isinstance(term, And | Or) or (isinstance(term, Apply) and not term.operation.isidentifier())
    return f"({spoken(term)})" if is_compound else spoken(term)
