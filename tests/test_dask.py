"""A table in partitions gives what the same table gives in memory."""

import _thread
import os
import subprocess
import sys
import time
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import pltr
from pltr.engine.rows import quantiles
from pltr.run import Listener
from pltr.tables import partition_sources, partitioned, survey

BORDERS = [0, 0, 7, 5000, 5000, 5400, 12_000, 12_000]
CONTRAST = "find R(?c)[bp] >*mean R(not ?c)[bp]"
RULES = "find ?a => ?b in R where confidence >= 0.6 and support >= 5%"


def patients():
    random, n = np.random.default_rng(1), BORDERS[-1]
    age, smoker = random.integers(18, 90, n), random.random(n) < 0.3
    region = random.choice(["north", "south", "east"], n).astype(object)
    region[5000:5400] = "island"
    answer = random.choice(["yes", "no", "maybe"], n).astype(object)
    answer[:7], answer[5000:5400] = "Yes", None  # alone, one partition would be a boolean and one of no type
    return pd.DataFrame(
        {
            "age": age,
            "bp": 100 + age / 3 + 6 * smoker + 9 * (region == "island") + random.normal(0, 10, n),
            "bmi": np.where(random.random(n) < 0.1, np.nan, random.normal(22 + age / 20, 3)),
            "smoker": np.where(smoker, "yes", "no"),
            "ill": (random.random(n) < 0.2 + 0.5 * smoker).astype(int),
            "region": region,
            "answer": answer,
            "grade": pd.Categorical.from_codes(random.integers(0, 3, n), ["low", "mid", "high"], ordered=True),
            "visit": np.datetime64("2020-01-01", "us") + random.integers(0, 10**8, n).astype("m8[s]"),
        }
    )


FRAME = patients()
PIECES = [FRAME.iloc[start:end] for start, end in pairwise(BORDERS)]


def as_dask(pieces):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed([dask.delayed(piece) for piece in pieces], meta=pieces[0].iloc[:0], verify_meta=False)


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        yield connected


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data/events").mkdir(parents=True)
    for i, piece in enumerate(PIECES):
        piece.to_parquet(tmp_path / f"data/events/{i}.parquet", row_group_size=2000)
    return tmp_path / "data"


class Watcher(Listener):
    def __init__(self, in_a_pass=lambda: None):
        self.notes, self.in_a_pass = [], in_a_pass

    def note(self, text):
        self.notes.append(text)

    def progress(self, label, done, total):
        if "partitions" in label:
            self.in_a_pass()


def assert_same(session, text, frame=FRAME):
    found, expected = session.evaluate(text), pltr.evaluate(text, R=frame)
    if isinstance(expected, float | int):
        assert found == pytest.approx(expected, rel=1e-12)
        return
    assert len(expected.to_pandas()) > 0
    assert getattr(found, "tested", None) == getattr(expected, "tested", None)
    pd.testing.assert_frame_equal(found.to_pandas(), expected.to_pandas(), rtol=1e-7, atol=0)


ADDING_UP = [
    "R(age > 65)[bp] >*mean;δ R(age < 30)[bp] given region",
    'R(region = "island")[ill] >*probability R(answer = "Yes")[ill]',
    "median(R(smoker)[bp])",
    CONTRAST,
    "find R(?c)[ill] >*probability R(not ?c)[ill] with ?c from {smoker, answer, bins(bmi, 7)} top 9",
    "find R(?c)[bp] >*mean R(not ?c)[bp] given bins(bmi, 3) with ?c from {region, smoker}",
    "find R(?c)[age, bp] >*correlation 0.3 with ?c from {region, grade}",
    "find R(?c)[grade] >*rank R(not ?c)[grade] with ?c from {age, region} using correction = none, alpha = 0.5",
    RULES,
    "find comparison(?z1, ?z2 -> ill; min_str = 2) in R with ?z1 from {smoker, region}, ?z2 from {smoker, region}",
    "describe R",
    "describe R(age > 30)[*, bp / 2 as half] by smoker, bins(bmi, 2)",
]
GATHERING = [
    "R(smoker)[bp] >*rank R(not smoker)[bp]",
    "R(smoker)[bp] >*spread R(not smoker)[bp]",
    "find R(?c)[bp] >*rank R(not ?c)[bp] with ?c from {region, smoker}",
    "find supp_tau([?I]) >= 0.3 in R with ?I from {age, bp, bmi}",
    "mean(R(smoker)[*, rank(bp) as place](age > 50)[place])",
    f"{CONTRAST} with ?c from {{region, smoker}} using correction = permutation, permutations = 39",
    f"{CONTRAST} with ?c from {{region, age}} keep diverse",
    f"{CONTRAST} with ?c from {{region, smoker}} using holdout = 30%",
]


@pytest.fixture(scope="module")
def table():
    return pltr.evaluate("R", R=as_dask(PIECES)).relation


@pytest.mark.parametrize("text", ADDING_UP)
def test_what_adds_up_needs_no_rows_on_a_cluster(client, table, text):
    session = pltr.Session({"R": table})
    session.evaluate("set max_gather = 20000")  # a column takes 96,000
    assert_same(session, text)


@pytest.mark.parametrize("text", GATHERING)
def test_the_rest_gathers_within_the_limit(table, text):
    session = pltr.Session({"R": table})
    assert_same(session, text)
    session.evaluate("set max_gather = 20000")
    with pytest.raises(pltr.Error, match="above max_gather = 20,000"):
        session.evaluate(text)


def test_gathering_takes_only_the_columns_that_are_read(client, table):
    assert_same(pltr.Session({"R": table}), "supp_tau([age, bp]) in R using max_gather = 192000")
    with pytest.raises(pltr.Error, match="the rows of age, bp, bmi"):
        pltr.evaluate("supp_tau([age, bp, bmi]) in R using max_gather = 192000", R=table)


def test_a_killed_worker_changes_no_answer(client, tmp_path):
    armed, fired = tmp_path / "armed", tmp_path / "fired"

    def die_once(piece):
        try:
            armed.rename(fired)
        except FileNotFoundError:
            return piece
        os._exit(1)

    def arm_once_the_search_counts(label, done, total):
        if "partitions" not in label and not fired.exists():
            armed.touch()

    before, listener = set(client.run(os.getpid).values()), Listener()
    listener.progress = arm_once_the_search_counts
    session = pltr.Session({"R": as_dask(PIECES).map_partitions(die_once, meta=FRAME.iloc[:0])}, listener=listener)
    assert_same(session, "find ?a => ill in R with ?a size 1..3 where confidence >= 0.6 and support >= 5%")
    client.wait_for_workers(2, timeout=60)
    assert fired.exists()
    assert len(before - set(client.run(os.getpid).values())) == 1


@pytest.mark.parametrize("where", ["client", None])
def test_ctrl_c_leaves_a_pass_and_keeps_the_table(request, table, where):
    client, presses = where and request.getfixturevalue(where), [_thread.interrupt_main]
    session = pltr.Session({"R": table}, listener=Watcher(lambda: presses and presses.pop()()))
    with pytest.raises(KeyboardInterrupt):
        session.evaluate(CONTRAST)
    for _ in range(600):
        if not client or not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)):
            break
        time.sleep(0.05)
    else:
        pytest.fail("the scheduler still holds tasks")
    assert_same(session, "mean(R[bp])")


def test_set_scheduler_sends_the_work_there(cluster, folder):
    session = pltr.Session()
    session.open_files()
    session.add_function("process", lambda _: os.getpid())
    session.evaluate(f'load R from "{folder}/events/2.parquet" using engine = "dask"')
    assert session.evaluate("min(R[process(age)])") == os.getpid()
    session.evaluate(f'set scheduler = "{cluster.scheduler_address}"')
    assert session.evaluate("min(R[process(age)])") in [worker.pid for worker in cluster.workers.values()]
    assert pltr.evaluate("rows(R)", R=as_dask(PIECES)) == len(FRAME)
    with pytest.raises(ValueError, match="No clients found"):
        Client.current()


@pytest.mark.parametrize(
    "text", ["set scheduler = {}", "rows(R) using scheduler = {}", CONTRAST + " using scheduler = {}"]
)
def test_an_embedded_session_names_no_scheduler(cluster, folder, table, text):
    for files in None, folder:
        with pytest.raises(pltr.Error, match="may not connect"):
            pltr.Session({"R": table}, files=files).evaluate(text.format(f'"{cluster.scheduler_address}"'))


@pytest.mark.parametrize("address", ['""', '"threads"', "8786"])
def test_a_scheduler_is_an_address(address):
    with pytest.raises(pltr.Error, match="scheduler is an address"):
        pltr.evaluate(f"set scheduler = {address}")


def test_files_are_loaded_shown_and_saved_without_gathering(folder, monkeypatch):
    monkeypatch.setattr(partition_sources, "PARTITION_ROWS", 4000)
    session = pltr.Session(files=folder, listener=(watcher := Watcher()))
    session.run('set max_gather = 20000\nload R from "events/*.parquet" using engine = "dask"')
    assert "R: 12,000 rows, 9 columns" in watcher.notes[0]
    assert f"gaps: bmi {FRAME.bmi.isna().sum():,}, answer 400" in watcher.notes[0]
    assert "stays in 7 files, read as 9 partitions" in watcher.notes[0]
    for text in "R", 'R(region = "island")[age, bp > 120 as high, answer]':
        assert str(session.evaluate(text)) == str(pltr.evaluate(text, R=FRAME))
    assert "is higher" in str(session.evaluate("R(smoker)[bp] >*mean R(not smoker)[bp]"))
    assert "12,000 rows in 9 partitions" in str(session.evaluate(f"explain {CONTRAST}"))
    assert_same(session, CONTRAST)
    assert_same(pltr.Session({"R": pltr.load(folder / "events/*", engine="dask")}), "describe R")
    assert_same(
        pltr.Session({"R": dd.read_parquet([folder / f"events/{i}.parquet" for i in (1, 2, 4, 5)])}),
        "describe R[age, region]",
    )
    for name in "old.parquet", "old.csv":
        session.evaluate(f'save R(age > 60) to "{name}"')
        pltr.Session({"R": FRAME}, files=folder).evaluate(f'save R(age > 60) to "plain-{name}"')
        pd.testing.assert_frame_equal(*(pltr.load(folder / each).to_pandas() for each in (name, f"plain-{name}")))
    with pytest.raises(pltr.Error, match="above max_gather"):
        session.evaluate("R").to_pandas()


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ('"events/*.csv" using engine = "dask"', "no file matches"),
        ('"../*.parquet" using engine = "dask"', "outside the folder"),
        ('"*/../../*.parquet" using engine = "dask"', "outside the folder"),
        ('"link*.parquet" using engine = "dask"', "matches a file outside the folder"),
        ('"*.csv" using engine = "dask"', "only Parquet"),
        ('"broken*" using engine = "dask"', "cannot load broken.parquet"),
        ('"[eo]*/*.parquet" using engine = "dask"', "differ in the columns bp"),
        ('"events/*" using engine = "dask", skip = 2', "does not take skip"),
        ('"events/*" as baskets using engine = "dask"', "baskets cannot"),
        ('"events/*" using engine = "spark"', "engine cannot be"),
    ],
)
def test_a_load_that_cannot_be(folder, rest, message):
    FRAME[:5].to_parquet(folder.parent / "outside.parquet")
    (folder / "link.parquet").symlink_to(folder.parent / "outside.parquet")
    (folder / "other").mkdir()
    FRAME[:5].drop(columns="bp").to_parquet(folder / "other/0.parquet")
    for name in "text.csv", "broken.parquet":
        (folder / name).write_text("a,b\n1,2\n")
    with pytest.raises(pltr.Error, match=message):
        pltr.Session(files=folder).evaluate(f"load R from {rest}")


def test_without_the_extra_the_error_says_what_to_install(folder):
    script = "import sys; sys.modules['dask'] = None; from pltr.ui.cli import main; sys.exit(main())"
    statement = 'load R from "events/*.parquet" using engine = "dask"'
    done = subprocess.run([sys.executable, "-c", script, "-e", statement], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 2
    assert 'pip install "pltr[dask]"' in done.stderr


def test_a_file_that_changes_is_an_error(folder):
    session = pltr.Session(files=folder)
    assert session.evaluate('load R from "events/*" using engine = "dask"\nrows(R)') == len(FRAME)
    PIECES[1].assign(region="moon").to_parquet(folder / "events/1.parquet")
    with pytest.raises(pltr.Error, match="has changed"):
        session.evaluate('rows(R(region = "north"))')


def test_rows_that_come_in_a_new_order_each_time_are_summed_but_not_matched():
    session = pltr.Session({"R": as_dask(PIECES).map_partitions(lambda piece: piece.sample(frac=1), meta=FRAME[:0])})
    assert_same(session, "R(smoker)[age, bp] >*correlation 0.3")
    for text in "supp_tau([age, bp]) in R", f"{CONTRAST} using holdout = 30%":
        with pytest.raises(pltr.Error, match="persist a shuffled"):
            session.evaluate(text)


def test_types_are_those_of_the_whole_table():
    pieces = [
        pd.DataFrame({"n": [0, 1], "word": ["yes", "YES"], "kind": pd.Categorical(["b", "b"]), "late": [None, None]}),
        pd.DataFrame(
            {"n": [0.5, np.nan], "word": ["no", None], "kind": pd.Categorical(["c", "a"]), "late": ["u", "v"]}
        ),
    ]
    pieces = [piece.rename_axis("key") for piece in pieces]
    session = pltr.Session({"R": as_dask(pieces)})
    for text in "R", "describe R", 'count(word and kind = "b") in R':
        assert_same(session, text, pd.concat(pieces))


def test_a_column_without_one_type_is_shown_but_not_used(monkeypatch):
    monkeypatch.setattr(survey, "MAX_LEVELS", 3)
    pieces = [
        pd.DataFrame({"mixed": mixed, "id": ids, "size": pd.Categorical(order, order, ordered=True), "n": [1, 2]})
        for mixed, ids, order in [([1, 2], ["a", "b"], ["s", "l"]), (["x", "y"], ["c", "d"], ["l", "s"])]
    ]
    session = pltr.Session({"R": as_dask(pieces)})
    assert session.evaluate("R(n = 2)").to_pandas().to_numpy().tolist() == [["2", "b", "l", 2], ["y", "d", "s", 2]]
    assert "(not counted)" in str(session.evaluate("describe R"))
    for name, message in ("mixed", "number in some partitions"), ("id", "more than 3"), ("size", "differ on the order"):
        with pytest.raises(pltr.Error, match=message):
            session.evaluate(f'rows(R({name} = "a"))')


@pytest.mark.parametrize("seed", range(4))
def test_cuts_and_medians_are_exact_however_coarse_the_sketch(monkeypatch, seed):
    monkeypatch.setattr(quantiles, "SKETCH_SIZE", 64)
    random, n = np.random.default_rng(seed), 3000 + seed
    spread = random.lognormal(0, 3, n)
    frame = pd.DataFrame(
        {
            "spread": spread,
            "sorted": np.sort(spread),
            "tied": random.geometric(0.01, n),
            "zeros": np.where(random.random(n) < [0.5, 0.79, 0.9, 0.97][seed], 0, spread),
        }
    )
    borders = [0, *np.sort(random.integers(0, n, 11)), n]
    session = pltr.Session({"R": as_dask([frame[a:b] for a, b in pairwise(borders)])})
    assert_same(session, "find support(?c) > 0 in R with ?c from {spread, zeros, bins(sorted, 9), tied} size 1", frame)
    assert_same(session, " + ".join(f"median(R[{name}])" for name in frame), frame)


@pytest.mark.parametrize(("text", "most"), [(CONTRAST, 12), (RULES, 10), ("describe R by smoker", 4)])
def test_passes_are_few(table, monkeypatch, text, most):
    passes, computed = [], partitioned.computed
    monkeypatch.setattr(partitioned, "computed", lambda *arguments: passes.append(1) or computed(*arguments))
    pltr.evaluate(text, R=table)
    assert 0 < len(passes) <= most
