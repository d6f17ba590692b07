"""Load a large clean CSV file with pltr and with pandas, each in a process of its own.

python benchmarks/loading.py [--megabytes 1000] [--rounds 3]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

READERS = {
    "pltr": "import pathlib, sys; from pltr.tables.reading import read_table; read_table(pathlib.Path(sys.argv[1]))",
    "pandas": "import pandas, sys; pandas.read_csv(sys.argv[1])",
}
ROWS_AT_ONCE = 100_000


def visits(first_id: int, rng: np.random.Generator) -> pa.Table:
    """Whole numbers, decimals, gaps, short and long categories, yes and no, and dates."""
    n = ROWS_AT_ONCE
    columns = {
        "id": np.arange(first_id, first_id + n),
        "age": rng.integers(0, 91, n),
        "bp": rng.normal(125, 15, n).round(1),
        "weight": pa.array(rng.normal(75, 12, n).round(2), mask=rng.random(n) < 0.1),
        "score": rng.normal(0, 1, n).round(6),
        "cost": rng.integers(0, 100_000, n),
        "sex": rng.choice(["f", "m"], n),
        "smoker": rng.choice(["yes", "no"], n),
        "clinic": rng.choice([f"Clinic {number}" for number in range(2000)], n),
        "day": np.datetime64("2015-01-01") + rng.integers(0, 3650, n),
    }
    return pa.table(columns)


def make_file(path: Path, megabytes: int) -> int:
    rng, n_rows = np.random.default_rng(0), 0
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            options = csv.WriteOptions(include_header=n_rows == 0, quoting_style="none")
            csv.write_csv(visits(n_rows, rng), file, options)
            n_rows += ROWS_AT_ONCE
    return n_rows


def measure(program: str, path: Path) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and peak megabytes."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", program, path]) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("a reader failed")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "visits.csv")
        n_rows = make_file(path, arguments.megabytes)
        print(f"{path.stat().st_size / 1e6:,.0f} MB, {n_rows:,} rows; the fastest of {arguments.rounds}")
        rounds = [{name: measure(program, path) for name, program in READERS.items()} for _ in range(arguments.rounds)]
    for name in READERS:
        clock, cpu, peak = min(each[name] for each in rounds)
        print(f"{name:8}{clock:6.1f} s {cpu:6.1f} s of CPU {peak:7,.0f} MB at the peak")


if __name__ == "__main__":
    main()
