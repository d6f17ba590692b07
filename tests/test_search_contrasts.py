"""Searches for comparisons, against brute force."""

from dataclasses import dataclass
from itertools import combinations

import brute_force as brute
import numpy as np
import pandas as pd
import plain_statistics as plain
import pytest
from brute_force import Candidate, at_least, braces, pick, seeds
from scipy import stats

import pltr
from pltr.stats.summaries import Shape

PREDICATES = {  # the projection, a δ, and a number to compare with
    "mean": ("y", 1, 2),
    "spread": ("y", 0.25, None),
    "rank": ("y", 1, 2),
    "probability": ("hit", 0.05, 0.5),
    "correlation": ("y, w", 0.1, 0.1),
}
SHAPES = {
    "complement": ("?c", "not ?c"),
    "selection": ('sex = "m")(?c', 'sex = "m")(not ?c'),
    "fixed side": ("?c", 'sex = "f"'),
    "right side": ('sex = "f"', "?c"),
    "two groups": ("?c", "?d"),
    "number": ("?c", None),
    "context": ('?c and sex = "m"', '?c and sex = "f"'),
}


@dataclass
class Contrast:
    frame: object
    shape: str
    predicate: str
    operator: str = ">"
    delta: float = 0
    given: str = ""

    def __post_init__(self):
        self.projection, _, self.number = PREDICATES[self.predicate]
        values = np.column_stack([brute.numbers(self.frame[name]) for name in self.projection.split(", ")])
        self.values, self.known = values.squeeze(), ~np.isnan(values).any(axis=1)
        self.men, self.women = (brute.mask(self.frame.sex == sex) for sex in "mf")
        self.everyone = np.ones(len(self.frame), bool)
        self.searched = self.men if self.shape == "selection" else self.everyone
        self.holes = ["c", "d"] if self.shape == "two groups" else ["c"]
        self.strata = None
        if self.given:
            self.strata = brute.numbers(self.frame.w > 0 if self.given == "cuts(w, 0.01)" else self.frame.sex == "m")
            self.known &= self.frame["w" if "w" in self.given else "sex"].notna().to_numpy()

    @property
    def formula(self):
        left, right = (f"R({side})[{self.projection}]" if side else self.number for side in SHAPES[self.shape])
        negation, _, operator = self.operator.rpartition(" ")
        given = f" given {self.given}" * bool(self.given)
        return f"{negation} {left} {operator}*{self.predicate};({self.delta}) {right}{given}".strip()

    def sample(self, rows, whole):
        rows = rows & self.known
        return plain.Sample(
            self.values[rows], self.values[whole & self.known], self.strata[rows] if self.given else None
        )

    def rows(self, c, d=None):
        """Each side's rows, and those without the holes' conditions."""
        men, women, everyone = self.men, self.women, self.everyone
        return {
            "complement": [(c.true, everyone), (c.false, everyone)],
            "selection": [(c.true & men, men), (c.false & men, men)],
            "fixed side": [(c.true, everyone), (women, women)],
            "right side": [(women, women), (c.true, everyone)],
            "two groups": [(c.true, everyone), (d and d.true, everyone)],
            "number": [(c.true, everyone)],
            "context": [(c.true & men, men), (c.true & women, women)],
        }[self.shape]

    def outcome(self, filling):
        left, right = [*(self.sample(*side) for side in self.rows(**filling)), self.number][:2]
        return plain.compared(getattr(plain, self.predicate), left, self.operator, right, self.delta)

    def candidate(self, filling):
        outcome, sides = self.outcome(filling), self.rows(**filling)
        figures = {name: getattr(outcome, name) for name in ("n_left", "n_right", "effect", "p")}
        about = {"two groups": sides, "context": sides, "right side": sides[1:]}.get(self.shape, sides[:1])
        return Candidate(filling, figures, outcome.guarded, np.concatenate([rows & self.known for rows, _ in about]))

    def is_productive(self, candidate):
        effect, is_two_sided = candidate.figures["effect"], self.operator in ("<>", "=")
        sign = np.sign(effect) if is_two_sided else 1 if self.operator in (">", "not <") else -1
        for hole, event in candidate.events.items():
            for item in event.items:
                rest = event.without(item)
                if self.shape == "context":
                    without = self.outcome({hole: rest}).effect
                    if at_least(sign * without + 1e-9, sign * effect):
                        return False
                elif rest.items:
                    failing = rest.true & item.known & ~item.true
                    sides = [self.sample(rows & self.searched, self.searched) for rows in (event.true, failing)]
                    own_sign = -sign if hole == "d" or self.shape == "right side" else sign
                    p = plain.one_sided(getattr(plain, self.predicate), *sides, 0, own_sign).p
                    if not at_least(brute.ALPHA, p * (1 + is_two_sided)):
                        return False
        return True


def random_contrast(rng, shape):
    predicate = pick(rng, *(name for name in PREDICATES if shape != "number" or name != "spread"))
    operator = pick(rng, ">", ">", "<", "<>", "=", "not >", "not <")
    step = PREDICATES[predicate][1]
    delta = 5 * step if operator == "=" else step * pick(rng, 0, 0, 1, 1 if operator == "<>" else -1)
    may_adjust = shape != "number" and (predicate == "mean" or (predicate == "probability" and not delta))
    given = pick(rng, "", "cuts(w, 0.01)", "" if "sex" in str(SHAPES[shape]) else "sex") if may_adjust else ""
    return Contrast(brute.random_table(rng), shape, predicate, operator, delta, given)


@seeds(8)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_search_for_groups_equals_brute_force(shape, seed):
    rng = np.random.default_rng([seed, list(SHAPES).index(shape)])
    contrast = random_contrast(rng, shape)
    items, holes, searched = brute.Items(contrast.frame, contrast.searched), contrast.holes, contrast.searched
    ranges, written = {}, []
    for hole in holes:
        entries = brute.random_entries(rng, 3 if len(holes) == 1 else 2, small=len(holes) > 1)
        size = pick(rng, None, (1, 2), (2, 2), (1, 3))
        ranges[hole] = brute.events(items.of(entries), *(size or (1, 3 - len(holes))), searched)
        written.append(f"?{hole} from {braces(entries)}" + (f" size {size[0]}..{size[1]}" if size else ""))
    floor, passes_floor = pick(
        rng,
        ("true", lambda c: all(at_least(e.true[searched].mean(), 0.01) for e in c.events.values())),
        ("n_left >= 14", lambda c: c.figures["n_left"] >= 14),
        ("n_left > 12 and n_right < 110", lambda c: c.figures["n_left"] > 12 and not c.figures["n_right"] >= 110),
        ("support(?c) >= 15%", lambda c: at_least(c.events["c"].true.mean(), 0.15)),
    )
    if shape == "number":
        floor = floor.removesuffix(" and n_right < 110")
    correction = pick(rng, "holm", "holm", "fdr", "none")
    family = [c for c in map(contrast.candidate, brute.fillings(ranges, holes)) if passes_floor(c)]
    if correction != "none":
        family = [c for c in family if not (c.figures["n_left"] < 10 or c.figures["n_right"] < 10)]
    late, passes_late = pick(
        rng,
        ("true", lambda c: True),
        ("abs(effect) > 0.3123", lambda c: abs(c.figures["effect"]) > 0.3123),
        ("p_adj < 0.01", lambda c: c.figures["p_adj"] < 0.01),
    )
    answers = [c for c in brute.significant(family, correction) if passes_late(c)]
    keep = pick(rng, "all", "all", "", "productive", "minimal", "closed", "maximal", "productive, minimal")
    if not keep or "productive" in keep:
        answers = list(filter(contrast.is_productive, answers))
    if keep.endswith(("minimal", "closed", "maximal")):
        answers = brute.kept(answers, keep.split()[-1], holes)
    by, falling = pick(rng, ("p", False), ("p_adj", False), ("effect", True), ("n_left asc", False), ("p desc", True))
    query = (
        f"find {contrast.formula} with {', '.join(written)} where {floor} and {late}"
        + f" by {by}" * (by != "p")
        + f" keep {keep}" * bool(keep)
    )
    session = pltr.Session({"R": contrast.frame})
    session.evaluate(f'set correction = "{correction}"')
    print(query, correction, len(answers))
    with brute.chunks_for(seed):
        found = session.evaluate(query)
        assert found.tested == len(family)
        in_order = brute.assert_same(found, answers, holes)
        brute.assert_sorted([each.figures[by.split()[0]] for each in in_order], falling=falling)
        brute.assert_top_is_a_prefix(session, query, found, holes, pick(rng, 1, 3, 10))
        if keep:
            varied = session.evaluate(f"{query}, diverse")
            assert brute.keys_of(varied, holes) == [each.key for each in brute.diverse(in_order)]
    brute.assert_round_trip(session, found, ("n_left", "left", "right", "effect", "low", "high", "truth", "p"))
    reordered = session.evaluate(f"{query} using threads = 1", R=contrast.frame.sample(frac=1, random_state=seed))
    assert brute.keys_of(reordered, holes) == brute.keys_of(found, holes)


@pytest.mark.parametrize(("n_columns", "n_levels"), [(3, 4), (9, 6), (40, 60)])
def test_a_tall_table_gives_the_means_of_pandas_whatever_the_threads(n_columns, n_levels):
    rng = np.random.default_rng(n_columns)
    codes = np.minimum(rng.geometric(0.3, (140_000, n_columns)), n_levels)
    frame = pd.DataFrame({f"c{i}": pd.Categorical(column) for i, column in enumerate(codes.T)})
    frame["y"] = rng.normal(size=len(frame))
    query = 'find R(?c)[y] >*mean R(not ?c)[y] where n_left >= 200 keep all using correction = "none", alpha = 0.5'
    one, two = (pltr.evaluate(f"{query}, threads = {threads}", R=frame).to_pandas() for threads in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    for answer in one.sample(10, random_state=0).itertuples():
        items = (item.replace('"', "").split(" = ") for item in answer.c.split(" and "))
        rows = np.logical_and.reduce([frame[name] == int(value) for name, value in items])
        assert (answer.left, answer.right) == pytest.approx((frame.y[rows].mean(), frame.y[~rows].mean()))


COLUMNS_IN_ORDER = {
    "smooth": lambda rng, n: rng.normal(size=n),
    "far tails": lambda rng, n: rng.standard_cauchy(n) ** 3,
    "two clumps": lambda rng, n: rng.choice([-1e3, 1e3], n) + rng.normal(size=n),
    "few values": lambda rng, n: rng.poisson(3, n).astype(float),
    "half tied": lambda rng, n: np.where(rng.random(n) < 0.5, 0, rng.normal(size=n).round(2)),
}


@seeds(2)
@pytest.mark.parametrize("kind", COLUMNS_IN_ORDER)
def test_scanning_thousands_of_rows_in_order(kind, seed):
    """Whole words, long ties and blocks only come into play with more rows than the other tests have."""
    rng, n = np.random.default_rng(seed), 3000 + 37 * seed
    frame = pd.DataFrame({name: rng.choice(["a", "b", "c", None], n, p=[0.6, 0.3, 0.04, 0.06]) for name in "ghk"})
    frame["y"] = COLUMNS_IN_ORDER[kind](rng, n) + (frame.g == "a") * (rng.random(n) < 0.2)
    search = "find R(?c)[y] <>*{} R(not ?c)[y] with ?c size 1..3 where n_left >= 10 {}"
    search += " using alpha = 0.7, correction = none"
    for predicate, keep in ("spread", "keep all"), ("rank", "keep all"), ("rank", "keep productive"):
        scanned = pltr.evaluate(search.format(predicate, keep), R=frame).to_pandas()
        with brute.engine_constants(_ROWS_A_VALUE=1, _SAMPLED_A_VALUE=1):
            counted = pltr.evaluate(search.format(predicate, keep), R=frame).to_pandas()
        assert len(scanned) > 3
        pd.testing.assert_frame_equal(scanned, counted, rtol=1e-9)


@seeds(6)
def test_columns_of_many_levels_lose_no_frequent_group(seed):
    rng, names = np.random.default_rng(seed), ["g", "h", "k"]
    frame = pd.DataFrame(
        {name: np.minimum(rng.zipf(1.4, 4000), most) for name, most in zip(names, (300, 40, 9), strict=True)}
    )
    frame = frame.astype(str).mask(rng.random(frame.shape) < 0.05).assign(flag=rng.random(4000) < 0.8)
    floor = int(rng.integers(3, 12))
    sizes = (frame[frame.flag].groupby(list(some)).size() for k in (1, 2, 3) for some in combinations(names, k))
    wanted = {
        " and ".join(f'{name} = "{value}"' for name, value in zip(size.index.names, np.atleast_1d(key), strict=True)): n
        for size in sizes
        for key, n in size.items()
        if n >= floor
    }
    query = f'find count(?c) >= {floor} in R(flag) with ?c from {{g, h, k}} except {{g = "2"}} size 1..3 keep all'
    with brute.engine_constants(_WORTH_THINNING=0, _ROWS_AN_EXTENSION=10**6):
        found = pltr.evaluate(query, R=frame).to_pandas()
    assert dict(zip(found.c, found.value, strict=True)) == {c: n for c, n in wanted.items() if 'g = "2"' not in c}


@pytest.mark.parametrize("predicate", ["spread", "rank;0.1"])
def test_a_rank_in_a_condition_is_among_all_rows_whatever_gaps_the_tested_column_has(predicate):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=2000), "y": rng.normal(size=2000), "f": rng.random(2000) < 0.3})
    frame.loc[::10, "y"] = np.nan
    formula = f"R(?c and rank(x) > 1000)[y] >*{predicate} R(not ?c and rank(x) > 1000)[y]"
    query = f"find {formula} with ?c from {{f}} keep all using correction = none, alpha = 0.999"
    found = pltr.evaluate(query, R=frame).to_pandas().set_index("c")
    upper = frame[frame.x.rank() > 1000].dropna()
    assert (found.n_left["f"], found.n_right["f"]) == (upper.f.sum(), (~upper.f).sum())


@pytest.mark.parametrize("far", [1e4, 1e9, 1e30, 1e300, np.inf])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_far_value_outside_the_sides_does_not_touch_their_spread(far, sign):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"g": rng.random(2000) < 0.1, "y": rng.normal(size=2000), "ok": np.arange(2000) > 2})
    frame["y"] = (frame.y * (1 + frame.g)).where(frame.ok, sign * far)
    query = "find R(ok and ?c)[y] >*spread R(ok and not ?c)[y] with ?c from {g} keep all using correction = none"
    [found] = pltr.evaluate(query, R=frame).to_pandas().itertuples()
    a, b = ((y - y.median()).abs() for y in (frame.y[frame.ok & frame.g], frame.y[frame.ok & ~frame.g]))
    expected = stats.ttest_ind(a, b, equal_var=False, alternative="greater").pvalue
    assert (found.left, found.right, found.p) == pytest.approx((a.mean(), b.mean(), expected), rel=1e-10, abs=0)


@pytest.mark.parametrize("levels", [[2, 3, 4, 7, 8, 15, 16] * 5, [300, 2, 255, 256, 5] * 3, [15] * 32])
def test_spreads_are_pandas_where_the_codes_of_a_row_fill_several_words(levels):
    rng = np.random.default_rng(0)
    columns = {f"g{i}": rng.integers(n, size=6000).astype(str) for i, n in enumerate(levels)}
    frame = pd.DataFrame(columns).astype("category").assign(y=rng.normal(size=6000))
    query = "find R(?c)[y] <>*spread R(not ?c)[y] with ?c size 1 where n_left >= 2 keep all"
    found = pltr.evaluate(f"{query} using correction = none, alpha = 0.999", R=frame).to_pandas().set_index("c").left
    expected = {}
    for name in columns:
        distances = (frame.y - frame.y.groupby(frame[name], observed=True).transform("median")).abs()
        means = distances.groupby(frame[name], observed=True).mean()
        expected |= {f'{name} = "{level}"': mean for level, mean in means.items()}
    assert len(found) > 0.99 * sum(levels) and list(found) == brute.close([expected[group] for group in found.index])


@pytest.mark.parametrize("digits", [1, 4, 12])
def test_ranks_and_distances_are_scipys_where_candidates_go_through_a_tall_table_together(digits):
    rng, size = np.random.default_rng(0), 530_000
    g, y = rng.choice([0, 1, 2], size, p=[0.02, 0.08, 0.9]), np.round(rng.normal(size=size) * 10.0**digits)
    frame = pd.DataFrame({"g": pd.Categorical(g), "y": y * (1 + 0.03 * (g < 2)) // 1 + (g < 2) * 10 ** (digits - 1)})
    query = "find R(?c)[y] {} R(not ?c)[y] with ?c size 1 keep all using correction = none"
    tests = f"<*rank;(-{10**digits})", "<>*spread"
    shifted, spreads = (pltr.evaluate(query.format(test), R=frame).to_pandas() for test in tests)
    for level in range(3):
        a, b = frame.y[g == level].to_numpy(), frame.y[g != level].to_numpy()
        welch = stats.ttest_ind(np.abs(a - np.median(a)), np.abs(b - np.median(b)), equal_var=False)
        assert list(np.log(spreads.p[spreads.n_left == len(a)])) == brute.close([np.log(welch.pvalue)])
        share = stats.mannwhitneyu(a - 10**digits, b).statistic / len(a) / len(b)
        assert list(shifted.left[shifted.n_left == len(a)]) == brute.close([share])


@pytest.mark.parametrize("using", ["", "using correction = permutation, permutations = 19, alpha = 0.5"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_guard_of_a_correlation_near_one_is_as_for_one_less_near_whatever_the_unit(sign, using):
    """The atanh of r then follows the logarithm of the noise, so its differences hardly depend on the noise's size."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.random(600) < 0.5, "b": rng.random(600) < 0.5, "y": rng.normal(size=600)})
    noise = rng.standard_t(9, 600) * np.where(frame.a, 1.6, 1)
    query = f"find R(?c)[x, y] <>*correlation R(not ?c)[x, y] with ?c from {{a, b}} keep all {using}"
    far, *near = (
        pltr.evaluate(query, R=frame.assign(x=(sign * frame.y + size * noise) * unit)).to_pandas().set_index("c").p_adj
        for size, unit in [(3e-4, 1), (1e-4, 1), (1e-4, 7), (1e-5, 0.1)]
    )
    assert "a" in far.index
    for p_adj in near:
        assert dict(np.log(p_adj)) == pytest.approx(dict(np.log(far)), rel=0.02)


@pytest.mark.parametrize("noise", [3, 1e-2, 1e-5])
def test_the_inflation_from_rows_is_that_of_the_variances_of_sum_and_difference(noise):
    """atanh r is half the logarithm of their ratio."""
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=300)
    y = 7 - 3 * x + noise * x * rng.normal(size=300)
    u, w = (stats.zscore(stats.zscore(x) + sign * stats.zscore(y)) for sign in (1, -1))
    shape = Shape.of(x, y)
    assert shape.inflation(shape.r)[0] == pytest.approx(np.mean((u * u - w * w) ** 2) / 4, rel=1e-4)
    assert shape.kurtosis[0] == pytest.approx(max(stats.kurtosis([x, y], axis=1, fisher=False)))
