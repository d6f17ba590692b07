"""pltr beside the same work done with other tools, on made-up data. A peer that is not installed is left out.

pip install duckdb polars pyfim && python benchmarks/peers.py [--rows 1000000]

Each time is the best of three warm runs, and the answers must agree.
"""

import argparse
import tempfile
import timeit
from itertools import combinations
from math import isclose
from pathlib import Path

import made_up
import numpy as np
from scipy import stats

import pltr

GROUPS = list(made_up.LEVELS)
SETS = [list(chosen) for size in (1, 2, 3) for chosen in combinations(GROUPS, size)]


def compare(work, ours, **peers):
    answer, seconds = ours(), min(timeit.repeat(ours, number=1, repeat=3))
    for name, peer in peers.items():
        try:
            theirs = peer()
        except ImportError:
            continue
        assert isclose(answer, theirs, rel_tol=1e-8), (work, name, answer, theirs)
        other = min(timeit.repeat(peer, number=1, repeat=3))
        print(f"| {work} | {seconds * 1e3:,.0f} | {name} | {other * 1e3:,.0f} | {other / seconds:.1f} |", flush=True)


def higher_groups(frame, n, mean, variance):
    """How many groups of 100 rows or more lie above the rest, by Welch's test."""
    n, mean, variance = (np.asarray(values, float)[np.asarray(n) >= 100] for values in (n, mean, variance))
    others, total, squares = (
        len(frame) - n,
        frame.bp.sum() - n * mean,
        (frame.bp**2).sum() - (n - 1) * variance - n * mean**2,
    )
    their_sd = np.sqrt((squares - total**2 / others) / (others - 1))
    test = stats.ttest_ind_from_stats(mean, variance**0.5, n, total / others, their_sd, others, False, "greater")
    return np.count_nonzero(test.pvalue <= 0.05)


def contrasts(frame):
    def with_pandas():
        tables = [frame.groupby(columns, observed=True).bp.agg(["size", "mean", "var"]).to_numpy() for columns in SETS]
        return higher_groups(frame, *np.vstack(tables).T)

    def with_duckdb():
        import duckdb

        sets = ", ".join(f"({', '.join(columns)})" for columns in SETS)
        query = f"select count(*), avg(bp), var_samp(bp) from survey group by grouping sets ({sets})"
        return higher_groups(frame, *duckdb.query_df(frame[[*GROUPS, "bp"]], "survey", query).df().to_numpy().T)

    def with_polars():
        import polars as pl

        table, bp = pl.from_pandas(frame[[*GROUPS, "bp"]]).lazy(), pl.col("bp")
        queries = [
            table.group_by(columns).agg(n=pl.len(), m=bp.mean(), v=bp.var()).select("n", "m", "v") for columns in SETS
        ]
        return higher_groups(frame, *pl.concat(queries).collect().to_numpy().T)

    query = f"""find R(?c)[bp] >*mean R(not ?c)[bp] with ?c from {{{", ".join(GROUPS)}}} size 1..3
                  where n_left >= 100 keep all using correction = "none" """
    compare(
        "contrast search",
        lambda: len(pltr.evaluate(query, R=frame).to_pandas()),
        pandas=with_pandas,
        DuckDB=with_duckdb,
        Polars=with_polars,
    )


def rules(baskets, folder):
    lines = made_up.purchases(baskets).astype({"item": str}).groupby("order").item.agg(" ".join)
    (folder / "shop.dat").write_text("\n".join(lines))
    floor = max(baskets // 5000, 5)

    def with_pyfim():
        import fim

        rows = [line.split() for line in (folder / "shop.dat").read_text().splitlines()]
        return len(fim.fpgrowth(rows, target="r", supp=-floor, conf=50, zmin=2, report="acl", mode="o"))

    script = f"""load B from "shop.dat" as baskets
find ?z => ?x with ?z size 1..30 where f11 >= {floor} and confidence >= 0.5 keep all"""
    compare(
        "rules, file to frame", lambda: len(pltr.Session(files=folder).evaluate(script).to_pandas()), PyFIM=with_pyfim
    )


def formulas(frame):
    compare(
        "one comparison",
        lambda: pltr.evaluate("R(age > 65)[bp] >*mean R(age < 30)[bp]", R=frame).statistic,
        scipy=lambda: stats.ttest_ind(frame.bp[frame.age > 65], frame.bp[frame.age < 30], equal_var=False).statistic,
    )
    compare(
        "Kendall's τ",
        lambda: pltr.evaluate("kendall(R[bmi, pulse])", R=frame),
        scipy=lambda: stats.kendalltau(frame.bmi, frame.pulse).statistic,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="a fifth as many baskets")
    rows = parser.parse_args().rows
    print("| Work | pltr, ms | Peer | Peer, ms | Times faster |\n|---|---|---|---|---|")
    frame = made_up.survey(rows)
    contrasts(frame)
    formulas(frame)
    with tempfile.TemporaryDirectory() as folder:
        rules(rows // 5, Path(folder))


if __name__ == "__main__":
    main()
