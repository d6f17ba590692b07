"""Verdicts and rules as text: the sentence first, then the figures."""

import math

from pltr.render import histograms
from pltr.render.cells import p_value
from pltr.render.grid import Strip, grid, labelled
from pltr.render.screen import Screen, cells, padded
from pltr.results.result import Figures
from pltr.results.rule import RankRule, Rule
from pltr.results.sentences import number, percent
from pltr.results.verdict import Contrast, Verdict
from pltr.stats.predicates import CORRELATION, FND, MEAN, PROBABILITY, RANK, SPREAD
from pltr.words import counted

_BARS_WIDTH, _LEAST_BARS_WIDTH = 40, 24
_CHARACTERISTICS = {MEAN: "mean ", SPREAD: "spread ", CORRELATION: "r = "}
_FURTHER_FIGURES = ("crude", "risk_ratio", "odds_ratio", "strata", "support", "strength", "value", "expected")


def verdict_lines(verdict: Verdict, screen: Screen) -> list[str]:
    sections = [
        screen.paragraph(verdict.sentence, "bold"),
        labelled(verdict_figures(verdict), screen),
        _sides(verdict, verdict.contrast, screen) if verdict.contrast else _parts(verdict, screen),
        [line for note in verdict.notes for line in screen.paragraph(note, "yellow", "  ")],
    ]
    return joined(sections)


def joined(sections: list[list[str]]) -> list[str]:
    """With an empty line between those that have any."""
    return [line for section in sections if section for line in ("", *section)][1:]


def _figure(result: Figures, name: str) -> float:
    value = getattr(result, name, None)
    return math.nan if value is None else value


def verdict_figures(verdict: Verdict) -> list[tuple[str, str]]:
    if verdict.reason:
        return [("holds", "no"), ("truth", "undefined")]
    holds, contrast = "yes" if verdict.holds else "no", verdict.contrast
    rows = [
        ("holds", f"{holds}, at alpha = {verdict.alpha:g}" if verdict.sidedness else f"{holds} (no test is involved)")
    ]
    if verdict.sidedness or contrast:
        rows.append(("truth", _truth(verdict.truth, bool(verdict.sidedness))))
    if verdict.sidedness:
        rows.append(("p", f"{p_value(verdict.p)}, {verdict.sidedness}{_method(verdict)}"))
    if contrast and not math.isnan(effect := _figure(verdict, "effect")):
        scale = " on the atanh scale" if contrast.predicate is CORRELATION else ""
        rows.append(("effect", number(effect) + scale + _interval(_figure(verdict, "low"), _figure(verdict, "high"))))
    if contrast and math.isfinite(verdict.max_delta):  # an equivalence holds for every larger δ, which says nothing
        rows.append(("max_delta", number(verdict.max_delta)))
    for name in _FURTHER_FIGURES:
        if verdict.has(name) and not math.isnan(value := _figure(verdict, name)):
            rows.append((name, number(value)))
    return rows


def _truth(truth: float, is_test: bool) -> str:
    """A test's truth is never quite 0 or 1, and rounding must not say so."""
    if is_test and not 0.0001 <= truth <= 0.9999:
        return "above 0.9999" if truth > 0.5 else "below 0.0001"
    return number(truth, 4)


def _method(verdict: Verdict) -> str:
    statistic, df, contrast = _figure(verdict, "statistic"), _figure(verdict, "df"), verdict.contrast
    if math.isnan(statistic) or (verdict.parts and not contrast):
        return ""
    method = contrast.predicate.method if contrast else "statistic"
    if contrast and not all(contrast.wording.columns):
        method = {MEAN: "one-sample t", RANK: "sign test z"}.get(contrast.predicate, method)
    elif contrast and contrast.wording.given:
        method = f"stratified {method}"
    return f" ({method} = {number(statistic)}{'' if math.isnan(df) else f', df = {number(df)}'})"


def _interval(low: float, high: float) -> str:
    if math.isnan(low) or math.isnan(high):
        return ""
    digits = next((digits for digits in range(3, 12) if number(low, digits) != number(high, digits)), 3)
    return f" (95% interval {number(low, digits)} to {number(high, digits)})"


def _parts(verdict: Verdict, screen: Screen) -> list[str]:
    def outcome(part: Verdict) -> str:
        if part.reason:
            return "undefined"
        word = "holds" if part.holds else "not shown" if part.sidedness else "fails"
        return f"{word}, p {'' if part.p < 1e-308 else '= '}{p_value(part.p)}" if part.sidedness else word

    return labelled([(outcome(part), part.formula) for part in verdict.parts], screen)


def _sides(verdict: Verdict, contrast: Contrast, screen: Screen) -> list[str]:
    """A line for each side that is a relation: its name, size and characteristic, and how its values lie."""
    columns, places = contrast.wording.columns, contrast.wording.places
    sides = [side for side in (0, 1) if columns[side]]
    names = [screen.safe(places[s] if columns[0] == columns[1] else f"{columns[s]} {places[s]}") for s in sides]
    sizes = [_figure(verdict, ("n_left", "n_right")[side]) for side in sides]
    figures = [_figure(verdict, ("left", "right")[side]) for side in sides]
    facts = [
        Strip("", ["" if math.isnan(size) else counted(int(size), "row") for size in sizes], is_number=True),
        Strip("", [_characteristic(contrast, figure) for figure in figures]),
    ]
    told = [
        "  ".join(padded(f.texts[i], f.width, right=f.is_number) for f in facts if f.width) for i in range(len(sides))
    ]
    name_width, told_width = max(map(cells, names)), max(map(cells, told))
    beside = name_width + told_width + _LEAST_BARS_WIDTH + 6 <= screen.width
    margin = told_width + 4 + (name_width + 2 if beside else 2)
    room = min(screen.width - margin, _BARS_WIDTH)
    *bars, axis = (_bars(contrast, figures, room, screen) if not verdict.reason else None) or [""] * (len(sides) + 1)
    lines = []
    for name, said, bar in zip(names, told, bars, strict=True):
        lines += [] if beside else screen.paragraph(name, indent="  ")
        start = f"  {padded(name, name_width)}  " if beside else "    "
        lines.append(f"{start}{said}  {screen.styled(bar.rstrip(), 'cyan')}".rstrip())
    return lines + [" " * margin + screen.styled(axis, "dim")] * bool(axis)


def _characteristic(contrast: Contrast, value: float) -> str:
    if math.isnan(value) or contrast.predicate is RANK:
        return ""
    adjusted = "adjusted " * bool(contrast.wording.given)
    if contrast.predicate in (PROBABILITY, FND):
        return adjusted + percent(value)
    return adjusted + _CHARACTERISTICS.get(contrast.predicate, "") + number(value, 4)


def _bars(contrast: Contrast, figures: list[float], width: int, screen: Screen) -> list[str] | None:
    if width < _LEAST_BARS_WIDTH or contrast.predicate is CORRELATION:
        return None
    if contrast.predicate in (PROBABILITY, FND):
        return histograms.shares(figures, width, screen) if all(0 <= figure <= 1 for figure in figures) else None
    sides = [side for side in contrast.histograms() if side is not None and side.counts.any()]
    if len(sides) < len(figures):
        return None
    return histograms.distributions(sides, contrast.levels, width, screen, of_dates=contrast.of_dates)


def rule_lines(rule: Rule, screen: Screen) -> list[str]:
    (a, b), (c, d) = (rule.f11, rule.f10), (rule.f01, rule.f00)

    def strip(title: str, first: float, second: float) -> Strip:
        return Strip(title, [number(count) for count in (first, second, first + second)], is_number=True)

    events = [rule.antecedent, rule.consequent]
    is_short = sum(map(cells, events)) + 36 <= screen.width
    z, x = map(screen.safe, events) if is_short else ("z", "x")
    strips = [Strip("", [z, "not", "all"]), strip(x, a, c), strip("not", b, d), strip("all", a + b, c + d)]
    table = ["  " + line for line in grid(strips, screen)]
    legend = [] if is_short else labelled(list(zip("zx", events, strict=True)), screen)
    measures = [
        (name, number(_figure(rule, name)) + _interval(*rule.intervals.get(name, (math.nan, math.nan))))
        for name in dict.fromkeys(["support", "confidence", "lift", *rule.intervals])
        if hasattr(rule, name)
    ]
    dropped = int(rule.dropped) if rule.has("dropped") else 0
    notes = screen.paragraph(f"{counted(dropped, 'row')} left out for gaps.", "yellow", "  ") if dropped else []
    return joined([screen.paragraph(rule.sentence, "bold"), legend, table, labelled(measures, screen), notes])


def rank_rule_lines(rule: RankRule, screen: Screen) -> list[str]:
    sentence = rule.sentence[:1].upper() + rule.sentence[1:] + "."
    figures = [(name, number(_figure(rule, name))) for name in ("pairs", "support", "confidence")]
    return joined([screen.paragraph(sentence, "bold"), labelled(figures, screen)])
