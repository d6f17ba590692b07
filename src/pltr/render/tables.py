"""Relations and the answers of a search as text. Only the rows that are shown are ever read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from pltr.render.cells import column_cells
from pltr.render.grid import GAP, Strip, blocks, fits, grid, grid_rows
from pltr.render.screen import Screen
from pltr.render.verdicts import joined
from pltr.results.table import Answers, Table
from pltr.tables.baskets import Baskets
from pltr.tables.column import Kind
from pltr.tables.relation import Relation
from pltr.tables.report import listed
from pltr.words import counted

SHORT_TABLE, HEAD = 40, 10  # a table of more rows than the first shows only the second
_LONGEST_DATUM = 300  # characters; a formula is never cut
_SAVED_WITH_ANSWERS = ["formula", "search"]
_MOST_BLOCKS = 2  # of a table of data; the columns beyond are only named


def table_lines(table: Table, screen: Screen) -> list[str]:
    relation = table.relation
    head = relation.take(slice(0, len(table) if table.whole or len(table) <= SHORT_TABLE else HEAD))
    if isinstance(head, Baskets):
        body, size = _baskets(head, screen), f"{counted(len(table), 'basket')} of {counted(len(head.items), 'item')}"
        unseen: list[str] = []
    else:
        body, unseen = _columns(table, head, screen)
        size = f"{counted(len(table), 'row')}, {counted(len(relation.names), 'column')}"
    footer = [] if table.whole else [f"{size}{f'; these are the first {len(head)}' * (len(head) < len(table))}."]
    footer += [f"Not shown: {listed(unseen, 12)}."] if unseen else []
    return joined([body, _remarks(footer, "dim", screen) + _remarks(table.notes, "", screen)])


def _columns(table: Table, head: Relation, screen: Screen) -> tuple[list[str], list[str]]:
    """The lines, and the columns that found no room in them."""
    unseen = _SAVED_WITH_ANSWERS if _is_saved_search(head) else []
    names = [name for name in head.names if name not in unseen]
    is_computed = table.whole or bool(table.relation.figures) or "formula" in head
    strips = _strips(head, names, table.relation.figures, "" if table.whole else "NA", screen)
    if not is_computed:
        strips = (strip._replace(texts=[_shortened(text, screen) for text in strip.texts]) for strip in strips)
        shown = list(islice(blocks([], strips, screen.width), _MOST_BLOCKS))
        return joined([grid(block, screen) for block in shown if block]), names[sum(map(len, shown)) :]
    every = list(strips)
    first = next(blocks([], every, screen.width))
    return joined(
        [grid(first, screen) if first else [], *_continued(_keys(first, screen), every[len(first) :], screen)]
    ), unseen


def _is_saved_search(head: Relation) -> bool:
    is_shaped_so = len(head.names) > 3 and head.names[-2:] == _SAVED_WITH_ANSWERS
    return is_shaped_so and all(str(text).startswith("find ") for text in head.column("search").to_list())


def _keys(strips: list[Strip], screen: Screen) -> list[Strip]:
    """The first column, and those texts after it that help to tell the rows apart."""

    def distinct(chosen: list[Strip]) -> int:
        return len(set(zip(*(strip.texts for strip in chosen), strict=True)))

    keys = strips[:1]
    for strip in strips[1:]:
        if (
            not strip.is_number
            and distinct([*keys, strip]) > distinct(keys)
            and fits([*keys, strip], screen.width // 2)
        ):
            keys.append(strip)
    return keys


def _continued(keys: list[Strip], strips: list[Strip], screen: Screen) -> list[list[str]]:
    """The columns that found no room, in further grids that each repeat the keys."""
    return [grid([*keys, *block], screen) for block in blocks(keys, strips, screen.width) if block]


def _strips(rows: Relation, names: Sequence[str], figures: frozenset[str], gap: str, screen: Screen) -> Iterator[Strip]:
    for name in names:
        column = rows.column(name)
        texts = column_cells(name, column, is_figure=name in figures, gap=gap)
        yield Strip(screen.safe(name), list(map(screen.safe, texts)), column.kind is Kind.NUMBER)


def _shortened(text: str, screen: Screen) -> str:
    excess = len(text) - _LONGEST_DATUM
    return text[:_LONGEST_DATUM] + screen.safe(f"… ({excess:,} more characters)") if excess > 30 else text


def _baskets(head: Baskets, screen: Screen) -> list[str]:
    contents = [head.entries[start:end] for start, end in zip(head.offsets, head.offsets[1:], strict=False)]
    texts = [_shortened(screen.safe(", ".join(head.items[item] for item in items)), screen) for items in contents]
    own = next(blocks([Strip("items", texts)], _strips(head, head.hidden, frozenset(), "NA", screen), screen.width))
    return grid([Strip("items", texts), *own], screen)


def _remarks(remarks: Sequence[str], style: str, screen: Screen) -> list[str]:
    return [line for remark in remarks for line in screen.paragraph(remark, style)]


def answer_lines(answers: Answers, screen: Screen) -> list[str]:
    rows = list(answers.first_screen())
    footer = []
    if len(rows) < len(answers):
        which = f"Showing {len(rows)} of {len(answers):,}"
        which += ", passing over those that mostly repeat an earlier one" * answers.passes_over(rows)
        footer.append(f"{which}. Add top k for the best k, or save them all.")
    body = _answers(answers, rows, screen) if rows else []
    remarks = _remarks(footer, "dim", screen) + _remarks(answers.notes, "yellow", screen)
    return joined([screen.paragraph(answers.summary, "bold"), body, remarks])


def _answers(answers: Answers, rows: list[int], screen: Screen) -> list[str]:
    relation, account = answers.relation, answers.account
    shown = relation.take(np.array(rows, np.intp))
    holes = [name for name in relation.names if name in account.holes]
    others = [name for name in relation.names if name not in holes]
    places = Strip("#", [str(row + 1) for row in rows], is_number=True)
    events = list(_strips(shown, holes, frozenset(), "", screen))
    figures = list(_strips(shown, others, relation.figures | frozenset(others), "", screen))
    if account.attribute_sets:
        headlines = [screen.safe(account.attribute_sets(row)) for row in rows]
        return _stacked(places, headlines, events + figures, screen)
    if fits([places, *events, *figures], screen.width):
        return grid([places, *events, *figures], screen)
    if account.form == "rule" and len(events) > 1:
        return _stacked(places, next(_strips(shown, ["formula"], frozenset(), "", screen)).texts, figures, screen)
    return _stacked(places, [_headline(events, row) for row in range(len(rows))], figures, screen)


def _headline(events: list[Strip], row: int) -> str:
    if len(events) == 1:
        return events[0].texts[row]
    return ";  ".join(f"{event.title}: {event.texts[row]}" for event in events if event.texts[row])


def _stacked(places: Strip, headlines: Sequence[str], figures: list[Strip], screen: Screen) -> list[str]:
    """Each answer on a line of its own, with its figures under it."""
    indent = " " * (places.width + GAP)
    inner = replace(screen, width=screen.width - len(indent))
    gap = GAP if fits(figures, inner.width) else 1
    first = next(blocks([], figures, inner.width, gap))
    heading, *rows = grid_rows(first, inner, gap) if first else [[]] * (len(headlines) + 1)
    lines = [indent + line for line in heading]
    for place, headline, row in zip(places.texts, headlines, rows, strict=True):
        lines += screen.paragraph(headline, "cyan", place.rjust(places.width).ljust(len(indent)), indent)
        lines += [indent + line for line in row]
    return joined([lines, *_continued([places], figures[len(first) :], screen)])
