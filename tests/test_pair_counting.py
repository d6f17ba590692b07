"""The pair counter against explicit pairs, by every method."""

import subprocess
import sys
import threading

import numpy as np
import pytest
from scipy import stats

from pltr.engine.pairs import dominance, ranked_attributes
from pltr.engine.pairs.ranked_attributes import RankedAttributes
from pltr.errors import Error
from pltr.run import Listener, Run
from pltr.settings import Settings

ATTRIBUTES = 8

# Each method is made to look cheap, so that small tables reach it.
METHODS = {
    "numpy": {
        (ranked_attributes, "_PLAIN_COMPARISONS"): 10**12,
        (ranked_attributes, "_FEW_SETS"): 10**6,
        (ranked_attributes, "kernels_are_loaded"): lambda: False,
        (ranked_attributes, "_PIECE"): 5000,
    },
    "as estimated": {},
    "bitsets": {(dominance, "_SWEEP"): 1e9, (dominance, "_RERANK"): 1e9, (dominance, "JOB_TIME"): 1e4},
    "sweeps and halves": {(dominance, "_LOOK_UP"): 2e3, (dominance, "_SWEEP"): 0},
    "halves on threads": {
        (dominance, "_LOOK_UP"): 1e3,
        (dominance, "JOB_TIME"): 1e3,
        (ranked_attributes, "MANY_ROWS"): 0,
    },
}


@pytest.fixture(params=METHODS)
def method(request, monkeypatch):
    for (module, name), value in METHODS[request.param].items():
        monkeypatch.setattr(module, name, value)
    dominance._least_time.cache_clear()
    yield
    dominance._least_time.cache_clear()


def ranked(columns, listener=None, **settings):
    return RankedAttributes(columns, Run(Settings(**settings), listener or Listener()))


def table(rng, n):
    base = rng.normal(size=n)
    columns = [
        base,
        base + rng.normal(size=n),
        np.round(2 * rng.normal(size=n) - base),
        (rng.random(n) < 0.2).astype(float),
        rng.choice([-np.inf, -1.7976931348623157e308, -1.0, -0.0, 0.0, 5e-324, 1.7976931348623157e308, np.inf], n),
        rng.choice([-1, 1], n) * (1 + rng.integers(0, 3 * n + 1, n) * 2.0**-52),  # differ only in their last bits
        base + rng.normal(size=n) / 10,
        np.full(n, rng.choice([7, np.nan])),
    ]
    for column in columns[2::2]:
        column[rng.random(n) < 0.15] = np.nan
    return columns


def random_sets(rng, count, width=5):
    """Padded anywhere, with repeats within and among the rows."""
    sets = rng.integers(0, 2 * ATTRIBUTES - 1, (count, width), dtype=np.int32)
    sets[:, 1:][rng.random((count, width - 1)) < 0.45] = -1
    return rng.permuted(sets, axis=1)[rng.integers(0, count, count)]


def signed(columns, members, rows):
    values = np.array([columns[code // 2] * (-1) ** int(code) for code in members if code >= 0])
    return values if rows is None else values[:, rows]


def explicit_pairs(columns, members, first=None, second=None):
    s, t = signed(columns, members, first), signed(columns, members, second)
    return (s[:, :, None] < t[:, None, :]).all(axis=0).sum()


def explicit_spreads(columns, members, rows):
    values = signed(columns, members, rows)
    n = values.shape[1]
    ranks = np.array([stats.rankdata(v, nan_policy="omit") * (n + 1) / ((v == v).sum() + 1) for v in values])
    w = np.nan_to_num(np.ptp(ranks, axis=0), nan=n - 1)
    return w.sum(), (w**2).sum()


@pytest.mark.parametrize("n", [0, 1, 2, 64, 512, 1030])
def test_pairs_are_the_explicit_ones(method, n):
    rng = np.random.default_rng(n)
    columns = table(rng, n)
    counter = ranked(columns)
    most, some, none = rng.random(n) < 0.8, rng.random(n) < 0.3, np.zeros(n, bool)
    for masks in [(None, None), (most, most), (most, some), (some, None), (none, most), (None, none)]:
        sets = random_sets(rng, 16)
        assert counter.pairs(sets, *masks).tolist() == [explicit_pairs(columns, each, *masks) for each in sets]


def test_sets_that_share_their_beginnings(method):
    rng = np.random.default_rng(1)
    columns = table(rng, 600)
    sets = np.array(
        [(0, a, b, c, d) for a in (2, 3) for b in (4, 5) for c in (6, 8, 9) for d in (10, 12, 13)], np.int32
    )
    assert ranked(columns).pairs(sets).tolist() == [explicit_pairs(columns, each) for each in sets]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_table_agrees_with_kendalls_tau(threads):
    rng = np.random.default_rng(2)
    n = 150_000
    x = rng.normal(size=n)
    y = x + rng.normal(size=n)
    sets = np.array([[0, 2, -1], [0, 3, -1], [0, 2, 4], [0, 2, 5]], np.int32)
    together, apart, rising, falling = ranked([x, y, rng.normal(size=n)], threads=threads).pairs(sets)
    assert together + apart == n * (n - 1) // 2
    assert (together - apart) / (together + apart) == pytest.approx(stats.kendalltau(x, y).statistic, rel=1e-12)
    assert rising + falling == together


@pytest.mark.parametrize("count", [3, 40])
@pytest.mark.parametrize("n", [1, 2, 33, 700])
def test_spreads_are_the_explicit_ones(n, count, monkeypatch):
    monkeypatch.setattr(ranked_attributes, "_PIECE", 500)
    rng = np.random.default_rng(n)
    columns, sets = table(rng, n), random_sets(rng, count)
    for rows in (None, np.arange(n) % 3 != 1):
        expected = np.transpose([explicit_spreads(columns, each, rows) for each in sets])
        np.testing.assert_allclose(ranked(columns).spreads(sets, rows), expected, rtol=1e-12, atol=1e-9)


def test_nothing_to_count():
    counter, no_sets = ranked([np.arange(3.0)]), np.empty((0, 2), np.int32)
    assert counter.pairs(no_sets).shape == counter.spreads(no_sets)[0].shape == (0,)
    assert np.array_equal(counter.spreads(np.array([[0, 1]], np.int32), np.zeros(3, bool)), [[0], [0]])


@pytest.mark.parametrize("n", [2, 3, 10, 300])
def test_supports_are_ordered_and_fall_as_sets_grow(n):
    rng = np.random.default_rng(n)
    counter = ranked(table(rng, n))

    def supports(sets):
        total, squares = counter.spreads(sets)
        ordered = n * (n - 1)
        return np.array([2 * counter.pairs(sets) / ordered, 1 - total / ordered, 1 - squares / ordered / (n - 1)])

    sets = random_sets(rng, 200, width=3)
    smaller, larger = supports(sets), supports(np.hstack([sets, random_sets(rng, 200, width=1)]))
    assert (np.diff(smaller, axis=0) >= -1e-12).all()
    assert (larger <= smaller + 1e-12).all()


def test_long_work_reports_progress_and_can_be_stopped(monkeypatch):
    class Impatient(Listener):
        def progress(self, label, done, total):
            assert threading.current_thread() is threading.main_thread()
            if "pairs" in label and 0 < done < total:
                run.stop[0] = 1

    monkeypatch.setattr(dominance, "JOB_TIME", 1e4)
    rng, run = np.random.default_rng(3), Run(Settings(), Impatient())
    with pytest.raises(Error, match="stopped"):
        RankedAttributes(table(rng, 3000), run).pairs(random_sets(rng, 50))


def test_small_counts_do_not_load_numba():
    script = """
import sys, numpy as np
from pltr.engine.pairs.ranked_attributes import RankedAttributes
from pltr.run import Listener, Run
from pltr.settings import Settings
counter = RankedAttributes(list(np.random.default_rng(0).random((2, 1600))), Run(Settings(), Listener()))
sets = np.array([[0, 2], [0, 3], [0, -1], [2, -1]], np.int32)
counter.pairs(sets), counter.spreads(sets)
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
