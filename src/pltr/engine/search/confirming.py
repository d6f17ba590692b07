"""Tests given answers again in other rows: `confirm`, and `holdout`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from pltr.engine.chunks import CHUNK_SIZE, Chunk, Filling, united
from pltr.engine.items.catalogue import Catalogue
from pltr.engine.kernels.support import telling_of_compilation
from pltr.engine.rows.summarising import Summariser
from pltr.engine.search.candidates import Candidates
from pltr.engine.search.collecting import Collector
from pltr.engine.search.finding import answers_of, find
from pltr.engine.sums.item_counter import ItemCounter
from pltr.errors import Error
from pltr.plan.binder import Binder
from pltr.plan.branches import Branch, Search
from pltr.plan.claims import holds_a_test
from pltr.plan.search import plan_search
from pltr.plan.terms import ALWAYS
from pltr.plan.values import View
from pltr.results import sentences
from pltr.results.table import Answers
from pltr.syntax import tree
from pltr.syntax.parser import parse
from pltr.syntax.printer import show
from pltr.tables.relation import Relation
from pltr.words import counted


def find_and_confirm(binder: Binder, summariser: Summariser, node: tree.Find) -> Answers:
    run, share = binder.host.run, binder.host.run.settings.holdout or 0
    halves: dict[Relation, tuple[Relation, Relation]] = {}

    def half(is_held_out: bool, name: str, view: View | None) -> View:
        view = view or binder.relation(tree.Name(name))
        if view.table not in halves:
            halves[view.table] = view.table.split(share, run.random())
        return replace(view, table=halves[view.table][is_held_out], result=None)

    found = find(binder.but(redirect=partial(half, False)), summariser, node)
    if not len(found):
        return found
    remark = (
        f"{sentences.percent(1 - share)} of the rows gave {counted(len(found), 'answer')} among "
        f"{counted(found.tested, 'candidate')}. "
        f"The figures are those of the {sentences.percent(share)} held out."
    )
    return _confirmed(binder.but(redirect=partial(half, True)), found.relation, lambda node: node, remark).of_holdout(
        share
    )


def confirm(binder: Binder, answers: Relation, other: tree.Node) -> Answers:
    view, names, written = binder.relation(other), set[str](), binder.spelled(other, alone=True)

    def redirect(name: str, _view: View | None) -> View:
        names.add(name)
        if len(names) > 1:
            raise Error(
                f"these answers are about {' and '.join(sorted(names))}", "confirm takes answers about one table"
            )
        return view

    def renamed(node: tree.Node) -> tree.Node:
        return (
            written
            if isinstance(node, tree.Name) and not node.quoted and node.name in names
            else node.map_children(renamed)
        )

    return _confirmed(
        binder.but(redirect=redirect), answers, renamed, f"Only those confirmed in {show(other)} are listed."
    )


def _confirmed(binder: Binder, answers: Relation, renamed: Callable[[tree.Node], tree.Node], remark: str) -> Answers:
    if "search" not in answers or not len(answers):
        hint = "it takes the answers of find with all their columns, as found or as saved; to_pandas() drops two"
        raise Error(
            "confirm has no answers to test" if "search" in answers else "these are no answers of a search", hint
        )
    run, texts = binder.host.run, np.array(answers.column("search").to_list(), object)
    if run.settings.correction == "permutation":
        run = run.using({"correction": "holm"})  # the family is no longer one that shuffles could rebuild
    binder = binder.but(lenient=True, locals={})
    groups = {text: answers.take(np.flatnonzero(texts == text)) for text in dict.fromkeys(texts)}
    searches = [plan_search(binder, _parsed(text, tree.Find), confirming=True) for text in groups]
    branches = [search.branches[0] for search in searches]
    holes = list(takewhile(lambda name: name not in branches[0].figures, answers.names))
    collector = Collector(Search(branches, holes, (), False, None), run)
    summariser = Summariser(run)
    with telling_of_compilation(run.listener):
        for branch, rows in zip(branches, groups.values(), strict=True):
            branch.columns = {name: str(text) for name in holes if (text := rows.column(name).to_list()[0]) is not None}
            branch.template, branch.again = renamed(branch.template), renamed(branch.again)
            branch.blind = branch.blind if holds_a_test(branch.claim) else ALWAYS  # a floor is for finding
            branch.own_floors = None
            catalogue, chunk = _given(branch, rows)
            makers = (partial(lambda piece: piece, piece) for piece in chunk.pieces(CHUNK_SIZE))
            collector.scan(Candidates(branch, ItemCounter(catalogue, summariser)), makers, family=len(rows))
        return answers_of(collector, None, [remark])


def _parsed(text: object, kind: type[tree.Node] = tree.Node) -> Any:
    try:
        [node] = parse(str(text))
    except (Error, ValueError):
        node = None
    if text is None or not isinstance(node, kind):
        raise Error(f"the answers hold {text!r:.60}, which no search wrote", "confirm them as they were saved")
    return node


def _given(branch: Branch, answers: Relation) -> tuple[Catalogue, Chunk]:
    """The items that the answers name, and the answers as candidates."""
    events: dict[str, list[Sequence[tree.Node]]] = {}
    for name, hole in branch.holes.items():
        if name not in answers:
            raise Error(f"the answers have lost their column {name}")
        texts = answers.column(name).to_list()
        parsed = {text: _items(text, is_attributes=hole.is_attributes) for text in set(texts)}
        events[name] = [parsed[text] for text in texts]
    listed = {name: list(_distinct_items(each)) for name, each in events.items()}
    catalogue, fillings = Catalogue(branch, listed), {}
    for name, each in events.items():
        numbers = dict(zip(listed[name], catalogue.listed[name], strict=True))
        items = np.full((len(each), max(map(len, each))), -1, np.int32)
        for row, nodes in zip(items, each, strict=True):
            row[: len(nodes)] = [numbers[node] for node in nodes]
        fillings[name] = Filling.of(united(items))
    return catalogue, Chunk(fillings, len(answers))


def _items(text: object, *, is_attributes: bool) -> Sequence[tree.Node]:
    node = _parsed(f"[{text}]" if is_attributes else f"({text})")
    return (
        list(node.children()) if is_attributes or (isinstance(node, tree.Logic) and node.operator == "and") else [node]
    )


def _distinct_items(events: Iterable[Sequence[tree.Node]]) -> Iterable[tree.Node]:
    return dict.fromkeys(node for event in events for node in event)
