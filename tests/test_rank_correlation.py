"""Rank-correlated attributes, and searches for them, against explicit pairs of rows."""

import math
from itertools import combinations, product

import brute_force as brute
import numpy as np
import pandas as pd
import pytest
from brute_force import Candidate, at_least, braces, pick, ratio, seeds

import pltr

COLUMNS = ("level", "code", "age", "day", "y", "w")


class Weather:
    """A random table. An attribute set is a tuple of `x` or `-x`."""

    def __init__(self, rng):
        self.frame = brute.random_table(rng, int(rng.integers(12, 70)))
        self.everyone = np.ones(len(self.frame), bool)
        self.men, self.flagged = brute.mask(self.frame.sex == "m"), brute.mask(self.frame.flag)
        self.values = {
            mark + name: sign * brute.numbers(self.frame[name])
            for name in COLUMNS
            for mark, sign in (("", 1), ("-", -1))
        }
        self.rises = {name: values[:, None] < values for name, values in self.values.items()}

    def pairs(self, attributes, first, second):
        return int(np.logical_and.reduce([self.rises[name] for name in attributes])[np.ix_(first, second)].sum())

    def tau(self, attributes, first, second):
        shared = (first & second).sum()
        return ratio(self.pairs(attributes, first, second), first.sum() * second.sum() - shared * (shared + 1) / 2)

    def chance(self, attributes, first, second):
        """The confidence of a rule without a left side, which takes each pair in both orders."""
        return ratio(self.pairs(attributes, first, second), first.sum() * second.sum() - (first & second).sum())

    def expected(self, attributes, rows):
        return 2 * math.prod(self.tau([name], rows, rows) / 2 for name in attributes)

    def by_spread(self, attributes, rows, power):
        n, values = rows.sum(), pd.DataFrame({name: self.values[name][rows] for name in attributes})
        ranks = (values.rank() * (n + 1) / (values.count() + 1)).to_numpy()
        spreads = np.nan_to_num(np.ptp(ranks, axis=1), nan=n - 1)
        return 1 - ratio((spreads**power).sum(), n * (n - 1) ** power)

    def support(self, name, attributes, first, second):
        if name == "supp_tau":
            return self.tau(attributes, first, second)
        return self.by_spread(attributes, first, 1 if name == "supp_F" else 2)

    def rule(self, left, right, first, second):
        known = np.logical_and.reduce([~np.isnan(self.values[name]) for name in right])
        pairs = self.pairs([*left, *right], first, second)
        confidence = ratio(pairs, self.pairs(left, first & known, second & known))
        return {"pairs": pairs, "support": self.tau([*left, *right], first, second), "confidence": confidence}

    def relations(self):
        return {
            "W": (self.everyone, self.everyone),
            'W(sex = "m")': (self.men, self.men),
            'W(sex = "m") versus W(flag)': (self.men, self.flagged),
        }


def attribute_sets(columns, least, most, marks=("", "-")):
    ordered = sorted(columns, key=COLUMNS.index)
    return [
        tuple(map(str.__add__, chosen_marks, chosen, strict=True))
        for size in range(least, most + 1)
        for chosen in combinations(ordered, size)
        for chosen_marks in product(marks, repeat=size)
    ]


def first_falls(attributes):
    return min(attributes, key=lambda name: COLUMNS.index(name.lstrip("-"))).startswith("-")


def mirrored(attributes):
    return tuple(name[1:] if name.startswith("-") else f"-{name}" for name in attributes)


def answer(sets, figures, context=None):
    return Candidate({"c": context} if context else {}, figures, columns=tuple(map(", ".join, sets)))


@seeds(15)
def test_supports_equal_explicit_pairs_and_keep_their_order(seed):
    rng = np.random.default_rng(seed)
    data = Weather(rng)
    session, attributes = pltr.Session({"W": data.frame}), [pick(rng, c, f"-{c}") for c in rng.permutation(COLUMNS)]
    relation, rows = pick(rng, ("W", data.everyone), ('W(sex = "m")', data.men))
    names, before = ("supp_tau", "supp_F", "supp_rho"), [1, 1, 1]
    for size in range(1, 6):
        some = attributes[:size]
        written = f"([{', '.join(some)}]) in {relation}"
        values = [session.evaluate(name + written) for name in names]
        assert values == brute.close([data.support(name, some, rows, rows) for name in names])
        assert session.evaluate(f"expected_tau{written}") == brute.close(data.expected(some, rows))
        assert values[0] <= values[1] + 1e-12 <= values[2] + 2e-12
        assert all(value <= earlier + 1e-12 for value, earlier in zip(values, before, strict=True))
        before = values


@seeds(20)
def test_a_search_for_sets_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    data, columns = Weather(rng), list(rng.permutation(COLUMNS)[:5])
    relation, (first, second) = pick(rng, *data.relations().items())
    name = "supp_tau" if "versus" in relation else pick(rng, "supp_tau", "supp_tau", "supp_F", "supp_rho")
    least = {"supp_tau": pick(rng, 0.05, 0.2), "supp_F": 0.5, "supp_rho": 0.6}[name]
    directions, size = pick(rng, "both", "both", "rising"), pick(rng, None, (1, 3), (3, 5))
    has_mirrors = "versus" not in relation
    sets = attribute_sets(columns, *(size or (2, 4)), ("", "-") if directions == "both" else ("",))
    values = {each: data.support(name, each, first, second) for each in sets}
    large = {each: value for each, value in values.items() if at_least(value, least)}
    query = f"find {name}([?I]) >= {least} in {relation} with ?I from {braces(columns)}"
    query += f" size {size[0]}..{size[1]}" if size else ""
    session = pltr.Session({"W": data.frame})
    session.evaluate(f'set directions = "{directions}"')
    rules_out = {
        "all": lambda one, other: False,
        "minimal": lambda one, other: set(other) < set(one),
        "maximal": lambda one, other: set(one) < set(other),
        "closed": lambda one, other: set(one) < set(other) and math.isclose(large[one], large[other], rel_tol=1e-12),
    }
    print(query, directions, len(large))
    for keep, is_ruled_out in rules_out.items():
        wanted = [
            answer([one], {"value": value})
            for one, value in large.items()
            if not (has_mirrors and first_falls(one)) and not any(is_ruled_out(one, other) for other in large)
        ]
        with brute.chunks_for(seed):
            found = session.evaluate(f"{query} keep {keep}")
            brute.assert_top_is_a_prefix(session, f"{query} keep {keep}", found, "I", 3)
        brute.assert_sorted([each.figures["value"] for each in brute.assert_same(found, wanted, "I")], falling=True)
        brute.assert_round_trip(session, found, ())
        if name == "supp_tau" and has_mirrors:
            frame = found.to_pandas()
            assert list(frame.expected) == brute.close([data.expected(text.split(", "), first) for text in frame.I])


@seeds(20)
def test_a_search_for_rules_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    data, columns = Weather(rng), list(rng.permutation(COLUMNS)[:4])
    relation, rows = pick(rng, *data.relations().items(), ("W(?c)", None), ("W(?c) versus W(not ?c)", None))
    contexts, holes = {None: rows}, "IJ"
    most = pick(rng, 1, 2)
    query = f"find [?I] => [?J] in {relation} with ?I from {braces(columns)}, ?J from {braces(columns)} size 1..{most}"
    if rows is None:
        events = brute.events(brute.Items(data.frame).of(["flag", "sex"]), 1, 2)
        contexts = {event: (event.true, event.false if "versus" in relation else event.true) for event in events}
        query, holes = query + ", ?c from {flag, sex}", "cIJ"
    floor, passes_floor = pick(
        rng,
        ("pairs >= 12", lambda figures: figures["pairs"] >= 12),
        ("support >= 10%", lambda figures: at_least(figures["support"], 0.1)),
        ("true", lambda figures: at_least(figures["support"], 0.01)),
    )
    everything, productive = [], []
    for left, right in product(attribute_sets(columns, 1, 3), attribute_sets(columns, 1, most)):
        if {*left, *mirrored(left)} & set(right) or ("versus" not in relation and first_falls(left + right)):
            continue
        for context, sides in contexts.items():
            figures = data.rule(left, right, *sides)
            if passes_floor(figures) and at_least(figures["confidence"], 0.5):
                everything.append(answer([left, right], figures, context))
                known = np.logical_and.reduce([~np.isnan(data.values[name]) for name in right])
                shorter = (some for size in range(1, len(left)) for some in combinations(left, size))
                general = [data.rule(some, right, *sides)["confidence"] for some in shorter]
                general.append(data.chance(right, sides[0] & known, sides[1] & known))
                if not any(at_least(confidence, figures["confidence"]) for confidence in general):
                    productive.append(everything[-1])
    query += f" where {floor} and confidence >= 0.5"
    session = pltr.Session({"W": data.frame})
    print(query, len(everything))
    with brute.chunks_for(seed):
        found = session.evaluate(f"{query} keep all")
        brute.assert_same(found, everything, holes)
        brute.assert_same(session.evaluate(query), productive, holes)
        brute.assert_top_is_a_prefix(session, f"{query} keep all", found, holes, 7)
    brute.assert_round_trip(session, found, ("pairs", "support", "confidence"))


@seeds(4)
def test_a_fixed_attribute_leaves_no_mirror_images(seed):
    data = Weather(np.random.default_rng(seed))
    session, rows = pltr.Session({"W": data.frame}), (data.everyone, data.everyone)
    sets = attribute_sets(COLUMNS[:-1], 1, 3)
    rules = [answer([each], data.rule(each, ["w"], *rows)) for each in sets]
    with brute.chunks_for(seed):
        found = session.evaluate("find [?I] => [w] where support >= 10% keep all")
        brute.assert_same(found, [each for each in rules if at_least(each.figures["support"], 0.1)], "I")
        found = session.evaluate("find supp_tau([?I, -w]) > 0.1001 with ?I size 1..3")
    supports = [answer([each], {"value": data.tau([*each, "-w"], *rows)}) for each in sets]
    brute.assert_same(found, [each for each in supports if each.figures["value"] > 0.1001], "I")
    brute.assert_round_trip(session, found, ())


@seeds(4)
@pytest.mark.parametrize("name", ["supp_tau", "supp_F"])
def test_a_search_for_the_contexts_of_a_set_equals_brute_force(name, seed):
    data = Weather(np.random.default_rng(seed))
    events = brute.events(brute.Items(data.frame).of(["flag", "colour"]), 1, 2)
    every = [Candidate({"c": e}, {"value": data.support(name, ["y", "-w"], e.true, e.true)}) for e in events]
    with brute.chunks_for(seed):
        found = pltr.evaluate(f"find {name}([y, -w]) >= 0.3 in W(?c) with ?c from {{flag, colour}}", W=data.frame)
    brute.assert_same(found, [each for each in every if at_least(each.figures["value"], 0.3)], "c")
