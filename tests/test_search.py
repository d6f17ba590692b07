"""What every kind of search shares: ranges, limits, empty results, Python extensions and `explain`."""

import threading

import brute_force as brute
import numpy as np
import pandas as pd
import plain_statistics as plain
import pytest
from brute_force import Candidate, at_least, seeds

import pltr
from pltr.run import Listener, Run
from pltr.settings import Settings

CONTRAST = "find R(?c)[y] >*mean R(not ?c)[y]"
KINDS = {
    "contrast": CONTRAST,
    "rank": "find R(?c)[y] >*rank R(not ?c)[y]",
    "spread": "find R(?c)[w] <>*spread R(not ?c)[w]",
    "correlation": "find R(?c)[y, w] >*correlation R(not ?c)[y, w]",
    "strata": f"{CONTRAST} given sex",
    "two groups": "find R(?a)[y] >*mean R(?b)[y]",
    "number": "find R(?c)[hit] >*probability 0.3",
    "column": "find R(flag)[?v] <>*mean R(not flag)[?v]",
    "rule": "find ?z => ?x with ?z size 1",
    "itemset": "find support(?s) >= 10%",
    "uda": "find comparison(?a, ?b -> hit)",
    "tested uda": "find correlated(-> ?x...)",
    "attribute set": "find supp_tau([?I]) >= 0.3",
    "attribute rule": "find [?I] => [?J] in R(?c) with ?c from {flag}",
}
every_kind = pytest.mark.parametrize("query", KINDS.values(), ids=KINDS)


@pytest.fixture(scope="module")
def frame():
    return brute.random_table(np.random.default_rng(3), 240)


@seeds(3)
def test_without_from_a_hole_takes_every_column_that_is_not_read_or_excepted(seed):
    frame = brute.random_table(np.random.default_rng(seed)).assign(constant="c", one=1.0, empty=np.nan)
    names = [name for name in frame if name not in ("y", "w", "town")]
    items = [item for item in brute.Items(frame).of(names) if item.text != 'colour = "red"']
    y = brute.numbers(frame.y)
    wanted = [
        Candidate({"c": event}, {"value": np.nanmedian(y[event.true])})
        for event in brute.events(items, 1, 1)
        if at_least(event.true.mean(), 0.01)
    ]
    found = pltr.evaluate('find median(R(?c)[y]) > 1 with ?c except {w, town, colour = "red"} size 1', R=frame)
    brute.assert_same(found, [each for each in wanted if each.figures["value"] > 1], "c")


def test_the_default_floor_holds_until_a_count_is_bounded():
    frame = pd.DataFrame({"kind": ["rare"] + ["just enough"] * 2 + ["common"] * 197, "y": np.arange(200.0)})
    query = "find mean(R(?c)[y]) >= 0"
    assert "support >= 1%" in (found := pltr.evaluate(query, R=frame)).summary
    assert list(found.to_pandas().c) == ['kind = "common"', 'kind = "just enough"']
    assert len(pltr.evaluate(f"{query} where count(?c) < 500", R=frame)) == 2
    assert len(pltr.evaluate(f"{query} where count(?c) >= 1", R=frame)) == 3


def test_show_takes_figures_and_expressions_over_the_holes(frame):
    session = pltr.Session({"R": frame})
    found = session.evaluate(f"{CONTRAST} show max_delta, median(R(?c)[w]) as middle, -log(p_adj) as s by middle top 4")
    answers = found.to_pandas()
    assert list(answers.max_delta) == brute.close([session.evaluate(text).max_delta for text in found.formulas()])
    assert list(answers.middle) == [session.evaluate(f"median(R({c})[w])") for c in answers.c]
    assert list(answers.s) == brute.close(list(-np.log(answers.p_adj)))
    every = session.evaluate(f"{CONTRAST} show median(R(?c)[w]) as middle").to_pandas()
    assert list(answers.middle) == list(every.middle.nlargest(4))


@every_kind
def test_answers_do_not_depend_on_row_order_threads_or_chunks(query, frame):
    query, frame = f"{query} top 60", frame.drop(columns=["day", "age"])
    first = pltr.evaluate(f"{query} using threads = 1", R=frame)
    with brute.engine_constants(CHUNK_SIZE=101, _FEW=50):
        second = pltr.evaluate(f"{query} using threads = 3", R=frame.sample(frac=1, random_state=0))
    assert len(first) and first.formulas() == second.formulas()
    assert (first.tested, first.account.before_top) == (second.tested, second.account.before_top)


@every_kind
@pytest.mark.parametrize("rows", [0, 1])
def test_a_table_without_rows_to_speak_of_has_no_answers(query, rows, frame):
    found = pltr.evaluate(query, R=frame[:rows])
    assert len(found.to_pandas()) == len(found.formulas()) == 0
    assert found.columns == pltr.evaluate(f"{query} top 1", R=frame[:30]).columns
    assert "0 answers" in str(found)


@every_kind
@pytest.mark.parametrize("keep", ["minimal", "closed", "maximal", "all top 3"])
def test_no_answers_is_a_result(query, keep, frame):
    found = pltr.evaluate(f"{query} where 1 > 2 keep {keep}", R=frame[:40])
    assert len(found) == 0 and "0 answers" in str(found)


def test_with_no_answers_the_closest_is_named(frame):
    query = "find mean(R(?c)[y]) >= {} with ?c from {{colour, flag}}"
    best = pltr.evaluate(query.format(0), R=frame).to_pandas().c[0]
    assert f"Closest: mean(R({best})[y])" in str(pltr.evaluate(query.format(99), R=frame))
    assert "No candidate reaches the floor" in str(pltr.evaluate("find support(?s) >= 99%", R=frame))
    query = "find R(?c)[y] >*mean;50 R(not ?c)[y] with ?c from {colour, flag}"
    assert "Closest: R(" in str(pltr.evaluate(query, R=frame))


@every_kind
def test_passing_a_limit_is_an_error_and_reaching_it_is_not(query, frame):
    session = pltr.Session({"R": frame.drop(columns=["day", "age", "town"])})
    answers = len(session.evaluate(query))
    assert len(session.evaluate(f"{query} using max_answers = {answers}")) == answers > 1
    assert len(session.evaluate(f"{query} top 1 using max_answers = 1")) == 1
    for setting in f"max_answers = {answers - 1}", "max_candidates = 1", "timeout = 1e-9":
        with pytest.raises(pltr.Error) as raised:
            session.evaluate(f"{query} using {setting}")
        assert setting.split()[0] in raised.value.hint
    assert len(session.evaluate(query)) == answers


@pytest.mark.parametrize("kind", ["rule", "itemset", "uda"])
def test_max_candidates_counts_the_fillings_that_reach_the_floor_jointly(kind, frame):
    query = {
        "rule": "find ?z => ?x where support >= 10% keep all",
        "itemset": "find support(?s) >= 10% with ?s size 2",
        "uda": "find comparison(?a, ?b -> ?x; min_sup = 10%, min_str = 0)",
    }[kind]
    session = pltr.Session({"R": frame[["colour", "flag", "level", "hit"]]})
    fillings = len(session.evaluate(query))
    assert len(session.evaluate(f"{query} using max_candidates = {fillings}")) == fillings
    with pytest.raises(pltr.Error, match="max_candidates"):
        session.evaluate(f"{query} using max_candidates = {fillings - 1}")


@every_kind
def test_explain_names_each_hole_and_the_correction(query, frame):
    session = pltr.Session({"R": frame})
    text, found = str(session.evaluate(f"explain {query}")).split("\n", 1)[1], session.evaluate(f"{query} top 1")
    assert all(f"?{hole}" in text for hole in found.account.holes)
    assert ("holm" in text) == ("p_adj" in found.columns)


def test_a_python_predicate_is_corrected_like_any_other(frame):
    def truth(a, b, delta):
        return 1 - plain.spread(plain.Sample(a, a), plain.Sample(b, b), delta, 1)[1]

    session = pltr.Session({"R": frame})
    session.add_predicate("wider", truth)
    query = "find R(?c)[w] >*{} R(not ?c)[w] with ?c from {{colour, flag, level}}"
    plain_p = session.evaluate(f'{query.format("spread")} where n_left >= 10 keep all using correction = "none"')
    found = session.evaluate(f"{query.format('wider')} keep all")
    answers = plain_p.to_pandas().assign(p_adj=lambda rows: brute.adjusted(rows.p, "holm", found.tested))
    answers = answers[answers.p_adj <= 0.05]
    assert len(found) and found.tested == plain_p.tested
    assert dict(found.to_pandas()[["c", "p_adj"]].values) == brute.close(dict(answers[["c", "p_adj"]].values))


def test_a_python_function_makes_items_and_outcomes(frame):
    session = pltr.Session({"R": frame})
    session.add_function("doubled", lambda x: None if x is None else 2 * x)
    query = "find R(?c)[{0}(y)] >*mean R(not ?c)[{0}(y)] with ?c from {{bins({0}(age), 3), flag}}"
    found = session.evaluate(query.format("doubled"))
    same = session.evaluate(f"define twice(x) = 2 * x\n{query.format('twice')}")
    assert len(found) and list(found.to_pandas().p_adj) == brute.close(list(same.to_pandas().p_adj))
    brute.assert_round_trip(session, found, ("effect", "p"))


def test_making_the_next_job_may_use_threads_while_the_jobs_wait_for_it():
    run, lock = Run(Settings(threads=2, timeout=30), Listener()), threading.Lock()

    def inputs():
        with lock:
            yield from (1, 2)
            last = sum(run.map(abs, [-1, -2]))
        yield last

    def job(number):
        with lock:
            return number

    assert list(run.map(job, inputs())) == [1, 2, 3]


def test_copies_of_the_tested_column_do_not_fill_the_first_screen():
    rng = np.random.default_rng(0)
    R = pd.DataFrame({name: rng.normal(size=4000) for name in "abcdefgh"})
    R["y"] = R.sum(axis=1) + rng.normal(size=4000)
    R = R.assign(first=R.y + rng.normal(0, 0.5, 4000), second=R.y + rng.normal(0, 0.5, 4000))
    found = pltr.evaluate("find R(?c)[y] >*mean R(not ?c)[y]", R=R)
    shown = found.to_pandas().c[list(found.first_screen())]
    assert "except {first, second}" in found.notes[0]
    narrowed = pltr.evaluate("find R(?c)[y] >*mean R(not ?c)[y] with ?c except {first}", R=R)
    assert "except {first, second}" in narrowed.notes[0]
    assert len(shown) == 20 and shown.str.contains("first|second").tolist() == [True] * 5 + [False] * 15


def test_a_column_hole_beside_a_column_and_a_search_within_a_projection():
    rng = np.random.default_rng(0)
    R = pd.DataFrame({name: rng.normal(size=200) for name in "xyz"}).assign(y=lambda R: R.x + R.y)
    assert list(pltr.evaluate("find R[x, ?v] >*correlation 0.3", R=R).to_pandas().v) == ["y"]
    assert list(pltr.evaluate("find supp_tau([?I]) >= 0.6 in R[x, y]", R=R).to_pandas().I) == ["x, y"]


def test_the_closest_is_named_where_every_p_rounds_to_one():
    R = pd.DataFrame({"g": np.repeat(list("abc"), 500), "y": np.repeat([0, 2, 1], 500) + np.sin(np.arange(1500))})
    [closest] = pltr.evaluate("find R(?c)[y] >*mean;5 R(not ?c)[y]", R=R).notes
    assert closest.startswith('Closest: R(g = "b")') and closest.endswith("p = 1.")
