"""What the REPL offers and how it colours, without a terminal."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pltr
from pltr.tables.relation import Relation
from pltr.ui.completion import complete
from pltr.ui.demo import patients
from pltr.ui.highlighting import highlighted

SEARCH = "find R(?c)[bp] >*mean R(not ?c)[bp]"


@pytest.fixture(scope="module")
def scope():
    towns = Relation.of({"town": ["Brno", 'Say "hi"', "\x1b[2J"], "blood pressure": [1, 2, 3], "size": [1, 2, 3]})
    session = pltr.Session({"R": patients(), "Towns": towns, "B": pltr.baskets([["whole milk", "jam"]])})
    session.run("let old = age > 65\nmeasure surplus = f11 - f10")
    return session.scope


def offered(text, scope, **more):
    return [suggestion.text for suggestion in complete(text, scope, **more)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("desc", ["describe"]),
        ("describe Tow", ["Towns", "town"]),
        ("R(sm", ["smoker"]),
        ("R(SM", ["smoker"]),
        ("R(age > 65)[pu", ["pulse"]),
        ("R(age > 65)[log(pu", ["pulse"]),
        ("R(tow", []),
        ("R[bp] >* Towns[tow", ["town"]),
        ("Towns[blo", ["`blood pressure`"]),
        ("Towns[`si", ["`size`"]),
        ("P(smo", ["smoker"]),
        ("R(ol", ["old"]),
        ("R(sex = ", ['"female"', '"male"']),
        ('R(sex = "m', ['"male"']),
        ("R(sex != 'f", ["'female'"]),
        ("R(sex = fem", ['"female"']),
        ('R(region is not in {"north", "s', ['"south"']),
        ('R[ordered(exercise, "low", "m', ['"mid"']),
        ('Towns(town = "', ['"Brno"', '"Say ""hi"""']),
        ('"who', ['"whole milk"']),
        ("R[bp] >*", ["correlation", "fnd", "mean", "probability", "rank", "spread"]),
        ("R[bp] <>*sp", ["spread"]),
        (f"{SEARCH} w", ["where", "with"]),
        (f"{SEARCH}\n  with ?c s", ["show", "size"]),
        (f"{SEARCH} with ?", ["?c"]),
        (f"{SEARCH} with ?c from {{reg", ["region"]),
        (f"{SEARCH} where n_", ["n_left", "n_right"]),
        (f"{SEARCH} keep minimal, d", ["diverse"]),
        (f"{SEARCH} using corr", ["correction = "]),
        ('set correction = "f', ['"fdr"']),
        ('load S from "f.csv" using enc', ["encoding = "]),
        ("find ?z => ?x by surp", ["surplus", "surplus("]),
        ("jacc", ["jaccard("]),
        ("help jacc", ["jaccard"]),
        ("let sm", []),
        ("R[bp]\nlo", ["load", "log(", "lower_critical("]),
        ("R # sm", []),
        ("R(age > 6", []),
    ],
)
def test_offers(scope, text, expected):
    found = offered(text, scope)
    assert found[: len(expected)] == expected and (expected or not found)


def test_a_suggestion_replaces_what_was_typed_of_it(scope):
    [suggestion] = complete('R(sex = "ma', scope)
    assert suggestion == ('"male"', len('"ma'), "value")


def test_paths(scope, tmp_path):
    (tmp_path / "data").mkdir()
    for name in "data/a.csv", "day one.csv", ".hidden":
        (tmp_path / name).touch()
    assert offered('load S from "', scope, folder=tmp_path) == ['"data/', '"day one.csv"']
    assert offered('save R to "data/', scope, folder=tmp_path) == ['"data/a.csv"']
    assert offered('include "nowhere/', scope, folder=tmp_path) == []


def styles(text):
    return {piece: style for line in highlighted(text) for style, piece in line}


def test_a_keyword_is_coloured_only_where_it_is_one():
    assert styles(f"{SEARCH} with ?c size 2")["size"] == styles("let x = 1")["let"] != ""
    assert styles("R(size > 3)")["size"] == ""


def test_each_kind_of_token_has_its_own_colour():
    found = styles('find R(?c and sex = "m")[bp] >*mean 5 # why')
    assert len({found[piece] for piece in ("find", "R", "?c", '"m"', ">*mean", "5", "# why")}) == 7


PIECES = [*"()[]{},;|=\"'`?#\n \\$é", "R", "find", "help", "with", "sex", ">*", "is in", "using", "load", "from", "1"]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_text_keeps_its_letters_and_can_be_completed(scope, text):
    assert ["".join(piece for _, piece in line) for line in highlighted(text)] == text.split("\n")
    assert all(suggestion.replaces <= len(text) for suggestion in complete(text, scope))
