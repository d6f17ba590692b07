"""Tables of counts, written out as rows."""

import pandas as pd
import pytest

import pltr
from pltr import evaluate

T = pd.DataFrame({"drink": ["tea", "coffee", "milk"], "freq": [2, 0, 3]})


def test_rows_repeat_and_the_counts_go():
    assert evaluate("repeat(T, freq)", T=T).to_pandas().to_dict("list") == {"drink": ["tea"] * 2 + ["milk"] * 3}


def test_an_expression_over_a_selection():
    assert list(evaluate("repeat(T(freq > 0), freq - 1)", T=T).to_pandas().freq) == [2, 3, 3]


def test_baskets_stay_baskets():
    B = pltr.baskets([["tea", "jam"], ["tea"]])
    assert evaluate("let C = repeat(B, basket_size)\ncount(jam) / count(tea) in C", B=B) == 2 / 3


@pytest.mark.parametrize(
    ("frequency", "words"),
    [
        ("freq - 1", "is -1 in row 2"),
        ("freq / 2", "is 1.5 in row 3"),
        ("freq / freq", "is missing in row 2"),
        ("drink", "not a number"),
        ("1e15", "do not fit in memory"),
        ("1 / 0", "do not fit in memory"),
    ],
)
def test_bad_counts_are_refused(frequency, words):
    with pytest.raises(pltr.Error, match=words):
        evaluate(f"repeat(T, {frequency})", T=T)
