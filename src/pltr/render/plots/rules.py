"""Rules: many as support against confidence and as a graph, and one as its mosaic."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from pltr.arrays import Floats, Ints
from pltr.render.plots import NoPicture
from pltr.render.plots.listing import Listing, body_of
from pltr.render.plots.network import beside, link, spread
from pltr.render.plots.sheet import BLUE, GREY, INK, PALE, VERMILION, Sheet, label
from pltr.results.rule import Rule
from pltr.results.sentences import number, percent
from pltr.syntax import tree
from pltr.syntax.printer import show
from pltr.words import counted

_GRAPHED, _MOST_LINKS = 15, 45  # with more, the graph is a tangle
_GRID = 150  # cells each way; of the rules in one cell only the strongest can be seen
_COLOURS = "viridis_r"


def overview(listing: Listing) -> Sheet:
    relation, sides = listing.table.relation, _sides(listing)[:_GRAPHED]
    while len(sides) > 1 and sum(len(left) + len(right) for left, right in sides) > _MOST_LINKS:
        sides.pop()
    shade = "lift" if listing.has("lift") else "confidence"
    support, confidence, strength = (relation.column(name).numbers() for name in ("support", "confidence", shade))
    finite = strength[np.isfinite(strength)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0, 1)
    norm = LogNorm(low, high) if 0 < 20 * low < high else Normalize(low, high if high > low else low + 1)
    seen = _visible(support, confidence, strength)
    captions = listing.captions(len(sides), "In the graph") if sides else listing.captions()[:1]
    if len(seen) < len(relation):
        captions.append(f"Where rules fall on one spot, that with the highest {shade} is drawn.")
    names = max((len({item for rule in sides for item in rule[side]}) for side in (0, 1)), default=0)
    sheet = Sheet(counted(len(relation), "rule"), captions, max(4.8, 0.26 * names + 0.6), 12 if sides else 8)
    panels = sheet.figure.subplots(1, 1 + bool(sides), squeeze=False, width_ratios=(1, 1.35)[: 1 + bool(sides)])[0]
    size = np.clip(900 / np.sqrt(len(seen)), 9, 50)
    dots = panels[0].scatter(support[seen], confidence[seen], size, strength[seen], cmap=_COLOURS, norm=norm)
    dots.set(edgecolor=GREY, linewidth=0.4 if len(seen) < 1000 else 0, rasterized=len(seen) > 1000)
    panels[0].set(title="Support against confidence", xlabel="support", ylabel="confidence")
    panels[0].grid()
    shares = FuncFormatter(lambda share, _: f"{100 * share:g}%")
    if _is_skewed(support):
        panels[0].set(xscale="log", xlabel="support (log scale)")
        panels[0].xaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
    panels[0].xaxis.set_major_formatter(shares)
    panels[0].yaxis.set_major_formatter(shares)
    panels[0].set_yticks([tick for tick in panels[0].get_yticks() if _is_shown_share(tick, *panels[0].get_ylim())])
    ticks = [low] if high == low else None  # the scale is then made up, and only this value occurs
    sheet.figure.colorbar(dots, label=shade, format="%.3g" if ticks else "%g", ticks=ticks, aspect=35, pad=0.02)
    if sides:
        rows = listing.rows[: len(sides)]
        _graph(panels[1], sides, support[rows], strength[rows], norm)
    return sheet


def _is_shown_share(tick: float, bottom: float, top: float) -> bool:
    return max(bottom, -1e-9) <= tick <= min(top, 1 + 1e-9)


def _is_skewed(support: Floats) -> bool:
    return bool(0 < 15 * support.min() < support.max())


def _visible(support: Floats, confidence: Floats, strength: Floats) -> Ints:
    """The rules worth drawing, the strongest last so that they lie on top."""
    strength = np.nan_to_num(strength, nan=-np.inf)
    rows = np.flatnonzero(np.isfinite(support) & np.isfinite(confidence))
    if len(rows) > _GRID**2 // 4:
        x, y = (np.log(support) if _is_skewed(support) else support)[rows], confidence[rows]
        across, up = (((v - v.min()) / (np.ptp(v) or 1) * (_GRID - 1)).astype(np.intp) for v in (x, y))
        cells, best, chosen = across * _GRID + up, np.full(_GRID**2, -np.inf), np.full(_GRID**2, -1)
        np.maximum.at(best, cells, strength[rows])
        wins = strength[rows] == best[cells]
        chosen[cells[wins]] = rows[wins]
        rows = chosen[chosen >= 0]
    if not len(rows):
        raise NoPicture("no rule has a support and a confidence to draw")
    return rows[np.argsort(strength[rows], kind="stable")]


def _sides(listing: Listing) -> list[tuple[list[str], list[str]]]:
    """The items left and right in each rule."""
    bodies = map(body_of, listing.formulas)
    rules = [body for body in bodies if isinstance(body, tree.Binary) and body.operator == "=>"]
    return [(_items(rule.left), _items(rule.right)) for rule in rules] if len(rules) == len(listing.rows) else []


def _items(event: tree.Node) -> list[str]:
    if isinstance(event, tree.Attributes) or (isinstance(event, tree.Logic) and event.operator == "and"):
        return [item for part in event.children for item in _items(part)]
    match event:
        case tree.Name(name) | tree.Literal(str(name)):
            return [name]
    return [show(event)]


def _graph(
    axes: Axes, sides: list[tuple[list[str], list[str]]], support: Floats, strength: Floats, norm: Normalize
) -> None:
    consequents = list(dict.fromkeys(tuple(right) for _, right in sides))
    order = sorted(range(len(sides)), key=lambda rule: (consequents.index(tuple(sides[rule][1])), sides[rule][0]))
    heights = np.array(spread(len(sides)))[np.argsort(order)].tolist()
    sizes = 50 + 250 * support / (support.max() or 1)
    for side, x, align in (0, 0.36, "right"), (1, 0.72, "left"):
        places = beside([rule[side] for rule in sides], heights)
        for name, y in places.items():
            axes.text(x + (0.008 if side else -0.008), y, label(name, (28, 22)[side], 2), ha=align, va="center", size=9)
        for rule, height in zip(sides, heights, strict=True):
            for name in rule[side]:
                link(axes, (0.56, height), (x, places[name]), {"arrowstyle": "-|>" if side else "-"})
    dots = axes.scatter([0.56] * len(sides), heights, sizes, strength, cmap=_COLOURS, norm=norm, zorder=2)
    dots.set(edgecolor=INK, linewidth=0.6)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.set_title("Items → rule → items; a larger dot has more support", loc="center")
    axes.set_axis_off()


def mosaic(rule: Rule) -> Sheet:
    if not rule.n > 0:
        raise NoPicture("the rule's table is empty, so there is nothing to draw")
    measures = ", ".join(f"{name} {number(getattr(rule, name))}" for name in ("support", "confidence", "lift"))
    dropped = f"{counted(int(rule.dropped), 'row')} left out for gaps." if rule.dropped else ""
    reading = "Each tile's area is its share of the rows. Under independence both columns would split at the line."
    sheet = Sheet(rule.sentence, [rule.formula, f"{measures}. {dropped}", reading], 4.8, 8.5)
    axes = sheet.figure.add_subplot(xlim=(0, 1.01), ylim=(0, 1), ylabel="share of the column's rows")
    start, names = 0.0, []
    for hits, misses, name in (rule.f11, rule.f10, rule.antecedent), (rule.f01, rule.f00, "the others"):
        width, share = (hits + misses) / rule.n, hits / (hits + misses or 1)
        tiles = axes.bar(start, [share, 1 - share], width, [0, share], align="edge", color=[BLUE, PALE], ec="white")
        for count, bottom, height, ink in (hits, 0, share, "white"), (misses, share, 1 - share, INK):
            if width > 0.012 * len(number(count)) + 0.01 and height > 0.045:
                axes.text(start + width / 2, bottom + height / 2, number(count), ha="center", va="center", color=ink)
        told = f"{number(hits)} of {number(hits + misses)} ({percent(hits / (hits + misses) if width else np.nan)})"
        names.append(f"{label(name, 44)}\n{told}")
        start += width + 0.01
    for text, align in zip(axes.set_xticks([0, 1.01], names), ("left", "right"), strict=True):
        text.label1.set_horizontalalignment(align)  # type: ignore[arg-type]
    axes.tick_params(axis="x", length=0, pad=6)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    overall = (rule.f11 + rule.f01) / rule.n
    line = axes.axhline(overall, color=VERMILION, linestyle="--")
    keys = [label(f"with {rule.consequent}", 40), "without", f"all rows: {percent(overall)}"]
    axes.legend([*tiles, line], keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0.2)
    return sheet
