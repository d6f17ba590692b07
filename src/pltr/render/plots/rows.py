"""Pictures with a row for each finding: the forest plot, and bars."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from pltr.render.cells import p_value
from pltr.render.plots.listing import Listing
from pltr.render.plots.sheet import BLUE, GREY, INK, VERMILION, Sheet, label, name_rows, rows_height
from pltr.results.sentences import number, percent
from pltr.results.table import Answers
from pltr.results.verdict import Verdict
from pltr.syntax import tree
from pltr.syntax.printer import show

LEADING = ("strength", "value", "effect")  # the first there is gets bars
_MARGIN = 1.0  # inches for the axis and its label


def forest(listing: Listing) -> Sheet:
    effect, low, high = map(listing.numbers, ("effect", "low", "high"))
    contrasts = [
        next((n for n in formula.walk() if isinstance(n, tree.Contrast)), None) for formula in listing.formulas
    ]
    subjects = {_subject(contrast) for contrast in contrasts}
    subject = subjects.pop() if len(subjects) == 1 else ""
    first = f"The first: {show(listing.formulas[0])}" if listing.formulas else ""
    caution = "The intervals take no account of the search, so the best effects tend to be overstated."
    if isinstance(answers := listing.table, Answers) and answers.holdout:
        caution = f"Measured on the {percent(answers.holdout)} of the rows that were held out from the search."
    names = [label(name) for name in listing.names]
    title = f"The effect{f' on {subject}' * bool(subject)} of each answer"
    sheet = Sheet(title, [*listing.captions(), first, caution], rows_height(names) + _MARGIN + 0.2)
    axes, places = sheet.figure.add_subplot(), np.arange(len(names))
    axes.hlines(places, low, high, color=BLUE, linewidth=1.8)
    axes.plot(effect, places, "s", color=BLUE, markersize=6)
    axes.axvline(0, color=INK, linewidth=0.9)
    if len(margins := {_margin(contrast) for contrast in contrasts}) == 1 and (margin := margins.pop()):
        axes.axvline(margin, color=VERMILION, linestyle="--", linewidth=1)
        axes.text(margin, 1.005, "δ", transform=axes.get_xaxis_transform(), ha="center", va="bottom", color=VERMILION)
    name_rows(axes, names)
    axes.grid()
    axes.set_xlabel(
        "effect (left − right), with its 95% interval" + "; units differ between rows" * (len(subjects) > 1)
    )
    _figures_beside(axes, {"effect": list(map(number, effect)), **_told(listing, "n_left")})
    return sheet


def _subject(contrast: tree.Contrast | None) -> str:
    if contrast is None:
        return ""
    sides = [side for side in (contrast.left, contrast.right) if isinstance(side, tree.Projection)]
    columns = ", ".join(dict.fromkeys(show(column) for side in sides for column in side.columns))
    return f"{columns} ({contrast.predicate})" if columns and contrast.predicate else columns


def _margin(contrast: tree.Contrast | None) -> float:
    """Where δ lies on the axis of the effect; 0 if it does not."""
    if contrast is None or (contrast.predicate or "").lower() not in ("mean", "aw", "probability", "prob", "spread"):
        return 0
    delta = contrast.delta.value if isinstance(contrast.delta, tree.Literal) else 0
    return float(delta) * {">": 1, "<": -1}.get(contrast.operator, 0)


def _told(listing: Listing, *names: str) -> dict[str, list[str]]:
    """These figures and the corrected p, as far as the table has them."""
    told = {name: list(map(number, listing.numbers(name))) for name in names if listing.has(name)}
    tested = next((name for name in ("p_adj", "p") if listing.has(name)), None)
    return told | ({tested: list(map(p_value, listing.numbers(tested)))} if tested else {})


def _figures_beside(axes: Axes, columns: dict[str, list[str]]) -> None:
    offset = 0
    for name, texts in columns.items():
        offset += 12 + 6 * max(map(len, [name, *texts]))
        for row, text in [(-0.9, name), *enumerate(texts)]:
            axes.annotate(
                text,
                (1, row),
                (offset, 0),
                xycoords=axes.get_yaxis_transform(),
                textcoords="offset points",
                annotation_clip=False,
                ha="right",
                va="center",
                size=9,
                color=GREY if row < 0 else INK,
            )


def bar_rows(axes: Axes, names: Sequence[str], values: Sequence[float], texts: Sequence[str]) -> None:
    """An infinite or undefined value has its word and no bar."""
    lengths = np.nan_to_num(values, posinf=0, neginf=0)
    axes.bar_label(axes.barh(range(len(names)), lengths, 0.68, color=BLUE), texts, padding=3, size=8.5)
    axes.margins(x=0.14)
    name_rows(axes, names)


def bars(listing: Listing, figure: str) -> Sheet:
    names, values = [label(name, 60) for name in listing.names], listing.numbers(figure).tolist()
    first = f"The first: {show(listing.formulas[0])}" if listing.formulas else ""
    title = f"The {figure} of each {'answer' if listing.formulas else listing.keys[0]}"
    sheet = Sheet(title, [*listing.captions(), first], rows_height(names) + _MARGIN)
    axes = sheet.figure.add_subplot(xlabel=label(figure, 80, 1))
    bar_rows(axes, names, values, list(map(number, values)))
    _figures_beside(axes, _told(listing, *(name for name in ("support", "expected") if name != figure)))
    return sheet


def parts(verdict: Verdict) -> Sheet:
    names = [label(part.formula, 60) for part in verdict.parts]
    sheet = Sheet(verdict.sentence, ["The truth of each part.", *verdict.notes], rows_height(names) + _MARGIN + 0.3)
    axes = sheet.figure.add_subplot(xlabel="truth")
    outcomes = ["undefined" if part.reason else "holds" if part.holds else "not shown" for part in verdict.parts]
    bar_rows(axes, names, [part.truth for part in verdict.parts], outcomes)
    axes.set(xlim=(0, 1.2), xticks=np.linspace(0, 1, 5))
    _figures_beside(axes, {"p": [p_value(part.p) if part.sidedness else "" for part in verdict.parts]})
    return sheet
