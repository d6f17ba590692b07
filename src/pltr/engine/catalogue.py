"""Numbers the items of a search: first the items of baskets, rarest first, then the others by column and value."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from pltr.arrays import Ints, Mask
from pltr.engine.items import Facet, Item, Source, condition_facet
from pltr.errors import Error
from pltr.plan import conditions
from pltr.plan.binder import Binder, Findings
from pltr.plan.branches import Branch, Hole
from pltr.plan.terms import NEVER, Field, Term, and_parts
from pltr.plan.values import View
from pltr.syntax import tree
from pltr.syntax.parser import needs_quotes
from pltr.syntax.printer import Level, column, quote, show
from pltr.tables.baskets import Baskets
from pltr.tables.column import Kind
from pltr.tables.relation import Relation


class Layout(NamedTuple):
    """Where the items lie in one table. After the items themselves comes, for each facet, the item "it is known"."""

    facets: tuple[Facet, ...]
    ranges: Ints  # for each item: its facet (or -1), first level and last level, from 1
    basket_items: Ints  # for each item of baskets: its number in this table, or -1


class Catalogue:
    def __init__(self, branch: Branch, listed: Mapping[str, Sequence[tree.Node]] | None = None) -> None:
        """With `listed`, the items of each hole are just these conditions."""
        self.binder, self.holes = branch.binder, branch.holes
        self._baskets: Baskets | None = None
        in_baskets: dict[str, Mask] = {}
        others: dict[str, list[Item]] = {}
        for name, hole in branch.holes.items():
            chooser = _Chooser(branch, hole)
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
        every = dict.fromkeys(item for items in others.values() for item in items)
        self.items = sorted(every, key=lambda item: min((places.get(name, -1) for name in item.columns), default=-1))
        self.size = len(self.basket_items) + len(self.items)
        numbers = {item: number for number, item in enumerate(self.items, len(self.basket_items))}
        self.listed = {name: [numbers[item] for item in items] for name, items in others.items()}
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
        n_baskets, width = len(self.basket_items), max((len(item.columns) for item in self.items), default=1) or 1
        matrix = np.full((self.size + 1, width), -1, np.int32)
        matrix[:n_baskets, 0] = np.arange(n_baskets)
        numbers: dict[str, int] = {}
        if self._baskets is not None and self.items:
            numbers = {self._baskets.items[number]: i for i, number in enumerate(self.basket_items.tolist())}
        for row, item in zip(matrix[n_baskets:], self.items, strict=False):
            names = sorted(item.columns) or [show(item.node)]
            row[: len(names)] = [numbers.setdefault(name, len(numbers)) for name in names]
        return matrix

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
        ranges = [(-1, 0, 0)] * len(self.items)
        for i, item in enumerate(self.items):
            if item.facet and (site := self._site(n_baskets + i, table)):
                facet, first, last = item.facet, item.first, item.last
                if site[0].searched.table is not table:  # its levels may differ, so each item is read on its own
                    facet = condition_facet(self.condition(n_baskets + i, table))
                    first, last = 1, facet.levels - 1
                ranges[i] = facets.setdefault(facet, len(facets)), first + 1, last + 1
        ranges += [(number, 1, facet.known_levels) for facet, number in facets.items()]
        matrix = np.concatenate([np.full((n_baskets, 3), -1), np.array(ranges).reshape(-1, 3)]).astype(np.int32)
        return Layout(tuple(facets), matrix, basket_items)


def _positions(view: View) -> Iterator[tuple[int, str]]:
    return enumerate([*view.table.hidden, *view.computed] if isinstance(view.table, Baskets) else view.names)


class _Chooser:
    """The items of one hole."""

    def __init__(self, branch: Branch, hole: Hole) -> None:
        self.branch, self.hole, self.view = branch, hole, hole.searched
        self.binder: Binder = branch.binder
        self.baskets = self.view.table if isinstance(self.view.table, Baskets) else None
        self.in_baskets: Mask | None = None
        searched = set(and_parts(self.view.condition))
        floors = [
            floor.least
            for floor in branch.floors
            if hole.name in floor.holes and floor.table is self.view.table and searched <= set(and_parts(floor.within))
        ]
        own = [floor.least for floor in branch.own_floors or () if hole.name in floor.holes]
        self.floor = min([max(floors, default=1), *own])

    def _source(self, node: tree.Node) -> Source:
        return Source(self.binder, self.view, node, self.floor)

    def listed(self, nodes: Sequence[tree.Node]) -> list[Item]:
        self.binder = self.binder.but(lenient=True)
        if self.hole.is_attributes:
            return [self._source(node).attributes(both_directions=False)[0] for node in nodes]
        return [self._source(node).condition()[0] for node in nodes]

    def chosen(self) -> list[Item]:
        hole, view = self.hole, self.view
        excepted = conditions.members(self.binder, hole.excepted)
        excepted_columns = {name for node in excepted if (name := self._column(node))}
        nodes = list(conditions.members(self.binder, hole.sources))
        named = [self._column(node) for node in nodes]
        left_out = excepted_columns | set(self.branch.columns.values())
        if not nodes:
            left_out |= self.branch.read
            every = list(view.computed) if self.baskets is not None and view.open else view.names
            named = [name for name in every if name not in left_out and self._fits(name)]
            nodes = [tree.Name(name or "", quoted=True) for name in named]
        if self.baskets is not None and not hole.is_attributes:
            self.in_baskets = np.full(len(self.baskets.items), hole.sources is None and view.open)
            for names, allowed in (named, True), (left_out, False):
                self.in_baskets[[number for name in names if (number := self._basket_item(name)) is not None]] = allowed
            self.in_baskets &= self.baskets.item_counts >= self.floor
            nodes = [node for node, name in zip(nodes, named, strict=True) if self._basket_item(name) is None]
        self._check_sites()
        unwanted = {item.node for node in excepted if not self._column(node) for item in self._items(node)}
        if view.table.is_partitioned:
            self.binder.host.count_ahead(partial(self._items, node) for node in nodes)
        sources = self.binder.host.run.map(self._items, nodes) if len(view.table) > 50_000 else map(self._items, nodes)
        items = (item for items in sources for item in items)
        return [item for item in items if item.node not in unwanted and left_out.isdisjoint(item.columns)]

    def _items(self, node: tree.Node) -> list[Item]:
        source = self._source(node)
        try:
            if self.hole.is_attributes:
                return source.attributes(both_directions=self.binder.host.run.settings.directions == "both")
            return source.events()
        except Error as error:
            if self.hole.sources is None and isinstance(node, tree.Name):
                error.hint += f"; or leave it out: with ?{self.hole.name} except {{{show(column(node.name))}}}"
            raise

    def _fits(self, name: str) -> bool:
        kinds = (Kind.NUMBER, Kind.DATE, Kind.ORDERED)
        is_everywhere = all(name in site for site in self.hole.sites)
        column_type = self.view.term(name).type
        return is_everywhere and (not self.hole.is_attributes or column_type.kind in kinds or bool(column_type.doubt))

    def _column(self, node: tree.Node) -> str | None:
        """The column that an entry names, if it is no more than that."""
        inside, node = self.binder.but(rows=self.view, found=Findings()).unwrapped(node)
        if isinstance(node, tree.Literal) and not isinstance(node.value, bool):
            node = tree.Name(str(node.value), quoted=True, span=node.span)
        if not isinstance(node, tree.Name):
            return None
        if (name := self.view.resolve(node.name)) is None:
            inside.bind(node)  # for its error
        return name

    def _basket_item(self, name: str | None) -> int | None:
        term = self.view.term(name) if name and name in self.view else None
        return self.baskets.item_number(term.name) if self.baskets is not None and isinstance(term, Field) else None

    def _check_sites(self) -> None:
        for site in self.hole.sites:
            for name in {*site.computed, *self.view.computed} if site.table is self.view.table else ():
                if name in site and name in self.view and site.term(name) != self.view.term(name):
                    raise Error(f"?{self.hole.name} stands in two relations that give {name} different meanings")
