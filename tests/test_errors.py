"""An analyst's slips: each error has its place, its cause and the likely mend."""

import pickle
from pathlib import Path

import pytest

import pltr

R = pltr.load(Path(__file__).parents[1] / "examples/data/patients.csv")
A, B = "R(smoker)[bp]", "R(not smoker)[bp]"

# The text, with ‸ before the place of the error; a part of the message; a part of the hint.
SLIPS = [
    ("R‸(age > 65", "never closed", "add a )"),
    ("R(age > 65‸]", "a ) is missing", "add the )"),
    ("R(age > 65)‸)", "closes nothing", "remove it"),
    ('R(sex = ‸"male)\nR(sex = "female")', "not closed on its line", "closing quote"),
    ("R(sex = ‸‘male’)", "not expected", "straight quotes"),
    ("R(age ‸– 1 > 3)", "not expected", "write -"),
    ("R(age =‸< 65)", "not expected", "write <="),
    ("R(‸age => 65)", "makes a rule", "write >="),
    ("R(age <‸> 65)", "not expected", "write !="),
    ("R(smoker &‸& age > 3)", "not expected", "write and"),
    ("R(smoker | ‸age > 3)", "only means given", "write or"),
    ("R(‸!smoker)", "not expected", "write not"),
    ("R(smoker ‸AND age > 3)", "not expected", "lower case"),
    ("R[age *‸* 2]", "not expected", "write ^"),
    ("R(age ‸% 2 = 0)", "not expected", "floor"),
    ("R(age ‸between 20 and 30)", "not expected", "20 <= age <= 30"),
    ("R(age > 20 and ‸< 30)", "not expected", "name the column again"),
    ("R(age > 20, ‸)", "not expected", "comma"),
    ("R(bmi > 25,‸5)", "5 alone is no condition", "no comma"),
    ('R(sex = "male" or ‸"female")', "alone is no condition", "is in {"),
    ('R(sex ‸in {"male"})', "not expected", "is in {"),
    ('R(sex is in ("male"‸, "female"))', "not expected", "braces"),
    ('R(sex is in ‸["male"])', "a list in brackets", "braces"),
    ("R(bmi is ‸null)", "not expected", "is missing"),
    ("R(bmi = ‸NA)", "no column NA", "is missing"),
    ("R(‸bmi = missing)", "nothing equals a gap", "is missing"),
    ("R(‸agee > 65)", "no column agee", "did you mean age?"),
    ("R[‸bp-age]", "no column bp-age", "bp - age"),
    ("R[bp](‸age > 65)", "no column age", "select the rows first"),
    ("R[age > 65][‸bp]", "no column bp", "parentheses"),
    ("R(‸R[age] > 65)", "is a relation", "bare name"),
    ("R(‸bp)", "is a number, where a condition belongs", "bp > 0"),
    ("R(‸sex > 3)", "is a category, not a number", 'sex = "male"'),
    ('R(sex = ‸"mael")', 'no category "mael"', 'did you mean "male"?'),
    ('R(region is in {‸"nort"})', 'no category "nort"', 'did you mean "north"?'),
    ("R(sex = ‸male)", "no column male", 'quotes: "male"'),
    ('R(age > ‸"65")', "is a number", "without quotes"),
    ('R(exercise > ‸"low")', "has no order", "ordered(exercise"),
    ('R[‸ordered(exercise, "low", "high")]', 'also has "mid"', "every level"),
    ('R(visit > ‸"01/02/2025")', "no ISO date", "2024-02-01"),
    ("R(‸visit > 2025-01-01)", "is a date", "in quotes"),
    ("R(2025 = ‸visit)", "is a date", "year("),
    ("‸max(R[visit]) + 1e10", "outside the years", "days"),
    ("‸r(age > 65)", "no table r", "did you mean R?"),
    ("‸R.bp", "nothing is called", "R[bp]"),
    ("R‸$bp", "not expected", "R[bp]"),
    ("‸age > 65", "outside any relation", "R(...)"),
    ("‸avg(R[bp])", "no function", "did you mean mean?"),
    ("‸mean(R)", "takes one column", "R[age]"),
    ("count(‸R(age > 65))", "is a relation", "rows("),
    ("‸sqrt(1, 2)", "too many arguments", "sqrt(x)"),
    ("‸x = 5", "nothing is called x", "let x ="),
    ("‸let true = 5", "word of the language", "another name"),
    ("‸head(R)", "no function", "name alone"),
    ("‸summary(R)", "no function", "describe R"),
    ('save describe ‸R to "f.csv"', "not expected", "called _"),
    ("let T = describe ‸R by sex", "not expected", "called _"),
    ("mean(R[bp]) ‸by sex", "not expected", "describe R by"),
    (f"{A} >* {B} ‸adjusted for age", "not expected", "write given"),
    ("find ?z => smoker ‸order by lift", "not expected", "by alone"),
    ("find ?z => smoker ‸limit 5", "not expected", "write top"),
    ("find ?z => whole ‸milk", "not expected", "back-quotes"),
    ("smoker ‸-> bp > 140", "not expected", "z => x"),
    ("smoker‸, age > 65 => bp > 140", "not expected", "with and"),
    ("‸{1, 2} => smoker", "is a set", "no braces"),
    ("‸[age, bp] in R", "no value to show", "supp_tau"),
    ("measure m = ‸P(x | z) - P(x)", "no events", "f11 / f1x"),
    ("select * from ‸R", "not expected", "R(condition)"),
    (f"‸{A} > {B}", "is a relation", ">*mean"),
    (f"{A} >mean ‸{B}", "not expected", ">*mean"),
    (f"{A} >* mean ‸{B}", "not expected", ">*mean"),
    (f"{A} > ‸*mean {B}", "not expected", "without a space"),
    (f"{A} *‸> {B}", "not expected", ">*"),
    (f"{A} !=‸* {B}", "not expected", "<>*"),
    (f"{A} >=‸* {B}", "not expected", ">*"),
    (f"{A} >*mean‸,5 {B}", "not expected", ">*mean;5"),
    (f"{A} >*mean 5 ‸{B}", "not expected", ">*mean;5"),
    (f"{A} >*mean;5‸", "ends too early", "on its right"),
    (f"{A} >* {B} ‸>* {A}", "not expected", "do not chain"),
    (f"‸{A} >*median {B}", "no predicate median", "did you mean rank?"),
    (f"‸{A} =* {B}", "needs a δ above 0", "=*mean;5"),
    (f"{A} =*;‸δ {B}", "needs a δ above 0", "=*mean;5"),
    (f"{A} <>*;‸-1 {B}", "0 or more", ""),
    (f"{A} >*;(‸1/0) {B}", "finite", ""),
    ("R[smoker] >*prob;‸5 R[smoker]", "between -1 and 1", "5%"),
    (f"‸{A} >*prob {B}", "takes a condition", "bp > 0"),
    (f"‸{A} >*correlation {B}", "two columns", "project two"),
    (f"‸{A} >*spread 3", "relation on each side", ""),
    (f"‸{A} >*rank R[visit]", "one side holds dates", "days"),
    ("‸R[visit] >* 3", "does not compare with a number", "probability"),
    ("‸R(smoker) >* R(not smoker)", "takes one column", "project one"),
    (f"‸{A} >*rank {B} given sex", "mean and probability", ""),
    (f"{A} >* {B} given sex ‸and region", "not expected", "commas"),
    (f"{A} >* {B} ‸| sex", "not expected", "write given"),
    ("P(smoker) given ‸sex", "needs a comparison", "P(x | z)"),
    (f"R(‸?c)[bp] >* {B}", "only a search", "find"),
    (f"{A} >* {B} ‸top 3", "not expected", "starts with find"),
    (f"let v = {A} >* {B}\n‸v.p", "nothing is called", "v[p]"),
    (f"let v = {A} >* {B}\nv given ‸sex", "named verdict", "define"),
    ("assert ‸rows(R)", "true or false", "compare it"),
    ("define f(a; k = 1) = a + k\n\n‸f(1, 2)", "number of arguments", "f(a; k = 1)"),
    ("define f(a) = a + ‸sex\nR[f(age)]", "is a category", ""),
    ("measure m = f11 / ‸f12", "nothing is called f12", "did you mean"),
    ("load R from ‸patients.csv", "nothing is called", '"patients.csv"'),
    ('load ‸"patients.csv"', "not expected", "load R from"),
    ("set alpha ‸0.01", "0.01 is not expected", "set alpha = 0.01"),
    ("set ‸alfa = 0.01", "no setting", "did you mean alpha?"),
    ("set ‸alpha = 5", "between 0 and 1", "5%"),
    ('1 using ‸correction = "bonferroni"', "cannot be", '"holm"'),
    ("# é\r\nR(age > 1 and\n\t‸bpp > 2)", "no column bpp", "did you mean bp?"),
]


@pytest.mark.parametrize(("marked", "cause", "mend"), SLIPS, ids=[slip[0] for slip in SLIPS])
def test_slip(marked, cause, mend):
    with pytest.raises(pltr.Error) as caught:
        pltr.evaluate(marked.replace("‸", ""), R=R)
    error, before = caught.value, marked.partition("‸")[0].split("\n")
    assert cause in error.message
    assert mend in error.hint
    assert (error.line, error.column) == (len(before), len(before[-1]) + 1)


def test_types_are_checked_before_any_row_is_read():
    seen = []
    session = pltr.Session({"R": R})
    session.add_function("watch", seen.append)
    with pytest.raises(pltr.Error, match="not a number"):
        session.evaluate("R(watch(age) > 0)[bp] >* R(sex > 3)[bp]")
    assert not seen


def test_a_category_that_a_selection_lacks_is_no_error():
    assert pltr.evaluate('let Men = R(sex = "male")\nrows(Men(sex = "female"))', R=R) == 0


def test_an_error_reads_whole_and_crosses_processes():
    with pytest.raises(pltr.Error) as caught:
        pltr.evaluate("1\nR[agee]", R=R)
    assert str(pickle.loads(pickle.dumps(caught.value))) == "line 2: R has no column agee (did you mean age?)"


def test_a_file_with_only_a_header_is_named_as_the_cause(tmp_path):
    (tmp_path / "empty.csv").write_text("sex,bp\n")
    with pytest.raises(pltr.Error, match="R has no rows"):
        pltr.Session(files=tmp_path).evaluate('load R from "empty.csv"\nrows(R(sex = "male"))')


def test_a_word_of_an_item_suggests_every_item_that_has_it():
    with pytest.raises(pltr.Error, match="`whole milk`") as caught:
        pltr.evaluate("tea => milk", B=pltr.baskets([["whole milk", "tea"], ["UHT-milk", "buttermilk"]]))
    assert "UHT-milk" in caught.value.hint


def test_baskets_loaded_as_a_table_suggest_baskets(tmp_path):
    (tmp_path / "shop.txt").write_text("tea,jam,bun\ntea,jam\ntea,jam,egg\nbun,jam,egg\n")
    with pytest.raises(pltr.Error, match="as baskets"):
        pltr.load(tmp_path / "shop.txt")


@pytest.mark.parametrize("path", [None, 3, R.to_pandas()], ids=["none", "number", "frame"])
def test_load_takes_only_a_path(path, tmp_path):
    for load in pltr.load, lambda path: pltr.Session(files=tmp_path).load("R", path):
        with pytest.raises(pltr.Error, match="takes a file's path"):
            load(path)
