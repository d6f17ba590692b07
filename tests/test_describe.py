"""The baseline table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pltr
from pltr import evaluate

R = pd.read_csv(Path(__file__).parents[1] / "examples/data/patients.csv", parse_dates=["visit"])


def described(text, table=R):
    return evaluate(f"describe {text}", R=table).to_pandas().set_index(["column", "values"])


def share(mask):
    return f"{mask.sum():,} ({mask.mean():.1%})"


def test_each_group_agrees_with_pandas():
    got = described("R(age > 30) by sex")
    adults = R[R.age > 30]
    groups = {"all": adults} | {f'sex = "{sex}"': rows for sex, rows in adults.groupby("sex")}
    assert list(got.columns) == ["type", "gaps", *groups]
    for title, rows in groups.items():
        cells = got[title].to_dict()
        assert cells["(rows)", ""] == f"{len(rows):,}"
        assert (
            cells["bp", f"{adults.bp.min():.0f} to {adults.bp.max():.0f}"]
            == f"{rows.bp.mean():.1f} ({rows.bp.std():.1f})"
        )
        assert cells["bp", "(gaps)"] == share(rows.bp.isna())
        assert cells["region", "west"] == share(rows.region == "west")
        assert cells["smoker", "true"] == share(rows.smoker.dropna().astype(bool))
        assert got[title]["visit"].item() == str(rows.visit.quantile(0.5, interpolation="lower").date())
    assert set(got.gaps["bmi"]) == {adults.bmi.isna().sum()} and "sex" not in got.index.get_level_values(0)


def test_each_title_is_the_condition_of_its_group():
    result = evaluate("describe R by cuts(bmi, 25, 30), smoker, age > 65 or pulse > 80", R=R)
    sizes = result.to_pandas().iloc[0, 5:]
    assert len(sizes) == 12
    assert [evaluate(f"rows(R({title}))", R=R) for title in sizes.index] == list(map(int, sizes))
    assert f"{R[['bmi', 'smoker']].isna().any(axis=1).sum()} rows" in result.notes[-1]


def test_levels_keep_their_order():
    got = described('R[ordered(exercise, "low", "mid", "high") as exercise]')
    assert list(got["all"]["exercise"].index) == ["low", "mid", "high"]


def test_other_levels_sort_as_they_are_read():
    table = pd.DataFrame({"band": ["10-14", "Unknown", "5-9", "none"]})
    assert list(described("R", table)["all"]["band"].index) == ["5-9", "10-14", "none", "Unknown"]
    assert described("R by band", table).columns[3] == 'band = "5-9"'


def test_thousands_of_levels_take_a_few_lines():
    names = [f"n{i}" for i in range(3000)]
    got = described("R", pd.DataFrame({"id": names, "town": ["Ghent"] * 900 + names[:2100]}))["all"]
    assert got["id"].to_dict() == {"(3,000 values, all different)": "3,000"}
    assert len(got["town"]) == 11 and got["town"].iloc[0] == "900 (30.0%)"
    assert got["town", "(2,091 others)"] == "2,091 (69.7%)"


def test_baskets_show_their_commonest_items():
    B = pltr.baskets([["tea", f"rare{i}", *["jam"] * (i % 4 == 0)] for i in range(2000)])
    got = described("R by jam", B)
    assert len(got) == 13 and got["all"]["basket_size", "2 to 3"] == "2.25 (0.43)"
    assert list(got.loc[("(items)", "jam")])[2:] == ["500 (25.0%)", "0 (0.0%)", "500 (100.0%)"]
    assert got.index[2] == ("(items)", "tea") and got.index[-1] == ("(items)", "(1,992 others)")


def test_awkward_columns():
    table = pd.DataFrame({"none": np.nan, "tiny": [1e-9, 3e-9], "far": [1e9 + 1, 1e9 + 2], "wild": [1, np.inf]})
    cells = list(described("R", table)["all"])
    assert cells == ["2", "", "2e-9 (1.41e-9)", "1,000,000,001.50 (0.71)", "infinity (undefined)"]
    assert described("R(age > 200) by sex")["all"].iloc[0] == "0"


def test_too_many_groups_name_the_remedy():
    with pytest.raises(pltr.Error, match=r"bins\(bp, 4\)"):
        evaluate("describe R by bp", R=R)


@pytest.mark.parametrize("by", ["sex", "bins(bmi, 3), smoker", "bmi > 30"])
def test_by_sees_the_columns_that_the_projection_drops(by):
    whole = described(f"R(age > 30) by {by}").loc[["(rows)", "age", "bp"]]
    assert described(f"R(age > 30)[age, bp] by {by}").equals(whole)


def test_by_sees_a_dropped_column_as_it_was_last_made():
    for text in "describe R[*, age > 65 as sex][bp] by sex", "let S = R[*, age > 65 as sex]\ndescribe S[bp] by sex":
        assert evaluate(text, R=R).columns[-2:] == ["not sex", "sex"]
