"""The correction by permutations: how shuffles are dealt, summed and screened."""

from functools import partial
from itertools import product

import brute_force as brute
import numpy as np
import pandas as pd
import plain_statistics as plain
import pytest
from brute_force import Candidate, at_least, seeds
from comparing import candidate, compared, groups, large
from scipy import stats

import pltr
from pltr.engine.search.dealing import Dealer, Rotator, dealer_for
from pltr.engine.search.minima import Minima
from pltr.engine.sums.ordered_rows import OrderedRows
from pltr.settings import Settings


def rotating(turns):
    """Whatever the size of the table."""
    dealer = Dealer if turns is None else partial(Rotator, turns=turns)
    return dealer, brute.engine_constants(dealer_for=lambda groups, _, settings: dealer(groups, settings))


@seeds(2)
@pytest.mark.parametrize(
    ("name", "column", "turns"),
    [
        *product(["mean", "rank", "spread"], ["y", "code"], [None, 5, 25]),
        *product(["probability"], ["hit"], [None, 5, 25]),
        ("own", "y", None),
    ],
)
def test_permutations_equal_shuffling_by_hand(name, column, turns, seed):
    """Values stay within the selection, and gaps stay where they are."""
    frame, shuffles = brute.random_table(np.random.default_rng(seed), 260), 59
    values, men = brute.numbers(frame[column]), brute.mask(frame.sex == "m")
    events = [e for e in groups(frame, ["flag", "colour"]) if (e.true & men).any()]
    kinds = 2 * men + np.isnan(values)

    def own(left, right, margin, sign):
        return plain.mean(left, right, margin, sign)[:2]

    def family_of(values):
        predicate = getattr(plain, name, own)
        return large(
            candidate({"c": e}, compared(frame, predicate, values, e.true & men, e.false & men)) for e in events
        )

    family, smallest = family_of(values), []
    dealer, in_the_engine = rotating(turns)
    alike = dealer(
        [np.flatnonzero(kinds == kind) for kind in dict.fromkeys(kinds)], Settings(seed=seed, permutations=shuffles)
    )
    for number in range(shuffles):
        order = alike.order(number)
        assert sorted(order) == list(range(len(frame))) and (kinds[order] == kinds).all()
        smallest.append(np.nanmin([each.guarded for each in family_of(values[order])]))
    for each in family:
        each.figures = {"p_adj": (1 + sum(at_least(each.guarded * (1 + 1e-9), p) for p in smallest)) / (1 + shuffles)}
    session = pltr.Session({"R": frame})
    session.add_predicate("own", lambda a, b, delta: 1 - own(plain.Sample(a, a), plain.Sample(b, b), delta, 1)[1])
    with brute.chunks_for(seed), in_the_engine:
        found = session.evaluate(
            f'let M = R(sex = "m")\nfind M(?c)[{column}] >*{name} M(not ?c)[{column}] with ?c from {{flag, colour}} '
            f'keep all using correction = "permutation", permutations = {shuffles}, alpha = 0.5, seed = {seed}'
        )
    assert found.tested == len(family)
    brute.assert_same(found, [each for each in family if max(each.figures["p_adj"], each.guarded) <= 0.5], "c")


def test_permutations_shuffle_one_tested_column_at_a_time():
    """Shuffled together, `age` would still explain `y` in every shuffle, and nothing could be found."""
    rng = np.random.default_rng(0)
    age = rng.normal(size=120)
    session = pltr.Session({"R": pd.DataFrame({"age": age, "y": age + rng.normal(size=120)})})
    session.add_predicate("own", lambda a, b, delta: 1 - plain.mean(plain.Sample(a, a), plain.Sample(b, b), 0, 1)[1])
    query = 'find R(?c)[?v] >*{} R(not ?c)[?v] with ?c size 1 using correction = "permutation", permutations = 19'
    for name in "mean", "own":
        assert set(session.evaluate(query.format(name)).to_pandas().v) == {"age", "y"}


@pytest.mark.parametrize(
    "formula",
    [
        "R(?c)[?x] >*probability R(not ?c)[?x] given sex with ?c from {flag}, ?x from {hit}",
        'correlated(-> ?x...) in R(sex = "m") with ?x from {flag, hit, town} arity 2..3',
    ],
)
def test_permutations_of_tested_holes_find_what_is_planted(formula):
    rng = np.random.default_rng(0)
    sex, town = rng.choice(["f", "m"], 600), rng.choice(["a", "b"], 600)
    flag = rng.random(600) < 0.2 + 0.6 * (sex == "m")
    hit = rng.random(600) < 0.05 + 0.3 * flag + 0.5 * (sex == "m")
    frame = pd.DataFrame({"sex": sex, "town": town, "flag": flag, "hit": hit})
    answers = pltr.evaluate(f'find {formula} using correction = "permutation", permutations = 39', R=frame).to_pandas()
    assert answers.p_adj[0] == brute.close(1 / 40)
    assert {answers.iloc[0, i].removeprefix("not ") for i in (0, 1)} == {"flag", "hit"}


@pytest.mark.parametrize("right", [";1 R(not ?c)[y]", " 2", " R(not ?c)[w]"])
def test_permutations_are_refused_where_shuffling_is_not_the_null_hypothesis(right):
    frame = brute.random_table(np.random.default_rng(0))
    with pytest.raises(pltr.Error, match="permutations"):
        pltr.evaluate(f'find R(?c)[y] >*mean{right} using correction = "permutation"', R=frame)


def test_every_shuffle_is_as_likely_as_any_other():
    orders = list(map(Dealer([np.array([0, 2, 3, 5]), np.array([1, 4])], Settings()).order, range(4800)))
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 4 * 3 * 2 * 2 and stats.chisquare(counts).pvalue > 0.001
    orders = np.array(list(map(Dealer([np.arange(1000)], Settings(seed=1)).order, range(2000))))
    tenths = np.bincount((np.arange(1000) // 100 * 10 + orders // 100).ravel()).reshape(10, 10)
    assert stats.chi2_contingency(tenths).pvalue > 0.001


@pytest.mark.parametrize("turns", [2, 3, 5])
def test_the_table_holds_a_uniform_rank_among_its_rotations(turns):
    """That is what makes the test exact. It is tried on skewed values, in a short ring and a shorter group."""
    rng, ranks = np.random.default_rng(0), []
    for seed in range(3000):
        values, weights = rng.lognormal(size=13), np.array([1, 2, 9, 0, 0, 0, 0, 0, 0, 0, 3, 1, 0])
        rotator = Rotator([np.arange(10), np.arange(10, 13)], Settings(seed=seed, permutations=4), turns)
        totals = np.array([values[rotator.order(number)] @ weights for number in range(4)])
        ranks.append(sum(totals > values @ weights) + rng.integers(1 + sum(totals == values @ weights)))
    assert stats.chisquare(np.bincount(ranks, minlength=5)).pvalue > 0.001


@pytest.mark.parametrize(
    "formula",
    [
        "R(?c)[y] >*mean R(not ?c)[y] given sex",
        "R(?c)[y > 0] >*probability R(not ?c)[y > 0] given sex",
        "R(?c)[x, y] <>*correlation R(not ?c)[x, y]",
        "R(?c)[y] >*rank R(not ?c)[y] and R(?c)[y] >*mean R(not ?c)[y]",
    ],
)
@pytest.mark.parametrize("turns", [3, 25])
def test_rotations_are_summed_as_if_they_were_dealt(formula, turns, monkeypatch):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({name: rng.choice(["a", "b", "c", None], 400) for name in ("sex", "town", "job")})
    frame["x"] = rng.normal(size=400)
    frame["y"] = (rng.normal(size=400) + (frame.town == "a") * (0.4 + frame.x / 4)).where(rng.random(400) < 0.9)
    query = f'find {formula} with ?c from {{town, job}} keep all using correction = "permutation", permutations = 59'
    with rotating(turns)[1]:
        summed = pltr.evaluate(f"{query}, alpha = 0.6", R=frame).to_pandas()
        monkeypatch.setattr(Rotator, "weights", Dealer.weights)
        dealt = pltr.evaluate(f"{query}, alpha = 0.6", R=frame).to_pandas()
    assert (summed.p_adj > 1 / 60).any()
    pd.testing.assert_frame_equal(summed, dealt)


@pytest.mark.parametrize("predicate", ["rank", "mean"])
def test_permutations_stay_within_a_selection_however_a_side_spells_it(predicate):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.random(600) < 0.5 for name in "abst"}).assign(y=rng.normal(size=600))
    frame["y"] += 0.3 * frame.a
    query = f"find R(?c and s)[y] >*{predicate} R({{}})[y] with ?c from {{{{a, t}}}} keep all"
    query += " using correction = permutation, permutations = 99, alpha = 0.9"
    sides = "not ?c and s", "(not ?c and s) or (s and not ?c and b)"
    plainly, oddly = (pltr.evaluate(query.format(side), R=frame).to_pandas() for side in sides)
    assert plainly.p_adj.nunique() > 1
    pd.testing.assert_frame_equal(plainly, oddly)


@seeds(2)
@pytest.mark.parametrize("turns", [None, 13])
def test_the_fixed_event_of_dependent_is_shuffled_as_by_hand(turns, seed):
    frame, shuffles = brute.random_table(np.random.default_rng(seed), 260), 59
    hits, events = brute.numbers(frame.hit), groups(frame, ["flag", "colour"])
    is_known = ~np.isnan(hits)

    def family_of(hits):
        rows = (is_known & e.known for e in events)
        tests = (plain.independence(e.true[own], hits[own] == 1) for e, own in zip(events, rows, strict=True))
        return [Candidate({"c": e}, {}, guarded) for e, (_, _, guarded) in zip(events, tests, strict=True)]

    dealer, in_the_engine = rotating(turns)
    kinds = [np.flatnonzero(is_known == kind) for kind in dict.fromkeys(is_known)]
    orders = map(dealer(kinds, Settings(seed=seed, permutations=shuffles)).order, range(shuffles))
    family, smallest = family_of(hits), [np.nanmin([e.guarded for e in family_of(hits[order])]) for order in orders]
    for each in family:
        each.figures = {"p_adj": (1 + sum(at_least(each.guarded * (1 + 1e-9), p) for p in smallest)) / (1 + shuffles)}
    query = "find dependent(?c, hit) in R with ?c from {flag, colour} size 1..2 where count(?c) >= 3 keep all"
    with brute.chunks_for(seed), in_the_engine:
        found = pltr.evaluate(
            f"{query} using correction = permutation, permutations = {shuffles}, alpha = 0.5, seed = {seed}", R=frame
        )
    assert found.tested == len(family)
    brute.assert_same(found, [each for each in family if max(each.figures["p_adj"], each.guarded) <= 0.5], "c")


COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 2, n),
    "mostly zero": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.3),
    "two values": lambda rng, n: (rng.random(n) < 0.5) * 1.0,
    "a scale": lambda rng, n: rng.choice(5, n, p=[0.35, 0.1, 0.1, 0.1, 0.35]) * 0.1,
    "far from 0": lambda rng, n: 1e9 + rng.normal(size=n),
    "one far out": lambda rng, n: np.append(-1e7, rng.normal(size=n - 1)),
    "last digits": lambda rng, n: 1e15 + rng.integers(4, size=n) / 8,
    "tiny": lambda rng, n: rng.normal(size=n) * 1e-200,
}


@seeds(1)
@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize(
    "formula",
    [
        *(f"R(?c)[y] {sign}*{name} R(not ?c)[y]" for sign in "<>" for name in ("mean", "rank", "spread")),
        *(f"R(?c and s)[y] >*{name} R(?c and not s)[y]" for name in ("mean", "rank", "spread")),
        "R(?c)[y] <>*mean R(not ?c)[y] given s",
        "R(?c)[y > x] >*probability R(not ?c)[y > x]",
        "R(?c)[y > x] <*probability R(not ?c)[y > x] given s",
        "R(?c)[x, y] <>*correlation R(not ?c)[x, y]",
        "R(?c and s)[x, y] <*correlation R(not ?c)[x, y]",
    ],
)
def test_no_screen_rules_out_a_smaller_p(formula, column, seed, monkeypatch):
    rng, size, slack = np.random.default_rng(seed), 300, []
    frame = pd.DataFrame({name: rng.choice([*"abc", None], size, p=[0.6, 0.2, 0.1, 0.1]) for name in "fgh"})
    frame = frame.assign(s=rng.random(size) < 0.4, x=COLUMNS[column](rng, size), y=COLUMNS[column](rng, size))
    frame["y"] = frame.y.where(rng.random(size) < 0.9)

    def compare(_, claim, judge, *__):
        slack.extend(judge.guarded_log_p(claim) - judge.least_guarded_log_p(claim, 1.0))
        assert not (np.isnan(judge.least_guarded_log_p(claim, 1.0)) & (judge.log_p(claim) < -0.7)).any()

    monkeypatch.setattr(Minima, "lower", compare)
    pltr.evaluate(f"find {formula} with ?c from {{f, g, h}} using correction = permutation, permutations = 40", R=frame)
    assert len(slack) > 300 and not (np.array(slack) < -1e-9).any()


@pytest.mark.parametrize("distinct", [4, 40, 10**9])
def test_the_bounds_on_ranks_hold_scipys_z_in_a_table_of_several_tiles(distinct, monkeypatch):
    rng, size, ranges = np.random.default_rng(0), 150_000, []
    frame = pd.DataFrame({"g": rng.choice([*"abc", None], size), "y": rng.integers(distinct, size=size)})
    bounded = OrderedRows.rank_score_range
    monkeypatch.setattr(OrderedRows, "rank_score_range", lambda *args: ranges.append(bounded(*args)) or ranges[-1])
    query = (
        "find R(?c)[y] >*rank R(not ?c)[y] with ?c size 1 using correction = permutation, permutations = 1, alpha = 0.5"
    )
    pltr.evaluate(query, R=frame)
    y = frame.y.to_numpy()[Rotator([np.arange(size)], Settings(permutations=1), 2).order(0)]
    tests = (stats.mannwhitneyu(y[frame.g == g], y[frame.g.notna() & (frame.g != g)], False, "greater") for g in "abc")
    scores, (low, high) = stats.norm.isf([test.pvalue for test in tests]), ranges[-1]
    assert (low <= scores).all() and (scores <= high).all() and (high - low < (3 if distinct > 40 else 1e-5)).all()


@pytest.mark.parametrize(
    ("sizes", "turns"),
    [([9000], None), ([12_000], 750), ([20_000], 1000), ([20_000, 200], 62), ([20_000, 3], 1000), ([2] * 9000, None)],
)
def test_a_line_has_no_more_turns_than_its_rings_have_room_for(sizes, turns):
    rows = np.arange(sum(sizes))
    dealer = dealer_for(np.split(rows, np.cumsum(sizes)[:-1]), rows >= 0, Settings())
    assert getattr(dealer, "turns", None) == turns


def test_a_selection_by_what_another_test_shuffles_moves_with_it():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.random(300) < 0.5 for name in "abs"}).assign(y=rng.normal(size=300))
    frame["y"] += frame.s * (0.2 + 0.2 * frame.a)
    query = "find R(?c and s)[y] >*mean R(?c and not s)[y] or R(?c)[s] >*probability R(not ?c)[s] with ?c from {a, b}"
    query += " keep all using correction = permutation, permutations = 39, alpha = 0.9"
    found = pltr.evaluate(query, R=frame).to_pandas()
    with brute.engine_constants(can_be_dealt=lambda *_: False):
        pd.testing.assert_frame_equal(found, pltr.evaluate(query, R=frame).to_pandas())
    assert found.p_adj.nunique() > 1


def test_an_effect_in_small_strata_of_a_tall_table_is_as_clear_as_in_a_table_of_its_own():
    rng, pair = np.random.default_rng(0), np.append(np.zeros(12_000, int), 1 + np.arange(120) // 2)
    exposed = (pair > 0) & (np.arange(len(pair)) % 2 == 0)
    frame = pd.DataFrame({"pair": pair.astype(str), "exposed": exposed})
    frame["ill"] = rng.random(len(pair)) < np.where(exposed, 0.9, 0.1)
    query = "find R(?c)[ill] >*probability R(not ?c)[ill] given pair with ?c from {exposed} where n_left >= 10"
    found = pltr.evaluate(f"{query} using correction = permutation, permutations = 199", R=frame).to_pandas()
    assert list(found.p_adj) == brute.close([1 / 200])


@pytest.mark.parametrize("test", ["dependent(?c, y > 0)", "R(?c)[y > 0] >*probability R(not ?c)[y > 0]"])
@pytest.mark.parametrize("figure", ["mean(R(?c and y > 0)[y]) > 0.5", "mean(R(?c)[y]) > 0.3", "P(y > 1 | ?c) > 0.25"])
def test_a_figure_of_the_outcome_beside_the_test_moves_with_it(test, figure):
    """Else the shuffles would compete only among the groups that the real outcome favours, and noise would win."""
    query = f"find {test} and {figure} in R with ?c size 1 using correction = permutation"
    query += ", permutations = 9, alpha = 0.2"
    reports = 0
    for rng in map(np.random.default_rng, range(12)):
        frame = pd.DataFrame({name: pd.Categorical(rng.integers(12, size=300)) for name in "abcd"})
        reports += len(pltr.evaluate(query, R=frame.assign(y=rng.normal(size=300)))) > 0
    assert reports <= 5


def test_an_outcome_moves_although_another_test_selects_by_it():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"g": rng.random(400) < 0.5, "y": rng.normal(size=400)})
    frame["a"] = rng.random(400) < 0.2 + 0.6 * frame.g
    query = "find dependent(?c, a) or R(?c and a)[y] >*mean R(not ?c and a)[y] in R with ?c from {g}"
    found = pltr.evaluate(f"{query} using correction = permutation, permutations = 19", R=frame).to_pandas()
    assert found.p_adj.max() == brute.close(1 / 20)
