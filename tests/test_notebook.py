"""The magics, in a real IPython shell."""

import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

import pltr
from pltr.ui.demo import patients

PEOPLE = pd.DataFrame({"Age": [20, 30, 70, 80], "sex": ["f", "m", "f", "$f"], "bp": [110, 114, 140, 150]})


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.display_formatter.active_types = shell.display_formatter.format_types  # as in Jupyter
    shell.run_cell("%load_ext pltr").raise_error()
    shell.user_ns["people"] = PEOPLE
    yield shell
    shell.cleanup()
    InteractiveShell.clear_instance()


def value(shell, cell):
    outcome = shell.run_cell(cell)
    outcome.raise_error()
    return outcome.result


def test_a_line_sees_frames_and_variables_as_they_are_now(shell):
    value(shell, "δ = 5\nv = %pltr people(Age > 65)[bp] >*mean;δ people(Age < 65)[bp]")
    assert shell.user_ns["v"].truth == pltr.evaluate("R(Age > 65)[bp] >*mean;5 R(Age < 65)[bp]", R=PEOPLE).truth
    assert value(shell, "%pltr mean(v[effect])") == 33
    assert value(shell, "people = people.head(3)\n%pltr rows(people)") == 3


def test_braces_dollars_and_holes_reach_the_language(shell):
    value(shell, "f = 'm'")
    assert value(shell, '%pltr count(sex is in {"$f", "f"})') == 3
    assert len(value(shell, "%pltr find count(?s) >= 2 with ?s from {sex}")) == 1


def test_a_cell_shows_each_result_and_keeps_its_names(shell):
    with capture_output() as captured:
        value(shell, "%%pltr\nlet old = Age > 65\nold => bp > 120\nplot old => bp > 120\nlet k = 2")
    rule, picture = (output.data for output in captured.outputs)
    assert "100% of the rows with" in rule["text/html"]
    assert picture["image/png"].startswith(b"\x89PNG")
    assert value(shell, "%pltr count(old) * k") == 4


def test_events_find_the_one_frame_that_a_cell_names(shell):
    value(shell, "young = people.head(2)")
    assert value(shell, "%%pltr\nrows(young)\ncount(bp > 0)") == 2
    assert value(shell, "%%pltr\nrows(people)\ncount(bp > 0)") == 4
    with pytest.raises(pltr.Error, match="in people or in young"):
        value(shell, "%pltr count(bp > 0)")


def test_a_loaded_table_serves_until_a_cell_names_a_frame(shell, capsys):
    PEOPLE.head(3).to_csv("p.csv", index=False)
    assert value(shell, '%%pltr\nload L from "p.csv"\ncount(bp > 0)') == 3
    assert "3 rows" in capsys.readouterr().err
    assert value(shell, "%%pltr\nrows(people)\ncount(bp > 0)") == 4
    assert value(shell, "%pltr count(bp > 0)") == 3


def test_the_columns_of_an_earlier_result_hide_no_variable(shell):
    value(shell, "low = 120\n%pltr people[bp as low]")
    assert value(shell, "%pltr rows(people(bp < low))") == 2


def test_columns_outrank_stray_variables(shell):
    value(shell, "age, bp, missing = 1, 2, 3")
    assert value(shell, "%%pltr\nlet high = bp > 120\nrows(people(age > 25 and high))") == 2
    assert value(shell, "%pltr mean(people[if(bp > 120, missing, bp)])") == 112


@pytest.mark.parametrize(
    ("cell", "told"),
    [("%pltr people[pb]", "people has no column pb"), ("%%pltr\nassert rows(people) > 9\n1", "not met")],
)
def test_an_error_stops_the_notebook_without_a_traceback(shell, capsys, cell, told):
    assert isinstance(shell.run_cell(cell).error_in_exec, pltr.Error)
    printed = capsys.readouterr().out
    assert told in printed
    assert "^^" in printed
    assert "Traceback" not in printed
    assert ".py" not in printed


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("R(age > 65)[bp] >*mean;5 R(age < 21)[bp]", "bp where age &gt; 65"),
        ("R(age > 200)[bp] >* 3", "Undefined"),
        ("R[bp] >* 100 and rows(R) < 5", "rows(R) &lt; 5"),
        ("[age] => [bp]", "The higher age, the higher bp"),
        ("R", "the first 10 of 2,000 rows"),
        ("describe R by sex", "female"),
        ("find smoker => ?x top 3", "confidence"),
    ],
)
def test_results_draw_themselves(formula, expected):
    assert expected in pltr.evaluate(formula, R=patients())._repr_html_()


def test_baskets_show_their_items_as_text():
    assert "&lt;b&gt;, tea" in pltr.evaluate("B", B=pltr.baskets([["tea", "<b>"]]))._repr_html_()
