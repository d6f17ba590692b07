"""Text to syntax trees."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from lark import Lark, Token, UnexpectedInput
from lark.lark import PostLex

from pltr.errors import Error, Source
from pltr.syntax import tree
from pltr.syntax.builder import Builder
from pltr.syntax.slips import explain_slip
from pltr.syntax.statements import JOINER, Piece, Unfinished, split

STATEMENT_WORDS = frozenset(
    {"load", "let", "define", "measure", "uda", "set", "assert", "save", "describe", "plot", "explain", "help"}
    | {"include", "find"}
)
RESERVED_WORDS = frozenset({"and", "or", "not", "is", "true", "false"})


class _WholeWords(PostLex):
    """Lets every parser state lex a name, so that `order` is never read as `or` and `der`."""

    always_accept = ("NAME",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


@cache
def grammar() -> Lark:
    package = Path(__file__).parents[1]
    installed = package / "grammar" / "pltr.lark"
    path = installed if installed.exists() else package.parents[1] / "grammar" / "pltr.lark"
    return Lark(path.read_text("utf-8"), parser="lalr", postlex=_WholeWords(), keep_all_tokens=True)


def parse(source: Source | str) -> list[tree.Node]:
    """Every statement of a script."""
    source = Source(source) if isinstance(source, str) else source
    return [parse_piece(piece, source) for piece in split(source)]


def parse_piece(piece: Piece, source: Source) -> tree.Node:
    try:
        parsed = grammar().parse(piece.text)
    except UnexpectedInput as error:
        raise explain_slip(error, piece, source) from None
    return Builder(source, piece.start).build(parsed)


def is_complete(text: str) -> bool:
    """False if the last statement needs more text; a mistake is complete, so that it gets reported."""
    try:
        parse(text)
    except Error as error:
        return not isinstance(error, Unfinished)
    return True


def needs_quotes(name: str) -> bool:
    plain = _name_pattern().fullmatch(name) and JOINER not in name
    return not plain or name in RESERVED_WORDS or name in STATEMENT_WORDS


@cache
def _name_pattern() -> re.Pattern[str]:
    return re.compile(grammar().get_terminal("NAME").pattern.to_regexp())
