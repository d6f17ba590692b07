"""`confirm`."""

from pltr.engine.rows.views import relation_of
from pltr.plan.binder import Binder
from pltr.plan.registry import function
from pltr.plan.values import Value, View
from pltr.results.table import Answers
from pltr.syntax import tree
lazy from pltr.engine.search import confirming  # only a search pays for loading the kernels


@function(
    "confirm(Answers, Other)",
    "relations",
    "The answers of a search that hold again in another relation, corrected for their number.",
    'confirm((find R(?c)[bp] >*mean R(not ?c)[bp] top 5), R(region = "north"))',
)
def confirm(binder: Binder, arguments: tree.Arguments) -> Value:
    found, other = arguments.listed
    answers = binder.relation(found)
    if binder.host.run.dry:
        return answers
    searched = answers.result.account.view if isinstance(answers.result, Answers) else None
    confirmed = confirming.confirm(binder, relation_of(answers, binder.host.run), other, searched)
    return View(confirmed.relation, "the answers", result=confirmed)
