"""The library's measures, against their textbook forms on exact fractions."""

import itertools
import math
import re
import runpy
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import pltr
from pltr import evaluate
from pltr.plan.scope import library
from pltr.plan.values import CELLS

ROOT = Path(__file__).parents[1]
MEASURES = [name for name, definition in library().items() if definition.keyword == "measure"]
DIRECTED = ["confidence", "laplace", "conviction", "certainty", "added_value", "klosgen", "gini", "j_measure"]
TABLES = [(15, 5, 75, 5), (400, 200, 350, 50), (420, 180, 280, 120), (2, 3, 1, 4), (61, 2483, 4, 7452), (9, 1, 2, 3)]


def textbook(a, b, c, d):
    n = a + b + c + d
    p, z, x = Fraction(a, n), Fraction(a + b, n), Fraction(a + c, n)
    q, q0, back, back0 = p / z, (x - p) / (1 - z), p / x, (z - p) / (1 - x)
    po, pe = Fraction(a + d, n), z * x + (1 - z) * (1 - x)
    odds, lift, r, k = q / (1 - q) / (q0 / (1 - q0)), p / (z * x), max(a + b, c + d), max(a + c, b + d)
    hz, hx, joint = (stats.entropy(counts) for counts in ([a + b, c + d], [a + c, b + d], [a, b, c, d]))
    least, most = max(z + x - 1, Fraction(1, n)) / (z * x), 1 / max(z, x)
    excess, table, chance = n * (p - z * x), [[a, b], [c, d]], stats.hypergeom(n, a + b, a + c)
    return {
        "support": p,
        "coverage": z,
        "prevalence": x,
        "ralambondrainy": z - p,
        "accuracy": po,
        "imbalance": abs(z - x) / (z + x - p),
        "confidence": q,
        "recall": back,
        "specificity": 1 - back0,
        "negative_predictive_value": 1 - q0,
        "laplace": Fraction(a + 1, a + b + 2),
        "causal_confidence": (q + 1 - back0) / 2,
        "confirmed_confidence": q - (1 - q),
        "sebag": q / (1 - q),
        "counterexample_rate": 1 - (1 - q) / q,
        "least_contradiction": (p - (z - p)) / x,
        "rule_power_factor": p * p / z,
        "jaccard": p / (z + x - p),
        "dice": 2 / (1 / q + 1 / back),
        "cosine": math.sqrt(q * back),
        "kulczynski": p / 2 * (1 / z + 1 / x),
        "all_confidence": min(q, back),
        "lift": lift,
        "conviction": (1 - x) / (1 - q),
        "odds_ratio": odds,
        "risk_ratio": q / q0,
        "likelihood_ratio": back / back0,
        "collective_strength": po / pe * (1 - pe) / (1 - po),
        "importance": math.log10(Fraction(a + 1, a + b + 2) / Fraction(c + 1, c + d + 2)),
        "standardized_lift": (lift - least) / (most - least),
        "leverage": p - z * x,
        "added_value": q - x,
        "risk_difference": q - q0,
        "youden": back - back0,
        "certainty": (q - x) / (1 - x),
        "klosgen": math.sqrt(p) * (q - x),
        "varying_liaison": lift - 1,
        "phi": (p - z * x) / math.sqrt(z * x * (1 - z) * (1 - x)),
        "kappa": (po - pe) / (1 - pe),
        "yule_q": (odds - 1) / (odds + 1),
        "yule_y": (math.sqrt(odds) - 1) / (math.sqrt(odds) + 1),
        "zhang": (p - z * x) / max(p * (1 - z), z * (x - p)),
        "relative_linkage": excess / (excess + min(b, c) if excess > 0 else excess - min(a, d)),
        "lambda": Fraction(max(a, b) + max(c, d) + max(a, c) + max(b, d) - r - k, 2 * n - r - k),
        "gini": z * (q**2 + (1 - q) ** 2) + (1 - z) * (q0**2 + (1 - q0) ** 2) - x**2 - (1 - x) ** 2,
        "j_measure": p * math.log(q / x) + (z - p) * math.log((1 - q) / (1 - x)),
        "information_gain": hz + hx - joint,
        "mutual_information": (hz + hx - joint) / min(hz, hx),
        "chi_squared": stats.chi2_contingency(table, correction=False).statistic,
        "g_statistic": stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic,
        "lerman": math.sqrt(n) * (p - z * x) / math.sqrt(z * x),
        "implication_index": math.sqrt(n) * (z - p - z * (1 - x)) / math.sqrt(z * (1 - x)),
        "fisher_p": stats.fisher_exact(table, alternative="greater").pvalue,
        "hyper_confidence": chance.cdf(a - 1),
        "hyper_lift": a / chance.ppf(0.99),
    }


def measured(tables, names=MEASURES):
    return evaluate(f"measures(T, {', '.join(names)})", T=pd.DataFrame(tables, columns=CELLS)).to_pandas()


@pytest.fixture(scope="module")
def small_tables():
    return measured(list(itertools.product([0, 1, 2, 3, 4, 6, 9, 30, 1000], repeat=4)))


@pytest.mark.parametrize("cells", TABLES)
def test_every_measure_equals_its_textbook_form(cells):
    a, b, c, d = cells
    wanted, reverse = textbook(a, b, c, d), textbook(a, c, b, d)
    wanted |= {f"{name}_max": max(wanted[name], reverse[name]) for name in DIRECTED}
    assert set(wanted) == set(MEASURES) and len(wanted) >= 50
    in_bulk = measured([cells]).iloc[0]
    for name, value in wanted.items():
        expected = approx(float(value), rel=1e-9, abs=0 if name == "fisher_p" else 1e-12)
        assert evaluate(f"{name}(fourfold{cells})") == expected, name
        assert in_bulk[name] == expected, name


@pytest.mark.parametrize("name", MEASURES)
def test_values_keep_to_the_range_in_the_help(name, small_tables):
    low, high, neutral = re.search(
        r"Range: (\S+) to ([^\s;]+)(?:; (\d) at independence)?", library()[name].help
    ).groups()
    T = small_tables.query("f11 > 0") if name == "standardized_lift" else small_tables
    assert float(low) - 1e-12 <= T[name].min() < T[name].max() <= float(high) + 1e-12
    if neutral:
        assert set(T.query("f11 * f00 == f10 * f01 > 0")[name]) == {float(neutral)}


def test_infinite_and_undefined_stay_apart():
    assert evaluate("conviction(fourfold(2, 0, 0, 2))") == evaluate("odds_ratio(fourfold(2, 0, 1, 2))") == math.inf
    assert evaluate("counterexample_rate(fourfold(0, 1, 1, 1))") == -math.inf
    for name in "conviction", "odds_ratio", "phi", "mutual_information":
        assert math.isnan(evaluate(f"{name}(fourfold(2, 0, 2, 0))")), name


def test_an_empty_cell_adds_no_information():
    assert evaluate("j_measure(fourfold(2, 0, 0, 2))") == approx(math.log(2) / 2)
    assert evaluate("mutual_information(fourfold(0, 3, 5, 0))") == approx(1)


def test_large_counts_neither_overflow_nor_cancel():
    [row] = measured([(6 * 10**9, 4 * 10**9, 4 * 10**9, 6 * 10**9)], ["phi", "chi_squared"]).itertuples()
    assert (row.phi, row.chi_squared) == approx((0.2, 8e8))
    k = 50_000_000
    assert evaluate(f"leverage(fourfold({k}, {k + 1}, {k - 1}, {k}))") == approx(1 / (4 * k) ** 2, rel=1e-12, abs=0)


def test_exact_tails_on_small_tables(small_tables):
    T = small_tables.query("f11 + f10 + f01 + f00 > 0").sample(150, random_state=0)
    chance = stats.hypergeom(T[list(CELLS)].sum(axis=1), T.f11 + T.f10, T.f11 + T.f01)
    assert list(T.hyper_confidence) == approx(list(chance.cdf(T.f11 - 1)), rel=1e-8)
    assert list(T.hyper_lift) == approx(list(T.f11 / chance.ppf(0.99 - 1e-13)), nan_ok=True)


@pytest.mark.parametrize(
    ("quantifier", "edge"),
    [
        ("founded", 0.75),
        ("double_founded", 0.5),
        ("equivalent", 0.7),
        ("above_average", 0.5),
        ("lower_critical", stats.beta.ppf(0.05, 30, 11) - 1e-9),
        ("upper_critical", stats.beta.ppf(0.95, 31, 10) - 1e-9),
    ],
)
def test_a_quantifier_holds_up_to_its_edge(quantifier, edge):
    R = pd.DataFrame(np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [30, 10, 20, 40], axis=0), columns=["z", "x"])
    claims = (f"{quantifier}(z, x; {options})" for options in ("p = e, base = 30", "p = e + 1e-6", "p = e, base = 31"))
    assert [evaluate(claim, R=R, e=edge).holds for claim in claims] == [True, False, False]
    assert [evaluate(f"below_average(z, not x; p = {p})", R=R).holds for p in (0.5, 0.51)] == [True, False]


def test_every_definition_has_an_example_that_runs():
    session = pltr.Session({"R": pltr.load(ROOT / "examples/data/patients.csv")})
    for name, definition in library().items():
        example = definition.help.partition("Example: ")[2]
        result = session.evaluate(example)
        assert example.startswith(f"{name}(")
        assert not math.isnan(result.truth if isinstance(result, pltr.Verdict) else result), name


def test_the_manual_lists_the_library():
    script = runpy.run_path(str(ROOT / "scripts/measure_table.py"))
    assert script["PAGE"].read_text("utf-8") == script["current_page"](), "run scripts/measure_table.py"
