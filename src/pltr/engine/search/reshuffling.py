"""The search planned anew on shuffled columns, for outcomes that cannot be dealt as further columns to sum."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pltr.engine.search.dealing import Dealer
from pltr.engine.search.outcomes import tested_table
from pltr.errors import Error
from pltr.plan.binder import Binder
from pltr.plan.branches import Branch, Search
from pltr.plan.floors import Outcome
from pltr.plan.search import plan_search
from pltr.plan.values import View
from pltr.syntax import tree
from pltr.tables.baskets import Baskets
from pltr.tables.relation import Relation

USE_HOLM = 'use correction = "holm"'


def reshuffled(binder: Binder, node: tree.Find, original: Branch, dealer: Dealer, number: int) -> Search:
    """With the tested columns shuffled together or, if holes are tested, every column on its own."""
    outcome, own_table = Outcome.of(original.claim), tested_table(original)
    tested = None if outcome.holes else outcome.columns
    tables: dict[Relation, Relation] = {}

    def shuffled(table: Relation, name: str, salt: int) -> Any:
        if tested is not None and name not in tested:
            return table.column(name)
        within = dealer if table is own_table else Dealer([np.arange(len(table))], binder.host.run.settings)
        return table.column(name).take(within.apart(number, salt if tested is None else 0))

    def redirect(name: str, view: View | None) -> View:
        view = binder.redirect(name, view) if binder.redirect else view
        if view is None or isinstance(view.table, Baskets):
            raise Error("permutations cannot shuffle the items of baskets", USE_HOLM)
        table, names = view.table, [*view.table.names, *view.table.hidden]
        columns = {name: partial(shuffled, table, name, i) for i, name in enumerate(names)}
        return replace(view, table=tables.setdefault(table, Relation(columns, len(table), hidden=table.hidden)))

    return plan_search(binder.but(redirect=redirect), node, filled=original.binder.found.filled)
