"""`laws`, for built-in predicates and for ones from Python."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pltr
from pltr import evaluate

RANDOM = np.random.default_rng(0)
R = pd.DataFrame({"x": RANDOM.lognormal(size=300).round(2), "y": RANDOM.integers(0, 9, 300), "flat": 0.1})
R.loc[::10, "x"] = np.nan


def broken(result):
    table = result.to_pandas()
    assert list(table.law) == ["monotony", "non-symmetricity", "quasi-transitivity"]
    assert (table.counterexample.isna() == table.holds).all()
    return dict(table[~table.holds][["law", "counterexample"]].to_numpy())


def samples(counterexample):
    return [np.array(text.split(", "), float) for text in re.findall(r"\{(.*?)\}", counterexample)]


@pytest.mark.parametrize(
    "arguments",
    ["mean, R[x]", "AW, R[y + 1e9]", "spread, R[x]", "prob, R[x > 1]", "fnd, R[y > 6]", "correlation, R[x, y]"],
)
def test_predicates_that_keep_the_laws(arguments):
    assert broken(evaluate(f"laws({arguments})", R=R)) == {}


@pytest.mark.parametrize("column", ["x", "y"])
@pytest.mark.parametrize("seed", range(3))
def test_rank_yields_a_real_cycle(column, seed):
    [(law, text)] = broken(evaluate(f"laws(rank, R[{column}]) using seed = {seed}", R=R)).items()
    a, b, c = samples(text)
    assert law == "quasi-transitivity" and {*a, *b, *c} <= set(R[column])
    assert all(np.sign(first[:, None] - second).sum() > 0 for first, second in ((a, b), (b, c), (c, a)))
    alone = evaluate("A[v] >*rank C[v]", A=pd.DataFrame({"v": a}), C=pd.DataFrame({"v": c}))
    assert float(text.rpartition(" ")[2]) == approx(alone.truth, rel=1e-5)


def logistic(excess):
    return (1 + math.tanh(excess / 10)) / 2


@pytest.mark.parametrize(
    ("truth", "laws"),
    [
        (lambda a, b, delta: logistic(a[-1] - b[-1] - delta), []),
        (lambda a, b, delta: logistic(a[-1] - b[-1] + delta / 10) if delta <= 0 else math.nan, ["monotony"]),
        (lambda a, b, delta: logistic(a[0] - b[-1] - delta), ["non-symmetricity"]),
        (lambda a, b, delta: logistic((len(a) - len(b) + 1) % 3 - 1 - delta), ["quasi-transitivity"]),
    ],
)
def test_a_python_predicate_breaks_just_its_own_law(truth, laws):
    session = pltr.Session({"R": R})
    session.add_predicate("mine", truth)
    assert list(broken(session.evaluate("laws(mine, R[x])"))) == laws


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("maen, R[x]", "did you mean mean"),
        ("3, R[x]", "no predicate's name"),
        ("mean, R[x, y]", "one column"),
        ("probability, R[x]", "takes a condition"),
        ("mean, R[flat]", "do not vary"),
        ("rank, R(y > 99)[x]", "there are none"),
        ("mean, R[x / y]", "infinite"),
    ],
)
def test_bad_input_names_its_cause(arguments, words):
    with pytest.raises(pltr.Error, match=words):
        evaluate(f"laws({arguments})", R=R)
