"""Holes for columns and outcomes, connectives, and confirming answers."""

from itertools import permutations, product

import brute_force as brute
import numpy as np
import pandas as pd
import plain_statistics as plain
import pytest
from brute_force import Candidate, at_least, braces, pick, seeds
from comparing import candidate, compared, groups, large

import pltr


def against_the_rest(frame, predicate, column, events):
    return [candidate({"c": e}, compared(frame, predicate, column, e.true, e.false)) for e in events]


def check(frame, query, family, holes, seed):
    session = pltr.Session({"R": frame})
    print(query)
    with brute.chunks_for(seed):
        found = session.evaluate(query)
        brute.assert_top_is_a_prefix(session, query, found, holes, 3)
    assert found.tested == len(family)
    brute.assert_same(found, brute.significant(family, "holm"), holes)
    brute.assert_round_trip(session, found, ["p"])


@seeds(4)
@pytest.mark.parametrize("name", ["mean", "rank"])
def test_a_hole_for_a_column(name, seed):
    frame = brute.random_table(np.random.default_rng(seed))
    columns, predicate = ["code", "age", "y", "w", *["level"] * (name == "rank")], getattr(plain, name)
    flag = brute.Event(tuple(brute.Items(frame).boolean("flag")[:1]))
    family = [candidate({}, compared(frame, predicate, v, flag.true, flag.false, "<>"), v) for v in columns]
    check(frame, f"find R(flag)[?v] <>*{name} R(not flag)[?v]", large(family), "v", seed)
    family = [
        candidate({"c": e}, compared(frame, predicate, v, e.true, e.false), v)
        for e, v in product(groups(frame, ["colour", "code"]), columns)
        if v not in e.columns
    ]
    query = f"find R(?c)[?v] >*{name} R(not ?c)[?v] with ?c from {{colour, code}} keep all"
    check(frame, query, large(family), "cv", seed)


@seeds(2)
def test_two_holes_for_columns(seed):
    frame, family = brute.random_table(np.random.default_rng(seed)), []
    for pair in permutations(["code", "age", "y", "w"], 2):
        values = frame[list(pair)].dropna().to_numpy()
        outcome = plain.compared(plain.correlation, plain.Sample(values, values), ">", 0.1, 0)
        family.append(candidate({}, outcome, *pair))
    check(frame, "find R[?u, ?v] >*correlation 0.1", family, "uv", seed)


@seeds(6)
def test_a_hole_for_the_projected_condition(seed):
    rng = np.random.default_rng(seed)
    frame, first, second = brute.random_table(rng), *(brute.random_entries(rng, 3, small=True) for _ in range(2))
    most, delta = pick(rng, 1, 2), pick(rng, 0, 0.05)
    family = []
    for filling in brute.fillings({"c": groups(frame, first, 1), "x": groups(frame, second, most)}):
        c, x = filling.values()
        values = np.where(x.known, x.true, np.nan)
        family.append(candidate(filling, compared(frame, plain.probability, values, c.true, c.false, ">", delta)))
    query = (
        f"find R(?c)[?x] >*probability;{delta} R(not ?c)[?x] "
        f"with ?c from {braces(first)} size 1, ?x from {braces(second)}{' size 1..2' * (most > 1)} keep all"
    )
    check(frame, query, large(family), "cx", seed)


@seeds(4)
@pytest.mark.parametrize(("word", "connective"), [("and", plain.both), ("or", plain.either)])
def test_each_test_is_guarded_before_a_connective_joins_it(word, connective, seed):
    rng = np.random.default_rng(seed)
    frame, entries, family = brute.random_table(rng), brute.random_entries(rng, 3, small=True), []
    for e in groups(frame, entries):
        parts = compared(frame, plain.mean, "y", e.true, e.false), compared(frame, plain.rank, "w", e.true, e.false)
        if min(min(part.n_left, part.n_right) for part in parts) >= 10:
            joined = connective(*parts)
            family.append(Candidate({"c": e}, {"p": joined.p}, joined.guarded))
    formula = f"R(?c)[y] >*mean R(not ?c)[y] {word} R(?c)[w] >*rank R(not ?c)[w]"
    check(frame, f"find {formula} with ?c from {braces(entries)} keep all", family, "c", seed)


@seeds(4)
def test_a_condition_on_the_outcome_does_not_shrink_the_family(seed):
    frame = brute.random_table(np.random.default_rng(seed))
    family = large(against_the_rest(frame, plain.mean, "y", groups(frame, ["flag", "colour", "level"])))
    y = brute.numbers(frame.y)
    query = "find R(?c)[y] >*mean R(not ?c)[y] with ?c from {flag, colour, level} keep all where "
    for condition, passes in (
        ("mean(R(?c)[y]) > 4.001", lambda rows: np.nanmean(y[rows]) > 4.001),
        ("count(?c, y > 3) >= 15", lambda rows: (y[rows] > 3).sum() >= 15),
    ):
        found = pltr.evaluate(query + condition, R=frame)
        assert found.tested == len(family)
        brute.assert_same(found, [c for c in brute.significant(family, "holm") if passes(c.events["c"].true)], "c")


@seeds(4)
def test_fnd_is_no_test(seed):
    frame = brute.random_table(np.random.default_rng(seed))
    hits = brute.mask(frame.hit)
    wanted = [
        Candidate({"c": e}, {})
        for e in groups(frame, ["flag", "colour", "level"])
        if at_least(brute.ratio((hits & e.true).sum(), (hits & e.known).sum()), 0.4)
    ]
    query = "find R(?c)[hit] >*fnd;(-0.2) R(not ?c)[hit] with ?c from {flag, colour, level}"
    found = pltr.evaluate(f"{query} keep all", R=frame)
    assert wanted and found.account.correction is None
    brute.assert_same(found, wanted, "c")


@seeds(8)
def test_confirm_tests_the_answers_again_corrected_for_their_number(seed, tmp_path):
    rng = np.random.default_rng(seed)
    frame, entries = brute.random_table(rng, 400), ["flag", *brute.random_entries(rng, 3)]
    entries, is_first = list(dict.fromkeys(entries)), np.arange(400) < 280
    hole, name = pick(rng, "y", "?v"), pick(rng, "mean", "rank")
    session = pltr.Session({"R": frame[is_first], "S": frame[~is_first]}, files=tmp_path)
    query = f"find R(?c)[{hole}] >*{name} R(not ?c)[{hole}] with ?c from {braces(entries)}"
    session.evaluate(f"let found = {query}{', ?v from {y, w}' * (hole == '?v')} keep all")
    holes = "cv" if hole == "?v" else "c"
    events = {e.text: e for e in brute.events(brute.Items(frame, is_first).of(entries), 1, 2)}
    again = []
    for text, *column in brute.keys_of(session.evaluate("found"), holes):
        e = events[text]
        sides = e.true & ~is_first, e.false & ~is_first
        again.append(candidate({"c": e}, compared(frame, getattr(plain, name), [*column, "y"][0], *sides), *column))
    wanted = brute.significant(large(again), "holm", len(again))
    file = pick(rng, "found.csv", "found.parquet")
    session.evaluate(f'save found to "{file}"\nload saved from "{file}"')
    for answers in "found", "saved":
        with brute.chunks_for(seed):
            confirmed = session.evaluate(f"confirm({answers}, S)")
        assert confirmed.tested == len(again) > 0
        brute.assert_same(confirmed, wanted, holes)
        brute.assert_round_trip(session, confirmed, ("n_left", "n_right", "effect", "p"))


@pytest.mark.parametrize(
    "query",
    [
        "?z => ?x with ?z from {colour, level}, ?x from {hit, flag} where confidence >= 0.6",
        "support(?s) >= 20% with ?s from {colour, age, flag}",
        "correlated(-> ?x...) with ?x from {colour, flag, hit} arity 2..3",
        "comparison(?a, ?b -> hit) with ?a from {colour, flag}, ?b from {colour, flag}",
        "supp_tau([?I]) >= 0.4",
        "[?I] => [?J] in R(?c) with ?c from {flag} where confidence >= 0.8",
        "R(flag)[?v] <>*mean R(not flag)[?v]",
        "R(?c)[y] >*mean R(not ?c)[y] given bins(age, 2) with ?c from {colour, flag}",
    ],
)
def test_each_kind_of_answer_is_confirmed_by_a_copy_of_its_table(query):
    frame = brute.random_table(np.random.default_rng(1))
    session = pltr.Session({"R": frame})
    found = session.evaluate(f"let found = find {query}\nfound")
    confirmed = session.evaluate("confirm(found, S)", S=frame.copy())
    before, after = (
        each.to_pandas().drop(columns="p_adj", errors="ignore").astype(dict.fromkeys(found.account.holes, object))
        for each in (found, confirmed)
    )
    assert len(before)
    pd.testing.assert_frame_equal(
        *(each.sort_values(list(found.account.holes), ignore_index=True) for each in (before, after))
    )


@seeds(3)
def test_holdout_searches_some_rows_and_confirms_on_the_others(seed):
    frame = brute.random_table(np.random.default_rng(seed), 400, gaps=False).assign(row=np.arange(400.0))
    seen, session = [], pltr.Session({"R": frame})
    session.add_predicate("watching", lambda a, b, delta: seen.append(frozenset([*a, *b])) or 1.0)
    options = f"keep all using holdout = 30%, seed = {seed}"
    session.evaluate(f"find R(?c)[row] >*watching R(not ?c)[row] with ?c from {{flag}} {options}")
    searched, held_out = sorted(set(seen), key=len, reverse=True)
    assert (len(searched), len(held_out), len(searched | held_out)) == (280, 120, 400)
    query = "find R(?c)[y] >*mean R(not ?c)[y] with ?c from {flag, age, colour}"
    found = session.evaluate(f"{query} {options}")
    parts = {"R": frame[frame.row.isin(searched)], "S": frame[frame.row.isin(held_out)]}
    by_hand = pltr.evaluate(f"confirm(({query} keep all), S)", **parts)
    assert len(found) and brute.keys_of(found, "c") == brute.keys_of(by_hand, "c")
    assert list(found.to_pandas().p_adj) == brute.close(list(by_hand.to_pandas().p_adj))


def test_confirming_in_rows_that_were_searched_says_so():
    frame = pd.DataFrame({"g": [0, 1] * 100, "y": np.arange(200) % 2 * 9 + np.arange(200) % 7, "i": range(200)})
    session = pltr.Session({"R": frame})
    session.run("let A = R(i < 100)\nlet F = find A(?c)[y] >*mean A(not ?c)[y] with ?c from {g}")
    assert "saw 30 of its rows" in " ".join(session.evaluate("confirm(F, R(i >= 70))").notes)
    assert "saw" not in " ".join(session.evaluate("confirm(F, R(i >= 100))").notes)
    plan = session.evaluate("explain find R(?c)[y] >*mean R(not ?c)[y] using holdout = 30%")
    assert "on a random 30% of the rows" in str(plan)


def test_diverse_on_a_tall_table_equals_comparing_all_the_rows():
    """With rows for several tiles, and answers for several blocks."""
    rng = np.random.default_rng(0)
    base = rng.random((4, 70_000))
    frame = pd.DataFrame({f"x{i}": base[i % 4] + rng.normal(0, 0.1, 70_000) > 0.3 + i / 40 for i in range(12)})
    query = "find support(?s) >= 5% with ?s size 1..2 keep {}"
    every, diverse = (list(pltr.evaluate(query.format(keep), R=frame).to_pandas().s) for keep in ("all", "diverse"))
    kept = {}
    for text in every:
        rows = frame.eval(text).to_numpy()
        if all(2 * np.count_nonzero(rows & other) <= np.count_nonzero(rows | other) for other in kept.values()):
            kept[text] = rows
    assert diverse == list(kept) and len(every) > 200 and 10 < len(kept) < len(every) / 2
