"""Text that is still being typed, cut into the grammar's own tokens. Unlike the parser, this never gives up."""

import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from lark import Token, UnexpectedInput
from lark.lexer import PatternStr
from lark.parsers.lalr_interactive_parser import InteractiveParser

from pltr.syntax.parser import RESERVED_WORDS, grammar

OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")
KEYWORD, OPEN_QUOTE, STRAY = "KEYWORD", "OPEN_QUOTE", "STRAY"  # kinds beside the names of the grammar's terminals


class Lexeme(NamedTuple):
    kind: str
    text: str
    start: int


class Scan(NamedTuple):
    lexemes: list[Lexeme]  # all of the text, spaces and comments included
    statement: list[Lexeme]  # those of the last statement, without spaces and comments
    parser: InteractiveParser | None  # after that statement's last token; None if it holds a mistake


def scan(text: str) -> Scan:
    """A word is a keyword only where the grammar expects it, so a column `size` stays a name."""
    lexemes: list[Lexeme] = []
    statement: list[Lexeme] = []
    parser: InteractiveParser | None = grammar().parse_interactive()
    depth = 0
    for match in _any_token().finditer(text):
        kind, found = match.lastgroup or STRAY, match[0]
        if kind == "SPACE" and found.endswith("\n") and depth <= 0:
            statement, parser, depth = [], grammar().parse_interactive(), 0
        if kind not in ("SPACE", "COMMENT"):
            depth += (found in OPENING) - (found in CLOSING)
            terminal, parser = _fed(parser, found)
            is_expected = terminal not in (None, "NAME", "TOPIC")
            if kind == "NAME" and (is_expected or found in RESERVED_WORDS):
                kind = KEYWORD
            statement.append(Lexeme(kind, found, match.start()))
        lexemes.append(Lexeme(kind, found, match.start()))
    return Scan(lexemes, statement, parser)


def _fed(parser: InteractiveParser | None, text: str) -> tuple[str | None, InteractiveParser | None]:
    """The terminal that the parser takes this text as, and the parser if it can go on."""
    if parser is not None:
        choices = parser.choices()
        fitting = (name for name, pattern in _patterns().items() if name in choices and pattern.fullmatch(text))
        if terminal := next(fitting, None):
            with suppress(UnexpectedInput):
                parser.feed_token(Token(terminal, text))
                return terminal, parser
    return None, None


@cache
def keywords() -> dict[str, str]:
    """Each terminal that is a word, with that word."""
    words = {t.name: t.pattern.value for t in grammar().terminals if isinstance(t.pattern, PatternStr)}
    return {name: word for name, word in words.items() if word.isalpha()} | {"FIND": "find"}


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    """Keywords come first, as they outrank a name."""
    patterns = {name: re.compile(word) for name, word in keywords().items()}
    terminals = sorted(grammar().terminals, key=lambda terminal: (-terminal.priority, -terminal.pattern.max_width))
    return patterns | {t.name: re.compile(t.pattern.to_regexp()) for t in terminals if t.name not in patterns}


@cache
def _any_token() -> re.Pattern[str]:
    left_out = {*keywords(), "TOPIC"}  # the first are told from names later; the last would match anything
    groups = [f"(?P<{name}>{pattern.pattern})" for name, pattern in _patterns().items() if name not in left_out]
    return re.compile("|".join([*groups, f"(?P<{OPEN_QUOTE}>[\"'“`].*)", f"(?P<{STRAY}>.)"]), re.DOTALL)
