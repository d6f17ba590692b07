"""Cuts a script into statements, and checks its brackets and quotes on the way."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pltr.errors import Error, Source, Span

MAX_NESTING = 200
MAX_SCRIPT_CHARACTERS = 5_000_000
JOINER = "\u2063"  # stands for a bare space in a name; one character, so offsets hold

_CLOSER = {"(": ")", "[": "]", "{": "}"}
_LANDMARK = re.compile(
    r"""(?P<line>^[^\S\n]*(?=[^\s#]))|(?P<comment>\#[^\n]*)|(?P<open>[(\[{])|(?P<close>[)\]}])"""
    r"""|(?P<quoted>"[^"]*"|'[^']*'|“(?:[^”]|””)*+”|`[^`]*`)|(?P<quote>["'“`])""",
    re.MULTILINE,
)
_NAME = r"[^\W\d](?:\w|-(?=[^\W\d_])|\.(?=[^\W_]))*+"
_SEARCH = re.compile(r"\(\s*find\b")


def _spaced_name(keywords: str) -> re.Pattern[str]:
    word = rf"(?!(?:{keywords})(?![\w.-])){_NAME}"
    passed_over = rf"\bis +(?:not +)?(?:in|missing)\b|(?:[<>=][*⋆]|;-*|\?){_NAME}"
    return re.compile(rf"{passed_over}|(?<![\w.])({word}(?: ++(?!_){word})+)|{_NAME}")


_IN_SQUARE_BRACKETS = _spaced_name("and|or|not|is|true|false|as")
_IN_INNER_BRACKETS = _spaced_name("and|or|not|is|true|false|as|in|versus|given|for")


class Unfinished(Error):
    """A statement that more text could complete."""


class Piece(NamedTuple):
    """One statement's text as the parser reads it, and where it starts in its source."""

    text: str
    start: int


def too_long() -> Error:
    return Error(f"a script may have at most {MAX_SCRIPT_CHARACTERS:,} characters", "load data from a file")


def split(source: Source) -> Iterator[Piece]:
    text = source.text
    if len(text) > MAX_SCRIPT_CHARACTERS:
        raise too_long().at(Span(Source(text[:100], source.name), 0, 1))
    margin: int | None = None
    start, copied = 0, 0
    parts: list[str] = []
    opened: list[int] = []
    multiline_quote: int | None = None

    def fault(kind: type[Error], message: str, hint: str, at: int) -> Error:
        if multiline_quote is not None:  # then that is the likelier slip
            message, hint, at = "this quote is not closed on its line", "add the closing quote", multiline_quote
        return kind(message, hint, Span(source, at, at + 1))

    for mark in _LANDMARK.finditer(text):
        at, found = mark.start(), mark.group()
        plain = text[copied:at]
        parts.append(_join_words(plain, text, opened) if " " in plain else plain)
        copied = mark.end()
        match mark.lastgroup:
            case "line" if not opened and (margin is None or len(found) <= margin):
                if margin is not None:
                    yield Piece("".join(parts), start)
                margin, start, parts, multiline_quote = len(found), at, [], None
            case "quoted" if "\n" in found and multiline_quote is None:
                multiline_quote = at
            case "quote":
                raise fault(Error, "this quote is never closed", "add the closing quote", at)
            case "open":
                opened.append(at)
                if len(opened) > MAX_NESTING:
                    raise fault(Error, f"brackets nest at most {MAX_NESTING} deep", "name a part with let", at)
            case "close":
                if not opened:
                    raise fault(Error, f"this {found} closes nothing", "remove it, or open it earlier", at)
                if (wanted := _CLOSER[text[opened.pop()]]) != found:
                    raise fault(Error, f"a {wanted} is missing before this {found}", f"add the {wanted}", at)
        parts.append(found)
    if opened:
        bracket = text[opened[-1]]
        raise fault(Unfinished, f"this {bracket} is never closed", f"add a {_CLOSER[bracket]}", opened[-1])
    if margin is not None:
        yield Piece("".join(parts) + text[copied:], start)


def _join_words(plain: str, text: str, opened: list[int]) -> str:
    """Names may have bare spaces within square brackets, but for a search that stands there."""
    for at in reversed(opened):
        if _SEARCH.match(text, at):
            break
        if text[at] == "[":
            names = _IN_SQUARE_BRACKETS if at == opened[-1] else _IN_INNER_BRACKETS
            return names.sub(lambda match: match[1].replace(" ", JOINER) if match[1] else match[0], plain)
    return plain
