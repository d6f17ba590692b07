"""Turns the parser's complaint into the cause and the likely mend."""

import re

from lark import UnexpectedInput, UnexpectedToken

from pltr.errors import Error, Source, Span, nearest
from pltr.syntax.statements import Piece, Unfinished

_CLAUSES = ("with", "where", "keep", "show", "top", "by", "using", "given", "from", "except", "size", "arity")
_FORMS = {
    "load": 'load R from "file.csv"',
    "let": "let name = ...",
    "define": "define f(a, b) = ...",
    "measure": "measure name = f11 / f1x",
    "uda": "uda name(z -> x), then indented lines for support and strength",
    "set": "set alpha = 0.01",
    "save": 'save R to "file.csv"',
    "describe": "describe R by sex",
    "plot": 'plot FORMULA to "file.png"',
    "include": 'include "other.pltr"',
    "find": "find R(?c)[y] >* R(not ?c)[y]",
}
_HERE = "\0"
# Patterns over the statement with _HERE at the fault, and their mends. The first that fits is used.
_SLIPS = (
    (r"(<>|[<>=]) +\0[*⋆]", r"write \1* without a space"),
    (r"(?:\] *|\bR *)(<>|[<>=]) *([^\W\d]\w*) *\0[;\w]", r"a predicate needs its star: \1*\2"),
    (r"(<>|[<>=])[*⋆] +(\w+) *\0[;\w]", r"the predicate's name touches the star: \1*\2"),
    (r"([<>])=\0[*⋆]", r"write \1*; a test does not tell \1= from \1"),
    (r"!=\0[*⋆]", "write <>* for differs"),
    (r"==\0[*⋆]", "write =* for equivalent"),
    (r"[*⋆]\0([<>])", r"the star comes second: \1*"),
    (r"([<>=][*⋆]\w*)(?:\0[,:]| +[\d.]+ +\0)", r"δ follows a semicolon: \1;5"),
    (r"[<>=][*⋆].*\0(<>|[<>=])[*⋆]", "comparisons of relations do not chain; join two with and"),
    (r"(\w+) +\0between\b", r"write 20 <= \1 <= 30"),
    (r"\b(and|or) +\0[<>=!]", r"name the column again after \1"),
    (r"\bis +(not +)?in *\([^()]*\0,", "a set takes braces: {1, 2}"),
    (r"\bgiven +[^()]*\0(and\b|[<>=!])", "given takes columns with commas between; a condition takes parentheses"),
    (r"[<>=][*⋆].*\] *\0\|", "write or; for strata, write given"),
    (r"\0[‘’”„]", "a text takes straight quotes"),
    (r"\0[–—]", "write - for minus"),
    (r"\0% *\d", "there is no remainder; write x - k * floor(x / k)"),
    (r", *\0[)\]}]", "remove the last comma"),
    (r"^\s*(?:save|plot|let \w+ *=) *describe +\0", "run describe on a line of its own; its table is then called _"),
    (r"(?i)\0(adjust(ed|ing)?|control(l?ed|ling)?|stratif\w+) +(for|by|on)\b", "write given, as in given bins(age)"),
    (r"(?i)^\s*find\b.*\0(order|sort)(ed)? +by\b", "write by alone, as in top 5 by lift"),
    (r"(?i)^\s*find\b.*\0limit\b", "write top, as in top 5"),
    (r"^\s*(?:mean|median|sd|rows|count)\(.*\) +\0by\b", "for figures by group, write describe R by x"),
    (r"^[^()]*(?:\0->|-\0>|\0→)", "a rule is written z => x; -> belongs in the brackets of a uda"),
    (r"^[^()]*\0,[^()]*=>", "join the items of a rule with and"),
    (r"(?i)^\s*select\b", "rows are selected with R(condition), and columns with R[x, y]"),
    (r"<\0>(\w+)", r"write != for unequal, or <>*\1 for the test"),
    (r"<\0>", "write != for unequal, or <>* for the test"),
    (r"\0\||\|\0\|", "write or; | only means given, as in P(x | z)"),
    (r"&\0&", "write and"),
    (r"\0[!~]", "write not"),
    (r"\*\0\*", "write ^ for a power"),
    (r"=\0<", "write <="),
    (r"\0(AND|OR|IS)\b|\b(NOT) +\0", "keywords are in lower case"),
    (r"\0(not +)?in *[{(\[]", r"write is \1in {...}"),
    (r"\bis +(not +)?\0", r"write is \1missing, or is \1in {...}"),
    (r"\(find +\0", "a find inside an expression takes its own parentheses: rows((find ...))"),
    (r"^(?:load \w+ from|include|save .* to) +[^\"'“]*\0", "put the file's name in quotes"),
    (r"^\s*([^\W\d]\w*) *<-\0", r"write let \1 = ..."),
    (r"\0;\s*$", "a statement ends with its line; remove the ;"),
    (r"\0[%$]|\0\.\w", "a column is projected with brackets, as in R[bp]"),
    (r"\0\?(?!\w)", "a hole has a name, as in ?c"),
)


def explain_slip(error: UnexpectedInput, piece: Piece, source: Source) -> Error:
    text = piece.text.rstrip()
    first_word = re.match(r"\s*(\w*)", text)
    opening = first_word[1] if first_word else ""
    form = f"the form is {_FORMS[opening]}" if opening in _FORMS and opening != "find" else ""
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        if re.search(r"[<>=][*⋆]\w*(;\S+)?$", text):
            form = "a predicate needs a relation or a number on its right"
        end = piece.start + (error.token.end_pos or len(text))
        return Unfinished("the statement ends too early", form, Span(source, end, end + 1))
    at = error.pos_in_stream or 0
    token = re.match(r"\d*\.\d+|\w+|\"[^\"\n]*\"|.", text[at:], re.DOTALL)
    found = token[0] if token else ""
    span = Span(source, piece.start + at, piece.start + at + len(found))
    return Error(f"{found} is not expected here", _mend(text[:at], text[at:], found, opening) or form, span)


def _mend(before: str, after: str, found: str, opening: str) -> str:
    for pattern, mend in _SLIPS:
        if match := re.search(pattern, before[-200:] + _HERE + after[:200]):
            return match.expand(mend)
    if before.strip() == opening:
        if opening in _CLAUSES:
            return "indent a clause's line to continue the statement above it; at the prompt, use Alt+Enter"
        if opening not in _FORMS and (word := nearest(opening, [*_FORMS, "assert", "explain", "help"], 0.7)):
            return f"did you mean {word}?"
    if "\n" in before and not before.rpartition("\n")[2].strip():
        return "an indented line continues the statement above it"
    if found in _CLAUSES[:6]:
        return f"{found} belongs to a search, which starts with find"
    if opening == "find" and (word := nearest(found, _CLAUSES, 0.7)) and word != found:
        return f"did you mean {word}?"
    if re.search(r"[^\W\d] +$", before) and found[:1].isalpha() and (opening not in _FORMS or opening == "find"):
        return "a column name with spaces takes back-quotes, and a text takes quotes"
    return ""
