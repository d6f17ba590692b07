"""Columns of text, laid out to fit the screen. Nothing here cuts a cell: long ones wrap."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from pltr.render.screen import Screen, cells, padded, wrapped

GAP = 2
_LEAST_WRAPPED = 28  # a text column that is narrower is hard to read


class Strip(NamedTuple):
    """One column. Its texts are already safe."""

    title: str
    texts: Sequence[str]
    is_number: bool = False

    @property
    def width(self) -> int:
        return max(map(cells, [self.title, *self.texts]))

    @property
    def least_width(self) -> int:
        return self.width if self.is_number else min(self.width, _LEAST_WRAPPED)


def fits(strips: Sequence[Strip], width: int, gap: int = GAP) -> bool:
    return sum(strip.least_width + gap for strip in strips) - gap <= width


def blocks(keys: Sequence[Strip], strips: Iterable[Strip], width: int, gap: int = GAP) -> Iterator[list[Strip]]:
    """The strips in runs that each fit beside the keys. There is always at least one."""
    block: list[Strip] = []
    for strip in strips:
        if block and not fits([*keys, *block, strip], width, gap):
            yield block
            block = []
        block.append(strip)
    yield block


def grid(strips: Sequence[Strip], screen: Screen, gap: int = GAP) -> list[str]:
    return [line for row in grid_rows(strips, screen, gap) for line in row]


def grid_rows(strips: Sequence[Strip], screen: Screen, gap: int = GAP) -> list[list[str]]:
    """The lines of the heading, and then those of each row."""
    widths = _widths(strips, screen.width - gap * (len(strips) - 1))

    def lines(texts: Sequence[str]) -> list[str]:
        parts = [wrapped(text, width) for text, width in zip(texts, widths, strict=True)]
        return [
            (" " * gap)
            .join(padded(text, width, right=s.is_number) for text, width, s in zip(line, widths, strips, strict=True))
            .rstrip()
            for line in zip_longest(*parts, fillvalue="")
        ]

    heading = [screen.styled(line, "bold") for line in lines([strip.title for strip in strips]) if line]
    rule = screen.styled((" " * gap).join(screen.safe("─") * width for width in widths), "dim")
    rows = zip(*(strip.texts for strip in strips), strict=True)
    return [[*heading, rule] if heading else [], *map(lines, rows)]


def _widths(strips: Sequence[Strip], room: int) -> list[int]:
    """The widest text columns give way first, and numbers only on a screen too narrow for anything else."""
    widths = [min(strip.width, room) for strip in strips]
    for giving in [i for i, strip in enumerate(strips) if not strip.is_number], range(len(strips)):
        while giving and sum(widths) > room and widths[widest := max(giving, key=widths.__getitem__)] > 6:
            widths[widest] -= 1
    return widths


def labelled(rows: Sequence[tuple[str, str]], screen: Screen, indent: str = "  ") -> list[str]:
    """Each text beside its label, or under it if the labels are long."""
    labels = [screen.safe(label) for label, _ in rows]
    width = max((size for size in map(cells, labels) if size <= screen.width // 3), default=0) + GAP
    lines, margin = [], indent + " " * width
    for label, (_, text) in zip(labels, rows, strict=True):
        body = screen.paragraph(text, indent=margin)
        if cells(label) + GAP > width:
            lines += screen.paragraph(label, "cyan", indent) + body * bool(text)
        else:
            lines += [
                (indent + screen.styled(padded(label, width), "cyan") + body[0][len(margin) :]).rstrip(),
                *body[1:],
            ]
    return lines
