"""Numbers the items of a search: first the items of baskets, rarest first, then the others by column and value."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, groupby, islice
from typing import NamedTuple

import numpy as np

from pltr.arrays import Ints, Mask
from pltr.engine.items.choosing import Chooser
from pltr.engine.items.item import Facet, Item, condition_facet
from pltr.errors import Error
from pltr.garbage import without_collecting
from pltr.plan.binder import Findings
from pltr.plan.branches import Branch, Hole
from pltr.plan.terms import NEVER, Term
from pltr.plan.values import View
from pltr.syntax import tree
from pltr.syntax.parser import needs_quotes
from pltr.syntax.printer import Level, show
from pltr.tables.baskets import Baskets
from pltr.tables.relation import Relation
from pltr.words import quote


class Layout(NamedTuple):
    """Where the items lie in one table. After the items themselves comes, for each facet, the item "it is known"."""

    facets: tuple[Facet, ...]
    ranges: Ints  # for each item: its facet (or -1), first level and last level, from 1
    basket_items: Ints  # for each item of baskets: its number in this table, or -1

    @property
    def terms(self) -> list[Term]:
        return [facet.term for facet in self.facets]


class Catalogue:
    def __init__(self, branch: Branch, listed: Mapping[str, Sequence[tree.Node]] | None = None) -> None:
        """With `listed`, the items of each hole are just these conditions."""
        self.binder, self.holes = branch.binder, branch.holes
        self._baskets: Baskets | None = None
        in_baskets: dict[str, Mask] = {}
        others: dict[str, list[Item]] = {}
        for name, hole in branch.holes.items():
            chooser = Chooser(branch, hole)
            with without_collecting():
                others[name] = chooser.listed(listed[name]) if listed else chooser.chosen()
            if chooser.in_baskets is not None:
                if self._baskets not in (None, hole.searched.table):
                    raise Error("the holes of one search cannot range over the items of two tables of baskets")
                self._baskets, in_baskets[name] = chooser.baskets, chooser.in_baskets
        self.basket_items = np.zeros(0, np.intp)
        if self._baskets is not None:
            used = np.flatnonzero(np.logical_or.reduce(list(in_baskets.values())))
            self.basket_items = used[np.argsort(self._baskets.item_counts[used], kind="stable")]
        places = {
            name: i for hole in branch.holes.values() if others[hole.name] for i, name in _positions(hole.searched)
        }
        self.items, numbers = _merged(list(chain.from_iterable(others.values())), places)
        self.size = len(self.basket_items) + len(self.items)
        each = iter((numbers + len(self.basket_items)).tolist())
        self.listed = {name: list(islice(each, len(items))) for name, items in others.items()}
        self.allowed = {name: np.zeros(self.size, bool) for name in branch.holes}
        for name, allowed in self.allowed.items():
            allowed[self.listed[name]] = True
            allowed[: len(self.basket_items)] = in_baskets[name][self.basket_items] if name in in_baskets else False

    def item(self, number: int) -> Item:
        if number >= len(self.basket_items):
            return self.items[number - len(self.basket_items)]
        name = self._basket_name(number)
        return Item(tree.Name(name, self._needs_quotes(name)), frozenset([name]))

    def label(self, number: int) -> str:
        if number < len(self.basket_items):  # there may be very many
            name = self._basket_name(number)
            return quote(name, "`") if self._needs_quotes(name) else name
        item = self.item(number)
        return show(item.node, Level.RULE if item.attribute else Level.NOT)

    def _basket_name(self, number: int) -> str:
        assert self._baskets is not None
        name: str = self._baskets.items[self.basket_items[number]]
        return name

    def _needs_quotes(self, name: str) -> bool:
        return needs_quotes(name) or self.binder.scope.get(name) is not None

    @cached_property
    def reading_order(self) -> Ints:
        """Keys that put an event's items in the order of the table's columns."""
        after = self.basket_items.max(initial=0) + 1
        return np.concatenate([self.basket_items, after + np.arange(len(self.items))]).astype(np.int32)

    @cached_property
    def columns(self) -> Ints:
        """For each item, and last for the padding, the columns that it reads, padded with -1."""
        n_baskets = len(self.basket_items)
        numbers: dict[str, int] = {}
        if self._baskets is not None and self.items:
            numbers = {self._baskets.items[number]: i for i, number in enumerate(self.basket_items.tolist())}
        reads = (item.columns or {show(item.node)} for item in self.items)
        runs = [(sorted(names), len(list(run))) for names, run in groupby(reads)]
        matrix = np.full((self.size + 1, max((len(names) for names, _ in runs), default=1)), -1, np.int32)
        matrix[:n_baskets, 0] = np.arange(n_baskets)
        start = n_baskets
        for names, size in runs:
            matrix[start : start + size, : len(names)] = [numbers.setdefault(name, len(numbers)) for name in names]
            start += size
        return matrix

    @cached_property
    def may_clash_apart(self) -> bool:
        """Whether items that read the same column may have others between them."""
        first = self.columns[:-1, 0]
        starts = first[np.diff(first, prepend=-1) != 0]
        return self.columns.shape[1] > 1 or len(np.unique(starts)) < len(starts)

    def clash(self, first: Ints, second: Ints) -> Mask:
        """Row by row, whether two item matrices read a column in common."""
        found = np.zeros(len(first), bool)
        theirs = [columns.take(items) for columns in self.columns.T for items in second.T]
        for mine in (columns.take(items) for columns in self.columns.T for items in first.T):
            for other in theirs:
                found |= (mine == other) & (mine >= 0)
        return found

    def wider(self) -> dict[int, list[int]]:
        """For each range or subset, the items that cover one value more."""
        by_cover = {item.covers: i for i, item in enumerate(self.items, len(self.basket_items)) if item.covers}
        wider: dict[int, list[int]] = {}
        for (source, values), number in by_cover.items():
            for value in values:
                if (narrower := by_cover.get((source, values - {value}))) is not None:
                    wider.setdefault(narrower, []).append(number)
        return wider

    def _site(self, number: int, table: Relation) -> tuple[Hole, View] | None:
        for hole in self.holes.values():
            if self.allowed[hole.name][number]:
                for site in hole.sites:
                    if site.table is table:
                        return hole, site
        return None

    def condition(self, number: int, table: Relation) -> Term:
        """The item as a term on one of the tables that its hole stands in."""
        if not (found := self._site(number, table)):
            return NEVER
        node = self.item(number).node
        if isinstance(table, Baskets) and isinstance(node, tree.Name) and node.name not in found[1]:
            return NEVER
        return self.binder.but(rows=found[1], found=Findings(), locals={}, lenient=True).condition(node)

    def layout(self, table: Relation) -> Layout:
        facets: dict[Facet, int] = {}
        n_baskets = len(self.basket_items)
        basket_items = self.basket_items
        if n_baskets and table is not self._baskets and self._baskets is not None:
            if not isinstance(table, Baskets):
                raise Error("a hole over the items of baskets cannot also stand in an ordinary table")
            found = (table.item_number(self._baskets.items[number]) for number in basket_items.tolist())
            basket_items = np.array([-1 if number is None else number for number in found])
        is_own, is_foreign = np.zeros((2, self.size), bool)
        for name, hole in reversed(self.holes.items()):  # an item is read where its first hole stands
            if any(site.table is table for site in hole.sites):
                is_own[self.allowed[name]] = hole.searched.table is table
                is_foreign[self.allowed[name]] = hole.searched.table is not table
        ranges = [-1, 0, 0] * len(self.items)
        previous, number = None, -1
        for i in np.flatnonzero((is_own | is_foreign)[n_baskets:]).tolist():
            item = self.items[i]
            facet, first, last = item.facet, item.first, item.last
            if facet is None:
                continue
            if is_foreign[n_baskets + i]:  # its levels may differ, so each item is read on its own
                facet = condition_facet(self.condition(n_baskets + i, table))
                first, last = 1, facet.levels - 1
            if facet is not previous:
                previous, number = facet, facets.setdefault(facet, len(facets))
            ranges[3 * i : 3 * i + 3] = number, first + 1, last + 1
        for facet, number in facets.items():
            ranges += number, 1, facet.known_levels
        matrix = np.concatenate([np.full((n_baskets, 3), -1), np.array(ranges).reshape(-1, 3)]).astype(np.int32)
        return Layout(tuple(facets), matrix, basket_items)


def _merged(items: list[Item], places: Mapping[str, int]) -> tuple[list[Item], Ints]:
    """Each once, in the order of the table's columns; and where each of the given ones is among them."""
    known: dict[object, int] = {}
    firsts = np.array([known.setdefault((item.node, item.attribute), i) for i, item in enumerate(items)], np.intp)
    reads = {item.columns for item in items}
    place_of = {names: min((places.get(name, -1) for name in names), default=-1) for names in reads}
    order = sorted(known.values(), key=lambda i: place_of[items[i].columns])
    numbers = np.empty(len(items), np.intp)
    numbers[order] = np.arange(len(order))
    return [items[i] for i in order], numbers[firsts]


def _positions(view: View) -> Iterator[tuple[int, str]]:
    return enumerate([*view.table.hidden, *view.computed] if isinstance(view.table, Baskets) else view.names)
