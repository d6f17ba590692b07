"""Results as text."""

import math
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pltr
from pltr.errors import Error, Source, Span
from pltr.render.histograms import distributions
from pltr.render.screen import Screen, cells
from pltr.render.text import as_text
from pltr.results.table import Account, Answers, Table
from pltr.stats.summaries import Histogram
from pltr.tables.column import Column
from pltr.tables.relation import Relation
from pltr.ui.demo import patients

R = patients()
CLAIM = "R(age > 65)[bp] >*mean R(age < 21)[bp]"
LONG_EVENT = 'region = "north" and exercise = "high" and 31 < age <= 58 and not smoker and bmi > 27.5'


def shown(formula, **screen):
    return as_text(pltr.evaluate(formula, R=R), Screen(**screen))


def words(text):
    return " ".join(text.split())


def answers(events, varied=None, attribute_sets=None, remarks=()):
    names = ["n_left", "n_right", "left", "right", "effect", "low", "high", "truth", "p", "p_adj"]
    figures = {name: np.linspace(0.5, 0.9, len(events)) * 10 ** (i % 3) for i, name in enumerate(names)}
    relation = Relation.of({"c": events, **figures})
    account = Account("comparison", ("c",), 1234, "holm", 0.05, None, (), remarks, None, None, attribute_sets)
    return Answers(relation, account, varied)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1234567890123, "1234567890123"),
        (128.70020222, "128.7002"),
        (123456789.25, "123456789"),
        (math.nan, "undefined"),
        (-math.inf, "-infinity"),
        (datetime(2024, 3, 1), "2024-03-01"),
        ("a\x1b[2Jb", "a\\x1b[2Jb"),
    ],
)
def test_plain_values(value, text):
    assert as_text(value) == text


def test_a_verdict_is_a_sentence_then_figures_then_both_sides():
    verdict = pltr.evaluate(CLAIM, R=R)
    sentence, figures, sides, notes = repr(verdict).split("\n\n")
    assert sentence == verdict.sentence
    assert "one-sided" in figures and f"{verdict.low:.1f} to {verdict.high:.1f}" in figures
    old, young, _ = sides.split("\n")
    assert f"{verdict.n_left} rows" in old and old.index("█") > young.index("█")
    assert notes.strip() == f"{verdict.dropped} rows left out for gaps."


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("R(smoker)[bp] <>*mean R(not smoker)[bp]", "two-sided"),
        ("R[bp] >*mean 120", "one-sample t"),
        ("R[bp] >*mean 0", "p <1e-308"),
        ("R(smoker)[bp] >*mean R(not smoker)[bp] given sex", "crude"),
        ("R(age > 100)[bp] >*mean R[bp]", "truth undefined"),
        ("R[bp] >*mean 120 and rows(R) < 3", "fails rows(R) < 3"),
        ("R(smoker)[visit] >*rank R(not smoker)[visit]", "≥2025-12-"),
        ("rows(R) > 3", "no test is involved"),
        ("[age] => [bp]", "The higher age, the higher bp"),
        ("fourfold(15, 5, 75, 5)", "15 5 20 not 75 5 80 all 90 10 100"),
        ("fourfold(15, 5, 75, 5)", "confidence 0.75 (95% interval 0.531 to 0.888)"),
        ("fourfold(5, 0, 0, 5)", "odds_ratio infinity"),
        ("fourfold(0, 0, 3, 5)", "confidence undefined"),
    ],
)
def test_it_says(formula, expected):
    assert expected in words(shown(formula))


@pytest.mark.parametrize("width", [40, 60, 80, 200])
@pytest.mark.parametrize(
    "formula",
    [
        CLAIM,
        f"R({LONG_EVENT})[bp > 120] >* R[bp > 120]",
        f"{LONG_EVENT} => bp > 140",
        "smoker => bp > 140",
        "R",
        "describe R by region",
        "find R(?c)[bp] >*mean R(not ?c)[bp]",
        "find [?I] => [?J] top 2",
        "help",
        "help ccc",
    ],
)
def test_everything_fits_the_width(formula, width):
    assert max(map(cells, shown(formula, width=width).split("\n"))) <= width


@pytest.mark.parametrize("width", [40, 80, 120, 250])
def test_answers_keep_their_whole_formula_and_every_figure(width):
    found = answers([LONG_EVENT, "smoker"])
    text = as_text(found, Screen(width))
    assert max(map(len, text.split("\n"))) <= width
    assert words(text).startswith(found.summary)
    pieces = iter(text.split())
    assert all(word in pieces for word in LONG_EVENT.split())
    assert set(found.columns[1:]) <= set(text.split())


def test_answers_say_what_was_passed_over():
    found = answers([f"x = {i}" for i in range(100)], lambda rows: range(0, 2 * rows, 2), remarks=("Try except.",))
    text = words(as_text(found))
    assert "3 x = 2 " in text and "x = 1 " not in text
    assert "Showing 20 of 100, passing over those that" in text and text.endswith("Try except.")
    assert "passing over" not in as_text(answers(["x"] * 100, range))


def test_a_rule_too_long_for_its_row_stands_above_it_as_a_formula():
    found = pltr.evaluate("find ?z => ?x top 2", R=R)
    assert all(formula in words(as_text(found, Screen(60))) for formula in found.formulas())


def test_attribute_sets_read_as_sentences():
    text = as_text(answers(["age, bp"], attribute_sets=lambda row: "the higher age, the higher bp"))
    assert "1  the higher age, the higher bp" in text and "age, bp" in text


def test_only_the_head_of_a_huge_and_wide_relation_is_read():
    def unread():
        raise AssertionError

    huge = Column.of(np.broadcast_to(np.int64(7), 10**10))
    relation = Relation({f"column_{i}": huge if i < 30 else unread for i in range(500)}, 10**10)
    text = words(as_text(Table(relation), Screen(80)))
    assert "10,000,000,000 rows, 500 columns; these are the first 10." in text and "Not shown: column_" in text


def test_undefined_infinity_and_gaps_stay_apart():
    relation = Relation.of({"data": [np.nan, np.inf, 1.5], "lift": [np.nan, np.inf, 1.23456]})
    relation.figures = frozenset({"lift"})
    rows = [line.split() for line in as_text(Table(relation)).split("\n")[2:5]]
    assert rows == [["NA", "undefined"], ["infinity", "infinity"], ["1.5", "1.23"]]


def test_baskets_show_their_items():
    text = repr(pltr.evaluate("B", B=pltr.baskets([["tea", "jam"], ["tea"]])))
    assert "jam, tea" in text and "2 baskets of 2 items" in text


def test_wide_letters_line_up():
    lines = as_text(Table(Relation.of({"town": ["東京", "Plzen\u030c"], "n": [1, 22]}))).split("\n")[:4]
    assert {cells(line) for line in lines} == {9}


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.text(max_size=60), min_size=1, max_size=3), st.sampled_from(["utf-8", "ascii", "cp1252"]))
def test_any_data_stays_text(texts, encoding):
    hostile = [f"\x1b]0;{text}\x07\x9b\u202e" for text in texts]
    text = as_text(Table(Relation.of({hostile[0]: hostile}), hostile), Screen(50, encoding=encoding))
    assert text.encode(encoding) and not set(text) & set("\x1b\x07\x9b\u202e\r\t")
    assert max(map(cells, text.split("\n"))) <= 50


def test_ascii_terminals_keep_the_histograms():
    text = shown("R(age > 65)[bp] >*mean;δ R(age < 21)[bp]", encoding="ascii")
    assert text.isascii() and "#" in text and "\\" not in text


def test_colour_is_all_that_colour_adds():
    coloured = shown(CLAIM, colour=True)
    assert "\x1b[1m" in coloured
    for code in "0", "1", "2", "33", "36":
        coloured = coloured.replace(f"\x1b[{code}m", "")
    assert coloured == shown(CLAIM)


def test_evenly_spread_whole_numbers_make_level_bars():
    bars, axis = distributions([Histogram.of(np.arange(70))], (), 40, Screen())
    assert bars == "█" * 35 and axis.split() == ["0", "69"]


def test_an_outlier_does_not_flatten_the_bars():
    values = np.append(np.random.default_rng(0).normal(size=1000), 1e9)
    bars, axis = distributions([Histogram.of(values)], (), 40, Screen())
    assert len(bars.replace(" ", "")) > 30 and axis.split()[1].startswith("≥2.")


def test_an_error_points_at_its_place():
    source = Source("let k = 1\n\tR(東京 > aeg)", "study.pltr")
    start = source.text.index("aeg")
    assert as_text(Error("no column aeg", "did you mean age?", Span(source, start, start + 3))).split("\n") == [
        "error: no column aeg",
        "  study.pltr, line 2, column 9",
        "     R(東京 > aeg)",
        "              ^^^",
        "hint: did you mean age?",
    ]


def test_an_error_in_a_long_line_shows_the_stretch_around_it():
    source = Source("a + " * 5000 + "here" + " + b" * 5000)
    *_, line, carets = as_text(Error("no", span=Span(source, 20000, 20004)), Screen(60)).split("\n")
    assert len(line) <= 60 and line.index("here") == carets.index("^^^^") and line.count("...") == 2


@pytest.mark.parametrize(
    ("slip", "mend"),
    [
        ("R(age > 65)[bp] >mean R[bp]", ">*mean"),
        ("R(age > 65)[bp] >mean;5 R[bp]", ">*mean"),
        ("R[bp-age]", "bp - age"),
        ("R(age > 65 | smoker)", "write or"),
        ("R(age > 65 || smoker)", "write or"),
        ("R(sex = male)", '"male"'),
        ("R(age > 65) >*mean R(age < 21)", "project one"),
        ("R[age > 65][bp]", "parentheses"),
        ("R.bp", "R[bp]"),
        ("R(?c)[bp] >* R(not ?c)[bp]", "find"),
    ],
)
def test_common_slips_get_their_mend(slip, mend):
    with pytest.raises(Error) as caught:
        pltr.evaluate(slip, R=R)
    assert mend in caught.value.hint
