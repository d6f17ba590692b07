"""The answers of `ccc` and `ccu` as diagrams."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes

from pltr.plan.scope import library
from pltr.render.plots.listing import body_of
from pltr.render.plots.network import link
from pltr.render.plots.sheet import BLUE, GREY, INK, Sheet, label
from pltr.results.sentences import reading_of
from pltr.results.verdict import Verdict
from pltr.syntax import tree
from pltr.syntax.printer import show

_MOST_TRIPLES = 20
_TITLES = {"ccu": "Two events that may both cause a third", "ccc": "An event that may explain the link of two others"}


class Triple(NamedTuple):
    uda: str
    middle: str
    ends: tuple[str, ...]


def of_verdict(verdict: Verdict) -> Triple | None:
    use = verdict.instance
    return _triple(use.name, use.contexts, use.subjects) if use else None


def of_formulas(formulas: Sequence[tree.Node]) -> list[Triple]:
    """Empty unless all are causal, and of one kind."""
    triples = []
    for formula in formulas[:_MOST_TRIPLES]:
        match body_of(formula):
            case tree.Call(tree.Name(name), tree.Arguments(listed=contexts, subjects=subjects)):
                triples.append(_triple(name, list(map(show, contexts)), list(map(show, subjects))))
            case _:
                return []
    return list(filter(None, triples)) if len({triple and triple.uda for triple in triples}) == 1 else []


def _triple(name: str, contexts: Sequence[str], subjects: Sequence[str]) -> Triple | None:
    is_causal = name in _TITLES and (len(contexts), len(subjects)) == (1, 2)
    return Triple(name, contexts[0], tuple(subjects)) if is_causal else None


def of_one(verdict: Verdict, triple: Triple) -> Sheet:
    return diagram([triple], [verdict.sentence], holds=bool(verdict))


def diagram(triples: Sequence[Triple], captions: Sequence[str], *, holds: bool = True) -> Sheet:
    """The triples that share their middle event are drawn around one box for it."""
    uda = triples[0].uda
    groups: dict[str, list[Triple]] = {}
    for triple in triples:
        groups.setdefault(triple.middle, []).append(triple)
    rows = len(triples) + 0.4 * (len(groups) - 1)
    title = _TITLES[uda] if holds else f"The data do not bear out this pattern of {uda}"
    pairing = "The two events in one row belong to one answer." * (len(groups) < len(triples))
    sheet = Sheet(title, [*captions, pairing, reading_of(library()[uda].help)], 0.46 * rows + 0.7)
    axes = sheet.figure.add_subplot(xlim=(0, 1), ylim=(rows - 0.4, -1))
    axes.set_axis_off()
    for x, name in (0.145, "x1"), (0.5, "z"), (0.855, "x2"):
        axes.text(x, -0.85, name, ha="center", va="center", color=GREY)
    looks = {"arrowstyle": "-|>" if uda == "ccu" else "-", "linestyle": "-" if holds else ":", "linewidth": 1.2}
    top = 0.0
    for middle, group in groups.items():
        centre = top + (len(group) - 1) / 2
        _box(axes, 0.39, 0.22, centre, label(middle, 26, 2), is_middle=True)
        for row, triple in enumerate(group):
            for name, left, edge, target in (triple.ends[0], 0.005, 0.285, 0.39), (triple.ends[1], 0.715, 0.715, 0.61):
                _box(axes, left, 0.28, top + row, label(name, 36, 2), is_middle=False)
                link(axes, (edge, top + row), (target, centre + (top + row - centre) * 0.8 / len(group)), looks)
        top += len(group) + 0.4
    return sheet


def _box(axes: Axes, left: float, width: float, y: float, text: str, *, is_middle: bool) -> None:
    axes.barh(y, width, 0.82, left, color=BLUE if is_middle else "white", edgecolor=BLUE)
    axes.text(left + width / 2, y, text, ha="center", va="center", size=9, color="white" if is_middle else INK)
