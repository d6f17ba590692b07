"""Each predicate against scipy, or against its formula worked out another way."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, stats

import pltr
from pltr import evaluate
from pltr.stats.tails import log_binomial_sf, log_hypergeometric_sf, log_student_sf
from pltr.tables.relation import BLOCK_ROWS

COLUMNS = {"mean": "x", "rank": "x", "spread": "x", "probability": "hit", "fnd": "hit", "correlation": "x, y"}
TESTS = [name for name in COLUMNS if name != "fnd"]
Z = stats.norm.isf(0.025)


def sample(seed, n, shift=0.0):
    rng = np.random.default_rng(seed)
    x = np.round(8 * (rng.normal(shift, 1 + shift, n))) / 8  # eighths tie often, and shift without rounding
    hit = rng.random(n) < 0.4 + shift / 3
    return pd.DataFrame({"x": x, "y": shift * x + rng.normal(size=n), "hit": hit, "s": rng.integers(0, 3, n)})


A, B = sample(1, 45, 0.6), sample(2, 70)


def verdict(name, delta=0.0, a=A, b=B, operator=">*", end=""):
    columns = COLUMNS[name]
    return evaluate(f"A[{columns}] {operator}{name};d B[{columns}] {end}", A=a, B=b, d=delta)


def of_values(name, a, b, delta=0.0):
    return verdict(name, delta, *(pd.DataFrame({"x": side, "hit": side}, dtype=float) for side in (a, b)))


def score_z(a, b, delta):
    """Farrington and Manning's z, with the restricted likelihood maximised numerically."""

    def slope(q):
        return sum((side.sum() - len(side) * p) / (p * (1 - p)) for side, p in ((a, q + delta), (b, q)))

    q = optimize.brentq(slope, max(0, -delta) + 1e-12, min(1, 1 - delta) - 1e-12, xtol=1e-15)
    return (a.mean() - b.mean() - delta) / math.sqrt((q + delta) * (1 - q - delta) / len(a) + q * (1 - q) / len(b))


def expected_p(name, a, b, delta):
    if name == "probability":
        return stats.norm.sf(score_z(a.hit, b.hit, delta))
    if name == "correlation":
        effect = math.atanh(a.x.corr(a.y)) - math.atanh(b.x.corr(b.y))
        return stats.norm.sf((effect - delta) / math.sqrt(1 / (len(a) - 3) + 1 / (len(b) - 3)))
    if name == "rank":
        options = {"alternative": "greater", "use_continuity": False, "method": "asymptotic"}
        return stats.mannwhitneyu(a.x - delta, b.x, **options).pvalue
    x, y = ((side - side.median()).abs() if name == "spread" else side for side in (a.x, b.x))
    return stats.ttest_ind(x - delta, y, equal_var=False, alternative="greater").pvalue


@pytest.mark.parametrize("name", TESTS)
@pytest.mark.parametrize("delta", [0, 0.125, -0.25, 0.75])
def test_p_agrees_with_scipy(name, delta):
    v, p = verdict(name, delta), expected_p(name, A, B, delta)
    assert (v.p, v.truth) == approx((p, 1 - p), rel=1e-7, abs=1e-15)
    assert (v.holds, bool(v), v.n_left, v.n_right, v.sidedness) == (p <= 0.05, p <= 0.05, 45, 70, "one-sided")


@pytest.mark.parametrize("name", TESTS)
def test_more_rows_than_one_block(name):
    a, b = sample(3, BLOCK_ROWS + 999, 0.004), sample(4, 2 * BLOCK_ROWS + 1)
    b = b.sort_values("x")  # so that the blocks differ
    with_gaps = pd.concat([pd.DataFrame(np.nan, range(BLOCK_ROWS), b.columns), b.astype(float)])
    assert verdict(name, 0, a, with_gaps).p == approx(expected_p(name, a, b, 0), rel=1e-7)


def test_figures_of_mean():
    v, t = verdict("mean", 0.25), stats.ttest_ind(A.x, B.x, equal_var=False)
    assert (v.left, v.right, v.effect) == approx((A.x.mean(), B.x.mean(), A.x.mean() - B.x.mean()))
    assert (v.low, v.high, v.df) == approx((*t.confidence_interval(), t.df))
    assert v.statistic == approx(stats.ttest_ind(A.x - 0.25, B.x, equal_var=False).statistic)


def test_figures_of_the_others():
    v, u = verdict("rank"), stats.mannwhitneyu(A.x, B.x).statistic / (45 * 70)
    assert (v.left, v.right, v.effect) == approx((u, 1 - u, 2 * u - 1))
    assert v.low < v.effect < v.high
    v = verdict("probability")
    assert v.statistic**2 == approx(stats.chi2_contingency([np.bincount(A.hit), np.bincount(B.hit)], False).statistic)
    assert [score_z(A.hit, B.hit, end) for end in (v.low, v.high)] == approx([Z, -Z])
    v = verdict("correlation")
    assert (v.left, v.effect) == approx((A.x.corr(A.y), math.atanh(v.left) - math.atanh(v.right)))
    assert v.high - v.effect == approx(Z * math.sqrt(1 / 42 + 1 / 67))


@pytest.mark.parametrize("delta", [0, 0.125])
def test_against_a_number(delta):
    def p(text):
        return evaluate(text, A=A, d=delta).p

    assert p("A[x] >*;d 0.25") == approx(stats.ttest_1samp(A.x, 0.25 + delta, alternative="greater").pvalue)
    assert p("A[x - y] >*;d 0") == approx(stats.ttest_rel(A.x - delta, A.y, alternative="greater").pvalue)
    share = 0.4 + delta
    assert p("A[hit] >*;d 40%") == approx(stats.norm.sf((A.hit.mean() - share) / math.sqrt(share * (1 - share) / 45)))
    assert p("A[x] >*rank;d 0.25") == approx(stats.norm.sf(np.sign(A.x - delta - 0.25).sum() / math.sqrt(45)))
    excess = math.atanh(A.x.corr(A.y)) - math.atanh(0.3) - delta
    assert p("A[x, y] >*correlation;d 0.3") == approx(stats.norm.sf(excess * math.sqrt(42)))
    assert p("A[x] >*mean;d mean(A[y])") == approx(p(f"A[x] >*mean;d ({float(A.y.mean())!r})"))


@pytest.mark.parametrize("name", ["mean", "rank", "probability", "correlation"])
def test_a_number_on_the_left_mirrors_the_figures(name):
    side = f"A[{COLUMNS[name]}]"
    v, w = evaluate(f"{side} >*{name};0.1 0.25", A=A), evaluate(f"0.25 <*{name};0.1 {side}", A=A)
    assert (w.p, w.max_delta, w.n_right, w.right) == approx((v.p, v.max_delta, v.n_left, v.left))
    assert (w.effect, w.low, w.high) == approx((-v.effect, -v.high, -v.low))


@pytest.mark.parametrize("name", COLUMNS)
def test_less_is_greater_turned_round(name):
    v, w = verdict(name, 0.125), verdict(name, 0.125, B, A, "<*")
    assert (w.truth, w.p, w.max_delta, w.effect, w.n_left) == approx((v.truth, v.p, v.max_delta, -v.effect, 70))


@pytest.mark.parametrize("name", TESTS)
@pytest.mark.parametrize("operator", [">*", "<*", "<>*"])
def test_max_delta_is_where_the_verdict_turns(name, operator):
    a, b = sample(5, 300, 0.9), sample(6, 300)
    edge = verdict(name, 0, a, b, operator, "using alpha = 0.01").max_delta
    around = [verdict(name, edge + step, a, b, operator, "using alpha = 0.01").holds for step in (-1e-6, 1e-6)]
    assert around == [True, False]


@pytest.mark.parametrize("word", ["δ", "delta"])
def test_a_free_delta_is_answered_by_max_delta(word):
    free = evaluate(f"A[x] >*;{word} B[x]", A=A, B=B)
    assert free.p == verdict("mean").p
    assert "max_delta" in free.sentence
    assert evaluate(f"A[x] >*;{word} B[x]", A=A, B=B, **{word: 0.5}).p == verdict("mean", 0.5).p


@pytest.mark.parametrize("name", COLUMNS)
def test_monotony_and_non_symmetricity(name):
    for seed in range(6):
        a, b = sample(seed, 8 + 5 * seed, seed / 8), sample(seed + 50, 12)
        a, b = (pltr.evaluate("T", T=side) for side in (a, b))
        deltas = [-0.875, -0.3, -0.125, 0, 0.125, 0.3, 0.875]
        truths = np.array([verdict(name, delta, a, b).truth for delta in deltas])
        assert (np.diff(truths) <= 1e-12).all()
        assert 1 - truths == approx([verdict(name, -delta, b, a).truth for delta in deltas], abs=1e-9)


def test_the_default_predicate_follows_the_type():
    frame = A.assign(bit=A.hit.astype(int), grade=pd.cut(A.x, 3, labels=["c", "a", "b"]))
    sides = {"x": "mean", "hit": "PROB", "bit": "Probability", "x > 0": "prob", "grade": "mw", "y": "AW"}
    for side, name in sides.items():
        plain, named = (evaluate(f"R(s = 0)[{side}] >*{each} R(s > 0)[{side}]", R=frame) for each in ("", name))
        assert plain.statistic == named.statistic
    codes = frame.assign(x=frame.grade.cat.codes)
    by_codes = expected_p("rank", codes[codes.s == 0], codes[codes.s > 0], 0)
    assert evaluate("R(s = 0)[grade] >* R(s > 0)[grade]", R=frame).p == approx(by_codes)


@pytest.mark.parametrize(("confidence", "truth"), [(0.7, 1), (0.75, 0.5), (0.8, 0)])
def test_fnd_is_confidence(confidence, truth):
    frame = pd.DataFrame({"z": [1, 1, 1, 1, 0], "x": [1, 1, 1, 0, 0]})
    v = evaluate("R(x)[z] >*fnd;(2*p - 1) R(not x)[z]", R=frame, p=confidence)
    assert (v.truth, v.holds, v.sidedness) == (truth, truth > 0, "")


@pytest.mark.parametrize(
    ("name", "a", "b", "reason"),
    [
        ("mean", [1], [1, 2], "left side has 1 row"),
        ("mean", [1, 2], [np.nan], "right side has no rows"),
        ("mean", [0.1] * 3, [0.1] * 7, "standard error is 0"),
        ("mean", [0.1] * 3, [0.3] * 7, "standard error is 0"),
        ("spread", [1, 2, 4], [1], "right side has 1 row"),
        ("spread", [0.1, 0.7], [0.2, 0.9], "standard error is 0"),
        ("rank", [], [1], "left side has no rows"),
        ("rank", [2, 2], [2], "standard error is 0"),
        ("probability", [1], [], "right side has no rows"),
        ("probability", [0, 0], [0], "standard error is 0"),
        ("fnd", [0], [0, 0], "neither side"),
    ],
)
def test_undefined_verdicts(name, a, b, reason):
    v = of_values(name, a, b)
    assert math.isnan(v.truth) and math.isnan(v.p) and not v.holds
    assert reason in v.reason


def test_the_least_that_is_defined():
    assert of_values("mean", [0.1] * 3, [1, 2]).df == approx(1)
    assert of_values("rank", [2], [1]).truth == approx(stats.norm.cdf(1))
    assert verdict("correlation", 0, A[:4], B[:4]).reason is None
    assert "needs 4" in verdict("correlation", 0, A[:3]).reason
    assert "vary" in verdict("correlation", 0, A.assign(y=0.1)).reason
    assert not evaluate("not A[x] >* 0", A=A[:1]).holds


@pytest.mark.parametrize(
    ("name", "end"), [("mean", ""), ("mean", "given s"), ("rank", ""), ("spread", ""), ("correlation", "")]
)
@pytest.mark.parametrize(("scale", "shift"), [(1, 1e9), (1e150, 0), (1e-150, 0)])
def test_shifting_and_scaling_change_nothing(name, end, scale, shift):
    a, b = (side.assign(x=side.x * scale + shift, y=side.y * scale) for side in (A, B))
    unit = 1 if name == "correlation" else scale
    v, w = verdict(name, 0.25, end=end), verdict(name, 0.25 * unit, a, b, end=end)
    assert (w.p, w.max_delta / unit) == approx((v.p, v.max_delta), rel=1e-5)


def test_far_tails_keep_their_digits():
    a, b = sample(7, 600, 1.5), sample(8, 600)
    for name in TESTS:
        p = expected_p(name, a, b, -0.125)
        assert 0 < p < 1e-30
        assert verdict(name, -0.125, a, b).p == approx(p, rel=1e-6, abs=0)
        assert verdict(name, 0.125, b, a).truth == approx(p, rel=1e-6, abs=0)


def log_of(fraction):
    return math.log(fraction.numerator) - math.log(fraction.denominator)


@pytest.mark.parametrize(("t", "df"), [(3, 4), (10**90, 4), (45, 4000), (200, 400), (10**4, 100)])
def test_student_tails_past_underflow(t, df):
    with localcontext(prec=1200):  # at even df the cdf is a finite sum
        x = Decimal(df) / (df + t * t)
        term = total = Decimal(1)
        for j in range(1, df // 2):
            term *= x * (2 * j - 1) / (2 * j)
            total += term
        exact = log_of(Fraction((1 - (1 - x).sqrt() * total) / 2))
    with np.errstate(all="ignore"):
        assert log_student_sf(np.array([float(t)]), np.array([float(df)]))[0] == approx(exact, rel=1e-9)


@pytest.mark.parametrize(("a", "b", "c", "d"), [(8, 2, 1, 5), (2, 9, 7, 3), (900, 20, 30, 800)])
def test_exact_tails_past_underflow(a, b, c, d):
    ways = sum(math.comb(a + b, k) * math.comb(c + d, a + c - k) for k in range(a, a + min(b, c) + 1))
    hits = sum(math.comb(a + b, k) * 9 ** (a + b - k) for k in range(a, a + b + 1))
    cells = np.array([[a], [b], [c], [d]], float)
    with np.errstate(all="ignore"):
        assert log_hypergeometric_sf(*cells)[0] == approx(log_of(Fraction(ways, math.comb(a + b + c + d, a + c))))
        assert log_binomial_sf(*cells[:2], np.array([0.1]))[0] == approx(log_of(Fraction(hits, 10 ** (a + b))))


def test_an_empty_first_or_last_cell_is_certain_however_large_the_others():
    with np.errstate(all="ignore"):
        assert list(log_hypergeometric_sf(np.array([0, 1e12]), 1e12, 1e12, np.array([1e12, 0]))) == [0, 0]


def test_connectives():
    def claim(text):
        return evaluate(text.replace("F", "A[x] >* B[x]").replace("G", "A[hit] >* B[hit]"), A=A, B=B)

    f, g = claim("F"), claim("G")
    low, high = sorted([f.p, g.p])
    for text, truth, p in [
        ("not F", f.p, f.truth),
        ("not not F", f.truth, f.p),
        ("F and G", 1 - high, high),
        ("F or G", 1 - low, 2 * low),
        ("F or G or A[y] >* 9", 1 - low, 3 * low),
        ("not (F and G)", high, min(1, 2 * (1 - high))),
        ("not (F or G)", low, 1 - low),
        ("F and 1 < 2", f.truth, f.p),
        ("F and 1 > 2", 0, 1),
        ("F or 1 > 2", f.truth, f.p),
        ("F or 1 < 2", 1, 0),
        ("F or A[hit] >*fnd;1 B[hit]", f.truth, f.p),
    ]:
        assert (claim(text).truth, claim(text).p) == approx((truth, p)), text


def test_differs_and_equivalent():
    differs = verdict("mean", operator="<>*")
    assert differs.p == approx(stats.ttest_ind(A.x, B.x, equal_var=False).pvalue)
    assert (differs.sidedness, differs.low) == ("two-sided", verdict("mean").low)
    same = verdict("mean", 1.5, operator="=*")
    assert same.p == approx(max(expected_p("mean", A, B, -1.5), expected_p("mean", B, A, -1.5)))
    assert same.holds and same.effect == differs.effect


def test_shared_and_dropped_rows_are_counted():
    frame = pd.DataFrame({"x": [1, 2, np.nan, 4, 5, 7], "k": range(6), "other": np.nan})
    v = evaluate("R(k <= 3)[x] <* R(k >= 3)[x]", R=frame)
    assert (v.n_left, v.n_right, v.shared, v.dropped) == (3, 3, 1, 1)
    assert len(v.notes) == 2


def strata(column):
    pairs = [(A[column][A.s == s], B[column][B.s == s]) for s in range(3)]
    return pairs, np.array([len(a) * len(b) / (len(a) + len(b)) for a, b in pairs])


def test_mean_within_strata():
    pairs, w = strata("x")
    w /= w.sum()
    effect = w @ [a.mean() - b.mean() for a, b in pairs]
    parts = [(k * k * side.var() / len(side), len(side)) for k, pair in zip(w, pairs, strict=True) for side in pair]
    variance = sum(part for part, _ in parts)
    df = variance**2 / sum(part**2 / (n - 1) for part, n in parts)
    v = verdict("mean", 0.1, end="given s")
    assert (v.effect, v.df, v.crude) == approx((effect, df, A.x.mean() - B.x.mean()))
    assert v.p == approx(stats.t.sf((effect - 0.1) / math.sqrt(variance), df))


def test_probability_within_strata_is_cochran_mantel_haenszel():
    pairs, w = strata("hit")
    a, b, c, d = np.array([[x.sum(), (~x).sum(), y.sum(), (~y).sum()] for x, y in pairs]).T
    n = a + b + c + d
    variance = ((a + b) * (c + d) * (a + c) * (b + d) / (n * n * (n - 1))).sum()
    v = verdict("probability", end="given s")
    assert v.p == approx(stats.norm.sf((a - (a + b) * (a + c) / n).sum() / math.sqrt(variance)))
    assert v.effect == approx(w @ (a / (a + b) - c / (c + d)) / w.sum())
    assert v.odds_ratio == approx((a * d / n).sum() / (b * c / n).sum())
    assert v.risk_ratio == approx((a * (c + d) / n).sum() / (c * (a + b) / n).sum())


def test_strata_of_two_tables_are_matched_by_value():
    def p(a, b, strata="s"):
        return verdict("mean", 0, a, b, end=f"given {strata}").p

    fewer = B[B.s > 0]
    expected = p(A[A.s > 0], fewer)
    named = [side.sort_values("s", ascending=side is A).astype({"s": str}) for side in (A, fewer)]
    assert p(*named) == approx(expected)
    assert p(A, fewer, "s, cuts(y, 99), (y > 99)") == approx(expected)
    assert p(A.assign(s=A.s * 1.5), fewer.assign(s=fewer.s * 1.5)) == approx(expected)
    assert p(A[A.s > 0], B) == approx(expected)
    both = pd.concat([A.assign(first=True), B.assign(first=False)])
    assert p(A, B, "bins(y, 3)") == approx(evaluate("R(first)[x] >* R(not first)[x] given bins(y, 3)", R=both).p)


def test_bins_cuts_gaps_and_small_strata():
    frame = sample(9, 90).assign(k=np.arange(90))

    def given(strata, rows=frame):
        return evaluate(f"R(hit)[x] >* R(not hit)[x] given {strata}", R=rows)

    assert given("bins(k, 3)").p == approx(given("cuts(k, 30, 60)").p) == approx(given("floor(k / 30)").p)
    replaced = evaluate("R[*, k < 45 as s](hit)[x] >* R[*, k < 45 as s](not hit)[x] given s", R=frame)
    assert replaced.p == approx(given("(k < 45)").p)
    assert given("s, (k < 45)").strata == 6
    v = given("s", frame.assign(s=frame.s.mask(frame.k < 5).mask(frame.k == 5, 7)))
    assert (v.dropped, v.strata, v.strata_dropped, v.p) == (5, 3, 1, approx(given("s", frame[6:]).p))


def test_a_reversed_sign_is_told():
    stones = pd.DataFrame(
        {"open": [1] * 4 + [0] * 4, "large": [0, 0, 1, 1] * 2, "cured": [1, 0] * 4},
    ).assign(k=[81, 6, 192, 71, 234, 36, 55, 25])
    v = evaluate("let R = repeat(S, k)\nR(open)[cured] >* R(not open)[cured] given large", S=stones)
    assert v.crude < 0 < v.effect
    assert "revers" in " ".join(v.notes)


@pytest.mark.parametrize("name", ["mean", "rank", "spread", "correlation"])
def test_infinite_values_are_an_error_that_names_the_column(name):
    with pytest.raises(pltr.Error, match="x has infinite values"):
        verdict(name, 0, A, B.assign(x=B.x.mask(B.index == 5, np.inf)))


@pytest.mark.parametrize("seed", range(40))
def test_spread_of_a_few_levels_on_both_sides_of_the_median(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.choice([1, 2, 3, 4, 5], 21, p=[0.35, 0.1, 0.1, 0.1, 0.35]), rng.integers(1, 6, 30)
    frames = {"A": pd.DataFrame({"y": a}), "B": pd.DataFrame({"y": b})}
    expected = stats.ttest_ind(*(abs(y - np.median(y)) for y in (a, b)), equal_var=False, alternative="greater")
    assert evaluate("A[y] >*spread B[y]", **frames).p == approx(expected.pvalue)
