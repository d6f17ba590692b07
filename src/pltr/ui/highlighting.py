"""The colours of a statement as it is typed."""

from pltr.ui.tokens import KEYWORD, OPEN_QUOTE, STRAY, scan

# The terminal's own palette, which its user has made readable on its background.
_STYLES = {
    KEYWORD: "bold ansiblue",
    "PREDICATE": "bold ansimagenta",
    "IMPLIES": "bold ansimagenta",
    "ARROW": "bold ansimagenta",
    "HOLE": "bold ansiyellow",
    "TEXT": "ansigreen",
    OPEN_QUOTE: "ansigreen",
    "NUMBER": "ansicyan",
    "COMMENT": "ansibrightblack",
    STRAY: "ansired",
}


def highlighted(text: str) -> list[list[tuple[str, str]]]:
    """For each line, its pieces as (style, text)."""
    lines: list[list[tuple[str, str]]] = [[]]
    for lexeme in scan(text).lexemes:
        first, *further = ((_STYLES.get(lexeme.kind, ""), piece) for piece in lexeme.text.split("\n"))
        lines[-1].append(first)
        lines += [[piece] for piece in further]
    return lines
