"""Results outside the statement that made them: pickled, saved, and quoted as formulas."""

import pickle

import pytest

import pltr
from pltr.ui.demo import patients

R = patients()
CLAIM = "R(smoker)[bp] >* R(not smoker)[bp]"
SEARCH = "find R(?c)[bp] >* R(not ?c)[bp]"


def pickled(result):
    return pickle.loads(pickle.dumps(result))


@pytest.mark.parametrize(
    "text",
    [
        CLAIM,
        f"{CLAIM} given bins(age)",
        f"{CLAIM} and R[bp] >* 100",
        "R(smoker)[bp > 140] <>* R(not smoker)[bp > 140]",
        "R(age > 200)[bp] >* R[bp]",
        "dependent(smoker, bp > 140)",
        "smoker => bp > 140",
        "[age] => [bp]",
        "R(smoker)[age, bp / 2]",
        "describe R by sex",
        SEARCH,
        "find ?z => bp > 140 top 3",
        "find supp_tau([?I]) >= 0.3",
    ],
)
def test_a_pickled_result_reads_the_same(text):
    result = pltr.evaluate(text, R=R)
    copy = pickled(result)
    assert (str(copy), copy._repr_html_()) == (str(result), result._repr_html_())
    assert copy.to_pandas().equals(result.to_pandas())


def test_a_verdict_of_a_python_predicate_can_be_pickled():
    session = pltr.Session({"R": R})
    session.add_predicate("ahead", lambda a, b, delta: float(a.mean() - delta > b.mean()))
    verdict = session.evaluate("R(smoker)[bp] >*ahead R(not smoker)[bp]")
    assert str(pickled(verdict)) == str(verdict)


def test_what_a_pickled_result_can_still_do():
    rule, answers, verdict = pltr.Session({"R": R}).run(f"smoker => bp > 140\n{SEARCH} top 3\n{CLAIM}")
    assert pickled(rule).jaccard == rule.jaccard
    assert pltr.evaluate("confirm(F, R)", F=pickled(answers), R=R).formulas() == answers.formulas()
    with pytest.raises(pltr.Error, match="not its rows"):
        pltr.evaluate("not v", v=pickled(verdict))


def test_loaded_answers_read_as_they_were_found(tmp_path):
    session = pltr.Session({"R": R}, files=tmp_path)
    loaded = session.evaluate(f'save {SEARCH} top 3 to "f.csv"\nload F from "f.csv"\nF')
    assert "Not shown: formula" in str(loaded)
    assert "find " not in str(loaded)
    assert "find " in str(session.evaluate("F[c, formula, search]"))
    assert "confirmed in R(age > 30) are" in str(session.evaluate("confirm(F, R(age > 30))"))


def test_the_sides_of_an_adjusted_comparison_say_so():
    adjusted = pltr.evaluate(f"{CLAIM} given sex", R=R)
    assert "adjusted mean" in str(adjusted)
    assert "adjusted mean" in adjusted._repr_html_()
    assert "adjusted" not in str(pltr.evaluate(CLAIM, R=R))


@pytest.mark.parametrize(
    ("item", "left", "right"),
    [
        ("not smoker", "not smoker", "smoker"),
        ("smoker and age > 50", "smoker and age > 50", "not (smoker and age > 50)"),
        ("not (smoker or bmi > 30)", "not (smoker or bmi > 30)", "not not (smoker or bmi > 30)"),
        ("not risky", "not (smoker or bmi > 30)", "not not (smoker or bmi > 30)"),
        ("not at_risk(30)", "not at_risk(30)", "not not at_risk(30)"),
        ("(age + 1) * 2 > 2 * (bmi + 1)", "(age + 1) * 2 > 2 * (bmi + 1)", "not (age + 1) * 2 > 2 * (bmi + 1)"),
    ],
)
def test_a_formula_doubles_neither_not_nor_brackets(item, left, right):
    session = pltr.Session({"R": R})
    session.run("let risky = smoker or bmi > 30\ndefine at_risk(limit) = smoker or bmi > limit")
    answers = session.evaluate(f"find R(?c)[bp] <>* R(not ?c)[bp] with ?c from {{{item}}}")
    assert answers.formulas() == [f"R({left})[bp] <>* R({right})[bp]"]
    assert session.evaluate(answers.formulas()[0]).n_right == answers.to_pandas().n_right[0]


@pytest.mark.parametrize("numeral", ["1e9", "2.5e7", "1e-5", "1.5e300", "2.5", "1000000"])
def test_a_number_is_printed_as_one_types_it(numeral):
    assert pltr.evaluate(f"R[bp + {numeral}]", R=R).columns == [f"bp + {numeral}"]
