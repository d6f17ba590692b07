"""Which picture a result gets. A selection of answers is a plain table, so tables are known by their columns."""

from pltr.render.plots import NoPicture, causes, comparisons, data, matrices, ranks, rows, rules
from pltr.render.plots.attributes import Attributes, of_answers, of_rule
from pltr.render.plots.listing import Listing
from pltr.render.plots.sheet import Sheet
from pltr.results.rule import RankRule, Rule
from pltr.results.table import Answers, Table
from pltr.results.verdict import Verdict
from pltr.tables.baskets import Baskets

_WHAT_HAS_ONE = "plot takes a comparison, a rule, a set of attributes, the answers of find, or a relation"


def draw(result: object, *, of_data: bool) -> Sheet:
    match result:
        case Verdict():
            return _verdict(result)
        case Rule():
            return rules.mosaic(result)
        case RankRule():
            return ranks.parallel([of_rule(result)])
        case Attributes():
            return ranks.parallel([result])
        case Table() if not len(result) or not result.columns:
            raise NoPicture(f"there are no {'answers' if isinstance(result, Answers) else 'rows'} to draw")
        case Table():
            return _table(result, of_data)
    raise NoPicture("a single value has no picture", _WHAT_HAS_ONE)


def _verdict(verdict: Verdict) -> Sheet:
    if verdict.reason:
        raise NoPicture(f"the verdict is undefined, so there is nothing to draw: {verdict.reason}")
    if verdict.contrast:
        return comparisons.comparison(verdict, verdict.contrast)
    if triple := causes.of_verdict(verdict):
        return causes.of_one(verdict, triple)
    if verdict.parts:
        return rows.parts(verdict)
    raise NoPicture("this verdict compares no relations, so it has no picture", "for two events, plot the rule a => b")


def _table(table: Table, of_data: bool) -> Sheet:
    if isinstance(table.relation, Baskets):
        sheet = data.items(table.relation) if of_data else None
    else:
        sheet = _findings(table) or (data.columns(table) if of_data else None)
    if sheet is None:
        raise NoPicture("this table holds no findings to draw", _WHAT_HAS_ONE)
    return sheet


def _findings(table: Table) -> Sheet | None:
    if matrices.is_similarity(table.relation):
        return matrices.similarity(table.relation)
    if matrices.is_properties(table.relation):
        return matrices.properties(table.relation)
    listing = Listing(table)
    if isinstance(table, Answers) and (sets := of_answers(table, listing.formulas[: ranks.MOST_PANELS])):
        return ranks.parallel(sets, listing.captions(len(sets)))
    if triples := causes.of_formulas(listing.formulas):
        return causes.diagram(triples, listing.captions(len(triples)))
    if not listing.is_named:
        return None
    if listing.has("effect", "low", "high"):
        return rows.forest(listing)
    shares = [name for name in ("support", "confidence") if listing.has(name)]
    are_ranks = any((listing.numbers(name) > 1).any() for name in shares)  # as after ranks(...)
    if len(shares) == 2 and not are_ranks:
        return rules.overview(listing)
    numbers = [name for name in listing.head.names if listing.has(name)]
    figures = [name for name in numbers if name in table.relation.figures]
    if leading := [name for name in rows.LEADING if name in numbers] or (figures if len(numbers) == 1 else []):
        return rows.bars(listing, leading[0])
    return matrices.figures(listing, figures if len(figures) > 1 else numbers) if figures else None
