"""Answers as a relation. Their text is made by column, when it is first read."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from pltr.arrays import Ints
from pltr.engine.chunks import Chunk, Filling, distinct, sizes_of, united
from pltr.engine.items.catalogue import Catalogue
from pltr.engine.rows.evaluator import as_column
from pltr.engine.search.candidates import Candidates
from pltr.engine.search.found import Found, Ranking
from pltr.plan.branches import Search
from pltr.plan.terms import Term, is_whole
from pltr.results.formulas import tidied
from pltr.syntax import tree
from pltr.syntax.printer import show
from pltr.tables.buffers import encode, from_numpy, from_texts, scalar, spread
from pltr.tables.column import Column, ColumnType, Kind
from pltr.tables.frames import frame_of
from pltr.tables.relation import Relation

type Texts = tuple[Ints, pa.Array]  # codes, and the texts that they stand for
HIDDEN = ("formula", "search")


class _Answers(Relation):
    def __init__(self, makers: dict[str, Callable[[], Column]], n_rows: int, hidden: list[str]) -> None:
        super().__init__(makers, n_rows, hidden=hidden)
        self._makers = makers

    def to_pandas(self) -> pd.DataFrame:
        """Of columns that are made for it, and so need no copy."""
        return frame_of({name: self._makers[name] for name in self.names}, len(self))


def answers_relation(search: Search, ranking: Ranking) -> Relation:
    """The ranking's order must hold each of its answers."""
    columns: dict[str, Callable[[], Column]]
    columns = {name: partial(_text_column, partial(_hole, name), ranking) for name in search.holes}
    figures = {name: term for branch in search.branches for name, term in branch.figures.items()}
    columns |= {name: partial(_figure_column, name, term, ranking) for name, term in figures.items()}
    hidden = [name for name in HIDDEN if name not in columns]
    makers = {"formula": lambda part: formulas(part.source, part.chunk), "search": _search}
    columns |= {name: partial(_text_column, makers[name], ranking) for name in hidden}
    relation = _Answers(columns, len(ranking.order), hidden)
    relation.figures = frozenset(figures)
    return relation


def _figure_column(name: str, term: Term, ranking: Ranking) -> Column:
    parts, order = ranking
    pieces = [piece for part in parts for piece in part.figures.get(name) or [np.full(part.chunk.size, np.nan)]]
    is_integer = is_whole(term) and all(
        piece.min(initial=0) > -(2**63) and piece.max(initial=0) < 2**63 for piece in pieces
    )
    dtype = pieces[0].dtype if pieces else float
    values = np.concatenate([np.zeros(0), *pieces], dtype=np.int64 if is_integer else dtype, casting="unsafe")
    return as_column(term, values.take(order, mode="wrap"))


def _text_column(make: Callable[[Found], Texts], ranking: Ranking) -> Column:
    parts: list[Texts] = [make(part) for part in ranking.parts] or [(np.zeros(0, np.int32), from_texts([]))]
    codes, levels = parts[0]
    if len(parts) > 1:
        starts = np.cumsum([0, *(len(texts) for _, texts in parts)])
        merged, levels = encode(pa.concat_arrays([texts for _, texts in parts]))
        codes = np.concatenate([spread(merged[start:], own) for (own, _), start in zip(parts, starts, strict=False)])
    return Column(ColumnType(Kind.CATEGORY, levels, closed=False), codes.take(ranking.order, mode="wrap"))


def _constant(text: str | None, size: int) -> Texts:
    return np.full(size, -1 if text is None else 0, np.int32), from_texts([text or ""])


def _search(part: Found) -> Texts:
    return _constant(show(part.source.branch.again), part.chunk.size)


def _hole(name: str, part: Found) -> Texts:
    branch = part.source.branch
    if name not in branch.holes:
        return _constant(branch.columns.get(name), part.chunk.size)
    return event_texts(part.chunk.fillings[name], part.source.catalogue, is_attributes=branch.holes[name].is_attributes)


def event_texts(filling: Filling, catalogue: Catalogue, *, is_attributes: bool) -> Texts:
    if filling.events.reused:
        is_used = np.zeros(len(filling.events.items), bool)
        ids = filling.ids.astype(np.intp)  # narrower numbers index twice as slowly
        is_used[ids] = True
        items = filling.events.items.compress(is_used, axis=0)
        codes = (is_used.cumsum(dtype=np.int32) - 1).take(ids)
    else:
        items = filling.items
        firsts, codes = distinct(items)
        items = items.take(firsts, axis=0)
    is_used = np.zeros(catalogue.size + 1, bool)
    is_used[items.astype(np.intp)] = True
    used = np.flatnonzero(is_used[:-1])
    used = used[np.argsort(catalogue.reading_order[used])]
    places = np.full(catalogue.size + 1, -1, np.int32)
    places[used] = np.arange(len(used))
    items = united(places.take(items))
    labels = from_texts(map(catalogue.label, used.tolist())).take(from_numpy(items.compress(items.ravel() >= 0)))
    events = pa.LargeListArray.from_arrays(from_numpy(np.append(0, sizes_of(items).cumsum())), labels)
    return codes.astype(np.int32, copy=False), pc.binary_join(events, scalar(", " if is_attributes else " and "))


def formulas(source: Candidates, chunk: Chunk) -> Texts:
    """Those whose events need the same parentheses share a template."""
    branch, names = source.branch, list(chunk.fillings)
    if not names:
        return _constant(show(branch.template), chunk.size)
    texts = [
        event_texts(chunk.fillings[name], source.catalogue, is_attributes=branch.holes[name].is_attributes)
        for name in names
    ]
    are_several = np.column_stack([sizes_of(chunk.fillings[name].items) > 1 for name in names])
    firsts, shapes = distinct(are_several.astype(np.int32))
    parts = []
    for shape, first in enumerate(firsts):
        rows = np.flatnonzero(shapes == shape)
        marks = {
            name: _mark(i, branch.holes[name].is_attributes, are_several[first, i]) for i, name in enumerate(names)
        }
        pieces = re.split(r"\0(\d+)\0(?: and \0\1\0)?", show(_marked(branch.template, marks)).replace("not \1", ""))
        columns = [texts[int(piece)] if i % 2 else piece for i, piece in enumerate(pieces)]
        joined = (scalar(c) if isinstance(c, str) else c[1].take(from_numpy(c[0][rows])) for c in columns)
        parts.append(pc.binary_join_element_wise(*joined, scalar("")))
    codes = np.empty(chunk.size, np.int32)
    codes[np.argsort(shapes, kind="stable")] = np.arange(chunk.size)
    return codes, tidied(pa.concat_arrays(parts), (events for _, events in texts))


def _mark(number: int, is_attributes: bool, is_several: bool) -> tree.Node:
    """A node that the printer puts in parentheses wherever it would put the event."""
    mark = f"\0{number}\0"
    if is_attributes:
        return tree.Name(mark)
    return tree.Logic("and", (tree.Name(mark),) * 2) if is_several else tree.Unary("not", tree.Name(f"\1{mark}"))


def _marked(node: tree.Node, marks: Mapping[str, tree.Node]) -> tree.Node:
    if isinstance(node, tree.Hole):
        return marks[node.name]
    node = node.map_children(lambda child: _marked(child, marks))
    if isinstance(node, tree.Logic) and node.operator == "and":
        inner: Sequence[tree.Nodes] = [
            p.parts if isinstance(p, tree.Logic) and p in marks.values() else (p,) for p in node.parts
        ]
        return replace(node, parts=tuple(part for parts in inner for part in parts))
    return node
