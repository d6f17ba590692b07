"""Which items a hole ranges over: those of `from`, or of every column, less those of `except`."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np

from pltr.arrays import Mask
from pltr.engine.items.item import Item
from pltr.engine.items.sources import Source
from pltr.errors import Error
from pltr.plan import conditions
from pltr.plan.binder import Binder, Findings
from pltr.plan.branches import Branch, Hole
from pltr.plan.terms import Field, and_parts
from pltr.syntax import tree
from pltr.syntax.printer import column, show
from pltr.tables.baskets import Baskets
from pltr.tables.column import Kind

_ROWS_WORTH_THREADS = 50_000


class Chooser:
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
        each = self.binder.host.run.map if len(view.table) > _ROWS_WORTH_THREADS else map
        items = chain.from_iterable(each(self._items, nodes))
        apart = [item for item in items if left_out.isdisjoint(item.columns)]
        return [item for item in apart if item.node not in unwanted] if unwanted else apart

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
            if site.table is not self.view.table:
                continue
            for name in {*site.computed, *self.view.computed}:
                if name in site and name in self.view and site.term(name) != self.view.term(name):
                    raise Error(f"?{self.hole.name} stands in two relations that give {name} different meanings")
