"""Statements, Python values and the files that a session may reach."""

import subprocess
import sys
import weakref
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx

import pltr
from pltr import evaluate
from pltr.garbage import without_collecting
from pltr.tables.frames import as_relation

RANDOM = np.random.default_rng(0)
R = pd.DataFrame({"age": np.arange(20, 80), "sex": ["f", "m"] * 30, "day": pd.date_range("2024-01-01", periods=60)})
R["bp"] = 100 + R.age / 5 + RANDOM.normal(0, 8, 60)
CLAIM = "R(age >= 50)[bp] >* R(age < 50)[bp]"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "inside").mkdir()
    return tmp_path / "inside"


@pytest.fixture
def session(folder):
    return pltr.Session({"R": R}, files=folder)


def test_let_names_numbers_texts_sets_and_relations(session):
    session.run('let k = 2 * 35\nlet who = "m"\nlet some = {71, 72, 73}\nlet Old = R(age > k)\nlet k = k + 1')
    assert session.run("k\nrows(Old)\nrows(Old(sex = who, age is in some))") == [71, 9, 2]


def test_a_row_expression_finds_its_columns_where_it_is_used(session):
    session.run("let limit = 65\nlet old = age > limit\nlet limit = 0\nlet young = not old")
    assert session.run("count(old)\nrows(R(young))") == [14, 46]
    assert session.evaluate("rows(S(old))", S=pd.DataFrame({"AGE": [70, 1]})) == 1


def test_a_name_that_is_also_a_column_is_an_error(session):
    session.run("let age = 3")
    with pytest.raises(pltr.Error, match="both a column"):
        session.evaluate("R(age > 3)")
    assert session.evaluate("count(`age` > 70)") == 9


def test_a_verdict_or_rule_is_a_relation_of_one_row(session):
    v = session.evaluate(f"let v = {CLAIM}\nv")
    assert session.evaluate("v[effect] * 2") == 2 * v.effect
    assert session.evaluate("v[p] < 0.5").value == v.p
    assert session.evaluate("not v").p == approx(v.truth)
    assert session.evaluate("v[holds] and v[reason] is missing")
    assert session.evaluate("count(v and age > 70) in R") == 9
    assert session.run('let r = age > 69 => sex = "m" in R\nr[f11] + 0\nconfidence(r)') == [5, 0.5]


def test_the_last_result_is_called_underscore(session):
    assert session.run("1 + 1\nlet x = 5\n_ * x") == [2, 10]
    assert session.evaluate("R(age > 70)\nrows(_)") == 9
    assert session.evaluate(f"{CLAIM}\n_[n_left] + 0") == 30


def test_define(session):
    session.run("define older(T, x; than = 49) = T(age > than)[x] >* T(age <= than)[x]")
    session.run("define twice(a; k = 2) = k * a")
    assert session.evaluate("older(R, bp)").p == session.evaluate(CLAIM).p
    assert session.evaluate("older(R, twice(bp); than = 69)").n_left == 10
    assert session.run("twice(twice(1 + 2); k = 10)\nmax(R[twice(age)])") == [60, 158]


def test_a_parameter_does_not_capture_a_column_of_its_argument(session):
    assert session.evaluate("define above(x, age) = x > age\ncount(above(age, 70))") == 9


@pytest.mark.parametrize(
    "script",
    [
        "define f(a) = f(a)",
        "define f(a) = g(a)\ndefine g(a) = f(a)\nf(1)",
        "let a = b\nlet b = a\nR[b]",
        "measure m = m",
    ],
)
def test_there_is_no_recursion(session, script):
    with pytest.raises(pltr.Error, match="defined by itself"):
        session.run(script)


def test_set_lasts_and_using_does_not(session):
    p = session.evaluate(CLAIM).p
    script = f"{CLAIM} using alpha = {p / 2}\n{CLAIM}\nset alpha = {p / 2}\n{CLAIM}\n{CLAIM} using alpha = {p}\n{CLAIM}"
    assert [v.holds for v in session.run(script)] == [False, True, False, True, False]


def test_a_failed_statement_changes_nothing(session):
    session.run("let x = 1")
    for text in "set alpha = 0.01, seed = -1", "let x = nothing[x]", 'load R from "none.csv"', "let x = 2\n1 +* 2":
        with pytest.raises(pltr.Error):
            session.run(text)
    assert (session.run("x\nrows(R)"), session.settings.alpha) == ([1, 60], 0.05)


def test_an_unmet_assert_is_counted_and_the_script_goes_on(session):
    results = session.run(f"assert {CLAIM}\nassert ({CLAIM})[holds]\nassert 1 > 2\nassert R(age > 99)[bp] >* 0\n7")
    assert ([bool(v) for v in results[:4]], results[4], session.unmet) == ([True, True, False, False], 7, 2)


def test_save_takes_relations_verdicts_and_numbers(session, folder):
    session.run(f'save R(age > 77)[age] to "r.csv"\nsave {CLAIM} to "v.parquet"\nsave rows(R) to "n.csv"')
    assert (folder / "r.csv").read_text().split() == ["age", "78", "79"]
    assert pd.read_parquet(folder / "v.parquet").p[0] == session.evaluate(CLAIM).p
    assert pd.read_csv(folder / "n.csv").value[0] == 60


def test_paths_are_relative_to_the_script_that_names_them(session, folder):
    (folder / "sub").mkdir()
    (folder / "sub/t.csv").write_text("x\n1\n2\n")
    (folder / "sub/a.pltr").write_text('load T from "t.csv"\ninclude "../b.pltr"\nrows(T)\n')
    (folder / "b.pltr").write_text("let k = 5\nk\n")
    assert session.run('include "sub/a.pltr"\nk + 1') == [5, 2, 6]


def test_an_error_in_an_included_script_has_its_place_there(session, folder):
    (folder / "a.pltr").write_text("1\n\nR[nope]\n")
    with pytest.raises(pltr.Error) as caught:
        session.run('include "a.pltr"')
    assert (caught.value.line, caught.value.column) == (3, 3)
    assert caught.value.span.source.name.endswith("a.pltr")


USES_OF_A_FILE = ['load T from "{}.csv"', 'save R to "{}.csv"', 'include "{}.pltr"', 'plot R[bp] to "{}.png"']


@pytest.mark.parametrize("use", USES_OF_A_FILE)
def test_there_are_no_files_without_a_folder(use):
    with pytest.raises(pltr.Error, match="no access to files"):
        evaluate(use.format("t"), R=R)


@pytest.mark.parametrize("use", USES_OF_A_FILE)
def test_nothing_outside_the_folder_is_reached(session, folder, use):
    outside = folder.with_name("inside-not")
    outside.mkdir()
    (folder / "door").symlink_to(outside)
    for extension in ".csv", ".pltr", ".png":
        (outside / f"t{extension}").write_text("1\n")
        (folder / f"link{extension}").symlink_to(outside / f"t{extension}")
        (folder / f"dangling{extension}").symlink_to(outside / f"new{extension}")
        (outside / f"back{extension}").symlink_to(folder / f"own{extension}")
    before = {path: path.lstat().st_mtime_ns for path in outside.iterdir()}
    for name in "../inside-not/t", outside / "t", "door/t", "link", "dangling", "door/back", "no/../../inside-not/t":
        (folder / "indirect.pltr").write_text(use.format(name))
        for text in use.format(name), 'include "indirect.pltr"':
            with pytest.raises(pltr.Error, match="outside the folder"):
                session.run(text)
    assert {path: path.lstat().st_mtime_ns for path in outside.iterdir()} == before


def test_links_that_stay_inside_are_followed(session, folder):
    (folder / "t.csv").write_text("x\n1\n")
    (folder / "link.csv").symlink_to(folder / "t.csv")
    assert session.evaluate('load T from "../inside/link.csv"\nrows(T)') == 1


@pytest.mark.parametrize("name", ["", ".", "a\0b.csv", "x" * 5000 + ".csv", "loop.csv"], ids=range(5))
@pytest.mark.parametrize("use", ["load T from path", "include path"])
def test_an_unusable_path_is_an_error(session, folder, use, name):
    (folder / "loop.csv").symlink_to(folder / "loop.csv")
    with pytest.raises(pltr.Error):
        session.evaluate(use, path=name)


@pytest.mark.parametrize(
    ("condition", "value", "count"),
    [
        *[("age > v", number, 9) for number in (70, 70.5, np.int8(70), np.float32(70), Decimal(70))],
        *[("age > v", number, 0) for number in (10**400, float("nan"), Decimal("NaN"))],
        *[("day < v", day, 4) for day in (date(2024, 1, 5), pd.Timestamp("2024-01-05"), np.datetime64("2024-01-05"))],
        *[("age is in v", some, 2) for some in ([20, 21], {20, 21}, range(22), np.array([20, 21]))],
        *[("day < v", pd.NaT, 0), ("day < v", "2024-01-05", 4), ("sex = v", "m", 30), ("v", True, 60)],
    ],
    ids=lambda value: repr(value)[:20],
)
def test_python_values(condition, value, count):
    assert evaluate(f"count({condition})", R=R, v=value) == count


def test_values_taken_from_a_frame_match_it():
    zoned = R.assign(day=R.day.dt.tz_localize("Asia/Tokyo"))
    assert evaluate("count(day = v)", R=zoned, v=zoned.day[3]) == 1
    assert evaluate("count(sex is in v, age is in w)", R=R, v=R.sex[:1].unique(), w=R.age[:6]) == 3


@pytest.mark.parametrize("claim", ["R[bp] >* mean(R[bp])", "R(age > 99)[bp] >* 0", "0 / 0 > 1"])
def test_a_claim_that_fails_has_no_negation_that_holds_however_it_is_named(session, claim):
    v = session.evaluate(claim)
    assert not any([v, session.evaluate("not _"), evaluate("not v", v=v), session.evaluate(f"let w = {claim}\nnot w")])


def test_a_value_is_never_read_as_a_statement():
    text = 'm") or true or (sex = "m'
    assert evaluate("count(sex = v)", R=pd.DataFrame({"sex": ["m", text]}), v=text) == 1


def test_results_can_be_passed_in_again(session):
    table, v = session.run(f"R(age > 70)\n{CLAIM}")
    assert evaluate("rows(T) + v[n_left]", T=table, v=v) == 39
    assert evaluate("sum(T[x])", T=pa.table({"x": [1, 2]})) == 3
    assert evaluate("count(tea)", B=pltr.baskets([["tea", "jam"], ["tea"]])) == 2


@pytest.mark.parametrize(
    "misuse",
    [
        lambda session: session.bind("x", object()),
        lambda session: session.bind("x", [[1]]),
        lambda session: session.bind("x", np.timedelta64(1, "D")),
        lambda session: session.bind(1, R),
        lambda session: pltr.Session(R),
        lambda session: session.evaluate(None),
        lambda session: session.add_function("f", 3),
        lambda session: session.add_predicate(len, "f"),
        lambda session: pltr.Session(files="no such folder"),
    ],
)
def test_misuse_from_python_is_an_error_too(session, misuse):
    with pytest.raises(pltr.Error):
        misuse(session)


def test_a_python_function_works_on_rows_and_in_a_search(session):
    session.add_function("decade", lambda age: None if age == 20 else age // 10)
    session.add_function("is_male", lambda sex, code, day: sex == code and day.year == 2024)
    with pytest.raises(pltr.Error, match="only a list of values"):
        session.evaluate("R[decade(age; k = 2)]")
    assert session.run("count(decade(age) = 2)\ncount(is_male(sex, 'm', day))") == [9, 30]
    found = session.evaluate("find support(?c) > 16% in R with ?c from {values(decade(age))}")
    assert len(found) == 5
    assert all(session.evaluate(formula) for formula in found.formulas())


def test_a_python_function_that_fails_does_so_at_its_statement(session):
    session.add_function("bad", lambda age: 1 / (age - 30))
    with pytest.raises(pltr.Error, match="bad failed with ZeroDivisionError") as caught:
        session.run("1\nR[bad(age)]")
    assert caught.value.line == 2


def test_a_python_predicate_works_alone_and_in_a_search(session):
    session.add_predicate("Apart", lambda a, b, delta: float(a.min() - delta > b.max()), np.median)
    v = session.evaluate("R(age > 69)[age] >*apart R(age < 30)[age]")
    assert (v.holds, v.left, v.max_delta) == (True, 74.5, approx(41))
    assert session.evaluate("R(age < 30)[age] <*APART;40 R(age > 69)[age]")
    found = session.evaluate("find R(?c)[age] >*apart R(not ?c)[age] with ?c from {age > 60, age < 40, sex}")
    assert list(found.to_pandas().c) == ["age > 60"]


@pytest.mark.parametrize("truth", [lambda a, b, delta: 2, lambda a, b, delta: None, lambda a, b: 1])
def test_a_faulty_python_predicate_is_an_error(session, truth):
    session.add_predicate("mine", truth)
    with pytest.raises(pltr.Error, match="Python predicate"):
        session.evaluate("R[age] >*mine R[bp]")


def test_frames_are_never_modified():
    frame = R.copy(deep=True)
    session = pltr.Session({"R": frame})
    session.add_predicate("rude", lambda a, b, delta: a.fill(0) or 0.5)
    session.run("R[bp] >*rude R[age]\nR[*, 0 as bp]\nR[bp] >*rank R[age]\nmedian(bp)\nR[bp] >*spread R[age]")
    for text in "R", "R[bp, age]":
        copy = session.evaluate(text).to_pandas()
        copy.loc[0, ["bp", "age"]] = 0
    pd.testing.assert_frame_equal(frame, R)
    assert session.evaluate("min(bp)") == R.bp.min()


def test_sessions_share_nothing(session):
    session.run("measure lift = 7\nset alpha = 0.5")
    session.add_predicate("mean", lambda a, b, delta: 0.5)
    assert evaluate("lift(fourfold(1, 1, 1, 1))") == 1
    assert (evaluate(CLAIM, R=R).alpha, session.evaluate("R[bp] >*mean R[bp]").truth) == (0.05, 0.5)


def test_a_formula_without_holes_imports_nothing_heavy():
    code = (
        "import sys, pltr\n"
        "repr(pltr.evaluate('R[x] >* 0', R=pltr.Relation.of({'x': [1, 2, 4]})))\n"
        "print(*{'numba', 'matplotlib', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


@pytest.mark.parametrize("text", ["R(g = 1)[y] >* R(g = 0)[y]", "find R(?c)[y] >* R(not ?c)[y]", "find ?z => ?x"])
def test_a_result_that_is_dropped_lets_go_of_its_table_at_once(text):
    pltr.evaluate(text, R=pd.DataFrame({"g": [0, 1] * 20, "y": range(40)}))  # loading the kernels makes cycles
    table = as_relation(pd.DataFrame({"g": [0, 1] * 20, "y": range(40)}))
    alive = weakref.ref(table)
    with without_collecting():
        str(pltr.evaluate(text, R=table))
        del table
        assert alive() is None
