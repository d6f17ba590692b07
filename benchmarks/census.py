"""Mines each built-in UDA, with its defaults, in a made-up census of 126,229 people and 63 items.

python benchmarks/census.py [--table adult.csv]
"""

import argparse
import time

import numpy as np
import pandas as pd
from made_up import category

import pltr

PEOPLE = 126_229
SEARCHES = {  # each with the answer that is planted for it
    "association(?z -> ?x)": ["veteran", "male"],
    "correlated(-> ?a, ?b)": ["male", "veteran"],
    "uncorrelated(-> ?a, ?b)": ["odd_year", "odd_month"],
    "conditional(?z -> ?a, ?b)": ["rural", "farms", "truck"],
    "comparison(?u, ?v -> ?x)": ["degree", "not degree", "rich"],
    "emerging(?u, ?v -> ?a, ?b)": ["rural", "not rural", "farms", "truck"],
    "ccc(?z -> ?a, ?b)": ["degree", "rich", "reads"],
    "ccu(?z -> ?a, ?b)": ["wealthy", "inherited", "won"],
}


def census(seed=0):
    """13 conditions give 26 items, and six categories 37."""
    rng = np.random.default_rng(seed)

    def flip(p):
        return rng.random(PEOPLE) < p

    male, rural, degree, inherited, won, farms = flip(0.5), flip(0.25), flip(0.3), flip(0.3), flip(0.3), flip(0.2)
    numbers = np.arange(PEOPLE)
    conditions = {
        "male": male,
        "veteran": flip(np.where(male, 0.2, 0.02)),
        "odd_year": numbers % 2 == 1,
        "odd_month": numbers // 2 % 2 == 1,
        "rural": rural,
        "farms": farms,
        "truck": flip(np.where(rural, np.where(farms, 0.8, 0.05), 0.2)),
        "degree": degree,
        "rich": flip(np.where(degree, 0.5, 0.1)),
        "reads": flip(np.where(degree, 0.7, 0.3)),
        "inherited": inherited,
        "won": won,
        "wealthy": flip(0.05 + 0.45 * inherited + 0.45 * won),
    }
    levels = {"age": 8, "state": 9, "job": 7, "home": 4, "family": 5, "origin": 4}
    return pd.DataFrame(conditions | {name: category(rng, PEOPLE, size) for name, size in levels.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", help="a file to mine in place of the census")
    path = parser.parse_args().table
    table = pltr.load(path) if path else census()
    print("| Search | Candidates | Answers | Seconds | Planted one found |\n|---|---|---|---|---|")
    for search, planted in SEARCHES.items():
        for _ in range(2):  # the first run loads the kernels
            start = time.perf_counter()
            answers = pltr.evaluate(f"find {search}", R=table)
            frame, seconds = answers.to_pandas(), time.perf_counter() - start
        is_found = (frame.iloc[:, : len(planted)] == planted).all(axis=1).any()
        verdict = "" if path else "yes" if is_found else "NO"
        print(f"| `{search}` | {answers.tested:,} | {len(frame):,} | {seconds:.2f} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()
