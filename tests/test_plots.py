"""Each kind of picture draws the figures of its result."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

import pltr
from pltr.render.plots import plot
from pltr.tables.column import Column
from pltr.ui.demo import patients

TABLES = pltr.load(Path(__file__).parents[1] / "examples" / "data" / "tan_tables.csv")
SHOP = pltr.baskets([["tea", "jam", "bun"]] * 6 + [["tea", "jam"]] * 3 + [["tea"], ["bun"], ["milk"], ["milk"]] * 2)


@pytest.fixture
def session(tmp_path):
    return pltr.Session({"R": patients(), "T": TABLES, "B": SHOP}, files=tmp_path)


def words(picture):
    """What a reader of the SVG sees."""
    texts = ElementTree.fromstring(picture.encoded("svg")).iter("{http://www.w3.org/2000/svg}text")
    return " ".join("".join(text.itertext()) for text in texts)


def row_names(axes):
    return [text.get_text() for text in axes.get_yticklabels()]


@pytest.mark.parametrize(("name", "start"), [("f.png", b"\x89PNG"), ("f.SVG", b"<?xml"), ("f.pdf", b"%PDF")])
def test_the_format_follows_the_extension(session, tmp_path, name, start):
    assert session.evaluate(f'plot tea => jam in B to "{name}"') is None
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ('plot R to "f.gif"', ".png, .svg or .pdf"),
        ('plot tea => jam in B to "nowhere/f.png"', "no folder"),
        ('plot rows(R) to "f.png"', "single value"),
        ('plot R(age > 200) to "f.png"', "no rows"),
        ('plot R(age > 200)[bp] >* R[bp] to "f.png"', "undefined"),
        ('plot dependent(smoker, age > 50) in R to "f.png"', "plot the rule"),
        ('plot R[age * 1e306] to "f.png"', "cannot be drawn"),
        ('plot fourfold(0, 0, 0, 0) to "f.png"', "empty"),
    ],
)
def test_a_refusal_says_why_and_keeps_the_old_file(session, tmp_path, statement, message):
    (tmp_path / "f.png").write_text("old")
    with pytest.raises(pltr.Error, match=message):
        session.evaluate(statement)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_comparison_shows_both_distributions(session):
    verdict = session.evaluate("R(age > 65)[bp] >*mean;5 R(age < 30)[bp]")
    old, young, _ = plot(verdict).figure.axes
    for axes, mean, n in (old, verdict.left, verdict.n_left), (young, verdict.right, verdict.n_right):
        centres, shares = np.array([(bar.get_center()[0], bar.get_height()) for bar in axes.patches]).T
        assert shares.sum() == pytest.approx(1)
        assert centres @ shares == pytest.approx(mean, abs=0.5)
        assert f"{n:.0f} rows" in axes.get_title("left")


@pytest.mark.parametrize(
    "formula",
    [
        "R(age > 65)[bp] >*mean;{} R(age < 30)[bp]",
        "R(age > 65)[bp] <*rank;{} R(age < 30)[bp]",
        "R(age > 65)[bp] =*spread;{} R(age < 30)[bp]",
        "R(smoker)[bp > 140] <>*probability;{} R(not smoker)[bp > 140] given sex",
        "0.1 <*correlation;{} R[age, bp]",
        "R(smoker)[bp > 140] >*fnd;{} R(not smoker)[bp > 140]",
    ],
)
def test_the_truth_curve_is_that_of_the_formula(session, formula):
    deltas, truths = session.evaluate("plot " + formula.format(0.01)).figure.axes[-1].lines[0].get_data()
    assert truths.min() < 0.05 < 0.95 < truths.max()
    for delta, truth in list(zip(deltas, truths, strict=True))[1 :: len(deltas) // 5]:
        assert session.evaluate(formula.format("d"), d=delta).truth == pytest.approx(truth)


def test_a_mosaic_has_the_areas_of_the_cells(session):
    tiles = session.evaluate("plot fourfold(15, 5, 70, 10)").figure.axes[0].patches
    assert [tile.get_width() * tile.get_height() for tile in tiles] == pytest.approx([0.15, 0.05, 0.7, 0.1])


@pytest.mark.parametrize("selection", ["A", "A(effect > 10)"])
def test_a_forest_has_each_answer_with_its_interval(session, selection):
    session.run("let A = find R(?c)[bp] >*mean;2 R(not ?c)[bp] with ?c size 1 top 8")
    found, [axes] = session.evaluate(selection).to_pandas(), session.evaluate(f"plot {selection}").figure.axes
    assert row_names(axes) == list(found.c)
    assert np.array(axes.collections[0].get_segments())[:, :, 0] == pytest.approx(found[["low", "high"]].to_numpy())


@pytest.mark.parametrize("selection", ["A", "A(lift > 1.4)"])
def test_rules_are_dots_and_a_graph(session, selection):
    session.run("let A = find ?z => ?x in B where confidence >= 0.6")
    found = session.evaluate(selection).to_pandas()
    dots, graph, _ = session.evaluate(f"plot {selection}").figure.axes
    assert sorted(map(tuple, dots.collections[0].get_offsets())) == sorted(
        zip(found.support, found.confidence, strict=True)
    )
    assert {text.get_text() for text in graph.texts} - {""} == {"tea", "jam", "bun"}


def test_of_many_rules_the_strongest_stay_in_sight():
    support, confidence, lift = np.random.default_rng(0).uniform(0.1, 1, (3, 200_000))
    lift[77] = 9
    names = Column.of(["a"]).take(np.zeros(len(lift), int))
    relation = pltr.Relation.of({"z": names, "support": support, "confidence": confidence, "lift": lift})
    relation.figures = frozenset(["support", "confidence", "lift"])
    drawn = plot(pltr.Table(relation)).figure.axes[0].collections[0].get_offsets()
    assert len(drawn) < 25_000
    assert tuple(drawn[-1]) == (support[77], confidence[77])


def test_similar_measures_stand_together(session):
    picture = session.evaluate("plot similarity(T, odds_ratio, support, yule_q, jaccard, lift)")
    cells, frame = picture.figure.axes[0], session.evaluate("similarity(T)").to_pandas().set_index("measure")
    names = row_names(cells)
    assert abs(names.index("odds_ratio") - names.index("yule_q")) == 1
    assert np.asarray(cells.collections[0].get_array()) == pytest.approx(frame.loc[names, names].to_numpy())


@pytest.mark.parametrize(
    "statement",
    ["[a, -b] in W", "supp_tau([a, -b])", "[a] => [-b] in W", "find supp_tau([?I]) >= 0.9 in W(c > 0) top 1"],
)
def test_attributes_that_agree_give_level_lines(statement):
    frame = pd.DataFrame({"a": [3, 1, 2, 5, 4, 6], "b": [-30, -10, -20, -50, -40, -60], "c": [1, 1, 2, 1, 2, 1]})
    [axes] = pltr.evaluate(f"plot {statement}", W=frame).figure.axes
    heights = np.array(axes.collections[0].get_segments())[:, :, 1]
    assert [text.get_text() for text in axes.get_xticklabels()] == ["a", "-b"]
    assert len(set(heights[:, 0])) == 6
    assert (heights[:, 0] == heights[:, 1]).all()


def test_ties_feign_no_agreement():
    [axes] = pltr.evaluate("plot [a, b]", W=pd.DataFrame({"a": [1] * 300, "b": [2] * 300})).figure.axes
    assert abs(np.corrcoef(np.array(axes.collections[0].get_segments())[:, :, 1].T)[0, 1]) < 0.2


@pytest.mark.parametrize("formula", ["ccu(wet -> rain, hose)", "find ccu(?z -> ?a, ?b) with ?z from {wet}"])
def test_causes_point_at_their_effect(formula):
    frame = pd.DataFrame({"rain": [True, True, False, False] * 50, "hose": [True, False] * 100})
    [axes] = pltr.evaluate(f"plot {formula}", W=frame.assign(wet=frame.rain | frame.hose)).figure.axes
    places = {text.get_text(): text.get_position()[0] for text in axes.texts}
    assert min(places["rain"], places["hose"]) < places["wet"] < max(places["rain"], places["hose"])
    for arrow in (text for text in axes.texts if not text.get_text()):
        assert arrow.arrowprops["arrowstyle"] == "-|>"
        assert abs(arrow.xy[0] - places["wet"]) < abs(arrow.xyann[0] - places["wet"])


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ("R[bp, sex, visit]", ["22 left out", "female", "2025"]),
        ("R(smoker)[visit] >* R(not smoker)[visit]", ["median 2024-12-10", "δ, in days"]),
        ("R[age, bp]", ["bp against age", "1,978 rows"]),
        ("B", ["tea", "64.7%"]),
        ("ranks(T, support, confidence)", ["E10", "confidence"]),
        ("properties(lift)", ["lift", "O3'"]),
        ("find count(?s) >= 9 in B", ["tea and jam|jam and tea", "The value of each answer"]),
        ("R[bp] >* 100 and R[bp] >* 200", ["holds", "not shown"]),
        ("ccc(smoker -> age > 50, pulse > 70) in R", ["do not bear out"]),
    ],
)
def test_other_results(session, subject, expected):
    seen = words(session.evaluate(f"plot {subject}"))
    assert [text for text in expected if not any(one in seen for one in text.split("|"))] == []


def test_text_stays_text_whatever_the_users_settings():
    frame = pd.DataFrame({"$x^$": ["$\\bad{$", "_血压 <b>", "a\x1b[2J\uffff"] * 2})
    with matplotlib.rc_context({"text.usetex": True, "text.parse_math": False}):
        seen = words(pltr.evaluate("plot R", R=frame))
        assert matplotlib.rcParams["text.usetex"]
    assert [text for text in ("$x^$", "$\\bad{$", "_血压 <b>", "a\\x1b[2J") if text not in seen] == []


def test_matplotlib_loads_on_use_and_pyplot_only_for_a_window():
    script = """
import sys, pltr, pltr.render.plots, pltr.render.html
assert "matplotlib" not in sys.modules
picture = pltr.evaluate("plot fourfold(1, 2, 3, 4)")
assert picture._repr_png_() and "matplotlib.pyplot" not in sys.modules
try:
    picture.show()
except pltr.Error as error:
    print(error)
"""
    environment = {**os.environ, "MPLBACKEND": "agg"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment, check=True)
    assert 'to "f.png"' in done.stdout


def test_effects_from_a_holdout_are_not_called_overstated(session):
    search = "plot find R(?c)[bp] >* R(not ?c)[bp] with ?c from {sex, smoker}"
    assert "overstated" in words(session.evaluate(search))
    held_out = words(session.evaluate(f"{search} using holdout = 30%"))
    assert "30% of the rows that were held out" in held_out
    assert "overstated" not in held_out


def test_rules_that_all_tie_get_no_made_up_scale(session):
    picture = session.evaluate('plot find ?z => "tea" in B where confidence = 1')
    assert picture.figure.axes[0].get_yticks().max() == pytest.approx(1)
    assert len(picture.figure.axes[-1].get_yticks()) == 1
    assert '"tea"' not in words(picture)
