"""Searches done the slow way, from the definitions of the language, on small random tables.

Set PLTR_SEEDS=200 to run every seeded test with that many seeds.
"""

import importlib
import math
import os
import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

ALPHA = 0.05
TINY_CHUNKS = {
    "CHUNK_SIZE": 23,
    "_FEW": 7,
    "MAX_CELLS": 200,
    "_GATHERED_ROWS": 1500,
    "_GATHERED_AT_ONCE": 3,
    "_WORDS_AT_ONCE": 9,
    "_SHUFFLES_AT_ONCE": 3,
    "_BLOCK_ROWS": 64,
    "_MAX_CUBE": 40,
    "_CUBES_IN_CACHE": 30,
    "_WORTH_A_THREAD": 100,
    "_FEW_ROWS": 16,
    "_ROWS_A_VALUE": 20,
    "_FEW_LEVELS": 2,
    "_ROWS_A_CELL": 1,
    "_MANY_ROWS": 20,
    "_TALL": 20,
    "_WORTH_THINNING": -1,
    "_TRIED_AT_ONCE": 23,
    "_WORTH_RANKING": 0,
    "_CANDIDATES_A_RANKING": 3,
    "_TOO_MANY_TO_SORT": 0,
    "_ROWS_A_HOST_CELL": 1,
    "_ROWS_A_HOSTED_CUBE": 1,
    "_HOST_IN_CACHE": 300,
}


def seeds(count):
    return pytest.mark.parametrize("seed", range(int(os.environ.get("PLTR_SEEDS", count))))


@contextmanager
def engine_constants(**values):
    importlib.import_module("pltr.engine.search.confirming")
    modules = [module for name, module in sys.modules.items() if name.startswith(("pltr.engine", "pltr.plan"))]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in values.items():
            owners = [module for module in modules if hasattr(module, name)]
            assert owners, f"the engine has no {name}"
            for module in owners:
                patch.setattr(module, name, value)
        yield


def chunks_for(seed):
    """Odd seeds put a border between chunks every few candidates."""
    return engine_constants(**(TINY_CHUNKS if seed % 2 else {}))


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def at_least(value, bound):
    return value >= bound or math.isclose(value, bound, rel_tol=1e-12)


def ratio(a, b):
    with np.errstate(all="ignore"):
        return float(np.float64(a) / b)


def random_table(rng, rows=None, *, gaps=True):
    """Columns of every type that depend on each other, with ties. `y`, `w` and `hit` are the outcomes."""
    n = rows or int(rng.integers(90, 200))
    hidden = rng.normal(size=n)

    def graded(levels):
        noisy = hidden * pick(rng, -1, 1) + rng.normal(size=n)
        return np.digitize(noisy, np.quantile(noisy, np.arange(1, levels) / levels) + rng.normal(0, 0.1))

    colour, flag, sex = graded(3), graded(2), rng.integers(2, size=n)
    y = np.round(3 * hidden + (2 + sex) * flag + (1 + 2 * (colour == 1)) * rng.normal(size=n) + 2 * sex)
    frame = pd.DataFrame({
        "colour": np.array(["red", "blue", "green"])[colour],
        "flag": pd.array(flag == 1, "boolean"),
        "level": pd.Categorical.from_codes(graded(3), ["low", "mid", "high"], ordered=True),
        "code": np.array([1.0, 2, 5, 9])[graded(4)],
        "age": 20.0 + graded(pick(rng, 7, 30)),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(graded(12), "D"),
        "town": np.array(list("abcd"))[graded(4)],
        "sex": np.array(["f", "m"])[sex],
        "y": y,
        "w": np.round(y * (2 * flag - 0.7) + 3 * rng.normal(size=n), 1),
        "hit": pd.array(y + 2 * rng.normal(size=n) > 2, "boolean"),
    })  # fmt: skip
    for name in frame if gaps else ():
        frame[name] = frame[name].mask(rng.random(n) < pick(rng, 0, 0.04, 0.12))
    return frame


def mask(series):
    return series.fillna(False).to_numpy(bool)


def numbers(series):
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.cat.codes.where(series.notna())
    elif series.dtype.kind == "M":
        series = (series - series.min()).dt.days
    return series.to_numpy(float, na_value=np.nan)


@dataclass(frozen=True)
class Item:
    text: str
    place: int
    columns: frozenset = field(compare=False)
    true: np.ndarray = field(compare=False, repr=False)
    known: np.ndarray = field(compare=False, repr=False)
    covers: frozenset = field(default=frozenset(), compare=False, repr=False)

    def widens(self, other):
        return self == other or (self.columns == other.columns and frozenset() < other.covers < self.covers)


@dataclass(frozen=True)
class Event:
    items: tuple

    @cached_property
    def text(self):
        return " and ".join(item.text for item in sorted(self.items, key=lambda item: item.place))

    @cached_property
    def columns(self):
        return frozenset().union(*(item.columns for item in self.items))

    @cached_property
    def true(self):
        return np.logical_and.reduce([item.true for item in self.items])

    @cached_property
    def known(self):
        return np.logical_and.reduce([item.known for item in self.items])

    @cached_property
    def false(self):
        return self.known & ~self.true

    def without(self, *dropped):
        return Event(tuple(item for item in self.items if item not in dropped))

    def generalises(self, other):
        return all(any(item.widens(own) for own in other.items) for item in self.items)


def _written(value):
    if isinstance(value, pd.Timestamp):
        return f'"{value:%Y-%m-%d}"'
    return f'"{value}"' if isinstance(value, str) else f"{value:g}"


class Items:
    """The items of each entry of `from`, for the rows that are searched."""

    def __init__(self, frame, searched=None):
        self.frame, self.searched = frame, frame if searched is None else frame[searched]

    def item(self, text, true, *columns, covers=()):
        known = self.frame[list(columns)].notna().all(axis=1).to_numpy()
        place = min(map(self.frame.columns.get_loc, columns))
        return Item(text, place, frozenset(columns), mask(true), known, frozenset(covers))

    def distinct(self, name):
        values = list(self.searched[name].dropna().drop_duplicates().sort_values())
        return values if len(values) > 1 else []

    def values(self, name):
        return [self.item(f"{name} = {_written(v)}", self.frame[name] == v, name) for v in self.distinct(name)]

    def boolean(self, name):
        both = [self.item(name, self.frame[name], name), self.item(f"not {name}", ~self.frame[name], name)]
        return both if self.distinct(name) else []

    @staticmethod
    def _runs(size):
        return [(i, j) for i in range(size) for j in range(i, size) if (i, j) != (0, size - 1)]

    def levels(self, name):
        values, items = self.distinct(name), []
        for i, j in self._runs(len(values)):
            low, high = _written(values[i]), _written(values[j])
            text, true = f"{low} <= {name} <= {high}", self.frame[name].between(values[i], values[j])
            if i == j:
                text = f"{name} = {low}"
            elif i == 0:
                text, true = f"{name} <= {high}", self.frame[name] <= values[j]
            elif j == len(values) - 1:
                text, true = f"{name} >= {low}", self.frame[name] >= values[i]
            items.append(self.item(text, true, name, covers=range(i, j + 1)))
        return items

    def _ranges(self, name, cuts, is_closed_above):
        column, items = self.frame[name], []
        bins = sum((column > cut if is_closed_above else column >= cut).astype(int) for cut in cuts)
        low, high, above = ("<", "<=", ">") if is_closed_above else ("<=", "<", ">=")
        for i, j in self._runs(len(cuts) + 1):
            if i == 0:
                text = f"{name} {high} {_written(cuts[j])}"
            elif j == len(cuts):
                text = f"{name} {above} {_written(cuts[i - 1])}"
            else:
                text = f"{_written(cuts[i - 1])} {low} {name} {high} {_written(cuts[j])}"
            items.append(self.item(text, bins.between(i, j) & column.notna(), name, covers=range(i, j + 1)))
        return items

    def bins(self, name, k=5):
        known = list(self.searched[name].dropna().sort_values())
        cuts = {known[math.ceil(j * len(known) / k) - 1] for j in range(1, k)} - {known[-1]}
        return self._ranges(name, sorted(cuts), True)

    def cuts(self, name, *cuts):
        return self._ranges(name, cuts, False)

    def subsets(self, name, most):
        values = self.distinct(name)
        chosen = [some for size in range(1, min(most, len(values) - 1) + 1) for some in combinations(values, size)]
        texts = [f"{name} is in {{{', '.join(map(_written, some))}}}" for some in chosen]
        pairs = zip(texts, chosen, strict=True)
        return [self.item(text, self.frame[name].isin(some), name, covers=some) for text, some in pairs]

    def column(self, name):
        dtype = self.frame[name].dtype
        if dtype.kind == "b":
            return self.boolean(name)
        if isinstance(dtype, pd.CategoricalDtype) or (dtype.kind == "f" and len(self.distinct(name)) <= 5):
            return self.levels(name)
        return self.bins(name) if dtype.kind in "fM" else self.values(name)

    def of(self, entries):
        frame, either = self.frame, 'town = "a" or code > 2'
        special = {
            "values(code)": lambda: self.values("code"),
            "bins(age, 3)": lambda: self.bins("age", 3),
            "cuts(age, 23, 25)": lambda: self.cuts("age", 23, 25),
            "subsets(town, 2)": lambda: self.subsets("town", 2),
            "age > 24": lambda: [self.item("age > 24", frame.age > 24, "age")],
            "day is missing": lambda: [
                Item("day is missing", 5, frozenset(["day"]), mask(frame.day.isna()), np.ones(len(frame), bool))
            ],
            either: lambda: [self.item(f"({either})", (frame.town == "a") | (frame.code > 2), "town", "code")],
        }
        return [item for entry in entries for item in (special[entry]() if entry in special else self.column(entry))]


ENTRIES = (
    ("colour",),
    ("flag",),
    ("level",),
    ("code", "values(code)"),
    ("age", "bins(age, 3)", "cuts(age, 23, 25)", "age > 24"),
    ("day", "day is missing"),
    ("town", "subsets(town, 2)", 'town = "a" or code > 2'),
)


def random_entries(rng, count, *, small=False):
    entries = [
        [e for e in each if not small or e not in ("age", "day", "code", "subsets(town, 2)")] for each in ENTRIES
    ]
    return [pick(rng, *entries[i]) for i in rng.permutation(len(entries))[:count]]


def braces(entries):
    return "{" + ", ".join(entries) + "}"


def apart(*parts):
    return all(one.columns.isdisjoint(other.columns) for one, other in combinations(parts, 2))


def events(items, least, most, searched=True):
    every = (Event(some) for size in range(least, most + 1) for some in combinations(items, size) if apart(*some))
    return [event for event in every if (event.true & searched).any()]


@dataclass
class Candidate:
    events: dict
    figures: dict
    guarded: float = math.nan
    rows: np.ndarray = None
    columns: tuple = ()

    @property
    def key(self):
        return (*(event.text for event in self.events.values()), *self.columns)

    def generalises(self, other, holes):
        return (
            self is not other
            and self.columns == other.columns
            and all(
                event.generalises(other.events[name]) if name in holes else event == other.events[name]
                for name, event in self.events.items()
            )
        )


def fillings(ranges, may_share=()):
    """Every way to take an event for each hole."""
    for chosen in product(*ranges.values()):
        filling = dict(zip(ranges, chosen, strict=True))
        if all(
            set(filling[a].items) != set(filling[b].items)
            if {a, b} <= set(may_share)
            else apart(filling[a], filling[b])
            for a, b in combinations(filling, 2)
        ):
            yield filling


def adjusted(p, correction, family=None):
    """The members of the family that are not listed have p = 1."""
    p = np.nan_to_num(np.asarray(p, float), nan=1)
    family, order, result = family or len(p), np.argsort(p), np.empty(len(p))
    if correction == "holm":
        result[order] = np.maximum.accumulate(p[order] * (family - np.arange(len(p))))
    else:
        result[order] = np.minimum.accumulate((p[order] * family / np.arange(1, len(p) + 1))[::-1])[::-1]
    return np.minimum(result, 1)


def significant(candidates, correction, family=None):
    plain, guarded = [each.figures["p"] for each in candidates], [each.guarded for each in candidates]
    for each, p in zip(
        candidates, plain if correction == "none" else adjusted(guarded, correction, family), strict=True
    ):
        each.figures["p_adj"] = p
    return [each for each in candidates if at_least(ALPHA, each.figures["p_adj"])]


def kept(answers, keep, holes):
    """For `minimal`, `closed` and `maximal`; `holes` are those that a generalisation may change."""
    if keep == "minimal":
        return [one for one in answers if not any(other.generalises(one, holes) for other in answers)]
    return [
        one
        for one in answers
        if not any(
            one.generalises(other, holes) and (keep == "maximal" or one.rows.sum() == other.rows.sum())
            for other in answers
        )
    ]


def diverse(in_order):
    chosen = []
    for one in in_order:
        if all(2 * (one.rows & other.rows).sum() <= (one.rows | other.rows).sum() for other in chosen):
            chosen.append(one)
    return chosen


def close(value):
    return pytest.approx(value, rel=1e-6, abs=1e-12, nan_ok=True)


def frame_of(found):
    return found if isinstance(found, pd.DataFrame) else found.to_pandas()


def keys_of(found, holes):
    frame = frame_of(found)
    columns = ([None if pd.isna(text) else text for text in frame[hole]] for hole in holes)
    return list(zip(*columns, strict=True))


def assert_same(found, wanted, holes):
    """The same answers, each once, with the same figures. Gives the wanted ones in the order found."""
    keys, by_key, frame = keys_of(found, holes), {each.key: each for each in wanted}, frame_of(found)
    extra, missing = Counter(keys) - Counter(by_key.keys()), by_key.keys() - set(keys)
    assert not extra and not missing, (
        f"{len(extra)} extra: {list(extra)[:3]}; {len(missing)} missing: {list(missing)[:3]}"
    )
    in_order = [by_key[key] for key in keys]
    for name in wanted[0].figures if wanted else ():
        got, expected = numbers(frame[name]), [each.figures[name] for each in in_order]
        np.testing.assert_allclose(got, expected, rtol=1e-6, atol=0 if name in ("p", "p_adj") else 1e-9, err_msg=name)
    return in_order


def assert_sorted(values, *, falling):
    values = np.asarray(values, float) * (-1 if falling else 1)
    np.testing.assert_allclose(values, np.sort(values), rtol=1e-9)


def assert_top_is_a_prefix(session, query, found, holes, k):
    assert keys_of(session.evaluate(f"{query} top {k}"), holes) == keys_of(found, holes)[:k]


def assert_round_trip(session, found, figures):
    frame, formulas = found.to_pandas(), found.formulas()
    for i in {0, len(frame) // 2, len(frame) - 1} if len(frame) else ():
        alone = session.evaluate(formulas[i])
        assert getattr(alone, "holds", True), formulas[i]
        assert [getattr(alone, name) for name in figures] == close([frame[name][i] for name in figures]), formulas[i]
