"""Times every feature through Python and through a script, with peak memory. All data is made up. It needs a Unix.

python benchmarks/features.py [--rows 1000 100000 ...] [--only WORD ...]

Python: the best of three warm runs from a frame to a frame; the memory is the process's, the frame included.
Script: one run of a new process, which loads a Parquet file and prints the result.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import made_up
import pandas as pd

import pltr

GROUPS = "with ?c from {sex, region, job, school, clinic, diet}"
MEAN = "find R(?c)[bp] >*mean R(not ?c)[bp]"
RANK = "find R(?c)[pulse] >*rank R(not ?c)[pulse]"
NUMBERS = "{age, bmi, bp, pulse, income}"
RULES = "find ?z => ?x in B with ?z size 1..4 where support >= 0.05% and f11 >= 5 and confidence >= 10%"
MANY = "find ?z => ?x in R with ?z size 1..3 where support >= 2.5% keep all"
ANY = 10**9
FEATURES = {  # name: the statement, and the most rows that it is tried on
    "formula: mean": ("R(age > 65)[bp] >*mean R(age < 30)[bp]", ANY),
    "formula: rank, δ": ("R(age > 65)[pulse] <*rank;2 R(age < 30)[pulse]", ANY),
    "formula: spread": ("R(age > 65)[pulse] >*spread R(age < 30)[pulse]", ANY),
    "formula: correlation": ("R(smoker)[age, bp] <>*correlation R(not smoker)[age, bp]", ANY),
    "formula: given": ("R(smoker)[high] >*probability R(not smoker)[high] given sex, bins(age)", ANY),
    "formula: rule": ("smoker and age > 65 => high in R", ANY),
    "formula: supp_tau": ("supp_tau([age, bp]) in R", ANY),
    "describe": ("describe R by sex", ANY),
    "search: plain": (f'{MEAN} {GROUPS} size 1..3 keep all using correction = "none"', ANY),
    "search: default": (f"{MEAN} {GROUPS} size 1..3", ANY),
    "search: text columns": (f"{MEAN} {GROUPS} size 1..3", ANY),
    "search: bins and gaps, plain": (f'{MEAN} keep all using correction = "none"', ANY),
    "search: bins and gaps": (MEAN, ANY),
    "search: all targets": (f"find R(?c)[?y] >*mean R(not ?c)[?y] {GROUPS}", ANY),
    "search: probability": ("find R(?c)[high] >*probability R(not ?c)[high] with ?c except {bp}", ANY),
    "search: rank": (f"find R(?c)[pulse] >*rank R(not ?c)[pulse] {GROUPS}", ANY),
    "search: rank, gaps, plain": (f'{RANK} keep all using correction = "none"', ANY),
    "search: rank, gaps": (RANK, ANY),
    "search: rank, δ": (f"find R(?c)[bp] >*rank;1 R(not ?c)[bp] {GROUPS}", ANY),
    "search: rank, δ, no ties": (f"find R(?c)[pulse] >*rank;1 R(not ?c)[pulse] {GROUPS}", ANY),
    "search: spread": (f"find R(?c)[bp] >*spread R(not ?c)[bp] {GROUPS}", ANY),
    "search: spread, no ties": (f"find R(?c)[income] >*spread R(not ?c)[income] {GROUPS}", ANY),
    "search: correlation": (f"find R(?c)[age, bp] <>*correlation R(not ?c)[age, bp] {GROUPS}", ANY),
    "search: given": (f"{MEAN} given bins(age)", ANY),
    "search: two groups": ("find R(?c)[bp] >*mean R(?d)[bp] with ?c size 1..2 top 20", ANY),
    "search: context": ("find R(?c and smoker)[bp] >*mean R(?c and not smoker)[bp]", ANY),
    "search: keep diverse": (f"{MEAN} keep diverse", ANY),
    "search: keep minimal": (f"{MEAN} keep minimal", ANY),
    "search: 999 permutations": (f'{MEAN} {GROUPS} size 1..3 using correction = "permutation"', ANY),
    "search: holdout": (f"{MEAN} using holdout = 30%", ANY),
    "rules: table": ("find ?z => ?x in R where confidence >= 80%", ANY),
    "rules: baskets, all": (f"{RULES} keep all", ANY),
    "rules: baskets": (RULES, ANY),
    "rules: one right side": ("find ?z => i100 in B with ?z size 1..4 where support >= 0.05% and f11 >= 5", ANY),
    "rules: closed sets": ("find support(?s) >= 0.05% in B with ?s size 1..9 where count(?s) >= 5 keep closed", ANY),
    "rules: measures": (f"measures(({RULES} keep all))", ANY),
    "uda: conditional": ("find conditional(?z -> ?a, ?b) in R", ANY),
    "uda: comparison": ("find comparison(?u, ?v -> ?x) in R", ANY),
    "uda: ccu": ("find ccu(?z -> ?a, ?b) in R with ?z size 1", ANY),
    "attributes: sets": (f"find supp_tau([?I]) >= 0.2 in R with ?I from {NUMBERS}", 100_000),
    "attributes: rules": (f"find [?I] => [?J] in R with ?I from {NUMBERS}, ?J from {NUMBERS}", 100_000),
    "save: a million answers": (f'save ({MANY}) to "saved.csv"', 100_000),
    "save: CSV": ('save R to "saved.csv"', ANY),
}


def in_python(name, folder):
    """Runs in a process of its own, and prints the seconds."""
    statement = FEATURES[name][0]
    is_baskets = " in B" in statement
    table = (
        pltr.load(folder / "B.parquet", baskets=("order", "item"))
        if is_baskets
        else pd.read_parquet(folder / "R.parquet")
    )
    if "text columns" in name:
        table = table.astype(dict.fromkeys(made_up.LEVELS, str))
    times = []
    while len(times) < 4 and sum(times[1:]) < 3:
        start = time.perf_counter()
        result = pltr.Session({"B" if is_baskets else "R": table}, files=folder).evaluate(statement)
        if isinstance(result, pltr.Table):
            result.to_pandas()
        times.append(time.perf_counter() - start)
    print(min(times[1:]))


def measured(*command):
    """The output, the seconds and the peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(output)
    return output, time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def timed(name, folder):
    statement = FEATURES[name][0]
    output, _, memory = measured(sys.executable, __file__, "--child", name, folder)
    load = 'load B from "B.parquet" as baskets(order, item)' if " in B" in statement else 'load R from "R.parquet"'
    (folder / "script.pltr").write_text(f"{load}\n{statement}\n", "utf-8")
    _, seconds, script_memory = measured(Path(sys.executable).with_name("pltr"), folder / "script.pltr")
    return f"{float(output) * 1e3:,.0f} ms, {memory:,.0f} MB | {seconds:.1f} s, {script_memory:,.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 100_000, 1_000_000, 10_000_000])
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the names of the features to time")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--make", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        return in_python(options.child[0], Path(options.child[1]))
    if options.make:
        rows, folder = int(options.make[0]), Path(options.make[1])
        made_up.survey(rows).to_parquet(folder / "R.parquet")
        return made_up.purchases(rows).to_parquet(folder / "B.parquet")
    for rows in options.rows:
        print(f"\n| {rows:,} rows | Python | Script |\n|---|---|---|")
        with tempfile.TemporaryDirectory() as folder:
            measured(sys.executable, __file__, "--make", str(rows), folder)  # a child inherits its parent's peak memory
            for name, (_, most) in FEATURES.items():
                if rows <= most and any(part in name for part in options.only):
                    print(f"| {name} | {timed(name, Path(folder))} |", flush=True)
    return None


if __name__ == "__main__":
    main()
