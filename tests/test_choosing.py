"""Measures, ranks, similarity and the rest, on lists of four-fold tables."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pltr
from pltr import evaluate
from pltr.plan.values import CELLS
from pltr.procedures.measuring import DEFAULT_MEASURES

DATA = Path(__file__).parents[1] / "examples/data"
TAN, DEFAULTS = pd.read_csv(DATA / "tan_tables.csv"), list(DEFAULT_MEASURES)


def frame(text, T=TAN):
    return evaluate(text, T=T).to_pandas()


def tables(*cells):
    return pd.DataFrame(cells, columns=CELLS)


def random_tables(n, least=1, most=300):
    return tables(*np.random.default_rng(0).integers(least, most, (n, 4)))


def spearman(values):
    """Rounding makes the ties that the product finds by tolerance, and pandas takes infinity for a gap."""
    return values.round(11).clip(-1e300, 1e300).corr(method="spearman")


@pytest.mark.parametrize(("source", "file"), [("T", "tan_ranks"), ("standardize(T)", "tan_ranks_standardized")])
def test_ranks_of_the_ten_tables(source, file):
    wanted = pd.read_csv(DATA / f"{file}.csv")
    assert frame(f"ranks({source})").drop(columns=list(CELLS)).to_dict("list") == wanted.to_dict("list")


def test_ranks_of_ties_infinities_and_undefined_values():
    T = tables((0.1 + 0.2, 1, 1, 1), (0.3, 1, 1, 1), (0.3 + 1e-11, 1, 1, 1), (1, 0, 1, 1), (2, 0, 1, 1), (1, 0, 1, 0))
    assert list(frame("ranks(T, odds_ratio)", T).odds_ratio) == approx([4, 4, 3, 1, 1, math.nan], nan_ok=True)
    T = tables((1, 0, 1, 1), (0, 1, 1, 1))
    assert list(frame("measure m = log(odds_ratio)\nranks(T, m)", T).m) == [1, 2]


def test_a_column_that_is_there_is_kept():
    T = TAN.assign(lift=-1.0, support=np.linspace(0.01, 0.1, 10))
    assert frame("measures(T)", T)[["lift", "support"]].equals(T[["lift", "support"]])
    ranked = frame("ranks(T)", T)
    assert set(ranked.lift) == {-1} and list(ranked.lift_rank) == list(frame("ranks(T)").lift)
    assert list(ranked.support_rank) == list(range(10, 0, -1))


def test_measures_of_a_selection_in_many_blocks():
    T = random_tables(40_000)
    some = T[T.f11 > 20]
    got = frame("measure mine = f11 / (f11 + 2 * f10)\nmeasures(T(f11 > 20), mine)", T)
    np.testing.assert_allclose(got.mine, some.f11 / (some.f11 + 2 * some.f10))


def test_computed_columns_compare_with_tolerance():
    assert evaluate("rows(measures(T, kulczynski)(kulczynski = 0.15))", T=tables((1, 9, 4, 0))) == 1


@pytest.mark.parametrize("T", [TAN, random_tables(200, 0, 6)], ids=["plain", "undefined"])
def test_similarity_is_spearmans_correlation(T):
    got = frame("similarity(T)", T).set_index("measure")
    assert list(got.index) == list(got.columns) == DEFAULTS
    np.testing.assert_allclose(got, spearman(frame("measures(T)", T)[DEFAULTS]), atol=1e-12)


def test_standardize_is_the_limit_of_proportional_fitting():
    fitted = TAN[list(CELLS)].to_numpy(float).reshape(-1, 2, 2)
    for axis in [1, 2] * 1000:
        fitted *= 5000 / fitted.sum(axis=axis, keepdims=True)
    np.testing.assert_allclose(frame("standardize(T)")[list(CELLS)], fitted.reshape(-1, 4))


def test_standardize_with_empty_cells_and_stale_measures():
    got = evaluate("standardize(measures(T, confidence))", T=tables((3, 0, 2, 5), (3, 0, 7, 0)))
    first, second = got.to_pandas().to_numpy()
    assert list(first) == [5, 0, 0, 5, 1] and np.isnan(second).all()
    assert "confidence" in got.notes[0] and "1 table" in got.notes[1]


def test_disjoint_follows_its_definition():
    ranks = pd.read_csv(DATA / "tan_ranks.csv", index_col="table")
    chosen = [ranks.std(axis=1).idxmax()]
    while len(chosen) < 5:
        differences = [ranks.drop(chosen) - ranks.loc[table] for table in chosen]
        chosen.append(sum(each.mean(axis=1).abs() + each.std(axis=1) for each in differences).idxmax())
    assert list(frame("pick(T, 5)").table) == chosen


@pytest.mark.parametrize("method", ["disjoint", "random"])
def test_a_pick_is_seeded_and_knows_its_error(method):
    T = random_tables(300)
    first, again, other = (frame(f'pick(T, 8; method = "{method}") using seed = {seed}', T) for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other) and len(first.drop_duplicates().merge(T)) == 8
    sample, full = (spearman(frame("measures(T)", some)[DEFAULTS]) for some in (first, T))
    assert list(first.sample_error) == approx([(sample - full).abs().max(axis=None)] * 8)


def test_best_measure_leaves_out_unranked_tables():
    ranks = pd.read_csv(DATA / "tan_ranks.csv")
    T = TAN.assign(expert=ranks.kappa.where(ranks.index != 3))
    got = frame("best_measure(T, expert)", T)
    wanted = spearman(ranks[DEFAULTS].drop(3)).kappa
    assert got.measure[0] == "kappa" and (np.diff(got.agreement) <= 1e-12).all()
    assert dict(zip(got.measure, got.agreement, strict=True)) == approx(wanted.to_dict())
    assert frame("best_measure(ranks(T), expert)", T).equals(got)


@pytest.mark.parametrize("call", ["measures(Rules)", "ranks(Rules)", "standardize(Rules)", "pick(Rules, 4)"])
def test_mined_rules_keep_their_text_and_formulas(call):
    session = pltr.Session({"B": pltr.load(DATA / "shop.basket", baskets=True)})
    rules = session.evaluate("let Rules = find ?z => ?x where support >= 8%\nRules")
    formulas = dict(zip(rules.to_pandas()[["z", "x"]].itertuples(index=False), rules.formulas(), strict=True))
    got = session.evaluate(call)
    assert len(got) >= 4 and "formula" not in got.columns
    assert got.formulas() == [formulas[sides] for sides in got.to_pandas()[["z", "x"]].itertuples(index=False)]


def test_properties_of_known_measures():
    got = frame("measure mine = f11 / (f11 + 2 * f10 + f01)\nproperties(phi, odds_ratio, lift, cosine, support, mine)")
    assert got[got.holds].groupby("measure", observed=True).property.agg(" ".join).to_dict() == {
        "phi": "P1 P2 P3 O1 O3 O3'",
        "odds_ratio": "P1 P2 P3 O1 O2 O3 O3'",
        "lift": "P1 P2 P3 O1",
        "cosine": "P2 P3 O1 O4",
        "support": "P2 O1",
        "mine": "P2 P3 O4",
    }
    assert (got.counterexample.isna() == got.holds).all()


def test_counterexamples_can_be_checked_alone():
    got = frame("properties()").set_index(["measure", "property"]).counterexample
    assert len(got) == 21 * 8
    assert got["phi", "O4"] == "(1, 1, 1, 1) gives 0, and (1, 1, 1, 2) gives 0.1667"
    for measure, name, sign in (
        ("mutual_information", "P2", 1),
        ("mutual_information", "P3", -1),
        ("klosgen_max", "P2", 1),
    ):
        cells = re.findall(r"\(.*?\)", got[measure, name])
        before, after = (evaluate(f"{measure}(fourfold{table})") for table in cells)
        assert sign * (after - before) < 1e-12


@pytest.mark.parametrize("text", ["measures(T)", "ranks(T)", "standardize(T)", "pick(T, 3)"])
@pytest.mark.parametrize("rows", [0, 1])
def test_too_few_tables_are_no_failure(text, rows):
    assert len(frame(text, TAN.head(rows))) == rows
    assert frame("similarity(T, phi, lift)", TAN.head(rows)).phi.isna().all()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("measures(T, lfit)", "did you mean lift"),
        ("ranks(T, lift - 1)", "no measure's name"),
        ("properties(founded)", "no measure founded"),
        ("similarity(T[f11, f10])", "f11 f10 f01 f00"),
        ("standardize(T[*, f10 - 90 as f10])", "f10 is -7 in row 1"),
        ("pick(T, 0)", "at least 1"),
        ('pick(T, 3; method = "randm")', 'did you mean "random"'),
        ("best_measure(T, 1)", "ranks no table above another"),
        ("best_measure(T, table)", "not a number"),
        ("measure m = f11 / rows(T)\nmeasures(T, m)", "reads a table"),
    ],
)
def test_bad_input_names_its_cause(text, words):
    with pytest.raises(pltr.Error, match=words):
        evaluate(text, T=TAN)
