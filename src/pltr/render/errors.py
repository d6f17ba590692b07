"""An error as text: the cause, the place with a caret under it, and the likely mend."""

from pltr.errors import Error, Span
from pltr.render.screen import Screen, cells


def error_lines(error: Error, screen: Screen) -> list[str]:
    lines = screen.paragraph(f"error: {error.message}", "red", hanging="  ")
    lines += _place(error.span, screen) if error.span else []
    return lines + (screen.paragraph(f"hint: {error.hint}", "green", hanging="  ") if error.hint else [])


def _place(span: Span, screen: Screen) -> list[str]:
    line, start = span.line_text.replace("\t", " "), span.column - 1
    end = start + span.end - span.start
    room = screen.width - 4
    before, marked, after = map(screen.safe, (line[:start][-room:], line[start:end][:room], line[end:][:room]))
    if cells(before + marked + after) >= room:  # show the stretch around the caret
        before = before if cells(before) <= room // 2 else "..." + _fitting(before[::-1], room // 2 - 3)[::-1]
        rest = _fitting(marked + after, room - cells(before) - 3)
        marked, after = rest[: len(marked)], rest[len(marked) :] + "..." * (rest != marked + after)
    carets = " " * cells(before) + screen.styled("^" * max(cells(marked), 1), "red")
    where = screen.safe(f"{span.source.name}, line {span.line}, column {span.column}")
    return [f"  {screen.styled(where, 'dim')}", f"    {before}{marked}{after}", f"    {carets}"]


def _fitting(text: str, width: int) -> str:
    while text and cells(text) > width:
        text = text[:-1]
    return text
