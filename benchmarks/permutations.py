"""What 999 permutations cost, as a multiple of the same search by default.

python benchmarks/permutations.py [--rows 1000 100000 ...] [--folder FOLDER] [--only WORD ...]

The survey is made up. From a folder it also takes the public tables below, where it finds them.
"""

import argparse
import time
from pathlib import Path

import made_up

import pltr

# For each table: a number with ties, one with few or none, a condition, strata, and a further condition.
SURVEY = "bp", "pulse", "high", "bins(age)", "smoker"
PUBLIC = {
    "nhefs.csv": ("sbp", "wt71", "death = 1", "sex", "age > 40"),
    "nhanes.csv.gz": ("BPSysAve", "Weight", "BMI > 30", "Gender", "Age > 40"),
    "adult.csv.gz": ("`hours-per-week`", "fnlwgt", "age > 40", "sex", 'sex = "Male"'),
    "flights.parquet": ("arr_delay", "air_time", "arr_delay > 15", "origin", "month > 6"),
}
SEARCHES = {
    "mean": "R(?c)[{0}] >*mean R(not ?c)[{0}]",
    "mean, given": "R(?c)[{0}] >*mean R(not ?c)[{0}] given {3}",
    "mean, two groups": "R(?c)[{0}] >*mean R(?d)[{0}]",
    "probability": "R(?c)[{2}] >*probability R(not ?c)[{2}]",
    "dependent": "dependent(?c, {2}) in R",
    "rank": "R(?c)[{1}] >*rank R(not ?c)[{1}]",
    "rank, ties": "R(?c)[{0}] >*rank R(not ?c)[{0}]",
    "rank, context": "R(?c and {4})[{0}] >*rank R(?c and not {4})[{0}]",
    "spread": "R(?c)[{0}] >*spread R(not ?c)[{0}]",
    "correlation": "R(?c)[{0}, {1}] <>*correlation R(not ?c)[{0}, {1}]",
}


def seconds(query, table, runs):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        pltr.evaluate(query, R=table).to_pandas()
        times.append(time.perf_counter() - start)
    return min(times)


def cost(formula, table):
    permuted = f'find {formula} using correction = "permutation"'
    seconds(f"{permuted}, permutations = 19", table, 1)  # compiles
    once, shuffled = seconds(f"find {formula}", table, 4), seconds(permuted, table, 1)
    return f"{shuffled / once:.0f} ({shuffled:.1f} s)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[1000, 100_000, 1_000_000])
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the names of the searches to time")
    options = parser.parse_args()
    tables = {f"{rows:,} rows": (made_up.survey(rows), SURVEY) for rows in options.rows}
    for name, columns in PUBLIC.items():
        if options.folder and (options.folder / name).exists():
            tables[name.partition(".")[0]] = pltr.load(options.folder / name).to_pandas(), columns
    print(f"| Search | {' | '.join(tables)} |\n|---|{'--:|' * len(tables)}")
    for name, formula in SEARCHES.items():
        if any(part in name for part in options.only):
            costs = (cost(formula.format(*columns), table) for table, columns in tables.values())
            print(f"| {name} | {' | '.join(costs)} |", flush=True)


if __name__ == "__main__":
    main()
