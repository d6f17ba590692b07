"""Selections, projections, row expressions, gaps, events and thresholds."""

import itertools
import math
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import pltr
from pltr import evaluate
from pltr.kernels.selection import pack_selected
from pltr.tables.relation import BLOCK_ROWS

PEOPLE = pd.DataFrame(
    {
        "id": range(6),
        "age": [10, 21, 40, 65, 80, np.nan],
        "w": [30.0, 62.5, 80, 71, 55, 90],
        "sex": ["f", "m", "f", None, "m", "m"],
        "grade": ["low", "high", "mid", "low", None, "high"],
        "bit": [0, 1, 1, 0, np.nan, 1],
        "day": pd.to_datetime(
            ["2024-01-01", "2024-02-29 13:30", "1969-12-31 23:00", None, "2023-12-31", "2024-02-01"], format="ISO8601"
        ),
    }
)
GRADED = 'let G = R[*, ordered(grade, "low", "mid", "high") as grade]\n'
TRUTHS = pd.DataFrame(itertools.product([True, False, None], repeat=2), columns=["a", "b"], dtype="boolean")


def values(text, frame=PEOPLE, **names):
    [(_, column)] = evaluate(text, R=frame, **names).to_pandas().items()
    return [None if pd.isna(value) else value for value in column]


def ids(condition, **names):
    return values(f"R({condition})[id]", **names)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("21 <= age < 65", [1, 2]),
        ("age > 20, w < 70", [1, 4]),
        ("age != 21", [0, 2, 3, 4]),
        ('sex != "m"', [0, 2]),
        ('"m" = sex', [1, 4, 5]),
        ("age is in {10, 80, -1}", [0, 4]),
        ("age is not in {10, 80}", [1, 2, 3]),
        ("age is not in {}", [0, 1, 2, 3, 4]),
        ('grade is not in {"low", "mid"}', [1, 5]),
        ("age is missing or sex is missing", [3, 5]),
        ("not age + bit is missing", [0, 1, 2, 3]),
        ("bit", [1, 2, 5]),
        ("not bit", [0, 3]),
        ("bit = 0", [0, 3]),
        ("bit = true", [1, 2, 5]),
        ("1 - bit", [0, 3]),
        ('contains(grade, "i")', [1, 2, 5]),
        ("age > mean(age)", [3, 4]),
        ("w = max(R[w])", [5]),
        ('day >= "2024-02-01"', [1, 5]),
        ('day = "2024-02-29 13:30"', [1]),
        ('day = "2024-02-29T13:30+01:00"', [1]),
        ('"2023-12-31" < day <= "2024-02-01T01:00+01:00"', [0, 5]),
        ('day > "0001-01-01T00:00+01:00"', [0, 1, 2, 4, 5]),
        ('day is in {"2024-01-01", max(R[day])}', [0, 1]),
        ('day + 1 = "2024-01-01"', [4]),
    ],
)
def test_selection(condition, expected):
    assert ids(condition) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("(w - age) * 2 / 4 + id^2", (PEOPLE.w - PEOPLE.age) / 2 + PEOPLE.id**2),
        ("abs(-age)", PEOPLE.age),
        ("sqrt(age)", np.sqrt(PEOPLE.age)),
        ("log(age)", np.log(PEOPLE.age)),
        ("exp(id)", np.exp(PEOPLE.id)),
        ("floor(-w / 10)", np.floor(-PEOPLE.w / 10)),
        ("round(w / 7, 1)", (PEOPLE.w / 7).round(1)),
        ("round(w)", PEOPLE.w.round()),
        ("round(w, 400)", PEOPLE.w),
        ("rank(bit)", PEOPLE.bit.rank()),
        ("age^0", [1, 1, 1, 1, 1, np.nan]),
        ("(age > 30) + 1", [1, 1, 2, 2, 2, np.nan]),
        ("if(bit, age, missing)", [np.nan, 21, 40, np.nan, np.nan, np.nan]),
        ("if(bit, 1, 2)", [2, 1, 1, 2, np.nan, 1]),
        ("id / (id - 1) / id", [np.nan, np.inf, 1, 1 / 2, 1 / 3, 1 / 4]),
        ("year(day)", PEOPLE.day.dt.year),
        ("month(day)", PEOPLE.day.dt.month),
        ("weekday(day)", PEOPLE.day.dt.day_of_week + 1),
        ("hour(day)", PEOPLE.day.dt.hour),
        ('day - "2024-01-01"', (PEOPLE.day - pd.Timestamp("2024-01-01")) / pd.Timedelta(days=1)),
        ('"w"', PEOPLE.w),
    ],
)
def test_projection(expression, expected):
    assert np.array(values(f"R[{expression}]"), float) == approx(np.array(expected, float), nan_ok=True)


def test_selections_and_projections_chain():
    assert values("R(age > 20)[id, 2 * w as v](v > 120)[*, rank(v) as r](id > 1)[r]") == [3, 2]
    added = evaluate('R[*, w / 2 as half, sex = "m" as sex]', R=PEOPLE).to_pandas()
    assert list(added) == [*PEOPLE, "half"]
    assert added.sex.sum() == 3


def test_a_condition_set_against_any_number_can_be_explained():
    assert "a = 7" in repr(evaluate("explain count(a is in {7})", R=TRUTHS))


def test_if_makes_categories():
    assert values('R[if(age > 0.0 and bit = 1.0, "yes", sex)]') == ["f", "yes", "yes", None, None, None]


def test_codes_and_numbers_are_kept_apart():
    text = 'count(a + 0 is missing, ordered(a, "false", "true") is missing) in R'
    assert evaluate(text, R=TRUTHS) == 3


def test_ordered_categories():
    assert values(GRADED + 'G(grade >= "mid")[id]') == [1, 2, 5]
    assert values(GRADED + "G[rank(grade)]") == [1.5, 4.5, 3, 1.5, None, 4.5]
    assert values(GRADED + "G(grade = max(grade))[id]") == [1, 5]
    assert evaluate(GRADED + "min(G(id > 0, id < 3)[grade])", R=PEOPLE) == "mid"


def test_two_categories_compare_by_their_texts():
    frame = pd.DataFrame({"a": ["x", "y", "z", None], "b": ["y", "y", "x", "x"]})
    assert values("R[a = b]", frame) == [False, True, False, None]


def test_yes_and_no_are_a_condition_and_keep_their_spelling(tmp_path):
    (tmp_path / "t.csv").write_text("id,smoker\n1,Yes\n2,No\n3,\n4,Yes\n")
    table = pltr.load(tmp_path / "t.csv")
    counts = [evaluate(f"count({e})", R=table) for e in ("smoker", 'smoker = "Yes"', 'smoker = "No"', "not smoker")]
    assert counts == [2, 2, 1, 1]


@pytest.mark.parametrize("name", ["mean", "median", "sd", "min", "max", "sum"])
def test_summaries_skip_gaps(name):
    assert evaluate(f"{name}(R[age])", R=PEOPLE) == approx(PEOPLE.age.agg({"sd": "std"}.get(name, name)))
    of_nothing = evaluate(f"{name}(R(age > 99)[age])", R=PEOPLE)
    assert of_nothing == 0 if name == "sum" else math.isnan(of_nothing)


def test_summaries_of_dates_are_dates():
    assert evaluate("min(R[day])", R=PEOPLE) == datetime(1969, 12, 31, 23)
    assert evaluate("median(R[day])", R=PEOPLE) == datetime(2024, 1, 1)
    assert not evaluate('max(R[day]) = "2024-02-29 13:30:00.000001"', R=PEOPLE)
    assert ids("day is in {d}", d=date(2024, 1, 1)) == [0]


def test_correlations():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 6, (40, 2)), columns=["x", "y"], dtype=float)
    frame.loc[::7, "x"] = np.nan
    for name, test in ("pearson", stats.pearsonr), ("spearman", stats.spearmanr), ("kendall", stats.kendalltau):
        assert evaluate(f"{name}(R[x, y])", R=frame) == approx(test(*frame.dropna().to_numpy().T).statistic)


def test_summaries_over_several_blocks():
    x = pd.Series(np.random.default_rng(0).normal(1e6, 1, 2 * BLOCK_ROWS + 5)).mask(lambda x: x.index < BLOCK_ROWS)
    session = pltr.Session({"R": pd.DataFrame({"x": x})})
    found = session.run("mean(x)\nsd(x)\nmedian(x)\nmin(x)\ncount(x is missing)\nmax(rank(x))")
    assert found == approx([x.mean(), x.std(), x.median(), x.min(), BLOCK_ROWS, BLOCK_ROWS + 5], rel=1e-9)


@pytest.mark.parametrize("size", [0, 63, 64, 1000])
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_the_kernel_selects_what_numpy_does(size, share):
    rng = np.random.default_rng(0)
    values, mask, packed = rng.normal(size=size), rng.random(size) < share, np.empty(size)
    assert list(packed[: pack_selected(values, mask.view(np.uint8), packed)]) == list(values[mask])


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("a and b", "TF?FF????"),
        ("a or b", "TTTTF?T??"),
        ("not a", "FFFTTT???"),
        ("not (a and b)", "FT?TT????"),
        ("not (a or b)", "FF?FT????"),
        ("not a or not b", "FT?TTT?T?"),
        ("not not (a or b)", "TT?TF????"),
        ("not (a is missing or b)", "FT?FT?FF?"),
    ],
)
def test_three_valued_logic(condition, expected):
    assert values(f"R[{condition}]", TRUTHS) == [{"T": True, "F": False, "?": None}[mark] for mark in expected]
    assert evaluate(f"rows(R({condition}))", R=TRUTHS) == expected.count("T")


def test_events_drop_the_rows_where_a_part_is_unknown():
    session = pltr.Session({"R": TRUTHS.assign(other=np.nan)})
    found = session.run("count(a, b)\nsupport(a)\nP(a)\nP(a or b)\nP(a | b)\nP(a | a or b)\ninterest(a, b)")
    assert found == approx([1, 3 / 9, 1 / 2, 3 / 4, 1 / 2, 2 / 3, 1])
    rule = session.evaluate("a or b => b")
    assert (rule.f11, rule.f10, rule.f01, rule.f00, rule.dropped) == (2, 1, 0, 1, 5)


def test_a_probability_says_how_many_rows_it_drops():
    class Notes(pltr.run.Listener, list):
        note = list.append

    pltr.Session({"R": TRUTHS}, listener=(notes := Notes([""]))).evaluate("P(a | b)")
    assert "5 rows" in notes[-1]


def test_chi2_and_interest():
    frame = pd.DataFrame(np.random.default_rng(1).random((200, 4)) < [0.3, 0.5, 0.6, 0.8], columns=list("abcz"))
    within = frame[frame.z]
    for events in ["a", "b"], ["a", "b", "c"]:
        test = stats.chi2_contingency(stats.contingency.crosstab(*(within[e] for e in events)).count, correction=False)
        listed = ", ".join(events)
        v = evaluate(f"dependent({listed} | z)", R=frame)
        assert (v.statistic, v.df, v.p) == approx((test.statistic, test.dof, test.pvalue))
        assert evaluate(f"chi2({listed} | z) + chi2_p({listed} | z)", R=frame) == approx(test.statistic + test.pvalue)
        lift = within[events].all(axis=1).mean() / within[events].mean().prod()
        assert evaluate(f"interest({listed} | z)", R=frame) == approx(lift)


def test_a_measure_applies_to_events_and_rules():
    session = pltr.Session({"R": TRUTHS})
    session.run("measure odds = f11 / f10\nmeasure twice = 2 * odds * n / (f1x + f0x)")
    assert session.run("twice(a, b)\ntwice(a => b)\ntwice(fourfold(6, 2, 0, 0))") == [2, 2, 6]
    assert session.evaluate("odds(fourfold(1, 0, 1, 1))") == math.inf
    assert math.isnan(session.evaluate("odds(fourfold(0, 0, 1, 1))"))


def test_the_table_of_an_event():
    session = pltr.Session({"R": PEOPLE})
    assert session.evaluate("let Old = R(age > 50)\ncount(w > 60)") == 4
    assert session.evaluate("count(w > 60) in Old") == 1
    assert session.evaluate("count(w > 60) / rows(R)", S=PEOPLE[:2]) == 4 / 6
    with pytest.raises(pltr.Error, match="which table"):
        session.evaluate("count(w > 60)")


def test_figures_compare_with_tolerance_and_rows_exactly():
    session = pltr.Session({"R": pd.DataFrame({"k": range(100), "x": 0.1})})
    for claim in "support(k < 7) >= 0.07", "support(k < 7) * 100 = 7", "confidence(k < 4, k < 3) >= 75%":
        assert session.evaluate(claim)
    assert session.evaluate("0.1 + 0.2 <= 0.3")
    assert not session.evaluate("support(k < 7) * 100 > 7")
    assert not session.evaluate("1 + 1e-11 = 1")
    assert session.evaluate("count(x + 0.2 = 0.3)") == 0


def test_counts_are_whole_and_do_not_overflow():
    assert type(evaluate("rows(R) - count(bit)", R=PEOPLE)) is int
    assert evaluate("phi(fourfold(4000000000, 1000000000, 1000000000, 4000000000))") == approx(0.6)
    frame = pd.DataFrame({"small": np.array([100, 127], np.int8), "large": [2**62, 2**62 + 1]})
    assert values("R[small * small]", frame) == [10_000, 16_129]
    assert evaluate("sum(R[large])", R=frame) == approx(2**63)
    assert evaluate(f"count(large = {2**62 + 1})", R=frame) == 1


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx", "a.jsonl"])
def test_answers_keep_their_tolerance_when_saved_and_loaded(name, tmp_path):
    frame = pd.DataFrame({"z": np.arange(100) < 7, "x": np.arange(100) < 50})
    session = pltr.Session({"R": frame}, files=tmp_path)
    session.run("let A = find ?z => x show support * 100 as percent")
    session.run(f'save A to "{name}"\nload B from "{name}"')
    for table in "A", "B", "repeat(A, 1)":
        assert session.evaluate(f"rows({table}(percent <= 7, support * 100 = 7))") == 1
    assert session.evaluate("B").formulas() == session.evaluate("A").formulas()


@pytest.mark.parametrize("use", ['d > "2024-02-01"', 'd = "2024-02-01"', "d < e", "e = d", "month(d) = 1", "d - e > 0"])
@pytest.mark.parametrize(
    ("cells", "cause"), [(["01/02/2024", "03/04/2024"] * 6, "dates = "), (["2024-01-13"] * 11 + ["soon"], '"soon"')]
)
def test_doubtful_dates_do_not_compare(cells, cause, use, tmp_path):
    (tmp_path / "t.csv").write_text("d,e\n" + "".join(f"{cell},2024-01-01\n" for cell in cells))
    with pytest.raises(pltr.Error, match=cause):
        evaluate(f"R({use})", R=pltr.load(tmp_path / "t.csv"))


def test_a_doubt_about_the_whole_table_outlasts_a_selection(tmp_path):
    (tmp_path / "t.csv").write_text("name,x\na,1\nb,2\nc,4\nTotal,7\n")
    with pytest.raises(pltr.Error, match="Total"):
        evaluate("sum(R[x])", R=pltr.load(tmp_path / "t.csv").take(slice(1, None)))
