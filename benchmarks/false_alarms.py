"""How often a search reports anything in noise, and how often it finds a planted effect. All data is made up.

python benchmarks/false_alarms.py [--runs 200] [--rows 4000] [--permutations 199]
"""

import argparse

import numpy as np
import pandas as pd

import pltr

GROUPS = {"a": 2, "b": 3, "c": 5, "d": 6, "e": 8, "f": 12}
SHAPES = {
    "skewed": lambda rng, n: rng.lognormal(0, 1.5, n),
    "zero-inflated": lambda rng, n: (rng.random(n) < 0.08) * rng.lognormal(8, 1.2, n).round(),
    "heavy-tailed": lambda rng, n: rng.standard_t(2, n),
    "small counts": lambda rng, n: rng.poisson(0.3, n).astype(float),
}
SEARCHES = {
    "mean, higher": "R(?g)[y] >*mean R(not ?g)[y]",
    "mean, lower": "R(?g)[y] <*mean R(not ?g)[y]",
    "mean, δ = sd / 100": "R(?g)[y] <>*mean;(sd(R[y]) / 100) R(not ?g)[y]",
    "mean, a number": "R(?g)[y] <>*mean mean(R[y])",
    "mean, given": "R(?g)[y] <>*mean R(not ?g)[y] given stratum",
    "mean, two groups": "R(?g)[y] >*mean R(?h)[y]",
    "probability": "R(?g)[top] <>*probability R(not ?g)[top]",
    "probability, δ = 0.1%": "R(?g)[top] <>*probability;0.1% R(not ?g)[top]",
    "probability, a number": "R(?g)[top] <>*probability P(top)",
    "probability, given": "R(?g)[top] <>*probability R(not ?g)[top] given stratum",
    "rank": "R(?g)[y] <>*rank R(not ?g)[y]",
    "rank, a number": "R(?g)[y] <>*rank median(R[y])",
    "spread": "R(?g)[y] <>*spread R(not ?g)[y]",
    "correlation": "R(?g)[y, z] <>*correlation R(not ?g)[y, z]",
    "correlation, a number": "R(?g)[y, z] <>*correlation pearson(R[y, z])",
    "dependent": "dependent(?g, top)",
}
NOT_SHUFFLED = ("δ", "a number")  # permutations refuse them

# Where the median is also the least value, every group does lie above it, and to report that is no false alarm.
TRUE_CLAIMS = {("rank, a number", "zero-inflated"), ("rank, a number", "small counts")}


def table(shape, rows, seed, planted=False):
    """The outcomes are drawn apart from the groups, which is the same as shuffling them."""
    rng = np.random.default_rng(seed)
    weights = {name: 1 / np.arange(1, levels + 1) for name, levels in GROUPS.items()}
    codes = {name: rng.choice(len(w), rows, p=w / w.sum()) for name, w in weights.items()}
    frame = pd.DataFrame({name: pd.Categorical(code).rename_categories(str) for name, code in codes.items()})
    y, z = SHAPES[shape](rng, rows), SHAPES[shape](rng, rows)
    if planted:  # in one group of about a seventh of the rows, each value is the larger of two, and z leans on y
        group = codes["c"] == 2
        y = np.where(group, np.maximum(y, SHAPES[shape](rng, rows)), y)
        z = np.where(group, z + y / 4, z)
    return frame.assign(y=y, z=z, top=y > np.quantile(y, 0.97), stratum=rng.integers(3, size=rows))


def reports(formula, frame, permutations):
    """The groups that are reported: by default, with Holm on the plain p, and without a correction."""
    ranges = f"?g from {{{', '.join(GROUPS)}}}" + (
        f", ?h from {{{', '.join(GROUPS)}}}" if "?h" in formula else " size 1..3"
    )
    query = f"find {formula} with {ranges} keep all"
    corrected = f' using correction = "permutation", permutations = {permutations}' if permutations else ""
    default, plain = (pltr.evaluate(query + using, R=frame) for using in (corrected, ' using correction = "none"'))
    answers = plain.to_pandas()
    holm = np.maximum.accumulate(answers.p * (plain.tested - np.arange(len(answers)))) <= 0.05
    return set(default.to_pandas().g), set(answers.g[holm]), set(answers.g)


def line(name, counts, runs):
    cells = (" / ".join(f"{100 * count / runs:.1f}" for count in each) if each[0] >= 0 else "" for each in counts)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--rows", type=int, default=4000)
    parser.add_argument("--only", default="", help="a part of the names of the searches to run")
    parser.add_argument("--permutations", type=int, help="so many take the place of the default correction")
    options = parser.parse_args()
    for planted, title in (False, "reports anything in noise"), (True, "finds the planted group"):
        print(f"\n% of runs in which a search {title}: default / plain Holm / no correction\n")
        print(f"| Search | {' | '.join(SHAPES)} |\n|---|{'---|' * len(SHAPES)}")
        for name, formula in SEARCHES.items():
            if options.only not in name or (planted and ("," in name and name != "mean, higher")):
                continue
            if options.permutations and any(part in name for part in NOT_SHUFFLED):
                continue
            counts = np.zeros((len(SHAPES), 3), int)
            for i, shape in enumerate(SHAPES):
                if (name, shape) in TRUE_CLAIMS:
                    counts[i] = -1
                    continue
                for seed in range(options.runs):
                    found = reports(formula, table(shape, options.rows, seed, planted), options.permutations)
                    counts[i] += ['c = "2"' in groups if planted else bool(groups) for groups in found]
            line(name, counts, options.runs)


if __name__ == "__main__":
    main()
