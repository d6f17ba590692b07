"""Any result as HTML, for a notebook or a report. Jinja escapes every text."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from pltr.render import html_tables
from pltr.render.cells import p_value
from pltr.render.html_tables import Grid, safe
from pltr.render.text import Shown, as_text
from pltr.render.verdicts import verdict_figures
from pltr.results.picture import Picture
from pltr.results.result import Text
from pltr.results.rule import RankRule, Rule
from pltr.results.sentences import number
from pltr.results.table import Answers, Table
from pltr.results.verdict import Verdict
from pltr.words import counted


@dataclass(frozen=True)
class Card:
    """What is shown of a result, from the top down."""

    sentence: str = ""
    text: str = ""
    figures: Sequence[tuple[str, str]] = ()
    grids: Sequence[Grid] = ()
    notes: Sequence[str] = ()
    picture: Picture | None = None


def as_html(result: Shown) -> str:
    return templates().get_template("result.html").render(card=card_of(result))


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("pltr.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: safe(value) if type(value) is str else value,
    )
    environment.filters["data_url"] = _data_url
    return environment


def _data_url(picture: Picture) -> str:
    """As an image, an SVG can neither run a script nor touch the page's styles."""
    return f"data:image/svg+xml;base64,{b64encode(picture.encoded('svg')).decode()}"


def card_of(result: Shown, most_rows: int | None = None) -> Card:
    """Without `most_rows`, a table shows the rows that the terminal would."""
    match result:
        case Verdict():
            return Card(result.sentence, figures=verdict_figures(result), grids=_sides(result), notes=result.notes)
        case Rule():
            return _rule(result)
        case RankRule():
            figures = [(name, number(value)) for name, value in result.to_dict().items()]
            return Card(f"{result.sentence[:1].upper()}{result.sentence[1:]}.", figures=figures)
        case Table():
            grid, cuts = html_tables.of_table(result, most_rows)
            summary = result.summary if isinstance(result, Answers) else ""
            return Card(summary, grids=[grid] if len(result) or not summary else [], notes=[*cuts, *result.notes])
        case Picture():
            return Card(picture=result)
        case Text():
            return Card(text=result.text)
    return Card(as_text(result))


def _sides(verdict: Verdict) -> list[Grid]:
    if verdict.contrast:
        columns, places = verdict.contrast.wording.columns, verdict.contrast.wording.places
        rows = [
            [f"{column} {place}", number(getattr(verdict, f"n_{side}")), number(getattr(verdict, side), 4)]
            for side, column, place in zip(("left", "right"), columns, places, strict=True)
            if column
        ]
        title = "adjusted " * bool(verdict.contrast.wording.given) + verdict.contrast.predicate.name
        return [Grid.of(["side", "rows", title], rows)]
    rows = [
        [
            part.formula,
            "undefined" if part.reason else "yes" if part.holds else "no",
            p_value(part.p) * bool(part.sidedness),
        ]
        for part in verdict.parts
    ]
    return [Grid.of(["part", "holds", "p"], rows)] if rows else []


def _rule(rule: Rule) -> Card:
    def line(name: str, first: float, second: float) -> list[str]:
        return [name, *map(number, (first, second, first + second))]

    lines = [line(rule.antecedent, rule.f11, rule.f10), line("not", rule.f01, rule.f00)]
    counts = Grid.of(
        ["", rule.consequent, "not", "all"], [*lines, line("all", rule.f11 + rule.f01, rule.f10 + rule.f00)]
    )
    measures = [
        [name, number(getattr(rule, name)), " to ".join(map(number, rule.intervals.get(name, ())))]
        for name in dict.fromkeys(["support", "confidence", "lift", *rule.intervals])
    ]
    notes = [f"{counted(int(rule.dropped), 'row')} left out for gaps."] if rule.dropped else []
    return Card(rule.sentence, grids=[counts, Grid.of(["measure", "value", "95% interval"], measures)], notes=notes)
