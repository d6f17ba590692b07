"""Reads the texts of answers back into searches and candidates."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from pltr.engine.chunks import Chunk, Filling, united
from pltr.engine.items.catalogue import Catalogue
from pltr.errors import Error
from pltr.plan.branches import Branch
from pltr.syntax import tree
from pltr.syntax.parser import parse
from pltr.tables.relation import Relation


def parsed(text: object, kind: type[tree.Node] = tree.Node) -> Any:
    try:
        [node] = parse(str(text))
    except Error, ValueError:
        node = None
    if text is None or not isinstance(node, kind):
        raise Error(f"the answers hold {text!r:.60}, which no search wrote", "confirm them as they were saved")
    return node


def as_candidates(branch: Branch, answers: Relation) -> tuple[Catalogue, Chunk]:
    """The items that the answers name, and the answers as candidates."""
    events: dict[str, list[Sequence[tree.Node]]] = {}
    for name, hole in branch.holes.items():
        if name not in answers:
            raise Error(f"the answers have lost their column {name}")
        texts = answers.column(name).to_list()
        items_of = {text: _items(text, is_attributes=hole.is_attributes) for text in set(texts)}
        events[name] = [items_of[text] for text in texts]
    listed = {name: list(dict.fromkeys(chain.from_iterable(each))) for name, each in events.items()}
    catalogue = Catalogue(branch, listed)
    fillings = {}
    for name, each in events.items():
        numbers = dict(zip(listed[name], catalogue.listed[name], strict=True))
        items = np.full((len(each), max(map(len, each))), -1, np.int32)
        for row, nodes in zip(items, each, strict=True):
            row[: len(nodes)] = [numbers[node] for node in nodes]
        fillings[name] = Filling.of(united(items))
    return catalogue, Chunk(fillings, len(answers))


def _items(text: object, *, is_attributes: bool) -> Sequence[tree.Node]:
    node = parsed(f"[{text}]" if is_attributes else f"({text})")
    is_several = is_attributes or (isinstance(node, tree.Logic) and node.operator == "and")
    return list(node.children) if is_several else [node]
