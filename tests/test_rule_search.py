"""Searches for rules and itemsets, on tables and baskets, against brute force."""

from collections import Counter
from itertools import combinations

import brute_force as brute
import numpy as np
import pandas as pd
import pytest
from brute_force import Candidate, Event, at_least, braces, pick, ratio, seeds

import pltr
from pltr.engine.search.found import in_order

CELLS = ("f11", "f10", "f01", "f00")
LAYOUTS = {
    "table": {},
    "dense baskets": {"_SPARSE_SHARE": 0},
    "sparse baskets": {"_SPARSE_SHARE": 1000},
    "dense baskets whose bits do not fit": {"_SPARSE_SHARE": 0, "MAX_BIT_BYTES": 600},
}


class Data:
    """A random table or baskets, with random ranges for holes."""

    def __init__(self, rng, layout):
        self.rng, self.layout = rng, layout
        if layout == "table":
            self.frame = self.relation = brute.random_table(rng, int(rng.integers(20, 140)))
            return
        n = int(rng.integers(10, 140))
        has = rng.random((n, 7)) < rng.uniform(0.1, 0.7, 7)
        has[:, 1] |= has[:, 0]
        has[:, 2] |= rng.random() < 0.3  # an item that is in every basket
        has[0] = True
        self.frame = pd.DataFrame(has, columns=[*"abcdef", "hit"])
        self.relation = pltr.baskets([[*self.frame.columns[row], *self.frame.columns[row][:1]] for row in has])

    def item(self, name):
        return brute.Items(self.frame).item(name, self.frame[name], name)

    def hole(self, name, sizes, default, read=()):
        """The events of the hole, and what `with` says of it."""
        rng, size = self.rng, pick(self.rng, *sizes)
        if self.layout == "table":
            entries = brute.random_entries(rng, 3, small=True)
            items, source = brute.Items(self.frame).of(entries), f"from {braces(entries)}"
        else:
            names = [name for name in self.frame if name not in read]
            some = list(rng.permutation(names)[:3])
            others = [name for name in names if name not in some]
            source, names = pick(rng, ("", names), (f"from {braces(some)}", some), (f"except {braces(some)}", others))
            items = [self.item(name) for name in names]
        size, sized = (size, f" size {size[0]}..{size[1]}") if size else (default, "")
        return brute.events(items, *size), f"?{name} {source}{sized}" if source or sized else ""


def rule(z, x, searched):
    known = z.known & x.known & searched
    a, b, c, d = ((left & right & known).sum() for left in (z.true, ~z.true) for right in (x.true, ~x.true))
    shares = {"support": ratio(a, searched.sum()), "confidence": ratio(a, a + b)}
    return dict(zip(CELLS, (a, b, c, d), strict=True)) | shares | {"lift": ratio(a * known.sum(), (a + b) * (a + c))}


def is_productive(z, x, searched):
    everyone = np.ones(len(searched), bool)
    nothing = brute.Item("true", 0, frozenset(), everyone, everyone)
    shorter = (Event((nothing, *some)) for size in range(len(z.items)) for some in combinations(z.items, size))
    own = rule(z, x, searched)["confidence"]
    return not any(at_least(rule(general, x, searched)["confidence"], own) for general in shorter)


def with_clause(*ranges):
    return f" with {', '.join(filter(None, ranges))}" * any(ranges)


@seeds(20)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_search_for_rules_equals_brute_force(layout, seed):
    rng = np.random.default_rng([seed, list(LAYOUTS).index(layout)])
    data, fixed = Data(rng, layout), pick(rng, "", "", "z", "x")
    searched, relation, read = np.ones(len(data.frame), bool), "R", ["hit"] * bool(fixed)
    if layout != "table" and rng.random() < 0.3:
        searched, relation, read = data.frame.f.to_numpy(), "R(f)", [*read, "f"]
    holes = {
        "z": data.hole("z", [None, (1, 3), (2, 3)], (1, 2), read),
        "x": data.hole("x", [None, None, (1, 2), (2, 2)], (1, 1), read),
    }
    holes.pop(fixed, None)
    floor, passes_floor = pick(
        rng,
        ("true", lambda f: at_least(f["support"], 0.01)),
        ("support >= 10%", lambda f: at_least(f["support"], 0.1)),
        ("support > 0.1%", lambda f: True),
        ("f11 > 4", lambda f: f["f11"] > 4),
        ("3 <= f11 < 12", lambda f: 3 <= f["f11"] < 12),
        ("f11 = 5", lambda f: f["f11"] == 5),
        ("(f11 >= 9 or lift > 2.01)", lambda f: at_least(f["support"], 0.01) and (f["f11"] >= 9 or f["lift"] > 2.01)),
    )
    confidence, keep = pick(rng, 0, 0.5, 0.75), pick(rng, "", "all", "all", "minimal", "closed", "maximal")
    answers = []
    for filling in brute.fillings({name: events for name, (events, _) in holes.items()}):
        z, x = (filling.get(name) or Event((data.item("hit"),)) for name in "zx")
        figures = rule(z, x, searched)
        passes = figures["f11"] and passes_floor(figures) and at_least(figures["confidence"], confidence)
        if passes and (keep or fixed == "z" or is_productive(z, x, searched)):
            answers.append(Candidate(filling, figures, rows=z.true & x.true & z.known & x.known & searched))
    if keep not in ("", "all"):
        answers = brute.kept(answers, keep, ["z"])
    by = pick(rng, "confidence", "lift", "f10 asc")
    query = (
        f"find {'hit' if fixed == 'z' else '?z'} => {'hit' if fixed == 'x' else '?x'} in {relation}"
        f"{with_clause(*(text for _, text in holes.values()))} where {floor} and confidence >= {confidence}"
        + f" by {by}" * (by != "confidence")
        + f" keep {keep}" * bool(keep)
    )
    session = pltr.Session({"R": data.relation})
    print(query, len(answers))
    with brute.chunks_for(seed), brute.engine_constants(**LAYOUTS[layout]):
        found = session.evaluate(query)
        ordered = brute.assert_same(found, answers, holes)
        brute.assert_sorted([each.figures[by.split()[0]] for each in ordered], falling="asc" not in by)
        brute.assert_top_is_a_prefix(session, query, found, holes, pick(rng, 1, 4, 15))
        if keep:
            varied = session.evaluate(f"{query}, diverse")
            assert brute.keys_of(varied, holes) == [each.key for each in brute.diverse(ordered)]
    brute.assert_round_trip(session, found, (*CELLS, "support", "confidence", "lift"))


@seeds(12)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_search_for_itemsets_equals_brute_force(layout, seed):
    rng = np.random.default_rng([seed, list(LAYOUTS).index(layout)])
    data = Data(rng, layout)
    events, written = data.hole("s", [None, (1, 7), (2, 3)], (1, 2))
    formula, scale, passes = pick(
        rng,
        ("support(?s) >= 10%", len(data.frame), lambda value: at_least(value, 0.1)),
        ("count(?s) > 3", 1, lambda value: value > 3),
        ("count(?s) < 9", 1, lambda value: value < 9 and at_least(value / len(data.frame), 0.01)),
    )
    answers = [Candidate({"s": event}, {"value": event.true.sum() / scale}, rows=event.true) for event in events]
    answers = [each for each in answers if passes(each.figures["value"])]
    session, query = pltr.Session({"R": data.relation}), f"find {formula}{with_clause(written)}"
    print(query, len(answers))
    with brute.chunks_for(seed), brute.engine_constants(**LAYOUTS[layout]):
        ordered = brute.assert_same(found := session.evaluate(query), answers, ["s"])
        brute.assert_sorted([each.figures["value"] for each in ordered], falling=True)
        brute.assert_top_is_a_prefix(session, query, found, ["s"], 5)
        for keep in "minimal", "closed", "maximal":
            brute.assert_same(session.evaluate(f"{query} keep {keep}"), brute.kept(answers, keep, ["s"]), ["s"])
    brute.assert_round_trip(session, found, ())


@seeds(4)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_association_gives_the_same_rules(layout, seed):
    data = Data(np.random.default_rng(seed), layout)
    session = pltr.Session({"R": data.relation})
    ranges = " with ?z from {colour, flag, level, town}, ?x except {y, w}" * (layout == "table")
    with brute.chunks_for(seed), brute.engine_constants(**LAYOUTS[layout]):
        rules = session.evaluate(f"find ?z => ?x{ranges} where support >= 5% and confidence >= 0.6 keep all")
        same = session.evaluate(f"find association(?z -> ?x; min_sup = 5%, min_conf = 0.6){ranges}")
    assert len(rules) and brute.keys_of(same, "zx") == brute.keys_of(rules, "zx")
    assert list(same.to_pandas().strength) == brute.close(list(rules.to_pandas().confidence))


@seeds(4)
def test_the_order_of_rules_does_not_depend_on_the_order_of_baskets(seed):
    rng = np.random.default_rng(seed)
    baskets = [list(rng.choice(list("abcdefgh"), rng.integers(1, 6))) for _ in range(25)]
    first, second = (
        pltr.evaluate("find ?z => ?x keep all", B=pltr.baskets(each)).to_pandas() for each in (baskets, baskets[::-1])
    )
    assert len(first) > 20
    pd.testing.assert_frame_equal(first.astype({"z": str, "x": str}), second.astype({"z": str, "x": str}))


@seeds(4)
def test_a_measure_of_ones_own_selects_shows_and_orders_rules(seed):
    data = Data(np.random.default_rng(seed), "dense baskets")
    events = brute.events([data.item(name) for name in data.frame], 1, 1)
    everyone = np.ones(len(data.frame), bool)
    every = [Candidate(each, rule(*each.values(), everyone)) for each in brute.fillings({"z": events, "x": events})]
    for each in every:
        each.figures["odds"] = ratio(each.figures["f11"], each.figures["f10"])
    query = "measure odds = f11 / f10\nfind ?z => ?x with ?z size 1 where f11 >= 1 and odds > 0.5 show odds by odds"
    wanted = [each for each in every if each.figures["odds"] > 0.5]
    ordered = brute.assert_same(pltr.evaluate(f"{query} keep all", B=data.relation), wanted, "zx")
    assert ordered[0].figures["odds"] == np.inf
    brute.assert_sorted([each.figures["odds"] for each in ordered], falling=True)


@pytest.mark.parametrize(("floor", "most"), [(2, 3), (3, 5), (25, 9)])
def test_rules_in_thousands_of_sparse_baskets_are_those_that_counting_subsets_gives(floor, most):
    rng, weights = np.random.default_rng(floor), 1 / np.arange(3, 403)
    baskets = [set(rng.choice(400, rng.integers(1, 8), p=weights / weights.sum())) for _ in range(4000)]
    for basket in baskets[::20]:
        basket.update(item for item in (5, 50, 150, 250, 350) if rng.random() < 0.8)
    baskets = [sorted(f"i{item}" for item in basket) for basket in baskets]
    counts = Counter(items for each in baskets for size in range(1, most + 2) for items in combinations(each, size))
    query = f"find ?z => ?x with ?z size 1..{most} except {{i0, i150}} where f11 >= {floor} keep all"
    found = pltr.evaluate(query, B=pltr.baskets(baskets)).to_pandas()
    expected = {
        (frozenset(z), x): (count, count / counts[z])
        for items, count in counts.items()
        for x in items
        if count >= floor and (z := tuple(item for item in items if item != x)) and {"i0", "i150"}.isdisjoint(z)
    }
    assert {(frozenset(r.z.split(" and ")), r.x): (r.f11, r.confidence) for r in found.itertuples()} == expected


def test_the_largest_sets_of_a_lone_hole_need_not_fit_in_memory_together():
    has = np.random.default_rng(0).random((300, 150)) < 0.06
    baskets = [[f"i{item}" for item in np.flatnonzero(row)] for row in has]
    counts = Counter(items for each in baskets for items in combinations(each, 3))
    with brute.engine_constants(MAX_LATTICE_CELLS=70_000, _MOST_DELIVERED=5000):
        found = pltr.evaluate("find count(?s) >= 1 with ?s size 3 top 5", B=pltr.baskets(baskets)).to_pandas()
    assert len(counts) > 20_000 and list(found.value) == [count for _, count in counts.most_common(5)]


@seeds(4)
def test_keys_are_ordered_with_near_ties_as_they_come(seed):
    rng = np.random.default_rng(seed)
    exact = rng.choice([-np.inf, -2.5, -1e-300, -0.0, 0, 1 / 3, 1 / 3 + 1e-9, 7, np.inf, np.nan], 5000)
    rounded = exact * (1 + 2e-16 * rng.integers(3, size=5000))
    with np.errstate(invalid="ignore"):
        assert list(in_order(rounded)) == list(np.argsort(exact, kind="stable"))
