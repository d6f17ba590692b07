"""Everything has help, and every example in it runs."""

import pytest

import pltr
from pltr.plan.branches import KEEPS
from pltr.render.help import topics
from pltr.settings import SETTING_NAMES
from pltr.syntax.parser import STATEMENT_WORDS
from pltr.tables.writing import write_table
from pltr.ui.demo import THINGS_TO_TRY, patients

TOPICS = topics(pltr.Session().scope)
EXAMPLES = {f"{topic.kind} {topic.name}": topic.example for topic in TOPICS}
EXAMPLES |= {question: text for text, question in THINGS_TO_TRY}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("help")
    write_table(patients(), folder / "patients.csv")
    (folder / "definitions.pltr").write_text("let old = age > 65\n")
    return folder


def help_text(statement):
    return pltr.evaluate(statement, R=patients()).text


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_runs_on_the_demo_table(name, folder):
    session = pltr.Session({"R": patients()}, files=folder)
    assert EXAMPLES[name]
    for result in session.run(EXAMPLES[name]):
        assert repr(result) not in ("", "nan") and not repr(result).startswith("Undefined")
        assert not isinstance(result, pltr.Table) or len(result) > 0
    assert not session.unmet


def test_every_statement_setting_and_keep_has_help():
    assert {topic.name for topic in TOPICS if topic.kind == "statement"} == STATEMENT_WORDS
    assert {topic.name for topic in TOPICS if topic.kind == "setting"} == set(SETTING_NAMES)
    assert all(keep in help_text("help keep") for keep in KEEPS)
    assert all(topic.help for topic in TOPICS)


def test_the_overview_and_the_groups_lead_to_every_topic():
    text = " ".join(map(help_text, ["help", "help measures", "help functions"]))
    assert {topic.name for topic in TOPICS} <= set(text.replace(",", " ").split())


@pytest.mark.parametrize(
    ("topic", "parts"),
    [
        ("mean", ["mean (predicate, also AW)", "mean (function)"]),
        (">*MW", ["rank (predicate"]),
        ("=>", ["four-fold"]),
        ("lift", ["measure lift =", "Range:", "Example:"]),
        ("ccc", ["strength", "Read:"]),
        ("alpha", ["Default: 0.05"]),
        ("R", ["9 columns: age, bp"]),
    ],
)
def test_an_entry(topic, parts):
    assert all(part in help_text(f"help {topic}") for part in parts)


def test_a_definition_of_ones_own_has_its_comment_as_help():
    text = help_text("# Hits less misses.\n# Example: net(smoker, bp > 140)\nmeasure net = f11 - f10\nhelp net")
    assert "measure net = f11 - f10\n\nHits less misses.\n\nExample:\n  net(smoker, bp > 140)" in text


def test_an_unknown_topic_names_the_nearest():
    with pytest.raises(pltr.Error, match="did you mean jaccard"):
        help_text("help jacard")
