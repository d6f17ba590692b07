"""Tests given answers again in other rows: `confirm`, and `holdout`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np

from pltr.engine.chunks import CHUNK_SIZE
from pltr.engine.rows.summarising import Summariser
from pltr.engine.search.candidates import Candidates, ready
from pltr.engine.search.collecting import Collector
from pltr.engine.search.finding import answers_of, find
from pltr.engine.search.recalling import as_candidates, parsed
from pltr.errors import Error
from pltr.plan.binder import Binder
from pltr.plan.branches import Search
from pltr.plan.claims import holds_a_test
from pltr.plan.search import plan_search
from pltr.plan.terms import ALWAYS, conjoin, count
from pltr.plan.values import View
from pltr.results import sentences
from pltr.results.table import Answers
from pltr.syntax import tree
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
    return _confirmed(binder.but(redirect=partial(half, True)), found.relation, remark).of_holdout(share)


def confirm(binder: Binder, answers: Relation, other: tree.Node, searched: View | None) -> Answers:
    view = binder.relation(other)
    written = binder.spelled(other, alone=True)
    names: set[str] = set()

    def redirect(name: str, _view: View | None) -> View:
        names.add(name)
        if len(names) > 1:
            hint = "confirm takes answers about one table"
            raise Error(f"these answers are about {' and '.join(sorted(names))}", hint)
        return view

    def renamed(node: tree.Node) -> tree.Node:
        is_table = isinstance(node, tree.Name) and not node.quoted and node.name in names
        return written if is_table else node.map_children(renamed)

    remark = f"Only those confirmed in {show(other)} are listed."
    if searched and searched.table is view.table:
        shared = int(binder.host.number(count(view.table, conjoin(searched.condition, view.condition))))
        remark += f" The search saw {shared:,} of its rows, so this is no independent test." * (shared > 0)
    return _confirmed(binder.but(redirect=redirect), answers, remark, renamed)


def _confirmed(
    binder: Binder, answers: Relation, remark: str, renamed: Callable[[tree.Node], tree.Node] | None = None
) -> Answers:
    hint = "it takes the answers of find with all their columns, as found or as saved"
    if "search" not in answers:
        raise Error("these are no answers of a search", f"{hint}; to_pandas() drops two")
    if not len(answers):
        raise Error("confirm has no answers to test", hint)
    run = binder.host.run
    texts = np.array(answers.column("search").to_list(), object)
    if run.settings.correction == "permutation":
        run = run.using({"correction": "holm"})  # the family is no longer one that shuffles could rebuild
    binder = binder.but(lenient=True, locals={})
    groups = {text: answers.take(np.flatnonzero(texts == text)) for text in dict.fromkeys(texts)}
    searches = [plan_search(binder, parsed(text, tree.Find), confirming=True) for text in groups]
    branches = [search.branches[0] for search in searches]
    holes = list(takewhile(lambda name: name not in branches[0].figures, answers.names))
    collector = Collector(Search(branches, holes, (), False, None), run)
    summariser = Summariser(run)
    for branch, rows in zip(branches, groups.values(), strict=True):
        branch.columns = {name: str(text) for name in holes if (text := rows.column(name).to_list()[0]) is not None}
        if renamed:
            branch.template, branch.again = renamed(branch.template), renamed(branch.again)
        branch.blind = branch.blind if holds_a_test(branch.claim) else ALWAYS  # a floor is for finding
        branch.own_floors = None
        catalogue, chunk = as_candidates(branch, rows)
        makers = map(ready, chunk.pieces(CHUNK_SIZE))
        collector.scan(Candidates(branch, catalogue, summariser), makers, family=len(rows))
    return answers_of(collector, None, [remark])
