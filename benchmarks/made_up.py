"""Made-up tables for the benchmarks."""

import numpy as np
import pandas as pd

LEVELS = {"sex": 2, "region": 4, "job": 12, "school": 7, "clinic": 40, "diet": 5}


def category(rng, rows, levels):
    weights = 1 / np.sqrt(np.arange(1, levels + 1))
    codes = rng.choice(levels, rows, p=weights / weights.sum()).astype(np.int8)
    return pd.Categorical.from_codes(codes, [f"v{level}" for level in range(levels)])


def survey(rows, seed=0):
    """Six categories, five numbers and two conditions. `income` and `plan` have gaps."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: category(rng, rows, levels) for name, levels in LEVELS.items()})
    age, smoker = rng.integers(18, 91, rows), rng.random(rows) < 0.25
    bmi = rng.normal(24 + age / 20, 4).round(1)
    bp = (100 + age / 2 + bmi / 3 + 6 * (smoker & (frame.sex == "v0")) + rng.normal(0, 14, rows)).round()
    income = np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(10 + frame.job.cat.codes / 20, 0.8))
    plan = pd.Series(category(rng, rows, 3)).where(rng.random(rows) > 0.2)
    pulse = rng.normal(80 - age / 10, 9)
    return frame.assign(age=age, bmi=bmi, bp=bp, pulse=pulse, income=income, plan=plan, smoker=smoker, high=bp > 150)


def purchases(baskets, seed=0):
    """One item a row: about 8 of 1,000 items a basket, some of which are bought in threes."""
    rng = np.random.default_rng(seed)
    weights = 1 / np.arange(5, 1005)
    order = np.repeat(np.arange(baskets, dtype=np.int32), 1 + rng.poisson(5, baskets))
    item = rng.choice(1000, len(order), p=weights / weights.sum()).astype(np.int16)
    bundled = rng.random(len(order)) < 0.15
    order = np.concatenate([order, order[bundled], order[bundled]])
    item = np.concatenate([item, (item[bundled] + 100) % 1000, (item[bundled] + 300) % 1000])
    return pd.DataFrame({"order": order, "item": pd.Categorical.from_codes(item, [f"i{i}" for i in range(1000)])})
