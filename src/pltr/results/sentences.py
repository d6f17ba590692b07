"""Results in words."""

import math

from pltr.stats.predicates import CORRELATION, FND, MEAN, PROBABILITY, RANK, SPREAD
from pltr.syntax import tree
from pltr.syntax.parser import parse
from pltr.syntax.printer import show
from pltr.words import counted
lazy from pltr.results.rule import Rule
lazy from pltr.results.table import Account
lazy from pltr.results.verdict import Contrast, Verdict

_CORRECTIONS = {
    "holm": "Holm's correction",
    "fdr": "false discovery rate",
    "permutation": "Westfall–Young permutations",
    "none": "no correction",
}


def number(value: float, digits: int = 3) -> str:
    """A figure for reading: a few significant digits, but never fewer than its whole part has."""
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else "infinity" if value > 0 else "-infinity"
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0:.{digits}g}".replace("e-0", "e-")


def percent(share: float) -> str:
    return f"{number(100 * share)}%" if math.isfinite(share) else "undefined"


def of_verdict(verdict: Verdict) -> str:
    if verdict.reason:
        return f"Undefined: {verdict.reason}."
    contrast = verdict.contrast
    if contrast is None:
        outcome = "Holds" if verdict.holds else "Not shown" if verdict.sidedness else "Does not hold"
        return f"{outcome}: {verdict.formula}"
    claim, size = _claim(contrast), _size(verdict, contrast)
    if contrast.delta_is_free and math.isfinite(verdict.max_delta) and verdict.holds:
        return f"By at least {_margin(contrast, verdict.max_delta)} (max_delta), {claim}, {size}."
    if verdict.holds and contrast.negated:
        return f"{claim[0].upper()}{claim[1:]}; {size}."
    if verdict.holds:
        return f"{claim}{';' if contrast.delta else ','} {size}."
    if contrast.delta_is_free and math.isfinite(verdict.max_delta):
        return f"Only up to δ = {number(verdict.max_delta)} (max_delta) does it hold that {claim}; {size}."
    opening = "The data do not show that" if contrast.predicate.is_test else "It is not so that"
    return f"{opening} {claim}; {size}."


def _margin(contrast: Contrast, delta: float) -> str:
    return f"{number(100 * delta)} percentage points" if contrast.predicate is PROBABILITY else number(delta)


def _claim(contrast: Contrast) -> str:
    (subject, other), (here, there) = contrast.wording.columns, contrast.wording.places
    operator, predicate = contrast.operator, contrast.predicate
    if not subject:  # the number stands on the left
        subject, other, here, there = other, subject, there, here
        operator = {">": "<", "<": ">"}.get(operator, operator)
    is_plural = predicate is CORRELATION
    quality = {SPREAD: " in spread", CORRELATION: " in correlation", PROBABILITY: " in frequency"}.get(predicate, "")
    if operator in ("<", ">"):
        verb, link = predicate.words[operator == "<"], "than"
    elif operator == "<>":
        verb, link = f"{'are' if is_plural else 'is'} different{quality}", "from"
    else:
        verb, link = f"{'are' if is_plural else 'is'} the same{quality}", "as"
    if other:
        claim = f"{subject} {verb} {here} {link} {f'{other} ' * (other != subject)}{there}"
    else:
        against = percent(contrast.number) if predicate is PROBABILITY else number(contrast.number, 5)
        claim = f"{subject} {verb} {link} {against} {here}"
    if contrast.delta:
        claim += f", {'to within' if operator == '=' else 'by more than'} {_margin(contrast, contrast.delta)}"
    if contrast.wording.given:
        claim += f", given {contrast.wording.given}"
    return f"it is not the case that {claim}" if contrast.negated else claim


def _size(verdict: Verdict, contrast: Contrast) -> str:
    left, right, predicate = verdict.left, verdict.right, contrast.predicate
    plain = verdict.holds and not contrast.delta and not contrast.negated and contrast.operator != "="
    if predicate is MEAN:
        amount = f"by {number(abs(verdict.effect))}" if plain else f"the difference is {number(verdict.effect)}"
        return f"{amount} on average"
    if predicate in (PROBABILITY, CORRELATION) and not all(contrast.wording.columns):  # the claim has the number
        own = left if contrast.wording.columns[0] else right
        return f"{'at' if plain else 'it is'} {percent(own) if predicate is PROBABILITY else f'r = {number(own)}'}"
    if predicate in (PROBABILITY, FND):
        return f"{'at' if plain else 'it is'} {percent(left)} against {percent(right)}"
    if predicate is RANK:
        return f"{'with' if plain else 'there is'} a {percent(left)} chance that the first is the higher"
    if predicate is SPREAD:
        return f"{'at' if plain else 'values lie'} {number(left)} against {number(right)} from the median on average"
    if predicate is CORRELATION:
        return f"{'at ' if plain else ''}r = {number(left)} against {number(right)}"
    return f"at {number(left)} against {number(right)}" if left == left else f"its truth is {number(verdict.truth)}"


def notes_on(verdict: Verdict) -> list[str]:
    def figure(name: str) -> int:
        return int(getattr(verdict, name)) if verdict.has(name) else 0

    notes = []
    if dropped := figure("dropped"):
        notes.append(f"{counted(dropped, 'row')} left out for gaps.")
    if shared := figure("shared"):
        notes.append(f"The sides share {counted(shared, 'row')}, but are tested as independent samples.")
    if dropped := figure("strata_dropped"):
        notes.append(f"{counted(dropped, 'stratum', 'strata')} left out as too small.")
    if verdict.has("crude") and verdict.crude * verdict.effect < 0 and verdict.contrast:
        given = verdict.contrast.wording.given
        notes.append(f"The sign reverses: without {given}, the effect is {number(verdict.crude)}.")
    if verdict.instance and (reading := reading_of(verdict.instance.help)):
        notes.append(reading)
    return notes


def reading_of(help: str) -> str:
    """What a definition's comment says on how to read its answers: the part from `Read:` on."""
    _, found, reading = " ".join(help.split("Example:")[0].split()).partition("Read: ")
    return found + reading


def of_rule(rule: Rule) -> str:
    z, x = rule.antecedent, rule.consequent
    if not rule.f11 + rule.f10:
        return f"No row has {z}."
    elsewhere = rule.f01 + rule.f00
    against = f", against {percent(rule.f01 / elsewhere)} of the others" if elsewhere else ""
    return f"{percent(rule.confidence)} of the rows with {z} have {x}{against}."


def of_attributes(left: str, right: str, share: float) -> str:
    """For a rule between two sets or, with no right side, for a set. A set is written as `temp, -humid`."""
    rising, following = _movements(left), _movements(right)
    if not following and len(rising) > 1:
        return f"{_listed(rising[:-1])}, {rising[-1]}, in {percent(share)} of all pairs"
    if not following:
        return f"{rising[0]}, in {percent(share)} of all pairs"
    return f"{_listed(rising)}, {_listed(following)}, in {percent(share)} of such pairs"


def _movements(attributes: str) -> list[str]:
    members = parse(f"[{attributes}]")[0].children if attributes else ()
    return [f"the lower {show(m.operand)}" if isinstance(m, tree.Unary) else f"the higher {show(m)}" for m in members]


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def of_search(account: Account, answers: int) -> str:
    found = counted(answers, "answer")
    if account.before_top not in (None, answers):
        found = f"The top {answers:,} of {counted(account.before_top or 0, 'answer')}"
    if account.correction is None:
        correction = "nothing was tested for significance"
    else:
        correction = f"{_CORRECTIONS[account.correction]} at alpha = {account.alpha:g}"
    defaults = f" Defaults: {'; '.join(account.defaults)}." if account.defaults else ""
    return f"{found} among {counted(account.tested, 'candidate')}; {correction}.{defaults}"
