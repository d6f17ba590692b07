"""How far the measures agree on mined rules, how well `pick` stands for them, and how long a million tables take.

python benchmarks/choosing.py [BASKETS] [--support 0.005] [--seeds 100]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import pltr

SHOP = Path(__file__).parents[1] / "examples/data/shop.basket"


def agreement(session: pltr.Session) -> None:
    for tables in "Rules", "Rules(5% <= support <= 30%)", "standardize(Rules)":
        print(f"{tables}: {session.evaluate(f'similarity({tables})').notes[0]}")


def picks(session: pltr.Session, seeds: int) -> None:
    def errors(k: int, method: str) -> np.ndarray:
        query = f'max(pick(Rules, {k}; method = "{method}")[sample_error]) using seed = '
        return np.array([session.evaluate(f"{query}{seed}") for seed in range(seeds)])

    print(f"\nMean sample_error (standard error) over {seeds} seeds")
    for k in 5, 10, 20, 40:
        both = {method: errors(k, method) for method in ("disjoint", "random")}
        figures = (f"{name} {e.mean():.2f} ({e.std(ddof=1) / np.sqrt(seeds):.2f})" for name, e in both.items())
        print(f"k = {k}: {', '.join(figures)}; disjoint is better in {np.mean(both['disjoint'] < both['random']):.0%}")


def times() -> None:
    cells = np.random.default_rng(0).integers(0, 3000, (1_000_000, 4))
    session = pltr.Session({"T": pd.DataFrame(cells, columns=["f11", "f10", "f01", "f00"])})

    def seconds(query: str) -> float:
        start = time.perf_counter()
        session.evaluate(query)
        return time.perf_counter() - start

    print("\nA million tables, best of 3")
    for query in "measures(T)", "ranks(T)", "similarity(T)", "pick(T, 20)", "measures(T, hyper_lift)":
        print(f"{query}: {min(seconds(query) for _ in range(3)):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baskets", nargs="?", type=Path, default=SHOP)
    parser.add_argument("--support", type=float, default=0.005)
    parser.add_argument("--seeds", type=int, default=100)
    options = parser.parse_args()
    shop = pltr.Session({"Shop": pltr.load(options.baskets, baskets=True), "least": options.support})
    shop.run("let Rules = find ?z => ?x where support >= least keep all")
    agreement(shop)
    picks(shop, options.seeds)
    times()
